#include "rigidity/batches.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "device/frames.hpp"
#include "rigidity/iteration.hpp"

namespace pliant::rigidity {
namespace {

/// With fewer, a whole batch takes one thread only milliseconds.
constexpr std::size_t kLeastSpreadRows = 2000;

bool same_source(const kernels::SourceTables& a, const kernels::SourceTables& b) {
  return &a == &b || (a.rest == b.rest && a.diagonal == b.diagonal && a.faces == b.faces);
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
  for (const auto& plan : plans) all = all + workload_of(*plan, 0);
  return all;
}

/// One frame of `view` alone stands for every frame.
template <class View>
View part_of(View view, std::size_t first, std::size_t count) {
  return view.frames > 1 && view.vertices > 0 ? view.slice(first, count) : view;
}

[[noreturn]] void explain_failure(const Plan& plan, const Run& run, std::size_t frame,
                                  std::string_view result, std::string_view inputs) {
  const kernels::PointsIn pose = kernels::points_of(run.poses.slice(frame));
  for (std::size_t v = 0; !pose.on_device && v < run.poses.vertices; ++v) {
    if (!is_finite(pose[v])) fail("pose {}: vertex {} is NaN or infinite", run.first + frame, v);
  }
  fail<SolveError>("{}: the {} for pose {} is not finite; {} hold a NaN, or are far too large",
                   plan.target_name, result, run.first + frame, inputs);
}

/// Of each element in some frames of a target: its own, or the plan's.
std::vector<double> element_rigidity(const Plan& plan, const Run::Target& target, std::size_t first,
                                     std::size_t count) {
  const kernels::Elements& elements = plan.target.elements;
  std::vector<double> all(count * elements.count());
  if (target.rigidity.empty()) {
    for (std::size_t e = 0; e < elements.count() - elements.links.size(); ++e) all[e] = elements.rigidity[e];
    return all;
  }
  const std::size_t vertices = plan.painting.vertices;
  share_out(count, [&](std::size_t f) {
    paint_elements(plan.painting, elements, target.rigidity.subspan((first + f) * vertices, vertices),
                   std::span(all).subspan(f * elements.count()));
  });
  return all;
}

/// For frames from `first` on, which have weights of their own. `animation_weight` is the plan's, so its
/// gradient is summed over them.
void pull_own_weights(const Plan& plan, const Run::Target& target, std::size_t first, const Animation& seeds,
                      const WeightGradients& sums) {
  const std::size_t vertices = plan.painting.vertices;
  for (std::size_t f = 0; f < seeds.frame_count(); ++f) {
    pull_weights(plan.painting, plan.target.elements, element_rigidity(plan, target, first + f, 1),
                 {{seeds.frame(f).begin(), seeds.frame(f).end()}},
                 {sums.rigidity.subspan((first + f) * vertices, vertices), sums.animation_weight});
  }
}

/// Takes a gradient back through a plan's stage, and leaves the solve's own share to be done on the host.
class StagePullback {
 public:
  StagePullback(const Plan& plan, kernels::RigidityKernels& batch, ConstFrameView poses, int device,
                CudaStream stream, Pullback& work)
      : result_(work.poses),
        device_(device),
        stream_(stream),
        cotangent_(to_animation(work.cotangent, device, stream)),
        through_stage_(poses.vertices, poses.frames),
        through_solve_(result_.points() > 0 ? poses.vertices : 0, poses.frames) {
    const Animation given = to_animation(poses, device, stream);
    Animation solved(cotangent_.vertex_count(), poses.frames);
    batch.finish(kernels::points_of(solved.view()), true);
    for (std::size_t f = 0, good = first_not_finite(batch, poses.frames); f < good; ++f) {
      plan.stage.value().pull(plan.target, given.frame(f), solved.frame(f), cotangent_.frame(f),
                              through_stage_.frame(f));
    }
    work.cotangent = cotangent_.view();
    work.poses = through_solve_.view();
  }

