#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "io/formats.hpp"
#include "io/frame_spool.hpp"
#include "io/gltf/builder.hpp"
#include "skin/motion.hpp"
#include "skin/wobble.hpp"

namespace pliant::io::gltf {

/// What the forms of GLB that are fitted to their frames share. They keep the frames until all have come.
class CompactSink : public FrameSink {
 public:
  [[nodiscard]] Scalar scalar() const final { return scalar_; }
  void write(ConstFrameView frames) final { spool_.write(frames); }
  Notes commit() final;
  [[nodiscard]] std::optional<Compaction> compaction() const final { return compaction_; }

 protected:
  CompactSink(const SinkRequest& request, std::vector<FrameSpool::Part> parts);

  [[nodiscard]] const WriteOptions& options() const { return options_; }
  [[nodiscard]] std::size_t frame_count() const { return frame_count_; }
  [[nodiscard]] const FrameSpool& spool() const { return spool_; }
  [[nodiscard]] Builder& builder() { return builder_; }
  [[nodiscard]] Notes& notes() { return notes_; }

  /// What lengths are rounded to, for a mesh that rests here; 0 unless the file is compressed.
  [[nodiscard]] double step_of(std::span<const Vec3> rest) const;
  /// Where to fit a skin to so many frames, and pose it.
  Device device_for(std::size_t vertices, std::size_t bones, std::size_t frames);
  /// Fits keys and shapes, and counts their error towards the file's. Throws `InputError` if it is past the
  /// bound.
  skinning::Motion fit(const skinning::Skeleton& skeleton, const skinning::Frames& frames,
                       const Normals* normals, double step, const Device& device);

 private:
  /// Adds everything to the builder.
  virtual void build() = 0;
  void watch_between_frames(const skinning::Skeleton& skeleton, std::span<const skinning::Key> keys,
                            double size);

  WriteOptions options_;
  std::size_t frame_count_;
  Scalar scalar_;
  Builder builder_;
  FrameSpool spool_;
  Notes notes_;
  Compaction compaction_;
  /// Of all the errors, each over its own mesh's diagonal.
  double sum_of_squares_ = 0;
  double points_ = 0;
  /// The worst, over its mesh's diagonal.
  skinning::Wobble wobble_;
  bool has_shape_for_each_frame_ = false;
};

}  // namespace pliant::io::gltf
