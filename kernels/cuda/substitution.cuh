#pragma once

#include <array>
#include <vector>

#include "cuda/batch.cuh"
#include "cuda/block_factor.hpp"

namespace pliant::kernels::cuda {

/// The two triangles of A = C·Cᵀ by rows, diagonal included: C first, then Cᵀ.
std::array<SparseMatrix, 2> cholesky_triangles(const CholeskyFactor& factor);

/// Their partial sums fill the 48 KiB of shared memory that every device has.
inline constexpr unsigned kMostTeams = 16;

/// A level has 2^this teams for each panel. It depends on the mesh alone, since it sets the order of the
/// sums.
constexpr unsigned split_of(const PanelLevel& level) {
  constexpr Index kShortEnough = 4;
  constexpr Index kEnoughWarps = 2048;
  unsigned split = 0;
  while (1U << split < kMostTeams && level.most_bundles >> split > kShortEnough &&
         level.panel_count << split < kEnoughWarps) {
    ++split;
  }
  return split;
}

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

/// The sums for `kRows` rows from `first_row` on, over every `step`-th of the bundles.
template <unsigned kRows>
PLIANT_LANE std::array<Float3, kRows> sum_bundles(DeviceSpan<const Bundle> bundles, Index first, Index end,
                                                  Index step, unsigned first_row, const Unknowns& unknowns,
                                                  unsigned frame) {
  std::array<Float3, kRows> sums{};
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
      const auto& weights = bundles[b].weights[s];
      PLIANT_UNROLL
      for (unsigned r = 0; r < kRows; ++r) sums[r] = mul_add(weights[first_row + r], values[s], sums[r]);
    }
  }
  return sums;
}

/// A `BlockFactor` on the device.
class DeviceFactor {
 public:
  explicit DeviceFactor(const BlockFactor& factor);

  [[nodiscard]] std::size_t scratch_rows() const { return scratch_rows_; }
  /// Adds the launches, one for each level, that solve in place.
  void solve(DeviceSpan<float> x, DeviceSpan<float> scratch, Lanes lanes, Graph& graph) const;

 private:
  std::vector<PanelLevel> levels_;
  DeviceArray<Panel> panels_;
  DeviceArray<Bundle> bundles_;
  Index row_count_;
  Index scratch_rows_;
};

}  // namespace pliant::kernels::cuda
