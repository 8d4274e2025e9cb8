#include "contact/puppet.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "contact/shapes.hpp"
#include "contact_method.hpp"
#include "core/parallel.hpp"
#include "mesh/bounds.hpp"
#include "pliant/transform.hpp"

namespace pliant::contact {
namespace {

using kernels::ContactTables;

struct Nature {
  /// What a step of its hinge costs, for a limb of length 1. A limb yields before the whole body does.
  double stiffness;
  /// How far its hinge may be turned from the pose that it was given, in degrees.
  double reach;
  Packing packing;
};

constexpr double kCollarStiffness = 0.03;
constexpr double kCoarse = 0.003;
constexpr double kFine = 0.0015;
constexpr double kCloth = 0.012;

constexpr Nature nature_of(Organ organ) {
  constexpr std::array<Nature, 9> kNatures{{{0.1, 25, {16, kCoarse, kCloth}},     // trunk
                                            {0.1, 40, {32, kCoarse, kCloth}},     // head
                                            {kCollarStiffness, 25, {}},           // collar
                                            {0.02, 80, {6, kCoarse, 0}},          // upper arm
                                            {0.02, 90, {10, kFine, 0}},           // forearm
                                            {0.02, 40, {18, kFine, 0}},           // hand
                                            {0.004, 50, {10, kCoarse, kCloth}},   // leg
                                            {0.004, 40, {6, kCoarse, kCloth}},    // foot
                                            {0.004, 40, {4, kCoarse, kCloth}}}};  // tail
  return kNatures[static_cast<std::size_t>(organ)];
}

/// The whole body rises and sinks freely. Where frames find their own footholds, it also goes along with its
/// feet; else it keeps to its travel. It hardly turns from its heading.
constexpr float kFreeShift = 0.005F;
constexpr float kYieldingShift = 0.05F;
constexpr float kStiffShift = 0.3F;
constexpr float kStiffHeading = 1;
/// Frames that are not smoothed turn their hinges so much less readily, or like poses would take unlike ways.
constexpr double kLoneStiffness = 20;
/// A leg stretches only after the whole body has shifted.
constexpr float kStretch = 0.03F;
/// How exactly the lowest point is found: on the target and under the source's feet, and on the rest of that.
constexpr double kExact = 0.002;
constexpr double kRough = 0.005;
/// What hangs further than this from the bone of an arm is a sleeve.
constexpr double kSleeve = 0.045;
/// Flesh squashes, so an upper arm may sink into the head by this share of its radius.
constexpr double kSquash = 0.6;
/// Feet and tails part only as far as the floor lets them.
constexpr float kLightWeight = 0.01F;

/// The heights of the source's part between which the target's is let go from the floor. A foot swings close
/// to it, and has to be eased onto its place from further off than another part; the more so in frames that
/// are not eased in time. A tail that sweeps the floor carries no weight, and draws no other down.
std::array<float, 2> holds_of(Organ organ, bool is_smoothed) {
  if (organ == Organ::kFoot) return {0.03F, is_smoothed ? 0.15F : 0.35F};
  return organ == Organ::kTail ? std::array{-2.0F, -1.0F} : std::array{0.01F, 0.05F};
}

/// The source's balls have to tell a touch from a near miss, and are measured only once in a frame.
Packing packing_of(Organ organ, bool is_source) {
  constexpr double kSourceSwelling = 0.3;
  Packing packing = nature_of(organ).packing;
  if (is_source) {
    packing.most *= 2;
    packing.swelling = kSourceSwelling;
  }
  return packing;
}

bool is_trunk_or_leg(Organ organ) { return organ == Organ::kTrunk || organ == Organ::kLeg; }
bool is_arm(Organ organ) { return organ >= Organ::kUpperArm && organ <= Organ::kHand; }

/// The scene's axes, turned the least so that one lies along the part's bone; and which that is.
std::pair<Mat3, int> axes_of(const Puppet::Part& part) {
  const Vec3 way = normalized(part.axis);
  const int nearest = std::ranges::max({0, 1, 2}, {}, [&](int k) { return std::abs(way[k]); });
  if (part.organ == Organ::kFoot || part.organ == Organ::kTrunk || way == Vec3{}) return {{}, nearest};
  Vec3 axis;
  axis[nearest] = way[nearest] < 0 ? -1 : 1;
  return {Quaternion::between(way, axis).matrix(), nearest};
}

/// One character's share of a part.
struct Fitted {
  Fitted(std::span<const Vec3> points, const Flesh& flesh, const Mat3& axes)
      : box(points, flesh.vertices, axes) {}

