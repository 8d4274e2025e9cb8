#include "retarget/rest_match.hpp"

#include <algorithm>
#include <optional>

namespace pliant::retargeting {
namespace {

/// Directions on the target, and their like on the source. A second pair fixes the roll.
struct Match {
  Vec3 own{};
  Vec3 theirs{};
  Vec3 second_own{};
  Vec3 second_theirs{};
  bool stays = false;
};

class RestMatcher {
 public:
  RestMatcher(const Figure& source, const Figure& target, const Pairing& pairing)
      : source_(source.body), target_(target.body), links_(pairing.links), matches_(links_.size()) {
    const bool copies = pairing.is_one_skeleton && !has_axes_already(target.spine);
    for (std::size_t t = 0; t < target.limbs.size(); ++t) {
      const LimbPair& own = target.limbs[t];
      const LimbPair* const theirs = pairing.limbs[t] == kNoIndex ? nullptr : &source.limbs[pairing.limbs[t]];
      const bool is_fin =
          (target.height == 0 && !target.is_upright) || (theirs == nullptr && !own.stands && !own.is_fore);
      for (const int side : {0, 1}) {
        const Limb& limb = own.sides[side];
        const bool stand_alike =
            own.stands && theirs != nullptr && theirs->stands && !(limb.hinges && theirs->sides[side].hinges);
        if (!is_fin && !stand_alike) match_limb(limb, own.stands);
        if (copies) copy_axes(std::span(limb.chain).first(limb.girdle + 1));
      }
    }
    if (copies) copy_axes(target.spine);
  }

  [[nodiscard]] Transforms pose() const {
    Transforms pose = target_.pose;
    std::vector<Quaternion> turns(pose.size());
    for (const Index j : target_.order) {
      const Index parent = target_.parents[j];
      const Quaternion carried = parent == kNoIndex ? Quaternion{} : turns[parent];
      const auto& [own, theirs, second_own, second_theirs, stays] = matches_[j];
      if (!stays) turns[j] = turn_between(carried(own), theirs, carried(second_own), second_theirs) * carried;
      pose[j].rotation = turns[j] * pose[j].rotation;
      if (parent != kNoIndex) {
        pose[j].translation = pose[parent].translation + carried(target_.place(j) - target_.place(parent));
      }
    }
    return pose;
  }

 private:
  /// From one of the target's joints to another, and the same between their partners.
  [[nodiscard]] Match between(Index from, Index to) const {
    if (!links_[from] || !links_[to]) return {};
    return {target_.place(to) - target_.place(from),
            source_.place(links_[to].first) - source_.place(links_[from].first)};
  }

  /// Each bone reaches to the next joint whose partner is another.
  void match_chain(std::span<const Index> chain) {
    for (std::size_t i = 0; i < chain.size(); ++i) {
      const auto next = std::find_if(chain.begin() + static_cast<std::ptrdiff_t>(i), chain.end(),
                                     [&](Index j) { return links_[j].first != links_[chain[i]].first; });
      if (next != chain.end() && (i == 0 || links_[chain[i - 1]] != links_[chain[i]])) {
        matches_[chain[i]] = between(chain[i], *next);
      }
    }
  }

  /// Whether these joints are turned as their partners are, but for one turn of the whole. `add_rig` leaves a
  /// trunk so, and copied rotations then keep its shape.
  [[nodiscard]] bool has_axes_already(std::span<const Index> joints) const {
    const auto turn_of = [&](Index j) {
      return links_[j] ? target_.pose[j].rotation * source_.pose[links_[j].first].rotation.inverse()
                       : Quaternion{};
    };
    return std::ranges::all_of(joints,
                               [&](Index j) { return degrees_apart(turn_of(j), turn_of(joints[0])) < 1; });
  }

  /// Has these joints, but for the last, turn as if the source's rotations were copied to them. That lays a
  /// bone along the source's if the skeleton aims an axis down it, and else leaves it as it rests.
  void copy_axes(std::span<const Index> chain) {
    for (std::size_t i = 0; i + 1 < chain.size(); ++i) {
      Match& match = matches_[chain[i]] = between(chain[i], chain[i + 1]);
      if (match.theirs == Vec3{}) continue;
      const Quaternion& axes = source_.pose[links_[chain[i]].first].rotation;
      const Vec3 own = normalized(axes.inverse()(match.theirs));
      match.stays = std::max({std::abs(own.x), std::abs(own.y), std::abs(own.z)}) < std::cos(kDegree);
    }
    matches_[chain.back()].stays = matches_[chain.back()].stays || matches_[chain.back()].own == Vec3{};
  }

  void match_limb(const Limb& limb, bool is_leg) {
    const std::span chain(limb.chain);
    const std::size_t end = limb.hinges ? std::min(limb.hinges->end + 1, chain.size()) : chain.size();
    match_chain(chain.subspan(limb.girdle, end - limb.girdle));
    if (limb.hinges && limb.hinges->end < chain.size()) {
      Match& upper = matches_[chain[limb.hinges->upper]];
      const Match& lower = matches_[chain[limb.hinges->lower]];
      // A limb that is nearly straight has no plane to speak of.
      if (std::min(degrees_apart(upper.own, lower.own), degrees_apart(upper.theirs, lower.theirs)) > 20) {
        upper.second_own = lower.own;
        upper.second_theirs = lower.theirs;
      }
      matches_[chain[limb.hinges->end]].stays = is_leg;
    }
    if (is_leg) return;
    match_palm(limb);
    match_chain(limb.thumb);
    for (const std::vector<Index>& finger : limb.fingers) match_chain(finger);
  }

  void match_palm(const Limb& limb) {
    if (limb.fingers.empty()) return;
    Match& palm = matches_[limb.chain.back()];
    const Match across = between(limb.fingers[0][0], limb.fingers.back()[0]);
    // One finger for several says nothing of which way the others' hand points.
    if (limb.fingers.size() > 1 && across.theirs == Vec3{}) return;
    for (const std::vector<Index>& finger : limb.fingers) {
      const Match knuckle = between(limb.chain.back(), finger[0]);
      palm = {palm.own + knuckle.own, palm.theirs + knuckle.theirs, across.own, across.theirs};
    }
  }

  const Body& source_;
  const Body& target_;
  const Links& links_;
  std::vector<Match> matches_;
};

}  // namespace

Transforms matched_pose(const Figure& source, const Figure& target, const Pairing& pairing) {
  return RestMatcher(source, target, pairing).pose();
}

}  // namespace pliant::retargeting
