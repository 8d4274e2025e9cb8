#pragma once

#include <array>
#include <cstddef>

#include "cuda/runtime.hpp"
#include "shared/float_tables.hpp"
#include "sparse.hpp"

namespace pliant::kernels::cuda {

/// The two triangles of A = C·Cᵀ by rows, diagonal included: C first, then Cᵀ.
std::array<SparseMatrix, 2> cholesky_triangles(const CholeskyFactor& factor);

/// Both triangular solves as one list of levels. A level's rows depend only on earlier levels.
class LevelSchedule {
 public:
  struct alignas(16) Level {
    Index first_row;
    Index row_count;
    /// 2^split warps share each row, so that a narrow level of long rows still fills the block.
    Index split;
  };
  struct alignas(16) Row {
    Index index;
    Index first_entry;
    Index end_entry;
    float inverse_diagonal;
  };

  explicit LevelSchedule(const CholeskyFactor& factor);

  /// Solves in place for each of the `columns` columns of the row-major `x`.
  void solve(DeviceSpan<float> x, std::size_t columns, const Stream& stream) const;

 private:
  DeviceArray<Level> levels_;
  DeviceArray<Row> rows_;
  DeviceArray<fast::Entry> entries_;
  unsigned warps_ = 1;
};

}  // namespace pliant::kernels::cuda
