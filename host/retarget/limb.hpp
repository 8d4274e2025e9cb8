#pragma once

#include <optional>
#include <vector>

#include "retarget/body.hpp"

// The parts of one arm, leg, wing or fin. The body stands with y up and its left along x.

namespace pliant::retargeting {

struct Limb {
  /// An upright figure's shoulder, elbow and wrist, or hip, knee and ankle, as places in the chain. The last
  /// is the chain's size if there is no hand or foot.
  struct Hinges {
    std::size_t upper = 0;
    std::size_t lower = 0;
    std::size_t end = 0;
  };

  /// From its first joint to the hand, or to the tip if it has no digits.
  std::vector<Index> chain{};
  /// How many joints come before the shoulder or the hip, as a collar does.
  std::size_t girdle = 0;
  std::optional<Hinges> hinges{};
  /// Each digit's joints from its knuckle on. The fingers go from the index finger outwards.
  std::vector<Index> thumb{};
  std::vector<std::vector<Index>> fingers{};
};

/// Whatever a figure does not stand on counts as an arm.
enum class LimbKind { kArm, kLeg };

/// May hang digits from the hand that the file hangs from the forearm.
Limb limb_from(Body& body, Index base, LimbKind kind, bool is_upright);

/// Which finger a digit's names say it is, or `Role::kUnknown`.
Role finger_role(const Body& body, std::span<const Index> digit);

/// The places of a chain's joints, and then its tip.
std::vector<Vec3> points_of(const Body& body, std::span<const Index> chain);
/// How far along a line each of its points is.
std::vector<double> lengths_along(std::span<const Vec3> points);

}  // namespace pliant::retargeting
