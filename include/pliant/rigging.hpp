#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "pliant/asset.hpp"

// A skeleton and a skin for a bare mesh. See docs/rigging.md.

#pragma GCC visibility push(default)
namespace pliant {

/// Each has the weights of all bones in memory while they are smoothed.
inline constexpr std::size_t kMaxRiggedVertices = 5'000'000;

/// What a person changes in the rig that is found.
struct RigCorrections {
  /// Joints of the new skeleton by name, and where they go in the mesh's coordinates.
  std::map<std::string, Vec3> joints{};
  /// Vertices as `read_mesh` numbers them. Each stands for its piece, which then does not bend, or does.
  std::vector<Index> hard{};
  std::vector<Index> soft{};
};

/// From JSON; docs/rigging.md has its keys.
RigCorrections read_rig_corrections(const std::filesystem::path& path);

/// Each list names objects, groups or materials.
struct RigOptions {
  /// The character, in a file that has more. The rest is bound to a joint that never moves.
  std::vector<std::string> parts{};
  /// Each piece of these goes with one bone, as those do that are found to be hard.
  std::vector<std::string> rigid_parts{};
  /// These bend, even if they are found to be hard.
  std::vector<std::string> soft_parts{};
  RigCorrections corrections{};
};

/// The character with a person's or a quadruped's skeleton in it, and a skin. It keeps its meshes, materials
/// and blendshapes, and loses any skeleton that it had. Throws `InputError` if it is neither.
Asset add_rig(Asset character, const RigOptions& options = {});
/// The same with the joints of `like`, which needs no mesh. They keep their names, their tree and their axes.
Asset add_rig(Asset character, const Asset& like, const RigOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
