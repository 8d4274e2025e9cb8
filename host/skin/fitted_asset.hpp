#pragma once

#include <span>
#include <vector>

#include "pliant/io.hpp"
#include "skin/motion.hpp"

// What a fit found, as parts of an asset.

namespace pliant::skinning {

/// The mesh with a skin that was fitted to it, laid out as by `asset_of`; or without one, just the first two
/// of those joints.
Asset asset_of(Mesh mesh, const Skin* skin);

/// A motion's shapes as further blendshapes of an asset, and its keys as clips.
class MotionWriter {
 public:
  /// The motion was fitted with `armature` to what `asset` shows. The asset gets the blendshapes, and
  /// `normals` if the motion has offsets for them. Blendshapes that follow others are named as corrective.
  MotionWriter(Asset& asset, const Armature& armature, const Motion& motion, const Normals* normals);

  /// The motion's frames from `first` on.
  [[nodiscard]] Clip clip(const NamedClip& named, std::size_t first, double fps) const;

 private:
  const Armature& armature_;
  const Motion& motion_;
  /// The joint that carries the motion's travel.
  Index traveller_;
  /// The asset's new blendshapes, and the motion's shape for each.
  std::vector<std::pair<Index, std::size_t>> shapes_;
};

}  // namespace pliant::skinning
