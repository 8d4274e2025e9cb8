// Cuts two rigs into the parts that contact works on. Hinges are at the target's own joints.

#include "retarget/contact.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/parallel.hpp"
#include "retarget/plan.hpp"

namespace pliant::retargeting {
namespace {

using contact::Organ;
using contact::Puppet;

/// The trunk is cut across into hips, waist and chest.
constexpr Index kSlices = 3;
/// More hinges in one limb would bend it no more smoothly.
constexpr std::size_t kMostHinges = 6;
/// A shorter limb, beside the longest, moves with what it grows from, as an ear does.
constexpr double kShortLimb = 0.3;
/// A creature's foot begins at the first joint that is within this share of the leg's height.
constexpr double kFoot = 0.25;

/// One character while it is cut up. Its pieces are known by their first joints.
class Carving {
 public:
  Carving(const Figure& its_figure, Skin its_skin, const Transforms& its_pose)
      : figure(its_figure), skin(std::move(its_skin)), pose(its_pose), vertex_count_(skin.points.size()) {
    const auto fore = std::ranges::find_if(figure.limbs, &LimbPair::is_fore);
    const auto chest = std::ranges::find(figure.spine, fore == figure.limbs.end() ? kNoIndex : fore->holder);
    const std::size_t size = figure.spine.size();
    const std::size_t next =
        chest == figure.spine.end() ? size * 2 / 3 + 1 : chest - figure.spine.begin() + 1;
    if (next < size) neck = std::span(figure.spine).subspan(next);
    top_ = fore != figure.limbs.end() ? fore->base : place(neck.empty() ? figure.spine.back() : neck[0]);
  }

  [[nodiscard]] Vec3 place(Index joint) const { return pose[joint].translation; }
  [[nodiscard]] Vec3 tip(Index joint) const {
    const Transform& reference = figure.body.pose[joint];
    return place(joint) +
           pose[joint].rotation(reference.rotation.inverse()(figure.body.tip(joint) - reference.translation));
  }
  [[nodiscard]] Vec3 placed(const Vec3& p) const { return (p - Vec3{0, skin.floor, 0}) / skin.height; }
  [[nodiscard]] Vec3 trunk() const { return top_ - figure.hips; }
  /// A point that goes with a joint.
  contact::Spot spot(const Vec3& at, Index joint) { return {placed(at), skin.add(at, joint)}; }

  [[nodiscard]] std::size_t foot_of(const Limb& leg) const {
    if (leg.hinges) return std::min(leg.hinges->end, leg.chain.size() - 1);
    const double hip = place(leg.chain[leg.girdle]).y - skin.floor;
    std::size_t k = leg.girdle;
    while (k + 1 < leg.chain.size() && place(leg.chain[k]).y - skin.floor > kFoot * hip) ++k;
    return k;
  }

  /// What is below a joint is a piece, up to the next such. It is named before any is taken. False if it is
  /// one already.
  bool cut_at(Index joint, Organ organ) { return pieces_.emplace(joint, Piece{organ}).second; }
  void share_out_vertices();
  [[nodiscard]] contact::Flesh piece(Index joint) const {
    return joint == kNoIndex ? contact::Flesh{} : pieces_.at(joint).flesh;
  }
  [[nodiscard]] contact::Flesh slice(Index k) const { return slices_[k]; }

  const Figure& figure;
  Skin skin;
  const Transforms& pose;
  /// The spine from beyond the shoulders on.
  std::span<const Index> neck;

 private:
  struct Piece {
    Organ organ;
    contact::Flesh flesh{};
  };

  void add_anchors();

