#include <cmath>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "creature/anatomy.hpp"
#include "creature/outline.hpp"
#include "mesh/merge.hpp"

namespace pliant {
namespace creature {
namespace {

kernels::ControlPlane plane_on(const MedialAxis& skeleton, Index index, double side) {
  const Rib& rib = skeleton.ribs[index];
  const kernels::fast::Float3 centre = kernels::fast::narrowed(rib.middle() - skeleton.joints[rib.joint]);
  const kernels::fast::Float3 across = kernels::fast::narrowed(side * (rib.left - rib.middle()));
  return {rib.joint, {centre[0], centre[1]}, {across[0], across[1]}, static_cast<float>(rib.height)};
}

/// The head runs the other way from the rest, so one or the other is mirrored for both to have their tops up.
bool is_mirrored(const Anatomy& anatomy, const Segment& segment) {
  return (segment.role == PartRole::kHead) == anatomy.left_is_up;
}

double side_of(const Anatomy& anatomy, const Segment& segment) {
  return segment.backwards != is_mirrored(anatomy, segment) ? -1 : 1;
}

void turn_hue(double turns, std::span<Color> colors) {
  const Mat3 about_grey = rotation_about({1, 1, 1}, 360 * kDegree * turns);
  for (Color& color : colors) {
    const Vec3 turned = about_grey * Vec3{color[0], color[1], color[2]};
    for (int k = 0; k < 3; ++k) color[k] = static_cast<float>(std::clamp(turned[k], 0.0, 1.0));
  }
}

}  // namespace

void append_at_rest(Mesh& all, const Anatomy& anatomy, const Affine& placement, const std::string& object) {
  const MedialAxis& skeleton = anatomy.skeleton;
  for (const Segment& segment : skeleton.segments) {
    const auto role = static_cast<std::size_t>(segment.role);
    const kernels::PartTable& table = anatomy.kit->tables[role];
    Mesh part =
        is_mirrored(anatomy, segment) ? rewound(anatomy.kit->meshes[role]) : anatomy.kit->meshes[role];
    const Rib& near = skeleton.ribs[segment.ribs[0]];
    const Rib& far = skeleton.ribs[segment.ribs[1]];
    for (Index v = 0; v < table.count; ++v) {
      const auto [x, y, z] = part.positions[v];
      const auto on = [across = side_of(anatomy, segment) * y](const Rib& rib) {
        return rib.middle() + across * (rib.left - rib.middle());
      };
      Vec3 p = (1 - x) * on(near) + x * on(far);
      p.z = z * std::lerp(near.height, far.height,
                          anatomy.kit->points[table.first + std::size_t{3} * table.stride + v]);
      // Rounded, so that both sides of a seam are at the very same place and share their normals.
      for (int a = 0; a < 3; ++a) p[a] = std::round(p[a] * 0x1p22) / 0x1p22;
      part.positions[v] = placement(p);
    }
    if (anatomy.hue != 0) turn_hue(anatomy.hue, part.colors);
    append(all, part, object);
  }
}

}  // namespace creature

Creature::Creature(const Drawing& drawing, const Kit& kit, const CreatureOptions& options) {
  if (!(options.thickness >= 0.01 && options.thickness <= 10)) {
    fail("the thickness is {}; it must lie between 0.01 and 10", options.thickness);
  }
  if (!std::isfinite(options.hue)) fail("the hue is NaN or infinite");
  const auto anatomy = std::make_shared<creature::Anatomy>();
  anatomy->name = drawing.name.empty() ? "the drawing" : drawing.name;
  anatomy->notes = drawing.notes;
  anatomy->kit = kit.fitted_;
  anatomy->hue = options.hue;
  const creature::MedialAxis& skeleton = anatomy->skeleton = blaming(anatomy->name, [&] {
    return creature::find_skeleton(creature::trace_outline(drawing, anatomy->notes), options);
  });
  const creature::Rib& neck = skeleton.ribs[skeleton.segments[0].ribs[0]];
  anatomy->left_is_up = neck.right.y < neck.left.y;
  for (const creature::Segment& segment : skeleton.segments) {
    const double side = creature::side_of(*anatomy, segment);
    const auto role = static_cast<Index>(segment.role);
    anatomy->spaces.push_back({{creature::plane_on(skeleton, segment.ribs[0], side),
                                creature::plane_on(skeleton, segment.ribs[1], side)},
                               role,
                               anatomy->vertex_count});
    anatomy->vertex_count += anatomy->kit->tables[role].count;
  }
  anatomy_ = anatomy;
}

Mesh Creature::mesh() const {
  Mesh mesh{.name = anatomy_->name};
  creature::append_at_rest(mesh, *anatomy_, {}, "");
  return mesh;
}

std::size_t Creature::vertex_count() const { return anatomy_->vertex_count; }
std::span<const Vec3> Creature::outline() const { return anatomy_->skeleton.outline; }
Vec3 Creature::forward() const { return anatomy_->skeleton.forward; }
const Notes& Creature::notes() const { return anatomy_->notes; }

}  // namespace pliant
