// Points that were picked on each of two meshes become pairs of vertices.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "mesh/name.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/triangle_index.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/points_file.hpp"
#include "pliant/correspondence.hpp"

namespace pliant {
namespace {

using pairing::OnTriangle;
using pairing::PickedPoint;
using pairing::PickedPoints;

/// How far from its mesh a point gets a note, and is refused, over the diagonal.
constexpr double kDoubtful = 0.02;
constexpr double kHopeless = 0.1;

std::string called(const PickedPoint& point) {
  return point.name.empty() ? "the point" : "the point " + io::excerpt(point.name);
}

/// Takes points to the nearest corner of the face that they lie on. The nearest of all vertices may belong to
/// the other lip, or to the next finger.
class Snapper {
 public:
  Snapper(const Mesh& mesh, std::string_view role)
      : mesh_(mesh),
        name_(checked_name(mesh, role)),
        diagonal_(diagonal(mesh.positions)),
        index_(mesh.positions, triangulate(mesh)) {}

  /// `kNoIndex` for those that are switched off.
  std::vector<Index> vertices(PickedPoints& list, Notes& notes) const {
    if (list.are_bare_triples) tell_triples(list);
    std::vector<Index> found;
    found.reserve(list.points.size());
    for (const PickedPoint& point : list.points) {
      found.push_back(
          std::visit([&](const auto& where) { return vertex(where, point, notes); }, point.where));
    }
    return found;
  }

 private:
  static std::string checked_name(const Mesh& mesh, std::string_view role) {
    validate(mesh);
    require_faces(name_of(mesh, role), mesh.face_count());
    return std::string(name_of(mesh, role));
  }

  [[nodiscard]] std::size_t triangle_count() const { return first_triangle(mesh_, mesh_.face_count()); }

  [[nodiscard]] std::size_t face_of(std::size_t triangle) const {
    std::size_t low = 0;
    for (std::size_t high = mesh_.face_count(); high - low > 1;) {
      const std::size_t middle = (low + high) / 2;
      (first_triangle(mesh_, middle) <= triangle ? low : high) = middle;
    }
    return low;
  }

  [[nodiscard]] Index nearest_corner(std::size_t face, const Vec3& point) const {
    return *std::ranges::min_element(mesh_.face(face), {},
                                     [&](Index v) { return norm(mesh_.positions[v] - point); });
  }

  /// Turns the triples into points on triangles if that is what they are.
  void tell_triples(PickedPoints& list) const {
    std::vector<OnTriangle> on_triangles;
    bool lie_on_mesh = true;
    bool in_range = true;
    for (const PickedPoint& point : list.points) {
      const Vec3& p = std::get<Vec3>(point.where);
      if (p.x != std::trunc(p.x) || p.x < 0 || p.x >= kNoIndex) return;
      if (!on_triangles.emplace_back(OnTriangle{static_cast<Index>(p.x), p.y, p.z}).is_inside()) return;
      lie_on_mesh = lie_on_mesh && index_.nearest(p, kDoubtful * diagonal_);
      in_range = in_range && on_triangles.back().triangle < triangle_count();
    }
    if (lie_on_mesh && in_range) {
      fail(
          R"({}: these may be points in space or points on triangles of {}; write each as {{"x": 0, "y": 0, )"
          R"("z": 0}} or as {{"triangle": 0, "u": 0, "v": 0}})",
          list.name, name_);
    }
    for (std::size_t p = 0; !lie_on_mesh && p < on_triangles.size(); ++p) {
      list.points[p].where = on_triangles[p];
    }
  }

  static Index vertex(std::monostate /*nowhere*/, const PickedPoint& point, Notes& notes) {
    notes.push_back(
        remark(fmt::format("{}: {} is switched off, so its pair is left out", point.place, called(point))));
    return kNoIndex;
  }

  Index vertex(Index given, const PickedPoint& point, Notes& /*notes*/) const {
    if (given < mesh_.vertex_count()) return given;
    fail("{}: vertex {} is out of range: {} has {}, numbered from 0", point.place, given, name_,
         counted_vertices(mesh_.vertex_count()));
  }

  Index vertex(const OnTriangle& on, const PickedPoint& point, Notes& /*notes*/) const {
    if (on.triangle >= triangle_count()) {
      fail(
          "{}: triangle {} is out of range: {} has {}, numbered from 0; was the point picked on another "
          "mesh?",
          point.place, on.triangle, name_, counted(triangle_count(), "triangle"));
    }
    if (!on.is_inside()) fail("{}: u {} and v {} lie outside the triangle", point.place, on.u, on.v);
    const std::size_t face = face_of(on.triangle);
    const std::size_t blade = on.triangle - first_triangle(mesh_, face);
    const auto corner = [&](std::size_t c) { return mesh_.positions[mesh_.face(face)[c]]; };
    return nearest_corner(
        face, on.u * corner(0) + on.v * corner(blade + 1) + (1 - on.u - on.v) * corner(blade + 2));
  }

  Index vertex(const Vec3& position, const PickedPoint& point, Notes& notes) const {
    if (!is_finite(position)) fail("{}: {} is NaN or infinite", point.place, called(point));
    const TriangleIndex::Hit hit = index_.nearest(position);
    const double share = hit.distance / diagonal_;
    const auto finding = [&] {
      return fmt::format("{}: {} is {:.3g} from {}, which is {:.3g}% of its diagonal", point.place,
                         called(point), hit.distance, name_, 100 * share);
    };
    if (!(share <= kHopeless)) {
      fail("{}; was it picked on another mesh, or in other units or axes?", finding());
    }
    if (share > kDoubtful) notes.emplace_back(finding() + "; took the nearest vertex");
    return nearest_corner(face_of(hit.triangle), position);
  }

