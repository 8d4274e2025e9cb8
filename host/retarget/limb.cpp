#include "retarget/limb.hpp"

#include <algorithm>
#include <limits>

namespace pliant::retargeting {
namespace {

using Chain = std::vector<Index>;

double squared(double x) { return x * x; }

/// How many of a joint's children start chains of their own, as digits do and correcting leaves do not.
std::size_t branches_at(const Body& body, Index joint) {
  return std::ranges::count_if(body.children[joint], [&](Index child) {
    return !body.meanings[child].is_extra() &&
           (!body.children[child].empty() || body.meanings[child].is_finger());
  });
}

/// How unlike a person's limb the chain is with these hinges, in squared standard deviations. Its two long
/// bones are about as long as each other, and longer than what comes before or after. Any joints within them
/// only twist, and so lie on their line.
double misfit(const Body& body, const Chain& chain, std::span<const Vec3> points,
              std::span<const double> along, const Limb::Hinges& hinges, LimbKind kind) {
  const auto [i, j, k] = hinges;
  const double upper = norm(points[j] - points[i]);
  const double lower = norm(points[k] - points[j]);
  if (!(upper > 0 && lower > 0)) return std::numeric_limits<double>::infinity();
  const double bone = (upper + lower) / 2;
  const auto beyond = [](double value, double usual, double spread) {
    return squared(std::max(0.0, value - usual) / spread);
  };
  // The flesh of a hand may be a sword's, of any length.
  const double hand = std::min((along.back() - along[k]) / bone, k + 1 == chain.size() ? 2.0 : 10.0);
  double cost =
      squared(std::log(upper / lower) / 0.35) + beyond(along[i] / bone, 0.7, 0.3) + beyond(hand, 0.9, 0.5);
  for (std::size_t inner = i + 1; inner < k; ++inner) {
    if (inner != j) {
      cost +=
          1 +
          squared(degrees_apart(points[inner] - points[inner - 1], points[inner + 1] - points[inner]) / 10);
    }
  }
  // A collar starts near the middle of the body, and a shoulder does not.
  cost += beyond(-std::abs(points[i].x - body.place(body.top()).x) / bone,
                 kind == LimbKind::kArm ? -0.3 : -0.1, 0.12);
  // Few rigs have joints for an arm's twist, and none for its collar.
  if (kind == LimbKind::kArm && i == 0 && k > 2) cost += 4;
  if (k == chain.size()) {
    cost += 5;
  } else if (kind == LimbKind::kArm && branches_at(body, chain[k]) > 1) {
    cost -= 3;
  }
  for (const auto& [at, role] : {std::pair(i, Role::kUpper), {j, Role::kLower}, {k, Role::kEnd}}) {
    const Role named = at < chain.size() ? body.meanings[chain[at]].role : Role::kUnknown;
    if (named != Role::kUnknown) cost += named == role ? -3 : 3;
  }
  return cost;
}

std::optional<Limb::Hinges> find_hinges(const Body& body, const Chain& chain, LimbKind kind) {
  constexpr std::size_t kMostJoints = 4;
  const std::vector<Vec3> points = points_of(body, chain);
  const std::vector<double> along = lengths_along(points);
  std::optional<Limb::Hinges> best;
  double least = 16;
  for (std::size_t i = 0; i < kMostJoints; ++i) {
    for (std::size_t j = i + 1; j <= i + kMostJoints; ++j) {
      for (std::size_t k = j + 1; k <= std::min(j + kMostJoints, chain.size()); ++k) {
        const double cost = misfit(body, chain, points, along, {i, j, k}, kind);
        if (cost < least) best = {i, j, k};
        least = std::min(least, cost);
      }
    }
  }
  return best;
}

/// The chains below a hand, each from where it leaves the others.
std::vector<Chain> digits_below(const Body& body, Index hand) {
  std::vector<Chain> digits;
  for (std::vector<Index> waiting = body.children[hand]; !waiting.empty();) {
    const Index first = waiting.back();
    waiting.pop_back();
    if (body.meanings[first].is_extra() || body.meanings[first].role == Role::kTwist) continue;
    if (branches_at(body, first) > 1) {
      waiting.insert(waiting.end(), body.children[first].begin(), body.children[first].end());
    } else {
      digits.push_back(body.chain_from(first));
    }
  }
  std::size_t most = 0;
  for (const Chain& digit : digits) most = std::max(most, digit.size());
  // One short chain is the rest of the hand, and a lone joint beside long chains is a socket.
  const std::size_t least = digits.size() == 1 ? 3 : std::min<std::size_t>(most, 2);
  std::erase_if(digits, [&](const Chain& digit) {
    return digit.size() < least && finger_role(body, digit) == Role::kUnknown;
  });
  return digits;
}

/// It is the digit whose second joint is nearest to the wrist, if that stands apart from the others.
std::vector<Chain>::iterator find_thumb(const Body& body, Index hand, std::vector<Chain>& digits) {
  const auto role_of = [&](const Chain& digit) { return finger_role(body, digit); };
  if (const auto named = std::ranges::find(digits, Role::kThumb, role_of); named != digits.end()) {
    return named;
  }
  if (digits.size() < 2) return digits.end();
  const auto way_of = [&](const Chain& digit) { return points_of(body, digit)[1] - body.place(hand); };
  const auto nearest =
      std::ranges::min_element(digits, {}, [&](const Chain& digit) { return norm(way_of(digit)); });
  Vec3 others;
  for (const Chain& digit : digits) others += &digit == &*nearest ? Vec3{} : way_of(digit);
  const bool is_apart = degrees_apart(way_of(*nearest), others) > 25 && role_of(*nearest) == Role::kUnknown;
  return is_apart ? nearest : digits.end();
}

void add_digits(const Body& body, Limb& limb, bool has_thumb) {
  constexpr std::size_t kPhalanges = 3;
  const Index hand = limb.chain.back();
  limb.fingers = digits_below(body, hand);
  if (const auto thumb = find_thumb(body, hand, limb.fingers); has_thumb && thumb != limb.fingers.end()) {
    limb.thumb = std::move(*thumb);
    limb.thumb.resize(std::min(limb.thumb.size(), kPhalanges));
    limb.fingers.erase(thumb);
  }
  for (Chain& finger : limb.fingers) {
    const auto distance = [&](std::size_t i) { return norm(body.place(finger[i]) - body.place(hand)); };
    // A bone of the palm starts near the wrist.
    if (finger.size() > 1 && distance(0) < (finger.size() > kPhalanges ? 0.55 : 0.3) * distance(1)) {
      finger.erase(finger.begin());
    }
    finger.resize(std::min(finger.size(), kPhalanges));
  }
  std::ranges::stable_sort(limb.fingers, {}, [&](const Chain& finger) {
    const Vec3& knuckle = body.place(finger[0]);
    if (limb.thumb.empty()) return has_thumb ? -knuckle.z : std::abs(knuckle.x - body.place(body.top()).x);
    return norm(knuckle - points_of(body, limb.thumb)[1]);
  });
}

/// Some hands are only digits, which all hang from the forearm.
void gather_at_wrist(Body& body, Index wrist) {
  const Index forearm = body.parents[wrist];
  const double length = norm(body.place(wrist) - body.place(forearm));
  for (const Index other : std::vector(body.children[forearm])) {
    if (other != wrist && !body.children[other].empty() && !body.meanings[other].is_extra() &&
        body.meanings[other].role != Role::kTwist &&
        norm(body.place(other) - body.place(wrist)) < 0.3 * length) {
      body.hang(other, wrist);
    }
  }
}

}  // namespace

Role finger_role(const Body& body, std::span<const Index> digit) {
  const auto named =
      std::ranges::find_if(digit, [&](Index joint) { return body.meanings[joint].is_finger(); });
  return named == digit.end() ? Role::kUnknown : body.meanings[*named].role;
}

std::vector<Vec3> points_of(const Body& body, std::span<const Index> chain) {
  std::vector<Vec3> points;
  for (const Index joint : chain) points.push_back(body.place(joint));
  const std::vector<Index> beyond = body.chain_from(chain.back());
  points.push_back(beyond.size() > 1 ? body.place(beyond[1]) : body.tip(chain.back()));
  return points;
}

std::vector<double> lengths_along(std::span<const Vec3> points) {
  std::vector<double> along(points.size());
  for (std::size_t i = 1; i < points.size(); ++i) along[i] = along[i - 1] + norm(points[i] - points[i - 1]);
  return along;
}

Limb limb_from(Body& body, Index base, LimbKind kind, bool is_upright) {
  Limb limb{body.chain_from(base)};
  Chain& chain = limb.chain;
  if (is_upright) limb.hinges = find_hinges(body, chain, kind);
  if (limb.hinges) {
    limb.girdle = limb.hinges->upper;
    if (kind == LimbKind::kLeg || limb.hinges->end == chain.size()) return limb;
    chain.resize(limb.hinges->end + 1);
    gather_at_wrist(body, chain.back());
    // Digits that start far apart on the forearm have no wrist at all.
    if (chain.size() == limb.hinges->lower + 2 && branches_at(body, chain.back()) == 0 &&
        branches_at(body, chain[limb.hinges->lower]) > 2) {
      chain.pop_back();
    }
    add_digits(body, limb, true);
    return limb;
  }
  const auto aside = [&](std::size_t i) {
    return std::abs(body.place(chain[i]).x - body.place(body.top()).x);
  };
  limb.girdle = chain.size() > 2 && aside(0) < 0.65 * aside(1) ? 1 : 0;
  // Digits are short beside their limb, which a wing's feathers are not.
  const auto hand =
      std::find_if(chain.begin() + static_cast<std::ptrdiff_t>(limb.girdle), chain.end(), [&](Index joint) {
        const std::size_t branches = branches_at(body, joint);
        return branches > 1 && body.reach(joint) < (branches > 2 ? 0.4 : 0.25) * body.reach(base);
      });
  if (hand == chain.end()) return limb;
  chain.erase(hand + 1, chain.end());
  add_digits(body, limb, kind != LimbKind::kLeg);
  return limb;
}

}  // namespace pliant::retargeting
