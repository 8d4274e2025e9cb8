// Warm starts and gradients on the CPU. As in the solve, a frame is a SIMD lane.

#include "cpu/adjoint.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cpu/targets.hpp"
#include "cpu/wavefront.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/adjoint.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/look_ahead.inl"
#include "cpu/painted.inl"
#include "shared/rigidity_math.inl"
#include "shared/adjoint_math.inl"
// clang-format on

template <class R>
class Adjoint final : public AdjointKernels {
  using Tag = hn::DFromV<decltype(R::raw)>;
  using Rows = RowArray<R, float>;
  using Rotations = RotationArray<R, float>;
  static constexpr std::size_t kLanes = R::kCount;
  static constexpr std::size_t kRow = R::kRowFloats;
  /// The vertices whose rows stay in the first-level cache while frames are moved in or out.
  static constexpr std::size_t kTile = 64;

  /// Of one visit: the lanes in which each neighbour's rotation has the other sign, and whether a weight
  /// fades in any.
  struct Signs {
    std::array<std::array<std::uint8_t, 8>, 3> opposed{};
    bool fades = false;
  };

 public:
  Adjoint(const AdjointTables& tables, const SolveState& solve)
      : solve_(solve), shapes_(solve.rounded.shapes), weights_(weights_of<R>(solve.rounded, solve.painted)) {
    for (const SparseMatrix& matrix : tables.matrices) matrices_.push_back(fast::rounded(matrix));
    for (const std::size_t count : tables.array_rows) arrays_.emplace_back(count * kRow);
  }

  void load(PointsIn points, std::size_t frames, const Mat3& turn, bool positions) override {
    const std::vector<Vec3>& rest = solve_.tables.rest;
    float* const loaded = rows(kLoaded).data;
    if (solve_.count < kLanes) arrays_[kLoaded].clear();
    for (std::size_t first = 0; first < rest.size(); first += kTile) {
      for (std::size_t f = 0; f < solve_.count; ++f) {
        const PointsIn frame = points.from(std::min(f, frames - 1) * rest.size());
        const Vec3 shift = frame[0] - rest[0];
        for (std::size_t v = first; v < std::min(first + kTile, rest.size()); ++v) {
          const Vec3 p = turn * (positions ? frame[v] - rest[v] - shift : frame[v]);
          for (int a = 0; a < 3; ++a) loaded[v * kRow + a * kLanes + f] = static_cast<float>(p[a]);
        }
      }
    }
  }

  void store(Index array, std::size_t count, const Mat3& turn, PointsOut points) override {
    const float* const values = rows(array).data;
    for (std::size_t first = 0; first < count; first += kTile) {
      for (std::size_t f = 0; f < solve_.count; ++f) {
        Vec3 sum;
        for (std::size_t v = first; v < std::min(first + kTile, count); ++v) {
          const float* const at = values + v * kRow + f;
          const Vec3 p = turn * Vec3{at[0], at[kLanes], at[2 * kLanes]};
          points.set(f * count + v, p);
          sum += p;
        }
        if (!is_finite(sum)) solve_.frames[f].not_finite = 1;
      }
    }
  }

  void sum_frames(Index array, Index other, std::span<Vec3> sums) override {
    for (std::size_t i = 0; i < 3 * sums.size(); ++i) {
      const std::size_t at = i / 3 * kRow + i % 3 * kLanes;
      R value = R::load(rows(array).data + at);
      if (other != kNoIndex) value = value * R::load(rows(other).data + at);
      const std::array lanes = to_array(value);
      for (std::size_t f = 0; f < solve_.count; ++f) sums[i / 3][static_cast<int>(i % 3)] += lanes[f];
    }
  }

  void multiply(const Product& product) override {
    solve_.simd.multiply(matrices_[product.matrix], rows(product.x).data, product.accumulate,
                         rows(product.y).data);
  }

