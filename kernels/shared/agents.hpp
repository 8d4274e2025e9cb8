#pragma once

#include <algorithm>

#include "crowd.hpp"

// One agent's orders, transitions and pose, for the CPU and CUDA. The pointers are to the backend's own
// memory.

namespace pliant::kernels::fast {

/// Two frames of a clip, and their weights in a pose.
struct ClipSample {
  const float* earlier;
  const float* later;
  float earlier_weight;
  float later_weight;
};

struct CrowdView {
  const StateRecord* states;
  const EdgeRecord* edges;
  const Hop* hops;
  const float* points;
  std::size_t state_count;
  std::size_t vertex_count;
  Vec3 centre;
  Agent* agents;
  /// Apart from the agents, as it is all that a step reads of most.
  Tick* due;

  constexpr void start(std::size_t a, Index state) const {
    agents[a] = {.state = state, .edge = states[state].next_edge};
    schedule(a, 0);
  }

  /// Returns `kNoIndex`, or the agent's state if it cannot follow.
  [[nodiscard]] constexpr Index order(const CrowdOrders& orders, std::size_t a, Index value) const {
    if (value == kNoIndex) return kNoIndex;
    Agent& agent = agents[a];
    const bool there = orders.kind == CrowdOrders::kGoal && value == agent.state;
    const Index edge = there                                ? states[value].next_edge
                       : orders.kind == CrowdOrders::kInput ? answer(orders, a, value)
                                                            : hop(agent.state, value);
    if (edge == kNoIndex && !there) return agent.state;
    agent.goal = there ? kNoIndex : orders.kind == CrowdOrders::kInput ? edges[edge].to : value;
    agent.edge = edge;
    schedule(a, !there && agent.fading_count < kMostFading
                    ? orders.now
                    : std::max(orders.now, agent.entered + agent.fade));
    return kNoIndex;
  }

  constexpr void step(std::size_t a, Tick now) const {
    while (due[a] <= now) {
      Agent& agent = agents[a];
      const EdgeRecord& edge = edges[agent.edge];
      const float arrived = progress(agent, due[a]);
      if (due[a] >= agent.entered + agent.fade) agent.fading_count = 0;
      for (Index k = 0; k < agent.fading_count; ++k) agent.fading[k].share *= 1 - arrived;
      if (arrived > 0) agent.fading[agent.fading_count++] = {agent.entered, agent.state, arrived};
      agent.entered = due[a];
      agent.state = edge.to;
      agent.fade = edge.fade;
      if (agent.goal == edge.to) agent.goal = kNoIndex;
      agent.edge = agent.goal == kNoIndex ? states[edge.to].next_edge : hop(edge.to, agent.goal);
      schedule(a, agent.entered + agent.fade);
    }
  }

  [[nodiscard]] constexpr Index layer_count(std::size_t a, Tick now) const {
    return now >= agents[a].entered + agents[a].fade ? 1 : 1 + agents[a].fading_count;
  }

  /// Layer 0 is the current state.
  [[nodiscard]] constexpr ClipSample sample(std::size_t a, Index layer, Tick now) const {
    const Agent& agent = agents[a];
    const float weight =
        layer == 0 ? progress(agent, now) : (1 - progress(agent, now)) * agent.fading[layer - 1].share;
    const StateRecord& state = states[layer == 0 ? agent.state : agent.fading[layer - 1].state];
    const Tick played = now - (layer == 0 ? agent.entered : agent.fading[layer - 1].entered);
    const Tick ticks = std::max<Tick>(state.ticks, 1);
    const Tick scaled =
        state.loop ? played % ticks * state.frames : std::min(played, ticks) * (state.frames - 1);
    const float later = weight * (static_cast<float>(scaled % ticks) / static_cast<float>(ticks));
    const float* const first = points + 3 * vertex_count * state.first_frame;
    return {first + 3 * vertex_count * (scaled / ticks),
            first + 3 * vertex_count * ((scaled / ticks + 1) % state.frames), weight - later, later};
  }

 private:
  static constexpr float progress(const Agent& agent, Tick now) {
    return now >= agent.entered + agent.fade
               ? 1
               : static_cast<float>(now - agent.entered) / static_cast<float>(agent.fade);
  }

  [[nodiscard]] constexpr Index hop(Index state, Index goal) const {
    const Hop next = hops[state * state_count + goal];
    return next == kNoHop ? kNoIndex : states[state].first_edge + next;
  }

  [[nodiscard]] constexpr Index answer(const CrowdOrders& orders, std::size_t a, Index input) const {
    const StateRecord& state = states[agents[a].state];
    Index count = 0;
    Index best = kNoIndex;
    for (Index e = state.first_edge; e < state.end_edge; ++e) {
      if (edges[e].input == input && (count++ == 0 || edges[e].cost < edges[best].cost)) best = e;
    }
    if (!orders.random || count == 0) return best;
    Index skip = draw(orders.seed, a, agents[a].draws++, count);
    for (best = state.first_edge; edges[best].input != input || skip-- > 0;) ++best;
    return best;
  }

  /// An agent with no goal leaves only at its clip's end.
  constexpr void schedule(std::size_t a, Tick earliest) const {
    const Agent& agent = agents[a];
    const StateRecord& state = states[agent.state];
    if (agent.edge == kNoIndex) {
      due[a] = kNever;
    } else if (state.ticks == 0 || (agent.goal != kNoIndex && !edges[agent.edge].wait)) {
      due[a] = earliest;
    } else {
      const Tick played = std::max<Tick>(earliest - agent.entered, state.ticks);
      due[a] = agent.entered + (state.loop ? (played + state.ticks - 1) / state.ticks * state.ticks : played);
    }
  }
};

/// `place(vector)` gives the address at which the backend has that vector's elements.
template <class Place>
CrowdView view_of(const CrowdTables& tables, Place place, Agent* agents, Tick* due) {
  return {place(tables.states),
          place(tables.edges),
          place(tables.hops),
          place(tables.points),
          tables.states.size(),
          tables.vertex_count,
          tables.centre,
          agents,
          due};
}

}  // namespace pliant::kernels::fast
