#include "core/similarity.hpp"
#include "examples/drawings.hpp"
#include "examples/lattices.hpp"
#include "examples/shapes.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

PLIANT_ON_EACH_BACKEND(Avoidance);

/// Of the means of their joints.
double least_distance(Population& population) {
  std::vector<Vec3> centres;
  for (const Population::Id id : population.ids()) centres.push_back(centroid(population.joints(id)));
  double least = 1e9;
  for (std::size_t i = 0; i < centres.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) least = std::min(least, norm(centres[i] - centres[j]));
  }
  return least;
}

TEST_P(Avoidance, KeepsApartThoseThatAreCalledToOnePlace) {
  const Creature fish(examples::fish());
  for (const bool avoid : {false, true}) {
    Population population(execution());
    population.set_avoidance(avoid);
    for (const Vec3& place : examples::scattered(8, {-3, -1, -2}, {-1, 1, 2}, 5)) {
      population.set_target(population.add(fish, {.position = place, .speed = 1}), {1, 0, 0});
    }
    population.advance(2);
    double least = 1e9;
    for (int look = 0; look < 20; ++look) {
      population.advance(0.25);
      least = std::min(least, least_distance(population));
    }
    EXPECT_EQ(least > 0.6, avoid) << least;
    for (const Population::Id id : population.ids()) {
      EXPECT_LT(norm(population.joints(id)[0] - Vec3{1, 0, 0}), 2.5);
    }
  }
}

TEST_P(Avoidance, PartsTwoInOnePlaceAndLeavesALoneOneAsItWas) {
  const Creature fish(examples::fish());
  std::array<std::vector<Vec3>, 2> lone;
  for (const bool avoid : {false, true}) {
    Population population(execution());
    population.set_avoidance(avoid);
    population.add(fish);
    population.add(fish);
    population.set_target(population.add(fish, {.position = {1e6, 0, 0}}), {2e6, 0, 0});
    population.advance(2);
    EXPECT_NEAR(least_distance(population), avoid ? 1.1 : 0, 0.03);
    lone.at(avoid ? 1 : 0) = population.joints(2);
  }
  EXPECT_EQ(lone[0], lone[1]);
}

TEST_P(Avoidance, DoesNotDependOnHowTimeIsCutOrOnThreads) {
  std::array<std::vector<Vec3>, 2> ends;
  for (const int pieces : {1, 7}) {
    Population population({.backend = GetParam(), .threads = pieces == 1 ? 1U : 2U});
    stock_lake(population, std::array{examples::fish()}, Kit(),
               {.count = GetParam() == Backend::kCpu ? 600U : 9U, .avoid = true});
    for (int piece = 0; piece < pieces; ++piece) population.advance(0.35 / pieces);
    for (const Population::Id id : population.ids()) ends.at(pieces / 7).push_back(population.joints(id)[0]);
  }
  EXPECT_EQ(ends[0], ends[1]);
}

TEST(Grid, FindsWhatTheReferenceDoesInACrowd) {
  std::array<std::vector<Vec3>, 2> ends;
  const Creature fish(examples::fish());
  for (const Backend backend : {Backend::kReference, Backend::kCpu}) {
    Population population({backend});
    population.set_avoidance(true);
    for (const Vec3& place : examples::scattered(400, {-4, -4, -4}, {4, 4, 4}, 1)) {
      population.add(fish, {.position = place, .size = 1.2 + 0.2 * place.y});
    }
    population.advance(0.1);
    for (const Population::Id id : population.ids()) {
      ends.at(backend == Backend::kCpu ? 1 : 0).push_back(population.joints(id)[0]);
    }
  }
  EXPECT_LT(distance(ends[0], ends[1]), 1e-5);
}

}  // namespace
}  // namespace pliant::test
