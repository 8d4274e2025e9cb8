#include "pliant/preview.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/frame_checks.hpp"
#include "io/output_file.hpp"
#include "mesh/bounds.hpp"
#include "mesh/normals.hpp"
#include "mesh/triangulate.hpp"
#include "preview/sheet.hpp"

namespace pliant {
namespace {

using preview::kGamma;
using preview::kOversampling;
using preview::Raster;
using preview::Sample;

constexpr Vec3 kClay{0.78, 0.45, 0.24};

/// An orthographic camera, and a tile shape, that fit every frame at one scale.
struct Camera {
  Camera(const Animation& frames, const PreviewOptions& options) : view(preview::view_of(options)) {
    Bounds all;
    Vec3 size;
    for (std::size_t f = 0; f < frames.frame_count(); ++f) {
      Bounds box;
      for (const Vec3& p : frames.frame(f)) box.add(view * p);
      centres.push_back(box.centre());
      all.add(std::array{box.low, box.high});
      size = {std::max(size.x, box.size().x), std::max(size.y, box.size().y), 0};
    }
    // The camera stands still, unless the subject travels so far that it would be small.
    if (std::max(all.size().x, all.size().y) < 1.4 * std::max(size.x, size.y)) {
      std::fill(centres.begin(), centres.end(), all.centre());
      size = all.size();
    }
    const double longer = std::max({size.x, size.y, 1e-300});
    const auto side = [&](double extent) {
      return static_cast<int>(options.tile_size * std::clamp(extent / longer + 0.08, 0.5, 1.0));
    };
    width = side(size.x);
    height = side(size.y);
    scale = 0.9 * options.tile_size * kOversampling / longer;
  }

  [[nodiscard]] Vec3 project(std::size_t frame, const Vec3& p) const {
    return scale * (view * p - centres[frame]) +
           0.5 * kOversampling * Vec3{static_cast<double>(width), static_cast<double>(height), 0};
  }

  Mat3 view;
  std::vector<Vec3> centres;
  double scale = 1;
  int width = 0;
  int height = 0;
};

Vec3 color_of(const Mesh& mesh, Index vertex) {
  if (mesh.colors.empty()) return kClay;
  // Lifted a little, so that black paint still shows its shape.
  const auto linear = [&](std::size_t k) {
    return 0.04 + 0.9 * std::pow(std::clamp<double>(mesh.colors[vertex][k], 0, 1), kGamma);
  };
  return {linear(0), linear(1), linear(2)};
}

void check(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
           const PreviewOptions& options) {
  const std::string name = path.string();
  validate(mesh);
  preview::check_sheet(path, frames.frame_count(), options);
  if (frames.vertex_count() != mesh.vertex_count()) {
    fail("{}: the frames have {}, but the mesh has {}", name, counted_vertices(frames.vertex_count()),
         mesh.vertex_count());
  }
  io::check_finite(frames.view(), name, 0);
  if (!(diagonal(frames.positions()) < 1e100)) fail("{}: the coordinates are too large to draw", name);
}

}  // namespace

void write_preview(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                   const PreviewOptions& options) {
  check(path, mesh, frames, options);
  io::OutputFile file(path);
  const Camera camera(frames, options);
  const auto count = static_cast<int>(frames.frame_count());
  const int fitting_rows =
      std::max(1, static_cast<int>(std::lround(std::sqrt(count * camera.width / (2.0 * camera.height)))));
  const int columns =
      options.columns > 0 ? std::min(options.columns, count) : (count + fitting_rows - 1) / fitting_rows;
  preview::Sheet sheet(count, columns, camera.width, camera.height, options);

  const std::vector<Triangle> triangles = triangulate_corners(mesh);
  const Normals smoothing(mesh);
  for (std::size_t f = 0; f < frames.frame_count(); ++f) {
    const std::span<const Vec3> positions = frames.frame(f);
    const std::vector<Vec3> normals = smoothing.compute(positions);
    const auto sample = [&](Index corner) {
      const Index v = mesh.corners[corner];
      return Sample{camera.project(f, positions[v]), camera.view * normals[smoothing.of_corner()[corner]],
                    color_of(mesh, v)};
    };
    Raster tile = sheet.blank_tile();
    for (const Triangle& t : triangles) tile.draw_triangle({sample(t[0]), sample(t[1]), sample(t[2])});
    for (Index v = 0; triangles.empty() && v < positions.size(); ++v) {
      tile.draw_point({camera.project(f, positions[v]), {}, color_of(mesh, v)},
                      kOversampling * std::max(0.8, options.tile_size / 200.0));
    }
    sheet.paste(static_cast<int>(f), tile);
  }
  file.write(sheet.png());
  file.commit();
}

}  // namespace pliant
