// Factors and solves in doubles. A solve's row is three vectors: adjacent columns of one matrix, or three
// columns of a matrix in each lane.

#include "cpu/stack.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "../columns.hpp"
#include "cpu/factor_schedule.hpp"
#include "cpu/finite.hpp"
#include "cpu/share_out.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "shared/floats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/stack.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/substitution.inl"
// clang-format on

using Doubles = hn::CappedTag<double, 8>;
using Wide = hn::Vec<Doubles>;
inline constexpr std::size_t kWide = hn::MaxLanes(Doubles());
struct alignas(kWide * sizeof(double)) Pack : std::array<double, kWide> {};

PLIANT_LANE Wide spread(double value) { return hn::Set(Doubles(), value); }
PLIANT_LANE Wide spread(const Pack& pack) { return hn::Load(Doubles(), pack.data()); }
PLIANT_LANE void keep(Wide value, Pack& pack) { hn::Store(value, Doubles(), pack.data()); }

/// One number of each array. It is put together in registers, as a load would wait for narrower stores.
template <class Tag, class Number>
PLIANT_LANE hn::Vec<Tag> across(Tag d, const Number* const* arrays, std::size_t at) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(d, arrays[0][at]);
#else
  if constexpr (hn::MaxLanes(Tag()) == 2) {
    return hn::InterleaveLower(d, hn::Set(d, arrays[0][at]), hn::Set(d, arrays[1][at]));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, across(half, arrays + hn::MaxLanes(half), at), across(half, arrays, at));
  }
#endif
}

#include "cpu/stack_factor.inl"

struct WideRows {
  using Row = std::array<Wide, 3>;
  static constexpr Index kPivots = HWY_TARGET <= HWY_AVX3 ? 8 : 4;
  Pack* data;

  PLIANT_LANE Row operator[](std::size_t row) const {
    return {spread(data[3 * row]), spread(data[3 * row + 1]), spread(data[3 * row + 2])};
  }
  PLIANT_LANE void set(std::size_t row, const Row& value) const {
    PLIANT_UNROLL
    for (std::size_t k = 0; k < 3; ++k) keep(value[k], data[3 * row + k]);
  }
  template <class Value>
  PLIANT_LANE static Row times(const Value& factor, const Row& row) {
    const Wide f = spread(factor);
    return {hn::Mul(f, row[0]), hn::Mul(f, row[1]), hn::Mul(f, row[2])};
  }
  template <class Value>
  PLIANT_LANE static Row less(const Row& sum, const Value& factor, const Row& row) {
    const Wide f = spread(factor);
    return {hn::NegMulAdd(f, row[0], sum[0]), hn::NegMulAdd(f, row[1], sum[1]),
            hn::NegMulAdd(f, row[2], sum[2])};
  }
};

template <class Value>
void sweep(const FactorShape& shape, const Value* values, Pack* x) {
  const std::span panels(shape.panels);
  sweep_forward(
      shape, values, 0, panels.size(), [panels](std::size_t p) { return panels[p].row_count; }, WideRows{x});
  sweep_backward(shape, values, 0, panels.size(), WideRows{x});
}

std::size_t double_lanes() { return kWide; }

void sweep_group(const FactorShape& shape, const double* values, double* x) {
  sweep(shape, reinterpret_cast<const Pack*>(values), reinterpret_cast<Pack*>(x));
}

void sweep_columns(const FactorOf<double>& factor, double* x) {
  sweep(factor, factor.values.data(), reinterpret_cast<Pack*>(x));
}

