#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pliant/geometry.hpp"

// What *settles* a face; docs/faces.md gives the reasons. Everything is in the user's units.
//
// Rigid *bones* are fitted to each pose of the source. A vertex of the target goes with a blend of them, and
// adds its *own* motion: what its place on the source does beyond those bones. Lids then make up what they
// lack.

namespace pliant::kernels {

struct FaceTables {
  /// The *base* is the part of the source that the rest of the target is attached to. For a mask it is the
  /// skull.
  enum Bone : std::uint8_t { kBase, kSkull, kJaw, kFirstEye, kBones = kFirstEye + 2 };
  static constexpr Index kSamples = 64;
  static constexpr Index kStations = 17;
  static constexpr Index kLifts = 4;
  static constexpr std::uint8_t kNoEye = 2;

  /// A vertex of the source on a bone, and its counterpart.
  struct Sample {
    Index source = 0;
    Index target = 0;
  };

  /// A vertex of the source, and how much of the jaw's motion it has.
  struct Term {
    Index vertex = 0;
    float weight = 0;
    float jaw = 0;
  };
  /// A range of terms, whose sum it is.
  using Place = std::array<Index, 2>;

  struct Skin {
    Place place{};
    /// Its own motion is that of its place, times these: along the line through the eyes, and across that.
    float sideways = 0;
    float otherwise = 0;
    /// Its share of the skull's motion beyond the base's, and of the jaw's beyond the skull's.
    float skull = 0;
    float jaw = 0;
    /// So much of its own motion is that of the solved frame instead.
    float solved = 0;
    /// How far it may go towards the middle of the teeth.
    float room = 1e30F;
  };

  struct Vertex {
    Skin skin{};
    /// The eye that it is of, or near to.
    std::uint8_t eye = kNoEye;
    bool is_eyeball = false;
    /// Where along that eye it lies, and its shares of the motions of the upper lid and the lower.
    float station = 0;
    std::array<float, 2> lids{};
    /// How far forward it has to go to clear the eye, when its lid has come 1, 2, … times `kLiftStep` of the
    /// way.
    std::array<float, kLifts> lifts{};
  };

  /// One place along an eye. Each pair is for the upper lid and the lower.
  struct Station {
    std::array<Place, 2> theirs{};
    std::array<Skin, 2> own{};
    /// The target's vertices that are nearest.
    std::array<Index, 2> vertices{};
    float their_gap = 0;
    float gap = 0;
    /// How far forward the upper lid is of the lower, over their gap.
    float slope = 0;
  };

  struct Eye {
    std::array<Station, kStations> stations{};
    /// What its eyeball turns about.
    Vec3 centre{};
    /// The more this is, the more alike are the shares that a lid closes by along its length.
    double evenness = 0;
    /// The share of their gap by which shut lids overlap.
    double overlap = 0;
    bool has_lids = false;
  };

  struct Head {
    Similarity alignment{};
    /// The target's. Its rows go along the line through the eyes, up, and forward.
    Mat3 axes{};
    /// Where its front teeth are, and the middle of their arch.
    Vec3 teeth{};
    Vec3 arch{};
    /// The diagonal of the source's skin.
    double size = 1;
    /// Whether handles have placed the solved frame, which then only has its lids mended.
    bool is_held = false;
  };

  /// `kSamples` for each bone.
  std::vector<Sample> samples;
  std::vector<Term> terms;
  /// Two.
  std::vector<Eye> eyes;
  /// One for each vertex of the target; none if the target is not a face.
  std::vector<Vertex> vertices;
  Head head;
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
/// An eye of the source that has closed by the first share is taken to be shutting, and by the second shut.
inline constexpr double kShutting = 0.6;
inline constexpr double kShut = 0.85;
inline constexpr double kLiftStep = 0.28;

}  // namespace pliant::kernels
