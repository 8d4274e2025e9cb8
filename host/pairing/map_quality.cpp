// Judges a map by its pairs alone, so that a saved one is judged as a new one is.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "mesh/regions.hpp"
#include "pairing/map.hpp"

namespace pliant {
namespace {

constexpr double kLeastCovered = 0.5;
constexpr double kMostDistorted = 0.1;
constexpr double kMostFlipped = 0.15;

/// Where one triangle of the target takes its motion from, in the target's frame.
struct Origin {
  Bounds centres;
  /// The longest edge among its source triangles.
  double size = 0;
  double facing = 0;
};

/// Only the pieces that drive anything count, so that a source's teeth are not missed on bare skin.
double share_used(const Surface& source, std::span<const char> drives) {
  double used = 0;
  double all = 0;
  for (std::vector<Index>& piece : pieces_of(source)) {
    const double area = area_of(source, piece);
    std::erase_if(piece, [&](Index s) { return drives[source.origin[s]] == 0; });
    used += area_of(source, piece);
    all += piece.empty() ? 0 : area;
  }
  return all > 0 ? used / all : 0;
}

MapQuality same_faces_quality(const Mesh& target, const Correspondence& map) {
  double all = 0;
  double paired = 0;
  for (const Triangle& t : map.target_triangles) all += corners_of(target.positions, t).area();
  for (const Correspondence::Pair& pair : map.pairs) {
    paired += corners_of(target.positions, map.target_triangles[pair.target]).area();
  }
  const double share = all > 0 ? std::min(paired / all, 1.0) : 0;
  return {share, share};
}

Notes doubts_about(const MapQuality& quality, const std::string& name) {
  Notes notes;
  if (quality.target_covered < kLeastCovered && quality.source_used < kLeastCovered) {
    notes.emplace_back(
        fmt::format("{}: only {:.0f}% of it is paired, with {:.0f}% of the source; check the markers, or "
                    "raise --max-distance",
                    name, 100 * quality.target_covered, 100 * quality.source_used));
  }
  if (quality.distorted > kMostDistorted) {
    notes.emplace_back(
        fmt::format("{}: {:.0f}% of its paired surface takes its motion from places that are far apart; "
                    "check the markers, or add more",
                    name, 100 * quality.distorted));
  }
  if (quality.flipped > kMostFlipped) {
    notes.emplace_back(
        fmt::format("{}: {:.0f}% of its paired surface faces away from its part of the source; check that no "
                    "markers are swapped, and that the two rest poses are alike",
                    name, 100 * quality.flipped));
  }
  return notes;
}

}  // namespace

MapQuality assess(const Mesh& source, const Mesh& target, const Correspondence& map) {
  pairing::check_map("the map", map, source, target);
  return pairing::assess_checked(source, target, map);
}

MapQuality pairing::assess_checked(const Mesh& source_mesh, const Mesh& target_mesh,
                                   const Correspondence& map) {
  if (map.same_vertices) return same_faces_quality(target_mesh, map);
  const std::string name = name_of(target_mesh, "target");
  Surface source =
      make_surface(name_of(source_mesh, "source"), source_mesh.positions, map.source_triangles, Weld::kAuto);
  Surface target = make_surface(name, target_mesh.positions, map.target_triangles, Weld::kAuto);
  for (Vec3& p : source.positions) p = map.alignment(p);
  orient_outward(source);
  orient_outward(target);
  const auto numbers = [](const Surface& surface, std::size_t count) {
    std::vector<Index> number(count, kNoIndex);
    for (Index t = 0; t < surface.origin.size(); ++t) number[surface.origin[t]] = t;
    return number;
  };
  const std::vector<Index> in_source = numbers(source, map.source_triangles.size());
  const std::vector<Index> in_target = numbers(target, map.target_triangles.size());

  std::vector<Origin> origins(target.triangles.size());
  std::vector<char> drives(map.source_triangles.size());
  for (const auto& [s, t] : map.pairs) {
    if (in_source[s] == kNoIndex || in_target[t] == kNoIndex) continue;
    const Corners corners = source.corners(in_source[s]);
    Origin& origin = origins[in_target[t]];
    origin.centres.add(corners.centre());
    origin.size = std::max(origin.size, corners.longest_edge());
    origin.facing += dot(corners.normal(), target.corners(in_target[t]).normal());
    drives[s] = 1;
  }

  MapQuality quality{.source_used = share_used(source, drives)};
  double all = 0;
  for (std::vector<Index>& piece : pieces_of(target)) {
    all += area_of(target, piece);
    std::erase_if(piece, [&](Index t) { return origins[t].centres.empty(); });
    std::array<double, 2> by_facing{};
    for (const Index t : piece) {
      const Corners corners = target.corners(t);
      Bounds around = origins[t].centres;
      double size = origins[t].size;
      for (const Index n : target.neighbours[t]) {
        if (n == kNoIndex || origins[n].centres.empty()) continue;
        around.add(origins[n].centres.centre());
        size = std::max(size, origins[n].size);
      }
      quality.target_covered += corners.area();
      if (around.diagonal() > 3 * (size + corners.longest_edge())) quality.distorted += corners.area();
      by_facing[origins[t].facing < 0 ? 0 : 1] += corners.area();
    }
    quality.flipped += std::min(by_facing[0], by_facing[1]);
  }
  if (quality.target_covered > 0) {
    quality.distorted /= quality.target_covered;
    quality.flipped /= quality.target_covered;
  }
  quality.target_covered /= all;
  quality.notes = doubts_about(quality, name);
  return quality;
}

}  // namespace pliant
