#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pliant/jobs.hpp"
#include "pliant/verify.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// All that a job has to say once it has succeeded.
struct Outcome {
  /// Whatever was done unasked, dropped or doubtful. Show the user those that are warnings.
  Notes notes{};
  /// What `info` and `route` print.
  std::string printed{};

  /// Where it computed, never `kAuto`; and the CUDA device, if it was that.
  Backend backend = Backend::kCpu;
  int device = 0;
  std::size_t frames = 0;
  /// False if the solve of some frame did not converge.
  bool converged = true;
  /// Set if the job asked for it.
  std::optional<Verification> verification{};

  /// With the files that other files name, and each file of a sequence.
  std::vector<std::filesystem::path> read{};
  std::vector<std::filesystem::path> written{};
  double seconds = 0;
  /// For each compact GLB, in the order written.
  std::vector<Compaction> compactions{};
};

/// Hears of a job while it runs, on the thread that runs it. Any member may be empty.
struct Observer {
  /// A summary of what was written, or a warning.
  std::function<void(const std::string& line)> say{};
  /// A piece of `Outcome::printed`.
  std::function<void(const std::string& text)> print{};
  std::function<void(std::size_t done, std::size_t total)> progress{};
  /// What merely describes the work: a remark, or a summary of one of its steps.
  std::function<void(const std::string& line)> describe{};
  /// A stage is starting, named as in a report; `file` is what it is about, or empty. Stages that other
  /// threads run meanwhile are not announced.
  std::function<void(const std::string& name, const std::string& file)> stage{};
};

/// Bytes for the meshes and plans that jobs share.
inline constexpr std::size_t kDefaultCache = std::size_t{4} << 30U;

/// Runs jobs, and keeps their meshes, plans and memory for the next. A file that has changed is read again.
/// One thread uses it at a time.
class Session {
 public:
  explicit Session(std::size_t cache = kDefaultCache);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Throws an `Error` if the job fails, which leaves any earlier outputs whole.
  Outcome run(const Job& job, const Observer& observer = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant
#pragma GCC visibility pop