  void keep(int passes) override {
    passes_ = static_cast<std::size_t>(passes);
    std::copy_n(solve_.u.data(), arrays_[kSolved].size(), arrays_[kSolved].data());
    solve_.u.clear();
    // A linear solve has no rotations, but the gradient by its rigidity does.
    if (shapes_.empty() || (!solve_.tables.rigid && arrays_[kWeightSeeds].size() == 0)) return;
    if (order_.size() != (passes_ + 1) * shapes_.size()) {
      order_ = wavefront(solve_.rounded.blends, static_cast<Index>(passes_));
      while (tape_.size() < std::max<std::size_t>(passes_, 1)) tape_.push_back(quaternions());
      results_ = Buffer(order_.size() * 4 * kLanes);
      signs_.resize(order_.size());
      fitted_seeds_ = quaternions();
      seeds_ = {quaternions(), quaternions()};
    }
    solve_.simd.fit(solve_.rounded, arrays_[kSolved].data(), tape_[0].data());
    record();
  }

  void pull_followers() override {
    const std::span followers(solve_.rounded.followers);
    for (std::size_t i = 0; i < followers.size(); ++i) {
      set_pull(kFollowerPulls, i,
               pull_follower(followers[i], rows(kSolved), rows(kRowSeeds)[solve_.tables.node_count + i]));
    }
  }

  void begin() override {
    R largest(0.0F);
    for (std::size_t i = 0; i < kRow * solve_.tables.free_count; i += kLanes) {
      const R value = R::load(rows(kNodeSeeds).data + i);
      largest = larger(largest, larger(value, R(0.0F) - value));
    }
    select(R(1e-36F) < largest, largest, R(1.0F)).store(sizes_.data());
    scale(arrays_[kNodeSeeds], R(1.0F) / R::load(sizes_.data()));
    solve_.previous.clear();
    revive();
  }

  void pull(bool weights) override {
    std::copy_n(arrays_[kNodeSeeds].data(), arrays_[kNodeSeeds].size(), solve_.residual);
    if (solve_.solids != nullptr) {
      solve_.solids->pull(rows(kSolved).data, solve_.u.data(), solve_.residual);
      if (weights) solve_.solids->seed_weights(rows(kSolved).data, solve_.u.data(), rows(kWeightSeeds).data);
    } else if (weights) {
      pull_back<true>();
    } else if (solve_.tables.rigid) {
      pull_back<false>();
    } else {
      for (std::size_t t = 0; t < shapes_.size(); ++t) push_nodes(t, {zero3<R>(), zero3<R>()});
    }
  }

  void end() override {
    scale(arrays_[kNodeSeeds], R::load(sizes_.data()));
    scale(solve_.u, R::load(sizes_.data()));
    revive();
  }

  void pull_normals() override {
    const std::size_t first = arrays_[kFieldSeeds].size() / kRow - solve_.faces.size();
    for (std::size_t f = 0; f < solve_.faces.size(); ++f) {
      set_pull(kFacePulls, f, pull_normal(solve_.faces[f], rows(kField), rows(kFieldSeeds)[first + f]));
    }
  }

 private:
  PLIANT_LANE Rows rows(Index array) {
    return {array == kU        ? solve_.u.data()
            : array == kField  ? solve_.field
            : array == kForces ? solve_.residual
                               : arrays_[array].data()};
  }
  [[nodiscard]] Buffer quaternions() const { return Buffer(shapes_.size() * 4 * kLanes); }

  PLIANT_LANE void set_pull(Index array, std::size_t item, const Gradient<R>& pull) {
    rows(array).set(2 * item, pull.first);
    rows(array).set(2 * item + 1, pull.second);
  }

  PLIANT_LANE static void scale(Buffer& array, R factor) {
    for (std::size_t i = 0; i < array.size(); i += kLanes) {
      (factor * R::load(array.data() + i)).store(array.data() + i);
    }
  }

  void revive() {
    for (std::size_t f = 0; f < solve_.frames.size(); ++f) {
      solve_.frames[f] = {.active = f < solve_.count ? 1 : 0};
    }
  }

