#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "sparse.hpp"

// A Cholesky factor as a short list of sparse products.
//
// Row by row, a mesh's triangular solves are a chain of hundreds of levels, and a GPU waits at each. So runs
// of the elimination tree become dense blocks, whose diagonal parts are inverted beforehand (Alvarado and
// Schreiber's partitioned inverse): A = (I + W)·B·(I + W)ᵀ. The levels are then those of the tree of blocks.

namespace pliant::kernels::cuda {

inline constexpr std::size_t kPanelRows = 8;
inline constexpr std::size_t kBundleSources = 4;

/// Some of the rows that a panel reads, and their weight in each row that it writes.
struct Bundle {
  /// Aligned, so that a copy is made of 16-byte loads.
  template <class T, std::size_t Count>
  struct alignas(16) Packed : std::array<T, Count> {};

  Packed<Index, kBundleSources> sources;
  std::array<Packed<float, kPanelRows>, kBundleSources> weights;
};

/// Rows of one block, which are overwritten with sums over the same sources.
struct alignas(8) Panel {
  Index first_bundle;
  Index end_bundle;
  /// `kNoIndex` where there are fewer.
  std::array<Index, kPanelRows> rows;
};

/// Panels of which none reads a row that another writes.
struct PanelLevel {
  Index first_panel;
  Index panel_count;
  Index most_bundles;
};

/// Run in order, the levels turn a right-hand side into the solution. Rows past the system's are scratch.
struct BlockFactor {
  explicit BlockFactor(const CholeskyFactor& factor);

  std::vector<PanelLevel> levels;
  std::vector<Panel> panels;
  std::vector<Bundle> bundles;
  Index row_count = 0;
  Index scratch_rows = 0;
};

}  // namespace pliant::kernels::cuda
