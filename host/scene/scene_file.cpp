#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lattice/tool_json.hpp"
#include "mesh/grid.hpp"
#include "pliant/rigidity.hpp"
#include "scene/clip.hpp"
#include "scene/player.hpp"
#include "scene/scene_size.hpp"
#include "scene/track_json.hpp"
#include "states/script_json.hpp"

namespace pliant {
namespace scene {
namespace {

using io::JsonView;
using Path = std::filesystem::path;

constexpr std::size_t kMostSegments = 4096;

/// A plane in xz, or an open cylinder along x, about the origin.
Mesh read_shape(const JsonView& json, bool cylinder) {
  cylinder ? json.allow_only({"radius", "length", "segments"}) : json.allow_only({"size", "segments"});
  const std::vector<double> size =
      cylinder ? std::vector{json["radius"].number(), json["length"].number()} : json["size"].numbers(2);
  std::ignore = json["segments"].numbers(2);
  const auto across = static_cast<Index>(json["segments"].at(0).count(kMostSegments + 1));
  const auto along = static_cast<Index>(json["segments"].at(1).count(kMostSegments + 1));
  if (across < (cylinder ? 3 : 1) || along < 1) json["segments"].error("these are too few");
  if (!(std::min(size[0], size[1]) > 0 && std::max(size[0], size[1]) < 1e30)) {
    json.error("the sizes must lie above 0, and below 1e30");
  }
  return grid(cylinder ? across : across + 1, along + 1, cylinder ? Wrap::kAround : Wrap::kNone,
              [&](Index i, Index j) {
                const double u = 1.0 * i / across;
                const double length = size[1] * (1.0 * j / along - 0.5);
                return cylinder ? Vec3{length, size[0] * std::cos(360 * kDegree * u),
                                       size[0] * std::sin(360 * kDegree * u)}
                                : Vec3{size[0] * (u - 0.5), 0, -length};
              });
}

std::shared_ptr<const Mesh> painted(Mesh mesh, const JsonView& json) {
  const Vec3 rgb = lattice::read_point(json);
  if (std::min({rgb.x, rgb.y, rgb.z}) < 0 || std::max({rgb.x, rgb.y, rgb.z}) > 1) {
    json.error("red, green and blue run from 0 to 1");
  }
  mesh.colors.assign(mesh.vertex_count(),
                     {static_cast<float>(rgb.x), static_cast<float>(rgb.y), static_cast<float>(rgb.z), 1});
  return std::make_shared<const Mesh>(std::move(mesh));
}

void allow(const JsonView& node, std::vector<std::string_view> keys) {
  keys.insert(keys.end(), {"type", "name", "translation", "rotation", "scale"});
  node.allow_only(keys);
}

class SceneReader {
 public:
  SceneReader(JsonView json, const Path& path) : json_(std::move(json)), files_(path) {}

  Graph run() {
    if (json_.has("size") && !json_.has("root")) {
      json_.error("this is a tool, not a scene; pliant lattice applies it");
    }
    json_.require_version();
    json_.allow_only({"version", "fps", "duration", "nodes", "root"});
    if (json_.has("fps")) graph_.fps = json_["fps"].fps();
    if (json_.has("nodes") && !json_["nodes"].raw().is_object()) {
      json_["nodes"].error("an object of named nodes is needed here");
    }
    check_size(json_);
    const std::size_t root = read_node(json_["root"]);
    if (graph_.nodes[root].kind != Node::Kind::kMesh) {
      json_["root"].error("the root must be a mesh, or hold meshes");
    }
    graph_.mesh = graph_.mesh_of(root);
    graph_.mesh.name = json_.place();
    graph_.mesh.notes.insert(graph_.mesh.notes.end(), notes_.begin(), notes_.end());
    for (const Node& node : graph_.nodes) {
      for (const std::vector<Key>* keys : {&node.keys, &node.strength.keys, &node.motion.translation.keys,
                                           &node.motion.rotation.keys, &node.motion.scale.keys}) {
        if (!keys->empty()) graph_.duration = std::max(graph_.duration, keys->back().time);
      }
      if (node.source) graph_.duration = std::max(graph_.duration, node.source->duration());
    }
    if (json_.has("duration")) graph_.duration = json_["duration"].number();
    if (graph_.duration < 0) json_["duration"].error("this cannot be negative");
    blaming(json_.place(), [&] { frames_in(graph_.duration, graph_.fps); });
    check_unused();
    graph_.files.insert(graph_.files.end(), files_.paths().begin(), files_.paths().end());
    return std::move(graph_);
  }

