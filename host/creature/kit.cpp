// Fits a designer's parts to the deformation spaces.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "creature/anatomy.hpp"
#include "mesh/bounds.hpp"
#include "mesh/name.hpp"
#include "mesh/require_faces.hpp"

namespace pliant {
namespace {

using creature::kRoleNames;

/// How near a space's side a vertex has to be, to count as on it.
constexpr double kOnSide = 1e-3;

/// Its length goes onto x from 0 to 1, and its opening (or all of it, if it starts in a point) onto ±1.
Affine fitting(const Mesh& mesh, const std::string& name) {
  Bounds all;
  all.add(mesh.positions);
  const Vec3 size = all.size();
  if (!(std::min({size.x, size.y, size.z}) > 1e-6 * all.diagonal())) {
    fail("{}: the part is flat; it needs length, width and depth", name);
  }
  Bounds opening;
  for (const Vec3& p : mesh.positions) {
    if (p.x - all.low.x <= kOnSide * size.x) opening.add(p);
  }
  if (opening.size().y < 0.2 * size.y || opening.size().z < 0.2 * size.z) opening = all;
  const Mat3 scale{{1 / size.x, 0, 0}, {0, 2 / opening.size().y, 0}, {0, 0, 2 / opening.size().z}};
  return {scale, -(scale * Vec3{all.low.x, opening.centre().y, opening.centre().z})};
}

/// Moves a vertex that lies on a side shared with another space exactly onto it. False for any other.
bool snap_to_seam(PartRole role, Vec3& p) {
  bool on_seam = false;
  const auto snap = [&](double& value, double side) {
    if (std::abs(value - side) > kOnSide) return;
    value = side;
    on_seam = true;
  };
  snap(p.x, 0);
  if (role == PartRole::kBody || role == PartRole::kJunction) snap(p.x, 1);
  if (role == PartRole::kJunction) snap(p.y, p.y < 0 ? -1 : 1);
  return on_seam;
}

/// How much of its height a point takes from the far plane. A junction's three spaces have different heights
/// at their openings, so on the sides that they share it is the centre's alone.
double far_share(PartRole role, const Vec3& p) {
  if (role != PartRole::kJunction) return p.x;
  const double x = std::clamp(p.x, 0.0, 1.0);
  const double rise = std::sqrt(x * (2 - x));
  return rise == 0 ? 0 : rise / (rise + (1 - rise) * std::max(0.0, 1 - p.y * p.y));
}

void check(const KitPart& part, const std::string& name) {
  validate(part.mesh);
  require_faces(name, part.mesh.face_count());
  const std::size_t frames = part.animation.frame_count();
  if (part.mesh.vertex_count() > kMaxPartVertices || frames > kMaxPartFrames) {
    fail("{}: the limits on a part are {} vertices and {} frames", name, kMaxPartVertices, kMaxPartFrames);
  }
  if (frames > 0 &&
      (part.animation.vertex_count() != part.mesh.vertex_count() || !(part.fps > 0 && part.fps <= 1e6) ||
       !(diagonal(part.animation.positions()) < 1e6 * diagonal(part.mesh.positions)) ||
       !std::all_of(part.animation.positions().begin(), part.animation.positions().end(), is_finite))) {
    fail("{}: its animation needs the same vertices, finite and near the part, and a frame rate above 0",
         name);
  }
}

void fit_part(const KitPart& part, PartRole role, creature::FittedKit& kit) {
  const auto r = static_cast<std::size_t>(role);
  const std::string name = name_of(part.mesh, kRoleNames[r]);
  check(part, name);
  const Affine fit = fitting(part.mesh, name);
  Mesh& mesh = kit.meshes[r] = part.mesh;
  const auto count = static_cast<Index>(mesh.vertex_count());
  constexpr Index kPadding = kernels::PartTable::kPadding;
  const kernels::PartTable table =
      kit.tables[r] = {kit.points.size(), count, (count + kPadding - 1) / kPadding * kPadding,
                       static_cast<Index>(part.animation.frame_count()), static_cast<float>(part.fps)};
  kit.points.resize(kit.points.size() + std::size_t{4} * table.stride * (1 + table.frames));
  std::vector<bool> on_seam(count);
  for (Index v = 0; v < count; ++v) {
    Vec3& rest = mesh.positions[v] = fit(mesh.positions[v]);
    on_seam[v] = snap_to_seam(role, rest);
    // Seams stay still whatever the animation does, so that no gap opens.
    for (std::size_t f = 0; f <= table.frames; ++f) {
      const Vec3 p = f == 0 || on_seam[v] ? rest : fit(part.animation.frame(f - 1)[v]);
      const std::array values{p.x, p.y, p.z, far_share(role, p)};
      for (std::size_t k = 0; k < 4; ++k) {
        kit.points[table.first + (4 * f + k) * table.stride + v] = static_cast<float>(values[k]);
      }
    }
  }
  // Neighbours share their normals along a seam.
  mesh.corner_smoothing.resize(mesh.corners.size());
  for (std::size_t c = 0; c < mesh.corners.size(); ++c) {
    mesh.corner_smoothing[c] *= on_seam[mesh.corners[c]] ? 0 : 1;
  }
  kit.notes.insert(kit.notes.end(), mesh.notes.begin(), mesh.notes.end());
  mesh.notes.clear();
}

/// The vertices on the plane at this x, as seen along it.
std::vector<Vec3> opening_of(const Mesh& mesh, double x, double mirror = 1) {
  std::vector<Vec3> ring;
  for (const Vec3& p : mesh.positions) {
    if (p.x == x) ring.push_back({0, mirror * p.y, p.z});
  }
  return ring;
}

bool meet(const std::vector<Vec3>& a, const std::vector<Vec3>& b) {
  const auto covers = [](const std::vector<Vec3>& ring, const std::vector<Vec3>& points) {
    const PointIndex index(ring);
    return std::all_of(points.begin(), points.end(),
                       [&](const Vec3& p) { return norm(ring[index.nearest(p)] - p) < kOnSide; });
  };
  return a.size() > 2 && b.size() > 2 && covers(a, b) && covers(b, a);
}

}  // namespace

Kit::Kit(const KitParts& parts) {
  const auto kit = std::make_shared<creature::FittedKit>();
  for (std::size_t r = 0; r < parts.size(); ++r) fit_part(parts[r], static_cast<PartRole>(r), *kit);
  const std::vector<Vec3> standard =
      opening_of(kit->meshes[static_cast<std::size_t>(PartRole::kBody)], 1, -1);
  for (const Mesh& mesh : kit->meshes) {
    if (meet(opening_of(mesh, 0), standard) && meet(standard, opening_of(mesh, 0, -1))) continue;
    kit->notes.emplace_back(
        fmt::format("{}: its opening is not the ring at the body's far end, or is not the same upside down, "
                    "so gaps may show",
                    name_of(mesh, kRoleNames[&mesh - kit->meshes.data()])));
  }
  fitted_ = kit;
}

const Notes& Kit::notes() const { return fitted_->notes; }

}  // namespace pliant
