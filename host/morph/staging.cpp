// What makes a morph fit to show: its sizes, its timing and its colours.

#include "morph/staging.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/palette.hpp"
#include "mesh/name.hpp"
#include "mesh/surface.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::morph {

std::optional<Mesh> resized(const Mesh& a, const Mesh& b, const MorphOptions& options, Notes& notes) {
  constexpr double kNoticeable = 5;
  for (const Mesh* mesh : {&a, &b}) std::ignore = facet_centroids(*mesh);
  const Bounds own = used_bounds(a.positions, triangulate(a));
  const Bounds other = used_bounds(b.positions, triangulate(b));
  const double scale = own.diagonal() / other.diagonal();
  if (!options.match_size) {
    if (scale > kNoticeable || scale < 1 / kNoticeable) {
      notes.emplace_back(fmt::format("{}: it is {:.3g} times the size of {}; --match-size makes them alike",
                                     name_of(b, "second mesh"), 1 / scale, name_of(a, "first mesh")));
    }
    return std::nullopt;
  }
  if (!(scale > 0 && std::isfinite(scale))) fail("--match-size: one of the meshes has no size");
  Mesh moved = b;
  for (Vec3& p : moved.positions) p = own.centre() + scale * (p - other.centre());
  return moved;
}

void stage(const MorphOptions& options, Plan& plan) {
  if (!(options.stagger >= 0 && options.stagger <= kMostStagger)) {
    fail("the stagger is {}; it must lie between 0 and {}", options.stagger, kMostStagger);
  }
  plan.pace = {options.stagger, options.ease};
  if (options.stagger == 0) return;
  if (plan.skin) fail("--stagger is for --method facets, as one skin moves as one");
  // A wave runs along the longest side, from its high end.
  const Mesh& mesh = plan.mesh;
  const std::vector<Vec3> centroids = facet_centroids(mesh);
  Bounds bounds;
  bounds.add(centroids);
  const int axis = std::ranges::max({1, 2, 0}, {}, [&](int a) { return bounds.size()[a]; });
  plan.delays.resize(mesh.vertex_count());
  for (std::size_t f = 0; f < centroids.size() && bounds.size()[axis] > 0; ++f) {
    for (const Index v : mesh.face(f)) {
      plan.delays[v].x = (bounds.high[axis] - centroids[f][axis]) / bounds.size()[axis];
    }
  }
}

std::vector<Color> colors_of(const Mesh& mesh, Notes& notes) {
  return io::Palette(mesh, notes).vertex_colors();
}

void take_colors(std::vector<Color> first, Plan& plan) {
  plan.mesh.colors = std::move(first);
  plan.mesh.face_colors = {};
  plan.mesh.appearance = nullptr;
  for (Part& part : plan.mesh.parts) part.material.clear();
}

}  // namespace pliant::morph
