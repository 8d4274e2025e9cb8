// Decides, for each vertex of a face, what it takes from the solve and what from a bone.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "character/face/loose_pieces.hpp"
#include "character/face/rig.hpp"
#include "core/point_index.hpp"

namespace pliant::character {
namespace {

using kernels::FaceTables;
using rigidity::Match;
using Role = FaceRig::Role;

constexpr std::size_t kMostCells = 512;
/// Skin may move this many times as far as the source does nearby, which leaves room for other proportions.
constexpr double kMostGain = 4;
/// The skin beyond the source's border stops following it over this share of the face's diagonal.
constexpr double kFade = 0.22;
/// Where no mouth shows how large the face is, the source may be just a small part of it.
constexpr double kBlindFade = 0.4;
/// The chin moves the most, and needs all of the fade. Between these distances from the mouth, in its widths,
/// the fade loses this share of its length, so that the ears stay.
constexpr double kChinDistance = 1.5;
constexpr double kEarDistance = 2.4;
constexpr double kFadeLostAtEars = 0.65;
/// That distance is meant for the border, so this share of a node's way from the border is taken off its own.
constexpr double kWayFromBorder = 0.7;
/// A cavity follows the skin in full up to the first depth, and not at all from the second, in widths of its
/// opening.
constexpr double kShallow = 0.15;
constexpr double kDeep = 0.55;
/// The inside of the mouth goes over from the skull to the jaw between these depths below the teeth, in
/// widths of the mouth.
constexpr double kPalate = -0.2;
constexpr double kMouthFloor = 0.3;
/// A rim may move by this share of the bound on the rim opposite, and so may skin within this many widths of
/// it, less and less.
constexpr double kClosingShare = 0.25;
constexpr double kClosingReach = 0.6;
/// What kernels/shared/settle.hpp spends on each vertex.
constexpr double kSettlingOperations = 117;

double fade_of(const FaceRig& face) { return (face.mouth ? kFade : kBlindFade) * face.size; }

/// Adds a bone's samples, spread evenly over the area of its skin.
void add_samples(const FaceRig& face, const Model& model, std::span<const Index> bone, FaceTables& tables) {
  const double step = area_of(face.surface, bone) / FaceTables::kSamples;
  const std::size_t end = tables.samples.size() + FaceTables::kSamples;
  double passed = step / 2;
  for (const Index t : bone) {
    for (passed += face.surface.corners(t).area(); passed >= step && tables.samples.size() < end;
         passed -= step) {
      tables.samples.push_back(
          {model.source_vertex(t), face.surface.vertex_of[face.surface.triangles[t][0]]});
    }
  }
}

/// Groups the source's vertices into cells, by where on the target they drive. Returns the cells' places on
/// the target, which are spread as far apart as they can be.
std::vector<Vec3> add_cells(const Model& model, FaceTables& tables) {
  std::vector<std::pair<Vec3, double>> driven(model.source.rest.size());
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    for (const Match& match : model.driven(t) ? model.matches_of(t) : std::span<const Match>()) {
      for (const Index v : match.vertices) {
        driven[v] = {driven[v].first + model.surface.corners(t).centre(), driven[v].second + 1};
      }
    }
  }
  std::vector<Index> vertices;
  for (Index v = 0; v < driven.size(); ++v) {
    if (driven[v].second == 0) continue;
    vertices.push_back(v);
    driven[v].first = driven[v].first / driven[v].second;
  }
  std::vector<std::pair<double, Index>> nearest(vertices.size(), {Bounds::kFar, 0});
  std::vector<Vec3> places;
  for (std::size_t next = 0; places.size() < kMostCells && nearest[next].first > 0;) {
    const Vec3 seed = driven[vertices[next]].first;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      const Vec3 offset = driven[vertices[i]].first - seed;
      nearest[i] = std::min(nearest[i], {dot(offset, offset), static_cast<Index>(places.size())});
    }
    places.push_back(seed);
    next = static_cast<std::size_t>(std::ranges::max_element(nearest) - nearest.begin());
  }
  std::vector<std::vector<Index>> cells(places.size());
  for (std::size_t i = 0; i < vertices.size(); ++i) cells[nearest[i].second].push_back(vertices[i]);
  for (const std::vector<Index>& cell : cells) {
    tables.cell_vertices.insert(tables.cell_vertices.end(), cell.begin(), cell.end());
    tables.cell_offsets.push_back(static_cast<Index>(tables.cell_vertices.size()));
  }
  return places;
}

/// A cell's weight falls to 0 as it drops out of the nearest four, so the bound has no steps.
void bound_by_cells(const PointIndex& cells, const Vec3& place, double gain, FaceTables::Vertex& vertex) {
  std::array<Index, 5> buffer{};
  const std::span<const Index> near = cells.nearest(place, buffer);
  const auto distance = [&](std::size_t k) { return norm(cells.points()[near[k]] - place); };
  const std::size_t count = std::min(near.size(), vertex.cells.size());
  const double edge = 1.001 * distance(near.size() - 1) + 1e-12;
  double total = 0;
  for (std::size_t k = 0; k < count; ++k) total += edge - distance(k);
  for (std::size_t k = 0; k < count; ++k) {
    vertex.cells[k] = static_cast<std::uint16_t>(near[k]);
    vertex.reach[k] = static_cast<float>(gain * (edge - distance(k)) / total);
  }
}

