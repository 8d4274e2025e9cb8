#pragma once

#include <span>
#include <vector>

#include "retarget/body.hpp"

// Pairing two chains of joints that have different counts.

namespace pliant::retargeting {

/// The source's joint that one of the target's turns with, and perhaps a share of the way to a second.
struct Link {
  Index first = kNoIndex;
  Index second = kNoIndex;
  double share = 0;

  /// With shares that a person can read, and none that is too small to show.
  static Link between(Index first, Index second, double share);

  explicit operator bool() const { return first != kNoIndex; }
  friend bool operator==(const Link&, const Link&) = default;
};
/// One for each of the target's joints.
using Links = std::vector<Link>;

/// A joint, and how far along some line its bone's middle is.
struct Knot {
  Index joint = 0;
  double at = 0;
};

/// From 0 to 1, by the length of the line through the bones' middles. The chain may run either way in the
/// tree.
std::vector<Knot> knots_along(const Body& body, std::span<const Index> chain);
/// Gives each of the target's what the source has at its place. Chains of one count pair joint by joint.
void share_out(std::span<const Knot> source, std::span<const Knot> target, Links& links);

/// Pairs two limbs bone by bone, or one bone with several, so that they bend at the same places. With
/// `stand_alike`, bones that point the same way go together.
void align_limbs(const Body& source, std::span<const Index> from, const Body& target,
                 std::span<const Index> to, bool stand_alike, Links& links);

}  // namespace pliant::retargeting
