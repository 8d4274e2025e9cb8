// The parts of a `BodyReader` for what carries its trunk level.

#include <algorithm>

#include "anatomy/body/reader.hpp"

namespace pliant::anatomy {

/// The way from the middle of the body to its furthest end towards +z or -z, above the legs.
std::vector<Vec3> BodyReader::way_out(const Paths& paths, std::span<const char> is_leg, double sign) const {
  std::vector<double> lengths(solid_.size());
  const double middle = solid_.centre(paths.order[0]).z;
  std::pair best(-Bounds::kFar, paths.order[0]);
  for (const Index cell : std::span(paths.order).subspan(1)) {
    const Vec3 p = solid_.centre(cell);
    const Vec3 step = p - solid_.centre(paths.before[cell]);
    lengths[cell] =
        lengths[paths.before[cell]] + std::hypot(step.y, step.z) * (solid_.depth(cell) > 0 ? 1 : 0.5);
    // Horns, ears and wings lie off the plane, or turn back.
    const double merit = lengths[cell] + sign * (p.z - middle) - (body_.is_symmetric ? 5 : 1) * std::abs(p.x);
    if (is_leg[cell] == 0 && sign * (p.z - middle) > 0) best = std::max(best, {merit, cell});
  }
  std::vector<Vec3> way;
  for (const Index cell : paths.way_to(best.second)) way.push_back(solid_.centre(cell));
  for (Vec3& point : way) point.x = body_.is_symmetric ? 0 : point.x;
  return way;
}

/// It goes on inside the body, to just under the backbone.
Course BodyReader::leg_of_creature(const Vec3& start, const Course& back, int side) const {
  std::vector<Vec3> points = Column(solid_, start, solid_.cell(), 1, side).points();
  const auto joins_body = [&](const Vec3& p) {
    return p.y > start.y && solid_.depth_at({0, p.y, p.z}) > kGroove * solid_.depth_at(p);
  };
  points.erase(std::find_if(points.begin() + 1, points.end(), joins_body), points.end());
  const Vec3 last = points.back();
  // A tail that hangs beside the leg is nearer than the trunk, and thinner.
  const Vec3 over = std::ranges::max(back.stretch(0, back.length(), solid_.cell()), {}, [&](const Vec3& p) {
    return solid_.depth_at(p) - 2 * std::abs(p.z - last.z);
  });
  points.push_back({last.x, std::max(over.y - 0.3 * solid_.depth_at(over), last.y + solid_.cell()), last.z});
  const Section sole = section_at(solid_, points[0] + solid_.cell() * kOverhead, kOverhead, side);
  points[0].z = std::max(points[0].z, sole.bounds.high.z);
  std::ranges::reverse(points);
  return {points, {}};
}

/// What is ahead of the legs is bulkier than what is behind them, and is carried higher; and toes point that
/// way.
double BodyReader::head_lead() const {
  std::array<double, 2> cells{1, 1};
  std::array<double, 2> heights{};
  const double hind = std::min(feet_[0].front().z, feet_[1].front().z);
  const double fore = std::max(feet_[0].back().z, feet_[1].back().z);
  for (Index cell = 0; cell < solid_.size(); ++cell) {
    const Vec3 p = solid_.centre(cell);
    if (p.z > hind && p.z < fore) continue;
    cells[p.z < fore ? 1 : 0] += 1;
    heights[p.z < fore ? 1 : 0] += p.y;
  }
  double toes = 0;
  for (const Vec3& foot : feet_[0]) {
    toes += toe_lead(solid_, {solid_, foot, 0, foot.y, 1}, crotch_, 1) / static_cast<double>(feet_[0].size());
  }
  return 3 * std::log(cells[0] / cells[1]) + 12 * (heights[0] / cells[0] - heights[1] / cells[1]) + 10 * toes;
}

/// From the end of the tail to the nose. A backbone lies above the middle of the belly.
Course BodyReader::find_back() const {
  constexpr double kBackbone = 0.65;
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
  std::ranges::reverse(line);
  line.insert(line.end(), ahead.begin() + 1, ahead.end());
  for (Vec3& point : line) {
    const auto end_towards = [&](double sign) {
      Vec3 end = point;
      while (solid_.depth_at(end) > 0) end.y += sign * solid_.cell();
      return end.y;
    };
    // The way to a tail that hangs against the rump dips below the hips.
    const bool is_in_loins =
        point.z < between_feet.z && point.z > feet_[0].front().z - 0.5 * solid_.depth_at(point);
    point.y = is_in_loins ? std::lerp(end_towards(-1), end_towards(1), kBackbone)
                          : point.y + 0.3 * solid_.depth_at(point);
  }
  return Course(smoothed(line, 4));
}

/// A head starts where the neck is narrowest, if it is thicker than that. Else it is a few times as long as
/// its muzzle is thick.
double BodyReader::head_on(const Course& back, double chest) const {
  constexpr double kSkullOverMuzzle = 4.5;
  constexpr double kSwelling = 1.1;
  const double length = back.length() - chest;
  double head = 0;
  double deepest = solid_.cell();
  double muzzle = solid_.cell();
  double swelling = kSwelling;
  for (int step = 0; step * solid_.cell() < 0.85 * length; ++step) {
    const double at = back.length() - step * solid_.cell();
    const Vec3 p = back.along(at);
    const double depth =
        std::max(solid_.depth_at(p), solid_.depth_at(p - 0.3 * solid_.depth_at(p) * kOverhead)) +
        solid_.cell();
    deepest = std::max(deepest, depth);
    if (step * solid_.cell() < 0.3 * length) muzzle = deepest - solid_.cell();
    if (deepest / depth > swelling) head = at;
    swelling = std::max(swelling, deepest / depth);
  }
  const double usual = std::max(back.length() - kSkullOverMuzzle * muzzle, chest + 0.25 * length);
  // A long neck is thin all the way.
  return head > 0 ? std::max(head, back.length() - 2 * kSkullOverMuzzle * deepest) : usual;
}

BodyReader::Outcome BodyReader::read_creature() {
  if (crotch_ < 0.08 || feet_[0].size() != feet_[1].size()) return fail("it does not stand on pairs of legs");
  if (faces_back(head_lead())) return Outcome::kFacesBack;
  const Course back = find_back();
  std::vector<Course> others;
  for (std::size_t k = 0; k < feet_[0].size(); ++k) {
    LeftAndRight<Course>& pair = body_.legs.emplace_back();
    for (const int s : {0, 1}) others.push_back(pair[s] = leg_of_creature(feet_[s][k], back, kSides[s]));
    mirror(pair);
  }
  const double pelvis = back.nearest(body_.legs.front()[0].at(0));
  double chest = body_.legs.size() > 1 ? back.nearest(body_.legs.back()[0].at(0))
                                       : std::lerp(pelvis, back.length(), 0.4);
  const Course trunk(back.stretch(pelvis, back.length(), solid_.cell()));
  if (body_.legs.size() == 1 && find_arms(trunk, others, false) == Outcome::kFound) {
    chest = back.nearest(body_.arms.value()[0].course.at(0));
  }
  if (chest <= pelvis || chest > back.length() - 2 * solid_.cell()) {
    return fail("it has no head ahead of its legs");
  }
  body_.spine = Course(trunk.points(), std::array{chest - pelvis, head_on(back, chest) - pelvis});
  if (pelvis > 2 * solid_.depth_at(back.along(pelvis))) {
    body_.tail = Course(back.stretch(pelvis, 0, solid_.cell()), {});
  }
  return Outcome::kFound;
}

}  // namespace pliant::anatomy
