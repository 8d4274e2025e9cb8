// Retargeting on CUDA. Neighbouring threads have neighbouring frames, so they walk the same tree without a
// branch between them, read the tables as broadcasts, and read and write each row in whole lines. Keys go up
// once, and only the moments and the channels cross the bus after that.

#include <algorithm>

#include "cuda/contact.cuh"
#include "cuda/conveyor.hpp"
#include "cuda/math.cuh"
#include "shared/retarget_rows.hpp"

namespace pliant::kernels::cuda {
namespace {

// clang-format off
#include "shared/row_math.inl"
#include "shared/retarget_math.inl"
// clang-format on

/// A thread walks a whole tree, so small blocks spread a short batch over more multiprocessors.
constexpr unsigned kTreeThreads = 2 * kWarp;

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

/// The grid's y is the target. `moves` may be null.
__global__ void __launch_bounds__(kTreeThreads)
    pose_targets(fast::RetargetView view, std::size_t frames, float* rows, float* moves, float* channels) {
  const std::size_t f = flat_thread();
  if (f >= frames) return;
  pose_target<float>(view, view.targets[blockIdx.y], FrameRows{rows + f, frames},
                     FrameRows{(moves == nullptr ? rows : moves) + f, frames}, moves != nullptr,
                     FrameRows{channels + f, frames});
}

__global__ void __launch_bounds__(kTreeThreads)
    survey_frames(fast::RetargetView view, std::size_t frames, float* rows, float* result) {
  const std::size_t f = flat_thread();
  if (f < frames) survey_soles<float>(view, FrameRows{rows + f, frames}, FrameRows{result + f, frames});
}

/// The grid's y is the point.
__global__ void __launch_bounds__(kTreeThreads)
    attach_points(fast::RetargetView view, std::size_t frames, float* rows, Index side, float* points) {
  const std::size_t f = flat_thread();
  if (f >= frames) return;
  put(FrameRows{points + f, frames}, fast::ContactView::point(blockIdx.y),
      attached_point<float>(view, side, blockIdx.y, FrameRows{rows + f, frames}));
}

class Retargeter final : public RetargetEngine {
 public:
  Retargeter(const Execution& execution, const RetargetTables& tables)
      : device_(execution.device),
        joints_(tables.joints),
        steps_(tables.steps),
        places_(tables.places),
        slides_(tables.slides),
        targets_(tables.targets),
        attachment_starts_(tables.attachment_starts),
        attachments_(tables.attachments),
        view_(fast::view_of(tables)),
        layout_(tables.contact),
        contact_(layout_),
        threads_(execution.threads),
        conveyor_(stream_, threads_) {
    view_.joints = joints_.view().data();
    view_.attachment_starts = attachment_starts_.view().data();
    view_.attachments = attachments_.view().data();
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

  void survey(std::span<const Moment> moments, std::span<float> result) override {
    const DeviceScope scope(device_);
    pose(moments);
    conveyor_.fetch(result, [&](float* rows) { each(survey_frames, moments.size(), 1, rows); });
  }

  void run(std::span<const Moment> moments, const ContactCues& cues, std::span<float> result) override {
    const DeviceScope scope(device_);
    const std::size_t frames = moments.size();
    const fast::ContactView& contact = layout_.view();
    if (contact.hinge_count > 0) contact_.reserve(frames);
    pose(moments);
    if (contact.hinge_count > 0) {
      each(attach_points, frames, contact.source_points, Index{0}, contact_.source_points());
      each(attach_points, frames, contact.target_points, Index{1}, contact_.target_points());
      contact_.solve(frames, cues, stream_);
      each(pose_targets, frames, 1, contact_.moves(frames), channels_.span().data());
    }
    conveyor_.download(channels_.view().first(result.size()), result);
  }

 private:
  /// A thread for each frame and item.
  template <class Kernel, class... More>
  void each(Kernel kernel, std::size_t frames, std::size_t items, More... more) {
    launch(kernel, dim3(blocks_for(frames, kTreeThreads), static_cast<unsigned>(items)), kTreeThreads, 0,
           stream_, view_, frames, rows_.span().data(), more...);
  }

  /// Without contact.
  void pose(std::span<const Moment> moments) {
    const std::size_t frames = moments.size();
    if (moments_.device.size() < frames) {
      rows_ = DeviceArray<float>(view_.rows() * frames);
      channels_ = DeviceArray<float>(view_.channel_count * frames);
      moments_ = Staged<Moment>(frames);
    }
    moments_.upload(moments, stream_);
    const fast::MotionView motion{curves_of_joints_.view().data(), curves_.view().data(),
                                  times_.view().data(), values_.view().data()};
    launch(sample_joints, dim3(blocks_for(frames, kBlock), static_cast<unsigned>(view_.joint_count)), kBlock,
           0, stream_, view_, motion, moments_.device.view().first(frames), rows_.span().data());
    each(turn_sources, frames, 1);
    each(pose_targets, frames, targets_.size(), static_cast<float*>(nullptr), channels_.span().data());
  }

  int device_;
  DeviceArray<RetargetTables::Joint> joints_;
  DeviceArray<RetargetTables::Step> steps_;
  DeviceArray<RetargetTables::Place> places_;
  DeviceArray<RetargetTables::Slide> slides_;
  DeviceArray<RetargetTables::Target> targets_;
  DeviceArray<Index> attachment_starts_;
  DeviceArray<RetargetTables::Attachment> attachments_;
  fast::RetargetView view_;
  ContactLayout layout_;
  Contact contact_;

  DeviceArray<std::array<Index, 3>> curves_of_joints_;
  DeviceArray<ClipTables::Curve> curves_;
  DeviceArray<double> times_;
  DeviceArray<double> values_;

  Staged<Moment> moments_;
  DeviceArray<float> rows_;
  DeviceArray<float> channels_;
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
