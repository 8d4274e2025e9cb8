#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// How the weights that were given went into a plan's tables. Empty if none was.
struct Painting {
  /// One of the surface's.
  struct Face {
    bool matched = false;
    /// Whether its rigidity was raised, to keep the sum of its weights up.
    bool raised = false;
  };
  /// A piece is placed by weighted means of its triangles' drifts, and of its hosts'. This is one of the
  /// terms.
  /// Before the terms of a piece with hosts come three with no face: its derivatives by the offset that they
  /// leave out.
  struct Drift {
    Index face = 0;
    Index piece = 0;
    /// The terms of one mean are adjacent, and have the same number.
    Index mean = 0;
    double share = 0;
    /// For a host: how its weight moves the offset that is left out of the piece's drifts.
    Vec3 lever{};
  };

  /// How many values of each kind were given: none, one, or one for each vertex.
  std::size_t rigidities = 0;
  std::size_t animation_weights = 0;
  std::vector<Face> faces{};
  /// Only if some values are painted: for each face, the vertices whose values it takes the mean of.
  std::vector<Triangle> corners{};
  /// For each element. That of a link is the face whose animation weight it is in proportion to, if any.
  std::vector<Index> face_of{};
  /// Only for a painted animation weight. A row for each drift gives it, over the sum of its mean's weights.
  std::vector<Drift> drifts{};
  kernels::SparseMatrix from_source{};
  kernels::SparseMatrix from_target{};

  [[nodiscard]] bool empty() const { return rigidities + animation_weights == 0; }
};

/// Sums over frames of `kWeightSeeds`, and of each drift times the seed of its piece's translation.
struct TableSeeds {
  std::vector<Vec3> elements;
  std::vector<Vec3> drifts{};
};

/// Adds to the gradients by the given values.
void pull_weights(const Painting& painting, const kernels::TargetTables& tables, const TableSeeds& seeds,
                  std::span<double> rigidity, std::span<double> animation_weight);

}  // namespace pliant::rigidity
