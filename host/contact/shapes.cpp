#include "contact/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>

#include "mesh/bounds.hpp"
#include "mesh/triangle.hpp"

namespace pliant::contact {
namespace {

/// Evenly spread over the sphere from straight down, on a spiral of the golden angle.
Vec3 direction_number(std::size_t k, std::size_t count) {
  const double y = 2 * static_cast<double>(k) / static_cast<double>(count - 1) - 1;
  const double angle = static_cast<double>(k) * std::numbers::pi * (3 - std::sqrt(5.0));
  return {std::sqrt(1 - y * y) * std::cos(angle), y, std::sqrt(1 - y * y) * std::sin(angle)};
}

/// The outside of some parts, as the first and the last surface that each line meets, of a grid along each of
/// its axes. Points are in those axes.
class Outside {
 public:
  struct Sample {
    Vec3 place{};
    Vec3 normal{};
    /// Which of the parts it is on, and a vertex near it.
    std::size_t part = 0;
    Index vertex = 0;
  };

  Outside(std::span<const Vec3> points, std::span<const Filling> parts, const Box& box) : half_(box.half) {
    const double lines = 450 * static_cast<double>(parts.size());
    const double cell = 2 * std::sqrt((half_.x * half_.y + half_.y * half_.z + half_.z * half_.x) / lines);
    for (int axis = 0; axis < 3; ++axis) {
      counts_[axis] = static_cast<int>(std::min(2 * half_[axis] / cell, lines)) + 1;
    }
    for (int axis = 0; axis < 3; ++axis) lines_[axis].resize(line_at(axis, counts_[(axis + 1) % 3], 0));
    const auto own = [&](Index v) { return box.axes * (points[v] - box.centre); };
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (const Triangle& t : parts[part].flesh->triangles) {
        const Corners corners{own(t[0]), own(t[1]), own(t[2])};
        for (int axis = 0; axis < 3; ++axis) cross_lines(corners, axis, part, t);
      }
    }
  }

  [[nodiscard]] std::vector<Sample> samples() const {
    std::vector<Sample> all;
    for (const std::vector<Line>& lines : lines_) {
      for (const Line& line : lines) {
        // A line that meets only one face has come through an opening, and that face may look either way.
        if (line && (*line)[0].place != (*line)[1].place) all.insert(all.end(), line->begin(), line->end());
      }
    }
    return all;
  }

  /// Whether the surface lies on both sides of it along two of the axes, which an open end does not upset.
  [[nodiscard]] bool encloses(const Vec3& p) const {
    int count = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto nearest = [&](int k) {
        return std::clamp(static_cast<int>(std::lround(grid_at(k, p[k]))), 0, counts_[k] - 1);
      };
      const Line& line = lines_[axis][line_at(axis, nearest((axis + 1) % 3), nearest((axis + 2) % 3))];
      count += line && (*line)[0].place[axis] <= p[axis] && p[axis] <= (*line)[1].place[axis] ? 1 : 0;
    }
    return count >= 2;
  }

 private:
  using Line = std::optional<std::array<Sample, 2>>;

  [[nodiscard]] std::size_t line_at(int axis, int u, int v) const {
    return static_cast<std::size_t>(u) * counts_[(axis + 2) % 3] + v;
  }
  [[nodiscard]] double spacing(int axis) const { return 2 * half_[axis] / counts_[axis]; }
  [[nodiscard]] double grid_at(int axis, double x) const { return (x + half_[axis]) / spacing(axis) - 0.5; }

  void cross_lines(const Corners& corners, int axis, std::size_t part, const Triangle& vertices) {
    const int u = (axis + 1) % 3;
    const int v = (axis + 2) % 3;
    const Vec3& a = corners.a;
    const Vec3 b = corners.b - a;
    const Vec3 c = corners.c - a;
    const double area = b[u] * c[v] - b[v] * c[u];
    if (area == 0) return;
    const auto range = [&](int k) {
      const auto [low, high] = std::minmax({0.0, b[k], c[k]});
      const auto within = [&](double x) {
        return static_cast<int>(std::clamp(x + 1, 0.0, 1.0 * counts_[k]));
      };
      return std::pair(within(grid_at(k, a[k] + low)), within(grid_at(k, a[k] + high)));
    };
    const auto [first_u, end_u] = range(u);
    const auto [first_v, end_v] = range(v);
    for (int i = first_u; i < end_u; ++i) {
      for (int j = first_v; j < end_v; ++j) {
        const double x = (i + 0.5) * spacing(u) - half_[u] - a[u];
        const double y = (j + 0.5) * spacing(v) - half_[v] - a[v];
        const double s = (x * c[v] - y * c[u]) / area;
        const double t = (y * b[u] - x * b[v]) / area;
        if (s < 0 || t < 0 || s + t > 1) continue;
        const Vec3 place = a + s * b + t * c;
        const Vec3 ahead = (area > 0 ? 1 : -1) * normalized(cross(b, c));
        Line& line = lines_[axis][line_at(axis, i, j)];
        const Index vertex = vertices[1 - s - t >= std::max(s, t) ? 0 : s > t ? 1 : 2];
        const std::array<Sample, 2> ends{{{place, -ahead, part, vertex}, {place, ahead, part, vertex}}};
        if (!line) line = ends;
        if (place[axis] < (*line)[0].place[axis]) (*line)[0] = ends[0];
        if (place[axis] > (*line)[1].place[axis]) (*line)[1] = ends[1];
      }
    }
  }

