#pragma once

#include <array>
#include <bit>

#include "cuda/math.cuh"
#include "shared/lattice_job.hpp"

// A block is 256 points of one job, so one launch takes any mix of meshes, lattices and frames. A thread
// finds its point's weights once and keeps them in registers, while each frame's table passes through shared
// memory.

namespace pliant::kernels::cuda {

struct Row {
  static constexpr bool kIsVector = false;

  PLIANT_LANE static Row load(const fast::Float4* first) {
    const fast::Float4 a = first[0];
    const fast::Float4 b = first[1];
    const fast::Float4 c = first[2];
    const fast::Float4 d = first[3];
    return {{a[0], a[1], a[2]}, {b[0], b[1], b[2]}, {c[0], c[1], c[2]}, {d[0], d[1], d[2]}};
  }

  Float3 a, b, c, d;
};

PLIANT_LANE Row operator*(float s, const Row& row) { return {s * row.a, s * row.b, s * row.c, s * row.d}; }

PLIANT_LANE Row mul_add(float s, const Row& row, const Row& sum) {
  return {mul_add(s, row.a, sum.a), mul_add(s, row.b, sum.b), mul_add(s, row.c, sum.c),
          mul_add(s, row.d, sum.d)};
}

PLIANT_LANE Float3 sum_row(const fast::Float4& weights, const Row& row) {
  return mul_add(weights[3], row.d,
                 mul_add(weights[2], row.c, mul_add(weights[1], row.b, weights[0] * row.a)));
}

#include "shared/lattice_math.inl"

/// Larger tables are read through the cache.
inline constexpr std::size_t kMostSharedEntries = (std::size_t{48} << 10U) / sizeof(fast::Float4);
/// Enough to repay a point's weights, and few enough that a small mesh still fills the device.
inline constexpr std::size_t kBlockFrames = 16;

/// Two blocks then fit on a multiprocessor, and one computes while the other waits for its table.
inline constexpr int kMostRegisters = 126;

struct LatticeBlock {
  Index job;
  Index first;
  Index first_frame;
};

/// How many of a warp's points have each standing. Eight bytes, so that it lies among `Vec3`s without a gap.
struct alignas(8) WarpTally {
  std::uint16_t outside;
  std::uint16_t failed;
  std::uint32_t invalid;
};

struct DeviceJob : fast::LatticeJob {
  WarpTally* tallies;
};

PLIANT_LANE void stage_table(const fast::Float4* table, std::size_t size, fast::Float4* shared) {
  for (std::size_t entry = threadIdx.x; entry < size; entry += kBlock) shared[entry] = table[entry];
}

__global__ void __maxnreg__(kMostRegisters)
    embed_points(DeviceSpan<const DeviceJob> jobs, DeviceSpan<const LatticeBlock> blocks) {
  const LatticeBlock block = blocks[blockIdx.x];
  const DeviceJob& job = jobs[block.job];
  const fast::Grid& grid = job.grid;
  const fast::Float4* rest = grid.rest;
  if (grid.table_size <= kMostSharedEntries) {
    stage_table(rest, grid.table_size, dynamic_shared<fast::Float4>());
    rest = dynamic_shared<fast::Float4>();
  }
  __syncthreads();
  const std::size_t i = block.first + threadIdx.x;
  if (i < job.arrays.count) {
    job.arrays.found[i] = to_wide(embed(grid, rest, to_point(job.to_local(job.arrays.points[i]))));
  }
}

/// The weights of 4 × 4 × 4 entries of a table.
struct Stencil {
  fast::Float4 u;
  fast::Float4 v;
  fast::Float4 w;
  int offset;
};

/// For a grid with a single block.
PLIANT_LANE Stencil stencil_at(const fast::Grid& grid, const Point& at) {
  const Taps u = cubic_taps(grid, grid.axes[0], at.x);
  const Taps v = cubic_taps(grid, grid.axes[1], at.y);
  const Taps w = cubic_taps(grid, grid.axes[2], at.z);
  return {u.weights, v.weights, w.weights, u.offset + v.offset + w.offset};
}

/// In the order of `Sample`, so that a point moves to the same bits with or without its normal.
PLIANT_LANE Point sum_stencil(const Stencil& stencil, const fast::Float4* table, Strides strides) {
  Point sum{};
  fast::Float4 w = stencil.w;
  const fast::Float4* first = table + stencil.offset;
  PLIANT_NO_UNROLL
  for (int k = 0; k < 4; ++k, first += strides.w, w = turned(w)) {
    Point layer{};
    PLIANT_UNROLL
    for (int j = 0; j < 4; ++j) {
      layer = mul_add(stencil.v[j], sum_row(stencil.u, Row::load(first + j * strides.v)), layer);
    }
    sum = mul_add(w[0], layer, sum);
  }
  return sum;
}

/// What a thread does with its point in each frame. The common case finds its weights only once.
struct MoveByStencil {
  PLIANT_LANE MoveByStencil(const DeviceJob& job, const Located& point, Index /*i*/, const Vec3& position)
      : stencil(stencil_at(job.grid, point.at)),
        strides(strides_of(job.grid)),
        gain(point.gain),
        rest(position),
        result(job.arrays.result) {}

