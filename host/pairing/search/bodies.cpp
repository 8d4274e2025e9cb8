// Tries the ways in which one body can lie on another, pairs their limbs, and bends the likeliest few into
// place. The one that needs the least bending wins.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "core/similarity.hpp"
#include "cpu/threads.hpp"
#include "pairing/search/search.hpp"

namespace pliant::pairing {
namespace {

constexpr std::size_t kFinalists = 4;
constexpr std::size_t kMarkers = 100;
/// Two placings that differ by less than this are one answer.
constexpr double kSameDegrees = 40;
/// Of `ElasticFit::unlikeness`, summed over both directions.
constexpr double kAlike = 0.02;
constexpr double kHopeless = 0.075;
/// Ratios of the second least effort to the least.
constexpr double kTied = 1.05;
constexpr double kClearLead = 1.45;
/// Files nearly always stand square to their axes, so any other placing starts behind by this.
constexpr double kAskewCost = 0.5;
/// Every finalist is relaxed to the first stiffness, and the winner on to the second.
constexpr double kTrialStiffness = 0.13;
constexpr int kTrialSteps = 13;
constexpr double kFinalStiffness = 0.05;
constexpr int kFinalSteps = 16;

struct Placing {
  ElasticFit::Start start;
  double cost = 0;
  /// The part of that which is due to the given markers.
  double defiance = 0;
};

/// What it costs to leave a limb without a counterpart.
double worth_of(const Limb& limb) { return std::min(12 * limb.length * std::sqrt(limb.area), 2.0); }

/// Gives each limb its counterpart, if it has one, and returns what that costs.
double pair_limbs(const Proxy& source, const Proxy& target, ElasticFit::Start& start) {
  const std::vector<Limb>& own = source.limbs.all;
  const std::vector<Limb>& others = target.limbs.all;
  const auto cost_of = [&](Index a, Index b) {
    const auto square = [](const Vec3& v) { return dot(v, v); };
    double cost = 0.5 * square(start.placing(own[a].end) - others[b].end) +
                  square(start.placing(own[a].base) - others[b].base) +
                  0.2 * square(start.placing.rotation * own[a].direction() - others[b].direction()) -
                  worth_of(own[a]) - worth_of(others[b]);
    for (const auto& [from, to] : start.pins) {
      const Index p = source.patches.patch_of[from];
      const Index q = target.patches.patch_of[to];
      if (source.limbs.limb_of[p] == a && target.limbs.limb_of[q] == b) cost -= 10 * source.limbs.along[p];
    }
    return cost;
  };
  // The best way to use each subset of the target's limbs, with one more of the source's in each round.
  std::vector<std::pair<double, std::array<Index, Limbs::kMost>>> best(std::size_t{1} << others.size());
  for (auto& [cost, limbs] : best) limbs.fill(kNoIndex);
  for (Index a = 0; a < own.size(); ++a) {
    const auto before = best;
    for (Index b = 0; b < others.size(); ++b) {
      const double cost = cost_of(a, b);
      for (std::size_t set = 0; cost < 0 && set < best.size(); ++set) {
        const std::size_t without = set & ~(std::size_t{1} << b);
        if (without == set || before[without].first + cost >= best[set].first) continue;
        best[set] = {before[without].first + cost, before[without].second};
        best[set].second[a] = b;
      }
    }
  }
  start.limbs.assign(best.back().second.begin(), best.back().second.begin() + std::ssize(own));
  return best.back().first;
}

/// The mean squared distance from some of one proxy's patches to the other's.
double chamfer(const Proxy& from, const Similarity& placing, const PointIndex& onto) {
  constexpr std::size_t kStride = 4;
  double sum = 0;
  for (std::size_t p = 0; p < from.patches.size(); p += kStride) {
    const Vec3 place = placing(from.patches.centres[p]);
    const Vec3 gap = onto.points()[onto.nearest(place)] - place;
    sum += kStride * from.patches.areas[p] * dot(gap, gap);
  }
  return sum;
}

/// Quarter turns of the files' axes, and of the proxies' own; the likeliest first, and no two alike.
std::vector<Placing> find_placings(const Proxy& source, const Proxy& target, std::span<const NodePair> given,
                                   bool mirrored) {
  const std::array indices{PointIndex(source.patches.centres), PointIndex(target.patches.centres)};
  const Mat3 source_axes = source.axes();
  const Mat3 target_axes = target.axes();
  std::vector<Placing> all;
  for (const bool own_axes : {false, true}) {
    for (const Mat3& turn : quarter_turns()) {
      const Mat3 rotation =
          (mirrored ? -1 : 1) * (own_axes ? transpose(target_axes) * turn * source_axes : turn);
      Placing& placing =
          all.emplace_back(Placing{{.placing = {rotation}, .pins = {given.begin(), given.end()}}});
      const Similarity& map = placing.start.placing;
      placing.cost = (own_axes ? kAskewCost : 0) + pair_limbs(source, target, placing.start) +
                     4 * (chamfer(source, map, indices[1]) + chamfer(target, inverse(map), indices[0]));
      for (const auto& [from, to] : given) {
        placing.defiance += 4 * norm(map(source.surface.positions[from]) - target.surface.positions[to]) +
                            norm(rotation * source.normals[from] - target.normals[to]);
      }
      placing.cost += placing.defiance;
    }
  }
  std::ranges::stable_sort(all, {}, &Placing::cost);
  const double most_defiance = all[0].defiance + 1;
  std::vector<Placing> kept;
  for (Placing& placing : all) {
    const auto alike = [&](const Placing& other) {
      return degrees_between(other.start.placing.rotation, placing.start.placing.rotation) < kSameDegrees;
    };
    if (kept.size() < kFinalists && placing.defiance < most_defiance && std::ranges::none_of(kept, alike)) {
      kept.push_back(std::move(placing));
    }
  }
  return kept;
}

}  // namespace

Finding search_bodies(const Proxy& source, const Proxy& target, std::span<const NodePair> given,
                      bool mirrored) {
  const std::vector<Placing> placings = find_placings(source, target, given, mirrored);
  // Each is fitted in both directions.
  std::vector<std::optional<ElasticFit>> fits(2 * placings.size());
  kernels::cpu::in_parallel(fits.size(), [&](std::size_t f) {
    const ElasticFit::Start& start = placings[f / 2].start;
    (f % 2 == 0 ? fits[f].emplace(source, target, start)
                : fits[f].emplace(target, source, start.reversed(target.limbs.all.size())))
        .relax(kTrialStiffness, kTrialSteps);
  });
  std::vector<std::pair<double, std::size_t>> ranking(placings.size());
  for (std::size_t p = 0; p < placings.size(); ++p) {
    ranking[p] = {std::sqrt(fits[2 * p].value().effort() * fits[2 * p + 1].value().effort()), p};
  }
  std::ranges::sort(ranking);
  // Of answers that are as good as each other, the one that turns least is likeliest to be meant.
  const auto turn_of = [&](const auto& entry) {
    return entry.first < kTied * ranking[0].first
               ? degrees_between(placings[entry.second].start.placing.rotation, {})
               : Bounds::kFar;
  };
  std::swap(ranking[0], *std::ranges::min_element(ranking, {}, turn_of));
  ElasticFit& fit = fits[2 * ranking[0].second].value();
  ElasticFit& reverse = fits[2 * ranking[0].second + 1].value();

  const double unlikeness = fit.unlikeness() + reverse.unlikeness();
  const double lead = ranking.size() > 1
                          ? std::ranges::min(std::span(ranking).subspan(1)).first / ranking[0].first
                          : Bounds::kFar;
  Finding finding{.likeness = (kHopeless - unlikeness) / (kHopeless - kAlike),
                  .lead = std::log(lead) / std::log(kClearLead)};
  if (finding.likeness <= 0) return finding;
  kernels::cpu::in_parallel(
      2, [&](std::size_t f) { (f == 0 ? fit : reverse).relax(kFinalStiffness, kFinalSteps); });
  finding.pairs = pick_pairs(fit, &reverse, kMarkers);
  return finding;
}

}  // namespace pliant::pairing
