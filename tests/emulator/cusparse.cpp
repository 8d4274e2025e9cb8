// A stand-in for the cuSPARSE calls that Pliant makes. It has the real header's signatures, does the
// arithmetic plainly, and refuses what cuSPARSE's documentation forbids.

#include "cuda/cusparse.hpp"

#include <cusparse.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "emulator/memory.hpp"
#include "emulator/runtime.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

struct cusparseContext {
  cudaStream_t stream = nullptr;
};

struct cusparseSpMatDescr {
  std::size_t rows, columns, entries;
  const void *offsets, *indices, *values;
  std::optional<cusparseFillMode_t> fill{};
  std::optional<cusparseDiagType_t> diagonal{};
};

struct cusparseDnMatDescr {
  std::size_t rows, columns, stride;
  void* values;
};

struct cusparseSpSMDescr {
  cusparseConstSpMatDescr_t analysed = nullptr;
  void* buffer = nullptr;
};

namespace {

using emulator::Fault;

constexpr std::size_t kBufferBytes = 64;
constexpr cusparseStatus_t kDone = CUSPARSE_STATUS_SUCCESS;
constexpr cusparseStatus_t kInvalid = CUSPARSE_STATUS_INVALID_VALUE;

template <class T>
std::span<const T> readable(const void* data, std::size_t count) {
  if (!emulator::heap::require(data, count * sizeof(T), "a cuSPARSE operand that")
           .is_written(data, count * sizeof(T))) {
    throw Fault("a cuSPARSE operand that is uninitialised");
  }
  return {static_cast<const T*>(data), count};
}

std::span<float> writable(const cusparseDnMatDescr& dense) {
  const std::size_t count = dense.rows * dense.stride;
  emulator::heap::require(dense.values, count * sizeof(float), "a cuSPARSE result that")
      .mark_written(dense.values, count * sizeof(float));
  return {static_cast<float*>(dense.values), count};
}

struct Csr {
  explicit Csr(const cusparseSpMatDescr& a)
      : offsets(readable<std::uint32_t>(a.offsets, a.rows + 1)),
        indices(readable<std::uint32_t>(a.indices, a.entries)),
        values(readable<float>(a.values, a.entries)) {
    if (offsets.front() != 0 || offsets.back() != a.entries) {
      throw Fault("CSR offsets that do not span the entries");
    }
    for (const std::uint32_t index : indices) {
      if (index >= a.columns) throw Fault("a CSR column out of range");
    }
  }

