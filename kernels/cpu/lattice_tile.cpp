// Lattices on the CPU. In the rarer cases a point is worked alone, with a row of control points as a vector.

#include "cpu/lattice_tile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lattice_tile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#include "cpu/lanes.inl"

using Wide = Lanes<hn::CappedTag<float, 16>>;
using Quad = Lanes<hn::CappedTag<float, 4>>;

struct Row {
  static constexpr bool kIsVector = true;
  static constexpr std::size_t kParts = 16 / Wide::kCount;

  PLIANT_LANE static Row load(const fast::Float4* first) {
    Row row;
    PLIANT_UNROLL
    for (std::size_t p = 0; p < kParts; ++p) {
      row.parts[p] = Wide::load(reinterpret_cast<const float*>(first) + p * Wide::kCount);
    }
    return row;
  }

  std::array<Wide, kParts> parts;
};

PLIANT_LANE Row operator*(float weight, Row row) {
  PLIANT_UNROLL
  for (std::size_t p = 0; p < Row::kParts; ++p) row.parts[p] = Wide(weight) * row.parts[p];
  return row;
}

PLIANT_LANE Row mul_add(float weight, const Row& row, Row sum) {
  PLIANT_UNROLL
  for (std::size_t p = 0; p < Row::kParts; ++p) {
    sum.parts[p] = mul_add(Wide(weight), row.parts[p], sum.parts[p]);
  }
  return sum;
}

PLIANT_LANE Vector3<float> sum_row(const fast::Float4& weights, const Row& row) {
  alignas(64) std::array<float, 16> entries;
  PLIANT_UNROLL
  for (std::size_t p = 0; p < Row::kParts; ++p) row.parts[p].store(&entries[p * Wide::kCount]);
  fast::Float4 sums;
  for (std::size_t first = 0; first < 4; first += Quad::kCount) {
    Quad sum = Quad(weights[0]) * Quad::load(&entries[first]);
    PLIANT_UNROLL
    for (std::size_t i = 1; i < 4; ++i) {
      sum = mul_add(Quad(weights[i]), Quad::load(&entries[4 * i + first]), sum);
    }
    sum.store(&sums[first]);
  }
  return {sums[0], sums[1], sums[2]};
}

// clang-format off
#include "shared/lattice_math.inl"
#include "cpu/lattice_groups.inl"
#include "cpu/lattice_pull.inl"
// clang-format on

void embed_tile(const LatticeTile& tile) {
  const fast::LatticeJob& job = *tile.job;
  for (std::size_t i = tile.first; i < tile.end; ++i) {
    job.arrays.found[i] =
        to_wide(embed(job.grid, job.grid.rest, to_point(job.to_local(job.arrays.points[i]))));
  }
}

/// For normals, long Bézier axes, and counting invalid points.
LatticeCounts deform_one_by_one(const LatticeTile& tile) {
  const fast::LatticeJob& job = *tile.job;
  LatticeCounts counts;
  for (std::size_t i = tile.first; i < tile.end; ++i) {
    const Located point = locate(job, i, job.arrays.points[i]);
    counts += {point.standing == Standing::kOutside, point.standing == Standing::kFailed,
               point.standing == Standing::kInvalid};
    const Gradients gradients = job.arrays.normals ? gradients_of(job, point) : Gradients{};
    for (std::size_t f = tile.first_frame; f < tile.end_frame; ++f) {
      move_point(job, point, gradients, job.tables + f * job.grid.table_size, job.scales[f], i,
                 f * job.stride + i);
    }
  }
  return counts;
}

LatticeCounts deform_tile(const LatticeTile& tile) {
  CellGroups* const groups = &CellGroups::of_thread();
  const fast::LatticeJob& job = *tile.job;
  LatticeCounts counts;
  if (job.arrays.normals || !job.grid.single_block || !groups->gather(job, tile, counts)) {
    return deform_one_by_one(tile);
  }
  for (std::size_t f = tile.first_frame; f < tile.end_frame; ++f) {
    const PointsOut result = job.arrays.result.from(f * job.stride + tile.first);
    const fast::Float4* const table = job.tables + f * job.grid.table_size;
    if (result.wide != nullptr) {
      groups->move(job.grid, table, job.scales[f], &result.wide->x);
    } else {
      groups->move(job.grid, table, job.scales[f], result.narrow);
    }
  }
  return counts;
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(embed_tile);
HWY_EXPORT(deform_tile);
HWY_EXPORT(pull_tile);

void embed_points(const LatticeTile& tile) { HWY_DYNAMIC_DISPATCH(embed_tile)(tile); }
LatticeCounts deform_points(const LatticeTile& tile) { return HWY_DYNAMIC_DISPATCH(deform_tile)(tile); }
std::size_t pull_points(const LatticeTile& tile, const LatticePull& pull, Vec3* entries) {
  return HWY_DYNAMIC_DISPATCH(pull_tile)(tile, pull, entries);
}

}  // namespace pliant::kernels::cpu
#endif
