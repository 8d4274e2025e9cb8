#include "anatomy/openings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace pliant::anatomy {
namespace {

/// A loop that is wider than this share of the face's diagonal is its outline, and no eye or mouth.
constexpr double kWidestOpening = 0.45;
/// One that is narrower than this share of the widest opening is a nostril or an ear.
constexpr double kNarrowestOpening = 0.3;
/// A cavity has at least this much skin, in squares of its rim's width. A crease has less.
constexpr double kLeastCavity = 0.6;
/// A loop is round if it spans this much of the square of its width. A circle spans 0.79, and an open eye
/// about 0.3.
constexpr double kRoundLoop = 0.45;
/// A round loop that is wider than this share of the skin's border is a neck, or the other end of a tube.
constexpr double kNeckWidth = 0.35;
/// This share of an opening's width, at each end, is its corner.
constexpr double kCorner = 0.02;
/// A node is a spike if it stands off the line between its neighbours by this share of that line's length.
constexpr double kSpike = 0.25;

Vec3 start_of(const Surface& surface, const Side& side) {
  return surface.positions[surface.triangles[side.triangle][side.side]];
}

/// The two sides of the loop that start furthest apart, or nearly so.
std::pair<std::size_t, std::size_t> corners_of(const Surface& surface, const Loop& loop) {
  const auto furthest_from = [&](std::size_t from) {
    const auto distance = [&](const Side& side) {
      return norm(start_of(surface, side) - start_of(surface, loop[from]));
    };
    return static_cast<std::size_t>(std::ranges::max_element(loop, {}, distance) - loop.begin());
  };
  const std::size_t one = furthest_from(furthest_from(0));
  const std::size_t other = furthest_from(one);
  return {std::min(one, other), std::max(one, other)};
}

double width_of(const Surface& surface, const Loop& loop) {
  const auto [one, other] = corners_of(surface, loop);
  return norm(start_of(surface, loop[one]) - start_of(surface, loop[other]));
}

/// Grows each side's triangles a few steps into the skin. Neither enters the other's.
std::array<std::vector<Index>, 2> bands_along(const Surface& surface, const Region& skin,
                                              std::array<std::vector<Index>, 2> bands) {
  constexpr int kSteps = 6;
  std::set<Index> taken;
  for (const std::vector<Index>& band : bands) taken.insert(band.begin(), band.end());
  std::array<std::size_t, 2> done{};
  for (int step = 0; step < 2 * kSteps; ++step) {
    std::vector<Index>& band = bands[step % 2];
    for (const std::size_t end = band.size(); done[step % 2] < end; ++done[step % 2]) {
      for (const Index n : surface.neighbours[band[done[step % 2]]]) {
        if (n != kNoIndex && skin[n] != 0 && taken.insert(n).second) band.push_back(n);
      }
    }
  }
  return bands;
}

}  // namespace

SkinPiece::SkinPiece(const Surface& surface, Index its_piece)
    : piece(its_piece),
      region(region_where(surface, [&](Index t) { return surface.piece_of_triangle(t) == its_piece; })) {
  const std::vector<Index> triangles = std::move(pieces_of(surface)[piece]);
  bounds = bounds_of(surface, triangles);
  const double area = area_of(surface, triangles);
  for (Loop& loop : loops_of(surface, region)) {
    if (const double share = norm(area_vector(surface, loop)) / area; share > spanned) {
      spanned = share;
      border = std::move(loop);
    }
  }
}

Opening::Opening(const Surface& surface, const Region& skin, const Loop& loop) {
  const auto [one, other] = corners_of(surface, loop);
  const Vec3 chord = start_of(surface, loop[other]) - start_of(surface, loop[one]);
  width = norm(chord);
  along = chord / width;
  centre = start_of(surface, loop[one]) + 0.5 * chord;
  // Lips that touch have no gap to show which way they part. The direction from each side to its own skin
  // shows it.
  std::array<Vec3, 2> outwards;
  std::array<std::vector<Index>, 2> near;
  for (std::size_t side = 0; side < 2; ++side) {
    const std::size_t first = side == 0 ? one : other;
    const std::size_t count = side == 0 ? other - one : loop.size() - (other - one);
    for (std::size_t i = 0; i <= count; ++i) {
      const auto [t, k] = loop[(first + i) % loop.size()];
      sides[side].push_back({surface.triangles[t][k], surface.positions[surface.triangles[t][k]]});
      if (i < count) near[side].push_back(t);
      if (i < count) {
        outwards[side] +=
            (surface.corners(t).centre() - sides[side].back().place) / static_cast<double>(count);
      }
    }
    std::ranges::stable_sort(sides[side], {}, [&](const Point& point) { return dot(point.place, along); });
  }
  up = outwards[1] - outwards[0] + (gap_at(0.3) + gap_at(0.5) + gap_at(0.7)) / 3;
  Vec3 front;
  for (const Index t : members_of(skin)) {
    if (norm(surface.corners(t).centre() - centre) < width) front += surface.corners(t).area_vector();
  }
  const Vec3 square = normalized(cross(front, along));
  up = dot(square, up) < 0 ? -square : square;
  const std::array<std::vector<Index>, 2> bands = bands_along(surface, skin, near);
  for (std::size_t side = 0; side < 2; ++side) keep_outline(surface, side, bands[side]);
}