  Vec3 half_;
  std::array<int, 3> counts_{};
  std::array<std::vector<Line>, 3> lines_;
};

/// The largest ball that touches the surface at a sample, and that no other lies deeper in than `tolerance`.
Ball ball_under(const Outside::Sample& sample, std::span<const Outside::Sample> all, double largest,
                double tolerance) {
  double radius = largest;
  for (const Outside::Sample& other : all) {
    const Vec3 way = sample.place - other.place;
    const double below = 2 * (dot(way, sample.normal) - tolerance);
    const double square = dot(way, way) - tolerance * tolerance;
    if (below > 0 && square < radius * below) radius = square / below;
  }
  return {{sample.place - radius * sample.normal, sample.vertex}, radius};
}

/// Takes the ball that most lessens the squares of the samples' distances, again and again. A gain can only
/// fall, so only the best is ever worked out anew (Minoux 1978).
std::vector<Ball> best_cover(std::span<const Ball> balls, std::span<const Vec3> samples,
                             const Packing& packing, double furthest) {
  std::vector<double> errors(samples.size(), furthest * furthest);
  std::vector<double> squares;
  squares.reserve(balls.size() * samples.size());
  for (const auto& [centre, radius] : balls) {
    for (const Vec3& sample : samples) {
      const double distance = std::max(norm(sample - centre.place) - radius - packing.tolerance, 0.0);
      squares.push_back(distance * distance);
    }
  }
  std::priority_queue<std::pair<double, std::size_t>> queue;
  for (std::size_t b = 0; b < balls.size(); ++b) queue.emplace(Bounds::kFar, b);
  std::vector<Ball> taken;
  while (!queue.empty() && taken.size() < packing.most) {
    const std::size_t b = queue.top().second;
    queue.pop();
    const std::span own = std::span(squares).subspan(b * samples.size(), samples.size());
    double gain = 0;
    for (std::size_t s = 0; s < own.size(); ++s) gain += errors[s] - std::min(errors[s], own[s]);
    if (gain < packing.tolerance * packing.tolerance) continue;
    if (!queue.empty() && gain < queue.top().first) {
      queue.emplace(gain, b);
      continue;
    }
    taken.push_back(balls[b]);
    for (std::size_t s = 0; s < own.size(); ++s) errors[s] = std::min(errors[s], own[s]);
  }
  return taken;
}

/// Balls inside a surface leave its corners bare, so each grows a share of the way to most of what is nearest
/// to it. What stands far out, as a horn does, is left. A ball then goes with those samples.
void swell(std::span<Ball> balls, std::span<const Outside::Sample> samples, double share) {
  constexpr double kFarOut = 0.03;
  constexpr double kMost = 0.85;
  constexpr double kMostGrowth = 0.004;
  if (balls.empty()) return;
  std::vector<std::vector<double>> gaps(balls.size(), {0});
  for (const Outside::Sample& sample : samples) {
    const auto gap = [&](const Ball& ball) { return norm(sample.place - ball.centre.place) - ball.radius; };
    const auto nearest = std::ranges::min_element(balls, {}, gap);
    if (gap(*nearest) > kFarOut) continue;
    gaps[nearest - balls.begin()].push_back(std::max(gap(*nearest), 0.0));
    nearest->centre.around.push_back(sample.vertex);
  }
  for (std::size_t b = 0; b < balls.size(); ++b) {
    const auto most = gaps[b].begin() + std::lround(kMost * static_cast<double>(gaps[b].size() - 1));
    std::ranges::nth_element(gaps[b], most);
    balls[b].radius += std::min(share * *most, kMostGrowth);
  }
}

}  // namespace

