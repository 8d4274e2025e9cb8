#pragma once

// Included before Highway by each file that it compiles for several instruction sets.

// A quick build names those that its machine would not choose.
#ifndef PLIANT_UNUSED_TARGETS
#define PLIANT_UNUSED_TARGETS 0
#endif

// SVE's vectors have no size, so they cannot be members; such processors run NEON.
#define HWY_DISABLED_TARGETS \
  (PLIANT_UNUSED_TARGETS | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
