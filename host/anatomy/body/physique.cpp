#include "anatomy/body/physique.hpp"

#include <algorithm>

#include "anatomy/body/arms.hpp"
#include "anatomy/body/hands.hpp"
#include "anatomy/body/legs.hpp"
#include "anatomy/body/stands.hpp"
#include "core/similarity.hpp"

namespace pliant::anatomy {
namespace {

/// About this many cells fill a body, which makes a person's a centimetre wide.
constexpr double kBodyCells = 70'000;
constexpr double kMostCellsAcross = 300;
constexpr std::array kSides{1, -1};
constexpr Vec3 kOverhead{0, 1, 0};

/// Finds a physique in one stand, or says what has to change first.
class BodyReader {
 public:
  enum class Outcome { kFound, kFailed, kFacesBack, kHoldsProps };

  BodyReader(const Surface& surface, const Stand& stand)
      : surface_(surface),
        body_{.placing = stand.placing, .is_symmetric = stand.is_symmetric, .is_aside = stand.is_aside},
        points_(surface.positions.size()),
        pieces_(pieces_without(surface, stand.is_aside)) {
    std::ranges::transform(surface.positions, points_.begin(), stand.placing);
    const Bounds box = bounds_of(points_, pieces_);
    const double cell = std::max(std::cbrt(stand.volume / kBodyCells), box.diagonal() / kMostCellsAcross);
    body_.solid = Solid(points_, pieces_, {box, cell, stand.is_symmetric});
  }

  Outcome read() {
    if (solid_.size() == 0) return Outcome::kFailed;
    crotch_ = crotch_of(solid_);
    for (const int s : {0, 1}) feet_[s] = find_legs(solid_, crotch_, kSides[s]);
    if (feet_[0].empty() || feet_[1].empty() || crotch_ > 0.8) return Outcome::kFailed;
    return is_upright() ? read_person() : read_creature();
  }

  Physique& body() { return body_; }

 private:
  /// Its bulk is taller than it is long, and any hands that reach the floor are close to its feet.
  [[nodiscard]] bool is_upright() const {
    Vec3 sum;
    Vec3 squares;
    double weights = 0;
    for (Index cell = 0; cell < solid_.size(); ++cell) {
      const Vec3 p = solid_.centre(cell);
      if (solid_.depth(cell) == 0) continue;
      sum += p;
      squares += Vec3{0, p.y * p.y, p.z * p.z};
      weights += 1;
    }
    const auto variance = [&](int axis) { return squares[axis] - sum[axis] * sum[axis] / weights; };
    return variance(2) < 0.7 * variance(1) && feet_[0].back().z - feet_[0].front().z < 0.25;
  }

  template <class Limb>
  void mirror(LeftAndRight<Limb>& pair) const {
    if (body_.is_symmetric) pair[1] = pair[0].mirrored();
  }

  /// Sets aside the pieces that lie mostly past a handle, or on its line and are not the fist. False if there
  /// are none.
  bool drop_props(const Outgrowths& outgrowths, const Course& way) {
    const std::optional<Handle> handle = outgrowths.handle_on(way);
    if (!handle) return false;
    const std::vector<char> is_past = outgrowths.beyond(handle->point);
    bool has_dropped = false;
    for (Index p = 0; p < pieces_.size(); ++p) {
      double lead = 0;
      Bounds along;
      for (const Triangle& triangle : pieces_[p]) {
        const Corners corners = corners_of(points_, triangle);
        along.add(Vec3{dot(corners.a - handle->grip, handle->direction),
                       norm(cross(corners.a - handle->point, handle->direction)), 0});
        lead += is_past[solid_.near(corners.centre())] != 0 ? corners.area() : -corners.area();
      }
      const double fist = handle->fist_radius;
      const bool is_on_line =
          !along.empty() && along.high.y < 2 * fist &&
          (along.high.y < 0.7 * fist || std::abs(along.centre().x) > fist || along.size().x > 3 * fist);
      if (lead > 0 || is_on_line) has_dropped = (body_.is_aside[p] = 1) != 0;
    }
    return has_dropped;
  }

