#include "character/face/loose_pieces.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::character {
namespace {

using kernels::FaceTables;
using Nodes = std::vector<FaceTables::Vertex>;

// An eyeball.
/// Triangles whose normals' cosine with the face's is below this are its back, which may be flat or missing.
constexpr double kEyeballBack = -0.3;
/// Its front lies this near a sphere on average, as a share of the radius. That lets in the bulge of a
/// cornea.
constexpr double kEyeballMisfit = 0.08;
/// Its radius as a share of the face's diagonal, from a human's to a cartoon's.
constexpr double kSmallestEyeball = 0.02;
constexpr double kLargestEyeball = 0.2;
/// Its centre is within this many radii of the skin.
constexpr double kEyeballDepth = 1.6;
/// Lids stay this many of its outermost radii from its centre, as their flat triangles cut inside their
/// nodes.
constexpr double kLidClearance = 1.04;

// Teeth, gums and tongue. Lengths are in widths of the mouth.
/// Their middles are within this distance of the lips.
constexpr double kTeethReach = 1.8;
/// A point goes over from the skull to the jaw within this distance of the plane between the rows.
constexpr double kBiteBlend = 0.02;
/// A piece belongs to one row if it has less than this share of its area in the other, or is smaller than
/// this.
constexpr double kStrayShare = 0.25;
constexpr double kLargestTooth = 0.7;
/// In a piece for both rows, the division is smoothed within this distance of the plane.
constexpr double kSmoothedBand = 0.25;
/// Afterwards, shares below the first go with the skull, and those above the second with the jaw.
constexpr double kSurelySkull = 0.3;
constexpr double kSurelyJaw = 0.7;
/// The centre of a row's arch lies this far above or below the plane, and this far behind the lips.
constexpr double kArchHeight = 0.15;
constexpr double kArchDepth = 0.7;
/// Seen from that centre, front teeth have a larger cosine with the mouth's front than this.
constexpr double kFrontTeeth = 0.85;
constexpr double kLipThickness = 0.05;
/// Lips are kept out of the arch in full from the second such cosine on. The corners of the mouth, below the
/// first, go with neither row, and move inwards as it opens.
constexpr double kMouthCorner = 0.3;
constexpr double kMouthFront = 0.95;

// As shares of the face's diagonal.
/// A piece that is larger than the first follows the skin only if half of it is within the second of it, as a
/// beard is.
constexpr double kLargestTrim = 0.35;
constexpr double kOnSkin = 0.015;

/// A node that starts inside its clearance keeps this share of its distance, so that rounding does not push
/// it at rest.
constexpr double kRestSlack = 0.9999;

struct Ball {
  Vec3 centre;
  double radius = 0;
  /// With the bulge of the cornea.
  double outermost = 0;
};

/// The sphere that fits the front of a piece, if the piece is a good part of one and lies just under the
/// skin.
std::optional<Ball> as_eyeball(const FaceRig& face, std::vector<Index> piece) {
  const Surface& surface = face.surface;
  const Bounds bounds = bounds_of(surface, piece);
  if (!face.skin_index->nearest(bounds.centre(), bounds.diagonal())) return {};
  Vec3 front;
  for (const Index t : face.skin) {
    if (norm(surface.corners(t).a - bounds.centre()) < bounds.diagonal()) {
      front += surface.corners(t).area_vector();
    }
  }
  std::erase_if(piece,
                [&](Index t) { return dot(surface.corners(t).normal(), normalized(front)) < kEyeballBack; });
  if (piece.empty()) return {};
  const double area = area_of(surface, piece);
  const auto mean = [&](const auto& value) {
    auto sum = 0.0 * value(Vec3{});
    for (const Index t : piece) {
      sum = sum + surface.corners(t).area() / area * value(surface.corners(t).centre());
    }
    return sum;
  };
  const Vec3 middle = mean([](const Vec3& p) { return p; });
  const Mat3 spread = mean([&](const Vec3& p) { return outer(p - middle, p - middle); });
  Ball ball{middle + inverse(spread) * mean([&](const Vec3& p) {
                       return 0.5 * dot(p - middle, p - middle) * (p - middle);
                     })};
  if (!is_finite(ball.centre)) return {};
  ball.radius = mean([&](const Vec3& p) { return norm(p - ball.centre); });
  const double misfit =
      mean([&](const Vec3& p) { return std::abs(norm(p - ball.centre) - ball.radius); }) / ball.radius;
  if (misfit > kEyeballMisfit || area < std::numbers::pi * ball.radius * ball.radius ||
      ball.radius < kSmallestEyeball * face.size || ball.radius > kLargestEyeball * face.size ||
      !face.skin_index->nearest(ball.centre, kEyeballDepth * ball.radius)) {
    return {};
  }
  for (const Index node : nodes_of(surface, piece)) {
    ball.outermost = std::max(ball.outermost, norm(surface.positions[node] - ball.centre));
  }
  return ball;
}

/// A tooth goes whole with the skull or the jaw. Gums that are one piece for both rows are divided along
/// their surface, so that a tongue which rises above the teeth stays with the jaw.
void share_between_jaws(const FaceRig& face, std::span<const Index> piece, Nodes& nodes) {
  constexpr int kSweeps = 60;
  const Surface& surface = face.surface;
  const std::vector<Index> own = nodes_of(surface, piece);
  const auto below = [&](const Vec3& p) { return ramp(-face.mouth->height(p), -kBiteBlend, kBiteBlend); };
  double lower = 0;
  for (const Index t : piece) lower += surface.corners(t).area() * below(surface.corners(t).centre());
  lower /= area_of(surface, piece);
  const bool whole = lower < kStrayShare || lower > 1 - kStrayShare ||
                     bounds_of(surface, piece).diagonal() < kLargestTooth * face.mouth->width;

  // Nodes far from the plane keep their side, and the others take the mean of their neighbours.
  std::vector<double> share(surface.positions.size());
  std::vector<std::pair<double, double>> sums(whole ? 0 : share.size());
  for (const Index node : own) share[node] = whole ? std::round(lower) : below(surface.positions[node]);
  for (int sweep = 0; !whole && sweep < kSweeps; ++sweep) {
    for (const Index node : own) sums[node] = {};
    for (const Index t : piece) {
      const auto [a, b, c] = surface.triangles[t];
      for (const Index node : {a, b, c}) {
        sums[node] = {sums[node].first + share[a] + share[b] + share[c], sums[node].second + 3};
      }
    }
    for (const Index node : own) {
      if (std::abs(face.mouth->height(surface.positions[node])) < kSmoothedBand) {
        share[node] = sums[node].first / sums[node].second;
      }
    }
  }
  for (const Index node : own) {
    nodes[node] = {.follow = 0,
                   .jaw = static_cast<float>(ramp(share[node], kSurelySkull, kSurelyJaw)),
                   .bone = FaceTables::kSkull};
  }
}

/// The centre and radius of a ball around the front of one row of teeth, with room for a lip's thickness.
std::pair<Vec3, double> arch_of(const FaceRig& face, std::span<const Index> teeth, const Nodes& nodes,
                                bool lower) {
  const Mouth& mouth = *face.mouth;
  const Vec3 centre = mouth.centre + mouth.width * ((lower ? -kArchHeight : kArchHeight) * mouth.up -
                                                    kArchDepth * mouth.front);
  double radius = 0;
  for (const Index node : teeth) {
    const Vec3 out = face.surface.positions[node] - centre;
    if ((nodes[node].jaw > 0.5) == lower && dot(normalized(out), mouth.front) > kFrontTeeth) {
      radius = std::max(radius, norm(out) + kLipThickness * mouth.width);
    }
  }
  return {centre, radius};
}

/// Lashes, brows and a beard go with the skin. Hair, glasses and clothes are too large and too far off it.
double following(const FaceRig& face, std::span<const Index> piece, double fade) {
  constexpr std::size_t kSamples = 64;
  std::vector<double> distances(std::min(kSamples, piece.size()));
  for (std::size_t i = 0; i < distances.size(); ++i) {
    distances[i] =
        face.skin_index
            ->nearest(face.surface.corners(piece[i * piece.size() / distances.size()]).centre(), fade)
            .distance;
  }
  std::ranges::sort(distances);
  if (bounds_of(face.surface, piece).diagonal() > kLargestTrim * face.size) {
    return distances[distances.size() / 2] < kOnSkin * face.size ? 1 : 0;
  }
  return 1 - ramp(distances[0], 0, fade);
}

/// Keeps lids out of the eyeballs, and lips out of the teeth. Returns the centres of the balls.
std::vector<Vec3> add_clearances(const FaceRig& face, const Model& model, std::span<const Ball> balls,
                                 std::span<const char> in_eye, std::span<const Index> teeth, Nodes& nodes) {
  const Surface& surface = face.surface;
  std::vector<Vec3> centres;
  // A node's clearance from the latest ball is the radius, or its distance at rest if that is less, times
  // `share`. It keeps the largest clearance that any ball gives it.
  const auto keep_out = [&](Index node, double radius, double share) {
    const double distance = norm(surface.positions[node] - centres.back());
    const auto clearance =
        static_cast<float>(share * std::min(kRestSlack * distance, radius) * model.diagonal);
    if (distance > 2 * radius || clearance <= nodes[node].clearance) return false;
    nodes[node].ball = static_cast<std::uint8_t>(centres.size() - 1);
    nodes[node].clearance = clearance;
    return true;
  };
  for (const Ball& ball : balls) {
    centres.push_back(ball.centre);
    for (Index node = 0; node < nodes.size(); ++node) {
      keep_out(node, kLidClearance * ball.outermost, in_eye[surface.piece_of[node]] == 0 ? 1 : 0);
    }
  }
  for (const bool lower : {false, true}) {
    if (teeth.empty()) break;
    const auto [centre, radius] = arch_of(face, teeth, nodes, lower);
    centres.push_back(centre);
    for (const Index node : nodes_of(surface, face.skin)) {
      const Vec3& place = surface.positions[node];
      const double share =
          ramp(dot(normalized(place - centre), face.mouth->front), kMouthCorner, kMouthFront);
      if ((face.mouth->height(place) < 0) == lower && keep_out(node, radius, share)) {
        nodes[node].jaw = lower ? 1 : 0;
      }
    }
  }
  return centres;
}

}  // namespace

