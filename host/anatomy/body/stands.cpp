// A character mirrors itself, and stands balanced on flat soles with its legs apart.

#include "anatomy/body/stands.hpp"

#include <algorithm>

#include "anatomy/symmetry.hpp"
#include "core/parallel.hpp"
#include "core/similarity.hpp"
#include "mesh/regions.hpp"
#include "mesh/triangle_index.hpp"

namespace pliant::anatomy {
namespace {

/// A point has a twin if its image is within this share of the diagonal from the surface.
constexpr double kTwinReach = 0.012;
/// Of the area. Hair and pockets are lopsided on a symmetric character, and a stride is far more so.
constexpr double kSymmetric = 0.8;
constexpr std::size_t kPlaneSamples = 400;
constexpr std::size_t kPieceSamples = 24;
/// Along the diagonal. That tells legs apart, and is quick.
constexpr double kStandCells = 90;

/// Spread evenly over the area of these triangles.
std::vector<Vec3> samples_of(const Surface& surface, std::span<const Index> triangles, std::size_t count) {
  const double each = area_of(surface, triangles) / static_cast<double>(count);
  std::vector<Vec3> samples;
  double area = 0;
  for (const Index t : triangles) {
    const Corners corners = surface.corners(t);
    area += corners.area();
    while (samples.size() < count && (static_cast<double>(samples.size()) + 0.5) * each < area) {
      // Multiples of these two numbers fill a square evenly (Roberts 2018).
      const auto k = static_cast<double>(samples.size() + 1);
      const double s = std::fmod(0.7548776662 * k, 1);
      const double u = std::fmod(0.5698402910 * k, 1);
      const Vec3 within = s * (corners.b - corners.a) + u * (corners.c - corners.a);
      samples.push_back(s + u < 1 ? corners.a + within : corners.b + corners.c - corners.a - within);
    }
  }
  return samples;
}

class Mirrors {
 public:
  struct Mirror {
    Plane plane;
    /// From 0 to 1: how near the images are to the surface.
    double fit = 0;
  };

  explicit Mirrors(const Surface& surface)
      : surface_(surface),
        index_(surface.positions, surface.triangles),
        reach_(kTwinReach * surface.bounds.diagonal()),
        pieces_(pieces_of(surface)),
        samples_(samples_of(surface, members_of(Region(surface.triangles.size(), 1)), kPlaneSamples)) {}

  /// The file's own axes, unless one of the shape's mirrors it better. The best is first.
  [[nodiscard]] std::vector<Mirror> candidates() const {
    constexpr std::array<Vec3, 3> kAxes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    std::vector<Mirror> all(kAxes.size());
    share_out(all.size(), [&](std::size_t a) { all[a] = best_along(kAxes[a], false); });
    const double square = std::ranges::max(all, {}, &Mirror::fit).fit;
    if (square < kSymmetric) {
      const Mat3 axes = principal_axes(moments({}));
      for (const Vec3& normal : {axes.x, axes.y, axes.z}) {
        if (const Mirror askew = best_along(normal, true); askew.fit > 1.25 * square) all.push_back(askew);
      }
    }
    std::ranges::stable_sort(all, std::greater(), &Mirror::fit);
    std::erase_if(all, [best = all[0].fit](const Mirror& mirror) { return mirror.fit < 0.7 * best; });
    return all;
  }

