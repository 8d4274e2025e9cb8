#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/mesh.hpp"
#include "pliant/rig.hpp"

// A character as one plain value, which every format with rigs reads and writes. See docs/rigs.md.

#pragma GCC visibility push(default)
namespace pliant {

/// What takes a file's coordinates to glTF's: metres, with x to the right, y up and z to the front.
struct Units {
  double meters = 1;
  /// It only swaps and negates axes.
  Mat3 axes{};

  [[nodiscard]] Mat3 matrix() const { return meters * axes; }
  friend bool operator==(const Units&, const Units&) = default;
};

/// A run of a mesh's vertices, with the faces on them, that a file shows as one thing: a body, or a sword.
struct MeshObject {
  /// The node that shows it, and gives it its name. A vertex that has no influences is this joint's alone.
  Index joint = 0;
  /// From the mesh's coordinates to that joint's.
  Affine inverse_bind{};
  Index first_vertex = 0;
  Index end_vertex = 0;
  Index first_face = 0;
  Index end_face = 0;
  /// A hidden object is kept in files that can hide it, and is in no frame.
  bool is_hidden = false;

  friend bool operator==(const MeshObject&, const MeshObject&) = default;
};

/// The rest of a glTF file, such as its cameras and VRM's extensions. Opaque.
struct Original;

/// Any of its parts may be empty. A motion capture has only a skeleton and a clip.
struct Asset {
  /// In its bind pose, in the scene's coordinates, with no blendshape applied. Its `name` is what messages
  /// call the asset, and its `notes` say what the file held that an asset cannot.
  Mesh mesh{};
  /// Empty, or runs that cover the mesh in order. Without any, the mesh is one object that no joint places.
  std::vector<MeshObject> objects{};
  /// The file's own, and for each corner its index among them. Without any, a writer works them out.
  std::vector<Vec3> normals{};
  std::vector<Index> corner_normals{};

  Skeleton skeleton{};
  Binding binding{};
  Blendshapes blendshapes{};
  std::vector<Clip> clips{};
  Units units{};
  /// A GLB or VRM output keeps it, while the mesh and its skin are the file's. Joints may move, clips may
  /// come and go, and blendshapes may be added or changed.
  std::shared_ptr<const Original> original{};

  /// Each joint and weight as it is where no clip moves it.
  [[nodiscard]] Pose rest_pose() const;
};

/// Throws `InputError` unless the parts agree with one another, and all their numbers are finite.
void validate(const Asset& asset);

/// Gives `character` the clips of `motion`, on the joints and blendshapes of the same names. The two may
/// differ in units, axes, size and the axes of their joints. Throws `InputError` if too few names agree.
Notes add_clips(Asset& character, const Asset& motion);

/// Gives `character` a blendshape, on those of its objects that it moves. `positions` are for the vertices
/// that `read_mesh` gives of it. One that it has by that name is replaced, and keeps its own name and place;
/// `eyeBlink_L` and `eyeBlinkLeft` are one name. Returns whether one was.
bool set_blendshape(Asset& character, const std::string& name, std::span<const Vec3> positions);

/// Gives `character` a clip from a table that has a column of weights for each of its blendshapes, as Live
/// Link Face and Face Cap write. It comes before the others. `fps` is the rate of its frames or timecodes.
Notes add_performance(Asset& character, const std::filesystem::path& table, std::optional<double> fps = {});

struct AssetOptions {
  /// Packs a GLB with meshopt.
  bool compress = false;
  /// Where a USD file's timeline starts.
  std::size_t start_frame = 0;
};

/// The extension picks the format. One without rigs, such as OBJ, gives just a mesh.
Asset read_asset(const std::filesystem::path& path);
/// Writes GLB, VRM, FBX, USD or BVH, and says what the format could not keep. Nothing appears under the name
/// until the file is whole.
Notes write_asset(const std::filesystem::path& path, const Asset& asset, const AssetOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
