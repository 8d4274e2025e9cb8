#include "pliant/mesh.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "mesh/bounds.hpp"
#include "mesh/limits.hpp"
#include "mesh/name.hpp"

namespace pliant {
namespace {

void validate_faces(const Mesh& mesh, const std::string& name) {
  const std::vector<Index>& offsets = mesh.face_offsets;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != mesh.corners.size() ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    fail("{}: face_offsets must rise from 0 to the number of corners", name);
  }
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    if (mesh.face(f).size() < 3) fail("{}: face {} has fewer than 3 corners", name, f);
    if (mesh.face(f).size() > kMaxFaceCorners) {
      fail("{}: face {} is past the limit of {} corners", name, f, kMaxFaceCorners);
    }
    for (const Index v : mesh.face(f)) {
      if (v >= mesh.vertex_count()) {
        fail("{}: face {} uses vertex {}, but there are {}", name, f, v,
             counted_vertices(mesh.vertex_count()));
      }
    }
  }
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    const Index first = mesh.parts[p].first_face;
    if (p == 0 ? first != 0 : first <= mesh.parts[p - 1].first_face || first >= mesh.face_count()) {
      fail("{}: part {} starts at face {}; parts must start at face 0 and rise", name, p, first);
    }
  }
}

void validate_attributes(const Mesh& mesh, const std::string& name) {
  const auto check_size = [&](std::string_view array, std::size_t size, std::size_t wanted) {
    if (size != 0 && size != wanted) {
      fail("{}: {} has {} entries, where {} are needed", name, array, size, wanted);
    }
  };
  check_size("corner_uvs", mesh.corner_uvs.size(), mesh.corners.size());
  check_size("corner_smoothing", mesh.corner_smoothing.size(), mesh.corners.size());
  check_size("colors", mesh.colors.size(), mesh.vertex_count());
  check_size("face_colors", mesh.face_colors.size(), mesh.face_count());
  for (const Index uv : mesh.corner_uvs) {
    if (uv != kNoIndex && uv >= mesh.uvs.size()) {
      fail("{}: a corner uses UV {}, but there are {}", name, uv, mesh.uvs.size());
    }
  }
  const auto check_finite = [&](std::string_view what, const auto& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::all_of(values[i].begin(), values[i].end(), [](auto x) { return std::isfinite(x); })) {
        fail("{}: {} {} is NaN or infinite", name, what, i);
      }
    }
  };
  check_finite("UV", mesh.uvs);
  check_finite("colour", mesh.colors);
  check_finite("face colour", mesh.face_colors);
  for (const std::vector<Uv>& set : mesh.extra_uvs) {
    if (set.size() != mesh.vertex_count()) {
      fail("{}: each of extra_uvs needs an entry for every vertex", name);
    }
    check_finite("extra UV", set);
  }
}

}  // namespace

void Mesh::add_face(std::span<const Index> vertices) {
  if (corners.size() + vertices.size() > kMaxCorners) {
    fail("{}: the faces are past the limit of {} corners", name_of(*this, "mesh"), kMaxCorners);
  }
  corners.insert(corners.end(), vertices.begin(), vertices.end());
  face_offsets.push_back(static_cast<Index>(corners.size()));
}

void validate(const Mesh& mesh) {
  const std::string name = name_of(mesh, "mesh");
  if (mesh.positions.empty()) fail("{}: there are no vertices", name);
  if (mesh.vertex_count() > kMaxVertices) {
    fail("{}: the vertices are past the limit of {}", name, kMaxVertices);
  }
  const auto bad = std::find_if_not(mesh.positions.begin(), mesh.positions.end(), is_finite);
  if (bad != mesh.positions.end()) {
    fail("{}: vertex {} is NaN or infinite", name, bad - mesh.positions.begin());
  }
  validate_faces(mesh, name);
  validate_attributes(mesh, name);
}

bool same_faces(const Mesh& a, const Mesh& b) {
  return a.vertex_count() == b.vertex_count() && a.face_offsets == b.face_offsets && a.corners == b.corners;
}

double diagonal(std::span<const Vec3> points) {
  Bounds bounds;
  bounds.add(points);
  return bounds.diagonal();
}

}  // namespace pliant
