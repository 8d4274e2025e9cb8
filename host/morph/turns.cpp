// Each triangle's change is a rotation after a stretch (Alexa, Cohen-Or and Levin 2000). A rotation can be
// reached either way round, so the choice is handed from neighbour to neighbour, along the edges where they
// agree best.

#include "morph/turns.hpp"

#include <algorithm>
#include <numbers>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "core/progress.hpp"
#include "pliant/transform.hpp"
#include "rigidity/gradient.hpp"

namespace pliant::morph {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// The rotation of the polar decomposition; none if the triangle collapses.
std::optional<Quaternion> polar_rotation(const Corners& from, const Corners& to) {
  if (!(to.area() > 1e-9 * to.longest_edge() * to.longest_edge())) return {};
  const kernels::RestTriangle rest = rigidity::rest_triangle({}, from);
  const Vec3 normal = to.normal();
  const Vec3 first = normalized(rest.g11 * (to.b - to.a) +
                                cross(rest.g12 * (to.b - to.a) + rest.g22 * (to.c - to.a), normal));
  return Quaternion::of(transpose({first, cross(normal, first), normal}) *
                        Mat3{rest.tangents[0], rest.tangents[1], from.normal()});
}

/// Triangles in an order in which each but the first of a patch comes after the neighbour that it takes
/// after.
struct Tree {
  std::vector<Index> order;
  std::vector<Index> parent;
};

/// Grows a spanning tree through the best agreement, and gives each quaternion the sign of its parent's.
Tree align_signs(const Surface& surface, std::vector<std::optional<Quaternion>>& rotations) {
  Tree tree{{}, std::vector<Index>(rotations.size(), kNoIndex)};
  std::priority_queue<std::tuple<double, Index, Index>> frontier;
  for (Index seed = 0; seed < rotations.size(); ++seed) {
    for (frontier.emplace(0, seed, seed); !frontier.empty();) {
      const auto [agreement, t, parent] = frontier.top();
      frontier.pop();
      if (tree.parent[t] != kNoIndex) continue;
      tree.parent[t] = parent;
      tree.order.push_back(t);
      const Quaternion before = rotations[parent].value_or(Quaternion{});
      const Quaternion own = rotations[t].value_or(before);
      rotations[t] = own.scaled(own.inner(before) < 0 ? -1 : 1);
      for (const Index n : surface.neighbours[t]) {
        if (n != kNoIndex && tree.parent[n] == kNoIndex) {
          frontier.emplace(rotations[n] ? std::abs(rotations[n]->inner(own)) : 0, n, t);
        }
      }
    }
  }
  return tree;
}

/// The vector of this rotation, with any number of whole turns, that is nearest to `near`.
Vec3 unwrapped(const Quaternion& rotation, const Vec3& near) {
  // Close to a whole turn the rotation's own axis is mostly noise, so the neighbour's is kept.
  const bool keep_axis = norm(near) > kTurn / 2 && norm(rotation.v) < 0.3;
  const Vec3 axis = keep_axis || rotation.v == Vec3{} ? normalized(near) : normalized(rotation.v);
  const double angle = 2 * std::atan2(dot(rotation.v, axis), rotation.w);
  return (angle + 2 * kTurn * std::round((dot(near, axis) - angle) / (2 * kTurn))) * axis;
}

/// A connected set of triangles: a run of the tree's order that starts at a root.
struct Patch {
  std::span<const Index> triangles;
  double area = 0;
  /// At both ends.
  std::array<Vec3, 2> centre{};
  /// The triangle that turns most like the whole.
  Index calmest = 0;
};

Patch patch_of(const Surface& surface, std::span<const Vec3> goals, std::span<const Index> triangles,
               std::span<const std::optional<Quaternion>> rotations) {
  Patch patch{triangles};
  Quaternion mean{0, {}};
  for (const Index t : triangles) {
    const double area = surface.corners(t).area();
    mean = {mean.w + area * rotations[t]->w, mean.v + area * rotations[t]->v};
    patch.area += area;
    patch.centre[0] += area * surface.corners(t).centre();
    patch.centre[1] += area * corners_of(goals, surface.triangles[t]).centre();
  }
  for (Vec3& centre : patch.centre) centre = centre / patch.area;
  patch.calmest = *std::max_element(triangles.begin(), triangles.end(), [&](Index a, Index b) {
    return rotations[a]->inner(mean) < rotations[b]->inner(mean);
  });
  return patch;
}

/// Fills in how a patch's triangles turn. `body` is the largest patch.
void unwrap_patch(const Tree& tree, const Patch& patch, const Patch& body,
                  std::span<const std::optional<Quaternion>> rotations, std::span<Turning> turns) {
  // What the patch does as a whole is taken out, so that turning all of B only adds that turn to the morph.
  // It goes the short way round, or the body's way if it turns much as the body does.
  const Quaternion lead = rotations[body.calmest]->scaled(rotations[body.calmest]->w < 0 ? -1 : 1);
  const Quaternion whole = *rotations[patch.calmest];
  const Vec3 common =
      whole.scaled((std::abs(whole.inner(lead)) > 0.8 ? whole.inner(lead) : whole.w) < 0 ? -1 : 1).vector();
  // It swings with the body, unless staying put explains its last place better.
  const Vec3 before = patch.centre[0] - body.centre[0];
  const Vec3 after = patch.centre[1] - body.centre[1];
  const bool carried = dot(rotation_by(lead.vector()) * before, after) >= dot(before, after);

  const auto follow = [&](Index t, Index from) {
    turns[t].own = unwrapped(whole.inverse() * *rotations[t], turns[from].own);
  };
  // Up from the calmest triangle to the root, and then down the whole tree.
  for (Index t = patch.calmest; tree.parent[t] != t; t = tree.parent[t]) follow(tree.parent[t], t);
  for (const Index t : patch.triangles) {
    follow(t, tree.parent[t]);
    turns[t].common = common;
    turns[t].orbit = carried ? lead.vector() : common;
    turns[t].pivot = carried ? body.centre : patch.centre;
  }
}

}  // namespace

