#include "pairing/alignment.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "mesh/regions.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/map.hpp"

namespace pliant::pairing {
namespace {

std::vector<Marker> used_vertices(const Mesh& mesh) {
  std::vector<char> used(mesh.vertex_count());
  for (const Index v : mesh.corners) used[v] = 1;
  std::vector<Marker> markers;
  for (Index v = 0; v < used.size(); ++v) {
    if (used[v] != 0) markers.push_back({v, v});
  }
  return markers;
}

/// The values at one end of each marker.
std::vector<Vec3> marked(std::span<const Vec3> values, std::span<const Marker> markers, Index Marker::* end) {
  std::vector<Vec3> picked(markers.size());
  std::ranges::transform(markers, picked.begin(), [&](const Marker& marker) { return values[marker.*end]; });
  return picked;
}

/// For each vertex, the way out. A piece that is nearly flat has no inside, and keeps its file's winding.
std::vector<Vec3> outward_normals(const Mesh& mesh) {
  constexpr double kFlat = 0.01;
  const Surface given = make_surface(name_of(mesh, "mesh"), mesh.positions, triangulate(mesh), Weld::kAuto);
  Surface outward = given;
  orient_outward(outward);
  std::vector<Vec3> sums(given.positions.size());
  for (const std::vector<Index>& piece : pieces_of(outward)) {
    const Surface& wound = roundness(outward, piece) < kFlat ? given : outward;
    for (const Index t : piece) {
      for (const Index node : wound.triangles[t]) sums[node] += wound.corners(t).area_vector();
    }
  }
  std::vector<Vec3> normals(mesh.vertex_count());
  std::ranges::transform(given.node_of, normals.begin(),
                         [&](Index node) { return node == kNoIndex ? Vec3{} : normalized(sums[node]); });
  return normals;
}

/// The best rotation and the best reflection differ along one direction only. This gathers how the two
/// meshes' vectors agree along it.
struct Evidence {
  Evidence(const Mat3& difference, std::span<const Vec3> from, std::span<const Vec3> to) {
    double own = 0;
    double other = 0;
    double squares = 0;
    for (std::size_t i = 0; i < from.size(); ++i) {
      const double product = dot(to[i], difference * from[i]);
      sum += product;
      squares += product * product;
      own += std::pow(norm(difference * from[i]), 2);
      other += std::pow(norm(transpose(difference) * to[i]), 2);
    }
    correlation = sum / (std::sqrt(own * other) + 1e-300);
    significance = sum / (std::sqrt(squares) + 1e-300);
    sum /= static_cast<double>(from.size());
  }

