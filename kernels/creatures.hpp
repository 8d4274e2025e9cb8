#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/creature.hpp"
#include "pliant/transform.hpp"
#include "points.hpp"
#include "shared/floats.hpp"

// The creature kernels that every backend implements. A creature's own lengths are in its sizes, and its
// joints are measured from its first, at the head.

namespace pliant::kernels {

namespace swim {

inline constexpr double kStep = 1.0 / kCreatureStepsPerSecond;
/// The tissue, for each unit of mass: linear and cubic springs, the latter on the stretch over the bone's
/// length, and a damper.
inline constexpr double kSpring = 350;
inline constexpr double kCubicSpring = 20'000;
inline constexpr double kDamper = 60;
/// Radians a second at most, and how quickly rates and speeds reach what is wanted, a second.
inline constexpr double kTurnRate = 0.9;
inline constexpr double kResponse = 2.5;
/// The sine of the steepest climb.
inline constexpr double kSteepest = 0.6;
/// How near counts as passing a point of a path, and as arriving at its end.
inline constexpr double kPassing = 1;
inline constexpr double kArrival = 0.2;
/// The head sways by up to this many radians, at this many strokes a second and as many more for each unit of
/// speed.
inline constexpr double kSway = 0.17;
inline constexpr double kStrokes = 0.7;
/// About this axis, in the creature's own space: mostly from side to side.
inline constexpr Vec3 kSwayAxis{0, 0.8, 0.6};

/// With avoidance: each wants this much room around the mean of its joints, and looks around after this many
/// steps.
inline constexpr double kRoom = 0.55;
inline constexpr int kStepsBetweenLooks = 4;
/// A full push bends its way by this much, and moves it aside by this many sizes a second.
inline constexpr double kSwerve = 4;
inline constexpr double kShove = 2;

/// `away` leads from a neighbour, in units of the room that the two want. Two in one place part along y.
constexpr Vec3 push_from(const Vec3& away, double distance, bool upwards) {
  return distance > 0 ? ((1 - distance) / distance) * away : Vec3{0, upwards ? 1.0 : -1.0, 0};
}

}  // namespace swim

struct Joint {
  /// From its parent, which comes earlier, at rest.
  fast::Float3 bone;
  Index parent;
};

/// A rectangle across the body, which moves with a joint. At rest it stands on a rib in the xy plane.
struct ControlPlane {
  Index joint;
  /// From the joint to the rib's middle, and from there to the rib's end.
  std::array<float, 2> centre;
  std::array<float, 2> across;
  float height;
};

/// A box between two planes, with a part in it. Its point (x, y, z, s) lies at
/// (1 − x)·(centre₀ + y·across₀) + x·(centre₁ + y·across₁) + z·((1 − s)·height₀ + s·height₁).
struct Space {
  std::array<ControlPlane, 2> planes;
  Index part;
  /// Within its creature.
  Index first_vertex;
};

/// Its points are (1 + frames) × 4 × stride floats: x, y, z and s at rest, and then in each frame of a loop.
struct PartTable {
  /// A stride is a whole number of the widest vectors.
  static constexpr Index kPadding = 16;

  std::size_t first;
  Index count;
  Index stride;
  Index frames;
  float fps;
};

struct Species {
  Index first_joint;
  Index joint_count;
  Index first_space;
  Index space_count;
  Index vertex_count;
  /// At rest: its way, and its right-hand side, which is ±z.
  fast::Float3 forward;
  float side;
};

struct Member {
  std::size_t first_joint;
  std::size_t first_vertex;
  Index species;
  double size;
  float blend;
  float part_motion;
};

struct Order {
  std::size_t first_point = 0;
  Index point_count = 0;
  /// Differs from the last order's, if the path does.
  Index serial = 0;
  float speed = 0;
  bool loop = false;
};

struct RootState {
  Vec3 position;
  Vec3 velocity{};
  /// Without the sway.
  Quaternion heading{};
  double speed = 0;
  double yaw_rate = 0;
  double pitch_rate = 0;
  /// Strokes so far. The parts' animations run a second for each.
  double clock = 0;
  Index serial = 0;
  Index next_point = 0;
  /// From its neighbours when it last looked; no longer than 1.
  Vec3 push{};
};

struct JointState {
  Vec3 position;
  Vec3 velocity{};
  Quaternion turn{};
};

struct Lake {
  std::vector<PartTable> parts;
  std::vector<float> part_points;
  std::vector<Species> species;
  std::vector<Joint> joints;
  std::vector<Space> spaces;
  std::vector<Member> members;
  std::size_t vertex_count = 0;

  std::vector<Order> orders;
  std::vector<Vec3> path_points;

  std::vector<RootState> roots;
  std::vector<JointState> states;

  /// The furthest that any two members feel each other.
  double reach = 0;
};

/// Works on one lake, which has to outlive it.
class CreatureEngine {
 public:
  virtual ~CreatureEngine() = default;

  /// Tell the engine that all of the lake has changed, or only its orders and paths.
  virtual void send_all() {}
  virtual void send_orders() {}
  /// Brings the lake's roots and states up to date.
  virtual void fetch_states() {}

  virtual void step(int steps) = 0;
  /// Sets each root's `push`.
  virtual void look_around() = 0;
  /// Writes every vertex, as it will be `lead` seconds (less than a step) from now. Positions on a device
  /// wait for what `producer` holds.
  virtual void deform(double lead, PointsOut positions, CudaStream producer) = 0;
};

namespace reference {
std::unique_ptr<CreatureEngine> creature_engine(Lake& lake);
}
namespace cpu {
std::unique_ptr<CreatureEngine> creature_engine(std::size_t threads, Lake& lake);
}
namespace cuda {
std::unique_ptr<CreatureEngine> creature_engine(const Execution& execution, Lake& lake);
}

}  // namespace pliant::kernels
