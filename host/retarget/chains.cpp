#include "retarget/chains.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "retarget/limb.hpp"

namespace pliant::retargeting {
namespace {

/// A limb as a line of length 1.
struct Line {
  Line(const Body& body, std::span<const Index> chain)
      : points(points_of(body, chain)), along(lengths_along(points)) {
    for (double& length : along) length /= std::max(along.back(), 1e-300);
  }
  [[nodiscard]] double length(std::size_t bone) const { return along[bone + 1] - along[bone]; }

  std::vector<Vec3> points;
  std::vector<double> along;
};

/// For one bone that stands for several: the longest two, each by its length.
Link link_to_span(std::span<const Index> chain, const Line& line, std::size_t first, std::size_t end) {
  if (end == first + 1) return {chain[first]};
  std::vector<std::size_t> bones(end - first);
  std::iota(bones.begin(), bones.end(), first);
  std::ranges::stable_sort(bones, std::greater(), [&](std::size_t bone) { return line.length(bone); });
  const auto [a, b] = std::minmax(bones[0], bones[1]);
  return Link::between(chain[a], chain[b],
                       line.length(b) / std::max(line.length(a) + line.length(b), 1e-300));
}

}  // namespace

Link Link::between(Index first, Index second, double share) {
  share = std::round(share * 100) / 100;
  if (first == second || !(share > 0.05)) return {first};
  return share < 0.95 ? Link{first, second, share} : Link{second};
}

std::vector<Knot> knots_along(const Body& body, std::span<const Index> chain) {
  if (chain.empty()) return {};
  std::vector<Vec3> middles;
  std::vector<double> halves;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    Vec3 end = body.tip(chain[i]);
    for (const std::size_t next : {i - 1, i + 1}) {
      if (next < chain.size() && body.parents[chain[next]] == chain[i]) end = body.place(chain[next]);
    }
    middles.push_back(0.5 * (body.place(chain[i]) + end));
    halves.push_back(norm(end - middles.back()));
  }
  const std::vector<double> along = lengths_along(middles);
  const double length = std::max(halves[0] + along.back() + halves.back(), 1e-300);
  std::vector<Knot> knots;
  knots.reserve(chain.size());
  for (std::size_t i = 0; i < chain.size(); ++i) knots.push_back({chain[i], (halves[0] + along[i]) / length});
  return knots;
}

void share_out(std::span<const Knot> source, std::span<const Knot> target, Links& links) {
  for (std::size_t i = 0; i < target.size() && !source.empty(); ++i) {
    const auto [joint, at] = target[i];
    const auto after = std::ranges::find_if(source, [own = at](const Knot& knot) { return knot.at > own; });
    if (source.size() == target.size()) {
      links[joint] = {source[i].joint};
    } else if (after == source.begin() || after == source.end()) {
      links[joint] = {after == source.end() ? source.back().joint : after->joint};
    } else {
      links[joint] =
          Link::between(after[-1].joint, after->joint, (at - after[-1].at) / (after->at - after[-1].at));
    }
  }
}

void align_limbs(const Body& source, std::span<const Index> from, const Body& target,
                 std::span<const Index> to, bool stand_alike, Links& links) {
  // Anything longer is a tentacle, which has no places to bend at.
  constexpr std::size_t kMostBones = 12;
  if (from.empty() || to.empty()) return;
  if (from.size() == to.size() || std::max(from.size(), to.size()) > kMostBones) {
    return share_out(knots_along(source, from), knots_along(target, to), links);
  }
  const Line theirs(source, from);
  const Line own(target, to);
  // The cheapest way to pair the first i bones with the first j, and where its last step began.
  struct Way {
    double cost = std::numeric_limits<double>::infinity();
    std::size_t i = 0;
    std::size_t j = 0;
  };
  std::vector ways(from.size() + 1, std::vector<Way>(to.size() + 1));
  ways[0][0].cost = 0;
  const auto consider = [&](std::size_t a, std::size_t b, std::size_t i, std::size_t j) {
    const double length = (theirs.along[i] - theirs.along[a] + own.along[j] - own.along[b]) / 2;
    const double apart =
        (std::abs(theirs.along[i] - own.along[j]) + std::abs(theirs.along[a] - own.along[b])) / 2;
    const double degrees = degrees_apart(theirs.points[i] - theirs.points[a], own.points[j] - own.points[b]);
    const double merged = 0.02 * static_cast<double>(i - a + j - b - 2);
    const double cost = ways[a][b].cost + length * (apart + (stand_alike ? degrees / 180 : 0)) + merged;
    if (cost < ways[i][j].cost) ways[i][j] = {cost, a, b};
  };
  for (std::size_t i = 1; i <= from.size(); ++i) {
    for (std::size_t j = 1; j <= to.size(); ++j) {
      for (std::size_t a = 0; a < i; ++a) consider(a, j - 1, i, j);
      for (std::size_t b = 0; b + 1 < j; ++b) consider(i - 1, b, i, j);
    }
  }
  for (std::size_t i = from.size(), j = to.size(); i > 0 && j > 0;) {
    const Way way = ways[i][j];
    for (std::size_t b = way.j; b < j; ++b) links[to[b]] = link_to_span(from, theirs, way.i, i);
    i = way.i;
    j = way.j;
  }
}

}  // namespace pliant::retargeting
