#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/creature.hpp"

namespace pliant::io::svg {

/// Returns what lies within the borders, if it can.
using Clip = std::function<std::optional<Drawing>(const Drawing&, std::span<const Drawing::Line> borders)>;

/// The visible paths and basic shapes, without a background rectangle. `name` is what messages call the file.
Drawing read_drawing(const std::string& text, std::string name, const Clip& clip);

// The small languages in attributes. Each throws an `InputError` that says what is wrong, but not where.

/// A line for each subpath, with curves flattened. A closed one ends with its first point again.
std::vector<Drawing::Line> parse_path(std::string_view data);
Affine parse_transform(std::string_view text);
/// In user units; a percentage is of `whole`.
double parse_length(std::string_view text, double whole);
std::vector<double> parse_numbers(std::string_view text);

}  // namespace pliant::io::svg
