#include "pliant/animation.hpp"

#include "core/fail.hpp"
#include "pliant/mesh.hpp"

namespace pliant {

std::size_t whole_frames(std::size_t coordinates, std::size_t vertices) {
  if (vertices == 0 ? coordinates != 0 : coordinates % (3 * vertices) != 0) {
    fail("{} coordinates are no whole number of frames of {}", coordinates, counted_vertices(vertices));
  }
  return vertices == 0 ? 0 : coordinates / (3 * vertices);
}

Animation::Animation(std::size_t vertex_count, std::size_t frame_count) : vertex_count_(vertex_count) {
  if (vertex_count > kMaxVertices) fail("{} vertices are past the limit of {}", vertex_count, kMaxVertices);
  resize(frame_count);
}

void Animation::add_frame(std::span<const Vec3> frame) {
  if (vertex_count_ == 0) vertex_count_ = frame.size();
  if (frame.size() != vertex_count_) {
    fail("frame {} has {} vertices, but the animation has {}", frame_count(), frame.size(), vertex_count_);
  }
  // The frame may be one of this animation's own, which growing would move.
  const std::vector<Vec3> copy(frame.begin(), frame.end());
  positions_.insert(positions_.end(), copy.begin(), copy.end());
}

void Animation::resize(std::size_t frame_count) {
  if (frame_count > kMaxFrames) fail("{} frames are past the limit of {}", frame_count, kMaxFrames);
  positions_.resize(frame_count * vertex_count_);
}

}  // namespace pliant
