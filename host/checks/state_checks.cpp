#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <queue>
#include <tuple>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/graphs.hpp"
#include "examples/shapes.hpp"

namespace pliant::checks {
namespace {

constexpr Execution kReference{.backend = Backend::kReference};

/// The second state of a route, the first for one that stays where it is, or `kNoIndex`.
Index next_state(const StateGraph& graph, Index from, Index to) {
  return graph.reaches(from, to) ? graph.route(from, to)[from == to ? 0 : 1] : kNoIndex;
}

/// Each route's next state, as a point.
Animation routes(const Execution& execution) {
  constexpr Index kStates = 67;
  const StateGraph graph(examples::random_graph(kStates, 2, 3, 1), execution);
  Animation hops(std::size_t{kStates} * kStates, 1);
  for (Index pair = 0; pair < kStates * kStates; ++pair) {
    hops.frame(0)[pair].x = next_state(graph, pair / kStates, pair % kStates);
  }
  return hops;
}

/// Every kind of state and transition, with a ring through them all.
StateGraph stage(std::size_t vertices = 100) {
  GraphDescription graph = examples::random_graph(9, 6, 3, 2);
  graph.mesh = examples::lumpy_torus(vertices);
  for (Index s = 0; s < 9; ++s) {
    graph.states[s] = {
        .name = graph.states[s].name, .clip = examples::wobble(graph.mesh, s), .fps = 25, .loop = s % 2 == 0};
    if (s % 4 == 1) graph.states[s].next = (s + 1) % 9;
    graph.transitions.push_back({s, (s + 1) % 9});
  }
  for (std::size_t t = 0; t < graph.transitions.size(); ++t) {
    graph.transitions[t].fade = 0.1 * static_cast<double>(t % 5);
    graph.transitions[t].wait = t % 4 == 0;
  }
  return StateGraph(graph, kReference);
}

/// Sends a crowd on the stage goals and inputs faster than its fades end.
void jostle(auto& crowd, Form form = Form::kFull) {
  std::mt19937 random(3);
  std::vector<Index> values(crowd.size());
  for (int round = 0; round < (form == Form::kShort ? 8 : 24); ++round) {
    const bool inputs = round % 3 == 1;
    for (Index& value : values) {
      value = random() % 4 == 0 ? kNoIndex : static_cast<Index>(random() % (inputs ? 3 : 9));
    }
    inputs ? crowd.send_inputs(values) : round % 3 == 0 ? crowd.set_goals(values) : crowd.revisit(values);
    crowd.advance(round % 8 == 4 ? 0.9 : 0.07 * (round % 2));
  }
}

Crowd jostled(const Execution& execution, Form form) {
  Crowd crowd(stage(), 33, {.seed = 5}, execution);
  jostle(crowd, form);
  return crowd;
}

Animation poses(const Execution& execution, Form form) {
  Crowd crowd = jostled(execution, form);
  Animation frames(stage().description().mesh.vertex_count(), crowd.size());
  crowd.apply(frames.view());
  return frames;
}

double device_buffer_error(const Execution& execution, Form form) {
  const Animation expected = poses(kReference, form);
  const DevicePoints result(expected.positions().size(), execution);
  jostled(execution, form).apply(result.frames(expected.vertex_count()));
  return relative_distance(result.read(), expected.positions(), 1);
}

/// The state that follows each on its best route to `goal`, or `kNoIndex`: Dijkstra's algorithm, backwards.
/// Costs have to be whole numbers, so that ties are exact.
std::vector<Index> next_states(const GraphDescription& graph, Index goal) {
  std::vector<std::vector<const Transition*>> arriving(graph.states.size());
  for (const Transition& transition : graph.transitions) arriving[transition.to].push_back(&transition);
  // Cost, transitions, the next state and the state itself: routes are ranked by the first three in turn.
  using Way = std::tuple<double, Index, Index, Index>;
  std::priority_queue<Way, std::vector<Way>, std::greater<>> open;
  open.emplace(0, 0, goal, goal);
  std::vector<Index> next(graph.states.size(), kNoIndex);
  while (!open.empty()) {
    const auto [cost, hops, via, state] = open.top();
    open.pop();
    if (next[state] != kNoIndex) continue;
    next[state] = via;
    for (const Transition* in : arriving[state]) open.emplace(cost + in->cost, hops + 1, state, in->from);
  }
  return next;
}

/// The share of wrong routes, among those from every state to a sample of goals.
double route_error(const StateGraph& graph) {
  constexpr std::size_t kCheckedGoals = 32;
  const std::size_t count = graph.description().states.size();
  const std::vector<std::size_t> goals = spread(count, kCheckedGoals);
  double wrong = 0;
  for (const std::size_t goal : goals) {
    const std::vector<Index> expected = next_states(graph.description(), static_cast<Index>(goal));
    for (Index from = 0; from < count; ++from) {
      if (next_state(graph, from, static_cast<Index>(goal)) != expected[from]) ++wrong;
    }
  }
  return wrong / static_cast<double>(count * goals.size());
}

/// A frame is all the routes of the graph.
Timer time_routes(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [settings, graph = examples::random_graph(static_cast<Index>(settings.states), 20, 100, 1)](
             const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && settings.states > 500) return Timing{};
    std::optional<StateGraph> found;
    return Timing{.frames = 1,
                  .seconds = fastest(trial.repeats, [&] { found.emplace(graph, execution); }),
                  .error = route_error(found.value()),
                  .work = {.operations = 2 * std::pow(static_cast<double>(settings.states), 3)}};
  };
}

/// A crowd, and a sample of its agents that gets the same orders on the reference. Neither has a seed, since
/// an agent's draws depend on its place in the crowd.
struct ShadowedCrowd {
  ShadowedCrowd(const StateGraph& graph, std::size_t agents, const Execution& execution)
      : sample(spread(agents, 256)),
        whole(graph, agents, {}, execution),
        shadow(graph, sample.size(), {}, kReference) {}

