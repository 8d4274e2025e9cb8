#pragma once

#include <array>
#include <span>
#include <vector>

#include "rigidity_tables.hpp"
#include "shared/floats.hpp"

// The rigidity tables rounded to float, for the CPU and CUDA. Records are multiples of 16 bytes, so that a
// GPU reads them with vector loads.

namespace pliant::kernels::fast {

struct alignas(16) Face {
  Triangle vertices;
  Float3 edge1;
  Float3 edge2;
};

struct alignas(16) Shape {
  Triangle nodes;
  float g11;
  float g12;
  float g22;
  Float3 tangent1;
  Float3 tangent2;
  /// The quaternion (w, x, y, z) that turns the axes onto the tangents and their normal.
  std::array<float, 4> frame;
};

struct alignas(16) Blend {
  Triangle neighbours;
  float own_weight;
  Float3 weights;
};

struct alignas(8) Stiffness {
  float animation;
  float rigidity;
};

struct alignas(16) Solid {
  Tetrahedron nodes;
  std::array<Float3, 3> slopes;
  /// Times its volume.
  float rigidity;
};

struct alignas(16) Term {
  Triangle vertices;
  Index normal;
  Float3 along1;
  Float3 along2;
};

struct alignas(16) Carried {
  Shape frame;
  Index anchor;
  Float3 offset;
  Index source;
  Index source_anchor;
  float gain;
};

struct alignas(8) Entry {
  Index column;
  float value;
};

struct Matrix {
  std::vector<Index> offsets;
  std::vector<Entry> entries;
};

struct Target {
  std::vector<Shape> shapes;
  std::vector<Blend> blends;
  std::vector<Stiffness> stiffness;
  std::vector<Term> terms;
  std::vector<Carried> followers;
  std::vector<Solid> solids;
};

/// Weights that differ from frame to frame lie in elements × these × lanes floats. A tetrahedron has only the
/// first.
enum PaintedWeight : Index {
  kRigidity,
  kOwnWeight,
  kNeighbourWeights,
  kPaintedWeights = kNeighbourWeights + 3
};

inline std::size_t painted_rows(const TargetTables& target) {
  return target.stack ? target.elements.solids.size() + kPaintedWeights * target.elements.size() : 0;
}

/// The room that a frame takes for those, for its inputs and for its factor.
inline std::size_t painted_floats(const TargetTables& target) {
  if (!target.stack) return 0;
  return painted_rows(target) + 2 * (target.stack->shape.value_count() + 2 * target.elements.count());
}

/// Fills those from frames × elements of rigidity, and the frames × elements of the stack's inputs. Lanes
/// with no frame repeat the last.
void paint(const TargetTables& target, std::span<const double> rigidity, std::span<float> weights,
           std::span<double> inputs);

/// A shape's `frame`.
std::array<float, 4> frame_of(const RestTriangle& rest);

inline Face rounded(const SourceTables::Face& f) {
  return {f.vertices, narrowed(f.edge1), narrowed(f.edge2)};
}
inline Term rounded(const SourceTerm& t) {
  return {t.vertices, t.normal, narrowed(t.coefficients[0]), narrowed(t.coefficients[1])};
}
Solid rounded(const RestSolid& solid, double rigidity);
std::vector<Carried> rounded(const std::vector<Follower>& followers);
Matrix rounded(const SparseMatrix& matrix);
std::vector<Face> rounded(const SourceTables& source);
Target rounded(const SourceTables& source, const TargetTables& target);

}  // namespace pliant::kernels::fast
