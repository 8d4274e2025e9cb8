// Cuts frames into batches, and runs them on a backend's workers.

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "interrupt.hpp"
#include "pliant/transfer.hpp"
#include "rigidity/iteration.hpp"

namespace pliant {
namespace {

using rigidity::Plan;
using Plans = std::vector<std::shared_ptr<const Plan>>;

bool same_source(const kernels::SourceTables& a, const kernels::SourceTables& b) {
  const auto same_face = [](const auto& x, const auto& y) { return x.vertices == y.vertices; };
  return a.rest == b.rest && a.diagonal == b.diagonal &&
         std::equal(a.faces.begin(), a.faces.end(), b.faces.begin(), b.faces.end(), same_face);
}

kernels::TargetList targets_of(const Plans& plans) {
  if (plans.empty()) fail("a workspace needs at least one transfer");
  kernels::TargetList targets;
  for (const auto& plan : plans) {
    if (!same_source(plan->source, plans[0]->source)) {
      fail("{} and {} have different sources, so they cannot share a workspace", plans[0]->target_name,
           plan->target_name);
    }
    targets.push_back(&plan->target);
  }
  return targets;
}

/// One target's handle positions for a call: none (at rest), one frame for all, or one for each.
class HandleFrames {
 public:
  HandleFrames(const Plan& plan, const Animation* positions, std::size_t frame_count) : plan_(plan) {
    if (positions == nullptr || positions->frame_count() == 0) return;
    if (positions->vertex_count() != plan.handles.size() ||
        (positions->frame_count() != 1 && positions->frame_count() != frame_count)) {
      fail("{}: got {} of {} handle positions, but there are {} and {}", plan.target_name,
           counted(positions->frame_count(), "frame"), positions->vertex_count(),
           counted(plan.handles.size(), "handle"), counted(frame_count, "pose"));
    }
    const std::span<const Vec3> all = positions->positions();
    if (const auto bad = std::find_if_not(all.begin(), all.end(), is_finite); bad != all.end()) {
      const auto at = static_cast<std::size_t>(bad - all.begin());
      fail("{}: the handle on vertex {} is NaN or infinite in frame {}", plan.target_name,
           plan.handles[at % plan.handles.size()], at / plan.handles.size());
    }
    positions_ = positions;
    for (std::size_t f = 0; f < positions->frame_count(); ++f) {
      for (const auto& [a, b] : plan.joined_handles) {
        if (norm(displacement(f, a) - displacement(f, b)) <= 1e-4 * plan.target.diagonal) continue;
        fail(
            "{}: the handles on vertices {} and {} are joined by a seam, but are moved apart; move them "
            "alike, or use --weld none",
            plan.target_name, plan.handles[a], plan.handles[b]);
      }
    }
  }

  /// The frames' motion in the solve's coordinates, valid until the next call.
  kernels::HandleMotion motion(std::size_t first, std::size_t count, std::vector<Vec3>& storage) const {
    const std::size_t rows = plan_.handle_sources.size();
    if (rows == 0) return {};
    storage.resize(count * (rows + 1));
    const std::span travel = std::span(storage).last(count);
    const Mat3 to_solve = transpose(plan_.target.orientation);
    for (std::size_t f = 0; f < count; ++f) {
      travel[f] = displacement(first + f, 0);
      for (std::size_t row = 0; row < rows; ++row) {
        storage[f * rows + row] = to_solve *
                                  (displacement(first + f, plan_.handle_sources[row]) - travel[f]) /
                                  plan_.target.diagonal;
      }
    }
    return {std::span(storage).first(count * rows), travel};
  }

  /// Puts the handles at the very numbers given, which the solve meets only to float precision.
  void impose(std::size_t frame, Vec3* vertices) const {
    for (std::size_t h = 0; h < plan_.handles.size(); ++h) vertices[plan_.handles[h]] = position(frame, h);
  }

