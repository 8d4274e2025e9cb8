#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"

namespace pliant::skinning {

/// Frames that can be read in any order, by several threads at once. They need not be in memory.
struct Frames {
  /// Computes the frames from `first` on. One thread uses it at a time.
  using Player = std::function<void(std::size_t first, FrameView frames)>;
  using Opener = std::function<Player(const Execution& execution)>;

  std::size_t count = 0;
  std::size_t vertices = 0;
  std::function<void(std::size_t frame, std::span<Vec3> positions)> read{};
  /// Set for frames that any backend can compute again, which then need never leave it. `read` gives what a
  /// player does, less `origin`.
  Opener open{};
  Vec3 origin{};

  static Frames played(std::size_t count, std::size_t vertices, Opener open, const Vec3& origin = {});
  /// Throws `InputError` unless they are on the host, finite, and of this many vertices.
  static Frames of(ConstFrameView view, std::size_t vertices);
};

/// Puts a mesh about the origin, with a diagonal of 1.
struct Scaling {
  explicit Scaling(std::span<const Vec3> rest);

  [[nodiscard]] Vec3 operator()(const Vec3& p) const { return (p - centre) / size; }
  /// A frame goes about its own centroid, which is returned.
  Vec3 normalize(std::span<Vec3> frame) const;

  Vec3 centre;
  double size;
};

/// Up to `most` frames, rising, that differ from the rest pose and one another as much as can be. How a frame
/// is turned or placed does not count.
std::vector<std::size_t> most_different(const Frames& frames, std::span<const Vec3> rest, std::size_t most);

}  // namespace pliant::skinning