std::vector<Vec3> settle_loose_pieces(const FaceRig& face, const Model& model, double fade, Nodes& nodes) {
  const Surface& surface = face.surface;
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  const auto is_in_mouth = [&](Index p) {
    return face.in_mouth(bounds_of(surface, pieces[p]).centre()) &&
           face.mouth->distance(bounds_of(surface, pieces[p]).centre()) < kTeethReach &&
           mean_of(surface, pieces[p], face.exposure.all) < kMostlyHidden;
  };
  std::vector<Ball> balls;
  std::vector<char> in_eye(pieces.size());
  for (Index p = 0; p < pieces.size() && balls.size() + 2 < FaceTables::kNoBall; ++p) {
    if (const std::optional<Ball> ball =
            p == face.piece || is_in_mouth(p) ? std::nullopt : as_eyeball(face, pieces[p])) {
      balls.push_back(*ball);
      in_eye[p] = 1;
    }
  }

  std::vector<Index> teeth;
  for (Index p = 0; p < pieces.size(); ++p) {
    const std::vector<Index> own = nodes_of(surface, pieces[p]);
    // An iris or a lens lies within its ball.
    for (const Ball& ball : balls) {
      if (std::ranges::all_of(
              own, [&](Index node) { return norm(surface.positions[node] - ball.centre) < ball.radius; })) {
        in_eye[p] = 1;
      }
    }
    if (model.piece_solved[p] != 0) continue;
    if (in_eye[p] == 0 && is_in_mouth(p)) {
      share_between_jaws(face, pieces[p], nodes);
      teeth.insert(teeth.end(), own.begin(), own.end());
      continue;
    }
    const bool on_head = in_eye[p] != 0 || face.skin_index->nearest(surface.positions[own[0]], fade);
    const auto follow = static_cast<float>(in_eye[p] != 0 ? 0 : following(face, pieces[p], fade));
    for (const Index node : own) {
      nodes[node] = {.follow = follow, .bone = on_head ? FaceTables::kSkull : FaceTables::kBase};
    }
  }

  return add_clearances(face, model, balls, in_eye, teeth, nodes);
}

}  // namespace pliant::character
