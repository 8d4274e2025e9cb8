#include "cpu/simd.hpp"

#include <algorithm>
#include <array>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/look_ahead.inl"
#include "cpu/painted.inl"
#include "shared/rigidity_math.inl"
#include "cpu/substitution.inl"
#include "cpu/transpose.inl"
// clang-format on

/// One member of every frame's state, as a vector.
template <class R, class Member>
PLIANT_LANE R gather(const fast::FrameState* frames, Member fast::FrameState::* member) {
  std::array<float, R::kCount> values{};
  for (std::size_t lane = 0; lane < R::kCount; ++lane) {
    values[lane] = static_cast<float>(frames[lane].*member);
  }
  return R::load(values.data());
}

template <class R>
class Loops final : public Simd {
  using In = RowArray<R, const float>;
  using Out = RowArray<R, float>;
  using RotationsIn = RotationArray<R, const float>;
  using RotationsOut = RotationArray<R, float>;

 public:
  [[nodiscard]] std::size_t lanes() const override { return R::kCount; }
  [[nodiscard]] std::size_t row_floats() const override { return R::kRowFloats; }
  [[nodiscard]] const char* instruction_set() const override {
    return HWY_TARGET <= HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
  }

  void load(const SourceTables& source, PointsIn poses, std::size_t frames, const Vec3* travel,
            float* field) const override {
    poses.visit([&](auto all) PLIANT_LAMBDA { into_lanes<R>(source, all.data, frames, travel, field); });
  }

  void store(const TargetTables& target, const float* u, const double* translations, std::size_t count,
             PointsOut result, fast::FrameState* frames) const override {
    result.visit([&](auto all)
                     PLIANT_LAMBDA { out_of_lanes<R>(target, u, translations, count, all.data, frames); });
  }

  void source_normals(std::span<const fast::Face> faces, Index first_row, float* field) const override {
    for (std::size_t f = 0; f < faces.size(); ++f) {
      if (looks_ahead<R>(f, faces.size())) {
        prefetch<R, 3>(field, faces[f + kAhead].vertices);
        prefetch<R, 3>(field, first_row + f + kAhead);
      }
      Out{field}.set(first_row + f, normal_change<R>(faces[f], In{field}));
    }
  }

  void start(const fast::Target& target, const Index* term_offsets, const float* field, float* load,
             float* rotations) const override {
    const std::span shapes(target.shapes);
    const fast::Term* terms = target.terms.data();
    for (std::size_t t = 0; t < shapes.size(); ++t) {
      if (looks_ahead<R>(t, shapes.size())) {
        for (Index k = term_offsets[t + kAhead]; k < term_offsets[t + kAhead + 1]; ++k) {
          prefetch<R, 3>(field, terms[k].vertices);
          prefetch<R, 3>(field, terms[k].normal);
        }
        prefetch<R, 3>(load, shapes[t + kAhead].nodes);
      }
      const Gradient<R> change =
          source_change<R>(terms + term_offsets[t], terms + term_offsets[t + 1], In{field});
      if (rotations != nullptr) RotationsOut{rotations}.set(t, fit_rotation(shapes[t], change));
      scatter(shapes[t], R(target.stiffness[t].animation) * change, Out{load});
    }
  }

  void fit(const fast::Target& target, const float* u, float* fitted) const override {
    const std::span shapes(target.shapes);
    for (std::size_t t = 0; t < shapes.size(); ++t) {
      if (looks_ahead<R>(t, shapes.size())) {
        prefetch<R, 3>(u, shapes[t + kAhead].nodes);
        prefetch<R, 4>(fitted, t + kAhead);
      }
      RotationsOut{fitted}.set(t, fit_rotation(shapes[t], surface_change<R>(shapes[t], In{u})));
    }
  }

  void relax(const fast::Target& target, const RotationView& rotations, float* relaxed) const override {
    const std::span blends(target.blends);
    const RotationsIn fitted{rotations.fitted};
    const RotationsIn previous{rotations.previous};
    with_weights(target, rotations, [=](const auto weights) PLIANT_LAMBDA {
      for (std::size_t t = 0; t < blends.size(); ++t) {
        if (looks_ahead<R>(t, blends.size())) {
          prefetch<R, 4>(previous.data, blends[t + kAhead].neighbours);
          prefetch<R, 4>(relaxed, t + kAhead);
        }
        RotationsOut{relaxed}.set(t, normalized(blend_rotations(weights.blend(t), fitted[t], previous)));
      }
    });
  }

