#pragma once

#include <vector>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// A flag for each triangle of `triangulate(source)`: whether the options' parts and mask let it drive. Empty
/// if they give neither.
std::vector<char> chosen_triangles(const Mesh& source, const CorrespondOptions& options);

}  // namespace pliant::pairing
