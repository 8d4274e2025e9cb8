#pragma once

#include <span>
#include <vector>

#include "core/rotation.hpp"
#include "pliant/rigidity.hpp"

namespace pliant::rigidity {

/// Follows handles through consecutive frames, and sees whether some turn against others by nearly half a
/// turn or more. Positions cannot tell 200° from −160°, so from there on only the frame before says which is
/// meant.
class Winding {
 public:
  /// `handles` are vertices of `mesh_at_rest`.
  Winding(std::span<const Vec3> mesh_at_rest, std::span<const Index> handles);

  /// Takes the handles' positions in the next frames.
  void follow(const Animation& positions);
  [[nodiscard]] bool is_wound() const { return is_wound_; }

 private:
  /// Neighbouring handles, enough to show a rotation.
  struct Grip {
    std::vector<Index> handles;
    std::vector<Vec3> rest;
    /// Its sign changes only as the grip really turns, so it tells a whole turn from none.
    Rotation turn{};
  };

  void follow(std::span<const Vec3> positions);

  std::vector<Grip> grips_;
  /// The frames since the last that came with a leap.
  std::size_t smooth_frames_ = 0;
  bool is_wound_ = false;
};

/// For all the frames of keyed handles.
bool is_wound(std::span<const Vec3> mesh_at_rest, const Handles& handles);

}  // namespace pliant::rigidity
