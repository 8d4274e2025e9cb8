#include "pliant/preview.hpp"

#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/fail.hpp"
#include "io/frame_checks.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/png.hpp"
#include "mesh/bounds.hpp"
#include "mesh/normals.hpp"
#include "mesh/triangulate.hpp"
#include "preview/raster.hpp"

namespace pliant {
namespace {

using preview::Raster;
using preview::Sample;

/// Samples along a pixel's side.
constexpr int kOversampling = 2;
constexpr double kGamma = 2.2;
constexpr Vec3 kPaper{0.93, 0.93, 0.92};
constexpr Vec3 kClay{0.78, 0.45, 0.24};

/// An orthographic camera, and a tile shape, that fit every frame at one scale.
struct Camera {
  Camera(const Animation& frames, const PreviewOptions& options) {
    view = rotation_about({1, 0, 0}, options.elevation * kDegree) *
           rotation_about({0, 1, 0}, -options.azimuth * kDegree) *
           rotation_about({1, 0, 0}, options.z_up ? -90 * kDegree : 0);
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

class Sheet {
 public:
  Sheet(int width, int height)
      : width_(width),
        height_(height),
        rgb_(3 * static_cast<std::size_t>(width) * static_cast<std::size_t>(height)) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) set(x, y, kPaper);
    }
  }

  void paste(const Raster& tile, int left, int top, int width, int height) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        Vec3 sum;
        for (int k = 0; k < kOversampling * kOversampling; ++k) {
          sum += tile.at(kOversampling * x + k % kOversampling, kOversampling * y + k / kOversampling);
        }
        set(left + x, top + height - 1 - y, sum / (kOversampling * kOversampling));
      }
    }
  }

  void print(std::string text, int left, int top, int zoom) {
    struct Corner {
      float x, y, z;
      std::uint32_t color;
    };
    text.resize(std::min<std::size_t>(text.size(), 60));
    std::replace_if(text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    std::vector<std::array<Corner, 4>> quads(16 * text.size());
    const int count = stb_easy_font_print(0, 0, text.data(), nullptr, quads.data(),
                                          static_cast<int>(quads.size() * sizeof(quads[0])));
    for (const auto& quad : std::span(quads).first(static_cast<std::size_t>(count))) {
      for (int y = zoom * static_cast<int>(quad[0].y); y < zoom * static_cast<int>(quad[2].y); ++y) {
        for (int x = zoom * static_cast<int>(quad[0].x); x < zoom * static_cast<int>(quad[2].x); ++x) {
          set(left + x, top + y, {0.08, 0.08, 0.09});
        }
      }
    }
  }

  [[nodiscard]] std::string png() const { return io::encode_png(rgb_, width_, height_); }

 private:
  void set(int x, int y, const Vec3& color) {
    if (x >= width_ || y >= height_) return;
    const std::size_t at =
        3 * (static_cast<std::size_t>(y) * static_cast<std::size_t>(width_) + static_cast<std::size_t>(x));
    for (int k = 0; k < 3; ++k) {
      rgb_[at + static_cast<std::size_t>(k)] =
          static_cast<std::uint8_t>(std::lround(255 * std::pow(std::clamp(color[k], 0.0, 1.0), 1 / kGamma)));
    }
  }

  int width_;
  int height_;
  std::vector<std::uint8_t> rgb_;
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
  if (io::extension_of(path) != ".png") fail("{}: a preview is written as .png", name);
  if (frames.frame_count() == 0 || frames.frame_count() > kMaxPreviewFrames) {
    fail("{}: a sheet takes 1 to {} frames", name, kMaxPreviewFrames);
  }
  if (frames.vertex_count() != mesh.vertex_count()) {
    fail("{}: the frames have {}, but the mesh has {}", name, counted_vertices(frames.vertex_count()),
         mesh.vertex_count());
  }
  if (options.tile_size < 16 || options.tile_size > 2048) {
    fail("{}: a tile's size must lie between 16 and 2048", name);
  }
  if (frames.frame_count() * static_cast<std::size_t>(options.tile_size * options.tile_size) > 100'000'000) {
    fail("{}: the sheet is past the limit of 100 million pixels; use fewer or smaller tiles", name);
  }
  if (options.columns < 0 || !std::isfinite(options.azimuth + options.elevation)) {
    fail("{}: the columns or the view are not valid", name);
  }
  if (!options.labels.empty() && options.labels.size() != frames.frame_count()) {
    fail("{}: each frame needs one label", name);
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
  const int zoom = std::max(1, options.tile_size / 180);
  const int caption = options.labels.empty() ? 0 : 12 * zoom;
  Sheet sheet(columns * camera.width, (count + columns - 1) / columns * (camera.height + caption));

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
    Raster tile(kOversampling * camera.width, kOversampling * camera.height, kPaper);
    for (const Triangle& t : triangles) tile.draw_triangle({sample(t[0]), sample(t[1]), sample(t[2])});
    for (Index v = 0; triangles.empty() && v < positions.size(); ++v) {
      tile.draw_point({camera.project(f, positions[v]), {}, color_of(mesh, v)},
                      kOversampling * std::max(0.8, options.tile_size / 200.0));
    }
    const int left = static_cast<int>(f) % columns * camera.width;
    const int top = static_cast<int>(f) / columns * (camera.height + caption);
    sheet.paste(tile, left, top + caption, camera.width, camera.height);
    if (caption > 0) sheet.print(options.labels[f], left + 4 * zoom, top + 4 * zoom, zoom);
  }
  file.write(sheet.png());
  file.commit();
}

}  // namespace pliant
