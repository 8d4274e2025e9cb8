#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "factor.hpp"
#include "pliant/linear.hpp"

// Factors in doubles: of one matrix, with the lanes across its columns; or of a *stack* of matrices with one
// pattern, with the lanes across those.
//
// In a stack every entry is a whole vector, so an indexed update costs what a dense one does. It is therefore
// factored in place, with no fronts: each panel takes in the updates of the earlier ones that reach it.

namespace pliant::kernels {

/// For each panel, the earlier ones that have some of its pivots among their rows, rising.
struct PanelSources {
  struct Source {
    Index panel = 0;
    /// The first of those among its rows, and a bit for each pivot that it has.
    Index first = 0;
    Index pivots = 0;
  };

  PanelSources() = default;
  explicit PanelSources(const FactorShape& shape);

  std::vector<Index> offsets;
  std::vector<Source> all;
};

/// The most that floats leave of an asymmetry when a matrix is assembled in them, as a share of its diagonal.
inline constexpr double kFloatAsymmetry = 1e-6;

/// Each matrix of a stack is a linear function of its own *inputs*.
struct StackTables {
  FactorShape shape;
  PanelSources sources;
  /// Row i is the user's row `order[i]`.
  std::vector<Index> order;
  /// The upper triangle, with each row's diagonal first and no values.
  SparseMatrix pattern;
  /// A row for each entry of the pattern, and a column for each input.
  SparseMatrix assembly;
  /// In place of the assembly's values, these give how far an entry is from its mirror image.
  std::vector<float> skews;
  /// A pivot has to be above this share of its entry in the matrix.
  double least_pivot = 0;
};

class ExactSolver {
 public:
  virtual ~ExactSolver() = default;

  /// The rows of b and x are those of each matrix in turn, and x may be b. A column of b that is not finite
  /// ends the work, and is returned as its matrix times the columns, plus its own number.
  virtual std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream producer) = 0;
};

class FactorStack : public ExactSolver {
 public:
  /// `inputs` has a row for each matrix, up to the capacity. Says of each whether it is in doubt: it may be
  /// asymmetric, or is not positive definite.
  virtual std::vector<char> factor(ConstColumnView inputs, CudaStream producer) = 0;
};

/// The factor of a matrix times `scale`, whose row i is the user's row `order[i]`.
struct ExactTables {
  const FactorOf<double>& factor;
  const std::vector<Index>& order;
  double scale;
};

// What the tables refer to has to outlive the results. The reference needs no solver for a single matrix,
// as its column engine works in doubles.
namespace reference {
std::unique_ptr<FactorStack> factor_stack(const StackTables& tables, const std::size_t& capacity);
}
namespace cpu {
std::unique_ptr<FactorStack> factor_stack(std::size_t threads, const StackTables& tables,
                                          const std::size_t& capacity);
std::unique_ptr<ExactSolver> exact_solver(std::size_t threads, const ExactTables& tables);
}  // namespace cpu
namespace cuda {
std::unique_ptr<FactorStack> factor_stack(const Execution& execution, const StackTables& tables,
                                          const std::size_t& capacity);
std::unique_ptr<ExactSolver> exact_solver(const Execution& execution, const ExactTables& tables);
}  // namespace cuda

}  // namespace pliant::kernels
