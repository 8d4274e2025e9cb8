#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/io.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

// State graphs that find their own transitions (Narashiman and Mala). See docs/states.md.

namespace pliant::states {
struct Plan;
}

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxStates = 4096;
inline constexpr std::size_t kMaxTransitions = 4'000'000;
inline constexpr std::size_t kMaxAgents = 100'000'000;
/// Times are whole ticks, so that every backend and frame rate takes a transition at the same moment.
inline constexpr int kTicksPerSecond = 600;

struct State {
  std::string name{};
  /// Empty for a state that shows the mesh at rest.
  Animation clip{};
  double fps = kDefaultFps;
  bool loop = true;
  bool accepting = false;
  /// Where it goes at its clip's end, when it has no goal. There must be a transition to it.
  std::optional<Index> next{};
  /// For a creature that the graph drives, or a crowd's agent whose clip stays on the spot, in its sizes a
  /// second.
  double speed = 0;
};

/// Several from one state with one input make the graph non-deterministic.
struct Transition {
  Index from = 0;
  Index to = 0;
  /// Empty for one that only routes take.
  std::string input{};
  double cost = 1;
  /// Seconds of cross-fade.
  double fade = 0.25;
  /// Whether it starts at the end of the clip, or at once.
  bool wait = false;
};

struct GraphDescription {
  /// What messages call this graph.
  std::string name{};
  std::vector<State> states{};
  std::vector<Transition> transitions{};
  Index initial = 0;
  /// The faces that the clips share. Needed only to play them.
  Mesh mesh{};
  /// The files that the graph names.
  std::vector<std::filesystem::path> files{};
};

GraphDescription read_graph(const std::filesystem::path& path);

/// Of finding all the routes between this many states.
Workload routing_workload(std::size_t states);

/// A graph with its closure and all its routes. Immutable, cheap to copy, and can be shared between threads.
class StateGraph {
 public:
  explicit StateGraph(GraphDescription description, const Execution& execution = {});

  [[nodiscard]] const GraphDescription& description() const;
  /// Both throw `InputError` for a name that the graph lacks.
  [[nodiscard]] Index state(std::string_view name) const;
  [[nodiscard]] Index input(std::string_view name) const;

  [[nodiscard]] bool reaches(Index from, Index to) const;
  /// The states passed through, with both ends: the cheapest way, then the one with the fewest transitions,
  /// then the one through the earliest states. Throws `InputError` if there is none.
  [[nodiscard]] std::vector<Index> route(Index from, Index to) const;
  /// Whether some way through these inputs leads from the initial state to an accepting one.
  [[nodiscard]] bool accepts(std::span<const Index> inputs) const;

  /// States that the initial one does not reach, and dead ends that are not accepting.
  [[nodiscard]] Notes problems() const;
  /// For Graphviz.
  [[nodiscard]] std::string dot() const;

 private:
  friend class Crowd;
  std::shared_ptr<const states::Plan> plan_;
};

/// A state's clip, and its share of an agent's pose.
struct Layer {
  Index state = 0;
  double seconds = 0;
  double weight = 1;
};

struct AgentStatus {
  /// The current state first, and then those that it is fading from.
  std::vector<Layer> layers{};
  /// Whether it is on its way to a goal, or to where an input sends it.
  bool travelling = false;
};

struct CrowdOptions {
  /// The graph's initial state by default.
  std::optional<Index> start{};
  /// If set, an input with several next states picks one at random. Else it picks the cheapest, then the
  /// earliest.
  std::optional<std::uint32_t> seed{};
};

/// Agents that play one graph. One thread uses it at a time.
class Crowd {
 public:
  Crowd(const StateGraph& graph, std::size_t agents, const CrowdOptions& options = {},
        const Execution& execution = {});
  Crowd(Crowd&&) noexcept;
  Crowd& operator=(Crowd&&) noexcept;
  ~Crowd();

  /// With the backend in use, which does not change. `Backend::kAuto` gives a small crowd the CPU.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  [[nodiscard]] std::size_t size() const;

