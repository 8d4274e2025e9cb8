// Only whole slices of a limb are compared with the source. All round a slice, differences of shape cancel,
// so a belly or a muzzle is not taken for a pose.

#include "character/rest_pose.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "core/fail.hpp"
#include "core/ramp.hpp"
#include "core/similarity.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant::character {
namespace {

using anatomy::Limb;
using anatomy::Limbs;
using rigidity::Match;

constexpr std::size_t kSlices = 16;
/// Below this, a limb differs from the source's by its build as much as by its pose.
constexpr double kOtherPoseDegrees = 12;
/// A limb has reached the trunk where it is this much wider than before.
constexpr double kWidening = 1.4;
/// The weight of a place that is given, beside an edge's 1.
constexpr double kHeld = 10;

/// Weighted sums over places on the target and their counterparts on the source.
struct Moments {
  double weight = 0;
  Vec3 target{};
  Vec3 source{};
  Mat3 products{{}, {}, {}};
};

/// The patches around one place on a limb.
class Slice {
 public:
  void add(const Moments& patch, double along, double share) {
    all_ = {all_.weight + share * patch.weight, all_.target + share * patch.target,
            all_.source + share * patch.source, all_.products + share * patch.products};
    by_along_ = {by_along_.weight + share * along * patch.weight,
                 by_along_.target + share * along * patch.target,
                 by_along_.source + share * along * patch.source};
  }

  /// From the target to the source. Pairs slide along a limb that is turned, which hides some of the turn, so
  /// that of a `slender` one is corrected by its two axes.
  [[nodiscard]] Quaternion turn(double slender) const {
    if (!(all_.weight > 0)) return {};
    const Quaternion fitted =
        Quaternion::of(nearest_rotation(all_.products + (-1 / all_.weight) * outer(all_.source, all_.target))
                           .value_or(Mat3{}));
    const Vec3 own = fitted(axis(&Moments::target));
    const Vec3 other = axis(&Moments::source);
    return Quaternion::between(own, normalized(own + slender * (other - own))) * fitted;
  }

  /// On one of the meshes: its middle, and the way from there to the trunk.
  [[nodiscard]] Vec3 centre(Vec3 Moments::* mesh) const { return all_.*mesh / std::max(all_.weight, 1e-300); }
  [[nodiscard]] Vec3 axis(Vec3 Moments::* mesh) const {
    return normalized(by_along_.*mesh - by_along_.weight * centre(mesh));
  }
  [[nodiscard]] double along() const { return by_along_.weight / std::max(all_.weight, 1e-300); }

 private:
  Moments all_;
  Moments by_along_;
};

std::vector<Moments> moments_of_patches(const Model& model, const PatchGraph& patches) {
  std::vector<Moments> all(patches.size());
  for (const auto& [t, patch, area] : patches.parts) {
    if (!model.driven(t)) continue;
    const Vec3 own = model.surface.corners(t).centre();
    for (const Match& match : model.matches_of(t)) {
      const Vec3 other = model.from_source(corners_of(model.source.rest, match.vertices).centre());
      const double weight = area * match.share;
      auto& [weights, targets, sources, products] = all[patch];
      weights += weight;
      targets += weight * own;
      sources += weight * other;
      products = products + weight * outer(other, own);
    }
  }
  return all;
}

/// A limb as rings around its tip.
class Rings {
 public:
  Rings(const Stance& stance, Index l) : patches_(stance.patches) {
    const Limb& limb = stance.limbs.all[l];
    std::vector<Index> tip = limb.patches;
    std::erase_if(tip, [&](Index p) { return stance.limbs.along[p] < 0.93 && p != limb.patches[0]; });
    depths = patches_.distances_from(tip);
    double area = 0;
    for (const PatchGraph::Part& part : patches_.parts) area += part.area;

    // It goes on as far as it does not widen, which may be well past where `Limbs` ends it.
    length = std::ranges::max(depths);
    for (Index p = 0; p < depths.size(); ++p) {
      if (stance.limbs.limb_of[p] != l) length = std::min(length, depths[p]);
    }
    length = std::max(length, patches_.spacing);
    const double girth = girth_between(0.7 * length, length);
    const double step = patches_.spacing / 4;
    for (const double most = 1.5 * length;
         length < most && girth_between(length - 2 * step, length + 4 * step) < kWidening * girth;) {
      length += step;
    }
    radius = std::max(girth * area / (2 * std::numbers::pi), step);
  }

