#include "studio/stance.hpp"

#include <algorithm>

#include "anatomy/symmetry.hpp"
#include "formats/units.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/search/search.hpp"
#include "rig/joints.hpp"
#include "rigging/bare_body.hpp"

namespace pliant::studio {
namespace {

/// Nothing unless it stands on legs, or has eyes and a mouth.
std::optional<Mat3> found_axes(const OpenMesh& open) {
  if (open.file && rig::has_bones(open.file->outline.skeleton)) {
    const retargeting::Figure figure(io::whole_asset(*open.file), {}, "character");
    return figure.height > 0 ? std::optional(figure.scene.rotation.matrix()) : std::nullopt;
  }
  const std::optional<rigging::BareBody> body = rigging::BareBody::find(open.mesh);
  if (body && body->physique.shows_front && body->physique.is_person) return body->physique.placing.rotation;
  // Ears and horns can pass for legs, so a face counts for more than any other body.
  pairing::Subject subject(open.mesh, "character");
  subject.look(anatomy::Look::kClose);
  const std::optional<anatomy::Head> head = find_head(subject, {open.mesh, subject.surface});
  if (head && head->has_all_rims()) return head->placing.rotation;
  const bool stands =
      body && (body->physique.is_person || (body->physique.legs.size() > 1 && body->physique.shows_front));
  return stands ? std::optional(body->physique.placing.rotation) : std::nullopt;
}

Mat3 axes_of(const OpenMesh& open, bool is_character) {
  try {
    if (const std::optional<Mat3> found = is_character ? found_axes(open) : std::nullopt) return *found;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a job says what is wrong with it.
  }
  return open.file ? open.file->outline.units.axes : io::units_of(open.mesh, {}).axes;
}

anatomy::MirrorMap mirror_of(const Mesh& mesh, const Mat3& axes) {
  // As a share of the diagonal: no pose would give a better mirror than one that fits so well.
  constexpr double kExactMirror = 1e-4;
  const auto upright_mirror = [&](std::vector<Vec3> points) {
    for (Vec3& point : points) point = axes * point;
    return anatomy::find_mirror(points);
  };
  if (mesh.positions.empty()) return {};
  anatomy::MirrorMap mirror = upright_mirror(mesh.positions);
  // A character may be stored in mid-stride.
  if (const auto bound = mirror.misfit > kExactMirror ? io::bind_pose_of(mesh) : std::nullopt) {
    mirror = std::ranges::min({mirror, upright_mirror(*bound)}, {}, &anatomy::MirrorMap::misfit);
  }
  return mirror;
}

/// For each vertex, its piece as a new rig has them.
std::vector<Index> pieces_in(const Mesh& mesh) {
  if (mesh.corners.empty()) return {};
  const Surface surface = make_surface(mesh.name, mesh.positions, triangulate(mesh), Weld::kAll);
  std::vector<Index> pieces = nearest_nodes(surface, mesh.positions);
  for (Index& node : pieces) node = surface.piece_of[node];
  return pieces;
}

}  // namespace

void add_stance(const OpenMesh& open, bool is_character, Answer& answer) {
  const Mat3 axes = axes_of(open, is_character);
  for (const auto& [x, y, z] : {axes.x, axes.y, axes.z}) answer.json["upright"].push_back({x, y, z});
  const anatomy::MirrorMap mirror = mirror_of(open.mesh, axes);
  answer.add<Index>("mirror", "Uint32Array", mirror.images);
  answer.json["symmetric"] = mirror.misfit < 0.01;
  if (is_character) answer.add<Index>("pieces", "Uint32Array", pieces_in(open.mesh));
}

}  // namespace pliant::studio