 private:
  [[nodiscard]] const Vec3& position(std::size_t frame, std::size_t handle) const {
    if (positions_ == nullptr) return plan_.target.rest[plan_.handles[handle]];
    return positions_->frame(std::min(frame, positions_->frame_count() - 1))[handle];
  }
  [[nodiscard]] Vec3 displacement(std::size_t frame, std::size_t handle) const {
    return position(frame, handle) - plan_.target.rest[plan_.handles[handle]];
  }

  const Plan& plan_;
  const Animation* positions_ = nullptr;
};

template <class T>
T* advanced(T* pointer, std::size_t count) {
  return pointer == nullptr ? nullptr : pointer + count;
}

}  // namespace

class TransferWorkspace::State {
 public:
  using Reports = std::vector<std::vector<FrameReport>>;

  State(Plans plans, const Execution& execution)
      : plans_(std::move(plans)), device_(execution), engine_(upload(device_, plans_)) {
    // The host holds each frame's pose and results; they count against the same memory.
    frame_bytes_ = plans_[0]->source.rest.size() * sizeof(Vec3);
    for (const auto& plan : plans_) frame_bytes_ += plan->target.rest.size() * sizeof(Vec3);
    const std::size_t affordable = device_.memory() / (engine_->frame_bytes() + frame_bytes_);
    capacities_ = engine_->capacities();
    std::erase_if(capacities_, [&, smallest = capacities_[0]](std::size_t capacity) {
      // Wider lanes gain more than more threads do, but a GPU needs a second batch to hide its copies.
      const std::size_t overlap = backend() == Backend::kCuda ? device_.concurrency() : 1;
      return capacity > smallest && capacity * overlap > affordable;
    });
    concurrency_ = std::clamp<std::size_t>(affordable / capacities_.back(), 1, device_.concurrency());
    if (concurrency_ > 1) arena_.initialize(static_cast<int>(concurrency_));
  }

  [[nodiscard]] Backend backend() const { return device_.backend(); }
  [[nodiscard]] const Plans& plans() const { return plans_; }

  [[nodiscard]] std::size_t chunk_frames() const {
    // A few batches for each worker even out their iteration counts; more would only take memory.
    const std::size_t in_flight = concurrency_ * capacities_.back();
    const std::size_t spare =
        device_.memory() - std::min(device_.memory(), in_flight * engine_->frame_bytes());
    return in_flight * std::clamp<std::size_t>(spare / (in_flight * frame_bytes_), 1, 4);
  }

  void check_poses(std::size_t vertex_count) const {
    if (vertex_count == plans_[0]->source.rest.size()) return;
    fail("the poses have {}, but {} has {}", counted_vertices(vertex_count), plans_[0]->source_name,
         plans_[0]->source.rest.size());
  }

  /// `fits(target, vertices)` says whether that output has the right size.
  template <class Fits>
  void check_outputs(std::size_t count, std::size_t frames, const Fits& fits) const {
    if (count != plans_.size()) {
      fail("got {}, but the workspace has {}", counted(count, "output"), counted(plans_.size(), "target"));
    }
    for (std::size_t t = 0; t < count; ++t) {
      const std::size_t vertices = plans_[t]->target.rest.size();
      if (!fits(t, vertices)) {
        fail("output {} must hold {} of {}", t, counted(frames, "frame"), counted_vertices(vertices));
      }
    }
  }

  Reports run(const kernels::PoseBuffer& poses, std::span<const kernels::ResultBuffer> results,
              std::span<const Animation> handles) {
    if (!handles.empty() && handles.size() != plans_.size()) {
      fail("got handle positions for {}, but the workspace has {}", counted(handles.size(), "target"),
           plans_.size());
    }
    Call call{poses, results, {}, Reports(plans_.size(), std::vector<FrameReport>(poses.frames))};
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      call.handles.emplace_back(*plans_[t], handles.empty() ? nullptr : &handles[t], poses.frames);
    }
    if (poses.frames == 0) return std::move(call.reports);
    prepare_workers(poses.frames);

