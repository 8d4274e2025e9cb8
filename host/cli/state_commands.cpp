// pliant route and play.

#include <fmt/format.h>

#include <ostream>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "io/formats.hpp"
#include "pliant/scene.hpp"

namespace pliant::cli {
namespace {

Strings names_of(const StateGraph& graph, std::span<const Index> states) {
  Strings names(states.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = graph.description().states[states[i]].name;
  return names;
}

StateGraph load(const StateArguments& arguments, Context& context) {
  const auto make = [&] {
    GraphDescription description = read_graph(arguments.graph);
    const double start = context.seconds();
    StateGraph graph(std::move(description), context.execution());
    return std::pair(std::move(graph), context.seconds() - start);
  };
  const auto bytes = [](const std::pair<StateGraph, double>& made) {
    const std::vector<State>& states = made.first.description().states;
    std::size_t sum = 3 * states.size() * states.size();
    for (const State& state : states) sum += 2 * state.clip.positions().size_bytes();
    return sum;
  };
  const auto [graph, seconds] = *context.workbench().plans().get(arguments.graph, make, bytes);
  Strings inputs(graph.description().files.begin(), graph.description().files.end());
  inputs.insert(inputs.end(), {arguments.graph, arguments.script});
  context.protect(inputs, arguments.output.empty() ? Strings() : Strings{arguments.output});
  context.report("routing_seconds", fmt::format("{:.6f}", seconds));
  return graph;
}

}  // namespace

void run_route(const StateArguments& arguments, Context& context) {
  if (arguments.states.empty() && arguments.inputs.empty() && arguments.output.empty() && !arguments.check) {
    fail("name the state to start from and then the goals, or give --check, --accepts or --dot");
  }
  if (io::find_format(arguments.output) != nullptr) {
    fail("{}: --dot writes Graphviz text; name it .dot or .gv", arguments.output);
  }
  const StateGraph graph = load(arguments, context);
  std::vector<Index> passed;
  for (const std::string& name : arguments.states) {
    const Index goal = graph.state(name);
    const std::vector<Index> leg = graph.route(passed.empty() ? goal : passed.back(), goal);
    passed.insert(passed.end(), leg.begin() + (passed.empty() ? 0 : 1), leg.end());
  }
  std::vector<Index> inputs(arguments.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = graph.input(arguments.inputs[i]);

  for (const std::string& name : names_of(graph, passed)) context.out() << name << '\n';
  context.report("states", json_strings(names_of(graph, passed)));
  if (!inputs.empty()) context.out() << (graph.accepts(inputs) ? "accepted\n" : "rejected\n");
  if (!arguments.output.empty()) io::write_file(arguments.output, graph.dot());
  if (!arguments.check) return;
  const Notes problems = graph.problems();
  for (const std::string& problem : problems) context.out() << problem << '\n';
  context.report("problems", json_strings(problems));
  if (problems.empty()) return context.say("every state can be reached, and left");
  context.commit_report();
  fail<Error>("{}: the check found {}", arguments.graph, counted(problems.size(), "problem"));
}

void run_play(const StateArguments& arguments, Context& context) {
  const StateGraph graph = load(arguments, context);
  const Mesh& mesh = graph.description().mesh;
  if (mesh.positions.empty()) fail("{}: it has no mesh or clip to play", arguments.graph);
  Script script = arguments.script.empty() ? Script{"the words"} : read_script(arguments.script);
  for (const std::string& word : arguments.states) script.events.push_back({.goal = word});
  if (!arguments.start.empty()) script.start = arguments.start;
  if (arguments.seed) script.seed = arguments.seed;
  Player player(graph, script, context.execution());
  context.note(mesh.notes);
  const Strings passed = names_of(graph, player.sequence());
  context.report("states", json_strings(passed));
  context.say(fmt::format("{}", fmt::join(passed, " → ")));

  const WriteOptions options = context.write_options();
  const std::size_t frames = frames_in(player.duration(), options.fps);
  AnimationWriter writer(arguments.output, mesh, frames, options);
  std::vector<Vec3> frame(mesh.vertex_count());
  for (std::size_t f = 0; f < frames; ++f) {
    context.progress(f, frames);
    player.seek(static_cast<double>(f) / options.fps).read(frame);
    writer.write(frame);
  }
  context.note(writer.commit());
  context.wrote(arguments.output, frames, counted_vertices(mesh.vertex_count()),
                resolve_backend(context.execution()));
}

}  // namespace pliant::cli
