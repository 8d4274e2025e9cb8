#include "anatomy/body/solid.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>

namespace pliant::anatomy {

/// Lines run through the cells' centres along each axis. A cell is inside if two of its three lines say that
/// it is within one piece, which a hole in the piece does not upset; or if all three meet the surface both
/// ways.
class Solid::Builder {
 public:
  Builder(Solid& solid, std::span<const Vec3> points, const Pieces& pieces, const Options& options)
      : solid_(solid),
        counts_(solid.counts_),
        strides_{static_cast<std::size_t>(counts_[2]), static_cast<std::size_t>(counts_[0]) * counts_[2], 1},
        fills_(strides_[1] * counts_[1]),
        votes_(fills_.size()) {
    // Modellers put edges on round numbers, where a line would meet both triangles or neither.
    constexpr Vec3 kAskew{1.1e-4, 1.7e-4, 2.3e-4};
    const Vec3 first{1.0 * solid.first_[0], 1.0 * solid.first_[1], 1.0 * solid.first_[2]};
    for (const Vec3& point : points) points_.push_back(point / solid.cell_ - first + kAskew);
    for (int axis = 0; axis < 3; ++axis) {
      extents_[axis].assign(fills_.size() / counts_[axis], {Bounds::kFar, -Bounds::kFar});
    }
    for (const std::vector<Triangle>& piece : pieces) add_piece(piece, options.has_sheets);
    fill_enclosed();
    if (options.is_mirrored) mirror();
    bridge_gaps();
    if (options.is_mirrored) mirror();
    number_cells();
  }

 private:
  enum class Fill : std::uint8_t { kEmpty, kThin, kInside };
  /// A line, and how far along it.
  using Crossing = std::pair<std::size_t, double>;

  [[nodiscard]] std::size_t line_of(const Spot& spot, int axis) const {
    return static_cast<std::size_t>(spot[(axis + 1) % 3]) * counts_[(axis + 2) % 3] + spot[(axis + 2) % 3];
  }
  [[nodiscard]] Spot spot_on(std::size_t line, int axis, double along) const {
    Spot spot{};
    spot[axis] = static_cast<int>(std::lround(std::clamp(along, 0.0, counts_[axis] - 1.0)));
    spot[(axis + 1) % 3] = static_cast<int>(line / counts_[(axis + 2) % 3]);
    spot[(axis + 2) % 3] = static_cast<int>(line % counts_[(axis + 2) % 3]);
    return spot;
  }

  void cross_lines(const Triangle& triangle, int axis, std::vector<Crossing>& crossings) const {
    const int u = (axis + 1) % 3;
    const int v = (axis + 2) % 3;
    const Vec3& a = points_[triangle[0]];
    const Vec3 b = points_[triangle[1]] - a;
    const Vec3 c = points_[triangle[2]] - a;
    const double area = b[u] * c[v] - b[v] * c[u];
    if (area == 0) return;
    const auto range = [&](int k) {
      const auto [low, high] = std::minmax({0.0, b[k], c[k]});
      return std::pair(static_cast<int>(std::ceil(std::clamp(a[k] + low, 1.0, 1.0 * counts_[k]))),
                       static_cast<int>(std::clamp(a[k] + high, 0.0, counts_[k] - 2.0)));
    };
    const auto [first_u, last_u] = range(u);
    const auto [first_v, last_v] = range(v);
    Spot spot{};
    for (spot[u] = first_u; spot[u] <= last_u; ++spot[u]) {
      for (spot[v] = first_v; spot[v] <= last_v; ++spot[v]) {
        const double s = ((spot[u] - a[u]) * c[v] - (spot[v] - a[v]) * c[u]) / area;
        const double t = ((spot[v] - a[v]) * b[u] - (spot[u] - a[u]) * b[v]) / area;
        if (s < 0 || t < 0 || s + t > 1) continue;
        crossings.emplace_back(line_of(spot, axis), a[axis] + s * b[axis] + t * c[axis]);
      }
    }
  }

  void add_thin(const Spot& spot) {
    if (!solid_.holds(spot)) return;
    Fill& fill = fills_[solid_.offset_of(spot)];
    fill = std::max(fill, Fill::kThin);
  }

  /// For the cells between two crossings of one line.
  void vote(const Crossing& in, const Crossing& out, int axis) {
    Spot spot = spot_on(in.first, axis, std::max(1.0, std::ceil(in.second)));
    for (; spot[axis] < std::min(out.second, counts_[axis] - 1.0); ++spot[axis]) {
      const std::size_t offset = solid_.offset_of(spot);
      if (++votes_[offset] == 1) {
        voted_.push_back(offset);
      } else {
        fills_[offset] = Fill::kInside;
      }
    }
  }

