// Cuts a surface into the parts that contact works on. It has no joints, so a leg stretches to put its foot
// down, and any other limb gets three hinges along its length. The source's parts are what the target's are
// paired with.

#include "character/contact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "character/rest_pose.hpp"
#include "contact/shapes.hpp"
#include "core/fail.hpp"
#include "core/ramp.hpp"
#include "core/similarity.hpp"
#include "cpu/contact_gradient.hpp"
#include "pliant/transform.hpp"
#include "points.hpp"

namespace pliant::character {
namespace {

using anatomy::Stance;
using contact::Organ;
using contact::Puppet;
using kernels::SurfaceContact;
using rigidity::Match;
using rigidity::Model;

/// The lowest share of a leg, which is moved as a whole.
constexpr double kFootShare = 0.3;
/// The top of the hips, in legs.
constexpr double kHipHeight = 1.3;
/// As a share of the diagonal. It gives a flat target a height to measure by.
constexpr double kFlattest = 0.01;
/// How far along a limb its hinges are, and how far each way a bend is spread. An arm's are where a person's
/// shoulder, elbow and wrist are.
constexpr std::array kArmHinges{0.05, 0.42, 0.76};
constexpr std::array kTailHinges{0.13, 0.4, 0.67};
constexpr double kSpread = 0.13;
/// A person's trunk is cut across into hips, waist and chest.
constexpr Index kTrunkParts = 3;

Vec3 nearest_axis(const Vec3& direction) {
  return std::ranges::max(quarter_turns(), {}, [&](const Mat3& turn) { return dot(turn.x, direction); }).x;
}

std::string axis_name(const Vec3& axis) {
  return fmt::format("{}{}", axis.x + axis.y + axis.z < 0 ? "-" : "",
                     axis.x != 0   ? 'x'
                     : axis.y != 0 ? 'y'
                                   : 'z');
}

/// The target's legs over the source's, from the heights of all that lies up to the hips.
double leg_ratio(const Model& model, const Stance& stance, const Vec3& source_up, double source_floor) {
  double leg = stance.legs.empty() ? 1 : 0;
  for (const Stance::Leg& one : stance.legs) leg += one.height / static_cast<double>(stance.legs.size());
  double own = 0;
  double other = 0;
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    const Corners corners = model.surface.corners(t);
    const double height = stance.height_of(corners.centre());
    if (!model.driven(t) || height > kHipHeight * leg) continue;
    own += corners.area() * height * model.diagonal;
    for (const Match& match : model.matches_of(t)) {
      other += corners.area() * match.share *
               (dot(corners_of(model.source.rest, match.vertices).centre(), source_up) - source_floor);
    }
  }
  return own > 0 && other > 0 ? own / other : model.alignment.scale;
}

/// The map that stands a mesh on the floor at a height of 1, given its bounds once it is turned upright.
Affine standing(const Mat3& upright, const Bounds& bounds) {
  const double height = std::max(bounds.size().y, kFlattest * bounds.diagonal());
  return {1 / height * upright, -Vec3{bounds.centre().x, bounds.low.y, bounds.centre().z} / height};
}

/// The weights with which some vertices add up to a place, however they are moved as a whole. Of all such,
/// they are the least where the vertices are far.
std::vector<SurfaceContact::Term> terms_for(const Vec3& place, std::span<const Vec3> points,
                                            std::span<const Index> cage) {
  constexpr double kNearby = 0.02;
  std::vector<double> weights;
  double total = 0;
  Vec3 centre;
  for (const Index v : cage) {
    total += weights.emplace_back(1 / (dot(points[v] - place, points[v] - place) + kNearby * kNearby));
    centre += weights.back() * points[v];
  }
  centre = centre / total;
  Mat3 moments{{}, {}, {}};
  for (std::size_t k = 0; k < cage.size(); ++k) {
    moments = moments + weights[k] * outer(points[cage[k]] - centre, points[cage[k]] - centre);
  }
  const double slack = 1e-3 * (moments.x.x + moments.y.y + moments.z.z) + 1e-9;
  const Mat3 easing = inverse(moments + slack * Mat3{});
  // The slack is for a flat cage. What it leaves undone on any other is made up.
  Vec3 pull;
  for (int pass = 0; pass < 3; ++pass) pull += easing * (place - centre - moments * pull);
  std::vector<SurfaceContact::Term> terms;
  terms.reserve(cage.size());
  for (std::size_t k = 0; k < cage.size(); ++k) {
    terms.push_back(
        {cage[k], static_cast<float>(weights[k] * (1 / total + dot(points[cage[k]] - centre, pull)))});
  }
  return terms;
}

/// A few vertices on all sides of a part.
std::vector<Index> cage_of(std::span<const Vec3> points, std::span<const Index> vertices) {
  if (vertices.empty()) return {0};
  const contact::Box box(points, vertices, {});
  std::vector<Index> cage;
  for (const double x : {-1, 1}) {
    for (const Vec3& way : {Vec3{x, 1, 1}, {x, 1, -1}, {x, -1, 1}, {x, -1, -1}}) {
      cage.push_back(
          std::ranges::max(vertices, {}, [&](Index v) { return dot(box.coordinates(points[v]), way); }));
    }
  }
  return cage;
}

/// Body models rest with their origin in the trunk, while their clips walk on the level of the origin.
Vec3 onto_floor(const Affine& placing, ConstFrameView poses) {
  constexpr double kInTrunk = 0.25;
  constexpr std::array kStanding{-0.03, 0.1};
  const double origin = placing.translation.y;
  double lowest = Bounds::kFar;
  const kernels::PointsIn pose = kernels::points_of(poses);
  for (std::size_t v = 0; v < poses.vertices; ++v) lowest = std::min(lowest, placing(pose[v]).y);
  const bool stands = origin > kInTrunk && lowest > origin + kStanding[0] && lowest < origin + kStanding[1];
  return stands ? inverse(placing.linear) * Vec3{0, -origin, 0} : Vec3{};
}

class SurfaceCarver {
 public:
  SurfaceCarver(const Model& model, const Stance& stance, std::span<const Vec3> rest)
      : model_(model), stance_(stance), nodes_(nearest_nodes(model.surface, rest)) {
    up = nearest_axis(model.alignment.rotation * stance.up);
    const Vec3 source_up = nearest_axis(stance.up);
    const Mat3 upright = *std::ranges::find(quarter_turns(), up, &Mat3::y);
    // An alignment that leans would tilt the source's floor.
    const Mat3 turn = upright * Quaternion::between(model.alignment.rotation * source_up, up).matrix() *
                      model.alignment.rotation;
    Bounds own;
    for (const Index v : model.surface.vertex_of) own.add(upright * rest[v]);
    Bounds theirs;
    for (const Triangle& face : model.source.faces) {
      for (const Index v : face) theirs.add(turn * model.source.rest[v]);
    }
    result.source.placing = standing(turn, theirs);
    result.target.placing = standing(upright, own);
    travel_scale = leg_ratio(model, stance, source_up, theirs.low.y);
    puppet.travel =
        travel_scale * norm(result.target.placing.linear.y) / norm(result.source.placing.linear.y);
    for (const Vec3& p : model.source.rest) puppet.source.push_back(result.source.placing(p));
    for (const Vec3& p : rest) puppet.target.push_back(result.target.placing(p));
    add_limbs();
    share_out_vertices();
  }