  [[nodiscard]] Hand hand_of(const Outgrowths& outgrowths, const Course& arm) const {
    const std::vector<char> is_past = outgrowths.beyond(arm.at(1.4));
    const double reach = norm(arm.at(3) - arm.at(1));
    std::vector<char> is_in(points_.size());
    for (std::size_t n = 0; n < points_.size(); ++n) {
      const bool is_near = body_.is_aside[surface_.piece_of[n]] == 0 && norm(points_[n] - arm.at(2)) < reach;
      if (is_near) is_in[n] = is_past[solid_.near(points_[n])];
    }
    Pieces pieces = pieces_;
    for (std::vector<Triangle>& piece : pieces) {
      std::erase_if(piece, [&](const Triangle& t) { return is_in[t[0]] + is_in[t[1]] + is_in[t[2]] == 0; });
    }
    return find_hand(points_, pieces, arm);
  }

  /// A paw has no narrow wrist, and only the length of its fingers shows how large it is.
  void add_hand(const Outgrowths& outgrowths, Arm& arm) const {
    constexpr double kHandOverFinger = 2.3;
    constexpr double kLargestHand = 0.45;
    const Course first = arm.course;
    arm.hand = hand_of(outgrowths, first);
    const double length = std::min(kHandOverFinger * arm.hand.free_length, kLargestHand * first.length());
    if (length < 1.3 * (first.length() - first.length_to(2))) return;
    const double reach = first.length() - length;
    arm.course = Course({first.at(0), first.along(first.length_to(1) * reach / first.length_to(2)),
                         first.along(reach), first.at(3)});
    arm.hand = hand_of(outgrowths, arm.course);
  }

  Outcome find_arms(const Course& trunk, std::span<const Course> others, bool has_hands) {
    const Outgrowths outgrowths(solid_, trunk, others);
    const LeftAndRight<Course> ways{outgrowths.furthest(1), outgrowths.furthest(-1)};
    if (ways[0].empty() || ways[1].empty()) return Outcome::kFailed;
    if (has_hands) {
      const bool holds_left = drop_props(outgrowths, ways[0]);
      if (drop_props(outgrowths, ways[1]) || holds_left) return Outcome::kHoldsProps;
    }
    LeftAndRight<Arm> arms;
    for (int s = 0; s < (body_.is_symmetric ? 1 : 2); ++s) {
      arms[s].course = outgrowths.arm_on(ways[s]);
      if (arms[s].course.empty()) return Outcome::kFailed;
      if (has_hands) add_hand(outgrowths, arms[s]);
    }
    if (body_.is_symmetric) {
      Hand& hand = (arms[1] = {arms[0].course.mirrored(), arms[0].hand}).hand;
      hand.placing.rotation = hand.placing.rotation * Mat3{.x = {-1, 0, 0}};
      hand.thumb = hand.thumb.mirrored();
      for (Course& finger : hand.fingers) finger = finger.mirrored();
    }
    body_.arms = std::move(arms);
    return Outcome::kFound;
  }

  /// Whether something crosses the mirror plane both ahead of a point and behind it.
  [[nodiscard]] bool is_skirted(const Vec3& thigh) const {
    Bounds crossings;
    for (auto [cell, end] = solid_.level(thigh.y); cell < end; ++cell) {
      if (solid_.centre(cell).x == 0) crossings.add(solid_.centre(cell));
    }
    const double radius = solid_.depth_at(thigh);
    return crossings.low.z < thigh.z - radius && crossings.high.z > thigh.z + radius;
  }

  /// A hip is about half a thigh's radius above the crotch. A hem hides that, and the trunk is then taken to
  /// be no longer than is usual for its waist, nor the legs longer than a grown person's.
  [[nodiscard]] double hip_height(const Column& leg, const Column& trunk, double shoulders) const {
    constexpr double kHem = 1.6;
    constexpr double kTrunkOverWaist = 2.2;
    // Of the shoulders' height.
    constexpr double kLongLegs = 0.63;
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
        std::clamp(shoulders - kTrunkOverWaist * waist, kShortLegs * shoulders, kLongLegs * shoulders);
    return std::clamp(seen, hidden, 0.8 * shoulders);
  }

