#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "formats/gltf/document.hpp"
#include "pliant/rig.hpp"

namespace pliant::io::gltf {

/// From sixteen numbers, column by column.
inline Affine from_columns(const double* m) {
  return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
}

/// What one of an animation's channels moves.
struct ChannelTarget {
  std::size_t node = 0;
  Track::Property property{};
  /// For a pointer to one of the node's weights, and not to all.
  std::optional<std::size_t> weight{};
};
/// None for what is no part of a node's pose, such as a material's colour.
std::optional<ChannelTarget> target_of(const JsonView& channel, std::size_t nodes);

/// A file's nodes, as a skeleton.
class NodeTree {
 public:
  /// Refuses cycles and shared children.
  explicit NodeTree(const Document& document);

  [[nodiscard]] const Skeleton& skeleton() const { return skeleton_; }
  /// Each node's joint.
  [[nodiscard]] const std::vector<Index>& joints() const { return joints_; }
  /// The nodes of the default scene, parents first.
  [[nodiscard]] const std::vector<std::size_t>& shown() const { return shown_; }
  [[nodiscard]] std::optional<std::size_t> parent(std::size_t node) const { return parents_[node]; }
  /// One for each morph target of the node's mesh.
  [[nodiscard]] std::span<const double> weights(std::size_t node) const { return weights_[node]; }

 private:
  [[nodiscard]] std::vector<std::size_t> below(const std::vector<std::size_t>& roots) const;
  void add_joint(const Document& document, std::size_t node);
  void find_bones(const Document& document);

  Skeleton skeleton_;
  std::vector<Index> joints_;
  std::vector<std::vector<double>> weights_;
  std::vector<std::optional<std::size_t>> parents_;
  std::vector<std::vector<std::size_t>> children_;
  std::vector<std::size_t> shown_;
};

}  // namespace pliant::io::gltf
