#pragma once

#include <filesystem>

#include "pliant/states.hpp"

namespace pliant::states {

/// A graph for routes and speeds alone. No frame is read: its mesh is one point, and its clips have only
/// their lengths.
GraphDescription read_graph_timing(const std::filesystem::path& path);

}  // namespace pliant::states
