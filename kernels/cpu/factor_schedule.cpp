#include "cpu/factor_schedule.hpp"

#include <algorithm>

#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {

Branch branches_of(const FactorShape& factor) {
  // In entries: what it takes to start a panel, and the least for a thread.
  constexpr double kPanelWork = 40;
  constexpr double kLeastWork = 50'000;
  const std::vector<Index> panel_of = factor.panels_by_row();
  std::vector<Index> parents;
  std::vector<double> work;
  for (const FactorPanel& panel : factor.panels) {
    parents.push_back(panel.row_count == 0 ? kNoIndex : panel_of[factor.rows[panel.first_row]]);
    work.push_back(kPanelWork + static_cast<double>(panel.value_count()));
  }
  return split_forest(parents, work, kLeastWork);
}

FactorSchedule::FactorSchedule(const Factor& factor) : FactorSchedule(factor, branches_of(factor)) {}

FactorSchedule::FactorSchedule(const Factor& factor, const Branch& branch) : first_panel(branch.own) {
  constexpr std::size_t kLeastRows = 64;
  const auto first_row = [&](Index p) {
    return p < factor.panels.size() ? factor.panels[p].first : factor.size();
  };
  const auto rows_before = [&](Index p, std::size_t row) {
    const std::span<const Index> rows = factor.rows_of(factor.panels[p]);
    return static_cast<Index>(
        rows.empty() || rows.back() < row ? rows.size() : std::ranges::lower_bound(rows, row) - rows.begin());
  };
  const std::size_t low = first_row(branch.own);
  const std::size_t count = first_row(branch.end) - low;
  for (Index p = branch.own; p < branch.end; ++p) inner_rows.push_back(rows_before(p, low + count));
  for (const Branch& side : branch.sides) sides.emplace_back(factor, side);
  if (sides.empty() || count == 0) return;
  gathers.resize(std::clamp<std::size_t>(count / kLeastRows, 1, Threads::current_count()));
  for (Index p = branch.first; p < branch.own; ++p) {
    for (std::size_t g = 0; g < gathers.size(); ++g) {
      const Visit visit{p, rows_before(p, low + count * g / gathers.size()),
                        rows_before(p, low + count * (g + 1) / gathers.size())};
      if (visit.first < visit.end) gathers[g].push_back(visit);
    }
  }
}

}  // namespace pliant::kernels::cpu
