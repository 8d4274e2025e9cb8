#pragma once

// A block takes one frame of a small mesh through its whole solve, with barriers where a batch has launches.
// Its arrays stay in that multiprocessor's cache, it stops as soon as its own frame does, and the host is
// never asked.

#include "../joined.hpp"
#include "cuda/rigidity_threads.cuh"
#include "cuda/substitution.cuh"

namespace pliant::kernels::cuda {

/// One mesh's tables.
struct MeshView {
  DeviceSpan<const Vec3> source_rest;
  DeviceSpan<const fast::Face> faces;
  Index pivot = 0;
  double source_scale = 1;
  /// Without any state.
  Elements elements;
  Incidence corners;
  DeviceSpan<const PanelLevel> levels;
  DeviceSpan<const Panel> panels;
  DeviceSpan<const Bundle> bundles;
  DeviceSpan<const fast::Carried> followers;
  MatrixView riders;
  MatrixView from_source;
  MatrixView from_target;
  DeviceSpan<const Piece> pieces;
  DeviceSpan<const Output> outputs;
  DeviceSpan<const Vec3> rest;
  ToUser to_user;
  DeviceSpan<const StepRule> rules;
  Index free_count = 0;
  Index handle_count = 0;
  Index node_count = 0;
  int iterations = 0;
  int passes = 0;
};

/// One frame's scratch, laid out as a batch of one lane.
struct FrameScratch {
  DeviceSpan<float> field;
  DeviceSpan<float> u;
  DeviceSpan<float> previous;
  DeviceSpan<float> load;
  DeviceSpan<float> step;
  DeviceSpan<float> between_solves;
  DeviceSpan<float> forces;
  DeviceSpan<float> drift;
  /// These three are empty in a linear problem.
  DeviceSpan<float4> fitted;
  DeviceSpan<float4> rotations;
  DeviceSpan<float4> spare;
  DeviceSpan<Partial> partials;
  DeviceSpan<Vec3> translations;
};

struct JoinedFrame {
  const MeshView* mesh = nullptr;
  PointsIn pose;
  const Vec3* handles = nullptr;
  Vec3 handle_travel;
  PointsOut result;
  FrameScratch scratch;
  FrameState* state = nullptr;
};

class BlockSolve {
 public:
  PLIANT_LANE explicit BlockSolve(const JoinedFrame& frame)
      : frame_(frame), mesh_(*frame.mesh), own_(frame.scratch), elements_(mesh_.elements) {
    elements_.field = own_.field;
    elements_.u = own_.u;
  }

  PLIANT_LANE void run() const {
    start();
    for (int iteration = 1;; ++iteration) {
      balance(iteration == 1);
      substitute();
      StepRule rule = mesh_.rules[std::min<std::size_t>(iteration, mesh_.rules.size()) - 1];
      rule.last = iteration == mesh_.iterations;
      if (!advance(rule)) break;
      if (!own_.rotations.empty()) local_step();
    }
    finish();
  }

 private:
  /// The block shares out the items, and waits for them all.
  template <class Work>
  PLIANT_LANE static void each(std::size_t items, const Work& work) {
    if (items == 0) return;
    for (std::size_t item = threadIdx.x; item < items; item += blockDim.x) work(Slot{item, 0});
    __syncthreads();
  }
  PLIANT_LANE static Rows<float> rows(DeviceSpan<float> array) { return {array, {}, 0}; }
  [[nodiscard]] PLIANT_LANE Vec3 moved(std::size_t v) const { return frame_.pose[v] - mesh_.source_rest[v]; }

  PLIANT_LANE void start() const {
    if (threadIdx.x == 0) *frame_.state = {.active = 1};
    each(mesh_.source_rest.size(), [&](Slot v) {
      rows(own_.field).set(v.item, to_point(mesh_.source_scale * (moved(v.item) - moved(mesh_.pivot))));
    });
    each(mesh_.faces.size(), [&](Slot f) {
      rows(own_.field)
          .set(mesh_.source_rest.size() + f.item,
               normal_change<float>(mesh_.faces[f.item], rows(own_.field)));
    });
    each(mesh_.node_count, [&](Slot node) {
      const std::size_t handle = node.item - mesh_.free_count;
      rows(own_.u).set(node.item,
                       handle < mesh_.handle_count ? to_point(frame_.handles[handle]) : zero3<float>());
      if (node.item >= mesh_.free_count) return;
      rows(own_.previous).set(node.item, zero3<float>());
      rows(own_.load).set(node.item, zero3<float>());
    });
    each(elements_.shapes.size(), [&](Slot e) { start_element(elements_, e, own_.rotations, own_.forces); });
    if (elements_.solids.empty()) gather({}, own_.load);
  }

  PLIANT_LANE void gather(DeviceSpan<const float> base, DeviceSpan<float> sums) const {
    each(mesh_.free_count, [&](Slot node) {
      rows(sums).set(node.item, mesh_.corners.gathered(elements_, node, own_.forces, base));
    });
  }

