#include "formats/units.hpp"

#include <fmt/format.h>

#include "formats/formats.hpp"
#include "mesh/bounds.hpp"
#include "mesh/name.hpp"

namespace pliant::io {
namespace {

Mat3 axes_with(UpAxis up) { return up == UpAxis::kY ? Mat3{} : Mat3{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}; }

/// How far the box around the mapped points is from another. The two meshes' vertices need not correspond.
double gap_between(std::span<const Vec3> points, const Mat3& map, const Bounds& other) {
  Bounds own;
  for (const Vec3& p : points) own.add(map * p);
  return norm(own.low - other.low) + norm(own.high - other.high);
}

}  // namespace

Units units_of(const Appearance& appearance) {
  return {appearance.meters_per_unit.value_or(1),
          appearance.axes.value_or(axes_with(appearance.up_axis.value_or(UpAxis::kY)))};
}

Units units_of(const Mesh& mesh, const WriteOptions& options) {
  const Units stated = mesh.appearance ? units_of(*mesh.appearance) : Units{};
  return {options.meters_per_unit.value_or(stated.meters),
          options.up_axis ? axes_with(*options.up_axis) : stated.axes};
}

std::optional<Mat3> pose_conversion(const PoseFile& file, const Mesh& mesh, Notes& notes) {
  const Units wanted = units_of(mesh, {});
  const bool is_stated = is_gltf(mesh.name) || (mesh.appearance && mesh.appearance->meters_per_unit);
  Mat3 map = (file.units.meters / wanted.meters) * (transpose(wanted.axes) * file.units.axes);
  // A mesh that states nothing, as an OBJ does, may be the one that the GLB was made from.
  if (!is_stated && file.converted_by) map = inverse(*file.converted_by);
  if (map == Mat3{}) return {};

  Bounds bounds;
  bounds.add(mesh.positions);
  const double before = gap_between(file.rest, {}, bounds);
  const double after = gap_between(file.rest, map, bounds);
  // Boxes that are this close do not tell two maps apart, as a cube's does not. Then only a statement counts.
  const double slack = 1e-3 * bounds.diagonal();
  constexpr double kClearlyNearer = 0.25;
  if (is_stated ? after > before + slack : after > kClearlyNearer * before - slack) return {};
  notes.push_back(remark(fmt::format("{}: its frames were put into the units and axes of {}", file.name,
                                     name_of(mesh, "rest mesh"))));
  return map;
}

}  // namespace pliant::io