/// Returns a bit for each lane that is in doubt.
unsigned factor_panels(const StackTables& tables, ConstColumnView inputs, const Branch& branch,
                       double* values) {
  GroupFactorizer group(tables, inputs, reinterpret_cast<Pack*>(values));
  for (Index p = branch.own; p < branch.end; ++p) {
    if (p % 256 == 0) check_interrupt();
    group.factor(p);
  }
  unsigned doubts = 0;
  for (std::size_t lane = 0; lane < kWide; ++lane) doubts |= group.doubts(lane) ? 1U << lane : 0;
  return doubts;
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(double_lanes);
HWY_EXPORT(sweep_group);
HWY_EXPORT(sweep_columns);
HWY_EXPORT(factor_panels);

std::size_t group_size() { return HWY_DYNAMIC_DISPATCH(double_lanes)(); }

namespace {

unsigned factor_branch(const StackTables& tables, ConstColumnView inputs, const Branch& branch,
                       double* values) {
  std::atomic<unsigned> doubts = 0;
  if (!branch.sides.empty()) {
    share_out(2,
              [&](std::size_t side) { doubts |= factor_branch(tables, inputs, branch.sides[side], values); });
  }
  return doubts | HWY_DYNAMIC_DISPATCH(factor_panels)(tables, inputs, branch, values);
}

/// Some columns of some matrices, which one sweep solves for.
struct Sheet {
  std::size_t first_matrix;
  std::size_t matrices;
  std::size_t first_column;
  std::size_t columns;
  /// How far apart two columns of a matrix lie in a row.
  std::size_t stride;

  /// Calls `copy(caller's number, the sheet's)`.
  template <class Number, class Copy>
  void for_each(Number* numbers, std::size_t width, std::span<const Index> order, double* rows,
                Copy copy) const {
    constexpr std::size_t kAhead = 16;
    const std::size_t length = 3 * group_size();
    numbers += first_matrix * order.size() * width + first_column;
    for (std::size_t i = 0; i < order.size(); ++i, rows += length) {
      const std::size_t later = order[std::min(i + kAhead, order.size() - 1)];
      for (std::size_t m = 0; m < matrices; ++m) {
        Number* const matrix = numbers + m * order.size() * width;
        __builtin_prefetch(matrix + later * width);
        __builtin_prefetch(matrix + later * width + columns - 1);
        Number* const row = matrix + order[i] * width;
        for (std::size_t c = 0; c < columns; ++c) copy(row[c], rows[c * stride + m]);
      }
    }
  }

  [[nodiscard]] std::optional<std::size_t> first_not_finite(ConstColumnView b, std::size_t size) const {
    for (std::size_t which = 0; which < matrices * columns; ++which) {
      const std::size_t m = first_matrix + which / columns;
      const std::size_t c = first_column + which % columns;
      for (std::size_t i = 0; i < size; ++i) {
        if (!std::isfinite(NumbersIn{b}.at(m * size + i, c))) return m * b.columns + c;
      }
    }
    return {};
  }
};

/// `sweep(sheet, rows)` solves in place.
template <class Sweep>
std::optional<std::size_t> solve_sheets(std::span<const Sheet> sheets, std::span<const Index> order,
                                        double scale, ConstColumnView b, ColumnView x, const Sweep& sweep) {
  std::vector<std::optional<std::size_t>> bad(sheets.size());
  std::atomic<std::size_t> next = 0;
  share_out(std::min(Threads::current_count(), sheets.size()), [&](std::size_t /*hand*/) {
    LargeVector<double> rows(order.size() * 3 * group_size());
    for (std::size_t s = next++; s < sheets.size(); s = next++) {
      check_interrupt();
      const Sheet& sheet = sheets[s];
      if (sheet.matrices * sheet.columns < 3 * group_size()) std::ranges::fill(rows, 0);
      visit(b, [&](const auto* numbers) {
        sheet.for_each(numbers, b.columns, order, rows.data(), [](auto given, double& own) { own = given; });
      });
      if (!all_finite({reinterpret_cast<const Vec3*>(rows.data())}, rows.size() / 3)) {
        bad[s] = sheet.first_not_finite(b, order.size());
        return;
      }
      sweep(sheet, rows.data());
      visit(x, [&]<class Number>(Number* numbers) {
        sheet.for_each(numbers, x.columns, order, rows.data(),
                       [scale](Number& found, double own) { found = static_cast<Number>(scale * own); });
      });
    }
  });
  const auto first = std::ranges::find_if(bad, &std::optional<std::size_t>::has_value);
  return first == bad.end() ? std::nullopt : *first;
}

class SingleSolver final : public ExactSolver {
 public:
  SingleSolver(std::size_t threads, const ExactTables& tables) : tables_(tables), threads_(threads) {}

  std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream /*producer*/) override {
    const std::size_t width = 3 * group_size();
    std::vector<Sheet> sheets;
    for (std::size_t c = 0; c < b.columns; c += width) {
      sheets.push_back({0, 1, c, std::min(width, b.columns - c), 1});
    }
    std::optional<std::size_t> bad;
    threads_.run([&] {
      bad =
          solve_sheets(sheets, tables_.order, tables_.scale, b, x, [&](const Sheet& /*sheet*/, double* rows) {
            HWY_DYNAMIC_DISPATCH(sweep_columns)(tables_.factor, rows);
          });
    });
    return bad;
  }

 private:
  ExactTables tables_;
  Threads threads_;
};

class ThreadedStack final : public FactorStack {
 public:
  ThreadedStack(std::size_t threads, const StackTables& tables) : stack_(tables), threads_(threads) {}

  std::vector<char> factor(ConstColumnView inputs, CudaStream /*producer*/) override {
    std::vector<char> doubts;
    threads_.run([&] { doubts = stack_.factor(inputs); });
    return doubts;
  }

  std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream /*producer*/) override {
    std::optional<std::size_t> bad;
    threads_.run([&] { bad = stack_.solve(b, x); });
    return bad;
  }

 private:
  Stack stack_;
  Threads threads_;
};

}  // namespace