  Box box;
  std::vector<Ball> balls;
  std::vector<Index> probes;
};

class Compiler {
 public:
  Compiler(const Puppet& puppet, const Wishes& wishes) : puppet_(puppet), wishes_(wishes) {
    tables_.has_cues = wishes.has_cues;
    tables_.travel = static_cast<float>(puppet.travel);
    for (const Puppet::Part& part : puppet.parts) {
      const auto [axes, core_axis] = axes_of(part);
      own_.emplace_back(puppet.target, part.target, axes);
      theirs_.emplace_back(puppet.source, part.source, axes);
      const bool is_round =
          part.organ == Organ::kHead || part.organ == Organ::kHand || part.organ == Organ::kFoot;
      tables_.parts.push_back(
          {.hinge = part.hinge,
           .core_axis = static_cast<Index>(core_axis),
           .core = is_round ? 0.0F : 1.0F,
           .holds = holds_of(part.organ, wishes.has_cues),
           .trails = kernels::fast::narrowed(part.organ == Organ::kTail ? normalized(part.axis) : Vec3{})});
    }
  }

  Compiled finish() && {
    share_out(2 * (own_.size() + 1),
              [&](std::size_t k) { k < 2 ? fill_trunk(k == 0) : fit(k / 2 - 1, k % 2 == 0); });
    // Soles also show where a clip is cut, and whether it is a loop.
    if (wishes_.floor || wishes_.has_cues) add_soles();
    add_hinges();
    for (Index k = 0; k < own_.size(); ++k) {
      const Puppet::Part& part = puppet_.parts[k];
      tables_.parts[k].target = add_shape(own_[k], part.target, k, false);
      tables_.parts[k].source = add_shape(theirs_[k], part.source, k, true);
      for (Index other = 0; other < own_.size(); ++other) add_pair(k, other);
    }
    if (!wishes_.floor && tables_.pairs.empty()) return {};
    number_unknowns();
    return std::move(compiled_);
  }

 private:
  [[nodiscard]] bool has_arms() const {
    return std::ranges::any_of(puppet_.parts, is_arm, &Puppet::Part::organ);
  }
  /// The first hinge of the limb that a part is on; 1 for the trunk.
  [[nodiscard]] Index limb_of(Index part) const {
    Index hinge = puppet_.parts[part].hinge;
    while (hinge > 1 && puppet_.hinges[hinge].parent > 1) hinge = puppet_.hinges[hinge].parent;
    return hinge;
  }

  [[nodiscard]] bool needs_balls(bool is_source) const { return wishes_.body && (!is_source || has_arms()); }

  /// A belly is often skinned to the thighs, so neither is whole without the other.
  void fill_trunk(bool is_source) {
    if (!needs_balls(is_source)) return;
    std::vector<Filling> parts;
    std::vector<Index> vertices;
    for (std::size_t k = 0; k < own_.size(); ++k) {
      const Puppet::Part& part = puppet_.parts[k];
      if (!is_trunk_or_leg(part.organ)) continue;
      parts.push_back({is_source ? &part.source : &part.target, packing_of(part.organ, is_source),
                       &(is_source ? theirs_ : own_)[k].balls});
      std::ranges::copy(parts.back().flesh->vertices, std::back_inserter(vertices));
    }
    const std::vector<Vec3>& points = is_source ? puppet_.source : puppet_.target;
    fill(points, parts, Box(points, vertices, {}));
  }

  void fit(std::size_t k, bool is_source) {
    const Puppet::Part& part = puppet_.parts[k];
    const Flesh& flesh = is_source ? part.source : part.target;
    const std::vector<Vec3>& points = is_source ? puppet_.source : puppet_.target;
    Fitted& fitted = is_source ? theirs_[k] : own_[k];
    if (wishes_.floor) {
      std::vector<Index> all = flesh.vertices;
      if (!is_source) all.insert(all.end(), flesh.carried.begin(), flesh.carried.end());
      fitted.probes = outermost(points, all, is_source && part.organ != Organ::kFoot ? kRough : kExact);
    }
    if (!needs_balls(is_source) || is_trunk_or_leg(part.organ) || (is_source && part.organ == Organ::kTail)) {
      return;
    }
    fill(points, std::array{Filling{&flesh, packing_of(part.organ, is_source), &fitted.balls}}, fitted.box);
    if (!is_source && part.hinge > 1 && (part.organ == Organ::kUpperArm || part.organ == Organ::kForearm)) {
      const Vec3 pivot = puppet_.hinges[part.hinge].pivot.place;
      std::erase_if(fitted.balls, [&](const Ball& ball) {
        return norm(cross(ball.centre.place - pivot, normalized(part.axis))) > kSleeve;
      });
    }
    if (part.organ != Organ::kUpperArm) return;
    // The half at the shoulder is in the trunk whatever the arm does.
    std::erase_if(fitted.balls, [&](const Ball& ball) {
      return dot(ball.centre.place - fitted.box.centre, part.axis) < 0;
    });
  }

