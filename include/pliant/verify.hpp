#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/frames.hpp"

// Holding some of a job's own frames to the reference backend. See docs/gpu.md.

#pragma GCC visibility push(default)
namespace pliant {

/// How far `cpu` and `cuda` may lie from `reference`, as a share of the bounding box's diagonal.
inline constexpr double kAgreement = 1e-4;
inline constexpr double kLatticeAgreement = 1e-5;
/// For unit normals, as a distance between them.
inline constexpr double kNormalAgreement = 1e-3;

inline constexpr std::size_t kDefaultVerifiedFrames = 3;

struct Verification {
  /// The frames that were computed again, numbered through the whole job.
  std::vector<std::size_t> frames{};
  /// The furthest that a vertex in them lay from the reference's, as a share of the diagonal.
  double error = 0;
};

/// Picks some of a job's frames, and judges them as they pass through a workspace. Give the same one to each
/// of the job's calls to `apply`, in the order of the frames.
class Verifier {
 public:
  /// `count` frames, spread evenly from the first to the last of `total`. One alone is the last.
  Verifier(std::size_t count, std::size_t total);

  [[nodiscard]] const Verification& result() const { return result_; }

  /// Moves on by `frames` frames, and returns those among them that are to be checked, counted from 0.
  std::vector<std::size_t> pass(std::size_t frames);

  /// What the frames of one output are held to.
  struct Standard {
    /// For messages.
    std::string_view name{};
    /// The length that differences are shares of.
    double size = 1;
    double agreement = kAgreement;
    /// False for what is no position, and so stays out of `Verification::error`.
    bool reported = true;
  };
  /// Judges one frame of the last `pass`. Both are on the host. Throws `VerificationError` if `found` lies
  /// further from `expected` than the agreement and the rounding of its own numbers allow.
  void compare(std::size_t frame, ConstFrameView found, ConstFrameView expected, const Standard& standard);

 private:
  std::size_t count_;
  std::size_t total_;
  /// The first frame of the last pass, and of the next.
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  Verification result_;
};

/// What any workspace's `apply` takes beside its frames.
struct ApplyOptions {
  /// Work on device memory follows what this stream holds. It is complete when `apply` returns.
  CudaStream stream = nullptr;
  Verifier* verifier = nullptr;
};

}  // namespace pliant
#pragma GCC visibility pop
