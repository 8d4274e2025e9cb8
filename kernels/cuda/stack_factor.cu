// The numeric factorisation of a stack, level by level. Each row of a panel gathers its own updates, so no
// two threads write to one place, and the sums repeat.

#include <algorithm>
#include <array>

#include "cuda/stack.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr Index kWidest = FactorPanel::kMaxWidth;
using PanelLine = std::array<double, kWidest>;

struct Assembly {
  DeviceSpan<const Index> entry_offsets;
  DeviceSpan<const Index> places;
  DeviceSpan<const Index> term_offsets;
  DeviceSpan<const StackLayout::Term> terms;
};

/// What a factorisation keeps beside the factors.
struct Pivots {
  DeviceSpan<double> values;
  DeviceSpan<int> doubts;
  double least_share;
};

/// A thread for each column of each matrix.
__global__ void __launch_bounds__(kBlock)
    assemble_columns(Assembly assembly, NumbersIn inputs, PanelView factors, Pivots pivots) {
  const auto [column, matrix] = slot_of(flat_thread(), factors.lanes);
  if (column + 1 >= assembly.entry_offsets.size()) return;
  const std::size_t given = std::min<std::size_t>(matrix, inputs.view.rows - 1);
  const Index first = assembly.entry_offsets[column];
  double diagonal = 0;
  double most = 0;
  for (Index e = first, end = assembly.entry_offsets[column + 1]; e < end; ++e) {
    double value = 0;
    double skew = 0;
    for (Index k = assembly.term_offsets[e]; k < assembly.term_offsets[e + 1]; ++k) {
      const StackLayout::Term term = assembly.terms[k];
      const double input = inputs.at(given, term.input);
      value = fma(term.value, input, value);
      skew = fma(double{term.skew}, input, skew);
    }
    factors.value(assembly.places[e], matrix) = value;
    diagonal = e == first ? value : diagonal;
    most = fmax(most, fabs(skew));
  }
  pivots.values[factors.lanes.times(column) + matrix] = diagonal;
  if (!(most <= kFloatAsymmetry * diagonal)) atomicOr(&pivots.doubts[matrix], 1);
}

/// The first place from `low` on that has this row or a later one.
PLIANT_LANE Index place_of(DeviceSpan<const Index> rows, Index low, Index high, Index row) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    rows[middle] < row ? low = middle + 1 : high = middle;
  }
  return low;
}

/// Adds what one source owes to one row of a panel. `own` is that row's number in the source.
PLIANT_LANE void add_update(const PanelView& factors, DeviceSpan<const double> pivots,
                            const PanelSources::Source& source, Index own, unsigned matrix, PanelLine& sums) {
  const FactorPanel panel = factors.panels[source.panel];
  PanelLine scaled{};
  PLIANT_UNROLL
  for (Index k = 0; k < kWidest; ++k) {
    if (k >= panel.width) continue;
    scaled[k] = factors.value(PanelView::row_start(panel, own) + k, matrix) *
                pivots[factors.lanes.times(panel.first + k) + matrix];
  }
  std::size_t at = PanelView::row_start(panel, source.first);
  PLIANT_UNROLL
  for (Index j = 0; j < kWidest; ++j) {
    if ((source.pivots >> j & 1U) == 0) continue;
    PLIANT_UNROLL
    for (Index k = 0; k < kWidest; ++k) {
      if (k < panel.width) sums[j] = fma(scaled[k], factors.value(at + k, matrix), sums[j]);
    }
    at += panel.width;
  }
}

