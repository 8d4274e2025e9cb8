// Batched solves with a block factor. A warp takes a panel, and its lanes are 32 frames; a thread keeps the
// panel's sums in registers, so that each row that it loads serves eight.

#include <algorithm>
#include <array>
#include <cmath>

#include "cuda/substitution.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr unsigned kFewestWarps = 4;
/// Their partial sums fill the 48 KiB of shared memory that every device has.
constexpr unsigned kMostWarps = 16;

using Sums = std::array<Float3, kPanelRows>;

/// The system's rows and the scratch rows, under one numbering.
struct Unknowns {
  DeviceSpan<float> x;
  DeviceSpan<float> scratch;
  Index row_count;
  Lanes lanes;

  [[nodiscard]] PLIANT_LANE Rows<float> holding(Index row, unsigned frame) const {
    return {row < row_count ? x : scratch, lanes, frame};
  }
  [[nodiscard]] PLIANT_LANE Index place(Index row) const { return row < row_count ? row : row - row_count; }

  [[nodiscard]] PLIANT_LANE Float3 get(Index row, unsigned frame) const {
    return holding(row, frame)[place(row)];
  }
  PLIANT_LANE void set(Index row, unsigned frame, const Float3& value) const {
    if (row != kNoIndex) holding(row, frame).set(place(row), value);
  }
};

/// The sums over every `step`-th of the bundles.
PLIANT_LANE Sums sum_bundles(DeviceSpan<const Bundle> bundles, Index first, Index end, Index step,
                             const Unknowns& unknowns, unsigned frame) {
  Sums sums{};
  if (first >= end) return sums;
  auto sources = bundles[first].sources;
  for (Index b = first; b < end; b += step) {
    std::array<Float3, kBundleSources> values{};
    PLIANT_UNROLL
    for (unsigned s = 0; s < kBundleSources; ++s) values[s] = unknowns.get(sources[s], frame);
    // The next addresses are fetched while these values are on their way.
    if (b + step < end) sources = bundles[b + step].sources;
    PLIANT_UNROLL
    for (unsigned s = 0; s < kBundleSources; ++s) {
      const auto weights = bundles[b].weights[s];
      PLIANT_UNROLL
      for (unsigned r = 0; r < kPanelRows; ++r) {
        sums[r] = mul_add(weights[r], values[s], sums[r]);
      }
    }
  }
  return sums;
}

/// 2^split warps share each panel, so that a level of a few long ones still fills the device.
__global__ void __launch_bounds__(kMostWarps* kWarp)
    apply_panels(DeviceSpan<const Panel> panels, DeviceSpan<const Bundle> bundles, PanelLevel level,
                 unsigned split, Unknowns unknowns) {
  const unsigned groups = blocks_for(unknowns.lanes.count(), kWarp);
  const unsigned frame = blockIdx.x % groups * kWarp + threadIdx.x;
  const unsigned parts = 1U << split;
  const unsigned part = threadIdx.y & (parts - 1);
  const Index number = (blockIdx.x / groups * blockDim.y + threadIdx.y) >> split;
  const bool working = number < level.panel_count && frame < unknowns.lanes.count();
  const Panel& panel = panels[level.first_panel + (working ? number : 0)];

  const Sums sums =
      sum_bundles(bundles, panel.first_bundle + part, working ? panel.end_bundle : 0, parts, unknowns, frame);
  if (split == 0) {
    PLIANT_UNROLL
    for (unsigned r = 0; r < kPanelRows; ++r) {
      unknowns.set(working ? panel.rows[r] : kNoIndex, frame, sums[r]);
    }
    return;
  }
  const auto partial = [](unsigned warp, unsigned r) -> Float3& {
    return dynamic_shared<Float3>()[(warp * kPanelRows + r) * kWarp + threadIdx.x];
  };
  PLIANT_UNROLL
  for (unsigned r = 0; r < kPanelRows; ++r) partial(threadIdx.y, r) = sums[r];
  __syncthreads();
  for (unsigned r = part; working && r < kPanelRows; r += parts) {
    Float3 sum = zero3<float>();
    for (unsigned p = 0; p < parts; ++p) sum = sum + partial(threadIdx.y - part + p, r);
    unknowns.set(panel.rows[r], frame, sum);
  }
}

/// It depends on the mesh alone, since it sets the order of the sums.
unsigned split_of(const PanelLevel& level) {
  constexpr Index kShortEnough = 4;
  constexpr Index kEnoughWarps = 2048;
  unsigned split = 0;
  while (1U << split < kMostWarps && level.most_bundles >> split > kShortEnough &&
         level.panel_count << split < kEnoughWarps) {
    ++split;
  }
  return split;
}

}  // namespace

std::array<SparseMatrix, 2> cholesky_triangles(const CholeskyFactor& factor) {
  SparseMatrix upper;
  upper.column_count = factor.upper.row_count();
  for (Index row = 0; row < upper.column_count; ++row) {
    const double root = std::sqrt(factor.diagonal[row]);
    upper.columns.push_back(row);
    upper.values.push_back(root);
    for (Index k = factor.upper.offsets[row]; k < factor.upper.offsets[row + 1]; ++k) {
      upper.columns.push_back(factor.upper.columns[k]);
      upper.values.push_back(root * factor.upper.values[k]);
    }
    upper.offsets.push_back(static_cast<Index>(upper.columns.size()));
  }
  return {transpose(upper), std::move(upper)};
}

DeviceFactor::DeviceFactor(const BlockFactor& factor)
    : levels_(factor.levels),
      panels_(factor.panels),
      bundles_(factor.bundles),
      row_count_(factor.row_count),
      scratch_rows_(factor.scratch_rows) {}

Graph DeviceFactor::solver(DeviceSpan<float> x, DeviceSpan<float> scratch, Lanes lanes) const {
  Graph graph;
  for (const PanelLevel& level : levels_) {
    const unsigned split = split_of(level);
    const unsigned warps = std::max(kFewestWarps, 1U << split);
    launch(apply_panels, blocks_for(level.panel_count, warps >> split) * blocks_for(lanes.count(), kWarp),
           dim3(kWarp, warps), split == 0 ? 0 : sizeof(Sums) * kWarp * warps, graph, panels_.view(),
           bundles_.view(), level, split, Unknowns{x, scratch, row_count_, lanes});
  }
  return graph;
}

}  // namespace pliant::kernels::cuda
