#pragma once

#include <string>
#include <string_view>

#include "pliant/mesh.hpp"

namespace pliant {

/// What a message calls the mesh: its name, else "the " and its role.
inline std::string name_of(const Mesh& mesh, std::string_view role) {
  return mesh.name.empty() ? "the " + std::string(role) : mesh.name;
}

}  // namespace pliant
