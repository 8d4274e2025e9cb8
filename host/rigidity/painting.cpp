// The chain rule through `Model::paint`, `compile_elements` and `compile_pieces`, backwards.

#include "rigidity/painting.hpp"

namespace pliant::rigidity {
namespace {

struct FaceSeeds {
  double animation = 0;
  double rigidity = 0;
  /// Not a seed: the face's area.
  double area = 0;
};

/// Of the weights in `Elements::operator[]`.
void pull_blend(const Painting& painting, const kernels::TargetTables& tables, Index e, double own_seed,
                const Vec3& neighbour_seeds, std::vector<FaceSeeds>& faces) {
  const kernels::Element element = tables.elements[e];
  if (element.own_weight == 1) return;
  const auto rigidity_of = [&](Index of) { return tables.elements.rigidity[of]; };
  const double shared = 1 - element.own_weight;
  double total = 0;
  double mean = 0;
  for (int k = 0; k < 3; ++k) {
    if (element.neighbours[k] != e) total += rigidity_of(element.neighbours[k]);
    mean += neighbour_seeds[k] * element.neighbour_weights[k] / shared;
  }
  faces[painting.face_of[e]].rigidity -= 2 * element.own_weight / rigidity_of(e) * (own_seed - mean);
  for (int k = 0; k < 3; ++k) {
    if (element.neighbours[k] == e) continue;
    faces[painting.face_of[element.neighbours[k]]].rigidity += shared / total * (neighbour_seeds[k] - mean);
  }
}

void pull_drifts(const Painting& painting, std::span<const Vec3> seeds, std::vector<FaceSeeds>& faces) {
  const auto seed_of = [&](std::size_t d) { return seeds[d].x + seeds[d].y + seeds[d].z; };
  std::vector<double> means(painting.drifts.empty() ? 0 : painting.drifts.back().mean + 1);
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
  for (const Index v : painting.corners[face]) values[v] += seed / 3;
}

}  // namespace

void pull_weights(const Painting& painting, const kernels::TargetTables& tables, const TableSeeds& seeds,
                  std::span<double> rigidity, std::span<double> animation_weight) {
  std::vector<FaceSeeds> faces(painting.faces.size());
  std::vector<double> animation(painting.faces.size(), -1);
  for (Index e = 0; e < tables.elements.size(); ++e) {
    const Index face = painting.face_of[e];
    if (face == kNoIndex) continue;
    const Vec3& own = seeds.elements[2 * std::size_t{e}];
    // Links come after the triangles.
    if (animation[face] >= 0) {
      faces[face].animation += tables.elements[e].animation / animation[face] * own.x;
      continue;
    }
    const double area = faces[face].area = kernels::Elements::area_of(tables.elements.rest(e));
    animation[face] = tables.elements.animation[e];
    faces[face].animation += area * own.x;
    faces[face].rigidity += area * own.y;
    pull_blend(painting, tables, e, own.z, seeds.elements[2 * std::size_t{e} + 1], faces);
  }
  pull_drifts(painting, seeds.drifts, faces);
  for (std::size_t f = 0; f < faces.size(); ++f) {
    const Painting::Face& face = painting.faces[f];
    if (!face.raised) spread(painting, f, faces[f].rigidity, rigidity);
    if (face.matched) {
      spread(painting, f, faces[f].animation - (face.raised ? faces[f].rigidity : 0), animation_weight);
    }
  }
}

}  // namespace pliant::rigidity
