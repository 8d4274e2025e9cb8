// A lid's edge travels straight to the other's, and draws the skin behind it along. Where that would take it
// through the eye, it is lifted by the least that clears it.

#include "character/face/lids.hpp"

#include <algorithm>
#include <map>

#include "core/parallel.hpp"
#include "core/ramp.hpp"

namespace pliant::character {
namespace {

using anatomy::FrontView;
using anatomy::kRimPixel;

/// A lid reaches so far from its edge, and so much further for each unit of the eye's height.
constexpr double kLidReach = 0.12;
constexpr double kLidGrowth = 0.6;
/// How far a lid stays off the eye, and lashes off the lid, unless they rest nearer.
constexpr double kClearance = 0.012;

/// Well within the opening, and so no part of a lid's edge.
bool is_deep(const Rim& rim, const Vec3& p) {
  return rim.frames(p + Vec3{0, 2 * kRimPixel, 0}) && rim.frames(p - Vec3{0, 2 * kRimPixel, 0});
}

/// On the wall of the socket, which shows just past a lid's edge.
bool is_behind_edge(const Rim& rim, const Vec3& p) {
  constexpr double kNear = 0.04;
  const double station = rim.station_at(p.x);
  const Vec3 upper = Rim::on(rim.upper, station);
  const Vec3 lower = Rim::on(rim.lower, station);
  return std::abs(p.x - upper.x) < kNear && p.y < upper.y + kNear && p.y > lower.y - kNear &&
         p.z < std::min(upper.z, lower.z) - kNear;
}

/// Some triangles that have to stay in front of something as they move.
class Cover {
 public:
  /// Only where they are in front of the obstacle at rest, behind none of `front`, and not in `opening`.
  Cover(const Surface& surface, std::span<const Index> triangles, const FrontView& front,
        const FrontView& obstacle, const Rim* opening = nullptr)
      : surface_(surface) {
    for (const Index t : triangles) {
      // A long triangle sags the most in its middle.
      const int steps = std::clamp(static_cast<int>(surface.corners(t).longest_edge() / 0.02), 3, 8);
      for (int i = 0; i <= steps; ++i) {
        for (int j = 0; i + j <= steps; ++j) {
          Spot spot{t, Vec3{1.0 * i, 1.0 * j, 1.0 * (steps - i - j)} / steps};
          const Vec3 p = place_of(spot, surface.positions);
          spot.clearance = std::clamp(p.z - obstacle.at(p).z, 0.0, kClearance);
          if (opening != nullptr && (is_deep(*opening, p) || is_behind_edge(*opening, p))) continue;
          if (p.z > std::max<double>(front.at(p).z - kClearance, obstacle.at(p).z)) spots_.push_back(spot);
        }
      }
    }
  }

  /// Moves points forward, each in proportion to its `yield`.
  void clear(const FrontView& obstacle, std::span<const double> yield, std::span<Vec3> points) const {
    constexpr int kPasses = 6;
    for (int pass = 0; pass < kPasses; ++pass) {
      std::map<Index, double> pushes;
      for (const Spot& spot : spots_) {
        const Vec3 p = place_of(spot, points);
        const double sunk = obstacle.at(p).z + spot.clearance - p.z;
        if (sunk <= 0) continue;
        const Triangle& nodes = surface_.triangles[spot.triangle];
        const Vec3 yields{yield[nodes[0]], yield[nodes[1]], yield[nodes[2]]};
        for (int k = 0; k < 3 && dot(yields, spot.weights) > 0.5; ++k) {
          pushes[nodes[k]] = std::max(pushes[nodes[k]], sunk * yields[k] * spot.weights[k]);
        }
      }
      if (pushes.empty()) return;
      for (const auto& [node, push] : pushes) points[node].z += push;
    }
  }

 private:
  struct Spot {
    Index triangle;
    Vec3 weights;
    double clearance = 0;
  };
  [[nodiscard]] Vec3 place_of(const Spot& spot, std::span<const Vec3> points) const {
    const auto [a, b, c] = corners_of(points, surface_.triangles[spot.triangle]);
    return spot.weights.x * a + spot.weights.y * b + spot.weights.z * c;
  }

  const Surface& surface_;
  std::vector<Spot> spots_;
};

class LidHanger {
 public:
  LidHanger(const Head& head, const Rim& rim, std::uint8_t eye, std::span<FaceTables::Vertex> nodes)
      : head_(head),
        surface_(head.surface),
        rim_(rim),
        eye_(eye),
        nodes_(nodes),
        reach_(kLidReach + kLidGrowth * rim.gap()),
        box_(Bounds{rim.centre(), rim.centre()}.grown(0.5 * std::max(rim.width(), rim.gap()) + reach_ +
                                                      0.2)) {}

