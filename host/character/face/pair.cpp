#include "character/face/pair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "character/face/sides.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/point_index.hpp"
#include "core/ramp.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "pliant/transform.hpp"

namespace pliant::character {
namespace {

using anatomy::HeadGuess;
using anatomy::HeadLabels;

/// Teeth, lashes and hair that drive may stick out of the skin's box by this share of its diagonal. Anything
/// further out is a body.
constexpr double kRoomAroundSkin = 0.15;
/// Of a face's diagonal, for one that shows no eyes.
constexpr double kUsualEyeDistance = 0.25;
/// A rim draws the skin within this distance along to its counterpart.
constexpr double kRimReach = 0.45;
/// Lids that find their own way take the rest of their motion from this far outside the source's.
constexpr Vec3 kPastLids{0.12, 0.18, 0};
/// A lid's edge is found to within this, so a map that is no further off is left alone.
constexpr double kRimDoubt = 0.05;
/// Lids that are further apart are open.
constexpr double kOpenEye = 0.04;

/// The source's piece that drives the most, if all the others that drive lie within its box, as teeth do.
std::optional<Index> main_piece(const Surface& source, const Correspondence& map, bool insist) {
  std::vector<char> drives(map.source_triangles.size());
  for (const Correspondence::Pair& pair : map.pairs) drives[pair.source] = 1;
  std::vector<double> areas(source.piece_count);
  std::vector<Bounds> bounds(source.piece_count);
  Bounds all;
  for (Index t = 0; t < source.triangles.size(); ++t) {
    bounds[source.piece_of_triangle(t)].add(source.corners(t).centre());
    if (drives[source.origin[t]] == 0) continue;
    areas[source.piece_of_triangle(t)] += source.corners(t).area();
    all.add(source.corners(t).centre());
  }
  const auto piece = static_cast<Index>(std::ranges::max_element(areas) - areas.begin());
  const Bounds room = bounds[piece].grown(kRoomAroundSkin * bounds[piece].diagonal());
  return insist || (room.contains(all.low) && room.contains(all.high)) ? std::optional(piece) : std::nullopt;
}

/// The target's piece that is driven the most.
Index driven_piece(const rigidity::Model& model) {
  std::vector<double> areas(model.surface.piece_count);
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    areas[model.surface.piece_of_triangle(t)] += model.matched[t] != 0 ? model.surface.corners(t).area() : 0;
  }
  return static_cast<Index>(std::ranges::max_element(areas) - areas.begin());
}

/// Where a head is that `warp` takes another's coordinates to, before `back` takes them to its mesh's.
HeadGuess guess_from(const Head& other, const Warp& warp, const Similarity& back) {
  const std::optional<Rim>& mouth = other.rims[Head::kMouth];
  return {transpose(back.rotation),
          {back(warp({0.5, 0, 0})), back(warp({-0.5, 0, 0}))},
          mouth ? std::optional(back(warp(mouth->centre()))) : std::nullopt};
}

}  // namespace

std::optional<SourceFace> SourceFace::find(const Mesh& source, const Correspondence& map, bool insist) {
  Surface surface =
      make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto);
  const std::optional<Index> piece = main_piece(surface, map, insist);
  if (!piece) return {};
  orient_outward(surface);
  std::optional<anatomy::Face> face = anatomy::find_face(surface, *piece, map.source_triangles, insist);
  if (!face) return {};
  return SourceFace{std::move(*face), std::move(surface)};
}

float jaw_share(const Head& head, const Vec3& point, double side) {
  const std::optional<Rim>& lips = head.rims[Head::kMouth];
  if (!lips) return 0;
  // From the corners of the jaw to the ears and the throat. A snout is all jaw.
  const Vec3 off = point - Vec3{0, lips->centre().y, std::min(lips->centre().z, std::max(point.z, 0.25))};
  // A person's mouth is about 1 below the eyes. A face that has it higher has a smaller jaw too.
  const double smallness = std::clamp(1 / (lips->centre().y * lips->centre().y), 1.0, 2.0);
  const double distance = std::hypot(off.x, smallness * off.y, smallness * off.z);
  return static_cast<float>((1 - side) / 2 * (1 - ramp(distance, 1.1, 1.9)));
}

