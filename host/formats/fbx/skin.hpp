#pragma once

#include "formats/fbx/nodes.hpp"

namespace pliant::io::fbx {

/// Binds a mesh's vertices to nodes, by a blend of matrices, of dual quaternions, or of the two.
class Skin {
 public:
  /// One node's hold on the vertices.
  struct Cluster {
    std::size_t node = 0;
    /// From the mesh's node to this one, and from this one to the scene, as they were bound.
    Affine from_mesh{};
    Affine bound{};
    std::vector<Index> vertices{};
    /// Each vertex's add up to 1 over the clusters.
    std::vector<double> weights{};
  };

  Skin(const Object& object, const Nodes& nodes, std::size_t vertex_count);

  /// Those that hold some vertex.
  [[nodiscard]] const std::vector<Cluster>& clusters() const { return clusters_; }
  /// Whether some cluster asks to be added to the others, which is not done.
  [[nodiscard]] bool is_additive() const { return additive_; }
  [[nodiscard]] std::size_t lost_joints() const { return lost_joints_; }

  /// Empty, or for each vertex the share of dual quaternions in its blend.
  [[nodiscard]] const std::vector<double>& dual_shares() const { return dual_shares_; }

 private:
  void add(const Object& object, const Nodes& nodes);
  void read_method(const Records& records);

  std::vector<Cluster> clusters_;
  /// Of each vertex's weights, as stored.
  std::vector<double> totals_;
  std::vector<double> dual_shares_;
  bool additive_ = false;
  std::size_t lost_joints_ = 0;
};

}  // namespace pliant::io::fbx
