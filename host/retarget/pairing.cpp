// Limbs are paired first, by where they leave the body and what they do. The spine then lies between their
// holders, and whatever is left goes by its name.

#include "retarget/pairing.hpp"

#include <algorithm>
#include <map>

#include "retarget/spine.hpp"
#include "rig/joints.hpp"
#include "rig/name_match.hpp"

namespace pliant::retargeting {
namespace {

using Chain = std::span<const Index>;

double likeness(const Figure& source, const LimbPair& theirs, const Figure& target, const LimbPair& own) {
  const bool stand = theirs.stands && own.stands;
  // From 0 to 1: among the legs, or from the hips to the head.
  const auto along = [stand](const Figure& figure, const LimbPair& pair) {
    if (!stand) {
      return std::clamp(share_along(pair.base, figure.hips, figure.body.place(figure.spine.back())), -1.0,
                        1.0);
    }
    const auto behind = std::ranges::count_if(
        figure.limbs, [&](const LimbPair& other) { return other.stands && other.front < pair.front; });
    return static_cast<double>(behind) /
           std::max(1.0, static_cast<double>(std::ranges::count_if(figure.limbs, &LimbPair::stands) - 1));
  };
  const bool is_upright = source.is_upright || target.is_upright;
  const bool play_one_part = (theirs.is_hind && own.is_hind) ||
                             (theirs.is_fore && own.is_fore && (theirs.stands == own.stands || is_upright));
  return 1 + std::min(theirs.length, own.length) - 0.5 * std::abs(theirs.length - own.length) -
         1.2 * std::abs(along(source, theirs) - along(target, own)) -
         (theirs.stands != own.stands ? 0.8 : 0) + (play_one_part ? 1.5 : 0);
}

/// Hair, a skirt, ears and feelers come in pairs too.
bool is_limb(const Figure& figure, const LimbPair& pair) {
  if (pair.stands || pair.is_fore) return true;
  const bool is_on_head = figure.spine.size() > 1 && pair.holder == figure.spine.back();
  return !is_on_head && pair.length > (figure.is_upright ? 0.9 : 0.4);
}

std::vector<Index> pair_limbs(const Figure& source, const Figure& target) {
  std::vector<std::tuple<double, Index, Index>> offers;
  for (Index t = 0; t < target.limbs.size(); ++t) {
    for (Index s = 0; s < source.limbs.size(); ++s) {
      if (!is_limb(source, source.limbs[s]) || !is_limb(target, target.limbs[t])) continue;
      offers.emplace_back(-likeness(source, source.limbs[s], target, target.limbs[t]), t, s);
    }
  }
  std::ranges::sort(offers);
  std::vector<Index> partners(target.limbs.size(), kNoIndex);
  for (const auto& [unlike, t, s] : offers) {
    if (unlike < -0.3 && partners[t] == kNoIndex && std::ranges::count(partners, s) == 0) partners[t] = s;
  }
  // Legs that are left over walk as their nearest like does.
  for (const auto& [unlike, t, s] : offers) {
    if (partners[t] == kNoIndex && target.limbs[t].stands && source.limbs[s].stands) partners[t] = s;
  }
  return partners;
}

/// How many bones lie above each, in rising order.
std::vector<std::size_t> depths_of(const Skeleton& skeleton) {
  const std::vector<Index> above = rig::parent_bones(skeleton);
  std::vector<std::size_t> depths(above.size());
  for (std::size_t j = 0; j < depths.size(); ++j) {
    if (skeleton.joints[j].is_bone) depths[j] = above[j] == kNoIndex ? 1 : depths[above[j]] + 1;
  }
  std::erase(depths, 0);
  std::ranges::sort(depths);
  return depths;
}

class Pairer {
 public:
  Pairer(const Figure& source, const Figure& target, Pairing& pairing)
      : source_(source), target_(target), links_(pairing.links) {
    std::array<Index, 2> chests{kNoIndex, kNoIndex};
    for (std::size_t t = target.limbs.size(); t-- > 0;) {
      if (pairing.limbs[t] == kNoIndex) continue;
      const LimbPair& theirs = source.limbs[pairing.limbs[t]];
      const LimbPair& own = target.limbs[t];
      for (const int side : {0, 1}) {
        pair_limb(theirs.sides[side], own.sides[side], theirs.stands && own.stands);
      }
      const bool is_ahead = theirs.holder != source.pelvis() && own.holder != target.pelvis();
      if (is_ahead && (own.is_fore || chests[0] == kNoIndex)) chests = {theirs.holder, own.holder};
    }
    if (source.limbs.empty() || target.limbs.empty()) {
      share_out(whole_length(source), whole_length(target), links_);
    } else {
      pair_spines({source, chests[0]}, {target, chests[1]});
    }
    follow_names();
    pair_the_rest();
  }

