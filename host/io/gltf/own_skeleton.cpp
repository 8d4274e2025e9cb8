#include "io/gltf/own_skeleton.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace pliant::io::gltf {
namespace {

using skinning::Hold;

constexpr std::size_t kMostJoints = 2048;

/// A node at rest, but for what lies above it.
skinning::Node node_from(const JsonView& json, const NodePose& pose) {
  if (!json.has("matrix")) {
    const std::vector<double>& q = pose.rotation;
    return {
        {}, {point_at(pose.translation, 0), Rotation{q[3], point_at(q, 0)}.unit()}, point_at(pose.scale, 0)};
  }
  const auto [linear, translation] = from_columns(json["matrix"].numbers(16).data());
  const Mat3 columns = transpose(linear);
  const Vec3 scale{std::copysign(norm(columns.x), determinant(linear)), norm(columns.y), norm(columns.z)};
  const Mat3 turn = transpose({columns.x / scale.x, columns.y / scale.y, columns.z / scale.z});
  return {{}, {translation, Rotation::of(turn)}, scale};
}

class Gathering {
 public:
  explicit Gathering(Geometry& geometry)
      : geometry_(geometry),
        tree_(geometry.tree()),
        worlds_(tree_.world(tree_.rest())),
        is_joint_(worlds_.size()),
        holds_(geometry.vertex_count()) {
    for (const Geometry::Copy& copy : geometry.copies()) {
      if (copy.skin == nullptr) continue;
      for (const std::size_t joint : copy.skin->joints) is_joint_[joint] = 1;
    }
    binding_.rest.resize(geometry.vertex_count());
    binding_.unheld_axes.resize(geometry.vertex_count());
    geometry.evaluate(tree_.rest(), binding_.rest);
    for (const Geometry::Copy& copy : geometry.copies()) add_holds(copy);
  }

  OwnSkeleton finish() && {
    const JsonView root = geometry_.document().root();
    const std::vector<std::size_t> chosen = needed_joints();
    if (chosen.empty()) root.error("it has no skin for --bones target to pose; --bones N fits a new one");
    if (chosen.size() > kMostJoints) {
      root.error("its joints are past the limit of {} for --bones target", kMostJoints);
    }
    std::vector<Index> joint_of(worlds_.size(), kNoIndex);
    std::vector<skinning::Node> nodes;
    for (const std::size_t n : chosen) {
      const JsonView json = root["nodes"].at(n);
      if (!is_invertible(worlds_[n])) json.error("this joint has a scale of 0, so it cannot be posed");
      const std::optional<std::size_t> above = tree_.parent(n);
      const std::optional<std::size_t> joint = above ? joint_from(*above) : std::nullopt;
      const Index parent = joint ? joint_of[*joint] : kNoIndex;
      skinning::Node& node = nodes.emplace_back(node_from(json, tree_.rest()[n]));
      if (above) {
        node.above =
            parent == kNoIndex ? worlds_[*above] : inverse(worlds_[chosen[parent]]) * worlds_[*above];
      }
      joint_of[n] = static_cast<Index>(binding_.joints.size());
      binding_.joints.push_back({parent, worlds_[n].translation});
    }
    for (const std::vector<Hold>& holds : holds_) {
      for (const Hold& hold : holds) binding_.holds.emplace_back(hold).bone = joint_of[hold.bone];
      binding_.starts.push_back(binding_.holds.size());
    }
    return {{std::move(binding_), std::move(nodes)}, chosen};
  }

 private:
  /// The node itself, or the nearest joint above it.
  [[nodiscard]] std::optional<std::size_t> joint_from(std::size_t node) const {
    std::optional found = node;
    while (found && is_joint_[*found] == 0) found = tree_.parent(*found);
    return found;
  }

  /// Their bones are still nodes.
  void add_holds(const Geometry::Copy& copy) {
    const Layout::Block& block = *copy.block;
    const std::span<const Vec3> points = geometry_.stored_points(copy);
    const auto add_axes = [&](const Affine& place) {
      binding_.axes.push_back(place.linear);
      return std::pair(static_cast<Index>(binding_.axes.size() - 1), place);
    };
    // A mesh without a skin, such as a hat, goes with the joint that it hangs from.
    const std::optional<std::size_t> carrier = joint_from(copy.node);
    const auto [own_axes, own_place] = add_axes(worlds_[copy.node] * copy.instance);
    std::map<std::size_t, std::pair<Index, Affine>> places;
    for (std::size_t v = 0; v < block.count; ++v) {
      std::vector<Hold> holds;
      for (std::size_t i = 0; copy.skin != nullptr && i < 4 * block.joints.size(); ++i) {
        const double weight = block.weights[i / 4][4 * v + i % 4];
        if (weight == 0) continue;
        const auto j = static_cast<std::size_t>(block.joints[i / 4][4 * v + i % 4]);
        const std::size_t node = copy.skin->joints[j];
        if (!places.contains(j)) places[j] = add_axes(worlds_[node] * copy.skin->inverse_binds[j]);
        holds.push_back({static_cast<Index>(node), places[j].first, weight, places[j].second(points[v])});
      }
      const double total = std::transform_reduce(holds.begin(), holds.end(), 0.0, std::plus(),
                                                 [](const Hold& hold) { return hold.weight; });
      if (total == 0) holds.clear();
      for (Hold& hold : holds) hold.weight /= total;
      if (holds.empty() && carrier) {
        holds.push_back({static_cast<Index>(*carrier), own_axes, 1, own_place(points[v])});
      }
      std::ranges::stable_sort(holds, std::greater(), &Hold::weight);
      holds_[copy.vertex(v)] = std::move(holds);
      binding_.unheld_axes[copy.vertex(v)] = own_axes;
    }
  }

  /// Parents first: those that hold a vertex, and those between them.
  [[nodiscard]] std::vector<std::size_t> needed_joints() const {
    std::vector<char> holding(worlds_.size());
    for (const std::vector<Hold>& holds : holds_) {
      for (const Hold& hold : holds) holding[hold.bone] = 1;
    }
    const auto parent_of = [&](std::size_t n) {
      const std::optional<std::size_t> above = tree_.parent(n);
      return above ? joint_from(*above) : std::nullopt;
    };
    std::vector<std::size_t> branches(worlds_.size());
    for (const std::size_t n : std::views::reverse(tree_.order())) {
      if (holding[n] == 0 && branches[n] == 0) continue;
      if (const std::optional<std::size_t> parent = parent_of(n)) ++branches[*parent];
    }
    std::vector<char> needed(worlds_.size());
    std::vector<std::size_t> joints;
    for (const std::size_t n : tree_.order()) {
      if (holding[n] == 0 && branches[n] == 0) continue;
      const std::optional<std::size_t> parent = parent_of(n);
      if (holding[n] == 0 && branches[n] == 1 && !(parent && needed[*parent] != 0)) continue;
      needed[n] = 1;
      joints.push_back(n);
    }
    return joints;
  }

  Geometry& geometry_;
  const NodeTree& tree_;
  std::vector<Affine> worlds_;
  std::vector<char> is_joint_;
  /// For each vertex.
  std::vector<std::vector<Hold>> holds_;
  skinning::Binding binding_;
};

}  // namespace

OwnSkeleton own_skeleton(Geometry& geometry) { return Gathering(geometry).finish(); }

}  // namespace pliant::io::gltf
