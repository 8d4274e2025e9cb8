// A worker is a thread with a device. Each takes its jobs from start to end, so at any moment some workers
// read, some compute and some write.

#include "batch/runner.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <future>

#include "batch/schedule.hpp"
#include "core/fail.hpp"
#include "device/backend.hpp"
#include "devices.hpp"
#include "files/folder_index.hpp"
#include "files/sequence.hpp"
#include "interrupt.hpp"
#include "jobs/run.hpp"

namespace pliant::batch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
/// After running out of device memory, a job tries again with this share of what it had.
constexpr std::size_t kShrink = 8;
/// Failures at the smallest batch that are put down to a passing shortage.
constexpr std::size_t kLastTries = 3;

/// How many jobs may wait for one launch. Each keeps a few files open.
std::size_t most_joined(std::size_t workers) {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return 1;
  return std::clamp<std::size_t>(files.rlim_cur / (8 * workers), 1, 64);
}

std::vector<int> usable_devices(const BatchOptions& options) {
  std::vector<int> ordinals;
  for (const DeviceInfo& device : kernels::cuda::devices()) {
    if (device.available && options.device.value_or(device.ordinal) == device.ordinal) {
      ordinals.push_back(device.ordinal);
    }
  }
  return ordinals;
}

bool is_gpu_lost() { return !kernels::cuda::loss().empty(); }

