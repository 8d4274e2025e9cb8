#pragma once

#include <array>
#include <vector>

#include "contact/puppet.hpp"
#include "retarget/pairing.hpp"
#include "retarget/skin.hpp"

namespace pliant::retargeting {

struct Plan;

/// Contact between two rigs. Of each pair of things, the source's comes first.
struct RigContact {
  RigContact() = default;
  RigContact(const Asset& source, const Asset& target, const Plan& plan, const Pairing& pairing,
             contact::Wishes wishes);

  /// A point of the tables, in the scene's units, as it is in the pose in which the two are matched.
  struct Point {
    Vec3 place;
    std::vector<Skin::Hold> holds;
  };

  /// Empty if there is nothing to do.
  kernels::ContactTables tables;
  std::array<std::vector<Point>, 2> points;
  /// In their scenes.
  std::array<double, 2> heights{1, 1};
  std::array<double, 2> floors{};
  /// For each of the target's joints, the hinge that it rides on, or `kNoIndex`.
  std::vector<Index> hinge_of;
  /// The joints that hinges turn about.
  std::vector<Index> pivots;
};

}  // namespace pliant::retargeting
