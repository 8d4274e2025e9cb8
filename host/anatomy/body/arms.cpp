#include "anatomy/body/arms.hpp"

#include <algorithm>

namespace pliant::anatomy {
namespace {

/// Of the height. Anything shorter is an ear, a fin or a pocket.
constexpr double kShortestArm = 0.08;
/// What length counts for in a sheet, such as a cape; and on the head, as for a brim or pigtails. The higher
/// something starts, the nearer it comes to that.
constexpr double kSheetWorth = 0.25;
constexpr double kOnHeadWorth = 0.3;
/// The same above a neck that leaves no doubt.
constexpr double kOverNeckWorth = 0.1;
/// From the shoulder to the fingertips, where the wrist usually is and how much that varies.
constexpr double kWristShare = 0.735;
constexpr double kWristSpread = 0.075;

std::vector<Paths::Source> sources_along(const Solid& solid, const Course& trunk,
                                         std::span<const Course> others) {
  std::vector<Paths::Source> sources;
  const auto add = [&](const Course& course) {
    for (const Vec3& p : course.stretch(0, course.length(), solid.cell())) {
      if (const Index cell = solid.at(p); cell != kNoIndex) sources.push_back({cell});
    }
  };
  add(trunk);
  std::ranges::for_each(others, add);
  return sources;
}

/// How far along a trunk its last deep constriction is, with bulk on both sides; its length if there is none.
double neck_along(const Solid& solid, const Course& trunk) {
  constexpr double kConstricted = 0.5;
  std::vector<double> depths;
  for (const Vec3& p : trunk.stretch(0, trunk.length(), solid.cell())) depths.push_back(solid.depth_at(p));
  const double deepest = std::ranges::max(depths);
  double above = 0;
  for (std::size_t k = depths.size(); k-- > 1;) {
    above = std::max(above, depths[k]);
    const double below = std::ranges::max(std::span(depths).first(k));
    if (std::min(above, below) > kConstricted * deepest &&
        depths[k] < kConstricted * std::min(above, below)) {
      return trunk.length() * static_cast<double>(k) / static_cast<double>(depths.size() - 1);
    }
  }
  return trunk.length();
}

/// The cuts across a limb, from the trunk outwards, a cell apart.
class Cuts {
 public:
  /// They start at the armpit. Cuts there are suddenly far larger than any beyond them, and go on growing
  /// to a fair part of the trunk's own, which a cuff's do not.
  Cuts(const Solid& solid, const Course& way) {
    constexpr double kSudden = 2;
    constexpr double kOfTrunk = 0.2;
    const double span = 0.06 * way.length();
    for (int step = 1; step * solid.cell() < way.length(); ++step) {
      const double at = way.length() - step * solid.cell();
      cuts_.push_back(section_at(solid, way.along(at), way.along(at + span) - way.along(at - span)));
    }
    if (cuts_.empty()) return;
    const double trunk = std::ranges::max(cuts_, {}, &Section::area).area;
    std::size_t end = cuts_.size();
    double widest = 0;
    bool was_sudden = false;
    for (std::size_t i = 0; i < cuts_.size(); ++i) {
      const auto lag = static_cast<std::size_t>(std::sqrt(widest / std::numbers::pi) / solid.cell()) + 1;
      for (std::size_t k = 0; k + lag <= i; ++k) widest = std::max(widest, cuts_[k].area);
      const bool is_sudden = 4 * i > cuts_.size() && cuts_[i].area > kSudden * widest;
      if (is_sudden && !was_sudden) end = i;
      if (is_sudden && cuts_[i].area > kOfTrunk * trunk) break;
      was_sudden = is_sudden;
    }
    cuts_.resize(end);
    std::ranges::reverse(cuts_);
  }

  [[nodiscard]] std::vector<Vec3> centres() const {
    std::vector<Vec3> points(cuts_.size());
    std::ranges::transform(cuts_, points.begin(), &Section::centre);
    return points;
  }
  [[nodiscard]] double radius_near(const Vec3& point) const { return near(point)->radius(); }
  /// The width of the widest cut beyond a point, over that at the point. It is at least 1.
  [[nodiscard]] double widening_after(const Vec3& point) const {
    const auto cut = near(point);
    return std::ranges::max_element(cut, cuts_.end(), {}, &Section::width)->width / cut->width;
  }

