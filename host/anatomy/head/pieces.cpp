// What each loose piece of a head is, from its place and its shape. Names settle what those leave open.

#include <algorithm>

#include "anatomy/head/head.hpp"

namespace pliant::anatomy {
namespace {

constexpr std::string_view kTrimWords = "eyebrow|facebrow|brows|beard|stache";
constexpr std::string_view kHardWords = "glass|goggle|earring|earing";
constexpr std::string_view kHairWords = "hair";
/// An eyeball or an iris is no wider than this many times its height, nor higher.
constexpr double kOblong = 1.8;
/// Half of a piece that goes with the skin is this near to it. Twice that will do for one as small as a brow.
constexpr double kOnSkin = 0.06;
constexpr double kSmallPiece = 1.25;
/// Whatever is all behind this is no part of the face.
constexpr double kEars = -0.6;
/// No row of teeth is higher, with its gums.
constexpr double kHighestRow = 0.5;

/// A few points of a piece.
std::vector<Vec3> samples_of(const Surface& surface, std::span<const Index> triangles) {
  constexpr std::size_t kSamples = 48;
  std::vector<Vec3> points;
  for (std::size_t i = 0; i < triangles.size(); i += triangles.size() / kSamples + 1) {
    points.push_back(surface.corners(triangles[i]).centre());
  }
  return points;
}

template <class Test>
double share_of(std::span<const Vec3> points, const Test& test) {
  return static_cast<double>(std::ranges::count_if(points, test)) / static_cast<double>(points.size());
}

bool is_round(const Bounds& box) { return within_factor(box.size().x, box.size().y, kOblong); }

class Sorter {
 public:
  Sorter(const HeadLabels& labels, Head& head)
      : labels_(labels), head_(head), pieces_(pieces_of(head.surface)), view_(kFaceBox, 4 * kRimPixel) {
    view_.draw(head.surface.positions, head.surface.triangles, head.triangles_in({Role::kSkin}));
    for (Index p = 0; p < pieces_.size(); ++p) {
      if (head.roles[p] == Role::kEye) eyes_.push_back(bounds_of(head.surface, pieces_[p]).grown(0.03));
    }
  }

  void sort() {
    std::vector<Index> teeth;
    for (Index p = 0; p < pieces_.size(); ++p) {
      if (head_.roles[p] != Role::kWorn) continue;
      head_.roles[p] = role_of(p);
      if (head_.roles[p] == Role::kUpperTeeth) teeth.push_back(p);
    }
    if (!teeth.empty()) part_rows(teeth);
    for (Index p = 0; p < pieces_.size(); ++p) {
      if (p != head_.skin) head_.roles[p] = labels_.roles[p].value_or(head_.roles[p]);
    }
  }

 private:
  /// Whatever is in the mouth is first taken for upper teeth.
  [[nodiscard]] Role role_of(Index piece) const {
    const Bounds box = bounds_of(head_.surface, pieces_[piece]);
    const std::vector<Vec3> points = samples_of(head_.surface, pieces_[piece]);
    const bool is_lash = labels_.calls(piece, kLashWords);
    const bool is_trim = !is_lash && labels_.calls(piece, kTrimWords);
    const auto holds = [&](const Bounds& eye) { return eye.contains(box.low) && eye.contains(box.high); };
    if (!is_lash && !is_trim && is_round(box) && std::ranges::any_of(eyes_, holds)) return Role::kEye;
    if (!is_trim && is_in_mouth(box, points)) return Role::kUpperTeeth;
    if (labels_.calls(piece, kHardWords) || box.high.z < kEars) return Role::kWorn;
    if (!is_lash && !is_trim && labels_.calls(piece, kHairWords)) return Role::kWorn;
    if (box.diagonal() < kSmallPiece && is_on_lid(piece, box, is_lash)) return Role::kLash;
    if (is_trim || is_beard(piece, box)) return Role::kTrim;
    const double reach = box.diagonal() < kSmallPiece ? 2 * kOnSkin : kOnSkin;
    const auto is_near = [&](const Vec3& p) { return static_cast<bool>(head_.on_skin(p, reach)); };
    return share_of(points, is_near) > 0.5 ? Role::kTrim : Role::kWorn;
  }

  /// Lashes have their roots along a lid's edge. A low brow may touch it, but only with one end.
  [[nodiscard]] bool is_on_lid(Index piece, const Bounds& box, bool is_named) const {
    const std::optional<Rim>& rim = head_.rims[box.centre().x > 0 ? 0 : 1];
    if (!rim) return false;
    Bounds roots;
    for (const Index node : nodes_of(head_.surface, pieces_[piece])) {
      const Vec3& p = head_.surface.positions[node];
      const double station = rim->station_at(p.x);
      const double distance =
          std::min(norm(Rim::on(rim->upper, station) - p), norm(Rim::on(rim->lower, station) - p));
      if (distance < (is_named ? 3 : 1) * kOnSkin) roots.add(p);
    }
    return roots.high.x - roots.low.x >=
           (is_named || box.size().x < 0.5 * rim->width() ? 0 : 0.5 * box.size().x);
  }

  /// It grows between the eyes and the lips, and hangs before the chin.
  [[nodiscard]] bool is_beard(Index piece, const Bounds& box) const {
    const std::optional<Rim>& lips = head_.rims[Head::kMouth];
    if (!lips || box.high.y > 0 || box.high.y < lips->centre().y) return false;
    const Vec3 chin = lips->centre() - Vec3{0, 0.35, 0};
    FrontView ray(Bounds{chin, chin}.grown(0.5), 0.05);
    return ray.draw(head_.surface.positions, head_.surface.triangles, pieces_[piece]).at(chin).z >
           view_.at(chin).z;
  }

