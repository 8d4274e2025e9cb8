#pragma once

#include <memory>
#include <mutex>
#include <string_view>

#include "columns.hpp"
#include "linear/system.hpp"
#include "stack.hpp"

namespace pliant::linear {

class Plan {
 public:
  /// `order` is empty if there is none yet.
  Plan(kernels::SparseMatrix its_pattern, std::span<const double> values, Solver asked,
       const std::vector<Index>& order);

  [[nodiscard]] const std::vector<Index>& order() const { return tables_.order; }
  [[nodiscard]] kernels::ExactTables exact() const { return {exact_, tables_.order, tables_.scale}; }
  /// Without a direct solve's factor in floats, which `rounded` adds.
  [[nodiscard]] const kernels::SystemTables& tables() const { return tables_; }
  /// These two are made by the first caller.
  [[nodiscard]] const kernels::SystemTables& rounded() const;
  [[nodiscard]] const kernels::StackTables& stack() const;

  /// Throws `InputError` if the matrix is not positive definite by more than rounding, and a factorisation of
  /// a few seconds shows it.
  void check_definite() const;
  [[nodiscard]] Workload workload(double columns) const;

  /// The user's own entries, without their values.
  kernels::SparseMatrix pattern;
  SystemSolver solver;
  Notes notes;

 private:
  /// Empty under CG.
  kernels::FactorOf<double> exact_;
  mutable kernels::SystemTables tables_;
  mutable kernels::StackTables stack_;
  mutable std::once_flag has_floats_;
  mutable std::once_flag has_stack_;
};

void check_view(std::string_view name, ConstColumnView view, std::size_t rows, std::size_t columns);

}  // namespace pliant::linear
