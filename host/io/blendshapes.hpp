#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/assets.hpp"

// What all outputs of named shapes share.

namespace pliant::io {

/// The blendshapes of a file.
class StoredShapes {
 public:
  /// None if the path is empty or its format has no such thing. A file that `mesh` was read with is not read
  /// again.
  StoredShapes(const Path& path, const Mesh& mesh);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Writes some of them, as the same offsets from `mesh` that they are from the file's own.
  void copy(std::span<const std::size_t> shapes, const Mesh& mesh, FrameSink& sink) const;

 private:
  Path path_;
  SharedFile file_;
  std::vector<std::string> names_;
};

/// The format's own sink for frames, or one that makes an asset of them.
std::unique_ptr<FrameSink> frame_sink(const Format& format, const SinkRequest& request);

/// Passes frames on to `sink`, with each vertex that is at rest as nearly as its frame can say put exactly
/// there. `mesh` has to outlive it.
std::unique_ptr<FrameSink> exact_at_rest(std::unique_ptr<FrameSink> sink, const Mesh& mesh);

/// The format's sink for the request's blendshapes, which already holds those that are to be kept.
std::unique_ptr<FrameSink> blendshape_sink(const Format& format, SinkRequest request, Notes& notes);

}  // namespace pliant::io
