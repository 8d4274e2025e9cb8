#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// For each face, whether it is in one of these objects, groups or materials; with no names, all are. Throws
/// `InputError` for a name that the mesh lacks. `role` is what that calls a mesh without a name.
std::vector<char> faces_of_parts(const Mesh& mesh, std::span<const std::string> names, std::string_view role);

}  // namespace pliant
