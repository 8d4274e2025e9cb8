#include "formats/gltf/nodes.hpp"

#include <algorithm>

#include "files/text.hpp"
#include "rig/joints.hpp"

namespace pliant::io::gltf {
namespace {

std::optional<Track::Property> property_called(std::string_view path) {
  if (path == "translation") return Track::Property::kTranslation;
  if (path == "rotation") return Track::Property::kRotation;
  if (path == "scale") return Track::Property::kScale;
  if (path == "weights") return Track::Property::kWeight;
  return {};
}

/// Of KHR_animation_pointer: "/nodes/3/rotation", or "/nodes/3/weights/0".
std::optional<ChannelTarget> pointed_at(const JsonView& pointer, std::size_t nodes) {
  constexpr std::string_view kNodes = "/nodes/";
  std::string_view rest = pointer.text();
  if (!rest.starts_with(kNodes)) return {};
  rest.remove_prefix(kNodes.size());
  const auto next_word = [&] {
    const std::string_view word = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    return word;
  };
  const auto node = static_cast<std::size_t>(parse_integer(next_word()).value_or(-1));
  if (node >= nodes) {
    pointer.error("{} names none of the {}", excerpt(pointer.text()), counted(nodes, "node"));
  }
  const std::optional<Track::Property> property = property_called(next_word());
  if (!property || (!rest.empty() && property != Track::Property::kWeight)) return {};
  if (rest.empty()) return ChannelTarget{node, *property};
  return ChannelTarget{node, *property, static_cast<std::size_t>(parse_integer(rest).value_or(-1))};
}

Vec3 vector_or(const JsonView& node, const char* key, const Vec3& otherwise) {
  if (!node.has(key)) return otherwise;
  const std::vector<double> numbers = node[key].numbers(3);
  return {numbers[0], numbers[1], numbers[2]};
}

/// Each node's number of morph targets.
std::vector<std::size_t> count_targets(const Document& document, const std::vector<JsonView>& nodes) {
  std::vector<std::optional<std::size_t>> of_mesh(document.length("meshes"));
  std::vector<std::size_t> counts(nodes.size());
  std::size_t total = 0;
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    if (!nodes[n].has("mesh")) continue;
    std::optional<std::size_t>& known = of_mesh[nodes[n]["mesh"].count(of_mesh.size())];
    if (!known) {
      for (const JsonView& primitive : document.entry("meshes", nodes[n]["mesh"]).list("primitives")) {
        if (primitive.has("targets")) counts[n] = std::max(counts[n], primitive["targets"].size());
      }
      known = counts[n];
    }
    total += counts[n] = *known;
    if (total > kMaxMorphWeights) {
      nodes[n].error("the nodes' morph weights are past the limit of {}", kMaxMorphWeights);
    }
  }
  return counts;
}

std::vector<double> default_weights(const Document& document, const JsonView& node, std::size_t targets) {
  std::vector<double> weights(targets);
  if (targets == 0) return weights;
  const JsonView owner = node.has("weights") ? node : document.entry("meshes", node["mesh"]);
  for (std::size_t k = 0; owner.has("weights") && k < std::min(targets, owner["weights"].size()); ++k) {
    weights[k] = owner["weights"].at(k).number();
  }
  return weights;
}

}  // namespace

std::optional<ChannelTarget> target_of(const JsonView& channel, std::size_t nodes) {
  const JsonView target = channel["target"];
  if (const std::optional<JsonView> extension = extension_of(target, "KHR_animation_pointer")) {
    return pointed_at((*extension)["pointer"], nodes);
  }
  if (!target.has("node")) return {};
  const std::size_t node = target["node"].count(nodes);
  const std::optional<Track::Property> property = property_called(target["path"].text());
  return property ? std::optional(ChannelTarget{node, *property}) : std::nullopt;
}