/// The files that exist of those that a job reads.
std::vector<std::filesystem::path> files_read_by(const Entry& entry) {
  std::vector<std::filesystem::path> files;
  for (const std::string& name : entry.reads) {
    try {
      Notes ignored;
      for (auto& file : io::expand_sequences({name}, ignored)) {
        if (io::FileStamp::of(file).size >= 0) files.push_back(std::move(file));
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the job will meet it again, and report it.
    }
  }
  return files;
}

/// Fails a job that would take a file for part of an earlier job's sequence, when that job did not write it.
std::optional<BatchResult> check_for_strays(const Entry& entry, const Resources& resources) {
  const io::FileLogScope unlogged(nullptr);
  std::optional<std::set<std::string>> read;
  for (const std::size_t need : entry.needs) {
    const Entry& writer = resources.jobs[need];
    for (const std::string& output : writer.outputs) {
      const std::optional<io::NumberedName> pattern = io::NumberedName::parse(output);
      const auto written = pattern ? resources.journal.names_written_by(writer) : std::nullopt;
      if (!pattern || !written) continue;
      for (const auto& [number, file] : pattern->existing()) {
        if (written->contains(file.filename().string())) continue;
        if (!read) {
          read.emplace();
          for (const auto& input : files_read_by(entry)) read->insert(io::identity_of(input).string());
        }
        if (!read->contains(io::identity_of(file).string())) continue;
        return failure(
            fmt::format("{}: {} did not write this file of its sequence; remove what earlier runs left",
                        file.string(), writer.label),
            jobs::kBadInput);
      }
    }
  }
  return {};
}

/// One pass over some jobs.
class Pass {
 public:
  /// Unless it is the last, a job that finds no device memory is put off, with those that need it. So is
  /// any job that needs a GPU which has been lost.
  Pass(const Resources& resources, std::span<const std::size_t> chosen, const Listener& listener,
       std::set<std::size_t>& failed, Suspects& suspects, bool last)
      : resources_(resources),
        listener_(listener),
        failed_(failed),
        suspects_(suspects),
        last_(last),
        schedule_(resources.jobs, chosen),
        cores_(thread_count({.threads = resources.options.threads})) {
    const auto any_on = [&](Backend backend) {
      return std::any_of(chosen.begin(), chosen.end(), [&](std::size_t index) {
        const std::optional<Job>& job = resources.jobs[index].job;
        return job && jobs::common_of(*job).backend == backend;
      });
    };
    if (any_on(Backend::kAuto) || any_on(Backend::kCuda)) devices_ = usable_devices(resources.options);
    workers_ = last ? 1 : std::min(std::max(cores_, devices_.size()), chosen.size());
    most_joined_ = most_joined(workers_);
  }

  /// Returns the jobs that were put off.
  std::vector<std::size_t> run() {
    Interrupt* const interrupt = InterruptScope::current();
    std::vector<std::future<void>> workers(workers_);
    for (std::size_t w = 0; w < workers_; ++w) {
      workers[w] = std::async(std::launch::async, [this, w, interrupt] {
        const InterruptScope scope(interrupt);
        const io::FolderIndexScope index(&folders_);
        try {
          Worker(*this, w).run();
        } catch (...) {
          schedule_.stop();
          throw;
        }
      });
    }
    for (const std::future<void>& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        if (interrupt != nullptr && interrupt->is_due()) schedule_.stop();
      }
    }
    for (std::future<void>& worker : workers) worker.get();
    check_interrupt();
    return {put_off_.begin(), put_off_.end()};
  }

 private:
  class Worker final : jobs::Workbench::Host {
   public:
    Worker(Pass& pass, std::size_t number)
        : pass_(pass),
          resources_(pass.resources_),
          device_(pass.devices_.empty() ? 0 : pass.devices_[number % pass.devices_.size()]),
          workbench_(resources_.plans, this) {}

    void run() {
      for (std::optional<std::size_t> job; (job = pass_.schedule_.take(job));) run_and_report(*job);
    }

   private:
    /// A job that has begun.
    struct Open {
      std::size_t job;
      /// The time that it has spent running others.
      Clock::duration nested{};
      /// What it names itself; 0 where it leaves that to the batch.
      unsigned own_threads = 0;
      /// What it had when it last chose a backend.
      std::size_t memory = 0;
    };

    bool run_another(bool any_files) override {
      if (open_.size() >= pass_.most_joined_) return false;
      const std::optional<std::size_t> job = pass_.schedule_.take_like(open_.back().job, any_files);
      if (job) run_and_report(*job);
      return job.has_value();
    }

    /// All the workers share the cores and the GPUs, so the choice is made for the whole machine.
    BackendChoice choose(const Execution& execution, const Workload& workload) override {
      BackendChoice choice{execution};
      if (execution.backend == Backend::kAuto) {
        Execution machine = execution;
        machine.threads =
            open_.back().own_threads > 0 ? open_.back().own_threads : resources_.options.threads;
        choice = choose_backend(machine, workload, resources_.jobs.size());
        choice.execution.threads = execution.threads;
      } else if (execution.backend == Backend::kCuda &&
                 (!found_devices_.contains(execution.device) || is_gpu_lost())) {
        // Asking the driver takes longer than a small job does.
        resolve_backend(execution);
        found_devices_.insert(execution.device);
      }
      if (execution.memory == 0) choice.execution.memory = memory_for(choice.execution);
      open_.back().memory = choice.execution.memory;
      return choice;
    }

    void run_and_report(std::size_t index) {
      check_interrupt();
      const Clock::time_point start = Clock::now();
      open_.push_back({index});
      std::optional<BatchResult> result = settle(index);
      const Clock::duration whole = Clock::now() - start;
      if (result) {
        result->outcome.seconds = std::chrono::duration<double>(whole - open_.back().nested).count();
      }
      open_.pop_back();
      if (!open_.empty()) open_.back().nested += whole;
      pass_.end(index, result);
    }

    /// Empty if the job is put off.
    std::optional<BatchResult> settle(std::size_t index) {
      const Entry& entry = resources_.jobs[index];
      if (!entry.job) return failure(entry.error, jobs::kBadInput);
      for (const std::size_t need : entry.needs) {
        const std::scoped_lock lock(pass_.mutex_);
        if (pass_.put_off_.contains(need)) return {};
        if (pass_.failed_.contains(need)) return orphaned(resources_.jobs[need]);
      }
      if (std::optional<BatchResult> refused = check_for_strays(entry, resources_)) return refused;
      if (std::optional<Outcome> earlier =
              resources_.options.force ? std::nullopt : resources_.journal.find(entry)) {
        return BatchResult{.status = BatchResult::Status::kSkipped, .outcome = std::move(*earlier)};
      }
      // Any other job goes on without the GPU.
      const bool needs_gpu = jobs::common_of(*entry.job).backend == Backend::kCuda;
      if (needs_gpu && is_gpu_lost()) return {};
      std::optional<BatchResult> result = attempt(entry);
      // The loss reaches a job in many forms: as its own error, a shared plan's, or a missing backend.
      if (needs_gpu && is_gpu_lost() && result && result->status == BatchResult::Status::kFailed &&
          result->exit_status != jobs::kBadInput) {
        const std::scoped_lock lock(pass_.mutex_);
        pass_.suspects_.emplace(index, *result);
        return {};
      }
      return result;
    }

    /// Empty if there is too little device memory for now.
    std::optional<BatchResult> attempt(const Entry& entry) {
      Job job = *entry.job;
      JobOptions& common = jobs::common_of(job);
      common.device = common.device.value_or(device_);
      open_.back().own_threads = common.threads;
      // The last few jobs take the cores that the others have left.
      const std::size_t rivals = std::min(pass_.workers_, pass_.schedule_.unfinished());
      if (common.threads == 0) {
        common.threads = static_cast<unsigned>(std::max<std::size_t>(pass_.cores_ / rivals, 1));
      }
      for (std::size_t retries = 0, at_smallest = 0;; ++retries) {
        try {
          BatchResult result = execute(entry, job);
          result.retries = retries;
          return result;
        } catch (const OutOfDeviceMemory& error) {
          workbench_.release_memory();
          const std::size_t memory = open_.back().memory;
          if (memory <= 1 && ++at_smallest == kLastTries) {
            if (!pass_.last_) return {};
            return failure(error.what(), jobs::kFailed);
          }
          common.memory = memory < kMebibyte ? 1 : memory / kShrink;
        }
      }
    }

    /// This worker's share of the machine.
    std::size_t memory_for(const Execution& execution) {
      const std::size_t given = resources_.options.memory;
      if (given > 0) return std::max<std::size_t>(given / pass_.workers_, 1);
      if (execution.backend != Backend::kCuda) {
        return std::max<std::size_t>(1024 / pass_.workers_, std::size_t{256} * execution.threads) * kMebibyte;
      }
      if (device_memory_ == 0) {
        const std::size_t sharers = pass_.workers_ / std::max<std::size_t>(pass_.devices_.size(), 1);
        device_memory_ = std::clamp<std::size_t>(
            kernels::cuda::free_memory(execution.device) / (2 * std::max<std::size_t>(sharers, 1)), 1,
            8192 * kMebibyte);
      }
      return device_memory_;
    }

    BatchResult execute(const Entry& entry, const Job& job) {
      io::FileLog files{.is_recorded =
                            !entry.outputs.empty() && resources_.journal.names_written_by(entry).has_value()};
      const io::FileLogScope scope(&files);
      std::string printed;
      BatchResult result;
      try {
        result.outcome =
            jobs::run(job, workbench_, {.print = [&](const std::string& text) { printed += text; }});
      } catch (const OutOfDeviceMemory&) {
        throw;
      } catch (const std::exception&) {
        const auto [message, status] = jobs::current_failure(jobs::command_of(job));
        result = failure(message, status);
        result.outcome.printed = printed;
        return result;
      }
      result.launched_with = workbench_.take_launched_with();
      try {
        resources_.journal.record(entry, files, result.outcome);
      } catch (const Error& error) {
        result.outcome.notes.emplace_back(
            fmt::format("a later run will not skip this job: {}", error.what()));
      }
      return result;
    }

    Pass& pass_;
    const Resources& resources_;
    int device_;
    jobs::Workbench workbench_;
    std::vector<Open> open_;
    std::set<int> found_devices_;
    std::size_t device_memory_ = 0;
  };

  void end(std::size_t job, const std::optional<BatchResult>& result) {
    {
      const std::scoped_lock lock(mutex_);
      if (!result) put_off_.insert(job);
      if (result && result->status == BatchResult::Status::kFailed) failed_.insert(job);
      if (result) listener_(job, *result);
    }
    schedule_.finish(job);
  }

  const Resources& resources_;
  const Listener& listener_;
  std::set<std::size_t>& failed_;
  Suspects& suspects_;
  bool last_;
  Schedule schedule_;
  std::size_t cores_;
  std::vector<int> devices_;
  std::size_t workers_ = 1;
  std::size_t most_joined_ = 1;
  io::FolderIndex folders_;
  std::mutex mutex_;
  std::set<std::size_t> put_off_;
};

}  // namespace

BatchResult failure(std::string error, jobs::ExitStatus status) {
  return {.status = BatchResult::Status::kFailed, .error = std::move(error), .exit_status = status};
}

BatchResult orphaned(const Entry& need) {
  return failure(fmt::format("it needs an output of {}, which failed", need.label), jobs::kFailed);
}

BatchResult stranded() {
  return failure(fmt::format("not run, as the GPU was lost earlier in this process ({}); run the batch "
                             "again in a new process",
                             kernels::cuda::loss()),
                 jobs::kUnavailable);
}

Suspects run_jobs(const Resources& resources, std::span<const std::size_t> chosen,
                  std::set<std::size_t> failed, const Listener& listener) {
  Suspects suspects;
  if (chosen.empty()) return suspects;
  const std::vector<std::size_t> put_off = Pass(resources, chosen, listener, failed, suspects, false).run();
  // These get the device to themselves.
  if (!put_off.empty() && !is_gpu_lost()) Pass(resources, put_off, listener, failed, suspects, true).run();
  return suspects;
}

}  // namespace pliant::batch
