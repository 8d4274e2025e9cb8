#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "shared/keys.hpp"

// A skin in the number type that its frames have.
//
// Floats would blur a mesh that lies or travels far from the origin. So for them, points are kept about the
// mesh's centre, and each frame's matrices about where that frame has the centre.

#ifdef __CUDACC__
#define PLIANT_ANYWHERE __host__ __device__ inline
#else
#define PLIANT_ANYWHERE inline
#endif

namespace pliant::kernels::fast {

/// One vector load. As a point, its last entry is not used.
template <class Real>
struct alignas(4 * sizeof(Real)) Padded : std::array<Real, 4> {};

template <class Real>
constexpr Padded<Real> padded_as(const Vec3& p) {
  return {{static_cast<Real>(p.x), static_cast<Real>(p.y), static_cast<Real>(p.z), 0}};
}

/// An affine map, column by column. It fills whole cache lines.
template <class Real>
struct alignas(64) Columns : std::array<Padded<Real>, 4> {};

template <class Real>
struct alignas(2 * sizeof(Real)) Influence {
  Real weight;
  Index bind;
};

template <class Real>
struct Skin {
  Skin() = default;
  explicit Skin(const SkinTables& tables)
      : points(tables.points.size()), influences(tables.influences.size()) {
    if constexpr (std::is_same_v<Real, float>) {
      for (const Vec3& p : tables.points) centre += p / static_cast<double>(points.size());
    }
    for (std::size_t v = 0; v < points.size(); ++v) points[v] = padded_as<Real>(tables.points[v] - centre);
    for (std::size_t i = 0; i < influences.size(); ++i) {
      influences[i] = {static_cast<Real>(tables.influences[i].weight), tables.influences[i].bind};
    }
  }

  Vec3 centre;
  std::vector<Padded<Real>> points;
  std::vector<Influence<Real>> influences;
};

/// What a frame's vertices are reckoned from, given the map of any one of its binds.
template <class Real>
constexpr Padded<Real> origin_of(const Affine& map, const Vec3& centre) {
  return padded_as<Real>(std::is_same_v<Real, float> ? map(centre) : Vec3{});
}

template <class Real>
constexpr Columns<Real> columns_of(const Affine& map, const Vec3& centre, const Padded<Real>& origin) {
  const Mat3 columns = transpose(map.linear);
  return {{padded_as<Real>(columns.x), padded_as<Real>(columns.y), padded_as<Real>(columns.z),
           padded_as<Real>(map(centre) - Vec3{origin[0], origin[1], origin[2]})}};
}

/// A stretch, and then a rigid motion as a dual quaternion. Weighted sums of these blend a skin without the
/// loss of volume that matrices have: Kavan, Collins, Žára and O'Sullivan, "Geometric Skinning with
/// Approximate Dual Quaternion Blending" (2008).
struct DualMotion {
  pliant::Quaternion real{0};
  pliant::Quaternion dual{0};
  Mat3 stretch = 0 * Mat3{};
};

/// The rotation in the polar decomposition of `m`, or of its negative if it mirrors, by Newton's iteration
/// with scaling (Higham 1986). The identity if it is singular.
PLIANT_ANYWHERE Mat3 polar_rotation(Mat3 m) {
  const auto squares = [](const Mat3& a) { return dot(a.x, a.x) + dot(a.y, a.y) + dot(a.z, a.z); };
  if (determinant(m) < 0) m = -1 * m;
  if (!(determinant(m) > 1e-100)) return {};
  // Nine steps are enough for any matrix of doubles, and two for one that only turns and resizes.
  for (int step = 0; step < 9; ++step) {
    const Mat3 other = (1 / determinant(m)) * cofactors(m);
    const double balance = std::sqrt(std::sqrt(squares(other) / squares(m)));
    m = (balance / 2) * m + (0.5 / balance) * other;
    if (squares(m) < 3 + 1e-15) break;
  }
  return m;
}

PLIANT_ANYWHERE DualMotion dual_motion_of(const Affine& map) {
  const pliant::Quaternion along = pliant::Quaternion::multiple_of(polar_rotation(map.linear));
  const pliant::Quaternion turn = along.scaled(1 / std::sqrt(along.inner(along)));
  return {turn, pliant::Quaternion{0, 0.5 * map.translation} * turn, turn.inverse().matrix() * map.linear};
}

template <class Real>
constexpr Vec3 by_dual_quaternions(const Vec3& point, const Influence<Real>* first,
                                   const Influence<Real>* end, const DualMotion* motions) {
  DualMotion sum;
  for (const Influence<Real>* influence = first; influence < end; ++influence) {
    const auto& [real, dual, stretch] = motions[influence->bind];
    // A quaternion and its negative are one turn; the nearer goes the short way round.
    const double weight = sum.real.inner(real) < 0 ? -influence->weight : influence->weight;
    sum = {{sum.real.w + weight * real.w, sum.real.v + weight * real.v},
           {sum.dual.w + weight * dual.w, sum.dual.v + weight * dual.v},
           sum.stretch + influence->weight * stretch};
  }
  return sum.real.matrix() * (sum.stretch * point) +
         2 / sum.real.inner(sum.real) * (sum.dual * sum.real.inverse()).v;
}

}  // namespace pliant::kernels::fast
