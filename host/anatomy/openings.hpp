#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "anatomy/exposure.hpp"
#include "mesh/regions.hpp"

// What can be told of a face from one mesh's shape alone.

namespace pliant::anatomy {

/// Skin that sees less of the sky than this is hidden, as the inside of a mouth is.
inline constexpr double kHidden = 0.2;

/// One piece of a surface, as the skin of a face would be judged.
struct Skin {
  /// The surface has to be wound one way.
  Skin(const Surface& surface, Index piece);

  /// Like a mask: its border spans a good share of its area.
  [[nodiscard]] bool is_sheet() const { return spanned > 0.2; }
  /// Like a head that is cut off at the neck.
  [[nodiscard]] bool is_cut_off() const { return spanned > 0.025; }

  Index piece = 0;
  Region region;
  Bounds bounds;
  /// The widest of its borders, or nothing; and the area across that, over the piece's own.
  Loop border;
  double spanned = 0;
};

/// A sheet has no inside, so only its file says which side is the front. Winds `skin` as most of it was
/// given.
void wind_as_given(Surface& surface, const Skin& skin, std::span<const Triangle> given);

/// A rim that can close: lids, or lips.
struct Opening {
  /// `loop` is a border of `skin`.
  Opening(const Surface& surface, const Region& skin, const Loop& loop);

  /// A place between two points of a side.
  struct Station {
    Index first = 0;
    Index second = 0;
    double share = 0;
  };
  /// How far along it a point lies, from 0 at one corner to 1 at the other.
  [[nodiscard]] double fraction_of(const Vec3& point) const {
    return dot(point - centre, along) / width + 0.5;
  }
  [[nodiscard]] Station station(std::size_t side, double fraction) const;
  [[nodiscard]] Vec3 place_at(std::size_t side, double fraction) const;
  /// From the lower side to the upper.
  [[nodiscard]] Vec3 gap_at(double fraction) const { return place_at(1, fraction) - place_at(0, fraction); }
  /// Turns it so that it runs and opens the same way as these directions.
  void turn_like(const Vec3& other_along, const Vec3& other_up);

  struct Point {
    Index node = 0;
    Vec3 place;
  };
  /// The lower side and the upper, from corner to corner. Which is which is arbitrary until it is turned.
  std::array<std::vector<Point>, 2> sides;
  Vec3 centre;
  Vec3 along;
  Vec3 up;
  double width = 0;

 private:
  /// A loop wanders on and off the edge of a lid. This keeps the nodes that outline the opening when it is
  /// seen from the front, from among those of the triangles.
  void keep_outline(const Surface& surface, std::size_t side, std::span<const Index> triangles);
};

/// The borders of the largest patch of a region, less those that are too wide for an opening in a face of
/// this size.
std::vector<Loop> inner_loops(const Surface& surface, const Region& region, double size);

/// The rims of the skin's holes and cavities, widest first. `size` is the face's diagonal.
std::vector<Opening> find_openings(const Surface& surface, const Skin& skin, const Exposure& exposure,
                                   double size);

/// Of up to three openings, the one that has no twin.
std::optional<std::size_t> mouth_among(std::span<const Opening> openings);

/// The openings of the piece with the most area, if that is a mask or a head with two eyes and a mouth, and
/// has at least this share of the area.
std::vector<Opening> eyes_and_mouth(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                                    double least_share = 0);

}  // namespace pliant::anatomy
