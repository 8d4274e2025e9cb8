#pragma once

#include "studio/answer.hpp"
#include "studio/meshes.hpp"

namespace pliant::studio {

/// Adds the axes in which a mesh stands upright, and each vertex's mirror image. A character's axes are those
/// that the jobs find for its body or its face, and it also gets each vertex's piece. Any other mesh's are
/// its file's.
void add_stance(const OpenMesh& open, bool is_character, Answer& answer);

}  // namespace pliant::studio