  PLIANT_LANE void operator()(const fast::Float4* table, const fast::TableScale& scale,
                              std::size_t entry) const {
    result.set(entry,
               gain == 0 ? rest : rest + gain * motion_of(scale, sum_stencil(stencil, table, strides)));
  }

  Stencil stencil;
  Strides strides;
  double gain;
  Vec3 rest;
  PointsOut result;
};

struct MoveInBlocks {
  PLIANT_LANE MoveInBlocks(const DeviceJob& its_job, const Located& located, Index index,
                           const Vec3& /*position*/)
      : job(its_job),
        point(located),
        i(index),
        gradients(job.arrays.normals ? gradients_of(job, point) : Gradients{}) {}

  PLIANT_LANE void operator()(const fast::Float4* table, const fast::TableScale& scale,
                              std::size_t entry) const {
    move_point(job, point, gradients, table, scale, i, entry);
  }

  const DeviceJob& job;
  Located point;
  Index i;
  Gradients gradients;
};

PLIANT_LANE unsigned count_in_warp(bool condition) { return __popc(__ballot_sync(~0U, condition)); }

template <class Move>
__global__ void __maxnreg__(kMostRegisters)
    deform_points(DeviceSpan<const DeviceJob> jobs, DeviceSpan<const LatticeBlock> blocks) {
  const LatticeBlock block = blocks[blockIdx.x];
  const DeviceJob& job = jobs[block.job];
  const Index i = block.first + threadIdx.x;
  const bool real = i < job.arrays.count;
  const Vec3 position = real ? job.arrays.points[i] : Vec3{};
  const Located point = real ? locate(job, i, position) : Located{};
  if (block.first_frame == 0) {
    const WarpTally tally{static_cast<std::uint16_t>(count_in_warp(point.standing == Standing::kOutside)),
                          static_cast<std::uint16_t>(count_in_warp(point.standing == Standing::kFailed)),
                          count_in_warp(point.standing == Standing::kInvalid)};
    if (real && i % kWarp == 0) job.tallies[i / kWarp] = tally;
  }

  const Move move(job, point, i, position);
  const auto end = static_cast<Index>(std::min(job.arrays.frames, block.first_frame + kBlockFrames));
  for (Index f = block.first_frame; f < end; ++f) {
    const std::size_t size = job.grid.table_size;
    const fast::Float4* const table = job.tables + f * size;
    if (size > kMostSharedEntries) {
      if (real) move(table, job.scales[f], f * job.stride + i);
      continue;
    }
    __syncthreads();
    stage_table(table, size, dynamic_shared<fast::Float4>());
    __syncthreads();
    if (real) move(dynamic_shared<fast::Float4>(), job.scales[f], f * job.stride + i);
  }
}

}  // namespace pliant::kernels::cuda
