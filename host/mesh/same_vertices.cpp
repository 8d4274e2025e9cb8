// Two meshes are compared face by face. Which corner of a face is its first is not known, so that is carried
// over from a neighbour: the copies of one vertex lie at one place in every pose.

#include "mesh/same_vertices.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "core/point_index.hpp"
#include "interrupt.hpp"
#include "mesh/bounds.hpp"
#include "mesh/triangulate.hpp"
#include "mesh/weld.hpp"

namespace pliant {
namespace {

/// Copies of a vertex lie within this share of the diagonal, even if each primitive was quantised alone.
constexpr double kCoincident = 2e-4;

/// For each face of the whole mesh, the run of the cut mesh's faces that it became.
struct Pairing {
  struct Run {
    Index first = 0;
    Index count = 0;
  };
  std::vector<Run> runs;
  /// What the runs index.
  std::vector<Index> faces;
};

/// The faces around each label of a mesh's vertices.
class FacesAround {
 public:
  FacesAround(const Mesh& mesh, std::span<const Index> labels) : offsets_(mesh.vertex_count() + 1) {
    for (const Index v : mesh.corners) ++offsets_[labels[v]];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    faces_.resize(mesh.corners.size());
    for (auto f = static_cast<Index>(mesh.face_count()); f-- > 0;) {
      for (const Index v : mesh.face(f)) faces_[--offsets_[labels[v]]] = f;
    }
  }

  std::span<const Index> operator[](Index label) const {
    return std::span(faces_).subspan(offsets_[label], offsets_[label + 1] - offsets_[label]);
  }

 private:
  std::vector<Index> offsets_;
  std::vector<Index> faces_;
};

std::vector<Index> counting(std::size_t count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), Index{0});
  return numbers;
}

/// Centred, with a diagonal of 1. Vertices that no face uses do not count.
std::vector<Vec3> in_unit_box(const Mesh& mesh) {
  Bounds bounds;
  for (const Index v : mesh.corners) bounds.add(mesh.positions[v]);
  const Vec3 centre = bounds.centre();
  const double size = bounds.diagonal() > 0 ? bounds.diagonal() : 1;
  std::vector<Vec3> points = mesh.positions;
  for (Vec3& p : points) p = (p - centre) / size;
  return points;
}

std::vector<Index> faces_by_material(const Mesh& mesh, bool within_groups) {
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> ranks;
  std::vector<std::size_t> rank(mesh.face_count());
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    const Part& part = mesh.parts[p];
    const std::size_t end = p + 1 < mesh.parts.size() ? mesh.parts[p + 1].first_face : mesh.face_count();
    const auto entry =
        ranks.try_emplace({part.object, within_groups ? part.group : "", part.material}, ranks.size()).first;
    for (std::size_t f = part.first_face; f < end; ++f) rank[f] = entry->second;
  }
  std::vector<Index> order = counting(mesh.face_count());
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return rank[a] < rank[b]; });
  return order;
}

/// `whole` has the polygons or, if both have the same faces, the fewer vertices.
class Matcher {
 public:
  Matcher(const Mesh& whole, const Mesh& cut)
      : whole_(whole),
        cut_(cut),
        whole_points_(in_unit_box(whole)),
        cut_points_(in_unit_box(cut)),
        cut_places_(equal_points(cut.positions)),
        around_(whole, counting(whole.vertex_count())) {}

  bool match() {
    const auto fits = [&](const std::optional<Pairing>& pairing, bool by_place) {
      check_interrupt();
      return pairing && trace_outlines(*pairing, by_place) && turn_outlines() && match_back(*pairing);
    };
    // Places mislead if a symmetric mesh has turned, and order if the faces share too little to disagree.
    const bool loose = whole_.corners.size() < 2 * whole_.vertex_count();
    return (loose && fits(pair_by_place(), true)) ||
           fits(pair_in_order(counting(whole_.face_count())), false) ||
           fits(pair_in_order(faces_by_material(whole_, false)), false) ||
           fits(pair_in_order(faces_by_material(whole_, true)), false) ||
           (!loose && fits(pair_by_place(), true));
  }

  std::vector<Index> in_cut;
  std::vector<Index> in_whole;

 private:
  [[nodiscard]] std::optional<Pairing> pair_in_order(const std::vector<Index>& order) const {
    Pairing pairing{std::vector<Pairing::Run>(order.size()), counting(cut_.face_count())};
    Index next = 0;
    for (const Index f : order) {
      if (next >= cut_.face_count()) return {};
      const auto corners = static_cast<Index>(whole_.face(f).size());
      pairing.runs[f] = {next, cut_.face(next).size() == corners ? 1 : corners - 2};
      next += pairing.runs[f].count;
    }
    return next == cut_.face_count() ? std::optional(std::move(pairing)) : std::nullopt;
  }

