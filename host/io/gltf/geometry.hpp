#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "io/gltf/layout.hpp"
#include "io/gltf/pose.hpp"

namespace pliant::io::gltf {

struct StoredSkin {
  std::vector<std::size_t> joints;
  std::vector<Affine> inverse_binds;
};

/// The vertices of a glTF scene, one copy of a mesh after another, and how a pose moves them.
class Geometry {
 public:
  /// One copy of a block of a mesh's vertices.
  struct Copy {
    std::size_t node;
    const Layout::Block* block;
    /// Of the copy of the whole mesh.
    std::size_t first_vertex;
    /// Within the node, from EXT_mesh_gpu_instancing.
    Affine instance{};
    /// Null for a block that does not follow one.
    const StoredSkin* skin = nullptr;

    /// The scene's vertex for one of the block's.
    [[nodiscard]] std::size_t vertex(std::size_t v) const { return first_vertex + block->vertex(v); }
  };

  struct Primitive {
    const Layout::Primitive* layout;
    std::size_t copy;
  };

  /// Refuses a scene that is past a limit, before it takes the memory.
  explicit Geometry(const std::filesystem::path& path);
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;
  ~Geometry() = default;

  [[nodiscard]] Document& document() { return document_; }
  [[nodiscard]] const NodeTree& tree() const { return tree_; }
  [[nodiscard]] const std::vector<Copy>& copies() const { return copies_; }
  [[nodiscard]] const std::vector<Primitive>& primitives() const { return primitives_; }
  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }

  /// Morphs, then skins or transforms, every vertex into the scene's coordinates.
  void evaluate(const Pose& pose, std::span<Vec3> positions);
  /// Morphs as at rest, then moves each copy as one.
  void place(std::span<Vec3> positions, const std::function<Affine(const Copy&)>& transform);
  /// A copy's block as the file has it, morphed as at rest. Valid until the next call to any of these.
  std::span<const Vec3> stored_points(const Copy& copy) {
    return morphed(*copy.block, tree_.rest()[copy.node].weights);
  }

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
  const StoredSkin& load_skin(const JsonView& index);
  /// Valid until the next call.
  std::span<const Vec3> morphed(const Layout::Block& block, std::span<const double> weights);

  Document document_;
  NodeTree tree_;
  /// By their indices in the file.
  std::map<std::vector<std::size_t>, Layout> layouts_;
  std::map<std::size_t, StoredSkin> skins_;
  std::vector<Copy> copies_;
  std::vector<Primitive> primitives_;
  std::size_t vertex_count_ = 0;
  /// The morph targets decoded so far.
  std::map<std::pair<const Layout::Block*, std::size_t>, std::vector<double>> targets_;
  std::size_t cached_numbers_ = 0;
  std::vector<Vec3> morphed_;
};

}  // namespace pliant::io::gltf
