#include "rig/objects.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

namespace pliant::rig {
namespace {

template <class T>
void append_run(std::vector<T>& to, const std::vector<T>& from, std::size_t first, std::size_t end) {
  if (from.empty()) return;
  const std::span run = std::span(from).subspan(first, end - first);
  to.insert(to.end(), run.begin(), run.end());
}

/// Appends an object of `from` to a mesh that has only others of it.
void append_object(Mesh& to, const Mesh& from, const MeshObject& object) {
  const auto shift = static_cast<Index>(to.vertex_count()) - object.first_vertex;
  append_run(to.positions, from.positions, object.first_vertex, object.end_vertex);
  append_run(to.colors, from.colors, object.first_vertex, object.end_vertex);
  to.extra_uvs.resize(from.extra_uvs.size());
  for (std::size_t set = 0; set < from.extra_uvs.size(); ++set) {
    append_run(to.extra_uvs[set], from.extra_uvs[set], object.first_vertex, object.end_vertex);
  }
  if (object.first_face == object.end_face) return;

  auto part = std::ranges::upper_bound(from.parts, object.first_face, {}, &Part::first_face);
  for (part -= part == from.parts.begin() ? 0 : 1;
       part != from.parts.end() && part->first_face < object.end_face; ++part) {
    to.parts.emplace_back(*part).first_face = static_cast<Index>(to.face_count()) +
                                              std::max(part->first_face, object.first_face) -
                                              object.first_face;
  }
  const std::size_t first = from.face_offsets[object.first_face];
  const std::size_t end = from.face_offsets[object.end_face];
  for (std::size_t f = object.first_face; f < object.end_face; ++f) {
    for (const Index v : from.face(f)) to.corners.push_back(v + shift);
    to.face_offsets.push_back(static_cast<Index>(to.corners.size()));
  }
  append_run(to.face_colors, from.face_colors, object.first_face, object.end_face);
  append_run(to.corner_smoothing, from.corner_smoothing, first, end);
  if (from.corner_uvs.empty()) return;
  const std::span uvs = std::span(from.corner_uvs).subspan(first, end - first);
  Index lowest = kNoIndex;
  Index highest = 0;
  for (const Index uv : uvs) {
    lowest = std::min(lowest, uv);
    if (uv != kNoIndex) highest = std::max(highest, uv);
  }
  const auto uv_shift = static_cast<Index>(to.uvs.size()) - lowest;
  if (lowest != kNoIndex) append_run(to.uvs, from.uvs, lowest, highest + 1);
  for (const Index uv : uvs) to.corner_uvs.push_back(uv == kNoIndex ? kNoIndex : uv + uv_shift);
}

Mesh empty_like(const Mesh& mesh) { return {.name = mesh.name, .appearance = mesh.appearance}; }

void drop_unused_uvs(Mesh& mesh) {
  if (mesh.uvs.empty()) mesh.corner_uvs.clear();
}

/// Objects may share normals, which have to part before one of them is moved.
void separate_normals(Asset& asset) {
  std::vector<Index> owners(asset.normals.size(), kNoIndex);
  std::vector<Index> copies(asset.normals.size());
  std::vector<Index> copied_for(asset.normals.size(), kNoIndex);
  for (Index o = 0; o < asset.objects.size() && !owners.empty(); ++o) {
    const MeshObject& object = asset.objects[o];
    for (Index c = asset.mesh.face_offsets[object.first_face]; c < asset.mesh.face_offsets[object.end_face];
         ++c) {
      Index& normal = asset.corner_normals[c];
      if (owners[normal] == kNoIndex) owners[normal] = o;
      if (owners[normal] == o) continue;
      if (std::exchange(copied_for[normal], o) != o) {
        copies[normal] = static_cast<Index>(asset.normals.size());
        asset.normals.push_back(asset.normals[normal]);
      }
      normal = copies[normal];
    }
  }
}

Index append_joint(Skeleton& skeleton, Joint joint) {
  skeleton.joints.push_back(std::move(joint));
  return static_cast<Index>(skeleton.joints.size() - 1);
}

/// A bone that moves just as `model` does.
Index add_twin_bone(Asset& asset, Index model) {
  Joint twin = asset.skeleton.joints[model];
  twin.name = "neutral_bone";
  twin.is_bone = true;
  const Index bone = append_joint(asset.skeleton, std::move(twin));
  for (Clip& clip : asset.clips) {
    for (std::size_t t = 0, count = clip.tracks.size(); t < count; ++t) {
      if (clip.tracks[t].target != model || clip.tracks[t].property == Track::Property::kWeight) continue;
      clip.tracks.emplace_back(clip.tracks[t]).target = bone;
    }
  }
  return bone;
}

/// Gives a bone to each vertex of a skinned object that has none.
void bind_loose_vertices(Asset& asset) {
  const Binding& old = asset.binding;
  if (old.starts.empty()) return;
  Binding bound{old.binds, {0}, {}, old.dual_shares};
  for (const MeshObject& object : asset.objects) {
    const bool skinned = is_skinned(asset, object);
    Index loose = kNoIndex;
    for (std::size_t v = object.first_vertex; v < object.end_vertex; ++v) {
      bound.influences.insert(bound.influences.end(), old.of(v).begin(), old.of(v).end());
      if (skinned && old.of(v).empty()) {
        if (loose == kNoIndex) {
          loose = static_cast<Index>(bound.binds.size());
          bound.binds.push_back({add_twin_bone(asset, object.joint), object.inverse_bind});
        }
        bound.influences.push_back({loose, 1});
      }
      bound.starts.push_back(bound.influences.size());
    }
  }
  asset.binding = std::move(bound);
}

}  // namespace

bool is_skinned(const Asset& asset, const MeshObject& object) {
  const std::vector<std::size_t>& starts = asset.binding.starts;
  return !starts.empty() && starts[object.first_vertex] < starts[object.end_vertex];
}

bool has_hidden(const Asset& asset) {
  return std::ranges::any_of(asset.objects, &MeshObject::is_hidden) &&
         !std::ranges::all_of(asset.objects, [](const MeshObject& o) {
           return o.is_hidden || o.first_vertex == o.end_vertex;
         });
}

std::vector<std::string> blendshape_names(const Asset& asset) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Blendshape& shape : asset.blendshapes) {
    if (shape.in_between_of == kNoIndex && seen.insert(shape.name).second) names.push_back(shape.name);
  }
  return names;
}