 private:
  /// Nodes that the root does not reach are read for their errors, and dropped.
  void check_unused() {
    if (!json_.has("nodes")) return;
    const std::size_t used = graph_.nodes.size();
    for (const auto& item : json_.raw()["nodes"].items()) read_named(json_["nodes"], item.key());
    graph_.nodes.resize(used);
  }

  std::size_t read_named(const JsonView& user, const std::string& name) {
    if (const auto known = named_.find(name); known != named_.end()) return known->second;
    if (!json_.has("nodes") || !json_["nodes"].has(name.c_str())) {
      user.error("no node is named {}", io::excerpt(name));
    }
    if (const auto again = std::find(trail_.begin(), trail_.end(), name); again != trail_.end()) {
      user.error("this is a cycle: {} → {}", fmt::join(again, trail_.end(), " → "), name);
    }
    trail_.push_back(name);
    const std::size_t index = read_node(json_["nodes"][name.c_str()]);
    trail_.pop_back();
    return named_[name] = index;
  }

  std::size_t read_node(const JsonView& json) {
    if (std::max(depth_, trail_.size() / 2) >= kMaxSceneDepth) {
      json.error("the tree is deeper than the limit of {} nodes", kMaxSceneDepth);
    }
    if (json.raw().is_string()) return read_named(json, json.text());
    using Read = void (SceneReader::*)(const JsonView&, Node&);
    const Read read_type = json["type"].choice<Read>({{"mesh", &SceneReader::read_mesh_node},
                                                      {"group", &SceneReader::read_group},
                                                      {"player", &SceneReader::read_player},
                                                      {"lattice", &SceneReader::read_lattice},
                                                      {"tool", &SceneReader::read_tool_node},
                                                      {"affd", &SceneReader::read_affd},
                                                      {"metamorphic", &SceneReader::read_metamorphic}});
    Node node{.place = json.place(), .motion = read_motion(json)};
    if (json.has("name")) node.name = json["name"].text();
    ++depth_;
    (this->*read_type)(json, node);
    --depth_;
    return add(std::move(node));
  }

  std::size_t add(Node node) {
    if (node.mesh && held_.insert(node.mesh.get()).second) held_points_ += node.mesh->vertex_count();
    if (held_points_ > kMaxVertices) {
      fail("{}: the vertices are past the limit of {}", node.place, kMaxVertices);
    }
    return graph_.add(std::move(node));
  }

  void read_mesh_node(const JsonView& json, Node& node) {
    allow(json, {"file", "plane", "cylinder", "animation", "clip", "loop", "color"});
    if (json.raw().count("file") + json.raw().count("plane") + json.raw().count("cylinder") != 1) {
      json.error(R"(a mesh needs one of "file", "plane" and "cylinder")");
    }
    if (json.has("file")) {
      node.mesh = files_.read(json["file"], [&](const Path& path) {
        std::shared_ptr<const Mesh>& known = meshes_[path];
        return known ? known : known = std::make_shared<const Mesh>(read_mesh(path));
      });
    } else {
      const bool cylinder = json.has("cylinder");
      node.mesh = std::make_shared<const Mesh>(read_shape(json[cylinder ? "cylinder" : "plane"], cylinder));
    }
    if (json.has("color")) node.mesh = painted(*node.mesh, json["color"]);
    if (!json.has("animation") && !json.has("clip") && !json.has("loop")) return;
    const std::string clip = json.has("clip") ? json["clip"].text() : "";
    const bool loop = json.has("loop") && json["loop"].boolean();
    node.source = files_.read(
        json[json.has("animation") || !json.has("file") ? "animation" : "file"],
        [&](const Path& path) { return open_clip(path, clip, node.mesh, graph_.fps, loop, notes_); });
  }