 private:
  [[nodiscard]] std::vector<Section>::const_iterator near(const Vec3& point) const {
    return std::ranges::min_element(cuts_, {}, [&](const Section& cut) { return norm(cut.centre - point); });
  }

  std::vector<Section> cuts_;
};

/// How much flesh there is straight above a point.
double headroom(const Solid& solid, const Vec3& point) {
  double rise = 0;
  while (solid.depth_at(point + Vec3{0, rise, 0}) > 0) rise += solid.cell();
  return rise;
}

/// The arm's line goes on past the armpit until it is within the trunk's side. The steeper it hangs, the
/// further that is. A hanging arm may lie against the trunk for most of its length, and its joint is then
/// just under the top of the shoulder, unless a head rests on that.
Vec3 shoulder_of(const Solid& solid, const Course& free, double radius) {
  constexpr double kHanging = 0.3;
  // In radii of the arm.
  constexpr double kUnderTop = 1.6;
  const Vec3 start = free.along(std::min(radius, 0.2 * free.length()));
  const Vec3 inwards = normalized(start - free.along(0.45 * free.length()));
  const double slope = std::max(inwards.y, 0.0) / std::max(std::abs(inwards.x), 0.1);
  const double most = norm(start - free.along(0)) + radius * (0.15 + slope);
  const double least_depth = 0.75 * solid.depth_at(start);
  Vec3 shoulder = start;
  while (norm(shoulder - start) < most && shoulder.x / free.along(0).x > 0.55 && inwards != Vec3{} &&
         solid.depth_at(shoulder + 0.5 * radius * inwards) >= least_depth) {
    shoulder += 0.25 * solid.cell() * inwards;
  }
  const Vec3 within = shoulder - Vec3{std::copysign(0.7 * radius, start.x), 0, 0};
  const double room = std::max(headroom(solid, shoulder), headroom(solid, within));
  const double rise = room - kUnderTop * radius;
  if (inwards.y < kHanging || room > free.length() || rise < 0) return shoulder;
  return between(shoulder, within, std::min(rise / radius, 1.0)) + Vec3{0, rise, 0};
}

/// A wrist is narrower than its hand. That alone would be the middle of a large hand's forearm, or a finger.
Vec3 wrist_of(const Course& arm, const Cuts& cuts, double step) {
  const Vec3 forearm = arm.along(0.55 * arm.length());
  // The way to the furthest corner of a hand is longer than the hand.
  const Vec3 ahead = normalized(arm.along(0.8 * arm.length()) - forearm);
  const double rest = std::max(dot(arm.points().back() - forearm, ahead), 0.3 * arm.length());
  const double length = 0.55 * arm.length() + rest;
  return std::ranges::min(arm.stretch(0.55 * length, 0.83 * length, 0.5 * step), {}, [&](const Vec3& p) {
    const double widening =
        cuts.radius_near(p) < 0.45 * cuts.radius_near(forearm) ? 1 : cuts.widening_after(p);
    return 0.5 * std::pow((arm.nearest(p) / length - kWristShare) / kWristSpread, 2) - 8 * std::log(widening);
  });
}

}  // namespace

Outgrowths::Outgrowths(const Solid& solid, const Course& trunk, std::span<const Course> others)
    : solid_(solid),
      paths_(solid, sources_along(solid, trunk, others), Paths::Metric::kCentred),
      merits_(solid.size()) {
  // How far each cell is past the trunk's own thickness, and what that is worth where its way starts.
  std::vector<double> worths(solid.size());
  const double neck = neck_along(solid, trunk);
  for (const Index cell : paths_.order) {
    const Vec3 p = solid.centre(cell);
    if (const Index before = paths_.before[cell]; before != kNoIndex) {
      worths[cell] = worths[before];
      merits_[cell] =
          merits_[before] + norm(p - solid.centre(before)) * (solid.depth(cell) > 0 ? 1 : kSheetWorth);
      continue;
    }
    const double along = trunk.nearest(p);
    const bool is_on_trunk = along > 0.1 * neck && norm(trunk.along(along) - p) < solid.cell();
    const bool is_on_head = trunk.length() - along < 1.5 * solid.depth(cell) + 2 * solid.cell();
    worths[cell] = !is_on_trunk   ? 0
                   : along > neck ? kOverNeckWorth
                   : is_on_head   ? kOnHeadWorth
                                  : 1 - (1 - kOnHeadWorth) * along / trunk.length();
    merits_[cell] = -solid.depth(cell);
  }
  for (const Index cell : paths_.order) {
    // A tail or a pack ends near the plane.
    const double merit = std::min(merits_[cell], 3 * std::abs(solid.centre(cell).x));
    merits_[cell] = merit > kShortestArm ? merit * worths[cell] : 0;
  }
}

Course Outgrowths::furthest(int side) const {
  const auto merit = [&](Index cell) { return side * solid_.centre(cell).x > 0 ? merits_[cell] : 0; };
  if (paths_.order.empty()) return {};
  Index tip = std::ranges::max(paths_.order, {}, merit);
  if (merit(tip) == 0) return {};
  // Arms that hang down are longer than their merit says.
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    solid_.around(tip, [&, from = tip](Index cell, float /*length*/) {
      if (goes_on || paths_.before[cell] != from || solid_.depth(cell) == 0) return;
      tip = cell;
      goes_on = true;
    });
  }
  std::vector<Vec3> points;
  for (const Index cell : paths_.way_to(tip)) points.push_back(solid_.centre(cell));
  return Course(smoothed(points, 2));
}

