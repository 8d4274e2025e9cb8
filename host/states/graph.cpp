// Checks a state graph, compiles it, and answers questions about it.

#include <algorithm>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "files/text.hpp"
#include "mesh/bounds.hpp"
#include "states/plan.hpp"

namespace pliant {
namespace states {
namespace {

using io::excerpt;

void check_clip(const State& state, const GraphDescription& graph) {
  if (!(state.fps > 0 && length_of(state) <= kLongest)) {
    fail("its frame rate must lie above 0, and its clip last at most {:g} s", kLongest);
  }
  if (!(state.speed >= 0 && state.speed <= 20)) fail("its speed must lie between 0 and 20");
  if (state.clip.frame_count() > 0 && state.clip.vertex_count() != graph.mesh.vertex_count()) {
    fail("its clip has {}, but {} has {}", counted_vertices(state.clip.vertex_count()),
         graph.mesh.name.empty() ? "the mesh" : graph.mesh.name, graph.mesh.vertex_count());
  }
  const std::span<const Vec3> points = state.clip.positions();
  if (!std::all_of(points.begin(), points.end(), [](const Vec3& p) { return dot(p, p) < 1e60; })) {
    fail("its clip has a point that is NaN or far too large");
  }
}

void add_clips(const GraphDescription& graph, kernels::CrowdTables& tables) {
  Bounds bounds;
  bounds.add(graph.mesh.positions);
  tables.centre = bounds.centre();
  tables.vertex_count = graph.mesh.vertex_count();
  const auto add = [&](std::span<const Vec3> points) {
    for (const Vec3& p : points) {
      for (int a = 0; a < 3; ++a) tables.points.push_back(static_cast<float>(p[a] - tables.centre[a]));
    }
  };
  // Frame 0 is the mesh at rest, for the states that have no clip.
  add(graph.mesh.positions);
  Index next = 1;
  for (const State& state : graph.states) {
    const auto frames = static_cast<Index>(state.clip.frame_count());
    tables.states.push_back({frames == 0 ? 0 : next, std::max(frames, 1U),
                             static_cast<Index>(to_ticks(length_of(state))), state.loop, 0, 0, kNoIndex});
    add(state.clip.positions());
    next += frames;
  }
}

/// Fills the edges, and returns them with whole weights.
kernels::WeightedGraph add_edges(Plan& plan) {
  const GraphDescription& graph = plan.description;
  std::vector<Transition> sorted = graph.transitions;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Transition& a, const Transition& b) {
    return std::pair(a.from, a.to) < std::pair(b.from, b.to);
  });
  std::set<std::string> inputs;
  double dearest = 0;
  for (const Transition& transition : sorted) {
    if (!transition.input.empty()) inputs.insert(transition.input);
    dearest = std::max(dearest, transition.cost);
  }
  plan.inputs.assign(inputs.begin(), inputs.end());
  // A power of ten keeps decimal costs exact. 4,096 costs below 2²⁹, above 12 bits of hops, fit in a double.
  const double scale = dearest > 1e-200 ? std::pow(10.0, std::floor(std::log10(0x1p29 / dearest))) : 1;

  kernels::WeightedGraph weighted;
  auto transition = sorted.begin();
  for (Index s = 0; s < graph.states.size(); ++s) {
    kernels::StateRecord& state = plan.tables.states[s];
    state.first_edge = static_cast<Index>(weighted.edges.size());
    for (; transition != sorted.end() && transition->from == s; ++transition) {
      const auto& [from, to, input, cost, fade, wait] = *transition;
      if (state.next_edge == kNoIndex && graph.states[s].next == to) {
        state.next_edge = static_cast<Index>(weighted.edges.size());
      }
      const auto symbol = static_cast<Index>(std::lower_bound(plan.inputs.begin(), plan.inputs.end(), input) -
                                             plan.inputs.begin());
      plan.tables.edges.push_back({cost, to, input.empty() ? kNoIndex : symbol,
                                   static_cast<Index>(std::max<kernels::Tick>(to_ticks(fade), 1)), wait});
      weighted.edges.push_back({std::round(cost * scale) * kMaxStates + 1, to});
    }
    weighted.offsets.push_back(state.end_edge = static_cast<Index>(weighted.edges.size()));
    const std::string name = excerpt(graph.states[s].name);
    if (state.end_edge - state.first_edge >= kernels::kNoHop) {
      fail("{} has more than the limit of {} transitions", name, kernels::kNoHop - 1);
    }
    if (graph.states[s].next && state.next_edge == kNoIndex) {
      fail("{} has a next state, but no transition to it", name);
    }
  }
  return weighted;
}

std::string dot_string(std::string_view text) {
  std::string escaped = "\"";
  for (const char c : io::one_line(io::to_utf8(text))) {
    escaped += c == '&' ? "&amp;" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return escaped + '"';
}

}  // namespace

void check(const GraphDescription& graph) {
  const std::size_t count = graph.states.size();
  if (count == 0 || count > kMaxStates) {
    fail("there are {} states; the limits are 1 and {}", count, kMaxStates);
  }
  if (graph.transitions.size() > kMaxTransitions) {
    fail("the transitions are past the limit of {}", kMaxTransitions);
  }
  if (graph.initial >= count) fail("the initial state is out of range");
  if (!graph.mesh.positions.empty()) validate(graph.mesh);
  std::set<std::string_view> names;
  for (const State& state : graph.states) {
    if (state.name.empty() || state.name != io::one_line(state.name)) {
      fail("state {} needs a name, on one line", &state - graph.states.data());
    }
    if (!names.insert(state.name).second) fail("two states are named {}", excerpt(state.name));
    blaming("the state " + excerpt(state.name), [&] { check_clip(state, graph); });
  }
  for (const auto& [from, to, input, cost, fade, wait] : graph.transitions) {
    if (std::max(from, to) >= count) fail("a transition from state {} to {} is out of range", from, to);
    if (cost >= 0 && cost < 1e200 && fade >= 0 && fade <= kLongest) continue;
    fail(
        "the transition from {} to {} has a cost of {} and a fade of {}; neither may be negative, or far too "
        "large",
        excerpt(graph.states[from].name), excerpt(graph.states[to].name), cost, fade);
  }
}

void Plan::check_state(Index state) const {
  if (state >= description.states.size()) fail("{}: there is no state {}", description.name, state);
}

void Plan::fail_route(Index from, Index to) const {
  fail("{}: there is no route from {} {}to {}", description.name, excerpt(description.states[from].name),
       from == to ? "back " : "", excerpt(description.states[to].name));
}

}  // namespace states