  void read_player(const JsonView& json, Node& node) {
    allow(json, {"graph", "events", "words", "start", "seed", "duration"});
    const StateGraph graph = files_.read(json["graph"], [&](const Path& path) {
      if (!graphs_.contains(path)) {
        graphs_.emplace(path, StateGraph(read_graph(path), {.backend = Backend::kCpu}));
      }
      return graphs_.at(path);
    });
    const GraphDescription& description = graph.description();
    if (description.mesh.positions.empty()) json["graph"].error("it has no mesh or clip to play");
    graph_.files.insert(graph_.files.end(), description.files.begin(), description.files.end());
    node.mesh = std::make_shared<const Mesh>(description.mesh);
    node.source = open_player(graph, states::script_of(json));
  }

  void read_group(const JsonView& json, Node& node) {
    allow(json, {"children"});
    node.rule = Node::Rule::kGroup;
    if (json["children"].size() == 0) json["children"].error("at least one child is needed");
    for (const JsonView& child : json.list("children")) node.children.push_back(read_node(child));
  }

  static void set_lattice(Node& node, const LatticeSize& size, std::vector<Vec3> points) {
    node.kind = Node::Kind::kLattice;
    node.layout.size = size;
    node.mesh = std::make_shared<const Mesh>(Mesh{.positions = std::move(points)});
  }

  void read_lattice(const JsonView& json,
                    Node& node) {  // NOLINT(*-static): called through a table of members.
    allow(json, {"size", "points", "box", "moves"});
    const LatticeSize size = lattice::read_size(json);
    std::vector<Vec3> points = lattice::read_points(json, "points", size);
    lattice::read_moves(json, size, points);
    set_lattice(node, size, std::move(points));
  }

  void read_tool_node(const JsonView& json, Node& node) {
    allow(json, {"file", "initial", "final", "basis", "closed", "outside", "fade", "curved", "strength"});
    node.rule = Node::Rule::kTool;
    if (json.has("file")) {
      if (json.has("initial") || json.has("final")) {
        json.error(R"(give "file", or "initial" and "final", not both)");
      }
      const Tool tool = files_.read(json["file"], read_tool);
      node.layout = tool.layout;
      node.strength.values = {{tool.strength}};
      for (const std::vector<Vec3>* points : {&tool.rest, &tool.deformed}) {
        Node leaf{.place = node.place};
        set_lattice(leaf, tool.layout.size, *points);
        node.children.push_back(add(std::move(leaf)));
      }
    } else {
      node.children = {read_node(json["initial"]), read_node(json["final"])};
      node.layout.size = graph_.nodes[node.children[0]].layout.size;
    }
    lattice::read_layout(json, node.layout);
    if (json.has("strength")) node.strength = read_number_track(json["strength"]);
  }

  void read_affd(const JsonView& json, Node& node) {
    allow(json, {"object", "tool", "weights"});
    node.rule = Node::Rule::kAffd;
    node.children = {read_node(json["object"]), read_node(json["tool"])};
    if (!json.has("weights")) return;
    if (graph_.nodes[node.children[0]].kind != Node::Kind::kMesh) {
      json["weights"].error("only a mesh takes weights");
    }
    const Weights weights = files_.read(json["weights"], [&](const Path& path) {
      return read_weights(path, graph_.mesh_of(node.children[0]), WeightChannel::kRigidity);
    });
    node.weights.assign(weights.values().begin(), weights.values().end());
  }

  void read_metamorphic(const JsonView& json, Node& node) {
    allow(json, {"keys", "interpolation"});
    node.rule = Node::Rule::kMetamorphic;
    node.keys = read_keys(json, "shape");
    for (const JsonView& key : json.list("keys")) node.children.push_back(read_node(key["shape"]));
  }

  JsonView json_;
  io::NamedFiles files_;
  Graph graph_;
  std::map<std::string, std::size_t> named_;
  std::map<Path, std::shared_ptr<const Mesh>> meshes_;
  /// The named nodes being read, from the outermost.
  std::vector<std::string> trail_;
  std::size_t depth_ = 0;
  /// Of the meshes and lattices so far. Nodes that share one count it once.
  std::set<const Mesh*> held_;
  std::size_t held_points_ = 0;
  std::map<Path, StateGraph> graphs_;
  Notes notes_;
};

}  // namespace
}  // namespace scene

Scene read_scene(const std::filesystem::path& path) {
  const io::Json document = io::read_json(path);
  return Scene(
      std::make_shared<const scene::Graph>(scene::SceneReader({document, path.string()}, path).run()));
}

}  // namespace pliant
