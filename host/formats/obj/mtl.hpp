#pragma once

#include <filesystem>
#include <vector>

#include "mesh/appearance.hpp"

namespace pliant::io {

/// The files that an appearance's `mtllib` statements name; one statement may name several.
std::vector<std::filesystem::path> material_library_files(const Appearance& appearance);

/// Keeps a job's outputs off a material library and its textures, whether or not the job reads them.
void guard_materials(const std::filesystem::path& library);

/// An OBJ's materials as glTF's. `left_out` names the maps that have no place, and what is missing.
Appearance convert_material_libraries(const Appearance& appearance);

/// A material for each texture that a file in `folder` names.
Appearance texture_materials(const std::filesystem::path& folder, const std::vector<std::string>& names);

}  // namespace pliant::io
