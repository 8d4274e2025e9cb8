#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "contact_tables.hpp"

// A target and its source as contact sees them, whether joints move them or a solved surface does. Both stand
// in one pose, 1 high, with y up, on a floor at 0.

namespace pliant::contact {

/// A point that moves as the flesh at a vertex does.
struct Spot {
  Vec3 place{};
  Index vertex = 0;
  /// If there are any, it goes with the mean of these instead.
  std::vector<Index> around{};
};

struct Ball {
  Spot centre{};
  double radius = 0;
};

enum class Organ : std::uint8_t {
  kTrunk,
  kHead,
  /// It has a hinge, and no part.
  kCollar,
  kUpperArm,
  kForearm,
  kHand,
  kLeg,
  kFoot,
  /// Or any other limb that is held clear of the floor, such as a wing.
  kTail,
};

/// One part of one character.
struct Flesh {
  std::vector<Index> vertices{};
  /// Of what it holds. That stays above the floor, and may go through the body.
  std::vector<Index> carried{};
  /// Its surface; or without one, the balls that stand for it.
  std::vector<Triangle> triangles{};
  std::vector<Ball> balls{};
  /// A vertex that moves as the whole part does.
  Index anchor = 0;
};

struct Puppet {
  struct Hinge {
    Index parent = 0;
    /// What hangs from it, which says how freely it moves.
    Organ organ = Organ::kTrunk;
    Spot pivot{};
    /// Of its whole limb.
    double length = 1;
    /// An elbow's or a knee's: the joints above and below it, and the end of the axis that it bends about.
    std::optional<std::array<Spot, 3>> bend{};
    /// Whether the limb above it stretches, in place of turning.
    bool shifts = false;
  };
  struct Part {
    Organ organ = Organ::kTrunk;
    Index hinge = 1;
    /// Which way its bone runs.
    Vec3 axis{0, 1, 0};
    /// Either is empty if the other has no counterpart.
    Flesh target{};
    Flesh source{};
  };

  /// With the two hinges of the whole body, which turns about `hips`.
  explicit Puppet(const Spot& hips) : hinges{{kNoIndex, Organ::kTrunk, hips}, {0, Organ::kTrunk, hips}} {}

  std::vector<Vec3> source;
  std::vector<Vec3> target;
  /// Each limb's are a chain that hangs from hinge 1.
  std::vector<Hinge> hinges;
  /// The first is of the trunk.
  std::vector<Part> parts;
  /// The target's travel over the source's.
  double travel = 1;
};

struct Wishes {
  /// Whether it stands on the floor; and whether its limbs stay out of it, and touch it.
  bool floor = true;
  bool body = true;
  /// Whether its frames come with cues.
  bool has_cues = false;
};

/// The kernel's tables, and what their points are.
struct Compiled {
  struct Point {
    Spot spot{};
    /// `kNoIndex` for a hinge's.
    Index part = kNoIndex;
  };

  /// Empty if there is nothing to do.
  kernels::ContactTables tables;
  std::vector<Point> source;
  std::vector<Point> target;
};

Compiled compile(const Puppet& puppet, const Wishes& wishes);
/// About how much arithmetic a frame takes, for the choice of a backend.
double operations_of(const kernels::ContactTables& tables);

}  // namespace pliant::contact
