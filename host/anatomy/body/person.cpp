// The parts of a `BodyReader` for what stands upright.

#include <algorithm>

#include "anatomy/body/reader.hpp"

namespace pliant::anatomy {
namespace {

/// With a crotch below this, the legs are hidden or lie together.
constexpr double kHiddenLegs = 0.06;

}  // namespace

/// Whether something crosses the mirror plane both ahead of a point and behind it.
bool BodyReader::is_skirted(const Vec3& thigh) const {
  Bounds crossings;
  for (auto [cell, end] = solid_.level(thigh.y); cell < end; ++cell) {
    if (solid_.centre(cell).x == 0) crossings.add(solid_.centre(cell));
  }
  const double radius = solid_.depth_at(thigh);
  return crossings.low.z < thigh.z - radius && crossings.high.z > thigh.z + radius;
}

/// A hip is about half a thigh's radius above the crotch. A hem hides that, and the trunk is then taken to
/// be no longer than is usual for its waist, nor the legs longer than a grown person's.
double BodyReader::hip_height(const Column& leg, const Column& trunk, double shoulders) const {
  constexpr double kHem = 1.6;
  constexpr double kTrunkOverWaist = 2.2;
  // Of the shoulders' height.
  constexpr double kLongLegs = 0.63;
  constexpr double kRobedLegs = 0.48;
  constexpr double kShortLegs = 0.35;
  const Section thigh = section_at(solid_, leg.at(crotch_ - 0.03), kOverhead, 1);
  const double seen = crotch_ + 0.5 * thigh.radius();
  const bool has_hem = section_at(solid_, leg.at(crotch_ + 0.03), kOverhead, 1).area > kHem * thigh.area ||
                       is_skirted(leg.at(crotch_ - 0.03));
  if (!has_hem && seen > kShortLegs * shoulders) return std::min(seen, 0.8 * shoulders);
  double waist = Bounds::kFar;
  for (int k = 3; k < 9; ++k) {
    const Vec3 place = trunk.at(std::lerp(crotch_, shoulders, 0.1 * k));
    waist = std::min(waist, section_at(solid_, place, kOverhead).bounds.size().x + solid_.cell());
  }
  const double hidden =
      std::clamp(shoulders - kTrunkOverWaist * waist,
                 (crotch_ < kHiddenLegs ? kRobedLegs : kShortLegs) * shoulders, kLongLegs * shoulders);
  return std::clamp(seen, hidden, 0.8 * shoulders);
}

/// The head turns about the top of the neck, which is narrower than it, and not far above the shoulders.
double BodyReader::head_height(const Column& trunk, double shoulders, double crown) const {
  constexpr double kUsualNeck = 0.06;
  constexpr double kNeckSpread = 0.05;
  std::pair best(Bounds::kFar, shoulders);
  double head = 0;
  for (auto level = static_cast<int>(0.6 * (crown - shoulders) / solid_.cell()); level > 0; --level) {
    const double y = shoulders + level * solid_.cell();
    const double area = section_at(solid_, trunk.at(y), kOverhead).area;
    head = std::max(head, area);
    best = std::min(
        best, {3 * std::log(area / head) + 0.5 * std::pow((y - shoulders - kUsualNeck) / kNeckSpread, 2), y});
  }
  return std::max(best.second + std::min(0.5 * solid_.depth_at(trunk.at(best.second)), 0.015),
                  shoulders + solid_.cell());
}

/// Toes point forward, and so do thumbs. A boot's heel may be longer than its toe, and a robe hides both.
double BodyReader::front_lead(const LeftAndRight<Column>& legs) const {
  // Of the legs' length.
  constexpr double kClearToes = 0.015;
  double lead = 0;
  for (const int s : {0, 1}) {
    if (crotch_ > kHiddenLegs) {
      lead += std::clamp(toe_lead(solid_, legs[s], crotch_, kSides[s]) / kClearToes, -4.0, 4.0);
    }
    const Hand& hand = body_.arms.value()[s].hand;
    if (!hand.thumb.empty() && !hand.fingers.empty()) {
      lead += 3 * normalized(hand.thumb.at(1.5) - hand.fingers.back().at(0)).z;
    }
  }
  return 0.5 * lead;
}

BodyReader::Outcome BodyReader::read_person() {
  const double legs_top = std::max(crotch_, 0.1);
  const auto column_of = [&](int s) {
    const Vec3 start = std::ranges::min(feet_[s], {}, [](const Vec3& p) { return std::abs(p.x); });
    return Column(solid_, start, 0, 0.7, kSides[s]);
  };
  const LeftAndRight<Column> legs{column_of(0), column_of(1)};
  const Column trunk(solid_, between(legs[0].at(legs_top + 0.04), legs[1].at(legs_top + 0.04), 0.5), 1, 1, 0);
  std::vector<Vec3> axis = trunk.points();
  while (axis.size() > 1 && solid_.depth_at(axis.back()) == 0) axis.pop_back();
  // The top of a leg may be nearer to a stout body's arm than the trunk's middle is.
  const auto lower_part = [&](const Column& leg) {
    return Course(Course(leg.points()).stretch(0, 0.6 * legs_top, solid_.cell()));
  };
  if (const Outcome outcome =
          find_arms(Course(axis), std::array{lower_part(legs[0]), lower_part(legs[1])}, true);
      outcome != Outcome::kFound) {
    return outcome;
  }
  const LeftAndRight<Arm>& arms = body_.arms.value();
  if (faces_back(front_lead(legs))) return Outcome::kFacesBack;
  const double shoulders = 0.5 * (arms[0].course.at(0).y + arms[1].course.at(0).y);
  const double crown = axis.back().y;
  if (shoulders < crotch_ + 0.1 || crown < shoulders + 0.05) {
    return fail("it has no trunk below its arms, or no head above them");
  }

  // Ears are no arms, however far they stick out, if the body below them is wider.
  const double flank =
      section_at(solid_, trunk.at(std::lerp(crotch_, shoulders, 0.5)), kOverhead).bounds.size().x / 2;
  if (arms[0].course.at(3).x - arms[1].course.at(3).x < 1.5 * flank) {
    return fail("no arms stand clear of its trunk");
  }

  const double hips = hip_height(legs[0], trunk, shoulders);
  LeftAndRight<Course>& pair = body_.legs.emplace_back();
  for (const int s : {0, 1}) {
    // A leg goes on as it leans, within a belly or a skirt.
    const Vec3 thigh = legs[s].at(legs_top - 0.04);
    const double lean = std::min(kSides[s] * (thigh.x - legs[s].at(0.2 * legs_top).x) / legs_top, 0.0);
    const double aside = std::max(kSides[s] * thigh.x + lean * (hips - thigh.y), 0.5 * kSides[s] * thigh.x);
    const Vec3 hip{kSides[s] * aside, hips, 0.5 * (trunk.at(hips).z + thigh.z)};
    pair[s] = leg_of_person(solid_, legs[s], hip, kSides[s]);
  }
  mirror(pair);
  const Vec3 neck = trunk.at(head_height(trunk, shoulders, crown) - 0.015);
  std::vector spine{between(pair[0].at(0), pair[1].at(0), 0.5), trunk.at(std::lerp(hips, shoulders, 0.5)),
                    trunk.at(shoulders), neck + 0.015 * kOverhead, trunk.at(0.5 * (neck.y + crown))};
  spine.back().y = crown;
  for (Vec3& point : spine) point.x = body_.is_symmetric ? 0 : point.x;
  const Course line(spine);
  body_.spine = Course(spine, std::array{line.length_to(2), line.length_to(3)});
  body_.is_person = true;
  return is_plausible() ? Outcome::kFound
                        : fail("its limbs are folded, or lie against its body, or are too thin");
}

/// Where a body was misread, its bones run through the air or through fins, or its sides differ.
bool BodyReader::is_plausible() const {
  constexpr double kMostOutside = 0.15;
  constexpr double kMostThin = 0.4;
  constexpr double kMostUnlike = 1.3;
  constexpr double kMostShrug = 0.3;
  const auto is_sound = [&](const Course& limb) {
    const std::vector<Vec3> points = limb.stretch(0, limb.length_to(2), solid_.cell());
    const auto share = [&](const auto& test) {
      return static_cast<double>(std::ranges::count_if(points, test)) / static_cast<double>(points.size());
    };
    return share([&](const Vec3& p) { return norm(solid_.centre(solid_.near(p)) - p) > 2 * solid_.cell(); }) <
               kMostOutside &&
           share([&](const Vec3& p) { return solid_.depth_at(p) == 0; }) < kMostThin;
  };
  const auto is_pair = [&](const Course& left, const Course& right) {
    const auto [shorter, longer] = std::minmax({left.length(), right.length()});
    return is_sound(left) && is_sound(right) && longer < kMostUnlike * shorter && shorter > 0.12 &&
           std::abs(left.at(0).y - right.at(0).y) < kMostShrug * shorter;
  };
  const LeftAndRight<Arm>& arms = body_.arms.value();
  return is_pair(body_.legs[0][0], body_.legs[0][1]) && is_pair(arms[0].course, arms[1].course);
}

}  // namespace pliant::anatomy
