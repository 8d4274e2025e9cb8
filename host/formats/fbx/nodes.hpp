#pragma once

#include <array>

#include "formats/fbx/document.hpp"
#include "pliant/rig.hpp"

namespace pliant::io::fbx {

inline constexpr std::size_t kMostNodes = 500'000;

/// The properties that place a node, all of which a take may drive. Angles are in degrees.
struct Placement {
  enum Slot : std::uint8_t {
    kTranslation,
    kRotation,
    kScaling,
    kRotationOffset,
    kRotationPivot,
    kScalingOffset,
    kScalingPivot,
    kPreRotation,
    kPostRotation,
    kGeometricTranslation,
    kGeometricRotation,
    kGeometricScaling,
    kSlots
  };
  static constexpr std::array<std::string_view, kSlots> kNames{
      "Lcl Translation", "Lcl Rotation",         "Lcl Scaling",       "RotationOffset",
      "RotationPivot",   "ScalingOffset",        "ScalingPivot",      "PreRotation",
      "PostRotation",    "GeometricTranslation", "GeometricRotation", "GeometricScaling"};

  /// What moves the node's own mesh, and not its children.
  [[nodiscard]] Affine geometric() const;

  std::array<Vec3, kSlots> values{};
  /// What animation layers add to the rotation, after its angles.
  Mat3 layered{};
};

/// The scene's nodes, in the file's order.
class Nodes {
 public:
  explicit Nodes(const Document& document);

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] const Object& object(std::size_t node) const { return *nodes_[node].object; }
  [[nodiscard]] std::optional<std::size_t> find(const Object* object) const;
  [[nodiscard]] std::optional<std::size_t> parent(std::size_t node) const { return nodes_[node].parent; }
  /// By its own setting or that of a node above it, in every take.
  [[nodiscard]] bool is_hidden(std::size_t node) const { return nodes_[node].hidden; }
  /// Parents come before their children.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] const std::vector<Placement>& stored() const { return stored_; }

  /// Angles as a turn, in the node's order of axes.
  [[nodiscard]] Mat3 turn(std::size_t node, const Vec3& degrees) const;

  /// The scale along a node's axes in the scene, and the part of that which is not its own.
  struct Scales {
    Vec3 whole{1, 1, 1};
    Vec3 inherited{1, 1, 1};
  };
  /// A node as joints, which take all of their parents' scale. Where the node does not, and that scale is
  /// uneven, a joint above its own undoes it.
  struct Local {
    Transform above{};
    Transform own{};
  };
  /// `scales` has those of the node's parent, and gets its own.
  [[nodiscard]] Local local(std::size_t node, const Placement& placement, std::span<Scales> scales) const;
  /// Whether a change to its parent's scale changes its `local`.
  [[nodiscard]] bool depends_on_parent(std::size_t node) const {
    return nodes_[node].parent && nodes_[node].inheritance != Inheritance::kWhole;
  }

  [[nodiscard]] const Skeleton& skeleton() const { return skeleton_; }
  [[nodiscard]] Index joint(std::size_t node) const { return nodes_[node].joint; }
  /// Whether the joint before its own is its `Local::above`.
  [[nodiscard]] bool undoes_scale(std::size_t node) const { return nodes_[node].undoes_scale; }
  [[nodiscard]] const std::vector<Scales>& stored_scales() const { return stored_scales_; }

 private:
  /// How a node takes its parent's scale. The file numbers them in this order.
  enum class Inheritance : std::uint8_t {
    /// Along its own axes, so without shear.
    kByAxis,
    kWhole,
    /// Not at all, as with Maya's segment scale compensation.
    kWithoutScale
  };
  struct Node {
    const Object* object = nullptr;
    std::optional<std::size_t> parent{};
    Inheritance inheritance = Inheritance::kWhole;
    /// Without it, the order of axes and the pre- and post-rotation have no effect.
    bool rotation_active = false;
    std::uint8_t axis_order = 0;
    bool hidden = false;
    bool inherits_hiding = true;
    bool undoes_scale = false;
    Index joint = 0;
  };

  void add(const Document& document, const Object& object);
  void link(const File& file);
  void make_joints(const Document& document);
  /// A node's turn and origin within its parent. Its scale comes before both.
  [[nodiscard]] Affine unscaled(std::size_t node, const Placement& placement) const;

  std::vector<Node> nodes_;
  std::map<const Object*, std::size_t> numbers_;
  std::vector<std::size_t> order_;
  std::vector<Placement> stored_;
  std::vector<Scales> stored_scales_;
  Skeleton skeleton_;
};

constexpr Vec3 axis_by_axis(const Vec3& a, const Vec3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }

}  // namespace pliant::io::fbx