void Opening::keep_outline(const Surface& surface, std::size_t side, std::span<const Index> triangles) {
  constexpr std::size_t kStretches = 24;
  const auto height = [&](const Vec3& p) { return dot(p - centre, side == 0 ? -up : up); };
  std::array<std::optional<Point>, kStretches> lowest;
  for (const Index t : triangles) {
    for (const Index node : surface.triangles[t]) {
      const Vec3& place = surface.positions[node];
      const double fraction = fraction_of(place);
      if (!(fraction > kCorner && fraction < 1 - kCorner) ||
          height(place) > height(place_at(side, fraction)) + 1e-9 * width) {
        continue;
      }
      // Near a corner the triangles reach round to the other side.
      if (height(place) < height(place_at(1 - side, fraction)) - kCorner * width) continue;
      std::optional<Point>& best = lowest[static_cast<std::size_t>(fraction * kStretches)];
      if (!best || height(place) < height(best->place)) best = {node, place};
    }
  }
  std::vector<Point> outline{sides[side].front()};
  for (const std::optional<Point>& point : lowest) {
    if (point) outline.push_back(*point);
  }
  outline.push_back(sides[side].back());
  // A stretch that has no node on the outline leaves a spike.
  for (std::size_t i = 1; i + 1 < outline.size();) {
    const Vec3 span = outline[i + 1].place - outline[i - 1].place;
    const double share = dot(outline[i].place - outline[i - 1].place, along) / dot(span, along);
    if (height(outline[i].place) - height(outline[i - 1].place + share * span) > kSpike * norm(span)) {
      outline.erase(outline.begin() + static_cast<std::ptrdiff_t>(i));
      i = std::max<std::size_t>(i - 1, 1);
    } else {
      ++i;
    }
  }
  sides[side] = std::move(outline);
}

Opening::Station Opening::station(std::size_t side, double fraction) const {
  const std::vector<Point>& points = sides[side];
  const auto next = std::ranges::lower_bound(points.begin() + 1, points.end() - 1, fraction, {},
                                             [&](const Point& point) { return fraction_of(point.place); });
  const double low = fraction_of(next[-1].place);
  const double span = std::max(fraction_of(next->place) - low, 1e-12);
  return {static_cast<Index>(next - points.begin() - 1), static_cast<Index>(next - points.begin()),
          std::clamp((fraction - low) / span, 0.0, 1.0)};
}

Vec3 Opening::place_at(std::size_t side, double fraction) const {
  const auto [first, second, share] = station(side, fraction);
  return (1 - share) * sides[side][first].place + share * sides[side][second].place;
}

void Opening::turn_like(const Vec3& other_along, const Vec3& other_up) {
  if (dot(along, other_along) < 0) {
    along = -along;
    for (std::vector<Point>& side : sides) std::ranges::reverse(side);
  }
  if (dot(up, other_up) < 0) {
    up = -up;
    std::swap(sides[0], sides[1]);
  }
}

std::vector<Loop> inner_loops(const Surface& surface, const Region& region, double size) {
  const std::vector<std::vector<Index>> patches = patches_of(surface, region);
  if (patches.empty()) return {};
  Region largest(region.size());
  for (const Index t :
       *std::ranges::max_element(patches, {}, [&](const auto& patch) { return area_of(surface, patch); })) {
    largest[t] = 1;
  }
  std::vector<Loop> loops = loops_of(surface, largest);
  std::erase_if(loops, [&](const Loop& loop) { return width_of(surface, loop) > kWidestOpening * size; });
  return loops;
}

std::vector<Opening> find_openings(const Surface& surface, const SkinPiece& skin, const Exposure& exposure,
                                   double size) {
  // Behind a rim lies a hole or a deep cavity. A crease has neither.
  std::vector<double> room(surface.triangles.size());
  for (const std::vector<Index>& patch : patches_of(surface, region_where(surface, [&](Index t) {
                                                      return skin.region[t] != 0 && exposure.own[t] < kHidden;
                                                    }))) {
    const auto on_border = [&](Index t) { return std::ranges::count(surface.neighbours[t], kNoIndex) > 0; };
    const double area = std::ranges::any_of(patch, on_border) ? Bounds::kFar : area_of(surface, patch);
    for (const Index t : patch) room[t] = area;
  }
  const double border_width = skin.border.empty() ? Bounds::kFar : width_of(surface, skin.border);

  std::vector<Opening> openings;
  const Region open =
      region_where(surface, [&](Index t) { return skin.region[t] != 0 && exposure.own[t] >= kHidden; });
  for (const Loop& loop : inner_loops(surface, open, size)) {
    const double width = width_of(surface, loop);
    const bool deep = std::ranges::any_of(loop, [&](const Side& side) {
      const Index behind = surface.neighbours[side.triangle][side.side];
      return behind == kNoIndex || room[behind] > kLeastCavity * width * width;
    });
    const bool round = norm(area_vector(surface, loop)) > kRoundLoop * width * width;
    if (deep && !(round && width > kNeckWidth * border_width)) openings.emplace_back(surface, open, loop);
  }
  std::ranges::stable_sort(openings, std::greater(), &Opening::width);
  std::erase_if(openings, [widest = openings.empty() ? 0 : openings[0].width](const Opening& opening) {
    return opening.width < kNarrowestOpening * widest;
  });
  return openings;
}

std::optional<std::size_t> mouth_among(std::span<const Opening> openings) {
  if (openings.empty() ||
      (openings.size() == 2 && within_factor(openings[0].width, openings[1].width, kTwinWidths))) {
    return {};
  }
  if (openings.size() < 3) return std::ranges::max_element(openings, {}, &Opening::width) - openings.begin();
  // The eyes are alike in width, and lie side by side.
  const auto unlikeness = [&](std::size_t mouth) {
    const Opening& a = openings[(mouth + 1) % 3];
    const Opening& b = openings[(mouth + 2) % 3];
    return std::abs(std::log(a.width / b.width)) -
           std::abs(dot(normalized(a.centre - b.centre), openings[mouth].along));
  };
  return std::ranges::min({std::size_t{0}, std::size_t{1}, std::size_t{2}}, {}, unlikeness);
}

}  // namespace pliant::anatomy
