#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::anatomy {

/// A line through the middle of a trunk, a limb or a digit. Its landmarks are numbered from 0, at its start.
class Course {
 public:
  Course() = default;
  /// Each point is a landmark.
  explicit Course(std::vector<Vec3> points);
  /// The landmarks lie at both ends, and this far along it between them.
  Course(std::vector<Vec3> points, std::span<const double> inner_marks);

  [[nodiscard]] bool empty() const { return points_.empty(); }
  [[nodiscard]] const std::vector<Vec3>& points() const { return points_; }
  [[nodiscard]] double length() const { return lengths_.back(); }
  /// The point this far along it, or else its nearer end.
  [[nodiscard]] Vec3 along(double length) const;
  /// How far along it a place is. 1.5 is half way between the landmarks 1 and 2.
  [[nodiscard]] double length_to(double mark) const;
  [[nodiscard]] Vec3 at(double mark) const { return along(length_to(mark)); }
  /// How far along it the point is that is nearest to another.
  [[nodiscard]] double nearest(const Vec3& point) const;
  /// Points from one length to another, about `step` apart.
  [[nodiscard]] std::vector<Vec3> stretch(double from, double to, double step) const;
  /// Its image in x = 0.
  [[nodiscard]] Course mirrored() const;

 private:
  std::vector<Vec3> points_;
  std::vector<double> lengths_;
  std::vector<double> marks_;
};

constexpr Vec3 mirror_image(const Vec3& p) { return {-p.x, p.y, p.z}; }
constexpr Vec3 between(const Vec3& a, const Vec3& b, double share) { return a + share * (b - a); }

/// Each point becomes the mean of up to `reach` on either side of it. The ends stay.
std::vector<Vec3> smoothed(std::span<const Vec3> points, std::size_t reach);

}  // namespace pliant::anatomy
