#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// Whether the markers, or all used vertices if there are none, clearly show the target to be a mirror image.
bool is_reflection(const Mesh& source, const Mesh& target, std::span<const Marker> markers);

struct Trust {
  bool may_mirror = true;
  /// Markers that were found have no slips of the hand, and reach further into limbs that stand otherwise.
  bool found = false;
};

/// Sets the map's alignment from the markers, or from all used vertices if there are none, and adds notes on
/// what was assumed and what looks wrong. Throws `InputError` if the markers fix no rotation.
void align(const Mesh& source, const Mesh& target, std::span<const Marker> markers, Alignment mode,
           const Trust& trust, Correspondence& map);

/// The centres of a map's paired triangles.
struct PairedPoints {
  /// Of up to `most` pairs, evenly spaced.
  PairedPoints(const Mesh& source, const Mesh& target, const Correspondence& map,
               std::size_t most = kNoIndex);

  /// The alignment that fits them, with the map's handedness.
  [[nodiscard]] std::optional<Similarity> fit(Alignment mode) const;
  [[nodiscard]] double misfit(const Similarity& alignment) const;

  std::vector<Vec3> from;
  std::vector<Vec3> to;
  bool mirrored;
};

}  // namespace pliant::pairing
