#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "pliant/preview.hpp"
#include "preview/raster.hpp"

// What every preview shares: its view, and the picture that its tiles go into.

namespace pliant::preview {

/// Samples along a pixel's side.
inline constexpr int kOversampling = 2;
inline constexpr double kGamma = 2.2;
inline constexpr Vec3 kPaper{0.93, 0.93, 0.92};

/// Throws `InputError` unless there are 1 to `most` frames, and the options can draw them.
void check_view(const std::filesystem::path& path, std::size_t frames, std::size_t most,
                const PreviewOptions& options);
/// Throws `InputError` unless a sheet of this many frames, with a tile for each subject, can be drawn.
void check_sheet(const std::filesystem::path& path, std::size_t frames, const PreviewOptions& options,
                 std::size_t subjects = 1);

/// Turns the up axis onto y.
Mat3 upright(const PreviewOptions& options);
/// Turns the world so that x runs right, y up and z towards the viewer.
Mat3 view_of(const PreviewOptions& options);

/// Tiles of one size in rows, each under its caption.
class Sheet {
 public:
  /// Sizes are a tile's, in pixels.
  Sheet(int tiles, int columns, int width, int height, const PreviewOptions& options);

  [[nodiscard]] Raster blank_tile() const;
  void paste(int number, const Raster& tile);
  /// In the top left corner of a tile's caption, or of the tile if there are none.
  void print(std::string text, int number);
  [[nodiscard]] std::string png() const;
  [[nodiscard]] std::vector<std::uint8_t> picture() && { return std::move(rgb_); }

 private:
  void set(int x, int y, const Vec3& color);

  std::vector<std::string> labels_;
  int columns_;
  int tile_width_;
  int tile_height_;
  /// Pixels for each of the font's, and in the height of a caption.
  int zoom_;
  int caption_;
  int width_;
  int height_;
  std::vector<std::uint8_t> rgb_;
};

}  // namespace pliant::preview
