#include "shared/float_tables.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::kernels::fast {
namespace {

float to_float(double value) { return static_cast<float>(value); }
Float3 to_float(const Vec3& v) { return {to_float(v.x), to_float(v.y), to_float(v.z)}; }

std::array<float, 4> frame_quaternion(const Vec3& a, const Vec3& b) {
  const Vec3 n = cross(a, b);
  // Row k is the quaternion times 4·qₖ; the one with the largest diagonal entry is the most accurate.
  const std::array<std::array<double, 4>, 4> products{
      {{1 + a.x + b.y + n.z, b.z - n.y, n.x - a.z, a.y - b.x},
       {b.z - n.y, 1 + a.x - b.y - n.z, a.y + b.x, n.x + a.z},
       {n.x - a.z, a.y + b.x, 1 - a.x + b.y - n.z, b.z + n.y},
       {a.y - b.x, n.x + a.z, b.z + n.y, 1 - a.x - b.y + n.z}}};
  std::size_t best = 0;
  for (std::size_t k = 1; k < 4; ++k) best = products[k][k] > products[best][best] ? k : best;
  const auto& q = products[best];
  const double scale = 0.5 / std::sqrt(q[best]);
  return {to_float(scale * q[0]), to_float(scale * q[1]), to_float(scale * q[2]), to_float(scale * q[3])};
}

Shape to_shape(const RestTriangle& t) {
  return {t.nodes,
          to_float(t.g11),
          to_float(t.g12),
          to_float(t.g22),
          to_float(t.tangents[0]),
          to_float(t.tangents[1]),
          frame_quaternion(t.tangents[0], t.tangents[1])};
}

template <class In, class Convert>
auto mapped(const std::vector<In>& in, Convert convert) {
  std::vector<decltype(convert(in[0]))> out(in.size());
  std::transform(in.begin(), in.end(), out.begin(), convert);
  return out;
}

}  // namespace

Matrix rounded(const SparseMatrix& matrix) {
  Matrix result{matrix.offsets, std::vector<Entry>(matrix.columns.size())};
  for (std::size_t k = 0; k < matrix.columns.size(); ++k) {
    result.entries[k] = {matrix.columns[k], to_float(matrix.values[k])};
  }
  return result;
}

std::vector<Face> rounded(const SourceTables& source) {
  return mapped(source.faces, [](const SourceTables::Face& f) {
    return Face{f.vertices, to_float(f.edge1), to_float(f.edge2)};
  });
}

Target rounded(const TargetTables& target) {
  const auto to_blend = [](const Element& e) {
    const auto& w = e.neighbour_weights;
    return Blend{e.neighbours, to_float(e.own_weight), to_float({w[0], w[1], w[2]})};
  };
  const auto to_term = [](const SourceTerm& t) {
    return Term{t.vertices, t.normal, to_float(t.coefficients[0]), to_float(t.coefficients[1])};
  };
  const auto to_carried = [](const Follower& f) {
    return Carried{to_shape(f.frame), f.anchor,        to_float(f.offset),
                   f.source,          f.source_anchor, to_float(f.gain)};
  };
  return {mapped(target.elements, [](const Element& e) { return to_shape(e.rest); }),
          mapped(target.elements, to_blend),
          mapped(target.elements,
                 [](const Element& e) { return Stiffness{to_float(e.animation), to_float(e.rigidity)}; }),
          mapped(target.terms, to_term),
          mapped(target.followers, to_carried),
          rounded(target.from_source),
          rounded(target.from_target)};
}

}  // namespace pliant::kernels::fast
