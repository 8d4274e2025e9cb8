// The public calls that solve. Each checks what it is given, and cuts its frames into runs: wherever a handle
// takes hold or lets go, and at each frame that starts from the one before.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "pliant/transfer.hpp"
#include "rigidity/batches.hpp"
#include "rigidity/calls.hpp"
#include "rigidity/iteration.hpp"
#include "rigidity/release.hpp"
#include "rigidity/repaint.hpp"
#include "rigidity/winding.hpp"

namespace pliant {
namespace {

using rigidity::Batches;
using rigidity::Plan;
using rigidity::Plans;
using rigidity::Run;
using Mask = std::vector<std::uint8_t>;

/// What a call gives for one target.
struct Given {
  const Plan& plan;
  const Animation& handles;
  Continuation continuation;

  [[nodiscard]] std::size_t handle_count() const { return plan.options.handles.size(); }

  void check(std::size_t frames) const {
    rigidity::check_handles(plan, handles, frames);
    const auto& [start, chained, held, painted] = continuation;
    if (start.frames > 0) {
      check_frames("the start", start, chained || start.frames == 1 ? 1 : frames, plan.target.rest.size());
    }
    if (!held.empty() && held.size() != frames * handle_count()) {
      fail("{}: held has {}, and needs one for each of {} in each of {}", plan.target_name,
           counted(held.size(), "flag"), counted(handle_count(), "handle"), counted(frames, "frame"));
    }
    // A plan that cannot be painted says so itself.
    const std::size_t vertices = plan.painting.vertices;
    if (painted.empty() || vertices == 0) return;
    if (painted.size() != frames * vertices) {
      fail("{}: the frames' rigidity has {}, and needs one for each of {} in each of {}", plan.target_name,
           counted(painted.size(), "value"), counted_vertices(vertices), counted(frames, "frame"));
    }
    for (std::size_t f = 0; f < frames; ++f) {
      blaming(fmt::format("frame {}", f),
              [&] { rigidity::check_weights(rigidity_of(f, 1), "rigidity", plan.target_name, vertices); });
    }
  }

  [[nodiscard]] bool is_painted() const { return !continuation.rigidity.empty(); }
  [[nodiscard]] std::span<const double> rigidity_of(std::size_t first, std::size_t count) const {
    const std::size_t vertices = is_painted() ? plan.painting.vertices : 0;
    return continuation.rigidity.subspan(first * vertices, count * vertices);
  }

  [[nodiscard]] bool holds(std::size_t frame, std::size_t handle) const {
    return continuation.held.empty() || continuation.held[frame * handle_count() + handle] != 0;
  }

  /// The positions of the handles that hold in these frames.
  [[nodiscard]] Animation positions(std::size_t first, std::size_t count) const {
    Animation kept;
    std::vector<Vec3> frame;
    for (std::size_t f = first; f < first + std::min(count, handles.frame_count()); ++f) {
      frame.clear();
      for (std::size_t h = 0; h < handle_count(); ++h) {
        if (holds(first, h)) frame.push_back(handles.frame(handles.frame_count() == 1 ? 0 : f)[h]);
      }
      if (!frame.empty()) kept.add_frame(frame);
    }
    return kept;
  }
};

bool is_on_device(ConstFrameView view) { return view.place == Place::kDevice && view.points() > 0; }

/// A gradient by weights is made of the forces left in the solution, which settle later than its positions.
constexpr double kToleranceForWeights = 1e-6;

bool has_weights(const GradientReport& report) {
  return !report.rigidity.empty() || !report.animation_weight.empty();
}

/// With no tolerance, a solve has only been asked for its iterations. A gradient needs more.
Notes gradient_notes(const Plan& plan, GradientReport& report) {
  RigidityOptions options = plan.options;
  if (options.tolerance == 0) options.tolerance = RigidityOptions().tolerance;
  if (has_weights(report)) options.tolerance = std::min(options.tolerance, kToleranceForWeights);
  for (FrameReport& frame : report.solves) {
    frame.converged = frame.converged || (frame.step <= options.tolerance && !frame.cg_failed);
  }
  Convergence convergence(plan.target_name, options);
  convergence.add(report.solves);
  Notes notes = convergence.notes();
  for (std::string& note : notes) note += ". Their gradients take them for converged, so they are off too";
  const auto short_of =
      static_cast<std::size_t>(std::ranges::count(report.adjoints, false, &FrameReport::converged));
  if (short_of > 0) {
    notes.emplace_back(fmt::format("{}: the gradient of {} of {} did not converge in {}; raise --iterations",
                                   plan.target_name, short_of, counted(report.adjoints.size(), "frame"),
                                   counted(static_cast<std::size_t>(options.iterations), "iteration")));
  }
  return notes;
}

}  // namespace

class TransferWorkspace::State {
 public:
  State(Plans plans, const Execution& execution)
      : whole_(std::make_unique<Batches>(std::move(plans), execution)) {}

