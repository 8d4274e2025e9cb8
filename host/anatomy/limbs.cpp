// A point's *remoteness* is its mean distance, along the surface, from all others (Hilaga et al. 2001). It
// does not change with the pose, and rises along every limb. Limbs are its persistent peaks.

#include "anatomy/limbs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/disjoint_sets.hpp"

namespace pliant::anatomy {
namespace {

constexpr std::size_t kSources = 120;
constexpr double kLeastLength = 0.08;
/// A peak's *bulk* is its length times the root of its area. One with little is a limb only on a body whose
/// other limbs are stubby too, so that a cow's horn is none, and a toy's leg is one.
constexpr double kLeastBulk = 0.02;
constexpr double kSureBulk = 0.045;
/// A leg points down to within about 50°, and its lowest patch is in the lowest part of the height at which
/// it leaves the body.
constexpr double kLeastDownward = 0.6;
constexpr double kHighestSole = 0.3;

/// With a mean of 1.
std::vector<double> remoteness_of(const PatchGraph& patches) {
  // Sources are spread as far apart as they can be, and each speaks for the patches nearest to it.
  std::vector<std::vector<double>> distances;
  std::vector<std::pair<double, std::size_t>> nearest(patches.size(), {Bounds::kFar, 0});
  for (Index source = 0; distances.size() < std::min(kSources, patches.size());) {
    distances.push_back(patches.distances_from({&source, 1}));
    for (std::size_t p = 0; p < nearest.size(); ++p) {
      nearest[p] = std::min(nearest[p], {distances.back()[p], distances.size() - 1});
    }
    source = static_cast<Index>(std::ranges::max_element(nearest) - nearest.begin());
  }
  std::vector<double> weights(distances.size());
  for (std::size_t p = 0; p < nearest.size(); ++p) weights[nearest[p].second] += patches.areas[p];
  std::vector<double> remoteness(patches.size());
  for (std::size_t s = 0; s < distances.size(); ++s) {
    for (std::size_t p = 0; p < remoteness.size(); ++p) remoteness[p] += weights[s] * distances[s][p];
  }
  const double mean = std::inner_product(remoteness.begin(), remoteness.end(), patches.areas.begin(), 0.0);
  for (double& value : remoteness) value = mean > 0 ? value / mean : 1;
  return remoteness;
}

/// Lowers a level from the highest patch, so that islands appear and merge. Patches are known by their rank,
/// and so an island by that of its peak. Calls `meet` with the higher and the lower of two islands just
/// before they merge, and `join` with each patch's island.
template <class Meet, class Join>
void drain(const PatchGraph& patches, std::span<const Index> order, const Meet& meet, const Join& join) {
  std::vector<Index> rank_of(order.size());
  for (Index rank = 0; rank < order.size(); ++rank) rank_of[order[rank]] = rank;
  DisjointSets islands(order.size());
  for (Index rank = 0; rank < order.size(); ++rank) {
    for (const Index neighbour : patches.graph.columns_of(order[rank])) {
      const Index own = islands.find(rank);
      const Index other = islands.find(rank_of[neighbour]);
      if (rank_of[neighbour] > rank || own == other) continue;
      meet(std::min(own, other), std::max(own, other), rank);
      islands.join(own, other);
    }
    join(islands.find(rank), rank);
  }
}

/// The ranks of the peaks that stand for limbs.
std::vector<Index> find_tips(const PatchGraph& patches, std::span<const Index> order,
                             std::span<const double> remoteness) {
  std::vector<double> areas(order.size());
  std::vector<std::pair<double, Index>> peaks;
  const auto length_of = [&](Index peak, Index saddle) {
    return remoteness[order[peak]] - remoteness[order[saddle]];
  };
  const auto judge = [&](Index higher, Index lower, Index saddle) {
    // A head is not a limb of its own horn, though that is higher.
    const double bulk = std::min(length_of(higher, saddle) * std::sqrt(areas[higher]),
                                 length_of(lower, saddle) * std::sqrt(areas[lower]));
    if (length_of(lower, saddle) > kLeastLength && bulk > kLeastBulk) peaks.emplace_back(-bulk, lower);
  };
  drain(
      patches, order,
      [&](Index higher, Index lower, Index saddle) {
        judge(higher, lower, saddle);
        areas[higher] += areas[lower];
      },
      [&](Index island, Index rank) { areas[island] += patches.areas[order[rank]]; });
  judge(0, 0, static_cast<Index>(order.size() - 1));
  std::ranges::sort(peaks);
  const double least = peaks.size() < 4 ? 0 : std::min(-0.55 * peaks[3].first, kSureBulk);
  std::erase_if(peaks, [&](const auto& peak) { return -peak.first < least; });
  std::vector<Index> tips(std::min(peaks.size(), Limbs::kMost));
  for (std::size_t l = 0; l < tips.size(); ++l) tips[l] = peaks[l].second;
  return tips;
}

std::vector<Stance::Leg> legs_under(const Stance& stance, const Vec3& up, std::span<const Vec3> nodes) {
  const double floor = lowest_along(nodes, up);
  std::vector<Stance::Leg> legs;
  for (Index l = 0; l < stance.limbs.all.size(); ++l) {
    const Limb& limb = stance.limbs.all[l];
    double sole = Bounds::kFar;
    double top = Bounds::kFar;
    for (const Index p : limb.patches) {
      const double height = dot(stance.patches.centres[p], up) - floor;
      const auto outside = [&](Index q) { return stance.limbs.limb_of[q] != l; };
      sole = std::min(sole, height);
      if (std::ranges::any_of(stance.patches.graph.columns_of(p), outside)) top = std::min(top, height);
    }
    if (dot(limb.direction(), up) < -kLeastDownward && sole < kHighestSole * top && top < Bounds::kFar) {
      legs.push_back({l, top});
    }
  }
  return legs;
}

}  // namespace

Limbs::Limbs(const PatchGraph& patches) : limb_of(patches.size(), kNoIndex), along(patches.size()) {
  const std::vector<double> remoteness = remoteness_of(patches);
  std::vector<Index> order(patches.size());
  std::iota(order.begin(), order.end(), Index{0});
  std::ranges::stable_sort(order, std::greater(), [&](Index p) { return remoteness[p]; });

  // A limb is its tip's island, as it is when it first meets another tip's.
  enum State : char { kNoTip, kGrowing, kEnded };
  const std::vector<Index> tips = find_tips(patches, order, remoteness);
  std::vector<State> states(order.size(), kNoTip);
  for (const Index tip : tips) states[tip] = kGrowing;
  std::vector<std::vector<Index>> members(order.size());
  drain(
      patches, order,
      [&](Index higher, Index lower, Index /*saddle*/) {
        if (states[lower] != kNoTip) states[higher] = kEnded;
        if (states[higher] == kEnded) return;
        members[higher].insert(members[higher].end(), members[lower].begin(), members[lower].end());
      },
      [&](Index island, Index rank) {
        if (states[island] != kEnded) members[island].push_back(rank);
      });

  for (const Index tip : tips) {
    if (members[tip].empty()) continue;
    std::ranges::sort(members[tip]);
    Limb& limb = all.emplace_back();
    const double lowest = remoteness[order[members[tip].back()]];
    limb.length = std::max(remoteness[order[tip]] - lowest, 1e-9);
    double inner = 0;
    double outer = 0;
    for (const Index rank : members[tip]) {
      const Index p = limb.patches.emplace_back(order[rank]);
      limb_of[p] = static_cast<Index>(all.size() - 1);
      along[p] = (remoteness[p] - lowest) / limb.length;
      limb.area += patches.areas[p];
      const double in = patches.areas[p] * (std::pow(1 - along[p], 4) + 1e-9);
      const double out = patches.areas[p] * (std::pow(along[p], 4) + 1e-9);
      limb.base += in * patches.centres[p];
      limb.end += out * patches.centres[p];
      inner += in;
      outer += out;
    }
    limb.base = limb.base / inner;
    limb.end = limb.end / outer;
  }
}

double lowest_along(std::span<const Vec3> points, const Vec3& up) {
  return dot(std::ranges::min(points, {}, [&](const Vec3& p) { return dot(p, up); }), up);
}

Stance::Stance(const Surface& surface, const Mat3& axes) : patches(surface, kBodyPatches), limbs(patches) {
  const auto& [x, y, z] = axes;
  up = y;
  for (const Vec3& axis : {y, z, -y, -z, x, -x}) {
    // One limb alone may be an arm, a tail or a head.
    std::vector<Leg> under = legs_under(*this, axis, surface.positions);
    if (under.size() > std::max<std::size_t>(legs.size(), 1)) {
      std::tie(up, legs) = std::pair(axis, std::move(under));
    }
  }
  floor = lowest_along(surface.positions, up);
}

}  // namespace pliant::anatomy
