// Triangular solves with factors in doubles. A block takes a panel, a lane takes a column of a matrix, and
// the block's warps share out the panel's terms.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "cuda/column_port.hpp"
#include "cuda/stack.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr Index kPivots = FactorPanel::kMaxWidth;
/// Their sums take 32 KiB of shared memory.
constexpr unsigned kMostWarps = 16;
using Sums = std::array<double, kPivots>;

/// One column of one matrix, in an array of rows × `width`.
template <class Number>
struct Column {
  Number* data;
  std::size_t width;
  unsigned matrix;

  PLIANT_LANE Number& operator[](std::size_t row) const { return data[row * width]; }
};

/// This warp's share of L·y, over the earlier panels.
template <class Number>
PLIANT_LANE void sum_sources(const PanelView& factors, Index p, const Column<Number>& x, Sums& sums) {
  for (Index s = factors.source_offsets[p] + threadIdx.y, end = factors.source_offsets[p + 1]; s < end;
       s += blockDim.y) {
    const PanelSources::Source source = factors.sources[s];
    const FactorPanel panel = factors.panels[source.panel];
    Sums known{};
    PLIANT_UNROLL
    for (Index k = 0; k < kPivots; ++k) known[k] = k < panel.width ? x[panel.first + k] : 0;
    std::size_t at = PanelView::row_start(panel, source.first);
    PLIANT_UNROLL
    for (Index j = 0; j < kPivots; ++j) {
      if ((source.pivots >> j & 1U) == 0) continue;
      PLIANT_UNROLL
      for (Index k = 0; k < kPivots; ++k) {
        if (k < panel.width) sums[j] = fma(factors.value(at + k, x.matrix), known[k], sums[j]);
      }
      at += panel.width;
    }
  }
}

/// This warp's share of Lᵀ·x, over the later rows.
template <class Number>
PLIANT_LANE void sum_rows(const PanelView& factors, const FactorPanel& panel, const Column<Number>& x,
                          Sums& sums) {
  for (Index r = threadIdx.y; r < panel.row_count; r += blockDim.y) {
    const double known = x[factors.rows[panel.first_row + r]];
    PLIANT_UNROLL
    for (Index j = 0; j < kPivots; ++j) {
      if (j < panel.width) {
        sums[j] = fma(factors.value(PanelView::row_start(panel, r) + j, x.matrix), known, sums[j]);
      }
    }
  }
}

template <bool kForward, class Number>
PLIANT_LANE void solve_pivots(const PanelView& factors, const FactorPanel& panel, const Column<Number>& x,
                              Sums& sums) {
  PLIANT_UNROLL
  for (Index step = 0; step < kPivots; ++step) {
    const Index j = kForward ? step : kPivots - 1 - step;
    if (j >= panel.width) continue;
    const double solved =
        (kForward ? 1 : factors.value(panel.first_value + j, x.matrix)) * x[panel.first + j] - sums[j];
    x[panel.first + j] = static_cast<Number>(solved);
    PLIANT_UNROLL
    for (Index i = 0; i < kPivots; ++i) {
      if (kForward ? i <= j || i >= panel.width : i >= j) continue;
      const Index place = FactorPanel::place(panel.width, std::max(i, j), std::min(i, j));
      sums[i] = fma(factors.value(panel.first_value + place, x.matrix), solved, sums[i]);
    }
  }
}

template <bool kForward, class Number>
__global__ void __launch_bounds__(kMostWarps* kWarp, 1)
    sweep_panels(PanelView factors, Index first, DeviceSpan<Number> unknowns, std::size_t width) {
  const unsigned groups = blocks_for(width, kWarp);
  const std::size_t slot = blockIdx.x % groups * kWarp + threadIdx.x;
  const Index p = factors.by_level[first + blockIdx.x / groups];
  const FactorPanel panel = factors.panels[p];
  const Column<Number> x{unknowns.data() + slot, width, slot_of(slot, factors.lanes).frame};
  Sums sums{};
  if (slot < width) kForward ? sum_sources(factors, p, x, sums) : sum_rows(factors, panel, x, sums);
  if (blockDim.y > 1) {
    const auto shared = [](unsigned warp, Index j) -> double& {
      return dynamic_shared<double>()[(warp * kPivots + j) * kWarp + threadIdx.x];
    };
    PLIANT_UNROLL
    for (Index j = 0; j < kPivots; ++j) shared(threadIdx.y, j) = sums[j];
    __syncthreads();
    for (unsigned warp = 1; threadIdx.y == 0 && warp < blockDim.y; ++warp) {
      PLIANT_UNROLL
      for (Index j = 0; j < kPivots; ++j) sums[j] += shared(warp, j);
    }
  }
  if (threadIdx.y == 0 && slot < width) solve_pivots<kForward>(factors, panel, x, sums);
}

