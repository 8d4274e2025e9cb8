#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "playback.hpp"
#include "shared/floats.hpp"

// Joints onto joints. A source's clips are sampled and composed; each of its joints then has a *turn*, which
// takes it from its reference pose to the frame's, in the scene's axes. A target's joints take those turns,
// and are stated within their parents again. See docs/retargeting.md.
//
// Rotations are x, y, z, w. Scales compose axis by axis, so a joint's map is always rotation × scale. Below a
// mirror, a rotation's x, y and z change sign by the joint's `mirror`.

namespace pliant::kernels {

struct RetargetTables {
  /// Of the source. Parents come first, and joint 0 is the scene, which never turns.
  struct Joint {
    Transform rest;
    Index parent = 0;
    fast::Float3 mirror{1, 1, 1};
    /// The inverse of its rotation in the reference pose.
    fast::Float4 unturn{{0, 0, 0, 1}};
  };
  /// Of the source: what is the same for all targets.
  struct Travel {
    /// So many joints, from the first, need their positions. They are these two, those of the soles, and
    /// those above them.
    Index placed = 1;
    Index pelvis = 0;
    Index root = 0;
    /// The point between the hips, in the pelvis's space.
    fast::Float3 hips{};
    /// Where that point and the root are when the source has not travelled.
    fast::Float3 hips_origin{};
    fast::Float3 root_origin{};
    /// The level of its lowest sole when it stands, and one over the height of its hips above that.
    float floor = 0;
    float per_height = 0;
  };
  /// A point of the source's feet.
  struct Sole {
    Index joint = 0;
    /// It turns with the joint, and is not scaled.
    fast::Float3 offset{};
  };

  /// The rotation of a target's joint in the scene: its turn times `rest`; or with no `first`, its parent's
  /// rotation times `rest`, if it has a parent.
  struct Step {
    fast::Float4 rest{{0, 0, 0, 1}};
    /// An earlier step of the same target.
    Index parent = kNoIndex;
    /// The turn is that of the source's `first`, and then this share of the way to that of its `second`, by a
    /// normalised blend. With a `twist` axis, only the part of that way which is about the axis counts.
    Index first = kNoIndex;
    Index second = kNoIndex;
    float share = 0;
    fast::Float3 twist{};
    fast::Float3 mirror{1, 1, 1};
    /// The first of the four channels that get its rotation within its parent, if any do.
    Index channel = kNoIndex;
  };
  /// A point of a target: an earlier one, and an offset that is rotated by a step.
  struct Place {
    Index base = 0;
    Index step = 0;
    fast::Float3 offset{};
  };
  /// A joint's translation: the way between two places, in the space of its parent's step, over its scale.
  struct Slide {
    Index from = 0;
    Index to = 0;
    Index step = 0;
    fast::Float3 unscale{1, 1, 1};
    /// The first of three.
    Index channel = 0;
  };
  /// A target's first places are given by the source's travel: the scene's origin, its hips and its root.
  static constexpr Index kGivenPlaces = 3;
  /// As shares of the height of the source's hips.
  static constexpr float kStands = 0.1F;
  static constexpr float kFlies = 0.5F;
  struct Target {
    /// Each from the first up to the second.
    std::array<Index, 2> steps{};
    std::array<Index, 2> places{};
    std::array<Index, 2> slides{};
    /// The places from this one on are its soles. If it has any, its hips go up or down until the lowest is
    /// as far above `floor` as the source's is, at its scale. That fades as the source's rise from `kStands`
    /// to `kFlies`.
    Index first_sole = 0;
    float floor = 0;
    /// Of travel.
    float scale = 1;
    fast::Float3 hips_origin{};
    fast::Float3 root_origin{};
  };

  std::vector<Joint> joints;
  Travel travel;
  std::vector<Sole> soles;
  std::vector<Step> steps;
  std::vector<Place> places;
  std::vector<Slide> slides;
  std::vector<Target> targets;
  std::size_t channels = 0;
};

/// Any number of the source's clips.
struct MotionTables {
  ClipTables keys;
  /// Clips × joints: the curves of its translation, rotation and scale, each `kNoIndex` if it rests.
  std::vector<std::array<Index, 3>> curves;
};

/// One frame of the batch.
struct Moment {
  double time = 0;
  Index clip = 0;
  /// 0 where a target's root follows the source's, and 1 where it stays under the hips.
  float under_hips = 0;
};

/// It refers to its tables.
class RetargetEngine {
 public:
  virtual ~RetargetEngine() = default;

  virtual void load(const MotionTables& motion) = 0;
  /// `result` is channels × moments, on the host.
  virtual void run(std::span<const Moment> moments, std::span<float> result) = 0;
};

namespace reference {
std::unique_ptr<RetargetEngine> retarget_engine(const RetargetTables& tables);
}
namespace cpu {
std::unique_ptr<RetargetEngine> retarget_engine(std::size_t threads, const RetargetTables& tables);
}
namespace cuda {
std::unique_ptr<RetargetEngine> retarget_engine(const Execution& execution, const RetargetTables& tables);
}

}  // namespace pliant::kernels