  [[nodiscard]] const Device& device() const { return whole_->device(); }
  [[nodiscard]] const Plans& plans() const { return whole_->plans(); }
  [[nodiscard]] std::size_t chunk_frames() const { return whole_->chunk_frames(); }

  std::vector<SolveReport> apply(ConstFrameView poses, std::span<const FrameView> outputs,
                                 std::span<const Animation> handles,
                                 std::span<const Continuation> continuations, const ApplyOptions& options) {
    if (outputs.size() != plans().size()) {
      fail("got {}, but the workspace has {}", counted(outputs.size(), "output"),
           counted(plans().size(), "target"));
    }
    const std::vector<Given> given = checked(poses, handles, continuations);
    for (std::size_t t = 0; t < given.size(); ++t) {
      check_frames(fmt::format("output {}", t), outputs[t], poses.frames, given[t].plan.target.rest.size());
      serve(outputs[t]);
    }
    std::vector<SolveReport> reports(given.size(), {std::vector<FrameReport>(poses.frames)});
    for_each_run(poses, given, options.stream, [&](Batches& batches, Run& run) {
      for (std::size_t t = 0; t < given.size(); ++t) {
        if (given[t].continuation.chained && run.first > 0) {
          run.targets[t].start = outputs[t].slice(run.first - 1);
        }
        run.targets[t].output = outputs[t].slice(run.first, run.poses.frames);
        run.targets[t].reports = std::span(reports[t].frames).subspan(run.first, run.poses.frames);
      }
      batches.solve(run, options.verifier);
    });
    for (std::size_t t = 0; t < given.size(); ++t) {
      rigidity::sum_up(given[t].plan, poses, outputs[t], given[t].is_painted(), reports[t]);
    }
    return reports;
  }

  GradientReport gradient(ConstFrameView poses, const Animation& handles, const GradientRequest& request,
                          const Continuation& continuation, CudaStream stream) {
    if (plans().size() != 1) fail("a gradient is of one target, and the workspace has {}", plans().size());
    if (continuation.chained) {
      fail("a gradient is not chained; give it the frames that the chain gave as its start");
    }
    const std::vector<Given> given = checked(poses, {&handles, 1}, {&continuation, 1});
    const Plan& plan = given[0].plan;
    const std::size_t count = given[0].handle_count();
    check_frames("the cotangent", request.cotangent, poses.frames, plan.target.rest.size());
    if (request.poses.points() > 0) {
      check_frames("the gradient by the poses", request.poses, poses.frames, poses.vertices);
    }
    if (request.handles.points() > 0) {
      check_frames("the gradient by the handles", request.handles, poses.frames, count);
    }
    serve(request.cotangent);
    serve(request.poses);

    const std::size_t rigidities =
        given[0].is_painted() ? continuation.rigidity.size() : plan.painting.rigidities;
    GradientReport report{std::vector<FrameReport>(poses.frames), std::vector<FrameReport>(poses.frames),
                          std::vector<double>(request.weights ? rigidities : 0),
                          std::vector<double>(request.weights ? plan.painting.animation_weights : 0)};
    Animation by_handles(request.handles.points() > 0 ? count : 0, poses.frames);
    for_each_run(poses, given, stream, [&](Batches& batches, Run& run) {
      const std::size_t frames = run.poses.frames;
      Animation by_held(std::min(by_handles.vertex_count(), batches.plans()[0]->options.handles.size()),
                        frames);
      run.record_history = false;
      if (has_weights(report)) run.tolerance = kToleranceForWeights;
      run.targets[0].reports = std::span(report.solves).subspan(run.first, frames);
      const FrameView by_poses =
          request.poses.points() > 0 ? request.poses.slice(run.first, frames) : FrameView();
      const std::size_t earlier = request.weights ? given[0].rigidity_of(0, run.first).size() : 0;
      batches.differentiate(
          run, {request.cotangent.slice(run.first, frames), by_poses, by_held.view(), request.weights},
          {std::span(report.rigidity).subspan(earlier), report.animation_weight},
          std::span(report.adjoints).subspan(run.first, frames));
      for (std::size_t i = run.first * by_handles.vertex_count(), next = 0; next < by_held.positions().size();
           ++i) {
        if (given[0].holds(run.first, i % count)) by_handles.positions()[i] = by_held.positions()[next++];
      }
    });
    if (request.handles.points() > 0) {
      copy_frames(by_handles.view(), request.handles, device().execution().device, stream);
    }
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(report.rigidity, is_finite) ||
        !std::ranges::all_of(report.animation_weight, is_finite)) {
      fail<SolveError>(
          "{}: the gradient by its weights is not finite; an input holds a NaN, or is far too large",
          plan.target_name);
    }
    report.notes = gradient_notes(plan, report);
    return report;
  }

