#include "anatomy/body/paths.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <set>
#include <utility>

namespace pliant::anatomy {
namespace {

std::vector<float> prices_of(const Solid& solid, Paths::Metric metric, int side) {
  // A sheet is taken to be this many cells deep.
  constexpr double kSheetDepth = 0.2;
  constexpr double kSheetPrice = 3;
  std::vector<float> prices(solid.size());
  for (Index cell = 0; cell < solid.size(); ++cell) {
    const double depth = solid.depth(cell) / solid.cell();
    const double direct = depth > 0 ? 1 : kSheetPrice;
    const double price =
        metric == Paths::Metric::kDirect ? direct : 1 / std::pow(std::max(depth, kSheetDepth), 2);
    prices[cell] = static_cast<float>(side != 0 && side * solid.centre(cell).x < 0 ? Bounds::kFar : price);
  }
  return prices;
}

}  // namespace

Paths::Paths(const Solid& solid, std::span<const Source> sources, Metric metric, int side)
    : costs(solid.size(), static_cast<float>(Bounds::kFar)), before(solid.size(), kNoIndex) {
  const std::vector<float> prices = prices_of(solid, metric, side);
  using Entry = std::pair<float, Index>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
  const auto offer = [&](Index cell, float cost, Index from) {
    if (cost >= costs[cell]) return;
    waiting.emplace(costs[cell] = cost, cell);
    before[cell] = from;
  };
  for (const auto& [cell, cost] : sources) offer(cell, static_cast<float>(cost), kNoIndex);
  while (!waiting.empty()) {
    const Entry entry = waiting.top();
    waiting.pop();
    const Index cell = entry.second;
    if (entry.first > costs[cell]) continue;
    order.push_back(cell);
    solid.around(cell, [&](Index other, float length) {
      offer(other, entry.first + 0.5F * length * (prices[cell] + prices[other]), cell);
    });
  }
}

/// No step costs less than a cell's width. So of the cells whose costs lie within that of the cheapest, none
/// leads to another, and they need no order (Dial 1969).
std::vector<float> direct_costs(const Solid& solid, std::span<const Paths::Source> sources, int side) {
  const std::vector<float> prices = prices_of(solid, Paths::Metric::kDirect, side);
  std::vector<float> costs(solid.size(), static_cast<float>(Bounds::kFar));
  if (sources.empty()) return costs;
  const auto least = static_cast<float>(std::ranges::min(sources, {}, &Paths::Source::cost).cost);
  const auto per_bucket = static_cast<float>(1.01 / solid.cell());
  std::vector<std::vector<Index>> buckets;
  const auto offer = [&](Index cell, float cost) {
    if (cost >= costs[cell]) return;
    const auto bucket = static_cast<std::size_t>(((costs[cell] = cost) - least) * per_bucket);
    if (bucket >= buckets.size()) buckets.resize(bucket + 1);
    buckets[bucket].push_back(cell);
  };
  for (const auto& [cell, cost] : sources) offer(cell, static_cast<float>(cost));
  std::vector<char> is_done(costs.size());
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket) {
    for (const Index cell : std::exchange(buckets[bucket], {})) {
      if (std::exchange(is_done[cell], 1) != 0) continue;
      const float cost = costs[cell];
      const float price = prices[cell];
      solid.around(cell, [&](Index other, float length) {
        offer(other, cost + 0.5F * length * (price + prices[other]));
      });
    }
  }
  return costs;
}

std::vector<Index> Paths::way_to(Index cell) const {
  std::vector<Index> way;
  for (; cell != kNoIndex; cell = before[cell]) way.push_back(cell);
  std::ranges::reverse(way);
  return way;
}

std::vector<char> Paths::beyond(const Solid& solid, const Vec3& point, double radius) const {
  std::vector<char> flags(costs.size());
  for (const Index cell : order) {
    const bool is_past = before[cell] != kNoIndex && flags[before[cell]] != 0;
    flags[cell] = is_past || norm(solid.centre(cell) - point) < radius ? 1 : 0;
  }
  return flags;
}

Section section_at(const Solid& solid, const Vec3& point, const Vec3& normal, int side) {
  const Vec3 u =
      normalized(cross(normal, std::abs(normalized(normal).z) < 0.9 ? Vec3{0, 0, 1} : Vec3{1, 0, 0}));
  const Vec3 v = normalized(cross(normal, u));
  if (v == Vec3{}) return {point, solid.cell() * solid.cell(), {point, point}, solid.cell()};
  using Step = std::pair<int, int>;
  std::set<Step> seen{{0, 0}};
  Section section{point, 1, {point, point}};
  double squares = 0;
  for (std::vector<Step> waiting{{0, 0}}; !waiting.empty();) {
    const auto [i, j] = waiting.back();
    waiting.pop_back();
    for (const Step& next : {Step{i + 1, j}, {i - 1, j}, {i, j + 1}, {i, j - 1}}) {
      const Vec3 p = point + solid.cell() * (next.first * u + next.second * v);
      if (side * p.x < 0 || solid.depth_at(p) == 0 || !seen.insert(next).second) continue;
      waiting.push_back(next);
      section.centre += p;
      section.area += 1;
      squares += dot(p - point, p - point);
      section.bounds.add(p);
    }
  }
  section.centre = section.centre / section.area;
  const double variance = squares / section.area - dot(section.centre - point, section.centre - point);
  section.width = std::sqrt(std::max(8 * variance, solid.cell() * solid.cell()));
  section.area *= solid.cell() * solid.cell();
  return section;
}

}  // namespace pliant::anatomy
