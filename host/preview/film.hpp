#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pliant/io.hpp"

namespace pliant::preview {

/// Rows of red, green and blue, top first.
using Picture = std::vector<std::uint8_t>;

struct FilmShape {
  int width = 0;
  int height = 0;
  double fps = 0;
  std::size_t start_frame = 0;
};

/// Takes a film's pictures in order. Nothing appears under the final name until `commit`.
class FilmSink {
 public:
  virtual ~FilmSink() = default;

  /// Whether `study` has to come first, with some pictures from all through the film.
  [[nodiscard]] virtual bool studies() const { return false; }
  virtual void study(std::span<const Picture> /*samples*/) {}
  virtual void write(const Picture& picture) = 0;
  virtual Notes commit() = 0;
};

/// Whether the name is that of a GIF, an MP4 or numbered PNGs.
bool is_film(const std::filesystem::path& path);
std::unique_ptr<FilmSink> open_film(const std::filesystem::path& path, const FilmShape& shape);

std::unique_ptr<FilmSink> open_gif(const std::filesystem::path& path, const FilmShape& shape);
std::unique_ptr<FilmSink> open_mp4(const std::filesystem::path& path, const FilmShape& shape);

}  // namespace pliant::preview
