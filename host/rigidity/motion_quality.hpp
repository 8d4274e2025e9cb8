#pragma once

#include <span>
#include <vector>

#include "rigidity/model.hpp"

namespace pliant::rigidity {

/// Compares the target's motion with the source's, on a sample of the driven triangles.
class MotionGauge {
 public:
  MotionGauge() = default;
  /// `slight` is as in `Stage`.
  MotionGauge(const Model& model, const RigidityOptions& options, double slight);

  /// For weights that are given later.
  void restrain() { restrained_ = true; }

  /// Frames on a device are not measured.
  [[nodiscard]] MotionQuality measure(const kernels::SourceTables& source,
                                      const kernels::TargetTables& target, ConstFrameView poses,
                                      ConstFrameView frames) const;

 private:
  struct Sample {
    Triangle target;
    /// A few of the triangles that drive it.
    std::vector<Triangle> sources;
  };

  std::vector<Sample> samples_;
  bool restrained_ = false;
  double slight_ = 0;
};

}  // namespace pliant::rigidity
