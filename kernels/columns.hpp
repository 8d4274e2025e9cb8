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

constexpr std::size_t bytes_of(Scalar scalar) {
  return scalar == Scalar::kFloat ? sizeof(float) : sizeof(double);
}

/// `count` rows from `first` on.
template <class Void>
BasicColumnView<Void> some_rows(BasicColumnView<Void> view, std::size_t first, std::size_t count) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  view.data = static_cast<Byte*>(view.data) + first * view.columns * bytes_of(view.scalar);
  view.rows = count;
  return view;
}

/// A caller's numbers of either type, from one column on.
template <class Void>
struct Numbers {
  BasicColumnView<Void> view;
  std::size_t first = 0;

  [[nodiscard]] constexpr double at(std::size_t row, std::size_t column) const {
    const std::size_t i = row * view.columns + first + column;
    return view.scalar == Scalar::kFloat ? static_cast<const float*>(view.data)[i]
                                         : static_cast<const double*>(view.data)[i];
  }
  constexpr void set(std::size_t row, std::size_t column, double value) const {
    const std::size_t i = row * view.columns + first + column;
    if (view.scalar == Scalar::kFloat) {
      static_cast<float*>(view.data)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(view.data)[i] = value;
    }
  }
};
using NumbersIn = Numbers<const void>;
using NumbersOut = Numbers<void>;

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
};

/// The gradient by the values of one or more matrices. That of entry (i, j) is −½ times the sum of row i of
/// the adjoint times row j of x, and row j of the adjoint times row i of x.
struct ValueGradient {
  const SparseMatrix& pattern;
  /// Both have the rows of each matrix in turn.
  ConstColumnView adjoint;
  ConstColumnView x;
  /// Matrices × entries.
  ColumnView result;
  CudaStream producer;
};

// The tables have to outlive the engine.
namespace reference {
std::unique_ptr<ColumnEngine> column_engine(const SystemTables& tables);
void value_gradient(const ValueGradient& work);
}  // namespace reference
namespace cpu {
std::unique_ptr<ColumnEngine> column_engine(std::size_t threads, const SystemTables& tables);
void value_gradient(std::size_t threads, const ValueGradient& work);
}  // namespace cpu
namespace cuda {
std::unique_ptr<ColumnEngine> column_engine(const Execution& execution, const SystemTables& tables);
void value_gradient(const Execution& execution, const ValueGradient& work);
}  // namespace cuda

}  // namespace pliant::kernels
