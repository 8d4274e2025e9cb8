#include "io/assets.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "formats/frame_checks.hpp"
#include "formats/units.hpp"
#include "interrupt.hpp"
#include "io/bind_pose.hpp"
#include "playback/player.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"
#include "rig/validate.hpp"

namespace pliant {
namespace io {
namespace {

/// In all the keys and blendshapes of an asset that is read whole.
constexpr std::size_t kMostAssetNumbers = 1'000'000'000;

void count_numbers(std::size_t& total, std::size_t more, const AssetFile& file) {
  check_interrupt();
  total += more;
  if (total <= kMostAssetNumbers) return;
  fail(
      "{}: its keys or blendshapes are past the limit of {} numbers for a rig that is read whole; --bones "
      "none streams them",
      file.outline.mesh.name, kMostAssetNumbers);
}

Offsets checked_offsets(const AssetFile& file, std::size_t blendshape) {
  const Asset& outline = file.outline;
  Offsets offsets = file.offsets(blendshape);
  blaming(fmt::format("{}: the blendshape {}", outline.mesh.name, outline.blendshapes[blendshape].name),
          [&] { rig::check(offsets, 0, outline.mesh.vertex_count()); });
  return offsets;
}

/// A mesh carries its file's units to outputs that are given no asset.
void state_units(Asset& asset) {
  if (asset.mesh.appearance && asset.mesh.appearance->meters_per_unit) return;
  Appearance appearance = asset.mesh.appearance ? *asset.mesh.appearance : Appearance{};
  appearance.meters_per_unit = asset.units.meters;
  appearance.axes = asset.units.axes;
  appearance.up_axis = asset.units.axes.y.z > 0 ? UpAxis::kZ : UpAxis::kY;
  asset.mesh.appearance = std::make_shared<const Appearance>(std::move(appearance));
}

}  // namespace

SharedFile open_asset_file(const Path& path) {
  const Format& format = input_format(path);
  std::unique_ptr<AssetFile> file = format.open_asset == nullptr ? nullptr : format.open_asset(path);
  if (!file) return nullptr;
  Asset& outline = file->outline;
  outline.mesh.name = path.string();
  validate(outline);
  rig::ensure_objects(outline);
  if (!is_gltf(path)) state_units(outline);
  return file;
}

SharedFile file_of(const Mesh& mesh) { return mesh.appearance ? mesh.appearance->file : nullptr; }

ShownFile::ShownFile(SharedFile file) : file_(std::move(file)) {
  if (rig::has_hidden(file_->outline)) shown_ = rig::shown_part(file_->outline, &shapes_);
}

std::size_t count_with_keys(const AssetFile& file) {
  std::size_t count = 0;
  for (std::size_t c = 0; c < file.outline.clips.size(); ++c) count += file.has_keys(c) ? 1 : 0;
  return count;
}

Clip checked_clip(const AssetFile& file, std::size_t index, std::optional<double> fps, Notes& notes) {
  const Asset& outline = file.outline;
  Clip clip = file.clip(index, fps, notes);
  blaming(outline.mesh.name,
          [&] { rig::check(clip, outline.skeleton.joints.size(), outline.blendshapes.size()); });
  return clip;
}

Clip ShownFile::clip(std::size_t index, std::optional<double> fps, Notes& notes) const {
  Clip clip = checked_clip(*file_, index, fps, notes);
  if (shown_) rig::renumber_shapes(clip, shapes_);
  return clip;
}

Offsets ShownFile::offsets(std::size_t blendshape) const {
  return shown_ ? shown_->blendshapes[blendshape].points : checked_offsets(*file_, blendshape);
}

void ShownFile::require_mesh() const {
  if (!outline().mesh.positions.empty()) return;
  fail(
      "{}: there is no polygon mesh in it, only a skeleton; give the character that it is for as the --mesh "
      "or the --source",
      name());
}

std::vector<Vec3> ShownFile::rest_positions() const {
  require_mesh();
  kernels::ShapeTables shapes;
  for (std::size_t s = 0; s < outline().blendshapes.size(); ++s) {
    if (const double weight = outline().blendshapes[s].weight; weight != 0) {
      playback::add_shape(shapes, weight, offsets(s));
    }
  }
  return playback::rest_positions(outline(), shapes);
}

Mesh ShownFile::rest_mesh() const {
  Mesh mesh = outline().mesh;
  mesh.positions = rest_positions();
  if (shown_ || !outline().clips.empty() || !outline().blendshapes.empty() ||
      rig::has_bones(outline().skeleton)) {
    Appearance appearance = mesh.appearance ? *mesh.appearance : Appearance{};
    appearance.file = file_;
    mesh.appearance = std::make_shared<const Appearance>(std::move(appearance));
  }
  return mesh;
}

std::vector<std::string> ShownFile::blendshape_names() const { return rig::blendshape_names(outline()); }

Asset whole_asset(const AssetFile& file, std::optional<double> fps) {
  Asset asset = file.outline;
  asset.clips.clear();
  std::size_t numbers = 0;
  for (std::size_t s = 0; s < asset.blendshapes.size(); ++s) {
    asset.blendshapes[s].points = checked_offsets(file, s);
    count_numbers(numbers, 4 * asset.blendshapes[s].points.indices.size(), file);
  }
  for (std::size_t c = 0; c < file.outline.clips.size(); ++c) {
    if (!file.has_keys(c)) continue;
    for (const Track& track : asset.clips.emplace_back(checked_clip(file, c, fps, asset.mesh.notes)).tracks) {
      count_numbers(numbers, track.times.size() + track.values.size(), file);
    }
  }
  std::set<std::string> seen;
  std::erase_if(asset.mesh.notes, [&](const Note& note) { return !seen.insert(note).second; });
  const std::vector<Affine> places = move_to_bind_pose(asset, file.bound_at);
  validate(asset);
  asset.original = file.original(asset, places);
  return asset;
}

std::optional<std::vector<Vec3>> bind_pose_of(const Mesh& mesh) {
  const SharedFile file = file_of(mesh);
  if (!file) return {};
  const Asset& outline = file->outline;
  const BindPose pose = find_bind_pose(outline, file->bound_at);
  if (pose.is_as_stored) return {};
  std::vector<Vec3> points = outline.mesh.positions;
  for (std::size_t s = 0; s < outline.blendshapes.size(); ++s) {
    const double weight = outline.blendshapes[s].weight;
    const Offsets offsets = weight == 0 ? Offsets{} : checked_offsets(*file, s);
    for (std::size_t i = 0; i < offsets.indices.size(); ++i) {
      points[offsets.indices[i]] += weight * offsets.values[i];
    }
  }
  const bool hides = rig::has_hidden(outline);
  std::vector<Vec3> positions;
  for (std::size_t o = 0; o < outline.objects.size(); ++o) {
    const MeshObject& object = outline.objects[o];
    if (hides && object.is_hidden) continue;
    for (std::size_t v = object.first_vertex; v < object.end_vertex; ++v) {
      positions.push_back(pose.places[o](points[v]));
    }
  }
  check_finite(frame_of(positions), outline.mesh.name, 0);
  return positions;
}

std::vector<char> faces_of_body(const Mesh& mesh) {
  const SharedFile file = file_of(mesh);
  if (!file) return {};
  const ShownFile shown(file);
  std::vector<char> faces;
  for (const MeshObject& object : shown.outline().objects) {
    faces.resize(object.end_face, rig::is_skinned(shown.outline(), object) ? 1 : 0);
  }
  const auto skinned = static_cast<std::size_t>(std::ranges::count(faces, 1));
  return faces.size() == mesh.face_count() && skinned < faces.size() && 2 * skinned >= faces.size()
             ? faces
             : std::vector<char>();
}

std::vector<Index> shown_vertices(const Mesh& mesh) {
  const SharedFile file = file_of(mesh);
  std::vector<Index> vertices;
  if (!file || !rig::has_hidden(file->outline)) return vertices;
  Index next = 0;
  for (const MeshObject& object : file->outline.objects) {
    while (vertices.size() < object.end_vertex) vertices.push_back(object.is_hidden ? kNoIndex : next++);
  }
  return vertices;
}

}  // namespace io

Asset read_asset(const std::filesystem::path& path) {
  if (const io::SharedFile file = io::open_asset_file(path)) return io::whole_asset(*file);
  Asset asset{.mesh = read_mesh(path)};
  asset.units = io::units_of(asset.mesh, {});
  if (const io::Format& format = io::input_format(path);
      format.open != nullptr && format.open(path, {})->frame_count() > 1) {
    asset.mesh.notes.emplace_back(
        path.string() +
        ": it has frames and no rig, so the asset is only its mesh; read_animation gives the frames");
  }
  return asset;
}

Notes write_asset(const std::filesystem::path& path, const Asset& asset, const AssetOptions& options) {
  const io::Format& format = io::output_format(path);
  if (format.write_asset == nullptr) {
    fail("{}: only .glb, .vrm, .fbx, .bvh and USD hold an asset; play it, and write its frames",
         path.string());
  }
  if (io::NumberedName::parse(path)) {
    fail("{}: one {} file holds all the frames; numbered sequences are .obj or .ply", path.string(),
         format.extension);
  }
  if (options.compress && !io::is_gltf(path)) fail("{}: --compress is for a .glb output", path.string());
  validate(asset);
  if (asset.mesh.positions.empty() && asset.skeleton.joints.empty()) {
    fail("{}: the asset has neither a mesh nor a joint to write", path.string());
  }
  Notes notes = format.write_asset(path, asset, options);
  const std::string lost = io::is_gltf(path) || format.is_skeleton ? "" : io::only_in_gltf(asset);
  if (!lost.empty()) {
    notes.emplace_back(fmt::format("{}: left out {}, which a GLB or VRM keeps", path.string(), lost));
  }
  return notes;
}

}  // namespace pliant
