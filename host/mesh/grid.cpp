#include "mesh/grid.hpp"

namespace pliant {

Mesh grid(Index columns, Index rows, Wrap wrap, const std::function<Vec3(Index, Index)>& point) {
  Mesh mesh;
  const auto at = [&](Index column, Index row) { return row % rows * columns + column % columns; };
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      mesh.positions.push_back(point(column, row));
      if ((column + 1 == columns && wrap == Wrap::kNone) || (row + 1 == rows && wrap != Wrap::kBoth)) {
        continue;
      }
      mesh.add_face({at(column, row), at(column + 1, row), at(column + 1, row + 1), at(column, row + 1)});
    }
  }
  return mesh;
}

}  // namespace pliant