void Warp::symmetrize() {
  for (const auto& [from, to] : std::vector(pairs_)) add({-from.x, from.y, from.z}, {-to.x, to.y, to.z});
}

Warp Warp::inverted() const {
  Warp other;
  for (const auto& [from, to] : pairs_) other.add(to, from);
  return other;
}

/// The mean of the pairs' offsets, in which the near ones count the most (Shepard 1968).
Vec3 Warp::operator()(const Vec3& point) const {
  constexpr double kSoftening = 0.2;
  Vec3 sum;
  double total = 1e-300;
  for (const auto& [from, to] : pairs_) {
    const double nearness = 1 / (kSoftening * kSoftening + dot(point - from, point - from));
    const double weight = nearness * nearness * nearness * nearness;
    sum += weight * (to - from);
    total += weight;
  }
  return point + sum / total;
}

FacePair::FacePair(const Mesh& source_mesh, SourceFace face, const Mesh& target_mesh,
                   const FaceFeatures& given, const rigidity::Model& model)
    : source_size(face.skin.bounds.diagonal()),
      alignment(model.alignment),
      is_mask_(face.kind == anatomy::Face::Kind::kMask) {
  Surface surface = model.surface;
  for (Index node = 0; node < surface.positions.size(); ++node) {
    surface.positions[node] = target_mesh.positions[surface.vertex_of[node]];
  }
  orient_outward(surface);
  const std::array labels{HeadLabels(source_mesh, face.surface), HeadLabels(target_mesh, surface, given)};
  const std::array surfaces{&face.surface, &surface};

  // Whichever shows its own features says where to look for the other's.
  const double scale = 1 / (kUsualEyeDistance * source_size);
  const Similarity blind{{}, scale, -scale * face.skin.bounds.centre()};
  heads_.emplace_back(labels[0].applied_to(face.surface), blind, face.skin.piece);
  heads_.emplace_back(labels[1].applied_to(surface), blind * inverse(alignment), driven_piece(model));
  std::size_t known = 0;
  if (const std::optional<HeadGuess> guess =
          guess_by_openings(face.surface, face.skin.piece, face.openings)) {
    heads_[0] = Head(face.surface, labels[0], *guess);
  }
  for (std::size_t side = 0; side < 2 && !heads_[known].has_eyes(); ++side) {
    if (std::optional<Head> head = find_head_by_eyes(*surfaces[side], labels[side])) {
      heads_[known = side] = std::move(*head);
    }
  }
  const std::size_t other = 1 - known;
  const Similarity placing = heads_[known].placing * (known == 0 ? inverse(alignment) : alignment);
  heads_[other] = Head(labels[other].applied_to(*surfaces[other]), placing, heads_[other].skin);
  draw_warp(model);
  if (heads_[known].has_eyes()) {
    heads_[other] = Head(*surfaces[other], labels[other],
                         guess_from(heads_[known], known == 0 ? forth_ : back_, inverse(placing)));
    draw_warp(model);
    const Mat3 turn =
        Quaternion::between(alignment.rotation * source().placing.rotation.x, target().placing.rotation.x)
            .matrix();
    const Vec3 origin = inverse(source().placing).translation;
    const Vec3 middle = target().placing(alignment(origin));
    alignment.rotation = turn * alignment.rotation;
    alignment.translation += inverse(target().placing)({0, middle.y, middle.z}) - alignment(origin);
  } else {
    for (Head& head : heads_) head.index_skin();
  }
  lend_rims();
  for (const std::size_t side : {0U, 1U}) sort_pieces(labels[side], heads_[side]);
  side_by_side([&] { source_sides_ = sides_of_mouth(source()); }, [&] { sides = sides_of_mouth(target()); });
  if (is_mask_ && source().asymmetry < 0.1 * anatomy::kSymmetricHead) {
    const PointIndex nodes(source().surface.positions);
    for (const Vec3& p : nodes.points()) images_.push_back(nodes.nearest({-p.x, p.y, p.z}));
  }
  for (const auto& [triangle, corner] : is_mask_ ? Loop() : face.skin.border) {
    neck.push_back(source().surface.positions[face.surface.triangles[triangle][corner]]);
  }
}

