#pragma once

#include "lattice_tables.hpp"

namespace pliant::lattice {

/// What a `Lattice` holds, under a name that public headers may use.
struct Plan : kernels::LatticeTables {};

}  // namespace pliant::lattice
