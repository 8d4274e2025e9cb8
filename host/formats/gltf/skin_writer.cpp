#include "formats/gltf/skin_writer.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "files/bytes.hpp"
#include "rig/joints.hpp"

namespace pliant::io::gltf {

SkinWriter::SkinWriter(Builder& builder, const Asset& asset)
    : builder_(builder),
      asset_(asset),
      armatures_(rig::armatures_of(asset.skeleton)),
      bound_(rig::bind_matrices(asset)) {
  for (Index j = 0; j < armatures_.size(); ++j) {
    if (asset.skeleton.joints[j].is_bone) bones_[armatures_[j]].push_back(j);
  }
}

std::size_t SkinWriter::add(const MeshObject& object, MeshWriter& mesh) {
  const Binding& binding = asset_.binding;
  std::map<Index, Index> bind_of;
  std::set<Index> armatures;
  for (std::size_t i = binding.starts[object.first_vertex]; i < binding.starts[object.end_vertex]; ++i) {
    const Index bind = binding.influences[i].bind;
    const Index joint = binding.binds[bind].joint;
    if (bind_of.try_emplace(joint, bind).second) armatures.insert(armatures_[joint]);
  }
  std::vector<Index> joints;
  for (const Index armature : armatures) {
    joints.insert(joints.end(), bones_[armature].begin(), bones_[armature].end());
  }
  std::ranges::sort(joints);
  if (joints.size() > std::numeric_limits<std::uint16_t>::max()) {
    fail("{}: {} are past glTF's limit of 65535 in a skin", builder_.name(), counted(joints.size(), "bone"));
  }

  std::vector<std::vector<MeshWriter::Influence>> influences(object.end_vertex - object.first_vertex);
  for (std::size_t v = 0; v < influences.size(); ++v) {
    std::vector<MeshWriter::Influence>& own = influences[v];
    for (const auto& [bind, weight] : binding.of(object.first_vertex + v)) {
      const auto place =
          static_cast<Index>(std::ranges::lower_bound(joints, binding.binds[bind].joint) - joints.begin());
      const auto same = std::ranges::find(own, place, &MeshWriter::Influence::joint);
      (same == own.end() ? own.emplace_back(MeshWriter::Influence{place, 0}) : *same).weight += weight;
    }
    // Many players read only the first four.
    std::ranges::stable_sort(own, std::greater(), &MeshWriter::Influence::weight);
    most_influences_ = std::max(most_influences_, own.size());
  }
  mesh.add_influences(influences);

  std::vector<float> matrices;
  for (const Index joint : joints) {
    const auto bind = bind_of.find(joint);
    const Affine map = bind != bind_of.end()          ? binding.binds[bind->second].inverse_bind
                       : is_invertible(bound_[joint]) ? inverse(bound_[joint])
                                                      : Affine{};
    const Mat3 m = transpose(map.linear);
    const Vec3& t = map.translation;
    for (const double entry : std::array<double, 16>{m.x.x, m.x.y, m.x.z, 0, m.y.x, m.y.y, m.y.z, 0, m.z.x,
                                                     m.z.y, m.z.z, 0, t.x, t.y, t.z, 1}) {
      matrices.push_back(to_float32(entry, builder_.name()));
    }
  }
  const auto [entry, added] = known_.try_emplace({joints, matrices}, skins_.size());
  if (added) {
    skins_.push_back(
        {joints, builder_.add_array(bytes_of<float>(matrices), {.components = 16}, Builder::kOther)});
  }
  return entry->second;
}

std::vector<SkinWriter::Skin> SkinWriter::skins() const {
  std::set<Index> used;
  for (const Skin& skin : skins_) {
    for (const Index joint : skin.joints) used.insert(armatures_[joint]);
  }
  std::vector<Skin> all = skins_;
  for (const auto& [armature, bones] : bones_) {
    if (!used.contains(armature)) all.push_back({bones, {}});
  }
  return all;
}

}  // namespace pliant::io::gltf
