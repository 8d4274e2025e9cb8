#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "shared/floats.hpp"
#include "skin.hpp"

// A skin's tables and frames as floats, for the CPU and CUDA. Frames vary fastest: each coordinate of a
// vertex, and each of a pose's twelve numbers, is a row of `stride` floats that ends in zeros.

namespace pliant::kernels::fast {

inline constexpr std::size_t kPoseRows = 12;
/// The products of each two candidates' misses.
inline constexpr std::size_t kProducts = kCandidates * (kCandidates + 1) / 2;

struct SkinTables {
  /// A bone's terms are summed in runs of this many, which share out the work and keep the rounding small.
  static constexpr Index kRunTerms = 256;

  struct Term {
    Index vertex;
    float share;
    Float3 arm;
  };
  struct Run {
    Index first_term;
    Index end_term;
  };
  struct Link {
    Index bone;
    float share;
    Float3 own;
    Float3 other;
    std::array<Float3, 3> spread;
  };
  struct Bone {
    float damping;
    Index first_run;
    Index end_run;
    Index first_link;
    Index end_link;
  };

  explicit SkinTables(const PoseTables& tables);

  std::vector<Bone> bones;
  std::vector<Run> runs;
  std::vector<Term> terms;
  std::vector<Link> links;
};

/// What the kernels for poses work on, wherever it lies.
struct PoseBatch {
  const SkinTables::Bone* bones;
  const SkinTables::Run* runs;
  const SkinTables::Term* terms;
  const SkinTables::Link* links;
  std::size_t stride;
  const float* points;
  /// A pose's rows for each run. A bone's first run ends up with the sum of them all.
  float* pulls;
  float* poses;
};

/// What the kernel that measures a skin works on.
struct MissBatch {
  /// Vertices are measured in runs of this many.
  static constexpr std::size_t kRun = 128;

  const Index* starts;
  const SkinTerms::Term* terms;
  std::size_t vertices;
  std::size_t stride;
  const float* points;
  const float* poses;
  /// For each run, a row of sums and one of the largest.
  float* results;

  [[nodiscard]] constexpr std::size_t runs() const { return (vertices + kRun - 1) / kRun; }
};

/// Sums up the runs of `MissBatch::results`.
void join_misses(std::span<const float> results, std::size_t stride, std::span<SkinMiss> misses);

/// Turns vertices from `first` up to `end` of frames × vertices points into rows.
void pack_points(std::span<const Vec3> points, std::size_t frames, std::size_t first, std::size_t end,
                 std::size_t stride, float* rows);
/// With `bones`, each pose is taken about its bone's centre.
void pack_poses(std::span<const Affine> poses, std::size_t frames, std::span<const PoseTables::Bone> bones,
                std::size_t stride, std::span<float> rows);
void unpack_poses(std::span<const float> rows, std::size_t stride, const PoseTables& tables,
                  std::span<Affine> poses);

}  // namespace pliant::kernels::fast