  /// How far each patch is from the tip, along the surface.
  std::vector<double> depths;
  double length = 0;
  double radius = 0;

 private:
  /// As a share of the whole area for each unit of depth.
  [[nodiscard]] double girth_between(double from, double to) const {
    double area = 0;
    for (Index p = 0; p < depths.size(); ++p) {
      const double half = patches_.spacing / 2;
      area += patches_.areas[p] *
              std::max(std::min(to, depths[p] + half) - std::max(from, depths[p] - half), 0.0) / (2 * half);
    }
    return area / (to - from);
  }

  const PatchGraph& patches_;
};

/// A limb's turns, and the joint about which the innermost is made.
class LimbTurns {
 public:
  LimbTurns(const Rings& rings, std::span<const Moments> moments) : rings_(rings) {
    // A slice has to be about as long as it is thick, to have a direction.
    const double window = std::max(0.11, rings.radius / rings.length);
    const double margin = std::min(window, 0.5);
    Slice slice;
    for (std::size_t s = 0; s <= kSlices; ++s) {
      const double middle = std::clamp(static_cast<double>(s) / kSlices, margin, 1 - margin);
      slice = {};
      for (std::size_t p = 0; p < moments.size(); ++p) {
        const double along = rings.depths[p] / rings.length;
        if (along <= 1) slice.add(moments[p], along, std::exp(-0.5 * std::pow((along - middle) / window, 2)));
      }
      const Quaternion turn = slice.turn(std::clamp(2 - window / 0.2, 0.0, 1.0));
      turns_[s] = turn.scaled(turn.w < 0 ? -1 : 1).vector();
    }
    axis_ = slice.axis(&Moments::target);
    joint = find_joint(slice, moments);
  }

  /// As a vector, at this depth from the tip.
  [[nodiscard]] Vec3 turn_at(double depth) const {
    const double place = std::min(depth / rings_.length, 1.0) * kSlices;
    const std::size_t s = std::min(static_cast<std::size_t>(place), kSlices - 1);
    return turns_[s] + (place - static_cast<double>(s)) * (turns_[s + 1] - turns_[s]);
  }

  /// How much of that a point takes. It fades into the trunk, and to the side of the joint, where ribs are.
  [[nodiscard]] double share_at(const Vec3& point, double depth) const {
    const double beyond = (depth - rings_.length) / rings_.radius;
    const double aside = norm(cross(point - joint, axis_)) / rings_.radius;
    return (1 - ramp(beyond, 0, 2)) * (1 - ramp(beyond, -2.5, -1) * ramp(aside, 1.2, 2.2));
  }

  Vec3 joint;

 private:
  /// It lies on the limb's axis, about a radius into the trunk; and, as far as the turn shows that, where the
  /// source's limb points at.
  [[nodiscard]] Vec3 find_joint(const Slice& base, std::span<const Moments> moments) const {
    constexpr double kDoubt = 0.05;
    Slice trunk;
    for (std::size_t p = 0; p < moments.size(); ++p) {
      const double beyond = (rings_.depths[p] - rings_.length) / rings_.radius;
      if (beyond > 1.5 && beyond < 5) trunk.add(moments[p], 0, 1);
    }
    const Vec3 usual =
        base.centre(&Moments::target) + ((1 - base.along()) * rings_.length + 0.8 * rings_.radius) * axis_;
    const Vec3 aim =
        base.centre(&Moments::source) + trunk.centre(&Moments::target) - trunk.centre(&Moments::source);
    const Vec3 turned = rotation_by(turns_.back()) * axis_;
    const Vec3 across = axis_ - dot(axis_, turned) * turned;
    const double further = dot(aim - usual, across) / (dot(across, across) + kDoubt);
    return usual + std::clamp(further, -rings_.radius, rings_.radius) * axis_;
  }

