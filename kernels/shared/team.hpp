#pragma once

#include "pliant/geometry.hpp"

// A *team* shares the sums over some items: one thread on the CPU, and a warp on a GPU. Its members take
// every `kSize`th item from `rank()` on, and `sum` and `most` give them all the same result.

#ifdef __CUDACC__
#define PLIANT_TEAMWORK __device__ __forceinline__
#else
#define PLIANT_TEAMWORK inline
#endif

namespace pliant::kernels::fast {

struct Alone {
  static constexpr Index kSize = 1;

  static Index rank() { return 0; }
  static double sum(double value) { return value; }
  static double most(double value) { return value; }
};

template <class Team>
PLIANT_TEAMWORK Vec3 team_sum(const Team& team, const Vec3& v) {
  return {team.sum(v.x), team.sum(v.y), team.sum(v.z)};
}

}  // namespace pliant::kernels::fast
