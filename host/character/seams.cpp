#include "character/seams.hpp"

#include <algorithm>
#include <optional>

#include "anatomy/face.hpp"
#include "mesh/surface.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::character {

namespace {

/// A rim runs along an edge if the cosine between them is above this.
constexpr double kAlongRim = 0.6;
/// A source's face has at least this share of its area. One with less is the head of a whole character.
constexpr double kLeastFaceShare = 0.5;

/// Tells a target's touching lips from its seams, by whether the source is open there.
class SourceOpenings {
 public:
  SourceOpenings(std::span<const Vec3> source, const Correspondence& map) : source_(source), map_(map) {}

  /// Whether two target triangles, which meet along `direction`, are matched to opposite rims of an opening.
  bool lie_between(Index a, Index b, const Vec3& direction);

 private:
  void find_rims();

  std::span<const Vec3> source_;
  const Correspondence& map_;
  /// For each target triangle, the directions of the source's boundary at its source triangles. They are
  /// found on first use, as most targets have no seam.
  std::vector<std::vector<Vec3>> rims_;
};

void SourceOpenings::find_rims() {
  Surface surface = make_surface("the source", source_, map_.source_triangles, Weld::kAuto);
  orient_outward(surface);
  std::vector<Vec3> at_node(surface.positions.size());
  std::vector<Index> triangle_of(map_.source_triangles.size(), kNoIndex);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    triangle_of[surface.origin[t]] = t;
    for (std::size_t k = 0; k < 3; ++k) {
      if (surface.neighbours[t][k] != kNoIndex) continue;
      const Index from = surface.triangles[t][k];
      const Index to = surface.triangles[t][(k + 1) % 3];
      const Vec3 along =
          map_.alignment.rotation * normalized(surface.positions[to] - surface.positions[from]);
      at_node[from] += 0.5 * along;
      at_node[to] += 0.5 * along;
    }
  }
  rims_.resize(map_.target_triangles.size());
  for (const auto& [s, t] : map_.pairs) {
    if (triangle_of[s] == kNoIndex) continue;
    for (const Index node : surface.triangles[triangle_of[s]]) {
      if (at_node[node] != Vec3{}) rims_[t].push_back(at_node[node]);
    }
  }
}

bool SourceOpenings::lie_between(Index a, Index b, const Vec3& direction) {
  if (rims_.empty()) find_rims();
  // A boundary runs one way along an upper lip, and back along the lower.
  const auto runs = [&](Index t, double sign) {
    return std::any_of(rims_[t].begin(), rims_[t].end(),
                       [&](const Vec3& rim) { return sign * dot(rim, direction) > kAlongRim; });
  };
  return (runs(a, 1) && runs(b, -1)) || (runs(a, -1) && runs(b, 1));
}

bool lies_in(std::span<const anatomy::Opening> openings, const Vec3& point) {
  return std::ranges::any_of(openings, [&](const anatomy::Opening& opening) {
    return norm(opening.centre - point) < opening.width / 2;
  });
}

SeamHints as_told(FaceRules rules) {
  return {.is_lips = [rules](const Vec3& /*middle*/) { return rules == FaceRules::kOn; }};
}

}  // namespace

SeamHints seam_hints(const Mesh& mesh, FaceRules rules) {
  if (rules != FaceRules::kAuto) return as_told(rules);
  return {
      .is_lips = [&mesh, own = std::optional<std::vector<anatomy::Opening>>()](const Vec3& middle) mutable {
        if (!own) own = anatomy::eyes_and_mouth(mesh.positions, triangulate(mesh));
        return lies_in(*own, middle);
      }};
}

SeamHints seam_hints(const Mesh& source, const Mesh& target, const Correspondence& map, FaceRules rules) {
  // With the same vertices every slit is left free, and later tied to open only as the source's does.
  if (map.same_vertices) return as_told(FaceRules::kOn);
  SeamHints hints = as_told(rules);
  hints.keep_apart = [openings = SourceOpenings(source.positions, map)](Index a, Index b,
                                                                        const Vec3& direction) mutable {
    return openings.lie_between(a, b, direction);
  };
  if (rules != FaceRules::kAuto) return hints;
  // A target whose own eyes and mouth are not found may have lips anywhere, if a face drives it.
  hints.is_lips = [&, own = std::optional<std::vector<anatomy::Opening>>(),
                   anywhere = false](const Vec3& middle) mutable {
    if (!own) {
      own = anatomy::eyes_and_mouth(target.positions, map.target_triangles);
      anywhere = own->empty() &&
                 !anatomy::eyes_and_mouth(source.positions, map.source_triangles, kLeastFaceShare).empty();
    }
    return anywhere || lies_in(*own, middle);
  };
  return hints;
}

}  // namespace pliant::character
