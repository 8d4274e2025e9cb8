#include "rig/name_match.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "rig/joints.hpp"

namespace pliant::rig {
namespace {

/// Finds things by their names, as they are if that can be.
class NameIndex {
 public:
  explicit NameIndex(std::string (*key)(std::string_view) = bare_name) : key_(key) {}

  void add(const std::string& name, Index index) {
    exact_[name].push_back(index);
    bare_[key_(name)].push_back(index);
  }
  [[nodiscard]] std::span<const Index> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end() && !name.empty()) return found->second;
    const auto found = bare_.find(key_(name));
    return found == bare_.end() || found->first.empty() ? std::span<const Index>() : found->second;
  }

 private:
  std::string (*key_)(std::string_view);
  std::map<std::string, std::vector<Index>> exact_;
  std::map<std::string, std::vector<Index>> bare_;
};

std::string parent_name(const std::vector<Joint>& joints, Index joint) {
  return joints[joint].parent == kNoIndex ? "" : joints[joints[joint].parent].name;
}

}  // namespace

std::string bare_name(std::string_view name) {
  std::string bare;
  for (const unsigned char c : name.substr(name.find_last_of(":|") + 1)) {
    if (std::isalnum(c) != 0 || c >= 128) bare.push_back(static_cast<char>(std::tolower(c)));
  }
  // Some exporters drop the colon of Mixamo's namespace, which may have a number.
  constexpr std::string_view kMixamo = "mixamorig";
  if (bare.starts_with(kMixamo)) bare.erase(0, bare.find_first_not_of("0123456789", kMixamo.size()));
  return bare;
}

std::string shape_key(std::string_view name) {
  std::string side;
  if (name.size() > 2 && std::string_view("_. -").find(name[name.size() - 2]) != std::string_view::npos) {
    const int letter = std::tolower(static_cast<unsigned char>(name.back()));
    side = letter == 'l' ? "left" : letter == 'r' ? "right" : "";
    name.remove_suffix(side.empty() ? 0 : 2);
  }
  // A number after a dot tells copies apart.
  const std::size_t dot = name.rfind('.');
  if (dot != std::string_view::npos &&
      name.find_first_not_of("0123456789", dot + 1) != std::string_view::npos) {
    name.remove_prefix(dot + 1);
  }
  return bare_name(name) + side;
}

std::vector<std::vector<Index>> match_shapes(const Asset& character, const Asset& motion) {
  std::vector<std::vector<Index>> shapes;
  const auto object_name = [](const Asset& asset, const Blendshape& shape) {
    return asset.objects.empty() ? "" : asset.skeleton.joints[asset.objects[shape.object].joint].name;
  };
  NameIndex names(shape_key);
  for (Index s = 0; s < character.blendshapes.size(); ++s) names.add(character.blendshapes[s].name, s);
  for (const Blendshape& shape : motion.blendshapes) {
    const std::span<const Index> found = names.find(shape.name);
    const auto same = std::ranges::find(found, object_name(motion, shape), [&](Index s) {
      return object_name(character, character.blendshapes[s]);
    });
    shapes.push_back(same == found.end() ? std::vector(found.begin(), found.end()) : std::vector{*same});
  }
  return shapes;
}

NameMatch::NameMatch(const Asset& character, const Asset& motion)
    : bones(character.skeleton.joints.size(), kNoIndex),
      nodes(motion.skeleton.joints.size(), kNoIndex),
      shapes(match_shapes(character, motion)) {
  const std::vector<Joint>& own = character.skeleton.joints;
  const std::vector<Joint>& other = motion.skeleton.joints;
  NameIndex names;
  for (Index j = 0; j < other.size(); ++j) names.add(other[j].name, j);
  // What a repeated name is in a format that knows joints by name.
  const std::vector<std::string> numbered = unique_names(character.skeleton);
  const std::vector<Affine> world = character.skeleton.world();
  std::vector<Index> takers(other.size(), kNoIndex);
  for (Index j = 0; j < own.size(); ++j) {
    std::span<const Index> found = names.find(numbered[j]);
    if (found.empty()) found = names.find(own[j].name);
    if (found.empty()) continue;
    const auto rank = [&](Index o) {
      return std::pair(other[o].is_bone != own[j].is_bone, takers[o] != kNoIndex);
    };
    const Index partner = std::ranges::min(found, {}, rank);
    if (!own[j].is_bone) {
      const bool is_alike = !other[partner].is_bone && character.units == motion.units &&
                            parent_name(own, j) == parent_name(other, partner);
      if (is_alike && std::exchange(takers[partner], j) == kNoIndex) nodes[partner] = j;
      continue;
    }
    // Some files have a copy of one armature for each of a character's meshes, all in one place.
    const Index first = takers[partner];
    const Vec3& place = world[j].translation;
    const bool is_free = first == kNoIndex || norm(place - world[first].translation) <= 1e-5 * norm(place);
    has_twins = has_twins || !is_free;
    if (!is_free) continue;
    bones[j] = partner;
    if (first == kNoIndex) takers[partner] = j;
  }

  const auto is_paired = [](Index partner) { return partner != kNoIndex; };
  const auto paired = static_cast<std::size_t>(std::ranges::count_if(bones, is_paired));
  const std::size_t fewer =
      std::min(bone_names(character.skeleton).size(), bone_names(motion.skeleton).size());
  // Hips, a head and a few more have the same names in rigs that have nothing else in common.
  is_one_rig =
      2 * paired > fewer || (fewer == 0 && (std::ranges::any_of(nodes, is_paired) ||
                                            !std::ranges::all_of(shapes, &std::vector<Index>::empty)));
}

std::vector<std::string> bone_names(const Skeleton& skeleton) {
  std::vector<std::string> names;
  for (const Joint& joint : skeleton.joints) {
    if (joint.is_bone) names.push_back(joint.name);
  }
  return names;
}

}  // namespace pliant::rig