  [[nodiscard]] std::size_t size() const { return whole.size(); }
  void set_goals(std::span<const Index> values) { give(&Crowd::set_goals, values); }
  void send_inputs(std::span<const Index> values) { give(&Crowd::send_inputs, values); }
  void revisit(std::span<const Index> values) { give(&Crowd::revisit, values); }
  void advance(double seconds) {
    whole.advance(seconds);
    shadow.advance(seconds);
  }

  void give(void (Crowd::*order)(std::span<const Index>, std::size_t), std::span<const Index> values) {
    std::vector<Index> sampled(sample.size());
    std::ranges::transform(sample, sampled.begin(), [&](std::size_t agent) { return values[agent]; });
    (whole.*order)(values, 0);
    (shadow.*order)(sampled, 0);
  }

  /// The largest difference in a layer's state, seconds or weight.
  double status_error() {
    const auto points_of = [](const AgentStatus& status) {
      std::vector<Vec3> points{{status.travelling ? 1.0 : 0.0, 0, 0}};
      for (const auto [state, seconds, weight] : status.layers) {
        points.push_back({static_cast<double>(state), seconds, weight});
      }
      return points;
    };
    double largest = 0;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      largest = std::max(
          largest, relative_distance(points_of(whole.status(sample[i])), points_of(shadow.status(i)), 1));
    }
    return largest;
  }

  /// `pose(agent)` gives the `vertices` points of one of the whole crowd.
  double pose_error(std::size_t vertices, const auto& pose) {
    Animation expected(vertices, sample.size());
    shadow.apply(expected.view());
    double largest = 0;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      largest = std::max(largest, relative_distance(pose(sample[i]), expected.frame(i), 1));
    }
    return largest;
  }

  std::vector<std::size_t> sample;
  Crowd whole;
  Crowd shadow;
};

/// Each state of a timed crowd's graph has this many transitions, each with an input of its own.
constexpr Index kFanOut = 20;

/// Spreads the agents over the graph and over the frames by random inputs. The last orders are goals among
/// the first `goals` states, or inputs again if that is 0.
void scatter(ShadowedCrowd& crowd, Index goals, std::mt19937& random) {
  constexpr std::size_t kTurns = 15;
  std::vector<Index> values(crowd.size());
  for (std::size_t f = 0; f < 3 * kTurns; ++f) {
    const bool routed = f >= 2 * kTurns && goals > 0;
    std::fill(values.begin(), values.end(), kNoIndex);
    for (std::size_t a = f % kTurns; a < values.size(); a += kTurns) {
      values[a] = static_cast<Index>(random() % (routed ? goals : kFanOut));
    }
    routed ? crowd.set_goals(values) : crowd.send_inputs(values);
    crowd.advance(1.0 / 60);
  }
}

