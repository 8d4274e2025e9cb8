#pragma once

#include <optional>

#include "jobs/json.hpp"
#include "pliant/retarget.hpp"
#include "pliant/rigidity.hpp"

namespace pliant::jobs {

/// What a `transfer` or a `rig` job found for its one target, for a front that shows it. A result that is a
/// rig is left here in place of its file, which would cut and number its vertices anew.
struct Findings {
  /// Set beforehand: which of all the job's clips is wanted, where joints drive joints. The others only have
  /// their say in the plan.
  std::size_t clip = 0;

  /// The target's entry in the report.
  Json report{};
  /// With the new clips alone.
  std::optional<Asset> rig{};
  /// Where joints drove joints: the source with its clips, and the pairs.
  std::optional<Asset> motion{};
  JointMap pairs{};
  FaceFeatures features{};
};

}  // namespace pliant::jobs
