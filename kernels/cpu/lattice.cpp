// Cuts lattice tasks into tiles, and shares those among threads.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "cpu/lattice_tile.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant::kernels::cpu {
namespace {

bool needs_scratch(const LatticeTask& task) {
  return task.lattice->curved && task.arrays.known == nullptr && task.arrays.found == nullptr;
}

class Engine final : public LatticeEngine {
 public:
  explicit Engine(std::size_t threads) : thread_count_(threads), threads_(threads) {}

  void run(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts,
           CudaStream /*producer*/) override {
    for (std::size_t first = 0, end = 0; first < tasks.size(); first = end) {
      for (std::size_t points = 0; end < tasks.size() && points < kMostPoints;) {
        points += tasks[end++].arrays.count;
      }
      run_some(tasks.subspan(first, end - first), counts.subspan(first, end - first));
    }
  }

  std::size_t pull(const LatticePull& pull, CudaStream /*producer*/) override {
    prepare({&pull.task, 1});
    const fast::LatticeJob& job = jobs_[0];
    const std::size_t tiles = (job.arrays.count + LatticeTile::kPoints - 1) / LatticeTile::kPoints;
    // Each share of the tiles has sums of its own, so that they repeat.
    std::vector<std::vector<Vec3>> entries(std::min(thread_count_, tiles));
    std::vector<std::size_t> invalid(entries.size());
    threads_.for_each(entries.size(), [&](std::size_t share) {
      entries[share].resize(pull.by_controls != nullptr ? tables_.size() : 0);
      for (std::size_t t = share; t < tiles; t += entries.size()) {
        check_interrupt();
        const LatticeTile tile{&job, t * LatticeTile::kPoints,
                               std::min((t + 1) * LatticeTile::kPoints, job.arrays.count)};
        invalid[share] +=
            pull_points(tile, pull, pull.by_controls != nullptr ? entries[share].data() : nullptr);
      }
    });
    for (const std::vector<Vec3>& own : entries) fast::add_to_controls(pull, own);
    return std::reduce(invalid.begin(), invalid.end());
  }

 private:
  /// In the tasks that run at once, so that scratch memory does not grow with their number.
  static constexpr std::size_t kMostPoints = std::size_t{4} << 20U;

  void run_some(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts) {
    prepare(tasks);
    std::vector<LatticeTile> to_embed;
    std::vector<LatticeTile> to_deform;
    for (const fast::LatticeJob& job : jobs_) {
      // A small mesh gets smaller tiles, so that there are some for every thread.
      const std::size_t size = LatticeTile::kPoints / (job.arrays.count < 32 * LatticeTile::kPoints ? 2 : 1);
      for (std::size_t first = 0; first < job.arrays.count; first += size) {
        const std::size_t end = std::min(first + size, job.arrays.count);
        if (job.arrays.found != nullptr) to_embed.push_back({&job, first, end});
        for (std::size_t f = 0; f < job.arrays.frames; f += LatticeTile::kFrames) {
          to_deform.push_back({&job, first, end, f, std::min(f + LatticeTile::kFrames, job.arrays.frames)});
        }
      }
    }
    std::vector<LatticeCounts> tallies(to_deform.size());
    threads_.for_each(to_embed.size(), [&](std::size_t t) { embed_points(to_embed[t]); });
    threads_.for_each(to_deform.size(), [&](std::size_t t) {
      check_interrupt();
      tallies[t] = deform_points(to_deform[t]);
    });
    for (std::size_t t = 0; t < tallies.size(); ++t) {
      if (to_deform[t].first_frame == 0) counts[to_deform[t].job - jobs_.data()] += tallies[t];
    }
  }

  void prepare(std::span<const LatticeTask> tasks) {
    struct Table {
      const LatticeTask* task;
      std::size_t frame;
      std::size_t first;
    };
    std::vector<Table> tables;
    std::size_t entries = 0;
    std::size_t scratch = 0;
    // For each task, its first scale and its first entry.
    std::vector<std::pair<std::size_t, std::size_t>> starts;
    for (const LatticeTask& task : tasks) {
      const bool shared = !starts.empty() && task.has_tables_of(tasks[starts.size() - 1]);
      starts.push_back(shared ? starts.back() : std::pair(tables.size(), entries));
      for (std::size_t f = 0; !shared && f < task.arrays.frames; ++f) {
        tables.push_back({&task, f, std::exchange(entries, entries + task.lattice->table_points.size())});
      }
      if (needs_scratch(task)) scratch += task.arrays.count;
    }
    tables_.resize(entries);
    scales_.resize(tables.size());
    parameters_.resize(scratch);
    threads_.for_each(tables.size(), [&](std::size_t t) {
      scales_[t] = fast::fill_table(*tables[t].task, tables[t].frame, &tables_[tables[t].first]);
    });

    jobs_.clear();
    Vec3* parameters = parameters_.data();
    for (const LatticeTask& task : tasks) {
      LatticeArrays arrays = task.arrays;
      if (needs_scratch(task)) arrays.found = std::exchange(parameters, parameters + arrays.count);
      if (arrays.found != nullptr) arrays.known = arrays.found;
      const auto [scale, entry] = starts[jobs_.size()];
      jobs_.push_back({fast::grid_of(*task.lattice, [](const auto& values) { return values.data(); }),
                       task.to_local, arrays, arrays.count, tables_.data() + entry, scales_.data() + scale});
    }
  }

  std::size_t thread_count_;
  Threads threads_;
  std::vector<fast::LatticeJob> jobs_;
  std::vector<fast::Float4> tables_;
  std::vector<fast::TableScale> scales_;
  std::vector<Vec3> parameters_;
};

}  // namespace

std::unique_ptr<LatticeEngine> lattice_engine(std::size_t threads) {
  return std::make_unique<Engine>(threads);
}

}  // namespace pliant::kernels::cpu