  void balance(const fast::Target& target, const float* u, const RotationView& rotations,
               float* residual) const override {
    const std::span shapes(target.shapes);
    const fast::Blend* blends = target.blends.data();
    with_weights(target, rotations, [=, view = rotations](const auto weights) PLIANT_LAMBDA {
      for (std::size_t t = 0; t < shapes.size(); ++t) {
        if (looks_ahead<R>(t, shapes.size())) {
          prefetch<R, 3>(u, shapes[t + kAhead].nodes);
          prefetch<R, 3>(residual, shapes[t + kAhead].nodes);
          if (view.fitted != nullptr) prefetch<R, 4>(view.previous, blends[t + kAhead].neighbours);
        }
        const Gradient<R> rotation = current_rotation(shapes[t], weights.blend(t), view, t);
        scatter(shapes[t],
                elastic_stress(weights.stiffness(t), surface_change<R>(shapes[t], In{u}), rotation),
                Out{residual});
      }
    });
  }

  void energy(const fast::Target& target, const Index* term_offsets, const float* field, const float* u,
              const RotationView& rotations, float* sums) const override {
    const fast::Term* terms = target.terms.data();
    const LaneWeights<R> weights = weights_of<R>(target, rotations.painted);
    BlockedSum<R> sum;
    for (std::size_t t = 0; t < target.shapes.size(); ++t) {
      const fast::Shape& shape = target.shapes[t];
      sum.add(
          t, element_energy(weights.stiffness(t), surface_change<R>(shape, In{u}),
                            source_change<R>(terms + term_offsets[t], terms + term_offsets[t + 1], In{field}),
                            current_rotation(shape, weights.blend(t), rotations, t)));
    }
    sum.value().store(sums);
  }

  void advance(Index rows, const float* step, const StepRule& rule, fast::FrameState* frames, float* u,
               float* previous) const override {
    const auto moving = R(0.0F) < gather<R>(frames, &fast::FrameState::active);
    const bool accelerate = rule.accelerate;
    const auto [longests, agreements] = reduce(rows, [=](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      R longest(0.0F);
      BlockedSum<R> agreement;
      for (std::size_t i = first; i < end; ++i) {
        const Vector3<R> delta = In{step}[i];
        const Vector3<R> result = select(moving, In{u}[i] + delta, In{u}[i]);
        Out{u}.set(i, result);
        const Vector3<R> motion = accelerate ? result - In{previous}[i] : delta;
        longest = larger(longest, counted_step(delta, motion));
        agreement.add(i, dot(delta, motion));
      }
      return Summary{to_array(longest), to_array(agreement.value())};
    });
    for (std::size_t f = 0; f < R::kCount; ++f) judge_step(frames[f], longests[f], agreements[f], rule);
    if (!accelerate || rule.last) return;

    const R momentum = gather<R>(frames, &fast::FrameState::momentum);
    const R back = R(static_cast<float>(-rule.lag)) * momentum;
    const R push = R(static_cast<float>(rule.push)) - back;
    const auto pushed = R(0.0F) < momentum;
    each_row(rows, [=](std::size_t i) PLIANT_LAMBDA {
      const Vector3<R> result = In{u}[i];
      Out{u}.set(i, select(pushed, overshoot(momentum, push, result, In{previous}[i], In{step}[i]), result));
      Out{previous}.set(i, mul_add(back, In{step}[i], result));
    });
  }

  void follow(std::span<const fast::Carried> followers, const float* field, Index first_row,
              float* u) const override {
    each_row(followers.size(), [=](std::size_t i) PLIANT_LAMBDA {
      Out{u}.set(first_row + i, carry<R>(followers[i], In{u}, In{field}));
    });
  }

  void substitute(const Factor& factor, float* x) const override {
    const std::span panels(factor.panels);
    sweep_forward(
        factor, factor.values.data(), 0, panels.size(),
        [panels](std::size_t p) { return panels[p].row_count; }, Out{x});
    sweep_backward(factor, factor.values.data(), 0, panels.size(), Out{x});
  }

  void multiply(const fast::Matrix& matrix, const float* x, bool accumulate, float* y) const override {
    const std::span offsets(matrix.offsets);
    const std::span entries(matrix.entries);
    each_row(offsets.size() - 1, [=](std::size_t row) PLIANT_LAMBDA {
      if (row + 2 < offsets.size() && looks_ahead<R>(0, entries.size())) {
        for (Index k = offsets[row + 1]; k < offsets[row + 2]; ++k) prefetch<R, 3>(x, entries[k].column);
      }
      Out{y}.set(row, add_row_product(entries.data() + offsets[row], entries.data() + offsets[row + 1], In{x},
                                      accumulate ? In{y}[row] : zero3<R>()));
    });
  }

  void cg_redirect(const CgVectors& vectors, const CgRule& rule, fast::FrameState* frames) const override {
    const auto rz = inner(vectors.rows, vectors.residual, vectors.preconditioned);
    for (std::size_t f = 0; f < R::kCount; ++f) judge_cg_residual(frames[f], rz[f], rule);
    const R beta = gather<R>(frames, &fast::FrameState::beta);
    each_row(vectors.rows, [=, first = rule.first](std::size_t i) PLIANT_LAMBDA {
      const auto [rows, r, x, z, p] = vectors;
      if (first) Out{x}.set(i, zero3<R>());
      Out{p}.set(i, first ? In{z}[i] : mul_add(beta, In{p}[i], In{z}[i]));
    });
  }

