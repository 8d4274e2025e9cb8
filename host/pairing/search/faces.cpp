// A face may be any part of the target, at any scale. Most show their eyes and mouth. Of any other, the nose
// is on the target's plane of symmetry, and sticks out. Each such place is tried as the nose, upright and
// upside down, and the likeliest are fitted. Eyes and mouth are then paired rim to rim.

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "core/similarity.hpp"
#include "cpu/threads.hpp"
#include "mesh/triangle_index.hpp"
#include "pairing/search/search.hpp"

namespace pliant::pairing {
namespace {

// Lengths are in a face's radii, as `Proxy` has them.

constexpr std::size_t kFacePatches = 400;
constexpr std::size_t kFinalists = 24;
constexpr std::size_t kSkinMarkers = 24;
/// Of the misfit that `try_placing` gives.
constexpr double kAlikeFaces = 0.25;
constexpr double kHopelessFaces = 0.5;
/// The piece that is seen most spans this share of the mesh's diagonal. A smaller one is only a part of a
/// character.
constexpr double kLeastSkin = 0.7;

/// The profile within this distance of a point tells which way a face there looks.
constexpr double kProfileReach = 1.2;
/// One place in each cell of this size is tried as the nose.
constexpr double kNoseCell = 0.1;
/// Within the first distance of a nose, nothing sticks out further than it by the second.
constexpr double kNoseReach = 0.4;
constexpr double kNoseSlack = 0.03;
/// The radii that are tried, in the target's own: from a face that fills it, down to a small one on a whole
/// body.
constexpr double kLargestRadius = 1.4;
constexpr double kRadiusStep = 0.83;
constexpr int kRadii = 18;
/// Closest points approach their goal slowly, so each step goes this much further.
constexpr double kOvershoot = 0.7;
/// A placing is ruled out if it leaves a given marker further than this from its counterpart.
constexpr double kMarkerMiss = 0.4;
/// Another placing is a rival if it lies this far from the best, or is turned by this many degrees.
constexpr double kRivalDistance = 0.5;
constexpr double kRivalDegrees = 30;
/// The best is beyond doubt if its rival's misfit is larger by this share.
constexpr double kClearMargin = 0.3;

/// The target is cropped this much wider than the face, which leaves the fit room to slide.
constexpr double kCropMargin = 1.25;
/// The stiffness that the skin is relaxed to, and in how many steps.
constexpr double kSkinStiffness = 0.1;
constexpr int kSkinSteps = 25;
/// A marker on the skin keeps this far from one on a rim.
constexpr double kRoomFromRims = 0.3;

/// The open skin of one piece within a sphere.
std::optional<Proxy> crop(const Subject& whole, Index piece, const Vec3& centre, double radius,
                          std::size_t count) {
  const Surface& surface = whole.surface;
  const std::vector<Index> kept = members_of(region_where(surface, [&](Index t) {
    return surface.piece_of_triangle(t) == piece && whole.exposure.own[t] >= kHidden &&
           norm(surface.corners(t).centre() - centre) < radius;
  }));
  if (kept.empty()) return {};
  Surface part = make_surface("the face", surface.positions, triangles_of(surface, kept), Weld::kNone);
  const std::vector<double> visible(part.triangles.size(), 1);
  return Proxy(std::move(part), visible, count);
}

/// A point where a surface crosses its mirror.
struct ProfilePoint {
  Vec3 place;
  /// As long as the profile is there.
  Vec3 normal;
};

std::vector<ProfilePoint> profile_of(const Surface& surface, std::span<const Index> triangles,
                                     const Plane& mirror) {
  std::vector<ProfilePoint> profile;
  for (const Index t : triangles) {
    const Corners corners = surface.corners(t);
    std::vector<Vec3> ends;
    for (const auto& [a, b] :
         {std::pair{corners.a, corners.b}, {corners.b, corners.c}, {corners.c, corners.a}}) {
      const double from = mirror.side_of(a);
      const double to = mirror.side_of(b);
      if ((from > 0) != (to > 0)) ends.push_back(a + from / (from - to) * (b - a));
    }
    if (ends.size() < 2) continue;
    const Vec3 normal = normalized(corners.normal() - dot(corners.normal(), mirror.normal) * mirror.normal);
    for (const Vec3& end : ends) profile.push_back({end, 0.5 * norm(ends[1] - ends[0]) * normal});
  }
  return profile;
}

/// Which way the profile faces around a point, in a face of this radius.
Vec3 front_at(std::span<const ProfilePoint> profile, const Vec3& place, double radius) {
  Vec3 sum;
  for (const ProfilePoint& point : profile) {
    sum += std::max(0.0, 1 - norm(point.place - place) / (kProfileReach * radius)) * point.normal;
  }
  return normalized(sum);
}

/// The places that would stick out as the nose of a face of this radius does, and which way it would face.
std::vector<ProfilePoint> noses_on(std::span<const ProfilePoint> profile, double radius) {
  std::set<std::array<double, 3>> cells;
  std::vector<ProfilePoint> noses;
  for (const ProfilePoint& point : profile) {
    const Vec3 cell = point.place / (kNoseCell * radius);
    if (!cells.insert({std::floor(cell.x), std::floor(cell.y), std::floor(cell.z)}).second) continue;
    const Vec3 front = front_at(profile, point.place, radius);
    const auto further = [&](const ProfilePoint& other) {
      return norm(other.place - point.place) < kNoseReach * radius &&
             dot(other.place - point.place, front) > kNoseSlack * radius;
    };
    if (front != Vec3{} && std::ranges::none_of(profile, further)) noses.push_back({point.place, front});
  }
  return noses;
}

struct FacePlacing {
  Similarity map;
  double misfit = 0;
  /// The target's triangle under the nose.
  Index triangle = 0;
};

/// Measures how badly every `stride`th patch lies on the skin, from 0 to 2, and moves the face closer.
void try_placing(const PatchGraph& face, const TriangleIndex& skin, std::size_t stride,
                 FacePlacing& placing) {
  constexpr double kNear = 0.1;
  const Similarity& map = placing.map;
  std::vector<Vec3> from;
  std::vector<Vec3> to;
  double misfit = 0;
  double area = 0;
  for (std::size_t p = 0; p < face.size(); p += stride) {
    const TriangleIndex::Hit hit = skin.nearest(map(face.centres[p]), 3 * kNear * map.scale);
    area += face.areas[p];
    misfit += 2 * face.areas[p];
    if (!hit) continue;
    const double gap = std::pow(hit.distance / (kNear * map.scale), 2);
    const double facing = dot(normalized(map.rotation * face.normals[p]), skin.normal(hit.triangle));
    misfit += face.areas[p] * (gap / (1 + gap) + std::min(4 * (1 - facing), 1.0) - 2);
    if (facing < 0) continue;
    from.push_back(face.centres[p]);
    to.push_back(hit.point + kOvershoot * (hit.point - map(face.centres[p])));
  }
  placing.misfit = misfit / area;
  if (4 * stride * from.size() < face.size()) return;
  placing.map = fit_alignment(from, to, Alignment::kFree, determinant(map.rotation) < 0).value_or(map);
}

/// From the face's coordinates to the target's, the best first.
std::vector<FacePlacing> place_face(const Proxy& face, const Proxy& target, std::span<const Index> open,
                                    const TriangleIndex& skin, std::vector<FacePlacing> placings,
                                    bool mirrored) {
  const Plane own = face.mirror();
  const std::vector<ProfilePoint> own_profile =
      profile_of(face.surface, members_of(Region(face.surface.triangles.size(), 1)), own);
  if (own_profile.empty()) return {};
  Vec3 forward;
  for (std::size_t p = 0; p < face.patches.size(); ++p) {
    forward += face.patches.areas[p] * face.patches.normals[p];
  }
  const Vec3 nose =
      std::ranges::max(own_profile, {}, [&](const ProfilePoint& p) { return dot(p.place, forward); }).place;
  const Vec3 front = front_at(own_profile, nose, 1);
  const Mat3 own_axes{own.normal, cross(front, own.normal), front};

  const Plane mirror = target.mirror();
  const std::vector<ProfilePoint> profile = profile_of(target.surface, open, mirror);
  for (int step = 0; step < kRadii; ++step) {
    const double radius = kLargestRadius * std::pow(kRadiusStep, step);
    for (const auto& [place, facing] : noses_on(profile, radius)) {
      for (const Vec3& side : {mirror.normal, -mirror.normal}) {
        const Mat3 rotation = transpose({(mirrored ? -1 : 1) * side, cross(facing, side), facing}) * own_axes;
        placings.push_back({{rotation, radius, place - radius * (rotation * nose)}});
      }
    }
  }
  // Each round measures the placings on more patches, and keeps the best for the next.
  for (const auto& [stride, steps, kept] :
       {std::tuple{12U, 1, 10 * kFinalists}, {8U, 3, kFinalists}, {2U, 10, kFinalists}}) {
    kernels::cpu::in_parallel(placings.size(), [&, stride = stride, steps = steps](std::size_t p) {
      for (int step = 0; step < steps; ++step) try_placing(face.patches, skin, stride, placings[p]);
    });
    std::ranges::stable_sort(placings, {}, &FacePlacing::misfit);
    placings.resize(std::min(placings.size(), kept));
  }
  for (FacePlacing& placing : placings) placing.triangle = open[skin.nearest(placing.map(nose)).triangle];
  return placings;
}

/// Pairs the corners of each rim that both heads show, and three places on each of its edges.
void pair_rims(const Head& source, const Head& target, Finding& finding) {
  for (std::size_t r = 0; r < source.rims.size(); ++r) {
    const std::optional<anatomy::Rim>& own = source.rims[r];
    const std::optional<anatomy::Rim>& other = target.rims[r];
    finding.missed_openings += own && !other ? 1 : 0;
    if (!own || !other) continue;
    for (const auto& [edge, off] : {std::pair(&anatomy::Rim::upper, 0.01), {&anatomy::Rim::lower, -0.01}}) {
      for (const std::size_t station : {0U, 16U, 8U, 5U, 11U}) {
        const NodePair pair{source.node_near((*own.*edge)[station] + Vec3{0, off, 0}),
                            target.node_near((*other.*edge)[station] + Vec3{0, off, 0})};
        const auto clashes = [&](const NodePair& known) {
          return known.source == pair.source || known.target == pair.target;
        };
        const bool is_corner_again = off < 0 && station % 16 == 0;
        if (!is_corner_again && std::ranges::none_of(finding.pairs, clashes)) finding.pairs.push_back(pair);
      }
    }
  }
}

/// Bends the face into place, and adds pairs on the skin, away from those that there are.
void pair_skin(const Subject& source, const Proxy& face, const Subject& target, const Proxy& part,
               const Similarity& map, std::span<const NodePair> given, std::vector<NodePair>& pairs) {
  const PointIndex on_face(face.surface.positions);
  const PointIndex on_part(part.surface.positions);
  ElasticFit::Start start{part.placing * map, {}, {}, false};
  for (const std::span<const NodePair> list : {given, std::span<const NodePair>(pairs)}) {
    for (const auto& [from, to] : list) {
      const Vec3 place = face.placing(source.surface.positions[from]);
      const NodePair pin{on_face.nearest(place), on_part.nearest(part.placing(target.surface.positions[to]))};
      if (norm(on_face.points()[pin.source] - place) < face.patches.spacing) start.pins.push_back(pin);
    }
  }
  ElasticFit fit(face, part, start);
  fit.relax(kSkinStiffness, kSkinSteps);
  for (const auto& [from, to] : pick_pairs(fit, nullptr, kSkinMarkers)) {
    const auto crowds = [&, from = from](const NodePair& pin) {
      return norm(on_face.points()[pin.source] - on_face.points()[from]) < kRoomFromRims;
    };
    if (std::ranges::none_of(start.pins, crowds)) {
      pairs.push_back({face.surface.vertex_of[from], part.surface.vertex_of[to]});
    }
  }
}

/// `other` is the target's head, if its features were sought.
Finding pair_faces(const Subject& source, const FaceTemplate& face, const Subject& target,
                   const Similarity& map, Index piece, const Head* other, std::span<const NodePair> given) {
  const double radius = map.scale * norm(std::ranges::max(face.proxy.patches.centres, {}, norm));
  const std::optional<Proxy> part =
      crop(target, piece, map.translation, kCropMargin * radius, 2 * kFacePatches);
  if (!part) return {};
  Finding finding{.likeness = 1};
  if (face.head && other != nullptr) pair_rims(*face.head, *other, finding);
  pair_skin(source, face.proxy, target, *part, map, given, finding.pairs);
  return finding;
}

/// Eyes on eyes and mouth on mouth, whatever the shape of the rest.
Finding pair_by_features(const Subject& source, const FaceTemplate& face, const Subject& target,
                         const Head& other, std::span<const NodePair> given) {
  const Head& own = face.head.value();
  // A snout neither tilts the face nor enlarges it.
  const std::optional<anatomy::Rim>& lips = own.rims[Head::kMouth];
  const std::optional<anatomy::Rim>& mouth = other.rims[Head::kMouth];
  const Vec3 theirs = lips ? lips->centre() : Vec3{0, -1, 0};
  const Vec3 ours = mouth ? mouth->centre() : theirs;
  const double scale = std::sqrt(ours.y / theirs.y);
  const Similarity between{{}, scale, (ours - scale * theirs) / 3};
  return pair_faces(source, face, target,
                    inverse(other.placing) * between * own.placing * inverse(face.proxy.placing),
                    target.surface.piece_of[other.node_near({})], &other, given);
}

/// Where the best placing of the face's shape has it.
Finding pair_by_shape(const Subject& source, const FaceTemplate& face, const Subject& target,
                      const anatomy::HeadLabels& labels, std::span<const FacePlacing> placings,
                      std::span<const NodePair> given) {
  const FacePlacing& best = placings[0];
  const double likeness = (kHopelessFaces - best.misfit) / (kHopelessFaces - kAlikeFaces);
  if (likeness <= 0) return {};
  std::optional<Head> other;
  if (face.head) {
    const Similarity map = best.map * face.proxy.placing * inverse(face.head->placing);
    const std::optional<anatomy::Rim>& lips = face.head->rims[Head::kMouth];
    other.emplace(target.surface, labels,
                  anatomy::HeadGuess{transpose(map.rotation),
                                     {map({0.5, 0, 0}), map({-0.5, 0, 0})},
                                     lips ? std::optional(map(lips->centre())) : std::nullopt});
  }
  Finding finding =
      pair_faces(source, face, target, best.map, target.surface.piece_of_triangle(best.triangle),
                 other ? &*other : nullptr, given);
  const auto rival = std::ranges::find_if(placings, [&](const FacePlacing& another) {
    return norm(another.map.translation - best.map.translation) > kRivalDistance * best.map.scale ||
           degrees_between(another.map.rotation, best.map.rotation) > kRivalDegrees;
  });
  // Eyes and a mouth that lie where they should leave no doubt.
  if (other && other->has_all_rims()) return finding;
  finding.likeness *= likeness;
  finding.lead = rival == placings.end() ? 1 : (rival->misfit / (best.misfit + 1e-3) - 1) / kClearMargin;
  return finding;
}

}  // namespace

std::optional<FaceTemplate> FaceTemplate::find(const Subject& source) {
  const Surface& surface = source.surface;
  std::vector<double> seen(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    seen[surface.piece_of_triangle(t)] += surface.corners(t).area() * source.exposure.all[t];
  }
  anatomy::SkinPiece skin(surface, static_cast<Index>(std::ranges::max_element(seen) - seen.begin()));
  if (skin.bounds.diagonal() < kLeastSkin * surface.bounds.diagonal()) return {};
  anatomy::Face face(surface, std::move(skin), source.exposure);
  if (!face.features) return {};
  std::optional<Proxy> proxy =
      crop(source, face.skin.piece, face.features->centre, face.features->radius, kFacePatches);
  if (!proxy) return {};
  FaceTemplate found{std::move(*proxy), {}, !face.openings.empty(), face.kind == anatomy::Face::Kind::kMask};
  if (const auto guess = guess_by_openings(surface, face.skin.piece, face.openings)) {
    found.head.emplace(surface, anatomy::HeadLabels(source.mesh, surface), *guess);
  }
  return found;
}

std::optional<Head> find_head(const Subject& subject, const anatomy::HeadLabels& labels) {
  if (std::optional<Head> head = find_head_by_eyes(subject.surface, labels)) return head;
  std::optional<FaceTemplate> face = FaceTemplate::find(subject);
  return face && face->head && face->head->has_all_rims() ? std::move(face->head) : std::nullopt;
}

Finding search_faces(const Subject& source, const FaceTemplate& face, const Subject& target,
                     std::span<const NodePair> given, bool mirrored) {
  const Surface& surface = target.surface;
  const anatomy::HeadLabels labels(target.mesh, surface);
  if (face.head && !mirrored) {
    const std::optional<Head> other = find_head(target, labels);
    const auto agrees = [&](const NodePair& pair) {
      return norm(face.head->surface.positions[pair.source] - other->surface.positions[pair.target]) < 1;
    };
    if (other && std::ranges::all_of(given, agrees)) {
      return pair_by_features(source, face, target, *other, given);
    }
  }
  const std::vector<Index> open =
      members_of(region_where(surface, [&](Index t) { return target.exposure.own[t] >= kHidden; }));
  const Proxy& whole = target.proxy();
  const TriangleIndex skin(whole.surface.positions, triangles_of(surface, open));
  std::vector<Vec3> from;
  std::vector<Vec3> to;
  for (const NodePair& pair : given) {
    from.push_back(face.proxy.placing(source.surface.positions[pair.source]));
    to.push_back(whole.surface.positions[pair.target]);
  }
  std::vector<FacePlacing> placings;
  if (const auto map = fit_alignment(from, to, Alignment::kFree, mirrored)) placings.push_back({*map});
  placings = place_face(face.proxy, whole, open, skin, std::move(placings), mirrored);
  std::erase_if(placings, [&](const FacePlacing& placing) {
    return !std::ranges::equal(from, to, [&](const Vec3& a, const Vec3& b) {
      return norm(placing.map(a) - b) < kMarkerMiss * placing.map.scale * std::max(1.0, norm(a));
    });
  });
  for (FacePlacing& placing : placings) placing.map = inverse(whole.placing) * placing.map;
  return placings.empty() ? Finding() : pair_by_shape(source, face, target, labels, placings, given);
}

}  // namespace pliant::pairing
