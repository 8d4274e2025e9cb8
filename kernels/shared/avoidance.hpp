#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "shared/frame_state.hpp"
#include "shared/lake_view.hpp"

// Creatures find their neighbours in a hashed grid, each of whose slots is a list. A cell is twice as wide as
// any two can feel each other, so eight cells hold all of a creature's neighbours.

namespace pliant::kernels::fast {

struct Body {
  Vec3 centre;
  double radius;
  /// The next in its slot, plus 1; or 0.
  Index next;
};

struct Grid {
  Body* bodies;
  /// For each slot, as `Body::next`. Their number is a power of two.
  Index* firsts;
  Index slots;
  double width;
};

struct Cell {
  std::int64_t x, y, z;

  friend constexpr bool operator==(const Cell&, const Cell&) = default;
};

inline Index slots_for(std::size_t creatures) { return std::bit_ceil(static_cast<Index>(2 * creatures + 1)); }

PLIANT_ANYWHERE Cell cell_of(const Grid& grid, const Vec3& p) {
  const auto whole = [&](double x) {
    return static_cast<std::int64_t>(std::fmin(std::fmax(std::floor(x / grid.width), -1e18), 1e18));
  };
  return {whole(p.x), whole(p.y), whole(p.z)};
}

PLIANT_ANYWHERE Index& first_in(const Grid& grid, const Cell& cell) {
  const auto bits = [](std::int64_t x) { return static_cast<Index>(x); };
  return grid.firsts[(bits(cell.x) * 73856093U ^ bits(cell.y) * 19349663U ^ bits(cell.z) * 83492791U) &
                     (grid.slots - 1)];
}

/// Fills in a body but for its link, and returns the slot that it belongs in.
PLIANT_ANYWHERE Index& place_body(const LakeView& lake, const Grid& grid, std::size_t m) {
  const Member& member = lake.members[m];
  const Index joints = lake.species[member.species].joint_count;
  Vec3 sum;
  for (Index k = 0; k < joints; ++k) sum += lake.states[member.first_joint + k].position;
  Body& body = grid.bodies[m];
  body.centre = lake.roots[m].position + (member.size / joints) * sum;
  body.radius = swim::kRoom * member.size;
  return first_in(grid, cell_of(grid, body.centre));
}

/// The pushes are summed as whole numbers, so the order of the lists does not matter.
PLIANT_ANYWHERE void feel_neighbours(const LakeView& lake, const Grid& grid, std::size_t m) {
  constexpr double kUnit = 0x1p32;
  const Body own = grid.bodies[m];
  const Cell low = cell_of(grid, own.centre - (grid.width / 2) * Vec3{1, 1, 1});
  Cell sum{};
  for (int k = 0; k < 8; ++k) {
    const Cell cell{low.x + (k & 1), low.y + (k >> 1 & 1), low.z + (k >> 2)};
    for (Index entry = first_in(grid, cell); entry != 0; entry = grid.bodies[entry - 1].next) {
      const Body& other = grid.bodies[entry - 1];
      const Vec3 away = (1 / (own.radius + other.radius)) * (own.centre - other.centre);
      if (entry - 1 == m || dot(away, away) >= 1 || cell_of(grid, other.centre) != cell) continue;
      const Vec3 push = kUnit * swim::push_from(away, std::sqrt(dot(away, away)), entry - 1 < m);
      sum = {sum.x + static_cast<std::int64_t>(push.x), sum.y + static_cast<std::int64_t>(push.y),
             sum.z + static_cast<std::int64_t>(push.z)};
    }
  }
  const Vec3 push =
      (1 / kUnit) * Vec3{static_cast<double>(sum.x), static_cast<double>(sum.y), static_cast<double>(sum.z)};
  lake.roots[m].push = (1 / std::fmax(std::sqrt(dot(push, push)), 1.0)) * push;
}

}  // namespace pliant::kernels::fast
