#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/error.hpp"
#include "pliant/frames.hpp"
#include "pliant/geometry.hpp"

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr double kDefaultFps = 24;
/// Most frames in one animation.
inline constexpr std::size_t kMaxFrames = 10'000'000;

/// Positions of the same vertices in a number of frames, held in memory as frames × vertices.
class Animation {
 public:
  Animation() = default;
  explicit Animation(std::size_t vertex_count, std::size_t frame_count = 0);

  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }
  [[nodiscard]] std::size_t frame_count() const {
    return vertex_count_ == 0 ? 0 : positions_.size() / vertex_count_;
  }

  [[nodiscard]] std::span<Vec3> frame(std::size_t f) {
    return positions().subspan(f * vertex_count_, vertex_count_);
  }
  [[nodiscard]] std::span<const Vec3> frame(std::size_t f) const {
    return positions().subspan(f * vertex_count_, vertex_count_);
  }
  [[nodiscard]] std::span<Vec3> positions() { return positions_; }
  [[nodiscard]] std::span<const Vec3> positions() const { return positions_; }
  [[nodiscard]] FrameView view() {
    return {positions_.data(), Scalar::kDouble, Place::kHost, frame_count(), vertex_count_};
  }
  [[nodiscard]] ConstFrameView view() const {
    return {positions_.data(), Scalar::kDouble, Place::kHost, frame_count(), vertex_count_};
  }

  /// What is doubtful about frames that a job returned, such as a solve that did not converge.
  /// `write_animation` passes these on among its own.
  [[nodiscard]] const Notes& notes() const { return notes_; }
  [[nodiscard]] Notes& notes() { return notes_; }

  /// Appends a frame. The first frame of a default-constructed animation sets its vertex count.
  void add_frame(std::span<const Vec3> frame);
  void resize(std::size_t frame_count);

 private:
  std::size_t vertex_count_ = 0;
  std::vector<Vec3> positions_;
  Notes notes_;
};

}  // namespace pliant
#pragma GCC visibility pop
