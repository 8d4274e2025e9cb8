// Many agents on one script. A few leads play it, each a little out of step, and the others repeat a lead.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "device/frames.hpp"
#include "mesh/bounds.hpp"
#include "mesh/merge.hpp"
#include "states/plan.hpp"

namespace pliant {
namespace {

using kernels::Tick;
using states::to_seconds;
using states::to_ticks;

constexpr std::size_t kMostLeads = 32;
/// The longest that an agent waits before it follows its script, in seconds.
constexpr double kLongestDelay = 1;
/// Between neighbours, over an agent's width or length.
constexpr double kSpacing = 1.5;

/// Evenly spread over [0, 1) for any run of `i`, and 0 at first. Each `step` gives another order.
double scattered(std::size_t i, double step) { return std::fmod(static_cast<double>(i) * step, 1); }

/// How fast a clip moves its character: zero unless it ends much as it began, somewhere else.
Vec3 velocity_of(const State& state) {
  const std::size_t frames = state.clip.frame_count();
  if (frames < 2) return {};
  const std::span<const Vec3> first = state.clip.frame(0);
  const std::span<const Vec3> last = state.clip.frame(frames - 1);
  const Vec3 drift = centroid(last) - centroid(first);
  double squares = 0;
  for (std::size_t v = 0; v < first.size(); ++v) squares += std::pow(norm(last[v] - first[v] - drift), 2);
  const double change = std::sqrt(squares / static_cast<double>(first.size()));
  if (norm(drift) <= std::max(2 * change, 1e-3 * diagonal(first))) return {};
  return state.fps / static_cast<double>(frames - 1) * drift;
}

/// The script, begun after `seconds` in its first state.
Script delayed(Script script, double seconds) {
  if (seconds == 0) return script;
  if (!script.events.empty() && !script.events[0].time) script.events[0].time = 0;
  for (Script::Event& event : script.events) {
    if (event.time) *event.time += seconds;
  }
  if (script.duration) *script.duration += seconds;
  return script;
}

}  // namespace

struct CrowdPlayer::Run {
  struct Lead {
    Player poses;
    /// The same on the host, where it is looked at every tick.
    Player steps;
    /// How long it had played when the crowd's clock started.
    Tick head_start;
    Tick tick = head_start;
    Vec3 travel{};
  };

  /// Takes the travel out of the clips, so that they loop and fade on the spot.
  GraphDescription on_the_spot(GraphDescription graph, double size) {
    for (State& state : graph.states) {
      const Vec3 own = velocity_of(state);
      for (std::size_t f = 0; own != Vec3{} && f < state.clip.frame_count(); ++f) {
        for (Vec3& p : state.clip.frame(f)) p -= static_cast<double>(f) / state.fps * own;
      }
      velocities.push_back(own != Vec3{} ? own : Vec3{0, 0, state.speed * size});
      ends.push_back(own != Vec3{} && !state.loop ? states::length_of(state) : HUGE_VAL);
    }
    return graph;
  }

  void travel_to(Lead& lead, Tick end) const {
    for (; lead.tick < end; ++lead.tick) {
      for (const auto& [state, seconds, weight] : lead.steps.seek(to_seconds(lead.tick)).status(0).layers) {
        if (seconds < ends[state]) lead.travel += weight * to_seconds(1) * velocities[state];
      }
    }
  }

