#include "rig/joints.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "core/similarity.hpp"

namespace pliant {

Index Skeleton::find(std::string_view name) const {
  const auto found = std::ranges::find(joints, name, &Joint::name);
  return found == joints.end() ? kNoIndex : static_cast<Index>(found - joints.begin());
}

std::vector<Affine> Skeleton::world(std::span<const Transform> locals) const {
  if (locals.size() != joints.size()) {
    fail("there are {} for {}", counted(locals.size(), "transform"), counted(joints.size(), "joint"));
  }
  std::vector<Affine> worlds(joints.size());
  for (Index j = 0; j < joints.size(); ++j) {
    const Index parent = joints[j].parent;
    if (parent != kNoIndex && parent >= j) fail("joint {} has to come after its parent, {}", j, parent);
    worlds[j] = parent == kNoIndex ? locals[j].matrix() : worlds[parent] * locals[j].matrix();
  }
  return worlds;
}

std::vector<Affine> Skeleton::world() const {
  std::vector<Transform> locals(joints.size());
  std::ranges::transform(joints, locals.begin(), &Joint::rest);
  return world(locals);
}

Pose Asset::rest_pose() const {
  Pose pose{std::vector<Transform>(skeleton.joints.size()), std::vector<double>(blendshapes.size())};
  std::ranges::transform(skeleton.joints, pose.joints.begin(), &Joint::rest);
  std::ranges::transform(blendshapes, pose.weights.begin(), &Blendshape::weight);
  return pose;
}

namespace rig {

Index add_joint(Skeleton& skeleton, Joint joint, const Affine& local) {
  // Files round a rotation's matrix to six digits or more, and that is no shear.
  constexpr double kRounding = 1e-5;
  const Mat3 columns = transpose(local.linear);
  const auto is_slanted = [](const Vec3& a, const Vec3& b) {
    return std::abs(dot(a, b)) > kRounding * norm(a) * norm(b);
  };
  joint.rest = Transform::of(local);
  if (is_slanted(columns.x, columns.y) || is_slanted(columns.y, columns.z) ||
      is_slanted(columns.z, columns.x)) {
    // The singular value decomposition: a turn, then a scale and another turn.
    const Mat3 first = principal_axes(columns * local.linear);
    skeleton.joints.push_back({joint.name + "_shear", joint.parent,
                               Transform::of({local.linear * transpose(first), local.translation}), false});
    joint.parent = static_cast<Index>(skeleton.joints.size() - 1);
    joint.rest = {.rotation = Quaternion::of(first)};
  }
  skeleton.joints.push_back(std::move(joint));
  return static_cast<Index>(skeleton.joints.size() - 1);
}

std::vector<std::vector<Index>> children_of(const Skeleton& skeleton) {
  std::vector<std::vector<Index>> children(skeleton.joints.size());
  for (Index j = 0; j < children.size(); ++j) {
    if (const Index parent = skeleton.joints[j].parent; parent != kNoIndex) children[parent].push_back(j);
  }
  return children;
}

std::vector<Index> parent_bones(const Skeleton& skeleton) {
  std::vector<Index> above(skeleton.joints.size());
  for (std::size_t j = 0; j < above.size(); ++j) {
    const Index parent = skeleton.joints[j].parent;
    above[j] = parent == kNoIndex || skeleton.joints[parent].is_bone ? parent : above[parent];
  }
  return above;
}

std::vector<Index> armatures_of(const Skeleton& skeleton) {
  const std::vector<Index> above = parent_bones(skeleton);
  std::vector<Index> owners(above.size());
  for (Index j = 0; j < owners.size(); ++j) {
    const Joint& joint = skeleton.joints[j];
    owners[j] = !joint.is_bone || joint.parent == kNoIndex ? j
                : above[j] == kNoIndex                     ? joint.parent
                                                           : owners[above[j]];
  }
  return owners;
}

bool has_bones(const Skeleton& skeleton) { return std::ranges::any_of(skeleton.joints, &Joint::is_bone); }

std::size_t bone_count(const Skeleton& skeleton) {
  return std::ranges::count_if(skeleton.joints, &Joint::is_bone);
}

std::vector<Affine> bind_matrices(const Asset& asset) {
  const Binding& binding = asset.binding;
  std::vector<double> loads(binding.binds.size());
  for (const auto& [bind, weight] : binding.influences) loads[bind] += std::abs(weight);
  const std::vector<Joint>& joints = asset.skeleton.joints;
  std::vector<Index> heaviest(joints.size(), kNoIndex);
  for (Index b = 0; b < loads.size(); ++b) {
    Index& best = heaviest[binding.binds[b].joint];
    if (loads[b] > (best == kNoIndex ? 0 : loads[best]) && is_invertible(binding.binds[b].inverse_bind)) {
      best = b;
    }
  }
  std::vector<Affine> worlds(joints.size());
  for (std::size_t j = 0; j < joints.size(); ++j) {
    const Index parent = joints[j].parent;
    worlds[j] = heaviest[j] != kNoIndex
                    ? inverse(binding.binds[heaviest[j]].inverse_bind)
                    : (parent == kNoIndex ? Affine{} : worlds[parent]) * joints[j].rest.matrix();
  }
  return worlds;
}

std::vector<std::string> unique_names(const Skeleton& skeleton) {
  const std::vector<Joint>& joints = skeleton.joints;
  std::vector<std::string> names(joints.size());
  std::set<std::string> taken{""};
  for (const bool bones : {true, false}) {
    for (std::size_t j = 0; j < joints.size(); ++j) {
      if (joints[j].is_bone == bones && taken.insert(joints[j].name).second) names[j] = joints[j].name;
    }
  }
  std::map<std::string, std::size_t> last_numbers;
  for (std::size_t j = 0; j < joints.size(); ++j) {
    const std::string stem = !joints[j].name.empty() ? joints[j].name : joints[j].is_bone ? "joint" : "node";
    while (names[j].empty()) {
      std::string name = fmt::format("{}.{:03}", stem, ++last_numbers[stem]);
      if (taken.insert(name).second) names[j] = std::move(name);
    }
  }
  return names;
}

}  // namespace rig
}  // namespace pliant
