#include "character/face/rig.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "rig/name_match.hpp"

namespace pliant::character {
namespace {

using anatomy::FrontView;

/// A full look moves the front of an eye by these shares of the opening's width and height, and turns it by
/// at most 30°.
constexpr std::array kLook{0.22, 0.35};
constexpr double kWidestLook = 30 * kDegree;

/// The sphere that fits the front of an eye's largest piece, in the head's coordinates. A flat iris gets a
/// large one, and so slides.
std::pair<Vec3, double> sphere_of(const Surface& surface, std::span<const Index> piece) {
  constexpr double kFlattest = 6;
  const Bounds box = bounds_of(surface, piece);
  const double half = 0.25 * (box.size().x + box.size().y);
  FrontView view(box, half / 12);
  view.draw(surface.positions, surface.triangles, piece);
  std::vector<Vec3> points{box.centre()};
  view.for_each([&](int column, int row) {
    if (view.at(column, row).triangle != kNoIndex) points.push_back(view.place(column, row));
  });
  const Vec3 middle = centroid(std::span(points).subspan(points.size() > 1 ? 1 : 0));
  // A whole ball turns about its middle, whatever its cornea and its iris do.
  if (box.size().z > 1.5 * half) return {box.centre(), half};
  Mat3 spread{{}, {}, {}};
  Vec3 skew;
  for (const Vec3& p : std::span(points).subspan(1)) {
    spread = spread + outer(p - middle, p - middle);
    skew += 0.5 * dot(p - middle, p - middle) * (p - middle);
  }
  const Vec3 off = inverse(spread) * skew;
  if (off.z < 0 && norm(off) < kFlattest * half) return {middle + off, std::hypot(norm(off), 0.7 * half)};
  const Vec3 normal = principal_axes(spread).x;
  return {middle - std::copysign(kFlattest * half, normal.z) * normal, kFlattest * half};
}

/// A few vertices along each edge of a rim, from one corner to the other.
FaceFeatures::Lines lines_of(const Head& head, const Rim& rim) {
  // So that shut lids or lips each give their own.
  constexpr double kOffEdge = 0.01;
  constexpr std::array kStations{0U, 4U, 6U, 8U, 10U, 12U, 16U};
  static_assert(kStations.back() + 1 == Rim::kStations);
  const auto along = [&](const Rim::Line& edge, double off) {
    std::vector<Index> vertices;
    for (const std::size_t station : kStations) {
      const bool is_corner = station % kStations.back() == 0;
      const Vec3 place = is_corner ? rim.upper[station] : edge[station] + Vec3{0, off, 0};
      vertices.push_back(head.surface.vertex_of[head.node_near(place)]);
    }
    return vertices;
  };
  return {along(rim.upper, kOffEdge), along(rim.lower, -kOffEdge)};
}

/// `nodes` has each vertex's.
FaceFeatures features_of(const Head& head, std::span<const Index> nodes) {
  FaceFeatures found;
  for (const auto& [pieces, role] : anatomy::kPieceRoles) {
    for (Index v = 0; v < nodes.size(); ++v) {
      if (head.role_of(nodes[v]) == role) (found.*pieces).vertices.push_back(v);
    }
  }
  for (std::size_t r = 0; r < head.rims.size(); ++r) {
    if (const std::optional<Rim>& rim = head.rims[r]) found.*anatomy::kRimLines[r] = lines_of(head, *rim);
  }
  return found;
}

}  // namespace

FaceRig::FaceRig(const FacePair& pair, const Mesh& target)
    : rest_(target.positions),
      is_on_head_(pair.target().roles.size()),
      source_(pair.source()),
      target_(pair.target()) {
  const Head& head = pair.target();
  const Surface& surface = head.surface;
  std::vector<Vec3> placed(rest_.size());
  std::ranges::transform(rest_, placed.begin(), head.placing);
  nodes_ = nearest_nodes(surface, placed);
  features_ = features_of(head, nodes_);
  const std::vector<std::vector<Index>> pieces = pieces_of(surface);
  std::array<std::vector<Index>, 2> eyes;
  std::vector<std::size_t> part_of(pieces.size(), 4);
  for (Index p = 0; p < pieces.size(); ++p) {
    const Bounds box = bounds_of(surface, pieces[p]);
    is_on_head_[p] = !head.has_eyes() || (box.high.y > -1.5 && std::abs(box.centre().x) < 3) ? 1 : 0;
    if (head.roles[p] == Role::kEye) {
      std::vector<Index>& largest = eyes[part_of[p] = box.centre().x > 0 ? 0 : 1];
      if (box.diagonal() > bounds_of(surface, largest).diagonal()) largest = pieces[p];
    }
    if (head.roles[p] == Role::kUpperTeeth) part_of[p] = 2;
    if (head.roles[p] == Role::kLowerTeeth) part_of[p] = 3;
  }
  hard_parts_.resize(4);
  for (Index v = 0; v < nodes_.size(); ++v) {
    if (const std::size_t part = part_of[surface.piece_of[nodes_[v]]]; part < 4) {
      hard_parts_[part].push_back(v);
    }
  }
  for (const std::size_t e : {0U, 1U}) {
    const std::optional<Rim>& rim = head.rims[e];
    if (eyes[e].empty() || !rim) continue;
    const auto [centre, radius] = sphere_of(surface, eyes[e]);
    eyeballs_[e] = {hard_parts_[e],
                    inverse(head.placing)(centre),
                    {std::min(kLook[0] * rim->width() / radius, kWidestLook),
                     std::min(kLook[1] * rim->gap() / radius, kWidestLook)}};
  }
  if (const std::optional<Rim>& mouth = head.rims[Head::kMouth]) {
    const auto vertex_near = [&](const Rim::Line& line, double way) {
      return surface.vertex_of[head.node_near(line[Rim::kStations / 2] + Vec3{0, 0.03 * way, 0.02})];
    };
    lips_ = {vertex_near(mouth->upper, 1), vertex_near(mouth->lower, -1)};
  }
}

/// An eye that is not quite round would come through its lid, and so sinks by as much as keeps it behind.
void FaceRig::turn(const Eyeball& ball, const Vec3& axis, double radians, std::span<Vec3> shape) const {
  constexpr int kTries = 6;
  constexpr double kSinking = 0.008;
  constexpr double kUnseen = 2e-4;
  const double through = target_.areas_in(shape)[2];
  const Mat3 rotation = rotation_about(axis, radians);
  for (int tries = 0; tries == 0 || (tries < kTries && target_.areas_in(shape)[2] > through + kUnseen);
       ++tries) {
    const Vec3 back = -tries * kSinking / target_.placing.scale * target_.placing.rotation.z;
    for (const Index v : ball.vertices) shape[v] = ball.centre + back + rotation * (rest_[v] - ball.centre);
  }
}

bool FaceRig::turn_eyes(std::string_view name, std::span<Vec3> shape) const {
  if (shape.size() != rest_.size()) {
    fail("the shape has {}, and the target {}", counted_vertices(shape.size()), rest_.size());
  }
  const std::string key = rig::shape_key(name);
  const Mat3& axes = target_.placing.rotation;
  for (const std::size_t e : {0U, 1U}) {
    const Vec3 outwards = e == 0 ? axes.x : -axes.x;
    for (const auto& [word, way] :
         {std::pair("out", outwards), {"in", -outwards}, {"up", axes.y}, {"down", -axes.y}}) {
      if (key != fmt::format("eyelook{}{}", word, e == 0 ? "left" : "right")) continue;
      const std::optional<Eyeball>& ball = eyeballs_[e];
      if (!ball) return false;
      const auto has_moved = [&](Index v) {
        return norm(shape[v] - rest_[v]) * target_.placing.scale > 0.01;
      };
      if (std::ranges::any_of(ball->vertices, has_moved)) return true;
      turn(*ball, cross(axes.z, way), ball->radians[std::abs(dot(way, axes.y)) > 0.5 ? 1 : 0], shape);
    }
  }
  return true;
}

}  // namespace pliant::character
