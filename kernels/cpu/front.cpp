#include "cpu/front.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/front.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kStrip = Front::kStrip;
constexpr std::size_t kTileValues = kStrip * kStrip;
using Doubles = hn::CappedTag<double, kStrip>;
constexpr std::size_t kWide = hn::MaxLanes(Doubles());
/// The vectors in one column of a strip.
constexpr std::size_t kTall = kStrip / kWide;

/// tile −= a·bᵀ, over these columns of two strips. Eight vectors of the tile stay in registers.
HWY_INLINE void subtract_product(double* tile, const double* a, const double* b, std::size_t first,
                                 std::size_t end) {
  const Doubles d;
  for (std::size_t m = 0; first < end && m < kStrip; m += kWide) {
    std::array<hn::Vec<Doubles>, kStrip> sums;
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kStrip; ++s) sums[s] = hn::Load(d, tile + kStrip * m + kWide * s);
    for (std::size_t k = kStrip * first; k < kStrip * end; k += kStrip) {
#pragma GCC unroll 8
      for (std::size_t s = 0; s < kStrip; ++s) {
        sums[s] =
            hn::NegMulAdd(hn::Load(d, a + k + s % kTall * kWide), hn::Set(d, b[k + m + s / kTall]), sums[s]);
      }
    }
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kStrip; ++s) hn::Store(sums[s], d, tile + kStrip * m + kWide * s);
  }
}

/// Eliminates a tile's first columns, given the tile on their diagonal, which it may be itself.
HWY_INLINE void divide_tile(double* tile, const double* diagonal, std::size_t pivots) {
  const Doubles d;
  for (std::size_t k = 0; k < pivots; ++k) {
    double* const column = tile + kStrip * k;
    const double inverse = tile == diagonal ? 1 / std::sqrt(column[k]) : diagonal[kStrip * k + k];
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kStrip; at += kWide) {
      hn::Store(hn::Mul(hn::Load(d, column + at), hn::Set(d, inverse)), d, column + at);
    }
    if (tile == diagonal) column[k] = inverse;
    for (std::size_t m = k + 1; m < kStrip; ++m) {
      const auto factor = hn::Set(d, diagonal[kStrip * k + m]);
#pragma GCC unroll 8
      for (std::size_t at = 0; at < kStrip; at += kWide) {
        double* const later = tile + kStrip * m + at;
        hn::Store(hn::NegMulAdd(hn::Load(d, column + at), factor, hn::Load(d, later)), d, later);
      }
    }
  }
}

/// Finishes these columns in strip i. It needs the strips that hold their pivots finished, as far as i.
void solve_strip(Front& front, std::size_t i, std::size_t first, std::size_t end) {
  double* const own = front.row(kStrip * i);
  for (std::size_t j = first / kStrip; j <= i && kStrip * j < end; ++j) {
    const double* const other = front.row(kStrip * j);
    subtract_product(own + kTileValues * j, own, other, first, kStrip * j);
    divide_tile(own + kTileValues * j, other + kTileValues * j, std::min(kStrip, end - kStrip * j));
  }
}

/// Takes these finished columns out of the later tiles of strip i.
void update_strip(Front& front, std::size_t i, std::size_t first, std::size_t end) {
  double* const own = front.row(kStrip * i);
  for (std::size_t j = (end + kStrip - 1) / kStrip; j <= i; ++j) {
    subtract_product(own + kTileValues * j, own, front.row(kStrip * j), first, end);
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(solve_strip);
HWY_EXPORT(update_strip);

void Front::add(const Front& other, std::span<const Index> places) {
  const std::size_t skipped = other.size_ - places.size();
  for (std::size_t top = skipped / kStrip * kStrip; top < other.size_; top += kStrip) {
    // The rows that fill up the last strip are zeros, so any row may take them.
    std::array<double*, kStrip> into{};
    for (std::size_t i = 0; i < kStrip; ++i) {
      into[i] = row(places[std::clamp<std::size_t>(top + i, skipped, other.size_ - 1) - skipped]);
    }
    const double* const strip = other.row(top);
    for (std::size_t j = skipped; j < top; ++j) {
      const std::size_t column = kStrip * places[j - skipped];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kStrip; ++i) into[i][column] += strip[kStrip * j + i];
    }
    const std::size_t height = std::min(kStrip, other.size_ - top);
    for (std::size_t j = std::max(skipped, top); j < top + height; ++j) {
      const std::size_t column = kStrip * places[j - skipped];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kStrip; ++i) {
        if (top + i >= j && i < height) into[i][column] += strip[kStrip * j + i];
      }
    }
  }
}

void Front::eliminate(Index count) {
  // This many columns of a strip stay in the first-level cache.
  constexpr std::size_t kColumns = 96;
  constexpr std::size_t kWorthThreads = 64;
  const std::size_t strips = (size_ + kStrip - 1) / kStrip;
  const auto solve = HWY_DYNAMIC_DISPATCH(solve_strip);
  const auto update = HWY_DYNAMIC_DISPATCH(update_strip);
  for (std::size_t first = 0; first < count; first += kColumns) {
    const std::size_t end = std::min<std::size_t>(count, first + kColumns);
    const std::size_t shared = strips - first / kStrip < kWorthThreads ? strips : (end + kStrip - 1) / kStrip;
    for (std::size_t i = first / kStrip; i < shared; ++i) {
      solve(*this, i, first, end);
      update(*this, i, first, end);
    }
    if (shared == strips) continue;
    check_interrupt();
    in_parallel(strips - shared, [&](std::size_t i) { solve(*this, shared + i, first, end); });
    in_parallel(strips - shared, [&](std::size_t i) { update(*this, shared + i, first, end); });
  }
}

}  // namespace pliant::kernels::cpu
#endif
