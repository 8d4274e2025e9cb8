#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "formats/gltf/mesh_writer.hpp"
#include "pliant/asset.hpp"

namespace pliant::io::gltf {

/// An asset's bones as glTF's skins. Each skin has whole armatures, so that an importer takes all their
/// joints for bones, and objects that were bound alike share one.
class SkinWriter {
 public:
  struct Skin {
    std::vector<Index> joints;
    /// An accessor, which a skin that no mesh uses lacks.
    std::optional<std::size_t> inverse_binds;
  };

  /// The asset is regularized, and has to outlive it.
  SkinWriter(Builder& builder, const Asset& asset);

  /// Gives a skinned object's mesh its weights, and returns its place among `skins`.
  std::size_t add(const MeshObject& object, MeshWriter& mesh);
  /// Those of the objects, and then one for each armature that holds no mesh.
  [[nodiscard]] std::vector<Skin> skins() const;
  [[nodiscard]] std::size_t most_influences() const { return most_influences_; }

 private:
  Builder& builder_;
  const Asset& asset_;
  std::vector<Index> armatures_;
  /// By armature.
  std::map<Index, std::vector<Index>> bones_;
  std::vector<Affine> bound_;
  std::vector<Skin> skins_;
  std::map<std::pair<std::vector<Index>, std::vector<float>>, std::size_t> known_;
  std::size_t most_influences_ = 0;
};

}  // namespace pliant::io::gltf
