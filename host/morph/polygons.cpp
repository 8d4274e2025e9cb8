#include "morph/polygons.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "morph/normalize.hpp"

namespace pliant::morph {
namespace {

/// The most steps that are spent on finding one facet's best main corners.
constexpr std::size_t kSearchBudget = std::size_t{1} << 22U;

double squared_distance(const Vec3& a, const Vec3& b) { return dot(a - b, a - b); }

/// Zero for a polygon, about its mean, that has no area.
Vec3 normal_of(std::span<const Vec3> polygon) {
  Vec3 sum;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    sum += cross(polygon[i], polygon[(i + 1) % polygon.size()]);
  }
  return norm(sum) > 1e-9 ? normalized(sum) : Vec3{};
}

/// Section 4.4: turns `polygon` into the plane of `onto`, so that both run the same way round.
void lay_flat(std::span<Vec3> polygon, std::span<const Vec3> onto) {
  const Vec3 from = normal_of(polygon);
  const Vec3 to = normal_of(onto);
  Vec3 axis = cross(from, to);
  const double angle = std::atan2(norm(axis), dot(from, to));
  if (norm(axis) < 1e-9) {
    if (dot(from, to) >= 0) return;
    // The normals are opposite, and any axis in the plane will do.
    axis = cross(from, std::abs(from.x) < 0.5 ? Vec3{1, 0, 0} : Vec3{0, 1, 0});
  }
  const Mat3 turn = rotation_about(axis, angle);
  for (Vec3& p : polygon) p = turn * p;
}

/// The corners of `many` that those of `few` take, in order and counted on past the last, by least squares.
///
/// From each start this is a shortest path: corner j takes the one at start + j + s, for a count s of skipped
/// corners that never falls.
std::vector<std::size_t> main_corners(std::span<const Vec3> many, std::span<const Vec3> few) {
  const std::size_t m = many.size();
  const std::size_t n = few.size();
  const std::size_t choices = m - n + 1;
  std::vector<std::size_t> best(n);
  if (n * choices > kSearchBudget) {
    const auto nearer = [&](const Vec3& a, const Vec3& b) {
      return squared_distance(a, few[0]) < squared_distance(b, few[0]);
    };
    const std::size_t start = std::min_element(many.begin(), many.end(), nearer) - many.begin();
    for (std::size_t j = 0; j < n; ++j) best[j] = start + j * m / n;
    return best;
  }
  double least = std::numeric_limits<double>::infinity();
  std::vector<double> sums(n * choices);
  for (std::size_t start = 0; start < m; start += 1 + m * n * choices / kSearchBudget) {
    // Entry (j, s) is the least sum up to corner j with at most s skipped.
    std::fill_n(sums.begin(), choices, squared_distance(many[start], few[0]));
    for (std::size_t j = 1; j < n; ++j) {
      for (std::size_t s = 0; s < choices; ++s) {
        const double sum = sums[(j - 1) * choices + s] + squared_distance(many[(start + j + s) % m], few[j]);
        sums[j * choices + s] = s == 0 ? sum : std::min(sum, sums[j * choices + s - 1]);
      }
    }
    if (!(sums.back() < least)) continue;
    least = sums.back();
    for (std::size_t j = n, s = choices - 1; j-- > 0;) {
      while (s > 0 && sums[j * choices + s - 1] == sums[j * choices + s]) --s;
      best[j] = start + j + s;
    }
  }
  return best;
}

}  // namespace

std::vector<Index> match_corners(std::vector<Vec3> many, std::vector<Vec3> few) {
  normalize(many);
  normalize(few);
  lay_flat(few, many);
  const std::size_t m = many.size();
  const std::vector<std::size_t> main = main_corners(many, few);
  std::vector<Index> images(m);
  // CODEX (section 4.5): the corners between two main ones go to the nearer. Those of a concave polygon could
  // alternate, so they are counted, and the first so many go to the earlier.
  for (std::size_t j = 0; j < few.size(); ++j) {
    const std::size_t end = j + 1 < few.size() ? main[j + 1] : main[0] + m;
    std::size_t split = main[j] + 1;
    for (std::size_t c = main[j] + 1; c < end; ++c) {
      if (squared_distance(many[c % m], many[main[j] % m]) <= squared_distance(many[c % m], many[end % m])) {
        ++split;
      }
    }
    for (std::size_t c = main[j]; c < end; ++c) {
      images[c % m] = static_cast<Index>(c < split ? j : (j + 1) % few.size());
    }
  }
  return images;
}

void collapse_onto_edge(std::span<const Vec3> polygon, std::span<Index> images) {
  const auto next = [&](Index corner) { return static_cast<Index>((corner + 1) % polygon.size()); };
  std::vector<int> votes(polygon.size());
  for (const Index image : images) ++votes[image];
  Index first = 0;
  for (Index c = 1; c < polygon.size(); ++c) {
    if (votes[c] + votes[next(c)] > votes[first] + votes[next(first)]) first = c;
  }
  for (Index& image : images) {
    image = squared_distance(polygon[image], polygon[first]) <=
                    squared_distance(polygon[image], polygon[next(first)])
                ? first
                : next(first);
  }
}

}  // namespace pliant::morph
