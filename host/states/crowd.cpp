#include <algorithm>

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "device/frames.hpp"
#include "files/text.hpp"
#include "states/plan.hpp"

namespace pliant {

using kernels::CrowdOrders;

namespace {

/// A crowd cannot change its backend, and does not know where its poses will go. They are taken to stay on
/// the device, so a crowd gets the CPU only if it is too small to repay a GPU's launches.
Workload endless_workload(std::size_t agents, std::size_t vertices) {
  const double bytes = static_cast<double>(agents) * (8 + 12 * static_cast<double>(vertices));
  return {.frames = Workload::kEndless,
          .bytes = bytes,
          .launches = 20,
          .device_bytes = static_cast<double>(agents * sizeof(kernels::Agent))};
}

}  // namespace

class Crowd::Run {
 public:
  Run(std::shared_ptr<const states::Plan> its_plan, std::size_t agents, const CrowdOptions& options,
      const Execution& execution)
      : plan(std::move(its_plan)),
        count(agents),
        device(execution, endless_workload(agents, plan->tables.vertex_count)),
        engine(device.crowd_engine(plan->tables)),
        seed_(options.seed) {
    if (count == 0 || count > kMaxAgents) fail("a crowd has 1 to {} agents, not {}", kMaxAgents, count);
    const Index start = options.start.value_or(plan->description.initial);
    plan->check_state(start);
    engine->start(count, start);
    engine->step(0);
  }

  void order(CrowdOrders::Kind kind, std::span<const Index> values, std::size_t first) {
    const GraphDescription& graph = plan->description;
    if (first > count || values.size() > count - first) {
      fail("the crowd has {}, and got entries up to agent {}", counted(count, "agent"),
           first + values.size() - 1);
    }
    const std::size_t limit = kind == CrowdOrders::kInput ? plan->inputs.size() : graph.states.size();
    for (const Index value : values) {
      if (value != kNoIndex && value >= limit) {
        fail("{}: there is no {} {}", graph.name, kind == CrowdOrders::kInput ? "input" : "state", value);
      }
    }
    refusals_.assign(values.begin(), values.end());
    engine->order({kind, first, now, seed_.has_value(), seed_.value_or(0)}, refusals_);
    engine->step(now);
    const auto refusal =
        std::find_if(refusals_.begin(), refusals_.end(), [](Index state) { return state != kNoIndex; });
    if (refusal == refusals_.end()) return;
    const std::size_t i = refusal - refusals_.begin();
    const auto explain = [&] {
      if (kind != CrowdOrders::kInput) plan->fail_route(*refusal, values[i]);
      fail("{}: {} has no transition for the input {}", graph.name, io::excerpt(graph.states[*refusal].name),
           io::excerpt(plan->inputs[values[i]]));
    };
    count == 1 ? explain() : blaming(fmt::format("agent {}", first + i), explain);
  }

  void advance(double seconds) {
    if (!(seconds >= 0 && seconds <= states::kLongest)) {
      fail("a crowd advances by 0 to 1e6 seconds at a time, not {}", seconds);
    }
    // What rounding takes from one step, it gives to a later one.
    const kernels::Tick ticks = states::to_ticks(owed_ + seconds);
    owed_ += seconds - states::to_seconds(ticks);
    engine->step(now += std::max<kernels::Tick>(ticks, 0));
  }

  void pose(FrameView poses, CudaStream stream) {
    const std::size_t vertices = plan->tables.vertex_count;
    if (vertices == 0) fail("{}: it has no mesh or clip to play", plan->description.name);
    if (poses.points() != count * vertices) {
      fail("the crowd has {} of {}, but there is room for {} coordinates", counted(count, "agent"),
           counted_vertices(vertices), 3 * poses.points());
    }
    check_frames("the output", poses, poses.frames, poses.vertices);
    if (!device.must_move_for(poses.place)) return engine->pose(now, kernels::points_of(poses), stream);
    const Execution gpu = choose_backend(device.on_cuda(), {}).execution;
    engine->pose(now, kernels::points_of(staged_.resize(poses.frames, poses.vertices)), nullptr);
    copy_frames(staged_.view(), poses, gpu.device, stream);
  }

  std::shared_ptr<const states::Plan> plan;
  std::size_t count;
  Device device;
  std::unique_ptr<kernels::CrowdEngine> engine;
  kernels::Tick now = 0;

 private:
  std::optional<std::uint32_t> seed_;
  double owed_ = 0;
  std::vector<Index> refusals_;
  FrameBuffer staged_;
};

Crowd::Crowd(const StateGraph& graph, std::size_t agents, const CrowdOptions& options,
             const Execution& execution)
    : run_(std::make_unique<Run>(graph.plan_, agents, options, execution)) {}
Crowd::Crowd(Crowd&&) noexcept = default;
Crowd& Crowd::operator=(Crowd&&) noexcept = default;
Crowd::~Crowd() = default;

const Execution& Crowd::execution() const { return run_->device.execution(); }
std::size_t Crowd::size() const { return run_->count; }
void Crowd::set_goals(std::span<const Index> goals, std::size_t first) {
  run_->order(CrowdOrders::kGoal, goals, first);
}
void Crowd::send_inputs(std::span<const Index> inputs, std::size_t first) {
  run_->order(CrowdOrders::kInput, inputs, first);
}
void Crowd::revisit(std::span<const Index> goals, std::size_t first) {
  run_->order(CrowdOrders::kRevisit, goals, first);
}
void Crowd::advance(double seconds) { run_->advance(seconds); }

AgentStatus Crowd::status(std::size_t agent) {
  if (agent >= size()) fail("the crowd has no agent {}", agent);
  const kernels::Agent found = run_->engine->agent(agent);
  const kernels::Tick played = run_->now - found.entered;
  const double arrived = played >= found.fade ? 1 : static_cast<double>(played) / found.fade;
  AgentStatus status{{{found.state, states::to_seconds(played), arrived}}, found.goal != kNoIndex};
  for (Index k = found.fading_count; arrived < 1 && k-- > 0;) {
    const auto& [entered, state, share] = found.fading[k];
    status.layers.push_back({state, states::to_seconds(run_->now - entered), (1 - arrived) * share});
  }
  return status;
}

double Crowd::speed(std::size_t agent) {
  double sum = 0;
  for (const Layer& layer : status(agent).layers) {
    sum += layer.weight * run_->plan->description.states[layer.state].speed;
  }
  return sum;
}

void Crowd::apply(FrameView poses, CudaStream stream) { run_->pose(poses, stream); }

}  // namespace pliant
