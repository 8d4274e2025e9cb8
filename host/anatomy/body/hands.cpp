// Digits are the peaks of the distance from the wrist. Lengths here are shares of the hand's, from the wrist
// to the furthest tip, and x runs that way.

#include "anatomy/body/hands.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "anatomy/body/paths.hpp"
#include "anatomy/body/stands.hpp"
#include "core/similarity.hpp"

namespace pliant::anatomy {
namespace {

/// On a person's hand that is under 3 mm, which gets between most fingers.
constexpr double kHandCell = 1.0 / 72;
/// A fist or a paw would have many times this, and needs no such detail.
constexpr double kMostHandCells = 40'000;
/// A peak that stands out less is a knuckle or a corner.
constexpr double kShortestDigit = 0.11;
constexpr std::size_t kFingers = 4;
/// A person's proportions: how far the knuckles are from the wrist, where a finger's joints lie between the
/// knuckle and the tip, and where a thumb's lie between the wrist and its tip.
constexpr double kKnuckles = 0.52;
constexpr std::array kFingerJoints{0.0, 0.43, 0.73, 1.0};
constexpr std::array kThumbJoints{0.25, 0.53, 0.77, 1.0};

/// The free part of a digit. `peak` and `web` are the distances of its two ends.
struct Digit {
  std::vector<Index> cells{};
  double peak = 0;
  double web = 0;
};

class HandReader {
 public:
  explicit HandReader(const Solid& solid)
      : solid_(solid), paths_(solid, std::array{Paths::Source{solid.near({})}}, Paths::Metric::kDirect) {
    // Fingers that touch come apart once their outer cells are left out.
    for (const double peeled : {0.0, 0.6, 1.2}) {
      std::vector<Digit> digits = find_digits(peeled * solid_.cell());
      if (digits.size() > digits_.size()) digits_ = std::move(digits);
      if (digits_.size() > kFingers) break;
    }
  }

  /// Its courses are in the hand's coordinates. `front` is where the index finger is if there is no thumb.
  void read(const Vec3& front, Hand& hand) {
    if (digits_.empty()) return;
    const double longest = std::ranges::max(digits_, {}, &Digit::peak).peak;
    if (const auto thumb = find_thumb(); thumb != digits_.end()) {
      std::vector<Vec3> line = middle_of(thumb->cells);
      line.insert(line.begin(), Vec3{});
      hand.thumb = jointed(Course(line), kThumbJoints);
      digits_.erase(thumb);
    }
    digits_.resize(std::min(digits_.size(), kFingers));
    if (digits_.size() > 1) hand.free_length = (digits_[0].peak - digits_[0].web) / hand.placing.scale;
    std::size_t spare = kFingers - digits_.size();
    for (const Digit& digit : digits_) {
      const double knuckle = kKnuckles * std::sqrt(digit.peak * longest);
      for (const std::vector<Index>& lane : lanes_of(digit, knuckle, spare)) {
        if (Course finger = finger_on(lane, knuckle); !finger.empty()) {
          hand.fingers.push_back(std::move(finger));
        }
      }
    }
    if (hand.fingers.size() < 2) return;
    std::vector<Vec3> knuckles;
    knuckles.reserve(hand.fingers.size());
    for (const Course& finger : hand.fingers) knuckles.push_back(finger.at(0.5));
    Vec3 across = spread_of(knuckles).axes.z;
    if (dot(across, hand.thumb.empty() ? front : hand.thumb.at(1.5) - centroid(knuckles)) > 0) {
      across = -across;
    }
    std::ranges::sort(hand.fingers, {}, [&](const Course& finger) { return dot(finger.at(0.5), across); });
  }

 private:
  struct Spread {
    /// As rows, the least first; and the root mean square along each.
    Mat3 axes;
    Vec3 sizes;
  };
  static Spread spread_of(std::span<const Vec3> points) {
    const Vec3 centre = centroid(points);
    Mat3 moments{{}, {}, {}};
    for (const Vec3& p : points) {
      moments = moments + outer(p - centre, (p - centre) / static_cast<double>(points.size()));
    }
    const Mat3 axes = principal_axes(moments);
    const auto size = [&](const Vec3& axis) { return std::sqrt(std::max(dot(axis, moments * axis), 0.0)); };
    return {axes, {size(axes.x), size(axes.y), size(axes.z)}};
  }

