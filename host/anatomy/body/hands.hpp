#pragma once

#include "anatomy/body/physique.hpp"

namespace pliant::anatomy {

/// `pieces` have the triangles of the hand and part of the forearm, and `arm` the landmarks of an `Arm`.
Hand find_hand(std::span<const Vec3> points, const Pieces& pieces, const Course& arm);

}  // namespace pliant::anatomy
