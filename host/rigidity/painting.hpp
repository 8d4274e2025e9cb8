#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// How weights on the vertices go into a plan's tables. A *face* is one of the surface's triangles, or a
/// tetrahedron.
struct Painting {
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

  /// The target's that have weights.
  std::size_t vertices = 0;
  /// How many values of each kind were given: none, one, or one for each vertex.
  std::size_t rigidities = 0;
  std::size_t animation_weights = 0;
  /// For each face: whether the source drives it, and the three or four vertices whose mean it takes.
  std::vector<char> matched{};
  std::vector<Index> corners{};
  /// For each element. That of a link is the face whose animation weight it is in proportion to, if any.
  std::vector<Index> face_of{};
  /// Only for a painted animation weight. A row for each drift gives it, over the sum of its mean's weights.
  std::vector<Drift> drifts{};
  kernels::SparseMatrix from_source{};
  kernels::SparseMatrix from_target{};

  [[nodiscard]] bool has_values() const { return rigidities + animation_weights > 0; }
  [[nodiscard]] std::span<const Index> corners_of(std::size_t face) const {
    const std::size_t count = corners.size() / matched.size();
    return std::span(corners).subspan(face * count, count);
  }
};

/// Sums over frames of `kWeightSeeds`, and of each drift times the seed of its piece's translation.
struct TableSeeds {
  std::vector<Vec3> elements;
  std::vector<Vec3> drifts{};
};

/// Each element's rigidity, from the values of some `Weights`.
void paint_elements(const Painting& painting, const kernels::Elements& elements,
                    std::span<const double> values, std::span<double> rigidity);

struct WeightGradients {
  std::span<double> rigidity;
  std::span<double> animation_weight;
};

/// Adds to the gradients by the given values. `rigidity` is what the elements were solved with.
void pull_weights(const Painting& painting, const kernels::Elements& elements,
                  std::span<const double> rigidity, const TableSeeds& seeds, const WeightGradients& sums);

}  // namespace pliant::rigidity
