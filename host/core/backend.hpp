#pragma once

#include <cstddef>
#include <memory>

#include "creatures.hpp"
#include "crowd.hpp"
#include "lattice.hpp"
#include "matching.hpp"
#include "pliant/backend.hpp"
#include "rigidity.hpp"

namespace pliant {

/// A backend with its resources settled: the one place where host code picks one.
class Device {
 public:
  /// Throws `BackendUnavailable`.
  explicit Device(const Execution& execution);

  [[nodiscard]] Backend backend() const { return execution_.backend; }
  /// The bytes that frames in flight and their scratch may take.
  [[nodiscard]] std::size_t memory() const { return execution_.memory; }
  /// For a job whose speed does not depend on the batch: the frames of this size to hold at a time.
  [[nodiscard]] std::size_t chunk_frames(std::size_t frame_bytes) const;
  /// How many batches run at once, each on a host thread.
  [[nodiscard]] std::size_t concurrency() const { return concurrency_; }

  [[nodiscard]] std::unique_ptr<kernels::RigidityEngine> upload(const kernels::SourceTables& source,
                                                                const kernels::TargetList& targets) const;

  [[nodiscard]] std::unique_ptr<kernels::LatticeEngine> lattice_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::MatchEngine> match_engine() const;
  [[nodiscard]] std::unique_ptr<kernels::CreatureEngine> creature_engine(kernels::Lake& lake) const;
  [[nodiscard]] kernels::Routes find_routes(const kernels::WeightedGraph& graph) const;
  [[nodiscard]] std::unique_ptr<kernels::CrowdEngine> crowd_engine(const kernels::CrowdTables& tables) const;

 private:
  template <class Engine, class... Args>
  Engine pick(Engine (*reference)(Args&...), Engine (*cpu)(std::size_t, Args&...),
              Engine (*cuda)(const Execution&, Args&...), Args&... args) const;

  Execution execution_;
  std::size_t concurrency_ = 1;
};

}  // namespace pliant
