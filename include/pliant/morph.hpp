#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/io.hpp"
#include "pliant/matching.hpp"
#include "pliant/verify.hpp"

// In-betweens from one mesh to another. See docs/morphs.md.

namespace pliant::morph {
struct Plan;
}

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr double kMostStagger = 0.9;

struct MorphOptions {
  /// Gives b the diagonal and the centre of a.
  bool match_size = false;
  /// Starts and ends slowly.
  bool ease = false;
  /// The share of the time over which facets set off, in a wave along the longest side. Each then travels for
  /// the rest.
  double stagger = 0;
  /// Turns both meshes' materials into vertex colours, for `Morph::colors`.
  bool blend_colors = false;
};

/// Immutable, cheap to copy, and can be shared between threads.
class Morph {
 public:
  /// Each facet travels on its own, so any mesh can become any other. `main` comes from `match_facets`.
  static Morph facets(const Mesh& a, const Mesh& b, std::span<const Index> main);
  static Morph facets(const Mesh& a, const Mesh& b, std::span<const Index> main, const MorphOptions& options);
  /// One skin with a's faces. Markers from a to b that are missing are found, as by `correspond`.
  static Morph surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers = {});
  static Morph surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers,
                       const MorphOptions& options);

  /// The faces that all frames share, with a's attributes, in the first frame.
  [[nodiscard]] const Mesh& mesh() const;
  [[nodiscard]] const Notes& notes() const;
  /// The vertices' colours at an amount from 0 to 1. They are the mesh's own without `blend_colors`.
  [[nodiscard]] std::vector<Color> colors(double amount) const;
  [[nodiscard]] Workload workload(std::size_t frames) const;

  /// From a to b, both included; one frame is b.
  [[nodiscard]] Animation frames(std::size_t count, const Execution& execution = {}) const;

 private:
  friend class MorphWorkspace;
  explicit Morph(std::shared_ptr<const morph::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const morph::Plan> plan_;
};

/// A backend's tables and scratch memory, kept between batches. One thread uses it at a time.
class MorphWorkspace {
 public:
  explicit MorphWorkspace(const Morph& morph, const Execution& execution = {});
  MorphWorkspace(MorphWorkspace&&) noexcept;
  MorphWorkspace& operator=(MorphWorkspace&&) noexcept;
  ~MorphWorkspace();

  /// With the backend in use. Under `Backend::kAuto` that changes to CUDA at the first frames on a device.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  /// How many amounts to pass at a time within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;

  /// Fills a frame for each amount, from 0 for a to 1 for b. Returns notes on solves that did not converge.
  Notes apply(std::span<const double> amounts, FrameView frames, const ApplyOptions& options = {});

 private:
  class State;
  std::unique_ptr<State> state_;
  std::size_t vertex_count_;
};

}  // namespace pliant
#pragma GCC visibility pop