/// From the map's pairs on the skin, evenly by area.
void FacePair::draw_warp(const rigidity::Model& model) {
  const double pairs = is_mask_ ? 400 : 1200;
  constexpr double kNearlySymmetric = 0.02;
  const Surface& surface = target().surface;
  const auto their_centre = [&](const rigidity::Match& match) {
    return source().placing(corners_of(model.source.rest, match.vertices).centre());
  };
  // The face's features count for more than a skull or a neck.
  const auto share_of = [&](Index t) {
    if (model.matched[t] == 0 || !target().is_skin(t)) return 0.0;
    const Vec3 theirs = their_centre(model.matches_of(t)[0]);
    return surface.corners(t).area() / (1 + std::pow(dot(theirs, theirs) / 2, 2));
  };
  double all = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) all += share_of(t);
  back_ = {};
  double passed = 0;
  for (Index t = 0; all > 0 && t < surface.triangles.size(); ++t) {
    passed += share_of(t) / all * pairs;
    if (passed < 1) continue;
    passed = std::fmod(passed, 1);
    Vec3 theirs;
    for (const rigidity::Match& match : model.matches_of(t)) theirs += match.share * their_centre(match);
    back_.add(surface.corners(t).centre(), theirs);
  }
  if (std::max(source().asymmetry, target().asymmetry) < kNearlySymmetric) back_.symmetrize();
  forth_ = back_.inverted();
}

/// A rim that only one face shows is drawn onto the other's skin.
void FacePair::lend_rims() {
  for (std::size_t r = 0; r < misses_.size(); ++r) {
    is_seen_[r] = target().rims[r].has_value();
    for (const std::size_t side : {0U, 1U}) {
      const std::optional<Rim>& shown = heads_[1 - side].rims[r];
      if (heads_[side].rims[r] || !shown) continue;
      std::array<std::vector<Vec3>, 2> edges;
      const auto drawn = [&](const Vec3& p) {
        return heads_[side].on_skin((side == 0 ? back_ : forth_)(p)).point;
      };
      std::ranges::transform(shown->upper, std::back_inserter(edges[0]), drawn);
      std::ranges::transform(shown->lower, std::back_inserter(edges[1]), drawn);
      heads_[side].rims[r].emplace(edges[0], edges[1]);
    }
    const std::optional<Rim>& own = target().rims[r];
    const std::optional<Rim>& theirs = source().rims[r];
    if (!own || !theirs) continue;
    const double openness = (own->gap() + 1e-9) / own->width() / (theirs->gap() / theirs->width());
    // A mask's lids are too coarse to lend their folds.
    if (r != Head::kMouth && has_lids(r)) {
      unlikeness_[r] = is_mask_ ? 1 : ramp(std::abs(std::log(openness)), 0.25, 0.4);
    }
    const double unlike = r == Head::kMouth ? 0 : unlikeness_[r];
    for (std::size_t k = 0; k < Rim::kStations; ++k) {
      const double angle = std::numbers::pi * static_cast<double>(k) / (Rim::kStations - 1);
      const Vec3 aside{-unlike * kPastLids.x * std::cos(angle), 0, 0};
      const Vec3 up{0, unlike * kPastLids.y * std::sin(angle), 0};
      misses_[r][0][k] = theirs->upper[k] + aside + up - back_(own->upper[k]);
      misses_[r][1][k] = theirs->lower[k] + aside - up - back_(own->lower[k]);
      if (r == Head::kMouth) continue;
      for (Rim::Line& line : misses_[r]) {
        line[k] = std::max(unlike, ramp(norm(line[k]), kRimDoubt, 2 * kRimDoubt)) * line[k];
      }
    }
  }
}

bool FacePair::has_lids(std::size_t eye) const {
  const std::optional<Rim>& theirs = source().rims[eye];
  return theirs && theirs->gap() > kOpenEye && target().rims[eye];
}

