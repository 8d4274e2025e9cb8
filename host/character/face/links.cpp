// What a face adds to the energy. All of it is linear, so the matrix stays the same for every frame.

#include <algorithm>
#include <cmath>

#include "character/face/rig.hpp"

namespace pliant::character {
namespace {

using kernels::FaceTables;
using rigidity::kAnyTangents;
using rigidity::kLeastWeight;
using rigidity::WideFrame;
using Role = FaceRig::Role;

// Weights, beside the driven skin's 1.
/// For undriven skin, which follows the driven skin without holding it back.
constexpr double kGuideWeight = 0.005;
/// For skin that is driven but hidden, whose pairs are less sure.
constexpr double kHiddenWeight = 0.05;
/// For the margin of a lid or a lip, and for a cap across an opening.
constexpr double kMarginWeight = 0.3;
/// Lashes are held at their roots more firmly than they keep their shape, so that they go with the lid.
constexpr double kRootWeight = 2 * kGuideWeight;
constexpr double kSheetWeight = 0.2 * kGuideWeight;

// A cavity's wall is tied to skin that lies between these distances from it, in widths of the opening.
constexpr double kThinnestWall = 0.05;
constexpr double kThickestWall = 0.5;
/// A tie that is shorter than this gets no stiffer.
constexpr double kShortestWallTie = 0.1;
/// The cosine of 45°: the way from the wall to that skin has to be about the skin's normal.
constexpr double kBehindSkin = 0.7;

/// A sheet that hangs from a lid is at most this share of the face's diagonal across, and has a `roundness`
/// near 0.
constexpr double kLargestSheet = 0.25;
constexpr double kSheetRoundness = 0.03;
/// Its roots are within this share of its own diagonal from the skin.
constexpr double kRootReach = 0.03;

/// Skin that goes with the skull lies in a cavity, and carries nothing: lashes follow the lid, and not the
/// socket behind it.
rigidity::Guide guide_by(FaceTables::Bone bone, double weight) {
  return {weight, bone, bone == FaceTables::kBase};
}

/// Five far-apart places on a bone's skin. Their edges give its rotation, and two of their normals do where
/// the skin is flat.
WideFrame frame_of(const FaceRig& face, const Model& model, std::span<const Index> bone) {
  std::vector<Index> chosen;
  std::vector<double> distances(bone.size(), Bounds::kFar);
  for (std::size_t next = 0; chosen.size() < 5;) {
    chosen.push_back(bone[next]);
    for (std::size_t i = 0; i < bone.size(); ++i) {
      distances[i] = std::min(distances[i],
                              norm(face.surface.corners(bone[i]).a - face.surface.corners(chosen.back()).a));
    }
    next = static_cast<std::size_t>(std::ranges::max_element(distances) - distances.begin());
  }
  const auto vertex = [&](std::size_t i) { return model.source_vertex(chosen[i]); };
  const auto source_face = [&](std::size_t i) { return model.matches_of(chosen[i])[0].face; };
  return {model.source,
          {{{vertex(0), vertex(1), vertex(2)}, {vertex(0), vertex(3), vertex(4)}}},
          {source_face(0), source_face(1)}};
}

/// Ties the wall of a cavity, weakly, to the skin that lies just outside it.
void link_walls(const FaceRig& face, const WideFrame& frame, Model& model) {
  const Surface& surface = face.surface;
  std::vector<Vec3> normals(surface.positions.size());
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (face.roles[t] != Role::kInside || face.exposure.own[t] >= kHidden) continue;
    for (const Index node : surface.triangles[t]) normals[node] += surface.corners(t).area_vector() / 3;
  }
  for (Index node = 0; node < normals.size(); ++node) {
    if (normals[node] == Vec3{}) continue;
    const Vec3& place = surface.positions[node];
    const double width = face.opening_width(place);
    const TriangleIndex::Hit hit = face.skin_index->nearest(place, kThickestWall * width, -normals[node]);
    // Where lips touch, the nearest skin is the other lip's. The wall lies in front of that skin, and is not
    // tied to it.
    if (!hit || hit.distance < kThinnestWall * width ||
        dot(hit.point - place, face.skin_index->normal(hit.triangle)) < kBehindSkin * hit.distance) {
      continue;
    }
    const Index outside = surface.triangles[face.skin[hit.triangle]][0];
    const double length = std::max(hit.distance, kShortestWallTie * width);
    model.links.push_back({{{node, outside, outside}, kAnyTangents, 0, 1, 0},
                           kGuideWeight * norm(normals[node]) / (length * length),
                           frame.terms({}, surface.positions[outside] - place)});
  }
}

/// The opening in which an undriven triangle can be seen, or null. Such a triangle belongs to a cap across
/// the opening, or to the *margin* of a lid or a lip. A margin has to close with the skin beside it, so it
/// borrows that skin's motion.
const RimPair* opening_around(const FaceRig& face, Index t) {
  const auto around = std::ranges::find_if(face.rims, [&](const RimPair& pair) {
    return norm(face.surface.corners(t).centre() - pair.target.centre) < pair.target.width;
  });
  return face.exposure.own[t] < kHidden || around == face.rims.end() ? nullptr : &*around;
}

/// Makes a small sheet that touches the lids, such as lashes or a film over the eye, a membrane that hangs
/// from it.
void hang_from_skin(const FaceRig& face, std::span<const Index> sheet, Model& model) {
  const Surface& surface = face.surface;
  const Bounds bounds = bounds_of(surface, sheet);
  const auto is_near = [&](const Opening& eye) { return norm(eye.centre - bounds.centre()) < eye.width; };
  if (std::ranges::none_of(face.eyes, is_near)) return;
  if (bounds.diagonal() > kLargestSheet * face.size ||
      std::abs(roundness(surface, sheet)) > kSheetRoundness) {
    return;
  }
  const std::vector<Index> nodes = nodes_of(surface, sheet);
  const std::size_t before = model.links.size();
  for (const Index node : nodes) {
    const Vec3& place = surface.positions[node];
    const TriangleIndex::Hit hit = face.skin_index->nearest(place, kRootReach * bounds.diagonal());
    if (!hit) continue;
    const Index root = std::ranges::min(surface.triangles[face.skin[hit.triangle]], {},
                                        [&](Index n) { return norm(surface.positions[n] - place); });
    model.links.push_back({{{node, root, root}, kAnyTangents, 0, 1, 0},
                           kRootWeight,
                           model.frames[FaceTables::kSkull].terms({}, surface.positions[root] - place)});
  }
  if (model.links.size() == before) return;
  for (const Index node : nodes) model.surface.piece_of[node] = face.piece;
  for (const Index t : sheet) {
    model.guides[t] = guide_by(FaceTables::kSkull, kSheetWeight);
    model.rigidity[t] = 0;
  }
}

/// Lets the rigidity of the skin beyond the source fade into the driven skin, which would otherwise crease
/// there.
void feather_border(const FaceRig& face, Model& model) {
  // As a share of the face's diagonal.
  constexpr double kBand = 0.08;
  const Region beyond = region_where(face.surface, [&](Index t) { return face.roles[t] == Role::kBeyond; });
  const TriangleIndex index(face.surface.positions, triangles_of(face.surface, members_of(beyond)));
  for (const Index t : face.skin) {
    const double distance = index.nearest(face.surface.corners(t).centre(), kBand * face.size).distance;
    model.rigidity[t] = std::max(model.rigidity[t], 1 - ramp(distance, 0, kBand * face.size));
  }
}

}  // namespace

