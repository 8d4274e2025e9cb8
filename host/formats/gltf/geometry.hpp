#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "formats/gltf/layout.hpp"
#include "formats/gltf/nodes.hpp"

namespace pliant::io::gltf {

/// The vertices of a glTF scene, one copy of a mesh after another.
class Geometry {
 public:
  /// One copy of a mesh. It becomes a `MeshObject`.
  struct Copy {
    /// The node that shows it, and then those of its children that continue the mesh.
    std::vector<std::size_t> nodes;
    const Layout* layout;
    std::size_t first_vertex;
    /// Within the node, from EXT_mesh_gpu_instancing.
    Affine instance{};

    /// The scene's vertex for one of a block's.
    [[nodiscard]] std::size_t vertex(const Layout::Block& block, std::size_t v) const {
      return first_vertex + block.vertex(v);
    }
  };

  /// Refuses a scene that is past a limit, before it takes the memory.
  explicit Geometry(const std::filesystem::path& path);
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;
  ~Geometry() = default;

  [[nodiscard]] Document& document() { return document_; }
  [[nodiscard]] const NodeTree& tree() const { return tree_; }
  [[nodiscard]] const std::vector<Copy>& copies() const { return copies_; }
  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }
  /// Frees the blocks' positions and weights, once they have been copied.
  void drop_vertices();

 private:
  /// A node that shows a mesh, and then those of its children that continue the mesh.
  struct Shown {
    std::vector<std::size_t> nodes;
    std::vector<std::size_t> meshes;
  };

  [[nodiscard]] std::vector<Shown> find_shown() const;
  /// Lays out each mesh, and holds the sum of their copies to the limits.
  void measure(const std::vector<Shown>& all);
  void add_copies(const Shown& shown);

  Document document_;
  NodeTree tree_;
  /// By their indices in the file.
  std::map<std::vector<std::size_t>, Layout> layouts_;
  std::vector<Copy> copies_;
  std::size_t vertex_count_ = 0;
};

}  // namespace pliant::io::gltf
