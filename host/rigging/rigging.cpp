#include "pliant/rigging.hpp"

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "rig/joints.hpp"
#include "rigging/bare_body.hpp"

namespace pliant {

Asset add_rig(Asset character, const RigOptions& options) {
  validate(character);
  const auto body = rigging::BareBody::require(character, options.parts);
  const std::optional<Asset> stock = body.stock();
  if (!stock) {
    fail(
        "{}: it is a creature on {} legs, and only a person and a quadruped are built in; give a skeleton "
        "like it",
        name_of(character.mesh, "mesh"), 2 * body.physique.legs.size());
  }
  return body.rigged(std::move(character), {*stock, {}, "skeleton"}, options);
}

Asset add_rig(Asset character, const Asset& like, const RigOptions& options) {
  validate(like);
  if (!rig::has_bones(like.skeleton)) fail("{}: it has no skeleton to give", name_of(like.mesh, "model"));
  const retargeting::Figure figure(like, {}, "skeleton");
  validate(character);
  const auto body = rigging::BareBody::require(character, options.parts);
  return body.rigged(std::move(character), figure, options);
}

}  // namespace pliant
