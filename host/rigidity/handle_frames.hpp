#pragma once

#include <cstddef>
#include <vector>

#include "pliant/animation.hpp"
#include "rigidity.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// One target's handle positions for a call: none (at rest), one frame for all, or one for each.
class HandleFrames {
 public:
  /// `positions` may be null, and has to outlive this. Throws `InputError` for a position that cannot be,
  /// and counts its frame from `first`.
  HandleFrames(const Plan& plan, const Animation* positions, std::size_t first);

  /// The frames' motion in the solve's coordinates, valid until `storage` changes.
  kernels::HandleMotion motion(std::size_t first, std::size_t count, std::vector<Vec3>& storage) const;
  /// Puts the handles at the very numbers given, which the solve meets only to float precision.
  void impose(std::size_t frame, kernels::PointsOut vertices) const;
  /// The positions in one frame alone.
  [[nodiscard]] Animation at(std::size_t frame) const;

 private:
  [[nodiscard]] const Vec3& position(std::size_t frame, std::size_t handle) const;
  [[nodiscard]] Vec3 displacement(std::size_t frame, std::size_t handle) const;

  const Plan& plan_;
  const std::vector<Index>& vertices_ = plan_.options.handles;
  const Animation* positions_ = nullptr;
};

}  // namespace pliant::rigidity