  /// The head turns about the top of the neck, which is narrower than it, and not far above the shoulders.
  [[nodiscard]] double head_height(const Column& trunk, double shoulders, double crown) const {
    constexpr double kUsualNeck = 0.06;
    constexpr double kNeckSpread = 0.05;
    std::pair best(Bounds::kFar, shoulders);
    double head = 0;
    for (auto level = static_cast<int>(0.6 * (crown - shoulders) / solid_.cell()); level > 0; --level) {
      const double y = shoulders + level * solid_.cell();
      const double area = section_at(solid_, trunk.at(y), kOverhead).area;
      head = std::max(head, area);
      best = std::min(
          best,
          {3 * std::log(area / head) + 0.5 * std::pow((y - shoulders - kUsualNeck) / kNeckSpread, 2), y});
    }
    return std::max(best.second + std::min(0.5 * solid_.depth_at(trunk.at(best.second)), 0.015),
                    shoulders + solid_.cell());
  }

  Outcome read_person() {
    const double legs_top = std::max(crotch_, 0.1);
    const auto column_of = [&](int s) {
      const Vec3 start = std::ranges::min(feet_[s], {}, [](const Vec3& p) { return std::abs(p.x); });
      return Column(solid_, start, 0, 0.7, kSides[s]);
    };
    const LeftAndRight<Column> legs{column_of(0), column_of(1)};
    // Where the feet say nothing, the file's convention stands.
    if (toe_lead(solid_, legs[0], legs_top, 1) + toe_lead(solid_, legs[1], legs_top, -1) < -0.03) {
      return Outcome::kFacesBack;
    }

    const Column trunk(solid_, between(legs[0].at(legs_top + 0.04), legs[1].at(legs_top + 0.04), 0.5), 1, 1,
                       0);
    std::vector<Vec3> axis = trunk.points();
    while (axis.size() > 1 && solid_.depth_at(axis.back()) == 0) axis.pop_back();
    const auto lower_part = [&](const Column& leg) {
      return Course(Course(leg.points()).stretch(0, legs_top, solid_.cell()));
    };
    if (const Outcome outcome =
            find_arms(Course(axis), std::array{lower_part(legs[0]), lower_part(legs[1])}, true);
        outcome != Outcome::kFound) {
      return outcome;
    }
    const LeftAndRight<Arm>& arms = body_.arms.value();
    const double shoulders = 0.5 * (arms[0].course.at(0).y + arms[1].course.at(0).y);
    const double crown = axis.back().y;
    if (shoulders < crotch_ + 0.1 || crown < shoulders + 0.05) return Outcome::kFailed;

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
    return is_plausible() ? Outcome::kFound : Outcome::kFailed;
  }

  /// Where a body was misread, its bones run through the air or through fins, or its sides differ.
  [[nodiscard]] bool is_plausible() const {
    constexpr double kMostOutside = 0.15;
    constexpr double kMostThin = 0.4;
    constexpr double kMostUnlike = 1.3;
    const auto is_sound = [&](const Course& limb) {
      const std::vector<Vec3> points = limb.stretch(0, limb.length_to(2), solid_.cell());
      const auto share = [&](const auto& test) {
        return static_cast<double>(std::ranges::count_if(points, test)) / static_cast<double>(points.size());
      };
      return share([&](const Vec3& p) {
               return norm(solid_.centre(solid_.near(p)) - p) > 2 * solid_.cell();
             }) < kMostOutside &&
             share([&](const Vec3& p) { return solid_.depth_at(p) == 0; }) < kMostThin;
    };
    const auto is_pair = [&](const Course& left, const Course& right) {
      const auto [shorter, longer] = std::minmax({left.length(), right.length()});
      return is_sound(left) && is_sound(right) && longer < kMostUnlike * shorter && shorter > 0.12;
    };
    const LeftAndRight<Arm>& arms = body_.arms.value();
    return is_pair(body_.legs[0][0], body_.legs[0][1]) && is_pair(arms[0].course, arms[1].course);
  }

