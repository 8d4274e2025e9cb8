// Rows of four floats, as one small vector each, and their way into and out of the lanes of four wide ones.
// Included after lanes.inl, once for each instruction set that has vectors.

using Quad = Lanes<hn::FixedTag<float, 4>>;

/// Transposes each run of four lanes.
template <class R>
PLIANT_LANE std::array<R, 4> transposed(const std::array<R, 4>& v) {
  const hn::DFromV<decltype(R::raw)> d;
  const hn::Repartition<double, decltype(d)> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, v[0].raw, v[1].raw));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, v[2].raw, v[3].raw));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[0].raw, v[1].raw));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[2].raw, v[3].raw));
  return {R(hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23))),
          R(hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23))),
          R(hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23))),
          R(hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23)))};
}

/// A row for each lane: corner `k` of one triangle in each of a run of records.
struct Picks {
  const Elements::Joints* records;
  Triangle Elements::Joints::* triangle;
  std::size_t k;

  PLIANT_LANE Index operator[](std::size_t lane) const { return (records[lane].*triangle)[k]; }
};

PLIANT_LANE std::array<Picks, 3> corners_of(const Elements::Joints* records,
                                            Triangle Elements::Joints::* triangle) {
  return {{{records, triangle, 0}, {records, triangle, 1}, {records, triangle, 2}}};
}

/// The rows of this lane and of every fourth after it, side by side.
template <class Tag>
PLIANT_LANE hn::Vec<Tag> every_fourth(Tag d, const float* rows, const Picks& at, std::size_t lane) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::Load(d, rows + std::size_t{4} * at[lane]);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, every_fourth(half, rows, at, lane + hn::MaxLanes(half)),
                       every_fourth(half, rows, at, lane));
  }
}

template <class R>
PLIANT_LANE std::array<R, 4> gathered(const float* rows, const Picks& at) {
  const hn::DFromV<decltype(R::raw)> d;
  return transposed<R>({R(every_fourth(d, rows, at, 0)), R(every_fourth(d, rows, at, 1)),
                        R(every_fourth(d, rows, at, 2)), R(every_fourth(d, rows, at, 3))});
}

/// Turns lanes into rows in an order that costs the fewest shuffles: see `shuffled_row`.
template <class R>
PLIANT_LANE void store_shuffled(const std::array<R, 4>& columns, float* rows) {
  const std::array<R, 4> turned = transposed(columns);
  PLIANT_UNROLL
  for (std::size_t k = 0; k < 4; ++k) turned[k].store(rows + k * R::kCount);
}

template <class R>
constexpr std::size_t shuffled_row(std::size_t lane) {
  return lane % 4 * (R::kCount / 4) + lane / 4;
}