FacePair::Twin FacePair::twin_of(const Vec3& point, double side, const Vec3& normal) const {
  Vec3 place = back_(point);
  double freedom = 1;
  for (std::size_t r = 0; r < misses_.size(); ++r) {
    const std::optional<Rim>& rim = target().rims[r];
    if (!rim) continue;
    const double station = rim->station_at(point.x);
    const Vec3 off = point - rim->middle_at(point.x);
    const double upper = r == Head::kMouth ? ramp(side, -0.2, 0.2) : off.y > 0 ? 1 : 0;
    const double half_gap = 0.5 * (Rim::on(rim->upper, station).y - Rim::on(rim->lower, station).y);
    const double distance = std::hypot(off.x, std::max(std::abs(off.y) - half_gap, 0.0), 0.5 * off.z);
    // Lids that go their own way stay on their eye, whatever the brow does.
    if (r != Head::kMouth) freedom *= 1 - unlikeness_[r] * (1 - ramp(distance, 0, 0.5 * kRimReach));
    place += (1 - ramp(distance, 0, kRimReach)) *
             (upper * Rim::on(misses_[r][0], station) + (1 - upper) * Rim::on(misses_[r][1], station));
  }
  // A lip never follows the other, however near that is.
  const TriangleIndex::Filter is_alike = [&](Index t) {
    const auto [a, b, c] = source().surface.triangles[t];
    return side * (source_sides_[a] + source_sides_[b] + source_sides_[c]) / 3 > -0.05;
  };
  TriangleIndex::Hit hit = source().on_skin(place, TriangleIndex::kAnyDistance, {}, is_alike);
  if (!hit) hit = source().on_skin(place);
  const double distance = hit.distance;
  if (!is_mask_ && normal != Vec3{}) {
    if (const auto facing = source().on_skin(place, distance + 0.05, normal, is_alike)) hit = facing;
  }
  Twin twin{terms_of(hit), distance};
  for (FaceTables::Term& term : twin.terms) term.weight *= static_cast<float>(freedom);
  return twin;
}

Terms FacePair::terms_of(const TriangleIndex::Hit& hit) const {
  const Surface& surface = source().surface;
  Terms terms;
  const auto add = [&](const TriangleIndex::Hit& at, bool is_image) {
    const Triangle& nodes = surface.triangles[at.triangle];
    for (int k = 0; k < 3; ++k) {
      const Corners opposite{at.point, surface.positions[nodes[(k + 1) % 3]],
                             surface.positions[nodes[(k + 2) % 3]]};
      const Index node = is_image ? images_[nodes[k]] : nodes[k];
      const auto weight = static_cast<float>(opposite.area() / surface.corners(at.triangle).area());
      if (const auto known = std::ranges::find(terms, surface.vertex_of[node], &FaceTables::Term::vertex);
          known != terms.end()) {
        known->weight += weight;
      } else {
        terms.push_back({surface.vertex_of[node], weight,
                         jaw_share(source(), surface.positions[node], source_sides_[node])});
      }
    }
  };
  add(hit, false);
  if (images_.empty()) return terms;
  // The quads of its two sides are not cut into triangles alike.
  const Vec3 within = hit.point + 1e-3 * (surface.corners(hit.triangle).centre() - hit.point);
  add(source().on_skin({-within.x, within.y, within.z}), true);
  for (FaceTables::Term& term : terms) term.weight /= 2;
  return terms;
}

Note FacePair::describe() const {
  if (!target().has_eyes()) {
    return remark("it is taken for a face, though neither mesh shows its eyes; --face off undoes this");
  }
  const auto count = [&](Role role) {
    return static_cast<std::size_t>(std::ranges::count(target().roles, role));
  };
  return remark(
      fmt::format("it is taken for a face, with {} and {}; of its pieces, {} eyes, {} teeth and {} lashes; "
                  "--features corrects "
                  "that, and --face off undoes it",
                  is_seen_[0] && is_seen_[1] ? "lids" : "eyes where the source's fall",
                  is_seen_[Head::kMouth] ? "lips that part" : "a sealed mouth",
                  count(Role::kEye) == 1 ? "1 is" : fmt::format("{} are", count(Role::kEye)),
                  count(Role::kUpperTeeth) + count(Role::kLowerTeeth), count(Role::kLash)));
}

}  // namespace pliant::character