  bool record_history = false;

 private:
  void serve(ConstFrameView view) {
    if (!is_on_device(view) || !device().must_move_for(Place::kDevice)) return;
    whole_ = std::make_unique<Batches>(plans(), device().on_cuda());
    partial_.reset();
  }

  std::vector<Given> checked(ConstFrameView poses, std::span<const Animation> handles,
                             std::span<const Continuation> continuations) {
    rigidity::check_poses(*plans()[0], poses);
    for (const auto& [count, what] :
         {std::pair(handles.size(), "handle positions"), std::pair(continuations.size(), "continuations")}) {
      if (count == 0 || count == plans().size()) continue;
      fail("got {} for {}, but the workspace has {}", what, counted(count, "target"), plans().size());
    }
    serve(poses);
    for (const Continuation& continuation : continuations) serve(continuation.start);
    std::vector<Given> given;
    given.reserve(plans().size());
    for (std::size_t t = 0; t < plans().size(); ++t) {
      given.push_back({*plans()[t], handles.empty() ? at_rest_ : handles[t],
                       continuations.empty() ? Continuation() : continuations[t]});
      given.back().check(poses.frames);
    }
    return given;
  }

  /// For all the targets in turn: whether each handle holds, and whether the plan's own rigidity does.
  static Mask mask_of(std::span<const Given> given, std::size_t frame) {
    Mask mask;
    for (const Given& target : given) {
      for (std::size_t h = 0; h < target.handle_count(); ++h) mask.push_back(target.holds(frame, h) ? 1 : 0);
      mask.push_back(target.is_painted() ? 0 : 1);
    }
    return mask;
  }

  Batches& batches_for(const Mask& mask, std::size_t frame) {
    if (std::ranges::count(mask, 0) == 0) return *whole_;
    if (partial_ && mask == partial_mask_) return *partial_;
    partial_.reset();
    Plans changed = plans();
    std::span rest(mask);
    for (auto& plan : changed) {
      const std::span own = rest.first(plan->options.handles.size());
      if (std::ranges::count(own, 0) > 0) {
        plan = blaming(fmt::format("frame {}", frame), [&] { return rigidity::release_handles(*plan, own); });
      }
      if (rest[own.size()] == 0) plan = rigidity::paint_by_frame(*plan);
      rest = rest.subspan(own.size() + 1);
    }
    partial_ = std::make_unique<Batches>(std::move(changed), device().execution());
    partial_mask_ = mask;
    return *partial_;
  }

  template <class Work>
  void for_each_run(ConstFrameView poses, std::span<const Given> given, CudaStream stream, const Work& work) {
    const bool chained = std::ranges::any_of(given, [](const Given& g) { return g.continuation.chained; });
    const bool always =
        std::ranges::all_of(given, [](const Given& g) { return g.continuation.held.empty(); });
    for (std::size_t first = 0, end = 0; first < poses.frames; first = end) {
      const Mask mask = mask_of(given, first);
      for (++end; !chained && end < poses.frames && (always || mask_of(given, end) == mask);) ++end;
      Run run{poses.slice(first, end - first), {}, first, stream, record_history};
      for (const Given& target : given) {
        const ConstFrameView start = target.continuation.start;
        run.targets.push_back({target.positions(first, end - first),
                               start.frames > 1 ? start.slice(first, end - first) : start,
                               {},
                               {},
                               target.rigidity_of(first, end - first)});
      }
      work(batches_for(mask, first), run);
    }
  }

