// Joints at landmarks go to the body's, and those between keep their share of the way. Bones of limbs are
// turned to point at the next joint. The trunk, collars, head and feet keep the figure's axes, so that its
// rotations leave them their own shape.

#include "rigging/fitting.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "retarget/spine.hpp"

namespace pliant::rigging {
namespace {

using anatomy::between;
using anatomy::Course;
using anatomy::Physique;
using retargeting::Figure;
using retargeting::least_turn;
using retargeting::Limb;
using retargeting::LimbPair;
using Chain = std::span<const Index>;

/// From the ankle to the tip of the toes, where the foot bends.
constexpr double kBall = 0.65;
/// How far a pelvis may be above or below the hips, as a share of the way to the shoulders.
constexpr double kPelvisReach = 0.05;

/// The hindmost first.
std::vector<const LimbPair*> legs_of(const Figure& figure) {
  std::vector<const LimbPair*> legs;
  for (const LimbPair& pair : figure.limbs) {
    if (pair.stands) legs.push_back(&pair);
  }
  std::ranges::sort(legs, {}, &LimbPair::front);
  return legs;
}

/// Where a value lies among rising knots, as a number of a landmark. It goes on past both ends.
double mark_among(std::span<const double> knots, double value) {
  std::size_t k = 0;
  while (k + 2 < knots.size() && value > knots[k + 1]) ++k;
  return static_cast<double>(k) + (value - knots[k]) / std::max(knots[k + 1] - knots[k], 1e-30);
}

/// Of `count` things side by side, the one at the place that `index` has among `among`.
std::size_t counterpart(std::size_t index, std::size_t among, std::size_t count) {
  return among == 1 ? (count - 1) / 2 : (2 * index * (count - 1) + among - 1) / (2 * (among - 1));
}

class Fitter {
 public:
  Fitter(const Figure& like, const Physique& body, const Fitting::Moves& moves, Fitting& fitting)
      : like_(like),
        bones_(like.body),
        body_(body),
        moves_(moves),
        strands_(fitting.strands),
        seats_(bones_.parents.size()) {
    strands_.plates.resize(seats_.size());
    std::iota(strands_.plates.begin(), strands_.plates.end(), Index{0});
    const auto found = std::ranges::find_if(like.limbs, &LimbPair::is_fore);
    const LimbPair* const fore = found == like.limbs.end() ? nullptr : &*found;
    fit_spine(fore);
    fit_tail();
    const std::vector<const LimbPair*> legs = legs_of(like);
    for (const int s : {0, 1}) {
      for (std::size_t k = 0; k < legs.size(); ++k) {
        fit_limb(*legs[k], s, body.legs[k][s], body.is_person ? &Fitter::fit_leg : &Fitter::fit_evenly);
      }
      if (fore == nullptr || fore->stands || !body.arms) continue;
      fit_limb(*fore, s, (*body.arms)[s].course, body.is_person ? &Fitter::fit_arm : &Fitter::fit_evenly);
    }
    carry_the_rest();
    fitting.pose = bones_.pose;
    for (Index j = 0; j < seats_.size(); ++j) {
      fitting.pose[j].translation = seats_[j].place;
      fitting.pose[j].rotation = seats_[j].turn * fitting.pose[j].rotation;
    }
  }

 private:
  /// Where a joint goes, and how its bone is turned and sized.
  struct Seat {
    Vec3 place{};
    Quaternion turn{};
    double scale = 0;
    bool is_taken = false;
  };

  /// Where a joint was moved to, or else the place that was found for it.
  [[nodiscard]] Vec3 placed(Index joint, const Vec3& found) const {
    const auto moved = moves_.find(joint);
    return moved == moves_.end() ? found : moved->second;
  }

