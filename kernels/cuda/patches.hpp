#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "shared/float_tables.hpp"

// The elements cut into patches that a block can relax on its own.
//
// A pass reads an element's neighbours, so after n passes its rotation depends on the n rings around it. A
// patch therefore carries rings of other patches' elements, whose rotations it works out again.

namespace pliant::kernels::cuda {

/// As many as a local step has passes by default. More passes take more launches.
inline constexpr unsigned kPatchRings = 4;
/// With the rings. Every device then has the threads, registers and shared memory for two blocks on a
/// multiprocessor, so that one works while the other is at a barrier.
inline constexpr unsigned kPatchMembers = 512;

struct Patch {
  std::size_t first_member;
  /// Its own elements come first, and then ring after ring. This is how many lie within each ring.
  std::array<std::uint16_t, kPatchRings + 1> within;
};

struct alignas(16) PatchMember {
  Index element;
  /// The neighbours are places in the patch. Those of the outermost ring mean nothing.
  Triangle neighbours;
  float own_weight;
  fast::Float3 weights;
};

/// Each element is one patch's own.
struct Patches {
  explicit Patches(std::span<const fast::Blend> blends);

  std::vector<Patch> patches;
  std::vector<PatchMember> members;
  /// The most members that one has.
  unsigned largest = 0;
};

}  // namespace pliant::kernels::cuda
