#include "examples/heads.hpp"

#include <array>
#include <functional>

#include "core/point_index.hpp"
#include "core/ramp.hpp"
#include "examples/isosurface.hpp"
#include "examples/sculpt.hpp"
#include "examples/shapes.hpp"
#include "mesh/merge.hpp"

namespace pliant::examples {
namespace {

constexpr Ball kEye{{0.3, 0.16, 0.6}, 0.15};
constexpr Vec3 kMouth{0, -0.47, 0.76};
constexpr Vec3 kNoseTip{0, -0.14, 1.0};
constexpr Vec3 kSnoutTip{0, -0.2, 1.65};

Vec3 on_right(const Vec3& p) { return {std::abs(p.x), p.y, p.z}; }

/// 0 at `from`, 1 at `to`, and smooth between.
double head_distance(const Vec3& point, bool wolf) {
  const Vec3 p = on_right(point);
  double d = capsule_distance({{0, 0.3, -0.2}, 0.72}, {{0, 0.25, 0.05}, 0.72}, p);
  const auto add = [&](const Ball& a, const Ball& b, double fillet) {
    d = smooth_union(d, capsule_distance(a, b, p), fillet);
  };
  const auto carve = [&](const Ball& a, const Ball& b, double fillet) {
    d = -smooth_union(-d, capsule_distance(a, b, p), fillet);
  };
  add({{0, -0.05, 0.15}, 0.6}, {{0, -0.66, 0.5}, 0.24}, 0.2);        // face and chin
  add({{0.36, -0.3, 0.05}, 0.2}, {{0.1, -0.66, 0.48}, 0.17}, 0.2);   // jaw
  add({{0, -0.3, -0.2}, 0.38}, {{0, -1.7, -0.25}, 0.42}, 0.2);       // neck
  add({{0.12, 0.33, 0.7}, 0.08}, {{0.44, 0.35, 0.55}, 0.07}, 0.12);  // brow
  carve({{0.3, 0.16, 0.8}, 0.13}, {{0.33, 0.16, 0.78}, 0.13}, 0.1);  // eye socket
  add({{0, -0.41, 0.73}, 0.06}, {{0.2, -0.45, 0.65}, 0.035}, 0.06);  // lips
  add({{0, -0.53, 0.72}, 0.06}, {{0.2, -0.48, 0.65}, 0.035}, 0.03);
  if (wolf) {
    add({{0, -0.08, 0.55}, 0.3}, {kSnoutTip - Vec3{0, 0, 0.22}, 0.18}, 0.15);
    add({kSnoutTip + Vec3{0, 0.08, -0.08}, 0.08}, {kSnoutTip + Vec3{0.04, 0.09, -0.09}, 0.08}, 0.02);
    add({{0.45, 0.7, -0.1}, 0.2}, {{0.62, 1.35, -0.1}, 0.04}, 0.1);
  } else {
    add({{0, 0.15, 0.72}, 0.06}, {kNoseTip - Vec3{0, 0, 0.1}, 0.1}, 0.08);
    add({{0, -0.17, 0.82}, 0.07}, {{0.1, -0.19, 0.76}, 0.07}, 0.05);
    add({{0.72, 0.15, -0.1}, 0.11}, {{0.66, -0.1, -0.05}, 0.07}, 0.05);
  }
  return d;
}

/// The faces whose vertices all pass, without the vertices that leaves unused.
Mesh cut_out(const Mesh& mesh, const std::function<bool(const Vec3&)>& keep) {
  Mesh cut;
  std::vector<Index> index(mesh.vertex_count(), kNoIndex);
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    std::vector<Index> face(mesh.face(f).begin(), mesh.face(f).end());
    if (!std::all_of(face.begin(), face.end(), [&](Index v) { return keep(mesh.positions[v]); })) continue;
    for (Index& v : face) {
      if (index[v] == kNoIndex) {
        index[v] = static_cast<Index>(cut.vertex_count());
        cut.positions.push_back(mesh.positions[v]);
      }
      v = index[v];
    }
    cut.add_face(face);
  }
  return cut;
}

Mesh skin(bool wolf, double cell) {
  const Bounds box{{-1.1, -2.4, -1.2}, {1.1, 1.6, 2.2}};
  return cut_out(
      isosurface([&](const Vec3& p) { return head_distance(p, wolf); }, box, cell), [](const Vec3& p) {
        const bool between_lips = p.z > 0.5 && std::abs(p.x) < 0.22 && std::abs(p.y - kMouth.y) < 0.02;
        return p.y > -1.54 && !between_lips;
      });
}

Mesh with_eyes(Mesh mesh) {
  append(mesh, isosurface([](const Vec3& p) { return capsule_distance(kEye, kEye, on_right(p)); },
                          {{-0.6, -0.2, 0.3}, {0.6, 0.5, 0.9}}, 0.04));
  return mesh;
}

Vec3 open_jaw(const Vec3& p) {
  constexpr Vec3 kHinge{0, -0.1, -0.05};
  // The border between the jaws is sharp at the mouth, and soft in the cheeks.
  const double softness = 0.03 + 0.5 * ramp(std::abs(p.x), 0.15, 0.7);
  return kHinge + rotation_about({1, 0, 0}, 0.36 * ramp(p.y - kMouth.y, softness, -softness)) * (p - kHinge);
}

Vec3 sneer(const Vec3& p) {
  const double near_nose = ramp(norm(p - kNoseTip), 0.55, 0.1);
  return p + near_nose * Vec3{0.55 * p.x, 0.03 + 0.15 * (p.z - 0.72) + 0.5 * (p.y - kNoseTip.y), 0};
}

Mesh posed(Mesh mesh, Vec3 (*move)(const Vec3&)) {
  for (Vec3& p : mesh.positions) p = move(p);
  return mesh;
}

/// Each pair of places, and its mirror image, as the nearest vertices.
std::vector<Marker> mark(const Mesh& source, const Mesh& target,
                         const std::vector<std::pair<Vec3, Vec3>>& places) {
  const PointIndex from(source.positions);
  const PointIndex to(target.positions);
  std::vector<Marker> markers;
  for (const auto& [a, b] : places) {
    markers.push_back({from.nearest(a), to.nearest(b)});
    if (a.x != 0) markers.push_back({from.nearest({-a.x, a.y, a.z}), to.nearest({-b.x, b.y, b.z})});
  }
  return markers;
}

}  // namespace

