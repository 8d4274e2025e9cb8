#pragma once

#include <span>
#include <vector>

#include "lattice_tables.hpp"
#include "mesh/bounds.hpp"

// A lattice as a volume, cell by cell.

namespace pliant::lattice {

/// Fills the cells and bins of a curved lattice.
void index_cells(kernels::LatticeTables& lattice);

/// Of a curved lattice: signed, in local coordinates, and 0 if it is flat.
double mean_cell_volume(const kernels::LatticeTables& lattice);

std::vector<LatticeSize> folded_cells(const kernels::LatticeTables& lattice, std::span<const Vec3> deformed);

/// About how many cells a box in local coordinates is long; 0 if the lattice moves nothing in it.
double cells_across(const kernels::LatticeTables& lattice, const Bounds& box);

}  // namespace pliant::lattice
