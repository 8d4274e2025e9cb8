#include "cpu/finite.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/finite.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Number>
bool finite_numbers(const Number* values, std::size_t count) {
  const hn::ScalableTag<Number> tag;
  const std::size_t lanes = hn::Lanes(tag);
  // x − x is 0 unless x is infinite or NaN, and a NaN's bits stay one whatever others join them.
  auto nan = hn::Zero(tag);
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const auto a = hn::LoadU(tag, values + i);
    const auto b = hn::LoadU(tag, values + i + lanes);
    nan = hn::Or(nan, hn::Or(hn::Sub(a, a), hn::Sub(b, b)));
  }
  return hn::AllTrue(tag, hn::Eq(nan, hn::Zero(tag))) &&
         std::all_of(values + i, values + count, [](Number x) { return std::isfinite(x); });
}

bool finite_points(PointsIn points, std::size_t count) {
  return points.wide != nullptr ? finite_numbers(&points.wide->x, 3 * count)
                                : finite_numbers(points.narrow, 3 * count);
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(finite_points);

bool all_finite(PointsIn points, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(finite_points)(points, count);
}

}  // namespace pliant::kernels::cpu
#endif
