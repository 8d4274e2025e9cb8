#include "character/face/sides.hpp"

#include <algorithm>
#include <queue>

#include "character/face/smoothing.hpp"
#include "core/ramp.hpp"

namespace pliant::character {
namespace {

using anatomy::kFaceBox;
using anatomy::kRimPixel;

/// A node that is this far above or below the lips is surely on that side.
constexpr double kSureHeight = 0.25;

struct Seed {
  double distance;
  Index node;
  double sign;

  auto operator<=>(const Seed&) const = default;
};

/// For each node, the sign of the seed that is nearest along the edges; 0 if none is within reach.
std::vector<double> spread(const Surface& surface, std::span<const Seed> seeds) {
  constexpr double kReach = 1.5;
  std::vector<std::vector<Index>> neighbours(surface.positions.size());
  for (const Triangle& triangle : surface.triangles) {
    for (int k = 0; k < 3 && kFaceBox.grown(0.5).contains(surface.positions[triangle[0]]); ++k) {
      neighbours[triangle[k]].insert(neighbours[triangle[k]].end(),
                                     {triangle[(k + 1) % 3], triangle[(k + 2) % 3]});
    }
  }
  std::vector<double> signs(neighbours.size());
  for (std::priority_queue waiting(seeds.begin(), seeds.end(), std::greater<Seed>()); !waiting.empty();) {
    const auto [distance, node, sign] = waiting.top();
    waiting.pop();
    if (signs[node] != 0 || distance > kReach) continue;
    signs[node] = sign;
    for (const Index other : neighbours[node]) {
      if (signs[other] != 0) continue;
      waiting.push({distance + norm(surface.positions[other] - surface.positions[node]), other, sign});
    }
  }
  return signs;
}

/// The lining of a mouth goes by its height, except that whatever lies well under the palate is tongue.
void seed_lining(const Head& head, const Rim& lips, std::vector<Seed>& seeds) {
  constexpr double kUnder = 0.08;
  std::vector<Vec3> turned;
  for (const Vec3& p : head.surface.positions) {
    const Vec3 off = p - lips.centre();
    turned.push_back({off.x, -off.z, off.y});
  }
  anatomy::FrontView above({{-0.2, 0.5, 0}, {0.2, 1.2, 1}}, 4 * kRimPixel);
  above.draw(turned, head.surface.triangles, head.triangles_in({Role::kLining}));
  for (Index node = 0; node < turned.size(); ++node) {
    if (head.role_of(node) != Role::kLining) continue;
    const double height = turned[node].z;
    if (above.at(turned[node]).z > height + kUnder || height < -kSureHeight) {
      seeds.push_back({0, node, -1});
    } else if (height > kSureHeight) {
      seeds.push_back({0, node, 1});
    }
  }
}

/// Where lips cross, or a uvula hangs low, a seed is on the wrong side. Those around it along the surface
/// outvote it.
void outvote(const Head& head, std::span<double> signs) {
  constexpr double kNeighbourhood = 0.12;
  const Surface& surface = head.surface;
  std::vector<Index> near = head.triangles_in({Role::kSkin, Role::kLining});
  std::erase_if(near, [&](Index t) {
    return std::ranges::any_of(surface.triangles[t], [&](Index node) { return signs[node] == 0; });
  });
  const Patch patch(surface, near);
  std::vector<float> votes;
  votes.reserve(patch.nodes.size());
  for (const Index node : patch.nodes) votes.push_back(static_cast<float>(signs[node]));
  patch.smooth(std::vector(votes.size(), kNeighbourhood), votes);
  for (const Index node : patch.nodes) {
    const double vote = votes[patch.row_of[node]];
    signs[node] =
        head.role_of(node) == Role::kLining ? std::clamp(1.5 * vote, -1.0, 1.0) : std::copysign(1.0, vote);
  }
}

}  // namespace

std::vector<double> sides_of_mouth(const Head& head) {
  // Away from the lips the two sides blend over this height, which grows towards the ears.
  constexpr double kBlend = 0.1;
  constexpr double kCheekbone = 0.65;
  const std::span<const Vec3> points = head.surface.positions;
  const std::optional<Rim>& mouth = head.rims[Head::kMouth];
  if (!mouth) return std::vector<double>(points.size(), 1);
  const Rim& lips = *mouth;
  std::vector<Seed> seeds;
  for (const auto& [line, sign] : {std::pair(&lips.upper, 1.0), {&lips.lower, -1.0}}) {
    for (const Vec3& edge : std::span(*line).subspan(2, Rim::kStations - 4)) {
      // Just off the edge, which may be shared.
      const Vec3 point = edge + Vec3{0, 2 * sign * kRimPixel, 0};
      for (const Index node : head.surface.triangles[head.on_skin(point).triangle]) {
        seeds.push_back({norm(points[node] - point), node, sign});
      }
    }
  }
  seed_lining(head, lips, seeds);
  std::vector<double> signs = spread(head.surface, seeds);
  outvote(head, signs);

  std::vector<double> sides(points.size());
  const double half = lips.width() / 2;
  for (Index node = 0; node < points.size(); ++node) {
    const Vec3 off = points[node] - lips.middle_at(points[node].x);
    const double aside = std::abs(points[node].x - lips.centre().x);
    const double blend = kBlend + 0.7 * std::max(aside - 0.7 * half, 0.0);
    sides[node] =
        2 * (off.y < 0 ? ramp(off.y, -blend, blend) : ramp(off.y / std::min(blend, kCheekbone), -1, 1)) - 1;
    const double on_lips = (1 - ramp(aside / half, 0.4, 1)) * (1 - ramp(-off.z, 0.5, 1)) *
                           (1 - ramp(std::abs(off.y), 0.6 * kSureHeight, kSureHeight));
    const double trust = head.role_of(node) == Role::kLining ? 1 : on_lips;
    if (trust == 0) continue;
    const double sign = head.role_of(node) == Role::kTrim ? signs[head.node_near(points[node])] : signs[node];
    if (sign != 0) sides[node] = std::lerp(sides[node], sign, trust);
  }
  return sides;
}

}  // namespace pliant::character