/// A lid that is still on the source may have to move in order to meet the other. So near an opening, the
/// last cell gives way to the one across it.
void allow_closing(const RimPair& pair, const PointIndex& cells, const Vec3& place, double gain,
                   FaceTables::Vertex& vertex) {
  const Opening& rim = pair.target;
  const double fraction = std::clamp(rim.fraction_of(place), 0.0, 1.0);
  std::array ends{rim.place_at(0, fraction), rim.place_at(1, fraction)};
  std::ranges::sort(ends, {}, [&](const Vec3& end) { return norm(end - place); });
  const auto reach = static_cast<float>(kClosingShare * gain *
                                        (1 - ramp(norm(ends[0] - place), 0, kClosingReach * rim.width)));
  if (reach <= vertex.reach.back()) return;
  vertex.cells.back() = static_cast<std::uint16_t>(cells.nearest(ends[1]));
  vertex.reach.back() = reach;
}

/// For the nodes of the skin's own piece.
void settle_skin(const FaceRig& face, std::vector<FaceTables::Vertex>& nodes) {
  std::vector<Role> roles(nodes.size(), Role::kSkin);
  std::vector<char> kept(nodes.size());
  for (Index t = 0; t < face.roles.size(); ++t) {
    for (const Index node : face.surface.triangles[t]) {
      if (face.roles[t] == Role::kSkin || face.roles[t] == Role::kOther) kept[node] = 1;
      roles[node] = face.roles[t];
    }
  }
  for (Index node = 0; node < nodes.size(); ++node) {
    if (kept[node] != 0) continue;
    const Vec3& place = face.surface.positions[node];
    if (roles[node] == Role::kBeyond) {
      const TriangleIndex::Hit hit = face.skin_index->nearest(place, fade_of(face));
      const double room =
          hit && face.mouth
              ? 1 - kFadeLostAtEars *
                        ramp(face.mouth->distance(place) - kWayFromBorder * hit.distance / face.mouth->width,
                             kChinDistance, kEarDistance)
              : 1;
      nodes[node].follow = static_cast<float>(1 - ramp(hit.distance, 0, room * fade_of(face)));
      continue;
    }
    const double width = face.opening_width(place);
    nodes[node].follow = static_cast<float>(
        1 - ramp(face.skin_index->nearest(place, kDeep * width).distance, kShallow * width, kDeep * width));
    nodes[node].bone = FaceTables::kSkull;
    if (face.in_mouth(place)) {
      nodes[node].jaw = static_cast<float>(ramp(-face.mouth->height(place), kPalate, kMouthFloor));
    }
  }
}

/// `bounded` says whether skin is held still where the source is.
FaceTables compile_settling(const FaceRig& face, const Model& model, std::span<const Vec3> target,
                            bool bounded) {
  FaceTables tables;
  tables.alignment = model.alignment;
  tables.size = face.source.skin.bounds.diagonal();
  for (const std::vector<Index>& bone : face.bones) add_samples(face, model, bone, tables);

  std::vector<FaceTables::Vertex> nodes(face.surface.positions.size());
  settle_skin(face, nodes);
  for (const Vec3& centre : settle_loose_pieces(face, model, fade_of(face), nodes)) {
    tables.balls.push_back(model.to_target(centre));
  }
  if (face.mouth) tables.teeth = model.to_target(face.mouth->centre);
  if (bounded) {
    const PointIndex cells(add_cells(model, tables));
    for (Index node = 0; node < nodes.size(); ++node) {
      if (nodes[node].follow == 0) continue;
      const Vec3& place = face.surface.positions[node];
      const double gain = kMostGain * model.alignment.scale;
      bound_by_cells(cells, place, gain, nodes[node]);
      for (const RimPair& pair : face.rims) allow_closing(pair, cells, place, gain, nodes[node]);
    }
  }

  Surface in_user_units = face.surface;
  for (Index node = 0; node < nodes.size(); ++node) {
    in_user_units.positions[node] = target[face.surface.vertex_of[node]];
  }
  for (const Index node : nearest_nodes(in_user_units, target)) tables.vertices.push_back(nodes[node]);
  return tables;
}

}  // namespace

rigidity::Stage settling_stage(const FaceRig& face, const Model& model, std::span<const Vec3> target,
                               const RigidityOptions& options) {
  // Weights that were given may well move skin whose source is still.
  const bool bounded =
      options.animation_weight.values().size() <= 1 &&
      std::ranges::all_of(options.rigidity.values(), [](double weight) { return weight == 0; });
  return {.name = "the settling of a face",
          .install = [own = compile_settling(face, model, target, bounded)](
                         kernels::TargetTables& tables) { tables.face = own; },
          .operations = kSettlingOperations,
          .places_loose_pieces = true};
}

}  // namespace pliant::character