  /// Each is above 0 where it speaks for the reflection. The last is in standard errors.
  double sum = 0;
  double correlation = 0;
  double significance = 0;
};

/// About their centroid, and with a diagonal of 1.
std::vector<Vec3> centred(std::vector<Vec3> points) {
  const Vec3 centre = centroid(points);
  const double size = diagonal(points);
  for (Vec3& p : points) p = (p - centre) / size;
  return points;
}

/// Empty if the markers look right.
std::string doubts_about(std::span<const Marker> markers, const Similarity& alignment,
                         std::span<const Vec3> from, std::span<const Vec3> to) {
  std::vector<std::pair<double, std::size_t>> distances;
  distances.reserve(markers.size());
  for (std::size_t m = 0; m < markers.size(); ++m) {
    distances.emplace_back(norm(alignment(from[m]) - to[m]), m);
  }
  std::sort(distances.begin(), distances.end());
  const auto [worst, m] = distances.back();
  if (worst > 4 * distances[distances.size() / 2].first && worst > 0.25 * diagonal(to)) {
    return fmt::format(
        "the marker {} {} fits far worse than the others; check it, and that vertices are counted from 0",
        markers[m].source, markers[m].target);
  }
  const double misfit = relative_misfit(alignment, from, to);
  if (misfit < 0.6) return {};
  return fmt::format(
      "the markers fit badly, by {:.0f}% of their spread; are the columns swapped, or a mesh mirrored or "
      "renumbered?",
      100 * misfit);
}

}  // namespace

bool is_reflection(const Mesh& source, const Mesh& target, std::span<const Marker> markers) {
  const std::vector<Marker> pairs =
      markers.empty() ? used_vertices(source) : std::vector(markers.begin(), markers.end());
  const std::vector<Vec3> from = centred(marked(source.positions, pairs, &Marker::source));
  const std::vector<Vec3> to = centred(marked(target.positions, pairs, &Marker::target));
  const std::optional<Similarity> turn = fit_alignment(from, to, Alignment::kFree);
  const std::optional<Similarity> mirror = fit_alignment(from, to, Alignment::kFree, true);
  if (!turn || !mirror) return false;
  const Mat3 difference = 0.5 * mirror->rotation + -0.5 * turn->rotation;
  const Evidence places(difference, from, to);
  // Points in one plane fit both ways, and a sheet that is bent the other way is no mirror image. The way
  // that the surfaces face settles both.
  const bool planar = std::abs(places.sum) < 1e-5;
  if (planar ? markers.empty() : places.correlation < 0.3) return false;
  const Evidence normals(difference, marked(outward_normals(source), pairs, &Marker::source),
                         marked(outward_normals(target), pairs, &Marker::target));
  return normals.correlation > 0.5 && normals.sum > 0.03 &&
         normals.significance + (planar ? 0 : places.significance) > 2.5;
}

void align(const Mesh& source, const Mesh& target, std::span<const Marker> markers, Alignment mode,
           const Trust& trust, Correspondence& map) {
  for (std::size_t m = 0; m < markers.size(); ++m) {
    check_marker(fmt::format("marker {}", m), markers[m], source, target);
  }
  const std::vector<Marker> pairs =
      markers.empty() ? used_vertices(source) : std::vector(markers.begin(), markers.end());
  const std::vector<Vec3> from = marked(source.positions, pairs, &Marker::source);
  const std::vector<Vec3> to = marked(target.positions, pairs, &Marker::target);
  const bool mirrored = trust.may_mirror && is_reflection(source, target, markers);
  const std::optional<Similarity> alignment = fit_alignment(from, to, mode, mirrored);
  if (!alignment && markers.empty()) return;
  if (!alignment) {
    fail("{} cannot align {} with {}: give at least three that are not on one line",
         counted(markers.size(), "marker"), name_of(source, "source"), name_of(target, "target"));
  }
  map.alignment = *alignment;

  const auto note = [&](const Note& text) {
    if (!text.empty()) map.notes.emplace_back(name_of(target, "target") + ": " + text, text.is_warning());
  };
  const std::string doubts =
      markers.empty() || trust.found ? "" : doubts_about(markers, map.alignment, from, to);
  note(doubts);
  const double turn = degrees_between(alignment->rotation, {});
  if (mirrored) {
    note(fmt::format(
        "it is a mirror image of the source, {:.3g} times its size, and the motion is mirrored likewise",
        alignment->scale));
  } else if (turn > 0.5 || alignment->scale > 2 || alignment->scale < 0.5) {
    note(remark(fmt::format(
        "it is {:.3g} times the source's size and turned by {:.0f}°, and the motion is carried over likewise",
        alignment->scale, turn)));
  }
  const double left = degrees_between(
      alignment->rotation, fit_alignment(from, to, Alignment::kFree, mirrored).value_or(*alignment).rotation);
  if (mode == Alignment::kAuto && left > (trust.found ? 12 : 6) && doubts.empty()) {
    note(remark(
        fmt::format("a turn of {:.0f}° would fit the source better, but was put down to its shape; --align "
                    "free applies it",
                    left)));
  }
}

PairedPoints::PairedPoints(const Mesh& source, const Mesh& target, const Correspondence& map,
                           std::size_t most)
    : mirrored(determinant(map.alignment.rotation) < 0) {
  const std::size_t count = std::min(most, map.pairs.size());
  from.reserve(count);
  to.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [s, t] = map.pairs[i * map.pairs.size() / count];
    from.push_back(corners_of(source.positions, map.source_triangles[s]).centre());
    to.push_back(corners_of(target.positions, map.target_triangles[t]).centre());
  }
}

std::optional<Similarity> PairedPoints::fit(Alignment mode) const {
  return fit_alignment(from, to, mode, mirrored);
}

double PairedPoints::misfit(const Similarity& alignment) const {
  return relative_misfit(alignment, from, to);
}

}  // namespace pliant::pairing

double pliant::rest_misfit(const Mesh& source, const Mesh& target, const Correspondence& map) {
  pairing::check_map("the map", map, source, target);
  const pairing::PairedPoints points(source, target, map);
  return points.misfit(points.fit(Alignment::kFree).value_or(map.alignment));
}
