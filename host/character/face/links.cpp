// What a face adds to the energy. All of it is linear, so the matrix stays the same for every frame.

#include <algorithm>
#include <cmath>

#include "character/face/rig.hpp"

namespace pliant::character {
namespace {

using kernels::FaceTables;
using Role = Face::Role;

/// The weight of what follows the skin, of what is driven but hidden, and of a margin or a cap, beside the
/// skin's 1.
constexpr double kYielding = 0.005;
constexpr double kHiddenWeight = 0.05;
constexpr double kMarginWeight = 0.3;
/// Of all the links across one opening. The skin around it has a stiffness of about 3.
constexpr double kContactWeight = 200;

/// Five far-apart places on a bone's skin. Their edges give its rotation, and two of their normals do where
/// the skin is flat.
WideFrame frame_of(const Face& face, const Model& model, std::span<const Index> bone) {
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

/// How many times further the target's sides move apart than the source's do.
class ClosingRatio {
 public:
  ClosingRatio(const Contact& contact, double scale) : contact_(contact), scale_(scale) {
    constexpr int kStations = 16;
    for (int i = 0; i < kStations; ++i) {
      const auto [source, target] = gaps((i + 0.5) / kStations);
      source_mean_ += source / kStations;
      target_mean_ += target / kStations;
    }
  }

  double operator()(double fraction) const {
    // Open lids close together, whatever their gaps. Closed lips have no gap to compare, so they part equally
    // far, unless one mouth is much the wider.
    const double width = scale_ * contact_.source.width;
    const double wider = contact_.target.width / width;
    const double equal = wider / std::clamp(wider, 0.75, 1.33);
    const double open = ramp(source_mean_ / width, 0.06, 0.14);
    if (open == 0) return equal;
    // Both gaps vanish at the corners, where the mean stands in.
    const auto [source, target] = gaps(fraction);
    return std::lerp(
        equal, std::clamp((target + 0.2 * target_mean_) / (source + 0.2 * source_mean_), 0.1, 8.0), open);
  }

 private:
  [[nodiscard]] std::pair<double, double> gaps(double fraction) const {
    const Vec3& up = contact_.source.up;
    return {std::max(scale_ * dot(contact_.source.gap_at(fraction), up), 0.0),
            std::max(dot(contact_.target.gap_at(fraction), up), 0.0)};
  }

  const Contact& contact_;
  double scale_;
  double source_mean_ = 0;
  double target_mean_ = 0;
};

/// Ties each node of one side to the place opposite, so that their distance changes as the source's does.
void link_sides(const Face& face, const Contact& contact, const WideFrame& frame, Model& model) {
  const double scale = model.alignment.scale / model.diagonal;
  const ClosingRatio ratio(contact, scale);
  const Opening& rim = contact.target;
  const auto source_vertex = [&](std::size_t side, Index point) {
    return face.head.surface.vertex_of[contact.source.sides[side][point].node];
  };
  for (std::size_t side = 0; side < 2; ++side) {
    for (const auto& [node, place] : rim.sides[side]) {
      const double fraction = rim.fraction_of(place);
      if (fraction < 0.04 || fraction > 0.96) continue;
      const auto [first, second, share] = rim.station(1 - side, fraction);
      const auto [near1, near2, near_share] = contact.source.station(side, fraction);
      const auto [far1, far2, far_share] = contact.source.station(1 - side, fraction);
      const double gain = ratio(fraction) * model.gain();
      const Vec3 left = (side == 0 ? 1 : -1) *
                        (rim.gap_at(fraction) - ratio(fraction) * scale * contact.source.gap_at(fraction));

      Link link{{{node, rim.sides[1 - side][first].node, rim.sides[1 - side][second].node},
                 kAnyTangents,
                 0,
                 1 - share,
                 share},
                kContactWeight / static_cast<double>(2 * rim.sides[side].size()),
                frame.terms({}, left)};
      const Index origin = source_vertex(side, near1);
      link.terms.push_back({{origin, source_vertex(1 - side, far1), source_vertex(1 - side, far2)},
                            origin,
                            {{{}, {gain * (1 - far_share), gain * far_share, 0}}}});
      link.terms.push_back(
          {{origin, source_vertex(side, near2), origin}, origin, {{{}, {-gain * near_share, 0, 0}}}});
      model.links.push_back(std::move(link));
    }
  }
}

/// Ties the wall of a cavity, weakly, to the skin that lies just outside it.
void link_walls(const Face& face, const WideFrame& frame, Model& model) {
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
    const TriangleIndex::Hit hit = face.skin_index->nearest(place, 0.5 * width, -normals[node]);
    // Where lips touch, the nearest skin is the other lip's, which the wall is in front of.
    if (!hit || hit.distance < 0.05 * width ||
        dot(hit.point - place, face.skin_index->normal(hit.triangle)) < 0.7 * hit.distance) {
      continue;
    }
    const Index outside = surface.triangles[face.skin[hit.triangle]][0];
    const double length = std::max(hit.distance, 0.1 * width);
    model.links.push_back({{{node, outside, outside}, kAnyTangents, 0, 1, 0},
                           kYielding * norm(normals[node]) / (length * length),
                           frame.terms({}, surface.positions[outside] - place)});
  }
}

/// The opening that an undriven triangle lies in plain view in, if any. It is then a cap, or else a *margin*:
/// the edge of a lid or a lip, which has to close with the skin beside it and so borrows that skin's motion.
const Contact* opening_around(const Face& face, Index t) {
  const auto around = std::ranges::find_if(face.contacts, [&](const Contact& contact) {
    return norm(face.surface.corners(t).centre() - contact.target.centre) < contact.target.width;
  });
  return face.exposure.own[t] < kHidden || around == face.contacts.end() ? nullptr : &*around;
}

/// Makes a small sheet that touches the lids, such as lashes or a film over the eye, a membrane that hangs
/// from it.
void hang_from_skin(const Face& face, std::span<const Index> sheet, Model& model) {
  constexpr double kRootReach = 0.03;
  const Surface& surface = face.surface;
  const Bounds bounds = bounds_of(surface, sheet);
  const auto is_near = [&](const Opening& eye) { return norm(eye.centre - bounds.centre()) < eye.width; };
  if (std::ranges::none_of(face.eyes, is_near)) return;
  if (bounds.diagonal() > 0.25 * face.size || std::abs(roundness(surface, sheet)) > 0.03) return;
  const std::vector<Index> nodes = nodes_of(surface, sheet);
  const std::size_t before = model.links.size();
  for (const Index node : nodes) {
    const Vec3& place = surface.positions[node];
    const TriangleIndex::Hit hit = face.skin_index->nearest(place, kRootReach * bounds.diagonal());
    if (!hit) continue;
    const Index root = std::ranges::min(surface.triangles[face.skin[hit.triangle]], {},
                                        [&](Index n) { return norm(surface.positions[n] - place); });
    model.links.push_back({{{node, root, root}, kAnyTangents, 0, 1, 0},
                           2 * kYielding,
                           model.frames[FaceTables::kSkull].terms({}, surface.positions[root] - place)});
  }
  if (model.links.size() == before) return;
  for (const Index node : nodes) model.surface.piece_of[node] = face.piece;
  for (const Index t : sheet) {
    model.yielding[t] = {0.2 * kYielding, FaceTables::kSkull};
    model.rigidity[t] = 0;
  }
}

/// Lets the rigidity of the skin beyond the source fade into the driven skin, which would otherwise crease
/// there.
void feather_border(const Face& face, Model& model) {
  constexpr double kBand = 0.08;
  const Region beyond = region_where(face.surface, [&](Index t) { return face.roles[t] == Role::kBeyond; });
  const TriangleIndex index(face.surface.positions, triangles_of(face.surface, members_of(beyond)));
  for (const Index t : face.skin) {
    const double distance = index.nearest(face.surface.corners(t).centre(), kBand * face.size).distance;
    model.rigidity[t] = std::max(model.rigidity[t], 1 - ramp(distance, 0, kBand * face.size));
  }
}

}  // namespace

void shape_model(const Face& face, const RigidityOptions& options, Model& model) {
  model.frames = {frame_of(face, model, face.bones[FaceTables::kBase]),
                  frame_of(face, model, face.bones[FaceTables::kSkull])};
  model.yielding.assign(face.roles.size(), {});
  const bool held = model.piece_held[face.piece] != 0;
  const bool painted = options.rigidity.values().size() > 1;
  const bool painted_out = options.animation_weight.values().size() > 1;
  for (Index t = 0; t < face.roles.size(); ++t) {
    const Contact* const opening = face.roles[t] == Role::kInside ? opening_around(face, t) : nullptr;
    if (opening != nullptr && !opening->capped && !painted_out) {
      model.animation[t] = kMarginWeight;
      if (options.rigidity.is_default()) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kInside) {
      model.yielding[t] = {opening != nullptr ? kMarginWeight : kYielding, FaceTables::kSkull};
      if (!painted || model.rigidity[t] <= kLeastWeight) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kBeyond && !held) {
      model.yielding[t] = {kYielding, FaceTables::kBase};
      if (options.rigidity.is_default() || model.rigidity[t] <= kLeastWeight) model.rigidity[t] = 0;
    } else if (face.roles[t] == Role::kOther && model.driven(t) &&
               face.surface.piece_of_triangle(t) == face.piece) {
      model.animation[t] *= kHiddenWeight;
      model.rigidity[t] *= kHiddenWeight;
    }
  }
  if (held && options.rigidity.is_default()) feather_border(face, model);
  for (const Contact& contact : face.contacts) {
    link_sides(face, contact, model.frames[FaceTables::kSkull], model);
  }
  link_walls(face, model.frames[FaceTables::kSkull], model);
  for (const std::vector<Index>& piece : pieces_of(face.surface)) {
    if (!model.solved(piece[0])) hang_from_skin(face, piece, model);
  }
}

}  // namespace pliant::character
