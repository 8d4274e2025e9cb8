// Section 2 of "Darwin's Lake": ribs, spine and deformation spaces from a triangulated outline.
//
// A triangle on the spine is a junction if a real limb leaves it, and otherwise a sleeve whose rib runs from
// one corner to the middle of the outline opposite. Only some ribs are kept, so that parts get sensible
// proportions.

#include "creature/skeleton.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "creature/chords.hpp"

namespace pliant::creature {
namespace {

/// A branch is a limb if it sticks out this far beyond a half circle on its chord.
constexpr double kLeastLimb = 0.04;
/// The least distance between ribs, and the most ribs along the spine.
constexpr double kRibSpacing = 0.055;
constexpr double kMostRibs = 28;
/// Each joint passes its parent's motion on a little larger, so a long chain of them would whip about.
constexpr double kBonesInSpine = 5.5;
constexpr double kShortestBone = 0.06;
constexpr double kHeadLength = 0.2;
constexpr double kTipLength = 0.11;

/// One triangle of a way through the outline.
struct Station {
  Chord in;
  Chord on;
  Chord aside;
  bool junction;
  /// A sleeve's.
  Rib rib;
};

class Builder {
 public:
  Builder(MedialAxis& skeleton, double thickness)
      : skeleton_(skeleton), chords_(skeleton.outline, skeleton.triangles), thickness_(thickness) {}

  void run(const std::optional<Vec3>& head) {
    const std::vector<Station> spine = stations(head_end(head).reversed(), false);
    double length = 0;
    for (const Station& station : spine) {
      length += norm(chords_.middle(station.on) - chords_.middle(station.in));
    }
    spacing_ = std::max(kRibSpacing, length / kMostRibs);
    bone_ = std::max(2 * kShortestBone, length / kBonesInSpine);

    // The head ends at the first rib with enough behind it, or at the first junction.
    auto neck = std::find_if(spine.begin(), spine.end(), [&](const Station& s) {
      return s.junction || is_deep(s.rib, s.on.reversed(), PartRole::kHead);
    });
    if (neck == spine.end()) {
      neck = std::max_element(spine.begin(), spine.end(), [](const Station& a, const Station& b) {
        return a.rib.length() < b.rib.length();
      });
    }
    const Index base = add_rib(neck->junction ? across(neck->in) : neck->rib);
    const Vec3 snout = add_tip(base, (neck->junction ? neck->in : neck->on).reversed(), PartRole::kHead);
    skeleton_.joints = {skeleton_.ribs[base].middle()};
    skeleton_.parents = {0};
    attach(0);
    grow({neck, spine.end()}, base, neck->in, PartRole::kTail);

    // It swims along the line from its middle to its snout.
    Vec3 middle;
    for (const Vec3& p : skeleton_.outline) middle += p / static_cast<double>(skeleton_.outline.size());
    skeleton_.forward = norm(snout - middle) > 1e-6 ? normalized(snout - middle) : Vec3{1, 0, 0};
  }

 private:
  [[nodiscard]] Rib across(Chord chord) const {
    return {skeleton_.outline[chord.to], skeleton_.outline[chord.from]};
  }

  [[nodiscard]] Chord head_end(const std::optional<Vec3>& direction) const {
    const auto count = static_cast<Index>(skeleton_.outline.size());
    if (direction) {
      Index best = 0;
      for (Index i = 1; i < count; ++i) {
        best = dot(skeleton_.outline[i] - skeleton_.outline[best], *direction) > 0 ? i : best;
      }
      return {best, (best + 1) % count};
    }
    const Chord one = chords_.end_of({1, 0});
    const Chord other = chords_.end_of(one.reversed());
    const double half = norm(chords_.middle(one) - chords_.middle(other)) / 2;
    const auto bulk = [&](Chord end) {
      Chord chord = end.reversed();
      for (const Vec3 start = chords_.middle(end);
           norm(chords_.middle(chord) - start) < half && !chords_.is_external(chords_.beyond(chord).first);) {
        chord = chords_.beyond(chord).first;
      }
      return chords_.area_beyond(chord.reversed());
    };
    return bulk(one) > bulk(other) ? one : other;
  }

  [[nodiscard]] bool is_limb(Chord chord) const {
    const auto distance = [middle = chords_.middle(chord)](const Vec3& p) { return norm(p - middle); };
    return distance(chords_.furthest(chord, distance)) > chords_.length(chord) / 2 + kLeastLimb;
  }

  [[nodiscard]] std::vector<Station> stations(Chord chord, bool rooted) const {
    std::vector<Station> way;
    while (!chords_.is_external(chord)) {
      const auto [on, aside] = chords_.beyond(chord);
      Rib rib = across(chord);
      (on.from == chord.from ? rib.left : rib.right) = chords_.arc_middle(aside);
      way.push_back(
          {chord, on, aside, is_limb(aside) && is_limb(on) && (rooted || is_limb(chord.reversed())), rib});
      chord = on;
    }
    return way;
  }

  /// The unit vector across a rib, towards the end at which a part of this role lies.
  static Vec3 outwards(const Rib& rib, PartRole role) {
    return (role == PartRole::kHead ? -1 : 1) * cross(normalized(rib.left - rib.right), {0, 0, 1});
  }

  /// The point of the arc that is furthest beyond the rib; or, of those nearly as far, the most central.
  [[nodiscard]] Vec3 tip_of(const Rib& rib, Chord arc, PartRole role) const {
    return chords_.furthest(arc, [&, out = outwards(rib, role)](const Vec3& p) {
      return dot(p - rib.middle(), out) - 0.15 * norm(cross(p - rib.middle(), out));
    });
  }

