#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <future>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <thread>

#include "files/output_file.hpp"
#include "jobs/cache_folder.hpp"
#include "jobs/digest.hpp"
#include "jobs/json.hpp"
#include "jobs/options.hpp"
#include "jobs/stages.hpp"
#include "jobs/workbench.hpp"
#include "pliant/io.hpp"
#include "pliant/session.hpp"
#include "pliant/stream.hpp"

namespace pliant::jobs {

/// What a running job talks to. It gathers the outcome, and the report if one was asked for.
class Context {
 public:
  /// Opens the report, so that a bad path fails before the work.
  Context(std::string_view command, JobOptions options, Workbench& workbench, const Observer& observer);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] const JobOptions& options() const { return options_; }
  [[nodiscard]] Workbench& workbench() const { return workbench_; }
  [[nodiscard]] double seconds() const;

  /// Refuses an output that would replace an input or another output. Later calls add the files that inputs
  /// name. The file layer refuses those too, but only once it has met both files.
  void protect(const Strings& inputs, const Strings& outputs = {});
  /// Holds the files that an output with `{shape}` turned out to stand for to the same rules.
  void protect_shapes(const std::string& output, const Strings& names);

  /// These are read or made once for all of a session's jobs. `bytes` is a guess at the plan's size.
  [[nodiscard]] std::shared_ptr<const Mesh> mesh(const std::string& path) const;
  /// Starts on a mesh that will be asked for, if the job has a thread to spare. Any error comes then.
  [[nodiscard]] std::future<void> read_ahead(const std::string& path) const;
  /// Starts on the context of a GPU that was named, in the same way.
  [[nodiscard]] std::future<void> start_gpu_ahead() const;
  template <class Make>
  auto plan(const std::string& key, std::size_t bytes, const Make& make) const {
    return workbench_.plans().get(key, make, [bytes](const auto&) { return bytes; });
  }

  /// From now on, `recalled` looks in this folder, unless its name is empty.
  void use_cache_folder(const std::string& folder);
  [[nodiscard]] bool has_cache_folder() const { return cache_.has_value(); }
  /// Returns what `make` does, or what it did in an earlier run. `file` is what that is about.
  template <class Make, class Value = std::invoke_result_t<Make>>
  Value recalled(const Digest& digest, const std::string& file, const Make& make) {
    if (!cache_) return make();
    std::optional<Value> value = stage({"recall", file}, [&] { return cache_->find<Value>(digest.text()); });
    if (!value) note(cache_->keep(digest.text(), value.emplace(make())));
    return std::move(*value);
  }
  /// Both `plan` and `recalled`.
  template <class Make>
  auto kept(const Digest& digest, const std::string& file, std::size_t bytes, const Make& make) {
    return plan(digest.text() + cache_name_, bytes, [&] { return recalled(digest, file, make); });
  }

  /// Returns what `work` does, and reports its seconds.
  template <class Work>
  auto stage(const Stages::Name& name, const Work& work) const {
    announce(name);
    return stages_.time(name, work);
  }
  /// Does several things on the job's threads. `work` may ask for meshes and plans, time stages, write files,
  /// take notes, describe and say what it committed and wrote. What it says comes out afterwards, in order.
  void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work);

  /// Where work of this size is to run. The outcome names the last backend that was chosen.
  const Execution& choose(const Workload& workload);
  [[nodiscard]] const Execution& execution() const { return execution_; }
  /// For work whose backend something else has chosen.
  void ran_on(Backend backend);
  /// For the key of a workspace on the backend that was last chosen.
  [[nodiscard]] std::string execution_key() const;
  /// For a run of this many frames; null unless the job is to be verified.
  Verifier* verifier(std::size_t frames);

  /// Runs a flow on the chosen backend, in the session's memory and with progress. `threads` may be fewer
  /// than the job's.
  void stream(Flow flow, std::optional<unsigned> threads = {});
  /// Streams all the frames of a job that reads none and has one output.
  void stream(AnimationWriter& writer, std::size_t frames, std::size_t chunk_frames,
              const std::function<void(std::size_t first, FrameView frames)>& compute);
  /// The rate and first number that outputs get; `fps` stands where the user gave none.
  [[nodiscard]] WriteOptions write_options(double fps = kDefaultFps) const;
  /// Publishes the output `path`, with its notes, and says and reports the error of a compact one.
  void commit(AnimationWriter& writer, const std::string& path);
  /// The same for an output that has been published.
  void committed(Notes notes, const std::optional<Compaction>& compaction, const std::string& path);

  void say(std::string_view summary) const;
  /// Says it only to a user who asked for every step.
  void describe(std::string_view step) const;
  void print(const std::string& text);
  void note(const Notes& notes);
  void progress(std::size_t done, std::size_t total) const;
  /// Says what was written and on which backend, and reports it. `how` may add to the backend.
  void wrote(const std::string& path, std::size_t frames, std::string_view of, std::string_view how = {});

  [[nodiscard]] Outcome& outcome() { return outcome_; }
  [[nodiscard]] bool reporting() const { return report_file_ != nullptr; }
  /// Frames go straight to the file, so that memory does not grow with them.
  void report_frame(const Json& solve);
  void report(const std::string& key, Json value);
  /// Writes the report.
  Outcome finish();

 private:
  /// The observer hears only from the thread that runs the job.
  [[nodiscard]] bool is_own_thread() const { return std::this_thread::get_id() == thread_; }
  void announce(const Stages::Name& stage) const;
  void sum_up_verifiers();

  JobOptions options_;
  Workbench& workbench_;
  const Observer& observer_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::thread::id thread_ = std::this_thread::get_id();
  std::optional<CacheFolder> cache_;
  std::string cache_name_;
  Execution execution_;
  std::set<std::string> inputs_;
  Strings outputs_;
  std::deque<Verifier> verifiers_;
  Outcome outcome_;
  std::unique_ptr<io::OutputFile> report_file_;
  Json report_;
  mutable Stages stages_;
  std::size_t reported_frames_ = 0;
};

}  // namespace pliant::jobs
