#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "pliant/frames.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io {

/// Keeps frames in a scratch file beside an output, for a writer that has to go over them several times.
/// Points are kept about their part's own centroid.
class FrameSpool {
 public:
  /// Some of a frame's vertices. Any that are in no part are not kept.
  struct Part {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  FrameSpool(const std::filesystem::path& output, std::vector<Part> parts, Scalar scalar);

  void write(ConstFrameView frames);
  /// After the last frame, and before any is read.
  void finish();
  /// Several threads may read at once.
  void read(std::size_t frame, std::size_t part, std::span<Vec3> positions) const;

 private:
  std::vector<Part> parts_;
  /// The bytes of a coordinate.
  std::size_t width_;
  /// Where each part starts within a frame's bytes, and where the last ends.
  std::vector<std::size_t> offsets_{0};
  OutputFile scratch_;
  std::optional<InputFile> input_;
};

}  // namespace pliant::io