  void cg_descend(const CgVectors& vectors, fast::FrameState* frames) const override {
    const auto curvature = inner(vectors.rows, vectors.direction, vectors.preconditioned);
    for (std::size_t f = 0; f < R::kCount; ++f) choose_cg_step(frames[f], curvature[f]);
    const R alpha = gather<R>(frames, &fast::FrameState::alpha);
    const auto moving = R(0.0F) < alpha;
    each_row(vectors.rows, [=](std::size_t i) PLIANT_LAMBDA {
      const auto [rows, r, x, ap, p] = vectors;
      Out{x}.set(i, select(moving, mul_add(alpha, In{p}[i], In{x}[i]), In{x}[i]));
      Out{r}.set(i, neg_mul_add(alpha, In{ap}[i], In{r}[i]));
    });
  }

 private:
  /// Rows are summed in runs of this many at every width, so that threads can share a single frame's.
  static constexpr std::size_t kRun = 4096;

  struct Summary {
    std::array<float, R::kCount> most{};
    std::array<float, R::kCount> sum{};
  };

  template <class Work>
  static void each_run(std::size_t rows, const Work& work) {
    if constexpr (R::kSingle) return in_runs(rows, kRun, work);
    for (std::size_t first = 0; first < rows; first += kRun) work(first, std::min(rows, first + kRun));
  }

  template <class Work>
  static void each_row(std::size_t rows, const Work& work) {
    each_run(rows, [&](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      const Work own = work;
      for (std::size_t i = first; i < end; ++i) own(i);
    });
  }

  template <class Work>
  static Summary reduce(std::size_t rows, const Work& work) {
    std::vector<Summary> runs((rows + kRun - 1) / kRun);
    each_run(rows, [&](std::size_t first, std::size_t end)
                       PLIANT_LAMBDA { runs[first / kRun] = Work(work)(first, end); });
    Summary all;
    for (const Summary& run : runs) {
      for (std::size_t f = 0; f < R::kCount; ++f) {
        all.most[f] = larger(all.most[f], run.most[f]);
        all.sum[f] += run.sum[f];
      }
    }
    return all;
  }

  /// One thread owns the batch and walks the elements in order, so these sums repeat exactly.
  PLIANT_LANE static void scatter(const fast::Shape& shape, const Gradient<R>& stress, const Out& sums) {
    const Gradient<R> forces = node_forces(shape, stress);
    const auto [a, b, c] = shape.nodes;
    sums.set(a, sums[a] - (forces.first + forces.second));
    sums.set(b, sums[b] + forces.first);
    sums.set(c, sums[c] + forces.second);
  }

  /// The usual case gets a loop of its own.
  template <class Loop>
  PLIANT_LANE static void with_weights(const fast::Target& target, const RotationView& view, Loop loop) {
    const LaneWeights<R> weights = weights_of<R>(target, view.painted);
    if constexpr (R::kCount > 1) {
      if (view.painted == nullptr) return loop(weights.shared);
    }
    loop(weights);
  }

  template <class Blend>
  PLIANT_LANE static Gradient<R> current_rotation(const fast::Shape& shape, const Blend& blend,
                                                  const RotationView& view, std::size_t t) {
    if (view.previous == nullptr) return {zero3<R>(), zero3<R>()};
    const RotationsIn previous{view.previous};
    return rotation_change(shape, view.fitted == nullptr
                                      ? previous[t]
                                      : blend_rotations(blend, RotationsIn{view.fitted}[t], previous));
  }

  static std::array<float, R::kCount> inner(Index rows, const float* a, const float* b) {
    const auto run = [=](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      BlockedSum<R> sum;
      for (std::size_t i = first; i < end; ++i) sum.add(i, dot(In{a}[i], In{b}[i]));
      return Summary{{}, to_array(sum.value())};
    };
    return reduce(rows, run).sum;
  }
};

const Simd* loops(std::size_t lanes) {
  static const Loops<Lanes<hn::CappedTag<float, kMaxLanes>>> kWide;
  static const Loops<Lanes<hn::CappedTag<float, 4>>> kNarrow;
  if (lanes > 1) return lanes > 4 ? static_cast<const Simd*>(&kWide) : &kNarrow;
#if HWY_TARGET == HWY_SCALAR
  return nullptr;
#else
  static const Loops<Lanes<SingleFrame>> kSingle;
  return &kSingle;
#endif
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(loops);

const Simd& wide_simd() { return *HWY_DYNAMIC_DISPATCH(loops)(kMaxLanes); }
const Simd& narrow_simd() { return *HWY_DYNAMIC_DISPATCH(loops)(4); }
const Simd* single_simd() { return HWY_DYNAMIC_DISPATCH(loops)(1); }

}  // namespace pliant::kernels::cpu
#endif
