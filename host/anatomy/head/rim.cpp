#include "anatomy/head/rim.hpp"

#include <algorithm>
#include <map>
#include <numbers>

namespace pliant::anatomy {
namespace {

/// Skin turns away where its slope is over this, which is 60°.
constexpr double kSteep = 1.73;
/// An opening is at least the first deep. One that is no deeper than the second and then falls again was only
/// a fold above it. A hole counts as the third.
constexpr double kShallowest = 0.02;
constexpr double kFold = 0.08;
constexpr double kHole = 0.3;
/// Two places shut over a pocket if they are this near, and no way along the skin stays that near to them.
constexpr double kShut = 0.05;
/// No lower lid or lip lies further behind the upper, as a neck does behind the chin.
constexpr double kReceding = 0.45;
/// No mouth rests wider open.
constexpr double kWidestGape = 0.45;
/// Nostrils are narrower.
constexpr double kNarrowest = 0.14;

Vec3 point_at(std::span<const Vec3> line, double x) {
  const auto next = std::ranges::lower_bound(line, x, {}, &Vec3::x);
  if (next == line.begin() || next == line.end()) return next == line.end() ? line.back() : *next;
  return next[-1] + (x - next[-1].x) / (next->x - next[-1].x) * (*next - next[-1]);
}

/// With the median of its neighbours' heights and depths for each point.
std::vector<Vec3> evened(std::span<const Vec3> line) {
  constexpr std::size_t kReach = 3;
  std::vector<Vec3> even(line.begin(), line.end());
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::size_t reach = std::min({kReach, i, line.size() - 1 - i});
    std::vector<Vec3> around(&line[i - reach], &line[i + reach] + 1);
    for (const int axis : {1, 2}) {
      std::ranges::sort(around, {}, [&](const Vec3& p) { return p[axis]; });
      even[i][axis] = around[reach][axis];
    }
  }
  return even;
}

/// An opening within one column, between two rows that are skin.
struct Gap {
  int top = 0;
  int bottom = 0;
  double depth = 0;
  /// It may go on with an opening, but not start one.
  bool is_faint = false;
};

class RimTracer {
 public:
  RimTracer(const Surface& surface, const FrontView& skin, const FrontView* eyes, const Vec3& place,
            const Vec3& reach, bool takes_grooves)
      : takes_grooves_(takes_grooves),
        surface_(surface),
        skin_(skin),
        eyes_(eyes),
        place_(place),
        reach_(reach) {}

  std::optional<Rim> best() {
    std::pair<double, std::map<int, Gap>> best;
    for (const double aside : {0.0, -0.06, 0.06}) {
      const int column = skin_.step_of(place_.x + aside);
      for (const Gap& seed : gaps_in(column)) {
        if (seed.is_faint) continue;
        std::map<int, Gap> track{{column, seed}};
        for (const int way : {-1, 1}) follow(column, way, track);
        const double off = (0.5 * (seed.top + seed.bottom) * kRimPixel - place_.y) / reach_.y;
        double merit = 0;
        for (const auto& [at, gap] : track) merit += gap.depth * (1 - off * off);
        if (merit > best.first) best = {merit, std::move(track)};
      }
    }
    if (static_cast<double>(best.second.size()) * kRimPixel < kNarrowest) return {};
    std::vector<Vec3> upper;
    std::vector<Vec3> lower;
    for (const auto& [column, gap] : best.second) {
      upper.push_back(skin_.place(column, gap.top));
      lower.push_back(skin_.place(column, gap.bottom));
    }
    return Rim(evened(upper), evened(lower));
  }

 private:
  /// Where an eye or nothing is seen, the skin is taken to be far off.
  [[nodiscard]] double depth_at(int column, int row) const {
    const double z = skin_.at(column, row).z;
    return eyes_ != nullptr && eyes_->at(column, row).z > z ? -1e3 : std::max(z, -1e3);
  }

  [[nodiscard]] bool shuts_below(int column, int row) {
    const Index goal = skin_.at(column, row - 1).triangle;
    const Vec3 here = skin_.place(column, row);
    // An upper lip may overhang the lower.
    const double step = std::abs(here.z - skin_.at(column, row - 1).z);
    if (goal == kNoIndex || !(step < (eyes_ == nullptr ? 3 : 1) * kShut)) return false;
    if (surface_.piece_of_triangle(goal) != surface_.piece_of_triangle(skin_.at(column, row).triangle)) {
      return false;
    }
    // Breadth first, as the goal is mostly next door.
    const Index start = skin_.at(column, row).triangle;
    if (start == goal) return false;
    visits_.resize(surface_.triangles.size());
    visits_[start] = ++searches_;
    std::vector seen{start};
    for (std::size_t k = 0; k < seen.size(); ++k) {
      for (const Index n : surface_.neighbours[seen[k]]) {
        if (n == goal) return false;
        if (n != kNoIndex && std::exchange(visits_[n], searches_) != searches_ &&
            norm(surface_.corners(n).closest_point(here) - here) < kShut + step) {
          seen.push_back(n);
        }
      }
    }
    return true;
  }

