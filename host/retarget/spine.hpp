#pragma once

#include <span>
#include <vector>

#include "retarget/chains.hpp"
#include "retarget/figure.hpp"

namespace pliant::retargeting {

/// How far along the way from one point to another a third lies.
inline double share_along(const Vec3& point, const Vec3& from, const Vec3& to) {
  return dot(point - from, to - from) / std::max(dot(to - from, to - from), 1e-300);
}

/// A figure's spine, cut at its chest and its head.
struct Spine {
  /// `holder` has the front limbs, if any are paired.
  Spine(const Figure& figure, Index holder);

  /// Of the bone that starts at a place in the spine.
  [[nodiscard]] Vec3 middle(std::size_t i) const;
  /// From 0 at the pelvis to 1 at the chest.
  [[nodiscard]] std::vector<Knot> trunk() const;
  /// The neck goes from 0 to 1, and the chest and the head lie half of that beyond it.
  [[nodiscard]] std::vector<Knot> neck() const;

  const Body& body;
  std::span<const Index> joints;
  Vec3 hips;
  std::size_t chest = 0;
  std::size_t head = 0;
  bool is_head_named = false;
};

}  // namespace pliant::retargeting
