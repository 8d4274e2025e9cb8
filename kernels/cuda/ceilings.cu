// The most that a device does: independent multiply-adds in registers, a copy larger than its cache, and a
// copy to the host.

#include <array>

#include "cuda/math.cuh"
#include "devices.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr std::size_t kChains = 8;
constexpr std::size_t kRounds = 1024;

__global__ void __launch_bounds__(kBlock) copy_vectors(DeviceSpan<const float4> from, DeviceSpan<float4> to) {
  if (flat_thread() < from.size()) to[flat_thread()] = from[flat_thread()];
}

__global__ void __launch_bounds__(kBlock) multiply_add(DeviceSpan<float4> values) {
  if (flat_thread() >= values.size()) return;
  const float4 value = values[flat_thread()];
  std::array<float, kChains> chains{};
  PLIANT_UNROLL
  for (std::size_t c = 0; c < kChains; ++c) chains[c] = value.x + static_cast<float>(c);
  PLIANT_UNROLL
  for (std::size_t step = 0; step < kChains * kRounds / 4; ++step) {
    float& chain = chains[step % kChains];
    chain =
        mul_add(mul_add(mul_add(mul_add(chain, value.y, 0.5F), value.y, 0.5F), value.y, 0.5F), value.y, 0.5F);
  }
  float sum = 0;
  PLIANT_UNROLL
  for (const float chain : chains) sum += chain;
  values[flat_thread()].x = sum;
}

}  // namespace

Ceilings measure_ceilings(int device, std::size_t bytes, const Stopwatch& time) {
  const DeviceScope scope(device);
  const Stream stream;
  DeviceArray<float4> from(bytes / sizeof(float4));
  DeviceArray<float4> to(from.size());
  const std::size_t few = from.size() / 8;
  PinnedArray<float4> host(few);
  stream.clear(from.span());
  const auto rate = [&](std::size_t amount, const auto& queue) {
    return static_cast<double>(amount) / time([&] {
             queue();
             stream.wait();
           });
  };
  return {rate(2 * bytes, [&] { launch_flat(copy_vectors, from.size(), stream, from.view(), to.span()); }),
          rate(2 * kChains * kRounds * few,
               [&] { launch_flat(multiply_add, few, stream, to.span().first(few)); }),
          rate(few * sizeof(float4), [&] { stream.copy(to, host, few); })};
}

}  // namespace pliant::kernels::cuda
