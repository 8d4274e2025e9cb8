#include "matching.hpp"

#include <sys/mman.h>

#include <numeric>
#include <set>

#include "device/backend.hpp"
#include "examples/lattices.hpp"
#include "examples/shapes.hpp"
#include "morph/neighbours.hpp"
#include "morph/polygons.hpp"
#include "shared/swap_tiles.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using examples::scattered;
using Points = std::vector<Vec3>;

double cost(const Vec3& a, const Vec3& b, int power) { return std::pow(norm(a - b), power); }

/// The least summed distance, by trying every order.
double optimum(const Points& many, const Points& few, int power) {
  std::vector<std::size_t> order(many.size());
  std::iota(order.begin(), order.end(), 0U);
  double least = 1e300;
  do {
    double sum = 0;
    for (std::size_t j = 0; j < few.size(); ++j) sum += cost(many[order[j]], few[j], power);
    least = std::min(least, sum);
  } while (std::next_permutation(order.begin(), order.end()));
  return least;
}

/// The least summed distance, by the Hungarian method: each of `few` joins along a shortest path.
double exact_distance(const Points& many, const Points& few, int power) {
  std::vector<double> prices(many.size());
  std::vector<Index> held(many.size(), kNoIndex);
  std::vector<double> costs;
  for (const Vec3& goal : few) {
    for (const Vec3& point : many) costs.push_back(cost(point, goal, power));
  }
  const auto charge = [&](Index goal, Index i) { return costs[goal * many.size() + i] + prices[i]; };
  for (Index goal = 0; goal < few.size(); ++goal) {
    std::vector<double> lengths(many.size());
    std::vector<Index> previous(many.size(), kNoIndex);
    std::vector<Index> open(many.size());
    std::iota(open.begin(), open.end(), 0U);
    for (const Index i : open) lengths[i] = charge(goal, i);
    Index last = kNoIndex;
    for (;;) {
      last = *std::ranges::min_element(open, {}, [&](Index i) { return lengths[i]; });
      std::erase(open, last);
      if (held[last] == kNoIndex) break;
      const double start = lengths[last] - charge(held[last], last);
      for (const Index i : open) {
        if (const double length = start + charge(held[last], i); length < lengths[i]) {
          lengths[i] = length;
          previous[i] = last;
        }
      }
    }
    for (Index i = 0; i < many.size(); ++i) prices[i] += std::max(lengths[last] - lengths[i], 0.0);
    for (; previous[last] != kNoIndex; last = previous[last]) held[last] = held[previous[last]];
    held[last] = goal;
  }
  double sum = 0;
  for (Index i = 0; i < many.size(); ++i) sum += held[i] == kNoIndex ? 0 : cost(many[i], few[held[i]], power);
  return sum;
}

TEST(Matching, TheTwoExactSolversAgree) {
  const Points many = scattered(8, {}, {1, 1, 1}, 1);
  for (const std::size_t count : {5, 8}) {
    const Points few = scattered(count, {}, {2, 1, 0}, 2);
    EXPECT_NEAR(exact_distance(many, few, 1), optimum(many, few, 1), 1e-12);
  }
}

TEST(Matching, TheTablesOfAPassSeatEachTwoGroupsOnce) {
  for (int count = 1; count < 10; ++count) {
    std::set<std::array<int, 2>> met;
    for (int round = 0; round < count; ++round) {
      for (int number = 0; number <= count / 2; ++number) {
        const std::array groups = kernels::fast::groups_at({0, 0, count, number}, round);
        if (groups[0] < 0) continue;
        EXPECT_EQ(groups[1], kernels::opposite(groups[0], round, count));
        EXPECT_TRUE(met.insert(groups).second);
      }
    }
    EXPECT_EQ(met.size(), count * (count + 1) / 2);
  }
}

