#include "cuda/cusparse.hpp"

#include <cusparse.h>
#include <fmt/core.h>

#include <cstdint>

#include "devices.hpp"
#include "pliant/error.hpp"

namespace pliant::kernels::cuda {
namespace {

template <class Function>
Function* find(const char* name) {
  void* const symbol = cusparse_symbol(name);
  if (symbol == nullptr) {
    throw BackendUnavailable(
        fmt::format("cuSPARSE {} is not installed: {} was not found", CUSPARSE_VER_MAJOR, name));
  }
  return reinterpret_cast<Function*>(symbol);
}

void check_status(cusparseStatus_t status, const char* what) {
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) check(cudaErrorMemoryAllocation, what);
  if (status != CUSPARSE_STATUS_SUCCESS) {
    // cuSPARSE has no status for a lost device.
    check(cudaDeviceSynchronize(), what);
    throw DeviceError(fmt::format("{} failed with status {}", what, static_cast<int>(status)));
  }
}

// Each use looks its function up once.
#define PLIANT_CUSPARSE(name)                                 \
  [] {                                                        \
    static const auto function = find<decltype(name)>(#name); \
    return function;                                          \
  }()
#define PLIANT_CALL(name, ...) check_status(PLIANT_CUSPARSE(name)(__VA_ARGS__), #name)

constexpr cusparseOperation_t kAsIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr float kOne = 1;

/// These live on the host alone, so need no context to be destroyed.
template <class Descriptor>
using Described = std::unique_ptr<Descriptor, cusparseStatus_t (*)(const Descriptor*)>;

Described<cusparseDnMatDescr> describe(DeviceSpan<float> dense, std::size_t rows, std::size_t width) {
  cusparseDnMatDescr_t descriptor = nullptr;
  const auto columns = static_cast<std::int64_t>(width);
  PLIANT_CALL(cusparseCreateDnMat, &descriptor, static_cast<std::int64_t>(rows), columns, columns,
              dense.data(), CUDA_R_32F, CUSPARSE_ORDER_ROW);
  return {descriptor, PLIANT_CUSPARSE(cusparseDestroyDnMat)};
}

Described<cusparseSpMatDescr> describe(const CsrMatrix& a) {
  // A triangle's attributes can only be set on a descriptor that is not const; the arrays are never written.
  const auto writable = []<class T>(const DeviceArray<T>& array) {
    return const_cast<T*>(array.view().data());
  };
  cusparseSpMatDescr_t descriptor = nullptr;
  PLIANT_CALL(cusparseCreateCsr, &descriptor, static_cast<std::int64_t>(a.offsets.size() - 1),
              static_cast<std::int64_t>(a.column_count), static_cast<std::int64_t>(a.values.size()),
              writable(a.offsets), writable(a.columns), writable(a.values), CUSPARSE_INDEX_32I,
              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  return {descriptor, PLIANT_CUSPARSE(cusparseDestroySpMat)};
}

struct Operands {
  Operands(void* context, const CsrMatrix& matrix, DeviceSpan<float> in, DeviceSpan<float> out,
           std::size_t width)
      : handle(static_cast<cusparseHandle_t>(context)),
        a(describe(matrix)),
        x(describe(in, matrix.column_count, width)),
        y(describe(out, matrix.offsets.size() - 1, width)) {}

  cusparseHandle_t handle;
  Described<cusparseSpMatDescr> a;
  Described<cusparseDnMatDescr> x;
  Described<cusparseDnMatDescr> y;
  DeviceArray<char> buffer;
};

#define PLIANT_SPMM_ARGUMENTS                                                                 \
  on_.handle, kAsIs, kAsIs, &kOne, on_.a.get(), on_.x.get(), &beta_, on_.y.get(), CUDA_R_32F, \
      CUSPARSE_SPMM_CSR_ALG3

class Product final : public Cusparse::Operation {
 public:
  Product(Operands operands, bool accumulate) : on_(std::move(operands)), beta_(accumulate ? 1 : 0) {
    std::size_t bytes = 0;
    PLIANT_CALL(cusparseSpMM_bufferSize, PLIANT_SPMM_ARGUMENTS, &bytes);
    on_.buffer = DeviceArray<char>(bytes);
    PLIANT_CALL(cusparseSpMM_preprocess, PLIANT_SPMM_ARGUMENTS, on_.buffer.span().data());
  }

  void run() override { PLIANT_CALL(cusparseSpMM, PLIANT_SPMM_ARGUMENTS, on_.buffer.span().data()); }

 private:
  Operands on_;
  float beta_;
};

#define PLIANT_SPSM_ARGUMENTS                                                         \
  on_.handle, kAsIs, kAsIs, &kOne, on_.a.get(), on_.x.get(), on_.y.get(), CUDA_R_32F, \
      CUSPARSE_SPSM_ALG_DEFAULT, analysis_.get()

class Solve final : public Cusparse::Operation {
 public:
  Solve(Operands operands, bool lower) : on_(std::move(operands)) {
    cusparseFillMode_t fill = lower ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
    cusparseDiagType_t diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
    PLIANT_CALL(cusparseSpMatSetAttribute, on_.a.get(), CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof(fill));
    PLIANT_CALL(cusparseSpMatSetAttribute, on_.a.get(), CUSPARSE_SPMAT_DIAG_TYPE, &diagonal,
                sizeof(diagonal));
    cusparseSpSMDescr_t analysis = nullptr;
    PLIANT_CALL(cusparseSpSM_createDescr, &analysis);
    analysis_ = take_over(analysis, PLIANT_CUSPARSE(cusparseSpSM_destroyDescr));
    std::size_t bytes = 0;
    PLIANT_CALL(cusparseSpSM_bufferSize, PLIANT_SPSM_ARGUMENTS, &bytes);
    on_.buffer = DeviceArray<char>(bytes);
    PLIANT_CALL(cusparseSpSM_analysis, PLIANT_SPSM_ARGUMENTS, on_.buffer.span().data());
  }

  void run() override { PLIANT_CALL(cusparseSpSM_solve, PLIANT_SPSM_ARGUMENTS); }

 private:
  Operands on_;
  Owned<cusparseSpSMDescr, cusparseStatus_t> analysis_;
};

std::vector<float> to_floats(const std::vector<double>& values) {
  std::vector<float> floats(values.size());
  std::transform(values.begin(), values.end(), floats.begin(),
                 [](double value) { return static_cast<float>(value); });
  return floats;
}

}  // namespace

bool has_cusparse() { return cusparse_symbol("cusparseCreate") != nullptr; }

CsrMatrix::CsrMatrix(const SparseMatrix& matrix)
    : column_count(matrix.column_count),
      offsets(matrix.offsets),
      columns(matrix.columns),
      values(to_floats(matrix.values)) {}

Cusparse::Cusparse(const Stream& stream, std::size_t width) : width_(width) {
  cusparseHandle_t created = nullptr;
  PLIANT_CALL(cusparseCreate, &created);
  handle_ = take_over<void, cudaError_t>(created, [](void* handle) {
    PLIANT_CUSPARSE(cusparseDestroy)(static_cast<cusparseHandle_t>(handle));
    return cudaSuccess;
  });
  PLIANT_CALL(cusparseSetStream, created, stream.get());
}

std::unique_ptr<Cusparse::Operation> Cusparse::product(const CsrMatrix& a, DeviceSpan<float> x,
                                                       DeviceSpan<float> y, bool accumulate) {
  return std::make_unique<Product>(Operands(handle_.get(), a, x, y, width_), accumulate);
}

std::unique_ptr<Cusparse::Operation> Cusparse::solve(const CsrMatrix& triangle, bool lower,
                                                     DeviceSpan<float> x, DeviceSpan<float> y) {
  return std::make_unique<Solve>(Operands(handle_.get(), triangle, x, y, width_), lower);
}

}  // namespace pliant::kernels::cuda
