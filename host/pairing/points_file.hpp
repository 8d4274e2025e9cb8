#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::pairing {

/// As Wrap stores a point: polygons are fans from their first corners, and the point is
/// u a + v b + (1 - u - v) c.
struct OnTriangle {
  Index triangle = 0;
  double u = 0;
  double v = 0;

  [[nodiscard]] bool is_inside() const { return u >= -kSlack && v >= -kSlack && u + v <= 1 + kSlack; }

  /// For coordinates that were rounded.
  static constexpr double kSlack = 0.011;
};

/// A point that someone picked on one mesh.
struct PickedPoint {
  /// What messages start with.
  std::string place;
  std::string name{};
  /// Nowhere, for one that is switched off; in space; on a triangle; or a vertex.
  std::variant<std::monostate, Vec3, OnTriangle, Index> where{};
};

struct PickedPoints {
  std::string name;
  std::vector<PickedPoint> points{};
  /// Whether these are lists of three numbers in JSON, where only the mesh can tell a point in space from one
  /// on a triangle.
  bool are_bare_triples = false;
};

/// Whether the text is XML, as MeshLab's `.pp` is, or a list in JSON.
bool holds_picked_points(std::string_view text);
/// The file's contents tell its format, as Wrap saves JSON under `.txt` too.
PickedPoints read_picked_points(const std::filesystem::path& path);

}  // namespace pliant::pairing