std::vector<std::vector<Index>> shapes_by_object(const Asset& asset) {
  std::vector<std::vector<Index>> shapes(std::max<std::size_t>(asset.objects.size(), 1));
  for (Index s = 0; s < asset.blendshapes.size(); ++s) shapes[asset.blendshapes[s].object].push_back(s);
  return shapes;
}

Mesh mesh_of(const Mesh& mesh, const MeshObject& object) {
  Mesh own = empty_like(mesh);
  append_object(own, mesh, object);
  drop_unused_uvs(own);
  return own;
}

void reverse_faces(Mesh& mesh, std::vector<Index>& corner_normals, const MeshObject& object) {
  for (std::vector<Index>* of_corner :
       {&mesh.corners, &mesh.corner_uvs, &mesh.corner_smoothing, &corner_normals}) {
    for (std::size_t f = object.first_face; f < object.end_face && !of_corner->empty(); ++f) {
      std::reverse(of_corner->begin() + mesh.face_offsets[f] + 1,
                   of_corner->begin() + mesh.face_offsets[f + 1]);
    }
  }
}

void move_points(Asset& asset, std::span<const Affine> maps) {
  separate_normals(asset);
  std::vector<Mat3> turns(maps.size());
  std::vector<char> turned(asset.normals.size());
  Mesh& mesh = asset.mesh;
  for (std::size_t o = 0; o < maps.size(); ++o) {
    if (maps[o] == Affine{}) continue;
    const MeshObject& object = asset.objects[o];
    for (Index v = object.first_vertex; v < object.end_vertex; ++v) {
      mesh.positions[v] = maps[o](mesh.positions[v]);
    }
    // At a scale that keeps a normal's length, where the map only turns and resizes.
    const double volume = determinant(maps[o].linear);
    turns[o] = (volume == 0 ? 1 : std::cbrt(std::abs(volume)) / volume) * cofactors(maps[o].linear);
    if (turned.empty()) continue;
    for (Index c = mesh.face_offsets[object.first_face]; c < mesh.face_offsets[object.end_face]; ++c) {
      const Index n = asset.corner_normals[c];
      if (std::exchange(turned[n], 1) == 0) asset.normals[n] = normalized(turns[o] * asset.normals[n]);
    }
  }
  for (Blendshape& shape : asset.blendshapes) {
    for (Vec3& offset : shape.points.values) offset = maps[shape.object].linear * offset;
    for (Vec3& offset : shape.normals.values) offset = turns[shape.object] * offset;
  }
}

