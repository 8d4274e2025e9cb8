#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "blend.hpp"

namespace pliant::kernels::fast {

/// Some points of one blend task: the work of a thread on the CPU, or of a block on a GPU.
struct BlendRun {
  std::size_t task;
  std::size_t first;
  std::size_t count;
  /// Where its first point goes in the result.
  std::size_t entry;
};

inline std::vector<BlendRun> runs_of(std::span<const BlendTask> tasks, std::size_t most) {
  std::vector<BlendRun> runs;
  for (std::size_t t = 0, entry = 0; t < tasks.size(); entry += tasks[t++].count) {
    for (std::size_t first = 0; first < tasks[t].count; first += most) {
      runs.push_back({t, first, std::min(most, tasks[t].count - first), entry + first});
    }
  }
  return runs;
}

/// In double, as a scene may lie far from the origin. It is exact at shares of 0 and 1.
constexpr Vec3 blended(const BlendTask& task, std::size_t i) {
  const Vec3 from = task.from_motion(task.from[i]);
  const double share = task.delays ? task.pace(task.share, task.delays[i].x) : task.share;
  return task.to ? (1 - share) * from + share * task.to_motion(task.to[i]) : from;
}

}  // namespace pliant::kernels::fast
