#include "lattice/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"

namespace pliant::lattice {

void Findings::add(std::size_t points, const LatticeReport& report) {
  worst_ = {std::max(worst_.outside, report.outside), std::max(worst_.failed, report.failed)};
  ran_ = true;
  reached_ = reached_ || report.outside < points;
}

void Findings::look_for_folds(const Lattice& lattice, std::span<const Vec3> deformed,
                              const std::string& when) {
  for (const bool initial : {true, false}) {
    if (folded_cells_ > 0 || (initial && !lattice.is_curved())) continue;
    const std::vector<LatticeSize> cells = lattice.folded_cells(initial ? lattice.rest() : deformed);
    if (cells.empty()) continue;
    folded_cells_ = cells.size();
    fold_ = fmt::format("the {} lattice folds over{} in {}, first at control point ({}), so {}",
                        initial ? "initial" : "final", when, counted(cells.size(), "cell"),
                        fmt::join(cells[0], ", "),
                        initial ? "points there have more than one place; are its control points in order, "
                                  "with u varying fastest?"
                                : "surfaces there turn inside out");
  }
}

Notes Findings::notes(const std::string& tool, const std::string& object) const {
  Notes notes;
  if (folded_cells_ > 0) notes.emplace_back(fmt::format("{}: {}", tool, fold_));
  if (worst_.failed > 0) {
    notes.emplace_back(fmt::format(
        "{}: {} of {} failed to embed, and did not move; the initial lattice may be tangled or pinched there",
        tool, counted(worst_.failed, "point"), object));
  }
  if (ran_ && !reached_) {
    notes.emplace_back(fmt::format(
        "{}: all of {} lies outside the initial lattice, so nothing moved; are they in different units?",
        tool, object));
  }
  return notes;
}

}  // namespace pliant::lattice