Asset shown_part(const Asset& asset, std::vector<Index>* shapes) {
  Asset shown{.mesh = empty_like(asset.mesh),
              .normals = asset.normals,
              .skeleton = asset.skeleton,
              .binding = {.binds = asset.binding.binds},
              .clips = asset.clips,
              .units = asset.units};
  shown.mesh.notes = asset.mesh.notes;
  const Binding& skin = asset.binding;
  if (!skin.starts.empty()) shown.binding.starts = {0};
  std::vector<Index> objects(asset.objects.size(), kNoIndex);
  for (std::size_t o = 0; o < objects.size(); ++o) {
    const MeshObject& old = asset.objects[o];
    if (old.is_hidden) continue;
    objects[o] = static_cast<Index>(shown.objects.size());
    MeshObject object{old.joint, old.inverse_bind, static_cast<Index>(shown.mesh.vertex_count())};
    object.first_face = static_cast<Index>(shown.mesh.face_count());
    append_object(shown.mesh, asset.mesh, old);
    object.end_vertex = static_cast<Index>(shown.mesh.vertex_count());
    object.end_face = static_cast<Index>(shown.mesh.face_count());
    shown.objects.push_back(object);
    append_run(shown.corner_normals, asset.corner_normals, asset.mesh.face_offsets[old.first_face],
               asset.mesh.face_offsets[old.end_face]);
    append_run(shown.binding.dual_shares, skin.dual_shares, old.first_vertex, old.end_vertex);
    for (std::size_t v = old.first_vertex; v < old.end_vertex && !skin.starts.empty(); ++v) {
      append_run(shown.binding.influences, skin.influences, skin.starts[v], skin.starts[v + 1]);
      shown.binding.starts.push_back(shown.binding.influences.size());
    }
  }
  drop_unused_uvs(shown.mesh);
  if (shown.corner_normals.empty()) shown.normals.clear();

  std::vector<Index> numbers(asset.blendshapes.size(), kNoIndex);
  for (std::size_t s = 0; s < numbers.size(); ++s) {
    const Index old = asset.blendshapes[s].object;
    if (objects[old] == kNoIndex) continue;
    numbers[s] = static_cast<Index>(shown.blendshapes.size());
    Blendshape& shape = shown.blendshapes.emplace_back(asset.blendshapes[s]);
    shape.object = objects[old];
    if (shape.in_between_of != kNoIndex) shape.in_between_of = numbers[shape.in_between_of];
    for (Index& v : shape.points.indices) {
      v -= asset.objects[old].first_vertex - shown.objects[shape.object].first_vertex;
    }
  }
  for (Clip& clip : shown.clips) renumber_shapes(clip, numbers);
  if (shapes != nullptr) *shapes = std::move(numbers);
  return shown;
}

void renumber_shapes(Clip& clip, std::span<const Index> shapes) {
  for (Track& track : clip.tracks) {
    if (track.property == Track::Property::kWeight) track.target = shapes[track.target];
  }
  std::erase_if(clip.tracks, [](const Track& track) { return track.target == kNoIndex; });
}

void ensure_objects(Asset& asset) {
  const Mesh& mesh = asset.mesh;
  if (!asset.objects.empty() || mesh.positions.empty()) return;
  const auto as_first = [&](const Part& part) { return part.object == mesh.parts[0].object; };
  std::string name =
      !mesh.parts.empty() && std::ranges::all_of(mesh.parts, as_first) ? mesh.parts[0].object : "";
  if (name.empty()) name = mesh.name.empty() ? "mesh" : std::filesystem::path(mesh.name).stem().string();
  asset.objects.push_back({.joint = append_joint(asset.skeleton, {.name = std::move(name), .is_bone = false}),
                           .end_vertex = static_cast<Index>(mesh.vertex_count()),
                           .end_face = static_cast<Index>(mesh.face_count())});
}

Asset regularized(Asset asset) {
  ensure_objects(asset);
  std::vector<Joint>& joints = asset.skeleton.joints;
  for (const Binding::Influence& influence : asset.binding.influences) {
    joints[asset.binding.binds[influence.bind].joint].is_bone = true;
  }
  bind_loose_vertices(asset);

  std::vector<char> shows(joints.size());
  std::vector<Affine> maps(asset.objects.size());
  for (std::size_t o = 0; o < maps.size(); ++o) {
    MeshObject& object = asset.objects[o];
    if (std::exchange(shows[object.joint], 1) != 0 || joints[object.joint].is_bone) {
      object.joint =
          append_joint(asset.skeleton, {joints[object.joint].name + "_mesh", object.joint, {}, false});
    }
    if (is_skinned(asset, object)) continue;
    maps[o] = std::exchange(object.inverse_bind, {});
    if (determinant(maps[o].linear) < 0) reverse_faces(asset.mesh, asset.corner_normals, object);
  }
  move_points(asset, maps);
  for (Vec3& normal : asset.normals) normal = normal == Vec3{} ? Vec3{0, 0, 1} : normalized(normal);
  return asset;
}

void tidy(Offsets& offsets) {
  std::vector<std::size_t> order(offsets.indices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return offsets.indices[i]; });
  Offsets sorted;
  for (std::size_t i = 0; i < order.size();) {
    const Index index = offsets.indices[order[i]];
    Vec3 sum;
    for (; i < order.size() && offsets.indices[order[i]] == index; ++i) sum += offsets.values[order[i]];
    if (sum == Vec3{}) continue;
    sorted.indices.push_back(index);
    sorted.values.push_back(sum);
  }
  offsets = std::move(sorted);
}

}  // namespace pliant::rig
