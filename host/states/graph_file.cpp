// State graphs and their scripts.

#include <map>

#include "io/clip.hpp"
#include "states/graph_timing.hpp"
#include "states/plan.hpp"
#include "states/script_json.hpp"

namespace pliant {
namespace {

using io::JsonView;
using Path = std::filesystem::path;

/// Vertices times frames, over all of a graph's clips. Each takes 36 bytes.
constexpr std::size_t kMaxClipPoints = 500'000'000;

double not_negative(const JsonView& json) {
  if (json.number() < 0) json.error("{} is negative, and must be 0 or more", json.number());
  return json.number();
}

/// A string, or each in a list.
std::vector<JsonView> one_or_more(const JsonView& json, const char* key) {
  return json[key].raw().is_array() ? json.list(key) : std::vector{json[key]};
}

class GraphReader {
 public:
  GraphReader(JsonView json, const Path& path, bool with_frames)
      : json_(std::move(json)), files_(path), graph_{path.string()}, with_frames_(with_frames) {}

  GraphDescription run() {
    json_.require_version();
    json_.allow_only({"version", "states", "transitions", "initial", "mesh", "fade", "costs"});
    if (json_["states"].size() > kMaxStates) {
      json_["states"].error("these are past the limit of {}", kMaxStates);
    }
    if (json_.has("mesh")) graph_.mesh = files_.read(json_["mesh"], read_mesh);
    const std::vector<JsonView> states = json_.list("states");
    count_transitions();
    for (const JsonView& state : states) read_state(state);
    for (std::size_t s = 0; s < states.size(); ++s) load_clip(states[s], graph_.states[s], clips_[s]);
    if (!with_frames_) graph_.mesh = {.positions = {Vec3{}}};
    for (std::size_t s = 0; s < states.size(); ++s) {
      if (states[s].has("next")) graph_.states[s].next = index_of(states[s]["next"]);
    }
    if (json_.has("initial")) graph_.initial = index_of(json_["initial"]);
    if (json_.has("fade")) fade_ = not_negative(json_["fade"]);
    clip_costs_ = json_.has("costs") && json_["costs"].choice<bool>({{"unit", false}, {"clips", true}});
    for (const JsonView& transition : json_.list("transitions")) read_transition(transition);
    graph_.files = files_.paths();
    blaming(graph_.name, [&] { states::check(graph_); });
    return std::move(graph_);
  }

 private:
  /// A state's clip, before its frames are read.
  struct ClipFile {
    Path path;
    std::size_t frames = 0;
  };

  void load_clip(const JsonView& json, State& state, const ClipFile& clip) {
    if (clip.frames == 0) return;
    state.clip = with_frames_
                     ? blaming(json["clip"].place(),
                               [&] { return io::read_clip(clip.path, json, "take", graph_.mesh).first; })
                     : Animation(1, clip.frames);
  }

  /// One entry may stand for millions.
  void count_transitions() const {
    std::size_t count = 0;
    for (std::size_t t = 0; json_.has("transitions") && t < json_["transitions"].size(); ++t) {
      const JsonView json = json_["transitions"].at(t);
      const auto ends = [&](const char* key) {
        return json.has(key) && json[key].raw().is_array() ? json[key].size() : 1;
      };
      count += ends("from") * ends("to") * (json.has("both") && json["both"].boolean() ? 2 : 1);
      if (count > kMaxTransitions) json.error("the transitions are past the limit of {}", kMaxTransitions);
    }
  }

  [[nodiscard]] Index index_of(const JsonView& name) const {
    const auto found = index_.find(name.text());
    if (found == index_.end()) name.error("no state is named {}", io::excerpt(name.text()));
    return found->second;
  }

