// Routes through a state graph, and baking its clips.

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "formats/formats.hpp"
#include "jobs/run.hpp"
#include "pliant/scene.hpp"
#include "pliant/states.hpp"
#include "states/graph_timing.hpp"

namespace pliant::jobs {
namespace {

Strings names_of(const StateGraph& graph, std::span<const Index> states) {
  Strings names(states.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = graph.description().states[states[i]].name;
  return names;
}

/// Every backend finds the same routes, so the graph's key does not name one.
StateGraph load(const std::string& path, bool with_frames, Context& context) {
  const auto make = [&] {
    GraphDescription description = with_frames ? read_graph(path) : states::read_graph_timing(path);
    const Execution execution = context.choose(routing_workload(description.states.size()));
    const double start = context.seconds();
    StateGraph graph(std::move(description), execution);
    return std::pair(std::move(graph), context.seconds() - start);
  };
  const auto bytes = [](const std::pair<StateGraph, double>& made) {
    const std::vector<State>& states = made.first.description().states;
    std::size_t sum = 3 * states.size() * states.size();
    for (const State& state : states) sum += 2 * state.clip.positions().size_bytes();
    return sum;
  };
  const auto [graph, seconds] =
      *context.workbench().plans().get((with_frames ? "frames " : "timing ") + path, make, bytes);
  context.protect({graph.description().files.begin(), graph.description().files.end()});
  context.report("routing_seconds", seconds);
  return graph;
}

template <class AnyPlayer>
void bake(AnyPlayer player, const StateGraph& graph, const Mesh& mesh, const std::string& output,
          const WriteOptions& options, Context& context) {
  const Strings passed = names_of(graph, player.sequence());
  context.report("states", passed);
  context.say(fmt::format("{}", fmt::join(passed, " → ")));

  const std::size_t frames = frames_in(player.duration(), options.fps);
  AnimationWriter writer(output, mesh, frames, options);
  const ApplyOptions verified{.verifier = context.verifier(frames)};
  context.stream(writer, frames, player.chunk_frames(), [&](std::size_t first, FrameView chunk) {
    player.apply(times_of(first, chunk.frames, options.fps), chunk, verified);
  });
  context.commit(writer, output);
  context.wrote(output, frames, counted_vertices(mesh.vertex_count()));
}

}  // namespace

void execute(const RouteJob& job, Context& context) {
  if (job.states.empty() && job.accepts.empty() && job.dot.empty() && !job.check) {
    fail("name the state to start from and then the goals, or give --check, --accepts or --dot");
  }
  if (io::find_format(job.dot) != nullptr) {
    fail("{}: --dot writes Graphviz text; name it .dot or .gv", job.dot);
  }
  // Only a check needs to see that the clips can be read to their ends.
  const StateGraph graph = load(job.graph, job.check, context);
  std::vector<Index> passed;
  for (const std::string& name : job.states) {
    const Index goal = graph.state(name);
    const std::vector<Index> leg = graph.route(passed.empty() ? goal : passed.back(), goal);
    passed.insert(passed.end(), leg.begin() + (passed.empty() ? 0 : 1), leg.end());
  }
  std::vector<Index> inputs(job.accepts.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = graph.input(job.accepts[i]);

  for (const std::string& name : names_of(graph, passed)) context.print(name + '\n');
  context.report("states", names_of(graph, passed));
  if (!inputs.empty()) context.print(graph.accepts(inputs) ? "accepted\n" : "rejected\n");
  if (!job.dot.empty()) io::write_file(job.dot, graph.dot());
  if (!job.check) return;
  const Notes problems = graph.problems();
  for (const std::string& problem : problems) context.print(problem + '\n');
  context.report("problems", problems);
  if (problems.empty()) return context.say("every state can be reached, and left");
  context.finish();
  fail<Error>("{}: the check found {}", job.graph, counted(problems.size(), "problem"));
}

void execute(const PlayJob& job, Context& context) {
  const StateGraph graph = load(job.graph, true, context);
  const Mesh& mesh = graph.description().mesh;
  if (mesh.positions.empty()) fail("{}: it has no mesh or clip to play", job.graph);
  Script script = job.script.empty() ? Script{"the words"} : read_script(job.script);
  for (const std::string& word : job.words) script.events.push_back({.goal = word});
  if (!job.start.empty()) script.start = job.start;
  if (job.seed) script.seed = job.seed;
  context.note(mesh.notes);
  // Blending clips is quicker than fetching the result from a GPU.
  const Execution& execution = context.choose({});
  WriteOptions options = context.write_options();
  if (!job.count) return bake(Player(graph, script, execution), graph, mesh, job.output, options, context);
  CrowdPlayer crowd(graph, script, *job.count, execution);
  if (options.compact.fits()) options.instances = std::make_shared<const Instances>(crowd.instances());
  const Mesh all = crowd.mesh();
  bake(std::move(crowd), graph, all, job.output, options, context);
}

}  // namespace pliant::jobs
