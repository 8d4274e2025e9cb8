#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "mesh/bounds.hpp"

namespace pliant::anatomy {

/// The triangles of each connected piece of a surface.
using Pieces = std::vector<std::vector<Triangle>>;

/// What a surface encloses, as cubic cells that all hang together. Pieces may overlap, have holes and be
/// wound either way. Cells are numbered level by level, from the lowest y, and one has its centre at the
/// origin.
class Solid {
 public:
  struct Options {
    Bounds box{};
    double cell = 0;
    /// Whether the half at negative x is made the image of the other.
    bool is_mirrored = false;
    /// Whether what is thinner than a cell gets cells too. That also closes gaps as thin.
    bool has_sheets = true;
  };

  Solid() = default;
  Solid(std::span<const Vec3> points, const Pieces& pieces, const Options& options);

  [[nodiscard]] Index size() const { return static_cast<Index>(spots_.size()); }
  [[nodiscard]] double cell() const { return cell_; }
  [[nodiscard]] Vec3 centre(Index cell) const;
  /// How far its centre is from the outside. It is 0 in a sheet, and in a bridge over a gap.
  [[nodiscard]] double depth(Index cell) const { return depths_[cell]; }
  [[nodiscard]] double depth_at(const Vec3& point) const;
  /// `kNoIndex` outside.
  [[nodiscard]] Index at(const Vec3& point) const;
  /// The cell at a point, or else one about as near as any. The solid must not be empty.
  [[nodiscard]] Index near(const Vec3& point) const;
  /// The first cell at this height, and the one after the last.
  [[nodiscard]] std::array<Index, 2> level(double y) const;

  /// Calls `visit` with each cell that touches this one, and the distance between their centres.
  template <class Visit>
  void around(Index cell, const Visit& visit) const {
    for (const auto& [offset, length] : steps_) {
      if (const Index other = numbers_[spots_[cell] + offset]; other != kNoIndex) visit(other, length);
    }
  }

 private:
  class Builder;
  using Spot = std::array<int, 3>;

  [[nodiscard]] Spot spot_at(const Vec3& point) const;
  [[nodiscard]] std::size_t offset_of(const Spot& spot) const {
    return (static_cast<std::size_t>(spot[1]) * counts_[0] + spot[0]) * counts_[2] + spot[2];
  }
  /// False for the grid's rim, which stays empty.
  [[nodiscard]] bool holds(const Spot& spot) const;

  double cell_ = 1;
  /// Where the grid starts, in cells from the origin, and its size.
  Spot first_{};
  Spot counts_{};
  /// For each spot of the grid, its cell or `kNoIndex`; and for each cell, its spot.
  std::vector<Index> numbers_;
  std::vector<Index> spots_;
  std::vector<float> depths_;
  std::vector<std::pair<std::ptrdiff_t, float>> steps_;
};

}  // namespace pliant::anatomy
