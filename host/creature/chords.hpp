#pragma once

#include <map>
#include <span>
#include <utility>

#include "creature/geos.hpp"

namespace pliant::creature {

/// An edge of an outline's triangulation, facing the arc that runs anticlockwise from `from` to `to`. Looking
/// that way, `from` is on the right.
struct Chord {
  Index from;
  Index to;

  [[nodiscard]] Chord reversed() const { return {to, from}; }
  friend auto operator<=>(const Chord&, const Chord&) = default;
};

/// A triangulated outline as a tree: beyond each chord lies a triangle, and then two more chords.
class Chords {
 public:
  /// `outline` has to outlive this.
  Chords(const Line& outline, std::span<const Triangle> triangles);

  /// Whether it is a side of the outline, facing out.
  [[nodiscard]] bool is_external(Chord chord) const { return steps(chord) == 1; }
  [[nodiscard]] Vec3 middle(Chord chord) const { return 0.5 * (outline_[chord.from] + outline_[chord.to]); }
  [[nodiscard]] double length(Chord chord) const { return norm(outline_[chord.from] - outline_[chord.to]); }
  /// Halfway round its arc.
  [[nodiscard]] Vec3 arc_middle(Chord chord) const;
  /// The point of its arc at which `measure` is largest.
  template <class Measure>
  [[nodiscard]] Vec3 furthest(Chord chord, Measure measure) const {
    Vec3 best = outline_[chord.from];
    for (Index i = 1; i <= steps(chord); ++i) {
      best = measure(at(chord, i)) > measure(best) ? at(chord, i) : best;
    }
    return best;
  }
  [[nodiscard]] double area_beyond(Chord chord) const;

  /// The two chords beyond one that is not external: the one on the longer way first. Thin stretches count
  /// for less, so that the longest way runs through the body rather than from leg to leg.
  [[nodiscard]] std::pair<Chord, Chord> beyond(Chord chord) const;
  /// The side of the outline at the end of the longest way.
  [[nodiscard]] Chord end_of(Chord chord) const;

 private:
  [[nodiscard]] Index steps(Chord chord) const {
    return static_cast<Index>((chord.to + outline_.size() - chord.from) % outline_.size());
  }
  [[nodiscard]] const Vec3& at(Chord chord, Index step) const {
    return outline_[(chord.from + step) % outline_.size()];
  }
  double weigh(Chord chord);

  struct Fork {
    Index apex = 0;
    /// Whether the longer way goes on through (from, apex).
    bool right = false;
    double way = -1;
  };

  const Line& outline_;
  std::map<Chord, Fork> forks_;
};

}  // namespace pliant::creature
