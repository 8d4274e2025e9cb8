#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/gltf/builder.hpp"
#include "pliant/io.hpp"
#include "skin/skeleton.hpp"

namespace pliant::io::gltf {

/// A run of an output's frames, as one of a GLB's animations.
class ClipWriter {
 public:
  /// One for each of the clips that the options name, or one of all the frames. A name that the file has
  /// already gets a number, with a note.
  static std::vector<ClipWriter> all_of(Builder& builder, const WriteOptions& options, std::size_t frames,
                                        Notes& notes);

  /// Among the output's frames.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// `values` is an accessor with a key for each frame. Returns the channel's index.
  std::size_t add(std::size_t node, const char* path, std::size_t values);
  /// Has another node move as an earlier channel's does.
  void repeat(std::size_t channel, std::size_t node);
  /// `keys` are all the output's frames × the skeleton's joints, and `nodes` are those joints in the file.
  void add_joints(const skinning::Skeleton& skeleton, std::span<const skinning::Key> keys,
                  std::span<const std::size_t> nodes, double step);
  /// `travel` has a translation for each of the output's frames.
  void add_travel(std::size_t node, std::span<const Vec3> travel, double step);
  /// Gives the morph targets of all these nodes the weights in the accessor `values`.
  void add_weights(std::span<const std::size_t> nodes, std::size_t values);
  /// `weights` has `count` for each of the output's frames. `before` are those of targets that come first.
  void add_weights(std::span<const std::size_t> nodes, std::span<const float> weights, std::size_t count,
                   std::span<const double> before = {});
  [[nodiscard]] std::size_t channel_count() const { return json_["channels"].size(); }
  [[nodiscard]] std::size_t node_of(std::size_t channel) const {
    return json_["channels"][channel]["target"]["node"];
  }
  void commit() { builder_.add("animations", std::move(json_)); }

 private:
  ClipWriter(Builder& builder, const std::string& name, std::size_t first, std::size_t frames, double fps);

  Builder& builder_;
  std::size_t first_;
  std::size_t frames_;
  std::size_t times_ = 0;
  Json json_;
};

}  // namespace pliant::io::gltf