/// A frame is a sixtieth of a second, and every agent takes a transition in each fifteenth. `routed` agents
/// look it up on their way to a far goal; the others are a plain state machine, and take their state's next.
Timer time_crowd(const BenchSettings& settings, bool routed) {
  constexpr std::size_t kFrames = 30;
  const auto count = static_cast<Index>(settings.states);
  GraphDescription description = examples::random_graph(count, kFanOut, 100, 1);
  for (std::size_t t = 0; t < description.transitions.size(); ++t) {
    Transition& transition = description.transitions[t];
    transition.input = std::to_string(t % kFanOut);
    description.states[transition.from].next = transition.to;
  }
  return [=, graph = StateGraph(description, {.backend = Backend::kCpu})](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    if (reference && settings.agents > 10'000) return Timing{};
    ShadowedCrowd crowd(graph, settings.agents, trial.execution);
    std::mt19937 random(1);
    // Asking for a status waits for the device.
    const auto play = [&](std::size_t frames) {
      for (std::size_t f = 0; f < frames; ++f) crowd.whole.advance(1.0 / 60);
      std::ignore = crowd.whole.status(0);
    };
    Timing timing{.frames = kFrames,
                  .seconds = std::numeric_limits<double>::infinity(),
                  .work = {.bytes = 8.0 * static_cast<double>(settings.agents)}};
    for (int run = 0; run < trial.repeats; ++run) {
      scatter(crowd, routed ? count : 0, random);
      play(0);
      timing.seconds = std::min(timing.seconds, fastest(1, [&] { play(kFrames); }));
      crowd.shadow.advance(kFrames / 60.0);
      if (!reference) timing.error = std::max(timing.error.value_or(0), crowd.status_error());
    }
    return timing;
  };
}

/// A frame is the vertices of a crowd, as floats. Its mesh has 1,000, and its agents are in every kind of
/// fade.
Timer time_poses(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [agents = settings.posed_agents, graph = stage(1000)](const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && agents > 10'000) return Timing{};
    ShadowedCrowd crowd(graph, agents, execution);
    jostle(crowd);
    const std::size_t vertices = graph.description().mesh.vertex_count();
    std::vector<float> positions(3 * agents * vertices);
    // The first run allocates. Its poses are wiped, so that they cannot pass for those of the timed runs.
    crowd.whole.apply(frames_of(positions, vertices));
    std::ranges::fill(positions, 0.0F);
    Timing timing{
        .frames = 1,
        .seconds = fastest(trial.repeats, [&] { crowd.whole.apply(frames_of(positions, vertices)); }),
        .work = {.bytes = static_cast<double>(positions.size() * sizeof(float))}};
    if (execution.backend == Backend::kReference) return timing;
    timing.error = crowd.pose_error(vertices, [&](std::size_t agent) {
      return widened(std::span(positions).subspan(3 * agent * vertices, 3 * vertices));
    });
    if (execution.backend != Backend::kCuda) return timing;

    const DevicePoints result(agents * vertices, execution);
    timing.resident_seconds = fastest(trial.repeats, [&] { crowd.whole.apply(result.frames(vertices)); });
    timing.error = std::max(*timing.error, crowd.pose_error(vertices, [&](std::size_t agent) {
      return result.read(agent * vertices, vertices);
    }));
    return timing;
  };
}

}  // namespace

std::vector<Check> state_checks(Form form) {
  return {
      against_reference("closure and routes", 0, 1, routes),
      against_reference("a crowd's poses", 1e-5, 1, [form](const Execution& e) { return poses(e, form); }),
      {"a crowd in a device buffer", 1e-5,
       [form](const Execution& e) { return device_buffer_error(e, form); }, true, true}};
}

std::vector<BenchJob> state_jobs() {
  const auto crowd = [](const char* name, bool routed) {
    return BenchJob{
        .name = name,
        .prepare = [routed](const Mesh&, const BenchSettings& s) { return time_crowd(s, routed); },
        .size = &BenchSettings::agents,
        .smallest = 10'000};
  };
  return {
      {.name = "routes",
       .prepare = time_routes,
       .tolerance = 0,
       .size = &BenchSettings::states,
       .smallest = 40},
      crowd("crowd", true),
      crowd("plain-crowd", false),
      {.name = "crowd-poses", .prepare = time_poses, .size = &BenchSettings::posed_agents, .smallest = 300}};
}

}  // namespace pliant::checks
