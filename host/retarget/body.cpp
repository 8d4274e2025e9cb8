#include "retarget/body.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"
#include "mesh/bounds.hpp"
#include "mesh/name.hpp"
#include "pliant/retarget.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"

namespace pliant::retargeting {

/// Works from the file's own tree. What is left of that once roots, controls and markers are gone is
/// *pieces*, which are then joined where their flesh meets.
class Body::Finder {
 public:
  Finder(const Asset& asset, bool is_source, Body& body)
      : body_(body),
        joints_(asset.skeleton.joints),
        above_(rig::parent_bones(asset.skeleton)),
        below_(joints_.size()),
        is_in_(joints_.size()),
        stored_(composed(asset.skeleton, asset.rest_pose().joints, Transform::of({asset.units.matrix()}))) {
    choose_character(asset, is_source);
    for (const Index j : bones_) {
      bounds_.add(body_.place(j));
      if (above_[j] != kNoIndex) below_[above_[j]].push_back(j);
    }
    size_ = std::max(bounds_.diagonal(), 1e-30);
    if (body_.has_flesh && !flesh_spans_bones()) {
      body_.has_flesh = false;
      body_.flesh.assign(joints_.size(), {});
      body_.pose = stored_;
    }
    keep_working_bones();
    find_ends();
    join_pieces();
    for (Index j = above_[top_]; j != kNoIndex; j = above_[j]) {
      const bool is_named = body_.root != kNoIndex && body_.meanings[body_.root].role == Role::kRoot;
      if (!is_named && !is_in_[j]) body_.root = j;
    }
    body_.order = {top_};
  }

 private:
  /// Bones are one character's if they hang together, or hold one object.
  void choose_character(const Asset& asset, bool is_source) {
    DisjointSets sets(joints_.size());
    for (Index j = 0; j < joints_.size(); ++j) {
      if (joints_[j].is_bone && above_[j] != kNoIndex) sets.join(j, above_[j]);
    }
    for (const MeshObject& object : objects_of(asset)) {
      for (Index v = object.first_vertex, last = kNoIndex; v < object.end_vertex; ++v) {
        for (const Binding::Influence& influence : asset.binding.of(v)) {
          const Index joint = asset.binding.binds[influence.bind].joint;
          if (last != kNoIndex) sets.join(joint, last);
          last = joint;
        }
      }
    }
    struct Character {
      double area = 0;
      std::size_t bones = 0;
      bool moves = false;
    };
    std::map<Index, Character> all;
    for (Index j = 0; j < joints_.size(); ++j) {
      if (!joints_[j].is_bone) continue;
      all[sets.find(j)].area += body_.flesh[j].area;
      ++all[sets.find(j)].bones;
    }
    for (const Clip& clip : std::span(asset.clips).first(is_source ? asset.clips.size() : 0)) {
      for (const Track& track : clip.tracks) {
        if (track.property != Track::Property::kRotation || !joints_[track.target].is_bone) continue;
        bool& moves = all[sets.find(track.target)].moves;
        moves = moves || rig::moves(track);
      }
    }
    std::size_t most_bones = 0;
    for (const auto& [set, character] : all) most_bones = std::max(most_bones, character.bones);
    // A prop may have a few bones of its own.
    const auto rank = [&](const std::pair<const Index, Character>& entry) {
      const auto& [area, bones, moves] = entry.second;
      return std::tuple(area > 0, 4 * bones > most_bones, moves, area, bones);
    };
    const auto chosen = *std::ranges::max_element(all, {}, rank);
    for (Index j = 0; j < joints_.size(); ++j) {
      if (joints_[j].is_bone && sets.find(j) == chosen.first) bones_.push_back(j);
    }
    area_ = chosen.second.area;
    body_.has_flesh = area_ > 0;
    for (const auto& [set, other] : all) {
      const bool is_apart = norm(body_.place(set) - body_.place(chosen.first)) > 1e-5;
      body_.others += is_apart && 2 * other.bones > chosen.second.bones &&
                      other.moves == chosen.second.moves && (other.area > 0) == body_.has_flesh;
    }
  }

  /// A file of motion may keep a scrap of its mesh, such as a face for its blendshapes.
  [[nodiscard]] bool flesh_spans_bones() const {
    Bounds held;
    Bounds all;
    for (const Index j : bones_) {
      if (body_.flesh[j].area > 0) {
        held.add(std::array{body_.place(j), body_.pose[j].matrix()(2 * body_.flesh[j].centre)});
      }
      if (body_.meanings[j].role != Role::kControl && !below_[j].empty() && above_[j] != kNoIndex) {
        all.add(body_.place(j));
      }
    }
    return held.diagonal() >= 0.35 * all.diagonal();
  }

