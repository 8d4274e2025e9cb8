#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "skin/frames.hpp"

namespace pliant::skinning {

inline constexpr std::size_t kMaxShapes = 4096;

/// Morph targets, and how much of each every frame has.
struct Shapes {
  [[nodiscard]] std::span<const float> offsets_of(std::size_t shape) const {
    return std::span(offsets).subspan(shape * (offsets.size() / count), offsets.size() / count);
  }
  /// Fills `sums` with a frame's offsets.
  void blend(std::size_t frame, std::span<Vec3> sums) const;

  std::size_t count = 0;
  /// Shapes × vertices × 3.
  std::vector<float> offsets{};
  /// Frames × shapes.
  std::vector<float> weights{};
  /// What the offsets are multiples of, or 0.
  double step = 0;
  /// Whether each frame has a shape of its own, as they had too little in common.
  bool are_frames = false;
};

/// The fewest principal components of the frames that leave none of their offsets further than `tolerance`.
/// Each shape's weights reach 1, go no lower than −1, and are orthogonal to the others'.
/// If `most_step` is not 0, they are rounded to multiples of a power of two that is no more than that. Where
/// floats cannot hold the tolerance, the result is the nearest that was found.
Shapes fit_shapes(const Frames& offsets, double tolerance, double most_step);

}  // namespace pliant::skinning
