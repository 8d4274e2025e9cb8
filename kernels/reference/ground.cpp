#include "reference/ground.hpp"

#include <algorithm>
#include <complex>
#include <limits>

namespace pliant::kernels::reference {
namespace {

using Complex = std::complex<double>;
using Probes = std::span<const GroundTables::Probe>;

Complex in_plan(const Vec3& p) { return {p.x, p.y}; }

Complex turn_of(const GroundTables& tables, Probes probes, std::span<const Vec3> pose) {
  Complex sum;
  for (const GroundTables::Probe& probe : probes) {
    sum += in_plan(tables.from_source(pose[probe.source])) * Complex(probe.heading[0], probe.heading[1]);
  }
  return std::polar(1.0, std::arg(sum));
}

struct Foot {
  Foot(const GroundTables& tables, Probes probes, Complex trunk, std::span<const Vec3> pose,
       std::span<const Vec3> frame) {
    double goal = height;
    for (const GroundTables::Probe& probe : probes) {
      goal = std::min(goal, tables.from_source(pose[probe.source]).z);
      height = std::min(height, tables.from_target(frame[probe.target]).z);
    }
    double pivot = std::arg(turn_of(tables, probes, pose) / trunk);
    if (pivot > kMostPivot) pivot = std::max(2 * kMostPivot - pivot, 0.0);
    if (pivot < -kMostPivot) pivot = std::min(-2 * kMostPivot - pivot, 0.0);
    double heading = std::arg(trunk * std::polar(1.0, pivot));
    heading *= std::clamp(std::abs(heading) / (2 * kSway) - 0.5, 0.0, 1.0);

    Complex slip;
    double weights = 0;
    for (const GroundTables::Probe& probe : probes) {
      const Vec3 source = tables.from_source(pose[probe.source]);
      const Vec3 target = tables.from_target(frame[probe.target]);
      const double weight =
          std::exp(-std::min(((source.z - goal) + (target.z - height)) / kSoleSoftness, kLeastBearing));
      const Complex place =
          in_plan(source) + std::polar(1.0, heading) * Complex(probe.apart[0], probe.apart[1]);
      slip += weight * (place - in_plan(target));
      weights += weight;
    }
    error = {slip.real() / weights, slip.imag() / weights, std::max(goal, 0.0) - height};
    const double nearness = std::clamp((kFreeHeight - goal) / (kFreeHeight - kHeldHeight), 0.0, 1.0);
    hold = nearness * nearness * (3 - 2 * nearness);
  }

  double height = std::numeric_limits<double>::infinity();
  Vec3 error;
  double hold = 0;
};

}  // namespace

void ground(const GroundTables& tables, std::span<const Vec3> pose, std::span<Vec3> frame) {
  const auto probes_of = [&](std::size_t part) {
    return Probes(tables.probes).subspan(part * GroundTables::kProbes, GroundTables::kProbes);
  };
  const Complex trunk = turn_of(tables, probes_of(0), pose);
  std::vector<Foot> feet;
  Vec3 errors;
  double holds = 0;
  for (std::size_t f = 0; f < tables.foot_count(); ++f) {
    const Foot& foot = feet.emplace_back(tables, probes_of(f + 1), trunk, pose, frame);
    errors += foot.hold * foot.error;
    holds += foot.hold;
  }
  // A foot in the air goes with those on the floor, but not through it.
  std::vector<Vec3> shifts;
  Vec3 mean;
  for (const Foot& foot : feet) {
    Vec3& shift =
        shifts.emplace_back(foot.hold * foot.error + (1 - foot.hold) * (errors / std::max(holds, 1.0)));
    shift.z = std::max(shift.z, -foot.height);
    mean += shift / static_cast<double>(feet.size());
  }
  const Affine back = inverse(tables.from_target);
  for (std::size_t v = 0; v < frame.size(); ++v) {
    const double share = tables.vertices[v].share;
    Vec3 p = tables.from_target(frame[v]) + share * shifts[tables.vertices[v].foot] + (1 - share) * mean;
    p.z = std::max(p.z, 0.0);
    frame[v] = back(p);
  }
}

}  // namespace pliant::kernels::reference
