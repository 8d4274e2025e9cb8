#include "scene/graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "lattice/layout.hpp"
#include "mesh/merge.hpp"
#include "mesh/numbering.hpp"

namespace pliant {
namespace scene {
namespace {

using Kind = Node::Kind;
using Rule = Node::Rule;

std::string describe(const Node& node) {
  if (node.kind == Kind::kMesh) return "a mesh of " + counted_vertices(node.point_count);
  return fmt::format("a {} of {}", node.kind == Kind::kTool ? "tool" : "lattice",
                     lattice::to_string(node.layout.size));
}

void require(const Node& child, Kind kind, std::string_view role) {
  if (child.kind == kind) return;
  fail("{} must be a {}, and is {}", role,
       kind == Kind::kMesh   ? "mesh"
       : kind == Kind::kTool ? "tool"
                             : "lattice",
       describe(child));
}

void join_tool(Node& node, const Node& initial, const Node& final) {
  require(initial, Kind::kLattice, "\"initial\"");
  require(final, Kind::kLattice, "\"final\"");
  if (initial.layout.size != final.layout.size) {
    fail("\"initial\" is {}, but \"final\" is {}", describe(initial), describe(final));
  }
  node.kind = Kind::kTool;
  node.point_count = 2 * initial.point_count;
  node.layout.curved = node.layout.curved || initial.layout.curved;
  if (initial.rule == Rule::kLeaf) {
    blaming("\"initial\"", [&] { std::ignore = Lattice(node.layout, initial.mesh->positions); });
  }
}

void join_key_shapes(Node& node, const Graph& graph) {
  const Node& first = graph.nodes[node.children[0]];
  for (std::size_t k = 1; k < node.children.size(); ++k) {
    const Node& shape = graph.nodes[node.children[k]];
    if (describe(shape) != describe(first)) {
      fail("key 0 is {}, but key {} is {}", describe(first), k, describe(shape));
    }
    if (first.rule == Rule::kLeaf && shape.rule == Rule::kLeaf &&
        numbered_differently(*first.mesh, *shape.mesh)) {
      fail(
          "the faces of keys 0 and {} show that their vertices are numbered differently; pliant morph takes "
          "unlike meshes",
          k);
    }
    LatticeLayout layout = shape.layout;
    layout.curved = node.layout.curved = node.layout.curved || layout.curved;
    if (layout != node.layout) {
      fail("keys 0 and {} are tools with different bases or rules for outside points", k);
    }
  }
}

void join(Node& node, const Graph& graph) {
  const auto child = [&](std::size_t c) -> const Node& { return graph.nodes[node.children[c]]; };
  if (node.rule == Rule::kTool) return join_tool(node, child(0), child(1));
  node.kind = child(0).kind;
  node.layout = child(0).layout;
  node.point_count = child(0).point_count;
  node.corner_count = child(0).corner_count;
  if (node.rule == Rule::kMetamorphic) join_key_shapes(node, graph);
  if (node.rule == Rule::kAffd) {
    require(child(1), Kind::kTool, "\"tool\"");
    node.layout.curved = node.kind != Kind::kMesh;
    ++node.level;
  }
  for (std::size_t c = 0; node.rule == Rule::kGroup && node.children.size() > 1 && c < node.children.size();
       ++c) {
    require(child(c), Kind::kMesh, fmt::format("beside other children, child {}", c));
    if (c == 0) continue;
    node.point_count += child(c).point_count;
    node.corner_count += child(c).corner_count;
  }
}

/// A mesh that is mirrored at time 0 is wound the other way, so that it still faces out.
void collect(const Graph& graph, const Node& node, const std::string& name, bool mirrored, Mesh& all) {
  const std::string& nearest = node.name.empty() ? name : node.name;
  mirrored = mirrored != (determinant(node.motion.at(0).linear) < 0);
  if (node.rule == Rule::kLeaf) {
    return mirrored ? append(all, rewound(*node.mesh), nearest) : append(all, *node.mesh, nearest);
  }
  for (std::size_t c = 0; c < (node.rule == Rule::kGroup ? node.children.size() : 1); ++c) {
    collect(graph, graph.nodes[node.children[c]], nearest, mirrored, all);
  }
}

}  // namespace

std::size_t Graph::add(Node node) {
  node.still = !node.source && node.keys.size() <= 1 && node.strength.is_constant();
  for (const std::size_t c : node.children) {
    node.still = node.still && nodes[c].still && nodes[c].motion.is_constant();
    node.level = std::max(node.level, nodes[c].level);
    node.depth = std::max(node.depth, nodes[c].depth + 1);
  }
  blaming(node.place, [&] {
    if (node.rule == Rule::kLeaf) {
      node.point_count = node.mesh->vertex_count();
      node.corner_count = node.mesh->corners.size();
      node.layout.curved =
          node.kind == Kind::kLattice && !lattice::as_box(node.layout.size, node.mesh->positions);
    } else {
      join(node, *this);
    }
    if (node.kind == Kind::kTool && node.layout.curved && node.layout.outside == Outside::kExtend) {
      fail(R"("extend" needs an initial lattice that is a box at all times; use "keep" or "fade")");
    }
    if (node.depth > kMaxSceneDepth) fail("the tree is deeper than the limit of {} nodes", kMaxSceneDepth);
    if (nodes.size() == kMaxSceneNodes) fail("the scene is past the limit of {} nodes", kMaxSceneNodes);
    if (node.point_count > kMaxVertices) fail("the vertices are past the limit of {}", kMaxVertices);
    if (node.corner_count > kMaxCorners) fail("the faces are past the limit of {} corners", kMaxCorners);
  });
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

Mesh Graph::mesh_of(std::size_t node) const {
  Mesh all;
  blaming(nodes[node].place, [&] { collect(*this, nodes[node], "", false, all); });
  return all;
}

}  // namespace scene

const Mesh& Scene::mesh() const { return graph_->mesh; }
double Scene::fps() const { return graph_->fps; }
double Scene::duration() const { return graph_->duration; }
const std::vector<std::filesystem::path>& Scene::files() const { return graph_->files; }

std::size_t frames_in(double duration, double fps) {
  const double steps = std::floor(duration * fps + 1e-3);
  if (!(steps >= 0 && steps < kMaxFrames)) {
    fail("{:g} seconds at {:g} frames a second are past the limit of {} frames", duration, fps, kMaxFrames);
  }
  return static_cast<std::size_t>(steps) + 1;
}

}  // namespace pliant