  static Course jointed(const Course& line, std::span<const double> shares) {
    std::vector<Vec3> joints;
    for (const double share : shares) joints.push_back(line.along(share * line.length()));
    return Course(joints);
  }

  [[nodiscard]] double deepest_of(std::span<const Index> cells) const {
    return solid_.depth(std::ranges::max(cells, {}, [&](Index cell) { return solid_.depth(cell); }));
  }

  /// Adds the cells from the furthest inwards. Two islands that meet are digits if both have grown long
  /// enough. The longest come first.
  [[nodiscard]] std::vector<Digit> find_digits(double least_depth) const {
    std::vector<Digit> islands;
    std::vector<Index> joined;
    std::vector<Index> island_of(solid_.size(), kNoIndex);
    const auto root = [&](Index island) {
      while (joined[island] != island) island = joined[island] = joined[joined[island]];
      return island;
    };
    std::vector<Digit> digits;
    const auto close = [&](Digit& island, double level) {
      if (island.web == 0 && island.peak - level > kShortestDigit) {
        digits.push_back({island.cells, island.peak, level});
      }
      island.web = level;
    };
    for (const Index cell : std::views::reverse(paths_.order)) {
      const double level = paths_.costs[cell];
      const bool is_peeled = solid_.depth(cell) > 0 && solid_.depth(cell) < least_depth;
      if (is_peeled || solid_.centre(cell).x < 0 || level < 0.2) continue;
      Index own = kNoIndex;
      solid_.around(cell, [&](Index other, float /*length*/) {
        if (island_of[other] == kNoIndex) return;
        const Index met = root(island_of[other]);
        if (own == kNoIndex) own = met;
        if (met == own) return;
        const Index lower = std::max(own, met);
        own = joined[lower] = std::min(own, met);
        if (islands[lower].peak - level > kShortestDigit) {
          close(islands[own], level);
          close(islands[lower], level);
        }
        islands[own].cells.insert(islands[own].cells.end(), islands[lower].cells.begin(),
                                  islands[lower].cells.end());
      });
      if (own == kNoIndex) {
        joined.push_back(own = static_cast<Index>(islands.size()));
        islands.push_back({.peak = level});
      }
      islands[island_of[cell] = own].cells.push_back(cell);
    }
    if (islands.empty()) return {};
    // A cuff is thin, and ends near the wrist. The corner of a block is as bulky as it is long.
    std::erase_if(digits, [&](const Digit& digit) {
      const double bulk =
          static_cast<double>(digit.cells.size()) * std::pow(solid_.cell() / (digit.peak - digit.web), 3);
      return solid_.centre(digit.cells[0]).x < 0.25 || deepest_of(digit.cells) < solid_.cell() || bulk > 0.7;
    });
    const double longest = islands[0].peak;
    if (std::ranges::none_of(digits, [&](const Digit& digit) { return digit.peak > 0.85 * longest; })) {
      digits.push_back({std::move(islands[0].cells), longest, kKnuckles * longest});
    }
    std::ranges::sort(digits, std::greater(), [](const Digit& digit) { return digit.peak; });
    return digits;
  }

  /// It leaves the hand first, is short, and points away from the others.
  std::vector<Digit>::iterator find_thumb() {
    if (digits_.size() < 2) return digits_.end();
    const auto thumb =
        std::ranges::min_element(digits_, {}, [](const Digit& digit) { return 2 * digit.web + digit.peak; });
    Vec3 others;
    for (const Digit& digit : digits_) others += &digit == &*thumb ? Vec3{} : solid_.centre(digit.cells[0]);
    const bool is_apart =
        dot(normalized(solid_.centre(thumb->cells[0])), normalized(others)) < std::cos(20 * kDegree);
    return is_apart || digits_.size() > kFingers ? thumb : digits_.end();
  }

  /// The centres of these cells at each distance, from the nearest to the furthest.
  [[nodiscard]] std::vector<Vec3> middle_of(std::span<const Index> cells) const {
    const double band = 3 * solid_.cell();
    std::map<long, std::vector<Vec3>> bands;
    for (const Index cell : cells) {
      bands[std::lround(paths_.costs[cell] / band)].push_back(solid_.centre(cell));
    }
    std::vector<Vec3> line;
    line.reserve(bands.size());
    for (const auto& [level, points] : bands) line.push_back(centroid(points));
    return smoothed(line, 1);
  }

