#include "retarget/skin.hpp"

#include <algorithm>

#include "mesh/bounds.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::retargeting {
namespace {

/// For each joint, itself if it is in the body, or else the one there that it hangs from.
std::vector<Index> carriers_of(const Body& body) {
  std::vector<Index> carriers(body.parents.size());
  for (Index j = 0; j < carriers.size(); ++j) {
    const Index parent = body.skeleton.joints[j].parent;
    carriers[j] = body.has(j) ? j : parent == kNoIndex ? kNoIndex : carriers[parent];
  }
  return carriers;
}

/// For each joint, whether it swings free of the limbs and the trunk.
std::vector<char> find_trimmings(const Figure& figure) {
  const Body& body = figure.body;
  std::vector<char> is_loose(body.parents.size());
  for (const Index j : body.order) {
    const bool is_named = body.meanings[j].role == Role::kTrimming && body.reach(j) > 0.05 * body.size;
    is_loose[j] = j != body.top() && (is_loose[body.parents[j]] != 0 || is_named) ? 1 : 0;
  }
  for (const LimbPair& pair : figure.limbs) {
    for (const Limb& limb : pair.sides) {
      for (const Index j : limb.chain) is_loose[j] = pair.stands || pair.is_fore ? 0 : is_loose[j];
    }
  }
  for (const Index j : figure.spine) is_loose[j] = 0;
  // Wings beat far below the feet, and a bird's pose does not say whether there is a floor to stop them.
  if (!is_person(figure) && !figure.limbs.empty() && figure.limbs[0].is_fore && !figure.limbs[0].stands) {
    std::vector<char> is_wing(is_loose.size());
    for (const Limb& wing : figure.limbs[0].sides) is_wing[wing.chain[wing.girdle]] = 1;
    for (const Index j : std::span(body.order).subspan(1)) {
      is_loose[j] |= is_wing[j] |= is_wing[body.parents[j]];
    }
  }
  return is_loose;
}

/// Makes weights of this sum add up to 1, and puts the heaviest first.
std::span<const Skin::Hold> ranked(std::span<Skin::Hold> holds, double sum) {
  for (Skin::Hold& hold : holds) hold.weight /= sum;
  std::ranges::sort(holds, std::greater(), &Skin::Hold::weight);
  return holds;
}

void add_mesh(const Asset& asset, const Figure& figure, Skin& skin) {
  const std::vector<Index> carriers = carriers_of(figure.body);
  const std::vector<char> is_loose = find_trimmings(figure);
  std::vector<Affine> binds;
  binds.reserve(asset.binding.binds.size());
  for (const auto& [joint, inverse_bind] : asset.binding.binds) {
    binds.push_back(figure.body.pose[joint].matrix() * inverse_bind);
  }
  const std::vector<Affine> world = asset.skeleton.world();
  for (const MeshObject& object : objects_of(asset)) {
    const Index bone = carriers[object.joint];
    const Affine hanging = bone == kNoIndex ? Affine{}
                                            : figure.body.pose[bone].matrix() * inverse(world[bone]) *
                                                  world[object.joint] * object.inverse_bind;
    for (Index v = object.first_vertex; v < object.end_vertex; ++v) {
      const Vec3& bound = asset.mesh.positions[v];
      const std::span<const Binding::Influence> influences = asset.binding.of(v);
      std::vector<Skin::Hold>& holds = skin.holds;
      Vec3 place = influences.empty() ? hanging(bound) : Vec3{};
      double held = influences.empty() && bone != kNoIndex ? 1 : 0;
      if (held > 0) holds.push_back({bone, 1});
      for (const auto& [bind, weight] : influences) {
        place += weight * binds[bind](bound);
        const Index joint = carriers[asset.binding.binds[bind].joint];
        if (joint == kNoIndex || !(weight > 0)) continue;
        holds.push_back({joint, weight});
        held += weight;
      }
      const bool is_own = held > 0.5 && !object.is_hidden && is_finite(place);
      if (!is_own) holds.resize(skin.starts.back());
      const std::span own = ranked(std::span(holds).subspan(skin.starts.back()), held);
      const Skin::Kind kind = influences.empty() ? Skin::Kind::kProp : Skin::Kind::kFlesh;
      skin.kinds.push_back(is_own && is_loose[own[0].joint] == 0 ? kind : Skin::Kind::kLoose);
      skin.points.push_back(place);
      skin.starts.push_back(holds.size());
    }
  }
  skin.triangles = triangulate(asset.mesh);
}

/// For each joint, whether it is in a leg that the figure stands on.
std::vector<char> leg_joints(const Figure& figure) {
  std::vector<char> is_leg(figure.body.parents.size());
  for (const LimbPair& pair : figure.limbs) {
    for (const Limb& limb : pair.sides) is_leg[limb.chain[limb.girdle]] = pair.stands ? 1 : 0;
  }
  for (const Index j : std::span(figure.body.order).subspan(1)) is_leg[j] |= is_leg[figure.body.parents[j]];
  return is_leg;
}

}  // namespace

Skin::Skin(const Asset& asset, const Figure& figure) {
  figure.body.has_flesh ? add_mesh(asset, figure, *this) : add_stand_in(figure, *this);
  const std::vector<char> is_leg = leg_joints(figure);
  Bounds all;
  Bounds legs;
  for (Index v = 0; v < points.size(); ++v) {
    if (holds_of(v).empty()) continue;
    all.add(points[v]);
    if (is_leg[holds_of(v)[0].joint] != 0) legs.add(points[v]);
  }
  floor = all.empty() ? 0 : legs.empty() ? all.low.y : legs.low.y;
  height = all.empty() ? 0 : all.high.y - floor;
  if (figure.body.has_flesh && is_person(figure)) mark_held(figure, *this);
}

std::vector<Index> Skin::owners_among(const Body& body, std::span<const Index> joints) const {
  std::vector<Index> of_joint(body.parents.size(), kNoIndex);
  for (const Index j : joints) of_joint[j] = j;
  for (const Index j : std::span(body.order).subspan(1)) {
    if (of_joint[j] == kNoIndex) of_joint[j] = of_joint[body.parents[j]];
  }
  std::vector<Index> owners(points.size(), kNoIndex);
  for (Index v = 0; v < owners.size(); ++v) {
    if (kinds[v] != Kind::kLoose) owners[v] = of_joint[holds_of(v)[0].joint];
  }
  return owners;
}

Index Skin::add(const Vec3& place, Index joint) {
  points.push_back(place);
  kinds.push_back(Kind::kFlesh);
  holds.push_back({joint, 1});
  starts.push_back(holds.size());
  return static_cast<Index>(points.size() - 1);
}

void Skin::pose(const Transforms& from, const Transforms& to) {
  std::vector<Affine> moves(from.size());
  for (std::size_t j = 0; j < moves.size(); ++j) {
    const Mat3 turn = (to[j].rotation * from[j].rotation.inverse()).matrix();
    moves[j] = {turn, to[j].translation - turn * from[j].translation};
  }
  const auto move = [&](Vec3& place, Index vertex) {
    const Vec3 before = std::exchange(place, {});
    for (const auto& [joint, weight] : holds_of(vertex)) place += weight * moves[joint](before);
  };
  for (Index v = 0; v < points.size(); ++v) move(points[v], v);
  for (contact::Ball& ball : balls) move(ball.centre.place, ball.centre.vertex);
}

}  // namespace pliant::retargeting