  std::span<const std::uint32_t> offsets;
  std::span<const std::uint32_t> indices;
  std::span<const float> values;
};

bool conforms(cusparseOperation_t op_a, cusparseOperation_t op_b, cusparseConstSpMatDescr_t a,
              cusparseConstDnMatDescr_t x, cusparseConstDnMatDescr_t y, cudaDataType type) {
  return op_a == CUSPARSE_OPERATION_NON_TRANSPOSE && op_b == CUSPARSE_OPERATION_NON_TRANSPOSE &&
         type == CUDA_R_32F && a->columns == x->rows && a->rows == y->rows && x->columns == y->columns;
}

void multiply(const cusparseSpMatDescr& a, const cusparseDnMatDescr& x, const cusparseDnMatDescr& y,
              float alpha, float beta) {
  const Csr csr(a);
  const auto in = readable<float>(x.values, x.rows * x.stride);
  if (beta != 0) readable<float>(y.values, y.rows * y.stride);
  const auto out = writable(y);
  for (std::size_t row = 0; row < a.rows; ++row) {
    for (std::size_t c = 0; c < y.columns; ++c) {
      float sum = 0;
      for (std::size_t k = csr.offsets[row]; k < csr.offsets[row + 1]; ++k) {
        sum += csr.values[k] * in[csr.indices[k] * x.stride + c];
      }
      float& result = out[row * y.stride + c];
      result = alpha * sum + (beta == 0 ? 0 : beta * result);
    }
  }
}

void substitute(const cusparseSpMatDescr& a, const cusparseDnMatDescr& x, const cusparseDnMatDescr& y,
                float alpha) {
  const Csr csr(a);
  const auto in = readable<float>(x.values, x.rows * x.stride);
  const auto out = writable(y);
  const bool lower = a.fill == CUSPARSE_FILL_MODE_LOWER;
  for (std::size_t i = 0; i < a.rows; ++i) {
    const std::size_t row = lower ? i : a.rows - 1 - i;
    for (std::size_t c = 0; c < y.columns; ++c) {
      float sum = alpha * in[row * x.stride + c];
      float diagonal = 0;
      for (std::size_t k = csr.offsets[row]; k < csr.offsets[row + 1]; ++k) {
        const std::size_t column = csr.indices[k];
        if (column == row) diagonal = csr.values[k];
        // As in cuSPARSE, the other triangle is ignored.
        if (lower ? column < row : column > row) sum -= csr.values[k] * out[column * y.stride + c];
      }
      out[row * y.stride + c] = a.diagonal == CUSPARSE_DIAG_TYPE_UNIT ? sum : sum / diagonal;
    }
  }
}

template <class T>
cusparseStatus_t create(T** descriptor, T value = {}) {
  *descriptor = new T(value);
  return kDone;
}

template <class T>
cusparseStatus_t destroy(T* descriptor) {
  delete descriptor;
  return kDone;
}

}  // namespace

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) { return create(handle); }
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return destroy(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t a) { return destroy(a); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t x) { return destroy(x); }
cusparseStatus_t cusparseSpSM_createDescr(cusparseSpSMDescr_t* analysis) { return create(analysis); }
cusparseStatus_t cusparseSpSM_destroyDescr(cusparseSpSMDescr_t analysis) { return destroy(analysis); }

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return kDone;
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* a, std::int64_t rows, std::int64_t columns,
                                   std::int64_t entries, void* offsets, void* indices, void* values,
                                   cusparseIndexType_t offset_type, cusparseIndexType_t index_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  if (rows <= 0 || columns <= 0 || entries > rows * columns || offset_type != CUSPARSE_INDEX_32I ||
      index_type != CUSPARSE_INDEX_32I || base != CUSPARSE_INDEX_BASE_ZERO || type != CUDA_R_32F) {
    return kInvalid;
  }
  return create(a, {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns),
                    static_cast<std::size_t>(entries), offsets, indices, values});
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* x, std::int64_t rows, std::int64_t columns,
                                     std::int64_t stride, void* values, cudaDataType type,
                                     cusparseOrder_t order) {
  if (rows <= 0 || columns <= 0 || stride < columns || type != CUDA_R_32F || order != CUSPARSE_ORDER_ROW) {
    return kInvalid;
  }
  return create(x, {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns),
                    static_cast<std::size_t>(stride), values});
}

cusparseStatus_t cusparseSpMatSetAttribute(cusparseSpMatDescr_t a, cusparseSpMatAttribute_t attribute,
                                           void* data, std::size_t bytes) {
  if (bytes != sizeof(cusparseFillMode_t)) return kInvalid;
  if (attribute == CUSPARSE_SPMAT_FILL_MODE) a->fill = *static_cast<cusparseFillMode_t*>(data);
  if (attribute == CUSPARSE_SPMAT_DIAG_TYPE) a->diagonal = *static_cast<cusparseDiagType_t*>(data);
  return kDone;
}

#define PLIANT_SPMM_PARAMETERS                                                                      \
  [[maybe_unused]] cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
      [[maybe_unused]] const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t x, \
      [[maybe_unused]] const void *beta, cusparseDnMatDescr_t y, cudaDataType type,                 \
      cusparseSpMMAlg_t algorithm

cusparseStatus_t cusparseSpMM_bufferSize(PLIANT_SPMM_PARAMETERS, std::size_t* bytes) {
  *bytes = kBufferBytes;
  // Only this algorithm gives the same bits on each run.
  return conforms(op_a, op_b, a, x, y, type) && algorithm == CUSPARSE_SPMM_CSR_ALG3 && x->values != y->values
             ? kDone
             : kInvalid;
}

