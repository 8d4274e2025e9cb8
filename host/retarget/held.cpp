// A hand holds what hangs from it unskinned, and any loose thing that reaches further than a hand does.

#include <algorithm>
#include <set>

#include "core/disjoint_sets.hpp"
#include "mesh/weld.hpp"
#include "retarget/skin.hpp"

namespace pliant::retargeting {
namespace {

/// Vertices that hang together by triangles, or are among `own` and lie at one place.
DisjointSets things_of(const Skin& skin, std::span<const Index> own) {
  std::vector<Vec3> places;
  places.reserve(own.size());
  for (const Index v : own) places.push_back(skin.points[v]);
  DisjointSets things(skin.points.size());
  const std::vector<Index> twins = equal_points(places);
  for (std::size_t k = 0; k < own.size(); ++k) things.join(own[k], own[twins[k]]);
  for (const auto& [a, b, c] : skin.triangles) {
    things.join(a, b);
    things.join(a, c);
  }
  return things;
}

/// The furthest that a hand's own flesh is from its wrist.
double hand_reach(const Body& body, Index wrist, double height) {
  const double forearm = body.reach(body.parents[wrist]) - body.reach(wrist);
  return std::max(1.5 * forearm, std::clamp(1.3 * body.reach(wrist), 0.12 * height, 0.2 * height));
}

void mark_held_by(const Body& body, Index wrist, Skin& skin) {
  const std::vector<Index> owners = skin.owners_among(body, {&wrist, 1});
  std::vector<Index> own;
  for (Index v = 0; v < owners.size(); ++v) {
    if (owners[v] == wrist) own.push_back(v);
  }
  const auto is_flesh = [&](Index v) { return skin.kinds[v] == Skin::Kind::kFlesh; };
  const bool is_skinned = std::ranges::any_of(own, is_flesh);
  const double reach = hand_reach(body, wrist, skin.height);
  const auto is_held = [&](Index v) {
    return norm(skin.points[v] - body.place(wrist)) > reach || (is_skinned && !is_flesh(v));
  };
  if (std::ranges::none_of(own, is_held)) return;

  DisjointSets things = things_of(skin, own);
  std::set<Index> bending;
  for (const Index v : own) {
    if (const Skin::Hold& hold = skin.holds_of(v)[0]; hold.joint != wrist || hold.weight < 1) {
      bending.insert(things.find(v));
    }
  }
  // What holds a sword holds its hilt too: any loose thing that goes with the wrist alone.
  std::set<Index> held;
  for (const Index v : own) {
    if (is_held(v) || (is_flesh(v) && !bending.contains(things.find(v)))) held.insert(things.find(v));
  }
  // The hand itself runs on into the arm.
  for (Index v = 0; v < owners.size(); ++v) {
    if (owners[v] != wrist) held.erase(things.find(v));
  }
  for (const Index v : own) {
    if (is_held(v) || held.contains(things.find(v))) skin.kinds[v] = Skin::Kind::kHeld;
  }
}

}  // namespace

void mark_held(const Figure& figure, Skin& skin) {
  for (const Limb& arm : std::ranges::find_if(figure.limbs, &LimbPair::is_fore)->sides) {
    if (const std::size_t end = arm.hinges.value().end; end < arm.chain.size()) {
      mark_held_by(figure.body, arm.chain[end], skin);
    }
  }
}

}  // namespace pliant::retargeting
