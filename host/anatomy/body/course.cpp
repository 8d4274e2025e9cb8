#include "anatomy/body/course.hpp"

#include <algorithm>

#include "core/similarity.hpp"

namespace pliant::anatomy {

Course::Course(std::vector<Vec3> points) : points_(std::move(points)), lengths_(points_.size()) {
  for (std::size_t i = 1; i < points_.size(); ++i) {
    lengths_[i] = lengths_[i - 1] + norm(points_[i] - points_[i - 1]);
  }
  marks_ = lengths_;
}

Course::Course(std::vector<Vec3> points, std::span<const double> inner_marks) : Course(std::move(points)) {
  marks_ = {0, length()};
  marks_.insert(marks_.begin() + 1, inner_marks.begin(), inner_marks.end());
}

Vec3 Course::along(double length) const {
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(lengths_, length) - lengths_.begin());
  if (next == 0 || next == points_.size()) return next == 0 ? points_.front() : points_.back();
  return between(points_[next - 1], points_[next],
                 (length - lengths_[next - 1]) / (lengths_[next] - lengths_[next - 1]));
}

double Course::length_to(double mark) const {
  const std::size_t first = std::min(static_cast<std::size_t>(std::max(mark, 0.0)), marks_.size() - 2);
  return std::lerp(marks_[first], marks_[first + 1], mark - static_cast<double>(first));
}

double Course::nearest(const Vec3& point) const {
  std::pair best(norm(points_[0] - point), 0.0);
  for (std::size_t i = 1; i < points_.size(); ++i) {
    const Vec3 way = normalized(points_[i] - points_[i - 1]);
    const double length = std::clamp(dot(point - points_[i - 1], way), 0.0, lengths_[i] - lengths_[i - 1]);
    best = std::min(best, {norm(points_[i - 1] + length * way - point), lengths_[i - 1] + length});
  }
  return best.second;
}

std::vector<Vec3> Course::stretch(double from, double to, double step) const {
  const int steps = static_cast<int>(std::abs(to - from) / step) + 1;
  std::vector<Vec3> points;
  for (int i = 0; i <= steps; ++i) points.push_back(along(std::lerp(from, to, 1.0 * i / steps)));
  return points;
}

Course Course::mirrored() const {
  Course image = *this;
  std::ranges::transform(points_, image.points_.begin(), mirror_image);
  return image;
}

std::vector<Vec3> smoothed(std::span<const Vec3> points, std::size_t reach) {
  std::vector<Vec3> means;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t half = std::min({reach, i, points.size() - 1 - i});
    means.push_back(centroid(points.subspan(i - half, 2 * half + 1)));
  }
  return means;
}

}  // namespace pliant::anatomy