  /// A person's limb runs straight between its hinges once one is moved, so twist joints stay on their bones.
  [[nodiscard]] Course through_moved(const Limb& limb, const Course& found) const {
    if (!body_.is_person) return found;
    const auto [upper, lower, end] = limb.hinges.value();
    const std::vector marks{found.at(0), found.at(1), found.at(2), found.at(3)};
    const std::vector moved{placed(limb.chain[upper], marks[0]), placed(limb.chain[lower], marks[1]),
                            end < limb.chain.size() ? placed(limb.chain[end], marks[2]) : marks[2], marks[3]};
    return moved == marks ? found : Course(moved);
  }

  void seat(Index joint, const Vec3& place, const Quaternion& turn = {}) {
    seats_[joint] = {placed(joint, place), turn, scale_, true};
  }

  /// Seats a joint so that its bone, which the figure has from it to `their_end`, reaches to `end`.
  Quaternion aim(Index joint, const Vec3& their_end, const Vec3& place, const Vec3& end,
                 const Quaternion& carried) {
    const Vec3 bone = their_end - bones_.place(joint);
    seat(joint, place,
         norm(bone) > 1e-6 * bones_.size ? least_turn(carried(bone), end - place) * carried : carried);
    if (norm(bone) > 1e-6 * bones_.size) seats_[joint].scale = norm(end - place) / norm(bone);
    return seats_[joint].turn;
  }

  /// Lays a chain between two lengths of a course. `their_end` is where the figure's ends.
  Quaternion lay(Chain chain, const Vec3& their_end, const Course& course, double from, double to,
                 Quaternion carried, Strand& strand) {
    std::vector<Vec3> theirs;
    for (const Index joint : chain) theirs.push_back(bones_.place(joint));
    theirs.push_back(their_end);
    const std::vector<double> lengths = retargeting::lengths_along(theirs);
    const auto place = [&](std::size_t i) {
      const Vec3 found = course.along(std::lerp(from, to, lengths[i] / std::max(lengths.back(), 1e-30)));
      return i < chain.size() ? placed(chain[i], found) : found;
    };
    for (std::size_t i = 0; i < chain.size(); ++i) {
      carried = aim(chain[i], theirs[i + 1], place(i), place(i + 1), carried);
      strand.bones.push_back({chain[i], place(i)});
    }
    strand.end = course.along(to);
    return carried;
  }

  /// A last bone that has no length is taken to be nearly as long as the one before it.
  [[nodiscard]] Vec3 end_of(Chain chain) const {
    const Index last = chain.back();
    const Vec3 end = retargeting::points_of(bones_, chain).back();
    if (end != bones_.place(last) || bones_.parents[last] == kNoIndex) return end;
    return end + 0.8 * (end - bones_.place(bones_.parents[last]));
  }

  void fit_spine(const LimbPair* fore) {
    const retargeting::Spine spine(like_, fore != nullptr ? fore->holder : kNoIndex);
    const Chain joints = spine.joints.first(spine.head + 1);
    const Course theirs(retargeting::points_of(bones_, joints));
    // A person's are placed by their height, as the pelvis may be above or below the hips.
    const auto coordinate = [&](const Vec3& p) { return body_.is_person ? p.y : theirs.nearest(p); };
    const double hips = coordinate(like_.hips);
    const double head = coordinate(bones_.place(joints.back()));
    const std::array knots{hips,
                           fore != nullptr ? std::clamp(coordinate(fore->base), hips, std::max(hips, head))
                                           : 0.5 * (hips + head),
                           head};
    const Course& own = body_.spine;
    scale_ = own.length_to(2) / std::max(head - hips, 0.01 * bones_.size);
    Strand trunk;
    for (const Index joint : joints) {
      double mark = joint == joints.back() ? 2 : mark_among(knots, coordinate(bones_.place(joint)));
      if (joint == joints[0] && body_.is_person) mark = std::clamp(mark, -kPelvisReach, kPelvisReach);
      const double length = own.length_to(mark);
      seat(joint, own.along(length) + std::min(length, 0.0) * normalized(own.at(0.5) - own.at(0)));
    }
    // A bone reaches from a joint to its child, whichever way the tree runs.
    for (std::size_t i = 0; i + 1 < joints.size(); ++i) {
      const Index owner = bones_.parents[joints[i]] == joints[i + 1] ? joints[i + 1] : joints[i];
      trunk.bones.push_back({owner, seats_[joints[i]].place});
      strands_.plates[owner] = joints[0];
    }
    // Whatever lies past the head's joint is the head's, even if it is nearer to the neck.
    const Vec3 nape = placed(joints.back(), own.at(2));
    trunk.bones.push_back({joints.back(), nape, true});
    trunk.end = own.at(2.1) + (nape - own.at(2));
    strands_.body.push_back(trunk);
    strands_.body.push_back({{{joints.back(), nape}}, own.at(3)});
    if (const double skull = bones_.reach(joints.back()); skull > 0) {
      seats_[joints.back()].scale = std::clamp(norm(own.at(3) - own.at(2)) / skull, 0.3 * scale_, 3 * scale_);
    }
  }

