// Tetrahedra on the CPU. In a batch a lane is a frame; in a single frame it is an element, with the same
// bits.

#include "cpu/solids.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/buffer.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/solids.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/look_ahead.inl"
#include "shared/rigidity_math.inl"
#include "shared/solid_math.inl"
// clang-format on

using Wide = Lanes<hn::CappedTag<float, kMaxLanes>>;

template <class R>
class SolidFrames : public SolidLoops {
  using In = RowArray<R, const float>;
  using Out = RowArray<R, float>;

 public:
  SolidFrames(std::span<const fast::Solid> solids, const float* painted)
      : solids_(solids), painted_(painted) {}

  void start(const float* field, float* /*load*/, float* /*rotations*/) override {
    turn_ = guide_rotation<R>(In{field});
    guide_ = &turn_;
  }
  void fit(const float* /*u*/, float* /*fitted*/) override { guide_ = nullptr; }
  void relax(const RotationView& /*rotations*/, float* /*relaxed*/) override {}
  void sum_drifts(const float* /*field*/, const float* /*u*/, float* /*rows*/) override {}

  void balance(const float* u, const RotationView& /*rotations*/, float* residual) override {
    const Matrix3<R>* const first = guide_;
    for (std::size_t e = 0; e < solids_.size(); ++e) {
      look_ahead(e, u, residual);
      push(e, solid_strain(solid_gradient<R>(solids_[e], In{u}), first), Out{residual});
    }
  }

  void energy(const float* u, float* sums) const override {
    BlockedSum<R> sum;
    for (std::size_t e = 0; e < solids_.size(); ++e) {
      const Matrix3<R> strain = strain_of(e, u, guide_);
      sum.add(e, rigidity(e) * dot(strain, strain));
    }
    sum.value().store(sums);
  }

  void pull(const float* solved, const float* adjoint, float* forces) override {
    for (std::size_t e = 0; e < solids_.size(); ++e) {
      look_ahead(e, solved, adjoint);
      push(e,
           strain_change(solid_gradient<R>(solids_[e], In{solved}), solid_change<R>(solids_[e], In{adjoint})),
           Out{forces});
    }
  }

  void seed_weights(const float* solved, const float* adjoint, float* seeds) const override {
    for (std::size_t e = 0; e < solids_.size(); ++e) {
      const R seed = dot(solid_change<R>(solids_[e], In{adjoint}), strain_of(e, solved, nullptr));
      Out{seeds}.set(2 * e, {R(0.0F), seed, R(0.0F)});
    }
  }

 protected:
  /// Null once the rotations are fitted.
  [[nodiscard]] const Matrix3<R>* guide() const { return guide_; }

 private:
  [[nodiscard]] HWY_NOINLINE Matrix3<R> strain_of(std::size_t e, const float* u,
                                                  const Matrix3<R>* first) const {
    return solid_strain(solid_gradient<R>(solids_[e], In{u}), first);
  }
  [[nodiscard]] PLIANT_LANE R rigidity(std::size_t e) const {
    return painted_ == nullptr ? R(solids_[e].rigidity) : R::load(painted_ + e * R::kCount);
  }

  /// Elements come in the order of their lowest nodes, so the others are those that may be far away.
  PLIANT_LANE void look_ahead(std::size_t e, const float* one, const float* other) const {
    if (!looks_ahead<R>(e, solids_.size())) return;
    prefetch<R, 3>(one, solids_[e + kAhead].nodes[3]);
    prefetch<R, 3>(other, solids_[e + kAhead].nodes[3]);
  }

  PLIANT_LANE void push(std::size_t e, const Matrix3<R>& strain, const Out& sums) const {
    const Matrix3<R> forces = solid_forces(solids_[e], rigidity(e), strain);
    const auto [a, b, c, d] = solids_[e].nodes;
    sums.set(a, sums[a] - (forces.x + forces.y + forces.z));
    sums.set(b, sums[b] + forces.x);
    sums.set(c, sums[c] + forces.y);
    sums.set(d, sums[d] + forces.z);
  }

  Matrix3<R> turn_{};
  const Matrix3<R>* guide_ = nullptr;
  std::span<const fast::Solid> solids_;
  const float* painted_;
};

