// Different meshes in one call. Those that cannot be joined each get a workspace of their own.

#include "pliant/joined.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "device/backend.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "rigidity/arap.hpp"
#include "rigidity/calls.hpp"
#include "rigidity/handle_frames.hpp"
#include "rigidity/iteration.hpp"
#include "rigidity/joining.hpp"
#include "rigidity/step_rules.hpp"

namespace pliant {
namespace {

using rigidity::Plan;

/// One plan's part of a call.
struct Task {
  ConstFrameView poses;
  FrameView output;
  Animation handles{};
  /// An `Arap`'s poses.
  Animation guides{};
  bool chained = false;
  bool done = false;
  SolveReport report{};
};

/// Some frames that wait for a launch.
struct Waiting {
  std::size_t plan;
  rigidity::HandleFrames handles;
  std::vector<kernels::FrameStatus> status;
  std::vector<Vec3> motion{};
};

}  // namespace

Workload joined_workload(std::span<const Workload> each) {
  Workload all{.frames = 1};
  for (const Workload& work : each) {
    all.operations += work.frames * work.operations;
    all.bytes += work.frames * work.bytes;
    all.bus_bytes += work.frames * work.bus_bytes;
    all.device_bytes += work.device_bytes;
  }
  all.launches = 1;
  all.threads = static_cast<double>(each.size());
  return all;
}

bool rigidity::is_joined(const Plan& plan, std::size_t frames, const Execution& execution) {
  // A block is slow over a larger mesh, and a warp's worth of frames does better in lanes. Nothing can
  // interrupt a launch, so it has to be short.
  constexpr std::size_t kMostVertices = 8192;
  constexpr std::size_t kMostFrames = 31;
  constexpr int kMostIterations = 2000;
  return execution.backend == Backend::kCuda && execution.triangular_solve != TriangularSolve::kCusparse &&
         plan.solver.kind == Solver::kCholesky && !plan.stage && frames <= kMostFrames &&
         std::max(plan.source.rest.size(), plan.target.rest.size()) <= kMostVertices &&
         plan.options.iterations <= kMostIterations;
}

class JoinedWorkspace::State {
 public:
  State(std::vector<Transfer> transfers, const Execution& execution)
      : transfers_(std::move(transfers)), device_(execution, workload()), alone_(transfers_.size()) {}

  [[nodiscard]] const Execution& execution() const { return device_.execution(); }

  std::vector<SolveReport> apply(std::span<const ConstFrameView> inputs, std::span<const FrameView> outputs,
                                 std::span<const Animation> handles, const JoinedOptions& options) {
    CudaStream stream = options.stream;
    const std::size_t count = transfers_.size();
    for (const auto& [size, what] : {std::pair(inputs.size(), "input"), std::pair(outputs.size(), "output"),
                                     std::pair(handles.empty() ? count : handles.size(), "handle path")}) {
      if (size != count) fail("got {} for {}", counted(size, what), counted(count, "plan"));
    }
    for (std::size_t p = 0; p < count; ++p) serve(inputs[p].place, outputs[p].place);
    std::vector<Task> tasks(count);
    each_plan([&](std::size_t p) {
      tasks[p] = task_of(p, inputs[p], outputs[p], handles.empty() ? nullptr : &handles[p], stream);
      tasks[p].chained = options.chain ? *options.chain : transfers_[p].need_warm_start(tasks[p].handles);
    });
    solve_joined(tasks, stream);
    each_plan([&](std::size_t p) { finish(p, tasks[p], stream); });
    std::vector<SolveReport> reports;
    reports.reserve(count);
    for (Task& task : tasks) reports.push_back(std::move(task.report));
    return reports;
  }

 private:
  [[nodiscard]] Workload workload() const {
    std::vector<Workload> each;
    each.reserve(transfers_.size());
    for (const Transfer& transfer : transfers_) each.push_back(transfer.workload(1));
    Workload all = joined_workload(each);
    all.frames = Workload::kEndless;
    return all;
  }

