// Turns a fit into markers.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/point_index.hpp"
#include "pairing/search/search.hpp"

namespace pliant::pairing {
namespace {

/// How many nodes of a patch are tried.
constexpr std::size_t kTries = 12;
/// A pair whose error is larger, in patches, is no marker.
constexpr double kWorst = 2.5;

/// Visible nodes, no more than `kTries` or so in each patch.
std::vector<Index> sample_nodes(const Proxy& proxy, std::size_t per_patch) {
  std::vector<std::vector<Index>> in_patch(proxy.patches.size());
  for (Index node = 0; node < proxy.is_visible.size(); ++node) {
    if (proxy.is_visible[node] != 0) in_patch[proxy.patches.patch_of[node]].push_back(node);
  }
  std::vector<Index> nodes;
  for (const std::vector<Index>& all : in_patch) {
    const std::size_t count = std::min(all.size(), per_patch);
    for (std::size_t i = 0; i < count; ++i) nodes.push_back(all[i * all.size() / count]);
  }
  return nodes;
}

struct Candidate {
  NodePair pair{};
  /// In patches.
  double error = Bounds::kFar;
};

/// The best pair in each patch of the proxy that moves.
std::vector<Candidate> best_in_patches(const ElasticFit& fit, const ElasticFit* reverse) {
  const Proxy& from = fit.from();
  const Proxy& onto = fit.onto();
  const std::vector<Index> goals = sample_nodes(onto, 2 * kTries);
  std::vector<Vec3> points(goals.size());
  std::ranges::transform(goals, points.begin(), [&](Index node) { return onto.surface.positions[node]; });
  const PointIndex index(std::move(points));

  std::vector<Candidate> best(from.patches.size());
  std::array<Index, 8> buffer{};
  for (const Index node : sample_nodes(from, kTries)) {
    const Vec3 place = fit.place_of(node);
    const Vec3 normal = fit.normal_of(node);
    for (const Index near : index.nearest(place, buffer)) {
      const Index goal = goals[near];
      const double there = norm(onto.surface.positions[goal] - place);
      const double back =
          reverse != nullptr ? norm(from.surface.positions[node] - reverse->place_of(goal)) : there;
      const double error = std::hypot(there, back) / onto.patches.spacing + norm(normal - onto.normals[goal]);
      Candidate& kept = best[from.patches.patch_of[node]];
      if (error < kept.error) kept = {{node, goal}, error};
    }
  }
  return best;
}

}  // namespace

std::vector<NodePair> pick_pairs(const ElasticFit& fit, const ElasticFit* reverse, std::size_t count) {
  const Proxy& from = fit.from();
  const std::vector<Candidate> candidates = best_in_patches(fit, reverse);
  // Each next pair is the one that is furthest from those before, for its error. Limbs bend most, so they
  // get more.
  std::vector<double> room(candidates.size(), 1e3 * from.patches.spacing);
  std::vector<NodePair> pairs;
  while (pairs.size() < count) {
    std::pair<double, Index> best{0, kNoIndex};
    for (Index p = 0; p < candidates.size(); ++p) {
      if (candidates[p].error > kWorst || room[p] < 1.5 * from.patches.spacing) continue;
      best = std::max(best, {room[p] * (1 + from.limbs.along[p]) / (1 + candidates[p].error), p});
    }
    if (best.second == kNoIndex) break;
    const NodePair& pair = candidates[best.second].pair;
    if (std::ranges::count(pairs, pair.target, &NodePair::target) == 0) pairs.push_back(pair);
    std::ranges::transform(room, from.patches.distances_from({&best.second, 1}), room.begin(),
                           std::ranges::min);
  }
  return pairs;
}

}  // namespace pliant::pairing
