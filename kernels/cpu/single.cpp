#include "cpu/single.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "cpu/buffer.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/single.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

// With no vectors, a batch is a single frame already, and `single_simd` is null. So nothing calls these.
std::unique_ptr<ElementLoops> element_loops(const SourceTables& /*source*/, const TargetTables& /*target*/,
                                            const ElementBlocks& /*blocks*/) {
  throw std::logic_error("no vectors");
}
void face_normals(const SourceTables& /*source*/, float* /*field*/) { throw std::logic_error("no vectors"); }
void substitute_rows(const Factor& /*factor*/, const FactorSchedule& /*schedule*/, float* /*x*/) {
  throw std::logic_error("no vectors");
}

#else

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/quads.inl"
#include "shared/rigidity_math.inl"
#include "cpu/substitution.inl"
// clang-format on

using R = Lanes<hn::CappedTag<float, ElementBlocks::kSize> >;
constexpr std::size_t kBlock = ElementBlocks::kSize;

PLIANT_LANE void look_ahead(const float* rotations, std::size_t first) {
  constexpr std::size_t kAhead = 128;
  PLIANT_UNROLL
  for (std::size_t e = 0; e < R::kCount; e += 4) __builtin_prefetch(rotations + 4 * (first + kAhead + e));
}

struct GatheredRotations {
  const float* data;
  PLIANT_LANE Quaternion<R> operator[](const Picks& at) const {
    const std::array<R, 4> all = gathered<R>(data, at);
    return {all[0], all[1], all[2], all[3]};
  }
  /// Those of the elements from `first` on.
  [[nodiscard]] PLIANT_LANE Quaternion<R> run(std::size_t first) const {
    Quaternion<R> q;
    look_ahead(data, first);
    hn::LoadInterleaved4(hn::DFromV<decltype(R::raw)>(), data + 4 * first, q.w.raw, q.x.raw, q.y.raw,
                         q.z.raw);
    return q;
  }
};

PLIANT_LANE void store_run(const Quaternion<R>& q, std::size_t first, float* rotations) {
  look_ahead(rotations, first);
  hn::StoreInterleaved4(q.w.raw, q.x.raw, q.y.raw, q.z.raw, hn::DFromV<decltype(R::raw)>(),
                        rotations + 4 * first);
}

/// One frame's rows, for arithmetic on a single point.
struct PointRows {
  const float* data;
  PLIANT_LANE Point operator[](std::size_t row) const {
    return {data[4 * row], data[4 * row + 1], data[4 * row + 2]};
  }
};

// As the records of float_tables.hpp, for the elements from `e` on.

struct Shapes {
  PLIANT_LANE Shapes(const Elements::Joints* joints, const ElementBlocks::Shapes& block, std::size_t lane)
      : nodes(corners_of(joints, &Elements::Joints::nodes)),
        g11(R::load(&block.g11[lane])),
        g12(R::load(&block.g12[lane])),
        g22(R::load(&block.g22[lane])),
        animation(R::load(&block.animation[lane])),
        rigidity(R::load(&block.rigidity[lane])) {}

  std::array<Picks, 3> nodes;
  R g11, g12, g22, animation, rigidity;
};

struct Frames {
  /// The tangents are found as `fast::rounded` finds them.
  PLIANT_LANE Frames(const ElementBlocks::Frames& block, std::size_t lane)
      : frame{R::load(&block[0][lane]), R::load(&block[1][lane]), R::load(&block[2][lane]),
              R::load(&block[3][lane])} {
    const auto [w, x, y, z] = frame;
    const R one(1.0F);
    const R two(2.0F);
    tangent1 = {one - two * (y * y + z * z), two * (x * y + w * z), two * (x * z - w * y)};
    tangent2 = {two * (x * y - w * z), one - two * (x * x + z * z), two * (y * z + w * x)};
  }

  std::array<R, 4> frame;
  std::array<R, 3> tangent1;
  std::array<R, 3> tangent2;
};

struct Blends {
  PLIANT_LANE Blends(const Elements::Joints* joints, const ElementBlocks::Blends& block, std::size_t lane)
      : neighbours(corners_of(joints, &Elements::Joints::neighbours)),
        own_weight(R::load(&block.own_weight[lane])),
        weights{R::load(&block.weights[0][lane]), R::load(&block.weights[1][lane]),
                R::load(&block.weights[2][lane])} {}

  std::array<Picks, 3> neighbours;
  R own_weight;
  std::array<R, 3> weights;
};

/// The block of element `e`. It asks for a later one meanwhile, as a loop reads too many arrays at once for
/// the processor to keep ahead in all.
template <class Block>
PLIANT_LANE const Block& block_of(const LargeVector<Block>& blocks, std::size_t e) {
  constexpr std::size_t kAhead = 4;
  constexpr std::size_t kShare = sizeof(Block) * R::kCount / kBlock;
  const char* const later = reinterpret_cast<const char*>(blocks.data() + kAhead) + e / R::kCount * kShare;
  PLIANT_UNROLL
  for (std::size_t at = 0; at < kShare; at += 64) __builtin_prefetch(later + at);
  return blocks[e / kBlock];
}