  /// Whether the arc beyond a rib is long enough for a head, tail or fin.
  [[nodiscard]] bool is_deep(const Rib& rib, Chord arc, PartRole role) const {
    const double wanted = role == PartRole::kHead ? kHeadLength : kTipLength;
    return dot(tip_of(rib, arc, role) - rib.middle(), outwards(rib, role)) >=
           std::max({0.4 * rib.length(), std::min(wanted, 1.6 * rib.length()), 0.04});
  }

  Index add_rib(Rib rib) {
    rib.height = thickness_ * rib.length() / 2;
    skeleton_.ribs.push_back(rib);
    return static_cast<Index>(skeleton_.ribs.size() - 1);
  }

  /// A terminal space, whose far plane is its rib moved to the tip.
  Vec3 add_tip(Index base, Chord arc, PartRole role) {
    const Rib rib = skeleton_.ribs[base];
    const Vec3 tip = tip_of(rib, arc, role);
    skeleton_.segments.push_back(
        {role,
         {base, add_rib({rib.left + tip - rib.middle(), rib.right + tip - rib.middle()})},
         role == PartRole::kHead});
    return tip;
  }

  /// Gives the ribs that have no joint yet to this one, at the end of the bone that they lie along.
  void attach(Index joint) {
    for (Rib& rib : skeleton_.ribs) rib.joint = rib.joint == kNoIndex ? joint : rib.joint;
  }

  /// A new joint there if that is at least `least` from its parent; else the parent.
  Index joint_at(const Vec3& place, Index parent, double least) {
    if (norm(place - skeleton_.joints[parent]) < least) return parent;
    skeleton_.joints.push_back(place);
    skeleton_.parents.push_back(parent);
    attach(static_cast<Index>(skeleton_.joints.size() - 1));
    return skeleton_.ribs.back().joint;
  }

  [[nodiscard]] static double apart(const Rib& a, const Rib& b) {
    return std::max(norm(a.left - b.left), norm(a.right - b.right));
  }

  Index add_sleeve(Index from, const Rib& to) {
    const Index rib = add_rib(to);
    skeleton_.segments.push_back({PartRole::kBody, {from, rib}});
    return rib;
  }

  /// Three spaces around the triangle's centre, all on one joint. Returns the rib on which the way goes on.
  Index add_junction(const Station& station, Index last, Index& joint) {
    const bool adjoining = apart(skeleton_.ribs[last], across(station.in)) == 0;
    const Index in = adjoining ? last : add_sleeve(last, across(station.in));
    const std::array ribs{in, add_rib(across(station.on)), add_rib(across(station.aside))};
    Vec3 centre;
    double perimeter = 0;
    double shortest = 1e9;
    for (const Index rib : ribs) {
      centre += skeleton_.ribs[rib].length() * skeleton_.ribs[rib].middle();
      perimeter += skeleton_.ribs[rib].length();
      shortest = std::min(shortest, skeleton_.ribs[rib].length());
    }
    centre = centre / perimeter;
    const Index hub = add_rib({centre, centre});
    skeleton_.ribs[hub].height = thickness_ * (perimeter - shortest) / 4;
    for (const Index rib : ribs) skeleton_.segments.push_back({PartRole::kJunction, {rib, hub}, rib != in});
    if (!adjoining) joint = joint_at(centre, joint, 0.7 * bone_);
    attach(joint);
    grow(stations(station.aside, true), ribs[2], station.aside, PartRole::kFin);
    return ribs[1];
  }

  /// Builds a way on from the rib `last`, beyond which lies `arc`, to its tip.
  void grow(std::span<const Station> way, Index last, Chord arc, PartRole tip) {
    Index joint = skeleton_.ribs[last].joint;
    // The way since the last joint, which in a coil is much longer than the straight line.
    double travelled = 0;
    const auto final = std::find_if(
        way.rbegin(), way.rend(), [&](const Station& s) { return s.junction || is_deep(s.rib, s.in, tip); });
    for (auto station = way.begin(); station != final.base(); ++station) {
      const Rib& previous = skeleton_.ribs[last];
      const auto next = std::find_if(station, final.base() - 1, [](const Station& s) { return s.junction; });
      const double moved = apart(previous, station->rib);
      const double growth = std::abs(std::log(station->rib.length() / previous.length()));
      const bool room = apart(station->rib, next->junction ? across(next->in) : next->rib) > spacing_ / 2;
      const Index parent = joint;
      if (station->junction) {
        last = add_junction(*station, last, joint);
      } else if (station == next ? moved > spacing_ / 4
                                 : room && moved > spacing_ * (growth > 0.3 ? 0.5 : 1)) {
        travelled += norm(station->rib.middle() - previous.middle());
        last = add_sleeve(last, station->rib);
        joint = joint_at(station->rib.middle(), joint, travelled < bone_ ? bone_ : kShortestBone);
      }
      travelled = joint == parent ? travelled : 0;
      arc = station->junction ? station->on : station->in;
    }
    attach(joint_at(add_tip(last, arc, tip), joint, std::max(kShortestBone, 0.4 * bone_)));
  }

  MedialAxis& skeleton_;
  Chords chords_;
  double thickness_;
  double spacing_ = 0;
  double bone_ = 0;
};

}  // namespace

MedialAxis find_skeleton(Line outline, const CreatureOptions& options) {
  MedialAxis skeleton;
  skeleton.outline = std::move(outline);
  skeleton.triangles = triangulate_ring(skeleton.outline);
  Builder(skeleton, options.thickness).run(options.head);
  return skeleton;
}

}  // namespace pliant::creature
