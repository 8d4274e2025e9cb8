#pragma once

#include <span>
#include <string>

#include "pliant/error.hpp"
#include "pliant/lattice.hpp"
#include "pliant/mesh.hpp"

namespace pliant::lattice {

/// Says where a tool that keeps outside points still tears a mesh at its border, or leaves points behind that
/// its control points enclose. It uses the job's lattice, final lattice, placement and weights.
Notes tears_in(const Mesh& mesh, const Deformation& job, const std::string& tool, const std::string& object);

}  // namespace pliant::lattice
