#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/error.hpp"

// Outputs such as `shapes/{shape}.obj`, which stand for a file for each named frame.

namespace pliant::io {

inline constexpr std::string_view kShapeMark = "{shape}";

/// Whether the mark is in the path's file name.
bool names_shapes(const std::filesystem::path& path);

/// The file for each name, always in the pattern's folder. Adds a note for names that had to be changed, and
/// throws `InputError` if two would share a file.
std::vector<std::filesystem::path> shape_files(const std::filesystem::path& pattern,
                                               const std::vector<std::string>& names, Notes& notes);

}  // namespace pliant::io