 private:
  static std::vector<Knot> whole_length(const Figure& figure) {
    std::vector<Index> joints(figure.spine.rbegin(), figure.spine.rend());
    joints.insert(joints.end(), figure.tail.begin(), figure.tail.end());
    return knots_along(figure.body, joints);
  }

  void pair_spines(Spine theirs, Spine own) {
    // Where one rig names its head, the other's is known by counting.
    if (theirs.is_head_named && !own.is_head_named &&
        depths_of(source_.body.skeleton) == depths_of(target_.body.skeleton)) {
      own.head = std::min(own.chest + theirs.head - theirs.chest, own.joints.size() - 1);
    }
    share_out(theirs.neck(), own.neck(), links_);
    share_out(theirs.trunk(), own.trunk(), links_);
    share_out(knots_along(source_.body, source_.tail), knots_along(target_.body, target_.tail), links_);
    // A joint above the pelvis goes with it.
    for (Index j = target_.body.parents[target_.pelvis()]; j != kNoIndex; j = target_.body.parents[j]) {
      if (!links_[j]) links_[j] = {source_.pelvis()};
    }
  }

  void pair_runs(Chain from, Chain to) {
    share_out(knots_along(source_.body, from), knots_along(target_.body, to), links_);
  }

  void pair_limb(const Limb& theirs, const Limb& own, bool stand_alike) {
    const Chain from = theirs.chain;
    const Chain to = own.chain;
    pair_runs(from.first(theirs.girdle), to.first(own.girdle));
    if (theirs.hinges && own.hinges) {
      const auto [their_upper, their_lower, their_end] = *theirs.hinges;
      const auto [upper, lower, end] = *own.hinges;
      // Of the joints that share a bone's twist, those at the elbow have its plane.
      pair_bone(from.subspan(their_upper, their_lower - their_upper), from[their_lower - 1], own, upper,
                lower);
      pair_bone(from.subspan(their_lower, their_end - their_lower), from[their_lower], own, lower, end);
      for (std::size_t i = 0; their_end + i < from.size() && end + i < to.size(); ++i) {
        links_[to[end + i]] = {from[their_end + i]};
      }
    } else {
      align_limbs(source_.body, from.subspan(theirs.girdle), target_.body, to.subspan(own.girdle),
                  stand_alike, links_);
    }
    pair_digit(theirs.thumb, own.thumb);
    for (std::size_t f = 0; f < own.fingers.size() && !theirs.fingers.empty(); ++f) {
      pair_digit(partner_of_finger(theirs, own, f), own.fingers[f]);
    }
  }

  void pair_bone(Chain from, Index main, const Limb& own, std::size_t first, std::size_t end) {
    links_[own.chain[first]] = {main};
    for (const Knot& twister : twisters_of(target_.body, own, first, end)) links_[twister.joint] = {main};
    if (from.size() == end - first) pair_runs(from, Chain(own.chain).subspan(first, from.size()));
  }

  [[nodiscard]] Chain partner_of_finger(const Limb& theirs, const Limb& own, std::size_t f) const {
    const Role role = finger_role(target_.body, own.fingers[f]);
    const auto namesake = std::ranges::find(theirs.fingers, role,
                                            [&](Chain finger) { return finger_role(source_.body, finger); });
    if (role != Role::kUnknown && namesake != theirs.fingers.end()) return *namesake;
    return theirs
        .fingers[own.fingers.size() == 1 ? 0
                                         : (f * (theirs.fingers.size() - 1) + (own.fingers.size() - 1) / 2) /
                                               (own.fingers.size() - 1)];
  }

  /// From the knuckle on. One joint alone takes the middle of the curl.
  void pair_digit(Chain from, Chain to) {
    if (to.size() == 1 && from.size() > 1) {
      links_[to[0]] = Link::between(from[0], from[1], 0.5);
      return;
    }
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) links_[to[i]] = {from[i]};
  }

