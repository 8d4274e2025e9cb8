#pragma once

#include "formats/fbx/channel.hpp"
#include "formats/fbx/skin.hpp"
#include "pliant/asset.hpp"

namespace pliant::io::fbx {

/// A file's meshes as one list of vertices, and what moves them.
class Scene {
 public:
  /// A mesh in its own coordinates. Several nodes may show it.
  struct Geometry {
    const Object* object = nullptr;
    std::vector<Vec3> points{};
    /// Its blendshapes, as a run of `channels`.
    std::size_t first_channel = 0;
    std::size_t end_channel = 0;
    std::optional<Skin> skin{};
  };
  struct Instance {
    std::size_t node = 0;
    std::size_t geometry = 0;
    std::size_t first_vertex = 0;
    /// Among the asset's. Its geometry's channels have theirs in turn.
    std::size_t first_blendshape = 0;
  };

  explicit Scene(const Document& document);

  [[nodiscard]] const Document& document() const { return document_; }
  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Geometry>& geometries() const { return geometries_; }
  [[nodiscard]] const std::vector<Instance>& instances() const { return instances_; }
  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }
  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }
  /// What would move or show the vertices, and is not applied.
  [[nodiscard]] Notes notes() const;

 private:
  void add_geometry(const Object& object);

  const Document& document_;
  Nodes nodes_;
  std::vector<Geometry> geometries_;
  std::vector<Instance> instances_;
  std::vector<Channel> channels_;
  std::size_t vertex_count_ = 0;
};

/// The scene with its polygons, materials, skins and blendshapes. Each object has its vertices as the file
/// stores them. Refuses a file that has neither a mesh nor a skeleton.
Asset build_asset(const Scene& scene);

}  // namespace pliant::io::fbx
