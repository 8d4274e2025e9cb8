#pragma once

#include <vector>

#include "cpu/branches.hpp"
#include "factor.hpp"

namespace pliant::kernels::cpu {

/// Its panels, split for the current threads.
Branch branches_of(const FactorShape& factor);

/// How threads share one triangular solve. A branch's sides write only their own rows, and the branch then
/// gathers what they owe to its rows. Each row takes its terms in the order of the panels, as on one thread.
struct FactorSchedule {
  /// A run of one panel's rows.
  struct Visit {
    Index panel = 0;
    Index first = 0;
    Index end = 0;
  };

  /// For the current threads.
  explicit FactorSchedule(const Factor& factor);
  FactorSchedule(const Factor& factor, const Branch& branch);

  std::vector<FactorSchedule> sides;
  /// Lists of visits that write to different rows.
  std::vector<std::vector<Visit>> gathers;
  /// Its own panels, and for each the number of rows that lie within the branch.
  Index first_panel = 0;
  std::vector<Index> inner_rows;
};

}  // namespace pliant::kernels::cpu
