// Cuts frames into batches, and runs them on a backend's workers.

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "mesh/bounds.hpp"
#include "mesh/quarter_turn.hpp"
#include "pliant/transfer.hpp"
#include "rigidity/handle_frames.hpp"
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

Workload endless_workload(const Plans& plans) {
  Workload all{.frames = Workload::kEndless};
  for (const auto& plan : plans) all = all + rigidity::workload_of(*plan, 0);
  return all;
}

}  // namespace

class TransferWorkspace::State {
 public:
  State(Plans plans, const Execution& execution)
      : plans_(std::move(plans)),
        device_(execution, endless_workload(plans_)),
        threads_(device_.execution().threads) {
    const kernels::TargetList targets = targets_of(plans_);
    engine_ = device_.upload(plans_[0]->source, targets);
    // The host holds each frame's pose and results, as doubles or in a stream's two chunks of floats. They
    // count against the same memory.
    frame_bytes_ = plans_[0]->source.rest.size() * sizeof(Vec3);
    for (const auto& plan : plans_) frame_bytes_ += plan->target.rest.size() * sizeof(Vec3);
    const std::size_t affordable = device_.memory() / (engine_->frame_bytes() + frame_bytes_);
    capacities_ = engine_->capacities();
    std::erase_if(capacities_, [&, smallest = capacities_[0]](std::size_t capacity) {
      // Wider lanes gain more than more threads do, but a GPU needs a second batch to hide its copies.
      const std::size_t overlap = device_.backend() == Backend::kCuda ? device_.concurrency() : 1;
      return capacity > smallest && capacity * overlap > affordable;
    });
    concurrency_ = std::clamp<std::size_t>(affordable / capacities_.back(), 1, device_.concurrency());
  }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Plans& plans() const { return plans_; }

  [[nodiscard]] std::size_t chunk_frames() const {
    // A few batches for each worker even out their iteration counts; more would only take memory. A GPU's
    // batches are large, and its chunks are pinned, which costs more than a pause between them does.
    const std::size_t most = device_.backend() == Backend::kCuda ? 1 : 4;
    const std::size_t in_flight = concurrency_ * capacities_.back();
    const std::size_t spare =
        device_.memory() - std::min(device_.memory(), in_flight * engine_->frame_bytes());
    return in_flight * std::clamp<std::size_t>(spare / (in_flight * frame_bytes_), 1, most);
  }

  std::vector<SolveReport> apply(ConstFrameView poses, std::span<const FrameView> outputs,
                                 std::span<const Animation> handles, const ApplyOptions& options) {
    check(poses, outputs, handles);
    Call call{poses, outputs};
    if (poses.place == Place::kDevice || std::any_of(outputs.begin(), outputs.end(), is_on_device)) {
      call.producer = options.stream;
    }
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      call.handles.emplace_back(*plans_[t], handles.empty() ? nullptr : &handles[t], poses.frames);
      call.reports.push_back({std::vector<FrameReport>(poses.frames)});
    }
    if (poses.frames > 0) run(call);
    if (options.verifier != nullptr) verify(call, *options.verifier);
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      Convergence convergence(plans_[t]->target_name, plans_[t]->options);
      call.reports[t].quality =
          plans_[t]->gauge.measure(plans_[t]->source, plans_[t]->target, poses, outputs[t]);
      convergence.add(call.reports[t]);
      call.reports[t].notes = convergence.notes();
    }
    return std::move(call.reports);
  }

  static bool is_on_device(const FrameView& view) { return view.place == Place::kDevice; }

  bool record_history = false;

 private:
  struct Call {
    ConstFrameView poses;
    std::span<const FrameView> outputs;
    std::optional<CudaStream> producer{};
    std::vector<rigidity::HandleFrames> handles{};
    std::vector<SolveReport> reports{};
  };

  void check(ConstFrameView poses, std::span<const FrameView> outputs,
             std::span<const Animation> handles) const {
    const std::size_t size = plans_[0]->source.rest.size();
    if (poses.frames > 0 && poses.vertices != size) {
      fail("the poses have {}, but {} has {}", counted_vertices(poses.vertices), plans_[0]->source_name,
           size);
    }
    check_frames("the poses", poses, poses.frames, size);
    if (outputs.size() != plans_.size()) {
      fail("got {}, but the workspace has {}", counted(outputs.size(), "output"),
           counted(plans_.size(), "target"));
    }
    if (!handles.empty() && handles.size() != plans_.size()) {
      fail("got handle positions for {}, but the workspace has {}", counted(handles.size(), "target"),
           plans_.size());
    }
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      check_frames(fmt::format("output {}", t), outputs[t], poses.frames, plans_[t]->target.rest.size());
    }
  }

  void run(Call& call) {
    prepare_workers(call.poses.frames);
    // Batches are handed out in order, so the error that is reported is always the earliest frame's.
    const std::size_t batches = (call.poses.frames + capacity_ - 1) / capacity_;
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
    threads_.for_each(std::min(concurrency_, batches), work);
    for (const std::exception_ptr& error : errors) {
      if (!error) continue;
      workers_.clear();
      std::rethrow_exception(error);
    }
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
    worker.load({kernels::points_of(call.poses.slice(first, count)), count, call.producer});
    std::vector<Vec3> storage;
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      const Plan& plan = *plans_[t];
      const kernels::PointsOut result = kernels::points_of(call.outputs[t].slice(first, count));
      const std::size_t good =
          rigidity::solve_batch(plan, worker.target(t), call.handles[t].motion(first, count, storage), result,
                                record_history, std::span(call.reports[t].frames).subspan(first, count));
      if (good < count) explain_failure(plan, call.poses, first + good);
      for (std::size_t f = 0; !result.on_device && f < count; ++f) {
        call.handles[t].impose(first + f, result.from(f * plan.target.rest.size()));
      }
    }
  }

  [[noreturn]] static void explain_failure(const Plan& plan, ConstFrameView poses, std::size_t frame) {
    const kernels::PointsIn pose = kernels::points_of(poses.slice(frame));
    for (std::size_t v = 0; !pose.on_device && v < poses.vertices; ++v) {
      if (!is_finite(pose[v])) fail("pose {}: vertex {} is NaN or infinite", frame, v);
    }
    fail<SolveError>(
        "{}: the result for pose {} is not finite; that pose or its handles hold a NaN, or are far too large",
        plan.target_name, frame);
  }

  void verify(const Call& call, Verifier& verifier) {
    const int ordinal = device_.execution().device;
    for (const std::size_t frame : verifier.pass(call.poses.frames)) {
      if (!twin_) twin_ = std::make_unique<State>(plans_, Device::on_reference());
      std::vector<Animation> handles;
      std::vector<Animation> expected;
      std::vector<FrameView> views;
      for (std::size_t t = 0; t < plans_.size(); ++t) {
        handles.push_back(call.handles[t].at(frame));
        views.push_back(expected.emplace_back(call.outputs[t].vertices, 1).view());
      }
      twin_->apply(to_animation(call.poses.slice(frame), ordinal).view(), views, handles, {});
      for (std::size_t t = 0; t < plans_.size(); ++t) {
        compare(
            verifier, frame,
            {call.outputs[t].slice(frame), views[t], {plans_[t]->target_name, plans_[t]->target.diagonal}},
            ordinal);
      }
    }
  }

  Plans plans_;
  Device device_;
  kernels::cpu::Threads threads_;
  std::unique_ptr<kernels::RigidityEngine> engine_;
  std::size_t frame_bytes_ = 0;
  /// Those that the memory allows.
  std::vector<std::size_t> capacities_;
  std::size_t concurrency_ = 1;
  std::size_t capacity_ = 0;
  std::vector<std::unique_ptr<kernels::RigidityWorker>> workers_;
  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<State> twin_;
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

