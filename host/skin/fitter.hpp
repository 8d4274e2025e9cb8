#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pliant/io.hpp"
#include "skin/motion.hpp"
#include "skin/wobble.hpp"

namespace pliant::skinning {

/// Fits the motions of one output's meshes as its options ask, and keeps account of their errors.
class Fitter {
 public:
  /// `name` starts messages, and each mesh has `frames`. Throws `BackendUnavailable`.
  Fitter(std::string name, const WriteOptions& options, std::size_t frames);

  /// They share out the frames.
  [[nodiscard]] const std::vector<NamedClip>& clips() const { return clips_; }
  /// What lengths are rounded to, for a mesh that rests here; 0 unless the file is compressed.
  [[nodiscard]] double step_of(std::span<const Vec3> rest) const;
  /// Where to fit a skin to these frames, and pose it.
  Device device_for(const Frames& frames, std::size_t bones);
  /// Fits keys and shapes. Throws `InputError` if their error is past the bound.
  Motion fit(const Armature& armature, const Frames& frames, const Normals* normals, double step,
             const Device& device);

  /// Of all the fits so far.
  [[nodiscard]] const Compaction& compaction() const { return compaction_; }
  [[nodiscard]] Notes notes() const;

 private:
  void watch_between_frames(const Armature& armature, std::span<const Transform> keys, double size);

  std::string name_;
  WriteOptions options_;
  std::size_t frame_count_;
  std::vector<NamedClip> clips_;
  Notes notes_;
  Compaction compaction_;
  /// Of all the errors, each over its own mesh's diagonal.
  double sum_of_squares_ = 0;
  double points_ = 0;
  /// The worst, over its mesh's diagonal.
  Wobble wobble_;
  bool has_shape_for_each_frame_ = false;
};

}  // namespace pliant::skinning
