#pragma once

// The local step: a block fits a patch's rotations in a few frames, and relaxes them in shared memory.

#include <algorithm>
#include <array>

#include "cuda/patches.hpp"
#include "cuda/rigidity_kernels.cuh"

namespace pliant::kernels::cuda {

/// Fewer would waste most of each sector that is read, and more would make the patches mostly rings.
inline constexpr Lanes kPatchLanes{2};
inline constexpr unsigned kPatchFrames = 1U << kPatchLanes.shift;

/// The passes of one launch.
struct PatchPasses {
  unsigned count;
  /// The rotations after the passes before these; empty if there were none.
  DeviceSpan<const float4> earlier;
  DeviceSpan<float4> result;
  /// What follows the last pass of all takes a quaternion of any length.
  bool last;
};

/// A thread has one frame of as many members as the block has frames, and keeps their fitted rotations in
/// registers. Each pass leaves out one more ring, whose neighbours are no longer right.
static __global__ void __launch_bounds__(kPatchMembers, 2)
    relax_patches(Elements elements, DeviceSpan<const Patch> patches,
                  DeviceSpan<const PatchMember> all_members, Lanes held, PatchPasses passes) {
  const unsigned groups = elements.lanes.shift - held.shift;
  const Patch& patch = patches[blockIdx.x >> groups];
  const PatchMember* const members = all_members.data() + patch.first_member;
  const unsigned own = threadIdx.x & (held.count() - 1);
  const unsigned frame = (blockIdx.x & ((1U << groups) - 1)) << held.shift | own;
  const bool active = elements.frames[frame].active != 0;
  const Rotations shared(dynamic_shared<float4>(), held, own);
  const auto within = [&](unsigned ring, const auto& visit) {
    const unsigned end = active ? patch.within[ring] : 0;
    PLIANT_UNROLL
    for (unsigned k = 0; k < kPatchFrames; ++k) {
      const unsigned place = (k * blockDim.x + threadIdx.x) >> held.shift;
      if (place < end) visit(k, place);
    }
  };

  std::array<Quaternion<float>, kPatchFrames> fitted{};
  within(passes.count, [&](unsigned k, unsigned place) {
    const Index element = members[place].element;
    const fast::Shape shape = elements.shapes[element];
    fitted[k] = fit_rotation(shape, surface_change<float>(shape, Rows(elements.u, elements.lanes, frame)));
    shared.set(place, passes.earlier.empty() ? fitted[k]
                                             : Rotations(passes.earlier, elements.lanes, frame)[element]);
  });
  __syncthreads();
  const auto relax = [&](unsigned k, const PatchMember member) {
    return blend_rotations(fast::Blend{member.neighbours, member.own_weight, member.weights}, fitted[k],
                           shared);
  };
  for (unsigned ring = passes.count - 1; ring > 0; --ring) {
    std::array<Quaternion<float>, kPatchFrames> relaxed{};
    within(ring, [&](unsigned k, unsigned place) { relaxed[k] = normalized(relax(k, members[place])); });
    __syncthreads();
    within(ring, [&](unsigned k, unsigned place) { shared.set(place, relaxed[k]); });
    __syncthreads();
  }
  within(0, [&](unsigned k, unsigned place) {
    const Quaternion<float> sum = relax(k, members[place]);
    Rotations(passes.result, elements.lanes, frame)
        .set(members[place].element, passes.last ? sum : normalized(sum));
  });
}

/// `Patches` on the device.
class DevicePatches {
 public:
  explicit DevicePatches(const Patches& patches)
      : patches_(patches.patches), members_(patches.members), largest_(patches.largest) {}

  /// Leaves the rotations in `result`. `spare` is as large, and needed only past `kPatchRings` passes.
  void fit_and_relax(const Elements& elements, unsigned passes, DeviceSpan<float4> result,
                     DeviceSpan<float4> spare, Graph& graph) const {
    if (passes == 0) {
      return launch_flat(fit_elements, elements.lanes.times(elements.shapes.size()), graph, elements, result);
    }
    const Lanes held{std::min(elements.lanes.shift, kPatchLanes.shift)};
    DeviceSpan<const float4> earlier;
    for (unsigned left = blocks_for(passes, kPatchRings); left > 0; --left) {
      const PatchPasses these{blocks_for(passes, left), earlier, left % 2 == 1 ? result : spare, left == 1};
      launch(relax_patches, blocks_for(elements.lanes.times(patches_.size()), held.count()),
             blocks_for(largest_, kWarp) * kWarp, held.times(largest_) * sizeof(float4), graph, elements,
             patches_.view(), members_.view(), held, these);
      passes -= these.count;
      earlier = these.result;
    }
  }

 private:
  DeviceArray<Patch> patches_;
  DeviceArray<PatchMember> members_;
  unsigned largest_;
};

}  // namespace pliant::kernels::cuda
