#include "morph/neighbours.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "cpu/threads.hpp"
#include "mesh/bounds.hpp"

namespace pliant::morph {
namespace {

constexpr std::size_t kLeastForATask = 4096;

/// Points are moved with their indices, as looking them up would miss the cache.
struct Entry {
  Vec3 point;
  Index index;
  float key;
};

void split_at(std::span<Entry> entries, std::size_t count) {
  std::ranges::nth_element(entries, entries.begin() + static_cast<std::ptrdiff_t>(count), {},
                           [](const Entry& e) { return std::pair(e.key, e.index); });
}

void split_along_axes(std::span<Entry> entries) {
  if (entries.size() < 2) return;
  Bounds box;
  for (const Entry& entry : entries) box.add(entry.point);
  const Vec3 size = box.size();
  const int axis = size.x >= std::max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
  const double origin = entries[0].point[axis];
  for (Entry& entry : entries) entry.key = static_cast<float>(entry.point[axis] - origin);
  const std::size_t half = std::bit_floor(entries.size() - 1);
  split_at(entries, half);
  const auto split_side = [&](std::size_t side) {
    split_along_axes(side == 0 ? entries.first(half) : entries.subspan(half));
  };
  if (half >= kLeastForATask) return kernels::cpu::in_parallel(2, split_side);
  split_side(0);
  split_side(1);
}

/// From 0 to 1. The standard fixes this engine's numbers, but not those of its distributions.
double uniform(std::mt19937& random) { return static_cast<double>(random()) * 0x1p-32; }

/// Of a few random directions, the one along which a sample spreads most. That keeps cells round.
Vec3 long_direction(std::span<const Entry> entries, std::mt19937& random) {
  constexpr std::size_t kSample = 32;
  Vec3 longest{1, 0, 0};
  double most = 0;
  for (int trial = 0; trial < 3; ++trial) {
    const Vec3 direction{uniform(random) - 0.5, uniform(random) - 0.5, uniform(random) - 0.5};
    double sum = 0;
    double squares = 0;
    for (std::size_t s = 0; s < kSample; ++s) {
      const double along = dot(direction, entries[s * entries.size() / kSample].point - entries[0].point);
      sum += along;
      squares += along * along;
    }
    const double spread = (squares - sum * sum / kSample) / dot(direction, direction);
    if (spread > most) {
      most = spread;
      longest = direction;
    }
  }
  return longest;
}

void split_at_random(std::span<Entry> entries, std::size_t cell, std::mt19937& random) {
  const std::size_t cells = (entries.size() + cell - 1) / cell;
  if (cells < 2) {
    std::ranges::sort(entries, {}, &Entry::index);
    return;
  }
  const Vec3 direction = long_direction(entries, random);
  const Vec3 origin = entries[0].point;
  for (Entry& entry : entries) entry.key = static_cast<float>(dot(direction, entry.point - origin));
  const double share = 0.3 + 0.4 * uniform(random);
  const std::size_t first = cell * static_cast<std::size_t>(std::lround(share * static_cast<double>(cells)));
  split_at(entries, first);
  split_at_random(entries.first(first), cell, random);
  split_at_random(entries.subspan(first), cell, random);
}

}  // namespace

std::vector<Index> tree_order(std::span<const Vec3> points) {
  std::vector<Entry> entries(points.size());
  for (Index i = 0; i < points.size(); ++i) entries[i] = {points[i], i, 0};
  split_along_axes(entries);
  std::vector<Index> order(points.size());
  std::ranges::transform(entries, order.begin(), &Entry::index);
  return order;
}

std::vector<Index> cell_order(std::span<const Vec3> points, std::size_t cell, std::uint32_t seed) {
  // A large set is cut between runs of a few neighbours, which makes cells as good from less sorting.
  const std::size_t run = std::bit_floor(std::clamp<std::size_t>(points.size() / 2048, 1, 8));
  std::vector<Entry> entries(points.size() / run);
  for (Index r = 0; r < entries.size(); ++r) entries[r] = {points[r * run + run / 2], r, 0};
  std::mt19937 random(seed);
  split_at_random(entries, cell / run, random);
  std::vector<Index> order(points.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i] = static_cast<Index>(i / run < entries.size() ? entries[i / run].index * run + i % run : i);
  }
  return order;
}

std::vector<Index> spread_order(std::size_t count, std::size_t cell) {
  const std::size_t stride = (count + cell - 1) / cell;
  std::vector<Index> order;
  order.reserve(count);
  for (std::size_t first = 0; first < stride; ++first) {
    for (std::size_t i = first; i < count; i += stride) order.push_back(static_cast<Index>(i));
  }
  return order;
}

}  // namespace pliant::morph