  const Rings& rings_;
  Vec3 axis_;
  /// Of evenly spaced slices, from the tip inwards.
  std::array<Vec3, kSlices + 1> turns_;
};

/// Finds the points that best have these edges, each drawn weakly to a goal.
class EdgeFit {
 public:
  explicit EdgeFit(std::size_t count) : rows_(count), sums_(count) {}

  void add_edge(Index from, Index to, const Vec3& edge) {
    rows_.add(from, -1);
    rows_.add(to, 1);
    rows_.end_row();
    sums_[from] -= edge;
    sums_[to] += edge;
  }
  void add_goal(Index point, const Vec3& goal, double weight) {
    rows_.add(point, std::sqrt(weight));
    rows_.end_row();
    sums_[point] += weight * goal;
  }

  std::vector<Vec3> solve() && {
    const kernels::SparseMatrix rows = std::move(rows_).finish();
    const kernels::SparseMatrix matrix = multiply(transpose(rows), rows);
    const std::vector<Index> order = elimination_order(matrix);
    std::vector<Vec3> values(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) values[i] = sums_[order[i]];
    solve_in_place(permuted(matrix, order), values);
    for (std::size_t i = 0; i < order.size(); ++i) sums_[order[i]] = values[i];
    return std::move(sums_);
  }

 private:
  SparseBuilder rows_;
  std::vector<Vec3> sums_;
};

/// Whether another limb is of its size, and leaves the body at its level.
bool has_twin(const Stance& stance, const Limb& limb) {
  const auto is_near = [](double a, double b) { return std::min(a, b) > 0.6 * std::max(a, b); };
  return std::ranges::any_of(stance.limbs.all, [&](const Limb& other) {
    return &other != &limb && is_near(limb.area, other.area) && is_near(limb.length, other.length) &&
           std::abs(dot(limb.base - other.base, stance.up)) < 0.3 * norm(limb.end - limb.base);
  });
}

/// Whether the source has as much of a limb there. An antler is paired with no more than an ear.
bool is_on_source(const Model& model, const Stance& stance, Index l) {
  std::set<Index> faces;
  double own = 0;
  double theirs = 0;
  for (const auto& [t, patch, area] : stance.patches.parts) {
    if (stance.limbs.limb_of[patch] != l) continue;
    own += area;
    for (const Match& match : model.driven(t) ? model.matches_of(t) : std::span<const Match>()) {
      if (faces.insert(match.face).second) theirs += corners_of(model.source.rest, match.vertices).area();
    }
  }
  return theirs * std::pow(model.alignment.scale / model.diagonal, 2) > 0.3 * own;
}

bool stands_tall(const Stance& stance) {
  Bounds bounds;
  bounds.add(stance.patches.centres);
  return stance.legs.size() <= 2 && std::abs(dot(bounds.size(), stance.up)) > 0.5 * bounds.diagonal();
}

/// The arm of what stands tall on two legs, or a wing, by its share of the skin. Any other limb that is no
/// leg is a fin or an antler.
bool is_held_freely(const Stance& stance, Index l) {
  return std::ranges::count(stance.legs, l, &Stance::Leg::limb) == 0 &&
         stance.limbs.all[l].area > (stands_tall(stance) ? 0.025 : 0.15);
}

}  // namespace