const Execution& TransferWorkspace::execution() const { return state_->device().execution(); }
std::size_t TransferWorkspace::chunk_frames() const { return state_->chunk_frames(); }
void TransferWorkspace::record_history(bool record) { state_->record_history = record; }
std::size_t TransferWorkspace::source_size() const { return state_->plans()[0]->source.rest.size(); }

std::vector<std::size_t> TransferWorkspace::target_sizes() const {
  std::vector<std::size_t> sizes;
  for (const auto& plan : state_->plans()) sizes.push_back(plan->target.rest.size());
  return sizes;
}

Convergence TransferWorkspace::convergence(std::size_t target) const {
  if (target >= state_->plans().size()) fail("the workspace has no target {}", target);
  return {state_->plans()[target]->target_name, state_->plans()[target]->options};
}

Notes TransferWorkspace::pose_notes(ConstFrameView poses, std::string_view name) const {
  if (poses.frames == 0 || poses.place != Place::kHost) return {};
  Bounds bounds;
  kernels::points_of(poses).visit([&](auto pose) {
    for (std::size_t v = 0; v < poses.vertices; ++v) bounds.add(pose[v]);
  });
  const Plan& plan = *state_->plans()[0];
  const double size = bounds.diagonal() / plan.source.diagonal;
  if (size >= 0.2 && size <= 5) return quarter_turn_notes(poses, name, plan.source.rest, plan.source_name);
  return {fmt::format("{}: the first pose is {:.3g} times the size of {}; are they in different units?", name,
                      size, plan.source_name)};
}

SolveReport TransferWorkspace::apply(ConstFrameView poses, FrameView output, const ApplyOptions& options) {
  return std::move(apply(poses, std::span(&output, 1), {}, options)[0]);
}

std::vector<SolveReport> TransferWorkspace::apply(ConstFrameView poses, std::span<const FrameView> outputs,
                                                  std::span<const Animation> handles,
                                                  const ApplyOptions& options) {
  const bool any_on_device = std::any_of(outputs.begin(), outputs.end(), State::is_on_device);
  if (state_->device().must_move_for(any_on_device ? Place::kDevice : poses.place)) {
    auto moved = std::make_unique<State>(state_->plans(), state_->device().on_cuda());
    moved->record_history = state_->record_history;
    state_ = std::move(moved);
  }
  std::vector<SolveReport> reports = state_->apply(poses, outputs, handles, options);
  for (const std::string& note : pose_notes(poses)) reports[0].notes.push_back(note);
  return reports;
}

}  // namespace pliant
