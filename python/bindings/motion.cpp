// Creatures and state graphs.

#include "bindings.hpp"
#include "pliant/creature.hpp"
#include "pliant/states.hpp"

namespace pliant::python {
namespace {

using Path = std::filesystem::path;
using Lines = std::vector<Animation>;

/// Each line is an animation of one frame.
std::vector<Drawing::Line> to_lines(const Lines& lines) {
  std::vector<Drawing::Line> result(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) result[i] = to_vector(lines[i].positions());
  return result;
}

/// For a class whose `apply` fills a frame for each of some seconds.
template <class Class>
void def_apply(nb::class_<Class>& type) {
  type.def(
      "apply",
      [](Class& self, std::span<const double> seconds, FrameView out, Verifier* verifier) {
        self.apply(seconds, out, apply_options(verifier));
      },
      "seconds"_a, "out"_a, "verifier"_a.none(), Unlocked());
}

void bind_creatures(nb::module_& module) {
  nb::class_<Drawing>(module, "Drawing")
      .def(
          "__init__",
          [](Drawing* self, const Lines& strokes, const Lines& shapes) {
            new (self) Drawing{"the drawing", to_lines(strokes), to_lines(shapes)};
          },
          "strokes"_a, "shapes"_a)
      .def_prop_ro("strokes",
                   [](const Drawing& self) {
                     return std::vector<std::span<const Vec3>>(self.strokes.begin(), self.strokes.end());
                   })
      .def_prop_ro("shapes", [](const Drawing& self) {
        return std::vector<std::span<const Vec3>>(self.shapes.begin(), self.shapes.end());
      });
  module.def("read_drawings", read_drawings, "path"_a, "first"_a, "most"_a, Unlocked());
  nb::enum_<BuiltInKit>(module, "BuiltInKit")
      .value("reef", BuiltInKit::kReef)
      .value("dragon", BuiltInKit::kDragon);
  nb::class_<Kit>(module, "Kit")
      .def_static(
          "built_in", [](BuiltInKit kit) { return Kit(built_in_parts(kit)); }, "kit"_a, Unlocked())
      .def_static(
          "read", [](const Path& path) { return Kit(read_kit(path)); }, "path"_a, Unlocked())
      .def_prop_ro("notes", &Kit::notes);
  nb::class_<Creature>(module, "Creature")
      .def(
          "__init__",
          [](Creature* self, const Drawing& drawing, const Kit& kit, std::optional<Vec3> head,
             double thickness) { new (self) Creature(drawing, kit, {head, thickness}); },
          "drawing"_a, "kit"_a, "head"_a.none(), "thickness"_a, Unlocked())
      .def("mesh", &Creature::mesh, Unlocked())
      .def_prop_ro("outline", &Creature::outline)
      .def_prop_ro("forward", &Creature::forward)
      .def_prop_ro("notes", &Creature::notes);
  nb::class_<Swimmer>(module, "Swimmer")
      .def(nb::init<Vec3, double, double, double, double, double, double>(), "position"_a, "turn"_a, "size"_a,
           "speed"_a, "blend"_a, "part_motion"_a, "phase"_a);
  nb::class_<Population> population(module, "Population");
  population.def(nb::init<const Execution&>(), "execution"_a, Unlocked())
      .def_prop_ro("vertex_count", &Population::vertex_count)
      .def_prop_ro("ids", &Population::ids)
      .def("add", &Population::add, "creature"_a, "swimmer"_a, Unlocked())
      .def(
          "stock",
          [](Population& self, const std::vector<Drawing>& drawings, const Kit& kit, std::size_t count,
             std::uint32_t seed, bool vary_colors) {
            return stock_lake(self, drawings, kit,
                              {.count = count, .seed = seed, .vary_colors = vary_colors});
          },
          "drawings"_a, "kit"_a, "count"_a, "seed"_a, "vary_colors"_a, Unlocked())
      .def("remove", &Population::remove, "id"_a, Unlocked())
      .def("set_path", &Population::set_path, "id"_a, "points"_a, "loop"_a, Unlocked())
      .def("set_speed", &Population::set_speed, "id"_a, "speed"_a, Unlocked())
      .def("set_avoidance", &Population::set_avoidance, "avoid"_a, Unlocked())
      .def("advance", &Population::advance, "seconds"_a, Unlocked())
      .def("mesh", &Population::mesh, Unlocked())
      .def("instances", &Population::instances, Unlocked())
      .def("joints", &Population::joints, "id"_a, Unlocked());
  def_apply(population);
}

void bind_graphs(nb::module_& module) {
  nb::class_<State>(module, "State")
      .def(nb::init<std::string, Animation, double, bool, bool, std::optional<Index>, double>(), "name"_a,
           "clip"_a, "fps"_a, "loop"_a, "accepting"_a, "next"_a.none(), "speed"_a);
  nb::class_<Transition>(module, "Transition")
      .def(nb::init<Index, Index, std::string, double, double, bool>(), "source"_a, "target"_a, "input"_a,
           "cost"_a, "fade"_a, "wait"_a);
  nb::class_<StateGraph>(module, "StateGraph")
      .def(
          "__init__",
          [](StateGraph* self, std::vector<State> states, std::vector<Transition> transitions, Index initial,
             const Mesh& mesh, const Execution& execution) {
            new (self) StateGraph({"the graph", std::move(states), std::move(transitions), initial, mesh},
                                  execution);
          },
          "states"_a, "transitions"_a, "initial"_a, "mesh"_a, "execution"_a, Unlocked())
      .def_static(
          "read",
          [](const Path& path, const Execution& execution) {
            return StateGraph(read_graph(path), execution);
          },
          "path"_a, "execution"_a, Unlocked())
      .def_prop_ro("names",
                   [](const StateGraph& self) {
                     std::vector<std::string> names;
                     for (const State& state : self.description().states) names.push_back(state.name);
                     return names;
                   })
      .def_prop_ro("mesh", [](const StateGraph& self) -> const Mesh& { return self.description().mesh; })
      .def(
          "state", [](const StateGraph& self, const std::string& name) { return self.state(name); }, "name"_a)
      .def(
          "input", [](const StateGraph& self, const std::string& name) { return self.input(name); }, "name"_a)
      .def("reaches", &StateGraph::reaches, "source"_a, "target"_a)
      .def("route", &StateGraph::route, "source"_a, "target"_a)
      .def("accepts", &StateGraph::accepts, "inputs"_a, Unlocked())
      .def("problems", &StateGraph::problems, Unlocked())
      .def("dot", &StateGraph::dot, Unlocked());
}

void bind_crowds(nb::module_& module) {
  nb::class_<Crowd> crowd(module, "Crowd");
  crowd
      .def(
          "__init__",
          [](Crowd* self, const StateGraph& graph, std::size_t agents, std::optional<Index> start,
             std::optional<std::uint32_t> seed,
             const Execution& execution) { new (self) Crowd(graph, agents, {start, seed}, execution); },
          "graph"_a, "agents"_a, "start"_a.none(), "seed"_a.none(), "execution"_a, Unlocked())
      .def("set_goals", &Crowd::set_goals, "goals"_a, "first"_a, Unlocked())
      .def("send_inputs", &Crowd::send_inputs, "inputs"_a, "first"_a, Unlocked())
      .def("advance", &Crowd::advance, "seconds"_a, Unlocked())
      .def("speed", &Crowd::speed, "agent"_a, Unlocked())
      .def(
          "status",
          [](Crowd& self, std::size_t agent) {
            const AgentStatus status = self.status(agent);
            std::vector<std::tuple<Index, double, double>> layers;
            layers.reserve(status.layers.size());
            for (const auto& [state, seconds, weight] : status.layers) {
              layers.emplace_back(state, seconds, weight);
            }
            return std::pair(layers, status.travelling);
          },
          "agent"_a, Unlocked());
  crowd.def(
      "apply", [](Crowd& self, FrameView out) { self.apply(out, DeviceArray::stream()); }, "out"_a,
      Unlocked());

  nb::class_<Script>(module, "Script")
      .def(
          "__init__",
          [](Script* self, const std::vector<std::string>& words) {
            new (self) Script{"the words"};
            for (const std::string& word : words) self->events.push_back({.goal = word});
          },
          "words"_a)
      .def_rw("start", &Script::start);
  module.def("read_script", read_script, "path"_a, Unlocked());
  nb::class_<Player> player(module, "Player");
  player
      .def(nb::init<const StateGraph&, const Script&, const Execution&>(), "graph"_a, "script"_a,
           "execution"_a, Unlocked())
      .def_prop_ro("duration", &Player::duration);
  def_apply(player);
  nb::class_<CrowdPlayer> crowd_player(module, "CrowdPlayer");
  crowd_player
      .def(nb::init<const StateGraph&, const Script&, std::size_t, const Execution&>(), "graph"_a, "script"_a,
           "count"_a, "execution"_a, Unlocked())
      .def_prop_ro("duration", &CrowdPlayer::duration)
      .def("mesh", &CrowdPlayer::mesh, Unlocked())
      .def("instances", [](const CrowdPlayer& self) { return self.instances(); });
  def_apply(crowd_player);
}

}  // namespace

void bind_motion(nb::module_& module) {
  bind_creatures(module);
  bind_graphs(module);
  bind_crowds(module);
}

}  // namespace pliant::python