/// A thread for each row of each matrix.
__global__ void __launch_bounds__(kBlock, 2)
    gather_updates(PanelView factors, DeviceSpan<const double> pivots,
                   DeviceSpan<const StackLayout::PanelRow> panel_rows) {
  const auto [item, matrix] = slot_of(flat_thread(), factors.lanes);
  if (item >= panel_rows.size()) return;
  const auto [p, i] = panel_rows[item];
  const FactorPanel panel = factors.panels[p];
  const Index row = i < panel.width ? panel.first + i : factors.rows[panel.first_row + i - panel.width];
  PanelLine sums{};
  // The panels of one supernode share their rows, so one search serves them all.
  Index searched = kNoIndex;
  Index found = 0;
  for (Index s = factors.source_offsets[p], last = factors.source_offsets[p + 1]; s < last; ++s) {
    const PanelSources::Source source = factors.sources[s];
    const Index first = factors.panels[source.panel].first_row;
    const Index end = first + factors.panels[source.panel].row_count;
    if (end != searched) found = place_of(factors.rows, first + source.first, end, row);
    searched = end;
    if (found < end && factors.rows[found] == row) {
      add_update(factors, pivots, source, found - first, matrix, sums);
    }
  }
  const std::size_t start = i < panel.width ? panel.first_value + FactorPanel::place(panel.width, i, 0)
                                            : PanelView::row_start(panel, i - panel.width);
  PLIANT_UNROLL
  for (Index j = 0; j < kWidest; ++j) {
    if (j < panel.width && j <= i) {
      factors.value(j == i ? panel.first_value + j : start + j, matrix) -= sums[j];
    }
  }
}

/// A panel's own pivots in registers, filled up with the identity.
struct Corner {
  PLIANT_LANE Corner(const PanelView& factors, const FactorPanel& panel, unsigned matrix) {
    PLIANT_UNROLL
    for (Index i = 0; i < kWidest; ++i) {
      PLIANT_UNROLL
      for (Index j = 0; j < kWidest; ++j) {
        if (j > i) continue;
        entries[i][j] = i < panel.width ? factors.value(place(panel, i, j), matrix) : i == j ? 1 : 0;
      }
    }
  }

  PLIANT_LANE static std::size_t place(const FactorPanel& panel, Index i, Index j) {
    return panel.first_value + (i == j ? j : FactorPanel::place(panel.width, i, j));
  }

  /// Leaves L below the diagonal, and D on it.
  PLIANT_LANE void eliminate() {
    PLIANT_UNROLL
    for (Index j = 0; j < kWidest; ++j) {
      inverse[j] = 1 / entries[j][j];
      PLIANT_UNROLL
      for (Index i = kWidest - 1; i > 0; --i) {
        if (i <= j) continue;
        const double entry = entries[i][j] * inverse[j];
        PLIANT_UNROLL
        for (Index m = 0; m < kWidest; ++m) {
          if (m > j && m <= i) entries[i][m] = fma(-entry, entries[m][j], entries[i][m]);
        }
        entries[i][j] = entry;
      }
    }
  }

  PLIANT_LANE void store(const PanelView& factors, const FactorPanel& panel, unsigned matrix,
                         const Pivots& pivots) const {
    PLIANT_UNROLL
    for (Index i = 0; i < kWidest; ++i) {
      if (i >= panel.width) continue;
      double& pivot = pivots.values[factors.lanes.times(panel.first + i) + matrix];
      if (!(entries[i][i] > pivots.least_share * pivot)) atomicOr(&pivots.doubts[matrix], 1);
      pivot = entries[i][i];
      PLIANT_UNROLL
      for (Index j = 0; j < kWidest; ++j) {
        if (j <= i) factors.value(place(panel, i, j), matrix) = i == j ? inverse[j] : entries[i][j];
      }
    }
  }

  PLIANT_LANE void divide(const PanelView& factors, const FactorPanel& panel, Index row,
                          unsigned matrix) const {
    PanelLine left{};
    PLIANT_UNROLL
    for (Index j = 0; j < kWidest; ++j) {
      if (j >= panel.width) continue;
      double& value = factors.value(PanelView::row_start(panel, row) + j, matrix);
      left[j] = value;
      PLIANT_UNROLL
      for (Index k = 0; k < kWidest; ++k) {
        if (k < j) left[j] = fma(-left[k], entries[j][k], left[j]);
      }
      value = left[j] * inverse[j];
    }
  }

  std::array<PanelLine, kWidest> entries{};
  PanelLine inverse{};
};

/// A block for a panel of up to 32 matrices. Its y shares out the rows, and each eliminates the pivots anew.
__global__ void __launch_bounds__(kBlock) finish_panels(PanelView factors, Index first, Pivots pivots) {
  const unsigned groups = factors.lanes.count() / blockDim.x;
  const unsigned matrix = blockIdx.x % groups * blockDim.x + threadIdx.x;
  const FactorPanel panel = factors.panels[factors.by_level[first + blockIdx.x / groups]];
  Corner corner(factors, panel, matrix);
  __syncthreads();
  corner.eliminate();
  if (threadIdx.y == 0) corner.store(factors, panel, matrix, pivots);
  for (Index row = threadIdx.y; row < panel.row_count; row += blockDim.y) {
    corner.divide(factors, panel, row, matrix);
  }
}