  /// The way from the middle of the body to its furthest end towards +z or -z, above the legs.
  [[nodiscard]] std::vector<Vec3> way_out(const Paths& paths, std::span<const char> is_leg,
                                          double sign) const {
    std::vector<double> lengths(solid_.size());
    const double middle = solid_.centre(paths.order[0]).z;
    std::pair best(-Bounds::kFar, paths.order[0]);
    for (const Index cell : std::span(paths.order).subspan(1)) {
      const Vec3 p = solid_.centre(cell);
      const Vec3 step = p - solid_.centre(paths.before[cell]);
      lengths[cell] =
          lengths[paths.before[cell]] + std::hypot(step.y, step.z) * (solid_.depth(cell) > 0 ? 1 : 0.5);
      // Horns, ears and wings lie off the plane, or turn back.
      const double merit =
          lengths[cell] + sign * (p.z - middle) - (body_.is_symmetric ? 5 : 1) * std::abs(p.x);
      if (is_leg[cell] == 0 && sign * (p.z - middle) > 0) best = std::max(best, {merit, cell});
    }
    std::vector<Vec3> way;
    for (const Index cell : paths.way_to(best.second)) way.push_back(solid_.centre(cell));
    for (Vec3& point : way) point.x = body_.is_symmetric ? 0 : point.x;
    return way;
  }

  /// A head is carried higher than a tail, and is thicker.
  [[nodiscard]] double headness(const Course& way) const {
    const std::vector<Vec3> end = way.stretch(0.7 * way.length(), way.length(), solid_.cell());
    double depth = solid_.cell();
    for (const Vec3& p : end) depth += solid_.depth_at(p) / static_cast<double>(end.size());
    return 3 * centroid(end).y + std::log(depth);
  }

  Outcome read_creature() {
    if (crotch_ < 0.08 || feet_[0].size() != feet_[1].size()) return Outcome::kFailed;
    const Vec3 between_feet{0, crotch_, 0.5 * (feet_[0].front().z + feet_[0].back().z)};
    Index middle = 0;
    const auto centrality = [&](Index cell) {
      return solid_.depth(cell) - 0.2 * norm(solid_.centre(cell) - between_feet);
    };
    for (Index cell = 0; cell < solid_.size(); ++cell) {
      middle = centrality(cell) > centrality(middle) ? cell : middle;
    }
    const Paths paths(solid_, std::array{Paths::Source{middle}}, Paths::Metric::kCentred);
    std::vector<char> is_leg(solid_.size());
    for (const std::vector<Vec3>& side : feet_) {
      for (const Vec3& foot : side) {
        const std::vector<char> below =
            paths.beyond(solid_, foot, 2 * solid_.depth_at(foot) + 2 * solid_.cell());
        std::ranges::transform(below, is_leg, is_leg.begin(), std::logical_or());
      }
    }
    std::vector<Vec3> line = way_out(paths, is_leg, -1);
    const std::vector<Vec3> ahead = way_out(paths, is_leg, 1);
    if (line.size() < 3 || ahead.size() < 3) return Outcome::kFailed;
    // As for a person's toes.
    if (headness(Course(ahead)) < headness(Course(line)) - 0.5) return Outcome::kFacesBack;
    std::ranges::reverse(line);
    line.insert(line.end(), ahead.begin() + 1, ahead.end());
    // A backbone lies above the middle of the belly.
    for (Vec3& point : line) point.y += 0.3 * solid_.depth_at(point);
    const Course back(smoothed(line, 4));

    std::vector<Course> others;
    for (std::size_t k = 0; k < feet_[0].size(); ++k) {
      LeftAndRight<Course>& pair = body_.legs.emplace_back();
      for (const int s : {0, 1}) others.push_back(pair[s] = leg_of_creature(feet_[s][k], back, kSides[s]));
      mirror(pair);
    }
    const double pelvis = back.nearest(body_.legs.front()[0].at(0));
    const double skull = std::min(3.5 * deepest_on(back, 0.85), 0.4 * (back.length() - pelvis));
    double chest = body_.legs.size() > 1 ? back.nearest(body_.legs.back()[0].at(0))
                                         : 0.5 * (pelvis + back.length() - skull);
    const Course trunk(back.stretch(pelvis, back.length(), solid_.cell()));
    if (body_.legs.size() == 1 && find_arms(trunk, others, false) == Outcome::kFound) {
      chest = back.nearest(body_.arms.value()[0].course.at(0));
    }
    if (chest <= pelvis || chest > back.length() - 2 * solid_.cell()) return Outcome::kFailed;
    const double head = std::max(back.length() - skull, std::lerp(chest, back.length(), 0.3));
    body_.spine = Course(trunk.points(), std::array{chest - pelvis, head - pelvis});
    if (pelvis > 2 * solid_.depth_at(back.along(pelvis))) {
      body_.tail = Course(back.stretch(pelvis, 0, solid_.cell()), {});
    }
    return Outcome::kFound;
  }

