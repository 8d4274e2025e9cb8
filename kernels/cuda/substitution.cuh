#pragma once

#include <array>
#include <vector>

#include "cuda/batch.cuh"
#include "cuda/block_factor.hpp"

namespace pliant::kernels::cuda {

/// The two triangles of A = C·Cᵀ by rows, diagonal included: C first, then Cᵀ.
std::array<SparseMatrix, 2> cholesky_triangles(const CholeskyFactor& factor);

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
