#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "../stack.hpp"

namespace pliant::kernels::cpu {

/// The doubles in a vector.
std::size_t group_size();

/// The factors of some matrices, in groups that fill a vector of doubles. It works on the current threads.
class Stack {
 public:
  /// The tables have to outlive it.
  explicit Stack(const StackTables& tables) : tables_(tables) {}

  /// These two are as in `FactorStack`.
  std::vector<char> factor(ConstColumnView inputs);
  [[nodiscard]] std::optional<std::size_t> solve(ConstColumnView b, ColumnView x) const;
  /// For rows × 3 × lanes floats in the factor's own order, with a lane for each matrix.
  void substitute(float* x, std::size_t lanes);

 private:
  const StackTables& tables_;
  std::size_t count_ = 0;
  std::vector<LargeVector<double>> groups_;
  LargeVector<double> scratch_;
};

}  // namespace pliant::kernels::cpu