  void finish() {
    if (result_.points() == 0) return;
    const std::span<Vec3> sum = through_solve_.positions();
    std::ranges::transform(sum, through_stage_.positions(), sum.begin(), std::plus());
    copy_frames(through_solve_.view(), result_, device_, stream_);
  }

 private:
  FrameView result_;
  int device_;
  CudaStream stream_;
  Animation cotangent_;
  Animation through_stage_;
  Animation through_solve_;
};

}  // namespace

Batches::Batches(Plans plans, const Execution& execution)
    : plans_(std::move(plans)),
      device_(execution, endless_workload(plans_)),
      threads_(device_.execution().threads),
      starts_(plans_.size()) {
  const kernels::TargetList targets = targets_of(plans_);
  threads_.run([&] { engine_ = device_.upload(plans_[0]->source, targets); });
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

std::size_t Batches::chunk_frames() const {
  // A few batches for each worker even out their iteration counts; more would only take memory. A GPU's
  // batches are large, and its chunks are pinned, which costs more than a pause between them does.
  const std::size_t most = device_.backend() == Backend::kCuda ? 1 : 4;
  const std::size_t in_flight = concurrency_ * capacities_.back();
  const std::size_t spare = device_.memory() - std::min(device_.memory(), in_flight * engine_->frame_bytes());
  return in_flight * std::clamp<std::size_t>(spare / (in_flight * frame_bytes_), 1, most);
}

void Batches::solve(const Run& run, Verifier* verifier) {
  const std::vector<HandleFrames> handles = handles_of(run);
  prepare(run, 0, true);
  const bool on_device =
      std::ranges::any_of(run.targets, [](const auto& t) { return t.output.place == Place::kDevice; });
  for_each_batch(
      run, handles, on_device, [&](std::size_t slot, std::size_t t, std::size_t first, std::size_t count) {
        const Plan& plan = *plans_[t];
        kernels::RigidityKernels& batch = slots_[slot].worker->target(t);
        const kernels::PointsOut result = kernels::points_of(run.targets[t].output.slice(first, count));
        batch.finish(result, false);
        if (const std::size_t good = read_reports(plan, batch, run.targets[t].reports.subspan(first, count));
            good < count) {
          explain_failure(plan, run, first + good, "result",
                          run.targets[t].start.frames > 0 ? "that pose, its handles or its start"
                                                          : "that pose or its handles");
        }
        std::vector<Unresolved> left(count);
        batch.read_unresolved(left);
        for (std::size_t f = 0; f < count; ++f) run.targets[t].reports[first + f].unresolved = left[f];
        for (std::size_t f = 0; !result.on_device && f < count; ++f) {
          handles[t].impose(first + f, result.from(f * plan.target.rest.size()));
        }
      });
  if (verifier != nullptr) verify(run, handles, *verifier);
}

void Batches::differentiate(const Run& run, const GradientRequest& request, const WeightGradients& sums,
                            std::span<FrameReport> adjoint) {
  const Plan& plan = *plans_[0];
  const bool weights = request.weights && plan.painting.has_values();
  if (!adjoint_ || (weights && !adjoint_->has_weights())) {
    slots_.clear();
    adjoint_ = std::make_unique<Adjoint>(plan, weights);
  }
  const std::vector<HandleFrames> handles = handles_of(run);
  // Gradients by weights are summed for each worker, so their last bits depend on who took which batch.
  prepare(run, adjoint_->frame_bytes(), !weights);
  std::vector<TableSeeds> seeds(weights ? slots_.size() : 0, adjoint_->no_seeds());
  std::vector<std::vector<double>> by_animation(seeds.size(),
                                                std::vector<double>(sums.animation_weight.size()));
  const std::size_t own_rows = weights && plan.target.stack ? seeds[0].elements.size() : 0;
  Animation rows(request.handles.points() > 0 ? plan.target.handle_count : 0, run.poses.frames);
  const bool on_device = request.cotangent.place == Place::kDevice || request.poses.place == Place::kDevice;
  for_each_batch(
      run, handles, on_device,
      [&](std::size_t slot, std::size_t /*t*/, std::size_t first, std::size_t count) {
        kernels::RigidityKernels& batch = slots_[slot].worker->target(0);
        read_reports(plan, batch, run.targets[0].reports.subspan(first, count));
        if (!slots_[slot].adjoint) slots_[slot].adjoint = batch.adjoint(adjoint_->tables());
        Animation own_seeds(own_rows, own_rows > 0 ? count : 0);
        Pullback work{request.cotangent.slice(first, count), part_of(request.poses, first, count),
                      part_of(rows.view(), first, count), weights ? &seeds[slot] : nullptr, own_seeds.view()};
        std::optional<StagePullback> staged;
        if (plan.stage) {
          staged.emplace(plan, batch, run.poses.slice(first, count), device_.execution().device, run.stream,
                         work);
        }
        if (const std::size_t good =
                adjoint_->apply(batch, *slots_[slot].adjoint, work, adjoint.subspan(first, count));
            good < count) {
          explain_failure(
              plan, run, first + good, "gradient",
              "its solve has stopped on the brink of buckling; or that pose, its handles or its cotangent");
        }
        if (staged) staged->finish();
        if (own_rows > 0) {
          pull_own_weights(plan, run.targets[0], first, own_seeds, {sums.rigidity, by_animation[slot]});
        }
      });
  const std::vector<double> solved_with =
      weights ? element_rigidity(plan, run.targets[0], 0, 1) : std::vector<double>();
  for (std::size_t slot = 0; slot < seeds.size(); ++slot) {
    pull_weights(plan.painting, plan.target.elements, solved_with, seeds[slot], sums);
    std::ranges::transform(sums.animation_weight, by_animation[slot], sums.animation_weight.begin(),
                           std::plus());
  }
  const kernels::PointsOut result = kernels::points_of(request.handles);
  for (std::size_t i = 0; i < rows.positions().size(); ++i) {
    const std::size_t frame = i / rows.vertex_count();
    result.set(frame * request.handles.vertices + plan.handle_sources[i % rows.vertex_count()],
               rows.positions()[i]);
  }
}

std::vector<HandleFrames> Batches::handles_of(const Run& run) const {
  std::vector<HandleFrames> all;
  all.reserve(plans_.size());
  for (std::size_t t = 0; t < plans_.size(); ++t) {
    all.emplace_back(*plans_[t], &run.targets[t].handles, run.first);
  }
  return all;
}

/// A few frames are spread over the CPU's threads, in narrow batches. Workers grow, so that a short last
/// chunk reuses the ones it finds. They shrink only to make room, or for so few frames that each can have a
/// worker of its own, which solves it several times as fast.
void Batches::prepare(const Run& run, std::size_t more_bytes, bool may_spread) {
  const std::size_t frame_bytes = engine_->frame_bytes() + frame_bytes_ + more_bytes;
  const std::size_t affordable =
      more_bytes == 0 ? capacities_.back() * concurrency_ : device_.memory() / frame_bytes;
  const auto most = std::upper_bound(capacities_.begin() + 1, capacities_.end(), affordable) - 1;
  const bool is_large = plans_[0]->target.row_count() >= kLeastSpreadRows;
  const std::size_t workers = may_spread && is_large && device_.backend() == Backend::kCpu ? concurrency_ : 1;
  const std::size_t share = (run.poses.frames + workers - 1) / workers;
  const bool alone = share == 1 && run.first == 0 && capacities_[0] == 1;
  const std::size_t capacity =
      std::clamp(alone ? 1 : capacity_, *std::lower_bound(capacities_.begin(), most, share), *most);
  if (std::exchange(capacity_, capacity) != capacity) slots_.clear();
  slots_.resize(std::clamp<std::size_t>(affordable / capacity_, 1, concurrency_));
  for (std::size_t t = 0; t < plans_.size(); ++t) {
    if (run.targets[t].start.frames > 0 && !starts_[t]) starts_[t] = std::make_unique<WarmStart>(*plans_[t]);
  }
}

void Batches::for_each_batch(const Run& run, std::span<const HandleFrames> handles, bool on_device,
                             const Finish& finish) {
  on_device = on_device || run.poses.place == Place::kDevice ||
              std::ranges::any_of(run.targets, [](const auto& t) { return t.start.place == Place::kDevice; });
  const auto run_batch = [&](std::size_t s, std::size_t first) {
    WorkerSlot& slot = slots_[s];
    if (!slot.worker) slot.worker = engine_->make_worker(capacity_);
    slot.starters.resize(plans_.size());
    const std::size_t count = std::min(capacity_, run.poses.frames - first);
    slot.worker->load({kernels::points_of(run.poses.slice(first, count)), count,
                       on_device ? std::optional(run.stream) : std::nullopt});
    std::vector<Vec3> storage;
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      kernels::RigidityKernels& batch = slot.worker->target(t);
      if (plans_[t]->target.stack) batch.paint(element_rigidity(*plans_[t], run.targets[t], first, count));
      batch.start(handles[t].motion(first, count, storage));
      // A linear solve ends in the same place from anywhere.
      if (run.targets[t].start.frames > 0 && plans_[t]->target.rigid) {
        if (!slot.starters[t]) slot.starters[t] = batch.adjoint(starts_[t]->tables());
        starts_[t]->apply(batch, *slot.starters[t], part_of(run.targets[t].start, first, count));
      }
      iterate(*plans_[t], batch, run.tolerance, run.record_history,
              run.targets[t].reports.subspan(first, count));
      finish(s, t, first, count);
    }
  };
  // Batches are handed out in order, so the error that is reported is always the earliest frame's.
  const std::size_t batches = (run.poses.frames + capacity_ - 1) / capacity_;
  std::vector<std::exception_ptr> errors(batches);
  std::atomic<std::size_t> next = 0;
  threads_.run([&] {
    share_out(std::min(slots_.size(), batches), [&](std::size_t slot) {
      for (std::size_t batch = next++; batch < batches; batch = next++) {
        try {
          const std::shared_ptr<void> scope = engine_->enter_thread();
          run_batch(slot, batch * capacity_);
        } catch (...) {
          errors[batch] = std::current_exception();
          next = batches;
        }
      }
    });
  });
  for (const std::exception_ptr& error : errors) {
    if (!error) continue;
    slots_.clear();
    std::rethrow_exception(error);
  }
}

void Batches::verify(const Run& run, std::span<const HandleFrames> handles, Verifier& verifier) {
  const int ordinal = device_.execution().device;
  for (const std::size_t frame : verifier.pass(run.poses.frames)) {
    if (!twin_) twin_ = std::make_unique<Batches>(plans_, Device::on_reference());
    const Animation pose = to_animation(run.poses.slice(frame), ordinal);
    std::vector<Animation> starts(plans_.size());
    std::vector<Animation> expected(plans_.size());
    std::vector<FrameReport> reports(plans_.size());
    Run again{pose.view()};
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      starts[t] = to_animation(part_of(run.targets[t].start, frame, 1), ordinal);
      expected[t] = Animation(run.targets[t].output.vertices, 1);
      const std::size_t painted = run.targets[t].rigidity.size() / run.poses.frames;
      again.targets.push_back({handles[t].at(frame),
                               starts[t].view(),
                               expected[t].view(),
                               {&reports[t], 1},
                               run.targets[t].rigidity.subspan(frame * painted, painted)});
    }
    twin_->solve(again, nullptr);
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      compare(verifier, frame,
              {run.targets[t].output.slice(frame),
               expected[t].view(),
               {plans_[t]->target_name, plans_[t]->target.diagonal}},
              ordinal);
    }
  }
}

}  // namespace pliant::rigidity
