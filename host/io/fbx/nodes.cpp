#include "io/fbx/nodes.hpp"

#include <algorithm>
#include <cmath>

#include "io/text.hpp"

namespace pliant::io::fbx {
namespace {

/// For each of the file's orders, the axes from the first turn to the last. "Spheric XYZ" is the seventh.
constexpr std::array<std::array<int, 3>, 7> kAxisOrders{
    {{0, 1, 2}, {0, 2, 1}, {1, 2, 0}, {1, 0, 2}, {2, 0, 1}, {2, 1, 0}, {0, 1, 2}}};

Mat3 axis_turn(int axis, double degrees) {
  const double c = std::cos(degrees * kDegree);
  const double s = std::sin(degrees * kDegree);
  if (axis == 0) return {{1, 0, 0}, {0, c, -s}, {0, s, c}};
  if (axis == 1) return {{c, 0, s}, {0, 1, 0}, {-s, 0, c}};
  return {{c, -s, 0}, {s, c, 0}, {0, 0, 1}};
}

Mat3 euler_turn(const Vec3& degrees, std::size_t axis_order = 0) {
  Mat3 all;
  for (const int axis : kAxisOrders[axis_order]) {
    if (degrees[axis] != 0) all = axis_turn(axis, degrees[axis]) * all;
  }
  return all;
}

/// `scale`, and then `map`.
Affine after_scale(const Affine& map, const Vec3& scale) {
  const auto& [x, y, z] = map.linear;
  return {{axis_by_axis(x, scale), axis_by_axis(y, scale), axis_by_axis(z, scale)}, map.translation};
}

}  // namespace

Affine Placement::geometric() const {
  return after_scale({euler_turn(values[kGeometricRotation]), values[kGeometricTranslation]},
                     values[kGeometricScaling]);
}

Nodes::Nodes(const Document& document) {
  const auto is_node = [](const Object& object) { return object.is("Model"); };
  if (static_cast<std::size_t>(std::ranges::count_if(document.objects(), is_node)) > kMostNodes) {
    document.file().error("the nodes are past the limit of {}", kMostNodes);
  }
  for (const Object& object : document.objects()) {
    if (is_node(object)) add(document, object);
  }
  link(document.file());
}

void Nodes::add(const Document& document, const Object& object) {
  const Properties properties = document.properties(object);
  const auto choice = [&](std::string_view name, double otherwise, std::size_t count) {
    const double chosen = properties.number(name, otherwise);
    if (chosen >= 0 && chosen < static_cast<double>(count)) return static_cast<std::uint8_t>(chosen);
    document.file().error("the node {} has the {} {}, which FBX does not define", excerpt(object.name()),
                          name, chosen);
  };
  const bool active =
      properties.number("RotationActive", 0) != 0 && properties.number("RotationSpaceForLimitOnly", 0) == 0;
  numbers_[&object] = nodes_.size();
  nodes_.push_back({.object = &object,
                    .inheritance = static_cast<Inheritance>(choice("InheritType", 1, 3)),
                    .rotation_active = active,
                    .axis_order = active ? choice("RotationOrder", 0, kAxisOrders.size()) : std::uint8_t{0},
                    .hidden = properties.number("Visibility", 1) == 0});
  Placement& placement = stored_.emplace_back();
  for (std::size_t slot = 0; slot < Placement::kSlots; ++slot) {
    const bool scales = slot == Placement::kScaling || slot == Placement::kGeometricScaling;
    placement.values[slot] = properties.vector(Placement::kNames[slot], scales ? Vec3{1, 1, 1} : Vec3{});
  }
}

void Nodes::link(const File& file) {
  std::vector<std::vector<std::size_t>> children(size());
  for (std::size_t n = 0; n < size(); ++n) {
    for (const Object::Link& owner : nodes_[n].object->owners) {
      if (!nodes_[n].parent && owner.property.empty()) nodes_[n].parent = find(owner.object);
    }
    (nodes_[n].parent ? children[*nodes_[n].parent] : order_).push_back(n);
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    const std::vector<std::size_t>& more = children[order_[next]];
    order_.insert(order_.end(), more.begin(), more.end());
  }
  if (order_.size() < size()) file.error("some node is its own ancestor");
}

std::optional<std::size_t> Nodes::find(const Object* object) const {
  const auto found = numbers_.find(object);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

Mat3 Nodes::turn(std::size_t node, const Vec3& degrees) const {
  return euler_turn(degrees, nodes_[node].axis_order);
}

// A point is scaled about the scaling pivot and moved by the scaling offset; then turned about the rotation
// pivot, and moved by the rotation offset and the translation.
Affine Nodes::unscaled(std::size_t node, const Placement& placement) const {
  using enum Placement::Slot;
  const auto& v = placement.values;
  Mat3 whole_turn = turn(node, v[kRotation]) * placement.layered;
  if (nodes_[node].rotation_active) {
    whole_turn = euler_turn(v[kPreRotation]) * whole_turn * transpose(euler_turn(v[kPostRotation]));
  }
  const Vec3 scaled_origin =
      v[kScalingOffset] + v[kScalingPivot] - axis_by_axis(v[kScaling], v[kScalingPivot]);
  return {whole_turn, v[kTranslation] + v[kRotationOffset] + v[kRotationPivot] +
                          whole_turn * (scaled_origin - v[kRotationPivot])};
}

std::vector<Affine> Nodes::world(std::span<const Placement> placements) const {
  /// A node's place as `frame` after `scale`, of which `inherited` is not its own.
  struct Split {
    Affine frame{};
    Vec3 scale{1, 1, 1};
    Vec3 inherited{1, 1, 1};
  };
  std::vector<Split> splits(size());
  std::vector<Affine> places(size());
  for (const std::size_t n : order_) {
    const Node& node = nodes_[n];
    const Split above = node.parent ? splits[*node.parent] : Split{};
    const Affine local = unscaled(n, placements[n]);
    Split& split = splits[n];
    if (node.inheritance == Inheritance::kWhole) {
      split.frame = after_scale(above.frame, above.scale) * local;
    } else {
      split.frame = above.frame * Affine{local.linear, axis_by_axis(above.scale, local.translation)};
      split.inherited = node.inheritance == Inheritance::kByAxis ? above.scale : above.inherited;
    }
    split.scale = axis_by_axis(split.inherited, placements[n].values[Placement::kScaling]);
    places[n] = after_scale(split.frame, split.scale);
  }
  return places;
}

}  // namespace pliant::io::fbx
