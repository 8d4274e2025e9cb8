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

struct DeviceGraph {
  DeviceSpan<const Index> offsets;
  DeviceSpan<const WeightedEdge> edges;

  [[nodiscard]] PLIANT_LANE std::size_t size() const { return offsets.size() - 1; }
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

/// A block for each row, which it fills with the state's own transitions.
__global__ void __launch_bounds__(kBlock) start_distances(Matrix matrix, DeviceGraph graph) {
  double* const row = &matrix.entries[blockIdx.x * matrix.stride];
  for (std::size_t j = threadIdx.x; j < matrix.stride; j += kBlock) {
    row[j] = j == blockIdx.x ? 0 : fast::kNoRoute<double>;
  }
  __syncthreads();
  if (threadIdx.x != 0 || blockIdx.x >= graph.size()) return;
  for (Index e = graph.offsets[blockIdx.x]; e < graph.offsets[blockIdx.x + 1]; ++e) {
    row[graph.edges[e].to] = fmin(row[graph.edges[e].to], graph.edges[e].weight);
  }
}

PLIANT_LANE Hop best_hop(const Matrix& matrix, const DeviceGraph& graph, std::size_t pair) {
  const std::size_t from = pair / graph.size();
  const std::size_t goal = pair % graph.size();
  double least = fast::kNoRoute<double>;
  Hop chosen = kNoHop;
  for (Index e = graph.offsets[from]; e < graph.offsets[from + 1]; ++e) {
    const double through = graph.edges[e].weight + matrix.entries[graph.edges[e].to * matrix.stride + goal];
    if (through < least) chosen = static_cast<Hop>(e - graph.offsets[from]);
    least = fmin(least, through);
  }
  return chosen;
}

/// A thread for each two pairs of state and goal, so that it writes a whole word.
__global__ void __launch_bounds__(kBlock) choose_hops(Matrix matrix, DeviceGraph graph, std::uint32_t* hops) {
  const std::size_t pairs = graph.size() * graph.size();
  const std::size_t first = 2 * flat_thread();
  if (first >= pairs) return;
  const std::uint32_t second = first + 1 < pairs ? best_hop(matrix, graph, first + 1) : kNoHop;
  hops[flat_thread()] = best_hop(matrix, graph, first) | second << 16U;
}

/// The closure is the distances that are finite. A warp gives 32 of its bits.
__global__ void __launch_bounds__(kBlock)
    mark_reached(Matrix matrix, std::size_t states, std::uint32_t* bits) {
  const std::size_t row_bits = 64 * closure_words(states);
  const std::size_t from = flat_thread() / row_bits;
  const std::size_t goal = flat_thread() % row_bits;
  if (from >= states) return;
  const unsigned reached = __ballot_sync(
      ~0U, goal < states && matrix.entries[from * matrix.stride + goal] < fast::kNoRoute<double>);
  if (goal % kWarp == 0) bits[flat_thread() / kWarp] = reached;
}

}  // namespace

Routes find_routes(const Execution& execution, const WeightedGraph& graph) {
  const DeviceScope scope(execution.device);
  const std::size_t states = graph.size();
  const unsigned tiles = blocks_for(states, kTile);
  const std::size_t stride = std::size_t{tiles} * kTile;
  const Stream stream;
  DeviceArray<double> distance(stride * stride);
  DeviceArray<std::uint32_t> bits(2 * states * closure_words(states));
  DeviceArray<std::uint32_t> hops(blocks_for(states * states, 2));
  const DeviceArray offsets(graph.offsets);
  const DeviceArray edges(graph.edges);
  const DeviceGraph on_device{offsets.view(), edges.view()};
  const Matrix matrix{distance.span(), stride};
  launch(start_distances, tiles * kTile, kBlock, 0, stream, matrix, on_device);
  for (unsigned pivot = 0; pivot < tiles; ++pivot) {
    launch(close_pivot, 1, kBlock, 0, stream, matrix, pivot);
    launch(relax_tiles, dim3(tiles, 2), kBlock, 0, stream, matrix, pivot, true);
    launch(relax_tiles, dim3(tiles, tiles), kBlock, 0, stream, matrix, pivot, false);
  }
  launch_flat(choose_hops, hops.size(), stream, matrix, on_device, hops.span().data());
  launch_flat(mark_reached, bits.size() * kWarp, stream, matrix, states, bits.span().data());

  // The host clears its tables while the device works.
  Routes routes{std::vector<std::uint64_t>(bits.size() / 2), std::vector<Hop>(states * states)};
  stream.wait();
  download_bytes(routes.hops.data(), hops.view().data(), routes.hops.size() * sizeof(Hop));
  download_bytes(routes.closure.data(), bits.view().data(), bits.size() * sizeof(std::uint32_t));
  return routes;
}

}  // namespace pliant::kernels::cuda
