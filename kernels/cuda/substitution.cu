// Batched solves with a block factor. A warp takes a panel, and its lanes are 32 frames; a thread keeps the
// panel's sums in registers, so that each row that it loads serves eight.
//
// In a narrower batch the spare lanes share out the panel's rows, and below four frames a warp takes several
// panels. Each sum keeps its terms and their order, so a frame has the same bits in any batch.

#include <algorithm>
#include <array>
#include <cmath>

#include "cuda/substitution.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr unsigned kFewestWarps = 4;

/// `sum_bundles` for a warp of 32 frames. Each lane fetches one of the next bundle's weights while this one
/// is summed. That hides their latency, and saves the registers that let two full blocks share a
/// multiprocessor.
PLIANT_LANE std::array<Float3, kPanelRows> sum_in_warp(DeviceSpan<const Bundle> bundles, Index first,
                                                       Index end, Index step, const Unknowns& unknowns,
                                                       unsigned frame) {
  static_assert(kBundleSources * kPanelRows == kWarp);
  std::array<Float3, kPanelRows> sums{};
  if (first >= end) return sums;
  const auto weight_in = [&](Index b) {
    return bundles[b].weights[threadIdx.x / kPanelRows][threadIdx.x % kPanelRows];
  };
  auto sources = bundles[first].sources;
  float next = weight_in(first);
  PLIANT_NO_UNROLL
  for (Index b = first; b < end; b += step) {
    std::array<Float3, kBundleSources> values{};
    PLIANT_UNROLL
    for (unsigned s = 0; s < kBundleSources; ++s) values[s] = unknowns.get(sources[s], frame);
    const float own = next;
    if (b + step < end) {
      sources = bundles[b + step].sources;
      next = weight_in(b + step);
    }
    PLIANT_UNROLL
    for (unsigned s = 0; s < kBundleSources; ++s) {
      PLIANT_UNROLL
      for (unsigned r = 0; r < kPanelRows; ++r) {
        sums[r] = mul_add(__shfl_sync(~0U, own, static_cast<int>(s * kPanelRows + r)), values[s], sums[r]);
      }
    }
  }
  return sums;
}

/// A thread sums `kRows` rows of a panel in one frame. The block's x is the frame and then the rows, and its
/// y a team: 2^split teams share each panel, so that a level of a few long ones still fills the device.
template <unsigned kRows>
__global__ void __launch_bounds__(kMostTeams* kWarp, kRows == kPanelRows ? 2 : 0)
    apply_panels(DeviceSpan<const Panel> panels, DeviceSpan<const Bundle> bundles, PanelLevel level,
                 unsigned split, Unknowns unknowns) {
  constexpr bool kWide = kRows == kPanelRows;
  const unsigned groups = kWide ? unknowns.lanes.count() / kWarp : 1;
  const unsigned frame = (blockIdx.x % groups * kWarp + threadIdx.x) & (unknowns.lanes.count() - 1);
  const unsigned first_row = kWide ? 0 : (threadIdx.x >> unknowns.lanes.shift) * kRows;
  const unsigned parts = 1U << split;
  const unsigned part = threadIdx.y & (parts - 1);
  const Index number = (blockIdx.x / groups * blockDim.y + threadIdx.y) >> split;
  const bool working = number < level.panel_count;
  const Panel& panel = panels[level.first_panel + (working ? number : 0)];

  const Index first = panel.first_bundle + part;
  const Index end = working ? panel.end_bundle : 0;
  std::array<Float3, kRows> sums{};
  if constexpr (kWide) {
    sums = sum_in_warp(bundles, first, end, parts, unknowns, frame);
  } else {
    sums = sum_bundles<kRows>(bundles, first, end, parts, first_row, unknowns, frame);
  }
  if (split == 0) {
    // A panel may overwrite its own sources, which the other lanes of its team have to have read.
    if (!kWide) __syncwarp();
    PLIANT_UNROLL
    for (unsigned r = 0; r < kRows; ++r) {
      unknowns.set(working ? panel.rows[first_row + r] : kNoIndex, frame, sums[r]);
    }
    return;
  }
  const auto partial = [](unsigned team, unsigned r) -> Float3& {
    return dynamic_shared<Float3>()[(team * kRows + r) * blockDim.x + threadIdx.x];
  };
  PLIANT_UNROLL
  for (unsigned r = 0; r < kRows; ++r) partial(threadIdx.y, r) = sums[r];
  __syncthreads();
  for (unsigned r = part; working && r < kRows; r += parts) {
    Float3 sum = zero3<float>();
    for (unsigned p = 0; p < parts; ++p) sum = sum + partial(threadIdx.y - part + p, r);
    unknowns.set(panel.rows[first_row + r], frame, sum);
  }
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

void DeviceFactor::solve(DeviceSpan<float> x, DeviceSpan<float> scratch, Lanes lanes, Graph& graph) const {
  const unsigned frames = std::min(lanes.count(), kWarp);
  const unsigned rows = blocks_for(kPanelRows * frames, kWarp);
  const auto kernel = rows == 8   ? apply_panels<8>
                      : rows == 4 ? apply_panels<4>
                      : rows == 2 ? apply_panels<2>
                                  : apply_panels<1>;
  const unsigned team = frames * blocks_for(kPanelRows, rows);
  for (const PanelLevel& level : levels_) {
    const unsigned split = split_of(level);
    const unsigned teams = std::max(kFewestWarps * kWarp / team, 1U << split);
    launch(kernel, blocks_for(level.panel_count, teams >> split) * (lanes.count() / frames),
           dim3(team, teams), split == 0 ? 0 : sizeof(Float3) * rows * team * teams, graph, panels_.view(),
           bundles_.view(), level, split, Unknowns{x, scratch, row_count_, lanes});
  }
}

}  // namespace pliant::kernels::cuda
