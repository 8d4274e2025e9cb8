#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/skin.hpp"

namespace pliant::skinning {

/// One bone's hold on a vertex.
struct Hold {
  Index bone = 0;
  /// Into `Binding::axes`.
  Index axes = 0;
  double weight = 0;
  /// Where this bone alone puts the vertex at rest. A file's joints may be stored in another pose than they
  /// were bound in, and then each puts it elsewhere.
  Vec3 rest{};
};

/// Any skin: one that was fitted, or a file's own. A vertex that no bone holds stays at rest.
struct Binding {
  Binding() = default;
  /// Throws `InputError` if its parts do not agree.
  explicit Binding(const Skin& skin);

  [[nodiscard]] std::span<const Hold> holds_of(std::size_t v) const {
    return std::span(holds).subspan(starts[v], starts[v + 1] - starts[v]);
  }
  [[nodiscard]] Vec3 posed(std::size_t v, std::span<const Affine> poses) const;
  /// What takes an offset at rest to the one in the file's own coordinates for this vertex.
  [[nodiscard]] Mat3 to_stored(std::size_t v) const;
  /// What the poses make of an offset at rest, which is added before the skin is applied.
  [[nodiscard]] Mat3 carrier(std::size_t v, std::span<const Affine> poses) const;

  std::vector<Vec3> rest;
  /// Parents first. There may be several roots.
  std::vector<Skin::Joint> joints;
  /// A vertex's heaviest comes first.
  std::vector<Hold> holds;
  std::vector<std::size_t> starts{0};
  /// From the coordinates that a file stores vertices in to those at rest.
  std::vector<Mat3> axes{Mat3{}};
  /// Empty, or for each vertex its place in `axes` if no bone holds it.
  std::vector<Index> unheld_axes;
};

}  // namespace pliant::skinning
