// The host's skinning loop. A bind's matrix fills the lanes, so one fused multiply-add blends an influence
// where vectors hold sixteen numbers, and a single frame is as fast as a batch.

#include "cpu/skinning.hpp"

#include <algorithm>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/skinning.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The sum of weight × matrix over a vertex's influences.
template <class Real>
HWY_INLINE void blend(const fast::Influence<Real>* influence, const fast::Influence<Real>* end,
                      const fast::Columns<Real>* matrices, Real* HWY_RESTRICT sum) {
  constexpr hn::CappedTag<Real, 16> kTag;
  constexpr std::size_t kLanes = hn::MaxLanes(kTag);
  const auto part = [&](std::size_t k) HWY_ATTR {
    return hn::Load(kTag, reinterpret_cast<const Real*>(matrices + influence->bind) + k * kLanes);
  };
  // NOLINTNEXTLINE(*-avoid-c-arrays): a template would drop their alignment.
  hn::Vec<decltype(kTag)> parts[16 / kLanes];
#pragma GCC unroll 16
  for (std::size_t k = 0; k < 16 / kLanes; ++k) parts[k] = hn::Mul(hn::Set(kTag, influence->weight), part(k));
  while (++influence < end) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < 16 / kLanes; ++k) {
      parts[k] = hn::MulAdd(hn::Set(kTag, influence->weight), part(k), parts[k]);
    }
  }
#pragma GCC unroll 16
  for (std::size_t k = 0; k < 16 / kLanes; ++k) hn::Store(parts[k], kTag, sum + k * kLanes);
}

/// Writes four numbers, of which the last belongs to the next vertex.
template <class Real>
HWY_INLINE void skin_vertex(const SkinJob<Real>& job, std::size_t v, Real* HWY_RESTRICT result) {
  constexpr hn::CappedTag<Real, 4> kTag;
  alignas(64) std::array<Real, 16> matrix;
  blend(job.influences + job.starts[v], job.influences + job.starts[v + 1], job.matrices, matrix.data());
#pragma GCC unroll 4
  for (std::size_t row = 0; row < 4; row += hn::MaxLanes(kTag)) {
    auto sum = hn::Load(kTag, &matrix[12 + row]);
#pragma GCC unroll 3
    for (std::size_t a = 0; a < 3; ++a) {
      sum = hn::MulAdd(hn::Set(kTag, job.points[v][a]), hn::Load(kTag, &matrix[4 * a + row]), sum);
    }
    hn::StoreU(hn::Add(sum, hn::Load(kTag, &job.origin[row])), kTag, result + row);
  }
}

template <class Real>
HWY_INLINE void skin_all(const SkinJob<Real>& given) {
  // A copy, which the stores cannot be taken to change.
  const SkinJob<Real> job = given;
  if (job.points.empty()) return;
  const std::size_t last = job.points.size() - 1;
  for (std::size_t v = 0; v < last; ++v) skin_vertex(job, v, job.result + 3 * v);
  std::array<Real, 4> tail{};
  skin_vertex(job, last, tail.data());
  std::copy_n(tail.begin(), 3, job.result + 3 * last);
}

void skin_floats(const SkinJob<float>& job) { skin_all(job); }
void skin_doubles(const SkinJob<double>& job) { skin_all(job); }

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(skin_floats);
HWY_EXPORT(skin_doubles);

void apply_skin(const SkinJob<float>& job) { HWY_DYNAMIC_DISPATCH(skin_floats)(job); }
void apply_skin(const SkinJob<double>& job) { HWY_DYNAMIC_DISPATCH(skin_doubles)(job); }

}  // namespace pliant::kernels::cpu
#endif
