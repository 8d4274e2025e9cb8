#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "pliant/creature.hpp"

namespace pliant::io::svg {

/// The visible paths and basic shapes, without a background rectangle.
Drawing read_drawing(const std::filesystem::path& path);

// The small languages in attributes. Each throws an `InputError` that says what is wrong, but not where.

/// A line for each subpath, with curves flattened. A closed one ends with its first point again.
std::vector<Drawing::Line> parse_path(std::string_view data);
Affine parse_transform(std::string_view text);
/// In user units; a percentage is of `whole`.
double parse_length(std::string_view text, double whole);
std::vector<double> parse_numbers(std::string_view text);

}  // namespace pliant::io::svg
