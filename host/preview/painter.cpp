#include "preview/painter.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/triangulate.hpp"
#include "preview/sheet.hpp"

namespace pliant::preview {
namespace {

constexpr Vec3 kClay{0.78, 0.45, 0.24};
constexpr Vec3 kLatticeBlue{0.03, 0.2, 0.75};
constexpr Vec3 kHandleRed{0.85, 0.04, 0.06};

/// So that black paint still shows its shape.
Vec3 lifted(const Vec3& color) { return Vec3{0.04, 0.04, 0.04} + 0.9 * color; }
Vec3 light_of(const Color& c) { return {io::to_linear(c[0]), io::to_linear(c[1]), io::to_linear(c[2])}; }

}  // namespace

Painter::Painter(const Mesh& mesh, const Camera& camera, const PreviewOptions& options, bool floor,
                 Notes& notes)
    : mesh_(mesh),
      camera_(camera),
      options_(options),
      floor_(floor),
      triangles_(triangulate_corners(mesh)),
      normals_(mesh),
      palette_(mesh, notes) {}

Raster Painter::draw(std::size_t number, const PreviewFrame& frame) const {
  Raster tile(kOversampling * camera_.width, kOversampling * camera_.height, kPaper);
  // From the side or from below there is nothing of it to see.
  if (floor_ && (camera_.view * camera_.up).z > 0.02) draw_floor(number, frame.positions, tile);
  draw_surface(number, frame, tile);
  draw_marks(number, frame, tile);
  return tile;
}

void Painter::draw_floor(std::size_t number, std::span<const Vec3> positions, Raster& tile) const {
  const Vec3& up = camera_.up;
  const auto dropped = [&](const Vec3& p, const Vec3& along) {
    return p - (dot(p, up) - camera_.floor_level) / dot(along, up) * along;
  };
  const Vec3 sun = up + transpose(camera_.view) * Vec3{-0.3, 0, 0};
  Raster shadow(kOversampling * camera_.width, kOversampling * camera_.height, {});
  for (const Triangle& t : triangles_) {
    const auto cast = [&](Index corner) {
      return camera_.project(number, dropped(positions[mesh_.corners[corner]], sun));
    };
    shadow.cover({cast(t[0]), cast(t[1]), cast(t[2])});
  }
  Bounds subject;
  subject.add(positions);
  const Vec3 centre = dropped(subject.centre(), up);
  const double size = std::max(camera_.subject_size, 1e-300);
  const Mat3 level = upright(options_);
  // Its squares stand still in the world, and it fades away around the subject.
  tile.fill([&](int x, int y) {
    const Vec3 p = dropped(camera_.unproject(number, {x + 0.5, y + 0.5, 0}), camera_.view.z);
    const Vec3 square = level * p / (0.12 * size);
    const bool dark = std::fmod(std::floor(square.x) + std::floor(square.z), 2) != 0;
    const double near = std::clamp(2 - 2.6 * norm(p - centre) / size, 0.0, 1.0);
    return (1 - near * near * (3 - 2 * near) * (dark ? 0.24 : 0.14)) * (shadow.covered(x, y) ? 0.55 : 1) *
           kPaper;
  });
}

void Painter::draw_surface(std::size_t number, const PreviewFrame& frame, Raster& tile) const {
  const std::vector<Vec3> normals = normals_.compute(frame.positions);
  for (std::size_t t = 0, face = 0; t < triangles_.size(); ++t) {
    while (first_triangle(mesh_, face + 1) <= t) ++face;
    const io::Palette::Texture* const texture = frame.colors.empty() ? palette_.texture(face) : nullptr;
    std::array<Sample, 3> corners;
    Vec3 tint;
    for (std::size_t k = 0; k < 3; ++k) {
      const Index corner = triangles_[t][k];
      const Index v = mesh_.corners[corner];
      const Vec3 color =
          frame.colors.empty() ? palette_.tint(face, corner, kClay) : light_of(frame.colors[v]);
      const Uv uv = texture == nullptr ? Uv{} : palette_.uv(face, corner);
      corners[k] = {camera_.project(number, frame.positions[v]),
                    camera_.view * normals[normals_.of_corner()[corner]],
                    texture != nullptr ? Vec3{uv[0], uv[1], 0}
                    : color == kClay   ? color
                                       : lifted(color)};
      tint += color / 3;
    }
    const auto textured = [&](const Vec3& at) {
      const Vec3 texel = texture->at({at.x, at.y});
      return lifted({tint.x * texel.x, tint.y * texel.y, tint.z * texel.z});
    };
    texture == nullptr ? tile.draw_triangle(corners) : tile.draw_triangle(corners, std::cref(textured));
  }
  const std::vector<Color>& colors = frame.colors.empty() ? mesh_.colors : frame.colors;
  for (std::size_t v = 0; triangles_.empty() && v < frame.positions.size(); ++v) {
    tile.draw_point({camera_.project(number, frame.positions[v]),
                     {},
                     colors.empty() ? kClay : lifted(light_of(colors[v]))},
                    kOversampling * std::max(0.8, options_.tile_size / 200.0));
  }
}

void Painter::draw_marks(std::size_t number, const PreviewFrame& frame, Raster& tile) const {
  const double pixel = kOversampling * std::max(1.0, options_.tile_size / 480.0);
  const auto place = [&](std::size_t point) { return camera_.project(number, frame.lattice[point]); };
  for (std::size_t point = 0; point < frame.lattice.size(); ++point) {
    tile.draw_point({place(point), {}, kLatticeBlue}, 2.6 * pixel);
    for (std::size_t axis = 0, step = 1; axis < 3; step *= options_.lattice.size[axis++]) {
      const std::size_t along = point / step % options_.lattice.size[axis];
      const bool last = along + 1 == options_.lattice.size[axis];
      if (last && !options_.lattice.closed[axis]) continue;
      tile.draw_line(place(point), place(last ? point - along * step : point + step), kLatticeBlue,
                     0.6 * pixel);
    }
  }
  for (const Index v : options_.handles) {
    tile.draw_point({camera_.project(number, frame.positions[v]), {}, kHandleRed}, 3.5 * pixel);
  }
}

}  // namespace pliant::preview
