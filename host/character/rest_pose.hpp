#pragma once

#include <vector>

#include "anatomy/limbs.hpp"
#include "pliant/transform.hpp"
#include "rigidity/model.hpp"

namespace pliant::character {

using anatomy::Stance;
using rigidity::Model;

/// How the target's limbs would have to turn for it to stand as the source does at rest.
class PoseDifference {
 public:
  /// Only limbs that come in pairs count, since a head, a tail or a trunk differs by nature. Unless
  /// `all_pairs`, so do legs that it stands on, fins, and limbs that are nearly as the source's are. The
  /// first two have to outlive it.
  PoseDifference(const Model& model, const Stance& stance, bool all_pairs);

  /// For each limb that counts, the mean angle between it and its part of the source.
  [[nodiscard]] const std::vector<double>& degrees() const { return degrees_; }
  /// The target's vertices with its limbs turned so. The trunk keeps its shape, and the feet their floor.
  [[nodiscard]] std::vector<Vec3> undo(std::span<const Vec3> vertices) const;

 private:
  [[nodiscard]] std::vector<Vec3> move_patches() const;

  const Model& model_;
  const Stance& stance_;
  /// For each patch.
  std::vector<Quaternion> turns_;
  /// Where the patches go with which limbs leave the trunk.
  std::vector<std::pair<Index, Vec3>> roots_;
  std::vector<double> degrees_;
};

/// False if the paired surfaces face so nearly alike that no limb can be turned far. It is much quicker to
/// find than a `Stance`.
bool poses_may_differ(const Model& model);

/// Whether a limb is one of the two arms of what stands tall.
bool is_person_arm(const Stance& stance, Index limb);

}  // namespace pliant::character
