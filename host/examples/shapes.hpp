#pragma once

#include <cstddef>

#include "mesh/grid.hpp"
#include "mesh/merge.hpp"
#include "pliant/animation.hpp"
#include "pliant/tet_mesh.hpp"

// Generated meshes and motions, for checks and benchmarks that need no files.

namespace pliant::examples {

/// An open square tube, 1 × 1 × 4 along z, of 25 rings with 24 vertices each.
Mesh square_tube();

/// A closed ring of about `vertices` vertices. `lumps` from 0 to 0.4 changes its shape but not its faces.
Mesh lumpy_torus(std::size_t vertices, double lumps = 0.15);

/// A bar along z of `across` × `across` × `along` cubes, each in six tetrahedra. It is 1 wide.
TetMesh solid_bar(Index across, Index along);

/// The mesh bending, twisting and travelling, differently in each frame. Frame f does not depend on `frames`.
Animation wobble(const Mesh& mesh, std::size_t frames);

}  // namespace pliant::examples