  const Animation at_rest_;
  std::unique_ptr<Batches> whole_;
  /// For the last mask with a 0 in it.
  std::unique_ptr<Batches> partial_;
  Mask partial_mask_;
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
Convergence TransferWorkspace::convergence(std::size_t target) const {
  if (target >= state_->plans().size()) fail("the workspace has no target {}", target);
  return {state_->plans()[target]->target_name, state_->plans()[target]->options};
}

Notes TransferWorkspace::pose_notes(ConstFrameView poses, std::string_view name) const {
  if (poses.frames == 0 || poses.place != Place::kHost) return {};
  return rigidity::pose_notes(*state_->plans()[0], poses, name, onto_floor(poses));
}

Vec3 TransferWorkspace::onto_floor(ConstFrameView poses) const {
  for (const auto& plan : state_->plans()) {
    check_frames("the poses", poses, poses.frames, plan->source.rest.size());
    if (poses.frames > 0 && poses.place == Place::kHost && plan->stage && plan->stage->placing) {
      return plan->stage->placing(poses);
    }
  }
  return {};
}

SolveReport TransferWorkspace::apply(ConstFrameView poses, FrameView output, const ApplyOptions& options) {
  return std::move(apply(poses, std::span(&output, 1), {}, options)[0]);
}

std::vector<SolveReport> TransferWorkspace::apply(ConstFrameView poses, std::span<const FrameView> outputs,
                                                  std::span<const Animation> handles,
                                                  const ApplyOptions& options) {
  return resume(poses, outputs, handles, {}, options);
}

std::vector<SolveReport> TransferWorkspace::resume(ConstFrameView poses, std::span<const FrameView> outputs,
                                                   std::span<const Animation> handles,
                                                   std::span<const Continuation> continuations,
                                                   const ApplyOptions& options) {
  std::vector<SolveReport> reports = state_->apply(poses, outputs, handles, continuations, options);
  for (const Note& note : pose_notes(poses)) reports[0].notes.push_back(note);
  return reports;
}

GradientReport TransferWorkspace::gradient(ConstFrameView poses, const Animation& handles,
                                           const GradientRequest& request, const Continuation& continuation,
                                           CudaStream stream) {
  return state_->gradient(poses, handles, request, continuation, stream);
}

Animation Transfer::apply(const Animation& poses, const Execution& execution) const {
  return apply(poses, Animation(), execution);
}

Animation Transfer::apply(const Animation& poses, const Animation& handles,
                          const Execution& execution) const {
  return animate_on_chosen_backend(execution, workload(poses.frame_count()), [&](const Execution& chosen) {
    Animation frames(plan_->target.rest.size(), poses.frame_count());
    const Continuation continuation{.chained = need_warm_start(handles)};
    frames.notes() =
        TransferWorkspace(*this, chosen)
            .resume(poses.view(), std::array{frames.view()}, {&handles, 1}, {&continuation, 1})[0]
            .notes;
    return frames;
  });
}

bool Transfer::need_warm_start(const Animation& handles) const {
  if (handles.frame_count() < 2 || handles.vertex_count() != plan_->options.handles.size()) return false;
  rigidity::Winding winding(plan_->target.rest, plan_->options.handles);
  winding.follow(handles);
  return winding.is_wound();
}

Transfer Transfer::repainted(const Weights& rigidity) const {
  Transfer other = *this;
  other.plan_ = rigidity::repaint(*plan_, rigidity);
  return other;
}

Workload Transfer::workload(std::size_t frames) const { return rigidity::workload_of(*plan_, frames); }

const Notes& Transfer::notes() const { return plan_->notes; }

MotionQuality Transfer::assess(ConstFrameView poses, ConstFrameView frames) const {
  check_frames("the poses", poses, poses.frames, plan_->source.rest.size());
  check_frames("the frames", frames, poses.frames, plan_->target.rest.size());
  return plan_->gauge.measure(plan_->source, plan_->target, poses, frames);
}

Solver Transfer::solver() const { return plan_->solver.kind; }

}  // namespace pliant