  /// Gives each face of the cut mesh to one of the whole that has its corners' places, and room left.
  [[nodiscard]] std::optional<Pairing> pair_by_place() const {
    const std::vector<Index> places = equal_points(whole_.positions);
    const PointIndex index(whole_points_);
    std::vector<Index> place_of(cut_.vertex_count(), kNoIndex);
    for (const Index v : cut_.corners) {
      if (place_of[v] != kNoIndex) continue;
      const Index nearest = index.nearest(cut_points_[v]);
      if (nearest == kNoIndex || norm(whole_points_[nearest] - cut_points_[v]) > kCoincident) return {};
      place_of[v] = places[nearest];
    }
    const FacesAround around(whole_, places);
    Pairing pairing{{}, std::vector<Index>(first_triangle(whole_, whole_.face_count()))};
    std::vector<std::size_t> room;
    for (std::size_t f = 0; f < whole_.face_count(); ++f) {
      pairing.runs.push_back({static_cast<Index>(first_triangle(whole_, f)), 0});
      room.push_back(whole_.face(f).size() - 2);
    }
    for (Index g = 0; g < cut_.face_count(); ++g) {
      const std::span<const Index> face = cut_.face(g);
      const auto holds = [&](Index f) {
        return room[f] >= face.size() - 2 && std::all_of(face.begin(), face.end(), [&](Index v) {
                 return std::ranges::binary_search(around[place_of[v]], f);
               });
      };
      const Index quietest = std::ranges::min(face, {}, [&](Index v) { return around[place_of[v]].size(); });
      const std::span<const Index> candidates = around[place_of[quietest]];
      const auto owner = std::find_if(candidates.begin(), candidates.end(), holds);
      if (owner == candidates.end()) return {};
      room[*owner] -= face.size() - 2;
      pairing.faces[pairing.runs[*owner].first + pairing.runs[*owner].count++] = g;
    }
    return pairing;
  }

  static std::span<const Index> faces_of(const Pairing& pairing, std::size_t f) {
    return std::span(pairing.faces).subspan(pairing.runs[f].first, pairing.runs[f].count);
  }

  /// Appends the corners around the polygon that these triangles fill, and links their others to those.
  void trace_outline(std::span<const Index> triangles) {
    std::vector<Index> vertices;
    for (const Index t : triangles) vertices.insert(vertices.end(), cut_.face(t).begin(), cut_.face(t).end());
    std::sort(vertices.begin(), vertices.end());
    vertices.erase(std::unique(vertices.begin(), vertices.end()), vertices.end());
    const bool joined = vertices.size() == triangles.size() + 2;
    const auto label = [&](Index c) { return joined ? cut_.corners[c] : cut_places_[cut_.corners[c]]; };

    // By its ends, each edge's triangle and the corner that it starts at.
    std::multimap<std::pair<Index, Index>, std::pair<Index, Index>> edges;
    const auto corner = [&](Index t, Index k) { return cut_.face_offsets[t] + k % 3; };
    for (const Index t : triangles.subspan(1)) {
      for (Index k = 0; k < 3; ++k) edges.insert({{label(corner(t, k)), label(corner(t, k + 1))}, {t, k}});
    }
    std::vector<std::pair<Index, Index>> open;
    for (Index k = 3; k-- > 0;) open.emplace_back(corner(triangles[0], k), corner(triangles[0], k + 1));
    while (!open.empty()) {
      const auto [from, to] = open.back();
      open.pop_back();
      const auto across = edges.extract({label(to), label(from)});
      if (!across) {
        outlines_.push_back(from);
        continue;
      }
      const auto [t, k] = across.mapped();
      if (std::exchange(reached_[t], 1) != 0) {
        open.emplace_back(from, to);
        continue;
      }
      twin_[corner(t, k)] = to;
      twin_[corner(t, k + 1)] = from;
      open.emplace_back(corner(t, k + 2), to);
      open.emplace_back(from, corner(t, k + 2));
    }
  }

  bool trace_outlines(const Pairing& pairing, bool by_place) {
    outlines_.clear();
    twin_ = counting(cut_.corners.size());
    reached_.assign(cut_.face_count(), 0);
    for (std::size_t f = 0; f < whole_.face_count(); ++f) {
      const std::span<const Index> faces = faces_of(pairing, f);
      if (faces.size() == 1) {
        for (Index c = cut_.face_offsets[faces[0]]; c < cut_.face_offsets[faces[0] + 1]; ++c) {
          outlines_.push_back(c);
        }
      } else if (!faces.empty() &&
                 std::ranges::all_of(faces, [&](Index t) { return cut_.face(t).size() == 3; })) {
        trace_outline(faces);
      }
      if (outlines_.size() != whole_.face_offsets[f + 1]) return false;
      if (by_place) start_near(f, 0, whole_points_[whole_.face(f)[0]]);
    }
    return true;
  }

  std::span<Index> outline(std::size_t f) {
    return std::span(outlines_).subspan(whole_.face_offsets[f], whole_.face(f).size());
  }

