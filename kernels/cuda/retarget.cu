// Retargeting on CUDA. Neighbouring threads have neighbouring frames, so they walk the same tree without a
// branch between them, read the tables as broadcasts, and read and write each row in whole lines. Keys go up
// once, and only the moments and the channels cross the bus after that.

#include <algorithm>

#include "cuda/conveyor.hpp"
#include "cuda/math.cuh"
#include "shared/retarget_rows.hpp"

namespace pliant::kernels::cuda {
namespace {

#include "shared/retarget_math.inl"

/// A thread walks a whole tree, so small blocks spread a short batch over more multiprocessors.
constexpr unsigned kTreeThreads = 2 * kWarp;

struct FrameRows {
  float* entries;
  std::size_t stride;

  [[nodiscard]] PLIANT_LANE float get(std::size_t row) const { return entries[row * stride]; }
  PLIANT_LANE void set(std::size_t row, float value) const { entries[row * stride] = value; }
};

/// The grid's y is the joint.
__global__ void __launch_bounds__(kBlock, 1) sample_joints(fast::RetargetView view, fast::MotionView motion,
                                                           DeviceSpan<const Moment> moments, float* rows) {
  const std::size_t f = flat_thread();
  if (f < moments.size()) fast::sample_joint(view, motion, blockIdx.y, moments[f], rows + f, moments.size());
}

__global__ void __launch_bounds__(kTreeThreads)
    turn_sources(fast::RetargetView view, std::size_t frames, float* rows) {
  const std::size_t f = flat_thread();
  if (f < frames) turn_source<float>(view, FrameRows{rows + f, frames});
}

/// The grid's y is the target.
__global__ void __launch_bounds__(kTreeThreads)
    pose_targets(fast::RetargetView view, std::size_t frames, float* rows, float* channels) {
  const std::size_t f = flat_thread();
  if (f >= frames) return;
  pose_target<float>(view, view.targets[blockIdx.y], FrameRows{rows + f, frames},
                     FrameRows{channels + f, frames});
}

class Retargeter final : public RetargetEngine {
 public:
  Retargeter(const Execution& execution, const RetargetTables& tables)
      : device_(execution.device),
        joints_(tables.joints),
        soles_(tables.soles),
        steps_(tables.steps),
        places_(tables.places),
        slides_(tables.slides),
        targets_(tables.targets),
        view_(fast::view_of(tables)),
        threads_(execution.threads),
        conveyor_(stream_, threads_) {
    view_.joints = joints_.view().data();
    view_.soles = soles_.view().data();
    view_.steps = steps_.view().data();
    view_.places = places_.view().data();
    view_.slides = slides_.view().data();
    view_.targets = targets_.view().data();
  }

  void load(const MotionTables& motion) override {
    const DeviceScope scope(device_);
    curves_of_joints_ = DeviceArray(motion.curves);
    curves_ = DeviceArray(motion.keys.curves);
    times_ = DeviceArray(motion.keys.times);
    values_ = DeviceArray(motion.keys.values);
  }

  void run(std::span<const Moment> moments, std::span<float> result) override {
    const DeviceScope scope(device_);
    const std::size_t frames = moments.size();
    if (moments_.device.size() < frames) {
      rows_ = DeviceArray<float>(view_.rows() * frames);
      moments_ = Staged<Moment>(frames);
    }
    moments_.upload(moments, stream_);
    float* const rows = rows_.span().data();
    const fast::MotionView motion{curves_of_joints_.view().data(), curves_.view().data(),
                                  times_.view().data(), values_.view().data()};
    launch(sample_joints, dim3(blocks_for(frames, kBlock), static_cast<unsigned>(view_.joint_count)), kBlock,
           0, stream_, view_, motion, moments_.device.view().first(frames), rows);
    const unsigned blocks = blocks_for(frames, kTreeThreads);
    launch(turn_sources, blocks, kTreeThreads, 0, stream_, view_, frames, rows);
    conveyor_.fetch(std::as_writable_bytes(result), [&](std::byte* channels) {
      launch(pose_targets, dim3(blocks, static_cast<unsigned>(targets_.size())), kTreeThreads, 0, stream_,
             view_, frames, rows, reinterpret_cast<float*>(channels));
    });
  }

 private:
  int device_;
  DeviceArray<RetargetTables::Joint> joints_;
  DeviceArray<RetargetTables::Sole> soles_;
  DeviceArray<RetargetTables::Step> steps_;
  DeviceArray<RetargetTables::Place> places_;
  DeviceArray<RetargetTables::Slide> slides_;
  DeviceArray<RetargetTables::Target> targets_;
  fast::RetargetView view_;

  DeviceArray<std::array<Index, 3>> curves_of_joints_;
  DeviceArray<ClipTables::Curve> curves_;
  DeviceArray<double> times_;
  DeviceArray<double> values_;

  Staged<Moment> moments_;
  DeviceArray<float> rows_;
  Stream stream_;
  cpu::Threads threads_;
  Conveyor conveyor_;
};

}  // namespace

std::unique_ptr<RetargetEngine> retarget_engine(const Execution& execution, const RetargetTables& tables) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Retargeter>(execution, tables);
}

}  // namespace pliant::kernels::cuda
