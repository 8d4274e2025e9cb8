// The most that the processor does: independent multiply-adds in registers, and a copy larger than any cache.

#include <algorithm>
#include <array>
#include <vector>

#include "../devices.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "shared/floats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ceilings.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#include "cpu/lanes.inl"

/// Returns the operations done. `value` goes in and out, so that none can be left out.
double multiply_add(float* value, std::size_t rounds) {
  using Wide = Lanes<hn::CappedTag<float, 16>>;
  std::array<Wide, 12> chains{};
  for (std::size_t c = 0; c < chains.size(); ++c) chains[c] = Wide(*value + static_cast<float>(c));
  const Wide half(0.5F);
  for (std::size_t round = 0; round < rounds; ++round) {
    PLIANT_UNROLL
    for (Wide& chain : chains) chain = mul_add(chain, half, half);
  }
  Wide sum(0.0F);
  PLIANT_UNROLL
  for (const Wide& chain : chains) sum = sum + chain;
  *value = hn::GetLane(sum.raw);
  return static_cast<double>(2 * Wide::kCount * chains.size() * rounds);
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(multiply_add);

Ceilings measure_ceilings(std::size_t thread_count, std::size_t bytes, const Stopwatch& time) {
  const Threads threads(thread_count);
  std::vector<float> values(thread_count);
  std::vector<double> operations(thread_count);
  const double arithmetic = time([&] {
    threads.for_each(thread_count, [&](std::size_t t) {
      operations[t] = HWY_DYNAMIC_DISPATCH(multiply_add)(&values[t], bytes / 32);
    });
  });
  const std::vector<char> from(bytes, 1);
  std::vector<char> to(bytes);
  const double copy = time([&] {
    threads.for_ranges(bytes, bytes / thread_count + 1, [&](std::size_t first, std::size_t end) {
      std::copy_n(&from[first], end - first, &to[first]);
    });
  });
  return {2 * static_cast<double>(bytes) / copy,
          operations[0] * static_cast<double>(thread_count) / arithmetic};
}

}  // namespace pliant::kernels::cpu
#endif