  /// Steep skin may lead up to an edge that hides what is behind it. If so that is the rim, and else this row
  /// is.
  [[nodiscard]] int edge_among(int column, int row, int way) const {
    for (int r = row;; r += way) {
      const double fall = depth_at(column, r) - depth_at(column, r + way);
      if (fall > kFold) return r;
      if (fall <= kSteep * kRimPixel) return row;
    }
  }

  /// The opening that starts at a row, if the skin comes back below it.
  [[nodiscard]] std::optional<Gap> gap_from(int column, int top, int last) const {
    const auto rise = [&](int row) {
      return (depth_at(column, row - 1) - depth_at(column, row)) / kRimPixel;
    };
    const double edge = depth_at(column, top);
    double depth = 0;
    std::optional<Gap> gap;
    for (int row = top; row > last && (!gap || (top - row) * kRimPixel < kWidestGape); --row) {
      const double behind = edge - depth_at(column, row);
      if (row < top && rise(row) < -kSteep && rise(row + 1) >= -kSteep && behind < kFold) break;
      depth = std::max(depth, behind);
      const bool is_back = row < top && rise(row + 1) > kSteep && rise(row) <= kSteep;
      const double regained = depth - behind;
      if (is_back && behind < kReceding && regained > std::max(kShallowest, 0.4 * std::min(depth, kHole))) {
        if (gap && depth_at(column, row) < depth_at(column, gap->bottom)) continue;
        gap = {edge_among(column, top, -1), edge_among(column, row, 1), std::min({depth, regained, kHole})};
        // What comes back first in an open mouth may be the tongue.
        if (eyes_ != nullptr || (gap->top - gap->bottom) * kRimPixel < kFold) break;
      }
    }
    return gap;
  }

  /// Towards the corners of a muzzle the upper lip overhangs a lower one that hardly comes forward again.
  [[nodiscard]] std::optional<Gap> overhang_at(int column, int top) const {
    const double drop = depth_at(column, top) - depth_at(column, top - 1);
    if (drop < kShut || drop > kReceding) return {};
    int row = top - 1;
    while (depth_at(column, row - 1) > depth_at(column, row) + 0.5 * kRimPixel) --row;
    const double regained = depth_at(column, row) - depth_at(column, top - 1);
    return regained > 0 ? std::optional(Gap{top, row, std::min(regained, kShallowest), true}) : std::nullopt;
  }

  /// How deep a crease is whose bottom is at this row; or 0.
  [[nodiscard]] double groove_at(int column, int row) const {
    constexpr int kWall = 3;
    const double z = depth_at(column, row);
    const auto [lower, higher] =
        std::minmax({depth_at(column, row + kWall) - z, depth_at(column, row - kWall) - z});
    const bool is_bottom = z <= depth_at(column, row + 1) && z < depth_at(column, row - 1);
    return is_bottom && z > -1e3 && lower + higher > kWall * kRimPixel && higher < kFold ? lower + higher : 0;
  }

  const std::vector<Gap>& gaps_in(int column) {
    const auto [entry, is_new] = gaps_.try_emplace(column);
    const int last = skin_.step_of(place_.y - 1.5 * reach_.y);
    for (int row = skin_.step_of(place_.y + 1.5 * reach_.y); is_new && row > last; --row) {
      const auto falls = [&](int r) {
        return depth_at(column, r) - depth_at(column, r - 1) > kSteep * kRimPixel;
      };
      if (depth_at(column, row) < place_.z - 1.5) continue;
      const auto gap = falls(row) && !falls(row + 1) ? gap_from(column, row, last) : std::nullopt;
      if (gap && (eyes_ != nullptr || (gap->top - gap->bottom) * kRimPixel < kWidestGape)) {
        entry->second.push_back(*gap);
      }
      if (const auto faint = eyes_ == nullptr ? overhang_at(column, row) : std::nullopt) {
        entry->second.push_back(*faint);
      }
      if (const double depth = takes_grooves_ ? groove_at(column, row) : 0; depth > 0) {
        entry->second.push_back({row, row - 1, depth});
      }
      if (depth_at(column, row - 1) > -1e3 && shuts_below(column, row)) {
        entry->second.push_back({row, row - 1, 0.5 * kHole});
      }
    }
    return entry->second;
  }

