// Whether two points should swap their goals, and whether any in two tiles could. Included as vector_math.inl
// is, after it.

template <class R>
struct Holder {
  Vector3<R> point;
  Vector3<R> goal;
  R cost;
};

PLIANT_LANE Holder<float> holder_at(const fast::SwapTile& tile, int i) {
  return {{tile.points[0][i], tile.points[1][i], tile.points[2][i]},
          {tile.goals[0][i], tile.goals[1][i], tile.goals[2][i]},
          tile.costs[i]};
}

template <class R>
PLIANT_LANE R cost_of(const Vector3<R>& v, bool squared) {
  return squared ? dot(v, v) : square_root(dot(v, v));
}

/// Above 0 where they should swap.
template <class R>
PLIANT_LANE R swap_gain(const Holder<R>& a, const Holder<R>& b, const SwapRule& rule) {
  constexpr auto kLeast = static_cast<float>(kLeastGain);
  const R zero(0.0F);
  const Vector3<R> a_move = b.goal - a.point;
  const Vector3<R> b_move = a.goal - b.point;
  const R a_cost = select(b.cost < zero, zero, cost_of(a_move, rule.squared));
  const R b_cost = select(a.cost < zero, zero, cost_of(b_move, rule.squared));
  const R least = smaller(a.cost, b.cost);
  R gain = R(1 - kLeast) * (larger(a.cost, zero) + larger(b.cost, zero)) - (a_cost + b_cost);
  if (rule.dynamic) {
    const R before = least + cost_of((a.goal - a.point) - (b.goal - b.point), rule.squared);
    const R after = smaller(a_cost, b_cost) + cost_of(a_move - b_move, rule.squared);
    gain = select(least < zero, gain, before - after - R(kLeast));
  }
  return select(least < R(fast::kFree), zero, gain);
}

PLIANT_LANE void take_goal(fast::SwapTile& tile, int i, const Holder<float>& own, const Holder<float>& giver,
                           Index held, bool squared) {
  tile.goals[0][i] = giver.goal.x;
  tile.goals[1][i] = giver.goal.y;
  tile.goals[2][i] = giver.goal.z;
  tile.costs[i] = giver.cost < 0 ? fast::kFree : cost_of(giver.goal - own.point, squared);
  tile.held[i] = held;
}

PLIANT_LANE void swap_goals(fast::SwapTile& a, int i, fast::SwapTile& b, int k, bool squared) {
  const Holder<float> first = holder_at(a, i);
  const Holder<float> second = holder_at(b, k);
  const Index held = a.held[i];
  take_goal(a, i, first, second, b.held[k], squared);
  take_goal(b, k, second, first, held, squared);
}

// A cost is convex, so it lies above any of its tangent planes. With one plane for all moves from a's points
// to b's goals, and one for the way back, a swap's gain is at most a term of each point alone; the largest
// terms then bound all 1,024 swaps of two tiles. The bound holds whatever the planes, and is tight for those
// that touch at the tiles' centres.

struct Centres {
  Vector3<float> points;
  Vector3<float> goals;
};

/// cost(v) ≥ slope · v − offset.
struct Plane {
  Vector3<float> slope;
  float offset;
};

PLIANT_LANE Plane plane_at(const Vector3<float>& v, bool squared) {
  return squared ? Plane{2.0F * v, dot(v, v)} : Plane{(1 / square_root(dot(v, v) + 1e-20F)) * v, 0};
}

inline constexpr float kNoTerm = -1e30F;

/// The terms of a point that trades its goal, gives it away, or takes one while it is free.
template <class R>
struct Terms {
  R trading;
  R giving;
  R taking;
};

/// `out` is the plane of moves from this tile's points, and `in` that of moves to its goals.
template <class R>
PLIANT_LANE Terms<R> terms_of(const Holder<R>& h, const Plane& out, const Plane& in) {
  const R none(kNoTerm);
  const R leaving = dot(Vector3<R>{R(out.slope.x), R(out.slope.y), R(out.slope.z)}, h.point);
  const R giving =
      select(h.cost < R(0.0F), none,
             h.cost + R(in.offset) - dot(Vector3<R>{R(in.slope.x), R(in.slope.y), R(in.slope.z)}, h.goal));
  return {giving + leaving, giving,
          select(h.cost < R(0.0F), select(h.cost < R(fast::kFree), none, leaving), none)};
}

/// From each tile's largest terms. The margin covers their rounding.
PLIANT_LANE bool may_gain(const Terms<float>& a, const Terms<float>& b, const SwapRule& rule) {
  if (rule.dynamic) return larger(a.giving, b.giving) > kNoTerm;
  return larger(a.trading + b.trading, larger(a.giving + b.taking, a.taking + b.giving)) > -4e-6F;
}