  void fit_tail() {
    if (like_.tail.empty()) return;
    // Without a tail of its own, the joints hold nothing and stay in the rump.
    const Vec3 pelvis = body_.spine.at(0);
    const double rump = std::max(body_.solid.depth_at(pelvis), body_.solid.cell());
    const Course own = body_.tail.empty() ? Course({pelvis, pelvis - Vec3{0, 0, rump}}) : body_.tail;
    Strand strand{.radius = 0.6 * rump};
    lay(like_.tail, end_of(like_.tail), own, std::min(0.8 * rump, 0.5 * own.length()), own.length(), {},
        strand);
    if (!body_.tail.empty()) strands_.body.push_back(strand);
  }

  using LimbFit = void (Fitter::*)(const Limb&, int, const Course&, Strand&);

  /// A collar keeps its share of the way from the middle to the shoulder, and its offset from that line.
  void fit_limb(const LimbPair& pair, int s, const Course& found, LimbFit fit) {
    const Limb& limb = pair.sides[s];
    const Course own = through_moved(limb, found);
    const Vec3 start = own.at(0);
    const Vec3 middle = body_.is_person ? body_.spine.at(pair.stands ? 0 : 1) : Vec3{0, start.y, start.z};
    const Vec3 across = bones_.place(limb.chain[limb.girdle]) - pair.base;
    const double thickness = body_.solid.depth_at(own.along((body_.is_person ? 0.25 : 0.4) * own.length()));
    Strand strand{.side = s == 0 ? 1 : -1, .radius = 1.25 * thickness + body_.solid.cell()};
    for (const Index joint : Chain(limb.chain).first(limb.girdle)) {
      const Vec3 offset = bones_.place(joint) - pair.base;
      const double share = dot(offset, across) / std::max(dot(across, across), 1e-300);
      const Vec3 place = between(middle, start, share);
      const Vec3 moved = place + scale_ * (offset - share * across);
      seat(joint, body_.solid.depth_at(moved) > 0 ? moved : place);
      strands_.plates[joint] = like_.pelvis();
      // A bone from the pelvis to a hip holds no flesh of its own.
      if (!pair.is_hind) {
        strand.bones.push_back({joint, placed(joint, between(middle, start, std::max(share, 0.3)))});
      }
    }
    (this->*fit)(limb, s, own, strand);
    strands_.body.push_back(std::move(strand));
  }

  void fit_evenly(const Limb& limb, int /*s*/, const Course& own, Strand& strand) {
    const Chain chain = Chain(limb.chain).subspan(limb.girdle);
    const Vec3 end = limb.fingers.empty() ? end_of(chain) : end_of(limb.fingers[limb.fingers.size() / 2]);
    lay(chain, end, own, 0, own.length(), {}, strand);
  }

