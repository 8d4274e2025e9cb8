#pragma once

#include <array>
#include <span>
#include <vector>

#include "contact/puppet.hpp"

// A part's flesh as the few points that stand for it.

namespace pliant::contact {

/// The least box around some vertices that has the rows of `axes` for its edges.
struct Box {
  Box(std::span<const Vec3> points, std::span<const Index> vertices, const Mat3& its_axes);

  /// Its corners go to ±1.
  [[nodiscard]] Vec3 coordinates(const Vec3& p) const;

  Mat3 axes;
  Vec3 centre;
  /// None is 0.
  Vec3 half;
};

/// Vertices of which one is within `tolerance` of the lowest, however they are turned. The first is the
/// lowest as they are.
std::vector<Index> outermost(std::span<const Vec3> points, std::span<const Index> vertices, double tolerance);

/// Vertices round the underside of a foot or a hand. Those of two such parts correspond.
std::array<Index, kernels::ContactTables::kSolePoints> round_sole(std::span<const Vec3> points,
                                                                  std::span<const Index> vertices,
                                                                  const Box& box);

struct Packing {
  std::size_t most = 0;
  /// How far a ball may stand out of the surface.
  double tolerance = 0;
  /// What is thinner than this radius, as cloth and ears are, is left out.
  double thinnest = 0;
  /// The share of the way by which balls then grow towards the corners that they leave bare.
  double swelling = 0.6;
};

struct Filling {
  const Flesh* flesh;
  Packing packing;
  std::vector<Ball>* result;
};

/// Fills parts that make one solid with balls, as it is seen from outside. It may be open, in layers, and
/// wound either way. A ball belongs to the part whose surface it stands for, and may reach into the others.
void fill(std::span<const Vec3> points, std::span<const Filling> parts, const Box& box);

}  // namespace pliant::contact
