#pragma once

#include <array>
#include <optional>
#include <span>

#include "anatomy/head/front_view.hpp"
#include "face_tables.hpp"
#include "mesh/surface.hpp"

namespace pliant::anatomy {

/// The edges of two lids or lips, in a head's coordinates. Its *stations* run along x, closer together at the
/// corners, where the two edges meet.
struct Rim {
  static constexpr std::size_t kStations = kernels::FaceTables::kStations;
  using Line = std::array<Vec3, kStations>;

  /// From any points on each edge.
  Rim(std::vector<Vec3> upper_points, std::vector<Vec3> lower_points);

  [[nodiscard]] double width() const { return upper.back().x - upper.front().x; }
  [[nodiscard]] Vec3 centre() const { return 0.5 * (upper[kStations / 2] + lower[kStations / 2]); }
  [[nodiscard]] double gap() const { return upper[kStations / 2].y - lower[kStations / 2].y; }
  /// The station at an x, with a fraction; or else the nearer corner.
  [[nodiscard]] double station_at(double x) const;
  [[nodiscard]] static Vec3 on(const Line& line, double station);
  [[nodiscard]] Vec3 middle_at(double x) const {
    return 0.5 * (on(upper, station_at(x)) + on(lower, station_at(x)));
  }
  /// Whether a point lies between its edges, as seen from the front.
  [[nodiscard]] bool frames(const Vec3& p) const;
  [[nodiscard]] Rim mirrored() const;

  Line upper;
  Line lower;
};

/// The size of a pixel in the views that rims are found in.
inline constexpr double kRimPixel = 0.005;

/// The largest opening near a place: where the skin turns steeply away from the viewer and comes back, or
/// shuts over a pocket. `skin` shows the skin alone, and `eyes` what may stand in front of it there; without
/// those it is a mouth, and may be a mere groove. `reach` is how far off it may lie, along x and y.
std::optional<Rim> find_rim(const Surface& surface, const FrontView& skin, const FrontView* eyes,
                            const Vec3& place, const Vec3& reach);

/// Around as much of an eye as shows within a rim.
std::optional<Rim> outline_within(const Rim& rim, const FrontView& skin, const FrontView& eyes);

}  // namespace pliant::anatomy
