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
    : placing(head.placing), vertex_count(head.surface.node_of.size()), rims(head.rims) {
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
  std::vector<Vec3> rest(vertex_count);
  const Similarity back = inverse(placing);
  for (Index node = 0; node < surface.positions.size(); ++node) {
    rest[surface.vertex_of[node]] = back(surface.positions[node]);
  }
  at_rest = areas_in(rest);
}

std::array<double, 3> FaceRig::Sight::areas_in(std::span<const Vec3> vertices) const {
  if (vertices.size() != vertex_count) {
    fail("the shape has {}, and its mesh {}", counted_vertices(vertices.size()), vertex_count);
  }
  std::vector<Vec3> points(vertices.size());
  std::ranges::transform(vertices, points.begin(), placing);
  FrontView skin(kSeen, kPixel);
  FrontView inner(kSeen, kPixel);
  skin.draw(points, triangles, outside);
  inner.draw(points, triangles, hard);
  std::array<double, 3> areas{};
  skin.for_each([&](int column, int row) {
    const Vec3 p = skin.place(column, row);
    const double ahead = inner.at(column, row).z - p.z;
    areas[2] += ahead > 0 && ahead < kThrough ? kPixel * kPixel : 0;
    const std::optional<Rim>& rim = rims[p.x > 0 ? 0 : 1];
    const bool is_near = rim && std::abs(p.x - rim->centre().x) < 0.6 * rim->width() &&
                         std::abs(p.y - rim->centre().y) < rim->gap();
    if (is_near && (ahead > 0 || !std::isfinite(p.z))) areas[p.x > 0 ? 0 : 1] += kPixel * kPixel;
  });
  return areas;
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
