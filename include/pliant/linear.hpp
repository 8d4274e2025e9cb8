#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "pliant/backend.hpp"
#include "pliant/frames.hpp"
#include "pliant/rigidity.hpp"

// The solvers behind rigidity, for a symmetric positive definite matrix of your own. See docs/research.md.

namespace pliant::linear {
struct Plan;
struct Batch;
}  // namespace pliant::linear

#pragma GCC visibility push(default)
namespace pliant {

/// A square matrix as compressed sparse rows, with both of its triangles. A row's entries may come in any
/// order, and those in one place add up. It owns nothing.
struct SparseRows {
  /// One more than the rows.
  std::span<const Index> offsets{};
  std::span<const Index> columns{};
  std::span<const double> values{};
};

/// Rows × columns numbers, a row at a time, with no gaps. It owns nothing.
template <class Void>
struct BasicColumnView {
  Void* data = nullptr;
  Scalar scalar = Scalar::kDouble;
  Place place = Place::kHost;
  std::size_t rows = 0;
  std::size_t columns = 1;

  template <class To>
    requires(std::is_same_v<To, const void> && !std::is_const_v<Void>)
  constexpr operator BasicColumnView<To>() const {  // NOLINT(*-explicit-*)
    return {data, scalar, place, rows, columns};
  }
};
using ColumnView = BasicColumnView<void>;
using ConstColumnView = BasicColumnView<const void>;

/// A matrix that has been checked, ordered, and factored or coarsened. Immutable, cheap to copy, and can be
/// shared between threads.
class LinearSystem {
 public:
  /// Throws an `InputError` that names the row if the matrix is not symmetric, or not positive definite.
  /// `Solver::kCg` may find the second only when it solves.
  explicit LinearSystem(const SparseRows& matrix, Solver solver = Solver::kCholesky);

  /// With other values in the same places. The order of elimination is kept.
  [[nodiscard]] LinearSystem refactored(std::span<const double> values) const;

  [[nodiscard]] std::size_t size() const;
  /// How many values it was given.
  [[nodiscard]] std::size_t entries() const;
  /// Never `kAuto`.
  [[nodiscard]] Solver solver() const;
  [[nodiscard]] const Notes& notes() const;
  [[nodiscard]] Workload workload(std::size_t columns) const;

 private:
  friend class LinearBatch;
  friend class LinearWorkspace;
  explicit LinearSystem(std::shared_ptr<const linear::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const linear::Plan> plan_;
};

struct LinearOptions {
  /// Asks for the accuracy of doubles.
  bool refine = false;
  /// Arrays on a device wait for what this holds.
  CudaStream stream = nullptr;
};

struct LinearReport {
  /// An estimate for the worst column, as a share of its largest entry.
  double error = 0;
  /// Says if that is more than was to be expected.
  Notes notes{};
};

/// A backend's tables and scratch memory for a `LinearSystem`. One thread uses it at a time.
class LinearWorkspace {
 public:
  explicit LinearWorkspace(const LinearSystem& system, const Execution& execution = {});
  LinearWorkspace(LinearWorkspace&&) noexcept;
  LinearWorkspace& operator=(LinearWorkspace&&) noexcept;
  ~LinearWorkspace();

  /// With the backend in use. Under `Backend::kAuto` that changes to CUDA at the first array on a device.
  [[nodiscard]] const Execution& execution() const;

  /// Solves A·x = b. `x` may be `b`. Throws `SolveError` if no solution was found.
  LinearReport solve(ConstColumnView b, ColumnView x, const LinearOptions& options = {});
  /// The gradient of the sum of c times x is `adjoint`, the solution for c, with respect to b. This fills in
  /// that with respect to the matrix's values, for changes that keep it symmetric. Both arrays are in one
  /// place.
  void value_gradient(ConstColumnView adjoint, ConstColumnView x, std::span<double> gradient,
                      CudaStream stream = nullptr);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Matrices with a system's pattern, and values of their own. Immutable, cheap to copy, and can be shared
/// between threads.
class LinearBatch {
 public:
  /// `values` is matrices × entries, and is copied. If it is on a device, that is `device`, and the copy
  /// waits for `stream`. The system has to be one of `Solver::kCholesky`.
  LinearBatch(const LinearSystem& system, ConstColumnView values, int device = 0,
              CudaStream stream = nullptr);

  /// The number of matrices.
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] Workload workload(std::size_t columns) const;

 private:
  friend class LinearBatchWorkspace;
  std::shared_ptr<const linear::Batch> batch_;
};

/// The factors of a `LinearBatch` on a backend, in doubles. One thread uses it at a time.
///
/// A solve factors the matrices. The factors are kept if they all fit in `Execution::memory`: on a GPU from
/// the first solve on, and on the CPU from the second.
class LinearBatchWorkspace {
 public:
  explicit LinearBatchWorkspace(const LinearBatch& batch, const Execution& execution = {});
  LinearBatchWorkspace(LinearBatchWorkspace&&) noexcept;
  LinearBatchWorkspace& operator=(LinearBatchWorkspace&&) noexcept;
  ~LinearBatchWorkspace();

  /// With the backend in use. Under `Backend::kAuto` that changes to CUDA at the first array on a device.
  [[nodiscard]] const Execution& execution() const;

  /// The rows of b and x are those of each matrix in turn, and `x` may be `b`. Throws an `InputError` that
  /// names the matrix and its row if one is not symmetric, or not positive definite.
  void solve(ConstColumnView b, ColumnView x, CudaStream stream = nullptr);
  /// As `LinearWorkspace::value_gradient`, into matrices × entries.
  void value_gradient(ConstColumnView adjoint, ConstColumnView x, ColumnView gradient,
                      CudaStream stream = nullptr);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant
#pragma GCC visibility pop
