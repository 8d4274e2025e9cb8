// Packs lattice tasks into batches. While one batch runs and is copied, the host unpacks the one before.

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "cpu/threads.hpp"
#include "cuda/conveyor.hpp"
#include "cuda/lattice_kernels.cuh"
#include "cuda/lattice_pull.cuh"
#include "cuda/parcel.hpp"
#include "interrupt.hpp"

namespace pliant::kernels::cuda {
namespace {

/// How much to move at a time: enough to hide a launch's latency, and little enough for copies to overlap.
constexpr std::size_t kBatchBytes = std::size_t{64} << 20U;
/// What is worth a thread's while.
constexpr std::size_t kThreadEntries = 8192;
constexpr std::size_t kThreadBytes = std::size_t{256} << 10U;
/// Smaller pinned arrays are cheaper to pack with the others than to copy on their own.
constexpr std::size_t kLeastDirectBytes = std::size_t{64} << 10U;

/// The blocks of one launch.
class Launch {
 public:
  void add(Index job, const fast::LatticeJob& of, std::size_t frames) {
    for (Index first = 0; first < of.arrays.count; first += kBlock) {
      for (Index f = 0; f < frames; f += kBlockFrames) blocks_.push_back({job, first, f});
    }
    if (of.grid.table_size <= kMostSharedEntries) entries_ = std::max(entries_, of.grid.table_size);
  }

  void pack(Parcel& parcel) { on_device_ = parcel.span_of(blocks_); }

  template <class Kernel>
  void run(Kernel kernel, DeviceSpan<const DeviceJob> jobs, const Stream& stream) const {
    if (blocks_.empty()) return;
    launch(kernel, static_cast<unsigned>(blocks_.size()), kBlock, entries_ * sizeof(fast::Float4), stream,
           jobs, on_device_);
  }

 private:
  std::vector<LatticeBlock> blocks_;
  DeviceSpan<const LatticeBlock> on_device_;
  std::size_t entries_ = 0;
};

class Batch {
 public:
  [[nodiscard]] std::size_t bytes() const { return inputs_.bytes() + outputs_.bytes() + scratch_.bytes(); }

  /// Takes `count` of the task's points, from `first` on, in all its frames.
  void add(const LatticeTask& task, std::size_t first, std::size_t count, LatticeCounts& counts,
           const cpu::Threads& threads) {
    const LatticeArrays& from = task.arrays;
    const auto send = [&](const auto* host) {
      return host == nullptr ? nullptr : inputs_.add(host + first, count, threads);
    };
    LatticeArrays arrays{count,
                         from.frames,
                         input(from.points.from(first), count, threads),
                         input(from.normals.from(first), count, threads),
                         send(from.weights),
                         send(from.known),
                         output(PointsOut{.wide = from.found}.from(first), count, 1, from.count).wide,
                         output(from.result.from(first), count, from.frames, from.count),
                         output(from.result_normals.from(first), count, from.frames, from.count)};
    if (task.lattice->curved && arrays.known == nullptr) {
      if (arrays.found == nullptr) arrays.found = scratch_.take<Vec3>(count).device;
      arrays.known = arrays.found;
    }

    const fast::Grid grid =
        fast::grid_of(*task.lattice, [&](const auto& values) { return inputs_.add(values); });
    if (!tabled_ || !task.has_tables_of(*tabled_)) add_tables(task, grid.table_size, threads);
    const auto tallies = outputs_.take<WarpTally>(from.frames == 0 ? 0 : blocks_for(count, kWarp));
    tallies_.emplace_back(tallies.host, &counts);

    const auto index = static_cast<Index>(jobs_.size());
    const std::size_t stride = from.result.on_device ? from.count : count;
    jobs_.push_back({{grid, task.to_local, arrays, stride, tables_, scales_}, tallies.device});
    follows_ = follows_ || from.points.on_device || from.normals.on_device || from.result.on_device;
    if (arrays.found != nullptr) embed_.add(index, jobs_.back(), 1);
    (grid.single_block && !arrays.normals ? by_stencil_ : in_blocks_).add(index, jobs_.back(), from.frames);
  }