std::vector<char> Outgrowths::beyond(const Vec3& point) const {
  return paths_.beyond(solid_, point, 1.2 * solid_.depth_at(point) + 1.5 * solid_.cell());
}

std::optional<Handle> Outgrowths::handle_on(const Course& way) const {
  // Of the height: the lengths over which directions are taken, and which a handle has at least.
  constexpr double kSpan = 0.1;
  constexpr double kSharp = 55 * kDegree;
  std::optional<Handle> handle;
  double sharpest = std::cos(kSharp);
  for (const Vec3& corner :
       way.stretch(2 * kSpan, std::max(2 * kSpan, way.length() - 1.2 * kSpan), solid_.cell())) {
    const double at = way.nearest(corner);
    const Vec3 after = way.along(at + kSpan);
    const double turn = dot(normalized(corner - way.along(at - kSpan)), normalized(after - corner));
    const double arm = std::max(solid_.depth_at(way.along(at - kSpan)), solid_.depth_at(corner));
    if (at + kSpan > way.length() || turn > sharpest || solid_.depth_at(after) > 0.7 * arm) continue;
    // An arm that hangs from a square shoulder turns as sharply, and has no arm before it.
    if (arm_on(Course(way.stretch(0, at, solid_.cell()))).empty()) continue;
    sharpest = turn;
    handle = {corner, after, normalized(way.along(at + 1.2 * kSpan) - way.along(at + 0.5 * kSpan)), arm};
  }
  return handle;
}

Course Outgrowths::arm_on(const Course& way) const {
  const Cuts cuts(solid_, way);
  std::vector<Vec3> points = cuts.centres();
  if (points.size() < 3) return {};
  points.push_back(way.points().back());
  const Course free(smoothed(points, 2));
  const double radius = cuts.radius_near(free.along(0.1 * free.length()));
  // A bulge is no arm.
  if (free.length() < std::max(kShortestArm, 1.5 * radius)) return {};
  Vec3 shoulder = shoulder_of(solid_, free, radius);
  // An armpit that sags pulls the middle down, and hardly any arm rests raised.
  if (const Vec3 level{shoulder.x, free.along(0.4 * free.length()).y, shoulder.z};
      level.y > shoulder.y && solid_.depth_at(level) > 0.5 * radius) {
    shoulder = level;
  }
  points = free.stretch(0.2 * free.length(), free.length(), solid_.cell());
  points.insert(points.begin(), shoulder);
  const Course arm(smoothed(points, 2));

  const Vec3 wrist = wrist_of(arm, cuts, solid_.cell());
  // An elbow is half way, unless the arm clearly bends elsewhere, or goes into a far thicker forearm.
  const double reach = arm.nearest(wrist);
  const Vec3 elbow =
      std::ranges::max(arm.stretch(0.3 * reach, 0.7 * reach, 0.5 * solid_.cell()), {}, [&](const Vec3& p) {
        const double at = arm.nearest(p);
        const double step = std::log(cuts.radius_near(arm.along(at + 0.1 * reach)) /
                                     cuts.radius_near(arm.along(at - 0.1 * reach)));
        return norm(cross(p - shoulder, normalized(wrist - shoulder))) / reach +
               0.3 * std::max(step - 0.3, 0.0) - 2 * std::pow(at / reach - 0.51, 2);
      });
  return Course({shoulder, elbow, wrist, way.points().back()});
}

}  // namespace pliant::anatomy
