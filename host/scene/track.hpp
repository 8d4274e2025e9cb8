#pragma once

#include <cstddef>
#include <vector>

#include "pliant/geometry.hpp"

// Keyframed values.

namespace pliant::scene {

enum class Interpolation {
  kStep,
  kLinear,
  /// A cubic that starts and ends at rest, and never overshoots a key.
  kSmooth,
};

struct Key {
  double time = 0;
  /// From this key to the next.
  Interpolation interpolation = Interpolation::kLinear;
};

/// A place between two keys. Before the first key and after the last, both are that one.
struct Segment {
  std::size_t from = 0;
  std::size_t to = 0;
  /// From 0 to 1, linear in time; 0 for a step.
  double t = 0;
};

/// `keys` is not empty, and its times rise.
Segment segment_at(const std::vector<Key>& keys, double time);

/// A list of numbers at each key; a single key for a constant.
struct Track {
  std::vector<Key> keys{{}};
  std::vector<std::vector<double>> values;

  [[nodiscard]] bool is_constant() const { return keys.size() == 1; }
  [[nodiscard]] std::vector<double> at(double time) const;
};

/// Scale, then rotation, then translation.
struct Motion {
  Track translation{.values = {{0, 0, 0}}};
  /// Degrees about x, then y, then z; or unit quaternions (x, y, z, w), each on the side of the one before.
  Track rotation{.values = {{0, 0, 0}}};
  Track scale{.values = {{1, 1, 1}}};

  [[nodiscard]] bool is_constant() const {
    return translation.is_constant() && rotation.is_constant() && scale.is_constant();
  }
  [[nodiscard]] Affine at(double time) const;
};

}  // namespace pliant::scene