  Index add_point(bool is_source, const Spot& spot, Index part = kNoIndex, double radius = 0) {
    std::vector<Compiled::Point>& points = is_source ? compiled_.source : compiled_.target;
    points.push_back({spot, part});
    (is_source ? tables_.source_radii : tables_.target_radii).push_back(static_cast<float>(radius));
    return static_cast<Index>(points.size() - 1);
  }

  void add_soles() {
    for (Index k = 0; k < own_.size(); ++k) {
      const Puppet::Part& part = puppet_.parts[k];
      // Where a hand belongs on the floor shows only in the frames around.
      const bool is_planted = part.organ == Organ::kFoot || (part.organ == Organ::kHand && wishes_.has_cues);
      if (!is_planted || part.source.vertices.empty() || part.target.vertices.empty()) continue;
      tables_.parts[k].sole = tables_.soles++;
      const auto from = round_sole(puppet_.source, part.source.vertices, theirs_[k].box);
      const auto to = round_sole(puppet_.target, part.target.vertices, own_[k].box);
      for (std::size_t i = 0; i < from.size(); ++i) {
        add_point(true, {puppet_.source[from[i]], from[i]}, k);
        add_point(false, {puppet_.target[to[i]], to[i]}, k);
        const Vec3 apart = puppet_.target[to[i]] - puppet_.travel * puppet_.source[from[i]];
        tables_.apart.push_back({static_cast<float>(apart.x), static_cast<float>(apart.z)});
      }
    }
  }

  void add_hinges() {
    using Freedom = ContactTables::Freedom;
    constexpr float kAnywhere = 1e3F;
    for (const auto& [parent, organ, pivot, length, bend, shifts] : puppet_.hinges) {
      const Nature nature = nature_of(organ);
      const auto stiffness =
          static_cast<float>(nature.stiffness * length * length * (wishes_.has_cues ? 1 : kLoneStiffness));
      ContactTables::Hinge hinge{parent,
                                 bend ? Freedom::kBend : Freedom::kTurn,
                                 add_point(false, pivot),
                                 {stiffness, parent == 0 ? kStiffHeading : stiffness, stiffness},
                                 static_cast<float>(2 * std::tan(nature.reach * kDegree / 2))};
      for (std::size_t k = 0; bend && k < bend->size(); ++k) add_point(false, (*bend)[k]);
      if (parent == kNoIndex) {
        const float along = wishes_.has_cues ? kStiffShift : kYieldingShift;
        hinge = {parent, Freedom::kShift, hinge.point, {along, kFreeShift, along}, kAnywhere};
      } else if (shifts) {
        hinge = {parent,
                 Freedom::kShift,
                 hinge.point,
                 {kStretch, kStretch, kStretch},
                 static_cast<float>(length / 2)};
      }
      tables_.hinges.push_back(hinge);
    }
  }

  /// The source's part is taken to be so much higher, which leaves the rest pose alone. On a rig that only
  /// evens out the soles, since one that is stored in mid-stride has a foot to put down.
  [[nodiscard]] double unevenness(Index part) const {
    constexpr double kMost = 0.005;
    if (own_[part].probes.empty() || theirs_[part].probes.empty()) return 0;
    const double level = puppet_.source[theirs_[part].probes[0]].y;
    const double rise = puppet_.target[own_[part].probes[0]].y / puppet_.travel - level;
    const bool is_evened = wishes_.has_cues
                               ? puppet_.parts[part].organ == Organ::kFoot && std::abs(rise) < kMost
                               : level < tables_.parts[part].holds[1];
    return is_evened ? rise : 0;
  }

  ContactTables::Shape add_shape(const Fitted& fitted, const Flesh& flesh, Index part, bool is_source) {
    const std::vector<Vec3>& points = is_source ? puppet_.source : puppet_.target;
    const auto next = [&] {
      return static_cast<Index>((is_source ? compiled_.source : compiled_.target).size());
    };
    const auto& [axes, centre, half] = fitted.box;
    ContactTables::Shape shape{next()};
    for (const Vec3& way : {Vec3{}, half.x * axes.x, half.y * axes.y, half.z * axes.z}) {
      add_point(is_source, {centre + way, flesh.anchor}, part);
    }
    shape.balls[0] = next();
    for (const auto& [spot, radius] : fitted.balls) add_point(is_source, spot, part, radius);
    shape.balls[1] = shape.probes[0] = next();
    const Vec3 rise{0, is_source ? unevenness(part) : 0, 0};
    for (const Index v : fitted.probes) add_point(is_source, {points[v] + rise, v}, part);
    shape.probes[1] = next();
    return shape;
  }