  /// For each state: its velocity, and how long that lasts.
  std::vector<Vec3> velocities;
  std::vector<double> ends;
  std::vector<Lead> leads;
  Instances instances;
  double duration = 0;
};

CrowdPlayer::CrowdPlayer(const StateGraph& graph, const Script& script, std::size_t count,
                         const Execution& execution)
    : run_(std::make_unique<Run>()) {
  const GraphDescription& given = graph.description();
  const std::size_t vertices = given.mesh.vertex_count();
  if (vertices == 0) fail("{}: it has no mesh or clip to play", given.name);
  if (count == 0 || count > kMaxVertices / vertices) {
    fail("{}: a crowd with {} each has 1 to {} agents, not {}", given.name, counted_vertices(vertices),
         kMaxVertices / vertices, count);
  }
  Bounds bounds;
  bounds.add(given.mesh.positions);
  const Vec3 sides = bounds.size();
  const double size = std::max({sides.x, sides.y, sides.z});
  const StateGraph still(run_->on_the_spot(given, size), execution);
  const Player first(graph, script, execution);
  const State& start = given.states[script.start.empty() ? given.initial : graph.state(script.start)];
  // One that leaves its first state of its own accord cannot wait there.
  const bool waits = start.loop && !start.next;

  for (std::size_t l = 0; l < std::min(count, kMostLeads); ++l) {
    const Tick head_start = to_ticks(waits ? states::length_of(start) * scattered(l, std::numbers::phi) : 0);
    const Tick delay = to_ticks(waits ? kLongestDelay * scattered(l, std::numbers::sqrt2) : 0);
    Script own = delayed(script, to_seconds(head_start + delay));
    if (own.seed) *own.seed += static_cast<std::uint32_t>(l);
    blaming(fmt::format("agent {}", l), [&] {
      run_->leads.push_back({{still, own, execution}, {still, own, {Backend::kCpu, 1}}, head_start});
    });
    run_->duration = std::max(run_->duration, run_->leads[l].poses.duration() - to_seconds(head_start));
  }
  if (script.duration || script.events.empty()) run_->duration = first.duration();

  run_->instances.shapes = {given.mesh};
  const auto columns = static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count))));
  const double spacing = kSpacing * std::max({sides.x, sides.z, size / 4});
  for (std::size_t a = 0; a < count; ++a) {
    const std::size_t row = a / columns;
    const Vec3 place{static_cast<double>(a % columns) + static_cast<double>(row % 2) / 2, 0,
                     -static_cast<double>(row)};
    run_->instances.members.push_back({0,
                                       {.translation = spacing * place},
                                       fmt::format("agent_{}", a),
                                       a < kMostLeads ? kNoIndex : static_cast<Index>(a % kMostLeads)});
  }
}

CrowdPlayer::CrowdPlayer(CrowdPlayer&&) noexcept = default;
CrowdPlayer& CrowdPlayer::operator=(CrowdPlayer&&) noexcept = default;
CrowdPlayer::~CrowdPlayer() = default;

double CrowdPlayer::duration() const { return run_->duration; }
const std::vector<Index>& CrowdPlayer::sequence() const { return run_->leads[0].poses.sequence(); }
const Instances& CrowdPlayer::instances() const { return run_->instances; }

std::size_t CrowdPlayer::chunk_frames() const {
  return std::max<std::size_t>(run_->leads[0].poses.chunk_frames() / run_->instances.members.size(), 1);
}

Mesh CrowdPlayer::mesh() const {
  const Mesh& shape = run_->instances.shapes[0];
  Mesh all{.name = "the crowd"};
  Mesh placed = shape;
  for (const Instances::Member& member : run_->instances.members) {
    std::ranges::transform(shape.positions, placed.positions.begin(), member.placement);
    append(all, placed, member.name);
  }
  return all;
}

void CrowdPlayer::apply(std::span<const double> times, FrameView frames, const ApplyOptions& options) {
  const std::vector<Instances::Member>& members = run_->instances.members;
  const std::size_t vertices = run_->instances.shapes[0].vertex_count();
  check_frames("the output", frames, times.size(), members.size() * vertices);
  Animation pose(vertices, 1);
  Animation all(frames.vertices, 1);
  for (std::size_t f = 0; f < times.size(); ++f) {
    for (std::size_t l = 0; l < run_->leads.size(); ++l) {
      Run::Lead& lead = run_->leads[l];
      const double time = times[f] + to_seconds(lead.head_start);
      lead.poses.apply({&time, 1}, pose.view(), {.verifier = l == 0 ? options.verifier : nullptr});
      run_->travel_to(lead, to_ticks(time));
      for (std::size_t a = l; a < members.size(); a += kMostLeads) {
        const Vec3 offset = members[a].placement.translation + lead.travel;
        std::ranges::transform(pose.frame(0), all.frame(0).subspan(a * vertices).begin(),
                               [&](const Vec3& p) { return p + offset; });
      }
    }
    copy_frames(all.view(), frames.slice(f), run_->leads[0].poses.execution().device, options.stream);
  }
}

}  // namespace pliant
