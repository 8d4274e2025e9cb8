#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::preview {

/// A point in pixels, with z towards the viewer, and what is interpolated from it.
struct Sample {
  Vec3 position;
  Vec3 normal;
  Vec3 color;
};

/// A depth-buffered picture in linear light.
class Raster {
 public:
  Raster(int width, int height, const Vec3& background);

  /// Lit from both sides, so that winding does not matter. With `paint`, the corners' colours are
  /// coordinates, and it gives each pixel's colour from them.
  void draw_triangle(const std::array<Sample, 3>& corners,
                     const std::function<Vec3(const Vec3&)>& paint = {});
  void draw_point(const Sample& point, double radius);
  void draw_line(const Vec3& from, const Vec3& to, const Vec3& color, double radius);
  /// Gives each pixel the colour `paint(x, y)`, behind all that is drawn later.
  void fill(const std::function<Vec3(int, int)>& paint);

  /// Marks a triangle's pixels, and leaves their colours.
  void cover(const std::array<Vec3, 3>& corners);
  [[nodiscard]] bool covered(int x, int y) const { return std::isfinite(depths_[index(x, y)]); }

  [[nodiscard]] const Vec3& at(int x, int y) const { return colors_[index(x, y)]; }

 private:
  [[nodiscard]] std::size_t index(int x, int y) const {
    return static_cast<std::size_t>(y) * static_cast<std::size_t>(width_) + static_cast<std::size_t>(x);
  }
  /// Calls `visit(x, y)` with the centre of each pixel in a box, and draws the samples it returns.
  template <class Visit>
  void scan(const Vec3& low, const Vec3& high, Visit visit);

  int width_;
  int height_;
  std::vector<Vec3> colors_;
  std::vector<double> depths_;
};

}  // namespace pliant::preview
