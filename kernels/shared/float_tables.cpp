#include "shared/float_tables.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"

namespace pliant::kernels::fast {
namespace {

float to_float(double value) { return static_cast<float>(value); }

/// The tangents are those of the rounded frame, so that a layout may leave them out.
Shape to_shape(const RestTriangle& t) {
  const auto [w, x, y, z] = frame_of(t);
  return {t.nodes,
          to_float(t.g11),
          to_float(t.g12),
          to_float(t.g22),
          {1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)},
          {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)},
          {w, x, y, z}};
}

}  // namespace

std::array<float, 4> frame_of(const RestTriangle& rest) {
  const auto& [a, b] = rest.tangents;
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

Matrix rounded(const SparseMatrix& matrix) {
  Matrix result{matrix.offsets, std::vector<Entry>(matrix.columns.size())};
  for (std::size_t k = 0; k < matrix.columns.size(); ++k) {
    result.entries[k] = {matrix.columns[k], to_float(matrix.values[k])};
  }
  return result;
}

std::vector<Face> rounded(const SourceTables& source) {
  std::vector<Face> faces(source.faces.size());
  for (std::size_t f = 0; f < faces.size(); ++f) faces[f] = rounded(source.face(f));
  return faces;
}

Solid rounded(const RestSolid& solid, double rigidity) {
  const auto& [nodes, slopes, volume] = solid;
  return {nodes, {narrowed(slopes.x), narrowed(slopes.y), narrowed(slopes.z)}, to_float(volume * rigidity)};
}

void paint(const TargetTables& target, std::span<const double> rigidity, std::span<float> weights,
           std::span<double> inputs) {
  const Elements& elements = target.elements;
  const std::size_t count = elements.count();
  const std::size_t lanes = weights.size() / painted_rows(target);
  const auto first_of = [&](std::size_t lane) { return std::min(lane * count, rigidity.size() - count); };
  const auto paint_solid = [&](std::size_t e) {
    const double volume = elements.solid(e).volume;
    for (std::size_t l = 0; l < lanes; ++l) {
      weights[e * lanes + l] = to_float(volume * (inputs[first_of(l) + e] = rigidity[first_of(l) + e]));
    }
  };
  const auto paint_triangle = [&](std::size_t e) {
    const RestTriangle rest = elements.rest(e);
    for (std::size_t l = 0; l < lanes; ++l) {
      const Element element = elements.painted(e, rest, rigidity.subspan(first_of(l)));
      const auto& w = element.neighbour_weights;
      const std::array all{element.rigidity, element.own_weight, w[0], w[1], w[2]};
      for (std::size_t k = 0; k < all.size(); ++k) {
        weights[(e * kPaintedWeights + k) * lanes + l] = to_float(all[k]);
      }
      inputs[first_of(l) + e] = e < elements.triangle_count()
                                    ? elements.animation[e] + rigidity[first_of(l) + e]
                                    : element.animation;
    }
  };
  cpu::in_runs(count, 1024, [&](std::size_t first, std::size_t end) {
    for (std::size_t e = first; e < end; ++e) elements.is_solid() ? paint_solid(e) : paint_triangle(e);
  });
}

std::vector<Carried> rounded(const std::vector<Follower>& followers) {
  std::vector<Carried> all(followers.size());
  std::ranges::transform(followers, all.begin(), [](const Follower& f) {
    return Carried{to_shape(f.frame), f.anchor,        narrowed(f.offset),
                   f.source,          f.source_anchor, to_float(f.gain)};
  });
  return all;
}

Target rounded(const SourceTables& source, const TargetTables& target) {
  const std::size_t count = target.elements.size();
  Target result{std::vector<Shape>(count),     std::vector<Blend>(count),
                std::vector<Stiffness>(count), std::vector<Term>(target.term_sources.size()),
                rounded(target.followers),     std::vector<Solid>(target.elements.solids.size())};
  cpu::in_runs(result.solids.size(), 4096, [&](std::size_t first, std::size_t end) {
    for (std::size_t e = first; e < end; ++e) {
      result.solids[e] = rounded(target.elements.solid(e), target.elements.rigidity[e]);
    }
  });
  cpu::in_runs(count, 4096, [&](std::size_t first, std::size_t end) {
    for (std::size_t e = first; e < end; ++e) {
      const Element element = target.elements[e];
      const auto& w = element.neighbour_weights;
      result.shapes[e] = to_shape(element.rest);
      result.blends[e] = {element.neighbours, to_float(element.own_weight), narrowed(Vec3{w[0], w[1], w[2]})};
      result.stiffness[e] = {to_float(element.animation), to_float(element.rigidity)};
      for (Index k = target.term_offsets[e]; k < target.term_offsets[e + 1]; ++k) {
        result.terms[k] = rounded(target.term(source, e, k, element.rest.tangents));
      }
    }
  });
  return result;
}

}  // namespace pliant::kernels::fast