    // Batches are handed out in order, so the error that is reported is always the earliest frame's.
    const std::size_t batches = (poses.frames + capacity_ - 1) / capacity_;
    std::vector<std::exception_ptr> errors(batches);
    std::atomic<std::size_t> next = 0;
    const auto work = [&, interrupt = InterruptScope::current()](std::size_t w) {
      const InterruptScope shared(interrupt);
      for (std::size_t batch = next++; batch < batches; batch = next++) {
        try {
          const std::shared_ptr<void> scope = engine_->enter_thread();
          if (!workers_[w]) workers_[w] = engine_->make_worker(capacity_);
          run_batch(*workers_[w], batch * capacity_, call);
        } catch (...) {
          errors[batch] = std::current_exception();
          next = batches;
        }
      }
    };
    if (const std::size_t threads = std::min(concurrency_, batches); threads == 1) {
      work(0);
    } else {
      arena_.execute([&] { tbb::parallel_for(std::size_t{0}, threads, work); });
    }
    for (const std::exception_ptr& error : errors) {
      if (!error) continue;
      workers_.clear();
      std::rethrow_exception(error);
    }
    return std::move(call.reports);
  }

  bool record_history = false;

 private:
  struct Call {
    kernels::PoseBuffer poses;
    std::span<const kernels::ResultBuffer> results;
    std::vector<HandleFrames> handles;
    Reports reports;
  };

  static std::unique_ptr<kernels::RigidityEngine> upload(const Device& device, const Plans& plans) {
    const kernels::TargetList targets = targets_of(plans);
    return device.upload(plans[0]->source, targets);
  }

  /// Workers only ever grow, so a short last chunk reuses the ones it finds.
  void prepare_workers(std::size_t frames) {
    const auto fitting = std::lower_bound(capacities_.begin(), capacities_.end() - 1, frames);
    if (*fitting > capacity_) workers_.clear();
    capacity_ = std::max(capacity_, *fitting);
    workers_.resize(concurrency_);
  }

  void run_batch(kernels::RigidityWorker& worker, std::size_t first, Call& call) const {
    const std::size_t count = std::min(capacity_, call.poses.frames - first);
    const std::size_t source_size = plans_[0]->source.rest.size();
    const kernels::PoseBuffer poses{advanced(call.poses.host, first * source_size),
                                    advanced(call.poses.device, first * source_size * 3), count,
                                    call.poses.producer};
    worker.load(poses);
    std::vector<Vec3> storage;
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      const Plan& plan = *plans_[t];
      const std::size_t size = plan.target.rest.size();
      const kernels::ResultBuffer result{advanced(call.results[t].host, first * size),
                                         advanced(call.results[t].device, first * size * 3)};
      const std::size_t good =
          rigidity::solve_batch(plan, worker.target(t), call.handles[t].motion(first, count, storage), result,
                                record_history, std::span(call.reports[t]).subspan(first, count));
      if (good < count) explain_failure(plan, call.poses, first + good);
      for (std::size_t f = 0; result.host != nullptr && f < count; ++f) {
        call.handles[t].impose(first + f, result.host + f * size);
      }
    }
  }

  [[noreturn]] static void explain_failure(const Plan& plan, const kernels::PoseBuffer& poses,
                                           std::size_t frame) {
    const std::size_t size = plan.source.rest.size();
    for (std::size_t v = 0; poses.host != nullptr && v < size; ++v) {
      if (!is_finite(poses.host[frame * size + v])) fail("pose {}: vertex {} is NaN or infinite", frame, v);
    }
    fail<SolveError>(
        "{}: the result for pose {} is not finite; that pose or its handles hold a NaN, or are far too large",
        plan.target_name, frame);
  }

  Plans plans_;
  Device device_;
  std::unique_ptr<kernels::RigidityEngine> engine_;
  std::size_t frame_bytes_ = 0;
  /// Those that the memory allows.
  std::vector<std::size_t> capacities_;
  std::size_t concurrency_ = 1;
  tbb::task_arena arena_;
  std::size_t capacity_ = 0;
  std::vector<std::unique_ptr<kernels::RigidityWorker>> workers_;
};

