// One matrix after another, each by a factor of its own.

#include "../stack.hpp"

#include <cmath>

#include "../columns.hpp"
#include "pliant/error.hpp"
#include "reference/linear.hpp"

namespace pliant::kernels::reference {
namespace {

class Stack final : public FactorStack {
 public:
  explicit Stack(const StackTables& tables) : tables_(tables), size_(tables.pattern.row_count()) {}

  std::vector<char> factor(ConstColumnView inputs, CudaStream /*producer*/) override {
    factors_.assign(inputs.rows, DirectSolver(0, {}));
    std::vector<char> doubts(inputs.rows);
    for (std::size_t m = 0; m < inputs.rows; ++m) doubts[m] = factor_one({inputs}, m) ? 0 : 1;
    return doubts;
  }

  std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream /*producer*/) override {
    Vector column(size_, Eigen::Vector3d::Zero());
    for (std::size_t which = 0; which < factors_.size() * b.columns; ++which) {
      const std::size_t m = which / b.columns;
      for (Index i = 0; i < size_; ++i) {
        column[i].x() = NumbersIn{b}.at(m * size_ + tables_.order[i], which % b.columns);
        if (!column[i].allFinite()) return which;
      }
      factors_[m].solve(column);
      for (Index i = 0; i < size_; ++i) {
        NumbersOut{x}.set(m * size_ + tables_.order[i], which % b.columns, column[i].x());
      }
    }
    return {};
  }

 private:
  /// Whether all is well with it.
  bool factor_one(const NumbersIn& inputs, std::size_t m) {
    const SparseMatrix& pattern = tables_.pattern;
    const SparseMatrix& assembly = tables_.assembly;
    DirectSolver::Entries entries;
    bool sound = true;
    for (Index row = 0; row < size_; ++row) {
      for (Index e = pattern.offsets[row]; e < pattern.offsets[row + 1]; ++e) {
        double value = 0;
        double skew = 0;
        for (Index k = assembly.offsets[e]; k < assembly.offsets[e + 1]; ++k) {
          value += assembly.values[k] * inputs.at(m, assembly.columns[k]);
          skew += tables_.skews[k] * inputs.at(m, assembly.columns[k]);
        }
        entries.emplace_back(row, pattern.columns[e], value);
        sound = sound && std::abs(skew) <= kFloatAsymmetry * entries[pattern.offsets[row]].value();
      }
    }
    try {
      factors_[m] = DirectSolver(size_, entries);
    } catch (const SolveError&) {
      return false;
    }
    for (Index row = 0; row < size_; ++row) {
      sound = sound && factors_[m].pivot(row) > tables_.least_pivot * entries[pattern.offsets[row]].value();
    }
    return sound;
  }

  const StackTables& tables_;
  Index size_;
  std::vector<DirectSolver> factors_;
};

}  // namespace

std::unique_ptr<FactorStack> factor_stack(const StackTables& tables, const std::size_t& /*capacity*/) {
  return std::make_unique<Stack>(tables);
}

}  // namespace pliant::kernels::reference
