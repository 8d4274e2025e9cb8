// A script is rehearsed once, tick by tick, which gives every event a time. Playing it is then plain.

#include <utility>

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "states/plan.hpp"

namespace pliant {
namespace {

using kernels::Tick;
using states::to_seconds;
using states::to_ticks;

constexpr double kLongestScript = 86'400;

std::string name_of(const Script& script) { return script.name.empty() ? "the script" : script.name; }

CrowdOptions options_of(const StateGraph& graph, const Script& script) {
  if (script.start.empty()) return {.seed = script.seed};
  return {blaming(name_of(script) + ": start", [&] { return graph.state(script.start); }), script.seed};
}

Tick checked_ticks(double seconds) {
  if (!(seconds >= 0 && seconds <= kLongestScript)) {
    fail("a time of {:g} s is not between 0 and the limit of {:g}", seconds, kLongestScript);
  }
  return to_ticks(seconds);
}

class Rehearsal {
 public:
  Rehearsal(const StateGraph& graph, const CrowdOptions& options)
      : crowd(graph, 1, options, {.backend = Backend::kCpu, .threads = 1}),
        states_(graph.description().states) {
    look();
  }

  /// Notes a state that has been entered since the last look.
  void look() {
    status_ = crowd.status(0);
    const std::pair visit(status_.layers[0].state, tick - to_ticks(status_.layers[0].seconds));
    if (visits.empty() || visits.back() != visit) visits.push_back(visit);
  }

  void play_to(Tick end) {
    while (tick < end) {
      checked_ticks(to_seconds(++tick));
      crowd.advance(to_seconds(1));
      look();
    }
  }

  /// Until the agent has arrived, faded in, and played its clip once; or leaves that state of its own accord.
  void finish() {
    while (status_.travelling) play_to(tick + 1);
    const auto [state, entered] = visits.back();
    const Tick end = entered + to_ticks(states::length_of(states_[state]));
    // A state with a next one is left at that very tick, and an order has to come before it.
    while (visits.back().second == entered &&
           (tick + (states_[state].next ? 1 : 0) < end || status_.layers.size() > 1)) {
      play_to(tick + 1);
    }
  }

  Crowd crowd;
  Tick tick = 0;
  /// States, and when each was entered.
  std::vector<std::pair<Index, Tick>> visits;

 private:
  const std::vector<State>& states_;
  AgentStatus status_;
};

}  // namespace

Player::Player(const StateGraph& graph, const Script& script, const Execution& execution)
    : graph_(graph), script_(script), crowd_(graph, 1, options_of(graph, script), execution) {
  const std::string name = name_of(script);
  Rehearsal rehearsal(graph, options_of(graph, script));
  for (const Script::Event& event : script.events) {
    blaming(fmt::format("{}: event {}", name, cues_.size()), [&] {
      if (event.goal.empty() == event.input.empty()) fail("it needs a goal or an input, and not both");
      if (event.time && checked_ticks(*event.time) < rehearsal.tick) {
        fail("its time of {:g} s comes before that of the event before it, {:g} s", *event.time,
             to_seconds(rehearsal.tick));
      }
      if (event.time) rehearsal.play_to(to_ticks(*event.time));
      if (!event.time && !cues_.empty()) rehearsal.finish();
      Cue cue{rehearsal.tick, &Crowd::send_inputs, 0};
      // A word that is said twice is signed twice.
      if (event.input.empty()) cue.give = event.time || cues_.empty() ? &Crowd::set_goals : &Crowd::revisit;
      cue.value = event.input.empty() ? graph.state(event.goal) : graph.input(event.input);
      (rehearsal.crowd.*cue.give)({&cue.value, 1}, 0);
      rehearsal.look();
      cues_.push_back(cue);
    });
  }
  blaming(name,
          [&] { script.duration ? rehearsal.play_to(checked_ticks(*script.duration)) : rehearsal.finish(); });
  duration_ = script.duration.value_or(to_seconds(rehearsal.tick));
  for (const auto& [state, entered] : rehearsal.visits) {
    if (entered <= to_ticks(duration_)) sequence_.push_back(state);
  }
}

Crowd& Player::seek(double time) {
  const Tick end = checked_ticks(time);
  if (end < tick_) fail("a player at {:g} s cannot go back to {:g} s", to_seconds(tick_), time);
  const auto play_to = [&](Tick tick) { crowd_.advance(to_seconds(tick - std::exchange(tick_, tick))); };
  for (; next_cue_ < cues_.size() && cues_[next_cue_].tick <= end; ++next_cue_) {
    const Cue& cue = cues_[next_cue_];
    play_to(cue.tick);
    (crowd_.*cue.give)({&cue.value, 1}, 0);
  }
  play_to(end);
  return crowd_;
}

void Player::apply(std::span<const double> times, FrameView frames, const ApplyOptions& options) {
  const Mesh& mesh = graph_.description().mesh;
  check_frames("the output", frames, times.size(), mesh.vertex_count());
  for (std::size_t f = 0; f < times.size(); ++f) {
    check_interrupt();
    seek(times[f]).apply(frames.slice(f), options.stream);
  }
  verify(options.verifier, frames, execution().device, [&](std::size_t f, Animation& expected) {
    const Execution reference = Device::on_reference();
    if (!twin_) {
      twin_ = std::make_unique<Player>(StateGraph(graph_.description(), reference), script_, reference);
    }
    twin_->apply(times.subspan(f, 1), expected.view());
    return Verifier::Standard{graph_.description().name,
                              std::max(diagonal(mesh.positions), diagonal(expected.positions()))};
  });
}

std::size_t Player::chunk_frames() const {
  return Device(execution()).chunk_frames(graph_.description().mesh.vertex_count() * sizeof(Vec3));
}

}  // namespace pliant