/// Rows × columns × lanes of a solve, and the rows of the caller's that they stand for.
struct Sheets {
  DeviceSpan<const Index> order;
  DeviceSpan<double> values;
  std::size_t columns;
  Lanes lanes;

  struct Cell {
    std::size_t row;
    std::size_t column;
    unsigned matrix;
  };
  [[nodiscard]] PLIANT_LANE Cell cell(std::size_t i) const {
    const auto [item, matrix] = slot_of(i, lanes);
    return {matrix * order.size() + order[item / columns], item % columns, matrix};
  }
};

/// `bad` has a flag for each column of each matrix.
__global__ void __launch_bounds__(kBlock) gather_sheets(NumbersIn b, Sheets sheets, DeviceSpan<int> bad) {
  const std::size_t i = flat_thread();
  if (i >= sheets.values.size()) return;
  const auto [row, column, matrix] = sheets.cell(i);
  sheets.values[i] = row < b.view.rows ? b.at(row, column) : 0;
  if (!std::isfinite(sheets.values[i])) atomicOr(&bad[matrix * sheets.columns + column], 1);
}

__global__ void __launch_bounds__(kBlock) scatter_sheets(Sheets sheets, double scale, NumbersOut x) {
  const std::size_t i = flat_thread();
  if (i >= sheets.values.size()) return;
  const auto [row, column, matrix] = sheets.cell(i);
  if (row < x.view.rows) x.set(row, column, scale * sheets.values[i]);
}

/// Takes a caller's columns through some factors, as many at a time as fill the device.
class ColumnSweeper {
 public:
  ColumnSweeper(const Execution& execution, const std::vector<Index>& order, Lanes lanes)
      : threads_(execution.threads), port_(stream_, threads_), order_(order), lanes_(lanes) {}
  ColumnSweeper(const ColumnSweeper&) = delete;
  ColumnSweeper& operator=(const ColumnSweeper&) = delete;
  ~ColumnSweeper() { stream_.drain(); }

  [[nodiscard]] const Stream& stream() const { return stream_; }
  ColumnPort& port() { return port_; }

  /// The panels and the factors are the same in each call.
  std::optional<std::size_t> solve(const DevicePanels& panels, const PanelView& factors, double scale,
                                   std::pair<ConstColumnView, ColumnView> arrays, CudaStream producer) {
    constexpr std::size_t kFullWidth = 256;
    const auto& [b, x] = arrays;
    const std::size_t most = std::min(b.columns, std::max<std::size_t>(kFullWidth >> lanes_.shift, 3));
    reserve(most);
    for (std::size_t first = 0; first < b.columns; first += most) {
      const std::size_t count = std::min(most, b.columns - first);
      const Sheets sheets{order_.view(), values_.span().first(lanes_.times(order_.size() * count)), count,
                          lanes_};
      stream_.clear(bad_.device.span());
      launch_flat(gather_sheets, sheets.values.size(), stream_, port_.bring(b, first, count, producer),
                  sheets, bad_.device.span());
      const std::span<const int> flags = bad_.download(lanes_.times(count), stream_);
      if (const std::size_t bad = std::ranges::find(flags, 1) - flags.begin(); bad < flags.size()) {
        return bad / count * b.columns + first + bad % count;
      }
      Routine& routine = sweeps_[count];
      if (!routine) {
        routine = make_routine([&panels, factors, sheets](Graph& graph) {
          panels.substitute(factors, sheets.values, sheets.columns, graph);
        });
      }
      stream_.queue(routine);
      port_.deliver(x, first, count, producer, [&](const NumbersOut& result) {
        launch_flat(scatter_sheets, sheets.values.size(), stream_, sheets, scale, result);
      });
    }
    return {};
  }

 private:
  void reserve(std::size_t columns) {
    if (lanes_.times(columns) <= bad_.device.size()) return;
    stream_.wait();
    sweeps_.clear();
    bad_ = Staged<int>();
    values_ = {};
    values_ = DeviceArray<double>(lanes_.times(order_.size() * columns));
    bad_ = Staged<int>(lanes_.times(columns));
  }

  cpu::Threads threads_;
  Stream stream_;
  ColumnPort port_;
  DeviceArray<Index> order_;
  Lanes lanes_;
  DeviceArray<double> values_;
  Staged<int> bad_;
  /// By the number of columns.
  std::map<std::size_t, Routine> sweeps_;
};