#if HWY_TARGET != HWY_SCALAR

#include "cpu/quads.inl"

class SolidElements final : public SolidFrames<Lanes<SingleFrame>> {
  using Rows = GatheredRows<Wide>;

  /// As `fast::Solid`, with an element in each lane. The last is filled up with copies of its last element.
  struct Block {
    std::array<std::array<Wide, 3>, 3> slopes;
    Wide rigidity;
    std::array<std::array<Index, Wide::kCount>, 4> nodes;
  };

 public:
  SolidElements(const TargetTables& tables, std::span<const fast::Solid> solids)
      : SolidFrames(solids, nullptr),
        adder_(tables.elements, tables.node_count),
        blocks_((solids.size() + Wide::kCount - 1) / Wide::kCount) {
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      std::array<std::array<float, Wide::kCount>, 10> numbers{};
      for (std::size_t lane = 0; lane < Wide::kCount; ++lane) {
        const fast::Solid& solid = solids[std::min(b * Wide::kCount + lane, solids.size() - 1)];
        for (std::size_t k = 0; k < 4; ++k) blocks_[b].nodes[k][lane] = solid.nodes[k];
        for (std::size_t k = 0; k < 9; ++k) numbers[k][lane] = solid.slopes[k / 3][k % 3];
        numbers[9][lane] = solid.rigidity;
      }
      for (std::size_t k = 0; k < 9; ++k) blocks_[b].slopes[k / 3][k % 3] = Wide::load(numbers[k].data());
      blocks_[b].rigidity = Wide::load(numbers[9].data());
    }
  }

  void balance(const float* u, const RotationView& /*rotations*/, float* residual) override {
    const auto spread = [](const Vector3<Lanes<SingleFrame>>& v) PLIANT_LAMBDA {
      return splat<Wide>({to_array(v.x)[0], to_array(v.y)[0], to_array(v.z)[0]});
    };
    Matrix3<Wide> turn{};
    if (guide() != nullptr) turn = {spread(guide()->x), spread(guide()->y), spread(guide()->z)};
    add_forces(residual, [u, first = guide() != nullptr ? &turn : nullptr](const Block& block) PLIANT_LAMBDA {
      return solid_strain(solid_gradient<Wide>(block, Rows{u}), first);
    });
  }

  void pull(const float* solved, const float* adjoint, float* forces) override {
    add_forces(forces, [=](const Block& block) PLIANT_LAMBDA {
      return strain_change(solid_gradient<Wide>(block, Rows{solved}),
                           solid_change<Wide>(block, Rows{adjoint}));
    });
  }

 private:
  template <class Strain>
  void add_forces(float* sums, const Strain& strain) {
    adder_.add(sums, [&](std::size_t e) PLIANT_LAMBDA {
      const Block& block = blocks_[e / Wide::kCount];
      const auto [b, c, d] = solid_forces(block, block.rigidity, strain(block));
      const auto& [first, second, third, fourth] = block.nodes;
      return std::pair(std::array{first.data(), second.data(), third.data(), fourth.data()},
                       std::array{b, c, d});
    });
  }

  ForceAdder<Wide> adder_;
  LargeVector<Block> blocks_;
};

#endif

std::unique_ptr<SolidLoops> solids_for([[maybe_unused]] const TargetTables& tables,
                                       std::span<const fast::Solid> solids, std::size_t lanes,
                                       const float* painted) {
#if HWY_TARGET != HWY_SCALAR
  if (lanes == 1) return std::make_unique<SolidElements>(tables, solids);
#endif
  if (lanes == Wide::kCount) return std::make_unique<SolidFrames<Wide>>(solids, painted);
  return std::make_unique<SolidFrames<Lanes<hn::CappedTag<float, 4>>>>(solids, painted);
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(solids_for);

std::unique_ptr<SolidLoops> solid_loops(const TargetTables& tables, std::span<const fast::Solid> solids,
                                        const Simd& simd, const float* painted) {
  return HWY_DYNAMIC_DISPATCH(solids_for)(tables, solids, simd.lanes(), painted);
}

}  // namespace pliant::kernels::cpu
#endif
