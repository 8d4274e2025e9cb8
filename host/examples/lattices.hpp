#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pliant/lattice.hpp"

// Generated tools and points, for checks and benchmarks that need no files. Each repeats for its seed.

namespace pliant::examples {

/// Uniform in a box.
std::vector<Vec3> scattered(std::size_t count, const Vec3& low, const Vec3& high, std::uint32_t seed);

/// The points, each moved by up to `amount` along each axis.
std::vector<Vec3> shaken(std::vector<Vec3> points, double amount, std::uint32_t seed);

/// A sheared box of about unit size around the origin, with a shaken final lattice.
Tool shaken_box(const LatticeLayout& layout, std::uint32_t seed);

/// A lattice around the z axis from z = −0.5 to 0.5, with a shaken final one. Its u runs outwards from
/// `inner` to a radius of 1, and its v all the way round if that axis is closed, else three quarters.
Tool shaken_ring(const LatticeLayout& layout, double inner, std::uint32_t seed);

}  // namespace pliant::examples
