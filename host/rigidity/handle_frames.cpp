#include "rigidity/handle_frames.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pliant::rigidity {

HandleFrames::HandleFrames(const Plan& plan, const Animation* positions, std::size_t first) : plan_(plan) {
  if (positions == nullptr || positions->frame_count() == 0) return;
  const std::span<const Vec3> all = positions->positions();
  if (const auto bad = std::find_if_not(all.begin(), all.end(), is_finite); bad != all.end()) {
    const auto at = static_cast<std::size_t>(bad - all.begin());
    fail("{}: the handle on vertex {} is NaN or infinite in frame {}", plan.target_name,
         vertices_[at % vertices_.size()], first + at / vertices_.size());
  }
  positions_ = positions;
  for (std::size_t f = 0; f < positions->frame_count(); ++f) {
    for (const auto& [a, b] : plan.joined_handles) {
      if (norm(displacement(f, a) - displacement(f, b)) <= 1e-4 * plan.target.diagonal) continue;
      if (vertices_[a] == vertices_[b]) {
        fail("{}: vertex {} is a handle twice, with different positions", plan.target_name, vertices_[a]);
      }
      fail(
          "{}: the handles on vertices {} and {} are joined by a seam, but are moved apart; move them "
          "alike, or use --weld none",
          plan.target_name, vertices_[a], vertices_[b]);
    }
  }
}

kernels::HandleMotion HandleFrames::motion(std::size_t first, std::size_t count,
                                           std::vector<Vec3>& storage) const {
  const std::size_t rows = plan_.handle_sources.size();
  if (rows == 0) return {};
  storage.resize(count * (rows + 1));
  const std::span travel = std::span(storage).last(count);
  const Mat3 to_solve = transpose(plan_.target.orientation);
  for (std::size_t f = 0; f < count; ++f) {
    travel[f] = displacement(first + f, plan_.handle_sources[0]);
    for (std::size_t row = 0; row < rows; ++row) {
      storage[f * rows + row] =
          to_solve * (displacement(first + f, plan_.handle_sources[row]) - travel[f]) / plan_.target.diagonal;
    }
  }
  return {std::span(storage).first(count * rows), travel};
}

void HandleFrames::impose(std::size_t frame, kernels::PointsOut vertices) const {
  for (std::size_t h = 0; h < vertices_.size(); ++h) vertices.set(vertices_[h], position(frame, h));
}

Animation HandleFrames::at(std::size_t frame) const {
  Animation one(vertices_.size(), 1);
  for (std::size_t h = 0; h < vertices_.size(); ++h) one.frame(0)[h] = position(frame, h);
  return one;
}

const Vec3& HandleFrames::position(std::size_t frame, std::size_t handle) const {
  if (positions_ == nullptr) return plan_.target.rest[vertices_[handle]];
  return positions_->frame(std::min(frame, positions_->frame_count() - 1))[handle];
}

Vec3 HandleFrames::displacement(std::size_t frame, std::size_t handle) const {
  return position(frame, handle) - plan_.target.rest[vertices_[handle]];
}

}  // namespace pliant::rigidity
