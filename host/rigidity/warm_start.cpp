// A start is a shape, wherever it lies: each piece is measured from its pin, or else from the first handle.

#include "rigidity/warm_start.hpp"

#include "linear/sparse_builder.hpp"

namespace pliant::rigidity {
namespace {

enum Matrix : Index { kAllNodes, kFreeNodes, kHandles };
constexpr Index kKept = kernels::kNodeSeeds;

}  // namespace

WarmStart::WarmStart(const Plan& plan) : plan_(plan) {
  const kernels::TargetTables& target = plan.target;
  const Index first_pin = target.free_count + target.handle_count;
  std::vector<Index> vertex_of(target.node_count, kNoIndex);
  std::vector<Index> origin(target.pieces.size(),
                            target.handle_count > 0 ? plan.options.handles[plan.handle_sources[0]] : 0);
  for (Index v = 0; v < target.outputs.size(); ++v) {
    const auto& [row, piece] = target.outputs[v];
    if (row < target.node_count) vertex_of[row] = v;
    if (row >= first_pin && row < target.node_count) origin[piece] = v;
  }
  for (const Index count : {first_pin, target.free_count}) {
    SparseBuilder rows(target.rest.size());
    for (Index row = 0; row < first_pin; ++row) {
      if (const Index v = vertex_of[row]; row < count && v != kNoIndex) {
        rows.add(v, 1);
        rows.add(origin[target.outputs[v].piece], -1);
      }
      rows.end_row();
    }
    tables_.matrices.push_back(std::move(rows).finish());
  }
  SparseBuilder handles(first_pin);
  for (Index row = 0; row < first_pin; ++row) {
    if (row >= target.free_count) handles.add(row, 1);
    handles.end_row();
  }
  tables_.matrices.push_back(std::move(handles).finish());
  tables_.array_rows[kernels::kLoaded] = static_cast<Index>(target.rest.size());
  tables_.array_rows[kKept] = first_pin;
}

void WarmStart::apply(kernels::RigidityKernels& batch, kernels::AdjointKernels& kernels,
                      ConstFrameView frames) const {
  const kernels::TargetTables& target = plan_.target;
  kernels.load(kernels::points_of(frames), frames.frames,
               (1 / target.diagonal) * transpose(target.orientation), true);
  // The first rotations are the start's own. A handle that has jumped since would spoil those around it.
  kernels.multiply({kHandles, kernels::kU, kKept});
  kernels.multiply({kAllNodes, kernels::kLoaded, kernels::kU});
  batch.local_step(plan_.options.local_iterations);
  kernels.multiply({kFreeNodes, kernels::kLoaded, kernels::kU});
  kernels.multiply({kHandles, kKept, kernels::kU, true});
}

}  // namespace pliant::rigidity
