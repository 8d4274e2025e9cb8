#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include "pliant/asset.hpp"

namespace pliant::io {

/// An open file of a format that has rigs. Clips and blendshapes are decoded only when they are asked for, as
/// most jobs need few, and a baked animation's do not fit in memory together. Threads may share it.
class AssetFile {
 public:
  AssetFile() = default;
  /// For a format that decodes everything at once.
  explicit AssetFile(Asset whole) : outline(std::move(whole)) {}
  AssetFile(const AssetFile&) = delete;
  AssetFile& operator=(const AssetFile&) = delete;
  virtual ~AssetFile() = default;

  /// A format whose curves are no `Track`s samples them at `fps`, or else at the file's own rate.
  [[nodiscard]] Clip clip(std::size_t index, std::optional<double> fps, Notes& notes) const {
    const std::scoped_lock lock(mutex_);
    return read_clip(index, fps, notes);
  }
  [[nodiscard]] Offsets offsets(std::size_t blendshape) const {
    const std::scoped_lock lock(mutex_);
    return read_offsets(blendshape);
  }
  /// Whether a clip has any, which may be quicker to tell than to decode it.
  [[nodiscard]] virtual bool has_keys(std::size_t /*clip*/) const { return true; }
  /// For `Asset::original`. `whole` is what was made of the file, and `places` are the maps that took each
  /// object's vertices there.
  [[nodiscard]] std::shared_ptr<const Original> original(const Asset& whole,
                                                         std::span<const Affine> places) const {
    const std::scoped_lock lock(mutex_);
    return read_original(whole, places);
  }

  /// The asset as the file stores it. Its clips may have only their names and rates; and unless it hides an
  /// object, its blendshapes no offsets. Each object's vertices and normals may be in a space of their own,
  /// but faces wind as they do in the scene.
  Asset outline;
  /// Empty, or for each object what takes its vertices into the scene as they were bound, if the file says.
  std::vector<std::optional<Affine>> bound_at;
  /// Whether the blendshapes are only the frames of a baked animation.
  bool is_baked = false;
  /// Whether the format's exporters add clips in which nothing moves, such as Mixamo's "Take 001".
  bool has_stub_clips = false;
  /// For a GLB that Pliant put into metres, what it did that by.
  std::optional<Mat3> converted_by;

 private:
  virtual Clip read_clip(std::size_t index, std::optional<double> /*fps*/, Notes& /*notes*/) const {
    return outline.clips[index];
  }
  virtual Offsets read_offsets(std::size_t blendshape) const {
    return outline.blendshapes[blendshape].points;
  }
  virtual std::shared_ptr<const Original> read_original(const Asset& /*whole*/,
                                                        std::span<const Affine> /*places*/) const {
    return nullptr;
  }

  mutable std::mutex mutex_;
};

}  // namespace pliant::io
