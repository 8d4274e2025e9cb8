#pragma once

#include <span>

#include "stack.hpp"

namespace pliant {

/// Part of an entry of a stack's matrices, in the factor's order: `value` times an input.
struct StackTerm {
  /// The row is not after the column.
  Index row = 0;
  Index column = 0;
  Index input = 0;
  /// What it adds to the entry less its mirror image.
  float skew = 0;
  double value = 0;
};

/// Every row has a term on its diagonal. The order and the least pivot are left to the caller.
kernels::StackTables stack_tables(const kernels::FactorShape& shape, std::span<const StackTerm> terms,
                                  Index inputs);

}  // namespace pliant