  /// Each gives an entry to the agents from `first` on; `kNoIndex` passes one over. An agent that cannot
  /// follow its entry carries on as it was, and once the others have theirs, an `InputError` names the first
  /// such.
  void set_goals(std::span<const Index> goals, std::size_t first = 0);
  void send_inputs(std::span<const Index> inputs, std::size_t first = 0);
  /// As `set_goals`, but an agent that is in its goal leaves it and comes back by the cheapest way.
  void revisit(std::span<const Index> goals, std::size_t first = 0);

  void advance(double seconds);

  [[nodiscard]] AgentStatus status(std::size_t agent);
  /// The blend of its states' speeds, for `Population::set_speed`.
  [[nodiscard]] double speed(std::size_t agent);

  /// Fills a frame for each agent with its present pose, in the mesh's own space. Work on a device follows
  /// what `stream` holds, and is complete on return.
  void apply(FrameView poses, CudaStream stream = nullptr);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

struct Script {
  struct Event {
    /// Without one, it comes when the goal before it is reached and has played its clip once.
    std::optional<double> time{};
    /// One of the two is not empty.
    std::string goal{};
    std::string input{};
  };

  /// What messages call this script.
  std::string name{};
  std::vector<Event> events{};
  /// The graph's initial state, if empty.
  std::string start{};
  std::optional<std::uint32_t> seed{};
  /// By default, until the last event's state has played its clip once.
  std::optional<double> duration{};
};

Script read_script(const std::filesystem::path& path);

/// One agent that follows a script. One thread uses it at a time.
class Player {
 public:
  /// Rehearses the script, so that any event that cannot be followed is an `InputError` here.
  Player(const StateGraph& graph, const Script& script, const Execution& execution = {});

  [[nodiscard]] double duration() const { return duration_; }
  /// The states that it passes through in that time.
  [[nodiscard]] const std::vector<Index>& sequence() const { return sequence_; }

  /// Plays on to this second, which must not lie before the last. Returns the agent, as a crowd of one.
  Crowd& seek(double time);
  /// Plays on to each of these rising times, and fills a frame with the pose there. A verifier finds the
  /// graph's routes again too.
  void apply(std::span<const double> times, FrameView frames, const ApplyOptions& options = {});

  [[nodiscard]] const Execution& execution() const { return crowd_.execution(); }
  /// How many times to pass at once within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;

 private:
  struct Cue {
    std::int64_t tick;
    void (Crowd::*give)(std::span<const Index>, std::size_t);
    Index value;
  };

  StateGraph graph_;
  Script script_;
  Crowd crowd_;
  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<Player> twin_;
  std::vector<Cue> cues_;
  std::size_t next_cue_ = 0;
  std::int64_t tick_ = 0;
  double duration_ = 0;
  std::vector<Index> sequence_;
};

/// Agents that stand in rows and follow one script, each a little out of step with its neighbours. They
/// travel with their clips, or else at their states' speeds along +z. One thread uses it at a time.
class CrowdPlayer {
 public:
  CrowdPlayer(const StateGraph& graph, const Script& script, std::size_t count,
              const Execution& execution = {});
  CrowdPlayer(CrowdPlayer&&) noexcept;
  CrowdPlayer& operator=(CrowdPlayer&&) noexcept;
  ~CrowdPlayer();

  /// Until the last agent has finished, unless the script gives one.
  [[nodiscard]] double duration() const;
  /// The states that the first agent passes through.
  [[nodiscard]] const std::vector<Index>& sequence() const;
  /// Everyone's faces, at rest where each starts; and the same as copies of one shape.
  [[nodiscard]] Mesh mesh() const;
  [[nodiscard]] const Instances& instances() const;

  /// Plays on to each of these rising times, and fills a frame with everyone's vertices. A verifier checks
  /// the first agent.
  void apply(std::span<const double> times, FrameView frames, const ApplyOptions& options = {});
  [[nodiscard]] std::size_t chunk_frames() const;

 private:
  struct Run;
  std::unique_ptr<Run> run_;
};

}  // namespace pliant
#pragma GCC visibility pop
