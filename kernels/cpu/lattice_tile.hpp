#pragma once

#include <cstddef>

#include "shared/lattice_job.hpp"

namespace pliant::kernels::cpu {

/// Some of a job's points in some of its frames: one thread's work.
struct LatticeTile {
  /// Enough that scattered points meet others of their cell, and few enough to stay in cache between frames.
  static constexpr std::size_t kPoints = 8192;
  static constexpr std::size_t kFrames = 64;

  const fast::LatticeJob* job = nullptr;
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t first_frame = 0;
  std::size_t end_frame = 0;
};

/// Fills the job's `found`.
void embed_points(const LatticeTile& tile);
LatticeCounts deform_points(const LatticeTile& tile);
/// In all the job's frames. Adds to `entries`, which are frames × the entries of a table, unless that is
/// null. Returns 0 unless some input is not finite.
std::size_t pull_points(const LatticeTile& tile, const LatticePull& pull, Vec3* entries);

}  // namespace pliant::kernels::cpu
