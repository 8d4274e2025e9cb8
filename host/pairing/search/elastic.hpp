#pragma once

#include <span>
#include <vector>

#include "pairing/search/proxy.hpp"
#include "pliant/transform.hpp"

namespace pliant::pairing {

/// One proxy's patches, bent onto another's: closest points in both directions, under an
/// as-rigid-as-possible energy that is slowly relaxed.
class ElasticFit {
 public:
  struct Start {
    /// From the one proxy's coordinates to the other's.
    Similarity placing{};
    /// For each of its limbs, the other's that plays the same part, or `kNoIndex`. May be empty.
    std::vector<Index> limbs{};
    /// Nodes that have to meet. `source` is the one that moves.
    std::vector<NodePair> pins{};
    /// Whether the other's patches draw it too. They should not if it is only a part of the other.
    bool covers = true;

    [[nodiscard]] Start reversed(std::size_t other_limbs) const;
  };

  /// Both proxies have to outlive it.
  ElasticFit(const Proxy& from, const Proxy& onto, Start start);

  /// Takes `steps` steps, over which the stiffness falls to this length.
  void relax(double stiffness, int steps);

  /// How far it is from lying on the other proxy, and how much it has been stretched.
  [[nodiscard]] double unlikeness() const;
  /// How much it has been stretched, bent and left facing another way, with most weight on hands, feet and
  /// head. Those are what tell a body's front from its back.
  [[nodiscard]] double effort() const;
  /// Where a node has gone, and which way it faces there.
  [[nodiscard]] Vec3 place_of(Index node) const;
  [[nodiscard]] Vec3 normal_of(Index node) const;

  [[nodiscard]] const Start& start() const { return start_; }
  [[nodiscard]] const Proxy& from() const { return from_; }
  [[nodiscard]] const Proxy& onto() const { return onto_; }

 private:
  /// For each patch, the weighted sum of the places that draw it, and the sum of the weights.
  struct Pulls {
    std::vector<Vec3> sums;
    std::vector<double> weights;
  };

  [[nodiscard]] Pulls find_pulls();
  void move(const Pulls& pulls);
  void turn();
  /// The mean squares of the strain and of the bending around a patch.
  [[nodiscard]] std::pair<double, double> distortion_at(Index patch) const;

  const Proxy& from_;
  const Proxy& onto_;
  Start start_;
  double stiffness_ = 1;
  /// Of the last matches: their mean cost, and by how much their normals differed, as `effort` weighs that.
  double misfit_ = 0;
  double askew_ = 0;
  /// The patches as they started, and as they are.
  std::vector<Vec3> rest_;
  std::vector<Vec3> places_;
  std::vector<Quaternion> turns_;
  /// The graph's Laplacian in elimination order, and the patch in each of its rows.
  std::vector<Index> order_;
  kernels::SparseMatrix laplacian_;
};

}  // namespace pliant::pairing
