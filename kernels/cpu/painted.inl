// A triangle's weights where each lane may have its own. Included after lanes.inl, once for each instruction
// set.

template <class R>
struct LaneBlend {
  Triangle neighbours;
  R own_weight;
  std::array<R, 3> weights;
};

template <class R>
struct LaneStiffness {
  R animation;
  R rigidity;
};

/// A target's own.
struct SharedWeights {
  const fast::Blend* blends;
  const fast::Stiffness* stiffnesses;

  [[nodiscard]] PLIANT_LANE const fast::Blend& blend(std::size_t t) const { return blends[t]; }
  [[nodiscard]] PLIANT_LANE const fast::Stiffness& stiffness(std::size_t t) const { return stiffnesses[t]; }
};

/// Those of `fast::paint`, or the target's own if `painted` is null.
template <class R>
struct LaneWeights {
  SharedWeights shared;
  const float* painted;

  [[nodiscard]] PLIANT_LANE R weight(std::size_t t, std::size_t which, float otherwise) const {
    return painted == nullptr ? R(otherwise)
                              : R::load(painted + (t * fast::kPaintedWeights + which) * R::kCount);
  }
  [[nodiscard]] PLIANT_LANE LaneBlend<R> blend(std::size_t t) const {
    const fast::Blend& own = shared.blends[t];
    return {own.neighbours,
            weight(t, fast::kOwnWeight, own.own_weight),
            {weight(t, fast::kNeighbourWeights, own.weights[0]),
             weight(t, fast::kNeighbourWeights + 1, own.weights[1]),
             weight(t, fast::kNeighbourWeights + 2, own.weights[2])}};
  }
  [[nodiscard]] PLIANT_LANE LaneStiffness<R> stiffness(std::size_t t) const {
    return {R(shared.stiffnesses[t].animation), weight(t, fast::kRigidity, shared.stiffnesses[t].rigidity)};
  }
};

template <class R>
PLIANT_LANE LaneWeights<R> weights_of(const fast::Target& target, const float* painted) {
  return {{target.blends.data(), target.stiffness.data()}, painted};
}
