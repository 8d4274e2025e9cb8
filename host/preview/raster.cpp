#include "preview/raster.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/progress.hpp"
#include "mesh/bounds.hpp"

namespace pliant::preview {
namespace {

/// A key light from the upper left, a weak fill from the right, the sky, and a soft highlight.
Vec3 shade(const Vec3& normal, const Vec3& color) {
  static const Vec3 key = normalized({-0.45, 0.65, 0.6});
  static const Vec3 fill = normalized({0.8, -0.1, 0.5});
  static const Vec3 halfway = normalized(key + Vec3{0, 0, 1});
  const double light = 0.1 + 0.06 * normal.y + 0.78 * std::max(0.0, dot(normal, key)) +
                       0.16 * std::max(0.0, dot(normal, fill));
  const double highlight = 0.12 * std::pow(std::max(0.0, dot(normal, halfway)), 40);
  return light * color + Vec3{highlight, highlight, highlight};
}

}  // namespace

Raster::Raster(int width, int height, const Vec3& background)
    : width_(width),
      height_(height),
      colors_(index(0, height), background),
      depths_(colors_.size(), -Bounds::kFar) {}

template <class Visit>
void Raster::scan(const Vec3& low, const Vec3& high, Visit visit) {
  const auto pixel = [](double coordinate, int size) {
    return static_cast<int>(std::clamp(coordinate + 0.5, 0.0, static_cast<double>(size)));
  };
  for (int y = pixel(low.y, height_); y < pixel(high.y, height_); ++y) {
    for (int x = pixel(low.x, width_); x < pixel(high.x, width_); ++x) {
      const std::optional<Sample> sample = visit(x + 0.5, y + 0.5);
      if (!sample || sample->position.z <= depths_[index(x, y)]) continue;
      depths_[index(x, y)] = sample->position.z;
      colors_[index(x, y)] = shade(normalized(sample->normal), sample->color);
    }
  }
}

void Raster::draw_triangle(const std::array<Sample, 3>& corners,
                           const std::function<Vec3(const Vec3&)>& paint) {
  const Sample& a = corners[0];
  const Sample& b = corners[1];
  const Sample& c = corners[2];
  const Vec3 face = cross(b.position - a.position, c.position - a.position);
  if (!(std::abs(face.z) > 0)) return;
  const Vec3 towards_viewer = normalized(face.z > 0 ? face : -face);
  // Where neighbours are wound against each other, the smooth normal means nothing.
  const auto facing = [&](const Vec3& n) {
    const double agreement = dot(n, towards_viewer);
    return std::abs(agreement) < 0.6 ? towards_viewer : agreement < 0 ? -n : n;
  };
  const std::array normals{facing(a.normal), facing(b.normal), facing(c.normal)};
  Bounds box;
  for (const Sample& corner : corners) box.add(corner.position);
  scan(box.low, box.high, [&](double x, double y) -> std::optional<Sample> {
    const Vec3 p{x, y, 0};
    const double u = cross(b.position - p, c.position - p).z / face.z;
    const double v = cross(c.position - p, a.position - p).z / face.z;
    const double w = cross(a.position - p, b.position - p).z / face.z;
    if (u < 0 || v < 0 || w < 0) return {};
    const Vec3 color = u * a.color + v * b.color + w * c.color;
    return Sample{u * a.position + v * b.position + w * c.position,
                  u * normals[0] + v * normals[1] + w * normals[2], paint ? paint(color) : color};
  });
}

void Raster::draw_point(const Sample& point, double radius) {
  const Vec3 reach{radius, radius, 0};
  scan(point.position - reach, point.position + reach, [&](double x, double y) -> std::optional<Sample> {
    Vec3 normal{(x - point.position.x) / radius, (y - point.position.y) / radius, 0};
    if (dot(normal, normal) > 1) return {};
    normal.z = std::sqrt(1 - dot(normal, normal));
    return Sample{point.position + radius * normal, normal, point.color};
  });
}

void Raster::draw_line(const Vec3& from, const Vec3& to, const Vec3& color, double radius) {
  constexpr double kMostDots = 1e5;
  const auto dots =
      static_cast<int>(std::min(std::hypot(to.x - from.x, to.y - from.y) / radius * 2, kMostDots)) + 1;
  for (int k = 0; k <= dots; ++k) {
    draw_point({lerp(from, to, static_cast<double>(k) / dots), {}, color}, radius);
  }
}

void Raster::fill(const std::function<Vec3(int, int)>& paint) {
  for (int y = 0; y < height_; ++y) {
    for (int x = 0; x < width_; ++x) colors_[index(x, y)] = paint(x, y);
  }
}

void Raster::cover(const std::array<Vec3, 3>& corners) {
  Bounds box;
  box.add(corners);
  scan(box.low, box.high, [&](double x, double y) {
    const auto side = [&](std::size_t k) {
      return cross(corners[k] - Vec3{x, y, 0}, corners[(k + 1) % 3] - Vec3{x, y, 0}).z;
    };
    const auto [least, most] = std::minmax({side(0), side(1), side(2)});
    if (least < most && (least >= 0 || most <= 0)) {
      depths_[index(static_cast<int>(x), static_cast<int>(y))] = 0;
    }
    return std::optional<Sample>();
  });
}

}  // namespace pliant::preview
