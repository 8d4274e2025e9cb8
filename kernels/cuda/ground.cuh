#pragma once

#include "cuda/team.cuh"
#include "shared/ground.hpp"

// Grounding on a GPU: a warp for each frame, with a lane for each probe, and then a thread for each vertex.

namespace pliant::kernels::cuda {

/// One batch's frames, and their scratch.
struct GroundFrames {
  PointsIn poses;
  PointsOut results;
  std::size_t count;
  std::size_t source_size;
  std::size_t target_size;
  fast::FootState* feet;
  Vec3* shifts;
};

static __global__ void __launch_bounds__(kWarp) shift_feet(fast::GroundView ground, GroundFrames frames) {
  const std::size_t frame = blockIdx.x;
  fast::find_shifts(ground, frames.poses.from(frame * frames.source_size),
                    frames.results.from(frame * frames.target_size), frames.feet + frame * fast::kShifts,
                    frames.shifts + frame * fast::kShifts, WarpTeam());
}

static __global__ void __launch_bounds__(kBlock)
    ground_vertices(fast::GroundView ground, GroundFrames frames) {
  const std::size_t v = flat_thread();
  const std::size_t frame = blockIdx.y;
  if (v >= frames.target_size) return;
  const PointsOut result = frames.results.from(frame * frames.target_size);
  result.set(v, fast::grounded(ground, v, result[v], frames.shifts + frame * fast::kShifts));
}

/// The tables on the device.
class GroundLayout {
 public:
  explicit GroundLayout(const GroundTables& tables)
      : tables_(tables), probes_(tables.probes), vertices_(tables.vertices) {}

  void ground(const GroundFrames& frames, const Stream& stream) const {
    const fast::GroundView view(tables_, probes_.view().data(), vertices_.view().data());
    const auto count = static_cast<unsigned>(frames.count);
    launch(shift_feet, count, kWarp, 0, stream, view, frames);
    launch(ground_vertices, dim3(blocks_for(frames.target_size, kBlock), count), kBlock, 0, stream, view,
           frames);
  }

 private:
  const GroundTables& tables_;
  DeviceArray<GroundTables::Probe> probes_;
  DeviceArray<GroundTables::Vertex> vertices_;
};

}  // namespace pliant::kernels::cuda