  [[nodiscard]] double gap_at_rest(Index a, Index b) const {
    double gap = Bounds::kFar;
    for (const Ball& p : own_[a].balls) {
      for (const Ball& q : own_[b].balls) {
        gap = std::min(gap, norm(p.centre.place - q.centre.place) - p.radius - q.radius);
      }
    }
    return gap;
  }

  /// An arm yields to all else, a tail to the trunk and the legs, and a person's feet to each other.
  void add_pair(Index a, Index b) {
    const Organ limb = puppet_.parts[a].organ;
    const Organ other = puppet_.parts[b].organ;
    if (own_[a].balls.empty() || own_[b].balls.empty() || limb_of(a) == limb_of(b) || limb_of(a) == 1) return;
    ContactTables::Pair pair{a, b, 1};
    pair.may_touch = limb == Organ::kHand && !theirs_[a].balls.empty() && !theirs_[b].balls.empty();
    if (is_arm(limb) && is_arm(other)) {
      if (std::pair(limb, a) < std::pair(other, b) || limb == Organ::kUpperArm) return;
      pair.do_both_yield = other != Organ::kUpperArm;
    } else if (is_arm(limb)) {
      if (other == Organ::kTail || (limb == Organ::kUpperArm && other != Organ::kHead)) return;
      if (limb == Organ::kUpperArm) {
        pair.give = static_cast<float>(kSquash * std::ranges::max(own_[a].balls, {}, &Ball::radius).radius);
      }
    } else {
      const bool is_tail = limb == Organ::kTail && puppet_.parts[a].hinge != limb_of(a) &&
                           (other == Organ::kTrunk || other == Organ::kLeg);
      pair.do_both_yield = limb == Organ::kFoot && other == Organ::kFoot && a > b && has_arms();
      if (!is_tail && !pair.do_both_yield) return;
      pair.weight = kLightWeight;
      pair.give = static_cast<float>(2 * kCoarse);
    }
    pair.do_both_yield = pair.do_both_yield && limb_of(b) != 1;
    pair.give += static_cast<float>(std::max(-gap_at_rest(a, b), 0.0));
    tables_.pairs.push_back(pair);
  }

  /// Limbs that yield to one another are put on one way up, each at the end of the one before.
  void number_unknowns() {
    std::vector<Index> above(tables_.hinges.size());
    std::ranges::transform(tables_.hinges, above.begin(), &ContactTables::Hinge::parent);
    for (const bool arms : {false, true}) {
      std::set<Index> limbs;
      for (const ContactTables::Pair& pair : tables_.pairs) {
        if (pair.do_both_yield && is_arm(puppet_.parts[pair.limb].organ) == arms) {
          limbs.insert({limb_of(pair.limb), limb_of(pair.other)});
        }
      }
      Index end = 1;
      for (const Index limb : limbs) {
        above[limb] = std::exchange(end, limb);
        while (end + 1 < above.size() && tables_.hinges[end + 1].parent == end) ++end;
      }
    }
    Index entries = 0;
    for (Index u = 0; u < 3 * above.size(); ++u) {
      const Index up = u % 3 > 0 ? u - 1 : u == 0 ? kNoIndex : 3 * above[u / 3] + 2;
      const Index depth = up == kNoIndex ? 0 : tables_.unknowns[up].depth + 1;
      tables_.unknowns.push_back({up, depth, entries});
      entries += depth + 1;
    }
  }

  const Puppet& puppet_;
  Wishes wishes_;
  std::vector<Fitted> own_;
  std::vector<Fitted> theirs_;
  Compiled compiled_;
  ContactTables& tables_ = compiled_.tables;
};

}  // namespace

Compiled compile(const Puppet& puppet, const Wishes& wishes) { return Compiler(puppet, wishes).finish(); }

double operations_of(const ContactTables& tables) {
  // Most pairs are too far apart to be measured in full.
  constexpr double kForEachBallPair = 2;
  constexpr double kForEachPoint = 10;
  double count = kForEachPoint * static_cast<double>(tables.target_radii.size());
  for (const ContactTables::Pair& pair : tables.pairs) {
    const auto balls = [&](Index part) {
      return tables.parts[part].target.balls[1] - tables.parts[part].target.balls[0];
    };
    count += kForEachBallPair * balls(pair.limb) * balls(pair.other);
  }
  for (const ContactTables::Unknown& unknown : tables.unknowns) count += 4.0 * unknown.depth * unknown.depth;
  return kernels::contact::kRounds * count;
}

}  // namespace pliant::contact
