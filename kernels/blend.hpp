#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "pliant/backend.hpp"
#include "points.hpp"

// Placing points, and blending two placed sets of them: all that scenes and facet morphs do between lattices.

namespace pliant::kernels {

/// `count` points, each (1 − share) · from_motion(from) + share · to_motion(to). Without `to`, each is
/// from_motion(from).
struct BlendTask {
  std::size_t count = 0;
  PointsIn from{};
  Affine from_motion{};
  PointsIn to{};
  Affine to_motion{};
  double share = 0;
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
