#include "cpu/finite.hpp"

#include <algorithm>
#include <array>

namespace pliant::kernels::cpu {

bool all_finite(PointsIn points, std::size_t count) {
  return points.visit([numbers = 3 * count]<class Number>(Coordinates<const Number> coordinates) {
    // 0·x is 0 unless x is infinite or NaN. Separate sums let the compiler fill vectors with them.
    constexpr std::size_t kSums = 128 / sizeof(Number);
    const Number* const values = coordinates.data;
    std::array<Number, kSums> sums{};
    std::size_t i = 0;
    for (; i + kSums <= numbers; i += kSums) {
#pragma GCC unroll 32
      for (std::size_t k = 0; k < kSums; ++k) sums[k] += 0 * values[i + k];
    }
    for (; i < numbers; ++i) sums[0] += 0 * values[i];
    return std::all_of(sums.begin(), sums.end(), [](Number sum) { return sum == 0; });
  });
}

}  // namespace pliant::kernels::cpu
