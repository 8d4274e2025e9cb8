// Approximate minimum fill (Rothberg and Eisenstat 1998), on sets of bits. The rim around a leaf counts
// towards the fill, but is not eliminated.

#include "linear/leaf_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace pliant {
namespace {

/// The leaf's vertices, and as much of the rim as fits.
constexpr Index kMostMembers = 256;
using Members = std::array<std::uint64_t, kMostMembers / 64>;

void toggle(Members& set, Index member) { set[member / 64] ^= std::uint64_t{1} << member % 64; }

[[gnu::always_inline]] inline int size_of(const Members& set) {
  return std::popcount(set[0]) + std::popcount(set[1]) + std::popcount(set[2]) + std::popcount(set[3]);
}

/// Numbers vertices as they come.
class Roll {
 public:
  Roll() { slots_.fill({kNoIndex, kNoIndex}); }

  /// `kNoIndex` once it is full.
  Index number(Index vertex) {
    std::size_t slot = vertex * 0x9E3779B1U >> 23U;
    while (slots_[slot][0] != vertex && slots_[slot][0] != kNoIndex) slot = (slot + 1) % slots_.size();
    if (slots_[slot][0] == kNoIndex && count_ < kMostMembers) slots_[slot] = {vertex, count_++};
    return slots_[slot][1];
  }

 private:
  std::array<std::array<Index, 2>, 512> slots_{};
  Index count_ = 0;
};

/// The fill that a member would cause, if `joined` of those near it are a clique already; and then its
/// number.
[[gnu::always_inline]] inline int score_of(const Members& near, int joined, Index member) {
  const int degree = size_of(near);
  return (degree * degree - joined * joined) * static_cast<int>(kMostMembers) + static_cast<int>(member);
}

// The baseline of x86 has no count of bits.
#ifdef __x86_64__
[[gnu::target_clones("sse4.2", "default")]]
#endif
void order_members(const Graph& graph, std::span<Index> rows) {
  constexpr int kGone = std::numeric_limits<int>::max();
  const auto size = static_cast<Index>(rows.size());
  Roll roll;
  std::array<Index, kLeafRows> names{};
  // Each includes the member itself.
  std::array<Members, kLeafRows> near{};
  std::array<int, kLeafRows> scores{};
  scores.fill(kGone);
  for (Index i = 0; i < size; ++i) roll.number(names[i] = rows[i]);
  for (Index i = 0; i < size; ++i) {
    toggle(near[i], i);
    for (const Index other : graph.around(rows[i])) {
      if (const Index j = roll.number(other); j != kNoIndex) toggle(near[i], j);
    }
    scores[i] = score_of(near[i], 1, i);
  }
  for (Index& row : rows) {
    int least = kGone;
    for (const int score : scores) least = std::min(least, score);
    const Index pivot = static_cast<Index>(least) % kMostMembers;
    row = names[pivot];
    scores[pivot] = kGone;
    Members clique = near[pivot];
    toggle(clique, pivot);
    const int joined = size_of(clique);
    for (Index w = 0; 64 * w < size; ++w) {
      for (std::uint64_t bits = clique[w]; bits != 0; bits &= bits - 1) {
        const Index j = 64 * w + std::countr_zero(bits);
        if (j >= size) break;
        for (std::size_t k = 0; k < clique.size(); ++k) near[j][k] |= clique[k];
        near[j][pivot / 64] &= ~(std::uint64_t{1} << pivot % 64);
        scores[j] = score_of(near[j], joined, j);
      }
    }
  }
}

}  // namespace

void order_leaf(const Graph& graph, std::span<Index> rows) { order_members(graph, rows); }

}  // namespace pliant
