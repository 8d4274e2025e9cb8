#include "retarget/plan.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "retarget/rest_match.hpp"
#include "rig/joints.hpp"
#include "rig/name_match.hpp"

namespace pliant::retargeting {
namespace {

/// A skeleton's joints by the names that a joint map has for them.
class JointNames {
 public:
  explicit JointNames(const Body& body) : body_(body), names_(rig::unique_names(body.skeleton)) {
    for (Index j = 0; j < names_.size(); ++j) joints_[names_[j]] = j;
  }

  [[nodiscard]] std::string of(Index joint) const { return joint == kNoIndex ? "" : names_[joint]; }

  [[nodiscard]] Index find(const std::string& name) const {
    if (name.empty()) return kNoIndex;
    if (const auto found = joints_.find(name); found != joints_.end()) return found->second;
    const std::vector<Index> alike = matching(name);
    if (alike.size() > 1) {
      fail("{}: '{}' could be {} or {}", body_.name, name, names_[alike[0]], names_[alike[1]]);
    }
    return alike[0];
  }

  /// Without a namespace or with one. Throws `InputError` if there are none.
  [[nodiscard]] std::vector<Index> matching(const std::string& pattern) const {
    std::vector<Index> found;
    for (Index j = 0; j < names_.size(); ++j) {
      const std::string& name = names_[j];
      const bool fits =
          name == pattern || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0 ||
          fnmatch(pattern.c_str(), name.c_str() + (name.find_last_of(':') + 1), FNM_NOESCAPE) == 0;
      if (fits) found.push_back(j);
    }
    if (found.empty()) {
      fail("{}: it has no joint called '{}'; pliant info lists its joints", body_.name, pattern);
    }
    return found;
  }

