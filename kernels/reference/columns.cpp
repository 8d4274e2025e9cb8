// Three columns at a time, in double throughout.

#include "../columns.hpp"

#include <algorithm>

#include "reference/linear.hpp"

namespace pliant::kernels::reference {
namespace {

using Eigen::Vector3d;

Vector3d peaks_of(const Vector& rows) {
  Vector3d peaks = Vector3d::Zero();
  for (const Vector3d& row : rows) peaks = peaks.binaryExpr(row, &higher);
  return peaks;
}

class Worker final : public ColumnWorker {
 public:
  Worker(const SystemTables& tables, const DirectSolver& direct)
      : tables_(tables), linear_(tables.linear, direct) {}

  void load(const ColumnBlock& block, std::span<double> peaks) override {
    b_ = x_ = Vector(tables_.order.size(), Vector3d::Zero());
    for (std::size_t i = 0; i < b_.size(); ++i) {
      for (std::size_t c = 0; c < block.count; ++c) {
        b_[i][static_cast<int>(c)] = NumbersIn{block.b, block.first}.at(tables_.order[i], c);
      }
    }
    std::copy_n(set_residual().data(), peaks.size(), peaks.begin());
  }

  LinearKernels& linear() override { return linear_; }

  void correct(std::span<double> changes) override {
    const Vector3d added = add_solution();
    const Vector3d shares = added.cwiseQuotient(peaks_of(x_).unaryExpr(&unit_of));
    std::copy_n(shares.data(), changes.size(), changes.begin());
    set_residual();
  }

  void store(const ColumnBlock& block) override {
    if (!block.refined) add_solution();
    visit(block.x, [&]<class Number>(Number* numbers) {
      for (std::size_t i = 0; i < x_.size(); ++i) {
        for (std::size_t c = 0; c < block.count; ++c) {
          numbers[tables_.order[i] * block.x.columns + block.first + c] =
              static_cast<Number>(tables_.scale * x_[i][static_cast<int>(c)]);
        }
      }
    });
  }

 private:
  /// Both return the peaks of what they moved.
  Vector3d set_residual() {
    Vector& residual = linear_.vector(kResidual);
    for (Index i = 0; i < b_.size(); ++i) residual[i] = b_[i] - row_product(tables_.matrix, i, x_);
    Vector3d peaks = peaks_of(residual);
    units_ = peaks.unaryExpr(&unit_of);
    for (Vector3d& row : residual) row = row.cwiseQuotient(units_);
    return peaks;
  }

  Vector3d add_solution() {
    const Vector& solution = linear_.vector(tables_.linear.solution());
    for (std::size_t i = 0; i < x_.size(); ++i) x_[i] += solution[i].cwiseProduct(units_);
    return peaks_of(solution).cwiseProduct(units_);
  }

  const SystemTables& tables_;
  Linear linear_;
  Vector b_;
  Vector x_;
  Vector3d units_;
};

class Engine final : public ColumnEngine {
 public:
  explicit Engine(const SystemTables& tables)
      : tables_(tables), direct_(tables.linear.is_direct() ? tables.matrix : tables.linear.coarsest) {}

  [[nodiscard]] std::vector<std::size_t> capacities() const override { return {3}; }
  [[nodiscard]] std::unique_ptr<ColumnWorker> make_worker(std::size_t /*capacity*/) const override {
    return std::make_unique<Worker>(tables_, direct_);
  }

 private:
  const SystemTables& tables_;
  DirectSolver direct_;
};

}  // namespace

std::unique_ptr<ColumnEngine> column_engine(const SystemTables& tables) {
  return std::make_unique<Engine>(tables);
}

void value_gradient(const ValueGradient& work) {
  const SparseMatrix& pattern = work.pattern;
  const Index size = pattern.row_count();
  for (std::size_t m = 0; m < work.result.rows; ++m) {
    const NumbersIn adjoint{some_rows(work.adjoint, m * size, size)};
    const NumbersIn x{some_rows(work.x, m * size, size)};
    for (Index i = 0; i < size; ++i) {
      for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
        const Index j = pattern.columns[k];
        double sum = 0;
        for (std::size_t c = 0; c < work.x.columns; ++c) {
          sum += adjoint.at(i, c) * x.at(j, c) + adjoint.at(j, c) * x.at(i, c);
        }
        NumbersOut{work.result}.set(m, k, -sum / 2);
      }
    }
  }
}

}  // namespace pliant::kernels::reference
