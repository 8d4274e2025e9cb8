#include "linear/stack_tables.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/parallel.hpp"

namespace pliant {
namespace {

void compile_terms(std::span<const StackTerm> terms, Index size, kernels::StackTables& tables) {
  std::vector<Index> ends(std::size_t{size} + 2);
  for (const StackTerm& term : terms) ++ends[term.row + 2];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<StackTerm> sorted(terms.size());
  for (const StackTerm& term : terms) sorted[ends[term.row + 1]++] = term;

  kernels::SparseMatrix& assembly = tables.assembly;
  assembly.columns.reserve(terms.size());
  assembly.values.reserve(terms.size());
  tables.skews.reserve(terms.size());
  for (Index row = 0; row < size; ++row) {
    const std::span own(sorted.begin() + ends[row], sorted.begin() + ends[row + 1]);
    std::ranges::sort(own, {}, [](const StackTerm& term) { return std::tuple(term.column, term.input); });
    for (std::size_t k = 0; k < own.size(); ++k) {
      assembly.columns.push_back(own[k].input);
      assembly.values.push_back(own[k].value);
      tables.skews.push_back(own[k].skew);
      if (k + 1 < own.size() && own[k + 1].column == own[k].column) continue;
      tables.pattern.columns.push_back(own[k].column);
      assembly.offsets.push_back(static_cast<Index>(assembly.columns.size()));
    }
    tables.pattern.offsets.push_back(assembly.row_count());
  }
}

}  // namespace

kernels::StackTables stack_tables(const kernels::FactorShape& shape, std::span<const StackTerm> terms,
                                  Index inputs) {
  kernels::StackTables tables;
  tables.shape = shape;
  tables.pattern.column_count = shape.size();
  tables.assembly.column_count = inputs;
  side_by_side([&] { tables.sources = kernels::PanelSources(shape); },
               [&] { compile_terms(terms, shape.size(), tables); });
  return tables;
}

}  // namespace pliant