  void hang() {
    share_each(nodes_.size(), [&](Index node) {
      const Role role = head_.role_of(node);
      const Vec3& p = surface_.positions[node];
      if ((role != Role::kSkin && role != Role::kLash) || (p.x > 0) != (eye_ == 0) ||
          !box_.grown(0.3).contains(p)) {
        return;
      }
      const Vec3 upper = Rim::on(rim_.upper, rim_.station_at(p.x));
      const Vec3 lower = Rim::on(rim_.lower, rim_.station_at(p.x));
      const double middle = 0.5 * (upper.y + lower.y);
      // Between the edges lie a socket's walls or a painted eye, which are squeezed evenly.
      Hold hold{rim_.station_at(p.x)};
      double above = (p.y - lower.y) / (upper.y - lower.y + 1e-12);
      if (!rim_.frames(p)) {
        hold = fan_out(p, p.y > middle);
        above = ramp((p.y - middle) / (1e-3 + 2 * std::abs(p.x - upper.x)), -1, 1);
      }
      const double behind = std::lerp(lower.z, upper.z, above) - p.z;
      const double share =
          hold.share *
          (role == Role::kLash ? 1 : (1 - ramp(hold.distance, 0, reach_)) * (1 - ramp(behind, 0.3, 0.6)));
      if (share == 0) return;
      nodes_[node].eye = eye_;
      nodes_[node].station = static_cast<float>(hold.station);
      nodes_[node].lids = {static_cast<float>(share * above), static_cast<float>(share * (1 - above))};
    });
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].eye == eye_) own_.push_back(node);
    }
  }

  /// `is_painted` takes the skin between the lids for the eye.
  void lift(bool is_painted) {
    std::vector<Index> lids;
    std::vector<Index> inner;
    for (const Index t : moving_in(Role::kSkin)) {
      (is_deep(rim_, surface_.corners(t).centre()) ? inner : lids).push_back(t);
    }
    const std::vector<Index> lashes = moving_in(Role::kLash);
    FrontView eye = view_of(surface_.positions, head_.triangles_in({Role::kEye}));
    if (is_painted) eye.draw(surface_.positions, surface_.triangles, inner);
    const FrontView skin = view_of(surface_.positions, lids);
    const Cover over_eye(surface_, lids, skin, eye, &rim_);
    const Cover over_lids(surface_, lashes, skin, skin);
    for (const int lid : {0, 1}) {
      std::vector<double> yield(nodes_.size());
      for (const Index node : own_) {
        const Vec3& p = surface_.positions[node];
        const bool is_lid = head_.role_of(node) == Role::kLash || !is_deep(rim_, p);
        yield[node] = is_of(node, lid) && is_lid ? std::min(3.0 * nodes_[node].lids[lid], 1.0) : 0;
      }
      share_out(FaceTables::kLifts, [&](std::size_t step) {
        const std::vector<Vec3> straight = closed_by(lid, static_cast<double>(step + 1) * kernels::kLiftStep);
        std::vector<Vec3> points = straight;
        over_eye.clear(eye, yield, points);
        round_off(straight, yield, points);
        if (!lashes.empty()) over_lids.clear(view_of(points, lids), yield, points);
        for (const Index node : own_) {
          if (is_of(node, lid)) {
            nodes_[node].lifts[step] = static_cast<float>(points[node].z - straight[node].z);
          }
        }
      });
    }
  }

 private:
  [[nodiscard]] double gap_at(double station) const {
    return Rim::on(rim_.upper, station).y - Rim::on(rim_.lower, station).y;
  }

  /// The station that a point follows, by what share of that one's way, and how far it is from the rim.
  struct Hold {
    double station = 0;
    double share = 1;
    double distance = 0;
  };

  /// Skin outside the opening goes as the mean of the edges near it do, which rounds off the steep ends of an
  /// eye.
  [[nodiscard]] Hold fan_out(const Vec3& p, bool is_upper) const {
    constexpr int kFiner = 4;
    double total = 0;
    double ways = 1e-300;
    double stations = 0;
    double distance = Bounds::kFar;
    for (const Rim::Line* const edge : {&rim_.upper, &rim_.lower}) {
      for (std::size_t i = 0; i < kFiner * (Rim::kStations - 1); ++i) {
        const double station = (static_cast<double>(i) + 0.5) / kFiner;
        const Vec3 off = Rim::on(*edge, station) - p;
        const Vec3 step = Rim::on(*edge, station + 0.5 / kFiner) - Rim::on(*edge, station - 0.5 / kFiner);
        const double weight = norm({step.x, step.y, 0}) / std::pow(off.x * off.x + off.y * off.y + 1e-5, 2);
        distance = std::min(distance, norm({off.x, off.y, 0}));
        const bool is_own = (edge == &rim_.upper) == is_upper;
        // The other edge holds the skin back only around the corners.
        total += is_own ? weight : weight * ramp(std::abs(p.x - rim_.centre().x) / rim_.width(), 0.4, 0.55);
        ways += is_own ? weight * gap_at(station) : 0;
        stations += is_own ? weight * gap_at(station) * station : 0;
      }
    }
    return {stations / ways, std::min(ways / total / (gap_at(stations / ways) + 1e-9), 1.2), distance};
  }

  /// Each lift becomes a smooth mound, so that a lid does not show the bumps of what it covers.
  void round_off(std::span<const Vec3> straight, std::span<const double> yield,
                 std::span<Vec3> points) const {
    constexpr double kRadius = 0.2;
    std::vector<Vec3> peaks;
    for (const Index node : own_) {
      const double lift = points[node].z - straight[node].z;
      if (lift > 0) peaks.push_back({points[node].x, points[node].y, lift});
    }
    for (const Index node : own_) {
      double lift = 0;
      for (const Vec3& peak : std::span(peaks).first(yield[node] > 0 ? peaks.size() : 0)) {
        const Vec3 off = peak - points[node];
        const double near = 1 - (off.x * off.x + off.y * off.y) / (kRadius * kRadius);
        if (near > 0) lift = std::max(lift, peak.z * near * near);
      }
      points[node].z = std::max(points[node].z, straight[node].z + yield[node] * lift);
    }
  }

  [[nodiscard]] bool is_of(Index node, int lid) const {
    const FaceTables::Vertex& vertex = nodes_[node];
    return vertex.eye == eye_ && !vertex.is_eyeball && (vertex.lids[0] >= vertex.lids[1]) == (lid == 0);
  }

  [[nodiscard]] std::vector<Index> moving_in(Role role) const {
    std::vector<Index> triangles = head_.triangles_in({role});
    std::erase_if(triangles, [&](Index t) {
      return std::ranges::none_of(surface_.triangles[t],
                                  [&](Index node) { return nodes_[node].eye == eye_; });
    });
    return triangles;
  }

  [[nodiscard]] FrontView view_of(std::span<const Vec3> points, std::span<const Index> triangles) const {
    FrontView view(box_, kRimPixel);
    view.draw(points, surface_.triangles, triangles);
    return view;
  }

  [[nodiscard]] std::vector<Vec3> closed_by(int lid, double share) const {
    Rim::Line ways;
    for (std::size_t k = 0; k < ways.size(); ++k) {
      ways[k] =
          (lid == 0 ? -share : share) * (rim_.upper[k].y - rim_.lower[k].y) * Vec3{0, 1, slope_of(rim_, k)};
    }
    std::vector<Vec3> points = surface_.positions;
    for (const Index node : own_) {
      points[node] += nodes_[node].lids[lid] * Rim::on(ways, nodes_[node].station);
    }
    return points;
  }

  const Head& head_;
  const Surface& surface_;
  const Rim& rim_;
  std::uint8_t eye_;
  std::span<FaceTables::Vertex> nodes_;
  double reach_;
  Bounds box_;
  /// The nodes that go with this eye.
  std::vector<Index> own_;
};

}  // namespace

double slope_of(const Rim& rim, std::size_t station) {
  Vec3 across;
  for (std::size_t k = 0; k < Rim::kStations; ++k) {
    const double apart = static_cast<double>(k) - static_cast<double>(station);
    across += std::exp(-apart * apart / 8) * (rim.upper[k] - rim.lower[k]);
  }
  return std::clamp(across.z / std::max(across.y, 0.1), -1.0, 1.0);
}

void hang_lids(const FacePair& pair, std::size_t eye, std::span<FaceTables::Vertex> nodes) {
  LidHanger hanger(pair.target(), pair.target().rims[eye].value(), static_cast<std::uint8_t>(eye), nodes);
  hanger.hang();
  hanger.lift(!pair.is_seen(eye));
}

}  // namespace pliant::character