NodeTree::NodeTree(const Document& document) {
  const JsonView root = document.root();
  const std::vector<JsonView> nodes = root.list("nodes");
  const std::vector<std::size_t> targets = count_targets(document, nodes);
  parents_.resize(nodes.size());
  children_.resize(nodes.size());
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const JsonView& node = nodes[n];
    weights_.push_back(default_weights(document, node, targets[n]));
    for (const JsonView& child : node.list("children")) {
      const std::size_t c = child.count(nodes.size());
      if (std::exchange(parents_[c], n)) child.error("node {} has two parents", c);
      children_[n].push_back(c);
    }
  }
  std::vector<std::size_t> roots;
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    if (!parents_[n]) roots.push_back(n);
  }
  shown_ = below(roots);
  if (shown_.size() != nodes.size()) root["nodes"].error("the nodes' children form a cycle");
  joints_.resize(nodes.size());
  for (const std::size_t node : shown_) add_joint(document, node);
  find_bones(document);
  // Other files know a bone only by its name. This is the one that Blender gives.
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    Joint& joint = skeleton_.joints[joints_[n]];
    if (joint.is_bone && joint.name.empty()) joint.name = fmt::format("Node_{}", n);
  }
  if (document.length("scenes") == 0) return;
  roots.clear();
  for (const JsonView& node : root["scenes"].at(root.count_or("scene", 0)).list("nodes")) {
    roots.push_back(node.count(nodes.size()));
  }
  shown_ = below(roots);
}

std::vector<std::size_t> NodeTree::below(const std::vector<std::size_t>& roots) const {
  std::vector<std::size_t> order;
  std::vector<char> seen(parents_.size());
  for (std::vector<std::size_t> stack(roots.rbegin(), roots.rend()); !stack.empty();) {
    const std::size_t node = stack.back();
    stack.pop_back();
    if (std::exchange(seen[node], 1) != 0) continue;
    order.push_back(node);
    stack.insert(stack.end(), children_[node].rbegin(), children_[node].rend());
  }
  return order;
}

void NodeTree::add_joint(const Document& document, std::size_t node) {
  const JsonView json = document.root()["nodes"].at(node);
  const std::optional<std::size_t> parent = parents_[node];
  Joint joint{
      json.text_or("name", json.has("mesh") ? document.entry("meshes", json["mesh"]).text_or("name") : ""),
      parent ? joints_[*parent] : kNoIndex,
      {vector_or(json, "translation", {}), {}, vector_or(json, "scale", {1, 1, 1})},
      false};
  if (json.has("rotation")) {
    const std::vector<double> q = json["rotation"].numbers(4);
    joint.rest.rotation = Quaternion{q[3], {q[0], q[1], q[2]}}.unit();
  }
  if (json.has("matrix")) {
    rig::add_joint(skeleton_, std::move(joint), from_columns(json["matrix"].numbers(16).data()));
  } else {
    skeleton_.joints.push_back(std::move(joint));
  }
  joints_[node] = static_cast<Index>(skeleton_.joints.size() - 1);
}

/// A skin needs a mesh, so a file of motion often has neither. Its bones are then the nodes that its clips
/// move, and all below them.
void NodeTree::find_bones(const Document& document) {
  std::vector<Joint>& joints = skeleton_.joints;
  for (const JsonView& skin : document.root().list("skins")) {
    for (const JsonView& node : skin.list("joints")) {
      joints[joints_[node.count(joints_.size())]].is_bone = true;
    }
  }
  if (document.length("skins") + document.length("meshes") > 0) return;
  for (const JsonView& animation : document.root().list("animations")) {
    for (const JsonView& channel : animation.list("channels")) {
      if (const auto target = target_of(channel, joints_.size())) {
        joints[joints_[target->node]].is_bone = true;
      }
    }
  }
  for (Joint& joint : joints) {
    joint.is_bone = joint.is_bone || (joint.parent != kNoIndex && joints[joint.parent].is_bone);
  }
}

}  // namespace pliant::io::gltf
