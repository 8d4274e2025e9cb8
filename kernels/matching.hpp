#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/geometry.hpp"

// The swap passes that every backend implements. host/morph/matching.cpp drives them.
//
// Each point of the larger set holds a goal, a point of the smaller one, or none. A pass offers each two
// points once to swap what they hold. It is cut into rounds of disjoint pairs at three sizes: groups, the
// tiles in two groups, and the points in two tiles. At each size, round r pairs i with (r − i) mod n.

namespace pliant::kernels {

inline constexpr int kTilePoints = 32;
inline constexpr int kGroupTiles = 8;

constexpr int opposite(int i, int round, int count) { return (round - i + count) % count; }

/// A plain swap has to save this share of the two distances, and a dynamic one this length. Rounding can then
/// neither undo a tie nor go round in circles.
inline constexpr double kLeastGain = 2e-6;

/// Coordinates lie within the unit sphere. Neighbours in `points` should be neighbours in space.
struct SwapProblem {
  std::span<const Vec3> points;
  std::span<const Vec3> goals;
  /// For each point, its goal or `kNoIndex`.
  std::span<Index> held;
};

struct SwapRule {
  bool squared = false;
  /// The paper's rule; otherwise a swap has to lower the summed distance.
  bool dynamic = false;
  /// Counts up from 1.
  int pass = 1;
  /// Two tiles that no pass from this one on has changed are known to have no swap.
  int since = 0;
};

class MatchEngine {
 public:
  virtual ~MatchEngine() = default;

  /// The problems have to stay until `store`.
  virtual void load(std::span<const SwapProblem> problems, bool squared) = 0;
  /// One pass over the problems that are active. Returns each one's number of swaps.
  virtual std::vector<int> pass(const SwapRule& rule, std::span<const int> active) = 0;
  /// Writes the problems' `held`.
  virtual void store() = 0;
};

namespace reference {
/// D₁ and D₂ of the paper's section 4.2 are this for the pairing as it is, and as it would be after a swap.
double dynamic_distance(const Vec3& point, const Vec3& goal, const Vec3& other_point, const Vec3& other_goal,
                        bool squared);
std::unique_ptr<MatchEngine> match_engine();
}  // namespace reference
namespace cpu {
std::unique_ptr<MatchEngine> match_engine(std::size_t threads);
}
namespace cuda {
std::unique_ptr<MatchEngine> match_engine(const Execution& execution);
}

}  // namespace pliant::kernels
