#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/mesh.hpp"

namespace pliant::skinning {

/// A moving mesh as a connected graph. Each node is the mean of some vertices.
struct Level {
  struct Neighbour {
    Index node;
    /// From 1 for one that keeps its distance, towards 0 for one that parts.
    float bond;
  };

  [[nodiscard]] std::size_t size() const { return rest.size(); }
  [[nodiscard]] std::span<const Neighbour> neighbours_of(std::size_t node) const {
    return std::span(neighbours).subspan(starts[node], starts[node + 1] - starts[node]);
  }

  /// For each node of the finer level, or each vertex of the mesh, the node that holds it.
  std::vector<Index> node_of;
  std::vector<Vec3> rest;
  Animation frames;
  /// How many vertices each node has.
  std::vector<double> mass;
  /// On the finest level, a label that nodes share if the mesh's own edges connect them.
  std::vector<Index> piece_of;
  std::vector<Neighbour> neighbours;
  std::vector<std::size_t> starts;
};

/// The mesh, with vertices joined where they never part; and then ever coarser graphs, down to the first that
/// has at most `nodes`. `rest` and `frames` have a diagonal of about 1.
std::vector<Level> make_levels(const Mesh& mesh, std::vector<Vec3> rest, Animation frames, std::size_t nodes);

}  // namespace pliant::skinning
