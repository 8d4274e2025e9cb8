#pragma once

#include <string>

#include "pliant/correspondence.hpp"

namespace pliant::rigidity {

/// Throws `InputError`, starting with `place`, unless both vertices exist.
void check_marker(const std::string& place, const Marker& marker, const Mesh& source, const Mesh& target);

/// Throws `InputError`, starting with `name`, unless the map is consistent in itself.
void check_map(const std::string& name, const Correspondence& map);

}  // namespace pliant::rigidity
