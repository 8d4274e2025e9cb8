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
  // The steps that a triangle covers along an axis. Most cover none, and are done with at once.
  const auto span_of = [&, scale = 1 / pixel_](double a, double b, double c, int first, int count) {
    const double least = std::clamp(scale * std::min({a, b, c}) - first - kOnEdge, -1.0, 1.0 * count);
    const double most = std::clamp(scale * std::max({a, b, c}) - first + kOnEdge, -1.0, count - 1.0);
    return std::pair(first + static_cast<int>(least + 1), first + static_cast<int>(most + 1) - 1);
  };
  for (const Index t : members) {
    const auto [a, b, c] = corners_of(points, triangles[t]);
    const auto [left, right] = span_of(a.x, b.x, c.x, left_, columns_);
    if (left > right) continue;
    const auto [bottom, top] = span_of(a.y, b.y, c.y, bottom_, rows_);
    const double area = cross(b - a, c - a).z;
    if (area == 0 || std::max({a.z, b.z, c.z}) < box_.low.z) continue;
    const Vec3 to_u = (c - a) / area;
    const Vec3 to_v = (b - a) / area;
    for (int row = bottom; row <= top; ++row) {
      for (int column = left; column <= right; ++column) {
        const Vec3 p = Vec3{column * pixel_, row * pixel_, 0} - a;
        const double u = cross(p, to_u).z;
        const double v = cross(to_v, p).z;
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