TransferWorkspace::TransferWorkspace(const Transfer& transfer, const Execution& execution)
    : TransferWorkspace(std::span(&transfer, 1), execution) {}

TransferWorkspace::TransferWorkspace(std::span<const Transfer> transfers, const Execution& execution) {
  Plans plans;
  for (const Transfer& transfer : transfers) plans.push_back(transfer.plan_);
  state_ = std::make_unique<State>(std::move(plans), execution);
}

TransferWorkspace::TransferWorkspace(TransferWorkspace&&) noexcept = default;
TransferWorkspace& TransferWorkspace::operator=(TransferWorkspace&&) noexcept = default;
TransferWorkspace::~TransferWorkspace() = default;

Backend TransferWorkspace::backend() const { return state_->backend(); }
std::size_t TransferWorkspace::chunk_frames() const { return state_->chunk_frames(); }
void TransferWorkspace::record_history(bool record) { state_->record_history = record; }

std::vector<TransferResult> TransferWorkspace::apply(const Animation& poses,
                                                     std::span<const Animation> handles) {
  std::vector<TransferResult> results;
  apply(poses, results, handles);
  return results;
}

void TransferWorkspace::apply(const Animation& poses, std::vector<TransferResult>& results,
                              std::span<const Animation> handles) {
  if (poses.frame_count() > 0) state_->check_poses(poses.vertex_count());
  results.resize(state_->plans().size());
  std::vector<std::span<Vec3>> outputs;
  for (std::size_t t = 0; t < results.size(); ++t) {
    Animation& frames = results[t].frames;
    const std::size_t size = state_->plans()[t]->target.rest.size();
    if (&frames == &poses) fail("the poses cannot also be a result");
    if (frames.vertex_count() != size) frames = Animation(size);
    frames.resize(poses.frame_count());
    outputs.push_back(frames.positions());
  }
  State::Reports reports = apply_into(poses.positions(), outputs, handles);
  for (std::size_t t = 0; t < results.size(); ++t) results[t].reports = std::move(reports[t]);
}

std::vector<std::vector<FrameReport>> TransferWorkspace::apply_into(std::span<const Vec3> poses,
                                                                    std::span<const std::span<Vec3>> outputs,
                                                                    std::span<const Animation> handles) {
  const std::size_t size = state_->plans()[0]->source.rest.size();
  if (poses.size() % size != 0) {
    fail("{} points are no whole number of poses of {}", poses.size(), counted_vertices(size));
  }
  const std::size_t frames = poses.size() / size;
  state_->check_outputs(outputs.size(), frames, [&](std::size_t t, std::size_t vertices) {
    return outputs[t].size() == frames * vertices;
  });
  std::vector<kernels::ResultBuffer> buffers(outputs.size());
  for (std::size_t t = 0; t < outputs.size(); ++t) buffers[t].host = outputs[t].data();
  return state_->run({.host = poses.data(), .frames = frames}, buffers, handles);
}

std::vector<std::vector<FrameReport>> TransferWorkspace::apply(DeviceFrames<const float> poses,
                                                               std::span<const DeviceFrames<float>> outputs,
                                                               CudaStream stream,
                                                               std::span<const Animation> handles) {
  if (backend() != Backend::kCuda) {
    fail<BackendUnavailable>("device buffers need a workspace on the cuda backend");
  }
  state_->check_poses(poses.vertex_count);
  state_->check_outputs(outputs.size(), poses.frame_count, [&](std::size_t t, std::size_t vertices) {
    return outputs[t].frame_count == poses.frame_count && outputs[t].vertex_count == vertices;
  });
  std::vector<kernels::ResultBuffer> buffers(outputs.size());
  for (std::size_t t = 0; t < outputs.size(); ++t) buffers[t].device = outputs[t].data;
  return state_->run({.device = poses.data, .frames = poses.frame_count, .producer = stream}, buffers,
                     handles);
}

}  // namespace pliant
