#include "studio/meshes.hpp"

#include <algorithm>

#include "files/sequence.hpp"
#include "pliant/io.hpp"
#include "rig/joints.hpp"
#include "studio/digest.hpp"
#include "studio/work_folder.hpp"

namespace pliant::studio {
namespace {

/// Enough for a few browser tabs, with two meshes each.
constexpr std::size_t kMostOpenMeshes = 8;

template <class T>
std::string digest_of_all(const std::vector<T>& values) {
  return digest_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// The first vertex and the offsets from it count as floats, so that a reader's last bit starts no new
/// project.
std::string shape_digest(const Mesh& mesh) {
  std::vector<float> coordinates;
  coordinates.reserve(3 * mesh.vertex_count());
  for (std::size_t v = 0; v < mesh.vertex_count(); ++v) {
    const Vec3 offset = v == 0 ? mesh.positions[0] : mesh.positions[v] - mesh.positions[0];
    // Adding 0 turns -0 into 0.
    for (int axis = 0; axis < 3; ++axis) coordinates.push_back(static_cast<float>(offset[axis]) + 0.0F);
  }
  return digest_of(digest_of_all(coordinates) + digest_of_all(mesh.face_offsets) +
                   digest_of_all(mesh.corners));
}

}  // namespace

std::string digest_of_bones(const Skeleton& skeleton) {
  std::string names;
  for (const Joint& joint : skeleton.joints) names += joint.is_bone ? joint.name + '\n' : "";
  return names.empty() ? "" : digest_of(names);
}

std::shared_ptr<const OpenMesh> Meshes::get(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, name, [](const auto& entry) { return entry.first; });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    if (known->second->files.is_current()) return known->second;
    recent_.pop_front();
  }
  const auto open = std::make_shared<OpenMesh>();
  const io::FileLogScope logged(&open->files);
  Notes ignored;
  const Path first = io::expand_sequences({input_of(name)}, ignored).front();
  open->file = io::open_asset_file(first);
  if (open->file && open->file->outline.mesh.positions.empty() &&
      rig::has_bones(open->file->outline.skeleton)) {
    open->digest = digest_of_bones(open->file->outline.skeleton);
  } else {
    open->mesh = read_mesh(first);
    open->digest = shape_digest(open->mesh);
  }
  recent_.emplace_front(name, open);
  if (recent_.size() > kMostOpenMeshes) recent_.pop_back();
  return open;
}

}  // namespace pliant::studio
