// Batched sparse triangular solves.
//
// Columns are independent, so a block owns 32 of them and walks every level of both triangles by itself:
// one launch, block barriers only, and no atomics. A warp takes a row, and its lanes are the columns.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "cuda/launch.cuh"
#include "cuda/substitution.hpp"

namespace pliant::kernels::cuda {
namespace {

using Level = LevelSchedule::Level;
using Row = LevelSchedule::Row;

constexpr unsigned kMostWarps = 32;
/// Loads that a thread has in flight: a row's time is their latency, not their bandwidth.
constexpr unsigned kInFlight = 8;

/// The sum of every `step`-th entry from `first`, each times its row of this thread's column.
__device__ __forceinline__ float row_sum(DeviceSpan<const fast::Entry> entries, Index first, Index end,
                                         Index step, const float* column, std::size_t columns) {
  float sum = 0;
  for (Index k = first; k < end; k += kInFlight * step) {
    std::array<float, kInFlight> values{};
    std::array<float, kInFlight> solved{};
    PLIANT_UNROLL
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (k + i * step >= end) continue;
      const fast::Entry entry = entries[k + i * step];
      values[i] = entry.value;
      solved[i] = column[entry.column * columns];
    }
    PLIANT_UNROLL
    for (unsigned i = 0; i < kInFlight; ++i) sum = fmaf(values[i], solved[i], sum);
  }
  return sum;
}

__global__ void __launch_bounds__(kMostWarps* kWarp)
    substitute(DeviceSpan<const Level> levels, DeviceSpan<const Row> rows,
               DeviceSpan<const fast::Entry> entries, DeviceSpan<float> x, std::size_t columns) {
  float* const partials = dynamic_shared<float>();
  const unsigned warp = threadIdx.x / kWarp;
  const std::size_t own = std::size_t{blockIdx.x} * kWarp + threadIdx.x % kWarp;
  const bool live = own < columns;
  float* const column = x.data() + (live ? own : 0);

  for (std::size_t l = 0; l < levels.size(); ++l) {
    const Level level = levels[l];
    if (level.split == 0) {
      for (Index r = warp; live && r < level.row_count; r += blockDim.x / kWarp) {
        const Row row = rows[level.first_row + r];
        float& unknown = column[row.index * columns];
        unknown = (unknown - row_sum(entries, row.first_entry, row.end_entry, 1, column, columns)) *
                  row.inverse_diagonal;
      }
    } else {
      const unsigned parts = 1U << level.split;
      const unsigned part = warp & (parts - 1);
      const bool working = live && warp >> level.split < level.row_count;
      Row row{};
      float known = 0;
      if (working) {
        row = rows[level.first_row + (warp >> level.split)];
        if (part == 0) known = column[row.index * columns];
        partials[threadIdx.x] =
            row_sum(entries, row.first_entry + part, row.end_entry, parts, column, columns);
      }
      __syncthreads();
      if (working && part == 0) {
        for (unsigned p = 0; p < parts; ++p) known -= partials[threadIdx.x + p * kWarp];
        column[row.index * columns] = known * row.inverse_diagonal;
      }
    }
    __syncthreads();
  }
}

/// A triangle's rows, grouped by the length of their longest chain of dependencies.
std::vector<std::vector<Index>> rows_by_level(const SparseMatrix& triangle, bool lower) {
  std::vector<Index> level(triangle.row_count());
  std::vector<std::vector<Index>> groups;
  for (Index i = 0; i < triangle.row_count(); ++i) {
    const Index row = lower ? i : triangle.row_count() - 1 - i;
    for (const Index column : triangle.columns_of(row)) {
      if (column != row) level[row] = std::max(level[row], level[column] + 1);
    }
    if (level[row] == groups.size()) groups.emplace_back();
    groups[level[row]].push_back(row);
  }
  return groups;
}

}  // namespace

std::array<SparseMatrix, 2> cholesky_triangles(const CholeskyFactor& factor) {
  SparseMatrix upper;
  upper.column_count = factor.upper.row_count();
  for (Index row = 0; row < upper.column_count; ++row) {
    const double root = std::sqrt(factor.diagonal[row]);
    upper.columns.push_back(row);
    upper.values.push_back(root);
    for (Index k = factor.upper.offsets[row]; k < factor.upper.offsets[row + 1]; ++k) {
      upper.columns.push_back(factor.upper.columns[k]);
      upper.values.push_back(root * factor.upper.values[k]);
    }
    upper.offsets.push_back(static_cast<Index>(upper.columns.size()));
  }
  return {transpose(upper), std::move(upper)};
}

LevelSchedule::LevelSchedule(const CholeskyFactor& factor)
    : warps_(std::clamp(std::bit_floor(factor.upper.row_count() / 512), 4U, kMostWarps)) {
  std::vector<Level> levels;
  std::vector<Row> rows;
  std::vector<fast::Entry> entries;
  const std::array<SparseMatrix, 2> triangles = cholesky_triangles(factor);
  for (const SparseMatrix& triangle : triangles) {
    for (const std::vector<Index>& group : rows_by_level(triangle, &triangle == triangles.data())) {
      Level level{static_cast<Index>(rows.size()), static_cast<Index>(group.size()), 0};
      Index longest = 0;
      for (const Index index : group) {
        Row row{index, static_cast<Index>(entries.size()), 0,
                static_cast<float>(1 / std::sqrt(factor.diagonal[index]))};
        for (Index k = triangle.offsets[index]; k < triangle.offsets[index + 1]; ++k) {
          if (triangle.columns[k] != index) {
            entries.push_back({triangle.columns[k], static_cast<float>(triangle.values[k])});
          }
        }
        row.end_entry = static_cast<Index>(entries.size());
        longest = std::max(longest, row.end_entry - row.first_entry);
        rows.push_back(row);
      }
      while (level.row_count << (level.split + 1) <= warps_ && longest > kInFlight << level.split) {
        ++level.split;
      }
      levels.push_back(level);
    }
  }
  levels_ = DeviceArray(levels);
  rows_ = DeviceArray(rows);
  entries_ = DeviceArray(entries);
}

void LevelSchedule::solve(DeviceSpan<float> x, std::size_t columns, const Stream& stream) const {
  if (levels_.size() == 0) return;
  const unsigned threads = warps_ * kWarp;
  launch(substitute, blocks_for(columns, kWarp), threads, threads * sizeof(float), stream, levels_.view(),
         rows_.view(), entries_.view(), x, columns);
}

}  // namespace pliant::kernels::cuda