  [[nodiscard]] bool is_on_floor(Index joint) const {
    return body_.place(joint).y - bounds_.low.y < 0.08 * bounds_.size().y;
  }

  /// For a bone with none of the body above it.
  [[nodiscard]] bool is_root(Index joint) const {
    const std::vector<Index>& below = below_[joint];
    if (below.empty()) return false;
    const Vec3& place = body_.place(joint);
    const auto is_overhead = [&](Index child) {
      return body_.place(child).y - place.y > std::max(0.15 * bounds_.size().y, 0.03 * size_);
    };
    const bool is_underfoot = is_on_floor(joint) && std::ranges::any_of(below, is_overhead);
    // Automatic weights give a root some of the soles.
    if (body_.has_flesh) return is_underfoot && body_.flesh[joint].area < 0.05 * area_;
    const bool is_named = body_.meanings[joint].role == Role::kRoot;
    const bool is_at_origin = norm(place) < 0.02 * size_;
    if (below.size() > 1) return is_underfoot && (is_named || is_at_origin);
    return is_named || is_at_origin || norm(place - body_.place(below[0])) < 0.02 * size_;
  }

  /// A bone works if it holds flesh; or without a mesh, unless it is named otherwise. So do those between two
  /// that do.
  void keep_working_bones() {
    std::vector<char> leads_to_work(joints_.size());
    const auto works = [&](Index j) {
      const Role role = body_.meanings[j].role;
      if (body_.has_flesh) return body_.flesh[j].area > 0;
      return role != Role::kControl && (role != Role::kMarker || leads_to_work[j] != 0);
    };
    for (const Index j : std::views::reverse(bones_)) {
      if (works(j)) leads_to_work[j] = 1;
      if (leads_to_work[j] != 0 && above_[j] != kNoIndex) leads_to_work[above_[j]] = 1;
    }
    for (const Index j : bones_) {
      const bool hangs = above_[j] != kNoIndex && is_in_[above_[j]];
      is_in_[j] = hangs ? leads_to_work[j] != 0 : works(j) && !is_root(j);
      if (is_in_[j] && hangs) body_.parents[j] = above_[j];
      if (is_in_[j] && !hangs) pieces_.push_back(j);
    }
    if (!pieces_.empty()) return;
    pieces_ = {bones_[0]};
    is_in_[bones_[0]] = true;
  }

  void find_ends() {
    for (const Index j : bones_) body_.ends_[j] = 2 * body_.flesh[j].centre;
    for (Index j = 0; j < joints_.size(); ++j) {
      const Index parent = joints_[j].parent;
      if (parent == kNoIndex || is_in_[j] || !is_in_[parent]) continue;
      // A socket or an eye lies anywhere, and a marker where the flesh goes.
      const Vec3& marker = joints_[j].rest.translation;
      const Vec3& centre = body_.flesh[parent].centre;
      const bool marks = body_.meanings[j].role == Role::kMarker ||
                         (joints_[j].is_bone && body_.has_flesh && degrees_apart(marker, centre) < 30);
      if (!marks || marker == Vec3{}) continue;
      // Exporters give the last bones any length, up to a hundred times the true one.
      const double most = 2 * norm(joints_[parent].rest.translation);
      body_.ends_[parent] =
          most > 0 && !body_.has_flesh ? std::min(1.0, most / norm(marker)) * marker : marker;
    }
  }

  [[nodiscard]] Index piece_of(Index joint) const {
    while (body_.parents[joint] != kNoIndex) joint = body_.parents[joint];
    return joint;
  }

  /// The one with much flesh near the middle of all, and no twin; or the one before that, if it starts at
  /// another's tip.
  [[nodiscard]] Index main_piece() const {
    const auto weight = [&](Index j) { return body_.has_flesh ? body_.flesh[j].area : 1.0; };
    const auto middle = [&](Index j) { return 0.5 * (body_.place(j) + body_.tip(j)); };
    std::map<Index, std::pair<double, Vec3>> sums;
    for (const Index j : bones_) {
      if (!is_in_[j]) continue;
      for (const Index key : {piece_of(j), kNoIndex}) {
        sums[key].first += weight(j);
        sums[key].second += weight(j) * middle(j);
      }
    }
    const auto centre = [&](Index key) { return sums[key].second / std::max(sums[key].first, 1e-300); };
    const auto aside = [&](Index piece) { return norm(centre(piece) - centre(kNoIndex)); };
    Index main = std::ranges::max(pieces_, {}, [&](Index piece) {
      const double own = sums[piece].first;
      const bool has_twin = std::ranges::any_of(pieces_, [&](Index other) {
        const Vec3& place = body_.place(piece);
        // An arm that holds an axe is heavier than its twin, and still starts at the mirror image.
        const bool starts_alike =
            norm(body_.place(other) - Vec3{-place.x, place.y, place.z}) < 0.01 * std::abs(place.x);
        return other != piece && (starts_alike || (std::abs(sums[other].first - own) < 0.1 * own &&
                                                   std::abs(aside(other) - aside(piece)) < 0.01 * size_));
      });
      return (has_twin ? 0.05 : 1) * own / (aside(piece) + 0.05 * size_);
    });
    for (std::size_t steps = pieces_.size(); steps > 1; --steps) {
      const auto miss = [&](Index piece) {
        const double length = norm(body_.place(piece) - body_.place(main));
        return length > 0 ? norm(body_.tip(piece) - body_.place(main)) / length : 1.0;
      };
      const Index before = std::ranges::min(pieces_, {}, miss);
      if (miss(before) > 0.5 || !below_[before].empty()) break;
      main = before;
    }
    return main;
  }

