#pragma once

#include <algorithm>
#include <filesystem>

#include "preview/painter.hpp"

namespace pliant::preview {

/// One subject of a picture, with a camera that fits all its frames. The subject has to outlive it.
class Panel {
 public:
  /// Reads and checks every frame. `path` is the picture's.
  Panel(const std::filesystem::path& path, const PreviewSubject& subject, PreviewOptions options,
        Notes& notes);
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;
  ~Panel() = default;

  /// In pixels. A wider or higher tile keeps its scale and its middle.
  [[nodiscard]] int width() const { return camera_.width; }
  [[nodiscard]] int height() const { return camera_.height; }
  void widen(int width, int height) {
    camera_.width = width;
    camera_.height = height;
  }

  /// Past the subject's end, these give its last frame. Only `draw` may run on several threads.
  [[nodiscard]] PreviewFrame read(std::size_t number) const { return subject_.frame_at(held(number)); }
  [[nodiscard]] Raster draw(std::size_t number, const PreviewFrame& frame) const {
    return painter_.draw(held(number), frame);
  }

 private:
  [[nodiscard]] std::size_t held(std::size_t number) const {
    return std::min(number, subject_.frame_count - 1);
  }

  const PreviewSubject& subject_;
  PreviewOptions options_;
  Camera camera_;
  Painter painter_;
};

}  // namespace pliant::preview
