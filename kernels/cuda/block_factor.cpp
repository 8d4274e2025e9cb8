#include "cuda/block_factor.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "cpu/threads.hpp"

namespace pliant::kernels::cuda {
namespace {

/// Inverting a block costs its size times its entries.
constexpr std::size_t kLargestBlock = 256;
/// A larger block than one panel may store this many entries for each that the factor has there.
constexpr double kMostPadding = 1.4;

/// A connected piece of the elimination tree.
struct Block {
  std::vector<Index> rows;
  std::size_t entries = 0;
  /// The longest chain of blocks below this one.
  Index height = 0;
  /// The later rows that it is coupled to, which are all those of its topmost row.
  std::span<const Index> above{};
  /// `rows` × (`rows`, then `above`): the inverse of its part of B, and its part of −Wᵀ.
  std::vector<double> weights{};

  [[nodiscard]] std::size_t width() const { return rows.size() + above.size(); }

  [[nodiscard]] bool can_absorb(const Block& child) const {
    const std::size_t size = rows.size() + child.rows.size();
    const std::size_t stored = size * (size + 1) / 2 + size * above.size();
    return size <= kPanelRows ||
           (size <= kLargestBlock &&
            static_cast<double>(stored) <= kMostPadding * static_cast<double>(entries + child.entries));
  }
};

std::vector<Block> find_blocks(const SparseMatrix& upper) {
  std::vector<Block> blocks(upper.row_count());
  std::vector<std::vector<Index>> children(upper.row_count());
  for (Index row = 0; row < upper.row_count(); ++row) {
    Block& block = blocks[row];
    block = {.rows = {row}, .entries = upper.columns_of(row).size() + 1, .above = upper.columns_of(row)};
    // The child on the longest chain is the one whose level is worth saving.
    std::stable_sort(children[row].begin(), children[row].end(), [&](Index a, Index b) {
      return std::pair(blocks[a].height, blocks[a].entries) > std::pair(blocks[b].height, blocks[b].entries);
    });
    for (const Index top : children[row]) {
      Block& child = blocks[top];
      const bool absorbed = block.can_absorb(child);
      block.height = std::max(block.height, child.height + (absorbed ? 0 : 1));
      if (!absorbed) continue;
      block.rows.insert(block.rows.end(), child.rows.begin(), child.rows.end());
      block.entries += child.entries;
      child = {};
    }
    if (!block.above.empty()) children[block.above.front()].push_back(row);
  }
  std::erase_if(blocks, [](const Block& block) { return block.rows.empty(); });
  for (Block& block : blocks) std::sort(block.rows.begin(), block.rows.end());
  return blocks;
}

/// `place` is scratch with an entry for each row of the system.
void invert(Block& block, const CholeskyFactor& factor, std::vector<Index>& place) {
  const std::size_t size = block.rows.size();
  const std::size_t width = block.width();
  for (Index i = 0; i < width; ++i) place[i < size ? block.rows[i] : block.above[i - size]] = i;

  // With U's rows of this block as [S | R], these are S⁻¹·[I | −R].
  std::vector<double> solved(size * width);
  for (std::size_t i = size; i-- > 0;) {
    double* const row = &solved[i * width];
    row[i] = 1;
    for (Index k = factor.upper.offsets[block.rows[i]]; k < factor.upper.offsets[block.rows[i] + 1]; ++k) {
      const std::size_t j = place[factor.upper.columns[k]];
      const double value = factor.upper.values[k];
      if (j >= size) row[j] -= value;
      for (std::size_t c = j; j < size && c < width; ++c) row[c] -= value * solved[j * width + c];
    }
  }
  block.weights = solved;
  std::vector<double> scaled(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = i; k < size; ++k) scaled[k] = solved[i * width + k] / factor.diagonal[block.rows[k]];
    for (std::size_t j = 0; j <= i; ++j) {
      double sum = 0;
      for (std::size_t k = i; k < size; ++k) sum += scaled[k] * solved[j * width + k];
      block.weights[i * width + j] = block.weights[j * width + i] = sum;
    }
  }
}

class Compiler {
 public:
  Compiler(const std::vector<Block>& blocks, BlockFactor& result)
      : result_(result), halfway_(result.row_count), couplings_(result.row_count) {
    std::size_t backward = 0;
    for (const Block& block : blocks) {
      backward += (block.rows.size() / kPanelRows + 1) * (block.width() / kBundleSources + 1);
      // The panels of a block all read each of its rows, so only a lone panel can work in place.
      for (const Index row : block.rows) {
        halfway_[row] = block.rows.size() > kPanelRows ? result.row_count + result.scratch_rows++ : row;
      }
      for (std::size_t a = 0; a < block.above.size(); ++a) {
        couplings_[block.above[a]].push_back({&block, block.rows.size() + a});
      }
    }
    // The way forward takes about as many. Growing would cost more than filling them does.
    result.bundles.reserve(3 * backward);
  }

