#include "creature/tangle.hpp"

#include <algorithm>
#include <vector>

namespace pliant::creature {

bool cross_each_other(const Vec3& a, const Vec3& b, const Vec3& p, const Vec3& q) {
  const auto apart = [](const Vec3& one, const Vec3& other, const Vec3& from, const Vec3& to) {
    return cross(to - from, one - from).z * cross(to - from, other - from).z < 0;
  };
  return apart(p, q, a, b) && apart(a, b, p, q);
}

bool is_tangled(std::span<const Drawing::Line> lines, double distance, const Tangle& most) {
  struct Segment {
    Vec3 left;
    Vec3 right;
  };
  std::vector<Segment> segments;
  for (const Drawing::Line& line : lines) {
    for (std::size_t i = 1; i < line.size(); ++i) {
      const bool rising = line[i - 1].x < line[i].x;
      segments.push_back({line[rising ? i - 1 : i], line[rising ? i : i - 1]});
    }
  }
  std::ranges::sort(segments, {}, [](const Segment& segment) { return segment.left.x; });
  Tangle found;
  // Pairs that are near only in x are cheap, but not free.
  std::size_t tests = 100 * most.near_pairs;
  for (auto a = segments.begin(); a != segments.end(); ++a) {
    const auto [low, high] = std::minmax(a->left.y, a->right.y);
    for (auto b = a + 1; b != segments.end() && b->left.x <= a->right.x + distance; ++b) {
      if (tests-- == 0) return true;
      if (std::min(b->left.y, b->right.y) > high + distance ||
          std::max(b->left.y, b->right.y) < low - distance) {
        continue;
      }
      found.crossings += cross_each_other(a->left, a->right, b->left, b->right) ? 1 : 0;
      if (++found.near_pairs > most.near_pairs || found.crossings > most.crossings) return true;
    }
  }
  return false;
}

}  // namespace pliant::creature
