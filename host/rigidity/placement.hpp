#pragma once

#include <span>
#include <vector>

#include "rigidity/model.hpp"
#include "rigidity/painting.hpp"

// Where things go that gradients do not place. `row_of` gives each node's row of u.

namespace pliant::rigidity {

/// Fills `pieces`, `from_source` and `from_target`. Returns each surface piece's index among `pieces`, or
/// `kNoIndex` for a loose one.
std::vector<Index> compile_pieces(const Model& model, std::span<const Index> row_of,
                                  kernels::TargetTables& tables, Painting& painting);

/// Fills `outputs`, and `followers` for the vertices that are not solved for. It may add pieces.
void compile_outputs(const Model& model, std::span<const Index> row_of, std::span<const Index> placed_as,
                     kernels::TargetTables& tables);

}  // namespace pliant::rigidity