  std::size_t vertex_count_;
  Vec3 top_;
  std::map<Index, Piece> pieces_;
  std::array<contact::Flesh, kSlices> slices_;
};

void Carving::share_out_vertices() {
  std::vector<Index> joints;
  std::ranges::copy(std::views::keys(pieces_), std::back_inserter(joints));
  const std::vector<Index> firsts = skin.owners_among(figure.body, joints);
  // The hem of a gown would stand on the floor whenever its wearer stoops.
  const double hem =
      is_person(figure) ? std::lerp(skin.floor, figure.hips.y, 0.35) : skin.floor - skin.height;
  std::vector<contact::Flesh*> owners(vertex_count_);
  for (Index v = 0; v < vertex_count_; ++v) {
    if (skin.kinds[v] == Skin::Kind::kLoose) continue;
    Piece* const piece = firsts[v] == kNoIndex ? nullptr : &pieces_.at(firsts[v]);
    if (piece != nullptr && skin.kinds[v] == Skin::Kind::kHeld) {
      piece->flesh.carried.push_back(v);
      continue;
    }
    const bool is_high = piece == nullptr || (piece->organ == Organ::kLeg &&
                                              place(firsts[v]).y > std::lerp(hem, figure.hips.y, 0.7));
    if (is_high && skin.points[v].y < hem) continue;
    const double along = dot(skin.points[v] - figure.hips, trunk()) / (dot(trunk(), trunk()) + 1e-300);
    owners[v] = piece != nullptr
                    ? &piece->flesh
                    : &slices_[static_cast<Index>(std::clamp(kSlices * along, 0.0, kSlices - 1.0))];
    owners[v]->vertices.push_back(v);
  }
  for (const Triangle& t : skin.triangles) {
    contact::Flesh* const owner = owners[t[1]] == owners[t[2]] ? owners[t[1]] : owners[t[0]];
    if (owner != nullptr && (owner == owners[t[1]] || owner == owners[t[2]])) owner->triangles.push_back(t);
  }
  for (const auto& [centre, radius] : skin.balls) {
    if (owners[centre.vertex] == nullptr) continue;
    owners[centre.vertex]->balls.push_back({{placed(centre.place), centre.vertex}, radius / skin.height});
  }
  add_anchors();
}

void Carving::add_anchors() {
  for (auto& [joint, piece] : pieces_) {
    const Index firm = piece.organ == Organ::kHead ? figure.spine.back() : joint;
    piece.flesh.anchor = skin.add(place(firm), firm);
  }
  for (Index k = 0; k < kSlices; ++k) {
    const Vec3 middle = figure.hips + (k + 0.25) / kSlices * trunk();
    const Index joint = std::ranges::min(figure.spine, {}, [&](Index j) { return norm(place(j) - middle); });
    slices_[k].anchor = skin.add(place(joint), joint);
  }
}

/// The few joints that matter most to a spot.
std::vector<Skin::Hold> holds_of(const contact::Spot& spot, const Skin& skin) {
  constexpr std::size_t kMostAround = 4;
  std::map<Index, double> sums;
  for (const Index v : spot.around.empty() ? std::span(&spot.vertex, 1) : spot.around) {
    for (const auto& [joint, weight] : skin.holds_of(v)) sums[joint] += weight;
  }
  std::vector<Skin::Hold> holds;
  holds.reserve(sums.size());
  for (const auto& [joint, weight] : sums) holds.push_back({joint, weight});
  std::ranges::sort(holds, {}, [](const Skin::Hold& hold) { return std::pair(-hold.weight, hold.joint); });
  if (!spot.around.empty()) holds.resize(std::min(holds.size(), kMostAround));
  double total = 0;
  for (const Skin::Hold& hold : holds) total += hold.weight;
  for (Skin::Hold& hold : holds) hold.weight /= total;
  return holds;
}

class PuppetMaker {
 public:
  PuppetMaker(Carving& source, Carving& target, const Plan& plan)
      : puppet(target.spot(target.figure.hips, target.figure.pelvis())),
        source_(source),
        target_(target),
        plan_(plan) {}

  void add_limbs(const Pairing& pairing) {
    const bool are_people = is_person(source_.figure) && is_person(target_.figure);
    for (std::size_t k = 0; k < target_.figure.limbs.size(); ++k) {
      const LimbPair& pair = target_.figure.limbs[k];
      const LimbPair* const theirs =
          pairing.limbs[k] == kNoIndex ? nullptr : &source_.figure.limbs[pairing.limbs[k]];
      for (const int side : {0, 1}) {
        const Limb& limb = pair.sides[side];
        const Limb* const other = theirs == nullptr ? nullptr : &theirs->sides[side];
        if (is_person(target_.figure) && (pair.is_fore || pair.is_hind)) {
          add_hinged(limb, pair.is_fore, other, are_people, theirs != nullptr && theirs->stands);
        } else if (pair.stands) {
          add_leg(limb, theirs != nullptr && theirs->stands ? other : nullptr);
        } else if (pair.length > kShortLimb && !target_.figure.body.meanings[limb.chain[0]].is_extra()) {
          add_chain(std::span(limb.chain).subspan(limb.girdle), Organ::kTail);
        }
      }
    }
    add_chain(target_.figure.tail, Organ::kTail);
    if (target_.neck.empty()) return;
    // A person nods at the base of the neck, and a long neck bends all along.
    add_chain(target_.figure.is_upright ? target_.neck.first(1) : target_.neck, Organ::kHead);
    if (!source_.neck.empty()) cuts_.back().theirs = source_.neck[0];
  }

