#pragma once

// The gradients of a lattice task. Adding floats with atomics would not repeat, so each entry of a table
// gathers from the points of a block, into a table of that block's own.

#include <algorithm>
#include <vector>

#include "cuda/conveyor.hpp"
#include "cuda/lattice_kernels.cuh"
#include "cuda/parcel.hpp"

namespace pliant::kernels::cuda {

/// A thread for each point, through all the frames. `by_points` may be null. The job's axes are indexed in a
/// loop, which would copy an ordinary parameter to local memory.
__global__ void __launch_bounds__(kBlock)
    pull_points(const __grid_constant__ fast::LatticeJob job, PointsIn cotangent, PointsOut by_points,
                DeviceSpan<int> invalid) {
  const std::size_t i = flat_thread();
  if (i >= job.arrays.count) return;
  const Located point = locate(job, i, job.arrays.points[i]);
  const Gradients gradients = by_points ? gradients_of(job, point) : Gradients{};
  Vec3 sum;
  for (std::size_t f = 0; f < job.arrays.frames; ++f) {
    const Vec3 seed = cotangent[f * job.arrays.count + i];
    sum += by_points
               ? pull_point(job, point, gradients, job.tables + f * job.grid.table_size, job.scales[f], seed)
               : seed;
  }
  if (by_points) by_points.set(i, sum);
  if (point.standing == Standing::kInvalid || !std::isfinite(sum.x + sum.y + sum.z)) {
    atomicAdd(&invalid[0], 1);
  }
}

/// A point's 4 × 4 × 4 taps, and what it brings them.
struct Offering {
  std::array<std::array<float, 4>, 3> weights;
  /// The first tap along each axis. That along u is negative if it brings nothing.
  std::array<int, 3> first;
  std::array<float, 3> seed;
};
using Offerings = std::array<Offering, kBlock>;

/// All of a block's threads call it together.
struct GatherSeeds {
  const fast::Grid& grid;
  Offerings& offerings;
  Float3 seed;
  bool brings;
  float* sums;

  PLIANT_LANE void operator()(const Taps& u, const Taps& v, const Taps& w) const {
    const Strides strides = strides_of(grid);
    __syncthreads();
    offerings[threadIdx.x] = {{u.weights, v.weights, w.weights},
                              {brings ? u.offset : -8, v.offset / strides.v, w.offset / strides.w},
                              {seed.x, seed.y, seed.z}};
    __syncthreads();
    std::array<int, 3> low{1 << 20, 1 << 20, 1 << 20};
    std::array<int, 3> end{};
    for (const Offering& offering : offerings) {
      PLIANT_UNROLL
      for (int a = 0; a < 3; ++a) {
        low[a] = offering.first[0] < 0 ? low[a] : std::min(low[a], offering.first[a]);
        end[a] = offering.first[0] < 0 ? end[a] : std::max(end[a], offering.first[a] + 4);
      }
    }
    if (end[0] == 0) return;
    const int across = end[0] - low[0];
    const int up = end[1] - low[1];
    for (int entry = static_cast<int>(threadIdx.x); entry < across * up * (end[2] - low[2]);
         entry += static_cast<int>(kBlock)) {
      add(low[0] + entry % across, low[1] + entry / across % up, low[2] + entry / (across * up), strides);
    }
  }

  PLIANT_LANE void add(int i, int j, int k, Strides strides) const {
    Float3 sum = zero3<float>();
    for (const Offering& offering : offerings) {
      const auto a = static_cast<unsigned>(i - offering.first[0]);
      const auto b = static_cast<unsigned>(j - offering.first[1]);
      const auto c = static_cast<unsigned>(k - offering.first[2]);
      if ((a | b | c) >= 4) continue;
      sum = mul_add(offering.weights[0][a] * offering.weights[1][b] * offering.weights[2][c],
                    splat<float>(offering.seed), sum);
    }
    float* const at = sums + 3 * static_cast<std::size_t>(i + j * strides.v + k * strides.w);
    at[0] += sum.x;
    at[1] += sum.y;
    at[2] += sum.z;
  }
};

/// A block for each share of the points in each frame. `sums` is shares × frames × entries × 3.
__global__ void __launch_bounds__(kBlock, 1)
    pull_controls(fast::LatticeJob job, PointsIn cotangent, std::size_t shares, DeviceSpan<float> sums) {
  PLIANT_SHARED(Offerings, offerings);
  const std::size_t count = job.arrays.count;
  const std::size_t frame = blockIdx.x % job.arrays.frames;
  for (std::size_t first = blockIdx.x / job.arrays.frames * kBlock; first < count; first += shares * kBlock) {
    const std::size_t i = first + threadIdx.x;
    const Located point = i < count ? locate(job, i, job.arrays.points[i]) : Located{};
    const bool brings = point.gain != 0;
    const GatherSeeds gather{job.grid, offerings,
                             to_point(brings ? point.gain * cotangent[frame * count + i] : Vec3{}), brings,
                             sums.data() + 3 * job.grid.table_size * blockIdx.x};
    for_each_block(job.grid, point.at, gather);
  }
}

__global__ void __launch_bounds__(kBlock)
    sum_shares(DeviceSpan<const float> sums, DeviceSpan<double> totals) {
  const std::size_t first = flat_thread();
  if (first >= totals.size()) return;
  double total = 0;
  for (std::size_t i = first; i < sums.size(); i += totals.size()) total += sums[i];
  totals[first] = total;
}

/// Holds the memory of one pull after another.
class Puller {
 public:
  explicit Puller(const cpu::Threads& threads) : conveyor_(stream_, threads) {}
  Puller(const Puller&) = delete;
  Puller& operator=(const Puller&) = delete;
  ~Puller() { stream_.drain(); }

