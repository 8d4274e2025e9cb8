#include "mesh/normals.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <tuple>

#include "mesh/triangulate.hpp"
#include "mesh/weld.hpp"

namespace pliant {

Normals::Normals(const Mesh& mesh)
    : mesh_(mesh), of_corner_(mesh.corners), count_(mesh.vertex_count()), extent_(diagonal(mesh.positions)) {
  if (mesh.corner_smoothing.empty()) return;
  const std::vector<Index> place = equal_points(mesh.positions);
  std::vector<std::tuple<Index, Index, Index>> keys;
  keys.reserve(mesh.corners.size());
  for (Index c = 0; c < mesh.corners.size(); ++c) {
    keys.emplace_back(place[mesh.corners[c]], mesh.corner_smoothing[c], c);
  }
  std::sort(keys.begin(), keys.end());
  count_ = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto& [at, label, corner] = keys[i];
    if (i == 0 || at != std::get<0>(keys[i - 1]) || label != std::get<1>(keys[i - 1])) ++count_;
    of_corner_[corner] = static_cast<Index>(count_ - 1);
  }
}

std::vector<Vec3> Normals::compute(std::span<const Vec3> positions) const {
  std::vector<Vec3> normals;
  compute(positions, normals);
  return normals;
}

void Normals::compute(std::span<const Vec3> positions, std::vector<Vec3>& normals) const {
  normals.assign(count_, {});
  Vec3* const sums = normals.data();
  const Index* const corners = mesh_.corners.data();
  const Index* const slots = of_corner_.data();
  for (std::size_t f = 0, faces = mesh_.face_count(); f < faces; ++f) {
    const Index first = mesh_.face_offsets[f];
    const Index end = mesh_.face_offsets[f + 1];
    const Vec3 origin = positions[corners[first]];
    const Vec3 area = end - first == 3 ? cross(positions[corners[first + 1]] - origin,
                                               positions[corners[first + 2]] - origin)
                                       : polygon_normal(positions, mesh_.face(f));
    for (Index c = first; c < end; ++c) sums[slots[c]] += area;
  }
  for (Vec3& normal : normals) {
    const double length = norm(normal);
    normal = length > 0 && length < 1e300 ? (1 / length) * normal : Vec3{0, 0, 1};
  }
}

std::vector<Vec3> vertex_normals(const Mesh& mesh, std::span<const Vec3> positions) {
  const Mesh smooth{.positions = mesh.positions, .face_offsets = mesh.face_offsets, .corners = mesh.corners};
  return Normals(smooth).compute(positions);
}

Index smoothing_label(const Vec3& normal) {
  std::uint64_t hash = 0;
  for (const double value : {normal.x, normal.y, normal.z}) {
    // Adding 0 turns −0 into +0.
    hash = (hash ^ std::bit_cast<std::uint64_t>(value + 0.0)) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 32U;
  }
  return static_cast<Index>(hash);
}

}  // namespace pliant
