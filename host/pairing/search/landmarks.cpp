// Like places on two bodies are reached from like places on their bones, by going the same way out to the
// skin.

#include "pairing/search/landmarks.hpp"

#include <algorithm>
#include <set>

#include "core/point_index.hpp"

namespace pliant::pairing {
namespace {

using anatomy::Course;
using anatomy::Hand;
using anatomy::Physique;

/// One body's skin, as seen from inside.
class Skin {
 public:
  explicit Skin(const rigging::BareBody& body)
      : body_(body), normals_(body.surface.positions.size()), index_(body.surface.positions) {
    for (Index t = 0; t < body.surface.triangles.size(); ++t) {
      for (const Index node : body.surface.triangles[t]) {
        normals_[node] += body.surface.corners(t).area_vector();
      }
    }
  }

  /// The vertex at which a way leaves the flesh, or `kNoIndex` if it runs on into other flesh. With a hand,
  /// the way goes through its finer cells.
  [[nodiscard]] Index exit(const Vec3& start, const Vec3& way, const Hand* hand) const {
    const anatomy::Solid& solid = hand != nullptr ? hand->solid : body_.physique.solid;
    const Similarity placing = hand != nullptr ? hand->placing : Similarity{};
    const double step = 0.5 * solid.cell() / placing.scale;
    const double most = 2.5 * solid.depth_at(placing(start)) / placing.scale + 4 * step;
    Vec3 point = start;
    while (solid.depth_at(placing(point)) > 0) {
      point += step * way;
      if (way == Vec3{} || norm(point - start) > most) return kNoIndex;
    }
    std::array<Index, 24> buffer{};
    for (const Index node : index_.nearest(point, buffer)) {
      const bool is_aside = body_.physique.is_aside[body_.surface.piece_of[node]] != 0;
      if (!is_aside && dot(normalized(normals_[node]), way) > 0.2) return body_.surface.vertex_of[node];
    }
    return kNoIndex;
  }

 private:
  const rigging::BareBody& body_;
  std::vector<Vec3> normals_;
  PointIndex index_;
};

/// A course of one body, and a direction across it that the other body has too.
struct Part {
  const Course& course;
  Vec3 across{0, 0, 1};
  const Hand* hand = nullptr;

  [[nodiscard]] Vec3 tangent(double mark) const {
    return normalized(course.at(mark + 0.2) - course.at(mark - 0.2));
  }
  /// Square to it, after so many quarter turns.
  [[nodiscard]] Vec3 spoke(double mark, int quarters) const {
    const Vec3 second = normalized(cross(tangent(mark), across));
    return (quarters < 2 ? 1 : -1) * (quarters % 2 == 0 ? cross(second, tangent(mark)) : second);
  }
};

class Marking {
 public:
  explicit Marking(const Kin& kin) : source_(kin.source), target_(kin.target) {}

  void add_rings(const Part& from, const Part& to, std::initializer_list<double> marks) {
    for (const double mark : marks) {
      for (int quarters = 0; quarters < 4; ++quarters) {
        add(source_.exit(from.course.at(mark), from.spoke(mark, quarters), from.hand),
            target_.exit(to.course.at(mark), to.spoke(mark, quarters), to.hand));
      }
    }
  }

  /// The end of a course, whose last landmark this is.
  void add_tip(const Part& from, const Part& to, double mark) {
    add(source_.exit(from.course.at(mark), from.tangent(mark), from.hand),
        target_.exit(to.course.at(mark), to.tangent(mark), to.hand));
  }

  void add_hands(const anatomy::Arm& from, const anatomy::Arm& to) {
    const std::vector<Course>& theirs = from.hand.fingers;
    const std::vector<Course>& own = to.hand.fingers;
    if (theirs.size() < 2 || own.size() < 2) {
      add_tip({from.course}, {to.course}, 3);
      return;
    }
    const auto add_digit = [&](const Course& a, const Course& b, std::initializer_list<double> marks) {
      const Part first{a, theirs.front().at(0) - theirs.back().at(0), &from.hand};
      const Part second{b, own.front().at(0) - own.back().at(0), &to.hand};
      add_tip(first, second, 3);
      add_rings(first, second, marks);
    };
    const std::size_t count = std::min(theirs.size(), own.size());
    for (std::size_t f = 0; f < count; ++f) {
      add_digit(theirs[f * (theirs.size() - 1) / (count - 1)], own[f * (own.size() - 1) / (count - 1)],
                {0, 0.6, 1.5, 2.4});
    }
    if (!from.hand.thumb.empty() && !to.hand.thumb.empty()) {
      add_digit(from.hand.thumb, to.hand.thumb, {1.5, 2.4});
    }
  }

  std::vector<Marker> markers;

 private:
  void add(Index source, Index target) {
    if (source == kNoIndex || target == kNoIndex || sources_.contains(source) ||
        !targets_.insert(target).second) {
      return;
    }
    sources_.insert(source);
    markers.push_back({source, target});
  }

  Skin source_;
  Skin target_;
  std::set<Index> sources_;
  std::set<Index> targets_;
};

}  // namespace

std::optional<Kin> Kin::find(const Mesh& source, const Mesh& target, std::span<const char> source_faces,
                             std::span<const char> target_faces) {
  std::optional<rigging::BareBody> theirs = rigging::BareBody::find(source, source_faces);
  std::optional<rigging::BareBody> own =
      theirs ? rigging::BareBody::find(target, target_faces) : std::nullopt;
  if (!theirs || !own || theirs->physique.is_person != own->physique.is_person ||
      theirs->physique.legs.size() != own->physique.legs.size()) {
    return {};
  }
  return Kin{std::move(*theirs), std::move(*own)};
}

std::vector<Marker> Kin::markers() const {
  const Physique& from = source.physique;
  const Physique& to = target.physique;
  Marking marking(*this);
  for (std::size_t k = 0; k < from.legs.size(); ++k) {
    for (const int s : {0, 1}) marking.add_tip({from.legs[k][s]}, {to.legs[k][s]}, are_people() ? 3 : 1);
  }
  if (!are_people()) return marking.markers;
  marking.add_tip({from.spine}, {to.spine}, 3);
  marking.add_rings({from.spine}, {to.spine}, {0, 0.3, 0.6, 0.95, 1.8, 2.4});
  for (const int s : {0, 1}) {
    const anatomy::Arm& their_arm = from.arms.value()[s];
    const anatomy::Arm& arm = to.arms.value()[s];
    marking.add_hands(their_arm, arm);
    marking.add_rings({their_arm.course}, {arm.course}, {0.5, 1, 1.5, 1.95});
    marking.add_rings({from.legs[0][s], {1, 0, 0}}, {to.legs[0][s], {1, 0, 0}}, {0.5, 1, 1.5, 1.95, 2.6});
  }
  return marking.markers;
}

}  // namespace pliant::pairing
