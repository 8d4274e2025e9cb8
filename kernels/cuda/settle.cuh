#pragma once

#include "cuda/team.cuh"
#include "rigidity_tables.hpp"
#include "shared/settle.hpp"

// Settling faces on a GPU: a warp for each bone of each frame, then a thread for each eye, and then one for
// each vertex. Frames stay as the caller has them, so a warp's vertices are neighbours in memory.

namespace pliant::kernels::cuda {

/// One batch's frames, and their scratch.
struct FaceFrames {
  PointsIn poses;
  PointsOut results;
  std::size_t count;
  std::size_t source_size;
  std::size_t target_size;
  fast::BoneState* bones;
  /// For each station of both eyes.
  fast::LidState* lids;
};

/// A block is one warp, since a fit takes most of the registers that a thread may have.
static __global__ void __launch_bounds__(kWarp) fit_bones(fast::FaceView face, FaceFrames frames) {
  const std::size_t frame = blockIdx.x / FaceTables::kBones;
  fast::BoneFit fit(face, blockIdx.x % FaceTables::kBones, frames.poses.from(frame * frames.source_size),
                    WarpTeam());
  const fast::BoneState state = fit(frames.results.from(frame * frames.target_size));
  if (threadIdx.x == 0) frames.bones[blockIdx.x] = state;
}

static __global__ void __launch_bounds__(kWarp, 1) close_lids(fast::FaceView face, FaceFrames frames) {
  const std::size_t frame = flat_thread() / 2;
  const FaceTables::Eye& eye = face.eyes[flat_thread() % 2];
  if (frame >= frames.count || !eye.has_lids) return;
  fast::PosedFace(face, frames.poses.from(frame * frames.source_size),
                  frames.bones + frame * FaceTables::kBones)
      .close_lids(eye, frames.results.from(frame * frames.target_size),
                  frames.lids + flat_thread() * FaceTables::kStations);
}

static __global__ void __launch_bounds__(kBlock, 1) settle_vertices(fast::FaceView face, FaceFrames frames) {
  const std::size_t v = flat_thread();
  const std::size_t frame = blockIdx.y;
  if (v >= frames.target_size) return;
  const PointsOut result = frames.results.from(frame * frames.target_size);
  const fast::PosedFace posed(face, frames.poses.from(frame * frames.source_size),
                              frames.bones + frame * FaceTables::kBones);
  result.set(v, posed.settled(v, result[v], frames.lids + frame * 2 * FaceTables::kStations));
}

/// A face's tables on the device.
class FaceLayout {
 public:
  explicit FaceLayout(const FaceTables& tables)
      : head_(tables.head),
        samples_(tables.samples),
        terms_(tables.terms),
        eyes_(tables.eyes),
        vertices_(tables.vertices) {}

  /// The rest positions are on the device, as x, y, z in turn.
  void settle(DeviceSpan<const double> source, DeviceSpan<const double> target, const FaceFrames& frames,
              const Stream& stream) const {
    const fast::FaceView face{samples_.view().data(),
                              terms_.view().data(),
                              eyes_.view().data(),
                              vertices_.view().data(),
                              reinterpret_cast<const Vec3*>(source.data()),
                              reinterpret_cast<const Vec3*>(target.data()),
                              head_};
    const auto count = static_cast<unsigned>(frames.count);
    launch(fit_bones, count * FaceTables::kBones, kWarp, 0, stream, face, frames);
    launch(close_lids, blocks_for(2 * frames.count, kWarp), kWarp, 0, stream, face, frames);
    launch(settle_vertices, dim3(blocks_for(frames.target_size, kBlock), count), kBlock, 0, stream, face,
           frames);
  }

 private:
  FaceTables::Head head_;
  DeviceArray<FaceTables::Sample> samples_;
  DeviceArray<FaceTables::Term> terms_;
  DeviceArray<FaceTables::Eye> eyes_;
  DeviceArray<FaceTables::Vertex> vertices_;
};

}  // namespace pliant::kernels::cuda
