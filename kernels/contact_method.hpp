#pragma once

#include <array>

// The constants of contact's method, which docs/contact.md describes. Lengths are shares of the height.

namespace pliant::kernels::contact {

/// Each round takes one damped Gauss-Newton step. So many of them, from the second on, start by smoothing.
inline constexpr int kRounds = 14;
inline constexpr int kSmoothedRounds = 13;
/// A step after the last smoothing would bring the jerk back, so it mends only what is off by more than this.
/// And it mends only at the floor, since on the body two frames could choose different ways.
inline constexpr float kClosingSlack = 0.003F;
/// A step tries to mend at most this much, so that it stays nearly linear. Where frames are smoothed, that
/// falls for the body to the second by the last round. Two frames whose limbs found different ways out are
/// then joined, and do not pop.
inline constexpr float kLongestStep = 0.1F;
inline constexpr float kLastBodyStep = 0.025F;
/// Frames that are solved alone take short steps on the body throughout, so that like poses take like ways.
inline constexpr float kLoneStep = 0.035F;
/// In so many rounds, parts that are to touch may pass through each other on the way to their places.
inline constexpr int kPlacingRounds = 3;

/// Beside an overlap's 1, the weights of touching, of touching at the right place, of a sole's tilt, and of
/// how two hands that meet are turned.
inline constexpr float kTouchWeight = 0.3F;
inline constexpr float kPlaceWeight = 0.02F;
inline constexpr float kLevelWeight = 0.003F;
inline constexpr float kFacingWeight = 0.0003F;
/// Within this of an overlap, a step is kept from going into it.
inline constexpr float kNear = 0.004F;
/// Places that are within this of the closest share its push, so that it does not jump between them.
inline constexpr float kSoftness = 0.012F;
/// A hand of the source touches up to the first gap. It is apart from the second on, or if it is near the
/// other hand, from the third. Hands seldom come so near by chance, as they do to a hip or to a large head.
inline constexpr float kTouching = 0.012F;
inline constexpr float kApart = 0.028F;
inline constexpr float kHandsApart = 0.06F;
/// The target's balls bulge, so they come to this share of the gap between the source's.
inline constexpr float kCloser = 0.4F;
/// From about this depth on, a limb leaves a part away from its core, and on the side where the source's is.
inline constexpr float kDeep = 0.02F;
/// A source that dips under its floor by less than the first is only careless. From the second on, which is a
/// stair's step, the floor goes down with it.
inline constexpr std::array<float, 2> kSinking{0.05F, 0.1F};

/// A part is drawn to the floor only if it is about as low as the lowest: in full up to the first height
/// above that, and not from the second on. A sole may be so many times as high.
inline constexpr std::array<float, 2> kOutOfReach{0.08F, 0.2F};
inline constexpr float kSoleReach = 2.5F;
/// From about this depth on, a tail leaves the floor the way that it points at rest.
inline constexpr float kBuried = 0.07F;
/// How closely backends agree on a rig, in radians or as a share of its size. A limb that is wedged between
/// two parts magnifies the rounding of floats.
inline constexpr double kAgreement = 2e-3;
/// A miss is reported only where a part is held, or touches, by more than this share.
inline constexpr float kInFull = 0.9F;

/// A bend's axis at rest counts as much as a bend of this sine.
inline constexpr float kRestAxis = 0.25F;
/// The tangent of half the sharpest bend, 150°.
inline constexpr float kSharpest = 3.732F;
/// A hinge stiffens towards its reach, until it has this share of its ease left.
inline constexpr float kLeastEase = 0.02F;

/// A foot has a foothold only while it or the trunk is upright, by these cosines. A body that lies has none.
inline constexpr std::array<float, 2> kUpright{0.4F, 0.8F};
/// As one less a cosine. A foot keeps its own heading up to 29° from the trunk's, and takes the trunk's from
/// 57°. A heading within 14° of the rest pose's is the sway of a straight walk, and counts in full from 43°.
inline constexpr std::array<float, 2> kPivoting{0.12F, 0.46F};
inline constexpr std::array<float, 2> kSwaying{0.03F, 0.27F};

constexpr float body_step(int round, bool is_smoothed) {
  if (!is_smoothed) return kLoneStep;
  if (round >= kSmoothedRounds) return 0;
  const float left = 1 - static_cast<float>(round) / (kSmoothedRounds - 1);
  return kLastBodyStep + left * left * (kLongestStep - kLastBodyStep);
}

}  // namespace pliant::kernels::contact
