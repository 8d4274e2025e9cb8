#pragma once

#include "io/fbx/nodes.hpp"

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

  /// Moves points, which are in the coordinates of the mesh's node, into the scene. `joints` has a place for
  /// each cluster, and `own` takes the points that none holds.
  void apply(std::span<const Affine> joints, const Affine& own, std::span<Vec3> points) const;

 private:
  void add(const Object& object, const Nodes& nodes);
  void read_method(const Records& records);
  [[nodiscard]] std::vector<Vec3> by_dual_quaternions(std::span<const Affine> joints,
                                                      std::span<const Vec3> points) const;

  std::vector<Cluster> clusters_;
  /// Of each vertex's weights, as stored.
  std::vector<double> totals_;
  /// Empty, or for each vertex the share of dual quaternions in its blend.
  std::vector<double> dual_shares_;
  bool additive_ = false;
  std::size_t lost_joints_ = 0;
};

}  // namespace pliant::io::fbx