Box::Box(std::span<const Vec3> points, std::span<const Index> vertices, const Mat3& its_axes)
    : axes(its_axes) {
  constexpr double kThinnest = 0.002;
  Bounds bounds;
  for (const Index v : vertices) bounds.add(axes * points[v]);
  centre = transpose(axes) * bounds.centre();
  half = 0.5 * bounds.size() + kThinnest * Vec3{1, 1, 1};
}

Vec3 Box::coordinates(const Vec3& p) const {
  const Vec3 own = axes * (p - centre);
  return {own.x / half.x, own.y / half.y, own.z / half.z};
}

std::vector<Index> outermost(std::span<const Vec3> points, std::span<const Index> vertices,
                             double tolerance) {
  constexpr double kMostDirections = 400;
  if (vertices.empty()) return {};
  std::vector<Vec3> own(vertices.size());
  std::ranges::transform(vertices, own.begin(), [&](Index v) { return points[v]; });
  Bounds bounds;
  bounds.add(own);
  // So many leave a ball of this size within the tolerance.
  const auto count =
      static_cast<std::size_t>(std::clamp(2 * bounds.diagonal() / tolerance, 26.0, kMostDirections));
  struct Way {
    Vec3 direction;
    std::size_t furthest;
    double shortfall;
  };
  std::vector<Way> ways;
  for (std::size_t k = 0; k < count; ++k) {
    const Vec3 direction = direction_number(k, count);
    std::pair<double, std::size_t> best{-Bounds::kFar, 0};
    for (std::size_t v = 0; v < own.size(); ++v) {
      if (const double along = dot(own[v], direction); along > best.first) best = {along, v};
    }
    ways.push_back({direction, best.second, Bounds::kFar});
  }
  std::vector<Index> taken;
  for (const Way* worst = ways.data(); worst->shortfall > tolerance;
       worst = &*std::ranges::max_element(ways, {}, &Way::shortfall)) {
    const std::size_t v = worst->furthest;
    taken.push_back(vertices[v]);
    for (Way& way : ways) {
      way.shortfall = std::min(way.shortfall, dot(own[way.furthest] - own[v], way.direction));
    }
  }
  return taken;
}

std::array<Index, kernels::ContactTables::kSolePoints> round_sole(std::span<const Vec3> points,
                                                                  std::span<const Index> vertices,
                                                                  const Box& box) {
  std::array<Index, kernels::ContactTables::kSolePoints> found{};
  for (std::size_t k = 0; k < found.size(); ++k) {
    const double angle = 2 * std::numbers::pi * (static_cast<double>(k) + 0.5) / found.size();
    const Vec3 direction{std::cos(angle), -2, std::sin(angle)};
    found[k] =
        std::ranges::max(vertices, {}, [&](Index v) { return dot(box.coordinates(points[v]), direction); });
  }
  return found;
}

void fill(std::span<const Vec3> points, std::span<const Filling> parts, const Box& box) {
  constexpr std::size_t kCandidatesEach = 10;
  const Outside outside(points, parts, box);
  const std::vector<Outside::Sample> all = outside.samples();
  const double largest = std::min(
      {std::max(box.half.x, box.half.y), std::max(box.half.y, box.half.z), std::max(box.half.z, box.half.x)});
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const auto& [flesh, packing, result] = parts[part];
    std::vector<Outside::Sample> samples;
    std::ranges::copy_if(all, std::back_inserter(samples),
                         [&](const Outside::Sample& s) { return s.part == part; });
    std::vector<Ball> balls;
    // Strides are odd, since the two ends of a line come together.
    const std::size_t stride = samples.size() / (kCandidatesEach * packing.most) | 1U;
    for (std::size_t s = 0; s < samples.size(); s += stride) {
      const Ball ball = ball_under(samples[s], all, largest, packing.tolerance);
      if (ball.radius > packing.thinnest && outside.encloses(ball.centre.place)) balls.push_back(ball);
    }
    std::vector<Vec3> places;
    for (std::size_t s = 0; s < samples.size(); s += 3) places.push_back(samples[s].place);
    balls = best_cover(balls, places, packing, std::max(largest / 2, 4 * packing.tolerance));
    swell(balls, samples, packing.swelling);
    for (Ball& ball : balls) ball.centre.place = box.centre + transpose(box.axes) * ball.centre.place;
    *result = flesh->triangles.empty() ? flesh->balls : balls;
  }
}

}  // namespace pliant::contact
