#pragma once

#include <functional>

#include "pliant/mesh.hpp"

namespace pliant {

enum class Wrap { kNone, kAround, kBoth };

/// Quads over `columns` × `rows` vertices at `point(column, row)`, columns fastest.
Mesh grid(Index columns, Index rows, Wrap wrap, const std::function<Vec3(Index, Index)>& point);

}  // namespace pliant
