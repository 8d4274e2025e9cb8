#pragma once

#include <optional>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// For each vertex of `from` its vertex in `to`, if the two are one surface whose vertices were split or
/// joined differently, as an export to glTF does. A vertex that no face uses gets `kNoIndex`.
///
/// Either may have triangles where the other has polygons. The poses may differ if the faces have kept their
/// order, or were only grouped by material. In one pose, at any place and scale, the faces may have any
/// order.
std::optional<std::vector<Index>> same_vertices(const Mesh& from, const Mesh& to);

}  // namespace pliant
