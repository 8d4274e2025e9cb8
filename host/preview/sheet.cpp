#include "preview/sheet.hpp"

#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "formats/png.hpp"
#include "preview/film.hpp"

namespace pliant::preview {

void check_view(const std::filesystem::path& path, std::size_t frames, std::size_t most,
                const PreviewOptions& options) {
  const std::string name = path.string();
  if (frames == 0 || frames > most) {
    fail("{}: a {} takes 1 to {} frames", name, is_film(path) ? "film" : "sheet", most);
  }
  if (options.tile_size < 16 || options.tile_size > 2048) {
    fail("{}: a tile's size must lie between 16 and 2048", name);
  }
  if (options.columns < 0 || !std::isfinite(options.azimuth + options.elevation)) {
    fail("{}: the columns or the view are not valid", name);
  }
  if (!options.labels.empty() && options.labels.size() != frames) {
    fail("{}: each frame needs one label", name);
  }
}

void check_sheet(const std::filesystem::path& path, std::size_t frames, const PreviewOptions& options,
                 std::size_t subjects) {
  if (io::extension_of(path) != ".png") {
    fail("{}: a preview is written as .png; or as a film, to .gif, .mp4 or name.%04d.png", path.string());
  }
  check_view(path, frames, kMaxPreviewFrames, options);
  if (frames * subjects * static_cast<std::size_t>(options.tile_size * options.tile_size) > 100'000'000) {
    fail("{}: the sheet is past the limit of 100 million pixels; use fewer or smaller tiles", path.string());
  }
}

Mat3 upright(const PreviewOptions& options) {
  return rotation_about({1, 0, 0}, options.z_up ? -90 * kDegree : 0);
}

Mat3 view_of(const PreviewOptions& options) {
  return rotation_about({1, 0, 0}, options.elevation * kDegree) *
         rotation_about({0, 1, 0}, -options.azimuth * kDegree) * upright(options);
}

Sheet::Sheet(int tiles, int columns, int width, int height, const PreviewOptions& options)
    : labels_(options.labels),
      columns_(columns),
      tile_width_(width),
      tile_height_(height),
      zoom_(std::max(1, options.tile_size / 180)),
      caption_(labels_.empty() ? 0 : 12 * zoom_),
      width_(columns * width),
      height_((tiles + columns - 1) / columns * (height + caption_)),
      rgb_(3 * static_cast<std::size_t>(width_) * static_cast<std::size_t>(height_)) {
  set(0, 0, kPaper);
  for (std::size_t i = 3; i < rgb_.size(); ++i) rgb_[i] = rgb_[i - 3];
}

Raster Sheet::blank_tile() const {
  return {kOversampling * tile_width_, kOversampling * tile_height_, kPaper};
}

void Sheet::paste(int number, const Raster& tile) {
  const int left = number % columns_ * tile_width_;
  const int top = number / columns_ * (tile_height_ + caption_);
  for (int y = 0; y < tile_height_; ++y) {
    for (int x = 0; x < tile_width_; ++x) {
      Vec3 sum;
      for (int k = 0; k < kOversampling * kOversampling; ++k) {
        sum += tile.at(kOversampling * x + k % kOversampling, kOversampling * y + k / kOversampling);
      }
      set(left + x, top + caption_ + tile_height_ - 1 - y, sum / (kOversampling * kOversampling));
    }
  }
  if (caption_ > 0) print(labels_[static_cast<std::size_t>(number)], number);
}

std::string Sheet::png() const { return io::encode_png(rgb_, width_, height_); }

void Sheet::print(std::string text, int number) {
  const int left = number % columns_ * tile_width_ + 4 * zoom_;
  const int top = number / columns_ * (tile_height_ + caption_) + 4 * zoom_;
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
    for (int y = zoom_ * static_cast<int>(quad[0].y); y < zoom_ * static_cast<int>(quad[2].y); ++y) {
      for (int x = zoom_ * static_cast<int>(quad[0].x); x < zoom_ * static_cast<int>(quad[2].x); ++x) {
        set(left + x, top + y, {0.08, 0.08, 0.09});
      }
    }
  }
}

void Sheet::set(int x, int y, const Vec3& color) {
  if (x >= width_ || y >= height_) return;
  const std::size_t at =
      3 * (static_cast<std::size_t>(y) * static_cast<std::size_t>(width_) + static_cast<std::size_t>(x));
  for (int k = 0; k < 3; ++k) {
    rgb_[at + static_cast<std::size_t>(k)] =
        static_cast<std::uint8_t>(std::lround(255 * std::pow(std::clamp(color[k], 0.0, 1.0), 1 / kGamma)));
  }
}

}  // namespace pliant::preview