  /// Two directions in the plane: the file's axes if one lies in it, and else the shape's.
  [[nodiscard]] Mat3 frame_of(const Plane& plane) const {
    const Vec3& n = plane.normal;
    Vec3 second = std::ranges::min({Vec3{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}, {}, [&](const Vec3& axis) {
      return std::max(std::abs(dot(axis, n)), std::sin(2 * kDegree));
    });
    if (std::abs(dot(second, n)) > std::sin(2 * kDegree)) second = principal_axes(moments(n)).z;
    second = normalized(second - dot(second, n) * n);
    return {n, second, cross(n, second)};
  }

  /// Sets aside the pieces that have no twin, if the rest is then symmetric.
  void sort_pieces(const Plane& plane, Stand& stand) const {
    std::vector<char>& is_aside = stand.is_aside = std::vector<char>(pieces_.size());
    std::vector<double> fits(pieces_.size());
    std::vector<double> areas;
    double all = 0;
    for (const std::vector<Index>& piece : pieces_) all += areas.emplace_back(area_of(surface_, piece));
    // A piece may seem to have a twin in what the first pass sets aside.
    for (int pass = 0; pass == 0 || (pass == 1 && std::ranges::count(is_aside, 1) > 0); ++pass) {
      const TriangleIndex::Filter is_kept = [&](Index t) {
        return is_aside[surface_.piece_of_triangle(t)] == 0;
      };
      for (std::size_t p = 0; p < fits.size(); ++p) {
        const std::size_t count = std::max(kPieceSamples, kPlaneSamples / fits.size());
        if (is_aside[p] == 0) fits[p] = fit_of(samples_of(surface_, pieces_[p], count), plane, is_kept);
      }
      // A small piece may lie near a surface by chance, and a large one may be a shirt with creases.
      std::ranges::transform(fits, areas, is_aside.begin(), [&](double fit, double area) {
        return fit < (area < 0.05 * all ? kSymmetric : 0.5) ? 1 : 0;
      });
    }
    keep_pairs(plane, areas, is_aside);
    double kept = 0;
    double twinned = 0;
    for (std::size_t p = 0; p < fits.size(); ++p) {
      kept += is_aside[p] == 0 ? areas[p] : 0;
      twinned += is_aside[p] == 0 ? fits[p] * areas[p] : 0;
    }
    stand.is_symmetric = twinned > kSymmetric * kept && kept > 0.5 * all;
    if (!stand.is_symmetric) stand.is_aside.assign(pieces_.size(), 0);
  }

 private:
  /// Two pieces of one size in each other's places are a pair, such as boots that point different ways.
  void keep_pairs(const Plane& plane, std::span<const double> areas, std::vector<char>& is_aside) const {
    constexpr double kUnlike = 0.1;
    constexpr double kAstray = 0.3;
    std::vector<std::pair<Index, Bounds>> lone;
    for (const Index p : members_of(is_aside)) lone.emplace_back(p, bounds_of(surface_, pieces_[p]));
    for (const auto& [p, box] : lone) {
      const Vec3 image = image_of(box.centre(), plane);
      const auto is_twin = [&, p = p,
                            reach = kAstray * box.diagonal()](const std::pair<Index, Bounds>& other) {
        return other.first != p && std::abs(areas[other.first] - areas[p]) < kUnlike * areas[p] &&
               norm(other.second.centre() - image) < reach;
      };
      if (std::ranges::any_of(lone, is_twin)) is_aside[p] = 0;
    }
  }

  /// Of the samples about their centre, once they are flattened along a unit vector.
  [[nodiscard]] Mat3 moments(const Vec3& flattened) const {
    const Vec3 centre = centroid(samples_);
    Mat3 sum{{}, {}, {}};
    for (const Vec3& sample : samples_) {
      const Vec3 p = sample - centre - dot(sample - centre, flattened) * flattened;
      sum = sum + outer(p, p);
    }
    return sum;
  }

  static Vec3 image_of(const Vec3& p, const Plane& plane) { return p - 2 * plane.side_of(p) * plane.normal; }

  [[nodiscard]] double fit_of(std::span<const Vec3> samples, const Plane& plane,
                              const TriangleIndex::Filter& counts = {}) const {
    double sum = 0;
    for (const Vec3& p : samples) {
      sum += std::max(0.0, 1 - index_.nearest(image_of(p, plane), reach_, {}, counts).distance / reach_);
    }
    return samples.empty() ? 0 : sum / static_cast<double>(samples.size());
  }
  [[nodiscard]] Mirror judged(const Plane& plane) const { return {plane, fit_of(samples_, plane)}; }

  /// Moves the plane to the middle between the samples and their twins.
  [[nodiscard]] Plane refined(const Plane& plane, bool may_turn) const {
    std::vector<Vec3> middles;
    Vec3 across;
    for (const Vec3& p : samples_) {
      if (const TriangleIndex::Hit twin = index_.nearest(image_of(p, plane), 2 * reach_)) {
        middles.push_back(0.5 * (p + twin.point));
        across += plane.side_of(p) * (p - twin.point);
      }
    }
    if (across == Vec3{}) return plane;
    return {may_turn ? normalized(across) : plane.normal, centroid(middles)};
  }

  /// Props move the centre of the whole, and mostly not that of the largest piece.
  [[nodiscard]] Mirror best_along(const Vec3& normal, bool may_turn) const {
    constexpr int kSteps = 8;
    const auto& largest = *std::ranges::max_element(pieces_, {}, &std::vector<Index>::size);
    Mirror best = std::ranges::max(
        {judged({normal, surface_.bounds.centre()}), judged({normal, bounds_of(surface_, largest).centre()}),
         judged({normal, centroid(samples_)}), judged({normal, {}})},
        {}, &Mirror::fit);
    for (int step = 0; step < (may_turn ? 3 : 1) * kSteps; ++step) {
      const Mirror next = judged(refined(best.plane, may_turn));
      if (next.fit <= best.fit) break;
      best = next;
    }
    return best;
  }

  const Surface& surface_;
  TriangleIndex index_;
  double reach_;
  std::vector<std::vector<Index>> pieces_;
  std::vector<Vec3> samples_;
};

/// How well a solid would stand if it were turned about x so.
double footing(const Solid& solid, const Mat3& turn) {
  struct Level {
    double deepest = 0;
    double on_plane = 0;
    double cells = 0;
    Bounds bounds{};
  };
  Bounds all;
  for (Index cell = 0; cell < solid.size(); ++cell) all.add(turn * solid.centre(cell));
  std::vector<Level> levels(static_cast<std::size_t>(std::lround(all.size().y / solid.cell())) + 1);
  Vec3 centre;
  for (Index cell = 0; cell < solid.size(); ++cell) {
    const Vec3 p = turn * solid.centre(cell);
    Level& level = levels[static_cast<std::size_t>(std::lround((p.y - all.low.y) / solid.cell()))];
    level.deepest = std::max(level.deepest, solid.depth(cell));
    if (p.x == 0) level.on_plane = std::max(level.on_plane, solid.depth(cell));
    level.cells += 1;
    level.bounds.add(p);
    centre += p / solid.size();
  }
  const auto crotch = std::ranges::find_if(
      levels, [](const Level& level) { return level.on_plane > kGroove * level.deepest; });
  const double split = static_cast<double>(crotch - levels.begin()) / static_cast<double>(levels.size());
  Bounds feet;
  for (const Level& level : std::span(levels).first(levels.size() / 10 + 1)) {
    feet.add(std::array{level.bounds.low, level.bounds.high});
  }
  const bool is_balanced = std::abs(centre.z - feet.centre().z) < 0.5 * feet.size().z + 0.1 * all.size().y;
  const double sole = std::sqrt(levels[std::min<std::size_t>(1, levels.size() - 1)].cells);
  // A robe hides the legs, and legs longer than a third of the height say no more.
  return sole * (0.05 + std::min(split, 0.3)) * (is_balanced ? 1 : 0.2);
}

/// Most files have y up and face +z, and nearly all others have z up and face -y.
double convention_for(const Vec3& up) { return up.y > 0.9 ? 6 : up.z > 0.9 ? 2 : 1; }

}  // namespace

Pieces pieces_without(const Surface& surface, std::span<const char> is_aside) {
  Pieces pieces(surface.piece_count);
  for (const Triangle& triangle : surface.triangles) {
    if (const Index piece = surface.piece_of[triangle[0]]; is_aside[piece] == 0) {
      pieces[piece].push_back(triangle);
    }
  }
  return pieces;
}

Bounds bounds_of(std::span<const Vec3> points, const Pieces& pieces) {
  Bounds bounds;
  for (const std::vector<Triangle>& piece : pieces) {
    for (const auto& [a, b, c] : piece) bounds.add(std::array{points[a], points[b], points[c]});
  }
  return bounds;
}

std::vector<Stand> find_stands(const Surface& surface) {
  constexpr Mat3 kQuarter{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}};
  constexpr Mat3 kAboutTurn{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}};
  const Mirrors mirrors(surface);
  std::vector<Stand> stands;
  for (const auto& [plane, fit] : mirrors.candidates()) {
    Stand stand;
    mirrors.sort_pieces(plane, stand);
    const Mat3 frame = mirrors.frame_of(plane);
    const Vec3 middle = surface.bounds.centre() - plane.side_of(surface.bounds.centre()) * plane.normal;
    std::vector<Vec3> points;
    points.reserve(surface.positions.size());
    for (const Vec3& p : surface.positions) points.push_back(frame * (p - middle));
    const Pieces pieces = pieces_without(surface, stand.is_aside);
    const Bounds box = bounds_of(points, pieces);
    const Solid solid(points, pieces, {box, box.diagonal() / kStandCells, stand.is_symmetric});
    Mat3 turn;
    for (int quarter = 0; quarter < 4 && solid.size() > 0; ++quarter, turn = kQuarter * turn) {
      Bounds turned;
      turned.add(std::array{turn * box.low, turn * box.high});
      // Nothing that lies flat is a body.
      if (turned.size().y < 4 * solid.cell()) continue;
      Mat3 axes = turn * frame;
      if (axes.z.z - axes.z.y < -0.5) axes = kAboutTurn * axes;
      const double scale = 1 / turned.size().y;
      stand.placing = {axes, scale, -scale * (axes * middle + Vec3{0, turned.low.y, 0})};
      stand.volume = solid.size() * std::pow(scale * solid.cell(), 3);
      stand.merit = fit * fit * footing(solid, turn) * convention_for(axes.y);
      stand.is_usual = axes.y.y > 0.9 && axes.z.z > 0.9;
      stands.push_back(stand);
    }
  }
  std::ranges::stable_sort(stands, std::greater(), &Stand::merit);
  return stands;
}

}  // namespace pliant::anatomy
