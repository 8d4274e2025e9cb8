// Two kits, sculpted from formulas. Every opening is the unit circle at the same sixteen points.

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/progress.hpp"
#include "core/ramp.hpp"
#include "mesh/grid.hpp"
#include "mesh/merge.hpp"
#include "pliant/creature.hpp"

namespace pliant {
namespace {

constexpr Index kAround = 16;
constexpr double kTurn = 360 * kDegree;
constexpr std::size_t kLoopFrames = 12;

/// A colour for each place in the part.
using Paint = std::function<Vec3(const Vec3&)>;

Mesh painted(Mesh mesh, const Paint& paint) {
  for (const Vec3& p : mesh.positions) {
    const Vec3 rgb = paint(p);
    mesh.colors.push_back(
        {static_cast<float>(rgb.x), static_cast<float>(rgb.y), static_cast<float>(rgb.z), 1});
    mesh.uvs.push_back({std::clamp(p.x, 0.0, 1.0), std::clamp(0.5 + 0.5 * p.y, 0.0, 1.0)});
  }
  mesh.corner_uvs = mesh.corners;
  return mesh;
}

/// Mirrors exactly, so that seams meet to the last bit whichever way up a part is.
Vec3 on_circle(Index step, Index around) {
  const auto cosine = [&](Index k) { return std::round(std::cos(kTurn * k / around) * 0x1p20) / 0x1p20; };
  return {0, cosine(step), cosine(step + 3 * around / 4)};
}

/// Rings of `place(t, y, z)`, for t from 0 to 1 and (y, z) on the unit circle.
Mesh tube(Index rings, const std::function<Vec3(double, double, double)>& place, const Paint& paint,
          Index around = kAround) {
  return painted(grid(around, rings, Wrap::kAround,
                      [&](Index step, Index ring) {
                        const Vec3 on = on_circle(step, around);
                        return place(progress_at(ring, rings), on.y, on.z);
                      }),
                 paint);
}

/// A horn, spike or tooth: it narrows to a point, and bows towards `bow` on the way.
Mesh spike(const Vec3& root, const Vec3& tip, const Vec3& radii, const Vec3& bow, const Vec3& base,
           const Vec3& point) {
  const Vec3 axis = normalized(tip - root);
  const Vec3 first = normalized(cross({0, 0, 1}, axis));
  const Vec3 second = cross(axis, first);
  return tube(
      3,
      [&](double t, double y, double z) {
        const Vec3 out = (1 - t) * (y * first + z * second);
        return lerp(root, tip, t) + 4 * t * (1 - t) * bow +
               Vec3{radii.x * out.x, radii.y * out.y, radii.z * out.z};
      },
      [&](const Vec3& p) { return lerp(base, point, ramp(norm(p - root) / norm(tip - root), 0.2, 1)); }, 4);
}

/// Half a ball that looks out along ±z.
Mesh dome(const Vec3& centre, const Vec3& radii, const Vec3& color) {
  return tube(
      4,
      [&](double t, double a, double b) {
        const double wide = std::cos(t * kTurn / 4);
        return centre + Vec3{radii.x * wide * a, radii.y * wide * b * (radii.z < 0 ? -1 : 1),
                             radii.z * std::sin(t * kTurn / 4)};
      },
      [&](const Vec3& /*place*/) { return color; }, 12);
}

Mesh snout(double taper, const Paint& paint) {
  return tube(
      9,
      [&](double t, double y, double z) {
        const double x = std::sin(t * kTurn / 4);
        const double width = t == 1 ? 0 : std::cos(t * kTurn / 4) * (1 - taper * ramp(x, 0.2, 1));
        return Vec3{x, width * y, width * z};
      },
      paint);
}

/// Two sheets, front and back, that rise from the opening's ring to a plateau at the junction's centre.
Mesh junction(const Paint& paint) {
  Mesh both;
  for (const Index half : {0U, kAround / 2}) {
    append(both, painted(grid(kAround / 2 + 1, 4, Wrap::kNone,
                              [&](Index step, Index ring) {
                                const double x = std::pow(progress_at(ring, 4), 1.5);
                                const Vec3 on = on_circle(half + step, kAround);
                                const double reach = on.y * (1 - x);
                                return Vec3{
                                    x, on.y,
                                    ring == 0 ? on.z : (half == 0 ? 1 : -1) * std::sqrt(1 - reach * reach)};
                              }),
                         paint));
  }
  return both;
}

/// A tip that flattens into a blade, with ribs along it, and ripples.
KitPart blade(double spread, double scallop, const Paint& paint) {
  KitPart part{tube(
                   6,
                   [&](double t, double y, double z) {
                     const double x =
                         t * (1 - t * (0.3 * y * y + scallop * std::pow(std::sin(2 * std::acos(y) * 2), 2)));
                     return Vec3{x, y * std::lerp(1, spread, t * t), z * (1 - t) * (1 - 0.5 * t)};
                   },
                   paint),
               {},
               kLoopFrames};
  for (std::size_t f = 0; f < kLoopFrames; ++f) {
    std::vector<Vec3> frame = part.mesh.positions;
    for (Vec3& p : frame) {
      p.z += 0.7 * p.x * p.x * std::sin(kTurn * static_cast<double>(f) / kLoopFrames - 2 * p.x + p.y);
    }
    part.animation.add_frame(frame);
  }
  return part;
}

KitParts reef() {
  constexpr Vec3 kOrange{1, 0.52, 0.12};
  constexpr Vec3 kGold{1, 0.8, 0.3};
  const auto skin = [=](const Vec3& p) { return lerp(kOrange, kGold, 0.75 * ramp(std::abs(p.z), 0.45, 1)); };
  const auto web = [=](const Vec3& p) {
    return lerp(lerp(skin(p), {0.15, 0.62, 0.85}, ramp(p.x, 0.05, 0.5)), {0.9, 0.98, 1},
                ramp(p.x, 0.6, 1) * (0.6 + 0.4 * std::cos(14 * p.y)));
  };
  Mesh head = snout(0.16, [=](const Vec3& p) {
    const double mouth = ramp(p.x, 0.78, 0.9) * (1 - ramp(std::abs(p.y + 0.13), 0.04, 0.12));
    const double gill = 1 - ramp(std::abs(p.x - 0.2), 0.04, 0.16);
    return lerp(lerp(skin(p), {1, 0.97, 0.9}, 0.85 * gill), {0.45, 0.08, 0.05}, mouth);
  });
  for (const double side : {-1.0, 1.0}) {
    append(head, dome({0.52, 0.24, 0.66 * side}, {0.19, 0.25, 0.3 * side}, {1, 1, 1}));
    append(head, dome({0.55, 0.24, 0.86 * side}, {0.11, 0.145, 0.14 * side}, {0.02, 0.02, 0.05}));
  }
  const Mesh body = tube(
      3, [](double t, double y, double z) { return Vec3{t, y, z}; },
      [=](const Vec3& p) { return lerp(skin(p), {0.95, 0.36, 0.1}, 2.2 * p.x * (1 - p.x)); });
  return {KitPart{head}, KitPart{body}, KitPart{junction(skin)}, blade(0.75, 0, web), blade(0.45, 0, web)};
}

KitParts dragon() {
  constexpr Vec3 kBone{0.98, 0.93, 0.75};
  constexpr Vec3 kEmber{0.85, 0.2, 0.25};
  const auto hide = [](const Vec3& p) {
    return lerp({0.1, 0.36, 0.36}, {0.2, 0.62, 0.42}, ramp(std::abs(p.z), 0.3, 1));
  };
  const auto wing = [=](const Vec3& p) {
    return lerp(hide(p), lerp(kEmber, {0.4, 0.12, 0.45}, 0.5 + 0.5 * std::cos(12 * p.y)),
                ramp(p.x, 0.05, 0.4));
  };
  Mesh head = snout(0.38, [=](const Vec3& p) {
    return lerp(hide(p), {0.3, 0.03, 0.05},
                ramp(p.x, 0.45, 0.6) * (1 - ramp(std::abs(p.y + 0.17), 0.05, 0.13)));
  });
  for (const double side : {-1.0, 1.0}) {
    append(head, dome({0.4, 0.32, 0.66 * side}, {0.17, 0.19, 0.26 * side}, {1, 0.82, 0.1}));
    append(head, dome({0.42, 0.32, 0.84 * side}, {0.045, 0.15, 0.11 * side}, {0.03, 0.02, 0.02}));
    append(head, spike({0.32, 0.7, 0.36 * side}, {0.03, 1.65, 0.6 * side}, {0.13, 0.16, 0.18},
                       {0.07, 0.05, 0}, {0.6, 0.5, 0.3}, kBone));
    append(head,
           spike({0.74, -0.1, 0.47 * side}, {0.73, -0.55, 0.5 * side}, {0.05, 0.05, 0.07}, {}, kBone, kBone));
  }
  Mesh body = tube(
      4, [](double t, double y, double z) { return Vec3{t, y, z * (1 + 0.3 * t * t * (1 - t))}; },
      [=](const Vec3& p) {
        return lerp(hide(p), {0.62, 0.85, 0.42}, 4.5 * p.x * p.x * (1 - p.x) * std::abs(p.z));
      });
  append(body, spike({0.5, 0.9, 0}, {0.9, 1.3, 0}, {0.42, 0.06, 0.14}, {}, kEmber, kBone));
  return {KitPart{head}, KitPart{body}, KitPart{junction(hide)}, blade(0.9, 0.3, wing),
          blade(0.6, 0.3, wing)};
}

}  // namespace

KitParts built_in_parts(BuiltInKit kit) { return kit == BuiltInKit::kReef ? reef() : dragon(); }

}  // namespace pliant