  [[nodiscard]] bool is_in_mouth(const Bounds& box, std::span<const Vec3> points) const {
    const std::optional<Rim>& lips = head_.rims[Head::kMouth];
    if (!lips) return false;
    const double half = std::max(lips->width(), 0.8);
    const Bounds room{lips->centre() - Vec3{half, 0.7, 2.2}, lips->centre() + Vec3{half, 0.7, 0.3}};
    const auto is_behind = [&](const Vec3& p) {
      const double station = lips->station_at(p.x);
      const double front = std::max(Rim::on(lips->upper, station).z, Rim::on(lips->lower, station).z);
      const bool is_level = std::abs(p.y - lips->middle_at(p.x).y) < lips->gap() + 0.03;
      return view_.at(p).z > p.z || (is_level && p.z < front + 0.2 * lips->gap());
    };
    return room.contains(box.low) && room.contains(box.high) && share_of(points, is_behind) > 0.5;
  }

  /// A tongue fills the middle of its outline, and an arch of teeth does not.
  [[nodiscard]] bool is_tongue(Index piece) const {
    if (labels_.calls(piece, "tongue") && !labels_.calls(piece, "teeth|gum")) return true;
    const Bounds box = bounds_of(head_.surface, pieces_[piece]);
    return box.low.x * box.high.x < 0 && box.size().z > 0.3 &&
           std::ranges::any_of(pieces_[piece], [&](Index t) {
             const Vec3 off = head_.surface.corners(t).centre() - box.centre();
             return std::abs(off.x) < 0.12 * box.size().x && std::abs(off.z) < 0.2 * box.size().z;
           });
  }

  /// Upper teeth hang over the lower, so no plane parts the rows. One parts the middles of their pieces: it
  /// goes through the middle of all, and slopes as they do.
  void part_rows(std::span<const Index> pieces) {
    const Rim& lips = head_.rims[Head::kMouth].value();
    std::vector<Vec3> middles;
    Vec3 centre;
    double total = 0;
    Vec3 moments;
    for (const Index p : pieces) {
      const bool counts = !is_tongue(p) && bounds_of(head_.surface, pieces_[p]).size().y < kHighestRow;
      Vec3 sum;
      for (const Index t : pieces_[p]) {
        const Corners corners = head_.surface.corners(t);
        const Vec3 at = corners.centre() - Vec3{0, lips.middle_at(corners.centre().x).y, 0};
        sum += corners.area() * at;
        moments += (counts ? corners.area() : 0) * at.z * at;
      }
      const double area = area_of(head_.surface, pieces_[p]);
      middles.push_back(sum / area);
      centre += counts ? sum : Vec3{};
      total += counts ? area : 0;
    }
    centre = total > 0 ? centre / total : Vec3{};
    const Vec3 spread = moments - total * centre.z * centre;
    const double slope = std::clamp(spread.y / (spread.z + 1e-12), -0.3, 0.3);
    const auto height_of = [&](const Vec3& p) { return p.y - centre.y - slope * (p.z - centre.z); };
    // A mouth may have only one row, which is the upper unless it lies well below the lips.
    bool has_two = false;
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      has_two = has_two || (!is_tongue(pieces[k]) && height_of(middles[k]) < -0.025);
    }
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      const double height = has_two ? height_of(middles[k]) : middles[k].y + 0.08;
      Role& role = head_.roles[pieces[k]] = height > 0 ? Role::kUpperTeeth : Role::kLowerTeeth;
      if (is_tongue(pieces[k]) && height < (has_two ? 0.1 : 0.2)) role = Role::kTongue;
      if (bounds_of(head_.surface, pieces_[pieces[k]]).size().y > kHighestRow && std::abs(height) < 0.2) {
        role = Role::kLining;
      }
    }
  }

  const HeadLabels& labels_;
  Head& head_;
  std::vector<std::vector<Index>> pieces_;
  FrontView view_;
  std::vector<Bounds> eyes_;
};

}  // namespace

bool is_eye(const Head& head, const HeadLabels& labels, Index piece, std::span<const Index> triangles,
            const FrontView& view, const Vec3& place) {
  if (labels.roles[piece]) return labels.roles[piece] == Role::kEye;
  const Bounds box = bounds_of(head.surface, triangles);
  const Vec3 middle = box.centre();
  if (std::hypot(middle.x - place.x, middle.y - place.y) > 0.35 || std::abs(box.high.z - place.z) > 0.5 ||
      !is_round(box) || box.size().x < 0.1 || box.size().x > 1.7 || labels.calls(piece, kLashWords) ||
      labels.calls(piece, kHairWords)) {
    return false;
  }
  // A lens lies ahead of the skin, and lashes leave their middle open.
  const double skin =
      std::max(view.at({middle.x, box.high.y + 0.03, 0}).z, view.at({middle.x, box.low.y - 0.03, 0}).z);
  FrontView ray({{middle.x, middle.y, box.low.z - 1}, middle}, kRimPixel);
  return box.low.z < skin + 0.02 &&
         ray.draw(head.surface.positions, head.surface.triangles, triangles).at(middle).triangle != kNoIndex;
}

void sort_pieces(const HeadLabels& labels, Head& head) { Sorter(labels, head).sort(); }

}  // namespace pliant::anatomy
