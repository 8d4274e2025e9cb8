#pragma once

#include <span>
#include <vector>

#include "pliant/rigidity.hpp"
#include "pliant/transform.hpp"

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
  /// False for frames that follow no path, as the samples of a batch do: they have no history to keep.
  [[nodiscard]] bool is_wound() const;

 private:
  /// Neighbouring handles, enough to show a rotation.
  struct Grip {
    std::vector<Index> handles;
    std::vector<Vec3> rest;
    /// Its sign changes only as the grip really turns, so it tells a whole turn from none.
    Quaternion turn{};
    /// From the frame before.
    Quaternion step{};
  };

  void follow(std::span<const Vec3> positions);

  std::vector<Grip> grips_;
  std::size_t frames_ = 0;
  std::size_t leaps_ = 0;
  bool went_far_ = false;
};

/// For all the frames of keyed handles.
bool is_wound(std::span<const Vec3> mesh_at_rest, const Handles& handles);

}  // namespace pliant::rigidity
