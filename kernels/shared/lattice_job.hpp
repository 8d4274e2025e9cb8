#pragma once

#include <array>
#include <cstddef>

#include "lattice.hpp"

// A lattice task as the CPU and CUDA kernels read it. The pointers are to the backend's own memory.

namespace pliant::kernels::fast {

/// A frame's table holds the control points' motion, less its mean and over its largest size.
struct TableScale {
  Vec3 mean;
  double size = 0;
};

struct Grid {
  std::array<Axis, 3> axes;
  const Span* spans = nullptr;
  std::size_t table_size = 0;
  /// Whether 4 × 4 × 4 taps are all that any point needs.
  bool single_block = true;

  /// Null for a box.
  const Float4* rest = nullptr;
  const LatticeCell* cells = nullptr;
  LatticeBins bins;
  const Index* bin_offsets = nullptr;
  const Index* bin_cells = nullptr;
};

struct LatticeJob {
  Grid grid;
  Affine to_local;
  LatticeArrays arrays;
  /// Between frames of the results.
  std::size_t stride = 0;
  /// For each frame.
  const Float4* tables = nullptr;
  const TableScale* scales = nullptr;
};

/// `place(vector)` gives the address at which the backend has that vector's elements.
template <class Place>
Grid grid_of(const LatticeTables& lattice, Place place) {
  const auto& [u, v, w] = lattice.fast_axes;
  return {lattice.fast_axes,
          place(lattice.spans),
          lattice.table_points.size(),
          u.blocks * v.blocks * w.blocks == 1,
          lattice.curved ? place(lattice.rest_table) : nullptr,
          place(lattice.cells),
          lattice.bins,
          place(lattice.bin_offsets),
          place(lattice.bin_cells)};
}

TableScale fill_table(const LatticeTask& task, std::size_t frame, Float4* table);
/// `entries` is the gradient by each entry's motion in the points' space, in each frame's table.
void add_to_controls(const LatticePull& pull, std::span<const Vec3> entries);

}  // namespace pliant::kernels::fast