cusparseStatus_t cusparseSpMM_preprocess(PLIANT_SPMM_PARAMETERS, void* buffer) {
  std::size_t bytes = 0;
  return buffer == nullptr
             ? kInvalid
             : cusparseSpMM_bufferSize(handle, op_a, op_b, alpha, a, x, beta, y, type, algorithm, &bytes);
}

cusparseStatus_t cusparseSpMM(PLIANT_SPMM_PARAMETERS, void* buffer) {
  if (cusparseSpMM_preprocess(handle, op_a, op_b, alpha, a, x, beta, y, type, algorithm, buffer) != kDone) {
    return kInvalid;
  }
  emulator::enqueue_library_call(handle->stream,
                                 [a = *a, x = *x, y = *y, buffer, alpha = *static_cast<const float*>(alpha),
                                  beta = *static_cast<const float*>(beta)] {
                                   emulator::heap::require(buffer, kBufferBytes, "an SpMM buffer that");
                                   multiply(a, x, y, alpha, beta);
                                 });
  return kDone;
}

#define PLIANT_SPSM_PARAMETERS                                                                      \
  [[maybe_unused]] cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
      [[maybe_unused]] const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t x, \
      cusparseDnMatDescr_t y, cudaDataType type, [[maybe_unused]] cusparseSpSMAlg_t algorithm,      \
      [[maybe_unused]] cusparseSpSMDescr_t analysis

cusparseStatus_t cusparseSpSM_bufferSize(PLIANT_SPSM_PARAMETERS, std::size_t* bytes) {
  *bytes = kBufferBytes;
  return conforms(op_a, op_b, a, x, y, type) && a->rows == a->columns && a->fill && a->diagonal ? kDone
                                                                                                : kInvalid;
}

cusparseStatus_t cusparseSpSM_analysis(PLIANT_SPSM_PARAMETERS, void* buffer) {
  *analysis = {a, buffer};
  return conforms(op_a, op_b, a, x, y, type) && buffer != nullptr ? kDone : kInvalid;
}

cusparseStatus_t cusparseSpSM_solve(PLIANT_SPSM_PARAMETERS) {
  if (!conforms(op_a, op_b, a, x, y, type) || analysis->analysed != a) return kInvalid;
  emulator::enqueue_library_call(handle->stream, [a = *a, x = *x, y = *y, buffer = analysis->buffer,
                                                  alpha = *static_cast<const float*>(alpha)] {
    emulator::heap::require(buffer, kBufferBytes, "an SpSM buffer that");
    substitute(a, x, y, alpha);
  });
  return kDone;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

void* pliant::kernels::cuda::cusparse_symbol(const char* name) {
#define PLIANT_SYMBOL(function) {#function, reinterpret_cast<void*>(function)}
  static const std::map<std::string_view, void*> kSymbols{PLIANT_SYMBOL(cusparseCreate),
                                                          PLIANT_SYMBOL(cusparseDestroy),
                                                          PLIANT_SYMBOL(cusparseSetStream),
                                                          PLIANT_SYMBOL(cusparseCreateCsr),
                                                          PLIANT_SYMBOL(cusparseDestroySpMat),
                                                          PLIANT_SYMBOL(cusparseSpMatSetAttribute),
                                                          PLIANT_SYMBOL(cusparseCreateDnMat),
                                                          PLIANT_SYMBOL(cusparseDestroyDnMat),
                                                          PLIANT_SYMBOL(cusparseSpMM_bufferSize),
                                                          PLIANT_SYMBOL(cusparseSpMM_preprocess),
                                                          PLIANT_SYMBOL(cusparseSpMM),
                                                          PLIANT_SYMBOL(cusparseSpSM_createDescr),
                                                          PLIANT_SYMBOL(cusparseSpSM_destroyDescr),
                                                          PLIANT_SYMBOL(cusparseSpSM_bufferSize),
                                                          PLIANT_SYMBOL(cusparseSpSM_analysis),
                                                          PLIANT_SYMBOL(cusparseSpSM_solve)};
  const auto lock = emulator::lock_runtime();
  const auto found = kSymbols.find(name);
  return emulator::settings().cusparse_installed && found != kSymbols.end() ? found->second : nullptr;
}