  void add_piece(std::span<const Triangle> piece, bool has_sheets) {
    std::vector<Crossing> crossings;
    for (int axis = 0; axis < 3; ++axis) {
      crossings.clear();
      for (const Triangle& triangle : piece) cross_lines(triangle, axis, crossings);
      std::ranges::sort(crossings);
      for (std::size_t first = 0, end = 0; first < crossings.size(); first = end) {
        const std::size_t line = crossings[first].first;
        for (; end < crossings.size() && crossings[end].first == line; ++end) {
          if (has_sheets) add_thin(spot_on(line, axis, crossings[end].second));
        }
        auto& [low, high] = extents_[axis][line];
        low = std::min(low, crossings[first].second);
        high = std::max(high, crossings[end - 1].second);
        if ((end - first) % 2 == 1) continue;
        for (std::size_t k = first; k < end; k += 2) vote(crossings[k], crossings[k + 1], axis);
      }
    }
    for (const std::size_t offset : voted_) votes_[offset] = 0;
    voted_.clear();
  }

  template <class Visit>
  void for_each_spot(const Visit& visit) const {
    Spot spot{};
    for (spot[1] = 1; spot[1] + 1 < counts_[1]; ++spot[1]) {
      for (spot[0] = 1; spot[0] + 1 < counts_[0]; ++spot[0]) {
        for (spot[2] = 1; spot[2] + 1 < counts_[2]; ++spot[2]) visit(spot, solid_.offset_of(spot));
      }
    }
  }

  void fill_enclosed() {
    for_each_spot([&](const Spot& spot, std::size_t offset) {
      const auto is_between = [&](int axis) {
        const auto [low, high] = extents_[axis][line_of(spot, axis)];
        return low < spot[axis] && spot[axis] < high;
      };
      if (is_between(0) && is_between(1) && is_between(2)) fills_[offset] = Fill::kInside;
    });
  }

  void mirror() {
    for_each_spot([&](const Spot& spot, std::size_t offset) {
      fills_[offset] =
          std::max(fills_[offset], fills_[solid_.offset_of({counts_[0] - 1 - spot[0], spot[1], spot[2]})]);
    });
  }

  /// Spreads from one cell, through all that is filled before any more that is empty. Whatever it then meets
  /// is joined by the way that it came.
  void bridge_gaps() {
    constexpr std::uint8_t kUnseen = 6;
    constexpr std::uint8_t kRim = 7;
    std::vector<std::uint8_t> came(fills_.size(), kRim);
    std::size_t left = 0;
    std::deque<std::size_t> waiting;
    for_each_spot([&](const Spot& /*spot*/, std::size_t offset) {
      came[offset] = kUnseen;
      if (fills_[offset] != Fill::kEmpty && left++ == 0) waiting.push_back(offset);
    });
    const auto step = [&](std::size_t offset, int way) {
      return way % 2 == 0 ? offset + strides_[way / 2] : offset - strides_[way / 2];
    };
    if (left > 0) came[waiting[0]] = kRim;
    while (left > 1) {
      const std::size_t offset = waiting.front();
      waiting.pop_front();
      for (std::uint8_t way = 0; way < kUnseen; ++way) {
        const std::size_t next = step(offset, way);
        if (came[next] != kUnseen) continue;
        came[next] = way ^ 1;
        if (fills_[next] == Fill::kEmpty) {
          waiting.push_back(next);
          continue;
        }
        --left;
        waiting.push_front(next);
        for (std::size_t back = offset; fills_[back] == Fill::kEmpty; back = step(back, came[back])) {
          fills_[back] = Fill::kThin;
        }
      }
    }
  }

  /// The exact distance to the nearest cell that is not inside, an axis at a time.
  void number_cells() {
    solid_.numbers_.assign(fills_.size(), kNoIndex);
    std::vector<int> squares(fills_.size());
    for_each_spot([&](const Spot& /*spot*/, std::size_t offset) {
      if (fills_[offset] == Fill::kEmpty) return;
      solid_.numbers_[offset] = solid_.size();
      solid_.spots_.push_back(static_cast<Index>(offset));
      if (fills_[offset] == Fill::kInside) squares[offset] = 1 << 24;
    });
    std::vector<int> next(solid_.size());
    for (const std::size_t stride : strides_) {
      std::ranges::transform(solid_.spots_, next.begin(), [&](std::size_t offset) {
        int least = squares[offset];
        for (int k = 1; k * k < least; ++k) {
          least =
              std::min(least, k * k + std::min(squares[offset + k * stride], squares[offset - k * stride]));
        }
        return least;
      });
      for (Index cell = 0; cell < next.size(); ++cell) squares[solid_.spots_[cell]] = next[cell];
    }
    for (const int square : next) {
      solid_.depths_.push_back(static_cast<float>(std::max(std::sqrt(square) - 0.5, 0.0) * solid_.cell_));
    }
  }

