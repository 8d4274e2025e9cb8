// A point belongs to the strand whose flesh is nearest through the solid. Along a strand, weight passes from
// bone to bone across a plane at each joint. One screened Laplacian solve then smooths all the weights over
// the surface.

#include "rigging/painting.hpp"

#include <algorithm>

#include "anatomy/body/paths.hpp"
#include "core/parallel.hpp"
#include "core/similarity.hpp"
#include "linear/screened.hpp"

namespace pliant::rigging {
namespace {

using anatomy::Paths;
using anatomy::Solid;

/// Over the thickness of the flesh there: the lengths over which weight passes across a joint, and from one
/// strand to another, and over which it is smoothed.
constexpr double kJointBlend = 0.33;
constexpr double kStrandBlend = 0.12;
constexpr double kSmoothing = 0.25;
/// What hangs far from any flesh, as a skirt does, is also smoothed over this share of that distance.
constexpr double kLooseSmoothing = 0.7;

/// A strand within a solid.
class Claim {
 public:
  Claim(const Solid& solid, const Similarity& placing, const Strand& strand, bool keeps_side) {
    std::vector<Vec3> points;
    points.reserve(strand.bones.size());
    for (const Strand::Bone& bone : strand.bones) points.push_back(placing(bone.start));
    points.push_back(placing(strand.end));
    const anatomy::Course line(points);
    const int side = keeps_side ? strand.side : 0;
    const auto radius_at = [&](const Vec3& p) {
      return std::min(solid.depth(solid.near(p)), placing.scale * strand.radius) + 0.5 * solid.cell();
    };
    std::vector<Paths::Source> sources;
    for (const Vec3& p : line.stretch(0, line.length(), solid.cell())) {
      sources.push_back({solid.near(p), -radius_at(p)});
    }
    distances_ = anatomy::direct_costs(solid, sources, side);
    for (std::size_t i = 0; i < strand.bones.size(); ++i) {
      const Vec3 out = points[i + 1] - points[i];
      const Vec3 in = i > 0 ? points[i] - points[i - 1] : out;
      const Vec3 normal = normalized(strand.bones[i].is_heel ? in : normalized(in) + normalized(out));
      const double width =
          std::max(kJointBlend * std::min({radius_at(points[i]), norm(in), norm(out)}), 1e-3 * solid.cell());
      borders_.push_back(
          {strand.bones[i].joint, points[i], normal / width, radius_at(0.5 * (points[i] + points[i + 1]))});
    }
  }

  /// Beyond its flesh.
  [[nodiscard]] double distance(Index cell) const { return distances_[cell]; }

  /// Calls `take` with each bone's joint, its share of a point, and the thickness of its flesh.
  template <class Take>
  void share(const Vec3& point, const Take& take) const {
    double left = 1;
    for (std::size_t i = 0; i < borders_.size(); ++i) {
      const double past = i + 1 < borders_.size()
                              ? 1 / (1 + std::exp(dot(borders_[i + 1].point - point, borders_[i + 1].slope)))
                              : 0;
      take(borders_[i].joint, left * (1 - past), borders_[i].radius);
      left *= past;
    }
  }

 private:
  struct Border {
    Index joint = 0;
    Vec3 point;
    Vec3 slope;
    double radius = 0;
  };
  std::vector<float> distances_;
  std::vector<Border> borders_;
};

class Painter {
 public:
  Painter(const Surface& surface, const anatomy::Physique& body, const Strands& strands, Paint& paint)
      : surface_(surface), paint_(paint), normals_(surface.positions.size()), blurs_(normals_.size()) {
    paint.areas.resize(normals_.size());
    paint.gaps.resize(normals_.size());
    for (Index t = 0; t < surface.triangles.size(); ++t) {
      const Vec3 area = surface.corners(t).area_vector();
      for (const Index node : surface.triangles[t]) {
        normals_[node] += area;
        paint.areas[node] += norm(area) / 3;
      }
    }
    for (const std::vector<Strand>* const all :
         {&strands.body, &strands.hands[0].strands, &strands.hands[1].strands}) {
      for (const Strand& strand : *all) {
        std::ranges::transform(strand.bones, std::back_inserter(paint.joints), &Strand::Bone::joint);
      }
    }
    std::ranges::sort(paint.joints);
    paint.joints.erase(std::unique(paint.joints.begin(), paint.joints.end()), paint.joints.end());
    paint.weights.resize(normals_.size() * paint.joints.size());

    share_among(body.solid, {}, strands.body, body.is_symmetric, kNoIndex);
    for (const int s : {0, 1}) {
      const auto& [hand, digits] = strands.hands[s];
      if (!digits.empty()) {
        share_among(body.arms.value()[s].hand.solid, body.arms.value()[s].hand.placing, digits, false, hand);
      }
    }
    linear::smooth_over(surface.positions, surface.triangles, blurs_, paint.weights);
  }

