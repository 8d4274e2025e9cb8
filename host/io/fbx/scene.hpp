#pragma once

#include <functional>

#include "io/fbx/channel.hpp"
#include "io/fbx/skin.hpp"
#include "pliant/io.hpp"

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
  };

  /// Refuses a file without a mesh.
  explicit Scene(const Document& document);

  [[nodiscard]] const Document& document() const { return document_; }
  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Geometry>& geometries() const { return geometries_; }
  [[nodiscard]] const std::vector<Instance>& instances() const { return instances_; }
  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }
  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }
  [[nodiscard]] Pose stored() const;
  /// What would move or show the vertices, and is not applied.
  [[nodiscard]] Notes notes() const;

  /// Applies blendshapes, and then the skin or the node's place, to every vertex.
  void evaluate(const Pose& pose, std::span<Vec3> positions) const;
  /// As `read_bind_pose`.
  [[nodiscard]] std::optional<std::vector<Vec3>> bind_pose() const;

 private:
  void add_geometry(const Object& object);
  /// `joint` gives the place of a cluster's node.
  void place(const Pose& pose, std::span<const Affine> world,
             const std::function<Affine(const Skin::Cluster&)>& joint, std::span<Vec3> positions) const;

  const Document& document_;
  Nodes nodes_;
  std::vector<Geometry> geometries_;
  std::vector<Instance> instances_;
  std::vector<Channel> channels_;
  std::size_t vertex_count_ = 0;
};

/// Sets the units and axes that the file states. Its points stay in them.
void state_units(const Document& document, Appearance& appearance);

/// The scene at rest, with its polygons, UVs, colours and materials.
Mesh build_mesh(const Scene& scene);

}  // namespace pliant::io::fbx
