#include "anatomy/body/reader.hpp"

#include <algorithm>

#include "anatomy/body/hands.hpp"
#include "mesh/regions.hpp"

namespace pliant::anatomy {

BodyReader::BodyReader(const Surface& surface, const Stand& stand)
    : surface_(surface),
      is_usual_(stand.is_usual),
      body_{.placing = stand.placing, .is_symmetric = stand.is_symmetric, .is_aside = stand.is_aside},
      points_(surface.positions.size()),
      pieces_(pieces_without(surface, stand.is_aside)) {
  // About this many cells fill a body, which makes a person's a centimetre wide.
  constexpr double kBodyCells = 70'000;
  constexpr double kMostCellsAcross = 300;
  std::ranges::transform(surface.positions, points_.begin(), stand.placing);
  const Bounds box = bounds_of(points_, pieces_);
  const double cell = std::max(std::cbrt(stand.volume / kBodyCells), box.diagonal() / kMostCellsAcross);
  body_.solid = Solid(points_, pieces_, {box, cell, stand.is_symmetric});
}

BodyReader::Outcome BodyReader::read() {
  crotch_ = crotch_of(solid_);
  for (const int s : {0, 1}) feet_[s] = find_legs(solid_, crotch_, kSides[s]);
  if (feet_[0].empty() || feet_[1].empty() || crotch_ > 0.8) return fail("it does not stand on legs");
  return is_upright() ? read_person() : read_creature();
}

bool BodyReader::faces_back(double lead) {
  // Hardly any file that has y up and its sides along x faces -z.
  constexpr double kAgainstCustom = 3;
  body_.shows_front = lead > 1;
  return lead < (is_usual_ ? -kAgainstCustom : -1);
}

/// Its bulk is taller than it is long, and any hands that reach the floor are close to its feet.
bool BodyReader::is_upright() const {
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

/// Sets aside the pieces that lie mostly past a handle, or on its line and are not the fist. False if there
/// are none.
bool BodyReader::drop_props(const Outgrowths& outgrowths, const Course& way) {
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

Hand BodyReader::hand_of(const Outgrowths& outgrowths, const Course& arm) const {
  const std::vector<char> is_past = outgrowths.beyond(arm.at(1.4));
  const double reach = norm(arm.at(3) - arm.at(1));
  std::vector<char> is_in(points_.size());
  for (std::size_t n = 0; n < points_.size(); ++n) {
    const bool is_near = body_.is_aside[surface_.piece_of[n]] == 0 && norm(points_[n] - arm.at(2)) < reach;
    if (is_near) is_in[n] = is_past[solid_.near(points_[n])];
  }
  const Region region = region_where(surface_, [&](Index t) {
    return std::ranges::any_of(surface_.triangles[t], [&](Index node) { return is_in[node] != 0; });
  });
  // A thigh that the hand brushes is a second patch of the same piece.
  Pieces pieces(surface_.piece_count);
  for (const std::vector<Index>& patch : patches_of(surface_, region)) {
    std::vector<Triangle>& piece = pieces[surface_.piece_of_triangle(patch[0])];
    if (patch.size() > piece.size()) piece = triangles_of(surface_, patch);
  }
  return find_hand(points_, pieces, arm);
}

/// A paw has no narrow wrist, and only the length of its fingers shows how large it is.
void BodyReader::add_hand(const Outgrowths& outgrowths, Arm& arm) const {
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

BodyReader::Outcome BodyReader::find_arms(const Course& trunk, std::span<const Course> others,
                                          bool has_hands) {
  const Outgrowths outgrowths(solid_, trunk, others);
  const LeftAndRight<Course> ways{outgrowths.furthest(1), outgrowths.furthest(-1)};
  if (ways[0].empty() || ways[1].empty()) return fail("no arms stand clear of its trunk");
  if (has_hands) {
    const bool holds_left = drop_props(outgrowths, ways[0]);
    if (drop_props(outgrowths, ways[1]) || holds_left) return Outcome::kHoldsProps;
  }
  LeftAndRight<Arm> arms;
  for (int s = 0; s < (body_.is_symmetric ? 1 : 2); ++s) {
    arms[s].course = outgrowths.arm_on(ways[s]);
    if (arms[s].course.empty()) return fail("no arms stand clear of its trunk");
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

}  // namespace pliant::anatomy
