#include "pairing/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "mesh/name.hpp"
#include "mesh/parts.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::pairing {
namespace {

struct Shape {
  Index piece = 0;
  Bounds bounds;
  double area = 0;
  double exposure = 0;
};

std::vector<Shape> extras_of(const Surface& surface, const Layers& layers) {
  std::vector<Shape> shapes;
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  for (Index p = 0; p < pieces.size(); ++p) {
    if (layers.is_extra[p] == 0) continue;
    shapes.push_back({p, bounds_of(surface, pieces[p]), area_of(surface, pieces[p]),
                      mean_of(surface, pieces[p], layers.exposure.all)});
  }
  return shapes;
}

/// 0 for twins, and above 1 for pieces that play different parts.
double unlikeness(const Shape& a, const Shape& b) {
  const double size = std::min(a.bounds.diagonal(), b.bounds.diagonal());
  return (norm(a.bounds.centre() - b.bounds.centre()) + norm(a.bounds.size() - b.bounds.size())) / size +
         0.5 * std::abs(std::log(a.area / b.area)) + std::abs(a.exposure - b.exposure);
}

}  // namespace

Index piece_with_most(const Surface& surface, std::span<const Index> nodes) {
  std::vector<std::size_t> counts(surface.piece_count);
  for (const Index node : nodes) ++counts[surface.piece_of[node]];
  const auto most = std::ranges::max_element(counts);
  return 5 * *most >= 4 * nodes.size() ? static_cast<Index>(most - counts.begin()) : kNoIndex;
}

Layers find_layers(const Surface& surface, std::span<const Index> marked, const Bounds& focus, bool face,
                   bool solids) {
  // On a body, an extra is smaller than this share of the whole.
  constexpr double kSmall = 0.1;
  Layers layers{anatomy::measure_exposure(surface, focus, solids), std::vector<char>(surface.piece_count, 1)};
  for (const Index node : marked) layers.is_extra[surface.piece_of[node]] = 0;
  if (face) return layers;
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  const double size = bounds_of(surface, pieces[surface.piece_of[marked[0]]]).diagonal();
  for (Index p = 0; p < pieces.size(); ++p) {
    const bool small = bounds_of(surface, pieces[p]).diagonal() < kSmall * std::max(size, focus.diagonal());
    if (!small || mean_of(surface, pieces[p], layers.exposure.all) > anatomy::kHidden) layers.is_extra[p] = 0;
  }
  return layers;
}

std::vector<Index> match_extras(const Surface& source, const Layers& source_layers, const Surface& target,
                                const Layers& target_layers) {
  const std::vector<Shape> candidates = extras_of(source, source_layers);
  std::vector<Vec3> centres(candidates.size());
  std::ranges::transform(candidates, centres.begin(),
                         [](const Shape& shape) { return shape.bounds.centre(); });
  const PointIndex index(std::move(centres));

  std::vector<Index> matches(target.piece_count, kNoIndex);
  std::array<Index, 16> buffer{};
  for (const Shape& shape : extras_of(target, target_layers)) {
    double best = 1;
    for (const Index near : index.nearest(shape.bounds.centre(), buffer)) {
      if (const double score = unlikeness(shape, candidates[near]); score < best) {
        best = score;
        matches[shape.piece] = candidates[near].piece;
      }
    }
  }
  return matches;
}

std::vector<char> chosen_triangles(const Mesh& source, const CorrespondOptions& options) {
  const std::vector<double>& mask = options.source_mask;
  if (options.source_parts.empty() && mask.empty()) return {};
  if (!mask.empty() && mask.size() != source.vertex_count()) {
    fail("the mask has {}, but {} has {}", counted(mask.size(), "value"), name_of(source, "source"),
         counted_vertices(source.vertex_count()));
  }
  std::vector<char> chosen;
  for (const Triangle& t : triangulate(source)) {
    chosen.push_back(mask.empty() || mask[t[0]] + mask[t[1]] + mask[t[2]] > 1.5 ? 1 : 0);
  }
  const std::vector<char> faces = faces_of_parts(source, options.source_parts, "source");
  for (std::size_t f = 0; f < faces.size(); ++f) {
    if (faces[f] == 0) std::fill_n(&chosen[first_triangle(source, f)], source.face(f).size() - 2, 0);
  }
  if (std::ranges::count(chosen, 1) == 0) {
    fail("{}: the parts and the mask leave no face of it to drive", name_of(source, "source"));
  }
  return chosen;
}

}  // namespace pliant::pairing