  PLIANT_LANE void local_step() const {
    each(elements_.shapes.size(),
         [&](Slot e) { fit_element(elements_, e, mesh_.passes == 0 ? own_.rotations : own_.fitted); });
    for (int number = 1; number <= mesh_.passes; ++number) {
      const Pass pass = Pass::among(number, mesh_.passes, own_.fitted, own_.rotations, own_.spare);
      each(elements_.shapes.size(), [&](Slot e) { pass.take(elements_, e); });
    }
  }

  PLIANT_LANE void balance(bool first) const {
    each(elements_.shapes.size(), [&](Slot e) { stress_element(elements_, e, own_.rotations, own_.forces); });
    each(elements_.solids.size(), [&](Slot e) { stress_solid(elements_, e, first, own_.forces); });
    gather(own_.load, own_.step);
  }

  /// A thread for each row of each panel, which adds up what the teams of `apply_panels` would.
  PLIANT_LANE void substitute() const {
    const Unknowns unknowns{own_.step, own_.between_solves, mesh_.free_count, {}};
    for (std::size_t l = 0; l < mesh_.levels.size(); ++l) {
      const PanelLevel level = mesh_.levels[l];
      const unsigned parts = 1U << split_of(level);
      each(std::size_t{kWarp} * blocks_for(level.panel_count * kPanelRows, kWarp), [&](Slot slot) {
        const bool working = slot.item / kPanelRows < level.panel_count;
        const Panel& panel = mesh_.panels[level.first_panel + (working ? slot.item / kPanelRows : 0)];
        const auto r = static_cast<unsigned>(slot.item % kPanelRows);
        const Index row = working ? panel.rows[r] : kNoIndex;
        Float3 sum = zero3<float>();
        for (unsigned part = 0; row != kNoIndex && part < parts; ++part) {
          sum = sum + sum_bundles<1>(mesh_.bundles, panel.first_bundle + part, panel.end_bundle, parts, r,
                                     unknowns, 0)[0];
        }
        // A panel may overwrite its own sources.
        __syncwarp();
        unknowns.set(row, 0, sum);
      });
    }
  }

  /// Whether the frame goes on.
  [[nodiscard]] PLIANT_LANE bool advance(const StepRule& rule) const {
    const TakeStep take{own_.step, rule.accelerate ? own_.previous : DeviceSpan<float>(), own_.u, {}};
    each(own_.partials.size(),
         [&](Slot segment) { own_.partials[segment.item] = sum_segment(take, mesh_.free_count, segment); });
    const Partial total = sum_block(own_.partials.data(), own_.partials.size());
    if (threadIdx.x == 0) JudgeStep{rule}(*frame_.state, 0, total);
    __syncthreads();
    if (frame_.state->active == 0) return false;
    const Momentum work{
        own_.step, own_.previous, own_.u, static_cast<float>(rule.push), static_cast<float>(rule.lag), {}};
    each(rule.accelerate ? mesh_.free_count : 0, [&](Slot row) { work.apply(row, frame_.state->momentum); });
    return true;
  }

  PLIANT_LANE void finish() const {
    const Rows u = rows(own_.u);
    each(mesh_.followers.size(), [&](Slot f) {
      u.set(mesh_.node_count + f.item, carry<float>(mesh_.followers[f.item], u, rows(own_.field)));
    });
    each(mesh_.riders.offsets.size() - 1, [&](Slot r) {
      u.set(mesh_.node_count + mesh_.followers.size() + r.item,
            mesh_.riders.add_product(r.item, u, zero3<float>()));
    });
    each(mesh_.from_source.offsets.size() - 1, [&](Slot r) {
      const Float3 predicted = mesh_.from_source.add_product(r.item, rows(own_.field), zero3<float>());
      rows(own_.drift).set(r.item, mesh_.from_target.add_product(r.item, u, predicted));
    });
    each(kWarp, [&](Slot /*lane*/) {
      const Vec3 travel = moved(mesh_.pivot);
      place_frame(mesh_.pieces, {own_.drift, {}, 0}, {&travel, &frame_.handle_travel}, mesh_.to_user,
                  own_.translations.data(), {});
    });
    each(mesh_.outputs.size(), [&](Slot v) {
      const Output output = mesh_.outputs[v.item];
      frame_.result.set(v.item, mesh_.rest[v.item] + (own_.translations[output.piece] +
                                                      mesh_.to_user.motion * to_wide(u[output.row])));
      const Vec3 written = frame_.result[v.item];
      if (!std::isfinite(written.x + written.y + written.z)) atomicOr(&frame_.state->not_finite, 1);
    });
  }

  const JoinedFrame& frame_;
  const MeshView& mesh_;
  const FrameScratch& own_;
  Elements elements_;
};

static __global__ void __launch_bounds__(kBlock, 2) solve_joined(const JoinedFrame* frames) {
  BlockSolve(frames[blockIdx.x]).run();
}

}  // namespace pliant::kernels::cuda