PoseDifference::PoseDifference(const Model& model, const Stance& stance, bool all_pairs)
    : model_(model), stance_(stance), turns_(stance.patches.size()) {
  const std::vector<Moments> moments = moments_of_patches(model, stance.patches);
  const Limbs& limbs = stance.limbs;
  std::vector<Vec3> sums(turns_.size());
  for (Index l = 0; l < limbs.all.size(); ++l) {
    const Limb& limb = limbs.all[l];
    if (!has_twin(stance, limb) || !(all_pairs || is_held_freely(stance, l)) ||
        !is_on_source(model, stance, l)) {
      continue;
    }
    const Rings rings(stance, l);
    const LimbTurns turns(rings, moments);
    double degrees = 0;
    for (const Index p : limb.patches) {
      const double cosine =
          dot(rotation_by(turns.turn_at(rings.depths[p])) * limb.direction(), limb.direction());
      degrees += stance.patches.areas[p] / limb.area * std::acos(std::clamp(cosine, -1.0, 1.0)) / kDegree;
    }
    if (!all_pairs && degrees < kOtherPoseDegrees) continue;
    degrees_.push_back(degrees);
    for (Index p = 0; p < sums.size(); ++p) {
      if (limbs.limb_of[p] != l && limbs.along[p] > 0.1) continue;
      const Vec3 turn = turns.turn_at(rings.depths[p]);
      const double share = turns.share_at(stance.patches.centres[p], rings.depths[p]);
      sums[p] += share * turn;
      if (share > 0.99 && rings.length - rings.depths[p] < rings.radius + stance.patches.spacing) {
        roots_.emplace_back(p, turns.joint + rotation_by(turn) * (stance.patches.centres[p] - turns.joint));
      }
    }
  }
  std::ranges::transform(sums, turns_.begin(),
                         [](const Vec3& turn) { return Quaternion::of(rotation_by(turn)); });
}

std::vector<Vec3> PoseDifference::move_patches() const {
  const PatchGraph& patches = stance_.patches;
  EdgeFit fit(patches.size());
  for (Index p = 0; p < patches.size(); ++p) {
    fit.add_goal(p, patches.centres[p],
                 stance_.limbs.limb_of[p] == kNoIndex && norm(turns_[p].v) < 0.02 ? kHeld : 1e-9);
    for (const Index q : patches.graph.columns_of(p)) {
      fit.add_edge(p, q, turns_[p](patches.centres[q] - patches.centres[p]));
    }
  }
  for (const auto& [patch, place] : roots_) fit.add_goal(patch, place, kHeld);
  return std::move(fit).solve();
}

std::vector<Vec3> PoseDifference::undo(std::span<const Vec3> vertices) const {
  // The patches say where everything goes, across pieces too. The mesh's own edges then smooth out their
  // borders.
  const Surface& surface = model_.surface;
  const PatchGraph& patches = stance_.patches;
  const std::vector<Vec3> moved = move_patches();
  EdgeFit fit(surface.positions.size());
  std::vector<double> areas(surface.positions.size());
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    for (std::size_t k = 0; k < 3; ++k) {
      const Index a = surface.triangles[t][k];
      const Index b = surface.triangles[t][(k + 1) % 3];
      fit.add_edge(a, b, turns_[patches.patch_of[a]](surface.positions[b] - surface.positions[a]));
      areas[a] += surface.corners(t).area() / 3;
    }
  }
  for (Index node = 0; node < areas.size(); ++node) {
    const Index p = patches.patch_of[node];
    fit.add_goal(node, moved[p] + turns_[p](surface.positions[node] - patches.centres[p]),
                 areas[node] / (patches.spacing * patches.spacing));
  }
  const std::vector<Vec3> nodes = std::move(fit).solve();
  const Vec3 lift =
      stance_.legs.empty() ? Vec3{} : (stance_.floor - anatomy::lowest_along(nodes, stance_.up)) * stance_.up;

  const std::vector<Index> nearest = nearest_nodes(surface, vertices);
  std::vector<Vec3> result(vertices.size());
  for (std::size_t v = 0; v < result.size(); ++v) {
    const Vec3 offset = model_.from_target(vertices[v]) - surface.positions[nearest[v]];
    result[v] = model_.to_target(nodes[nearest[v]] + lift + turns_[patches.patch_of[nearest[v]]](offset));
  }
  return result;
}

bool is_person_arm(const Stance& stance, Index limb) {
  return stands_tall(stance) && is_held_freely(stance, limb) && has_twin(stance, stance.limbs.all[limb]);
}

bool poses_may_differ(const Model& model) {
  const double least = std::cos(12 * kDegree);
  double all = 0;
  double turned = 0;
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    if (!model.driven(t)) continue;
    const Corners own = model.surface.corners(t);
    const Vec3 other = corners_of(model.source.rest, model.matches_of(t)[0].vertices).normal();
    all += own.area();
    turned += std::abs(dot(own.normal(), other)) < least ? own.area() : 0;
  }
  return turned > 0.01 * all;
}

}  // namespace pliant::character
