// A worker is a thread with a device. Each takes its jobs from start to end, so at any moment some workers
// read, some compute and some write.

#include "batch/runner.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <sstream>

#include "batch/schedule.hpp"
#include "core/backend.hpp"
#include "core/fail.hpp"
#include "devices.hpp"
#include "interrupt.hpp"

namespace pliant::batch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
/// After running out of device memory, a job tries again with this share of what it had.
constexpr std::size_t kShrink = 8;
/// Failures at the smallest batch that are put down to a passing shortage.
constexpr std::size_t kLastTries = 3;

/// How many jobs may wait for one launch. Each keeps a few files open.
std::size_t most_company(std::size_t workers) {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return 1;
  return std::clamp<std::size_t>(files.rlim_cur / (8 * workers), 1, 64);
}

std::vector<int> usable_devices(const cli::CommonArguments& common) {
  std::vector<int> ordinals;
  for (const DeviceInfo& device : kernels::cuda::devices()) {
    if (device.available && common.device.value_or(device.ordinal) == device.ordinal) {
      ordinals.push_back(device.ordinal);
    }
  }
  return ordinals;
}

bool is_gpu_lost() { return !kernels::cuda::loss().empty(); }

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
        cores_(
            Device({.backend = Backend::kCpu, .threads = resources.common.execution.threads}).concurrency()) {
    const bool any_cuda = std::any_of(chosen.begin(), chosen.end(), [&](std::size_t job) {
      const Backend backend = resources.jobs[job].invocation.common.execution.backend;
      return backend == Backend::kAuto || backend == Backend::kCuda;
    });
    if (any_cuda) devices_ = usable_devices(resources.common);
    workers_ = last ? 1 : std::min(std::max(cores_, devices_.size()), chosen.size());
    most_company_ = most_company(workers_);
  }

  /// Returns the jobs that were put off.
  std::vector<std::size_t> run() {
    Interrupt* const interrupt = InterruptScope::current();
    std::vector<std::future<void>> workers(workers_);
    for (std::size_t w = 0; w < workers_; ++w) {
      workers[w] = std::async(std::launch::async, [this, w, interrupt] {
        const InterruptScope scope(interrupt);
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
  class Worker {
   public:
    Worker(Pass& pass, std::size_t number)
        : pass_(pass),
          resources_(pass.resources_),
          device_(pass.devices_.empty() ? 0 : pass.devices_[number % pass.devices_.size()]),
          workbench_(resources_.plans, [this] { return run_another(); }) {}

    void run() {
      for (std::optional<std::size_t> job; (job = pass_.schedule_.take(job));) attend(*job);
    }

   private:
    bool run_another() {
      if (open_.size() >= pass_.most_company_) return false;
      const std::optional<std::size_t> job = pass_.schedule_.take_like(open_.back().job);
      if (job) attend(*job);
      return job.has_value();
    }

    void attend(std::size_t index) {
      check_interrupt();
      const Clock::time_point start = Clock::now();
      open_.push_back({index});
      std::optional<Outcome> outcome = settle(index);
      const Clock::duration whole = Clock::now() - start;
      if (outcome) outcome->seconds = std::chrono::duration<double>(whole - open_.back().nested).count();
      open_.pop_back();
      if (!open_.empty()) open_.back().nested += whole;
      pass_.end(index, outcome);
    }

    /// Empty if the job is put off.
    std::optional<Outcome> settle(std::size_t index) {
      const Job& job = resources_.jobs[index];
      if (!job.error.empty()) return Outcome::failed(job.error, cli::kBadInput);
      for (const std::size_t need : job.needs) {
        const std::scoped_lock lock(pass_.mutex_);
        if (pass_.put_off_.contains(need)) return {};
        if (pass_.failed_.contains(need)) return orphaned(resources_.jobs[need]);
      }
      if (std::optional<Outcome> earlier = resources_.force ? std::nullopt : resources_.journal.find(job)) {
        earlier->outputs = job.invocation.outputs;
        return earlier;
      }
      const Backend backend = job.invocation.common.execution.backend;
      const bool lost_before = is_gpu_lost();
      if (lost_before && backend == Backend::kCuda) return {};
      std::optional<Outcome> outcome = attempt(job);
      // The loss reaches a job in many forms: as its own error, a shared plan's, or a missing backend.
      const bool exposed = !lost_before && (backend == Backend::kCuda || backend == Backend::kAuto);
      if (exposed && is_gpu_lost() && outcome && outcome->status == Outcome::Status::kFailed &&
          outcome->exit_status != cli::kBadInput) {
        const std::scoped_lock lock(pass_.mutex_);
        pass_.suspects_.emplace(index, *outcome);
        return {};
      }
      return outcome;
    }

    /// Empty if there is too little device memory for now.
    std::optional<Outcome> attempt(const Job& job) {
      std::size_t memory = 0;
      for (std::size_t retries = 0, at_smallest = 0;; ++retries) {
        try {
          cli::CommonArguments common = job.invocation.common;
          common.execution = execution_for(common);
          memory = common.execution.memory = retries == 0 ? common.execution.memory : memory;
          Outcome outcome = carry_out(job, common);
          outcome.retries = retries;
          return outcome;
        } catch (const OutOfDeviceMemory& error) {
          workbench_.release_memory();
          if (memory <= 1 && ++at_smallest == kLastTries) {
            if (!pass_.last_) return {};
            return Outcome::failed(error.what(), cli::kFailed);
          }
          memory = memory < kMebibyte ? 1 : memory / kShrink;
        } catch (const std::exception&) {
          const cli::Failure failure = cli::current_failure();
          return Outcome::failed(failure.message, failure.status);
        }
      }
    }

    /// The job's own choices, and for the rest this worker's share of the machine.
    Execution execution_for(const cli::CommonArguments& common) {
      Execution execution = common.execution;
      execution.device = common.device.value_or(device_);
      // Asking the driver takes longer than a small job does.
      const std::pair asked(execution.backend, execution.device);
      if (!backends_.contains(asked) || is_gpu_lost()) backends_[asked] = resolve_backend(execution);
      execution.backend = backends_[asked];
      // The last few jobs take the cores that the others have left.
      const std::size_t rivals = std::min(pass_.workers_, pass_.schedule_.unfinished());
      if (execution.threads == 0) {
        execution.threads = static_cast<unsigned>(std::max<std::size_t>(pass_.cores_ / rivals, 1));
      }
      if (execution.memory == 0) execution.memory = memory_for(execution);
      return execution;
    }

    std::size_t memory_for(const Execution& execution) {
      const std::size_t given = resources_.common.execution.memory;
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

    Outcome carry_out(const Job& job, const cli::CommonArguments& common) {
      const cli::Invocation& invocation = job.invocation;
      io::FileLog files{.tag = invocation.outputs.empty() ? ""
                                                          : resources_.journal.tag_of(invocation.outputs[0])};
      const io::FileLogScope scope(&files);
      std::ostringstream printed;
      std::ostringstream unheard;
      cli::Context context(common, invocation.name, {printed, unheard}, workbench_);
      try {
        invocation.action(context);
      } catch (const OutOfDeviceMemory&) {
        throw;
      } catch (const Error&) {
        const cli::Failure failure = cli::current_failure();
        Outcome outcome = Outcome::failed(failure.message, failure.status);
        outcome.printed = printed.str();
        return outcome;
      }
      context.commit_report();
      const Execution& execution = common.execution;
      Outcome outcome{.outputs = invocation.outputs,
                      .notes = context.notes(),
                      .printed = printed.str(),
                      .backend = std::string(to_string(execution.backend)),
                      .company = workbench_.take_company()};
      if (execution.backend == Backend::kCuda) outcome.backend += fmt::format(":{}", execution.device);
      try {
        resources_.journal.record(job, files, outcome);
      } catch (const Error& error) {
        outcome.notes.push_back(fmt::format("a later run will not skip this job: {}", error.what()));
      }
      return outcome;
    }

    /// A job that has begun, and the time that it has spent running others.
    struct Open {
      std::size_t job;
      Clock::duration nested{};
    };

    Pass& pass_;
    const Resources& resources_;
    int device_;
    cli::Workbench workbench_;
    std::vector<Open> open_;
    std::map<std::pair<Backend, int>, Backend> backends_;
    std::size_t device_memory_ = 0;
  };

  void end(std::size_t job, const std::optional<Outcome>& outcome) {
    {
      const std::scoped_lock lock(mutex_);
      if (!outcome) put_off_.insert(job);
      if (outcome && outcome->status == Outcome::Status::kFailed) failed_.insert(job);
      if (outcome) listener_(job, *outcome);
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
  std::size_t most_company_ = 1;
  std::mutex mutex_;

  std::set<std::size_t> put_off_;
};

}  // namespace

Outcome orphaned(const Job& need) {
  return Outcome::failed(fmt::format("it needs an output of {}, which failed", need.label()), cli::kFailed);
}

Outcome stranded() {
  return Outcome::failed(
      fmt::format("not run, as the GPU was lost earlier in this process ({}); run the batch "
                  "again in a new process",
                  kernels::cuda::loss()),
      cli::kUnavailable);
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
