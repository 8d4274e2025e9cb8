#pragma once

#include <vector>

#include "pliant/animation.hpp"
#include "pliant/correspondence.hpp"

// A face plain enough for closed forms: a bowl that looks along z, with eyes at (±0.4, 0.4) and a mouth at
// (0, −0.4).

namespace pliant::examples {

struct Mask {
  /// The skin's vertices come first.
  Mesh mesh;
  /// For each of those, its x and y before the openings were parted. z is 1 on an upper rim, −1 on a lower,
  /// and 0 elsewhere.
  std::vector<Vec3> plan;
  /// For a head, where its other parts start: the cavities, two eyeballs, an upper tooth and a lower.
  Index cavities = 0;
  Index eyeballs = 0;
  Index upper_tooth = 0;
  Index lower_tooth = 0;

  /// The skin's vertex at this place in the plan.
  [[nodiscard]] Index at(const Vec3& place) const;
};

/// 2 across, with holes for its eyes and mouth, and this many cells to a tenth.
Mask open_mask(int cells = 1);
/// Twice as wide, with eyes that are open half as far again, cavities, eyeballs and teeth.
Mask mask_head(int cells = 2);

std::vector<Marker> markers_between(const Mask& source, const Mask& target);

enum Expression { kBlink, kJawOpen, kPucker, kJawOpenAndTurned };
inline constexpr double kJawAngle = 0.12;
inline constexpr Vec3 kHinge{0, 0, -1.2};
/// How the last expression is moved from the second.
Affine head_turn();
/// An open mask's expressions, in that order. The eye at x = 0.4 blinks.
Animation expressions_of(const Mask& mask);

}  // namespace pliant::examples
