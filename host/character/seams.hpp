#pragma once

#include "mesh/weld.hpp"
#include "pliant/correspondence.hpp"

// Edges that lie on each other are either a seam, which is joined for the solve, or lips and lids, which have
// to part. The hints refer to their arguments, and look at them only if the mesh has such edges.

namespace pliant::character {

/// For a mesh that is deformed on its own.
SeamHints seam_hints(const Mesh& mesh, FaceRules rules);

/// For the target of a transfer, where the source knows more.
SeamHints seam_hints(const Mesh& source, const Mesh& target, const Correspondence& map, FaceRules rules);

}  // namespace pliant::character
