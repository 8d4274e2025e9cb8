#pragma once

#include <vector>

#include "mesh/patch_graph.hpp"

namespace pliant::anatomy {

/// What sticks out of a body: a leg, an arm, a tail, or a head with its neck. Fingers and ears are too small
/// to be limbs of their own.
struct Limb {
  /// From its tip inwards.
  std::vector<Index> patches;
  /// The middles of its inner and its outer end.
  Vec3 base;
  Vec3 end;
  /// Along the surface, over the mean distance between two points of the whole.
  double length = 0;
  /// Its share of the area.
  double area = 0;

  [[nodiscard]] Vec3 direction() const { return normalized(end - base); }
};

struct Limbs {
  explicit Limbs(const PatchGraph& patches);

  static constexpr std::size_t kMost = 10;
  std::vector<Limb> all;
  /// For each patch: its limb or `kNoIndex`, and how far out on it it lies, from 0 to 1.
  std::vector<Index> limb_of;
  std::vector<double> along;
};

}  // namespace pliant::anatomy
