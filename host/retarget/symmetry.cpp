#include "retarget/symmetry.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace pliant::retargeting {
namespace {

constexpr Vec3 kSide{1, 0, 0};
constexpr Vec3 kUp{0, 1, 0};

Vec3 mirror_image(const Body& body, const Vec3& p) { return {2 * body.place(body.top()).x - p.x, p.y, p.z}; }

/// The mean place of a branch's first few joints, which no pose moves far.
Vec3 start_of(const Body& body, Index joint) {
  std::vector<Index> chain = body.chain_from(joint);
  if (chain.size() == 1) return 0.5 * (body.place(joint) + body.tip(joint));
  return 0.5 * (body.place(chain[0]) + body.place(chain[1]));
}

/// The shorter branch's length over the longer's, without their last bones. One of those may hold an axe.
double share_between_joints(const Body& body, Index a, Index b) {
  const auto length_of = [&](Index first) {
    return body.reach(first) - body.reach(body.chain_from(first).back());
  };
  const auto [shorter, longer] = std::minmax({length_of(a), length_of(b)});
  return longer > 0 ? shorter / longer : 0;
}

/// Whether these branches all end on one side of a joint.
bool is_one_sided(const Body& body, Index joint, std::span<const Index> branches) {
  const auto aside = [&](Index branch) {
    return (body.place(body.chain_from(branch).back()) - body.place(joint)).x / body.size;
  };
  const auto [least, most] = std::ranges::minmax(branches, {}, aside);
  return aside(least) > 0.05 || aside(most) < -0.05;
}

/// Those of a joint's children that could be limbs, the longest first.
std::vector<Index> branches_of(const Body& body, Index joint) {
  constexpr std::size_t kMost = 32;
  std::vector<Index> branches;
  for (const Index child : body.children[joint]) {
    // All the legs of one side may hang from one joint, which is then no limb itself.
    const auto is_as_long = [&](Index next) { return body.reach(next) > 0.6 * body.reach(child); };
    const std::vector<Index>& below = body.children[child];
    const bool is_anchor = std::ranges::count_if(below, is_as_long) > 2 && is_one_sided(body, joint, below);
    const std::span<const Index> own = is_anchor ? std::span(below) : std::span(&child, 1);
    branches.insert(branches.end(), own.begin(), own.end());
  }
  std::erase_if(branches, [&](Index child) { return body.reach(child) < 0.05 * body.size; });
  std::ranges::stable_sort(branches, std::greater(), [&](Index child) { return body.reach(child); });
  branches.resize(std::min(branches.size(), kMost));
  return branches;
}

/// Between the longest two branches whose lengths agree, which they do in any pose.
Vec3 across_longest_twins(const Body& body) {
  Vec3 across;
  double best = 0;
  for (const Index joint : body.order) {
    const std::vector<Index> branches = branches_of(body, joint);
    for (std::size_t i = 0; i < branches.size(); ++i) {
      for (const Index b : std::span(branches).subspan(i + 1)) {
        const Index a = branches[i];
        const auto offset = [&](Index child) { return norm(body.place(child) - body.place(joint)); };
        const double unlike =
            (body.reach(a) - body.reach(b) + std::abs(offset(a) - offset(b))) / body.reach(a);
        const double claim = body.reach(b) * (1 - unlike / 0.15);
        if (claim <= best || body.meanings[a].side * body.meanings[b].side > 0) continue;
        best = claim;
        across = body.place(a) - body.place(b);
        if (norm(across) < 0.02 * body.size) across = start_of(body, a) - start_of(body, b);
      }
    }
  }
  return normalized(across);
}

/// Pieces that were joined by their flesh may mirror each other, and yet hang from neighbouring joints.
/// `lone` has parents first.
void pair_lone_branches(const Body& body, std::span<const Index> lone, std::vector<Twins>& all) {
  constexpr std::size_t kMost = 256;
  lone = lone.first(std::min(lone.size(), kMost));
  std::vector<char> is_taken(body.parents.size());
  const auto is_free = [&](Index joint) {
    while (joint != kNoIndex && is_taken[joint] == 0) joint = body.parents[joint];
    return joint == kNoIndex;
  };
  for (const Index left : lone) {
    const Vec3 start = start_of(body, left);
    const auto right = std::ranges::find_if(lone, [&](Index other) {
      const double gap = norm(mirror_image(body, start) - start_of(body, other)) +
                         std::abs(body.reach(left) - body.reach(other));
      return start.x > start_of(body, other).x && gap < 0.02 * body.reach(left) && is_free(other);
    });
    if (right == lone.end() || !is_free(left)) continue;
    all.push_back({left, *right});
    is_taken[left] = is_taken[*right] = 1;
  }
}

double asymmetry_of(const Body& body, const std::vector<Twins>& all) {
  double furthest = 0;
  const auto compare = [&](const std::vector<Index>& left, const std::vector<Index>& right,
                           std::size_t most) {
    for (std::size_t i = 0; i < std::min({left.size(), right.size(), most}); ++i) {
      furthest = std::max(furthest, norm(mirror_image(body, body.place(left[i])) - body.place(right[i])));
    }
  };
  for (const auto& [left, right] : all) {
    // Further out, the two chains may go along different fingers.
    constexpr std::size_t kLimbJoints = 4;
    compare(body.chain_from(left), body.chain_from(right), kLimbJoints);
  }
  if (all.empty()) compare(body.order, body.order, body.order.size());
  return furthest / body.size;
}

}  // namespace

