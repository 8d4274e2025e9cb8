#include "cpu/panels.hpp"

#include <algorithm>

namespace pliant::kernels::cpu {
namespace {

/// A pivot joins the panel before it if it is that panel's parent in the elimination tree. Its rows then
/// include the panel's, and the ones it adds are padded with zeros, of which there may be a few.
Index panel_width(const SparseMatrix& upper, Index first) {
  Index width = 1;
  std::size_t padding = 0;
  for (; width < PanelFactor::kMaxWidth && first + width < upper.row_count(); ++width) {
    const auto rows = upper.columns_of(first + width - 1);
    if (rows.empty() || rows.front() != first + width) break;
    const std::size_t next_rows = upper.columns_of(first + width).size();
    padding += width * (next_rows + 1 - rows.size());
    if (padding > next_rows + 2) break;
  }
  return width;
}

float entry(const SparseMatrix& upper, Index pivot, Index row) {
  const auto rows = upper.columns_of(pivot);
  const auto found = std::lower_bound(rows.begin(), rows.end(), row);
  if (found == rows.end() || *found != row) return 0;
  return static_cast<float>(
      upper.values[upper.offsets[pivot] + static_cast<std::size_t>(found - rows.begin())]);
}

}  // namespace

PanelFactor::PanelFactor(const CholeskyFactor& factor) {
  const SparseMatrix& upper = factor.upper;
  for (Index first = 0; first < upper.row_count(); first += panels.back().width) {
    const Index width = panel_width(upper, first);
    const Index end = first + width;
    const auto later = upper.columns_of(end - 1);
    panels.push_back(
        {first, width, static_cast<Index>(later.size()), static_cast<Index>(rows.size()), values.size()});
    rows.insert(rows.end(), later.begin(), later.end());

    for (Index pivot = first; pivot < end; ++pivot) {
      values.push_back(static_cast<float>(1 / factor.diagonal[pivot]));
    }
    for (Index row = first; row < end; ++row) {
      for (Index pivot = first; pivot < row; ++pivot) values.push_back(entry(upper, pivot, row));
    }
    for (const Index row : later) {
      for (Index pivot = first; pivot < end; ++pivot) values.push_back(entry(upper, pivot, row));
    }
  }
}

}  // namespace pliant::kernels::cpu
