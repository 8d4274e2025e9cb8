#include "formats/fbx/nodes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "files/text.hpp"
#include "formats/fbx/curve.hpp"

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

/// Exporters leave noise of this size in a scale of 1. The shear that it would make is below a float's
/// digits.
bool is_even(const Vec3& scale) {
  return std::abs(scale.x - scale.y) + std::abs(scale.x - scale.z) <= 1e-5 * std::abs(scale.x);
}

/// The curves that some take has for a property of an object, on the three axes or fewer.
template <class Test>
bool any_curves(const Document& document, const Object& object, std::string_view property, const Test& test) {
  return std::ranges::any_of(object.members, [&](const Object::Link& link) {
    if (link.property != property || !link.object->is("AnimationCurveNode")) return false;
    std::map<std::string_view, Curve> curves;
    for (const auto& [member, axis] : link.object->members) {
      if (!member->is("AnimationCurve")) continue;
      if (Curve curve(document, *member); !curve.empty()) curves.emplace(axis, std::move(curve));
    }
    return test(curves, document.properties(*link.object));
  });
}

bool is_ever_uneven(const Document& document, const Object& node, const Vec3& stored) {
  return !is_even(stored) ||
         any_curves(document, node, "Lcl Scaling", [&](const auto& curves, const Properties& constants) {
           const auto at = [&](std::string_view axis, double otherwise, double time) {
             return curves.contains(axis) ? curves.at(axis).at(time) : constants.number(axis, otherwise);
           };
           std::vector<double> times{0};
           for (const auto& [axis, curve] : curves) {
             std::ranges::copy(curve.key_times(), std::back_inserter(times));
           }
           return std::ranges::any_of(times, [&](double time) {
             return !is_even(
                 {at("d|X", stored.x, time), at("d|Y", stored.y, time), at("d|Z", stored.z, time)});
           });
         });
}

bool is_ever_shown(const Document& document, const Object& node) {
  return any_curves(document, node, "Visibility", [](const auto& curves, const Properties& /*constants*/) {
    return std::ranges::any_of(
        curves, [](const auto& entry) { return entry.second.changes() || entry.second.at(0) != 0; });
  });
}

}  // namespace

Affine Placement::geometric() const {
  return {euler_turn(values[kGeometricRotation]) * scaling_by(values[kGeometricScaling]),
          values[kGeometricTranslation]};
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
  make_joints(document);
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
                    .hidden = properties.number("Show", 1) == 0 ||
                              (properties.number("Visibility", 1) == 0 && !is_ever_shown(document, object)),
                    .inherits_hiding = properties.number("Visibility Inheritance", 1) != 0});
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
  // Depth first, as an outliner lists them.
  std::vector<std::size_t> stack(order_.rbegin(), order_.rend());
  order_.clear();
  while (!stack.empty()) {
    const std::size_t node = order_.emplace_back(stack.back());
    stack.pop_back();
    stack.insert(stack.end(), children[node].rbegin(), children[node].rend());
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

Nodes::Local Nodes::local(std::size_t node, const Placement& placement, std::span<Scales> scales) const {
  const Node& own = nodes_[node];
  const auto [turn_matrix, translation] = unscaled(node, placement);
  const Quaternion rotation = Quaternion::of(turn_matrix);
  const Scales above = own.parent && depends_on_parent(node) ? scales[*own.parent] : Scales{};
  const Vec3 inherited = own.inheritance == Inheritance::kByAxis ? above.whole : above.inherited;
  const Vec3 scale = axis_by_axis(inherited, placement.values[Placement::kScaling]);
  scales[node] = {scale, inherited};
  const auto over = [](double a, double b) { return b == 0 ? 0 : a / b; };
  const auto undone = [&](const Vec3& s) {
    return Vec3{over(s.x, above.whole.x), over(s.y, above.whole.y), over(s.z, above.whole.z)};
  };
  if (own.undoes_scale) return {{translation, {}, undone({1, 1, 1})}, {{}, rotation, scale}};
  const Vec3& stated = placement.values[Placement::kScaling];
  return {{}, {translation, rotation, own.inheritance == Inheritance::kByAxis ? stated : undone(scale)}};
}

void Nodes::make_joints(const Document& document) {
  // For a node that another depends on, whether its scale in the scene is ever uneven.
  std::vector<char> is_needed(size());
  for (const std::size_t n : std::views::reverse(order_)) {
    if (const auto parent = nodes_[n].parent; parent && depends_on_parent(n)) is_needed[*parent] = 1;
  }
  std::vector<char> is_uneven(size());
  stored_scales_.resize(size());
  std::vector<Joint>& joints = skeleton_.joints;
  for (const std::size_t n : order_) {
    Node& node = nodes_[n];
    node.undoes_scale = node.parent && depends_on_parent(n) && is_uneven[*node.parent] != 0;
    if (is_needed[n] != 0) {
      is_uneven[n] =
          node.undoes_scale || is_ever_uneven(document, *node.object, stored_[n].values[Placement::kScaling])
              ? 1
              : 0;
    }
    node.hidden = node.hidden || (node.parent && node.inherits_hiding && nodes_[*node.parent].hidden);
    const auto [above, own] = local(n, stored_[n], stored_scales_);
    Joint joint{
        node.object->name(), node.parent ? nodes_[*node.parent].joint : kNoIndex, own,
        node.object->type == "LimbNode" || node.object->type == "Limb" || node.object->type == "Root"};
    if (node.undoes_scale) {
      joints.push_back({joint.name + "_unscaled", joint.parent, above, false});
      joint.parent = static_cast<Index>(joints.size() - 1);
    }
    node.joint = static_cast<Index>(joints.size());
    joints.push_back(std::move(joint));
  }
}

}  // namespace pliant::io::fbx
