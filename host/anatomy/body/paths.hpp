#pragma once

#include <span>
#include <vector>

#include "anatomy/body/solid.hpp"

namespace pliant::anatomy {

/// The cheapest way through a solid to each of its cells.
struct Paths {
  struct Source {
    Index cell = 0;
    double cost = 0;
  };
  enum class Metric {
    kDirect,   ///< Length. What is thin counts several times, as it may be only two surfaces that come close.
    kCentred,  ///< Length over the square of the depth, so paths keep to the middle of limbs.
  };

  /// With a `side` of 1 or -1, they do not cross to the other side of x = 0.
  Paths(const Solid& solid, std::span<const Source> sources, Metric metric, int side = 0);

  /// From its source to a cell.
  [[nodiscard]] std::vector<Index> way_to(Index cell) const;
  /// For each cell, whether its way passes within `radius` of a point.
  [[nodiscard]] std::vector<char> beyond(const Solid& solid, const Vec3& point, double radius) const;

  /// Infinite for a cell that is not reached.
  std::vector<float> costs;
  /// `kNoIndex` for a source.
  std::vector<Index> before;
  /// Those that are reached, the cheapest first.
  std::vector<Index> order;
};

/// The costs of `Paths` by `Metric::kDirect`, in a fraction of its time.
std::vector<float> direct_costs(const Solid& solid, std::span<const Paths::Source> sources, int side);

/// A cut through a solid.
struct Section {
  Vec3 centre;
  double area = 0;
  Bounds bounds;
  /// That of a disc whose points are as far from its centre.
  double width = 0;

  [[nodiscard]] double radius() const { return std::sqrt(area / std::numbers::pi); }
};

/// The part of a plane's cut that holds a point, leaving sheets out. `side` is as for `Paths`.
Section section_at(const Solid& solid, const Vec3& point, const Vec3& normal, int side = 0);

}  // namespace pliant::anatomy
