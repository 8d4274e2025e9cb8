#pragma once

#include <span>

#include "linear/system.hpp"
#include "rigidity/model.hpp"

// A model's triangles and links, as the solve's elements. `row_of` gives each node's row of u.

namespace pliant::rigidity {

/// Which of the first `count` rows share an element.
Graph coupling(const Model& model, std::span<const Index> row_of, Index count);

/// At w = 1 nothing resists bending and the iteration barely converges, so this spans several triangles.
double default_rigidity_scale(const Surface& surface);

/// Fills `elements` and their terms. `scale` is the length that a rigidity of 1 stands for.
/// Returns each element's triangle; for a link, the one that it follows.
std::vector<Index> compile_elements(const Model& model, std::span<const Index> row_of, double scale,
                                    kernels::TargetTables& tables);

}  // namespace pliant::rigidity
