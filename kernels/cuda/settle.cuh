#pragma once

#include "cuda/team.cuh"
#include "rigidity_tables.hpp"
#include "shared/settle.hpp"

// Settling faces on a GPU: a warp for each bone and then each cell of each frame, and then a thread for each
// vertex. Frames stay as the caller has them, so a warp's vertices are neighbours in memory.

namespace pliant::kernels::cuda {

/// One batch's frames, and their scratch.
struct FaceFrames {
  PointsIn poses;
  PointsOut results;
  std::size_t count;
  std::size_t source_size;
  std::size_t target_size;
  fast::BoneState* bones;
  double* cells;
};

/// A block is one warp, since a fit takes most of the registers that a thread may have.
static __global__ void __launch_bounds__(kWarp) fit_bones(fast::FaceView face, FaceFrames frames) {
  const std::size_t frame = blockIdx.x / FaceTables::kBones;
  fast::BoneFit fit(face, blockIdx.x % FaceTables::kBones, frames.poses.from(frame * frames.source_size),
                    WarpTeam());
  const fast::BoneState state = fit(frames.results.from(frame * frames.target_size));
  if (threadIdx.x == 0) frames.bones[blockIdx.x] = state;
}

static __global__ void __launch_bounds__(kBlock) measure_cells(fast::FaceView face, FaceFrames frames) {
  const std::size_t warp = flat_thread() / kWarp;
  const std::size_t frame = warp / face.cell_count;
  if (frame >= frames.count) return;
  const double motion = fast::cell_motion(face, static_cast<Index>(warp % face.cell_count),
                                          frames.poses.from(frame * frames.source_size),
                                          frames.bones[frame * FaceTables::kBones].on_source, WarpTeam());
  if (WarpTeam::rank() == 0) frames.cells[warp] = motion;
}

static __global__ void __launch_bounds__(kBlock) settle_vertices(fast::FaceView face, FaceFrames frames) {
  const std::size_t v = flat_thread();
  const std::size_t frame = blockIdx.y;
  if (v >= frames.target_size) return;
  const PointsOut result = frames.results.from(frame * frames.target_size);
  result.set(v, fast::settled(face, v, result[v], frames.bones + frame * FaceTables::kBones,
                              frames.cells + frame * face.cell_count));
}

/// A face's tables on the device.
class FaceLayout {
 public:
  explicit FaceLayout(const FaceTables& tables)
      : tables_(tables),
        samples_(tables.samples),
        cell_offsets_(tables.cell_offsets),
        cell_vertices_(tables.cell_vertices),
        balls_(tables.balls),
        vertices_(tables.vertices) {}

  /// The rest positions are on the device, as x, y, z in turn.
  void settle(DeviceSpan<const double> source, DeviceSpan<const double> target, const FaceFrames& frames,
              const Stream& stream) const {
    const fast::FaceView face{samples_.view().data(),
                              cell_offsets_.view().data(),
                              cell_vertices_.view().data(),
                              balls_.view().data(),
                              vertices_.view().data(),
                              reinterpret_cast<const Vec3*>(source.data()),
                              reinterpret_cast<const Vec3*>(target.data()),
                              tables_.cell_count(),
                              tables_.teeth,
                              tables_.alignment,
                              tables_.size};
    const auto count = static_cast<unsigned>(frames.count);
    launch(fit_bones, count * FaceTables::kBones, kWarp, 0, stream, face, frames);
    launch_flat(measure_cells, frames.count * face.cell_count * kWarp, stream, face, frames);
    launch(settle_vertices, dim3(blocks_for(frames.target_size, kBlock), count), kBlock, 0, stream, face,
           frames);
  }

 private:
  const FaceTables& tables_;
  DeviceArray<FaceTables::Sample> samples_;
  DeviceArray<Index> cell_offsets_;
  DeviceArray<Index> cell_vertices_;
  DeviceArray<Vec3> balls_;
  DeviceArray<FaceTables::Vertex> vertices_;
};

}  // namespace pliant::kernels::cuda