  /// Where nearly all the target's bones have namesakes, which hang from their parents' and lie on their
  /// side, that settles it.
  void follow_names() {
    const Body& source = source_.body;
    const Body& target = target_.body;
    std::map<std::string, Index> named;
    for (const Index s : source.order) named.emplace(rig::bare_name(source.skeleton.joints[s].name), s);
    Links namesakes(links_.size());
    std::size_t agreeing = 0;
    for (const Index t : target.order) {
      const auto found = named.find(rig::bare_name(target.skeleton.joints[t].name));
      if (found == named.end() || found->first.empty()) continue;
      const Index s = found->second;
      const double sides =
          (source.place(s) - source_.hips).x / source.size * (target.place(t) - target_.hips).x / target.size;
      if (sides < -1e-4) return;
      namesakes[t] = {s};
      agreeing += t == target.top() || namesakes[target.parents[t]].first == source.parents[s] ? 1 : 0;
    }
    if (5 * agreeing < 4 * target.order.size() || named.size() < source.order.size()) return;
    for (const Index t : target.order) {
      // Spines of any length have the same names.
      if (namesakes[t] && std::ranges::count(target_.spine, t) == 0) links_[t] = namesakes[t];
    }
  }

  /// Jaws, ears, feathers and eyes: by name, or in two rigs of one build by their places.
  void pair_the_rest() {
    const Body& source = source_.body;
    const Body& target = target_.body;
    std::vector<char> is_taken(source.parents.size());
    for (const Link& link : links_) {
      if (link) is_taken[link.first] = 1;
    }
    for (const Index t : target.order) {
      const Index parent = target.parents[t];
      if (links_[t] || parent == kNoIndex || !links_[parent]) continue;
      const Index above = links_[parent].first;
      std::vector<Index> open = source.children[above];
      std::erase_if(open, [&](Index s) { return is_taken[s] != 0; });
      auto partner = std::ranges::find(open, rig::bare_name(target.skeleton.joints[t].name), [&](Index s) {
        return rig::bare_name(source.skeleton.joints[s].name);
      });
      if (partner == open.end() && source.order.size() == target.order.size() &&
          source.children[above].size() == target.children[parent].size()) {
        partner = std::ranges::min_element(open, {}, [&](Index s) {
          return norm((source.tip(s) - source.place(above)) / source.size -
                      (target.tip(t) - target.place(parent)) / target.size);
        });
      }
      if (partner == open.end()) continue;
      links_[t] = {*partner};
      is_taken[*partner] = 1;
    }
  }

  const Figure& source_;
  const Figure& target_;
  Links& links_;
};

/// Their spines have the same names; or where the names say nothing, their trees have the same shape.
bool are_one_skeleton(const Figure& source, const Figure& target, const Links& links) {
  const auto has_namesake = [&](Index t) {
    return links[t].second == kNoIndex &&
           (!links[t] || rig::bare_name(source.body.skeleton.joints[links[t].first].name) ==
                             rig::bare_name(target.body.skeleton.joints[t].name));
  };
  const auto is_nameless = [](const Figure& figure) {
    return std::ranges::count(figure.body.meanings, Role::kHead, &Meaning::role) == 0;
  };
  if (std::ranges::all_of(target.spine, has_namesake)) return true;
  return (is_nameless(source) || is_nameless(target)) &&
         depths_of(source.body.skeleton) == depths_of(target.body.skeleton);
}

}  // namespace

std::vector<Knot> twisters_of(const Body& body, const Limb& limb, std::size_t first, std::size_t end) {
  const std::vector<Vec3> points = points_of(body, limb.chain);
  const Vec3 bone = points[end] - points[first];
  const Index next = end < limb.chain.size() ? limb.chain[end] : kNoIndex;
  std::vector<Knot> found;
  for (std::vector<Index> waiting = body.children[limb.chain[first]]; !waiting.empty();) {
    const Index joint = waiting.back();
    waiting.pop_back();
    const auto is_on_bone = [&](const Vec3& p, double room) {
      return norm(cross(p - points[first], normalized(bone))) < room * norm(bone);
    };
    const double at = share_along(body.place(joint), points[first], points[end]);
    if (joint == next || body.meanings[joint].is_extra() || at < -0.05 || at > 1.01 ||
        !is_on_bone(body.place(joint), 0.12)) {
      continue;
    }
    found.push_back({joint, std::clamp(at, 0.0, 1.0)});
    waiting.insert(waiting.end(), body.children[joint].begin(), body.children[joint].end());
  }
  return found;
}

Pairing::Pairing(const Figure& source, const Figure& target)
    : links(target.body.parents.size()), limbs(pair_limbs(source, target)) {
  const Pairer pairer(source, target, *this);
  is_one_skeleton = are_one_skeleton(source, target, links);
}

}  // namespace pliant::retargeting
