#include "examples/masks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/ramp.hpp"

namespace pliant::examples {
namespace {

constexpr double kEyeGap = 0.05;

struct Slit {
  Vec3 centre;
  double half_width = 0;

  /// 1 in the middle, and 0 from the corners outwards.
  [[nodiscard]] double lens(const Vec3& p) const {
    return std::max(1 - std::pow((p.x - centre.x) / half_width, 2), 0.0);
  }
  /// The share of the rims' parting that a point of the plan takes, with its sign.
  [[nodiscard]] double parting(const Vec3& p) const {
    const double above = p.y - centre.y;
    return (std::abs(above) < 1e-9 ? p.z : std::copysign(1.0, above)) * lens(p) *
           std::max(1 - std::abs(above) / 0.3, 0.0);
  }
  [[nodiscard]] bool holds(const Vec3& p) const { return std::abs(p.y - centre.y) < 1e-9 && lens(p) > 1e-9; }
};
constexpr std::array<Slit, 3> kSlits{{{{0.4, 0.4, 0}, 0.2}, {{-0.4, 0.4, 0}, 0.2}, {{0, -0.4, 0}, 0.3}}};

Vec3 on_bowl(double x, double y) { return {x, y, -0.2 * (x * x + y * y)}; }

double smooth_step(double x) { return ramp(x, 0, 1); }

Mask skin(int cells, int half, double eye_gap) {
  Mask mask;
  std::map<std::array<int, 3>, Index> numbers;
  // `side` is the side of the point that a face lies on.
  const auto vertex = [&](int i, int j, int side) {
    Vec3 p{0.1 * i / cells, 0.1 * j / cells, 0};
    if (std::ranges::any_of(kSlits, [&](const Slit& slit) { return slit.holds(p); })) p.z = side;
    const auto [entry, added] = numbers.try_emplace({i, j, static_cast<int>(p.z)}, mask.plan.size());
    if (added) {
      mask.plan.push_back(p);
      mask.mesh.positions.push_back(on_bowl(
          p.x, p.y + eye_gap * (kSlits[0].parting(p) + kSlits[1].parting(p)) + 0.004 * kSlits[2].parting(p)));
    }
    return entry->second;
  };
  for (int j = -half * cells; j < half * cells; ++j) {
    for (int i = -half * cells; i < half * cells; ++i) {
      mask.mesh.add_face(
          {vertex(i, j, 1), vertex(i + 1, j, 1), vertex(i + 1, j + 1, -1), vertex(i, j + 1, -1)});
    }
  }
  return mask;
}

/// Closes a ring of vertices, which runs anticlockwise seen from the front, with a ball of these radii behind
/// it. Its faces look inwards, unless the ring is a single point.
void add_bag(Mesh& mesh, std::vector<Index> ring, const Vec3& centre, const Vec3& radii) {
  constexpr int kRings = 7;
  const bool ball = ring.front() == ring.back();
  const auto count = static_cast<Index>(ring.size());
  for (int r = 1; r <= kRings; ++r) {
    const double down = std::numbers::pi * (ball ? r : r + 1) / (ball ? kRings : kRings + 1);
    std::vector<Index> next(count, static_cast<Index>(mesh.vertex_count()));
    for (Index k = 0; k < (r == kRings ? 1 : count); ++k) {
      const double round = 2 * std::numbers::pi * k / count;
      next[k] += k;
      mesh.positions.push_back(centre + Vec3{radii.x * std::sin(down) * std::cos(round),
                                             radii.y * std::sin(down) * std::sin(round),
                                             radii.z * std::cos(down)});
    }
    for (Index k = 0; k < count; ++k) {
      std::vector<Index> face{ring[k], ring[(k + 1) % count], next[(k + 1) % count], next[k]};
      face.erase(std::unique(face.begin(), face.end()), face.end());
      if (ball) std::ranges::reverse(face);
      mesh.add_face(face);
    }
    ring = std::move(next);
  }
}

Index add_ball(Mesh& mesh, const Vec3& centre, const Vec3& radii) {
  const auto first = static_cast<Index>(mesh.vertex_count());
  mesh.positions.push_back(centre + Vec3{0, 0, radii.z});
  add_bag(mesh, std::vector<Index>(12, first), centre, radii);
  return first;
}

}  // namespace

Index Mask::at(const Vec3& place) const {
  return static_cast<Index>(
      std::ranges::min_element(plan, {}, [&](const Vec3& p) { return norm(p - place); }) - plan.begin());
}

Mask open_mask(int cells) { return skin(cells, 10, kEyeGap); }

Mask mask_head(int cells) {
  Mask head = skin(cells, 20, 1.5 * kEyeGap);
  const auto behind = [](const Slit& slit, double depth) {
    return on_bowl(slit.centre.x, slit.centre.y) - Vec3{0, 0, depth};
  };
  head.cavities = static_cast<Index>(head.mesh.vertex_count());
  for (const Slit& slit : kSlits) {
    const int steps = static_cast<int>(std::lround(20 * cells * slit.half_width));
    std::vector<Index> rim;
    for (const double side : {1.0, -1.0}) {
      for (int k = 0; k < steps; ++k) {
        rim.push_back(head.at(slit.centre +
                              Vec3{side * slit.half_width * (1 - 2.0 * k / steps), 0, k == 0 ? 0 : side}));
      }
    }
    add_bag(head.mesh, rim, behind(slit, 1.4 * slit.half_width), 1.3 * slit.half_width * Vec3{1, 1, 1});
  }
  head.eyeballs = add_ball(head.mesh, behind(kSlits[0], 0.25), {0.22, 0.22, 0.22});
  add_ball(head.mesh, behind(kSlits[1], 0.25), {0.22, 0.22, 0.22});
  head.upper_tooth = add_ball(head.mesh, behind(kSlits[2], 0.2) + Vec3{0, 0.08, 0}, {0.1, 0.07, 0.03});
  head.lower_tooth = add_ball(head.mesh, behind(kSlits[2], 0.2) - Vec3{0, 0.08, 0}, {0.1, 0.07, 0.03});
  return head;
}

std::vector<Marker> markers_between(const Mask& source, const Mask& target) {
  std::vector<Vec3> places{{-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 1, 0}};
  for (const auto& [centre, half] : kSlits) {
    places.insert(places.end(), {centre + Vec3{half, 0, 0}, centre - Vec3{half, 0, 0}, centre + Vec3{0, 0, 1},
                                 centre - Vec3{0, 0, 1}});
  }
  std::vector<Marker> markers(places.size());
  std::ranges::transform(places, markers.begin(),
                         [&](const Vec3& p) { return Marker{source.at(p), target.at(p)}; });
  return markers;
}

Affine head_turn() { return {rotation_about({1, 2, 0.5}, 2.5), {3, -1, 2}}; }

Animation expressions_of(const Mask& mask) {
  Animation poses(mask.plan.size(), 4);
  for (std::size_t v = 0; v < mask.plan.size(); ++v) {
    const Vec3& p = mask.plan[v];
    const Vec3& rest = mask.mesh.positions[v];
    const double lowered = 2 * kEyeGap * std::max(kSlits[0].parting(p), 0.0);
    poses.frame(kBlink)[v] = lowered > 0 ? on_bowl(rest.x, rest.y - lowered) : rest;

    // The cheeks stretch; between the corners of the mouth the lips simply part.
    const double lens = kSlits[2].lens(p);
    const double below = p.y < -0.4 - 1e-9 || (kSlits[2].holds(p) && p.z < 0) ? 1 : 0;
    const double jaw = std::lerp(smooth_step((-0.15 - p.y) / 0.5), below, lens);
    poses.frame(kJawOpen)[v] =
        jaw > 0 ? kHinge + rotation_about({1, 0, 0}, jaw * kJawAngle) * (rest - kHinge) : rest;
    poses.frame(kJawOpenAndTurned)[v] = head_turn()(poses.frame(kJawOpen)[v]);
    poses.frame(kPucker)[v] = rest + Vec3{0, 0, 0.15 * smooth_step(1 - std::hypot(p.x, p.y + 0.4) / 0.5)};
  }
  return poses;
}

}  // namespace pliant::examples
