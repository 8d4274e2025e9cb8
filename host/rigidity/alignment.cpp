#include "rigidity/alignment.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "rigidity/map.hpp"

namespace pliant::rigidity {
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

void align(const Mesh& source, const Mesh& target, std::span<const Marker> markers, Alignment mode,
           Correspondence& map) {
  for (std::size_t m = 0; m < markers.size(); ++m) {
    check_marker(fmt::format("marker {}", m), markers[m], source, target);
  }
  std::vector<Vec3> from;
  std::vector<Vec3> to;
  for (const Marker& marker :
       markers.empty() ? used_vertices(source) : std::vector(markers.begin(), markers.end())) {
    from.push_back(source.positions[marker.source]);
    to.push_back(target.positions[marker.target]);
  }
  const std::optional<Similarity> alignment = fit_alignment(from, to, mode);
  if (!alignment && markers.empty()) return;
  if (!alignment) {
    fail("{} cannot align {} with {}: give at least three that are not on one line",
         counted(markers.size(), "marker"), name_of(source, "source"), name_of(target, "target"));
  }
  map.alignment = *alignment;

  const auto note = [&](const std::string& text) {
    if (!text.empty()) map.notes.push_back(name_of(target, "target") + ": " + text);
  };
  const std::string doubts = markers.empty() ? "" : doubts_about(markers, map.alignment, from, to);
  note(doubts);
  const double turn = degrees_between(alignment->rotation, {});
  if (turn > 0.5 || alignment->scale > 2 || alignment->scale < 0.5) {
    note(fmt::format(
        "it is {:.3g} times the source's size and turned by {:.0f}°, and the motion is carried over likewise",
        alignment->scale, turn));
  }
  const double left = degrees_between(alignment->rotation, fit_rotation(from, to).value_or(Mat3{}));
  if (mode == Alignment::kAuto && left > 6 && doubts.empty()) {
    note(
        fmt::format("a turn of {:.0f}° would fit the source better, but was put down to its shape; --align "
                    "free applies it",
                    left));
  }
}

}  // namespace pliant::rigidity