  void start(CudaStream producer) {
    if (jobs_.empty()) return;
    const DeviceSpan<const DeviceJob> jobs = inputs_.span_of(jobs_);
    for (Launch* each : {&embed_, &by_stencil_, &in_blocks_}) each->pack(inputs_);
    inputs_.upload(stream_);
    for (const auto& [from, to] : uploads_) {
      stream_.copy_bytes(to, from.data(), from.size(), cudaMemcpyHostToDevice);
    }
    if (follows_) stream_.follow(producer);
    embed_.run(embed_points, jobs, stream_);
    by_stencil_.run(deform_points<MoveByStencil>, jobs, stream_);
    in_blocks_.run(deform_points<MoveInBlocks>, jobs, stream_);
    outputs_.download(stream_);
    for (const auto& [from, to] : downloads_) {
      stream_.copy_bytes(to, from.data(), from.size(), cudaMemcpyDeviceToHost);
    }
  }

  void finish(const cpu::Threads& threads) {
    if (jobs_.empty()) return;
    stream_.wait();
    threads.for_each(deliveries_.size(), [&](std::size_t d) {
      std::memcpy(deliveries_[d].to, deliveries_[d].from.data(), deliveries_[d].from.size());
    });
    for (const auto& [warps, counts] : tallies_) {
      for (const WarpTally& warp : warps) *counts += {warp.outside, warp.failed, warp.invalid};
    }
    for (Parcel* parcel : {&inputs_, &outputs_, &scratch_}) parcel->clear();
    jobs_.clear();
    for (std::vector<Copy>* copies : {&uploads_, &downloads_, &deliveries_}) copies->clear();
    tabled_.reset();
    follows_ = false;
    tallies_.clear();
    embed_ = by_stencil_ = in_blocks_ = {};
  }

 private:
  struct Copy {
    std::span<const std::byte> from;
    std::byte* to;
  };

  static bool goes_directly(std::span<const std::byte> bytes) {
    return bytes.size() >= kLeastDirectBytes && is_all_pinned(bytes);
  }

  /// Where `count` of these points will be on the device.
  PointsIn input(const PointsIn& points, std::size_t count, const cpu::Threads& threads) {
    if (!points || points.on_device) return points;
    const std::span bytes(points.address(), points.bytes(count));
    if (goes_directly(bytes)) {
      return points.like(uploads_.emplace_back(Copy{bytes, scratch_.take_points(bytes.size()).device}).to);
    }
    return points.wide != nullptr ? points.like(inputs_.add(points.wide, count, threads))
                                  : points.like(inputs_.add(points.narrow, 3 * count, threads));
  }

  /// Where the device is to write `rows` rows of `count` points, which lie `stride` apart in `points`.
  PointsOut output(const PointsOut& points, std::size_t count, std::size_t rows, std::size_t stride) {
    if (!points || points.on_device) return points;
    const std::size_t row_bytes = points.bytes(count);
    const bool direct = goes_directly({points.address(), row_bytes});
    const auto [host, device] = (direct ? scratch_ : outputs_).take_points(rows * row_bytes);
    for (std::size_t row = 0; row < rows; ++row) {
      std::byte* const to = points.from(row * stride).address();
      if (direct) downloads_.push_back({{device + row * row_bytes, row_bytes}, to});
      for (std::size_t at = 0; !direct && at < row_bytes; at += kThreadBytes) {
        deliveries_.push_back(
            {host.subspan(row * row_bytes + at, std::min(kThreadBytes, row_bytes - at)), to + at});
      }
    }
    return points.like(device);
  }