  const Mesh& mesh_;
  std::string name_;
  double diagonal_;
  TriangleIndex index_;
};

using Names = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

/// None unless most of the points have one: a few may be remarks.
Names names_of(const PickedPoints& list) {
  Names names;
  names.reserve(list.points.size());
  for (const PickedPoint& point : list.points) names.push_back(io::lower_case(io::trimmed(point.name)));
  return 2 * std::ranges::count(names, "") < std::ssize(names) ? names : Names();
}

/// Whether the names differ only in their digits, as those that a program gave do.
bool are_serial(const Names& names) {
  std::set<std::string> stems;
  for (std::string name : names) {
    std::erase_if(name, io::is_digit);
    stems.insert(std::move(name));
  }
  return stems.size() == 1;
}

std::map<std::string, std::size_t> places_of(const Names& names, const PickedPoints& list) {
  std::map<std::string, std::size_t> places;
  for (std::size_t p = 0; p < names.size(); ++p) {
    const PickedPoint& point = list.points[p];
    if (names[p].empty()) {
      fail("{}: this point has no name, and the others are paired by theirs", point.place);
    }
    if (!places.try_emplace(names[p], p).second) {
      fail("{}: the name {} is given twice", point.place, io::excerpt(point.name));
    }
  }
  return places;
}

Pairs by_order(const PickedPoints& source, const PickedPoints& target) {
  if (source.points.size() != target.points.size()) {
    fail("{} has {}, but {} has {}; list the same points in the same order, or give them the same names",
         source.name, counted(source.points.size(), "point"), target.name, target.points.size());
  }
  Pairs pairs(source.points.size());
  for (std::size_t p = 0; p < pairs.size(); ++p) pairs[p] = {p, p};
  return pairs;
}

Pairs pair_up(const PickedPoints& source, const PickedPoints& target, Notes& notes) {
  const Names from = names_of(source);
  const Names to = names_of(target);
  if (from.empty() || to.empty() || from == to) return by_order(source, target);
  const auto in_source = places_of(from, source);
  const auto in_target = places_of(to, target);
  Pairs pairs;
  for (std::size_t p = 0; p < from.size(); ++p) {
    if (const auto twin = in_target.find(from[p]); twin != in_target.end()) {
      pairs.emplace_back(p, twin->second);
    }
  }
  if (pairs.size() == from.size() && pairs.size() == to.size()) return pairs;
  // Points that were counted from 0 in one file and from 1 in the other share most names, and no places.
  if (pairs.empty() || (are_serial(from) && are_serial(to))) {
    pairs = by_order(source, target);
    notes.emplace_back(
        fmt::format("{} and {} do not have the same names for their points, so they are paired in order",
                    source.name, target.name));
    return pairs;
  }
  const auto note_unpaired = [&](const PickedPoints& list, const Names& names, const PickedPoints& other,
                                 const std::map<std::string, std::size_t>& in_other) {
    for (std::size_t p = 0; p < names.size(); ++p) {
      if (in_other.contains(names[p])) continue;
      notes.emplace_back(fmt::format("{}: {} is left out, as {} has none of that name", list.points[p].place,
                                     called(list.points[p]), other.name));
    }
  };
  note_unpaired(source, from, target, in_target);
  note_unpaired(target, to, source, in_source);
  return pairs;
}

PointMarkers resolve(PickedPoints source_points, PickedPoints target_points, const Mesh& source,
                     const Mesh& target) {
  constexpr std::size_t kMostNotes = 12;
  PointMarkers result;
  const std::vector<Index> from = Snapper(source, "source").vertices(source_points, result.notes);
  const std::vector<Index> to = Snapper(target, "target").vertices(target_points, result.notes);
  Notes of_pairing;
  for (const auto& [s, t] : pair_up(source_points, target_points, of_pairing)) {
    if (from[s] != kNoIndex && to[t] != kNoIndex) result.markers.push_back({from[s], to[t]});
  }
  if (result.markers.empty()) {
    fail("{} and {} have no pair of points", source_points.name, target_points.name);
  }
  result.notes.insert(result.notes.begin(), of_pairing.begin(), of_pairing.end());
  if (const std::size_t count = result.notes.size(); count > kMostNotes + 1) {
    result.notes.resize(kMostNotes);
    result.notes.emplace_back(fmt::format("{} and {}: {} more points are left out or lie off their meshes",
                                          source_points.name, target_points.name, count - kMostNotes));
  }
  return result;
}

PickedPoints listed(std::span<const Vec3> points, std::string_view role) {
  PickedPoints list{fmt::format("the {}'s list", role)};
  list.points.reserve(points.size());
  for (const Vec3& p : points) {
    list.points.push_back({fmt::format("{} point {}", role, list.points.size()), "", p});
  }
  return list;
}

}  // namespace

PointMarkers markers_at(std::span<const Vec3> source_points, std::span<const Vec3> target_points,
                        const Mesh& source, const Mesh& target) {
  return resolve(listed(source_points, "source"), listed(target_points, "target"), source, target);
}

PointMarkers read_point_markers(const std::filesystem::path& source_file,
                                const std::filesystem::path& target_file, const Mesh& source,
                                const Mesh& target) {
  PickedPoints source_points = pairing::read_picked_points(source_file);
  return resolve(std::move(source_points), pairing::read_picked_points(target_file), source, target);
}

}  // namespace pliant
