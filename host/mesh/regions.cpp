#include "mesh/regions.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace pliant {

std::vector<Index> members_of(const Region& region) {
  std::vector<Index> members;
  for (Index t = 0; t < region.size(); ++t) {
    if (region[t] != 0) members.push_back(t);
  }
  return members;
}

std::vector<Triangle> triangles_of(const Surface& surface, std::span<const Index> members) {
  std::vector<Triangle> triangles(members.size());
  std::ranges::transform(members, triangles.begin(), [&](Index t) { return surface.triangles[t]; });
  return triangles;
}

std::vector<Index> nodes_of(const Surface& surface, std::span<const Index> triangles) {
  std::vector<Index> nodes;
  for (const Index t : triangles) {
    nodes.insert(nodes.end(), surface.triangles[t].begin(), surface.triangles[t].end());
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

std::vector<std::vector<Index>> patches_of(const Surface& surface, const Region& region) {
  std::vector<std::vector<Index>> patches;
  Region left = region;
  for (Index seed = 0; seed < left.size(); ++seed) {
    if (std::exchange(left[seed], 0) == 0) continue;
    std::vector<Index>& patch = patches.emplace_back(1, seed);
    for (std::size_t i = 0; i < patch.size(); ++i) {
      for (const Index n : surface.neighbours[patch[i]]) {
        if (n != kNoIndex && std::exchange(left[n], 0) != 0) patch.push_back(n);
      }
    }
  }
  return patches;
}

std::vector<std::vector<Index>> pieces_of(const Surface& surface) {
  std::vector<std::vector<Index>> pieces(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) pieces[surface.piece_of_triangle(t)].push_back(t);
  return pieces;
}

double area_of(const Surface& surface, std::span<const Index> triangles) {
  double area = 0;
  for (const Index t : triangles) area += surface.corners(t).area();
  return area;
}

Bounds bounds_of(const Surface& surface, std::span<const Index> triangles) {
  Bounds bounds;
  for (const Index t : triangles) {
    for (const Index node : surface.triangles[t]) bounds.add(surface.positions[node]);
  }
  return bounds;
}

double mean_of(const Surface& surface, std::span<const Index> triangles, std::span<const double> values) {
  double sum = 0;
  for (const Index t : triangles) sum += surface.corners(t).area() * values[t];
  return sum / area_of(surface, triangles);
}

std::vector<Loop> loops_of(const Surface& surface, const Region& region) {
  std::vector<std::array<bool, 3>> passed(region.size());
  const auto inside = [&](Index t) { return t != kNoIndex && region[t] != 0; };
  std::vector<Loop> loops;
  for (Index start = 0; start < 3 * region.size(); ++start) {
    Side at{start / 3, start % 3};
    if (!inside(at.triangle) || inside(surface.neighbours[at.triangle][at.side])) continue;
    Loop loop;
    // From the end of a side on the border, turn about that node until the next one comes.
    while (!std::exchange(passed[at.triangle][at.side], true)) {
      const Index across = surface.neighbours[at.triangle][at.side];
      if (inside(across)) {
        const Triangle& nodes = surface.triangles[across];
        const Index pivot = surface.triangles[at.triangle][at.side];
        at = {across, static_cast<Index>(std::find(nodes.begin(), nodes.end(), pivot) - nodes.begin())};
      } else {
        loop.push_back(at);
        at.side = (at.side + 1) % 3;
      }
    }
    if (loop.size() > 2) loops.push_back(std::move(loop));
  }
  return loops;
}

Vec3 area_vector(const Surface& surface, const Loop& loop) {
  const Vec3 origin = surface.corners(loop[0].triangle).a;
  Vec3 sum;
  for (const auto& [t, side] : loop) {
    sum += 0.5 * cross(surface.positions[surface.triangles[t][side]] - origin,
                       surface.positions[surface.triangles[t][(side + 1) % 3]] - origin);
  }
  return sum;
}

}  // namespace pliant
