#pragma once

#include <array>
#include <vector>

#include "pliant/lattice.hpp"
#include "shared/floats.hpp"

// An initial lattice, prepared for the kernels. A parameter counts control-point spacings from the first
// point.

namespace pliant::kernels {

/// The parameters of a point that a curved lattice does not reach, and of one that failed to embed.
inline constexpr float kUnreached = -1e9F;
inline constexpr float kUnembedded = -2e9F;

/// Newton's method is damped by this share of the squared miss (Levenberg and Marquardt). No step is then
/// longer than a cell, and it still converges quadratically, even beside a collapsed edge.
inline constexpr double kNewtonDamping = 0.25;
inline constexpr int kNewtonSteps = 32;

struct LatticeAxis {
  /// The far face's parameter.
  double last = 0;
  /// How far outside a point still counts as on a face.
  double slack = 0;
  /// How far outside the motion ends; 0 where it ends at the face, and huge where it never does.
  double margin = 0;
};

/// A piece of a curved lattice: a box around it, and the parameters of its middle.
struct LatticeCell {
  fast::Float3 low;
  fast::Float3 high;
  fast::Float3 middle;
};

/// A regular grid over a curved lattice. Each bin lists the cells whose boxes touch it, in rising order.
struct LatticeBins {
  fast::Float3 low{};
  fast::Float3 per_unit{};
  std::array<int, 3> size{};
};

namespace fast {

/// One polynomial piece of an axis. Borders are folded in, so its four taps are neighbours inside the table.
struct Span {
  /// Row p holds each tap's coefficient of tᵖ.
  std::array<Float4, 4> powers;
  int first_tap;
};

struct Axis {
  float last;
  float slack;
  float margin;
  /// The parameter is clamped to these.
  float lowest;
  float highest;
  /// Spans for each unit of the parameter.
  float rate;
  /// The span at parameter 0, and the count up to `last`. One more lies before them, and one after.
  int first_span;
  int span_count;
  /// Above 0 for a Bézier axis too long for one span. Its spans' first rows then hold binomial coefficients,
  /// four taps to a block.
  int degree;
  int blocks;
  /// Between neighbouring taps in a table.
  int stride;
  bool closed;
};

}  // namespace fast

struct LatticeTables {
  LatticeLayout layout;
  std::vector<Vec3> rest;
  std::array<LatticeAxis, 3> axes{};
  bool curved = false;
  /// For a box, onto its parameters. For a curved lattice, onto a diagonal of 1 about the origin.
  Affine to_local;
  /// For a box, from its parameters; an axis with one point gets a direction across the others.
  Affine box;
  /// The mean over the cells, signed, in local coordinates.
  double cell_volume = 0;

  /// For a curved lattice, in local coordinates.
  std::vector<LatticeCell> cells;
  double cell_size = 0;
  LatticeBins bins;
  std::vector<Index> bin_offsets;
  std::vector<Index> bin_cells;

  /// The fast backends read tables of at least 4 × 4 × 4 points, in which a closed axis repeats its first
  /// ones.
  std::array<fast::Axis, 3> fast_axes{};
  std::vector<fast::Span> spans;
  /// For each entry of a table, its control point; `kNoIndex` for padding.
  std::vector<Index> table_points;
  std::vector<fast::Float4> rest_table;
};

}  // namespace pliant::kernels
