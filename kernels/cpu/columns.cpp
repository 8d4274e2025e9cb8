// A user's columns on the CPU. Every loop here runs along a row, over columns, which the compiler makes into
// vectors for each instruction set.

#include "../columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/linear.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/columns.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#define PLIANT_ALONG_ROW _Pragma("omp simd")

class ColumnLoops final : public ColumnWorker {
  using Row = std::array<double, 3 * kMaxLanes>;
  /// A row of the user's is asked for this many rows before it is needed.
  static constexpr std::size_t kAhead = 8;

 public:
  ColumnLoops(const SystemTables& tables, const LinearLayout& layout, const Simd& simd)
      : tables_(tables),
        rows_(tables.order.size()),
        width_(3 * simd.lanes()),
        linear_(layout, simd, frames_) {}

  void load(const ColumnBlock& block, std::span<double> peaks) override {
    if (block.count < count_) std::fill_n(linear_.vector(kResidual), rows_ * width_, 0.0F);
    count_ = block.count;
    visit(block.b,
          [&](const auto* numbers) HWY_ATTR { this->load_rows(numbers + block.first, block, peaks); });
  }

  LinearKernels& linear() override { return linear_; }

  void correct(std::span<double> changes) override {
    const std::size_t count = count_;
    const float* const solution = linear_.vector(tables_.linear.solution());
    Row added{};
    Row sizes{};
    for (std::size_t i = 0; i < rows_; ++i) {
      double* const x = &x_[i * count];
      PLIANT_ALONG_ROW
      for (std::size_t c = 0; c < count; ++c) {
        const double step = units_[c] * solution[i * width_ + c];
        added[c] = higher(added[c], step);
        sizes[c] = higher(sizes[c], x[c] += step);
      }
    }
    for (std::size_t c = 0; c < count; ++c) changes[c] = added[c] / unit_of(sizes[c]);

    const SparseMatrix& matrix = tables_.matrix;
    Row peaks{};
    for (std::size_t i = 0; i < rows_; ++i) {
      double* const residual = &residual_[i * count];
      std::copy_n(&b_[i * count], count, residual);
      for (Index k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k) {
        const double* const x = &x_[matrix.columns[k] * count];
        const double value = matrix.values[k];
        PLIANT_ALONG_ROW
        for (std::size_t c = 0; c < count; ++c) residual[c] -= value * x[c];
      }
      raise(peaks, residual);
    }
    narrow(peaks, [&](std::size_t i) HWY_ATTR { return &residual_[i * count]; });
  }

  void store(const ColumnBlock& block) override {
    visit(block.x, [&](auto* numbers) HWY_ATTR { this->store_rows(numbers + block.first, block); });
  }

 private:
  template <class Number>
  HWY_INLINE void raise(Row& peaks, const Number* row) const {
    const std::size_t count = count_;
    PLIANT_ALONG_ROW
    for (std::size_t c = 0; c < count; ++c) peaks[c] = higher(peaks[c], row[c]);
  }

  template <class Number>
  HWY_INLINE Number* user_row(Number* first, std::size_t stride, std::size_t i) const {
    const Number* const later = first + tables_.order[std::min(i + kAhead, rows_ - 1)] * stride;
    for (std::size_t c = 0; c < count_; c += 64 / sizeof(Number)) __builtin_prefetch(later + c);
    return first + tables_.order[i] * stride;
  }

  /// Fills `kResidual`, and starts its solve.
  template <class RowOf>
  HWY_INLINE void narrow(const Row& peaks, const RowOf& row_of) {
    const std::size_t count = count_;
    Row gains{};
    for (std::size_t c = 0; c < count; ++c) gains[c] = 1 / (units_[c] = unit_of(peaks[c]));
    float* to = linear_.vector(kResidual);
    for (std::size_t i = 0; i < rows_; ++i, to += width_) {
      const auto* const from = row_of(i);
      PLIANT_ALONG_ROW
      for (std::size_t c = 0; c < count; ++c) to[c] = static_cast<float>(gains[c] * from[c]);
    }
    frames_.fill({.active = 1});
  }

