#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "lattice_tables.hpp"
#include "pliant/backend.hpp"

// The lattice kernels that every backend implements.

namespace pliant::kernels {

/// Doubles on the host or (for CUDA alone) three floats each on the device. Both are null for none.
template <class Wide, class Narrow>
struct PointArray {
  Wide* wide = nullptr;
  Narrow* narrow = nullptr;

  constexpr explicit operator bool() const { return wide != nullptr || narrow != nullptr; }
  constexpr Vec3 operator[](std::size_t i) const {
    return wide != nullptr ? wide[i] : Vec3{narrow[3 * i], narrow[3 * i + 1], narrow[3 * i + 2]};
  }
  constexpr void set(std::size_t i, const Vec3& p) const {
    if (wide != nullptr) {
      wide[i] = p;
      return;
    }
    narrow[3 * i] = static_cast<float>(p.x);
    narrow[3 * i + 1] = static_cast<float>(p.y);
    narrow[3 * i + 2] = static_cast<float>(p.z);
  }
};
using PointsIn = PointArray<const Vec3, const float>;
using PointsOut = PointArray<Vec3, float>;

/// The arrays of one job that have an entry for each point. Results have one for each frame too.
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

class LatticeEngine {
 public:
  virtual ~LatticeEngine() = default;

  /// Adds to each task's counts. Device arrays wait for what `producer` holds.
  virtual void run(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts,
                   CudaStream producer) = 0;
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
