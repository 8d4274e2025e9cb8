// Drives the swap passes from coarse to fine.
//
// Both sets are put in the order of a k-d tree, so that each two neighbours can stand for one point of a set
// half the size. The coarsest level runs the paper's dynamic rule; each finer one starts from the level
// above.

#include "pliant/matching.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"
#include "mesh/bounds.hpp"
#include "mesh/name.hpp"
#include "mesh/require_faces.hpp"
#include "morph/normalize.hpp"

namespace pliant {
namespace {

/// The most goals at the coarsest level.
constexpr std::size_t kCoarsest = 256;
/// The dynamic rule can go round in circles, so it gets a fixed number of passes.
constexpr int kDynamicPasses = 6;
constexpr int kMostPlainPasses = 100;
/// A level ends with a pass that swaps at most one goal in this many.
constexpr std::size_t kSettled = 1000;

/// Splits at powers of two, so that each aligned run of 2, 4, 8… points is one cell of the tree.
void sort_in_space(std::span<const Vec3> points, std::span<Index> order) {
  if (order.size() < 2) return;
  Bounds box;
  for (const Index i : order) box.add(points[i]);
  const Vec3 size = box.size();
  const int axis = size.x >= std::max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
  const std::size_t half = std::bit_floor(order.size() - 1);
  std::nth_element(
      order.begin(), order.begin() + static_cast<std::ptrdiff_t>(half), order.end(),
      [&](Index a, Index b) { return std::pair(points[a][axis], a) < std::pair(points[b][axis], b); });
  sort_in_space(points, order.first(half));
  sort_in_space(points, order.subspan(half));
}

/// A set in spatial order, and its coarser levels.
struct Pyramid {
  Pyramid(const std::vector<Vec3>& points, std::size_t depth) : order(points.size()), levels(depth) {
    std::iota(order.begin(), order.end(), 0U);
    sort_in_space(points, order);
    for (const Index i : order) levels[0].push_back(points[i]);
    for (std::size_t level = 1; level < depth; ++level) {
      const std::vector<Vec3>& finer = levels[level - 1];
      for (std::size_t i = 0; i + 1 < finer.size(); i += 2) {
        levels[level].push_back(0.5 * (finer[i] + finer[i + 1]));
      }
    }
  }

  std::vector<Index> order;
  std::vector<std::vector<Vec3>> levels;
};

struct Problem {
  Pyramid points;
  Pyramid goals;
  /// The length that 1 stands for.
  double unit = 1;
  std::vector<Index> held{};

  [[nodiscard]] std::size_t depth() const { return goals.levels.size(); }

  /// Spreads the goals evenly at the coarsest level. Below it, each pair takes the pair that its parent held.
  kernels::SwapProblem enter(std::size_t level) {
    const std::size_t count = points.levels[level].size();
    const std::size_t wanted = goals.levels[level].size();
    const std::vector<Index> parents = std::exchange(held, std::vector<Index>(count, kNoIndex));
    for (Index goal = 0; parents.empty() && goal < wanted; ++goal) held[goal * count / wanted] = goal;
    for (std::size_t i = 0; i < 2 * parents.size(); ++i) {
      if (parents[i / 2] != kNoIndex) held[i] = 2 * parents[i / 2] + i % 2;
    }
    if (!parents.empty() && wanted % 2 == 1) {
      *std::find(held.rbegin(), held.rend(), kNoIndex) = static_cast<Index>(wanted - 1);
    }
    return {points.levels[level], goals.levels[level], held};
  }

  [[nodiscard]] Matching result(int power) const {
    Matching matching{std::vector<Index>(goals.order.size())};
    for (std::size_t i = 0; i < held.size(); ++i) {
      if (held[i] == kNoIndex) continue;
      matching.main[goals.order[held[i]]] = points.order[i];
      matching.distance += std::pow(unit * norm(points.levels[0][i] - goals.levels[0][held[i]]), power);
    }
    return matching;
  }
};

Problem problem_of(const PointPair& pair, const MatchOptions& options) {
  for (const std::span<const Vec3> set : {pair.a, pair.b}) {
    if (set.empty()) fail("a set has no points");
    if (set.size() > kMaxMatchedPoints) {
      fail("{} points are past the limit of {}", set.size(), kMaxMatchedPoints);
    }
    if (!std::all_of(set.begin(), set.end(), [](const Vec3& p) { return dot(p, p) < 1e300; })) {
      fail("a point is NaN or far too large");
    }
  }
  std::vector<Vec3> points(pair.a.begin(), pair.a.end());
  std::vector<Vec3> goals(pair.b.begin(), pair.b.end());
  if (points.size() < goals.size()) points.swap(goals);
  double unit = 1;
  if (options.normalize) {
    morph::normalize(points);
    morph::normalize(goals);
  } else {
    const Vec3 centre = 0.5 * (centroid(points) + centroid(goals));
    unit = std::max(morph::centre_on(centre, points), morph::centre_on(centre, goals));
    morph::shrink(unit, points);
    morph::shrink(unit, goals);
  }
  std::size_t depth = 1;
  while (goals.size() >> (depth - 1) > kCoarsest) ++depth;
  return {{points, depth}, {goals, depth}, unit};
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

}  // namespace

std::vector<Matching> match_points(std::span<const PointPair> pairs, const MatchOptions& options,
                                   const Execution& execution) {
  if (options.power != 1 && options.power != 2) fail("the power is {}; it must be 1 or 2", options.power);
  std::vector<Problem> problems;
  std::size_t depth = 0;
  for (const PointPair& pair : pairs) {
    problems.push_back(
        blaming(fmt::format("pair {}", problems.size()), [&] { return problem_of(pair, options); }));
    depth = std::max(depth, problems.back().depth());
  }
  Workload workload;
  for (const PointPair& pair : pairs) workload = workload + matching_workload(pair.a.size(), pair.b.size());
  const std::unique_ptr<kernels::MatchEngine> engine = Device(execution, workload).match_engine();
  for (std::size_t level = depth; level-- > 0;) {
    std::vector<kernels::SwapProblem> batch;
    std::vector<int> coarsest;
    for (Problem& problem : problems) {
      if (level >= problem.depth()) continue;
      batch.push_back(problem.enter(level));
      coarsest.push_back(level + 1 == problem.depth() ? 1 : 0);
    }
    kernels::SwapRule rule{.squared = options.power == 2, .dynamic = true};
    engine->load(batch, rule.squared);
    run_passes(*engine, batch, coarsest, rule);
    rule.dynamic = false;
    run_passes(*engine, batch, std::vector<int>(batch.size(), 1), rule);
    engine->store();
  }
  std::vector<Matching> matchings(problems.size());
  for (std::size_t p = 0; p < problems.size(); ++p) matchings[p] = problems[p].result(options.power);
  return matchings;
}

Matching match_points(std::span<const Vec3> a, std::span<const Vec3> b, const MatchOptions& options,
                      const Execution& execution) {
  return match_points(std::array{PointPair{a, b}}, options, execution)[0];
}

Workload matching_workload(std::size_t a, std::size_t b) {
  // Fitted to measured times, as the passes are not known beforehand. A launch of this kernel takes about as
  // long as ten of an empty one.
  const auto larger = static_cast<double>(std::max(a, b));
  return {.operations = 2.4 * larger * larger, .launches = 0.6 * larger, .device_bytes = 100 * larger};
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
