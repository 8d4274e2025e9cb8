// Agents on a state graph, one tick at a time.

#include "../crowd.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pliant::kernels::reference {
namespace {

class Engine final : public CrowdEngine {
 public:
  explicit Engine(const CrowdTables& tables) : tables_(tables) {}

  void start(std::size_t count, Index state) override {
    agents_.assign(count, {.state = state, .edge = tables_.states[state].next_edge});
    interrupting_.assign(count, false);
  }

  void order(const CrowdOrders& orders, std::span<Index> values) override {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Index value = std::exchange(values[i], kNoIndex);
      Agent& agent = agents_[orders.first + i];
      if (value == kNoIndex) continue;
      const bool there = orders.kind == CrowdOrders::kGoal && value == agent.state;
      const Index edge = orders.kind == CrowdOrders::kInput ? answer(orders, orders.first + i, value)
                                                            : hop(agent.state, value);
      if (edge == kNoIndex && !there) {
        values[i] = agent.state;
        continue;
      }
      agent.goal = there ? kNoIndex : orders.kind == CrowdOrders::kInput ? tables_.edges[edge].to : value;
      agent.edge = there ? tables_.states[agent.state].next_edge : edge;
      interrupting_[orders.first + i] = !there && agent.fading_count < kMostFading;
    }
  }

  /// The present tick is looked at again, as an order may have come since.
  void step(Tick now) override {
    for (std::size_t a = 0; a < agents_.size(); ++a) {
      for (Tick tick = tick_; tick <= now && agents_[a].edge != kNoIndex; ++tick) {
        if (!may_leave(agents_[a], tick, interrupting_[a])) continue;
        leave(agents_[a], tick);
        interrupting_[a] = false;
      }
    }
    tick_ = now;
  }

  Agent agent(std::size_t index) override { return agents_[index]; }

  void pose(Tick now, PointsOut positions, CudaStream /*producer*/) override {
    for (std::size_t a = 0; a < agents_.size(); ++a) {
      const Agent& agent = agents_[a];
      const double arrived = progress(agent, now);
      for (std::size_t v = 0; v < tables_.vertex_count; ++v) {
        Vec3 p = arrived * sample(agent.state, now - agent.entered, v);
        for (const auto& [entered, state, share] : std::span(agent.fading).first(agent.fading_count)) {
          p += (1 - arrived) * share * sample(state, now - entered, v);
        }
        positions.set(a * tables_.vertex_count + v, tables_.centre + p);
      }
    }
  }

 private:
  static double progress(const Agent& agent, Tick now) {
    return now >= agent.entered + agent.fade ? 1 : static_cast<double>(now - agent.entered) / agent.fade;
  }

  [[nodiscard]] Index hop(Index state, Index goal) const {
    const Hop next = tables_.hops[state * tables_.states.size() + goal];
    return next == kNoHop ? kNoIndex : tables_.states[state].first_edge + next;
  }

  Index answer(const CrowdOrders& orders, std::size_t a, Index input) {
    const StateRecord& state = tables_.states[agents_[a].state];
    std::vector<Index> choices;
    for (Index e = state.first_edge; e < state.end_edge; ++e) {
      if (tables_.edges[e].input == input) choices.push_back(e);
    }
    if (choices.empty()) return kNoIndex;
    if (orders.random) {
      return choices[draw(orders.seed, a, agents_[a].draws++, static_cast<Index>(choices.size()))];
    }
    return *std::min_element(choices.begin(), choices.end(),
                             [&](Index x, Index y) { return tables_.edges[x].cost < tables_.edges[y].cost; });
  }

  [[nodiscard]] bool may_leave(const Agent& agent, Tick tick, bool interrupting) const {
    const StateRecord& state = tables_.states[agent.state];
    const Tick played = tick - agent.entered;
    const bool at_end =
        state.ticks == 0 || (played >= state.ticks && (!state.loop || played % state.ticks == 0));
    return (interrupting || played >= agent.fade) &&
           (at_end || (!tables_.edges[agent.edge].wait && agent.goal != kNoIndex));
  }

  void leave(Agent& agent, Tick tick) const {
    const double arrived = progress(agent, tick);
    if (arrived == 1) agent.fading_count = 0;
    for (FadingLayer& layer : agent.fading) layer.share = static_cast<float>(layer.share * (1 - arrived));
    if (arrived > 0) {
      agent.fading[agent.fading_count++] = {agent.entered, agent.state, static_cast<float>(arrived)};
    }
    const EdgeRecord& edge = tables_.edges[agent.edge];
    agent.entered = tick;
    agent.state = edge.to;
    agent.fade = edge.fade;
    if (agent.goal == edge.to) agent.goal = kNoIndex;
    agent.edge = agent.goal == kNoIndex ? tables_.states[edge.to].next_edge : hop(edge.to, agent.goal);
  }

  [[nodiscard]] Vec3 sample(Index index, Tick played, std::size_t v) const {
    const StateRecord& state = tables_.states[index];
    const double done = state.ticks == 0 ? 0 : static_cast<double>(played) / state.ticks;
    const double frame =
        state.loop ? std::fmod(done, 1) * state.frames : std::min(done, 1.0) * (state.frames - 1);
    const PointsIn points{.narrow = tables_.points.data()};
    const auto at = [&](double f) {
      return points[(state.first_frame + static_cast<std::size_t>(f) % state.frames) * tables_.vertex_count +
                    v];
    };
    return at(frame) + (frame - std::floor(frame)) * (at(frame + 1) - at(frame));
  }

  const CrowdTables& tables_;
  std::vector<Agent> agents_;
  std::vector<bool> interrupting_;
  Tick tick_ = 0;
};

}  // namespace

std::unique_ptr<CrowdEngine> crowd_engine(const CrowdTables& tables) {
  return std::make_unique<Engine>(tables);
}

}  // namespace pliant::kernels::reference
