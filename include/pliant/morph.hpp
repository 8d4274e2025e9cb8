#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/io.hpp"
#include "pliant/matching.hpp"

// In-betweens from one mesh to another. See docs/morphs.md.

namespace pliant {

namespace morph {
struct Plan;
}

/// Immutable, cheap to copy, and can be shared between threads.
class Morph {
 public:
  /// Each facet travels on its own, so any mesh can become any other. `main` comes from `match_facets`.
  static Morph facets(const Mesh& a, const Mesh& b, std::span<const Index> main);
  /// One skin with a's faces. Needs markers from a to b, unless the meshes have the same face list.
  static Morph surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers = {});

  /// The faces that all frames share, with a's attributes, in the first frame.
  [[nodiscard]] const Mesh& mesh() const;
  [[nodiscard]] const Notes& notes() const;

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

  /// How many amounts to pass at a time within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;
  /// A frame for each amount, from 0 for a to 1 for b. Reuses the memory that `frames` holds.
  void evaluate(std::span<const double> amounts, Animation& frames);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant
