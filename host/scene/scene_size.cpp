#include "scene/scene_size.hpp"

#include <algorithm>
#include <map>

#include "pliant/scene.hpp"

namespace pliant::scene {
namespace {

using io::Json;

const Json& member(const Json& json, const char* key) {
  static const Json absent;
  return json.is_object() && json.contains(key) ? json[key] : absent;
}

/// Of a list of sizes, each with `more` added. The reader refuses a side that is too long.
double product(const Json& sizes, double more) {
  constexpr double kLongestSide = 4096;
  double all = sizes.is_array() && !sizes.empty() && sizes.size() <= 3 ? 1 : 0;
  for (const Json& size : sizes) {
    const double side = size.is_number() ? size.get<double>() : -1;
    all *= side >= 0 && side <= kLongestSide ? side + more : 0;
  }
  return all;
}

class Tally {
 public:
  explicit Tally(const io::JsonView& scene) : scene_(scene) {}

  /// How many vertices the node's generated shapes give the output.
  double visit(const Json& node, std::size_t depth) {
    if (depth > 2 * kMaxSceneDepth) return 0;
    if (node.is_string()) return visit_named(node.get<std::string>(), depth);
    if (!node.is_object()) return 0;
    if (++nodes_ > kMaxSceneNodes) scene_.error("the scene is past the limit of {} nodes", kMaxSceneNodes);
    double points = product(member(member(node, "plane"), "segments"), 1) +
                    product(member(member(node, "cylinder"), "segments"), 0) +
                    product(member(node, "size"), 0);
    made_ += points;
    for (const Json& child : member(node, "children")) points += visit(child, depth + 1);
    points += visit(member(node, "object"), depth + 1);
    for (const char* key : {"tool", "initial", "final"}) visit(member(node, key), depth + 1);
    for (const Json& key : member(node, "keys")) {
      points = std::max(points, visit(member(key, "shape"), depth + 1));
    }
    if (std::max(points, made_) > kMaxVertices) {
      scene_.error("the vertices are past the limit of {}", kMaxVertices);
    }
    return points;
  }

  double visit_named(const std::string& name, std::size_t depth) {
    const auto [known, added] = named_.try_emplace(name);
    if (added) known->second = visit(member(member(scene_.raw(), "nodes"), name.c_str()), depth + 1);
    return known->second;
  }

 private:
  const io::JsonView& scene_;
  std::map<std::string, double> named_;
  std::size_t nodes_ = 0;
  /// The points of all the shapes and lattices, which are in memory together.
  double made_ = 0;
};

}  // namespace

void check_size(const io::JsonView& scene) {
  Tally tally(scene);
  tally.visit(member(scene.raw(), "root"), 0);
  for (const auto& item : member(scene.raw(), "nodes").items()) tally.visit_named(item.key(), 0);
}

}  // namespace pliant::scene
