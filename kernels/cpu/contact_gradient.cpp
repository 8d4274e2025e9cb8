// The gradient of contact: the kernels' own rounds are run again on a tape.

#include "cpu/contact_gradient.hpp"

#include "cpu/tape.hpp"
#include "shared/surface_contact.hpp"

#ifndef PLIANT_LANE
#define PLIANT_LANE inline
#define PLIANT_LAMBDA
#define PLIANT_NO_UNROLL
#endif

namespace pliant::kernels::cpu {
namespace taped {
namespace {

bool any_below(Number a, Number b) { return a < b; }

// clang-format off
#include "shared/vector_math.inl"
#include "shared/row_math.inl"
#include "shared/contact_shapes.inl"
#include "shared/contact_aims.inl"
#include "shared/contact_round.inl"
// clang-format on

struct Rows {
  Number* numbers;

  [[nodiscard]] Number get(std::size_t row) const { return numbers[row]; }
  void set(std::size_t row, Number value) const { numbers[row] = value; }
};

using Triple = Vector3<Number>;

Triple constant(const Vec3& v) { return {Number(v.x), Number(v.y), Number(v.z)}; }

/// One character's points, as inputs of the tape.
class Inputs {
 public:
  Inputs(const fast::PointsView& points, Index count, std::span<const Vec3> vertices, const Rows& rows)
      : points_(points) {
    for (Index p = 0; p < count; ++p) {
      const Vec3 at = points(vertices, p);
      inputs_.push_back({Number::input(at.x), Number::input(at.y), Number::input(at.z)});
      put(rows, fast::ContactView::point(p), inputs_.back());
    }
  }

  void pull(std::span<const double> seeds, std::span<Vec3> gradient) const {
    for (std::size_t p = 0; p < inputs_.size(); ++p) {
      const auto [x, y, z] = inputs_[p];
      const Vec3 seed =
          transpose(points_.placing.linear) * Vec3{seeds[x.entry], seeds[y.entry], seeds[z.entry]};
      double left = 1;
      for (Index k = points_.starts[p] + 1; k < points_.starts[p + 1]; ++k) {
        gradient[points_.terms[k].vertex] += points_.terms[k].weight * seed;
        left -= points_.terms[k].weight;
      }
      gradient[points_.terms[points_.starts[p]].vertex] += left * seed;
    }
  }

 private:
  fast::PointsView points_;
  std::vector<Triple> inputs_;
};

/// A hinge's move as an affine map: where it takes the origin, and how it turns each axis.
struct Columns {
  explicit Columns(const Move<Number>& move)
      : columns{move(zero3<Number>()), rotated(move.turn, constant({1, 0, 0})),
                rotated(move.turn, constant({0, 1, 0})), rotated(move.turn, constant({0, 0, 1}))} {}

  /// Seeds the tape for one point that it moves, and returns the gradient by that point.
  Vec3 pull(const Vec3& point, const Vec3& seed, std::span<double> seeds) const {
    Vec3 back;
    for (int k = 0; k < 4; ++k) {
      const auto [x, y, z] = columns[k];
      const Vec3 own = (k == 0 ? 1 : point[k - 1]) * seed;
      seeds[x.entry] += own.x;
      seeds[y.entry] += own.y;
      seeds[z.entry] += own.z;
      if (k > 0) back[k - 1] = pliant::dot(Vec3{x.value, y.value, z.value}, seed);
    }
    return back;
  }

  std::array<Triple, 4> columns;
};

std::vector<Columns> solve(const fast::ContactView& view, const Rows& kept, const Rows& scratch) {
  aim_frame<Number>(view, kept, scratch);
  for (int round = 0; round < contact::kRounds; ++round) {
    pose_hinges<Number>(view, 0, kept);
    measure_frame<Number>(view, kept, scratch);
    take_step<Number>(view, {round, false}, kept, scratch);
  }
  pose_hinges<Number>(view, 0, kept);
  std::vector<Columns> moves;
  moves.reserve(view.hinge_count);
  for (Index h = 0; h < view.hinge_count; ++h) moves.emplace_back(move_of<Number>(view, kept, h));
  return moves;
}

}  // namespace
}  // namespace taped

void pull_contact(const SurfaceContact& surface, std::span<const Vec3> pose, std::span<const Vec3> solved,
                  std::span<Vec3> cotangent, std::span<Vec3> by_pose) {
  using namespace taped;
  const fast::ContactView view = fast::view_of(surface.tables);
  const fast::SurfaceView points = fast::view_of(surface);
  const Tape tape;
  std::vector<Number> kept(view.kept_rows());
  std::vector<Number> scratch(view.scratch_rows());
  const Inputs source(points.source, view.source_points, pose, {scratch.data()});
  const Inputs target(points.target, view.target_points, solved, {kept.data()});
  const std::vector<Columns> moves = taped::solve(view, {kept.data()}, {scratch.data()});

  std::vector<double> seeds(tape.size());
  const Affine& placing = surface.target.placing;
  for (std::size_t v = 0; v < solved.size(); ++v) {
    const auto [hinge, share] = surface.riders[v];
    const Vec3 seed = transpose(points.unplacing.linear) * cotangent[v];
    const Vec3 point = placing(solved[v]);
    cotangent[v] = transpose(placing.linear) *
                   (moves[hinge].pull(point, share * seed, seeds) +
                    moves[view.hinges[hinge].parent].pull(point, (1.0 - share) * seed, seeds));
  }
  tape.pull(seeds);
  source.pull(seeds, by_pose);
  target.pull(seeds, cotangent);
}

}  // namespace pliant::kernels::cpu
