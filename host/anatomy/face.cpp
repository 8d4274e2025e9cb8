#include "anatomy/face.hpp"

#include <algorithm>
#include <numeric>

namespace pliant::anatomy {
namespace {

// These are values of `SkinPiece::spanned`. A flat sheet has 1, and a half sphere 0.5.
constexpr double kMaskSpan = 0.2;
/// The cut through a neck spans more than this of a head, and less of a whole body.
constexpr double kNeckSpan = 0.025;

// A face's proportions. Sleeves and a collar are three openings too, and these tell them from eyes and a
// mouth.
/// The eyes are about as far from each other as from the mouth, to within this factor.
constexpr double kEyesToMouth = 2;
/// An eye is this share of the distance between the eyes wide, to within a factor that lets in cartoons.
constexpr double kEyeWidth = 0.45;
constexpr double kEyeWidthFactor = 2.2;
/// Both eyes are equally far from the mouth, to within this factor.
constexpr double kSymmetry = 1.15;
/// The features reach this many times as far from their middle as they lie apart, which takes in the brows
/// and the chin.
constexpr double kFeatureReach = 1.25;
/// Features with a smaller radius than this share of the skin's diagonal are those of a whole body.
constexpr double kSmallestFeatures = 0.12;

bool is_cut_off(const SkinPiece& skin) { return skin.spanned > kNeckSpan; }

/// Winds the skin as most of its triangles were given.
void wind_as_given(Surface& surface, const SkinPiece& skin, std::span<const Triangle> given) {
  std::ptrdiff_t agreeing = 0;
  for (Index t = 0; t < skin.region.size(); ++t) {
    if (skin.region[t] == 0) continue;
    const Triangle& own = surface.triangles[t];
    const Triangle& vertices = given[surface.origin[t]];
    const auto first = std::find(own.begin(), own.end(), surface.node_of[vertices[0]]) - own.begin();
    agreeing += own[(first + 1) % 3] == surface.node_of[vertices[1]] ? 1 : -1;
  }
  for (Index t = 0; agreeing < 0 && t < skin.region.size(); ++t) {
    if (skin.region[t] != 0) flip(surface, t);
  }
}

}  // namespace

bool is_mask(const SkinPiece& skin) { return skin.spanned > kMaskSpan; }

std::optional<Face::Sphere> around_features(std::span<const Opening> openings) {
  const std::optional<std::size_t> lips =
      openings.size() < kFaceOpenings ? std::nullopt : mouth_among(openings);
  if (!lips) return {};
  const Vec3& mouth = openings[*lips].centre;
  const Opening& left = openings[(*lips + 1) % kFaceOpenings];
  const Opening& right = openings[(*lips + 2) % kFaceOpenings];
  const double across = norm(left.centre - right.centre);
  const double down = norm(0.5 * (left.centre + right.centre) - mouth);
  if (!within_factor(across, down, kEyesToMouth) || !within_factor(left.width, right.width, kTwinWidths) ||
      !within_factor(left.width, kEyeWidth * across, kEyeWidthFactor) ||
      !within_factor(norm(left.centre - mouth), norm(right.centre - mouth), kSymmetry)) {
    return {};
  }
  return Face::Sphere{0.5 * mouth + 0.25 * (left.centre + right.centre),
                      kFeatureReach * std::max(across, norm(left.centre - mouth))};
}

Face::Face(const Surface& surface, SkinPiece its_skin, const Exposure& exposure)
    : skin(std::move(its_skin)),
      openings(find_openings(surface, skin, exposure, skin.bounds.diagonal())),
      features(around_features(openings)) {
  const double size = skin.bounds.diagonal();
  if (is_mask(skin)) {
    kind = Kind::kMask;
    if (!features) features = {skin.bounds.centre(), size};
    return;
  }
  if (is_cut_off(skin) && !openings.empty()) kind = Kind::kHead;
  if (features && !(features->radius < size && features->radius > kSmallestFeatures * size)) features.reset();
}

std::optional<Face> find_face(Surface& surface, Index piece, std::span<const Triangle> given, bool insist) {
  SkinPiece skin(surface, piece);
  // This spares a body the measuring of its exposure.
  if (!is_cut_off(skin) && !insist) return {};
  if (is_mask(skin)) {
    wind_as_given(surface, skin, given);
    skin = SkinPiece(surface, piece);
  }
  const Exposure exposure = measure_exposure(surface, skin.bounds);
  Face face(surface, std::move(skin), exposure);
  if (face.kind == Face::Kind::kNone && !insist) return {};
  return face;
}

std::vector<Opening> eyes_and_mouth(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                                    double least_share) {
  Surface surface = make_surface("the mesh", positions, triangles, Weld::kAuto);
  std::vector<double> areas(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    areas[surface.piece_of_triangle(t)] += surface.corners(t).area();
  }
  const auto largest = std::ranges::max_element(areas);
  if (*largest < least_share * std::reduce(areas.begin(), areas.end())) return {};
  orient_outward(surface);
  std::optional<Face> face = find_face(surface, static_cast<Index>(largest - areas.begin()), triangles);
  if (!face || face->openings.size() < kFaceOpenings) return {};
  return std::move(face->openings);
}

}  // namespace pliant::anatomy