std::vector<Twins> find_twins(const Body& body) {
  std::vector<Twins> all;
  std::vector<Index> lone;
  for (std::vector<Index> middle{body.top()}; !middle.empty();) {
    const Index joint = middle.back();
    middle.pop_back();
    const auto aside = [&](Index branch) {
      return (start_of(body, branch).x - body.place(joint).x) / body.size;
    };
    for (std::vector<Index> open = branches_of(body, joint); !open.empty();) {
      const Index first = open[0];
      open.erase(open.begin());
      const auto unlike = [&](Index other) {
        const double own = aside(first);
        const double its = aside(other);
        if (own * its >= 0 || std::min(std::abs(own), std::abs(its)) < 0.25 * std::abs(own - its) ||
            std::abs(own - its) < 0.005) {
          return std::numeric_limits<double>::infinity();
        }
        const Vec3 gap = start_of(body, first) - start_of(body, other);
        const double share =
            std::max(body.reach(other) / body.reach(first), share_between_joints(body, first, other));
        return 1 - share + std::hypot(gap.y, gap.z) / body.reach(first);
      };
      const auto twin = std::ranges::min_element(open, {}, unlike);
      if (twin == open.end() || unlike(*twin) > 0.6) {
        middle.push_back(first);
        if (std::abs(aside(first)) > 0.005 && !body.meanings[first].is_extra()) lone.push_back(first);
        continue;
      }
      if (!body.meanings[first].is_extra()) {
        all.push_back(aside(first) > 0 ? Twins{first, *twin} : Twins{*twin, first});
      }
      open.erase(twin);
    }
  }
  pair_lone_branches(body, lone, all);
  const auto reach = [&](const Twins& twins) { return std::min(body.reach(twins[0]), body.reach(twins[1])); };
  std::ranges::stable_sort(all, std::greater(), reach);
  const double longest = all.empty() ? 0 : reach(all[0]);
  std::erase_if(all, [&](const Twins& twins) { return reach(twins) < 0.15 * longest; });
  return all;
}

Transforms turned(Transforms pose, const Quaternion& turn) {
  for (Transform& joint : pose) joint = composed({.rotation = turn}, joint);
  return pose;
}

Squared square_up(Body& body, const Transforms& pose) {
  body.set_pose(pose);
  // The planes that files are made in come first, as they are exact.
  const std::array normals{kSide, Vec3{0, 0, 1}, across_longest_twins(body)};
  Squared best;
  std::tuple least{true, true, std::numeric_limits<double>::infinity()};
  for (const Vec3& normal : normals) {
    if (normal == Vec3{}) continue;
    const Quaternion turn = turn_between(normal.x < 0 ? -normal : normal, kSide, kUp, kUp);
    body.set_pose(turned(pose, turn));
    const std::vector<Twins> twins = find_twins(body);
    const double asymmetry = asymmetry_of(body, twins);
    const bool is_limbless = twins.empty() || body.reach(twins[0][0]) < 0.1 * body.size;
    // Legs in mid-stride also mirror each other from front to back, and the arms then have no twins to differ
    // from.
    const bool lacks_a_pair = twins.size() < 2 && !Squared{turn, asymmetry}.is_symmetric();
    if (std::tuple(is_limbless, lacks_a_pair, asymmetry + 1e-3) < least) {
      least = {is_limbless, lacks_a_pair, asymmetry};
      best = {turn, asymmetry};
    }
  }
  body.set_pose(turned(pose, best.turn));
  return best;
}

}  // namespace pliant::retargeting
