#include "contact/ground.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "pliant/transform.hpp"

namespace pliant::contact {
namespace {

using anatomy::Stance;
using kernels::GroundTables;
using rigidity::Match;
using rigidity::Model;
static_assert(anatomy::Limbs::kMost <= GroundTables::kMostFeet);

/// The lowest share of a leg, which is moved as a whole.
constexpr double kFootShare = 0.3;
/// Clips seldom keep to the floor of their rest pose. A foot that is within this many legs of it stands on
/// it.
constexpr double kHovering = 0.035;
/// The innermost share of each limb moves little, and counts as trunk.
constexpr double kTrunkShare = 0.2;
/// The top of the hips, in legs.
constexpr double kHipHeight = 1.3;
/// As a share of the diagonal. It gives a flat target a height to measure by.
constexpr double kShortestLeg = 0.01;
/// A foot's probes point up to this height on the unit sphere, which takes in toes and heel and leaves out
/// the shin.
constexpr double kHighestFootProbe = 0.3;

/// A foot or the trunk, as vertices of both meshes.
struct BodyPart {
  std::vector<Index> source;
  std::vector<Index> target;

  void add(const Model& model, Index t) {
    for (const Index node : model.surface.triangles[t]) target.push_back(model.surface.vertex_of[node]);
    if (!model.driven(t)) return;
    for (const Match& match : model.matches_of(t)) {
      source.insert(source.end(), match.vertices.begin(), match.vertices.end());
    }
  }
};

/// The trunk, and then each leg's foot. A target with no legs is one foot.
std::vector<BodyPart> find_parts(const Model& model, const Stance& stance) {
  std::vector<BodyPart> parts(1 + std::max<std::size_t>(stance.legs.size(), 1));
  for (const auto& [t, patch, area] : stance.patches.parts) {
    const Index limb = stance.limbs.limb_of[patch];
    const auto leg = std::ranges::find(stance.legs, limb, &Stance::Leg::limb);
    if (stance.legs.empty()) parts[1].add(model, t);
    if (stance.legs.empty() || stance.limbs.along[patch] < kTrunkShare) parts[0].add(model, t);
    if (leg != stance.legs.end() && stance.height_of(stance.patches.centres[patch]) <
                                        kFootShare * leg->height + stance.patches.spacing / 2) {
      parts[1 + (leg - stance.legs.begin())].add(model, t);
    }
  }
  return parts;
}

/// The target's legs over the source's, from the heights of all that lies up to the hips.
double leg_ratio(const Model& model, const Stance& stance, double leg, const Vec3& source_up,
                 double source_floor) {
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

/// For each probe, the vertex that lies furthest in its direction once the part's box is made a cube. The
/// directions reach from straight down to `highest`.
std::array<Index, GroundTables::kProbes> outermost(std::span<const Index> vertices,
                                                   std::span<const Vec3> rest, const Affine& to_floor,
                                                   double highest) {
  Bounds bounds;
  for (const Index v : vertices) bounds.add(to_floor(rest[v]));
  const Vec3 size = bounds.grown(0.05 * bounds.diagonal()).size();
  std::array<Index, GroundTables::kProbes> found{};
  for (Index i = 0; i < found.size(); ++i) {
    const double z = -1 + (highest + 1) * i / (GroundTables::kProbes - 1);
    const double angle = i * std::numbers::pi * (3 - std::sqrt(5.0));
    const double radius = std::sqrt(std::max(1 - z * z, 0.0));
    const Vec3 direction{radius * std::cos(angle) / size.x, radius * std::sin(angle) / size.y, z / size.z};
    found[i] = std::ranges::max(vertices, {}, [&](Index v) { return dot(to_floor(rest[v]), direction); });
  }
  return found;
}

void add_probes(const BodyPart& part, std::span<const Vec3> source, std::span<const Vec3> target,
                double highest, GroundTables& tables) {
  const auto from = outermost(part.source, source, tables.from_source, highest);
  const auto to = outermost(part.target, target, tables.from_target, highest);
  std::array<Vec3, GroundTables::kProbes> places;
  std::ranges::transform(from, places.begin(), [&](Index v) { return tables.from_source(source[v]); });
  const Vec3 centre = centroid(places);
  Mat3 moments{{}, {}, {}};
  for (const Vec3& place : places) moments = moments + outer(place - centre, place - centre);
  // These weights give the part's deformation gradient, whose turn about z is not upset by a tilt.
  const Mat3 whitening = inverse(moments + 1e-4 * (moments.x.x + moments.y.y + moments.z.z) * Mat3{});
  for (Index i = 0; i < GroundTables::kProbes; ++i) {
    const Vec3 apart = tables.from_target(target[to[i]]) - places[i];
    const Vec3 weight = whitening * (places[i] - centre);
    tables.probes.push_back({from[i], to[i], {apart.x, apart.y}, {weight.x, -weight.y}});
  }
}

Vec3 nearest_axis(const Vec3& direction) {
  return std::ranges::max(quarter_turns(), {}, [&](const Mat3& turn) { return dot(turn.x, direction); }).x;
}

std::string axis_name(const Vec3& axis) {
  return fmt::format("{}{}", axis.x + axis.y + axis.z < 0 ? "-" : "",
                     axis.x != 0   ? 'x'
                     : axis.y != 0 ? 'y'
                                   : 'z');
}

}  // namespace

Grounding find_grounding(const Model& model, const Stance& stance, std::span<const Vec3> rest) {
  const Surface& surface = model.surface;
  const std::vector<BodyPart> parts = find_parts(model, stance);
  if (std::ranges::any_of(parts, [](const BodyPart& part) { return part.source.empty(); })) {
    fail("a foot has no counterpart on the source, so --ground cannot place it; put a marker on each foot");
  }
  double leg = stance.legs.empty() ? -anatomy::lowest_along(surface.positions, -stance.up) - stance.floor : 0;
  for (const Stance::Leg& one : stance.legs) leg += one.height / static_cast<double>(stance.legs.size());
  leg = std::max(leg, kShortestLeg);

  const Vec3 up = nearest_axis(model.alignment.rotation * stance.up);
  const Vec3 source_up = nearest_axis(stance.up);
  double source_floor = Bounds::kFar;
  for (const Triangle& face : model.source.faces) {
    for (const Index v : face) {
      source_floor = std::min(source_floor, dot(model.source.rest[v], source_up));
    }
  }
  const double travel_scale = leg_ratio(model, stance, leg, source_up, source_floor);

  GroundTables ground;
  const Mat3 upright = *std::ranges::find(quarter_turns(), up, &Mat3::z);
  ground.from_target.linear = 1 / (leg * model.diagonal) * upright;
  ground.from_target.translation = -(ground.from_target.linear * model.to_target(stance.floor * stance.up));
  // An alignment that leans would tilt the source's floor.
  const Mat3 level = Quaternion::between(model.alignment.rotation * source_up, up).matrix();
  ground.from_source.linear = travel_scale * (ground.from_target.linear * level * model.alignment.rotation);
  ground.from_source.translation =
      -(ground.from_source.linear * (source_floor * source_up)) - Vec3{0, 0, kHovering};
  // The source is shifted so that its feet are under the target's on average. The offset that remains for
  // each foot turns with that foot.
  Vec3 apart;
  for (const BodyPart& foot : std::span(parts).subspan(1)) {
    apart += ground.from_target(rest[outermost(foot.target, rest, ground.from_target, -1)[0]]) -
             ground.from_source(
                 model.source.rest[outermost(foot.source, model.source.rest, ground.from_source, -1)[0]]);
  }
  ground.from_source.translation += Vec3{apart.x, apart.y, 0} / static_cast<double>(parts.size() - 1);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    add_probes(parts[p], model.source.rest, rest, p == 0 || stance.legs.empty() ? 1 : kHighestFootProbe,
               ground);
  }

  const std::vector<Index> nodes = nearest_nodes(surface, rest);
  ground.vertices.resize(nodes.size());
  for (std::size_t v = 0; v < nodes.size(); ++v) {
    const auto own = std::ranges::find(stance.legs, stance.limbs.limb_of[stance.patches.patch_of[nodes[v]]],
                                       &Stance::Leg::limb);
    if (own == stance.legs.end()) continue;
    const double height = stance.height_of(model.from_target(rest[v])) / own->height;
    ground.vertices[v] = {static_cast<float>(std::clamp((1 - height) / (1 - kFootShare), 0.0, 1.0)),
                          static_cast<Index>(own - stance.legs.begin())};
  }
  const auto install = [ground = std::move(ground), travel_scale](kernels::TargetTables& tables) {
    tables.ground = ground;
    tables.travel_scale = travel_scale;
  };
  return {
      {"--ground", install},
      fmt::format(
          "{}, with {} up and the floor at its lowest point; it travels {:.3g} times as far as the source",
          stance.legs.empty() ? "no legs were found, so it rests on the floor as a whole"
                              : "it stands on " + counted(stance.legs.size(), "leg"),
          axis_name(up), travel_scale)};
}

}  // namespace pliant::contact
