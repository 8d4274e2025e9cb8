#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "pliant/backend.hpp"
#include "points.hpp"

// Placing points, and blending two placed sets of them: all that scenes and facet morphs do between lattices.

namespace pliant::kernels {

/// How far a point has come when its set has come some share of the way.
struct Pace {
  double stagger = 0;
  bool ease = false;

  /// `delay` runs from 0, for the first point to set off, to 1 for the last.
  [[nodiscard]] constexpr double operator()(double share, double delay) const {
    if (stagger == 0 && !ease) return share;
    const double own = share >= 1 ? 1 : (share - stagger * delay) / (1 - stagger);
    const double t = own < 0 ? 0 : own > 1 ? 1 : own;
    return ease ? t * t * (3 - 2 * t) : t;
  }
};

/// `count` points, each (1 − share) · from_motion(from) + share · to_motion(to). Without `to`, each is
/// from_motion(from).
struct BlendTask {
  std::size_t count = 0;
  PointsIn from{};
  Affine from_motion{};
  PointsIn to{};
  Affine to_motion{};
  double share = 0;
  /// If there are any, each point's share goes through `pace` with its x here.
  PointsIn delays{};
  Pace pace{};
};

class BlendEngine {
 public:
  virtual ~BlendEngine() = default;

  /// The tasks fill `result` one after another. On CUDA their inputs are on the device, and a result that is
  /// there too waits for what `producer` holds.
  virtual void run(std::span<const BlendTask> tasks, PointsOut result, CudaStream producer) = 0;
};

namespace reference {
std::unique_ptr<BlendEngine> blend_engine();
}
namespace cpu {
std::unique_ptr<BlendEngine> blend_engine(std::size_t threads);
}
namespace cuda {
std::unique_ptr<BlendEngine> blend_engine(const Execution& execution);
}

}  // namespace pliant::kernels
