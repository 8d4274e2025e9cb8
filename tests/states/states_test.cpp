#include <queue>
#include <set>

#include "examples/graphs.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using Length = std::pair<double, std::size_t>;
constexpr Length kFar{1e300, 0};

/// The least cost, and then the fewest transitions, to each state.
std::vector<Length> dijkstra(const GraphDescription& graph, Index from) {
  std::vector<Length> best(graph.states.size(), kFar);
  std::priority_queue<std::pair<Length, Index>, std::vector<std::pair<Length, Index>>, std::greater<>> queue;
  for (queue.emplace(Length{0, 0}, from); !queue.empty();) {
    const auto [length, state] = queue.top();
    queue.pop();
    if (best[state] != kFar) continue;
    best[state] = length;
    for (const Transition& t : graph.transitions) {
      if (t.from == state) queue.emplace(Length{length.first + t.cost, length.second + 1}, t.to);
    }
  }
  return best;
}

Length length_of(const GraphDescription& graph, const std::vector<Index>& route) {
  double sum = 0;
  for (std::size_t i = 1; i < route.size(); ++i) {
    double least = kFar.first;
    for (const Transition& t : graph.transitions) {
      least = t.from == route[i - 1] && t.to == route[i] ? std::min(least, t.cost) : least;
    }
    sum += least;
  }
  return {sum, route.size() - 1};
}

/// One vertex, which state s holds at x = s. Input "go" leads from 0 to each of the others.
GraphDescription fan(Index states) {
  GraphDescription graph{.mesh = {.positions = {{}}}};
  for (Index s = 0; s < states; ++s) {
    graph.states.push_back(
        {.name = std::to_string(s), .clip = frames_of({{.positions = {{1.0 * s, 0, 0}}}})});
    if (s > 0) graph.transitions.push_back({0, s, "go", s == 1 ? 2.0 : 1.0});
  }
  return graph;
}

PLIANT_ON_EACH_BACKEND(States);

TEST_P(States, RoutesAreAsShortAsDijkstrasAndTheSameOnEachBackend) {
  for (const Index size : {1U, 31U, 65U, 68U, 140U}) {
    GraphDescription description = examples::random_graph(size, 1 + size % 3, size % 4 + 1, size);
    // These routes do not fit in 32 bits.
    if (size == 31 || size == 68) description.transitions[0].cost = 1e8;
    const StateGraph graph(description, execution());
    const StateGraph reference(description, {.backend = Backend::kReference});
    for (Index from = 0; from < size; ++from) {
      const std::vector<Length> best = dijkstra(description, from);
      for (Index to = 0; to < size; ++to) {
        ASSERT_EQ(graph.reaches(from, to), best[to] != kFar);
        if (best[to] == kFar) continue;
        ASSERT_EQ(length_of(description, graph.route(from, to)), best[to]);
        ASSERT_EQ(graph.route(from, to), reference.route(from, to));
      }
    }
  }
}

TEST_P(States, ARouteMayBeFarLongerThanAnyOfItsTransitions) {
  GraphDescription ring = examples::random_graph(70, 0, 0, 1);
  for (Index s = 0; s < 70; ++s) ring.transitions.push_back({s, (s + 1) % 70, "", 1e6 + s});
  const StateGraph graph(ring, execution());
  for (Index to = 1; to < 70; ++to) ASSERT_EQ(graph.route(0, to).size(), to + 1);
}

TEST_P(States, AnInputPicksTheCheapestThenTheEarliestOrByItsSeed) {
  const StateGraph graph(fan(4), execution());
  const auto choices = [&](std::optional<std::uint32_t> seed) {
    Crowd crowd(graph, 60, {.seed = seed}, execution());
    crowd.send_inputs(std::vector<Index>(60, graph.input("go")));
    std::vector<Index> states(60);
    for (std::size_t a = 0; a < 60; ++a) states[a] = crowd.status(a).layers[0].state;
    return states;
  };
  EXPECT_THAT(choices({}), ::testing::Each(2));
  const std::vector<Index> random = choices(1);
  EXPECT_THAT(std::set(random.begin(), random.end()), ElementsAre(1, 2, 3));
  EXPECT_EQ(choices(1), random);
  EXPECT_NE(choices(2), random);
}

TEST_P(States, AnAgentRefusesAGoalThatItCannotReachAndCarriesOn) {
  Crowd crowd(StateGraph(fan(3)), 2, {}, execution());
  crowd.set_goals({{kNoIndex, 1}});
  EXPECT_THAT(error_of([&] { crowd.set_goals({{2, 2}}); }),
              HasSubstr("agent 1: the graph: there is no route from '1' to '2'"));
  crowd.advance(0.125);
  std::vector<Vec3> positions(2);
  crowd.apply(pliant::frames_of(positions, 1));
  EXPECT_THAT(positions, ElementsAre(Vec3{1, 0, 0}, Vec3{0.5, 0, 0}));
}

TEST_P(States, NoInterruptionMakesAJump) {
  GraphDescription description = fan(6);
  description.transitions.clear();
  for (Index pair = 0; pair < 36; ++pair) {
    description.transitions.push_back({.from = pair / 6, .to = pair % 6, .fade = 0.5});
  }
  Crowd crowd(StateGraph(description), 1, {}, execution());
  std::mt19937 random(1);
  std::array<Vec3, 1> before{};
  std::size_t most_layers = 0;
  for (int frame = 0; frame < 600; ++frame) {
    if (frame < 500 && random() % 4 == 0) crowd.set_goals({{static_cast<Index>(random() % 6)}});
    if (frame == 500) crowd.set_goals({{3}});
    std::array<Vec3, 1> now{};
    crowd.apply(pliant::frames_of(now, 1));
    ASSERT_NEAR(now[0].x, before[0].x, 1e-5);
    crowd.advance(1.0 / 60);
    crowd.apply(pliant::frames_of(before, 1));
    // The clips are at most 5 apart, and a fade takes 30 frames.
    ASSERT_LE(std::abs(now[0].x - before[0].x), 5.0 / 30 + 1e-5);
    most_layers = std::max(most_layers, crowd.status(0).layers.size());
  }
  EXPECT_EQ(most_layers, 4);
  EXPECT_EQ(before[0].x, 3);
}

}  // namespace
}  // namespace pliant::test