  /// The two long bones. Without a hand or a foot, the second goes on to the tip.
  Quaternion fit_long_bones(const Limb& limb, const Course& own, Strand& strand) {
    const auto [upper, lower, end] = limb.hinges.value();
    const Chain chain = limb.chain;
    const bool has_end = end < chain.size();
    strands_.hinges.push_back({own.at(0.5), own.at(1.5)});
    const Quaternion turn = lay(chain.subspan(upper, lower - upper), bones_.place(chain[lower]), own, 0,
                                own.length_to(1), {}, strand);
    const Quaternion last =
        lay(chain.subspan(lower, end - lower), has_end ? bones_.place(chain[end]) : end_of(chain), own,
            own.length_to(1), own.length_to(2), turn, strand);
    strand.end = own.at(3);
    return last;
  }

  void fit_leg(const Limb& limb, int /*s*/, const Course& own, Strand& strand) {
    fit_long_bones(limb, own, strand);
    const Chain foot = Chain(limb.chain).subspan(limb.hinges.value().end);
    for (std::size_t i = 0; i < foot.size(); ++i) {
      const double share =
          i == 0 ? 0
                 : std::lerp(kBall, 1.0,
                             static_cast<double>(i - 1) /
                                 static_cast<double>(std::max<std::size_t>(foot.size(), 3) - 2));
      Vec3 place = between(own.at(2), own.at(3), share);
      if (i > 0) place.y = own.at(3).y;
      seat(foot[i], place);
      if (const double toes = norm(end_of(foot) - bones_.place(foot[i])); toes > 0) {
        seats_[foot[i]].scale = norm(own.at(3) - place) / toes;
      }
      strands_.plates[foot[i]] = foot[0];
      if (i < 2) strand.bones.push_back({foot[i], seats_[foot[i]].place, i == 0});
    }
  }

  void fit_arm(const Limb& limb, int s, const Course& own, Strand& strand) {
    const Quaternion forearm = fit_long_bones(limb, own, strand);
    if (limb.hinges.value().end >= limb.chain.size()) return;
    const Index wrist = limb.chain.back();
    strands_.plates[wrist] = limb.chain[limb.chain.size() - 2];
    const anatomy::Hand& hand = body_.arms.value()[s].hand;
    strand.bones.push_back({strands_.hands[s].hand = wrist, own.at(2)});
    std::vector<Vec3> their_knuckles;
    std::vector<Vec3> knuckles;
    their_knuckles.reserve(limb.fingers.size());
    for (const std::vector<Index>& finger : limb.fingers) their_knuckles.push_back(bones_.place(finger[0]));
    knuckles.reserve(hand.fingers.size());
    for (const Course& finger : hand.fingers) knuckles.push_back(finger.at(0));
    const Vec3 theirs = limb.fingers.empty() ? end_of(limb.chain) : centroid(their_knuckles);
    const Vec3 ahead = limb.fingers.empty() ? own.at(3) : knuckles.empty() ? own.at(2.5) : centroid(knuckles);
    const Quaternion turn = aim(wrist, theirs, own.at(2), ahead, forearm);
    if (knuckles.size() > 1 && their_knuckles.size() > 1) {
      const Vec3 way = ahead - own.at(2);
      seats_[wrist].turn =
          retargeting::turn_between(way, way, turn(their_knuckles.back() - their_knuckles[0]),
                                    knuckles.back() - knuckles[0]) *
          turn;
    }
    if (!hand.fingers.empty() && !limb.fingers.empty()) fit_digits(limb, hand, strands_.hands[s]);
  }

