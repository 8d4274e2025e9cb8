#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "skin.hpp"
#include "skin/bound_mesh.hpp"

namespace pliant::skinning {

/// Gathers a sum of squares in the bones' poses, and lays it out for the kernels.
class PoseProblem {
 public:
  explicit PoseProblem(std::size_t bones);

  /// Adds `mass` times the squared distance from the skinned vertex to a frame's.
  void add_vertex(Index vertex, double mass, std::span<const Influence> influences);
  /// Adds `mass` times the squared gap that two bones open at a point.
  void add_joint(Index a, Index b, const Vec3& point, double mass);
  /// Adds `inertia` times the squared difference between two bones' rotations.
  void add_alignment(Index a, Index b, double inertia);

  /// Of all that the bone holds so far, with each weight squared.
  [[nodiscard]] double mass_of(Index bone) const { return sums_[bone].mass; }
  [[nodiscard]] kernels::PoseTables tables() const;

 private:
  /// Over all that two bones share, of the product of their weights, and of that times where each puts it.
  struct Sums {
    Index other_bone = 0;
    double mass = 0;
    Vec3 own{};
    Vec3 other{};
    /// Of other ⊗ own.
    Mat3 spread{{}, {}, {}};
  };

  Sums& sums_of(Index bone, Index other);
  void add_products(double mass, std::span<const Influence> influences);
  void order_bones(kernels::PoseTables& tables) const;

  std::size_t bones_;
  /// Each bone's with itself come first.
  std::vector<Sums> sums_;
  /// Bones × bones places in `sums_`.
  std::vector<Index> places_;
  /// For each bone. An arm is still the point itself.
  std::vector<std::vector<kernels::PoseTables::Term>> terms_;
};

}  // namespace pliant::skinning
