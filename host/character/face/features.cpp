// Finds the target's eyes and mouth, and the skin that tells how its skull and jaw move.

#include "character/face/features.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::character {
namespace {

/// An opening's misfit is its distance from where the source's lands, in widths, plus this much of the
/// logarithm of their ratio of widths.
constexpr double kWidthCost = 0.5;
constexpr double kWorstOpening = 0.8;

// The search for the plane between the teeth. Lengths are in widths of the mouth.
constexpr int kTilts = 5;
constexpr int kTiltDegrees = 3;
constexpr int kShifts = 3;
constexpr double kShiftStep = 0.04;
/// A triangle that is nearer than this to the plane counts as cut by it.
constexpr double kCutThickness = 0.08;
/// These keep the cost above 0 and finite, for a plane that cuts nothing and for one that divides nothing.
constexpr double kLeastCut = 0.02;
constexpr double kLeastDivision = 0.01;
/// Each squared step away from the lips' own plane raises the cost by this share.
constexpr double kStepCost = 0.01;

/// The skin within this many widths of the lips tells on which side the skull is.
constexpr double kAroundMouth = 3;

// The skin that each bone is fitted to.
/// The base has the strip along the source's border, which is this share of its diagonal wide.
constexpr double kBaseStrip = 0.15;
/// A bone with fewer triangles than this takes another's.
constexpr std::size_t kFewestTriangles = 6;
/// Skin within this many of an eye's widths of its middle moves with the lids.
constexpr double kLidReach = 0.7;
/// In widths of the mouth, the skull's skin starts this far above the teeth, clear of the lip, and takes in
/// the forehead.
constexpr double kSkullBottom = 0.6;
constexpr double kSkullReach = 3.5;
/// The jaw's starts this far below them, and lower towards the sides, where the cheeks only stretch. It ends
/// above the throat.
constexpr double kChinTop = 0.4;
constexpr double kJawSlope = 0.6;
constexpr double kChinBottom = 1.3;
constexpr double kJawReach = 1.6;

/// The middle of the target's triangles that the rim of a source's opening drives.
std::optional<Vec3> driven_by(const Model& model, const FaceRig& face, const Opening& opening) {
  std::vector<char> on_rim(face.source.surface.positions.size());
  for (const auto& side : opening.sides) {
    for (const Opening::Point& point : side) on_rim[point.node] = 1;
  }
  const auto is_rim = [&](Index vertex) {
    return face.source.surface.node_of[vertex] != kNoIndex &&
           on_rim[face.source.surface.node_of[vertex]] != 0;
  };
  Bounds bounds;
  for (const Index t : face.skin) {
    if (std::ranges::any_of(model.matches_of(t), [&](const rigidity::Match& match) {
          return std::ranges::any_of(match.vertices, is_rim);
        })) {
      bounds.add(face.surface.corners(t).centre());
    }
  }
  return bounds.empty() ? std::nullopt : std::optional(bounds.centre());
}

/// The candidate that has about this place and width, turned like the source's.
std::optional<Opening> nearest_of(std::span<const Opening> candidates, const Vec3& centre, double width,
                                  const Opening& source) {
  const auto misfit = [&](const Opening& opening) {
    return norm(opening.centre - centre) / width + kWidthCost * std::abs(std::log(opening.width / width));
  };
  const auto best = std::ranges::min_element(candidates, {}, misfit);
  if (best == candidates.end() || misfit(*best) > kWorstOpening) return {};
  Opening found = *best;
  found.turn_like(source.along, source.up);
  return found;
}

/// Tilts and shifts the mouth's plane to where it cuts the least of the teeth, gums and tongue.
void fit_between_teeth(const FaceRig& face, const Vec3& along, Mouth& mouth) {
  std::vector<Corners> loose;
  double area = 0;
  for (Index t = 0; t < face.surface.triangles.size(); ++t) {
    const Corners corners = face.surface.corners(t);
    if (face.surface.piece_of_triangle(t) == face.piece || face.exposure.all[t] > kHidden ||
        !face.in_mouth(corners.a)) {
      continue;
    }
    loose.push_back(corners);
    area += corners.area();
  }
  const Mouth first = mouth;
  double least = Bounds::kFar;
  for (int tilt = -kTilts; tilt <= kTilts && !loose.empty(); ++tilt) {
    for (int shift = -kShifts; shift <= kShifts; ++shift) {
      const Mouth tried{first.centre + kShiftStep * shift * first.width * first.up,
                        rotation_about(along, kTiltDegrees * tilt * kDegree) * first.up, first.front,
                        first.width};
      double cut = 0;
      double above = 0;
      for (const Corners& corners : loose) {
        const double height = tried.height(corners.centre());
        cut += corners.area() / area * (1 - ramp(std::abs(height), 0, kCutThickness));
        above += height > 0 ? corners.area() / area : 0;
      }
      // A plane that passes above or below everything cuts nothing, so the cost also asks for an even
      // division.
      const double cost = (cut + kLeastCut) / (above * (1 - above) + kLeastDivision) *
                          (1 + kStepCost * (tilt * tilt + shift * shift));
      if (cost < least) {
        least = cost;
        mouth = tried;
      }
    }
  }
}

Mouth mouth_of(const FaceRig& face, const Opening& lips) {
  Vec3 front;
  double above = 0;
  for (const Index t : face.skin) {
    const Corners corners = face.surface.corners(t);
    if (norm(corners.centre() - lips.centre) < lips.width) front += corners.area_vector();
    if (norm(corners.centre() - lips.centre) < kAroundMouth * lips.width) {
      above += corners.area() * dot(corners.centre() - lips.centre, lips.up);
    }
  }
  front = normalized(front - dot(front, lips.along) * lips.along);
  // With no eyes to go by, the skull is on the side that has more skin.
  Vec3 up = above < 0 ? -lips.up : lips.up;
  if (face.eyes.size() == 2) up = 0.5 * (face.eyes[0].centre + face.eyes[1].centre) - lips.centre;
  const Vec3 square = cross(front, lips.along);
  Vec3 middle;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const double fraction : {0.25, 0.5, 0.75}) {
      middle += lips.sides[side][lips.station(side, fraction).first].place / 6;
    }
  }
  up = normalized(normalized(up) + (dot(square, up) < 0 ? -square : square));
  return {middle, up, normalized(front - dot(front, up) * up), lips.width};
}

}  // namespace

