// Packs lattice tasks into batches. While one batch runs and is copied, the host unpacks the one before.

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/threads.hpp"
#include "cuda/lattice_kernels.cuh"
#include "cuda/parcel.hpp"

namespace pliant::kernels::cuda {
namespace {

/// How much to move at a time: enough to hide a launch's latency, and little enough for copies to overlap.
constexpr std::size_t kBatchBytes = std::size_t{64} << 20U;
/// What is worth a thread's while.
constexpr std::size_t kThreadEntries = 8192;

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
      return host == nullptr ? nullptr : inputs_.add(host + first, count);
    };
    const auto input = [&](const PointsIn& array) {
      return PointsIn{send(array.wide), array.narrow == nullptr ? nullptr : array.narrow + 3 * first};
    };
    const auto fetch = [&](Vec3* host, std::size_t frames) -> Vec3* {
      if (host == nullptr) return nullptr;
      const Parcel::Slot<Vec3> slot = outputs_.take<Vec3>(frames * count);
      for (std::size_t f = 0; f < frames; ++f) {
        for (std::size_t i = 0; i < count; i += kThreadEntries) {
          deliveries_.push_back({slot.host.subspan(f * count + i, std::min(kThreadEntries, count - i)),
                                 host + f * from.count + first + i});
        }
      }
      return slot.device;
    };
    const auto output = [&](const PointsOut& array) {
      return PointsOut{fetch(array.wide, from.frames),
                       array.narrow == nullptr ? nullptr : array.narrow + 3 * first};
    };
    LatticeArrays arrays{count,
                         from.frames,
                         input(from.points),
                         input(from.normals),
                         send(from.weights),
                         send(from.known),
                         fetch(from.found, 1),
                         output(from.result),
                         output(from.result_normals)};
    if (task.lattice->curved && arrays.known == nullptr) {
      if (arrays.found == nullptr) arrays.found = scratch_.take<Vec3>(count).device;
      arrays.known = arrays.found;
    }

    const fast::Grid grid =
        fast::grid_of(*task.lattice, [&](const auto& values) { return inputs_.add(values); });
    const auto tables = inputs_.take<fast::Float4>(from.frames * grid.table_size);
    const auto scales = inputs_.take<fast::TableScale>(from.frames);
    threads.for_ranges(from.frames, blocks_for(kThreadEntries, grid.table_size),
                       [&](std::size_t begin, std::size_t end) {
                         for (std::size_t f = begin; f < end; ++f) {
                           scales.host[f] = fast::fill_table(task, f, &tables.host[f * grid.table_size]);
                         }
                       });
    const auto tallies = outputs_.take<WarpTally>(from.frames == 0 ? 0 : blocks_for(count, kWarp));
    tallies_.emplace_back(tallies.host, &counts);

    const auto index = static_cast<Index>(jobs_.size());
    const std::size_t stride = from.result.narrow == nullptr ? count : from.count;
    jobs_.push_back({{grid, task.to_local, arrays, stride, tables.device, scales.device}, tallies.device});
    if (arrays.found != nullptr) embed_.add(index, jobs_.back(), 1);
    (grid.single_block && !arrays.normals ? by_stencil_ : in_blocks_).add(index, jobs_.back(), from.frames);
  }

  void start(CudaStream producer) {
    if (jobs_.empty()) return;
    const DeviceSpan<const DeviceJob> jobs = inputs_.span_of(jobs_);
    for (Launch* each : {&embed_, &by_stencil_, &in_blocks_}) each->pack(inputs_);
    inputs_.upload(stream_);
    if (jobs_[0].arrays.points.narrow != nullptr) stream_.follow(producer);
    embed_.run(embed_points, jobs, stream_);
    by_stencil_.run(deform_points<MoveByStencil>, jobs, stream_);
    in_blocks_.run(deform_points<MoveInBlocks>, jobs, stream_);
    outputs_.download(stream_);
  }

  void finish(const cpu::Threads& threads) {
    if (jobs_.empty()) return;
    stream_.wait();
    threads.for_each(deliveries_.size(), [&](std::size_t d) {
      std::copy(deliveries_[d].from.begin(), deliveries_[d].from.end(), deliveries_[d].to);
    });
    for (const auto& [warps, counts] : tallies_) {
      for (const WarpTally& warp : warps) *counts += {warp.outside, warp.failed, warp.invalid};
    }
    for (Parcel* parcel : {&inputs_, &outputs_, &scratch_}) parcel->clear();
    jobs_.clear();
    deliveries_.clear();
    tallies_.clear();
    embed_ = by_stencil_ = in_blocks_ = {};
  }

 private:
  struct Delivery {
    std::span<const Vec3> from;
    Vec3* to;
  };

  Stream stream_;
  Parcel inputs_;
  Parcel outputs_;
  Parcel scratch_;
  std::vector<DeviceJob> jobs_;
  std::vector<Delivery> deliveries_;
  std::vector<std::pair<std::span<const WarpTally>, LatticeCounts*>> tallies_;
  Launch embed_;
  Launch by_stencil_;
  Launch in_blocks_;
};

void check_device_arrays(const LatticeArrays& arrays) {
  for (const float* array :
       {arrays.points.narrow, arrays.normals.narrow, static_cast<const float*>(arrays.result.narrow),
        static_cast<const float*>(arrays.result_normals.narrow)}) {
    if (array != nullptr) check_on_device(array);
  }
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
      (*batches)[current].start(producer);
      current = 1 - current;
      (*batches)[current].finish(threads_);
    };
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      const LatticeArrays& arrays = tasks[t].arrays;
      const std::size_t staged =
          arrays.result.wide == nullptr ? 1 : (arrays.frames + 2) * (arrays.normals ? 2 : 1);
      const std::size_t most =
          std::max<std::size_t>(batch_bytes_ / (staged * sizeof(Vec3)) / kBlock, 1) * kBlock;
      for (std::size_t first = 0; first < arrays.count; first += most) {
        (*batches)[current].add(tasks[t], first, std::min(most, arrays.count - first), counts[t], threads_);
        if ((*batches)[current].bytes() > batch_bytes_ / 2) flush();
      }
    }
    flush();
    flush();
    batches_ = std::move(batches);
  }

 private:
  using Batches = std::array<Batch, 2>;

  int device_;
  std::size_t batch_bytes_;
  cpu::Threads threads_;
  std::unique_ptr<Batches> batches_;
};

}  // namespace

std::unique_ptr<LatticeEngine> lattice_engine(const Execution& execution) {
  return std::make_unique<Engine>(execution);
}

}  // namespace pliant::kernels::cuda
