// Creatures on the CPU. A part's vertices fill the SIMD lanes, and every creature reads the same few parts,
// so the only traffic to memory is the result.

#include "cpu/creature_loops.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/creature_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "shared/creature_math.inl"
// clang-format on

using Tag = hn::CappedTag<float, PartTable::kPadding>;
using Wide = Lanes<Tag>;

void step_range(const fast::LakeView& lake, std::size_t first, std::size_t end, int steps) {
  for (std::size_t m = first; m < end; ++m) step_creature(lake, m, steps);
}

/// Writes scale · vertex + shift, and up to a vector past the creature's end.
PLIANT_LANE void deform_creature(const fast::LakeView& lake, std::size_t m, double lead, float scale,
                                 const Point& shift, float* out) {
  const Member& member = lake.members[m];
  const Species& species = lake.species[member.species];
  const Vector3<Wide> origin{Wide(shift.x), Wide(shift.y), Wide(shift.z)};
  const auto load = [](const float* from) HWY_ATTR { return Wide::load(from); };
  for (const Space& space : std::span(lake.spaces + species.first_space, species.space_count)) {
    const PartTable& table = lake.parts[space.part];
    const PartPose part(lake, table, lake.roots[m].clock, member.part_motion);
    const PosedPlane near = pose_plane<Wide>(space.planes[0], lake.states + member.first_joint, lead);
    const PosedPlane far = pose_plane<Wide>(space.planes[1], lake.states + member.first_joint, lead);
    float* const first = out + std::size_t{3} * space.first_vertex;
    for (Index v = 0, count = table.count; v < count; v += Wide::kCount) {
      const Vector3<Wide> p = mul_add(Wide(scale), place_point(near, far, part, v, load), origin);
      hn::StoreInterleaved3(p.x.raw, p.y.raw, p.z.raw, Tag(), first + std::size_t{3} * v);
    }
  }
}

void deform_range(const fast::LakeView& lake, std::size_t first, std::size_t end, double lead,
                  PointsOut positions) {
  std::vector<float> scratch;
  for (std::size_t m = first; m < end; ++m) {
    const Member& member = lake.members[m];
    const std::size_t count = lake.species[member.species].vertex_count;
    const Vec3 head = lake.roots[m].position + lead * member.size * lake.roots[m].velocity;
    // What runs past a creature's end is written over by the next, if this thread has one.
    const bool direct = positions.narrow != nullptr && m + 1 < end &&
                        lake.species[lake.members[m + 1].species].vertex_count >= Wide::kCount;
    if (!direct) scratch.resize(std::max(scratch.size(), 3 * (count + Wide::kCount)));
    if (positions.narrow != nullptr) {
      float* const out = positions.narrow + 3 * member.first_vertex;
      deform_creature(lake, m, lead, static_cast<float>(member.size), to_point(head),
                      direct ? out : scratch.data());
      if (!direct) std::copy_n(scratch.begin(), 3 * count, out);
      continue;
    }
    deform_creature(lake, m, lead, 1, {}, scratch.data());
    const double size = member.size;
    Vec3* const out = positions.wide + member.first_vertex;
    for (std::size_t v = 0; v < count; ++v) {
      out[v] = head + size * Vec3{scratch[3 * v], scratch[3 * v + 1], scratch[3 * v + 2]};
    }
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(step_range);
HWY_EXPORT(deform_range);

void step_creatures(const fast::LakeView& lake, std::size_t first, std::size_t end, int steps) {
  HWY_DYNAMIC_DISPATCH(step_range)(lake, first, end, steps);
}

void deform_creatures(const fast::LakeView& lake, std::size_t first, std::size_t end, double lead,
                      PointsOut positions) {
  HWY_DYNAMIC_DISPATCH(deform_range)(lake, first, end, lead, positions);
}

}  // namespace pliant::kernels::cpu
#endif