  /// A pelvis may hold no flesh itself. It still has the trunk and the legs right below it.
  void adopt_pelvis() {
    const Index pelvis = above_[top_];
    const auto is_below = [&](Index piece) { return above_[piece] == pelvis; };
    if (pelvis == kNoIndex || is_root(pelvis) || is_on_floor(pelvis) ||
        std::ranges::count_if(pieces_, is_below) < 3 ||
        norm(body_.place(pelvis) - body_.place(top_)) > 0.2 * size_) {
      return;
    }
    // With no weights it has no bind pose either, and so is where the others are only if they are stored in
    // theirs.
    for (const Index piece : pieces_ | std::views::filter(is_below)) {
      const Vec3 stored = composed(body_.pose[joints_[piece].parent], joints_[piece].rest).translation;
      if (norm(stored - body_.place(piece)) > 0.01 * size_) return;
    }
    for (const Index piece : pieces_) {
      if (is_below(piece) && norm(body_.place(piece) - body_.place(pelvis)) < 0.2 * size_) {
        body_.parents[piece] = pelvis;
      }
    }
    std::erase_if(pieces_, [&](Index piece) { return body_.parents[piece] == pelvis; });
    top_ = pelvis;
    is_in_[pelvis] = true;
  }

  /// In a rig such as Rigify's, a piece hangs from a control, and the bone that it belongs under lies on
  /// that. A root that everything hangs from says nothing.
  [[nodiscard]] bool lies_on_control_of(Index piece, Index joint) const {
    constexpr std::size_t kMostBranches = 5;
    const auto coincide = [&](Index a, Index b) {
      return norm(stored_[a].translation - stored_[b].translation) < 1e-3 * size_;
    };
    Index control = above_[piece];
    while (control != kNoIndex && coincide(control, piece)) control = above_[control];
    return control != kNoIndex && above_[control] != kNoIndex && below_[control].size() <= kMostBranches &&
           coincide(control, joint);
  }

  [[nodiscard]] double fit_below(Index piece, Index joint) const {
    double all = 0;
    double shared = 0;
    for (const auto& [other, length] : body_.flesh[piece].borders) {
      all += above_[other] == piece ? 0 : length;
      shared += other == joint ? length : 0;
    }
    const Vec3& place = body_.place(piece);
    // Two collars may touch each other more than the spine. They are just as far from the top.
    const auto from_top = [&](Index j) { return norm(body_.place(j) - body_.place(top_)); };
    if (std::abs(from_top(piece) - from_top(joint)) < 0.1 * norm(place - body_.place(joint)) ||
        body_.meanings[piece].side * body_.meanings[joint].side < 0) {
      shared = -all;
    }
    // A bone mostly starts where its parent ends.
    const double miss =
        norm(place - body_.tip(joint)) / std::max(norm(place - body_.place(joint)), 1e-6 * size_);
    return (all > 0 ? shared / all : 0) + (lies_on_control_of(piece, joint) ? 1 : 0) -
           4 * body_.distance_to_bone(place, joint) / size_ - 0.5 * std::min(miss, 1.2);
  }

