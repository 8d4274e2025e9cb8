#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "io/gltf/pose.hpp"

namespace pliant::io::gltf {

/// The vertices of a glTF scene, one node's primitive after another, and how a pose moves them.
class Geometry {
 public:
  /// Vertices that one or more of a node's primitives share.
  struct Block {
    std::size_t node;
    JsonView primitive;
    std::size_t first_vertex;
    std::size_t count;
    /// Three numbers a vertex.
    std::vector<double> positions{};
    /// Four numbers a vertex, for each set.
    std::vector<std::vector<double>> joints{};
    std::vector<std::vector<double>> weights{};
    /// The morph targets decoded so far.
    std::map<std::size_t, std::vector<double>> targets{};
  };

  struct Skin {
    std::vector<std::size_t> joints;
    std::vector<Affine> inverse_binds;
  };

  struct Primitive {
    JsonView json;
    std::size_t block;
  };

  explicit Geometry(const std::filesystem::path& path);

  [[nodiscard]] Document& document() { return document_; }
  [[nodiscard]] const NodeTree& tree() const { return tree_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] const std::vector<Primitive>& primitives() const { return primitives_; }
  [[nodiscard]] std::size_t vertex_count() const { return vertex_count_; }
  [[nodiscard]] const Skin& skin_of(std::size_t node) const { return skins_.at(node); }

  /// An accessor that has to have an element for each of the block's vertices.
  std::vector<double> attribute(const Block& block, const JsonView& index, std::size_t components);
  /// Morphs, then skins or transforms, every vertex into the scene's coordinates.
  void evaluate(const Pose& pose, std::span<Vec3> positions);
  /// Morphs as at rest, then moves each block as one.
  void place(std::span<Vec3> positions, const std::function<Affine(const Block&)>& transform);

 private:
  void find_blocks();
  void load_skin(Block& block, const JsonView& index);
  void morph(Block& block, std::span<const double> weights, std::span<Vec3> positions);

  Document document_;
  NodeTree tree_;
  std::vector<Block> blocks_;
  std::vector<Primitive> primitives_;
  /// By node.
  std::map<std::size_t, Skin> skins_;
  std::size_t vertex_count_ = 0;
  std::size_t cached_numbers_ = 0;
};

}  // namespace pliant::io::gltf
