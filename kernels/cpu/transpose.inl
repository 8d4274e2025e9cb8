// Moves frames into and out of the lanes. The arithmetic is in double and runs across the lanes, so that the
// compiler makes vectors of it; only the copy to or from a tile goes number by number.
// Included by simd.cpp once for each instruction set.

/// The vertices that are moved at a time. Their rows stay in the first-level cache.
inline constexpr std::size_t kTile = 64;

template <class Number, std::size_t kLanes>
using Tile = std::array<std::array<Number, kLanes>, 3 * kTile>;

template <class R, class Number, std::size_t kLanes = R::kCount>
void into_lanes(const SourceTables& source, const Number* poses, std::size_t frames, const Vec3* travel,
                float* __restrict field) {
  const std::size_t count = source.rest.size();
  const double scale = 1 / source.diagonal;
  // A lane with no frame is at rest.
  std::array<double, kLanes> gain{};
  std::array<std::array<double, kLanes>, 3> shift{};
  for (std::size_t f = 0; f < frames; ++f) {
    gain[f] = scale;
    for (int axis = 0; axis < 3; ++axis) shift[axis][f] = travel[f][axis];
  }
  Tile<Number, kLanes> tile{};
  for (std::size_t first = 0; first < count; first += kTile) {
    const std::size_t size = std::min(kTile, count - first);
    for (std::size_t f = 0; f < frames; ++f) {
      const Number* from = poses + 3 * (f * count + first);
      for (std::size_t i = 0; i < 3 * kTile; i += 64 / sizeof(Number)) {
        __builtin_prefetch(from + 3 * kTile + i);
      }
#pragma GCC unroll 12
      for (std::size_t i = 0; i < 3 * size; ++i) tile[i][f] = from[i];
    }
    for (std::size_t v = 0; v < size; ++v) {
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        const double rest = source.rest[first + v][axis];
        float* row = field + (first + v) * R::kRowFloats + axis * kLanes;
        for (std::size_t f = 0; f < kLanes; ++f) {
          row[f] = static_cast<float>(gain[f] * (tile[3 * v + axis][f] - rest - shift[axis][f]));
        }
      }
    }
  }
}

template <class R, class Number, std::size_t kLanes = R::kCount>
void out_of_lanes(const TargetTables& target, const float* __restrict u,
                  const double* __restrict translations, std::size_t frames, Number* result,
                  fast::FrameState* states) {
  const std::size_t count = target.outputs.size();
  const Mat3 to_user = target.diagonal * target.orientation;
  const std::array<Vec3, 3> axes{to_user.x, to_user.y, to_user.z};
  // 0·x is 0 unless x is infinite or NaN.
  std::array<Number, kLanes> probes{};
  Tile<Number, kLanes> tile;
  for (std::size_t first = 0; first < count; first += kTile) {
    const std::size_t size = std::min(kTile, count - first);
    for (std::size_t v = 0; v < size; ++v) {
      const float* later =
          u + std::size_t{target.outputs[std::min(first + v + kTile / 2, count - 1)].row} * R::kRowFloats;
      const float* row = u + std::size_t{target.outputs[first + v].row} * R::kRowFloats;
      const double* translation = translations + std::size_t{target.outputs[first + v].piece} * 3 * kLanes;
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        __builtin_prefetch(later + axis * kLanes);
        const auto [x, y, z] = axes[axis];
        const double rest = target.rest[first + v][axis];
        for (std::size_t f = 0; f < kLanes; ++f) {
          const double turned = x * row[f] + y * row[kLanes + f] + z * row[2 * kLanes + f];
          const auto value = static_cast<Number>(rest + (translation[axis * kLanes + f] + turned));
          tile[3 * v + axis][f] = value;
          probes[f] += 0 * value;
        }
      }
    }
    for (std::size_t f = 0; f < frames; ++f) {
      Number* to = result + 3 * (f * count + first);
      for (std::size_t i = 0; i < 3 * kTile; i += 64 / sizeof(Number)) __builtin_prefetch(to + 3 * kTile + i);
#pragma GCC unroll 12
      for (std::size_t i = 0; i < 3 * size; ++i) to[i] = tile[i][f];
    }
  }
  for (std::size_t f = 0; f < frames; ++f) {
    if (probes[f] != 0) states[f].not_finite = 1;
  }
}
