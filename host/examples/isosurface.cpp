#include "examples/isosurface.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace pliant::examples {
namespace {

using Cell = std::array<int, 3>;

/// A few Newton steps from a cell's centre onto the surface.
Vec3 project(const std::function<double(const Vec3&)>& distance, Vec3 p, double step) {
  for (int iteration = 0; iteration < 3; ++iteration) {
    Vec3 gradient;
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 offset;
      offset[axis] = step;
      gradient[axis] = distance(p + offset) - distance(p - offset);
    }
    p -= distance(p) * normalized(gradient);
  }
  return p;
}

/// Evens out the spacing of the vertices, which projection alone leaves bunched.
void relax(Mesh& mesh, const std::function<double(const Vec3&)>& distance, double cell) {
  std::vector<Vec3> sums(mesh.vertex_count());
  std::vector<double> counts(mesh.vertex_count());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    for (std::size_t k = 0; k < 4; ++k) {
      sums[mesh.face(f)[k]] += mesh.positions[mesh.face(f)[(k + 1) % 4]];
      ++counts[mesh.face(f)[k]];
    }
  }
  for (std::size_t v = 0; v < sums.size(); ++v) {
    mesh.positions[v] = project(distance, 0.5 * (mesh.positions[v] + sums[v] / counts[v]), 0.1 * cell);
  }
}

}  // namespace

Mesh isosurface(const std::function<double(const Vec3&)>& distance, const Bounds& box, double cell) {
  const auto point = [&](const Cell& c) {
    return box.low +
           cell * Vec3{static_cast<double>(c[0]), static_cast<double>(c[1]), static_cast<double>(c[2])};
  };
  Mesh mesh;
  std::map<Cell, Index> vertex_of;
  const auto vertex = [&](const Cell& c) {
    const auto [entry, added] = vertex_of.try_emplace(c, static_cast<Index>(mesh.vertex_count()));
    if (added) mesh.positions.push_back(point(c) + 0.5 * Vec3{cell, cell, cell});
    return entry->second;
  };
  // Each grid edge that crosses the surface gives a quad among the four cells around it.
  const auto add_quads = [&](const Cell& c) {
    const double here = distance(point(c));
    for (std::size_t axis = 0; axis < 3 && std::abs(here) < 2 * cell; ++axis) {
      Cell next = c;
      ++next[axis];
      if ((here < 0) == (distance(point(next)) < 0)) continue;
      std::array<Index, 4> quad{};
      for (int k = 0; k < 4; ++k) {
        Cell around = c;
        around[(axis + 1) % 3] -= k == 1 || k == 2 ? 1 : 0;
        around[(axis + 2) % 3] -= k / 2;
        quad[static_cast<std::size_t>(k)] = vertex(around);
      }
      if (here >= 0) std::reverse(quad.begin(), quad.end());
      mesh.add_face(quad);
    }
  };
  const Vec3 cells = box.size() / cell;
  for (int x = 0; x < cells.x; ++x) {
    for (int y = 0; y < cells.y; ++y) {
      for (int z = 0; z < cells.z; ++z) add_quads({x, y, z});
    }
  }
  for (int pass = 0; pass < 4; ++pass) relax(mesh, distance, cell);
  return mesh;
}

}  // namespace pliant::examples
