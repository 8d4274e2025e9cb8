#include "shared/lattice_job.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::kernels::fast {

TableScale fill_table(const LatticeTask& task, std::size_t frame, Float4* table) {
  const std::vector<Vec3>& rest = task.lattice->rest;
  const Vec3* const deformed = task.deformed + frame * rest.size();
  Vec3 mean;
  for (std::size_t c = 0; c < rest.size(); ++c) mean += deformed[c] - rest[c];
  mean = mean / static_cast<double>(rest.size());
  const auto motion = [&](std::size_t c) { return task.to_points * (deformed[c] - rest[c] - mean); };
  double size = 0;
  for (std::size_t c = 0; c < rest.size(); ++c) {
    const Vec3 moved = motion(c);
    size = std::max({size, std::abs(moved.x), std::abs(moved.y), std::abs(moved.z)});
  }
  const double scale = size > 1e-300 ? 1 / size : 0;
  for (const Index c : task.lattice->table_points) {
    *table++ = c == kNoIndex ? Float4{} : padded(scale * motion(c));
  }
  return {task.to_points * mean, size};
}

void add_to_controls(const LatticePull& pull, std::span<const Vec3> entries) {
  const LatticeTables& lattice = *pull.task.lattice;
  const Mat3 back = transpose(pull.task.to_points);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Index c = lattice.table_points[i % lattice.table_points.size()];
    if (c != kNoIndex) {
      pull.by_controls[i / lattice.table_points.size() * lattice.rest.size() + c] += back * entries[i];
    }
  }
}

}  // namespace pliant::kernels::fast
