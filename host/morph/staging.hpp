#pragma once

#include <optional>
#include <vector>

#include "morph/plan.hpp"

namespace pliant::morph {

/// b with a's diagonal and centre, if the options ask for that.
std::optional<Mesh> resized(const Mesh& a, const Mesh& b, const MorphOptions& options, Notes& notes);

/// Gives a plan its timing.
void stage(const MorphOptions& options, Plan& plan);

/// For each vertex, with the materials and textures.
std::vector<Color> colors_of(const Mesh& mesh, Notes& notes);
/// Gives a plan's mesh these colours in place of its materials.
void take_colors(std::vector<Color> first, Plan& plan);

}  // namespace pliant::morph
