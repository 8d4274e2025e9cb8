#pragma once

#include "pliant/mesh.hpp"
#include "studio/answer.hpp"

namespace pliant::studio {

/// The most points that a page is shown of one file's frames.
inline constexpr std::size_t kMostPoints = std::size_t{1} << 25U;

/// Adds all that a page draws a mesh from: its triangles, the colour and the place in a texture of each of
/// their corners, the textures' own files, and the runs of triangles that share a part.
void add_looks(const Mesh& mesh, Answer& answer);

}  // namespace pliant::studio
