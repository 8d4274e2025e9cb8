#include "rigging/corrections.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "mesh/name.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"

namespace pliant::rigging {
namespace {

/// The character's own number for a vertex that is counted without its hidden objects.
Index among_all(Index shown, const Asset& character) {
  std::size_t v = shown;
  for (const MeshObject& object :
       std::span(character.objects).first(rig::has_hidden(character) ? character.objects.size() : 0)) {
    if (object.is_hidden && object.first_vertex <= v) v += object.end_vertex - object.first_vertex;
  }
  if (v >= character.mesh.vertex_count()) {
    fail("{}: it has no vertex {} to make hard or soft; they are counted from 0",
         name_of(character.mesh, "mesh"), shown);
  }
  return static_cast<Index>(v);
}

/// Whether most of the whole surface is in this piece.
bool is_body(const Surface& surface, Index piece) {
  double lead = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    lead += (surface.piece_of_triangle(t) == piece ? 1 : -1) * surface.corners(t).area();
  }
  return lead > 0;
}

}  // namespace

Fitting::Moves moves_of(const RigCorrections& corrections, const Skeleton& like, const Surface& surface,
                        const Similarity& placing, const std::string& name) {
  const std::vector<std::string> names = rig::unique_names(like);
  Fitting::Moves moves;
  for (const auto& [joint, place] : corrections.joints) {
    auto found = std::ranges::find(names, joint);
    // As in a joint map, a namespace may be left out.
    if (found == names.end()) {
      found = std::ranges::find_if(
          names, [&, &own = joint](const std::string& each) { return each.ends_with(':' + own); });
    }
    if (found == names.end()) {
      fail("{}: its new skeleton has no joint called {} to move; pliant info lists those of a result", name,
           io::excerpt(joint));
    }
    const Vec3 at = moves[static_cast<Index>(found - names.begin())] = placing(place);
    // Further off than this, a place is in other units or is another character's.
    if (!(norm(at - surface.bounds.centre()) < surface.bounds.diagonal())) {
      fail("{}: the place given for {} is far outside it; use the mesh's own units and axes", name,
           io::excerpt(joint));
    }
  }
  return moves;
}

void correct_holds(const RigCorrections& corrections, const Asset& character, std::span<const Index> nodes,
                   const Surface& surface, std::span<Hold> holds) {
  const std::string name = name_of(character.mesh, "mesh");
  const auto piece_of = [&](Index vertex) { return surface.piece_of[nodes[among_all(vertex, character)]]; };
  std::set<Index> soft;
  for (const Index v : corrections.soft) holds[*soft.insert(piece_of(v)).first].is_hard = false;
  for (const Index v : corrections.hard) {
    const Index piece = piece_of(v);
    if (soft.contains(piece)) fail("{}: the piece of vertex {} cannot be both hard and soft", name, v);
    if (!holds[piece].is_hard && is_body(surface, piece)) {
      fail("{}: the piece of vertex {} is most of its body, which could not move if it were hard", name, v);
    }
    holds[piece].is_hard = true;
  }
}

}  // namespace pliant::rigging
