// Painted weights into the elements; and the chain rule back through that, `Elements::painted` and
// `compile_pieces`.

#include "rigidity/painting.hpp"

#include "rigidity/options.hpp"

namespace pliant::rigidity {
namespace {

struct FaceSeeds {
  double animation = 0;
  double rigidity = 0;
  /// Not seeds: the face's area, its animation weight, and whether its rigidity was raised to `kLeastWeight`.
  double area = 0;
  double weight = 0;
  bool raised = false;
};

/// Of the weights in `Elements::painted`.
void pull_blend(const Painting& painting, const kernels::Element& element, std::span<const double> rigidity,
                Index e, std::pair<double, Vec3> seeds, std::vector<FaceSeeds>& faces) {
  const auto& [own_seed, neighbour_seeds] = seeds;
  if (element.own_weight == 1) return;
  const double shared = 1 - element.own_weight;
  double total = 0;
  double mean = 0;
  for (int k = 0; k < 3; ++k) {
    if (element.neighbours[k] != e) total += rigidity[element.neighbours[k]];
    mean += neighbour_seeds[k] * element.neighbour_weights[k] / shared;
  }
  faces[painting.face_of[e]].rigidity -= 2 * element.own_weight / rigidity[e] * (own_seed - mean);
  for (int k = 0; k < 3; ++k) {
    if (element.neighbours[k] == e) continue;
    faces[painting.face_of[element.neighbours[k]]].rigidity += shared / total * (neighbour_seeds[k] - mean);
  }
}

void pull_drifts(const Painting& painting, std::span<const Vec3> seeds, std::vector<FaceSeeds>& faces) {
  if (seeds.empty()) return;
  const auto seed_of = [&](std::size_t d) { return seeds[d].x + seeds[d].y + seeds[d].z; };
  std::vector<double> means(painting.drifts.back().mean + 1);
  for (std::size_t d = 0; d < painting.drifts.size(); ++d) {
    means[painting.drifts[d].mean] += painting.drifts[d].share * seed_of(d);
  }
  Vec3 by_offset;
  for (std::size_t d = 0; d < painting.drifts.size(); ++d) {
    const Painting::Drift& drift = painting.drifts[d];
    if (drift.face == kNoIndex) {
      by_offset = {by_offset.y, by_offset.z, seed_of(d)};
      continue;
    }
    faces[drift.face].animation +=
        faces[drift.face].area * (seed_of(d) - means[drift.mean] + dot(by_offset, drift.lever));
  }
}

void spread(const Painting& painting, std::size_t face, double seed, std::span<double> values) {
  if (values.size() == 1) values[0] += seed;
  if (values.size() <= 1) return;
  const std::span<const Index> corners = painting.corners_of(face);
  for (const Index v : corners) values[v] += seed / static_cast<double>(corners.size());
}

}  // namespace

void paint_elements(const Painting& painting, const kernels::Elements& elements,
                    std::span<const double> values, std::span<double> rigidity) {
  for (std::size_t e = 0; e < elements.count() - elements.links.size(); ++e) {
    rigidity[e] = rigidity_on(values, painting.corners_of(painting.face_of[e]), elements.animation[e]);
  }
}

void pull_weights(const Painting& painting, const kernels::Elements& elements,
                  std::span<const double> rigidity, const TableSeeds& seeds, const WeightGradients& sums) {
  std::vector<FaceSeeds> faces(painting.matched.size());
  const std::size_t first_link = elements.count() - elements.links.size();
  for (Index e = 0; e < elements.count(); ++e) {
    if (painting.face_of[e] == kNoIndex) continue;
    FaceSeeds& face = faces[painting.face_of[e]];
    const Vec3& own = seeds.elements[2 * std::size_t{e}];
    if (e >= first_link) {
      face.animation += elements.links[e - first_link].weight / face.weight * own.x;
      continue;
    }
    face.weight = elements.animation[e];
    face.raised = rigidity[e] == kLeastWeight - face.weight;
    if (elements.is_solid()) {
      face.rigidity = elements.solid(e).volume * own.y;
      continue;
    }
    const kernels::Element element = elements.painted(e, elements.rest(e), rigidity);
    face.area = kernels::Elements::area_of(element.rest);
    face.animation += face.area * own.x;
    face.rigidity += face.area * own.y;
    pull_blend(painting, element, rigidity, e, {own.z, seeds.elements[2 * std::size_t{e} + 1]}, faces);
  }
  pull_drifts(painting, seeds.drifts, faces);
  for (std::size_t f = 0; f < faces.size(); ++f) {
    const FaceSeeds& face = faces[f];
    if (!face.raised) spread(painting, f, face.rigidity, sums.rigidity);
    if (painting.matched[f] != 0) {
      spread(painting, f, face.animation - (face.raised ? face.rigidity : 0), sums.animation_weight);
    }
  }
}

}  // namespace pliant::rigidity
