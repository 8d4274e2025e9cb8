// Multifrontal Cholesky (Duff and Reid 1983). A supernode's columns are eliminated together in a dense front,
// which passes what they do to the rest on to its parent's. Most of the arithmetic is then in matrix
// products, and fronts on different branches of the tree go to different threads.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "cpu/branches.hpp"
#include "cpu/front.hpp"
#include "linear/cholesky.hpp"

namespace pliant {
namespace {

using kernels::FactorPanel;
using kernels::SparseMatrix;
using kernels::cpu::Branch;
using kernels::cpu::Front;

template <class Value>
class Factorizer {
 public:
  Factorizer(const SparseMatrix& matrix, Supernodes shape, double least_share)
      : matrix_(matrix), shape_(std::move(shape)), least_share_(least_share), fronts_(shape_.nodes.size()) {
    std::size_t values = 0;
    for (const Supernodes::Node& node : shape_.nodes) {
      first_panels_.push_back(static_cast<Index>(factor_.panels.size()));
      for (Index done = 0; done < node.pivots; done += FactorPanel::kMaxWidth) {
        const Index end = std::min(node.pivots, done + FactorPanel::kMaxWidth);
        factor_.panels.push_back(
            {node.first + done, end - done, node.size - end, node.first_row + end, values});
        values += factor_.panels.back().value_count();
      }
    }
    factor_.values.resize(values);
  }

  kernels::FactorOf<Value> factor() && {
    // In multiply-adds: what it takes to gather and store one entry of a front, and the least for a thread.
    constexpr double kEntryWork = 20;
    constexpr double kLeastWork = 2e6;
    std::vector<Index> parents;
    std::vector<double> work;
    for (const Supernodes::Node& node : shape_.nodes) {
      parents.push_back(node.parent);
      work.push_back(node.operations() + kEntryWork * node.size * node.size);
    }
    run(kernels::cpu::split_forest(parents, work, kLeastWork));
    factor_.rows = std::move(shape_.rows);
    return std::move(factor_);
  }

 private:
  void run(const Branch& branch) {
    if (!branch.sides.empty()) share_out(2, [&](std::size_t side) { run(branch.sides[side]); });
    std::vector<Index> places;
    for (Index n = branch.own; n < branch.end; ++n) {
      if (n % 256 == 0) check_interrupt();
      const Supernodes::Node& node = shape_.nodes[n];
      Front front(node.size);
      add_columns(node, front);
      for (Index c = node.first_child; c != kNoIndex; c = shape_.nodes[c].next_sibling) {
        find_places(shape_.nodes[c], node, places);
        front.add(std::exchange(fronts_[c], {}), places);
      }
      front.eliminate(node.pivots);
      for (Index done = 0, p = first_panels_[n]; done < node.pivots; done += FactorPanel::kMaxWidth) {
        store(front, done, factor_.panels[p++]);
      }
      if (node.parent != kNoIndex) fronts_[n] = std::move(front);
    }
  }

  void add_columns(const Supernodes::Node& node, Front& front) const {
    const std::span<const Index> rows = shape_.rows_of(node);
    for (Index j = 0, column = node.first; j < node.pivots; ++j, ++column) {
      for (Index k = matrix_.offsets[column]; k < matrix_.offsets[column + 1]; ++k) {
        const Index row = matrix_.columns[k];
        if (row < column) continue;
        const std::size_t i = row < node.first + node.pivots
                                  ? row - node.first
                                  : std::ranges::lower_bound(rows, row) - rows.begin();
        front.row(i)[Front::kStrip * j] = matrix_.values[k];
      }
    }
  }

  /// Of a child's later rows, in its parent's front.
  void find_places(const Supernodes::Node& child, const Supernodes::Node& parent,
                   std::vector<Index>& places) const {
    const Index* const from = &shape_.rows[child.first_row + child.pivots];
    const Index* const to = &shape_.rows[parent.first_row];
    places.resize(child.size - child.pivots);
    for (Index found = 0, place = 0; found < places.size(); ++place) {
      places[found] = place;
      found += from[found] == to[place] ? 1 : 0;
    }
  }

  /// `column` is the panel's first in the front.
  void store(const Front& front, Index column, const FactorPanel& panel) {
    constexpr std::size_t kStep = Front::kStrip;
    Value* value = &factor_.values[panel.first_value];
    std::array<double, FactorPanel::kMaxWidth> inverse{};
    for (Index j = 0; j < panel.width; ++j) {
      inverse[j] = front.row(column + j)[kStep * (column + j)];
      const double share = least_share_ > 0 ? least_share_ * diagonal_entry(panel.first + j) : 0;
      if (!(share * inverse[j] * inverse[j] < 1)) throw BadPivot(panel.first + j, matrix_.row_count());
      *value++ = static_cast<Value>(inverse[j] * inverse[j]);
    }
    for (Index i = 1; i < panel.width + panel.row_count; ++i) {
      const double* const row = front.row(column + i) + kStep * column;
      for (Index j = 0; j < std::min(i, panel.width); ++j) {
        *value++ = static_cast<Value>(row[kStep * j] * inverse[j]);
      }
    }
  }

  [[nodiscard]] double diagonal_entry(Index row) const {
    const std::span<const Index> columns = matrix_.columns_of(row);
    return matrix_.values[matrix_.offsets[row] + (std::ranges::lower_bound(columns, row) - columns.begin())];
  }

  const SparseMatrix& matrix_;
  Supernodes shape_;
  double least_share_;
  kernels::FactorOf<Value> factor_;
  std::vector<Index> first_panels_;
  /// Those that wait for their parents.
  std::vector<Front> fronts_;
};

}  // namespace

BadPivot::BadPivot(Index its_row, Index size)
    : SolveError(fmt::format(
          "the system of {} unknowns is singular; look for weights that differ by many powers of ten", size)),
      row(its_row) {}

template <class Value>
kernels::FactorOf<Value> factorize(const SparseMatrix& matrix, Supernodes shape, double least_share) {
  if (shape.too_large()) {
    fail("the Cholesky factor of {} unknowns is past the limit of 2^31 entries; use --solver cg",
         matrix.row_count());
  }
  return Factorizer<Value>(matrix, std::move(shape), least_share).factor();
}

template kernels::FactorOf<float> factorize(const SparseMatrix&, Supernodes, double);
template kernels::FactorOf<double> factorize(const SparseMatrix&, Supernodes, double);

}  // namespace pliant
