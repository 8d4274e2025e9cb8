#include "pairing/layers.hpp"

#include <algorithm>
#include <cmath>

#include "core/point_index.hpp"
#include "anatomy/openings.hpp"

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
  constexpr double kSmall = 0.1;
  Layers layers{measure_exposure(surface, focus, solids), std::vector<char>(surface.piece_count, 1)};
  for (const Index node : marked) layers.is_extra[surface.piece_of[node]] = 0;
  if (face) return layers;
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  const double size = bounds_of(surface, pieces[surface.piece_of[marked[0]]]).diagonal();
  for (Index p = 0; p < pieces.size(); ++p) {
    const bool small = bounds_of(surface, pieces[p]).diagonal() < kSmall * std::max(size, focus.diagonal());
    if (!small || mean_of(surface, pieces[p], layers.exposure.all) > kHidden) layers.is_extra[p] = 0;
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

}  // namespace pliant::pairing
