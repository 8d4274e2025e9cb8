#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "points.hpp"
#include "routes.hpp"

// The crowd kernels that every backend implements. An agent knows when its next transition is due, so a step
// only looks for those whose time has come.

namespace pliant::kernels {

using Tick = std::int64_t;
inline constexpr Tick kNever = std::numeric_limits<Tick>::max();

struct StateRecord {
  /// Into the clips' points, in frames.
  Index first_frame;
  Index frames;
  /// 0 without a clip.
  Index ticks;
  bool loop;
  Index first_edge;
  Index end_edge;
  /// The edge that it takes when it has no goal, or `kNoIndex`.
  Index next_edge;
};

/// A state's edges are in the order of their targets.
struct EdgeRecord {
  double cost;
  Index to;
  Index input;
  /// In ticks; at least 1.
  Index fade;
  bool wait;
};

struct CrowdTables {
  std::vector<StateRecord> states;
  std::vector<EdgeRecord> edges;
  std::vector<Hop> hops;
  /// Frames × vertices × 3, less `centre`.
  std::vector<float> points;
  Vec3 centre;
  std::size_t vertex_count = 0;
};

struct FadingLayer {
  Tick entered;
  Index state;
  /// Of what the current state has not yet taken over.
  float share;
};

/// A transition that would need more than this waits for the fade to end.
inline constexpr Index kMostFading = 3;

struct Agent {
  Tick entered = 0;
  Index state = 0;
  Index fade = 0;
  /// `kNoIndex` once it has arrived.
  Index goal = kNoIndex;
  /// The one that it takes next, or `kNoIndex`.
  Index edge = kNoIndex;
  Index fading_count = 0;
  /// Random choices so far.
  Index draws = 0;
  std::array<FadingLayer, kMostFading> fading{};
};

struct CrowdOrders {
  enum Kind { kGoal, kRevisit, kInput };

  Kind kind;
  std::size_t first;
  Tick now;
  bool random;
  std::uint32_t seed;
};

/// The same on every backend: a number below `count` for an agent's next draw (SplitMix64's finaliser).
constexpr Index draw(std::uint32_t seed, std::size_t agent, Index draws, Index count) {
  std::uint64_t x = (agent * 0x9E3779B97F4A7C15ULL + draws) * 0xD1342543DE82EF95ULL + seed;
  x = (x ^ x >> 30U) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27U) * 0x94D049BB133111EBULL;
  return static_cast<Index>((x >> 32U) * count >> 32U);
}

/// Its tables have to outlive it.
class CrowdEngine {
 public:
  virtual ~CrowdEngine() = default;

  /// Makes `count` agents in this state at tick 0.
  virtual void start(std::size_t count, Index state) = 0;
  /// Replaces each value by `kNoIndex`, or by the agent's state if it refused.
  virtual void order(const CrowdOrders& orders, std::span<Index> values) = 0;
  /// Takes every transition that is due by `now`.
  virtual void step(Tick now) = 0;
  virtual Agent agent(std::size_t index) = 0;
  /// Positions on a device wait for what `producer` holds.
  virtual void pose(Tick now, PointsOut positions, CudaStream producer) = 0;
};

namespace reference {
std::unique_ptr<CrowdEngine> crowd_engine(const CrowdTables& tables);
}
namespace cpu {
std::unique_ptr<CrowdEngine> crowd_engine(std::size_t threads, const CrowdTables& tables);
}
namespace cuda {
std::unique_ptr<CrowdEngine> crowd_engine(const Execution& execution, const CrowdTables& tables);
}

}  // namespace pliant::kernels
