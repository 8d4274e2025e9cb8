#include "anatomy/head/head.hpp"

#include <algorithm>

#include "anatomy/symmetry.hpp"
#include "core/parallel.hpp"
#include "core/point_index.hpp"
#include "core/similarity.hpp"

namespace pliant::anatomy {
namespace {

/// How far from where they were guessed an eye and the mouth may reach, along x and y.
constexpr Vec3 kEyeReach{0.48, 0.35, 0};
constexpr Vec3 kMouthReach{1.2, 0.3, 0};
/// A mouth that was not guessed may be anywhere from an anime face's to a horse's.
constexpr Vec3 kAnyMouth{0, -1.05, 0};
constexpr double kAnyMouthReach = 0.75;

Vec3 nearest_axis(const Vec3& way) {
  const int k = std::ranges::max({0, 1, 2}, {}, [&](int axis) { return std::abs(way[axis]); });
  Vec3 axis;
  axis[k] = std::copysign(1.0, way[k]);
  return axis;
}

/// With this x. A head that is square to its file's axes looks along one, whatever the slope of its face.
Mat3 axes_along(const Vec3& x, const Mat3& rough) {
  const bool is_square = dot(x, nearest_axis(x)) > std::cos(3 * kDegree) &&
                         dot(rough.y, nearest_axis(rough.y)) > std::cos(40 * kDegree);
  const Vec3 up = is_square ? nearest_axis(rough.y) : rough.y;
  const Vec3 y = normalized(up - dot(up, x) * x);
  return {x, y, determinant(rough) < 0 ? cross(y, x) : cross(x, y)};
}

Similarity placing_of(const Mat3& axes, const Vec3& origin, double eye_distance) {
  return {axes, 1 / eye_distance, -(axes * origin) / eye_distance};
}

/// The piece that has the most between the eyes and the mouth, which is below a fringe and above a beard.
Index skin_of(const Surface& surface, const Similarity& placing) {
  constexpr Bounds kAroundNose{{-0.7, -0.8, -0.6}, {0.7, 0, 3}};
  std::vector<double> areas(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Corners corners = surface.corners(t);
    if (!kAroundNose.contains(placing(corners.centre()))) continue;
    areas[surface.piece_of_triangle(t)] += std::abs(dot(corners.area_vector(), placing.rotation.z));
  }
  return static_cast<Index>(std::ranges::max_element(areas) - areas.begin());
}

/// The plane that mirrors some points best, near a guess or through their middle; and its misfit.
std::pair<Plane, double> mirror_of(std::vector<Vec3> points, Plane guess, const Vec3& middle) {
  constexpr std::size_t kSamples = 200;
  constexpr int kSteps = 6;
  const PointIndex index(std::move(points));
  const std::span<const Vec3> all = index.points();
  std::pair best(guess, Bounds::kFar);
  for (Plane plane : {Plane{nearest_axis(guess.normal), middle}, guess}) {
    for (int step = 0; step < kSteps && !all.empty() && dot(plane.normal, guess.normal) > 0.95; ++step) {
      std::vector<double> misses;
      std::vector<Vec3> middles;
      Vec3 across;
      for (std::size_t i = 0; i < all.size(); i += all.size() / kSamples + 1) {
        const Vec3 image = all[i] - 2 * plane.side_of(all[i]) * plane.normal;
        const Vec3& twin = all[index.nearest(image)];
        misses.push_back(norm(twin - image));
        middles.push_back(0.5 * (all[i] + twin));
        across += plane.side_of(all[i]) * (all[i] - twin);
      }
      std::ranges::sort(misses);
      if (const double miss = misses[misses.size() * 9 / 10]; miss < best.second) best = {plane, miss};
      plane = {normalized(across), centroid(middles)};
    }
  }
  return best;
}

double area_of(const Rim& rim) {
  double area = 0;
  for (std::size_t k = 1; k + 1 < Rim::kStations; ++k) {
    area += (rim.upper[k].y - rim.lower[k].y) * (rim.upper[k + 1].x - rim.upper[k - 1].x) / 2;
  }
  return area;
}

/// Whether a rim is clearly larger than another, and yet has its upper lid. One that is higher has a brow
/// there.
bool is_around(const Rim& outer, const Rim& inner) {
  const auto is_on_lid = [&](const Vec3& p) {
    return Rim::on(outer.upper, outer.station_at(p.x)).y < p.y + 0.04;
  };
  return area_of(outer) > 1.1 * area_of(inner) &&
         std::ranges::all_of(std::span(inner.upper).subspan(4, Rim::kStations - 8), is_on_lid);
}

std::optional<Rim> rim_through(const Surface& surface, const std::array<std::vector<Index>, 2>& nodes) {
  if (nodes[0].empty()) return {};
  std::array<std::vector<Vec3>, 2> edges;
  for (const int side : {0, 1}) {
    for (const Index node : nodes[side]) edges[side].push_back(surface.positions[node]);
  }
  return Rim(edges[0], edges[1]);
}

}  // namespace

Head::Head(Surface its_surface, const Similarity& its_placing, Index its_skin)
    : placing(its_placing),
      surface(std::move(its_surface)),
      skin(its_skin),
      roles(surface.piece_count, Role::kWorn) {
  std::ranges::transform(surface.positions, surface.positions.begin(), placing);
  roles[skin] = Role::kSkin;
}

Head::Head(const Surface& its_surface, const HeadLabels& labels, const HeadGuess& guess)
    : surface(labels.applied_to(its_surface)) {
  const auto look = [&](const HeadGuess& from) {
    place(its_surface.positions, labels, from);
    FrontView view(kFaceBox, kRimPixel);
    find_eyes(labels, view.draw(surface.positions, surface.triangles, triangles_in({Role::kSkin})));
    return view;
  };
  FrontView view = look(guess);
  // The eyes themselves say better where the head's coordinates are.
  if (rims[0] && rims[1]) {
    const Similarity back = inverse(placing);
    view = look({placing.rotation, {back(rims[0]->centre()), back(rims[1]->centre())}});
  }
  side_by_side([&] { find_mouth(labels, view, guess); }, [&] { index_skin(); });
}

void Head::find_mouth(const HeadLabels& labels, const FrontView& view, const HeadGuess& guess) {
  Vec3 mouth = guess.mouth ? placing(*guess.mouth) : kAnyMouth;
  mouth = {0, mouth.y, 0};
  std::optional<Rim>& lips = rims[kMouth] = rim_through(surface, labels.lines[kMouth]);
  if (!lips) {
    lips = find_rim(surface, view, nullptr, mouth,
                    guess.mouth ? kMouthReach : Vec3{kMouthReach.x, kAnyMouthReach, 0});
    if (lips && (std::abs(lips->centre().x) > 0.25 * lips->width() || lips->centre().y > -0.3)) lips.reset();
  }
  if (lips && asymmetry < kSymmetricHead) {
    const Rim image = lips->mirrored();
    for (std::size_t k = 0; k < Rim::kStations; ++k) {
      lips->upper[k] = 0.5 * (lips->upper[k] + image.upper[k]);
      lips->lower[k] = 0.5 * (lips->lower[k] + image.lower[k]);
    }
  }
}

void Head::place(std::span<const Vec3> given, const HeadLabels& labels, const HeadGuess& guess) {
  // A face that is less symmetric than this shows its plane no better than its eyes do.
  constexpr double kLopsided = 0.03;
  const double distance = norm(guess.eyes[0] - guess.eyes[1]);
  Plane plane{(guess.eyes[0] - guess.eyes[1]) / distance, 0.5 * (guess.eyes[0] + guess.eyes[1])};
  const Vec3 origin = plane.point;
  placing = placing_of(axes_along(plane.normal, guess.axes), origin, distance);
  surface.positions.assign(given.begin(), given.end());
  skin = skin_of(surface, placing);
  roles.assign(surface.piece_count, Role::kWorn);
  for (Index p = 0; p < roles.size(); ++p) {
    const bool is_patch =
        labels.sheet_of[p] == labels.sheet_of[skin] && !labels.roles[p] && !labels.calls(p, kLashWords);
    if (p == skin || is_patch) roles[p] = Role::kSkin;
  }
  std::vector<Vec3> near;
  Bounds whole;
  for (Index node = 0; node < given.size(); ++node) {
    if (role_of(node) != Role::kSkin) continue;
    whole.add(given[node]);
    if (norm(placing(given[node]) - 0.5 * kAnyMouth) < 1.2) near.push_back(given[node]);
  }
  const auto [mirror, misfit] = mirror_of(std::move(near), plane, whole.centre());
  asymmetry = misfit / distance;
  if (asymmetry < kLopsided) plane = mirror;
  placing = placing_of(axes_along(plane.normal, guess.axes), origin - plane.side_of(origin) * plane.normal,
                       distance);
  std::ranges::transform(given, surface.positions.begin(), placing);
}

void Head::find_eyes(const HeadLabels& labels, const FrontView& view) {
  const std::array<Vec3, 2> places{{{0.5, 0, 0}, {-0.5, 0, 0}}};
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  for (Index p = 0; p < pieces.size(); ++p) {
    const auto is_at = [&](const Vec3& place) { return is_eye(*this, labels, p, pieces[p], view, place); };
    if (roles[p] != Role::kSkin && std::ranges::any_of(places, is_at)) roles[p] = Role::kEye;
  }
  FrontView eyes(kFaceBox, kRimPixel);
  eyes.draw(surface.positions, surface.triangles, triangles_in({Role::kEye}));
  for (const std::size_t side : {0U, 1U}) {
    rims[side] = rim_through(surface, labels.lines[side]);
    if (rims[side]) continue;
    if (side == 1 && asymmetry < kSymmetricHead) break;
    rims[side] = find_rim(surface, view, &eyes, places[side], kEyeReach);
    if (std::optional<Rim>& rim = rims[side]; rim && has_eyeballs()) {
      // A deep fold above a lid may have passed for its edge.
      const std::optional<Rim> tight = outline_within(*rim, view, eyes);
      if (tight && area_of(*tight) < 0.8 * area_of(*rim)) rim = tight;
      continue;
    }
    // An iris may float in a recess that is much larger.
    const std::optional<Rim> recess = find_rim(surface, view, &view, places[side], kEyeReach);
    if (recess && (!rims[side] || is_around(*recess, *rims[side]))) rims[side] = recess;
  }
  for (const std::size_t side : {0U, 1U}) {
    if (const std::optional<Rim>& other = rims[1 - side]; other && !rims[side]) {
      rims[side] = other->mirrored();
    }
  }
}

bool Head::has_eyeballs() const {
  const Vec3 size = bounds_of(surface, triangles_in({Role::kEye})).size();
  return size.z > 0.75 * size.y && size.y > 0;
}

void Head::index_skin() {
  skin_triangles_ = triangles_in({Role::kSkin});
  skin_index_.emplace(surface.positions, triangles_of(surface, skin_triangles_));
}

std::vector<Index> Head::triangles_in(std::initializer_list<Role> wanted) const {
  return members_of(region_where(
      surface, [&](Index t) { return std::ranges::count(wanted, roles[surface.piece_of_triangle(t)]) > 0; }));
}

TriangleIndex::Hit Head::on_skin(const Vec3& point, double reach, const Vec3& facing,
                                 const TriangleIndex::Filter& accepts) const {
  const TriangleIndex::Filter own = [&](Index k) { return accepts(skin_triangles_[k]); };
  TriangleIndex::Hit hit = skin_index_.value().nearest(point, reach, facing, accepts ? own : accepts);
  if (hit) hit.triangle = skin_triangles_[hit.triangle];
  return hit;
}

Index Head::node_near(const Vec3& point) const {
  return std::ranges::min(surface.triangles[on_skin(point).triangle], {},
                          [&](Index node) { return norm(surface.positions[node] - point); });
}

}  // namespace pliant::anatomy