 private:
  const Body& body_;
  std::vector<std::string> names_;
  std::map<std::string, Index> joints_;
};

void follow_map(const JointMap& map, const JointNames& sources, const JointNames& targets, Links& links) {
  for (const auto& [target, source, towards, share] : map) {
    if (target.empty()) fail("a pair of the joint map has no target");
    if (!(share >= 0 && share <= 1)) {
      fail("the joint map gives {} a share of {}, and shares lie from 0 to 1", target, share);
    }
    Link& link = links[targets.find(target)] = {sources.find(source)};
    if (link && !towards.empty()) link = {link.first, sources.find(towards), share};
  }
}

/// A forearm's extra joints take more of the hand's twist the nearer they are to it. An upper arm's give back
/// more of the arm's own the nearer they are to the shoulder.
void share_twists(const Limb& limb, Plan& plan) {
  const Body& body = plan.target.body;
  const auto [upper, lower, end] = *limb.hinges;
  const auto share = [&](std::size_t first, std::size_t last, Index other, bool is_lower) {
    const Link main = plan.drives[limb.chain[first]].link;
    const Link& towards = plan.drives[other].link;
    const Vec3 axis =
        normalized(plan.pose[limb.chain[last]].translation - plan.pose[limb.chain[first]].translation);
    for (const auto& [joint, at] : twisters_of(body, limb, first, last)) {
      Drive& drive = plan.drives[joint];
      const bool bears_elbow = !is_lower && std::ranges::count(limb.chain, joint) > 0;
      if (!main || !towards || drive.link != main || main.second != kNoIndex || bears_elbow) continue;
      drive = {{main.first, towards.first, is_lower ? at : 1 - at}, axis, false};
    }
  };
  if (end == limb.chain.size()) return;
  share(upper, lower, body.parents[limb.chain[upper]], false);
  share(lower, end, limb.chain[end], true);
}

void add_drives(const Links& links, Plan& plan) {
  for (const Link& link : links) plan.drives.push_back({link});
  const auto require = [&](std::span<const Index> joints) {
    for (const Index j : joints) plan.drives[j].is_optional = false;
  };
  require(plan.target.spine);
  for (const LimbPair& pair : plan.target.limbs) {
    if (!pair.stands && !pair.is_fore) continue;
    for (const Limb& limb : pair.sides) {
      require(limb.chain);
      require(limb.thumb);
      for (const std::vector<Index>& finger : limb.fingers) require(finger);
      if (limb.hinges) share_twists(limb, plan);
    }
  }
}

/// Legs that were straightened or brought together are longer, and the hips go up to keep the feet down.
void place_target(Plan& plan) {
  const Figure& target = plan.target;
  double lift = 0;
  for (const LimbPair& pair : target.limbs) {
    if (!pair.is_hind) continue;
    for (const Limb& leg : pair.sides) {
      const Index ankle =
          leg.chain[std::min(leg.hinges ? leg.hinges->end : leg.chain.size(), leg.chain.size() - 1)];
      const auto drop_in = [&](const Transforms& pose) {
        return pose[leg.chain[leg.girdle]].translation.y - pose[ankle].translation.y;
      };
      lift += 0.5 * (drop_in(plan.pose) - drop_in(target.body.pose));
    }
  }
  plan.origin = target.origin + Vec3{0, lift, 0};
  // The stride of legs that sprawl goes with their length, and not with the height of the hips.
  const auto leg_of = [](const Figure& figure) {
    const auto hind = std::ranges::find_if(figure.limbs, &LimbPair::is_hind);
    return hind == figure.limbs.end() ? 0 : figure.body.reach(hind->sides[0].chain[hind->sides[0].girdle]);
  };
  const Figure& source = plan.source;
  const bool have_legs = leg_of(source) > 0 && leg_of(target) > 0;
  const bool stand_tall = source.height > 0.3 * leg_of(source) && target.height > 0.3 * leg_of(target);
  plan.scale = !have_legs   ? target.body.size / source.body.size
               : stand_tall ? (target.height + lift) / source.height
                            : leg_of(target) / leg_of(source);
  if (!(plan.scale > 1e-12 && plan.scale < 1e12)) plan.scale = 1;
}

std::vector<std::pair<Index, Index>> find_repeats(const Figure& figure) {
  const std::vector<Joint>& joints = figure.body.skeleton.joints;
  std::map<std::string_view, Index> originals;
  for (const Index j : figure.body.order) originals.emplace(joints[j].name, j);
  if (figure.body.root != kNoIndex) originals.emplace(joints[figure.body.root].name, figure.body.root);
  std::vector<std::pair<Index, Index>> repeats;
  for (Index j = 0; j < joints.size(); ++j) {
    const auto original = originals.find(joints[j].name);
    if (!joints[j].is_bone || figure.body.has(j) || original == originals.end() || original->second == j) {
      continue;
    }
    const Vec3 gap = figure.stored[j].translation - figure.stored[original->second].translation;
    if (norm(gap) < 1e-4 * figure.body.size) repeats.emplace_back(j, original->second);
  }
  return repeats;
}

double share_paired(const Figure& figure, const Links& links) {
  double all = 0;
  double paired = 0;
  const auto add = [&](std::span<const Index> chain) {
    if (chain.empty()) return;
    const std::vector<Vec3> points = points_of(figure.body, chain);
    for (std::size_t i = 0; i < chain.size(); ++i) {
      all += norm(points[i + 1] - points[i]);
      paired += links[chain[i]] ? norm(points[i + 1] - points[i]) : 0;
    }
  };
  add(figure.spine);
  for (const LimbPair& pair : figure.limbs) {
    if (pair.stands || pair.is_fore) std::ranges::for_each(pair.sides, add, &Limb::chain);
  }
  return all > 0 ? paired / all : 1;
}

Notes doubts_about(const Plan& plan, const JointNames& names, const JointMap& given) {
  const Body& source = plan.source.body;
  const Body& target = plan.target.body;
  Notes notes;
  for (const auto& [body, flag] : {std::pair(&source, "source"), {&target, "target"}}) {
    if (body->others == 0) continue;
    notes.emplace_back(fmt::format(
        "{}: it has {}, and only that of the joint {} is the {}; --{}-parts picks another", body->name,
        counted(body->others + 1, "character"), body->skeleton.joints[body->top()].name, flag, flag));
  }
  std::vector<std::string> stiff;
  for (const LimbPair& pair : plan.target.limbs) {
    const auto is_still = [&](Index j) {
      return !plan.drives[j].link && !plan.drives[j].is_kept &&
             std::ranges::count(given, names.of(j), &JointPair::target) == 0;
    };
    for (const Limb& limb : pair.sides) {
      if ((pair.stands || (pair.is_fore && pair.length > 0.3)) && std::ranges::all_of(limb.chain, is_still)) {
        stiff.push_back(names.of(limb.chain[0]));
      }
    }
  }
  if (!stiff.empty()) {
    notes.emplace_back(
        fmt::format("{}: {} has no limbs like those at {}, so they stay stiff; --joint-map pairs them",
                    target.name, source.name, fmt::join(stiff, ", ")));
  }
  return notes;
}

}  // namespace

Plan::Plan(const Asset& source_asset, const Asset& target_asset, const RetargetOptions& options,
           const ContactKeeper& keeper)
    : source(source_asset, options.source_parts, "source"),
      target(target_asset, options.target_parts, "target") {
  const JointNames sources(source.body);
  const JointNames targets(target.body);
  Pairing pairing(source, target);
  follow_map(options.joint_map, sources, targets, pairing.links);
  pose = options.match_pose ? matched_pose(source, target, pairing) : target.body.pose;
  add_drives(pairing.links, *this);
  for (const std::string& pattern : options.keep_joints) {
    for (const Index j : targets.matching(pattern)) drives[j].is_kept = true;
  }
  place_target(*this);
  const auto make = [&] {
    return RigContact(source_asset, target_asset, *this, pairing, {options.ground, options.contact, true});
  };
  contact = keeper ? keeper(*this, make) : make();
  repeats = find_repeats(target);

  std::vector<std::vector<Index>> namesakes = rig::match_shapes(target_asset, source_asset);
  for (std::size_t s = 0; s < namesakes.size(); ++s) {
    shapes.push_back(
        {source_asset.blendshapes[s].name, source_asset.blendshapes[s].weight, std::move(namesakes[s])});
  }
  for (Index j = 0; j < drives.size(); ++j) {
    const auto& [first, second, share] = pairing.links[j];
    if (target_asset.skeleton.joints[j].is_bone) {
      map.push_back({targets.of(j), sources.of(first), sources.of(second), share});
    }
  }
  paired_share = share_paired(target, pairing.links);
  notes = doubts_about(*this, targets, options.joint_map);
}

}  // namespace pliant::retargeting
