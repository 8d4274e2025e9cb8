#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/geometry.hpp"

// The swap passes and auctions that every backend implements. host/morph/matching.cpp drives them.
//
// Each point of the larger set holds a goal, a point of the smaller one, or none. A pass offers each two
// points once to swap what they hold. It is cut into rounds of disjoint pairs at three sizes: groups, the
// tiles in two groups, and the points in two tiles. At each size, round r pairs i with (r − i) mod n.
//
// A sweep cuts the points into cells of neighbours, each as large as a group. A cell's goals are auctioned
// among its points (Bertsekas 1988), which finds moves of any length, and then it has a pass of its own. A
// point keeps its price from cell to cell and hands it down to the finer level, so an auction starts close to
// its end.

namespace pliant::kernels {

inline constexpr int kTilePoints = 32;
inline constexpr int kGroupTiles = 8;
inline constexpr int kCellPoints = kGroupTiles * kTilePoints;

constexpr int opposite(int i, int round, int count) { return (round - i + count) % count; }

/// A plain swap has to save this share of the two distances, and a dynamic one this length. Rounding can then
/// neither undo a tie nor go round in circles.
inline constexpr double kLeastGain = 2e-6;

/// A bid raises a price by a step at least, and an auction ends within a step of the best for each goal. The
/// last phase's step is this share of the cell's mean cost.
inline constexpr double kLastStep = 0.01;
/// Each phase's step is this many times the next one's.
inline constexpr int kStepRatio = 4;
inline constexpr int kMostPhases = 5;
/// The first step is the largest below this many times the goals' mean regret, which is what a goal would
/// save at the best point for it, prices included. So good prices need few phases.
inline constexpr int kStepPerRegret = 2;
/// An auction with more bids than this in a phase is called off, and changes nothing.
inline constexpr int kMostBids = 256 * kCellPoints;

/// Coordinates lie within the unit sphere. Neighbours in `points` should be neighbours in space.
struct SwapProblem {
  std::span<const Vec3> points;
  std::span<const Vec3> goals;
  /// For each point, its goal or `kNoIndex`.
  std::span<Index> held;
  /// For each point, in units of cost. Only sweeps need them.
  std::span<double> prices{};
};

/// The cells of one sweep.
struct Cover {
  /// Whether `members` are goals, which stand for the points that hold them, or points.
  bool of_goals = false;
  /// Each one once. Every `kCellPoints` in a row make a cell.
  std::vector<Index> members{};
};

/// The summed cost around a sweep.
struct Progress {
  double before = 0;
  double after = 0;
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
  /// Sweeps each problem once for each of its covers, and returns what its last sweep did. The first sweep
  /// since `load` or `pass` has to be of points.
  virtual std::vector<Progress> sweep(std::span<const std::vector<Cover>> covers) = 0;
  /// Writes the problems' `held` and `prices`.
  virtual void store() = 0;
};

namespace reference {
/// D₁ and D₂ of the paper's section 4.2 are this for the pairing as it is, and as it would be after a swap.
double dynamic_distance(const Vec3& point, const Vec3& goal, const Vec3& other_point, const Vec3& other_goal,
                        bool squared);
/// Auctions the goals that the points of `cell` hold, and keeps the outcome if it lowers their cost.
void auction(const SwapProblem& problem, std::span<const Index> cell, bool squared);
std::unique_ptr<MatchEngine> match_engine();
}  // namespace reference
namespace cpu {
std::unique_ptr<MatchEngine> match_engine(std::size_t threads);
}
namespace cuda {
std::unique_ptr<MatchEngine> match_engine(const Execution& execution);
}

}  // namespace pliant::kernels
