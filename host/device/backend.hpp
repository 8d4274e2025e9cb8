#pragma once

#include <cstddef>
#include <memory>

#include "blend.hpp"
#include "columns.hpp"
#include "creatures.hpp"
#include "crowd.hpp"
#include "joined.hpp"
#include "lattice.hpp"
#include "matching.hpp"
#include "playback.hpp"
#include "pliant/backend.hpp"
#include "retarget.hpp"
#include "rigidity.hpp"
#include "skin.hpp"
#include "stack.hpp"

namespace pliant {

/// The host threads that `execution` allows on this machine.
std::size_t thread_count(const Execution& execution);

/// A backend with its resources settled: the one place where host code gets a backend's kernels.
class Device {
 public:
  /// `workload` decides `Backend::kAuto`; the default is too small for a GPU. Throws `BackendUnavailable`.
  explicit Device(const Execution& execution, const Workload& workload = {});

  /// With the backend, threads and memory filled in.
  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] Backend backend() const { return execution_.backend; }
  /// The bytes that frames in flight and their scratch may take.
  [[nodiscard]] std::size_t memory() const { return execution_.memory; }
  /// For a job whose speed does not depend on the batch: the frames of this size to hold at a time.
  [[nodiscard]] std::size_t chunk_frames(std::size_t frame_bytes) const;
  /// How many batches run at once, each on a host thread.
  [[nodiscard]] std::size_t concurrency() const { return concurrency_; }
  /// Where the backend's kernels keep their points.
  [[nodiscard]] Place place() const { return backend() == Backend::kCuda ? Place::kDevice : Place::kHost; }

  /// Whether frames in this place need a move to `on_cuda()`. Throws `BackendUnavailable` if they would, and
  /// the backend was named.
  [[nodiscard]] bool must_move_for(Place place) const;
  [[nodiscard]] Execution on_cuda() const;
  /// For a second workspace that checks this one.
  [[nodiscard]] static Execution on_reference() { return {.backend = Backend::kReference}; }

  [[nodiscard]] std::unique_ptr<kernels::RigidityEngine> upload(const kernels::SourceTables& source,
                                                                const kernels::TargetList& targets) const;

  [[nodiscard]] std::unique_ptr<kernels::ColumnEngine> column_engine(
      const kernels::SystemTables& tables) const;
  void value_gradient(const kernels::ValueGradient& work) const;
  [[nodiscard]] std::unique_ptr<kernels::FactorStack> factor_stack(const kernels::StackTables& tables,
                                                                   std::size_t capacity) const;
  /// These two are null on a backend that has no need of them.
  [[nodiscard]] std::unique_ptr<kernels::ExactSolver> exact_solver(const kernels::ExactTables& tables) const;
  [[nodiscard]] std::unique_ptr<kernels::JoinedEngine> joined_engine(
      std::span<const kernels::JoinedMesh> meshes) const;
  [[nodiscard]] std::unique_ptr<kernels::LatticeEngine> lattice_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::BlendEngine> blend_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::SkinEngine> skin_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::PlaybackEngine> playback_engine(const kernels::RigTables& rig) const;
  [[nodiscard]] std::unique_ptr<kernels::RetargetEngine> retarget_engine(
      const kernels::RetargetTables& tables) const;
  [[nodiscard]] std::unique_ptr<kernels::MatchEngine> match_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::CreatureEngine> creature_engine(kernels::Lake& lake) const;
  [[nodiscard]] kernels::Routes find_routes(const kernels::WeightedGraph& graph) const;
  [[nodiscard]] std::unique_ptr<kernels::CrowdEngine> crowd_engine(const kernels::CrowdTables& tables) const;

 private:
  template <class Engine, class... Args>
  Engine pick(Engine (*reference)(Args&...), Engine (*cpu)(std::size_t, Args&...),
              Engine (*cuda)(const Execution&, Args&...), Args&... args) const;

  Execution asked_;
  Execution execution_;
  std::size_t concurrency_ = 1;
};

}  // namespace pliant