std::vector<char> Stack::factor(ConstColumnView inputs) {
  const std::size_t lanes = group_size();
  const auto panels = static_cast<Index>(tables_.shape.panels.size());
  count_ = inputs.rows;
  const std::size_t groups = (count_ + lanes - 1) / lanes;
  groups_.resize(std::max(groups_.size(), groups));
  const Branch whole = groups < Threads::current_count() ? branches_of(tables_.shape) : Branch{0, 0, panels};
  std::vector<char> doubts(count_);
  share_out(groups, [&](std::size_t g) {
    const std::size_t count = std::min(lanes, count_ - g * lanes);
    groups_[g].resize(tables_.shape.value_count() * lanes);
    const unsigned bits =
        factor_branch(tables_, some_rows(inputs, g * lanes, count), whole, groups_[g].data());
    for (std::size_t lane = 0; lane < count; ++lane) {
      doubts[g * lanes + lane] = static_cast<char>(bits >> lane & 1U);
    }
  });
  return doubts;
}

std::optional<std::size_t> Stack::solve(ConstColumnView b, ColumnView x) const {
  const std::size_t lanes = group_size();
  std::vector<Sheet> sheets;
  for (std::size_t m = 0; m < count_; m += lanes) {
    for (std::size_t c = 0; c < b.columns; c += 3) {
      sheets.push_back({m, std::min(lanes, count_ - m), c, std::min<std::size_t>(3, b.columns - c), lanes});
    }
  }
  return solve_sheets(sheets, tables_.order, 1, b, x, [&](const Sheet& sheet, double* rows) {
    HWY_DYNAMIC_DISPATCH(sweep_group)(tables_.shape, groups_[sheet.first_matrix / lanes].data(), rows);
  });
}

void Stack::substitute(float* x, std::size_t lanes) {
  const std::size_t size = group_size();
  const std::size_t numbers = std::size_t{3} * tables_.shape.size();
  scratch_.resize(numbers * size, 0);
  for (std::size_t first = 0; first < count_; first += size) {
    const std::size_t count = std::min(size, count_ - first);
    for (std::size_t i = 0; i < numbers; ++i) {
      for (std::size_t l = 0; l < size; ++l) {
        scratch_[i * size + l] = l < count ? x[i * lanes + first + l] : 0;
      }
    }
    HWY_DYNAMIC_DISPATCH(sweep_group)(tables_.shape, groups_[first / size].data(), scratch_.data());
    for (std::size_t i = 0; i < numbers; ++i) {
      for (std::size_t l = 0; l < count; ++l) {
        x[i * lanes + first + l] = static_cast<float>(scratch_[i * size + l]);
      }
    }
  }
}

std::unique_ptr<FactorStack> factor_stack(std::size_t threads, const StackTables& tables,
                                          const std::size_t& /*capacity*/) {
  return std::make_unique<ThreadedStack>(threads, tables);
}

std::unique_ptr<ExactSolver> exact_solver(std::size_t threads, const ExactTables& tables) {
  return std::make_unique<SingleSolver>(threads, tables);
}

}  // namespace pliant::kernels::cpu
#endif
