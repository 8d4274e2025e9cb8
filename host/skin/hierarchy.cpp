// Two bones are joined if they share much skin, and one point stays with both of them (Le and Deng 2014).

#include "skin/hierarchy.hpp"

#include <algorithm>

#include "core/disjoint_sets.hpp"

namespace pliant::skinning {
namespace {

/// A sum of weights, and of the points that they weigh.
struct Heap {
  double mass = 0;
  Vec3 sum;

  void add(double weight, const Vec3& point) {
    mass += weight;
    sum += weight * point;
  }
  [[nodiscard]] Vec3 centre() const { return sum / mass; }
};

struct Hinge {
  double cost;
  Index a;
  Index b;
  Vec3 point;
};

/// Bones × bones, with the lower first: the skin in which one gives way to the other.
std::vector<Heap> find_borders(const Level& level, std::span<const Skin::Influences> influences,
                               std::size_t bones) {
  std::vector<Heap> borders(bones * bones);
  for (Index i = 0; i < level.size(); ++i) {
    for (const auto& [j, bond] : level.neighbours_of(i)) {
      if (j < i) continue;
      const Vec3 middle = 0.5 * (level.rest[i] + level.rest[j]);
      for (std::size_t m = 0; m < 4 && influences[i].weights[m] > 0; ++m) {
        for (std::size_t n = 0; n < 4 && influences[j].weights[n] > 0; ++n) {
          const auto [a, b] = std::minmax(influences[i].bones[m], influences[j].bones[n]);
          borders[a * bones + b].add(bond * influences[i].weights[m] * influences[j].weights[n], middle);
        }
      }
    }
  }
  return borders;
}

/// The point that the two bones part least at. It keeps near their border, above all along a hinge's axis.
Hinge fit_hinge(Index a, Index b, const Heap& border, std::span<const Affine> poses, std::size_t bones) {
  Mat3 form = 0 * Mat3{};
  Vec3 pull;
  double gap = 0;
  for (std::size_t first = 0; first < poses.size(); first += bones) {
    const Mat3 turn = poses[first + a].linear + -1 * poses[first + b].linear;
    const Vec3 apart = poses[first + a](border.centre()) - poses[first + b](border.centre());
    form = form + transpose(turn) * turn;
    pull -= transpose(turn) * apart;
    gap += dot(apart, apart);
  }
  const double frames = static_cast<double>(poses.size()) / static_cast<double>(bones);
  const double tether = 0.1 * (form.x.x + form.y.y + form.z.z) + 0.02 * frames;
  const Vec3 shift = inverse(form + tether * Mat3{}) * pull;
  // Any two bones stretch the skin between them a little.
  constexpr double kOrdinaryGap = 3e-3;
  const double left = std::sqrt(std::max(gap - dot(shift, pull), 0.0) / frames);
  return {(left + kOrdinaryGap) / border.mass, a, b, border.centre() + shift};
}

using Tree = std::vector<std::vector<std::pair<Index, Vec3>>>;

struct Visit {
  Index bone;
  Skin::Joint joint;
};

/// Depth first, with each parent as its place in the result.
std::vector<Visit> walk(const Tree& tree, Index root) {
  std::vector<Visit> visits;
  for (std::vector<Visit> waiting{{root, {}}}; !waiting.empty();) {
    const Visit visit = visits.emplace_back(waiting.back());
    waiting.pop_back();
    for (const auto& [bone, point] : tree[visit.bone]) {
      if (visit.joint.parent != kNoIndex && visits[visit.joint.parent].bone == bone) continue;
      waiting.push_back({bone, {static_cast<Index>(visits.size() - 1), point}});
    }
  }
  return visits;
}

/// The bone with at most half of the bones on any side. Counting vertices would favour a finely made head.
Index middle_of(const std::vector<Visit>& visits) {
  std::vector<std::size_t> below(visits.size(), 1);
  std::size_t i = visits.size() - 1;
  for (; i > 0 && 2 * below[i] <= visits.size(); --i) below[visits[i].joint.parent] += below[i];
  return visits[i].bone;
}

}  // namespace

std::vector<Skin::Joint> make_hierarchy(const Level& level, std::span<const Affine> poses,
                                        std::span<Skin::Influences> influences) {
  const std::size_t bones = poses.size() / level.frames.frame_count();
  const std::vector<Heap> borders = find_borders(level, influences, bones);
  std::vector<Hinge> hinges;
  for (Index a = 0; a < bones; ++a) {
    for (Index b = a + 1; b < bones; ++b) {
      if (borders[a * bones + b].mass > 0) {
        hinges.push_back(fit_hinge(a, b, borders[a * bones + b], poses, bones));
      }
    }
  }
  std::ranges::stable_sort(hinges, {}, &Hinge::cost);
  Tree tree(bones);
  DisjointSets sets(bones);
  for (const auto& [cost, a, b, point] : hinges) {
    if (sets.find(a) == sets.find(b)) continue;
    sets.join(a, b);
    tree[a].emplace_back(b, point);
    tree[b].emplace_back(a, point);
  }

  const std::vector<Visit> visits = walk(tree, middle_of(walk(tree, influences[0].bones[0])));
  std::vector<Skin::Joint> joints(visits.size());
  std::vector<Index> number(bones);
  for (Index j = 0; j < visits.size(); ++j) {
    joints[j] = visits[j].joint;
    number[visits[j].bone] = j;
  }
  Heap root;
  for (std::size_t i = 0; i < influences.size(); ++i) {
    auto& [own, weights] = influences[i];
    for (std::size_t k = 0; k < own.size(); ++k) {
      own[k] = weights[k] > 0 ? number[own[k]] : 0;
      if (own[k] == 0) root.add(weights[k], level.rest[i]);
    }
  }
  joints[0].position = root.centre();
  return joints;
}

}  // namespace pliant::skinning
