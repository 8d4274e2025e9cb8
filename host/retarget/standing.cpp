// Each bone is laid along its way in a T. What that leaves open is its roll, which is read from the hips, the
// plane of an elbow or knee, the palm and the sole. Elsewhere it comes from the joints' own axes: nearly all
// rigs are made with those along the scene's.

#include "retarget/standing.hpp"

#include <algorithm>
#include <optional>

#include "core/similarity.hpp"

namespace pliant::retargeting {
namespace {

constexpr Vec3 kLeft{1, 0, 0};
constexpr Vec3 kUp{0, 1, 0};
constexpr Vec3 kFront{0, 0, 1};

/// Directions in the pose that the figure was found in, and where they go.
struct Aim {
  Vec3 bone{};
  Vec3 way{};
  Vec3 second{};
  Vec3 second_way{};
  /// The furthest, in degrees, that its axes are turned to lie along the scene's.
  double snap = 0;
  /// Whether the bone may then leave its way, as those of a spine do by nature.
  bool may_lean = false;
};

class Stander {
 public:
  Stander(const Figure& figure, std::span<const Transforms> frames)
      : body_(figure.body), frames_(frames), aims_(body_.pose.size()) {
    const std::vector<Index>& spine = figure.spine;
    for (std::size_t i = 0; i < spine.size(); ++i) {
      const bool is_head = i + 1 == spine.size() || body_.meanings[spine[i]].role == Role::kHead;
      aims_[spine[i]] = {.snap = 90, .may_lean = true};
      if (is_head) break;
      aims_[spine[i]] = {between(spine[i], spine[i + 1]), kUp, {}, {}, 90, true};
    }
    for (const LimbPair& pair : figure.limbs) {
      const auto& [left, right] = pair.sides;
      if (!left.hinges || !right.hinges) continue;
      if (pair.stands) aim_pelvis(pair.holder, between(right.chain[right.girdle], left.chain[left.girdle]));
      aim_limb(left, pair.stands ? -kUp : kLeft, pair.stands);
      aim_limb(right, pair.stands ? -kUp : -kLeft, pair.stands);
    }
  }

  [[nodiscard]] Transforms stand() const {
    Transforms pose = body_.pose;
    std::vector<Quaternion> turns(pose.size());
    for (const Index j : body_.order) {
      const Index parent = body_.parents[j];
      const Quaternion carried = parent == kNoIndex ? Quaternion{} : turns[parent];
      turns[j] = turn_of(j, carried);
      pose[j].rotation = turns[j] * pose[j].rotation;
      if (parent != kNoIndex) pose[j].translation = pose[parent].translation + carried(between(parent, j));
    }
    return pose;
  }

 private:
  [[nodiscard]] Vec3 between(Index from, Index to) const { return body_.place(to) - body_.place(from); }

  void aim_pelvis(Index pelvis, const Vec3& across) {
    aims_[pelvis] = {across, kLeft, kUp, kUp, 90, true};
    const Vec3 own = normalized(body_.pose[pelvis].rotation.inverse()(across));
    has_square_axes_ = std::max({std::abs(own.x), std::abs(own.y), std::abs(own.z)}) > std::cos(8 * kDegree);
  }

