#include <numeric>

#include "stack.hpp"

namespace pliant::kernels {

PanelSources::PanelSources(const FactorShape& shape) : offsets(shape.panels.size() + 2) {
  const std::vector<Index> panel_of = shape.panels_by_row();
  const auto for_each = [&](const auto& visit) {
    for (Index p = 0; p < shape.panels.size(); ++p) {
      const std::span<const Index> rows = shape.rows_of(shape.panels[p]);
      for (Index k = 0; k < rows.size();) {
        const Index target = panel_of[rows[k]];
        const FactorPanel& reached = shape.panels[target];
        Source source{p, k};
        for (; k < rows.size() && rows[k] < reached.first + reached.width; ++k) {
          source.pivots |= 1U << (rows[k] - reached.first);
        }
        visit(target, source);
      }
    }
  };
  for_each([&](Index target, const Source& /*source*/) { ++offsets[target + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  all.resize(offsets.back());
  offsets.pop_back();
  for_each([&](Index target, const Source& source) { all[offsets[target + 1]++] = source; });
}

}  // namespace pliant::kernels
