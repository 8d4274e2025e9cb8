#include "anatomy/head/front_view.hpp"

#include <algorithm>

#include "core/parallel.hpp"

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
  // Each band looks at every triangle, which only a large view repays.
  constexpr std::size_t kBandPixels = 80'000;
  const auto bands = static_cast<int>(std::clamp<std::size_t>(
      pixels_.size() / kBandPixels, 1, kernels::cpu::Threads::current_count() == 1 ? 1 : 4));
  share_out(bands, [&](std::size_t band) {
    const int first = rows_ * static_cast<int>(band) / bands;
    draw_rows(points, triangles, members, bottom_ + first,
              rows_ * static_cast<int>(band + 1) / bands - first);
  });
  return *this;
}

void FrontView::draw_rows(std::span<const Vec3> points, std::span<const Triangle> triangles,
                          std::span<const Index> members, int first_row, int row_count) {
  // A ray along an edge meets both of its sides, so that none slips between them.
  constexpr double kOnEdge = 1e-6;
  // The steps that a triangle covers along an axis. Most cover none, and are done with at once.
  const auto span_of = [&, scale = 1 / pixel_](double a, double b, double c, int first, int count) {
    const double least = std::clamp(scale * std::min(a, std::min(b, c)) - first - kOnEdge, -1.0, 1.0 * count);
    const double most = std::clamp(scale * std::max(a, std::max(b, c)) - first + kOnEdge, -1.0, count - 1.0);
    return std::pair(first + static_cast<int>(least + 1), first + static_cast<int>(most + 1) - 1);
  };
  Pixel missed;
  for (const Index t : members) {
    const auto [a, b, c] = corners_of(points, triangles[t]);
    const auto [bottom, top] = span_of(a.y, b.y, c.y, first_row, row_count);
    if (bottom > top) continue;
    const auto [left, right] = span_of(a.x, b.x, c.x, left_, columns_);
    if (left > right) continue;
    const double area = cross(b - a, c - a).z;
    if (area == 0 || std::max({a.z, b.z, c.z}) < box_.low.z) continue;
    const Vec3 to_u = (1 / area) * (c - a);
    const Vec3 to_v = (1 / area) * (b - a);
    for (int row = bottom; row <= top; ++row) {
      for (int column = left; column <= right; ++column) {
        const Vec3 p = Vec3{column * pixel_, row * pixel_, 0} - a;
        const double u = cross(p, to_u).z;
        const double v = cross(to_v, p).z;
        const auto z = static_cast<float>(a.z + u * (b.z - a.z) + v * (c.z - a.z));
        Pixel& pixel = pixels_[offset_of(column, row)];
        // Whether it is covered is anyone's guess, so there is no branch.
        const double margin = std::min(std::min(u, v), 1 - u - v) + kOnEdge;
        const bool is_covered = std::min(margin, z - std::max<double>(pixel.z, box_.low.z)) > 0;
        (is_covered ? pixel : missed) = {z, t};
      }
    }
  }
}

}  // namespace pliant::anatomy