class Loops final : public ElementLoops {
 public:
  Loops(const SourceTables& source, const TargetTables& target, const ElementBlocks& blocks)
      : source_(source), target_(target), blocks_(blocks), adder_(target.elements, target.node_count) {}

  void start(const float* field, float* load, float* rotations) override {
    add_forces(load, [&](std::size_t e, const Shapes& shapes) PLIANT_LAMBDA {
      const Gradient<R> change = source_changes(e, field);
      if (rotations != nullptr) store_run(fit_rotation(frames_at(e), change), e, rotations);
      return shapes.animation * change;
    });
  }

  void fit(const float* u, float* fitted) override {
    for_each_vector([&](std::size_t e) PLIANT_LAMBDA {
      store_run(fit_rotation(frames_at(e), surface_change<R>(shapes_at(e), GatheredRows<R>{u})), e, fitted);
    });
  }

  void relax(const RotationView& rotations, float* relaxed) override {
    for_each_vector([&](std::size_t e)
                        PLIANT_LAMBDA { store_run(normalized(blended(rotations, e)), e, relaxed); });
  }

  void balance(const float* u, const RotationView& rotations, float* residual) override {
    add_forces(residual, [&](std::size_t e, const Shapes& shapes) PLIANT_LAMBDA {
      Gradient<R> rotation{zero3<R>(), zero3<R>()};
      if (rotations.previous != nullptr) {
        rotation = rotation_change(frames_at(e), rotations.fitted == nullptr
                                                     ? GatheredRotations{rotations.previous}.run(e)
                                                     : blended(rotations, e));
      }
      return elastic_stress(shapes, surface_change<R>(shapes, GatheredRows<R>{u}), rotation);
    });
  }

  void sum_drifts(const float* field, const float* u, float* rows) override {
    in_runs(target_.from_source.row_count(), 256, [&](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      for (std::size_t row = first; row < end; ++row) {
        Quad sum(0.0F);
        for (const auto& [matrix, x] :
             {std::pair{&target_.from_source, field}, std::pair{&target_.from_target, u}}) {
          for (Index k = matrix->offsets[row]; k < matrix->offsets[row + 1]; ++k) {
            sum = mul_add(Quad(static_cast<float>(matrix->values[k])),
                          Quad::load(x + std::size_t{4} * matrix->columns[k]), sum);
          }
        }
        sum.store(rows + 4 * row);
      }
    });
  }

 private:
  [[nodiscard]] PLIANT_LANE const Elements::Joints* joints_at(std::size_t e) const {
    const Elements::Joints* const joints = blocks_.joints_from(e);
    PLIANT_UNROLL
    for (std::size_t lane = 0; lane < R::kCount; lane += 2) __builtin_prefetch(joints + 4 * kBlock + lane);
    return joints;
  }
  [[nodiscard]] PLIANT_LANE Shapes shapes_at(std::size_t e) const {
    return {joints_at(e), block_of(blocks_.shapes, e), e % kBlock};
  }
  [[nodiscard]] PLIANT_LANE Frames frames_at(std::size_t e) const {
    return {block_of(blocks_.frames, e), e % kBlock};
  }

  [[nodiscard]] PLIANT_LANE Quaternion<R> blended(const RotationView& rotations, std::size_t e) const {
    return blend_rotations(Blends(joints_at(e), block_of(blocks_.blends, e), e % kBlock),
                           GatheredRotations{rotations.fitted}.run(e), GatheredRotations{rotations.previous});
  }

  /// A frame reads each term once, so they are worked out here, and never kept.
  [[nodiscard]] Gradient<R> source_changes(std::size_t first, const float* field) const {
    std::array<std::array<float, R::kCount>, 6> lanes{};
    for (std::size_t e = first; e < std::min(first + R::kCount, blocks_.count); ++e) {
      Gradient<float> sum{zero3<float>(), zero3<float>()};
      const std::array<Vec3, 2> tangents = target_.elements.rest(e).tangents;
      for (Index k = target_.term_offsets[e]; k < target_.term_offsets[e + 1]; ++k) {
        add_term(fast::rounded(target_.term(source_, e, k, tangents)), PointRows{field}, sum);
      }
      const std::array all{sum.first.x, sum.first.y, sum.first.z, sum.second.x, sum.second.y, sum.second.z};
      for (std::size_t k = 0; k < all.size(); ++k) lanes[k][e - first] = all[k];
    }
    const auto column = [&](std::size_t k) PLIANT_LAMBDA { return R::load(lanes[k].data()); };
    return {{column(0), column(1), column(2)}, {column(3), column(4), column(5)}};
  }

  template <class Work>
  void for_each_vector(const Work& work) const {
    in_runs(blocks_.count, adder_.run(), [&](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      for (std::size_t e = first; e < end; e += R::kCount) work(e);
    });
  }