void find_features(const Model& model, const Region& open, FaceRig& face) {
  const std::vector<Opening> rims = anatomy::find_openings(
      face.surface, anatomy::SkinPiece(face.surface, face.piece), face.exposure, face.size);
  std::vector<Opening> ends;
  for (const Loop& loop : anatomy::inner_loops(face.surface, open, face.size)) {
    ends.emplace_back(face.surface, open, loop);
  }

  std::vector<Opening> openings;
  for (const Opening& source : face.source.openings) {
    const std::optional<Vec3> centre = driven_by(model, face, source);
    const double width = source.width * model.alignment.scale / model.diagonal;
    if (!centre) continue;
    const std::optional<Opening> rim = nearest_of(rims, *centre, width, source);
    const std::optional<Opening> found = rim ? rim : nearest_of(ends, *centre, width, source);
    if (!found) continue;
    openings.push_back(*found);
    face.rims.push_back({source, *found, !rim});
  }
  if (openings.empty()) {
    std::ranges::copy_if(rims, std::back_inserter(openings), [&](const Opening& rim) {
      return face.skin_index->nearest(rim.centre, 0.5 * rim.width).triangle != kNoIndex;
    });
  }
  while (openings.size() > anatomy::kFaceOpenings) openings.pop_back();

  const std::optional<std::size_t> lips = anatomy::mouth_among(openings);
  for (std::size_t i = 0; i < openings.size(); ++i) {
    if (i != lips) face.eyes.push_back(openings[i]);
  }
  if (!lips) return;
  face.mouth = mouth_of(face, openings[*lips]);
  Mouth fitted = *face.mouth;
  fit_between_teeth(face, openings[*lips].along, fitted);
  face.mouth = fitted;
}

void choose_bones(std::span<const double> from_border, FaceRig& face) {
  const auto skin_where = [&](const auto& test, const std::vector<Index>& otherwise) {
    std::vector<Index> found;
    std::ranges::copy_if(face.skin, std::back_inserter(found),
                         [&](Index t) { return test(t, face.surface.corners(t).centre()); });
    return found.size() < kFewestTriangles ? otherwise : found;
  };
  auto& [base, skull, jaw] = face.bones;
  base = skull = jaw =
      face.source.is_mask()
          ? face.skin
          : skin_where([&](Index t, const Vec3&) { return from_border[t] < kBaseStrip; }, {});
  if (face.mouth) {
    const Mouth& mouth = *face.mouth;
    const auto off_lids = [&](const Vec3& p) {
      return std::ranges::none_of(
          face.eyes, [&](const Opening& eye) { return norm(p - eye.centre) < kLidReach * eye.width; });
    };
    skull = skin_where(
        [&](Index, const Vec3& p) {
          return mouth.height(p) > kSkullBottom && mouth.distance(p) < kSkullReach && off_lids(p);
        },
        face.skin);
    jaw = skin_where(
        [&](Index, const Vec3& p) {
          const double aside = std::abs(dot(p - mouth.centre, cross(mouth.up, mouth.front))) / mouth.width;
          return mouth.height(p) < -kChinTop - kJawSlope * aside && mouth.height(p) > -kChinBottom &&
                 mouth.distance(p) < kJawReach;
        },
        skull);
    if (face.source.is_mask() || base.empty()) base = skull;
  } else if (base.empty()) {
    base = skull = jaw = face.skin;
  }
}

}  // namespace pliant::character
