#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "anatomy/exposure.hpp"
#include "mesh/regions.hpp"

// The rims in a skin that can close, such as lids and lips.

namespace pliant::anatomy {

/// One connected piece of a surface, and how open it is.
struct SkinPiece {
  /// The surface has to be wound one way.
  SkinPiece(const Surface& surface, Index piece);

  Index piece = 0;
  Region region;
  Bounds bounds;
  /// The widest of its borders. It is empty if the piece is closed.
  Loop border;
  /// The area across that border, over the piece's own.
  double spanned = 0;
};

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

/// Whether two lengths differ by less than a factor.
inline bool within_factor(double a, double b, double factor) { return a < factor * b && b < factor * a; }
/// The widths of two eyes differ by less than this factor.
inline constexpr double kTwinWidths = 1.3;

/// The rims of the skin's holes and cavities, widest first. `size` is the face's diagonal.
std::vector<Opening> find_openings(const Surface& surface, const SkinPiece& skin, const Exposure& exposure,
                                   double size);

/// Picks the mouth among up to three openings: the one that has no twin. Two of one width are eyes.
std::optional<std::size_t> mouth_among(std::span<const Opening> openings);

}  // namespace pliant::anatomy
