#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pliant/arap.hpp"

// Different meshes in one call. See docs/research.md.

#pragma GCC visibility push(default)
namespace pliant {

struct JoinedOptions {
  /// Frames on a device wait for what this holds.
  CudaStream stream = nullptr;
  /// Whether each of a plan's frames starts from the one before. By default, if its handles
  /// `need_warm_start`.
  std::optional<bool> chain{};
};

/// A backend's tables and scratch memory for plans that need have nothing in common. Each gets the result
/// that it would get alone. A GPU solves all the small ones in one launch, and a CPU's threads share them
/// out. One thread uses it at a time.
class JoinedWorkspace {
 public:
  explicit JoinedWorkspace(std::span<const Arap> plans, const Execution& execution = {});
  explicit JoinedWorkspace(std::span<const Transfer> plans, const Execution& execution = {});
  JoinedWorkspace(JoinedWorkspace&&) noexcept;
  JoinedWorkspace& operator=(JoinedWorkspace&&) noexcept;
  ~JoinedWorkspace();

  /// With the backend in use. Under `Backend::kAuto` that changes to CUDA at the first frames on a device.
  [[nodiscard]] const Execution& execution() const;

  /// Each list has an entry for each plan, with any number of frames. An input is the positions of an
  /// `Arap`'s handles, or a `Transfer`'s poses. Only transfers take `handles`, which may be empty.
  std::vector<SolveReport> apply(std::span<const ConstFrameView> inputs, std::span<const FrameView> outputs,
                                 std::span<const Animation> handles = {}, const JoinedOptions& options = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Of one call, from those of its plans.
[[nodiscard]] Workload joined_workload(std::span<const Workload> each);

/// Several `Arap`s, which are applied together.
class Araps {
 public:
  explicit Araps(std::vector<Arap> plans) : plans_(std::move(plans)) {}

  /// What `Arap::apply` gives for each plan and its handles' positions.
  [[nodiscard]] std::vector<Animation> apply(std::span<const Animation> handles,
                                             const Execution& execution = {}) const;

 private:
  std::vector<Arap> plans_;
};

}  // namespace pliant
#pragma GCC visibility pop
