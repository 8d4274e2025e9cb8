// Two bones are joined if they share much skin, and one point stays with both of them (Le and Deng 2014).

#include "skin/hierarchy.hpp"

#include <algorithm>
#include <optional>

#include "core/disjoint_sets.hpp"

namespace pliant::skinning {
namespace {

/// A sum of weights, and of the points that they weigh.
struct Heap {
  double mass = 0;
  Vec3 sum;
  double squares = 0;

  void add(double weight, const Vec3& point) {
    mass += weight;
    sum += weight * point;
    squares += weight * dot(point, point);
  }
  [[nodiscard]] Vec3 centre() const { return sum / mass; }
  /// The RMS distance from the centre.
  [[nodiscard]] double radius() const {
    return std::sqrt(std::max(squares / mass - dot(centre(), centre()), 0.0));
  }
};

/// The skin in which one bone gives way to another.
struct Border : Heap {
  /// Whether the mesh's own edges cross it. If not, it lies between separate pieces.
  bool is_sewn = false;
};

struct Hinge {
  Index a;
  Index b;
  Vec3 point;
  /// The RMS of how far the bones part there.
  double gap;
  double cost = 0;
};

/// Bones × bones, with the lower first.
std::vector<Border> find_borders(const Level& level, std::span<const Skin::Influences> influences,
                                 std::size_t bones) {
  std::vector<Border> borders(bones * bones);
  for (Index i = 0; i < level.size(); ++i) {
    for (const auto& [j, bond] : level.neighbours_of(i)) {
      if (j < i) continue;
      const Vec3 middle = 0.5 * (level.rest[i] + level.rest[j]);
      for (std::size_t m = 0; m < 4 && influences[i].weights[m] > 0; ++m) {
        for (std::size_t n = 0; n < 4 && influences[j].weights[n] > 0; ++n) {
          const auto [a, b] = std::minmax(influences[i].bones[m], influences[j].bones[n]);
          Border& border = borders[a * bones + b];
          border.add(bond * influences[i].weights[m] * influences[j].weights[n], middle);
          border.is_sewn = border.is_sewn || level.piece_of[i] == level.piece_of[j];
        }
      }
    }
  }
  return borders;
}

/// The point that the two bones part least at. `firmness` keeps it near `start`, above all along a hinge's
/// axis.
Hinge fit_hinge(Index a, Index b, const Vec3& start, double firmness, std::span<const Affine> poses,
                std::size_t bones) {
  Mat3 form = 0 * Mat3{};
  Vec3 pull;
  double gap = 0;
  for (std::size_t first = 0; first < poses.size(); first += bones) {
    const Mat3 turn = poses[first + a].linear + -1 * poses[first + b].linear;
    const Vec3 apart = poses[first + a](start) - poses[first + b](start);
    form = form + transpose(turn) * turn;
    pull -= transpose(turn) * apart;
    gap += dot(apart, apart);
  }
  const double frames = static_cast<double>(poses.size()) / static_cast<double>(bones);
  const double tether = firmness * (0.1 * (form.x.x + form.y.y + form.z.z) + 0.02 * frames);
  const Vec3 shift = inverse(form + tether * Mat3{}) * pull;
  return {a, b, start + shift, std::sqrt(std::max(gap - dot(shift, pull), 0.0) / frames)};
}

/// Bones under one skin meet near their border. Separate pieces meet there too, or at a pivot elsewhere, as a
/// wheel or an eye does; or they go their own ways, and have no hinge. `radius` is that of the smaller bone.
std::optional<Hinge> hinge_between(Index a, Index b, const Border& border, double radius,
                                   std::span<const Affine> poses, std::size_t bones) {
  constexpr double kLooseTether = 1e-5;
  // A gap counts as none below this share of the radius; and as play in a joint below this, or this much of
  // the diagonal.
  constexpr double kTight = 0.02;
  constexpr double kPlay = 0.25;
  constexpr double kUnseenGap = 0.01;
  const Hinge near = fit_hinge(a, b, border.centre(), 1, poses, bones);
  if (border.is_sewn || near.gap < kTight * radius) return near;
  const Hinge pivot = fit_hinge(a, b, border.centre(), kLooseTether, poses, bones);
  if (pivot.gap < kTight * radius) return pivot;
  return near.gap < std::max(kPlay * radius, kUnseenGap) ? std::optional(near) : std::nullopt;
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

/// The cheapest hinges that close no loop.
Tree join_bones(const Level& level, std::span<const Affine> poses,
                std::span<const Skin::Influences> influences, std::span<const Heap> held) {
  // Any two bones stretch the skin between them a little.
  constexpr double kOrdinaryGap = 3e-3;
  const std::size_t bones = held.size();
  const std::vector<Border> borders = find_borders(level, influences, bones);
  std::vector<Hinge> hinges;
  for (Index a = 0; a < bones; ++a) {
    for (Index b = a + 1; b < bones; ++b) {
      const Border& border = borders[a * bones + b];
      if (!(border.mass > 0)) continue;
      const double radius = std::min(held[a].radius(), held[b].radius());
      if (const std::optional<Hinge> hinge = hinge_between(a, b, border, radius, poses, bones)) {
        hinges.emplace_back(*hinge).cost = (hinge->gap + kOrdinaryGap) / border.mass;
      }
    }
  }
  std::ranges::stable_sort(hinges, {}, &Hinge::cost);
  Tree tree(bones);
  DisjointSets sets(bones);
  for (const Hinge& hinge : hinges) {
    if (sets.find(hinge.a) == sets.find(hinge.b)) continue;
    sets.join(hinge.a, hinge.b);
    tree[hinge.a].emplace_back(hinge.b, hinge.point);
    tree[hinge.b].emplace_back(hinge.a, hinge.point);
  }
  return tree;
}

}  // namespace

std::vector<Skin::Joint> make_hierarchy(const Level& level, std::span<const Affine> poses,
                                        std::span<Skin::Influences> influences) {
  const std::size_t bones = poses.size() / level.frames.frame_count();
  std::vector<Heap> held(bones);
  for (std::size_t i = 0; i < influences.size(); ++i) {
    for (std::size_t k = 0; k < 4; ++k) {
      held[influences[i].bones[k]].add(influences[i].weights[k], level.rest[i]);
    }
  }
  const Tree tree = join_bones(level, poses, influences, held);

  std::vector<std::vector<Visit>> bodies;
  std::vector<char> seen(bones);
  for (Index b = 0; b < bones; ++b) {
    if (seen[b] != 0 || !(held[b].mass > 0)) continue;
    std::vector<Visit>& visits = bodies.emplace_back(walk(tree, middle_of(walk(tree, b))));
    visits[0].joint.position = held[visits[0].bone].centre();
    for (const Visit& visit : visits) seen[visit.bone] = 1;
  }
  std::ranges::stable_sort(bodies, std::greater(), [](const std::vector<Visit>& own) { return own.size(); });

  std::vector<Skin::Joint> joints;
  std::vector<Index> number(bones);
  for (const std::vector<Visit>& visits : bodies) {
    const auto root = static_cast<Index>(joints.size());
    for (const auto& [bone, joint] : visits) {
      number[bone] = static_cast<Index>(joints.size());
      joints.push_back({joint.parent == kNoIndex ? kNoIndex : root + joint.parent, joint.position});
    }
  }
  for (auto& [own, weights] : influences) {
    for (std::size_t k = 0; k < own.size(); ++k) own[k] = weights[k] > 0 ? number[own[k]] : 0;
  }
  return joints;
}

}  // namespace pliant::skinning