TEST(Matching, CellsHoldEachPointOnce) {
  for (const std::size_t count : {0, 1, 257, 4099, 20'003}) {
    std::vector<Index> all(count);
    std::iota(all.begin(), all.end(), 0U);
    std::vector<Index> spread = morph::spread_order(count, kernels::kCellPoints);
    std::ranges::sort(spread);
    EXPECT_EQ(spread, all);
    for (const Points& points : {scattered(count, {}, {1, 2, 0}, 1), Points(count)}) {
      std::vector<Index> order = morph::cell_order(points, kernels::kCellPoints, 7);
      std::ranges::sort(order);
      EXPECT_EQ(order, all);
    }
  }
}

TEST(Matching, Figure4HasThePapersDynamicDistances) {
  const Vec3 x4{0, 0, 0};
  const Vec3 x1{2, 0, 0};
  const Vec3 y1{3, 0, 0};
  const Vec3 y2{10, 0, 0};
  EXPECT_EQ(kernels::reference::dynamic_distance(x1, y1, x4, y2, false), 10);
  EXPECT_EQ(kernels::reference::dynamic_distance(x1, y2, x4, y1, false), 8);
}

PLIANT_ON_EACH_BACKEND(Matchings);

TEST_P(Matchings, Figure4IsDecidedByTheDynamicRuleAndItsTieIsKept) {
  const Points x{{0.2, 0, 0}, {0, 0, 0}};
  const Points y{{0.3, 0, 0}, {1, 0, 0}};
  std::vector<Index> held{0, 1};
  const std::array problem{kernels::SwapProblem{x, y, held}};
  const std::unique_ptr<kernels::MatchEngine> engine = Device(execution()).match_engine();
  engine->load(problem, false);
  const auto swaps = [&](bool dynamic) { return engine->pass({.dynamic = dynamic}, std::array{1})[0]; };
  EXPECT_THAT((std::array{swaps(false), swaps(true), swaps(true), swaps(false)}), ElementsAre(0, 1, 0, 0));
  engine->store();
  EXPECT_THAT(held, ElementsAre(1, 0));
  EXPECT_THAT(match_points(x, y, {}, execution()).main, ElementsAre(1, 0));
}

TEST_P(Matchings, ThePrintedLoopsCyclesEnd) {
  const std::array<std::array<Points, 2>, 2> cycles{{{{{{3, 8}, {0, 7}, {5, 9}}, {{5, 5}, {7, 3}, {6, 4}}}},
                                                     {{{{2, 6}, {1, 0}, {2, 5}}, {{3, 8}, {3, 9}, {8, 9}}}}}};
  for (const int power : {1, 2}) {
    const auto& [x, y] = cycles[power - 1];
    EXPECT_NEAR(match_points(x, y, {power}, execution()).distance, optimum(x, y, power), 1e-9);
  }
}

TEST_P(Matchings, NoSwapIsLeftThatWouldHelp) {
  for (std::uint32_t trial = 0; trial < (GetParam() == Backend::kCuda ? 4 : 16); ++trial) {
    const int power = 1 + static_cast<int>(trial % 2);
    const Points few = scattered(1 + 89 * trial % 900, {}, {1, 2, 1}, trial);
    const Points many = scattered(few.size() + trial / 2 % 3 * 70, {0.5, 0, 0}, {2, 1, 1}, 100 + trial);
    const Matching found = match_points(many, few, {power}, execution());
    ASSERT_EQ(std::set(found.main.begin(), found.main.end()).size(), few.size());
    std::vector<Index> held(many.size(), kNoIndex);
    for (Index j = 0; j < few.size(); ++j) held.at(found.main[j]) = j;
    const auto at = [&](std::size_t i, Index j) { return j == kNoIndex ? 0 : cost(many[i], few[j], power); };
    double sum = 0;
    double best_gain = 0;
    for (std::size_t i = 0; i < many.size(); sum += at(i, held[i]), ++i) {
      for (std::size_t k = 0; k < i; ++k) {
        best_gain = std::max(best_gain, at(i, held[i]) + at(k, held[k]) - at(i, held[k]) - at(k, held[i]));
      }
    }
    EXPECT_LT(best_gain, 2e-5) << trial;
    EXPECT_NEAR(found.distance, sum, 1e-9 * sum);
  }
}

TEST_P(Matchings, ComeWithinHalfAPercentOfTheOptimum) {
  const std::size_t count = GetParam() == Backend::kCuda ? 271 : 521;
  const Points many = scattered(count, {}, {1, 2, 1}, 1);
  for (const auto& [wanted, power] : {std::pair(count, 1), {count, 2}, {count * 2 / 3, 1}}) {
    const Points few = scattered(wanted, {}, {2, 1, 0.2}, 2);
    const double least = exact_distance(many, few, power);
    EXPECT_LT(match_points(many, few, {power}, execution()).distance, 1.005 * least)
        << wanted << " " << power;
  }
}

TEST(Matching, AFewGoalsAmongManyPointsEachFindTheNearest) {
  const Points many = scattered(20'000, {}, {1, 1, 1}, 1);
  const Points few = scattered(11, {}, {1, 1, 1}, 2);
  EXPECT_NEAR(match_points(many, few).distance, exact_distance(many, few, 1), 1e-9);
}

TEST(Matching, ASlightPoseIsMatchedNoWorseThanByItsOwnOrder) {
  const Points rest = facet_centroids(examples::lumpy_torus(1500));
  Points pose = rest;
  double given = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    pose[i] = rotation_about({1, 0, 0}, 0.03 * rest[i].x) * rest[i];
    given += norm(pose[i] - rest[i]);
  }
  EXPECT_LE(match_points(rest, pose).distance, (1 + 1e-9) * given);
}

TEST_P(Matchings, APairMatchesTheSameInAnyBatchOrderAndThreadCount) {
  const std::size_t size = GetParam() == Backend::kCpu ? 3000 : 270;
  const Points a = scattered(size, {}, {1, 1, 1}, 1);
  const Points b = scattered(size - 9, {}, {3, 1, 0}, 2);
  const Points c = scattered(5, {}, {1, 1, 1}, 3);
  Execution one_thread = execution();
  one_thread.threads = 1;
  const std::vector<Matching> batch =
      match_points(std::array<PointPair, 2>{{{c, a}, {a, b}}}, {}, execution());
  EXPECT_EQ(batch[0].main, match_points(a, c, {}, one_thread).main);
  EXPECT_EQ(batch[1].main, match_points(b, a, {}, one_thread).main);
}

TEST_P(Matchings, NormalisingFindsAShuffledCopyAtAnyScaleAndCoincidentPointsEnd) {
  const Points a = scattered(100, {}, {1, 2, 3}, 1);
  Points b(a.rbegin(), a.rend());
  for (Vec3& p : b) p = 1e-30 * p + Vec3{1e-27, 0, 0};
  const Matching found = match_points(a, b, {.normalize = true}, execution());
  for (Index j = 0; j < 100; ++j) EXPECT_EQ(found.main[j], 99 - j);
  EXPECT_EQ(match_points(Points(40), Points(33), {.normalize = true}, execution()).distance, 0);
}

TEST(Matching, RefusesWhatItCannotMatch) {
  EXPECT_THAT(error_of([] { match_points(Points(2), Points()); }), HasSubstr("no points"));
  EXPECT_THAT(error_of([] { match_points(Points(2), Points{{std::nan(""), 0, 0}}); }), HasSubstr("NaN"));
  EXPECT_THAT(error_of([] { match_points(Points(2), Points(2), {3}); }), HasSubstr("1 or 2"));
}

TEST(Matching, RefusesTooManyPointsBeforeItReadsOne) {
  const std::size_t bytes = (kMaxMatchedPoints + 1) * sizeof(Vec3);
  void* const unreadable = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  const std::span many(static_cast<const Vec3*>(unreadable), kMaxMatchedPoints + 1);
  EXPECT_THAT(error_of([&] { match_points(Points(2), many); }), HasSubstr("past the limit of 200000000"));
  munmap(unreadable, bytes);
}

Points star(std::size_t corners, std::uint32_t seed) {
  Points points = scattered(corners, {0.3, 0, 0}, {1, 0.9, 0}, seed);
  const Mat3 turn = rotation_about({1, 2, 1.0 * seed}, seed);
  for (std::size_t c = 0; c < corners; ++c) {
    const double angle =
        360 * kDegree * (static_cast<double>(c) + points[c].y) / static_cast<double>(corners);
    points[c] = turn * (points[c].x * Vec3{std::cos(angle), std::sin(angle), 0});
  }
  return points;
}

TEST(Corners, GoRoundOnceAndInOrderForPolygonsOfAnySize) {
  for (std::uint32_t trial = 0; trial < 200; ++trial) {
    const std::size_t few = trial == 0 ? 3000 : trial == 1 ? 300 : 3 + trial % 7;
    const std::size_t many = trial < 2 ? 2 * few : few + trial % 11;
    const std::vector<Index> images = morph::match_corners(star(many, trial), star(few, 500 + trial));
    std::size_t steps = 0;
    for (std::size_t c = 0; c < many; ++c) {
      const std::size_t step = (images[(c + 1) % many] + few - images[c]) % few;
      ASSERT_LE(step, 1) << trial;
      steps += step;
    }
    EXPECT_EQ(steps, few) << trial;
  }
}

TEST(Corners, LeastSquaresPicksTheMainOnesAndCodexTheRest) {
  // A square with two more corners on one side, against a larger square that starts elsewhere.
  const Points many{{0, 0}, {0.2, 0}, {0.9, 0}, {1, 0}, {1, 1}, {0, 1}};
  EXPECT_THAT(morph::match_corners(many, {{5, 5, 1}, {-5, 5, 1}, {-5, -5, 1}, {5, -5, 1}}),
              ElementsAre(2, 2, 3, 3, 0, 1));
}

}  // namespace
}  // namespace pliant::test
