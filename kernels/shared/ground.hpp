#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "ground_tables.hpp"
#include "points.hpp"
#include "shared/team.hpp"

// Grounding one frame, for the CPU and CUDA. It is in double, since a walk may go far from the origin.

namespace pliant::kernels::fast {

/// The tables, wherever they lie.
struct GroundView {
  GroundView(const GroundTables& tables, const GroundTables::Probe* its_probes,
             const GroundTables::Vertex* its_vertices)
      : probes(its_probes),
        vertices(its_vertices),
        feet(tables.foot_count()),
        from_source(tables.from_source),
        from_target(tables.from_target),
        to_target(inverse(tables.from_target.linear)) {}

  const GroundTables::Probe* probes;
  const GroundTables::Vertex* vertices;
  Index feet;
  Affine from_source;
  Affine from_target;
  Mat3 to_target;
};

/// Each foot's shift, and then their mean, in the target's coordinates.
inline constexpr Index kShifts = GroundTables::kMostFeet + 1;

template <class Team>
PLIANT_TEAMWORK double heading_of(const GroundView& ground, Index part, PointsIn pose, const Team& team) {
  double real = 0;
  double imaginary = 0;
  for (Index i = team.rank(); i < GroundTables::kProbes; i += Team::kSize) {
    const GroundTables::Probe& probe = ground.probes[part * GroundTables::kProbes + i];
    const Vec3 p = ground.from_source(pose[probe.source]);
    real += p.x * probe.heading[0] - p.y * probe.heading[1];
    imaginary += p.x * probe.heading[1] + p.y * probe.heading[0];
  }
  return std::atan2(team.sum(imaginary), team.sum(real));
}

/// The cosine and sine of up to half a turn, to 1e-9. CUDA's own need local memory, for angles of any size.
PLIANT_TEAMWORK std::array<double, 2> direction_of(double angle) {
  const double x = angle / 16;
  double cosine = 1 - x * x / 2 * (1 - x * x / 12 * (1 - x * x / 30));
  double sine = x * (1 - x * x / 6 * (1 - x * x / 20 * (1 - x * x / 42)));
  for (int doubling = 0; doubling < 4; ++doubling) {
    const double product = sine * cosine;
    cosine = (cosine - sine) * (cosine + sine);
    sine = 2 * product;
  }
  return {cosine, sine};
}

struct FootState {
  /// What would put it where the source's is.
  Vec3 error;
  double hold;
  double height;
};

template <class Team>
PLIANT_TEAMWORK FootState measure_foot(const GroundView& ground, Index foot, double trunk_heading,
                                       PointsIn pose, PointsOut frame, const Team& team) {
  const GroundTables::Probe* const probes = ground.probes + (foot + 1) * GroundTables::kProbes;
  double source_depth = -HUGE_VAL;
  double target_depth = -HUGE_VAL;
  for (Index i = team.rank(); i < GroundTables::kProbes; i += Team::kSize) {
    source_depth = std::fmax(source_depth, -ground.from_source(pose[probes[i].source]).z);
    target_depth = std::fmax(target_depth, -ground.from_target(frame[probes[i].target]).z);
  }
  const double source_height = -team.most(source_depth);
  const double height = -team.most(target_depth);

  const double pivot =
      std::remainder(heading_of(ground, foot + 1, pose, team) - trunk_heading, 360 * kDegree);
  const double kept = std::fmax(0.0, kMostPivot - std::fabs(std::fabs(pivot) - kMostPivot));
  const double turned = std::remainder(trunk_heading + std::copysign(kept, pivot), 360 * kDegree);
  const double heading = turned * std::fmin(std::fmax((std::fabs(turned) - kSway) / (2 * kSway), 0.0), 1.0);
  const auto [cosine, sine] = direction_of(heading);
  // The third component gathers the weights.
  Vec3 sum;
  for (Index i = team.rank(); i < GroundTables::kProbes; i += Team::kSize) {
    const Vec3 source = ground.from_source(pose[probes[i].source]);
    const Vec3 target = ground.from_target(frame[probes[i].target]);
    const Vec3 gap = source - target;
    const double x = probes[i].apart[0];
    const double y = probes[i].apart[1];
    sum +=
        std::exp(std::fmax((source_height - source.z + height - target.z) / kSoleSoftness, -kLeastBearing)) *
        Vec3{gap.x + cosine * x - sine * y, gap.y + sine * x + cosine * y, 1};
  }
  sum = team_sum(team, sum);
  const double lifted =
      std::fmin(std::fmax((source_height - kHeldHeight) / (kFreeHeight - kHeldHeight), 0.0), 1.0);
  return {{sum.x / sum.z, sum.y / sum.z, std::fmax(source_height, 0.0) - height},
          1 - lifted * lifted * (3 - 2 * lifted),
          height};
}

/// Fills `shifts`. `feet` is room for a state each, which the whole team shares.
template <class Team>
PLIANT_TEAMWORK void find_shifts(const GroundView& ground, PointsIn pose, PointsOut frame, FootState* feet,
                                 Vec3* shifts, const Team& team) {
  const double trunk_heading = heading_of(ground, 0, pose, team);
  Vec3 common;
  double held = 0;
  for (Index f = 0; f < ground.feet; ++f) {
    const FootState foot = measure_foot(ground, f, trunk_heading, pose, frame, team);
    common += foot.hold * foot.error;
    held += foot.hold;
    if (team.rank() == 0) feet[f] = foot;
  }
  if (team.rank() != 0) return;
  Vec3 sum;
  for (Index f = 0; f < ground.feet; ++f) {
    Vec3 shift = feet[f].hold * feet[f].error + (1 - feet[f].hold) / std::fmax(held, 1.0) * common;
    shift.z = std::fmax(shift.z, -feet[f].height);
    shifts[f] = ground.to_target * shift;
    sum += shifts[f];
  }
  shifts[kShifts - 1] = sum / ground.feet;
}

PLIANT_TEAMWORK Vec3 grounded(const GroundView& ground, std::size_t vertex, const Vec3& solved,
                              const Vec3* shifts) {
  const GroundTables::Vertex own = ground.vertices[vertex];
  const Vec3 p = solved + shifts[kShifts - 1] + own.share * (shifts[own.foot] - shifts[kShifts - 1]);
  const double height = dot(ground.from_target.linear.z, p) + ground.from_target.translation.z;
  return p + std::fmax(-height, 0.0) * Vec3{ground.to_target.x.z, ground.to_target.y.z, ground.to_target.z.z};
}

}  // namespace pliant::kernels::fast