  void add_parts() {
    for (const auto& [own, theirs, organ, hinge, axis] : cuts_) {
      target_.cut_at(own, organ);
      if (theirs != kNoIndex) source_.cut_at(theirs, organ);
    }
    // A tail that sweeps the floor does not sit the trunk down. It shows only how low the floor can be.
    std::vector<Index> unmatched;
    const auto cut_off = [&](Index joint) {
      if (source_.cut_at(joint, Organ::kTail)) unmatched.push_back(joint);
    };
    if (!source_.figure.tail.empty()) cut_off(source_.figure.tail[0]);
    for (const LimbPair& pair : source_.figure.limbs) {
      for (const Limb& limb : pair.sides) {
        if (pair.length > kShortLimb && !(is_person(source_.figure) && is_person(target_.figure))) {
          cut_off(limb.chain[limb.girdle]);
        }
      }
    }
    side_by_side([&] { source_.share_out_vertices(); }, [&] { target_.share_out_vertices(); });
    for (Index k = 0; k < kSlices; ++k) {
      puppet.parts.push_back({Organ::kTrunk, 1, target_.trunk(), target_.slice(k), source_.slice(k)});
    }
    for (const auto& [own, theirs, organ, hinge, axis] : cuts_) {
      Puppet::Part& part = puppet.parts.emplace_back(
          Puppet::Part{organ, hinge, axis, target_.piece(own), source_.piece(theirs)});
      if (theirs == kNoIndex) part.source.anchor = source_.slice(0).anchor;
    }
    for (const Index joint : unmatched) {
      puppet.parts.push_back(
          {Organ::kTail, 1, {}, {.anchor = target_.slice(0).anchor}, source_.piece(joint)});
    }
  }

  Puppet puppet;
  std::map<Index, Index> hinge_at;

 private:
  struct Cut {
    Index own;
    Index theirs;
    Organ organ;
    Index hinge;
    Vec3 axis;
  };

  /// A joint that the user keeps gets no hinge, and its piece rides on the one before.
  void add_hinge(Index joint, Organ organ, Index first, Index& hinge) {
    if (plan_.drives[joint].is_kept) return;
    const double length = std::max(target_.figure.body.reach(first) / target_.skin.height, 0.1);
    puppet.hinges.push_back({hinge, organ, target_.spot(target_.place(joint), joint), length});
    hinge_at[joint] = hinge = static_cast<Index>(puppet.hinges.size() - 1);
  }

  void add_piece(Index joint, const Vec3& end, Organ organ, Index first, Index& hinge) {
    add_hinge(joint, organ, first, hinge);
    cuts_.push_back({joint, kNoIndex, organ, hinge, end - target_.place(joint)});
  }

  /// Returns the last hinge.
  Index add_chain(std::span<const Index> chain, Organ organ) {
    const std::size_t stride = (chain.size() + kMostHinges - 1) / kMostHinges;
    Index hinge = 1;
    for (std::size_t k = 0; k < chain.size(); k += stride) {
      add_piece(chain[k],
                k + stride < chain.size() ? target_.place(chain[k + stride]) : target_.tip(chain.back()),
                organ, chain[0], hinge);
    }
    return hinge;
  }

  void add_leg(const Limb& leg, const Limb* theirs) {
    const std::size_t foot = target_.foot_of(leg);
    Index hinge = add_chain(std::span(leg.chain).subspan(leg.girdle, foot - leg.girdle), Organ::kLeg);
    add_piece(leg.chain[foot], target_.tip(leg.chain.back()), Organ::kFoot, leg.chain[leg.girdle], hinge);
    if (theirs != nullptr) cuts_.back().theirs = theirs->chain[source_.foot_of(*theirs)];
  }

