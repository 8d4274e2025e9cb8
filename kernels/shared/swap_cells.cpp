#include "shared/swap_cells.hpp"

#include <algorithm>

namespace pliant::kernels::fast {

SwapCells::SwapCells(const SwapTiles& all, std::span<const std::vector<Cover>> covers)
    : problems(covers.size()) {
  std::size_t most = 0;
  for (const std::vector<Cover>& own : covers) most = std::max(most, own.size());
  for (std::size_t sweep = 0; sweep < most; ++sweep) {
    for (std::size_t p = 0; p < problems; ++p) {
      // Every problem ends in the last sweep.
      if (sweep + covers[p].size() < most) continue;
      const Cover& cover = covers[p][sweep + covers[p].size() - most];
      for (std::size_t first = 0; first < cover.members.size(); first += kCellPoints) {
        const auto count = static_cast<int>(std::min<std::size_t>(kCellPoints, cover.members.size() - first));
        cells.push_back({all.starts[p], members.size() + first, count, static_cast<int>(p), cover.of_goals});
      }
      members.insert(members.end(), cover.members.begin(), cover.members.end());
    }
    sweeps.push_back(cells.size());
  }
}

std::vector<Progress> SwapCells::summed(std::span<const Progress> of_cells) const {
  std::vector<Progress> sums(problems);
  for (std::size_t c = cells.empty() ? 0 : sweeps[sweeps.size() - 2]; c < cells.size(); ++c) {
    sums[cells[c].problem].before += of_cells[c].before;
    sums[cells[c].problem].after += of_cells[c].after;
  }
  return sums;
}

}  // namespace pliant::kernels::fast
