#include "anatomy/stance.hpp"

#include <algorithm>

namespace pliant::anatomy {
namespace {

std::vector<Stance::Leg> legs_under(const Stance& stance, const Vec3& up, std::span<const Vec3> nodes) {
  const double floor = lowest_along(nodes, up);
  std::vector<Stance::Leg> legs;
  for (Index l = 0; l < stance.limbs.all.size(); ++l) {
    const Limb& limb = stance.limbs.all[l];
    double sole = Bounds::kFar;
    double top = Bounds::kFar;
    for (const Index p : limb.patches) {
      const double height = dot(stance.patches.centres[p], up) - floor;
      const auto outside = [&](Index q) { return stance.limbs.limb_of[q] != l; };
      sole = std::min(sole, height);
      if (std::ranges::any_of(stance.patches.graph.columns_of(p), outside)) top = std::min(top, height);
    }
    if (dot(limb.direction(), up) < -0.6 && sole < 0.3 * top && top < Bounds::kFar) legs.push_back({l, top});
  }
  return legs;
}

}  // namespace

double lowest_along(std::span<const Vec3> points, const Vec3& up) {
  return dot(std::ranges::min(points, {}, [&](const Vec3& p) { return dot(p, up); }), up);
}

Stance::Stance(const Model& model) : patches(model.surface, 900), limbs(patches) {
  // The rows are the target's axes, as the solve has them.
  const auto& [x, y, z] = model.alignment.rotation;
  up = y;
  for (const Vec3& axis : {y, z, -y, -z, x, -x}) {
    // One limb alone may be an arm, a tail or a head.
    std::vector<Leg> under = legs_under(*this, axis, model.surface.positions);
    if (under.size() > std::max<std::size_t>(legs.size(), 1)) {
      std::tie(up, legs) = std::pair(axis, std::move(under));
    }
  }
  floor = lowest_along(model.surface.positions, up);
}

}  // namespace pliant::anatomy