  /// y = b − W·y.
  void forward(const Block& block) {
    if (block.height == 0 && block.rows.size() <= kPanelRows) return;
    // Rows that hang on the same blocks below should share a panel.
    std::vector<Index> rows = block.rows;
    const auto first_below = [&](Index row) {
      return couplings_[row].empty() ? kNoIndex : couplings_[row].front().block->rows.back();
    };
    std::stable_sort(rows.begin(), rows.end(),
                     [&](Index a, Index b) { return first_below(a) < first_below(b); });
    add_panels(rows.size(), [&](std::size_t i, const auto& read) {
      read(rows[i], 1);
      for (const auto& [below, column] : couplings_[rows[i]]) {
        for (std::size_t j = 0; j < below->rows.size(); ++j) {
          read(halfway_[below->rows[j]], below->weights[j * below->width() + column]);
        }
      }
      return halfway_[rows[i]];
    });
  }

  /// x = B⁻¹·y − Wᵀ·x.
  void backward(const Block& block) {
    const std::size_t size = block.rows.size();
    add_panels(size, [&](std::size_t i, const auto& read) {
      for (std::size_t j = 0; j < block.width(); ++j) {
        read(j < size ? halfway_[block.rows[j]] : block.above[j - size],
             block.weights[i * block.width() + j]);
      }
      return block.rows[i];
    });
  }

  void end_level() {
    if (level_.panel_count > 0) result_.levels.push_back(level_);
    level_ = {static_cast<Index>(result_.panels.size()), 0, 0};
  }

 private:
  struct Coupling {
    const Block* block;
    std::size_t column;
  };

  /// `describe(i, read)` calls `read(source, weight)` for each term of a row, and returns where its sum goes.
  template <class Describe>
  void add_panels(std::size_t rows, const Describe& describe) {
    for (std::size_t first = 0; first < rows; first += kPanelRows) {
      Panel panel{static_cast<Index>(result_.bundles.size()), 0, {}};
      panel.rows.fill(kNoIndex);
      std::size_t sources = 0;
      for (std::size_t r = 0; r < kPanelRows && first + r < rows; ++r) {
        panel.rows[r] = describe(first + r, [&](Index source, double weight) {
          if (weight == 0) return;
          std::size_t& slot = slots_[source];
          if (slot < kBundleSources * (std::size_t{panel.first_bundle} + 1)) {
            slot = add_source(source, sources++);
          }
          result_.bundles[slot / kBundleSources - 1].weights[slot % kBundleSources][r] =
              static_cast<float>(weight);
        });
      }
      panel.end_bundle = static_cast<Index>(result_.bundles.size());
      result_.panels.push_back(panel);
      ++level_.panel_count;
      level_.most_bundles = std::max(level_.most_bundles, panel.end_bundle - panel.first_bundle);
    }
  }

  /// The places that a bundle does not use repeat its first source, with no weight.
  std::size_t add_source(Index source, std::size_t number) {
    if (number % kBundleSources == 0) result_.bundles.emplace_back().sources.fill(source);
    result_.bundles.back().sources[number % kBundleSources] = source;
    return kBundleSources * result_.bundles.size() + number % kBundleSources;
  }

  BlockFactor& result_;
  /// Where each row of y is kept.
  std::vector<Index> halfway_;
  /// The blocks below that each row is coupled to.
  std::vector<std::vector<Coupling>> couplings_;
  /// For each row, its latest place among all the bundles' sources, counted from `kBundleSources`.
  std::vector<std::size_t> slots_ = std::vector<std::size_t>(2 * halfway_.size());
  PanelLevel level_{};
};

}  // namespace

BlockFactor::BlockFactor(const CholeskyFactor& factor) : row_count(factor.upper.row_count()) {
  std::vector<Block> blocks = find_blocks(factor.upper);
  // The large blocks come last, so they are dealt out in turn.
  const std::size_t hands = cpu::Threads::current_count();
  cpu::in_parallel(hands, [&](std::size_t hand) {
    std::vector<Index> place(row_count);
    for (std::size_t b = hand; b < blocks.size(); b += hands) invert(blocks[b], factor, place);
  });
  std::map<Index, std::vector<const Block*>> by_height;
  for (const Block& block : blocks) by_height[block.height].push_back(&block);
  Compiler compiler(blocks, *this);
  for (const auto& [height, level] : by_height) {
    for (const Block* block : level) compiler.forward(*block);
    compiler.end_level();
  }
  for (; !by_height.empty(); by_height.erase(std::prev(by_height.end()))) {
    for (const Block* block : by_height.rbegin()->second) compiler.backward(*block);
    compiler.end_level();
  }
}

}  // namespace pliant::kernels::cuda