  template <class Stress>
  void add_forces(float* sums, const Stress& stress) {
    adder_.add(sums, [&](std::size_t e) PLIANT_LAMBDA __attribute__((always_inline)) {
      const Shapes shapes = shapes_at(e);
      const auto [b, c] = node_forces(shapes, stress(e, shapes));
      return std::pair(shapes.nodes, std::array{b, c});
    });
  }

  const SourceTables& source_;
  const TargetTables& target_;
  const ElementBlocks& blocks_;
  ForceAdder<R> adder_;
};

std::unique_ptr<ElementLoops> element_loops(const SourceTables& source, const TargetTables& target,
                                            const ElementBlocks& blocks) {
  return std::make_unique<Loops>(source, target, blocks);
}

void face_normals(const SourceTables& source, float* field) {
  struct Faces {
    std::array<Picks, 3> vertices;
    std::array<R, 3> edge1;
    std::array<R, 3> edge2;
  };
  in_runs(source.faces.size(), 256 * kBlock, [&](std::size_t first, std::size_t end) PLIANT_LAMBDA {
    for (; first < end; first += R::kCount) {
      const std::size_t count = std::min(R::kCount, end - first);
      std::array<Elements::Joints, R::kCount> corners{};
      std::array<std::array<float, R::kCount>, 6> edges{};
      for (std::size_t lane = 0; lane < count; ++lane) {
        const fast::Face face = fast::rounded(source.face(first + lane));
        corners[lane].nodes = face.vertices;
        for (std::size_t k = 0; k < 3; ++k) {
          edges[k][lane] = face.edge1[k];
          edges[3 + k][lane] = face.edge2[k];
        }
      }
      const auto column = [&](std::size_t k) PLIANT_LAMBDA { return R::load(edges[k].data()); };
      const Faces faces{corners_of(corners.data(), &Elements::Joints::nodes),
                        {column(0), column(1), column(2)},
                        {column(3), column(4), column(5)}};
      const Vector3<R> change = normal_change<R>(faces, GatheredRows<R>{field});
      std::array<float, 4 * R::kCount> rows{};
      store_shuffled<R>({change.x, change.y, change.z, R(0.0F)}, rows.data());
      for (std::size_t lane = 0; lane < count; ++lane) {
        Quad::load(&rows[4 * shuffled_row<R>(lane)]).store(field + 4 * (source.rest.size() + first + lane));
      }
    }
  });
}

struct QuadRows {
  using Row = Quad;
  static constexpr Index kPivots = FactorPanel::kMaxWidth;
  float* data;

  PLIANT_LANE Quad operator[](std::size_t row) const { return Quad::load(data + 4 * row); }
  PLIANT_LANE void set(std::size_t row, Quad value) const { value.store(data + 4 * row); }
  PLIANT_LANE static Quad times(float factor, Quad row) { return Quad(factor) * row; }
  PLIANT_LANE static Quad less(Quad sum, float factor, Quad row) {
    return neg_mul_add(Quad(factor), row, sum);
  }
};

void gather_rows(const Factor& factor, std::span<const FactorSchedule::Visit> visits, const QuadRows x) {
  for (const auto [p, first, end] : visits) {
    sweep_panel<Sweep::kRowsOnly>(factor.panels[p], factor.rows.data(), factor.values.data(), first, end, x);
  }
}

void forward(const Factor& factor, const FactorSchedule& branch, const QuadRows x) {
  if (!branch.sides.empty()) {
    in_parallel(2, [&](std::size_t side) { forward(factor, branch.sides[side], x); });
  }
  if (!branch.gathers.empty()) {
    in_parallel(branch.gathers.size(), [&](std::size_t g) { gather_rows(factor, branch.gathers[g], x); });
  }
  const std::size_t first = branch.first_panel;
  sweep_forward(
      factor, factor.values.data(), first, first + branch.inner_rows.size(),
      [first, counts = branch.inner_rows.data()](std::size_t p) { return counts[p - first]; }, x);
}

void backward(const Factor& factor, const FactorSchedule& branch, const QuadRows x) {
  sweep_backward(factor, factor.values.data(), branch.first_panel,
                 branch.first_panel + branch.inner_rows.size(), x);
  if (!branch.sides.empty()) {
    in_parallel(2, [&](std::size_t side) { backward(factor, branch.sides[side], x); });
  }
}

void substitute_rows(const Factor& factor, const FactorSchedule& schedule, float* x) {
  forward(factor, schedule, {x});
  backward(factor, schedule, {x});
}

#endif

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(element_loops);
HWY_EXPORT(face_normals);
HWY_EXPORT(substitute_rows);

std::unique_ptr<ElementLoops> single_frame_loops(const SourceTables& source, const TargetTables& target,
                                                 const ElementBlocks& blocks) {
  return HWY_DYNAMIC_DISPATCH(element_loops)(source, target, blocks);
}

void single_frame_normals(const SourceTables& source, float* field) {
  HWY_DYNAMIC_DISPATCH(face_normals)(source, field);
}

void single_frame_substitute(const Factor& factor, const FactorSchedule& schedule, float* x) {
  HWY_DYNAMIC_DISPATCH(substitute_rows)(factor, schedule, x);
}

}  // namespace pliant::kernels::cpu
#endif
