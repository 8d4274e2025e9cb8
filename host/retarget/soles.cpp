#include "retarget/soles.hpp"

#include <algorithm>
#include <map>

#include "rig/joints.hpp"

namespace pliant::retargeting {
namespace {

using Points = std::map<Index, std::vector<Vec3>>;

/// For each joint, whether it is in a leg that the figure stands on.
std::vector<char> leg_joints(const Figure& figure) {
  std::vector<char> is_leg(figure.body.parents.size());
  for (const LimbPair& pair : figure.limbs) {
    for (const Limb& limb : pair.sides) is_leg[limb.chain[limb.girdle]] = pair.stands ? 1 : 0;
  }
  for (const Index j : std::span(figure.body.order).subspan(1)) is_leg[j] |= is_leg[figure.body.parents[j]];
  return is_leg;
}

/// The legs' vertices in the reference pose, by the joint that has most of each.
Points flesh_of_legs(const Asset& asset, const Figure& figure) {
  const std::vector<char> is_leg = leg_joints(figure);
  const std::vector<Index> above = rig::parent_bones(asset.skeleton);
  const std::vector<Affine> world = asset.skeleton.world();
  Points points;
  for (const MeshObject& object : objects_of(asset)) {
    const Index bone = asset.skeleton.joints[object.joint].is_bone ? object.joint : above[object.joint];
    const Binding::Bind hanging{
        bone, bone == kNoIndex ? Affine{} : inverse(world[bone]) * world[object.joint] * object.inverse_bind};
    for (Index v = object.first_vertex; v < object.end_vertex && !object.is_hidden; ++v) {
      const std::span<const Binding::Influence> own = asset.binding.of(v);
      const auto& [joint, inverse_bind] =
          own.empty() ? hanging
                      : asset.binding.binds[std::ranges::max(own, {}, &Binding::Influence::weight).bind];
      if (joint == kNoIndex || is_leg[joint] == 0) continue;
      const Transform& place = figure.body.pose[joint];
      const Vec3 p =
          place.translation + place.rotation(by_axis(place.scale, inverse_bind(asset.mesh.positions[v])));
      if (is_finite(p)) points[joint].push_back(p);
    }
  }
  return points;
}

Points under_joints(const Figure& figure) {
  const Body& body = figure.body;
  const std::vector<char> is_leg = leg_joints(figure);
  double floor = figure.hips.y;
  for (const Index j : body.order) floor = is_leg[j] != 0 ? std::min(floor, body.place(j).y) : floor;
  const double leg = figure.hips.y - floor;
  Points points;
  for (const Index j : body.order) {
    const Vec3 under{body.place(j).x, floor, body.place(j).z};
    if (is_leg[j] == 0 || body.place(j).y - floor > 0.2 * leg) continue;
    points[j].push_back(under);
    if (!body.children[j].empty()) continue;
    // A foot that is one joint, and points nowhere, has its ball ahead of that.
    const bool is_bare = body.tip(j) == body.place(j) && !points.contains(body.parents[j]);
    points[j].push_back(is_bare ? under + Vec3{0, 0, 0.13 * leg} : Vec3{body.tip(j).x, floor, body.tip(j).z});
  }
  return points;
}

}  // namespace

std::vector<Sole> soles_of(const Asset& asset, const Figure& figure) {
  // Down, and as that is seen from a foot on its heel, its toes, its edge or a corner.
  constexpr std::array<Vec3, 11> kDowns{{{0, -1, 0},
                                         {0, -1, 0.5},
                                         {0, -1, -0.5},
                                         {0, -1, 3},
                                         {0, -1, -3},
                                         {1, -1, 0},
                                         {-1, -1, 0},
                                         {0.7, -1, 0.7},
                                         {-0.7, -1, 0.7},
                                         {0.7, -1, -0.7},
                                         {-0.7, -1, -0.7}}};
  const Points points = figure.body.has_flesh ? flesh_of_legs(asset, figure) : under_joints(figure);
  const auto level_of = [](const Points::value_type& entry) {
    return std::ranges::min(entry.second, {}, &Vec3::y).y;
  };
  std::vector<Sole> soles;
  if (points.empty()) return soles;
  const double floor = level_of(*std::ranges::min_element(points, {}, level_of));
  for (const Points::value_type& entry : points) {
    if (level_of(entry) - floor > 0.1 * (figure.hips.y - floor)) continue;
    const auto& [joint, own] = entry;
    const std::size_t first = soles.size();
    for (const Vec3& down : kDowns) {
      const Vec3 lowest = std::ranges::max(own, {}, [&](const Vec3& p) { return dot(p, down); });
      const Vec3 offset = figure.body.pose[joint].rotation.inverse()(lowest - figure.body.place(joint));
      if (std::ranges::count(std::span(soles).subspan(first), offset, &Sole::offset) == 0) {
        soles.push_back({joint, offset});
      }
    }
  }
  return soles;
}

double depth_of(std::span<const Sole> soles, const Transforms& pose, const Vec3& hips) {
  double depth = 0;
  for (const auto& [joint, offset] : soles) {
    depth = std::max(depth, (hips - pose[joint].translation - pose[joint].rotation(offset)).y);
  }
  return depth;
}

}  // namespace pliant::retargeting
