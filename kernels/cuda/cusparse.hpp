#pragma once

#include <cstddef>
#include <memory>

#include "cuda/runtime.hpp"
#include "sparse.hpp"

// All that Pliant uses of cuSPARSE. The library is loaded on first use, so the binary runs without it.

namespace pliant::kernels::cuda {

/// The address of a cuSPARSE function, or null.
void* cusparse_symbol(const char* name);

/// A matrix in the arrays that cuSPARSE reads.
struct CsrMatrix {
  explicit CsrMatrix(const SparseMatrix& matrix);

  std::size_t column_count;
  DeviceArray<Index> offsets;
  DeviceArray<Index> columns;
  DeviceArray<float> values;
};

/// cuSPARSE on one stream, for row-major dense operands of one width.
class Cusparse {
 public:
  /// A call with its descriptors, analysis and buffer, which live as long as it does.
  class Operation {
   public:
    virtual ~Operation() = default;
    virtual void run() = 0;
  };

  /// Throws `BackendUnavailable` if the library is not installed.
  Cusparse(const Stream& stream, std::size_t width);

  /// SpMM, by the one algorithm that is documented as repeatable: y = a·x, or y += a·x.
  std::unique_ptr<Operation> product(const CsrMatrix& a, DeviceSpan<float> x, DeviceSpan<float> y,
                                     bool accumulate);
  /// SpSM: y = triangle⁻¹·x.
  std::unique_ptr<Operation> solve(const CsrMatrix& triangle, bool lower, DeviceSpan<float> x,
                                   DeviceSpan<float> y);

 private:
  Owned<void> handle_;
  std::size_t width_;
};

}  // namespace pliant::kernels::cuda