  /// Gives the tables' points their terms.
  void bind(const contact::Compiled& compiled) {
    result.tables = compiled.tables;
    for (const bool is_source : {true, false}) {
      const std::vector<Vec3>& points = is_source ? puppet.source : puppet.target;
      SurfaceContact::Points& bound = is_source ? result.source : result.target;
      std::vector<std::vector<Index>> cages;
      cages.reserve(puppet.parts.size());
      for (const Puppet::Part& part : puppet.parts) {
        cages.push_back(cage_of(points, (is_source ? part.source : part.target).vertices));
      }
      for (const auto& [spot, part] : is_source ? compiled.source : compiled.target) {
        // A hinge's spot names a part.
        if (part != kNoIndex && spot.place == points[spot.vertex]) {
          bound.terms.push_back({spot.vertex, 1});
        } else {
          std::ranges::copy(terms_for(spot.place, points, cages[part == kNoIndex ? spot.vertex : part]),
                            std::back_inserter(bound.terms));
        }
        bound.starts.push_back(static_cast<Index>(bound.terms.size()));
      }
    }
  }

  Puppet puppet{{}};
  SurfaceContact result;
  Vec3 up;
  double travel_scale = 1;

 private:
  /// A limb's hinges and parts follow one another from these on.
  struct Cut {
    Index hinge = kNoIndex;
    Index part = 0;
    /// A leg's; else 0.
    double height = 0;
    std::span<const double> hinges{};
  };

  [[nodiscard]] Vec3 placed(const Vec3& solved) const {
    return result.target.placing(model_.to_target(solved));
  }

