#pragma once

#include <span>

#include "contact_tables.hpp"

namespace pliant::kernels::cpu {

/// Differentiates the correction of one solved frame. `cotangent` comes as the gradient by the corrected
/// frame, and leaves as that by the solved one. That by the source's pose is added to `by_pose`.
void pull_contact(const SurfaceContact& surface, std::span<const Vec3> pose, std::span<const Vec3> solved,
                  std::span<Vec3> cotangent, std::span<Vec3> by_pose);

}  // namespace pliant::kernels::cpu