  void serve(Place input, Place output) {
    if (device_.must_move_for(input) || device_.must_move_for(output)) {
      *this = State(transfers_, device_.on_cuda());
    }
  }

  /// A GPU has work enough in one mesh that runs alone, and each has its scratch.
  void each_plan(const std::function<void(std::size_t)>& work) const {
    const auto named = [&](std::size_t p) { blaming(fmt::format("plan {}", p), [&] { work(p); }); };
    if (device_.backend() == Backend::kCpu) {
      return kernels::cpu::Threads(execution().threads).run([&] { share_out(transfers_.size(), named); });
    }
    for (std::size_t p = 0; p < transfers_.size(); ++p) named(p);
  }

  [[nodiscard]] Task task_of(std::size_t p, ConstFrameView input, FrameView output, const Animation* handles,
                             CudaStream stream) const {
    const Plan& plan = plan_of(transfers_[p]);
    Task task{input, output};
    if (plan.is_driven) {
      if (handles != nullptr) task.handles = *handles;
    } else {
      if (handles != nullptr && handles->frame_count() > 0) {
        fail("the positions of ARAP's handles are its input");
      }
      rigidity::Guided given(plan, input, {}, execution().device, stream);
      task.handles = std::move(given.handles);
      task.guides = std::move(given.poses);
      task.poses = task.guides.view();
    }
    rigidity::check_poses(plan, task.poses);
    rigidity::check_handles(plan, task.handles, input.frames);
    check_frames("the output", output, input.frames, plan.target.rest.size());
    task.report.frames.resize(input.frames);
    return task;
  }

  /// Plans that are copies of one share their tables.
  void upload() {
    std::vector<kernels::JoinedMesh> meshes;
    for (const Transfer& transfer : transfers_) {
      const Plan& plan = plan_of(transfer);
      if (!rigidity::is_joined(plan, 1, execution()) || !mesh_of_.emplace(&plan, meshes.size()).second) {
        continue;
      }
      meshes.push_back({&plan.source, &plan.target, rigidity::iterations_of(plan),
                        plan.options.local_iterations, rigidity::solve_rules(plan)});
    }
    engine_ = device_.joined_engine(meshes);
  }

  void solve_joined(std::span<Task> tasks, CudaStream stream) {
    std::vector<Waiting> waiting;
    std::size_t bytes = 0;
    for (std::size_t p = 0; p < tasks.size(); ++p) {
      const Plan& plan = plan_of(transfers_[p]);
      const std::size_t frames = tasks[p].poses.frames;
      if (frames == 0 || tasks[p].chained || !rigidity::is_joined(plan, frames, execution())) continue;
      if (!engine_) {
        mesh_of_.clear();
        upload();
      }
      const std::size_t own = frames * engine_->frame_bytes(mesh_of_.at(&plan));
      if (own > device_.memory()) continue;
      bytes += own;
      if (bytes > device_.memory()) {
        launch(std::exchange(waiting, {}), tasks, stream);
        bytes = own;
      }
      waiting.push_back({p,
                         blaming(fmt::format("plan {}", p),
                                 [&] { return rigidity::HandleFrames(plan, &tasks[p].handles, 0); }),
                         std::vector<kernels::FrameStatus>(frames)});
    }
    if (!waiting.empty()) launch(std::move(waiting), tasks, stream);
  }

  /// A task that has a frame that is not finite is left to be solved alone, which names the cause.
  void launch(std::vector<Waiting> waiting, std::span<Task> tasks, CudaStream stream) {
    check_interrupt();
    std::vector<kernels::JoinedFrames> all;
    all.reserve(waiting.size());
    for (auto& [p, handles, status, motion] : waiting) {
      all.push_back({mesh_of_.at(&plan_of(transfers_[p])), kernels::points_of(tasks[p].poses),
                     handles.motion(0, status.size(), motion), kernels::points_of(tasks[p].output), status});
    }
    engine_->solve(all, stream);
    for (const auto& [p, handles, status, motion] : waiting) {
      Task& task = tasks[p];
      task.done = rigidity::fill_reports(plan_of(transfers_[p]), status, task.report.frames) == status.size();
      for (std::size_t f = 0; task.output.place == Place::kHost && f < status.size(); ++f) {
        handles.impose(f, kernels::points_of(task.output.slice(f)));
      }
    }
  }