class SingleSolver final : public ExactSolver {
 public:
  SingleSolver(const Execution& execution, const ExactTables& tables)
      : device_(execution.device),
        scale_(tables.scale),
        panels_(tables.factor, PanelSources(tables.factor)),
        values_(tables.factor.values.size()),
        sweeper_(execution, tables.order, {}) {
    upload_bytes(values_.span().data(), tables.factor.values.data(), values_.size() * sizeof(double));
  }

  std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream producer) override {
    const DeviceScope scope(device_);
    return sweeper_.solve(panels_, panels_.view(values_.span(), {}), scale_, {b, x}, producer);
  }

 private:
  int device_;
  double scale_;
  DevicePanels panels_;
  DeviceArray<double> values_;
  ColumnSweeper sweeper_;
};

class StackSolver final : public FactorStack {
 public:
  StackSolver(const Execution& execution, const StackTables& tables, Lanes lanes)
      : device_(execution.device),
        layout_(tables),
        stack_(layout_, lanes),
        sweeper_(execution, tables.order, lanes) {}

  std::vector<char> factor(ConstColumnView inputs, CudaStream producer) override {
    const DeviceScope scope(device_);
    stack_.factor(sweeper_.port().bring(inputs, 0, inputs.columns, producer), sweeper_.stream());
    return stack_.doubts(inputs.rows, sweeper_.stream());
  }

  std::optional<std::size_t> solve(ConstColumnView b, ColumnView x, CudaStream producer) override {
    const DeviceScope scope(device_);
    return sweeper_.solve(layout_.panels, stack_.view(), 1, {b, x}, producer);
  }

 private:
  int device_;
  StackLayout layout_;
  DeviceStack stack_;
  ColumnSweeper sweeper_;
};

}  // namespace

DevicePanels::DevicePanels(const FactorShape& shape, const PanelSources& sources)
    : order_(shape.panels.size()),
      panels_(shape.panels),
      rows_(shape.rows),
      source_offsets_(sources.offsets),
      sources_(sources.all) {
  std::vector<Index> level_of(order_.size());
  for (Index p = 0; p < order_.size(); ++p) {
    for (Index s = sources.offsets[p]; s < sources.offsets[p + 1]; ++s) {
      level_of[p] = std::max(level_of[p], level_of[sources.all[s].panel] + 1);
    }
    levels_.resize(std::max<std::size_t>(levels_.size(), level_of[p] + 1));
    Level& level = levels_[level_of[p]];
    ++level.count;
    level.sources = std::max(level.sources, sources.offsets[p + 1] - sources.offsets[p]);
    level.rows = std::max(level.rows, shape.panels[p].row_count);
  }
  for (std::size_t l = 1; l < levels_.size(); ++l) {
    levels_[l].first = levels_[l - 1].first + levels_[l - 1].count;
  }
  std::iota(order_.begin(), order_.end(), Index{0});
  std::ranges::stable_sort(order_, {}, [&](Index p) { return level_of[p]; });
  by_level_ = DeviceArray(order_);
}

template <class Number>
void DevicePanels::substitute(const PanelView& factors, DeviceSpan<Number> x, std::size_t columns,
                              Graph& graph) const {
  // The warps of a panel depend on the pattern alone, since they set the order of the sums.
  constexpr Index kSourcesEach = 4;
  constexpr Index kRowsEach = 16;
  const std::size_t width = factors.lanes.times(columns);
  const auto sweep = [&](auto kernel, const Level& level, Index wanted) {
    const unsigned warps = std::clamp(wanted, 1U, kMostWarps);
    launch(kernel, level.count * blocks_for(width, kWarp), dim3(kWarp, warps),
           warps == 1 ? 0 : sizeof(Sums) * kWarp * warps, graph, factors, level.first, x, width);
  };
  for (const Level& level : levels_) sweep(sweep_panels<true, Number>, level, level.sources / kSourcesEach);
  for (std::size_t k = levels_.size(); k-- > 0;) {
    sweep(sweep_panels<false, Number>, levels_[k], levels_[k].rows / kRowsEach);
  }
}

template void DevicePanels::substitute(const PanelView&, DeviceSpan<float>, std::size_t, Graph&) const;

std::unique_ptr<FactorStack> factor_stack(const Execution& execution, const StackTables& tables,
                                          const std::size_t& capacity) {
  const DeviceScope scope(execution.device);
  return std::make_unique<StackSolver>(execution, tables, Lanes::holding(std::bit_ceil(capacity)));
}

std::unique_ptr<ExactSolver> exact_solver(const Execution& execution, const ExactTables& tables) {
  const DeviceScope scope(execution.device);
  return std::make_unique<SingleSolver>(execution, tables);
}

}  // namespace pliant::kernels::cuda
