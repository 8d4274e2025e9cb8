#include "mesh/merge.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "mesh/appearance.hpp"

namespace pliant {
namespace {

/// Appends `count` entries. An array stays empty until some mesh has it, and `filler` stands in for the
/// others.
template <class T>
void extend(std::vector<T>& to, std::size_t before, const std::vector<T>& from, std::size_t count,
            const T& filler) {
  if (to.empty() && from.empty()) return;
  to.resize(before, filler);
  to.insert(to.end(), from.begin(), from.end());
  to.resize(before + count, filler);
}

void shift(std::vector<Index>& indices, std::size_t from, std::size_t by) {
  for (std::size_t i = from; i < indices.size(); ++i) {
    indices[i] += indices[i] == kNoIndex ? 0 : static_cast<Index>(by);
  }
}

void add_appearance(Mesh& all, const Mesh& mesh) {
  if (!mesh.appearance || mesh.appearance == all.appearance) return;
  if (!all.appearance) {
    all.appearance = mesh.appearance;
  } else if (all.appearance->gltf.empty() && mesh.appearance->gltf.empty()) {
    Appearance both = *all.appearance;
    for (const std::filesystem::path& file : mesh.appearance->library_files) {
      const std::string name = std::filesystem::absolute(file).string();
      auto& libraries = both.material_libraries;
      if (std::find(libraries.begin(), libraries.end(), name) != libraries.end()) continue;
      libraries.push_back(name);
      both.library_files.emplace_back(name);
    }
    for (const std::string& name : mesh.appearance->material_names) {
      if (std::ranges::count(both.material_names, name) == 0) both.material_names.push_back(name);
    }
    all.appearance = std::make_shared<const Appearance>(std::move(both));
  } else if (all.appearance->gltf != mesh.appearance->gltf ||
             all.appearance->images != mesh.appearance->images) {
    all.notes.emplace_back(
        fmt::format("{}: its materials keep only their names, as a glTF's or a PLY's cannot be joined with "
                    "another file's",
                    mesh.name));
  }
}

}  // namespace

Mesh rewound(Mesh mesh) {
  for (std::vector<Index>* values : {&mesh.corners, &mesh.corner_uvs, &mesh.corner_smoothing}) {
    for (std::size_t f = 0; f < mesh.face_count() && !values->empty(); ++f) {
      std::reverse(values->begin() + mesh.face_offsets[f] + 1, values->begin() + mesh.face_offsets[f + 1]);
    }
  }
  return mesh;
}

void append(Mesh& all, const Mesh& mesh, const std::string& object) {
  constexpr Color kWhite{1, 1, 1, 1};
  const std::size_t vertices = all.vertex_count();
  const std::size_t corners = all.corners.size();
  const std::size_t faces = all.face_count();
  if (vertices + mesh.vertex_count() > kMaxVertices || corners + mesh.corners.size() > kMaxCorners) {
    fail("together the meshes are past the limit of {} vertices or {} corners", kMaxVertices, kMaxCorners);
  }
  extend(all.positions, vertices, mesh.positions, mesh.vertex_count(), {});
  extend(all.colors, vertices, mesh.colors, mesh.vertex_count(), kWhite);
  all.extra_uvs.resize(std::max(all.extra_uvs.size(), mesh.extra_uvs.size()));
  for (std::size_t set = 0; set < all.extra_uvs.size(); ++set) {
    extend(all.extra_uvs[set], vertices,
           set < mesh.extra_uvs.size() ? mesh.extra_uvs[set] : std::vector<Uv>(), mesh.vertex_count(), {});
  }
  extend(all.face_colors, faces, mesh.face_colors, mesh.face_count(), kWhite);
  extend(all.corner_smoothing, corners, mesh.corner_smoothing, mesh.corners.size(), {});
  extend(all.corners, corners, mesh.corners, mesh.corners.size(), {});
  shift(all.corners, corners, vertices);
  extend(all.corner_uvs, corners, mesh.corner_uvs, mesh.corners.size(), kNoIndex);
  shift(all.corner_uvs, corners, all.uvs.size());
  all.uvs.insert(all.uvs.end(), mesh.uvs.begin(), mesh.uvs.end());
  all.face_offsets.insert(all.face_offsets.end(), mesh.face_offsets.begin() + 1, mesh.face_offsets.end());
  shift(all.face_offsets, faces + 1, corners);
  add_appearance(all, mesh);
  all.notes.insert(all.notes.end(), mesh.notes.begin(), mesh.notes.end());
  if (mesh.face_count() == 0 || (all.parts.empty() && mesh.parts.empty() && object.empty())) return;
  if (all.parts.empty() && faces > 0) all.parts.emplace_back();
  for (Part part : mesh.parts.empty() ? std::vector<Part>(1) : mesh.parts) {
    part.first_face += static_cast<Index>(faces);
    if (!object.empty()) part.object = object;
    all.parts.push_back(std::move(part));
  }
}

}  // namespace pliant