  /// Goes on while the next columns have an opening that overlaps the last.
  void follow(int column, int way, std::map<int, Gap>& track) {
    constexpr int kMostMissed = 10;
    constexpr int kSlack = 3;
    Gap last = track.at(column);
    for (int missed = 0; missed < kMostMissed && std::abs(column * kRimPixel - place_.x) < reach_.x;
         ++missed) {
      column += way;
      std::optional<Gap> next;
      const auto merit = [&](const Gap& gap) {
        return gap.depth -
               0.5 * kRimPixel * (std::abs(gap.top - last.top) + std::abs(gap.bottom - last.bottom));
      };
      for (const Gap& gap : gaps_in(column)) {
        const bool overlaps = gap.top >= last.bottom - kSlack && gap.bottom <= last.top + kSlack;
        const bool is_alike = gap.top - gap.bottom < 3 * (last.top - last.bottom + kSlack);
        if (overlaps && is_alike && (!next || merit(gap) > merit(*next))) next = gap;
      }
      if (!next) continue;
      // An opening widens gently from its middle on, unless it has run into a fold.
      next->top =
          std::min(next->top, last.top + (missed + 1) * (last.top - last.bottom > 2 * kSlack ? 1 : kSlack));
      next->bottom = std::min(std::max(next->bottom, last.bottom - (missed + 1)), next->top - 1);
      if (!std::isfinite(skin_.at(column, next->top).z + skin_.at(column, next->bottom).z)) continue;
      track[column] = last = *next;
      missed = -1;
    }
  }

  bool takes_grooves_;
  const Surface& surface_;
  const FrontView& skin_;
  const FrontView* eyes_;
  Vec3 place_;
  Vec3 reach_;
  std::map<int, std::vector<Gap>> gaps_;
  /// For each triangle, the number of the last search that came to it.
  std::vector<Index> visits_;
  Index searches_ = 0;
};

}  // namespace

Rim::Rim(std::vector<Vec3> upper_points, std::vector<Vec3> lower_points) {
  std::ranges::stable_sort(upper_points, {}, &Vec3::x);
  std::ranges::stable_sort(lower_points, {}, &Vec3::x);
  const double left = std::min(upper_points.front().x, lower_points.front().x) - kRimPixel;
  const double right = std::max(upper_points.back().x, lower_points.back().x) + kRimPixel;
  for (std::size_t k = 0; k < kStations; ++k) {
    const double x = std::lerp(
        left, right, 0.5 - 0.5 * std::cos(std::numbers::pi * static_cast<double>(k) / (kStations - 1)));
    upper[k] = point_at(upper_points, x);
    lower[k] = point_at(lower_points, x);
    if (k % (kStations - 1) == 0 || upper[k].y < lower[k].y) {
      upper[k] = lower[k] = 0.5 * (upper[k] + lower[k]);
    }
    upper[k].x = lower[k].x = x;
  }
}

double Rim::station_at(double x) const {
  const auto next = std::ranges::lower_bound(upper.begin() + 1, upper.end() - 1, x, {}, &Vec3::x);
  return static_cast<double>(next - upper.begin() - 1) +
         std::clamp((x - next[-1].x) / (next->x - next[-1].x), 0.0, 1.0);
}

Vec3 Rim::on(const Line& line, double station) {
  const std::size_t k = std::min(static_cast<std::size_t>(station), kStations - 2);
  return line[k] + (station - static_cast<double>(k)) * (line[k + 1] - line[k]);
}

bool Rim::frames(const Vec3& p) const {
  const double station = station_at(p.x);
  return p.y < on(upper, station).y && p.y > on(lower, station).y;
}

Rim Rim::mirrored() const {
  Rim image = *this;
  for (Line* const line : {&image.upper, &image.lower}) {
    std::ranges::reverse(*line);
    for (Vec3& p : *line) p.x = -p.x;
  }
  return image;
}

std::optional<Rim> find_rim(const Surface& surface, const FrontView& skin, const FrontView* eyes,
                            const Vec3& place, const Vec3& reach) {
  const std::optional<Rim> rim = RimTracer(surface, skin, eyes, place, reach, false).best();
  return rim || eyes != nullptr ? rim : RimTracer(surface, skin, eyes, place, reach, true).best();
}

std::optional<Rim> outline_within(const Rim& rim, const FrontView& skin, const FrontView& eyes) {
  std::vector<Vec3> upper;
  std::vector<Vec3> lower;
  for (int column = skin.step_of(rim.upper.front().x); column <= skin.step_of(rim.upper.back().x); ++column) {
    const double station = rim.station_at(column * kRimPixel);
    int top = skin.step_of(Rim::on(rim.upper, station).y);
    int bottom = skin.step_of(Rim::on(rim.lower, station).y);
    const auto shows = [&](int row) { return eyes.at(column, row).z > skin.at(column, row).z; };
    while (top > bottom + 1 && !shows(top - 1)) --top;
    while (top > bottom + 1 && !shows(bottom + 1)) ++bottom;
    if (top <= bottom + 1 || !std::isfinite(skin.at(column, top).z + skin.at(column, bottom).z)) continue;
    upper.push_back(skin.place(column, top));
    lower.push_back(skin.place(column, bottom));
  }
  if (static_cast<double>(upper.size()) * kRimPixel < kNarrowest) return {};
  return Rim(evened(upper), evened(lower));
}

}  // namespace pliant::anatomy