  void add_hinged(const Limb& limb, bool is_arm, const Limb* theirs, bool are_people, bool stands) {
    const auto joints_of = [](const Limb& own) {
      std::vector<Index> joints;
      const auto [upper, lower, end] = own.hinges.value();
      for (const std::size_t k : {upper, lower, end}) {
        if (k < own.chain.size()) joints.push_back(own.chain[k]);
      }
      return joints;
    };
    const std::vector<Index> joints = joints_of(limb);
    const std::vector<Index> others =
        are_people && theirs != nullptr && theirs->hinges ? joints_of(*theirs) : std::vector<Index>();
    const std::array organs = is_arm ? std::array{Organ::kUpperArm, Organ::kForearm, Organ::kHand}
                                     : std::array{Organ::kLeg, Organ::kLeg, Organ::kFoot};
    Index hinge = 1;
    if (const std::size_t upper = limb.hinges.value().upper; is_arm && upper > 0) {
      add_hinge(limb.chain[upper - 1], Organ::kCollar, joints[0], hinge);
    }
    for (std::size_t k = 0; k < joints.size(); ++k) {
      const bool is_last = k + 1 == joints.size();
      const Vec3 end = is_last ? target_.tip(limb.chain.back()) : target_.place(joints[k + 1]);
      add_piece(joints[k], end, is_last && !is_arm ? Organ::kFoot : organs[k], joints[0], hinge);
      if (k < others.size()) cuts_.back().theirs = others[k];
      // Without a wrist, the forearm does the touching.
      if (is_arm && is_last && k + 1 < others.size()) {
        cuts_.back().organ = Organ::kHand;
        cuts_.back().theirs = others.back();
      }
      if (k == 2) cuts_.back().axis = target_.place(joints[2]) - target_.place(joints[1]);
      if (k != 1 || !hinge_at.contains(joints[1])) continue;
      // An elbow bends forwards, and a knee backwards.
      const Vec3 upper = target_.place(joints[1]) - target_.place(joints[0]);
      const Vec3 axis = cross(upper, {0, 0, is_arm ? 1.0 : -1.0});
      puppet.hinges.back().bend = {{target_.spot(target_.place(joints[0]), joints[0]),
                                    target_.spot(end, joints[1]),
                                    target_.spot(target_.place(joints[1]) + axis, joints[0])}};
    }
    if (!is_arm && stands) cuts_.back().theirs = theirs->chain[source_.foot_of(*theirs)];
  }

  Carving& source_;
  Carving& target_;
  const Plan& plan_;
  std::vector<Cut> cuts_;
};

}  // namespace

RigContact::RigContact(const Asset& source, const Asset& target, const Plan& plan, const Pairing& pairing,
                       contact::Wishes wishes) {
  wishes.floor = wishes.floor && plan.source.height > 0 && plan.target.height > 0;
  wishes.body = wishes.body && (plan.target.height > 0 || is_person(plan.target));
  if ((!wishes.floor && !wishes.body) || !plan.drives[plan.target.pelvis()].link) return;
  std::array<std::optional<Carving>, 2> carvings;
  side_by_side([&] { carvings[0].emplace(plan.source, Skin(source, plan.source), plan.source.body.pose); },
               [&] {
                 Skin skin(target, plan.target);
                 skin.pose(plan.target.body.pose, plan.pose);
                 carvings[1].emplace(plan.target, std::move(skin), plan.pose);
               });
  const std::array<Carving*, 2> both{&carvings[0].value(), &carvings[1].value()};
  if (!(both[0]->skin.height > 0 && both[1]->skin.height > 0)) return;
  PuppetMaker maker(*both[0], *both[1], plan);
  maker.add_limbs(pairing);
  maker.add_parts();
  Puppet& puppet = maker.puppet;
  for (const int side : {0, 1}) {
    const Carving& carving = *both[side];
    for (const Vec3& p : carving.skin.points) {
      (side == 0 ? puppet.source : puppet.target).push_back(carving.placed(p));
    }
    heights[side] = carving.skin.height;
    floors[side] = carving.figure.origin.y - carving.figure.hips.y + carving.skin.floor;
  }
  puppet.travel = plan.scale * heights[0] / heights[1];
  contact::Compiled compiled = compile(puppet, wishes);
  tables = std::move(compiled.tables);
  if (tables.empty()) return;
  for (const int side : {0, 1}) {
    const Skin& skin = both[side]->skin;
    for (const auto& [spot, part] : side == 0 ? compiled.source : compiled.target) {
      points[side].push_back({skin.height * spot.place + Vec3{0, skin.floor, 0}, holds_of(spot, skin)});
    }
  }
  const Body& body = plan.target.body;
  hinge_of.assign(body.parents.size(), kNoIndex);
  for (const Index j : body.order) {
    const auto own = maker.hinge_at.find(j);
    hinge_of[j] = own != maker.hinge_at.end() ? own->second : j == body.top() ? 1 : hinge_of[body.parents[j]];
    if (own != maker.hinge_at.end()) pivots.push_back(j);
  }
}

}  // namespace pliant::retargeting
