#pragma once

// See docs/contact.md.

namespace pliant {

/// What contact could not mend in one frame. Each is the worst of its kind, as a share of the target's
/// height.
struct Unresolved {
  /// How far a part is under the floor, or a foot over it while the source's stands.
  float floor = 0;
  /// How deep a limb is in the body.
  float overlap = 0;
  /// How far a hand is from what the source's touches.
  float gap = 0;

  friend bool operator==(const Unresolved&, const Unresolved&) = default;
};

}  // namespace pliant