  void finish(std::size_t p, Task& task, CudaStream stream) {
    if (task.done) {
      rigidity::sum_up(plan_of(transfers_[p]), task.poses, task.output, false, task.report);
      for (const Note& note : rigidity::pose_notes(plan_of(transfers_[p]), task.poses)) {
        task.report.notes.push_back(note);
      }
      return;
    }
    // It is kept only if that leaves all of them within the memory.
    std::optional<TransferWorkspace> own = std::exchange(alone_[p], {});
    if (!own) own.emplace(transfers_[p], execution());
    const Continuation continuation{.chained = task.chained};
    task.report = std::move(
        own->resume(task.poses, {&task.output, 1}, {&task.handles, 1}, {&continuation, 1}, {stream})[0]);
    const double bytes = transfers_[p].workload(1).device_bytes * static_cast<double>(task.poses.frames);
    if (bytes * static_cast<double>(alone_.size()) <= static_cast<double>(device_.memory())) {
      alone_[p] = std::move(own);
    }
  }

  std::vector<Transfer> transfers_;
  Device device_;
  std::vector<std::optional<TransferWorkspace>> alone_;
  std::map<const Plan*, std::size_t> mesh_of_;
  std::unique_ptr<kernels::JoinedEngine> engine_;
};

JoinedWorkspace::JoinedWorkspace(std::span<const Transfer> plans, const Execution& execution)
    : state_(std::make_unique<State>(std::vector(plans.begin(), plans.end()), execution)) {}

JoinedWorkspace::JoinedWorkspace(std::span<const Arap> plans, const Execution& execution) {
  std::vector<Transfer> transfers;
  transfers.reserve(plans.size());
  for (const Arap& arap : plans) transfers.push_back(arap.transfer_);
  state_ = std::make_unique<State>(std::move(transfers), execution);
}

JoinedWorkspace::JoinedWorkspace(JoinedWorkspace&&) noexcept = default;
JoinedWorkspace& JoinedWorkspace::operator=(JoinedWorkspace&&) noexcept = default;
JoinedWorkspace::~JoinedWorkspace() = default;

const Execution& JoinedWorkspace::execution() const { return state_->execution(); }

std::vector<SolveReport> JoinedWorkspace::apply(std::span<const ConstFrameView> inputs,
                                                std::span<const FrameView> outputs,
                                                std::span<const Animation> handles,
                                                const JoinedOptions& options) {
  return state_->apply(inputs, outputs, handles, options);
}

std::vector<Animation> Araps::apply(std::span<const Animation> handles, const Execution& execution) const {
  if (handles.size() != plans_.size()) {
    fail("got {} for {}", counted(handles.size(), "handle path"), counted(plans_.size(), "plan"));
  }
  std::vector<Animation> results;
  std::vector<ConstFrameView> inputs;
  std::vector<FrameView> outputs;
  std::vector<Workload> each;
  results.reserve(plans_.size());
  for (std::size_t p = 0; p < plans_.size(); ++p) {
    inputs.push_back(handles[p].view());
    outputs.push_back(results.emplace_back(plan_of(plans_[p]).target.rest.size(), inputs[p].frames).view());
    each.push_back(plans_[p].workload(inputs[p].frames));
  }
  Notes notes;
  const std::vector<SolveReport> reports = on_chosen_backend(
      execution, joined_workload(each), notes,
      [&](const Execution& chosen) { return JoinedWorkspace(plans_, chosen).apply(inputs, outputs); });
  for (std::size_t p = 0; p < plans_.size(); ++p) {
    results[p].notes() = reports[p].notes;
    results[p].notes().insert(results[p].notes().end(), notes.begin(), notes.end());
  }
  return results;
}

}  // namespace pliant
