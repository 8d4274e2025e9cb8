#pragma once

#include <algorithm>

namespace pliant {

/// 0 up to `low`, 1 from `high` on, and smooth between.
inline double ramp(double value, double low, double high) {
  const double x = std::clamp((value - low) / (high - low), 0.0, 1.0);
  return x * x * (3 - 2 * x);
}

}  // namespace pliant
