#pragma once

#include <string>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// Throws `InputError`, starting with `place`, unless both vertices exist.
void check_marker(const std::string& place, const Marker& marker, const Mesh& source, const Mesh& target);

/// Throws `InputError`, starting with `name`, unless the map is consistent in itself.
void check_map(const std::string& name, const Correspondence& map);

/// The same, unless it was made for meshes with these vertices.
void check_map(const std::string& name, const Correspondence& map, const Mesh& source, const Mesh& target);

/// `assess`, for a map that has passed `check_map`.
MapQuality assess_checked(const Mesh& source, const Mesh& target, const Correspondence& map);

}  // namespace pliant::pairing