  /// A digit that is several times as wide as it is thick stands for that many fingers. One that is about as
  /// thick as it is long stands for none.
  std::vector<std::vector<Index>> lanes_of(const Digit& digit, double knuckle, std::size_t& spare) const {
    std::vector<Index> cells = digit.cells;
    std::erase_if(cells, [&](Index cell) { return paths_.costs[cell] < knuckle; });
    if (cells.size() < 2 * kFingers) return {};
    const double deepest = deepest_of(cells);
    if (2 * deepest > 0.9 * (digit.peak - knuckle)) return {};
    std::vector<Vec3> flattened;
    flattened.reserve(cells.size());
    for (const Index cell : cells) flattened.push_back({0, solid_.centre(cell).y, solid_.centre(cell).z});
    const Vec3 across = spread_of(flattened).axes.z;
    const Vec3 along = normalized(middle_of(cells).back() - middle_of(cells).front());
    // A curled finger is wide too, seen along the hand, but it runs that way.
    const double width = std::sqrt(12.0) * spread_of(flattened).sizes.z * norm(cross(across, along));
    const std::size_t count =
        std::clamp<std::size_t>(std::lround(width / std::max(2 * deepest, solid_.cell())), 1, spare + 1);
    spare -= count - 1;
    std::ranges::stable_sort(cells, {}, [&](Index cell) { return dot(solid_.centre(cell), across); });
    std::vector<std::vector<Index>> lanes(count);
    for (std::size_t i = 0; i < cells.size(); ++i) lanes[i * count / cells.size()].push_back(cells[i]);
    return lanes;
  }

  /// A finger goes on inside the palm, as far as its knuckle.
  [[nodiscard]] Course finger_on(std::span<const Index> cells, double knuckle) const {
    std::vector<Vec3> line = middle_of(cells);
    if (line.size() < 2) return {};
    const double web =
        paths_.costs[std::ranges::min(cells, {}, [&](Index cell) { return paths_.costs[cell]; })];
    const Vec3 inwards = normalized(normalized(line[0] - line[line.size() / 2]) - normalized(line[0]));
    line.insert(line.begin(), line[0] + std::max(web - knuckle, solid_.cell()) * inwards);
    return jointed(Course(line), kFingerJoints);
  }

  const Solid& solid_;
  Paths paths_;
  std::vector<Digit> digits_;
};

}  // namespace

Hand find_hand(std::span<const Vec3> points, const Pieces& pieces, const Course& arm) {
  const Vec3 wrist = arm.at(2);
  const Vec3 x = normalized(normalized(arm.at(3) - wrist) + normalized(wrist - arm.at(1)));
  const Vec3 y = normalized(cross(std::abs(x.z) < 0.9 ? Vec3{0, 0, 1} : Vec3{0, 1, 0}, x));
  Hand hand;
  if (y == Vec3{} || arm.at(3) == wrist) return hand;
  hand.placing = {{x, y, cross(x, y)}, 1 / norm(arm.at(3) - wrist)};
  hand.placing.translation = -hand.placing(wrist);
  std::vector<Vec3> placed(points.size());
  std::ranges::transform(points, placed.begin(), hand.placing);
  Bounds box = bounds_of(placed, pieces);
  if (box.empty()) return hand;
  box = {
      {-0.15, std::clamp(box.low.y, -1.0, 0.0), std::clamp(box.low.z, -1.0, 0.0)},
      {std::clamp(box.high.x, 0.0, 1.5), std::clamp(box.high.y, 0.0, 1.0), std::clamp(box.high.z, 0.0, 1.0)}};
  const double cells =
      27.0 * Solid(placed, pieces, {.box = box, .cell = 3 * kHandCell, .has_sheets = false}).size();
  const double cell = kHandCell * std::cbrt(std::max(cells / kMostHandCells, 1.0));
  hand.solid = Solid(placed, pieces, {.box = box, .cell = cell, .has_sheets = false});
  if (hand.solid.size() == 0) return hand;
  HandReader(hand.solid).read(hand.placing.rotation * Vec3{0, 0, 1}, hand);
  const auto put_back = [back = inverse(hand.placing)](Course& digit) {
    std::vector<Vec3> joints = digit.points();
    std::ranges::transform(joints, joints.begin(), back);
    digit = Course(joints);
  };
  put_back(hand.thumb);
  std::ranges::for_each(hand.fingers, put_back);
  return hand;
}

}  // namespace pliant::anatomy