  void read_state(const JsonView& json) {
    json.allow_only({"name", "clip", "take", "fps", "loop", "accepting", "next", "speed"});
    if (!index_.try_emplace(json["name"].text(), static_cast<Index>(graph_.states.size())).second) {
      json["name"].error("two states are named {}", io::excerpt(json["name"].text()));
    }
    State& state = graph_.states.emplace_back(State{json["name"].text()});
    ClipFile& clip = clips_.emplace_back();
    if (json.has("clip")) {
      files_.read(json["clip"], [&](const Path& path) {
        if (graph_.mesh.positions.empty()) graph_.mesh = read_mesh(path);
        const AnimationReader reader(
            {path}, {.clip = json.has("take") ? json["take"].text() : "", .rest = &graph_.mesh});
        clip = {path, reader.frame_count()};
        state.fps = reader.fps().value_or(kDefaultFps);
        points_ += clip.frames * (with_frames_ ? graph_.mesh.vertex_count() : 1);
        if (points_ > kMaxClipPoints) {
          fail("with it, the clips are past the limit of {} points in all", kMaxClipPoints);
        }
      });
    }
    if (json.has("fps")) state.fps = json["fps"].fps();
    state.loop = !json.has("loop") || json["loop"].boolean();
    state.accepting = json.has("accepting") && json["accepting"].boolean();
    if (json.has("speed")) state.speed = not_negative(json["speed"]);
  }

  void read_transition(const JsonView& json) {
    json.allow_only({"from", "to", "both", "input", "cost", "fade", "wait"});
    const auto add = [&](Index from, Index to) {
      graph_.transitions.push_back({from, to, json.has("input") ? json["input"].text() : "",
                                    json.has("cost") ? not_negative(json["cost"])
                                    : clip_costs_    ? states::length_of(graph_.states[to])
                                                     : 1,
                                    json.has("fade") ? not_negative(json["fade"]) : fade_,
                                    json.has("wait") ? json["wait"].boolean() : !graph_.states[from].loop});
    };
    const bool both = json.has("both") && json["both"].boolean();
    for (const JsonView& from : one_or_more(json, "from")) {
      for (const JsonView& to : one_or_more(json, "to")) {
        add(index_of(from), index_of(to));
        if (both) add(index_of(to), index_of(from));
      }
    }
  }

  JsonView json_;
  io::NamedFiles files_;
  GraphDescription graph_;
  bool with_frames_;
  std::vector<ClipFile> clips_;
  std::size_t points_ = 0;
  std::map<std::string, Index> index_;
  double fade_ = Transition().fade;
  bool clip_costs_ = false;
};

}  // namespace

GraphDescription read_graph(const Path& path) {
  const io::Json document = io::read_json(path);
  return GraphReader({document, path.string()}, path, true).run();
}

GraphDescription states::read_graph_timing(const Path& path) {
  const io::Json document = io::read_json(path);
  return GraphReader({document, path.string()}, path, false).run();
}

Script states::script_of(const JsonView& json) {
  Script script{json.place()};
  if (json.has("events") && json.has("words")) json.error(R"(give "events" or "words", not both)");
  for (const JsonView& event : json.list("events")) {
    event.allow_only({"time", "goal", "input"});
    script.events.push_back({event.has("time") ? std::optional(not_negative(event["time"])) : std::nullopt,
                             event.has("goal") ? event["goal"].text() : "",
                             event.has("input") ? event["input"].text() : ""});
  }
  for (const JsonView& word : json.list("words")) script.events.push_back({.goal = word.text()});
  if (json.has("start")) script.start = json["start"].text();
  if (json.has("seed")) script.seed = static_cast<std::uint32_t>(json["seed"].count(std::size_t{1} << 32U));
  if (json.has("duration")) script.duration = not_negative(json["duration"]);
  return script;
}

Script read_script(const Path& path) {
  const io::Json document = io::read_json(path);
  const JsonView json(document, path.string());
  json.require_version();
  json.allow_only({"version", "events", "words", "start", "seed", "duration"});
  return states::script_of(json);
}

}  // namespace pliant
