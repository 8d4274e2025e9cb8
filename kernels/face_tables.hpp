#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pliant/geometry.hpp"

// What *settles* a face once it has been solved for; docs/faces.md gives the reasons. Everything is in the
// user's units.
//
// Three rigid *bones* are fitted to each pose of the source. Each vertex of the target then keeps some share
// of its solved motion, and takes the rest from a bone.

namespace pliant::kernels {

struct FaceTables {
  /// The *base* is the part of the source that the rest of the target is attached to. For a mask it is the
  /// skull.
  enum Bone : std::uint8_t { kBase, kSkull, kJaw, kBones };
  static constexpr Index kSamples = 64;
  static constexpr std::uint8_t kNoBall = 255;

  /// A vertex of the source on a bone, and its counterpart.
  struct Sample {
    Index source = 0;
    Index target = 0;
  };

  struct Vertex {
    /// The skin moves from the base by at most the sum of `reach` times the motion of these cells. A cell's
    /// motion is the furthest that any of its vertices moves from the base, less the noise.
    std::array<std::uint16_t, 4> cells{};
    std::array<float, 4> reach{};
    /// The vertex takes this share of the skin's motion. The rest is from `bone`, blended with the jaw.
    float follow = 1;
    float jaw = 0;
    /// It stays this far from the centre of a ball, which moves with the skull blended with the jaw.
    float clearance = 0;
    Bone bone = kBase;
    std::uint8_t ball = kNoBall;
  };

  /// `kSamples` for each bone.
  std::vector<Sample> samples;
  /// The source's vertices, cell by cell. Without cells, the skin's motion has no bound.
  std::vector<Index> cell_offsets{0};
  std::vector<Index> cell_vertices;
  std::vector<Vec3> balls;
  /// One for each vertex of the target; none if the target is not a face.
  std::vector<Vertex> vertices;
  /// Where the target's front teeth are.
  Vec3 teeth;
  Similarity alignment;
  /// The diagonal of the source's skin.
  double size = 1;

  [[nodiscard]] Index cell_count() const { return static_cast<Index>(cell_offsets.size() - 1); }
};

/// Motion of less than this share of the size is the rounding of a file.
inline constexpr double kFaceNoise = 2e-5;
/// A bone has not moved if this many of its samples have not.
inline constexpr double kUnmovedSamples = FaceTables::kSamples / 4.0;
/// Otherwise it is fitted this many times. Each fit weighs a sample by (1 + (r ÷ σ)²)⁻², for its distance r
/// from the last. σ starts at a share of the size and halves, but stays above a share of the mean r.
inline constexpr int kBoneFits = 8;
inline constexpr double kFirstSpread = 0.1;
inline constexpr double kLeastSpread = 0.3;
/// Skin that slides over the chin, as in a pucker, moves no teeth. The jaw counts as closed until it moves
/// them this many times its mean r plus this share of the size, and counts in full from twice that.
inline constexpr double kSliding = 2.5;
inline constexpr double kLeastParting = 3e-3;

}  // namespace pliant::kernels
