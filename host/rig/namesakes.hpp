#pragma once

#include <string>
#include <vector>

#include "rig/name_match.hpp"

namespace pliant::rig {

/// Carries clips between two files of one rig, whose joints and blendshapes have the same names. Exporters
/// change a rig's units, its axes and those of each joint.
///
/// It reads neither asset's mesh nor clips. Both have to outlive it.
class Namesakes {
 public:
  /// Throws `InputError` if too few names agree.
  Namesakes(const Asset& character, const Asset& motion);

  /// One of the motion's clips, for the character. It is exact at its keys, and at the frames of `fps`, which
  /// is by default its own rate.
  [[nodiscard]] Clip carry(const Clip& clip, Notes& notes, std::optional<double> fps = {}) const;

 private:
  /// One of the character's bones that the motion has too.
  struct Pair {
    Index own = 0;
    Index other = 0;
    /// The pair of the nearest such bone above it, or `kNoIndex`.
    Index above = kNoIndex;
    /// From the character's bone's space to the motion's bone's.
    Mat3 axes{};
  };

  void stand_upright();
  [[nodiscard]] std::optional<double> ratio_of_legs() const;
  void compare_sizes();
  void find_axes();
  /// From the pair above to this one, at rest and in the character's coordinates.
  [[nodiscard]] Vec3 own_bone(const Pair& pair) const;
  [[nodiscard]] Vec3 other_bone(const Pair& pair) const;
  [[nodiscard]] std::vector<char> find_sliding(const Clip& clip) const;
  void carry_bones(const Clip& clip, std::span<const double> times, Clip& result) const;

  const Asset& character_;
  const Asset& motion_;
  /// From the motion's coordinates to the character's.
  Affine conversion_;
  std::vector<Affine> own_rest_;
  std::vector<Affine> other_rest_;
  NameMatch match_;
  /// Parents first.
  std::vector<Pair> pairs_;
  /// Whether the two have the same proportions, so that a bone's place means the same in both.
  bool is_congruent_ = true;
};

}  // namespace pliant::rig