  /// The seed of an element's last rotation.
  template <bool kWeights>
  PLIANT_LANE Quaternion<R> last_seed(std::size_t t, const Quaternion<R>& rotation) {
    const fast::Shape& shape = shapes_[t];
    const Gradient<R> adjoint = surface_change<R>(shape, Rows{solve_.u.data()});
    if constexpr (kWeights) {
      const fast::Term* const terms = solve_.rounded.terms.data();
      const Index* const offsets = solve_.tables.term_offsets.data();
      set_pull(kWeightSeeds, t,
               {stiffness_seeds(adjoint, surface_change<R>(shape, rows(kSolved)),
                                source_change<R>(terms + offsets[t], terms + offsets[t + 1], rows(kField)),
                                rotation_change(shape, rotation)),
                zero3<R>()});
    }
    return seed_of(rigid_torque(shape, weights_.stiffness(t).rigidity, rotation, adjoint), rotation);
  }

  [[nodiscard]] PLIANT_LANE Relaxed<R> relaxed(std::size_t t, std::size_t pass) {
    return {weights_.blend(t), Rotations{tape_[0].data()}[t], Rotations{tape_[pass - 1].data()}};
  }

  /// Takes the passes again, and keeps what every iteration needs of them in the order that it reads it.
  void record() {
    constexpr auto kFade = static_cast<float>(kSignFade);
    const Rotations results{results_.data()};
    for (std::size_t i = order_.size(); i-- > 0;) {
      const auto [t, pass] = order_[i];
      if (pass == 0) {
        results.set(i, Rotations{tape_[0].data()}[t]);
        continue;
      }
      const Relaxed<R> step = relaxed(t, pass);
      if (pass < passes_) Rotations{tape_[pass].data()}.set(t, step.result);
      results.set(i, square_root(step.scale) * step.result);
      R least(1.0F);
      PLIANT_UNROLL
      for (int k = 0; k < 3; ++k) {
        const R inner = step.neighbours[k].inner;
        hn::StoreMaskBits(Tag(), inner < R(0.0F), signs_[i].opposed[k].data());
        least = smaller(least, inner * inner);
      }
      signs_[i].fades = !hn::AllFalse(Tag(), least < R(kFade * kFade));
    }
  }

  /// From the seed of an element's result in one pass to the seeds of the pass before. Each seed is left as
  /// zero once it has been read.
  template <bool kWeights>
  PLIANT_LANE void pull_pass(std::size_t t, std::size_t pass, const Quaternion<R>& result,
                             const Signs& signs) {
    const Rotations own{fitted_seeds_.data()};
    const Rotations from{seeds_[pass % 2].data()};
    const Rotations to{seeds_[(pass - 1) % 2].data()};
    const bool last = pass == passes_;
    const LaneBlend<R> blend = weights_.blend(t);
    const Quaternion<R> seed = last ? last_seed<kWeights>(t, normalized(result)) : from[t];
    const Quaternion<R> sum = mul_add(R(0.0F) - dot(result, seed), result, dot(result, result) * seed);
    if (!last) from.set(t, zero4<R>());
    own.set(t, mul_add(R(blend.own_weight), sum, last ? zero4<R>() : own[t]));
    const auto full_weight = [&](int k) PLIANT_LAMBDA {
      const R weight = signed_weight(blend.weights[k], R(1.0F));
      return select(hn::LoadMaskBits(Tag(), signs.opposed[k].data()), R(0.0F) - weight, weight);
    };
    if constexpr (kWeights) relaxed(t, pass).add_weight_seeds(sum, rows(kWeightSeeds), 2 * t);
    if (!signs.fades) {
      PLIANT_UNROLL
      for (int k = 0; k < 3; ++k) {
        to.set(blend.neighbours[k], mul_add(full_weight(k), sum, to[blend.neighbours[k]]));
      }
      return;
    }
    // A lane where nothing fades gets the same bits as above, so a frame does not depend on its batch.
    const Relaxed<R> step = relaxed(t, pass);
    for (int k = 0; k < 3; ++k) {
      const auto& [rotation, inner] = step.neighbours[k];
      const R fade = step.fading(blend, k, sum);
      const Quaternion<R> pulled =
          mul_add(signed_weight(blend.weights[k], inner), sum, to[blend.neighbours[k]]);
      own.set(t, mul_add(fade, rotation, own[t]));
      to.set(blend.neighbours[k], mul_add(fade, step.fitted, pulled));
    }
  }

