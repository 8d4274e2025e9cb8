#pragma once

#include "contact_tables.hpp"
#include "pliant/transform.hpp"
#include "points.hpp"
#include "shared/contact_rows.hpp"

// Between a frame's vertices and contact's rows, for the CPU and CUDA. A walk may go far from the origin, so
// its travel is taken out in doubles.

namespace pliant::kernels::fast {

/// One mesh's `SurfaceContact::Points`, wherever they lie.
struct PointsView {
  Affine placing;
  const Index* starts;
  const SurfaceContact::Term* terms;

  template <class Frame>
  [[gnu::always_inline]] constexpr Vec3 operator()(const Frame& frame, Index point) const {
    const Vec3 first = frame[terms[starts[point]].vertex];
    Vec3 sum = first;
    for (Index k = starts[point] + 1; k < starts[point + 1]; ++k) {
      sum += terms[k].weight * (frame[terms[k].vertex] - first);
    }
    return placing(sum);
  }
};

struct SurfaceView {
  PointsView source;
  PointsView target;
  const SurfaceContact::Rider* riders;
  Affine unplacing;
  double travel;

  /// The point on the source's floor from which a frame's points are taken.
  [[nodiscard]] constexpr Vec3 origin(PointsIn pose) const {
    const Vec3 p = source(pose, 0);
    return {p.x, 0, p.z};
  }

  /// A hinge's move, in the target's own coordinates. Its rows lie `stride` apart.
  [[nodiscard]] constexpr Affine own_move(const float* rows, std::size_t stride, const Vec3& origin) const {
    const auto at = [&](Index row) {
      return Vec3{rows[row * stride], rows[(row + 1) * stride], rows[(row + 2) * stride]};
    };
    const Mat3 turn = Quaternion{rows[3 * stride], at(0)}.matrix();
    const Vec3 from = at(ContactView::kFrom) + travel * origin;
    const Vec3 to = at(ContactView::kTo) + travel * origin;
    return unplacing * Affine{turn, to - turn * from} * target.placing;
  }
};

inline SurfaceView view_of(const SurfaceContact& contact) {
  const auto points = [](const SurfaceContact::Points& own) {
    return PointsView{own.placing, own.starts.data(), own.terms.data()};
  };
  return {points(contact.source), points(contact.target), contact.riders.data(),
          inverse(contact.target.placing), contact.tables.travel};
}

/// `moves` has a frame's for each hinge.
constexpr Vec3 ridden(const ContactTables::Hinge* hinges, const Affine* moves, SurfaceContact::Rider rider,
                      const Vec3& p) {
  const Vec3 own = moves[rider.hinge](p);
  return rider.share == 1 ? own : own + (1.0 - rider.share) * (moves[hinges[rider.hinge].parent](p) - own);
}

}  // namespace pliant::kernels::fast
