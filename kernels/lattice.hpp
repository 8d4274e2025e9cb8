#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "lattice_tables.hpp"
#include "pliant/backend.hpp"
#include "points.hpp"

// The lattice kernels that every backend implements.

namespace pliant::kernels {

/// The arrays of one job that have an entry for each point. Results have one for each frame too.
/// Weights and parameters are on the host.
struct LatticeArrays {
  std::size_t count = 0;
  std::size_t frames = 0;
  PointsIn points{};
  PointsIn normals{};
  const double* weights = nullptr;
  /// For a curved lattice: the points' parameters if they are known, and where to put them if they are
  /// wanted.
  const Vec3* known = nullptr;
  Vec3* found = nullptr;
  PointsOut result{};
  PointsOut result_normals{};
};

struct LatticeTask {
  const LatticeTables* lattice = nullptr;
  /// From the points' space to the lattice's local coordinates; and back, for the control points' motion.
  Affine to_local;
  Mat3 to_points;
  /// Frames × control points.
  const Vec3* deformed = nullptr;
  LatticeArrays arrays;

  /// Whether the two would compile the same tables, as the poses under one final lattice do.
  [[nodiscard]] bool has_tables_of(const LatticeTask& other) const {
    return lattice == other.lattice && deformed == other.deformed && to_points == other.to_points &&
           arrays.frames == other.arrays.frames;
  }
};

/// Counted only for a task that has frames.
struct LatticeCounts {
  std::size_t outside = 0;
  std::size_t failed = 0;
  /// Points whose position, weight or normal is not finite.
  std::size_t invalid = 0;

  LatticeCounts& operator+=(const LatticeCounts& more) {
    outside += more.outside;
    failed += more.failed;
    invalid += more.invalid;
    return *this;
  }
};

/// The gradient of the sum of `cotangent` times a task's results. A curved lattice's parameters are `known`.
struct LatticePull {
  /// Its results and normals are not used.
  LatticeTask task;
  /// Frames × points.
  PointsIn cotangent{};
  /// Summed over the frames. It may be null.
  PointsOut by_points{};
  /// Frames × control points, on the host, which are added to. It may be null.
  Vec3* by_controls = nullptr;
};

class LatticeEngine {
 public:
  virtual ~LatticeEngine() = default;

  /// Adds to each task's counts. Device arrays wait for what `producer` holds.
  virtual void run(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts,
                   CudaStream producer) = 0;
  /// Returns 0 unless some point, weight or cotangent is not finite.
  virtual std::size_t pull(const LatticePull& pull, CudaStream producer) = 0;
};

namespace reference {
std::unique_ptr<LatticeEngine> lattice_engine();
}
namespace cpu {
std::unique_ptr<LatticeEngine> lattice_engine(std::size_t threads);
}
namespace cuda {
std::unique_ptr<LatticeEngine> lattice_engine(const Execution& execution);
}

}  // namespace pliant::kernels