  /// Turns an outline so that its corner `k` is the nearest to a point.
  void start_near(std::size_t f, std::size_t k, const Vec3& point) {
    const std::span<Index> corners = outline(f);
    const auto nearest = std::ranges::min_element(
        corners, {}, [&](Index c) { return norm(cut_points_[cut_.corners[c]] - point); });
    turn(corners, static_cast<std::size_t>(nearest - corners.begin()) + corners.size() - k);
  }

  static void turn(std::span<Index> corners, std::size_t steps) {
    std::ranges::rotate(corners, corners.begin() + static_cast<std::ptrdiff_t>(steps % corners.size()));
  }

  /// How far an outline, turned by `steps`, is from where its face's vertices were found before. It gives up
  /// at `most`.
  double misfit(std::size_t f, std::size_t steps, double most) {
    const std::span<const Index> face = whole_.face(f);
    double worst = 0;
    for (std::size_t k = 0; k < face.size() && worst < most; ++k) {
      if (in_cut[face[k]] == kNoIndex) continue;
      const Index v = cut_.corners[outline(f)[(k + steps) % face.size()]];
      worst = std::max(worst, norm(cut_points_[v] - cut_points_[in_cut[face[k]]]));
    }
    return worst;
  }

  /// Settles the faces that are joined to `seed`, each by its neighbours. A failure leaves no trace.
  bool spread(Index seed, std::vector<char>& settled) {
    std::vector<Index> queue{seed};
    std::vector<Index> found;
    settled[seed] = 1;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Index f = queue[next];
      const std::span<const Index> face = whole_.face(f);
      std::pair<double, std::size_t> best{kCoincident, face.size()};
      for (std::size_t steps = 0; steps < face.size() && best.first > 0; ++steps) {
        if (const double gap = misfit(f, steps, best.first); gap < best.first) best = {gap, steps};
      }
      if (best.second == face.size()) {
        for (const Index v : found) in_cut[v] = kNoIndex;
        for (const Index g : queue) settled[g] = 0;
        return false;
      }
      turn(outline(f), best.second);
      for (std::size_t k = 0; k < face.size(); ++k) {
        if (in_cut[face[k]] != kNoIndex) continue;
        in_cut[face[k]] = cut_.corners[outline(f)[k]];
        found.push_back(face[k]);
        for (const Index g : around_[face[k]]) {
          if (std::exchange(settled[g], 1) == 0) queue.push_back(g);
        }
      }
    }
    return true;
  }

  bool turn_outlines() {
    in_cut.assign(whole_.vertex_count(), kNoIndex);
    std::vector<char> settled(whole_.face_count());
    // The smallest face of a piece has the fewest turns to try.
    std::vector<Index> seeds = counting(whole_.face_count());
    std::ranges::stable_sort(seeds, {}, [&](Index f) { return whole_.face(f).size(); });
    for (const Index seed : seeds) {
      for (std::size_t tries = 1; settled[seed] == 0 && !spread(seed, settled); ++tries) {
        if (tries == whole_.face(seed).size()) return false;
        turn(outline(seed), 1);
      }
    }
    return true;
  }

  /// A vertex of the cut mesh may stand for several of the whole only if they lie at one place.
  bool match_back(const Pairing& pairing) {
    std::vector<Index> of_corner(cut_.corners.size());
    for (std::size_t c = 0; c < outlines_.size(); ++c) of_corner[outlines_[c]] = whole_.corners[c];
    in_whole.assign(cut_.vertex_count(), kNoIndex);
    for (std::size_t f = 0; f < whole_.face_count(); ++f) {
      for (const Index g : faces_of(pairing, f)) {
        for (Index c = cut_.face_offsets[g]; c < cut_.face_offsets[g + 1]; ++c) {
          Index& known = in_whole[cut_.corners[c]];
          const Index v = of_corner[twin_[c]];
          if (known == kNoIndex) known = v;
          if (norm(whole_points_[known] - whole_points_[v]) > kCoincident) return false;
        }
      }
    }
    return true;
  }

  const Mesh& whole_;
  const Mesh& cut_;
  std::vector<Vec3> whole_points_;
  std::vector<Vec3> cut_points_;
  std::vector<Index> cut_places_;
  FacesAround around_;
  /// For each corner of the whole mesh, one of the cut mesh.
  std::vector<Index> outlines_;
  /// For each corner of the cut mesh, the one that stands for it in an outline.
  std::vector<Index> twin_;
  std::vector<char> reached_;
};

}  // namespace

std::optional<std::vector<Index>> same_vertices(const Mesh& from, const Mesh& to) {
  if (from.face_count() == 0 || to.face_count() == 0 ||
      first_triangle(from, from.face_count()) != first_triangle(to, to.face_count())) {
    return {};
  }
  const bool from_is_whole =
      std::pair(from.face_count(), from.vertex_count()) <= std::pair(to.face_count(), to.vertex_count());
  Matcher matcher(from_is_whole ? from : to, from_is_whole ? to : from);
  if (!matcher.match()) return {};
  return std::move(from_is_whole ? matcher.in_cut : matcher.in_whole);
}

}  // namespace pliant
