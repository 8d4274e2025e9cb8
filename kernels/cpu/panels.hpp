#pragma once

#include <cstddef>
#include <vector>

#include "sparse.hpp"

namespace pliant::kernels::cpu {

/// A Cholesky factor cut into panels of adjacent pivots that touch the same later rows.
///
/// A panel's pivots stay in registers, so each later row is loaded once for up to four of them, and the
/// solve is bound by arithmetic rather than by the cache.
struct PanelFactor {
  /// Four pivots times three axes, three loaded values and a broadcast fill AVX2's sixteen registers.
  static constexpr Index kMaxWidth = 4;

  struct Panel {
    Index first = 0;
    Index width = 0;
    Index row_count = 0;
    Index first_row = 0;
    std::size_t first_value = 0;
  };

  explicit PanelFactor(const CholeskyFactor& factor);

  std::vector<Panel> panels;
  std::vector<Index> rows;
  /// For each panel: 1/D of each pivot, the strict triangle among the pivots, then `width` values a row.
  std::vector<float> values;
};

}  // namespace pliant::kernels::cpu
