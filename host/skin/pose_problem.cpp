#include "skin/pose_problem.hpp"

#include <algorithm>
#include <array>

namespace pliant::skinning {

using kernels::PoseTables;

PoseProblem::PoseProblem(std::size_t bones)
    : bones_(bones), sums_(bones), places_(bones * bones, kNoIndex), terms_(bones) {
  for (Index b = 0; b < bones; ++b) places_[b * bones + b] = sums_[b].other_bone = b;
}

PoseProblem::Sums& PoseProblem::sums_of(Index bone, Index other) {
  Index& place = places_[bone * bones_ + other];
  if (place == kNoIndex) {
    place = static_cast<Index>(sums_.size());
    sums_.push_back({other});
  }
  return sums_[place];
}

void PoseProblem::add_products(double mass, std::span<const Influence> influences) {
  for (const Influence& own : influences) {
    for (const Influence& other : influences) {
      Sums& sums = sums_of(own.bone, other.bone);
      const double product = mass * own.weight * other.weight;
      sums.mass += product;
      sums.own += product * own.rest;
      sums.other += product * other.rest;
      sums.spread = sums.spread + outer(product * other.rest, own.rest);
    }
  }
}

void PoseProblem::add_vertex(Index vertex, double mass, std::span<const Influence> influences) {
  add_products(mass, influences);
  for (const Influence& influence : influences) {
    terms_[influence.bone].push_back({vertex, mass * influence.weight, influence.rest});
  }
}

void PoseProblem::add_joint(Index a, Index b, const Vec3& point, double mass) {
  add_products(mass, std::array{Influence{a, 0, 1, point}, Influence{b, 0, -1, point}});
}

void PoseProblem::add_alignment(Index a, Index b, double inertia) {
  for (const auto& [own, other] : {std::pair{a, b}, {b, a}}) {
    Sums& sums = sums_of(own, other);
    sums.spread = sums.spread + -inertia * Mat3{};
  }
}

PoseTables PoseProblem::tables() const {
  PoseTables tables;
  tables.bones.resize(bones_);
  for (Index b = 0; b < bones_; ++b) {
    if (mass_of(b) > 0) tables.bones[b].centre = sums_[b].own / mass_of(b);
  }
  const auto centred = [&](const Sums& sums, const Vec3& centre, double mass) {
    const Vec3& far = tables.bones[sums.other_bone].centre;
    const Vec3 own = sums.own - sums.mass * centre;
    return PoseTables::Link{sums.other_bone, sums.mass / mass, own / mass,
                            (sums.other - sums.mass * far) / mass,
                            (1 / mass) * (sums.spread + outer(-sums.other, centre) + outer(-far, own))};
  };
  for (Index b = 0; b < bones_; ++b) {
    const double mass = mass_of(b);
    if (!(mass > 0)) continue;
    PoseTables::Bone& bone = tables.bones[b];
    // A bone on a line, or on one point, keeps whatever turn its vertices leave open.
    const Mat3 spread = centred(sums_[b], bone.centre, mass).spread;
    bone.damping = 1e-3 * (spread.x.x + spread.y.y + spread.z.z) + 1e-7;
    bone.first_term = static_cast<Index>(tables.terms.size());
    for (const auto& [vertex, share, point] : terms_[b]) {
      tables.terms.push_back({vertex, share / mass, (share / mass) * (point - bone.centre)});
    }
    bone.end_term = static_cast<Index>(tables.terms.size());
    bone.first_link = static_cast<Index>(tables.links.size());
    for (Index other = 0; other < bones_; ++other) {
      const Index place = places_[b * bones_ + other];
      if (other != b && place != kNoIndex) tables.links.push_back(centred(sums_[place], bone.centre, mass));
    }
    bone.end_link = static_cast<Index>(tables.links.size());
  }
  order_bones(tables);
  return tables;
}

/// Each group takes every bone that is left and has no link into it.
void PoseProblem::order_bones(PoseTables& tables) const {
  std::vector<Index> left;
  for (Index b = 0; b < bones_; ++b) {
    if (mass_of(b) > 0) left.push_back(b);
  }
  while (!left.empty()) {
    std::vector<char> barred(bones_);
    std::vector<Index> later;
    for (const Index b : left) {
      (barred[b] != 0 ? later : tables.order).push_back(b);
      if (barred[b] != 0) continue;
      for (Index l = tables.bones[b].first_link; l < tables.bones[b].end_link; ++l) {
        barred[tables.links[l].bone] = 1;
      }
    }
    tables.group_ends.push_back(static_cast<Index>(tables.order.size()));
    left = std::move(later);
  }
}

}  // namespace pliant::skinning
