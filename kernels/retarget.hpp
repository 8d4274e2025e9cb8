#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "contact_tables.hpp"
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
    /// So many joints, from the first, need their positions. They are these two, those that contact needs,
    /// and those above them.
    Index placed = 1;
    Index pelvis = 0;
    Index root = 0;
    /// The point between the hips, in the pelvis's space.
    fast::Float3 hips{};
    /// Where that point and the root are when the source has not travelled.
    fast::Float3 hips_origin{};
    fast::Float3 root_origin{};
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
    /// Contact's, whose move turns it further.
    Index hinge = kNoIndex;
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
  struct Target {
    /// Each from the first up to the second.
    std::array<Index, 2> steps{};
    std::array<Index, 2> places{};
    std::array<Index, 2> slides{};
    /// Of travel.
    float scale = 1;
    fast::Float3 hips_origin{};
    fast::Float3 root_origin{};
  };

  /// A point of contact's is a sum of these: the weight times a place, and a turned offset. The place is
  /// taken from the point on the floor that travels with the hips. On the source, both numbers are a joint's.
  struct Attachment {
    Index place = 0;
    Index turn = 0;
    fast::Float3 offset{};
    float weight = 0;
  };

  std::vector<Joint> joints;
  Travel travel;
  std::vector<Step> steps;
  std::vector<Place> places;
  std::vector<Slide> slides;
  std::vector<Target> targets;
  std::size_t channels = 0;

  /// Empty, or for the one target. Then the last three channels are the numbers of `Unresolved`.
  ContactTables contact;
  /// Of the source's points and then the target's: each has the attachments from its start up to the next.
  std::vector<Index> attachment_starts{0};
  std::vector<Attachment> attachments;
  /// Of the source and the target, in their scenes.
  std::array<float, 2> heights{1, 1};
  std::array<float, 2> floors{};

  /// A survey has the source's travel along x and z, and then each point of each sole, on the source and on
  /// the target. It is in contact's coordinates.
  [[nodiscard]] std::size_t survey_rows() const {
    return 2 + std::size_t{6} * ContactTables::kSolePoints * contact.soles;
  }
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
  /// Before contact. `result` is rows × moments, on the host.
  virtual void survey(std::span<const Moment> moments, std::span<float> result) = 0;
  /// `result` is channels × moments, on the host. Only contact needs cues.
  virtual void run(std::span<const Moment> moments, const ContactCues& cues, std::span<float> result) = 0;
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
