#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "files/json.hpp"

namespace pliant::io::gltf {

/// A morph target that a VRM has gained.
struct NewTarget {
  std::string name;
  std::size_t node = 0;
  std::size_t index = 0;
};

/// Gives a VRM of either version an expression for each name that it has none for. Its presets for blinking,
/// looking and the open mouth get ARKit's shapes, if they move nothing yet. Other files are left alone.
void add_expressions(Json& gltf, std::span<const NewTarget> targets);

}  // namespace pliant::io::gltf
