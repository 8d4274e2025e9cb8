#include "io/gltf/pose.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/text.hpp"

namespace pliant::io::gltf {
namespace {

/// The weights of two unit quaternions in their spherical interpolation, the short way round.
std::pair<double, double> slerp_weights(const std::vector<double>& a, const std::vector<double>& b,
                                        double t) {
  const double cosine = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  const double sign = cosine < 0 ? -1 : 1;
  if (std::abs(cosine) > 1 - 1e-9) return {1 - t, sign * t};
  const double angle = std::acos(std::abs(cosine));
  return {std::sin((1 - t) * angle) / std::sin(angle), sign * std::sin(t * angle) / std::sin(angle)};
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

Affine local_transform(const NodePose& pose) {
  const Vec3 axis{pose.rotation[0], pose.rotation[1], pose.rotation[2]};
  const double w = pose.rotation[3];
  const double length_squared = dot(axis, axis) + w * w;
  const auto turn = [&](const Vec3& v) {
    return length_squared > 0 ? v + (2 / length_squared) * cross(axis, cross(axis, v) + w * v) : v;
  };
  return {transpose({turn({pose.scale[0], 0, 0}), turn({0, pose.scale[1], 0}), turn({0, 0, pose.scale[2]})}),
          {pose.translation[0], pose.translation[1], pose.translation[2]}};
}

NodeTree::NodeTree(const Document& document) {
  const JsonView root = document.root();
  const std::vector<JsonView> nodes = root.list("nodes");
  const std::vector<std::size_t> targets = count_targets(document, nodes);
  parents_.resize(nodes.size());
  children_.resize(nodes.size());
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const JsonView& node = nodes[n];
    NodePose& pose = rest_.emplace_back();
    if (node.has("translation")) pose.translation = node["translation"].numbers(3);
    if (node.has("rotation")) pose.rotation = node["rotation"].numbers(4);
    if (node.has("scale")) pose.scale = node["scale"].numbers(3);
    pose.weights = default_weights(document, node, targets[n]);
    matrices_.emplace_back();
    if (node.has("matrix")) matrices_.back() = from_columns(node["matrix"].numbers(16).data());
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
  shown_ = order_ = below(roots);
  if (order_.size() != nodes.size()) root["nodes"].error("the nodes' children form a cycle");
  if (document.length("scenes") == 0) return;
  roots.clear();
  for (const JsonView& node : root["scenes"].at(root.count_or("scene", 0)).list("nodes")) {
    roots.push_back(node.count(nodes.size()));
  }
  shown_ = below(roots);
}

std::vector<std::size_t> NodeTree::below(const std::vector<std::size_t>& roots) const {
  std::vector<std::size_t> order;
  std::vector<char> seen(rest_.size());
  for (std::vector<std::size_t> stack(roots.rbegin(), roots.rend()); !stack.empty();) {
    const std::size_t node = stack.back();
    stack.pop_back();
    if (std::exchange(seen[node], 1) != 0) continue;
    order.push_back(node);
    stack.insert(stack.end(), children_[node].rbegin(), children_[node].rend());
  }
  return order;
}

std::vector<Affine> NodeTree::world(const Pose& pose) const {
  std::vector<Affine> transforms(pose.size());
  for (const std::size_t n : order_) {
    const Affine local = matrices_[n].value_or(local_transform(pose[n]));
    const std::optional<std::size_t> parent = parents_[n];
    transforms[n] = parent ? transforms[*parent] * local : local;
  }
  return transforms;
}

const std::vector<double>& Clip::times_of(Document& document, const JsonView& sampler) {
  std::vector<double>& times = times_[sampler["input"].count()];
  if (!times.empty()) return times;
  times = document.accessor(sampler["input"], 1).read();
  if (times.empty() || !std::all_of(times.begin(), times.end(), [](double t) { return std::isfinite(t); }) ||
      !std::is_sorted(times.begin(), times.end())) {
    sampler.error("the keys' times must be finite, and rise");
  }
  return times;
}

void Clip::add(Document& document, const JsonView& animation, const Pose& rest) {
  for (const JsonView& json : animation.list("channels")) {
    if (!json["target"].has("node")) continue;
    const std::size_t node = json["target"]["node"].count(rest.size());
    const std::string& path = json["target"]["path"].text();
    const auto target = path == "translation" ? &NodePose::translation
                        : path == "rotation"  ? &NodePose::rotation
                        : path == "scale"     ? &NodePose::scale
                        : path == "weights"   ? &NodePose::weights
                                              : nullptr;
    if (target == nullptr || (rest[node].*target).empty()) continue;

    const JsonView sampler = animation["samplers"].at(json["sampler"].count());
    const std::size_t size = (rest[node].*target).size();
    const bool weights = target == &NodePose::weights;
    Channel channel{node,
                    target,
                    sampler.text_or("interpolation", "LINEAR"),
                    &times_of(document, sampler),
                    document.accessor(sampler["output"], weights ? 1 : size, false),
                    weights ? size : 1};
    const std::vector<double>& times = *channel.times;
    const bool cubic = channel.interpolation == "CUBICSPLINE";
    if (!cubic && channel.interpolation != "LINEAR" && channel.interpolation != "STEP") {
      sampler.error("the interpolation {} is unknown", excerpt(channel.interpolation));
    }
    if (const std::size_t needed = times.size() * channel.elements * (cubic ? 3 : 1);
        channel.values.count() != needed) {
      sampler.error("{} keys need {} outputs, but there are {}", times.size(), needed,
                    channel.values.count());
    }
    if (times.size() > 1) first_key_ = std::min(first_key_, times.front());
    last_key_ = std::max(last_key_, times.back());
    channels_.push_back(std::move(channel));
  }
}

std::vector<double> Clip::sample(const Channel& channel, double time) {
  const std::vector<double>& times = *channel.times;
  const bool cubic = channel.interpolation == "CUBICSPLINE";
  // A cubic key is an in-tangent, a value and an out-tangent.
  const auto part = [&](std::size_t key, std::size_t which) {
    return channel.values.read((cubic ? 3 * key + which : key) * channel.elements, channel.elements);
  };
  const auto next =
      static_cast<std::size_t>(std::upper_bound(times.begin(), times.end(), time) - times.begin());
  std::vector<double> value = part(std::max<std::size_t>(next, 1) - 1, 1);
  if (next == 0 || next == times.size() || channel.interpolation == "STEP") return value;

  const double span = times[next] - times[next - 1];
  const double t = (time - times[next - 1]) / span;
  const std::vector<double> after = part(next, 1);
  std::pair weights{1 - t, t};
  if (cubic) {
    weights = {1 - t * t * (3 - 2 * t), t * t * (3 - 2 * t)};
  } else if (channel.target == &NodePose::rotation) {
    weights = slerp_weights(value, after, t);
  }
  for (std::size_t k = 0; k < value.size(); ++k) {
    value[k] = weights.first * value[k] + weights.second * after[k];
  }
  if (cubic) {
    const std::vector<double> leaving = part(next - 1, 2);
    const std::vector<double> arriving = part(next, 0);
    for (std::size_t k = 0; k < value.size(); ++k) {
      value[k] += span * t * (1 - t) * ((1 - t) * leaving[k] - t * arriving[k]);
    }
  }
  return value;
}

void Clip::sample(double time, Pose& pose) const {
  for (const Channel& channel : channels_) pose[channel.node].*channel.target = sample(channel, time);
}

}  // namespace pliant::io::gltf
