#include "anatomy/body/legs.hpp"

#include <algorithm>

#include "anatomy/body/paths.hpp"
#include "anatomy/body/stands.hpp"

namespace pliant::anatomy {
namespace {

constexpr Vec3 kUpwards{0, 1, 0};

struct Ridge {
  Vec3 centre;
  double depth = 0;
};

/// The deep middle of what lies at a level, near that of the level before.
Ridge ridge_near(const Solid& solid, const Ridge& last, double y, int side) {
  const double reach = last.depth + 2 * solid.cell();
  const auto [first, end] = solid.level(y);
  Vec3 sum;
  double depths = 0;
  double weights = 0;
  for (Index cell = first; cell < end; ++cell) {
    const Vec3 p = solid.centre(cell);
    const double aside = std::hypot(p.x - last.centre.x, p.z - last.centre.z) / reach;
    if (side * p.x < 0 || aside > 2) continue;
    const double depth =
        std::min(solid.depth(cell), side == 0 ? Bounds::kFar : side * p.x) + 0.1 * solid.cell();
    const double weight = std::pow(depth, 4) * std::exp(-aside * aside);
    sum += weight * p;
    depths += weight * depth;
    weights += weight;
  }
  if (weights == 0) return {{last.centre.x, y, last.centre.z}, last.depth};
  return {{sum.x / weights, y, sum.z / weights}, depths / weights};
}

}  // namespace

Column::Column(const Solid& solid, const Vec3& start, double bottom, double top, int side) {
  constexpr int kSettlingSteps = 4;
  Ridge first{start, solid.depth_at(start)};
  for (int step = 0; step < kSettlingSteps; ++step) first = ridge_near(solid, first, start.y, side);
  for (Ridge ridge = first; ridge.centre.y > bottom;) {
    ridge = ridge_near(solid, ridge, ridge.centre.y - solid.cell(), side);
    points_.push_back(ridge.centre);
  }
  std::ranges::reverse(points_);
  points_.push_back(first.centre);
  for (Ridge ridge = first; ridge.centre.y < top;) {
    ridge = ridge_near(solid, ridge, ridge.centre.y + solid.cell(), side);
    points_.push_back(ridge.centre);
  }
  points_ = smoothed(points_, 2);
}

Vec3 Column::at(double y) const {
  const auto above = std::ranges::upper_bound(points_, y, {}, &Vec3::y);
  const Vec3& high = above == points_.end() ? points_.back() : *above;
  const Vec3& low = above == points_.begin() ? high : above[-1];
  const Vec3 p = high.y > low.y ? between(low, high, (y - low.y) / (high.y - low.y)) : low;
  return {p.x, y, p.z};
}

double crotch_of(const Solid& solid) {
  // Feet, a hem or a tail may cross the plane for less than this height.
  constexpr double kLasting = 0.08;
  double crotch = 0;
  for (int level = 0; level * solid.cell() < std::min(crotch + kLasting, 1.0); ++level) {
    const auto [first, end] = solid.level(level * solid.cell());
    double deepest = 0;
    double on_plane = 0;
    for (Index cell = first; cell < end; ++cell) {
      deepest = std::max(deepest, solid.depth(cell));
      if (solid.centre(cell).x == 0) on_plane = std::max(on_plane, solid.depth(cell));
    }
    if (on_plane < kGroove * deepest) crotch = (level + 1) * solid.cell();
  }
  return crotch;
}

std::vector<Vec3> find_legs(const Solid& solid, double crotch, int side) {
  struct Leg {
    double lowest = Bounds::kFar;
    double cells = 0;
    Index deepest = kNoIndex;
  };
  const double cut = std::max(0.6 * crotch, 0.06);
  const auto [top, end] = solid.level(cut);
  std::vector<char> is_seen(end);
  const auto is_new = [&](Index cell) {
    return cell < is_seen.size() && is_seen[cell] == 0 && side * solid.centre(cell).x > 0;
  };
  std::vector<Leg> legs;
  for (Index first = top; first < end; ++first) {
    if (!is_new(first) || solid.depth(first) == 0) continue;
    Leg leg{.deepest = first};
    is_seen[first] = 1;
    for (std::vector<Index> waiting{first}; !waiting.empty();) {
      const Index cell = waiting.back();
      waiting.pop_back();
      leg.lowest = std::min(leg.lowest, solid.centre(cell).y);
      leg.cells += solid.depth(cell) > 0 ? 1 : 0;
      if (cell >= top && solid.depth(cell) > solid.depth(leg.deepest)) leg.deepest = cell;
      solid.around(cell, [&](Index other, float /*length*/) {
        if (!is_new(other)) return;
        is_seen[other] = 1;
        waiting.push_back(other);
      });
    }
    if (leg.lowest < 0.2 * cut + solid.cell()) legs.push_back(leg);
  }
  // A tail on the floor is on the plane, and the corner of a cloak has no bulk.
  const auto is_on_plane = [&](const Leg& leg) {
    return side * solid.centre(leg.deepest).x < 1.5 * solid.cell();
  };
  if (!std::ranges::all_of(legs, is_on_plane)) std::erase_if(legs, is_on_plane);
  std::vector<Vec3> points;
  for (const Leg& leg : legs) {
    if (leg.cells > 0.15 * std::ranges::max(legs, {}, &Leg::cells).cells) {
      points.push_back(solid.centre(leg.deepest));
    }
  }
  std::ranges::sort(points, {}, &Vec3::z);
  return points;
}

double toe_lead(const Solid& solid, const Column& leg, double height, int side) {
  const Section sole = section_at(solid, leg.at(std::max(0.03 * height, solid.cell())), kUpwards, side);
  return (sole.bounds.centre().z - leg.at(0.25 * height).z) / height;
}

Course leg_of_person(const Solid& solid, const Column& leg, const Vec3& hip, int side) {
  // Of the hip's height: from a bare foot to a cartoon's boot.
  constexpr double kLowestAnkle = 0.1;
  constexpr double kHighestAnkle = 0.28;
  std::vector<Section> cuts;
  for (int level = 1; (level - 2) * solid.cell() < kHighestAnkle * hip.y; ++level) {
    cuts.push_back(section_at(solid, leg.at(level * solid.cell()), kUpwards, side));
  }
  const auto length_of = [](const Section& cut) { return cut.bounds.size().z; };
  const auto foot =
      std::ranges::max_element(cuts.begin(), cuts.begin() + std::ssize(cuts) / 2, {}, length_of);
  const double shin = length_of(*std::ranges::min_element(foot, cuts.end(), {}, length_of));
  // The foot ends where most of its length over the shin's has gone.
  const Section& above = *std::find_if(foot, cuts.end(), [&](const Section& cut) {
    return length_of(cut) <= std::lerp(shin, length_of(*foot), 0.2);
  });
  Vec3 ankle = leg.at(std::max(above.centre.y, kLowestAnkle * hip.y) + solid.cell());
  ankle.y -= solid.cell();
  const Vec3 toe{foot->centre.x, 0.25 * ankle.y, std::max(foot->bounds.high.z, ankle.z + solid.cell())};
  return Course({hip, leg.at(0.5 * (hip.y + ankle.y)), ankle, toe});
}

}  // namespace pliant::anatomy