 private:
  /// Shares out what `holder` has so far; without one, everything.
  void share_among(const Solid& solid, const Similarity& placing, std::span<const Strand> strands,
                   bool keep_sides, Index holder) {
    std::vector<std::optional<Claim>> made(strands.size());
    share_out(strands.size(),
              [&](std::size_t s) { made[s].emplace(solid, placing, strands[s], keep_sides); });
    std::vector<Claim> claims;
    claims.reserve(made.size());
    for (std::optional<Claim>& claim : made) claims.push_back(std::move(claim).value());
    share_each(normals_.size(), [&](Index node) {
      const std::span<float> weights = paint_.of(node);
      const double amount = holder == kNoIndex ? 1 : weights[paint_.column_of(holder)];
      if (amount < 0.01) return;
      const Vec3 point = placing(surface_.positions[node]);
      // From just under the skin, so that what lies across a narrow gap is far.
      const Vec3 normal = placing.rotation * normalized(normals_[node]);
      Vec3 under = point - 0.75 * solid.cell() * normal;
      // Thighs that touch may even cross the plane, and each faces the other.
      const bool is_between = std::abs(point.x) < 1.5 * solid.cell() && std::abs(normal.x) > 0.4;
      if (keep_sides && (is_between || std::abs(point.x) > 0.05 * solid.cell())) {
        under.x = std::copysign(std::max(std::abs(under.x), solid.cell()), is_between ? -normal.x : point.x);
      }
      const Index cell = solid.near(under);
      const Claim& nearest =
          *std::ranges::min_element(claims, {}, [&](const Claim& claim) { return claim.distance(cell); });
      double thickness = 0;
      nearest.share(point,
                    [&](Index /*joint*/, double share, double radius) { thickness += share * radius; });
      const auto pull_of = [&](const Claim& claim) {
        return std::exp((nearest.distance(cell) - claim.distance(cell)) / (kStrandBlend * thickness));
      };
      double pulls = 0;
      for (const Claim& claim : claims) pulls += pull_of(claim);
      if (holder != kNoIndex) weights[paint_.column_of(holder)] = 0;
      for (const Claim& claim : claims) {
        const double pull = amount * pull_of(claim) / pulls;
        if (pull < 1e-3) continue;
        claim.share(point, [&](Index joint, double share, double /*radius*/) {
          weights[paint_.column_of(joint)] += static_cast<float>(pull * share);
        });
      }
      const double gap = std::max(norm(solid.centre(cell) - under) - solid.cell(), 0.0);
      const double loose = std::clamp(nearest.distance(cell) - 0.5 * thickness, 0.0, 2 * thickness);
      blurs_[node] = std::lerp(
          blurs_[node],
          (kSmoothing * thickness + (holder == kNoIndex ? kLooseSmoothing * loose : 0)) / placing.scale,
          amount);
      if (holder == kNoIndex) paint_.gaps[node] = gap;
    });
  }

  const Surface& surface_;
  Paint& paint_;
  std::vector<Vec3> normals_;
  /// For each node, the length over which its weights are smoothed.
  std::vector<double> blurs_;
};

}  // namespace

Paint paint_weights(const Surface& surface, const anatomy::Physique& body, const Strands& strands) {
  Paint paint;
  const Painter painter(surface, body, strands, paint);
  return paint;
}

}  // namespace pliant::rigging