Heads make_heads() {
  Heads heads;
  const Mesh human = skin(false, 0.035);
  const Mesh wolf = skin(true, 0.04);
  heads.head = with_eyes(human);
  heads.wolf = with_eyes(wolf);
  heads.head_sneer = posed(heads.head, sneer);
  heads.capture = cut_out(skin(false, 0.08), [](const Vec3& p) {
    const bool in_mouth = std::hypot(p.x / 0.24, (p.y - kMouth.y) / 0.05) < 1;
    return p.z > 0.36 && p.y > -0.82 && p.y < 0.7 && !in_mouth && norm(on_right(p) - kEye.position) > 0.17;
  });
  heads.capture_open = posed(heads.capture, open_jaw);

  const PointIndex on_human(human.positions);
  for (Index v = 0; v < heads.capture.vertex_count(); v += 12) {
    heads.capture_markers.push_back({v, on_human.nearest(heads.capture.positions[v])});
  }
  std::vector<std::pair<Vec3, Vec3>> places{
      {kNoseTip, kSnoutTip}, {{0.16, -0.18, 0.8}, {0.22, -0.12, 1.0}}, {{0, 0.1, 0.8}, {0, 0.18, 0.9}}};
  for (const Vec3& p : {Vec3{0, -0.8, 0.7},
                        {0.22, -0.47, 0.67},
                        {0.3, 0.35, 0.72},
                        {0.55, -0.2, 0.4},
                        {0, 1, 0},
                        {0, 0.3, -0.9},
                        {0.42, -1.45, -0.25},
                        {0, -1.45, 0.17},
                        {0, -1.45, -0.67}}) {
    places.emplace_back(p, p);
  }
  heads.wolf_markers = mark(human, wolf, places);

  heads.pin = on_human.nearest({0.5, -0.2, 0.5});
  heads.pin_position = human.positions[heads.pin] + Vec3{0.2, 0.04, 0.08};
  for (Index v = 0; v < heads.head.vertex_count(); ++v) {
    const Vec3& p = heads.head.positions[v];
    if (p.y < -1.35) heads.neck.push_back(v);
    if (v < human.vertex_count() && norm(p - human.positions[heads.pin]) > 0.6) {
      heads.beyond_cheek.push_back(v);
    }
    heads.cheek_rigidity.push_back(100 * std::pow(ramp(norm(p - human.positions[heads.pin]), 0.4, 0), 3));
  }
  for (const Vec3& p : heads.wolf.positions) {
    heads.snout_rigidity.push_back(std::abs(p.x) < 0.35 ? 20 * std::pow(ramp(p.z, 0.7, 1.1), 2) : 0);
  }
  return heads;
}

}  // namespace pliant::examples