  /// From this share of a line on.
  [[nodiscard]] double deepest_on(const Course& line, double share) const {
    double deepest = solid_.cell();
    for (const Vec3& p : line.stretch(share * line.length(), line.length(), solid_.cell())) {
      deepest = std::max(deepest, solid_.depth_at(p));
    }
    return deepest;
  }

  /// It goes on inside the body, to just under the backbone.
  [[nodiscard]] Course leg_of_creature(const Vec3& start, const Course& back, int side) const {
    std::vector<Vec3> points = Column(solid_, start, solid_.cell(), 1, side).points();
    const auto joins_body = [&](const Vec3& p) {
      return p.y > start.y && solid_.depth_at({0, p.y, p.z}) > kGroove * solid_.depth_at(p);
    };
    points.erase(std::find_if(points.begin() + 1, points.end(), joins_body), points.end());
    const Vec3 last = points.back();
    const Vec3 over = back.along(back.nearest({0, back.along(back.nearest(last)).y, last.z}));
    points.push_back(
        {last.x, std::max(over.y - 0.3 * solid_.depth_at(over), last.y + solid_.cell()), last.z});
    const Section sole = section_at(solid_, points[0] + solid_.cell() * kOverhead, kOverhead, side);
    points[0].z = std::max(points[0].z, sole.bounds.high.z);
    std::ranges::reverse(points);
    return {points, {}};
  }

  const Surface& surface_;
  Physique body_;
  const Solid& solid_ = body_.solid;
  /// The surface's nodes, placed.
  std::vector<Vec3> points_;
  Pieces pieces_;
  double crotch_ = 0;
  LeftAndRight<std::vector<Vec3>> feet_;
};

std::optional<Physique> physique_in(const Surface& surface, Stand stand) {
  using enum BodyReader::Outcome;
  // A turn, and a few props in each hand.
  constexpr int kTries = 5;
  bool has_turned = false;
  for (int tries = 0; tries < kTries; ++tries) {
    BodyReader reader(surface, stand);
    const BodyReader::Outcome outcome = reader.read();
    if (outcome == kFound) return std::move(reader.body());
    if (outcome == kFailed || (outcome == kFacesBack && std::exchange(has_turned, true))) break;
    stand.is_aside = reader.body().is_aside;
    if (outcome == kFacesBack) stand.placing = Similarity{{.x = {-1, 0, 0}, .z = {0, 0, -1}}} * stand.placing;
  }
  return {};
}

}  // namespace

std::optional<Physique> find_physique(const Surface& surface) {
  const std::vector<Stand> stands = find_stands(surface);
  for (const Stand& stand : stands) {
    // Almost anything has legs of a kind, some way up.
    if (stand.merit < 0.5 * stands[0].merit) break;
    if (std::optional<Physique> physique = physique_in(surface, stand)) return physique;
  }
  return {};
}

}  // namespace pliant::anatomy
