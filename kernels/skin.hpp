#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/geometry.hpp"
#include "points.hpp"

// The two halves of fitting a skin to frames (Le and Deng 2012): the bones' poses for given weights, and the
// weights for given poses. Points are centred, and scaled to a diagonal of 1.

namespace pliant::kernels {

/// The squared distance from skinned vertices to a frame's, as a quadratic in the bones' poses.
///
/// A bone takes p to R (p − centre) + t. With the others held, its best t is the sum of `share` × vertex over
/// its terms, less that of R′ `other` + `share` t′ over its links. Its best R is the rotation nearest to the
/// sum of vertex ⊗ `arm`, less that of R′ `spread` + t′ ⊗ `own`, plus `damping` × the R that it had.
struct PoseTables {
  struct Term {
    Index vertex = 0;
    double share = 0;
    Vec3 arm{};
  };
  /// To a bone that shares vertices with this one, or a joint.
  struct Link {
    Index bone = 0;
    double share = 0;
    Vec3 own{};
    Vec3 other{};
    Mat3 spread{};
  };
  struct Bone {
    Vec3 centre{};
    double damping = 0;
    Index first_term = 0;
    Index end_term = 0;
    Index first_link = 0;
    Index end_link = 0;
  };

  std::vector<Bone> bones;
  std::vector<Term> terms;
  std::vector<Link> links;
  /// The bones that move, in the order of a sweep. It runs through groups, none of which has a link inside.
  std::vector<Index> order;
  std::vector<Index> group_ends;
};

/// A vertex chooses its bones from this many, and keeps this many.
inline constexpr std::size_t kCandidates = 6;
inline constexpr std::size_t kInfluences = 4;
/// Passes over all pairs of candidates, before the weakest are dropped and again after.
inline constexpr int kWeightSweeps = 4;

/// One vertex's weights. They minimise its squared distance from its frames, plus the smoothing times their
/// own from `prior`, by trading weight between two bones at a time.
struct WeightTask {
  Vec3 rest{};
  /// The first `count` are in use.
  std::array<Index, kCandidates> bones{};
  Index count = 0;
  /// Where to start, and the result. None is negative, and they add up to 1.
  std::array<float, kCandidates> weights{};
  std::array<float, kCandidates> prior{};
  /// The squared distance that is left, summed over the frames.
  float misfit = 0;
};

/// A skinned vertex is the sum of R `arm` + `weight` t over its terms, for the poses p → R p + t.
struct SkinTerms {
  struct Term {
    Index bone = 0;
    float weight = 0;
    std::array<float, 3> arm{};
  };

  std::vector<Index> starts{0};
  std::vector<Term> terms;
};

/// Of the squared distances from a frame's vertices.
struct SkinMiss {
  double sum = 0;
  double largest = 0;
};

/// Poses are frames × bones.
class SkinEngine {
 public:
  virtual ~SkinEngine() = default;

  /// Keeps frames × vertices points, for the calls that follow.
  virtual void load(std::span<const Vec3> points, std::size_t frames) = 0;
  /// The same for frames that are computed where the engine is. `fill` writes them into the memory that it
  /// is given, and they are complete when it returns. Each is then taken about its first vertex, which goes
  /// into `origins`, and divided by `size`.
  virtual void generate(std::size_t vertices, const std::function<void(FrameView)>& fill, double size,
                        std::span<Vec3> origins) = 0;
  /// How far the skin is from each frame.
  virtual void measure(const SkinTerms& skin, std::span<const Affine> poses, std::span<SkinMiss> misses) = 0;
  /// Improves each frame's poses, whatever the other frames are.
  virtual void fit_poses(const PoseTables& tables, int sweeps, std::span<Affine> poses) = 0;
  /// There is a task for each vertex. `smoothing` is above 0.
  virtual void fit_weights(std::span<const Affine> poses, double smoothing, std::span<WeightTask> tasks) = 0;
};

namespace reference {
std::unique_ptr<SkinEngine> skin_engine();
}
namespace cpu {
std::unique_ptr<SkinEngine> skin_engine(std::size_t threads);
}
namespace cuda {
std::unique_ptr<SkinEngine> skin_engine(const Execution& execution);
}

}  // namespace pliant::kernels
