#pragma once

#include <span>

#include "mesh/surface.hpp"
#include "pairing/layers.hpp"
#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// What a source is fitted for.
struct FitPurpose {
  /// A morph draws all of the source to all of the target. A transfer draws only skin, to skin.
  bool by_layers = false;
  /// A flag for each of the source's triangles that may drive; empty if all may.
  std::span<const char> chosen{};
  /// Whether the markers were found.
  bool found = false;
};

/// A source surface deformed onto a target from markers. Both are in the target's frame, in which `unit`
/// is 1.
struct Registration {
  Registration(const Mesh& source_mesh, const Mesh& target_mesh, std::span<const Marker> markers,
               Alignment mode, const FitPurpose& purpose = {});

  [[nodiscard]] Vec3 from_unit(const Vec3& p) const { return target.bounds.centre() + unit * p; }
  /// Whether a place on the source may be drawn to, or paired with, one on the target, by how much of the sky
  /// each sees.
  [[nodiscard]] bool alike(double on_source, double on_target) const;

  /// With its alignment and notes, and no pairs.
  Correspondence map;
  Surface source;
  Surface target;
  /// The target's diagonal. For a face it is at most twice the source's, so that a whole body is fitted as
  /// its head alone would be.
  double unit = 1;

  // The rest is filled only by layers.

  /// Whether the markers lie on one piece of the source, and that piece is a face.
  bool face = false;
  Layers source_layers;
  Layers target_layers;
  /// The source's triangles that may drive, and those of each mesh that are skin.
  Region driving;
  Region source_skin;
  Region target_skin;
};

}  // namespace pliant::pairing