  template <class Number>
  void load_rows(const Number* first, const ColumnBlock& block, std::span<double> found) {
    const std::size_t stride = block.b.columns;
    Row peaks{};
    for (std::size_t i = 0; i < rows_; ++i) raise(peaks, first + i * stride);
    std::copy_n(peaks.begin(), count_, found.begin());
    narrow(peaks, [&](std::size_t i) HWY_ATTR { return user_row(first, stride, i); });
    if (!block.refined) return;
    x_.assign(rows_ * count_, 0);
    b_.resize(x_.size());
    residual_.resize(x_.size());
    for (std::size_t i = 0; i < rows_; ++i) std::copy_n(user_row(first, stride, i), count_, &b_[i * count_]);
  }

  template <class Number>
  void store_rows(Number* first, const ColumnBlock& block) {
    const std::size_t count = count_;
    const double scale = tables_.scale;
    const Row units = units_;
    const float* solution = linear_.vector(tables_.linear.solution());
    for (std::size_t i = 0; i < rows_; ++i, solution += width_) {
      Number* const to = user_row(first, block.x.columns, i);
      if (block.refined) {
        for (std::size_t c = 0; c < count; ++c) to[c] = static_cast<Number>(scale * x_[i * count + c]);
        continue;
      }
      PLIANT_ALONG_ROW
      for (std::size_t c = 0; c < count; ++c) to[c] = static_cast<Number>(scale * units[c] * solution[c]);
    }
  }

  const SystemTables& tables_;
  std::size_t rows_;
  std::size_t width_;
  std::size_t count_ = 0;
  std::array<fast::FrameState, kMaxLanes> frames_{};
  Linear linear_;
  Row units_{};
  /// Rows × `count_`, only for a block that is refined.
  std::vector<double> b_;
  std::vector<double> x_;
  std::vector<double> residual_;
};

std::unique_ptr<ColumnWorker> column_worker(const SystemTables& tables, const LinearLayout& layout,
                                            const Simd& simd) {
  return std::make_unique<ColumnLoops>(tables, layout, simd);
}

template <class A, class B>
HWY_INLINE double pair_of_rows(const A* a, const B* b, std::size_t i, std::size_t j, std::size_t columns) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t c = 0; c < columns; ++c) {
    sum += double{a[i * columns + c]} * b[j * columns + c] + double{a[j * columns + c]} * b[i * columns + c];
  }
  return sum;
}

/// The rows are counted through all the matrices.
void pair_some_rows(const ValueGradient& work, std::size_t first, std::size_t end) {
  const SparseMatrix& pattern = work.pattern;
  visit(work.adjoint, [&](const auto* left) HWY_ATTR {
    visit(work.x, [&](const auto* right) HWY_ATTR {
      for (std::size_t row = first; row < end; ++row) {
        const std::size_t i = row % pattern.row_count();
        for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
          NumbersOut{work.result}.set(
              row / pattern.row_count(), k,
              -0.5 * pair_of_rows(left, right, row, row - i + pattern.columns[k], work.x.columns));
        }
      }
    });
  });
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(column_worker);
HWY_EXPORT(pair_some_rows);

namespace {

class Engine final : public ColumnEngine {
 public:
  explicit Engine(const SystemTables& tables) : tables_(tables), layout_(tables.linear) {}

  [[nodiscard]] std::vector<std::size_t> capacities() const override {
    return {3 * narrow_simd().lanes(), 3 * wide_simd().lanes()};
  }

  [[nodiscard]] std::unique_ptr<ColumnWorker> make_worker(std::size_t capacity) const override {
    return HWY_DYNAMIC_DISPATCH(column_worker)(tables_, layout_,
                                               capacity == capacities()[1] ? wide_simd() : narrow_simd());
  }

 private:
  const SystemTables& tables_;
  LinearLayout layout_;
};

}  // namespace

std::unique_ptr<ColumnEngine> column_engine(std::size_t /*threads*/, const SystemTables& tables) {
  return std::make_unique<Engine>(tables);
}

void value_gradient(std::size_t threads, const ValueGradient& work) {
  Threads(threads).for_ranges(work.x.rows, 1024, [&](std::size_t first, std::size_t end) {
    HWY_DYNAMIC_DISPATCH(pair_some_rows)(work, first, end);
  });
}

}  // namespace pliant::kernels::cpu
#endif
