// Blocked Floyd–Warshall on CUDA: for each pivot tile, one launch closes it, one relaxes its row and column,
// and one relaxes the rest. A block holds two tiles in shared memory, and a thread four entries in registers.

#include <array>

#include "cuda/math.cuh"
#include "shared/adjacency.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr unsigned kTile = kWarp;
constexpr unsigned kWarps = kBlock / kWarp;
constexpr unsigned kRowsEach = kTile / kWarps;

using Tile = std::array<std::array<double, kTile>, kTile>;

struct Matrix {
  DeviceSpan<double> entries;
  std::size_t stride;

  /// This thread's entry in its `r`th row of a tile.
  [[nodiscard]] PLIANT_LANE double& own(unsigned i, unsigned j, unsigned r) const {
    return entries[(i * kTile + r * kWarps + threadIdx.x / kWarp) * stride + j * kTile + threadIdx.x % kWarp];
  }
};

PLIANT_LANE double& own(Tile& tile, unsigned r) {
  return tile[r * kWarps + threadIdx.x / kWarp][threadIdx.x % kWarp];
}

__global__ void __launch_bounds__(kBlock) close_pivot(Matrix matrix, unsigned pivot) {
  PLIANT_SHARED(Tile, tile);
  for (unsigned r = 0; r < kRowsEach; ++r) own(tile, r) = matrix.own(pivot, pivot, r);
  for (unsigned k = 0; k < kTile; ++k) {
    __syncthreads();
    for (unsigned r = 0; r < kRowsEach; ++r) {
      // Row and column k, which the others read, never get shorter here.
      const double through = tile[r * kWarps + threadIdx.x / kWarp][k] + tile[k][threadIdx.x % kWarp];
      if (through < own(tile, r)) own(tile, r) = through;
    }
  }
  for (unsigned r = 0; r < kRowsEach; ++r) matrix.own(pivot, pivot, r) = own(tile, r);
}

/// With `cross`, the grid is the pivot's row and then its column; without, all the tiles.
__global__ void __launch_bounds__(kBlock) relax_tiles(Matrix matrix, unsigned pivot, bool cross) {
  using Pair = std::array<Tile, 2>;
  PLIANT_SHARED(Pair, tiles);
  const unsigned i = !cross ? blockIdx.y : blockIdx.y == 0 ? pivot : blockIdx.x;
  const unsigned j = cross && blockIdx.y == 1 ? pivot : blockIdx.x;
  if (cross ? i == j : i == pivot || j == pivot) return;
  std::array<double, kRowsEach> best{};
  PLIANT_UNROLL
  for (unsigned r = 0; r < kRowsEach; ++r) {
    own(tiles[0], r) = matrix.own(i, pivot, r);
    own(tiles[1], r) = matrix.own(pivot, j, r);
    best[r] = matrix.own(i, j, r);
  }
  __syncthreads();
  for (unsigned k = 0; k < kTile; ++k) {
    const double onward = tiles[1][k][threadIdx.x % kWarp];
    PLIANT_UNROLL
    for (unsigned r = 0; r < kRowsEach; ++r) {
      best[r] = fmin(best[r], tiles[0][r * kWarps + threadIdx.x / kWarp][k] + onward);
    }
  }
  PLIANT_UNROLL
  for (unsigned r = 0; r < kRowsEach; ++r) matrix.own(i, j, r) = best[r];
}

/// A thread for each state and goal. Hops are written a word each, and narrowed by the host.
__global__ void __launch_bounds__(kBlock)
    choose_hops(Matrix matrix, DeviceSpan<const Index> offsets, DeviceSpan<const WeightedEdge> edges,
                DeviceSpan<Index> hops) {
  if (flat_thread() >= hops.size()) return;
  const std::size_t from = flat_thread() / (offsets.size() - 1);
  const std::size_t goal = flat_thread() % (offsets.size() - 1);
  double least = fast::kNoRoute<double>;
  Index chosen = kNoHop;
  for (Index e = offsets[from]; e < offsets[from + 1]; ++e) {
    const double through = edges[e].weight + matrix.entries[edges[e].to * matrix.stride + goal];
    if (through < least) chosen = e - offsets[from];
    least = fmin(least, through);
  }
  hops[flat_thread()] = chosen;
}

/// One step of Warshall's closure, with a warp for each row.
__global__ void __launch_bounds__(kBlock)
    close_through(DeviceSpan<std::uint64_t> bits, std::size_t states, std::size_t k) {
  const std::size_t words = closure_words(states);
  const std::size_t row = flat_thread() / kWarp;
  if (row >= states || row == k) return;
  const bool reaches = (bits[row * words + k / 64] >> k % 64 & 1U) != 0;
  __syncwarp();
  for (std::size_t w = threadIdx.x % kWarp; reaches && w < words; w += kWarp) {
    bits[row * words + w] |= bits[k * words + w];
  }
}

}  // namespace

Routes find_routes(const Execution& execution, const WeightedGraph& graph) {
  const DeviceScope scope(execution.device);
  const std::size_t states = graph.size();
  const unsigned tiles = blocks_for(states, kTile);
  const std::size_t stride = std::size_t{tiles} * kTile;
  Routes routes{fast::direct_reach(graph), std::vector<Hop>(states * states)};
  const Stream stream;
  DeviceArray distance(fast::direct_distances<double>(graph, stride, stride));
  DeviceArray bits(routes.closure);
  const DeviceArray offsets(graph.offsets);
  const DeviceArray edges(graph.edges);
  Staged<Index> hops(routes.hops.size());
  const Matrix matrix{distance.span(), stride};
  for (unsigned pivot = 0; pivot < tiles; ++pivot) {
    launch(close_pivot, 1, kBlock, 0, stream, matrix, pivot);
    launch(relax_tiles, dim3(tiles, 2), kBlock, 0, stream, matrix, pivot, true);
    launch(relax_tiles, dim3(tiles, tiles), kBlock, 0, stream, matrix, pivot, false);
  }
  launch_flat(choose_hops, routes.hops.size(), stream, matrix, offsets.view(), edges.view(),
              hops.device.span());
  for (std::size_t k = 0; k < states; ++k) {
    launch_flat(close_through, states * kWarp, stream, bits.span(), states, k);
  }
  const std::span<const Index> wide = hops.download(routes.hops.size(), stream);
  std::transform(wide.begin(), wide.end(), routes.hops.begin(),
                 [](Index hop) { return static_cast<Hop>(hop); });
  download_bytes(routes.closure.data(), bits.view().data(), bits.size() * sizeof(std::uint64_t));
  return routes;
}

}  // namespace pliant::kernels::cuda
