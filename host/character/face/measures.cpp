// Looks at a shape from the front, as its user will.

#include <algorithm>

#include "character/face/rig.hpp"
#include "core/fail.hpp"
#include "core/similarity.hpp"

namespace pliant::character {
namespace {

using anatomy::FrontView;

constexpr double kPixel = 0.012;
/// Around the eyes and the mouth, however far that opens.
constexpr Bounds kSeen{{-1.1, -2.1, -0.9}, {1.1, 0.5, 3}};
/// Something that is further ahead of the skin is not just through it.
constexpr double kThrough = 0.15;

double stretch_of(std::span<const Index> vertices, std::span<const Vec3> rest, std::span<const Vec3> shape) {
  constexpr std::size_t kSamples = 24;
  double length = 1e-300;
  double change = 0;
  const std::size_t step = vertices.size() / kSamples + 1;
  for (std::size_t i = 0; i < vertices.size(); i += step) {
    for (std::size_t j = 0; j < i; j += step) {
      const double before = norm(rest[vertices[i]] - rest[vertices[j]]);
      length = std::max(length, before);
      change = std::max(change, std::abs(norm(shape[vertices[i]] - shape[vertices[j]]) - before));
    }
  }
  return change / length;
}

}  // namespace

FaceRig::Sight::Sight(const Head& head)
    : placing(head.placing),
      vertex_count(head.surface.node_of.size()),
      rims(head.rims),
      rest_(vertex_count),
      skin_(kSeen, kPixel),
      inner_(kSeen, kPixel) {
  const Surface& surface = head.surface;
  FrontView view(kSeen, kPixel);
  view.draw(surface.positions, surface.triangles, head.triangles_in({Role::kSkin}));
  for (const Index t : head.triangles_in({Role::kSkin, Role::kEye, Role::kUpperTeeth, Role::kLowerTeeth})) {
    const Vec3 p = surface.corners(t).centre();
    const bool is_skin = head.is_skin(t);
    const auto frames = [&](const std::optional<Rim>& rim) { return rim && rim->frames(p); };
    if (!kSeen.grown(0.5).contains(p) ||
        (is_skin && (std::ranges::any_of(rims, frames) || p.z < view.at(p).z - 0.03))) {
      continue;
    }
    (is_skin ? outside : hard).push_back(static_cast<Index>(triangles.size()));
    const auto [a, b, c] = surface.triangles[t];
    triangles.push_back({surface.vertex_of[a], surface.vertex_of[b], surface.vertex_of[c]});
  }
  for (Index node = 0; node < surface.positions.size(); ++node) {
    rest_[surface.vertex_of[node]] = surface.positions[node];
  }
  add_areas(skin_.draw(rest_, triangles, outside), inner_.draw(rest_, triangles, hard), skin_, 1, at_rest);
}

/// Most shapes move a small part of a face, and only that is drawn again.
std::array<double, 3> FaceRig::Sight::areas_in(std::span<const Vec3> vertices) const {
  constexpr double kUnseen = 0.01 * kPixel;
  if (vertices.size() != vertex_count) {
    fail("the shape has {}, and its mesh {}", counted_vertices(vertices.size()), vertex_count);
  }
  std::vector<Vec3> points(vertices.size());
  std::vector<char> has_moved(points.size());
  for (std::size_t v = 0; v < points.size(); ++v) {
    const Vec3 way = (points[v] = placing(vertices[v])) - rest_[v];
    has_moved[v] = dot(way, way) > kUnseen * kUnseen ? 1 : 0;
  }
  Bounds changed;
  std::array<bool, 2> have_moved{};
  for (const int layer : {0, 1}) {
    for (const Index t : layer == 0 ? outside : hard) {
      const auto [a, b, c] = triangles[t];
      if ((has_moved[a] | has_moved[b] | has_moved[c]) == 0) continue;
      have_moved[layer] = true;
      changed.add(std::array{points[a], points[b], points[c], rest_[a], rest_[b], rest_[c]});
    }
  }
  const Bounds box{
      {std::max(changed.low.x, kSeen.low.x), std::max(changed.low.y, kSeen.low.y), kSeen.low.z},
      {std::min(changed.high.x, kSeen.high.x), std::min(changed.high.y, kSeen.high.y), kSeen.high.z}};
  std::array<double, 3> areas = at_rest;
  if (!(box.low.x <= box.high.x && box.low.y <= box.high.y)) return areas;
  FrontView skin(box, kPixel);
  FrontView inner(box, kPixel);
  add_areas(skin_, inner_, skin, -1, areas);
  add_areas(have_moved[0] ? skin.draw(points, triangles, outside) : skin_,
            have_moved[1] ? inner.draw(points, triangles, hard) : inner_, skin, 1, areas);
  return areas;
}

void FaceRig::Sight::add_areas(const FrontView& skin, const FrontView& inner, const FrontView& window,
                               double sign, std::array<double, 3>& areas) const {
  std::array<Bounds, 2> eyes;
  for (const std::size_t e : {0U, 1U}) {
    if (const std::optional<Rim>& rim = rims[e]) {
      const Vec3 reach{0.6 * rim->width(), rim->gap(), 0};
      eyes[e] = {rim->centre() - reach, rim->centre() + reach};
    }
  }
  std::array<double, 3> pixels{};
  window.for_each([&](int column, int row) {
    const Vec3 p = skin.place(column, row);
    const double ahead = inner.at(column, row).z - p.z;
    pixels[2] += ahead > 0 && ahead < kThrough ? 1 : 0;
    const Bounds& eye = eyes[p.x > 0 ? 0 : 1];
    const bool is_near = p.x > eye.low.x && p.x < eye.high.x && p.y > eye.low.y && p.y < eye.high.y;
    if (is_near && (ahead > 0 || !std::isfinite(p.z))) ++pixels[p.x > 0 ? 0 : 1];
  });
  for (std::size_t k = 0; k < areas.size(); ++k) {
    areas[k] = (std::round(areas[k] / (kPixel * kPixel)) + sign * pixels[k]) * (kPixel * kPixel);
  }
}

ShapeQuality FaceRig::measure(std::span<const Vec3> pose, std::span<const Vec3> shape) const {
  // Lids that leave less are shut at rest.
  constexpr double kLeastEye = 0.01;
  const std::array<double, 3> theirs = source_.areas_in(pose);
  const std::array<double, 3> own = target_.areas_in(shape);
  ShapeQuality quality{.through = std::max(own[2] - target_.at_rest[2], 0.0)};
  for (const std::size_t e : {0U, 1U}) {
    if (std::min(source_.at_rest[e], target_.at_rest[e]) < kLeastEye) continue;
    quality.eyes[e] = {own[e] / target_.at_rest[e], theirs[e] / source_.at_rest[e]};
  }
  if (lips_) {
    const auto gap_in = [&](std::span<const Vec3> points) {
      return target_.placing(points[(*lips_)[0]]).y - target_.placing(points[(*lips_)[1]]).y;
    };
    quality.lips = gap_in(shape) - gap_in(rest_);
  }
  for (const std::vector<Index>& part : hard_parts_) {
    quality.stretch = std::max(quality.stretch, stretch_of(part, rest_, shape));
  }
  return quality;
}

}  // namespace pliant::character

std::string pliant::ShapeQuality::fault() const {
  constexpr double kSourceShut = 0.15;
  constexpr double kVisibleEye = 0.08;
  constexpr double kVisibleStretch = 0.03;
  constexpr double kVisibleThrough = 0.004;
  for (const std::optional<Eye>& eye : eyes) {
    if (eye && eye->source < kSourceShut && eye->showing > kVisibleEye) {
      return fmt::format("leaves {:.0f}% of an eye showing", 100 * eye->showing);
    }
  }
  if (stretch > kVisibleStretch) {
    return fmt::format("stretches an eye or the teeth by {:.0f}%", 100 * stretch);
  }
  return through > kVisibleThrough ? "has an eye or the teeth through the skin" : "";
}
