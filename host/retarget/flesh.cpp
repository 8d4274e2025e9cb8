#include "retarget/flesh.hpp"

#include <algorithm>

#include "mesh/parts.hpp"
#include "rig/joints.hpp"

namespace pliant::retargeting {
namespace {

/// Of the faces that count.
std::vector<double> areas_of_vertices(const Mesh& mesh, std::span<const char> counts) {
  std::vector<double> areas(mesh.vertex_count());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    if (counts[f] == 0) continue;
    const std::span<const Index> face = mesh.face(f);
    Vec3 twice;
    for (std::size_t k = 2; k < face.size(); ++k) {
      const Vec3& first = mesh.positions[face[0]];
      twice += cross(mesh.positions[face[k - 1]] - first, mesh.positions[face[k]] - first);
    }
    for (const Index v : face) areas[v] += norm(twice) / static_cast<double>(2 * face.size());
  }
  return areas;
}

/// Adds the vertices that have no influences to the bones that their objects hang from.
void add_hanging(const Asset& asset, std::span<const double> areas, std::vector<Flesh>& all) {
  const std::vector<Index> above = rig::parent_bones(asset.skeleton);
  const std::vector<Affine> world = asset.skeleton.world();
  for (const MeshObject& object : asset.objects) {
    const Index bone = asset.skeleton.joints[object.joint].is_bone ? object.joint : above[object.joint];
    if (bone == kNoIndex || !is_invertible(world[bone])) continue;
    const Affine to_bone = inverse(world[bone]) * world[object.joint] * object.inverse_bind;
    for (Index v = object.first_vertex; v < object.end_vertex; ++v) {
      if (!asset.binding.of(v).empty()) continue;
      all[bone].area += areas[v];
      all[bone].centre += areas[v] * to_bone(asset.mesh.positions[v]);
    }
  }
}

}  // namespace

std::vector<MeshObject> objects_of(const Asset& asset) {
  if (!asset.objects.empty()) return asset.objects;
  return {{.end_vertex = static_cast<Index>(asset.mesh.vertex_count())}};
}

std::vector<Flesh> flesh_of(const Asset& asset, const std::vector<std::string>& parts,
                            std::string_view role) {
  const Mesh& mesh = asset.mesh;
  const std::vector<char> counts = faces_of_parts(mesh, parts, role);
  const std::vector<double> areas = areas_of_vertices(mesh, counts);
  std::vector<Flesh> all(asset.skeleton.joints.size());
  std::vector<Index> owners(areas.size(), kNoIndex);
  for (std::size_t v = 0; v < areas.size(); ++v) {
    double most = 0;
    for (const auto& [bind, weight] : asset.binding.of(v)) {
      if (!(weight > 0)) continue;
      const auto& [joint, inverse_bind] = asset.binding.binds[bind];
      all[joint].area += weight * areas[v];
      all[joint].centre += weight * areas[v] * inverse_bind(mesh.positions[v]);
      if (weight > most) owners[v] = joint;
      most = std::max(most, weight);
    }
  }
  std::vector<Flesh> with_hanging = all;
  add_hanging(asset, areas, with_hanging);
  // Many props together may be larger than the body, but they hang from few bones.
  const auto holders = [](const std::vector<Flesh>& flesh) {
    return std::ranges::count_if(flesh, [](const Flesh& own) { return own.area > 0; });
  };
  if (4 * holders(with_hanging) > 5 * holders(all)) all = std::move(with_hanging);

  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const std::span<const Index> face = mesh.face(f);
    for (std::size_t k = 0; counts[f] != 0 && k < face.size(); ++k) {
      const Index a = face[k];
      const Index b = face[(k + 1) % face.size()];
      if (owners[a] == owners[b] || owners[a] == kNoIndex || owners[b] == kNoIndex) continue;
      const double length = norm(mesh.positions[a] - mesh.positions[b]);
      all[owners[a]].borders[owners[b]] += length;
      all[owners[b]].borders[owners[a]] += length;
    }
  }
  for (Flesh& flesh : all) flesh.centre = flesh.area > 0 ? flesh.centre / flesh.area : Vec3{};
  return all;
}

}  // namespace pliant::retargeting