Workload routing_workload(std::size_t states) {
  const auto n = static_cast<double>(states);
  return {.operations = 2 * n * n * n,
          .bytes = n * n * n,
          .bus_bytes = 3 * n * n,
          .launches = n / 10,
          .device_bytes = 12 * n * n};
}

StateGraph::StateGraph(GraphDescription description, const Execution& execution) {
  const auto plan = std::make_shared<states::Plan>();
  GraphDescription& graph = plan->description = std::move(description);
  if (graph.name.empty()) graph.name = "the graph";
  kernels::Routes routes = blaming(graph.name, [&] {
    states::check(graph);
    states::add_clips(graph, plan->tables);
    return Device(execution, routing_workload(graph.states.size())).find_routes(states::add_edges(*plan));
  });
  plan->closure = std::move(routes.closure);
  plan->tables.hops = std::move(routes.hops);
  for (Index s = 0; s < graph.states.size(); ++s) plan->state_of[graph.states[s].name] = s;
  plan_ = plan;
}

const GraphDescription& StateGraph::description() const { return plan_->description; }

Index StateGraph::state(std::string_view name) const {
  const auto found = plan_->state_of.find(name);
  if (found == plan_->state_of.end()) fail("{}: no state is named {}", description().name, io::excerpt(name));
  return found->second;
}

Index StateGraph::input(std::string_view name) const {
  const auto found = std::lower_bound(plan_->inputs.begin(), plan_->inputs.end(), name);
  if (found == plan_->inputs.end() || *found != name) {
    fail("{}: no transition has the input {}", description().name, io::excerpt(name));
  }
  return static_cast<Index>(found - plan_->inputs.begin());
}

bool StateGraph::reaches(Index from, Index to) const {
  plan_->check_state(std::max(from, to));
  return (plan_->closure[from * kernels::closure_words(description().states.size()) + to / 64] >> to % 64 &
          1U) != 0;
}

std::vector<Index> StateGraph::route(Index from, Index to) const {
  if (!reaches(from, to)) plan_->fail_route(from, to);
  const kernels::CrowdTables& tables = plan_->tables;
  std::vector<Index> passed{from};
  for (Index at = from; at != to; passed.push_back(at)) {
    const kernels::StateRecord& state = tables.states[at];
    const Index edge = state.first_edge + tables.hops[at * tables.states.size() + to];
    // A faulty device's hops must not lead out of the table, or round for ever.
    if (edge >= state.end_edge || passed.size() == tables.states.size()) {
      fail<Error>("{}: the backend found a route that does not arrive", description().name);
    }
    at = tables.edges[edge].to;
  }
  return passed;
}

bool StateGraph::accepts(std::span<const Index> inputs) const {
  std::set<Index> now{description().initial};
  for (const Index input : inputs) {
    for (const Index state : std::exchange(now, {})) {
      for (Index e = plan_->tables.states[state].first_edge; e < plan_->tables.states[state].end_edge; ++e) {
        if (input != kNoIndex && plan_->tables.edges[e].input == input) now.insert(plan_->tables.edges[e].to);
      }
    }
  }
  return std::any_of(now.begin(), now.end(),
                     [&](Index state) { return description().states[state].accepting; });
}

Notes StateGraph::problems() const {
  const GraphDescription& graph = description();
  Notes notes;
  for (Index s = 0; s < graph.states.size(); ++s) {
    const std::string name = io::excerpt(graph.states[s].name);
    if (!reaches(graph.initial, s)) {
      notes.emplace_back(
          fmt::format("{} cannot be reached from {}", name, io::excerpt(graph.states[graph.initial].name)));
    }
    const kernels::StateRecord& state = plan_->tables.states[s];
    const auto edges = std::span(plan_->tables.edges).first(state.end_edge).subspan(state.first_edge);
    if (!graph.states[s].accepting &&
        std::all_of(edges.begin(), edges.end(),
                    [&](const kernels::EdgeRecord& edge) { return edge.to == s; })) {
      notes.emplace_back(fmt::format("{} is a dead end", name));
    }
  }
  return notes;
}

std::string StateGraph::dot() const {
  const GraphDescription& graph = description();
  std::string text = fmt::format("digraph {{\n  start [shape=point];\n  start -> s{};\n", graph.initial);
  for (std::size_t s = 0; s < graph.states.size(); ++s) {
    text += fmt::format("  s{} [label={}{}];\n", s, states::dot_string(graph.states[s].name),
                        graph.states[s].accepting ? ", peripheries=2" : "");
  }
  for (const Transition& transition : graph.transitions) {
    const std::string label =
        transition.input + (transition.cost == 1 ? "" : fmt::format(" ({:g})", transition.cost));
    text += fmt::format("  s{} -> s{} [label={}];\n", transition.from, transition.to,
                        states::dot_string(io::trimmed(label)));
  }
  return text + "}\n";
}

}  // namespace pliant