  /// The middle of a limb, so far along it.
  [[nodiscard]] Vec3 middle_of(const anatomy::Limb& limb, double along) const {
    Vec3 sum;
    double total = 0;
    for (const Index p : limb.patches) {
      const double weight =
          stance_.patches.areas[p] / (std::pow((stance_.limbs.along[p] - along) / kSpread, 6) + 1) + 1e-300;
      sum += weight * stance_.patches.centres[p];
      total += weight;
    }
    return placed(sum / total);
  }

  Index add_part(Organ organ, Index hinge, const Vec3& axis) {
    puppet.parts.push_back({organ, hinge, axis});
    return static_cast<Index>(puppet.parts.size() - 1);
  }

  void add_limbs() {
    for (Index k = 0; k < kTrunkParts; ++k) add_part(Organ::kTrunk, 1, {0, 1, 0});
    std::vector<double> driven(stance_.limbs.all.size());
    for (const auto& [t, patch, area] : stance_.patches.parts) {
      if (const Index l = stance_.limbs.limb_of[patch]; l != kNoIndex) {
        driven[l] += model_.driven(t) ? area : -area;
      }
    }
    for (Index l = 0; l < stance_.limbs.all.size(); ++l) {
      const anatomy::Limb& limb = stance_.limbs.all[l];
      Cut& cut = cuts_.emplace_back(
          Cut{static_cast<Index>(puppet.hinges.size()), static_cast<Index>(puppet.parts.size())});
      const Vec3 way = placed(limb.end) - placed(limb.base);
      const double length = std::max(norm(way), 0.1);
      if (const auto leg = std::ranges::find(stance_.legs, l, &Stance::Leg::limb);
          leg != stance_.legs.end()) {
        cut.height = leg->height;
        add_part(Organ::kLeg, 1, way);
        puppet.hinges.push_back(
            {1, Organ::kFoot, {placed(limb.end), add_part(Organ::kFoot, cut.hinge, way)}, length, {}, true});
        continue;
      }
      // What the source does not drive, such as antlers, is not bent either.
      if (driven[l] <= 0) {
        cut.hinge = kNoIndex;
        continue;
      }
      const bool is_arm = is_person_arm(stance_, l);
      const bool is_head = !is_arm && stance_.legs.size() == 2 && normalized(way).y > 0.7;
      has_arms_ = has_arms_ || is_arm;
      cut.hinges =
          is_arm ? std::span(kArmHinges) : std::span(kTailHinges).first(is_head ? 1 : kTailHinges.size());
      for (Index k = 0; k < cut.hinges.size(); ++k) {
        const Organ organ = is_arm    ? std::array{Organ::kUpperArm, Organ::kForearm, Organ::kHand}[k]
                            : is_head ? Organ::kHead
                                      : Organ::kTail;
        puppet.hinges.push_back({k == 0 ? 1 : cut.hinge + k - 1,
                                 organ,
                                 {middle_of(limb, cut.hinges[k]), add_part(organ, cut.hinge + k, way)},
                                 length});
      }
    }
  }

  /// How far out on its limb a node is. The patches know that only at their centres.
  [[nodiscard]] double along_at(Index node) const {
    const PatchGraph& patches = stance_.patches;
    const Index own = patches.patch_of[node];
    double sum = 0;
    double total = 0;
    const auto add = [&](Index p) {
      const Vec3 way = (patches.centres[p] - model_.surface.positions[node]) / patches.spacing;
      const double weight = std::exp(-2 * std::min(dot(way, way), 100.0));
      sum += stance_.limbs.limb_of[p] == stance_.limbs.limb_of[own] ? weight * stance_.limbs.along[p] : 0;
      total += weight;
    };
    add(own);
    std::ranges::for_each(patches.graph.columns_of(own), add);
    return sum / total;
  }

  /// A node's part, or `kNoIndex` for the trunk; and how it rides.
  [[nodiscard]] std::pair<Index, SurfaceContact::Rider> seat_of(Index node) const {
    const Index limb = stance_.limbs.limb_of[stance_.patches.patch_of[node]];
    if (limb == kNoIndex || cuts_[limb].hinge == kNoIndex) return {kNoIndex, {}};
    const auto& [hinge, part, height, hinges] = cuts_[limb];
    if (height > 0) {
      const double share =
          (1 - stance_.height_of(model_.surface.positions[node]) / height) / (1 - kFootShare);
      return {share < 1 ? part : part + 1, {hinge, static_cast<float>(std::clamp(share, 0.0, 1.0))}};
    }
    const double along = along_at(node);
    Index k = 0;
    while (k + 1 < hinges.size() && along > hinges[k + 1] - kSpread) ++k;
    const double share = ramp(along, std::max(hinges[k] - kSpread, 0.0), hinges[k] + kSpread);
    return {share >= 0.5 ? part + k
            : k == 0     ? kNoIndex
                         : part + k - 1,
            {hinge + k, static_cast<float>(share)}};
  }