  Solid& solid_;
  Spot counts_;
  std::array<std::size_t, 3> strides_;
  /// In the grid's coordinates.
  std::vector<Vec3> points_;
  std::vector<Fill> fills_;
  /// For the piece in hand.
  std::vector<std::uint8_t> votes_;
  std::vector<std::size_t> voted_;
  /// Each line's first and last crossing.
  std::array<std::vector<std::array<double, 2>>, 3> extents_;
};

Solid::Solid(std::span<const Vec3> points, const Pieces& pieces, const Options& options)
    : cell_(options.cell) {
  Bounds box = options.box;
  if (options.is_mirrored) box.low.x = -(box.high.x = std::max(box.high.x, -box.low.x));
  for (int axis = 0; axis < 3; ++axis) {
    first_[axis] = static_cast<int>(std::floor(box.low[axis] / cell_)) - 1;
    counts_[axis] = static_cast<int>(std::ceil(box.high[axis] / cell_)) + 2 - first_[axis];
  }
  for (int k = 0; k < 27; ++k) {
    const int x = k % 3 - 1;
    const int y = k / 3 % 3 - 1;
    const int z = k / 9 - 1;
    if (x != 0 || y != 0 || z != 0) {
      steps_.emplace_back((y * counts_[0] + x) * counts_[2] + z, std::hypot(x, y, z) * cell_);
    }
  }
  const Builder builder(*this, points, pieces, options);
}

Solid::Spot Solid::spot_at(const Vec3& point) const {
  Spot spot{};
  for (int axis = 0; axis < 3; ++axis) {
    spot[axis] = static_cast<int>(
        std::clamp(std::round(point[axis] / cell_) - first_[axis], 0.0, counts_[axis] - 1.0));
  }
  return spot;
}

bool Solid::holds(const Spot& spot) const {
  return std::min({spot[0], spot[1], spot[2], counts_[0] - 1 - spot[0], counts_[1] - 1 - spot[1],
                   counts_[2] - 1 - spot[2]}) > 0;
}

Vec3 Solid::centre(Index cell) const {
  const int spot = static_cast<int>(spots_[cell]);
  const int x = spot / counts_[2] % counts_[0];
  const int y = spot / counts_[2] / counts_[0];
  return cell_ * Vec3{1.0 * (first_[0] + x), 1.0 * (first_[1] + y), 1.0 * (first_[2] + spot % counts_[2])};
}

Index Solid::at(const Vec3& point) const { return numbers_[offset_of(spot_at(point))]; }

double Solid::depth_at(const Vec3& point) const {
  const Index cell = at(point);
  return cell == kNoIndex ? 0 : depths_[cell];
}

Index Solid::near(const Vec3& point) const {
  Index best = at(point);
  if (best != kNoIndex) return best;
  double least = Bounds::kFar;
  const auto consider = [&](Index cell) {
    const Vec3 gap = centre(cell) - point;
    if (dot(gap, gap) < least) best = cell;
    least = std::min(least, dot(gap, gap));
  };
  if (const Spot spot = spot_at(point); holds(spot)) {
    for (const auto& [offset, length] : steps_) {
      if (const Index cell = numbers_[offset_of(spot) + offset]; cell != kNoIndex) consider(cell);
    }
  }
  // Further out, a sample finds a cell from which to walk closer.
  constexpr Index kSamples = 500;
  if (best == kNoIndex) {
    for (Index cell = 0; cell < size(); cell += size() / kSamples + 1) consider(cell);
  }
  for (Index from = kNoIndex; from != best;) {
    around(from = best, [&](Index cell, float /*length*/) { consider(cell); });
  }
  return best;
}

std::array<Index, 2> Solid::level(double y) const {
  const auto first_from = [&](int row) {
    return static_cast<Index>(std::ranges::lower_bound(spots_, offset_of({0, row, 0})) - spots_.begin());
  };
  const int row = spot_at({0, y, 0})[1];
  return {first_from(row), first_from(row + 1)};
}

}  // namespace pliant::anatomy
