// Where on a mesh a face may be.

#include <algorithm>

#include "anatomy/face.hpp"
#include "anatomy/head/head.hpp"

namespace pliant::anatomy {
namespace {

/// The axes that files have a head in, the commonest first.
constexpr std::array<Mat3, 6> kUsualAxes{{{},
                                          {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}},
                                          {{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}},
                                          {{-1, 0, 0}, {0, 0, 1}, {0, 1, 0}},
                                          {{0, 0, -1}, {0, 1, 0}, {1, 0, 0}},
                                          {{0, 0, 1}, {0, 1, 0}, {-1, 0, 0}}}};
/// So many pairs of pieces are tried in each.
constexpr std::size_t kMostPairs = 16;

/// Guesses from pairs of pieces that mirror each other and are round, those that are called eyes first and
/// then the highest.
std::vector<HeadGuess> pairs_in(const Mat3& axes, std::span<const Bounds> boxes, const HeadLabels& labels) {
  std::vector<std::pair<std::pair<bool, double>, HeadGuess>> pairs;
  const auto size_of = [&](const Bounds& box, const Vec3& axis) { return std::abs(dot(box.size(), axis)); };
  for (Index a = 0; a < boxes.size(); ++a) {
    const double width = size_of(boxes[a], axes.x);
    if (!within_factor(width, size_of(boxes[a], axes.y), 1.8)) continue;
    for (Index b = 0; b < boxes.size(); ++b) {
      const Vec3 apart = axes * (boxes[a].centre() - boxes[b].centre());
      if (apart.x < 0.6 * width || apart.x > 7 * width || std::hypot(apart.y, apart.z) > 0.05 * apart.x ||
          norm(boxes[a].size() - boxes[b].size()) > 0.05 * width) {
        continue;
      }
      const Vec3 ahead = 0.5 * size_of(boxes[a], axes.z) * axes.z;
      pairs.push_back({{labels.roles[a] == Role::kEye || labels.calls(a, "eye|iris|sclera|cornea"),
                        dot(boxes[a].centre(), axes.y)},
                       {axes, {boxes[a].centre() + ahead, boxes[b].centre() + ahead}}});
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return pair.first; });
  std::vector<HeadGuess> guesses;
  for (const auto& [rank, guess] : std::span(pairs).first(std::min(pairs.size(), kMostPairs))) {
    guesses.push_back(guess);
  }
  return guesses;
}

}  // namespace

std::optional<HeadGuess> guess_by_openings(const Surface& surface, Index skin,
                                           std::span<const Opening> openings) {
  // A mouth lies ahead of the eyes, by about this share of its way below them.
  constexpr double kMouthAhead = 0.2;
  if (!around_features(openings)) return {};
  const std::size_t lips = mouth_among(openings).value();
  const Vec3& mouth = openings[lips].centre;
  std::array eyes{openings[(lips + 1) % kFaceOpenings].centre, openings[(lips + 2) % kFaceOpenings].centre};
  const Vec3 up = 0.5 * (eyes[0] + eyes[1]) - mouth;
  Vec3 front;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Corners corners = surface.corners(t);
    if (surface.piece_of_triangle(t) == skin && norm(corners.centre() - mouth - 0.5 * up) < norm(up)) {
      front += corners.area_vector();
    }
  }
  if (dot(cross(eyes[0] - eyes[1], up), front) < 0) std::swap(eyes[0], eyes[1]);
  const Vec3 x = normalized(eyes[0] - eyes[1]);
  const Vec3 z = normalized(cross(x, up + kMouthAhead * cross(x, up)));
  return HeadGuess{{x, cross(z, x), z}, eyes, mouth};
}

std::optional<Head> find_head_by_eyes(const Surface& surface, const HeadLabels& labels) {
  constexpr std::size_t kMostPieces = 3000;
  if (labels.names.size() > kMostPieces) return {};
  std::vector<Bounds> boxes(labels.names.size());
  for (Index node = 0; node < surface.positions.size(); ++node) {
    boxes[labels.piece_of[node]].add(surface.positions[node]);
  }
  // A head that lacks a mouth, or pieces for its eyes, has to do if there is no other.
  std::optional<Head> without_mouth;
  std::optional<Head> without_eyes;
  for (const Mat3& axes : kUsualAxes) {
    for (const HeadGuess& guess : pairs_in(axes, boxes, labels)) {
      Head head(surface, labels, guess);
      if (!head.has_eyes()) continue;
      const auto eye = static_cast<Index>(std::ranges::find(head.roles, Role::kEye) - head.roles.begin());
      const bool is_symmetric = head.asymmetry < kSymmetricHead;
      if (eye == head.roles.size()) {
        if (!without_eyes && head.has_all_rims() && is_symmetric) without_eyes = std::move(head);
      } else if (head.has_all_rims()) {
        return head;
      } else if (!without_mouth && (labels.calls(eye, "eye") || (is_symmetric && head.has_eyeballs()))) {
        without_mouth = std::move(head);
      }
    }
  }
  return without_mouth ? std::move(without_mouth) : std::move(without_eyes);
}

}  // namespace pliant::anatomy
