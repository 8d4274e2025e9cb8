#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "mesh/bounds.hpp"
#include "mesh/triangle.hpp"

namespace pliant::anatomy {

/// What rays along -z meet first, on a grid that has a column at x = 0.
class FrontView {
 public:
  struct Pixel {
    float z = -std::numeric_limits<float>::infinity();
    Index triangle = kNoIndex;
  };

  /// Nothing behind the box is drawn.
  FrontView(const Bounds& box, double pixel);

  /// Adds some of the triangles.
  FrontView& draw(std::span<const Vec3> points, std::span<const Triangle> triangles,
                  std::span<const Index> members);

  [[nodiscard]] int step_of(double coordinate) const {
    return static_cast<int>(std::lround(coordinate / pixel_));
  }
  /// Empty outside the box.
  [[nodiscard]] Pixel at(int column, int row) const {
    const bool is_within =
        column >= left_ && column < left_ + columns_ && row >= bottom_ && row < bottom_ + rows_;
    return is_within ? pixels_[offset_of(column, row)] : Pixel{};
  }
  [[nodiscard]] Pixel at(const Vec3& p) const { return at(step_of(p.x), step_of(p.y)); }
  [[nodiscard]] Vec3 place(int column, int row) const {
    return {column * pixel_, row * pixel_, at(column, row).z};
  }

  /// Calls `visit` with each column and row.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int row = bottom_; row < bottom_ + rows_; ++row) {
      for (int column = left_; column < left_ + columns_; ++column) visit(column, row);
    }
  }

 private:
  void draw_rows(std::span<const Vec3> points, std::span<const Triangle> triangles,
                 std::span<const Index> members, int first_row, int row_count);
  [[nodiscard]] std::size_t offset_of(int column, int row) const {
    return static_cast<std::size_t>(row - bottom_) * columns_ + (column - left_);
  }

  double pixel_;
  Bounds box_;
  int left_;
  int bottom_;
  int columns_;
  int rows_;
  std::vector<Pixel> pixels_;
};

}  // namespace pliant::anatomy