  /// A finger of the figure may stand for several of the hand's, or share one with its neighbour.
  void fit_digits(const Limb& limb, const anatomy::Hand& hand, Strands::Digits& digits) {
    const Index wrist = digits.hand;
    const auto lay_digit = [&](Chain joints, const Course& own) {
      Quaternion turn = seats_[wrist].turn;
      for (std::size_t i = 0; i < joints.size(); ++i) {
        const bool is_last = i + 1 == joints.size();
        const auto mark = static_cast<double>(i);
        turn = aim(joints[i], is_last ? end_of(joints) : bones_.place(joints[i + 1]),
                   placed(joints[i], own.at(mark)),
                   is_last ? own.at(3) : placed(joints[i + 1], own.at(mark + 1)), turn);
      }
    };
    // Each finger bends where it passes the joints that move it.
    const auto add_strand = [&](Chain joints, const Course& own) {
      Strand& strand = digits.strands.emplace_back(Strand{{{wrist, seats_[wrist].place}}, own.at(3)});
      for (const Index joint : joints) {
        const double length = own.nearest(seats_[joint].place);
        if (length < 0.9 * own.length()) strand.bones.push_back({joint, own.along(length)});
      }
    };
    const std::size_t count = hand.fingers.size();
    for (std::size_t f = 0; f < limb.fingers.size(); ++f) {
      lay_digit(limb.fingers[f], hand.fingers[counterpart(f, limb.fingers.size(), count)]);
    }
    for (std::size_t f = 0; f < count; ++f) {
      add_strand(limb.fingers[counterpart(f, count, limb.fingers.size())], hand.fingers[f]);
    }
    if (hand.thumb.empty()) return;
    lay_digit(limb.thumb, hand.thumb);
    add_strand(limb.thumb, hand.thumb);
  }

  /// Any other joint goes along with the bone that it hangs from. What carries the body stays on the floor
  /// under it, and a control that hangs from that goes with the joint that it is nearest to.
  void carry_the_rest() {
    const std::vector<Joint>& joints = bones_.skeleton.joints;
    const auto carry = [&](Index joint, Index by) {
      const Seat& seat = seats_[by];
      seats_[joint] = {
          placed(joint, seat.place + seat.scale * seat.turn(bones_.place(joint) - bones_.place(by))),
          seat.turn, seat.scale, true};
    };
    for (const Index j : bones_.order) {
      if (!seats_[j].is_taken) carry(j, j == bones_.top() ? like_.pelvis() : bones_.parents[j]);
    }
    std::vector<char> is_above(joints.size());
    for (Index j = joints[bones_.top()].parent; j != kNoIndex; j = joints[j].parent) is_above[j] = 1;
    const Vec3 under{body_.spine.at(0).x, 0, body_.spine.at(0).z};
    for (Index j = 0; j < joints.size(); ++j) {
      if (seats_[j].is_taken) continue;
      const Index parent = joints[j].parent;
      const Index nearest = std::ranges::min(
          bones_.order, {}, [&](Index k) { return norm(bones_.place(k) - bones_.place(j)); });
      const bool is_loose = parent == kNoIndex || is_above[parent] != 0;
      const bool is_at_hips = norm(bones_.place(j) - like_.hips) < 0.1 * bones_.size;
      if (is_above[j] != 0 && !is_at_hips) {
        seat(j, under);
      } else {
        carry(j, is_loose ? nearest : parent);
      }
    }
  }

  const Figure& like_;
  const retargeting::Body& bones_;
  const Physique& body_;
  const Fitting::Moves& moves_;
  Strands& strands_;
  std::vector<Seat> seats_;
  /// The body's trunk over the figure's.
  double scale_ = 1;
};

std::string kind_of(bool is_upright, std::size_t pairs) {
  if (is_upright) return "a person";
  return pairs == 0 ? "a creature that stands on no legs" : fmt::format("a creature on {} legs", 2 * pairs);
}

}  // namespace

Fitting::Fitting(const Figure& like, const Physique& body, std::string_view name, const Moves& moves) {
  const std::size_t pairs = legs_of(like).size();
  if (is_person(like) != body.is_person || pairs != body.legs.size()) {
    fail("{}: it is {}, and the skeleton of {} is that of {}", name,
         kind_of(body.is_person, body.legs.size()), like.body.name, kind_of(is_person(like), pairs));
  }
  const Fitter fitter(like, body, moves, *this);
}

}  // namespace pliant::rigging