  void aim_limb(const Limb& limb, const Vec3& way, bool is_leg) {
    const auto [upper, lower, end] = *limb.hinges;
    const std::vector<Index>& chain = limb.chain;
    const std::vector<Vec3> points = points_of(body_, chain);
    for (std::size_t i = is_leg ? upper : 0; i < end; ++i) {
      aims_[chain[i]] = {points[i + 1] - points[i], way, {}, {}, 90, i < upper};
    }
    if (const Vec3 bent = points[end] - points[lower];
        degrees_apart(points[lower] - points[upper], bent) > 15) {
      aims_[chain[upper]] = {points[lower] - points[upper], way, bent, is_leg ? -kFront : kFront, 20};
    }
    if (end == chain.size()) return;
    if (is_leg) return aim_foot(chain[end], points[end + 1] - points[end]);

    const Index hand = chain[end];
    Vec3 knuckles;
    for (const std::vector<Index>& finger : limb.fingers) {
      knuckles += between(hand, finger[0]);
      const std::vector<Vec3> joints = points_of(body_, finger);
      for (std::size_t i = 0; i < finger.size(); ++i) aims_[finger[i]] = {joints[i + 1] - joints[i], way};
    }
    aims_[hand] = {limb.fingers.empty() ? points[end + 1] - points[end] : knuckles, way, {}, {}, 90, true};
    if (limb.fingers.size() > 1) {
      aims_[hand] = {knuckles, way, between(limb.fingers.back()[0], limb.fingers[0][0]), kFront, 25, true};
    }
  }

  void aim_foot(Index foot, const Vec3& toes) {
    std::vector<std::pair<double, Vec3>> ups;
    for (const Transforms& frame : frames_) {
      ups.emplace_back(frame[foot].translation.y, frame[foot].rotation.inverse()(kUp));
    }
    std::ranges::stable_sort(ups, {}, &std::pair<double, Vec3>::first);
    Vec3 up;
    for (const auto& [level, own] : std::span(ups).first(ups.size() / 4 + 1)) {
      up += body_.pose[foot].rotation(own);
    }
    // Toes are never above the ankle, nor straight below it.
    const double slope = degrees_apart(toes, up) - 90;
    aims_[foot] = slope > -10 && slope < 70 ? Aim{up, kUp, toes, kFront} : Aim{.snap = 30, .may_lean = true};
  }

  [[nodiscard]] Quaternion turn_of(Index joint, const Quaternion& carried) const {
    const Aim& aim = aims_[joint];
    const Quaternion& rotation = body_.pose[joint].rotation;
    const auto laid = [&](const Quaternion& turn) { return least_turn(turn(aim.bone), aim.way) * turn; };
    const Quaternion turn =
        aim.second == Vec3{} ? laid(carried) : turn_between(aim.bone, aim.way, aim.second, aim.second_way);
    if (!has_square_axes_ || aim.snap == 0) return turn;
    const Mat3 axes = (turn * rotation).matrix();
    const Mat3 square =
        std::ranges::min(quarter_turns(), {}, [&](const Mat3& m) { return degrees_between(m, axes); });
    const Quaternion snapped = Quaternion::of(square) * rotation.inverse();
    if (degrees_apart(snapped, turn) > aim.snap) return turn;
    return aim.may_lean && degrees_apart(snapped(aim.bone), aim.way) < 35 ? snapped : laid(snapped);
  }

  const Body& body_;
  std::span<const Transforms> frames_;
  std::vector<Aim> aims_;
  bool has_square_axes_ = false;
};

}  // namespace

Transforms standing_pose(const Figure& figure, std::span<const Transforms> frames) {
  return Stander(figure, frames).stand();
}

Transforms with_legs_together(const Figure& figure) {
  const Body& body = figure.body;
  Transforms pose = body.pose;
  for (const LimbPair& pair : figure.limbs) {
    for (const Limb& leg : pair.sides) {
      if (!pair.stands || !leg.hinges) continue;
      const Index hip = leg.chain[leg.girdle];
      const Vec3 way = points_of(body, leg.chain)[leg.hinges->end] - body.place(hip);
      const Quaternion turn = least_turn(square_to(kFront, way), -kUp);
      for (std::vector<Index> waiting{hip}; !waiting.empty();) {
        const Index j = waiting.back();
        waiting.pop_back();
        pose[j] = {body.place(hip) + turn(body.place(j) - body.place(hip)), turn * pose[j].rotation,
                   pose[j].scale};
        waiting.insert(waiting.end(), body.children[j].begin(), body.children[j].end());
      }
    }
  }
  return pose;
}

}  // namespace pliant::retargeting
