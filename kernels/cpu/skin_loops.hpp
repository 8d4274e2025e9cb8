#pragma once

#include <cstddef>
#include <span>

#include "shared/skin_tables.hpp"

// The SIMD loops of fitting a skin.

namespace pliant::kernels::cpu {

/// Rows are whole tiles, each of which is whole vectors.
inline constexpr std::size_t kTileFrames = 16;

/// In all the frames.
void sum_pulls(const fast::PoseBatch& batch, std::size_t run);
void measure_misses(const fast::MissBatch& batch, std::size_t run);
/// In the tile that starts at `frame`.
void place_bones(const fast::PoseBatch& batch, std::span<const Index> order, int sweeps, std::size_t frame);
/// `points` are the rows of the first task's vertex, and of those after it.
void share_weights(std::span<WeightTask> tasks, const float* points, const float* poses, std::size_t frames,
                   std::size_t stride, float smoothing);

}  // namespace pliant::kernels::cpu
