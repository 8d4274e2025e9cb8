#pragma once

#include <cmath>

#include "cuda/launch.cuh"
#include "shared/floats.hpp"

// A float as the number type of shared/vector_math.inl.

namespace pliant::kernels::cuda {

#define PLIANT_LANE __device__ __forceinline__
#define PLIANT_LAMBDA

PLIANT_LANE float mul_add(float a, float b, float c) { return fmaf(a, b, c); }
PLIANT_LANE float neg_mul_add(float a, float b, float c) { return fmaf(-a, b, c); }
PLIANT_LANE float square_root(float a) { return sqrtf(a); }
PLIANT_LANE float smaller(float a, float b) { return fminf(a, b); }
PLIANT_LANE float larger(float a, float b) { return fmaxf(a, b); }
PLIANT_LANE bool any_above(float a, float b) { return a > b; }
PLIANT_LANE float select(bool condition, float yes, float no) { return condition ? yes : no; }

#include "shared/vector_math.inl"

using Float3 = Vector3<float>;

}  // namespace pliant::kernels::cuda
