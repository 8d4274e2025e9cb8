// Drives the swap passes and the sweeps from coarse to fine.
//
// The coarsest level runs the paper's passes over all pairs. Each finer one starts from the level above, and
// is swept by cells of neighbouring points and of neighbouring goals in turn.

#include "pliant/matching.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"
#include "mesh/bounds.hpp"
#include "mesh/name.hpp"
#include "mesh/require_faces.hpp"
#include "morph/match_levels.hpp"
#include "morph/neighbours.hpp"

namespace pliant {
namespace {

/// Up to this many points, the finest level ends with passes over all pairs.
constexpr std::size_t kMostForAllPairs = 2048;
/// The dynamic rule can go round in circles, so it gets a fixed number of passes.
constexpr int kDynamicPasses = 6;
constexpr int kMostPlainPasses = 100;
/// Passes end with one that swaps at most one goal in this many.
constexpr std::size_t kSettled = 1000;
/// A level's first sweeps. Those from `kFirstCheapLevel` on have a quarter of the points at most, and decide
/// the long moves.
constexpr std::size_t kFineSweeps = 4;
constexpr std::size_t kCoarseSweeps = 8;
constexpr std::size_t kFirstCheapLevel = 2;
/// More follow in twos, while the last one saved over this share of the cost.
constexpr double kWorthSweeping = 2e-3;
constexpr std::size_t kMostSweeps = 26;
/// This sweep's cells are spread over the whole level. It brings back strays, whose neighbours are no use to
/// them.
constexpr std::size_t kSpreadSweep = 1;

void check_set(std::span<const Vec3> set) {
  if (set.empty()) fail("a set has no points");
  if (set.size() > kMaxMatchedPoints) {
    fail("{} points are past the limit of {}", set.size(), kMaxMatchedPoints);
  }
  if (!std::ranges::all_of(set, [](const Vec3& p) { return dot(p, p) < 1e300; })) {
    fail("a point is NaN or far too large");
  }
}

/// Runs passes of one rule until every active problem has settled, or their number is up.
void run_passes(kernels::MatchEngine& engine, std::span<const kernels::SwapProblem> problems,
                std::vector<int> active, kernels::SwapRule& rule) {
  const int passes = rule.dynamic ? kDynamicPasses : kMostPlainPasses;
  for (int pass = 0; pass < passes && std::count(active.begin(), active.end(), 1) > 0; ++pass, ++rule.pass) {
    check_interrupt();
    rule.since = pass == 0 ? 0 : rule.pass - 1;
    const std::vector<int> swaps = engine.pass(rule, active);
    for (std::size_t p = 0; p < problems.size(); ++p) {
      if (static_cast<std::size_t>(swaps[p]) <= problems[p].goals.size() / kSettled) active[p] = 0;
    }
  }
}

bool is_one_cell(const kernels::SwapProblem& problem) {
  return problem.points.size() <= kernels::kCellPoints;
}

/// One cell is solved by its first sweep, and a few cells leave no strays.
bool needs_sweep(const kernels::SwapProblem& problem, std::size_t sweep) {
  if (is_one_cell(problem)) return sweep == 0;
  return sweep != kSpreadSweep || problem.points.size() > kMostForAllPairs;
}

/// Around the spread sweep, points and goals take turns.
kernels::Cover cover_of(const kernels::SwapProblem& problem, std::size_t sweep) {
  if (sweep == kSpreadSweep) return {false, morph::spread_order(problem.points.size(), kernels::kCellPoints)};
  const bool of_goals = sweep > kSpreadSweep && sweep % 2 == 0;
  const std::span<const Vec3> set = of_goals ? problem.goals : problem.points;
  // The size is in the seed, or every level would have its cuts in the same places.
  const auto seed = static_cast<std::uint32_t>(set.size() * kMostSweeps + sweep);
  return {of_goals, morph::cell_order(set, kernels::kCellPoints, seed)};
}

/// Sweeps each problem `least` times, and then for as long as it pays.
void run_sweeps(kernels::MatchEngine& engine, std::span<const kernels::SwapProblem> problems,
                std::size_t least) {
  struct Task {
    std::size_t problem;
    std::size_t sweep;
    std::size_t cover;
  };
  std::vector<std::size_t> active(problems.size());
  std::iota(active.begin(), active.end(), 0U);
  for (std::size_t first = 0, end = least; !active.empty() && end <= kMostSweeps;
       first = std::exchange(end, end + 2)) {
    check_interrupt();
    std::vector<std::vector<kernels::Cover>> covers(problems.size());
    std::vector<Task> tasks;
    for (const std::size_t p : active) {
      for (std::size_t sweep = first; sweep < end; ++sweep) {
        if (!needs_sweep(problems[p], sweep)) continue;
        tasks.push_back({p, sweep, covers[p].size()});
        covers[p].emplace_back();
      }
    }
    kernels::cpu::in_parallel(tasks.size(), [&](std::size_t t) {
      const Task& task = tasks[t];
      covers[task.problem][task.cover] = cover_of(problems[task.problem], task.sweep);
    });
    const std::vector<kernels::Progress> progress = engine.sweep(covers);
    std::erase_if(active, [&](std::size_t p) {
      return is_one_cell(problems[p]) || progress[p].after >= (1 - kWorthSweeping) * progress[p].before;
    });
  }
}

/// `coarsest` marks the problems that have no level above this one.
void solve_level(kernels::MatchEngine& engine, std::span<const kernels::SwapProblem> problems,
                 const std::vector<int>& coarsest, std::size_t level, bool squared) {
  if (problems.empty()) return;
  kernels::SwapRule rule{.squared = squared, .dynamic = true};
  engine.load(problems, squared);
  run_passes(engine, problems, coarsest, rule);
  rule.dynamic = false;
  run_passes(engine, problems, coarsest, rule);
  run_sweeps(engine, problems, level < kFirstCheapLevel ? kFineSweeps : kCoarseSweeps);
  std::vector<int> small(problems.size());
  for (std::size_t p = 0; p < problems.size(); ++p) {
    small[p] = level == 0 && problems[p].points.size() <= kMostForAllPairs ? 1 : 0;
  }
  run_passes(engine, problems, small, rule);
  engine.store();
}

void solve(kernels::MatchEngine& engine, std::span<morph::MatchLevels> pairs, bool squared) {
  std::size_t depth = 0;
  for (const morph::MatchLevels& pair : pairs) depth = std::max(depth, pair.depth());
  for (std::size_t level = depth; level-- > 0;) {
    std::vector<kernels::SwapProblem> batch;
    std::vector<int> coarsest;
    for (morph::MatchLevels& pair : pairs) {
      if (level >= pair.depth()) continue;
      batch.push_back(pair.enter(level));
      coarsest.push_back(level + 1 == pair.depth() ? 1 : 0);
    }
    solve_level(engine, batch, coarsest, level, squared);
  }
  // Coarse levels blur motion that is shorter than their spacing, as between a mesh and a slight pose of it.
  std::vector<kernels::SwapProblem> again;
  for (morph::MatchLevels& pair : pairs) {
    if (const auto problem = pair.enter_given_order()) again.push_back(*problem);
  }
  solve_level(engine, again, std::vector<int>(again.size()), 0, squared);
}

}  // namespace

std::vector<Matching> match_points(std::span<const PointPair> pairs, const MatchOptions& options,
                                   const Execution& execution) {
  if (options.power != 1 && options.power != 2) fail("the power is {}; it must be 1 or 2", options.power);
  Workload workload;
  for (std::size_t p = 0; p < pairs.size(); ++p) {
    blaming(fmt::format("pair {}", p), [&] {
      check_set(pairs[p].a);
      check_set(pairs[p].b);
    });
    workload = workload + matching_workload(pairs[p].a.size(), pairs[p].b.size());
  }
  const std::unique_ptr<kernels::MatchEngine> engine = Device(execution, workload).match_engine();
  std::vector<morph::MatchLevels> levels(pairs.size());
  kernels::cpu::Threads(thread_count(execution)).run([&] {
    kernels::cpu::in_parallel(pairs.size(), [&](std::size_t p) { levels[p] = {pairs[p], options}; });
    solve(*engine, levels, options.power == 2);
  });
  std::vector<Matching> matchings(pairs.size());
  std::ranges::transform(levels, matchings.begin(), &morph::MatchLevels::result);
  return matchings;
}

Matching match_points(std::span<const Vec3> a, std::span<const Vec3> b, const MatchOptions& options,
                      const Execution& execution) {
  return match_points(std::array{PointPair{a, b}}, options, execution)[0];
}

Workload matching_workload(std::size_t a, std::size_t b) {
  // The sweeps are not known beforehand. The operations are fitted to the CPU's times. A level is taken to
  // have seven sweeps, and a sweep to last as long as 160 empty launches.
  const auto larger = static_cast<double>(std::max(a, b));
  const double cells = std::max(1.0, larger / kernels::kCellPoints);
  return {.operations = 1.2e5 * larger,
          .bus_bytes = 170 * larger,
          .launches = 1100 * (1 + std::log2(cells)),
          .device_bytes = 100 * larger};
}

std::vector<Vec3> facet_centroids(const Mesh& mesh) {
  validate(mesh);
  const std::string name = name_of(mesh, "mesh");
  require_faces(name, mesh.face_count());
  if (mesh.face_count() > kMaxMatchedPoints) {
    fail("{}: its facets are past the limit of {}", name, kMaxMatchedPoints);
  }
  if (!(diagonal(mesh.positions) + norm(mesh.positions[0]) < 1e100)) {
    fail("{}: the coordinates are too large", name);
  }
  std::vector<Vec3> centroids(mesh.face_count());
  for (std::size_t f = 0; f < centroids.size(); ++f) {
    for (const Index v : mesh.face(f)) centroids[f] += mesh.positions[v];
    centroids[f] = centroids[f] / static_cast<double>(mesh.face(f).size());
  }
  return centroids;
}

Matching match_facets(const Mesh& a, const Mesh& b, int power, const Execution& execution) {
  return match_points(facet_centroids(a), facet_centroids(b), {power, true}, execution);
}

}  // namespace pliant
