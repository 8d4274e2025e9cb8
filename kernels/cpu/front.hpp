#pragma once

#include <cstddef>
#include <span>

#include "large_vector.hpp"
#include "pliant/geometry.hpp"

namespace pliant::kernels::cpu {

/// The lower triangle of a dense symmetric matrix. It lies in strips of eight rows, each by columns, which is
/// how a product wants its operands packed.
class Front {
 public:
  static constexpr std::size_t kStrip = 8;

  Front() = default;
  /// Of zeros.
  explicit Front(Index size) : size_(size), values_(start_of((size + kStrip - 1) / kStrip * kStrip), 0.0) {}

  /// A row's entries are `kStrip` apart.
  [[nodiscard]] double* row(std::size_t i) { return values_.data() + start_of(i); }
  [[nodiscard]] const double* row(std::size_t i) const { return values_.data() + start_of(i); }

  /// Adds the last rows and columns of another, each at its place. The places rise.
  void add(const Front& other, std::span<const Index> places);

  /// Turns the first `count` columns into those of C, with A = C·Cᵀ, but with the inverse of C's diagonal;
  /// and the rest into their Schur complement. That inverse is not finite at a pivot that is not positive.
  /// The bits are the same on any threads and vectors with fused arithmetic.
  void eliminate(Index count);

 private:
  static constexpr std::size_t start_of(std::size_t i) {
    return kStrip * kStrip / 2 * (i / kStrip) * (i / kStrip + 1) + i % kStrip;
  }

  Index size_ = 0;
  LargeVector<double> values_;
};

}  // namespace pliant::kernels::cpu