  /// The best fits first, unless they would close a loop.
  void join_pieces() {
    constexpr std::size_t kChoices = 8;
    top_ = main_piece();
    adopt_pelvis();
    std::erase(pieces_, top_);
    std::vector<Index> owners(joints_.size());
    for (const Index j : bones_) owners[j] = piece_of(j);
    std::vector<std::tuple<double, Index, Index>> offers;
    for (const Index piece : pieces_) {
      const auto first = std::ssize(offers);
      for (const Index j : bones_) {
        if (is_in_[j] && owners[j] != piece) offers.emplace_back(-fit_below(piece, j), piece, j);
      }
      std::sort(offers.begin() + first, offers.end());
      offers.resize(std::min(offers.size(), static_cast<std::size_t>(first) + kChoices));
      offers.emplace_back(std::numeric_limits<double>::infinity(), piece, top_);
    }
    std::ranges::sort(offers);
    DisjointSets joined(joints_.size());
    for (const auto& [misfit, piece, joint] : offers) {
      if (body_.parents[piece] != kNoIndex || joined.find(piece) == joined.find(owners[joint])) continue;
      joined.join(piece, owners[joint]);
      body_.parents[piece] = joint;
    }
  }

  Body& body_;
  const std::vector<Joint>& joints_;
  std::vector<Index> above_;
  std::vector<std::vector<Index>> below_;
  std::vector<bool> is_in_;
  Transforms stored_;
  /// The character's.
  std::vector<Index> bones_;
  /// Their topmost bones.
  std::vector<Index> pieces_;
  Index top_ = 0;
  Bounds bounds_;
  double size_ = 0;
  double area_ = 0;
};

Body::Body(const Asset& asset, const std::vector<std::string>& parts, std::string_view role)
    : name(name_of(asset.mesh, role)), skeleton(asset.skeleton) {
  const std::size_t count = skeleton.joints.size();
  if (!rig::has_bones(skeleton)) fail("{}: it has no skeleton, so joints cannot be paired with it", name);
  if (count > kMaxRetargetJoints) {
    fail("{}: its {} joints are past the limit of {} for pairing", name, count, kMaxRetargetJoints);
  }
  for (const Joint& joint : skeleton.joints) meanings.emplace_back(joint.name);
  flesh = flesh_of(asset, parts, role);
  parents.assign(count, kNoIndex);
  ends_.resize(count);
  pose = composed(skeleton, bind_locals(asset), Transform::of({asset.units.matrix()}));
  const Finder finder(asset, role == "source", *this);
  measure();
}

void Body::measure() {
  children.assign(parents.size(), {});
  for (Index j = 0; j < parents.size(); ++j) {
    if (parents[j] != kNoIndex) children[parents[j]].push_back(j);
  }
  order.resize(1);
  for (std::size_t i = 0; i < order.size(); ++i) {
    order.insert(order.end(), children[order[i]].begin(), children[order[i]].end());
  }

  reaches_.assign(parents.size(), 0);
  main_children_.assign(parents.size(), kNoIndex);
  // All the bones from a joint down, which tell a hand with its fingers from a long sleeve.
  std::vector<double> totals(parents.size());
  size = 0;
  for (const Index j : std::views::reverse(order)) {
    if (children[j].empty()) reaches_[j] = totals[j] = norm(tip(j) - place(j));
    double best = -1;
    for (const Index child : children[j]) {
      const double length = norm(place(child) - place(j));
      const double claim =
          (2 * length + reaches_[child] + totals[child]) * (meanings[child].is_extra() ? 0.2 : 1);
      if (claim > best) main_children_[j] = child;
      best = std::max(best, claim);
      totals[j] += length + totals[child];
      size = std::max(size, reaches_[j] + length + reaches_[child]);
      reaches_[j] = std::max(reaches_[j], length + reaches_[child]);
    }
    size = std::max({size, reaches_[j], 1e-30});
  }
}

std::vector<Index> Body::chain_from(Index joint) const {
  std::vector<Index> chain;
  for (; joint != kNoIndex; joint = main_children_[joint]) chain.push_back(joint);
  return chain;
}

std::vector<Index> Body::path(Index from, Index to) const {
  std::array<std::vector<Index>, 2> ways;
  for (; from != kNoIndex; from = parents[from]) ways[0].push_back(from);
  for (; to != kNoIndex; to = parents[to]) ways[1].push_back(to);
  auto& [up, down] = ways;
  while (up.size() > 1 && down.size() > 1 && up[up.size() - 2] == down[down.size() - 2]) {
    up.pop_back();
    down.pop_back();
  }
  up.insert(up.end(), down.rbegin() + 1, down.rend());
  return up;
}

double Body::distance_to_bone(const Vec3& point, Index joint) const {
  const Vec3 bone = tip(joint) - place(joint);
  const Vec3 way = point - place(joint);
  return norm(way - std::clamp(dot(way, bone) / std::max(dot(bone, bone), 1e-300), 0.0, 1.0) * bone);
}

void Body::hang(Index joint, Index parent) {
  parents[joint] = parent;
  measure();
}

void Body::set_pose(Transforms in_scene) {
  pose = std::move(in_scene);
  measure();
}

}  // namespace pliant::retargeting