  /// From the seed of an element's fitted rotation to its gradient.
  template <bool kWeights>
  PLIANT_LANE Gradient<R> pull_fit(std::size_t t, const Quaternion<R>& fitted) {
    const Rotations seeds{seeds_[0].data()};
    const Quaternion<R> seed =
        passes_ == 0 ? last_seed<kWeights>(t, fitted) : seeds[t] + Rotations{fitted_seeds_.data()}[t];
    seeds.set(t, zero4<R>());
    return pull_rotation(shapes_[t], surface_change<R>(shapes_[t], rows(kSolved)), torque_of(seed, fitted));
  }

  PLIANT_LANE void push_nodes(std::size_t t, const Gradient<R>& turning) {
    const fast::Shape& shape = shapes_[t];
    const Rows forces = rows(kForces);
    const Gradient<R> pulls = node_forces(
        shape, adjoint_stress(weights_.stiffness(t), surface_change<R>(shape, rows(kU)), turning));
    const auto [a, b, c] = shape.nodes;
    forces.set(a, forces[a] - (pulls.first + pulls.second));
    forces.set(b, forces[b] + pulls.first);
    forces.set(c, forces[c] + pulls.second);
  }

  /// Asks for what no pass above this one has touched.
  PLIANT_LANE void look_ahead(const Visit& visit) {
    const Triangle& nodes = shapes_[visit.element].nodes;
    const Triangle& neighbours = solve_.rounded.blends[visit.element].neighbours;
    if (visit.pass == 0) {
      prefetch<R, 3>(rows(kSolved).data, nodes);
      prefetch<R, 3>(rows(kForces).data, nodes);
      return;
    }
    if (visit.pass + 1 >= passes_) prefetch<R, 4>(seeds_[(visit.pass - 1) % 2].data(), neighbours);
    if (visit.pass < passes_) return;
    prefetch<R, 3>(rows(kU).data, nodes);
    prefetch<R, 4>(fitted_seeds_.data(), visit.element);
  }

  template <bool kWeights>
  void pull_back() {
    for (std::size_t i = 0; i < order_.size(); ++i) {
      if (looks_ahead<R>(i, order_.size())) {
        look_ahead(order_[i + kAhead]);
        prefetch<R, 4>(results_.data(), i + kAhead);
      }
      const Quaternion<R> result = Rotations{results_.data()}[i];
      const auto [t, pass] = order_[i];
      pass > 0 ? pull_pass<kWeights>(t, pass, result, signs_[i])
               : push_nodes(t, pull_fit<kWeights>(t, result));
    }
  }

  SolveState solve_;
  std::span<const fast::Shape> shapes_;
  LaneWeights<R> weights_;
  std::vector<fast::Matrix> matrices_;
  std::vector<Buffer> arrays_;
  std::size_t passes_ = 0;
  /// The fitted rotations, and the results of each pass but the last.
  std::vector<Buffer> tape_;
  std::vector<Visit> order_;
  /// For each visit: its rotation, whose squared length is the factor that normalised it.
  Buffer results_;
  std::vector<Signs> signs_;
  Buffer fitted_seeds_;
  std::array<Buffer, 2> seeds_;
  std::array<float, kLanes> sizes_{};
};

std::unique_ptr<AdjointKernels> adjoint_for(const AdjointTables& tables, const SolveState& solve) {
  using Wide = Lanes<hn::CappedTag<float, kMaxLanes>>;
#if HWY_TARGET != HWY_SCALAR
  if (solve.simd.lanes() == 1) return std::make_unique<Adjoint<Lanes<SingleFrame>>>(tables, solve);
#endif
  if (solve.simd.lanes() == Wide::kCount) return std::make_unique<Adjoint<Wide>>(tables, solve);
  return std::make_unique<Adjoint<Lanes<hn::CappedTag<float, 4>>>>(tables, solve);
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(adjoint_for);

std::unique_ptr<AdjointKernels> make_adjoint(const AdjointTables& tables, const SolveState& solve) {
  return HWY_DYNAMIC_DISPATCH(adjoint_for)(tables, solve);
}

}  // namespace pliant::kernels::cpu
#endif
