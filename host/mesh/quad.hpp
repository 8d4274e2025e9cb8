#pragma once

#include <cstdint>

// Four numbers in one register, on any processor. Each lane has the bits that it would have alone.

namespace pliant {

using FloatQuad = float __attribute__((vector_size(16)));
/// A comparison gives -1 or 0 in each lane.
using IntQuad = std::int32_t __attribute__((vector_size(16)));

inline FloatQuad smaller(FloatQuad a, FloatQuad b) { return a < b ? a : b; }
inline FloatQuad larger(FloatQuad a, FloatQuad b) { return a > b ? a : b; }

}  // namespace pliant
