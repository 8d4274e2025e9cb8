#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "linear.hpp"
#include "pliant/linear.hpp"

// A user's right-hand sides in the kernels of linear.hpp. Each row of a vector is that row of 3 × lanes
// adjacent columns. A column is divided by its peak on the way in, so that floats hold it in any units.

namespace pliant::kernels {

struct SystemTables {
  /// The user's matrix times `scale`, whose row i is the user's row `order[i]`.
  SparseMatrix matrix;
  std::vector<Index> order;
  double scale = 1;
  LinearTables linear;
};

/// Some adjacent columns of one solve.
struct ColumnBlock {
  ConstColumnView b;
  ColumnView x;
  std::size_t first = 0;
  std::size_t count = 0;
  /// Whether `correct` will be called.
  bool refined = false;
  CudaStream producer = nullptr;
};

/// The larger of a peak and a value's size. A NaN counts as infinite.
constexpr double higher(double peak, double value) {
  const double size = value < 0 ? -value : value;
  return size <= peak ? peak : size > peak ? size : std::numeric_limits<double>::infinity();
}

/// What a column with this peak is divided by.
constexpr double unit_of(double peak) { return peak > 1e-300 ? peak : 1; }

/// Calls `work` with the view's numbers as their own type.
template <class Void, class Work>
void visit(const BasicColumnView<Void>& view, const Work& work) {
  using Float = std::conditional_t<std::is_const_v<Void>, const float, float>;
  using Double = std::conditional_t<std::is_const_v<Void>, const double, double>;
  view.scalar == Scalar::kFloat ? work(static_cast<Float*>(view.data))
                                : work(static_cast<Double*>(view.data));
}

/// Scratch for one block of columns. Workers run concurrently.
class ColumnWorker {
 public:
  virtual ~ColumnWorker() = default;

  /// Puts b into the vector `kResidual`, and gives each column's peak.
  virtual void load(const ColumnBlock& block, std::span<double> peaks) = 0;
  virtual LinearKernels& linear() = 0;
  /// Adds what was solved to x, in double, and puts the residual that is left into `kResidual`. Gives the
  /// peak of what was added to each column, over that of the column.
  virtual void correct(std::span<double> changes) = 0;
  /// Writes x; or what was solved, for a block that is not refined.
  virtual void store(const ColumnBlock& block) = 0;
};

class ColumnEngine {
 public:
  virtual ~ColumnEngine() = default;

  /// The columns that a worker can have, rising. The largest is the fastest for each.
  [[nodiscard]] virtual std::vector<std::size_t> capacities() const = 0;
  /// A thread holds this while it makes or runs a worker; on CUDA it selects the device.
  [[nodiscard]] virtual std::shared_ptr<void> enter_thread() const { return nullptr; }
  [[nodiscard]] virtual std::unique_ptr<ColumnWorker> make_worker(std::size_t capacity) const = 0;
  /// For each entry (i, j) of a pattern: row i of `a` times row j of `b`, plus row j of `a` times row i of
  /// `b`.
  virtual void pair_rows(const SparseMatrix& pattern, ConstColumnView a, ConstColumnView b,
                         std::span<double> sums, CudaStream producer) const = 0;
};

// The tables have to outlive the engine.
namespace reference {
std::unique_ptr<ColumnEngine> column_engine(const SystemTables& tables);
}
namespace cpu {
std::unique_ptr<ColumnEngine> column_engine(std::size_t threads, const SystemTables& tables);
}
namespace cuda {
std::unique_ptr<ColumnEngine> column_engine(const Execution& execution, const SystemTables& tables);
}

}  // namespace pliant::kernels