std::vector<Index> places_of(const StackTables& tables) {
  const SparseMatrix& pattern = tables.pattern;
  std::vector<Index> places;
  places.reserve(pattern.columns.size());
  for (const FactorPanel& panel : tables.shape.panels) {
    const std::span<const Index> rows = tables.shape.rows_of(panel);
    for (Index j = 0; j < panel.width; ++j) {
      for (const Index row : pattern.columns_of(panel.first + j)) {
        const Index i = row - panel.first;
        const auto later = static_cast<Index>(std::ranges::lower_bound(rows, row) - rows.begin());
        const Index place =
            i == j ? j : FactorPanel::place(panel.width, std::min(i, panel.width), j) + later * panel.width;
        places.push_back(static_cast<Index>(panel.first_value) + place);
      }
    }
  }
  return places;
}

}  // namespace

StackLayout::StackLayout(const StackTables& its_tables)
    : tables(its_tables),
      panels(tables.shape, tables.sources),
      first_rows{0},
      entry_offsets(tables.pattern.offsets),
      places(places_of(tables)),
      term_offsets(tables.assembly.offsets) {
  std::vector<PanelRow> rows;
  for (const DevicePanels::Level& level : panels.levels()) {
    for (const Index p :
         std::span(panels.by_level()).subspan(level.first, level.sources > 0 ? level.count : 0)) {
      const FactorPanel& panel = tables.shape.panels[p];
      for (Index i = 0; i < panel.width + panel.row_count; ++i) rows.push_back({p, i});
    }
    first_rows.push_back(rows.size());
  }
  panel_rows = DeviceArray(rows);
  std::vector<Term> all(tables.skews.size());
  for (std::size_t k = 0; k < all.size(); ++k) {
    all[k] = {tables.assembly.columns[k], tables.skews[k], tables.assembly.values[k]};
  }
  terms = DeviceArray(all);
}

DeviceStack::DeviceStack(const StackLayout& layout, Lanes lanes)
    : layout_(layout),
      lanes_(lanes),
      values_(lanes.times(layout.tables.shape.value_count())),
      pivots_(lanes.times(layout.tables.shape.size())),
      doubts_(lanes.count()) {}

void DeviceStack::factor(const NumbersIn& inputs, const Stream& stream) {
  const Pivots pivots{pivots_.span(), doubts_.device.span(), layout_.tables.least_pivot};
  stream.clear(values_.span());
  stream.clear(pivots.doubts);
  launch_flat(assemble_columns, pivots_.size(), stream,
              Assembly{layout_.entry_offsets.view(), layout_.places.view(), layout_.term_offsets.view(),
                       layout_.terms.view()},
              inputs, view(), pivots);
  if (!levels_) {
    levels_ = make_routine([this, pivots](Graph& graph) {
      constexpr unsigned kRowsEach = 8;
      const unsigned held = std::min(lanes_.count(), kWarp);
      for (std::size_t l = 0; l < layout_.panels.levels().size(); ++l) {
        const DevicePanels::Level& level = layout_.panels.levels()[l];
        const DeviceSpan<const StackLayout::PanelRow> rows =
            layout_.panel_rows.view().first(layout_.first_rows[l + 1]).from(layout_.first_rows[l]);
        launch_flat(gather_updates, lanes_.times(rows.size()), graph, view(), pivots_.view(), rows);
        launch(finish_panels, level.count * (lanes_.count() / held),
               dim3(held, std::clamp(level.rows / kRowsEach, 1U, kBlock / held)), 0, graph, view(),
               level.first, pivots);
      }
    });
  }
  stream.queue(levels_);
}

std::vector<char> DeviceStack::doubts(std::size_t count, const Stream& stream) {
  const std::span<const int> flags = doubts_.download(count, stream);
  return {flags.begin(), flags.end()};
}

}  // namespace pliant::kernels::cuda