void add_constraints(const FaceRig& face, const RigidityOptions& options, Model& model) {
  model.frames = {frame_of(face, model, face.bones[FaceTables::kBase]),
                  frame_of(face, model, face.bones[FaceTables::kSkull])};
  model.guides.assign(face.roles.size(), {});
  const bool held = model.piece_held[face.piece] != 0;
  const bool painted = options.rigidity.values().size() > 1;
  const bool painted_out = options.animation_weight.values().size() > 1;
  for (Index t = 0; t < face.roles.size(); ++t) {
    const RimPair* const opening = face.roles[t] == Role::kInside ? opening_around(face, t) : nullptr;
    if (opening != nullptr && !opening->capped && !painted_out) {
      model.animation[t] = kMarginWeight;
      if (options.rigidity.is_default()) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kInside) {
      model.guides[t] = guide_by(FaceTables::kSkull, opening != nullptr ? kMarginWeight : kGuideWeight);
      if (!painted || model.rigidity[t] <= kLeastWeight) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kBeyond && !held) {
      model.guides[t] = guide_by(FaceTables::kBase, kGuideWeight);
      if (options.rigidity.is_default() || model.rigidity[t] <= kLeastWeight) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kOther && model.driven(t) &&
               face.surface.piece_of_triangle(t) == face.piece) {
      model.animation[t] *= kHiddenWeight;
      model.rigidity[t] *= kHiddenWeight;
    }
  }
  if (held && options.rigidity.is_default()) feather_border(face, model);
  for (const RimPair& pair : face.rims) {
    link_rims(pair, face.source.surface.vertex_of, model.frames[FaceTables::kSkull], model);
  }
  link_walls(face, model.frames[FaceTables::kSkull], model);
  for (const std::vector<Index>& piece : pieces_of(face.surface)) {
    if (!model.solved(piece[0])) hang_from_skin(face, piece, model);
  }
}

}  // namespace pliant::character
