#pragma once

#include <span>
#include <vector>

#include "contact/puppet.hpp"
#include "retarget/figure.hpp"

namespace pliant::retargeting {

/// A figure's surface in its reference pose, on the joints of its body alone. One with no mesh gets a
/// stand-in: a person of ordinary build, or a creature's joints and soles.
struct Skin {
  Skin(const Asset& asset, const Figure& figure);

  struct Hold {
    Index joint = 0;
    double weight = 0;
  };
  /// The heaviest first; none for what is not the figure's.
  [[nodiscard]] std::span<const Hold> holds_of(Index vertex) const {
    return std::span(holds).subspan(starts[vertex], starts[vertex + 1] - starts[vertex]);
  }
  /// For each vertex, the nearest of these joints that its heaviest one is or hangs from; else `kNoIndex`.
  [[nodiscard]] std::vector<Index> owners_among(const Body& body, std::span<const Index> joints) const;
  /// Adds a vertex that is one joint's alone.
  Index add(const Vec3& place, Index joint);
  /// Takes it from the reference pose to another.
  void pose(const Transforms& from, const Transforms& to);

  enum class Kind : std::uint8_t {
    kFlesh,
    /// It hangs from a bone, as a helmet or a robot's plate does.
    kProp,
    /// A person carries it in a hand.
    kHeld,
    /// Wings, hair and clothes that have joints of their own, and whatever is not the figure's.
    kLoose,
  };

  std::vector<Vec3> points;
  std::vector<Kind> kinds;
  std::vector<std::size_t> starts{0};
  std::vector<Hold> holds;
  std::vector<Triangle> triangles;
  /// Only a stand-in has any.
  std::vector<contact::Ball> balls;
  /// The level of its soles, and how far above that its top is.
  double floor = 0;
  double height = 0;
};

/// Finds what is `kHeld` in a person's skin.
void mark_held(const Figure& figure, Skin& skin);
/// Fills a skin for a figure with no mesh.
void add_stand_in(const Figure& figure, Skin& skin);

}  // namespace pliant::retargeting
