#pragma once

#include <string>

#include "pliant/mesh.hpp"

namespace pliant {

/// Appends another mesh's vertices and faces with their attributes, and notes materials that cannot be kept.
/// Its faces take the name `object`, unless that is empty.
void append(Mesh& all, const Mesh& mesh, const std::string& object = {});

/// With every face wound the other way.
Mesh rewound(Mesh mesh);

}  // namespace pliant
