#include <algorithm>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/graphs.hpp"
#include "examples/shapes.hpp"

namespace pliant::checks {
namespace {

constexpr Execution kReference{.backend = Backend::kReference};

/// The second state of each route, or −1, as a point.
Animation first_hops(const GraphDescription& description, const Execution& execution) {
  const StateGraph graph(description, execution);
  const auto count = static_cast<Index>(description.states.size());
  Animation hops(std::size_t{count} * count, 1);
  for (Index pair = 0; pair < count * count; ++pair) {
    const Index from = pair / count;
    const Index to = pair % count;
    hops.frame(0)[pair].x = graph.reaches(from, to) ? graph.route(from, to)[from == to ? 0 : 1] : -1.0;
  }
  return hops;
}

Animation routes(const Execution& execution) {
  return first_hops(examples::random_graph(67, 2, 3, 1), execution);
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

/// A crowd that is sent goals and inputs faster than its fades end.
Crowd jostled(const StateGraph& graph, std::size_t agents, const Execution& execution) {
  Crowd crowd(graph, agents, {.seed = 5}, execution);
  std::mt19937 random(3);
  std::vector<Index> values(crowd.size());
  for (int round = 0; round < 24; ++round) {
    const bool inputs = round % 3 == 1;
    for (Index& value : values) {
      value = random() % 4 == 0 ? kNoIndex : static_cast<Index>(random() % (inputs ? 3 : 9));
    }
    inputs ? crowd.send_inputs(values) : round % 3 == 0 ? crowd.set_goals(values) : crowd.revisit(values);
    crowd.advance(round % 8 == 4 ? 0.9 : 0.07 * (round % 2));
  }
  return crowd;
}

Animation poses(const Execution& execution) {
  Animation frames(stage().description().mesh.vertex_count(), 33);
  jostled(stage(), 33, execution).read(frames.positions());
  return frames;
}

double device_buffer_error(const Execution& execution) {
  const Animation expected = poses(kReference);
  const DevicePoints result(std::vector<Vec3>(expected.positions().size()), execution);
  jostled(stage(), 33, execution)
      .read({result.data(), expected.frame_count(), expected.vertex_count()}, nullptr);
  return relative_distance(result.read(), expected.positions(), 1);
}

/// A frame is all the routes of the graph.
Timer time_routes(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [settings, graph = examples::random_graph(static_cast<Index>(settings.states), 20, 100, 1)](
             const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && settings.states > 500) return Timing{};
    return Timing{
        .frames = 1,
        .seconds = fastest(trial.repeats, [&] { std::ignore = StateGraph(graph, execution); }),
        .error = relative_distance(routes(execution).positions(), routes(kReference).positions(), 1),
        .work = {.operations = 2 * std::pow(static_cast<double>(settings.states), 3)}};
  };
}

/// Spreads the agents over the graph and over the frames by random inputs. The last orders are goals among
/// the first `goals` states, or inputs again if that is 0.
void scatter(Crowd& crowd, Index goals, std::mt19937& random) {
  constexpr std::size_t kTurns = 15;
  std::vector<Index> values(crowd.size());
  for (std::size_t f = 0; f < 3 * kTurns; ++f) {
    const bool last = f >= 2 * kTurns;
    const bool routed = last && goals > 0;
    std::fill(values.begin(), values.end(), kNoIndex);
    for (std::size_t a = f % kTurns; a < values.size(); a += kTurns) {
      values[a] = last ? static_cast<Index>(random() % (routed ? goals : 3)) : 0;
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
  GraphDescription description = examples::random_graph(count, 20, 100, 1);
  for (const Transition& transition : description.transitions) {
    description.states[transition.from].next = transition.to;
  }
  return [=, graph = StateGraph(description, {.backend = Backend::kCpu})](const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && settings.agents > 10'000) return Timing{};
    Crowd crowd(graph, settings.agents, {.seed = 1}, execution);
    std::mt19937 random(1);
    const auto play = [&](std::size_t frames) {
      for (std::size_t f = 0; f < frames; ++f) crowd.advance(1.0 / 60);
      std::ignore = crowd.status(0);
    };
    double seconds = 1e9;
    for (int run = 0; run < trial.repeats; ++run) {
      scatter(crowd, routed ? count : 0, random);
      play(0);
      seconds = std::min(seconds, fastest(1, [&] { play(kFrames); }));
    }
    return Timing{.frames = kFrames,
                  .seconds = seconds,
                  .error = relative_distance(poses(execution).positions(), poses(kReference).positions(), 1),
                  .work = {.bytes = 8.0 * static_cast<double>(settings.agents)}};
  };
}

/// A frame is the vertices of a crowd, as floats. Its mesh has 1,000, and its agents are in every kind of
/// fade.
Timer time_poses(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [agents = settings.posed_agents, graph = stage(1000)](const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && agents > 10'000) return Timing{};
    Crowd crowd = jostled(graph, agents, execution);
    const std::size_t vertices = graph.description().mesh.vertex_count();
    std::vector<float> positions(3 * agents * vertices);
    crowd.read(positions);
    Timing timing{.frames = 1,
                  .seconds = fastest(trial.repeats, [&] { crowd.read(positions); }),
                  .error = relative_distance(poses(execution).positions(), poses(kReference).positions(), 1),
                  .work = {.bytes = static_cast<double>(positions.size() * sizeof(float))}};
    if (execution.backend != Backend::kCuda) return timing;
    const DevicePoints result(agents * vertices, execution);
    timing.resident_seconds =
        fastest(trial.repeats, [&] { crowd.read({result.data(), agents, vertices}, nullptr); });
    timing.error = std::max(timing.error, device_buffer_error(execution));
    return timing;
  };
}

}  // namespace

std::vector<Check> state_checks() {
  return {against_reference("closure and routes", 0, 1, routes),
          against_reference("a crowd's poses", 1e-5, 1, poses),
          {"a crowd in a device buffer", 1e-5, device_buffer_error, true, true}};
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
      {.name = "routes", .prepare = time_routes, .size = &BenchSettings::states, .smallest = 40},
      crowd("crowd", true),
      crowd("plain-crowd", false),
      {.name = "crowd-poses", .prepare = time_poses, .size = &BenchSettings::posed_agents, .smallest = 300}};
}

}  // namespace pliant::checks