  void add_tables(const LatticeTask& task, std::size_t size, const cpu::Threads& threads) {
    const std::size_t frames = task.arrays.frames;
    const auto tables = inputs_.take<fast::Float4>(frames * size);
    const auto scales = inputs_.take<fast::TableScale>(frames);
    threads.for_ranges(frames, blocks_for(kThreadEntries, size), [&](std::size_t begin, std::size_t end) {
      for (std::size_t f = begin; f < end; ++f) {
        scales.host[f] = fast::fill_table(task, f, &tables.host[f * size]);
      }
    });
    tabled_ = task;
    tables_ = tables.device;
    scales_ = scales.device;
  }

  Stream stream_;
  Parcel inputs_;
  Parcel outputs_;
  Parcel scratch_;
  std::vector<DeviceJob> jobs_;
  /// Between a caller's pinned memory and the device; and from `outputs_` to a caller's other memory.
  std::vector<Copy> uploads_;
  std::vector<Copy> downloads_;
  std::vector<Copy> deliveries_;
  /// The last task whose tables were compiled, and where they will be.
  std::optional<LatticeTask> tabled_;
  const fast::Float4* tables_ = nullptr;
  const fast::TableScale* scales_ = nullptr;
  /// Whether a job has arrays on the device, which wait for the caller's stream.
  bool follows_ = false;
  std::vector<std::pair<std::span<const WarpTally>, LatticeCounts*>> tallies_;
  Launch embed_;
  Launch by_stencil_;
  Launch in_blocks_;
};

void check_device_arrays(const LatticeArrays& arrays) {
  const auto check = [](const auto& points) {
    if (points.on_device) check_on_device(points.address());
  };
  check(arrays.points);
  check(arrays.normals);
  check(arrays.result);
  check(arrays.result_normals);
}

class Engine final : public LatticeEngine {
 public:
  explicit Engine(const Execution& execution)
      : device_(execution.device),
        batch_bytes_(std::min(kBatchBytes, execution.memory / 4)),
        threads_(execution.threads) {}

  void run(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts,
           CudaStream producer) override {
    const DeviceScope scope(device_);
    for (const LatticeTask& task : tasks) check_device_arrays(task.arrays);
    // A failure drops the batches with whatever they hold.
    std::unique_ptr<Batches> batches = batches_ ? std::move(batches_) : std::make_unique<Batches>();
    std::size_t current = 0;
    const auto flush = [&] {
      check_interrupt();
      (*batches)[current].start(producer);
      current = 1 - current;
      (*batches)[current].finish(threads_);
    };
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      const LatticeArrays& arrays = tasks[t].arrays;
      const std::size_t staged = arrays.result.on_device
                                     ? sizeof(Vec3)
                                     : arrays.result.bytes(arrays.frames + 2) * (arrays.normals ? 2 : 1);
      const std::size_t most = std::max<std::size_t>(batch_bytes_ / staged / kBlock, 1) * kBlock;
      for (std::size_t first = 0; first < arrays.count; first += most) {
        (*batches)[current].add(tasks[t], first, std::min(most, arrays.count - first), counts[t], threads_);
        if ((*batches)[current].bytes() > batch_bytes_ / 2) flush();
      }
    }
    flush();
    flush();
    batches_ = std::move(batches);
  }

  std::size_t pull(const LatticePull& pull, CudaStream producer) override {
    const DeviceScope scope(device_);
    std::unique_ptr<Puller> puller = puller_ ? std::move(puller_) : std::make_unique<Puller>(threads_);
    const std::size_t invalid = puller->run(pull, producer);
    puller_ = std::move(puller);
    return invalid;
  }

 private:
  using Batches = std::array<Batch, 2>;

  int device_;
  std::size_t batch_bytes_;
  cpu::Threads threads_;
  std::unique_ptr<Batches> batches_;
  std::unique_ptr<Puller> puller_;
};

}  // namespace

std::unique_ptr<LatticeEngine> lattice_engine(const Execution& execution) {
  return std::make_unique<Engine>(execution);
}

}  // namespace pliant::kernels::cuda
