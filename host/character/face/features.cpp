// Finds the target's eyes and mouth, and the skin that tells how its skull and jaw move.

#include "character/face/features.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::character {
namespace {

/// The middle of the target's triangles that the rim of a source's opening drives.
std::optional<Vec3> driven_by(const Model& model, const Face& face, const Opening& opening) {
  std::vector<char> on_rim(face.head.surface.positions.size());
  for (const auto& side : opening.sides) {
    for (const Opening::Point& point : side) on_rim[point.node] = 1;
  }
  const auto is_rim = [&](Index vertex) {
    return face.head.surface.node_of[vertex] != kNoIndex && on_rim[face.head.surface.node_of[vertex]] != 0;
  };
  Bounds bounds;
  for (const Index t : face.skin) {
    if (std::ranges::any_of(model.matches_of(t), [&](const Match& match) {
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
    return norm(opening.centre - centre) / width + 0.5 * std::abs(std::log(opening.width / width));
  };
  const auto best = std::ranges::min_element(candidates, {}, misfit);
  if (best == candidates.end() || misfit(*best) > 0.8) return {};
  Opening found = *best;
  found.turn_like(source.along, source.up);
  return found;
}

/// Tilts and shifts the mouth's plane to where it cuts the least of the teeth, gums and tongue.
void fit_between_teeth(const Face& face, const Vec3& along, Mouth& mouth) {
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
  for (int tilt = -5; tilt <= 5 && !loose.empty(); ++tilt) {
    for (int shift = -3; shift <= 3; ++shift) {
      const Mouth tried{first.centre + 0.04 * shift * first.width * first.up,
                        rotation_about(along, 3 * tilt * kDegree) * first.up, first.front, first.width};
      double cut = 0;
      double above = 0;
      for (const Corners& corners : loose) {
        const double height = tried.height(corners.centre());
        cut += corners.area() / area * (1 - ramp(std::abs(height), 0, 0.08));
        above += height > 0 ? corners.area() / area : 0;
      }
      // A plane that passes above or below everything cuts nothing, and divides nothing.
      const double cost =
          (cut + 0.02) / (above * (1 - above) + 0.01) * (1 + 0.01 * (tilt * tilt + shift * shift));
      if (cost < least) {
        least = cost;
        mouth = tried;
      }
    }
  }
}

Mouth mouth_of(const Face& face, const Opening& lips) {
  Vec3 front;
  double above = 0;
  for (const Index t : face.skin) {
    const Corners corners = face.surface.corners(t);
    if (norm(corners.centre() - lips.centre) < lips.width) front += corners.area_vector();
    if (norm(corners.centre() - lips.centre) < 3 * lips.width) {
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

void find_anatomy(const Model& model, const Region& open, Face& face) {
  const std::vector<Opening> rims =
      find_openings(face.surface, Skin(face.surface, face.piece), face.exposure, face.size);
  std::vector<Opening> ends;
  for (const Loop& loop : inner_loops(face.surface, open, face.size)) {
    ends.emplace_back(face.surface, open, loop);
  }

  std::vector<Opening> openings;
  for (const Opening& source : face.head.openings) {
    const std::optional<Vec3> centre = driven_by(model, face, source);
    const double width = source.width * model.alignment.scale / model.diagonal;
    if (!centre) continue;
    const std::optional<Opening> rim = nearest_of(rims, *centre, width, source);
    const std::optional<Opening> found = rim ? rim : nearest_of(ends, *centre, width, source);
    if (!found) continue;
    openings.push_back(*found);
    face.contacts.push_back({source, *found, !rim});
  }
  if (openings.empty()) {
    std::ranges::copy_if(rims, std::back_inserter(openings), [&](const Opening& rim) {
      return face.skin_index->nearest(rim.centre, 0.5 * rim.width).triangle != kNoIndex;
    });
  }
  openings.erase(openings.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(openings.size(), 3)),
                 openings.end());

  const std::optional<std::size_t> lips = mouth_among(openings);
  for (std::size_t i = 0; i < openings.size(); ++i) {
    if (i != lips) face.eyes.push_back(openings[i]);
  }
  if (!lips) return;
  face.mouth = mouth_of(face, openings[*lips]);
  Mouth fitted = *face.mouth;
  fit_between_teeth(face, openings[*lips].along, fitted);
  face.mouth = fitted;
}

void choose_bones(std::span<const double> from_border, Face& face) {
  constexpr double kStrip = 0.15;
  constexpr std::size_t kFewest = 6;
  const auto skin_where = [&](const auto& test, const std::vector<Index>& otherwise) {
    std::vector<Index> found;
    std::ranges::copy_if(face.skin, std::back_inserter(found),
                         [&](Index t) { return test(t, face.surface.corners(t).centre()); });
    return found.size() < kFewest ? otherwise : found;
  };
  auto& [base, skull, jaw] = face.bones;
  base = skull = jaw = face.head.skin.is_sheet()
                           ? face.skin
                           : skin_where([&](Index t, const Vec3&) { return from_border[t] < kStrip; }, {});
  if (face.mouth) {
    const Mouth& mouth = *face.mouth;
    const auto off_lids = [&](const Vec3& p) {
      return std::ranges::none_of(face.eyes,
                                  [&](const Opening& eye) { return norm(p - eye.centre) < 0.7 * eye.width; });
    };
    skull = skin_where(
        [&](Index, const Vec3& p) { return mouth.height(p) > 0.6 && mouth.distance(p) < 3.5 && off_lids(p); },
        face.skin);
    jaw = skin_where(
        [&](Index, const Vec3& p) {
          // The chin and the line of the jaw. The cheeks above it only stretch.
          const double aside = std::abs(dot(p - mouth.centre, cross(mouth.up, mouth.front))) / mouth.width;
          return mouth.height(p) < -0.4 - 0.6 * aside && mouth.height(p) > -1.3 && mouth.distance(p) < 1.6;
        },
        skull);
    if (face.head.skin.is_sheet() || base.empty()) base = skull;
  } else if (base.empty()) {
    base = skull = jaw = face.skin;
  }
}

}  // namespace pliant::character
