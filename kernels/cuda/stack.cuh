#pragma once

#include <vector>

#include "../columns.hpp"
#include "../stack.hpp"
#include "cuda/batch.cuh"

// A stack of factors on a GPU. Matrices vary fastest, so a warp follows one table and reads whole lines.

namespace pliant::kernels::cuda {

/// The shape of some factors and their values, as every kernel sees them.
struct PanelView {
  DeviceSpan<const FactorPanel> panels;
  DeviceSpan<const Index> rows;
  DeviceSpan<const Index> source_offsets;
  DeviceSpan<const PanelSources::Source> sources;
  DeviceSpan<const Index> by_level;
  DeviceSpan<double> values;
  Lanes lanes;

  [[nodiscard]] PLIANT_LANE double& value(std::size_t place, unsigned matrix) const {
    return values[lanes.times(place) + matrix];
  }
  /// The place of a later row's first value.
  [[nodiscard]] PLIANT_LANE static std::size_t row_start(const FactorPanel& panel, Index row) {
    return panel.first_value + FactorPanel::place(panel.width, panel.width, 0) +
           std::size_t{row} * panel.width;
  }
};

/// A factor's shape on the device, in levels. No panel reaches another of its own level.
class DevicePanels {
 public:
  struct Level {
    Index first = 0;
    Index count = 0;
    /// The most sources, and later rows, that one of its panels has.
    Index sources = 0;
    Index rows = 0;
  };

  DevicePanels(const FactorShape& shape, const PanelSources& sources);

  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }
  [[nodiscard]] const std::vector<Index>& by_level() const { return order_; }
  [[nodiscard]] PanelView view(DeviceSpan<double> values, Lanes lanes) const {
    return {panels_.view(), rows_.view(), source_offsets_.view(), sources_.view(), by_level_.view(),
            values,         lanes};
  }
  /// Adds the launches that solve in place. x is rows × columns × lanes, of float or double.
  template <class Number>
  void substitute(const PanelView& factors, DeviceSpan<Number> x, std::size_t columns, Graph& graph) const;

 private:
  std::vector<Level> levels_;
  std::vector<Index> order_;
  DeviceArray<FactorPanel> panels_;
  DeviceArray<Index> rows_;
  DeviceArray<Index> source_offsets_;
  DeviceArray<PanelSources::Source> sources_;
  DeviceArray<Index> by_level_;
};

/// `StackTables` on the device.
struct StackLayout {
  /// One of a panel's rows, counted from its first pivot.
  struct alignas(8) PanelRow {
    Index panel;
    Index row;
  };
  struct alignas(16) Term {
    Index input;
    float skew;
    double value;
  };

  explicit StackLayout(const StackTables& its_tables);

  const StackTables& tables;
  DevicePanels panels;
  /// Level by level, and where each level's begin.
  DeviceArray<PanelRow> panel_rows;
  std::vector<std::size_t> first_rows;
  DeviceArray<Index> entry_offsets;
  /// Of each entry, among the factor's values.
  DeviceArray<Index> places;
  DeviceArray<Index> term_offsets;
  DeviceArray<Term> terms;
};

class DeviceStack {
 public:
  DeviceStack(const StackLayout& layout, Lanes lanes);

  /// Lanes past the inputs' rows repeat the last.
  void factor(const NumbersIn& inputs, const Stream& stream);
  /// Waits for the stream.
  std::vector<char> doubts(std::size_t count, const Stream& stream);
  [[nodiscard]] PanelView view() { return layout_.panels.view(values_.span(), lanes_); }

 private:
  const StackLayout& layout_;
  Lanes lanes_;
  DeviceArray<double> values_;
  /// Each row's entry on the diagonal, and then its pivot.
  DeviceArray<double> pivots_;
  Staged<int> doubts_;
  Routine levels_;
};

}  // namespace pliant::kernels::cuda