  std::size_t run(const LatticePull& pull, CudaStream producer) {
    const LatticeTask& task = pull.task;
    const std::size_t count = task.arrays.count;
    const std::size_t frames = task.arrays.frames;
    const std::size_t size = task.lattice->table_points.size();
    const auto tables = inputs_.take<fast::Float4>(frames * size);
    const auto scales = inputs_.take<fast::TableScale>(frames);
    for (std::size_t f = 0; f < frames; ++f) {
      scales.host[f] = fast::fill_table(task, f, &tables.host[f * size]);
    }
    if (task.arrays.points.on_device || pull.cotangent.on_device || pull.by_points.on_device) {
      stream_.follow(producer);
    }
    const LatticeArrays arrays{count,
                               frames,
                               send(task.arrays.points, count),
                               {},
                               inputs_.add(task.arrays.weights, count),
                               inputs_.add(task.arrays.known, count)};
    const fast::LatticeJob job{
        fast::grid_of(*task.lattice, [&](const auto& values) { return inputs_.add(values); }),
        task.to_local,
        arrays,
        count,
        tables.device,
        scales.device};
    const PointsIn cotangent = send(pull.cotangent, frames * count);
    inputs_.upload(stream_);

    const bool staged = pull.by_points && !pull.by_points.on_device;
    if (pull.by_points.on_device) check_on_device(pull.by_points.address());
    const DeviceSpan<std::byte> room = scratch<std::byte>(staged ? pull.by_points.bytes(count) : 0);
    stream_.clear(invalid_.device.span());
    launch_flat(pull_points, count, stream_, job, cotangent,
                staged ? pull.by_points.like(room.data()) : pull.by_points, invalid_.device.span());
    if (staged) conveyor_.download<std::byte>(room, {pull.by_points.address(), room.size()});
    if (pull.by_controls != nullptr) add_controls(pull, job, cotangent);
    const auto invalid = static_cast<std::size_t>(invalid_.download(1, stream_)[0]);
    inputs_.clear();
    taken_ = 0;
    return invalid;
  }

 private:
  /// Enough to fill the device; and the most numbers that their tables take.
  static constexpr std::size_t kBlocks = 2048;
  static constexpr std::size_t kMostSums = std::size_t{16} << 20U;

  /// Each call of a run takes the memory that the same call had in the run before.
  template <class T>
  DeviceSpan<T> scratch(std::size_t count) {
    if (taken_ == scratch_.size()) scratch_.emplace_back();
    DeviceArray<std::byte>& room = scratch_[taken_++];
    if (room.size() < count * sizeof(T)) room = DeviceArray<std::byte>(count * sizeof(T));
    const DeviceSpan<std::byte> bytes = room.span();
    return count == 0 ? DeviceSpan<T>() : DeviceSpan<T>::adopt(reinterpret_cast<T*>(bytes.data()), count);
  }

  PointsIn send(const PointsIn& points, std::size_t count) {
    if (points.on_device) {
      check_on_device(points.address());
      return points;
    }
    const DeviceSpan<std::byte> room = scratch<std::byte>(points.bytes(count));
    conveyor_.upload<std::byte>({points.address(), room.size()}, room);
    return points.like(room.data());
  }

  void add_controls(const LatticePull& pull, const fast::LatticeJob& job, PointsIn cotangent) {
    const std::size_t frames = job.arrays.frames;
    std::vector<double> totals(3 * frames * job.grid.table_size);
    const std::size_t shares = std::clamp<std::size_t>(std::min(kBlocks / frames, kMostSums / totals.size()),
                                                       1, blocks_for(job.arrays.count, kBlock));
    const DeviceSpan<float> sums = scratch<float>(shares * totals.size());
    stream_.clear(sums);
    launch(pull_controls, static_cast<unsigned>(shares * frames), kBlock, 0, stream_, job, cotangent, shares,
           sums);
    conveyor_.fetch<double>(totals, [&](double* room) {
      launch_flat(sum_shares, totals.size(), stream_, sums, DeviceSpan<double>::adopt(room, totals.size()));
    });
    fast::add_to_controls(pull, {reinterpret_cast<const Vec3*>(totals.data()), totals.size() / 3});
  }

  Stream stream_;
  Conveyor conveyor_;
  Parcel inputs_;
  std::vector<DeviceArray<std::byte>> scratch_;
  std::size_t taken_ = 0;
  Staged<int> invalid_{1};
};

}  // namespace pliant::kernels::cuda
