#pragma once

#include "cuda/launch.cuh"
#include "shared/team.hpp"

namespace pliant::kernels::cuda {

struct WarpTeam {
  static constexpr Index kSize = kWarp;

  __device__ static Index rank() { return threadIdx.x % kWarp; }
  __device__ static double sum(double value) {
    PLIANT_UNROLL
    for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0U, value, lanes);
    return value;
  }
  __device__ static double most(double value) {
    PLIANT_UNROLL
    for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) {
      value = std::fmax(value, __shfl_xor_sync(~0U, value, lanes));
    }
    return value;
  }
};

}  // namespace pliant::kernels::cuda
