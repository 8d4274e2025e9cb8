#include "anatomy/head/front_view.hpp"

#include <algorithm>

namespace pliant::anatomy {

FrontView::FrontView(const Bounds& box, double pixel)
    : pixel_(pixel),
      box_(box),
      left_(step_of(box.low.x)),
      bottom_(step_of(box.low.y)),
      columns_(step_of(box.high.x) - left_ + 1),
      rows_(step_of(box.high.y) - bottom_ + 1),
      pixels_(static_cast<std::size_t>(columns_) * rows_) {}

FrontView& FrontView::draw(std::span<const Vec3> points, std::span<const Triangle> triangles,
                           std::span<const Index> members) {
  // A ray along an edge meets both of its sides, so that none slips between them.
  constexpr double kOnEdge = 1e-6;
  const auto span_of = [&](int axis, const Corners& corners) {
    const auto [least, most] = std::minmax({corners.a[axis], corners.b[axis], corners.c[axis]});
    return std::pair(step_of(std::clamp(least, box_.low[axis], box_.high[axis])),
                     step_of(std::clamp(most, box_.low[axis], box_.high[axis])));
  };
  for (const Index t : members) {
    const Corners corners = corners_of(points, triangles[t]);
    const auto& [a, b, c] = corners;
    const double area = cross(b - a, c - a).z;
    if (area == 0 || std::max({a.z, b.z, c.z}) < box_.low.z) continue;
    const auto [left, right] = span_of(0, corners);
    const auto [bottom, top] = span_of(1, corners);
    for (int row = bottom; row <= top; ++row) {
      for (int column = left; column <= right; ++column) {
        const Vec3 p = Vec3{column * pixel_, row * pixel_, 0} - a;
        const double u = cross(p, c - a).z / area;
        const double v = cross(b - a, p).z / area;
        const double z = a.z + u * (b.z - a.z) + v * (c.z - a.z);
        Pixel& pixel = pixels_[offset_of(column, row)];
        if (std::min({u, v, 1 - u - v}) > -kOnEdge && z > std::max(pixel.z, box_.low.z)) pixel = {z, t};
      }
    }
  }
  return *this;
}

FrontView::Pixel FrontView::at(int column, int row) const {
  const bool is_within =
      column >= left_ && column < left_ + columns_ && row >= bottom_ && row < bottom_ + rows_;
  return is_within ? pixels_[offset_of(column, row)] : Pixel{};
}

}  // namespace pliant::anatomy
