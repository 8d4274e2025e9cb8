#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "pliant/io.hpp"

namespace pliant::io {

/// The times at which a keyframed clip is sampled: from 0 to the first frame at or after its end.
///
/// A loop, whose last pose is its first but for travel, runs from its first key to its last in equal steps
/// instead, as many as come nearest to the rate. A pause or a short step would show in each cycle.
class ClipTimes {
 public:
  /// What it needs to know of a clip.
  struct Span {
    /// Starts notes and errors.
    std::string name;
    /// In seconds.
    double first_key = 0;
    double last_key = 0;
    std::size_t vertex_count = 0;
    std::function<void(double time, std::span<Vec3> positions)> pose_at;
  };

  /// Refuses more than `kMaxFrames`.
  ClipTimes(const Span& clip, double fps);

  [[nodiscard]] std::size_t frame_count() const { return steps_ + 1; }
  /// In seconds.
  [[nodiscard]] double operator[](std::size_t frame) const {
    return start_ + static_cast<double>(frame) / rate_;
  }
  [[nodiscard]] const Notes& notes() const { return notes_; }

 private:
  double start_ = 0;
  double rate_;
  std::size_t steps_ = 0;
  Notes notes_;
};

}  // namespace pliant::io
