#pragma once

#include <array>

#include "rigidity_tables.hpp"
#include "shared/ground.hpp"

namespace pliant::kernels::cpu {

/// Stands `count` solved frames on the floor, in place.
inline void ground(const SourceTables& source, const TargetTables& target, PointsIn poses, std::size_t count,
                   PointsOut frames) {
  const fast::GroundView view(target.ground, target.ground.probes.data(), target.ground.vertices.data());
  std::array<fast::FootState, fast::kShifts> feet{};
  std::array<Vec3, fast::kShifts> shifts;
  for (std::size_t f = 0; f < count; ++f) {
    const PointsOut frame = frames.from(f * target.rest.size());
    fast::find_shifts(view, poses.from(f * source.rest.size()), frame, feet.data(), shifts.data(),
                      fast::Alone());
    frame.visit([&](auto points) {
      for (std::size_t v = 0; v < target.rest.size(); ++v) {
        points.set(v, fast::grounded(view, v, points[v], shifts.data()));
      }
    });
  }
}

}  // namespace pliant::kernels::cpu
