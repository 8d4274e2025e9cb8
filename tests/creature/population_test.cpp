#include "examples/drawings.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using Points = std::vector<Vec3>;

Points positions_of(Population& population) {
  Points positions(population.vertex_count());
  population.apply(std::array{0.0}, frame_of(positions));
  return positions;
}

/// The most that a distance from the first point has changed.
double bending(const Points& now, const Points& rest) {
  double most = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    most = std::max(most, std::abs(norm(now[i] - now[0]) - norm(rest[i] - rest[0])));
  }
  return most;
}

TEST(Creature, ACoiledLineHasJointsAlongItsWholeLength) {
  Drawing::Line spiral(200);
  for (std::size_t i = 0; i < spiral.size(); ++i) {
    const double angle = 0.1 * static_cast<double>(i);
    spiral[i] = (3 + angle) * Vec3{std::cos(angle), std::sin(angle), 0};
  }
  Population population;
  EXPECT_GE(population.joints(population.add(Creature({.strokes = {spiral}}))).size(), 6);
}

PLIANT_ON_EACH_BACKEND(Creatures);

TEST_P(Creatures, StartAtRestAndMoveRigidlyWithABlendOfOne) {
  const Creature fish(examples::fish());
  Population population(execution());
  population.set_target(population.add(fish, {.blend = 1}), {-3, 1, 2});
  const Points rest = fish.mesh().positions;
  EXPECT_LT(distance(positions_of(population), rest), 1e-6);
  population.advance(2.5);
  EXPECT_GT(distance(positions_of(population), rest), 0.5);
  EXPECT_LT(bending(positions_of(population), rest), 1e-5);
}

TEST_P(Creatures, ASoftTailLagsThenSettlesAtTheTarget) {
  const Creature fish(examples::fish());
  const Vec3 target{0.5, 0.3, 3};
  Population population(execution());
  for (const double blend : {0.05, 1.0}) {
    population.set_target(population.add(fish, {.blend = blend}), target);
  }
  const Vec3 tail_at_rest = population.joints(0).back() - population.joints(0)[0];
  const auto turned = [&](Population::Id id) {
    return dot(normalized(population.joints(id).back() - population.joints(id)[0]), normalized(tail_at_rest));
  };
  population.advance(1.2);
  EXPECT_GT(turned(0), turned(1) + 0.02);
  population.advance(30);
  EXPECT_LT(distance(population.joints(0), population.joints(1)), 1e-4);
  EXPECT_LT(norm(population.joints(0)[0] - target), 0.2);
}

TEST_P(Creatures, AHundredThousandStepsStayBounded) {
  const Creature fish(examples::fish());
  Population population(execution());
  const std::array<Vec3, 3> round{{{2, 0, 0}, {0, 3, 1}, {-1, -1, -2}}};
  for (const Swimmer& swimmer : {Swimmer{}, Swimmer{.speed = 2, .blend = 0}}) {
    population.set_path(population.add(fish, swimmer), round, true);
  }
  const Points rest = population.joints(0);
  for (int part = 0; part < 100; ++part) {
    const Points before = population.joints(0);
    population.advance(1000.0 / kCreatureStepsPerSecond);
    ASSERT_LT(distance(positions_of(population), Points(population.vertex_count())), 10);
    ASSERT_LT(bending(population.joints(0), rest), 0.25);
    ASSERT_GT(distance(population.joints(0), before), 0);
  }
}

TEST_P(Creatures, AnyFrameRateGivesTheSamePath) {
  const auto after_a_second = [](int fps) {
    Population population(execution());
    stock_lake(population, std::array{examples::fish()}, Kit(), {.count = 2});
    for (int frame = 0; frame < fps; ++frame) population.advance(1.0 / fps);
    return positions_of(population);
  };
  for (const int fps : {24, 25}) EXPECT_EQ(distance(after_a_second(fps), after_a_second(60)), 0);
}

TEST_P(Creatures, OthersComeAndGoWithoutChangingABit) {
  const Creature fish(examples::fish());
  const Creature dragon(examples::fish(), Kit(built_in_parts(BuiltInKit::kDragon)));
  Population alone(execution());
  Population crowd(execution());
  const Population::Id first = crowd.add(dragon);
  for (Population* population : {&alone, &crowd}) {
    population->set_target(population->add(fish), {3, 0, 1});
    population->advance(0.5);
  }
  crowd.remove(first);
  crowd.add(dragon);
  for (Population* population : {&alone, &crowd}) population->advance(0.5);
  const Points all = positions_of(crowd);
  EXPECT_EQ(distance(std::span(all).first(fish.vertex_count()), positions_of(alone)), 0);
  EXPECT_THAT(crowd.ids(), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { crowd.remove(first); }), HasSubstr("no creature 0"));

  std::vector<float> floats(3 * all.size());
  crowd.apply(std::array{0.0}, frame_of(floats));
  for (std::size_t i = 0; i < floats.size(); ++i) {
    ASSERT_NEAR(floats[i], all[i / 3][static_cast<int>(i % 3)], 1e-6);
  }
  for (const Population::Id id : crowd.ids()) crowd.remove(id);
  crowd.advance(1);
  EXPECT_THAT(positions_of(crowd), ElementsAre());
}

}  // namespace
}  // namespace pliant::test