  void share_out_vertices() {
    const Surface& surface = model_.surface;
    std::vector<std::pair<Index, SurfaceContact::Rider>> seats(surface.positions.size());
    // A piece that is only carried along stays whole.
    std::map<Index, Index> firsts;
    Bounds trunk;
    for (Index node = 0; node < seats.size(); ++node) {
      const Index piece = surface.piece_of[node];
      seats[node] =
          seat_of(model_.piece_solved[piece] != 0 ? node : firsts.emplace(piece, node).first->second);
      if (seats[node].first == kNoIndex) trunk.add(puppet.target[surface.vertex_of[node]]);
    }
    for (Index node = 0; node < seats.size(); ++node) {
      const Index vertex = surface.vertex_of[node];
      const double level = has_arms_ ? (puppet.target[vertex].y - trunk.low.y) / (trunk.size().y + 1e-9) : 0;
      Index& part = seats[node].first;
      if (part == kNoIndex) part = static_cast<Index>(kTrunkParts * level);
      puppet.parts[part].target.vertices.push_back(vertex);
    }
    for (const Index node : nodes_) result.riders.push_back(seats[node].second);
    puppet.hinges[0].pivot =
        puppet.hinges[1].pivot = {contact::Box(puppet.target, puppet.parts[0].target.vertices, {}).centre, 0};

    std::vector<Index> parts_of_faces(model_.source.faces.size(), kNoIndex);
    for (Index t = 0; t < surface.triangles.size(); ++t) {
      const auto [a, b, c] = surface.triangles[t];
      const Index part = seats[seats[b].first == seats[c].first ? b : a].first;
      puppet.parts[part].target.triangles.push_back(
          {surface.vertex_of[a], surface.vertex_of[b], surface.vertex_of[c]});
      for (const Match& match : model_.driven(t) ? model_.matches_of(t) : std::span<const Match>()) {
        parts_of_faces[match.face] = part;
      }
    }
    std::vector<Index> taken(puppet.source.size(), kNoIndex);
    for (std::size_t f = 0; f < parts_of_faces.size(); ++f) {
      const Index part = parts_of_faces[f];
      if (part == kNoIndex) continue;
      puppet.parts[part].source.triangles.push_back(model_.source.faces[f]);
      for (const Index v : model_.source.faces[f]) {
        if (std::exchange(taken[v], part) != part) puppet.parts[part].source.vertices.push_back(v);
      }
    }
  }

  const Model& model_;
  const Stance& stance_;
  std::vector<Index> nodes_;
  std::vector<Cut> cuts_;
  bool has_arms_ = false;
};

}  // namespace

std::optional<ContactStage> find_contact(const Model& model, const Stance& stance, std::span<const Vec3> rest,
                                         const contact::Wishes& wishes) {
  SurfaceCarver carver(model, stance, rest);
  const auto is_lost = [](const Puppet::Part& part) {
    return part.organ == Organ::kFoot && part.source.vertices.empty() && !part.target.vertices.empty();
  };
  if (wishes.floor && std::ranges::any_of(carver.puppet.parts, is_lost)) return {};
  const contact::Compiled compiled = compile(carver.puppet, wishes);
  if (compiled.tables.empty()) return {};
  carver.bind(compiled);
  const double travel_scale = wishes.floor ? carver.travel_scale : model.alignment.scale;
  rigidity::Stage stage{
      .name = "contact",
      .operations = contact::operations_of(compiled.tables) / static_cast<double>(rest.size())};
  // A body that moves less may be moving only a mane or a tail, which the target need not have.
  stage.slight_motion = 0.015;
  if (wishes.floor) stage.placing = std::bind_front(onto_floor, carver.result.source.placing);
  stage.pull = [](const kernels::TargetTables& tables, auto... frames) {
    kernels::cpu::pull_contact(tables.contact, frames...);
  };
  stage.install = [contact = std::move(carver.result), travel_scale](kernels::TargetTables& tables) {
    tables.contact = contact;
    tables.travel_scale = travel_scale;
  };
  return ContactStage{
      stage,
      fmt::format(
          "{}, with {} up and the floor at its lowest point; it travels {:.3g} times as far as the source",
          stance.legs.empty() ? "no legs were found, so it rests on the floor as a whole"
                              : "it stands on " + counted(stance.legs.size(), "leg"),
          axis_name(carver.up), travel_scale)};
}

}  // namespace pliant::character