std::vector<Turning> find_turns(const Surface& surface, std::span<const Vec3> goals) {
  std::vector<std::optional<Quaternion>> rotations(surface.triangles.size());
  for (Index t = 0; t < rotations.size(); ++t) {
    rotations[t] = polar_rotation(surface.corners(t), corners_of(goals, surface.triangles[t]));
  }
  const Tree tree = align_signs(surface, rotations);
  std::vector<Patch> patches;
  for (auto first = tree.order.begin(); first != tree.order.end();) {
    const auto end = std::find_if(first + 1, tree.order.end(), [&](Index t) { return tree.parent[t] == t; });
    patches.push_back(patch_of(surface, goals, {std::exchange(first, end), end}, rotations));
  }
  const Patch& body = *std::max_element(patches.begin(), patches.end(),
                                        [](const Patch& a, const Patch& b) { return a.area < b.area; });
  std::vector<Turning> turns(rotations.size());
  for (const Patch& patch : patches) unwrap_patch(tree, patch, body, rotations, turns);

  for (Index t = 0; t < turns.size(); ++t) {
    Turning& turn = turns[t];
    const std::array ends{surface.corners(t), corners_of(goals, surface.triangles[t])};
    for (std::size_t end = 0; end < 2; ++end) {
      const Mat3 back = end == 0 ? Mat3{} : transpose(rotation_by(turn.common) * rotation_by(turn.own));
      const Vec3 centre = ends[end].centre();
      turn.centre[end] = rotation_by(end == 0 ? Vec3{} : -turn.orbit) * (centre - turn.pivot[end]);
      turn.corners[end] = {back * (ends[end].a - centre), back * (ends[end].b - centre),
                           back * (ends[end].c - centre)};
    }
  }
  return turns;
}

void Skin::pose(double amount, std::span<Vec3> corners) const {
  for (std::size_t t = 0; t < triangles.size(); ++t) {
    const auto& [common, own, orbit, pivot, centre, shape] = triangles[t];
    const Mat3 turn = rotation_by(amount * common) * rotation_by(amount * own);
    const Vec3 middle =
        lerp(pivot[0], pivot[1], amount) + rotation_by(amount * orbit) * lerp(centre[0], centre[1], amount);
    for (std::size_t k = 0; k < 3; ++k) {
      corners[3 * t + k] = middle + turn * lerp(shape[0][k], shape[1][k], amount);
    }
  }
}

}  // namespace pliant::morph
