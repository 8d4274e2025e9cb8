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
template <class Tag, class Rows>
PLIANT_LANE hn::Vec<Tag> every_fourth(Tag d, const float* rows, const Rows& at, std::size_t lane) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::Load(d, rows + std::size_t{4} * at[lane]);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, every_fourth(half, rows, at, lane + hn::MaxLanes(half)),
                       every_fourth(half, rows, at, lane));
  }
}

template <class R, class Rows>
PLIANT_LANE std::array<R, 4> gathered(const float* rows, const Rows& at) {
  const hn::DFromV<decltype(R::raw)> d;
  return transposed<R>({R(every_fourth(d, rows, at, 0)), R(every_fourth(d, rows, at, 1)),
                        R(every_fourth(d, rows, at, 2)), R(every_fourth(d, rows, at, 3))});
}

template <class R>
struct GatheredRows {
  const float* data;

  template <class Rows>
  PLIANT_LANE Vector3<R> operator[](const Rows& at) const {
    const std::array<R, 4> all = gathered<R>(data, at);
    return {all[0], all[1], all[2]};
  }
};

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

/// Adds the forces of a single frame's elements to their nodes, in their order and on the current threads.
template <class R>
class ForceAdder {
 public:
  ForceAdder(const Elements& elements, Index node_count)
      : count_(elements.count()), plan_(elements, node_count), slots_(4 * plan_.slot_nodes.size()) {}

  /// The elements that a thread takes at a time.
  [[nodiscard]] std::size_t run() const { return plan_.run_blocks * ElementBlocks::kSize; }

  /// `forces_at(e)` gives the nodes of the elements from e on, and the forces on all but the first of each.
  template <class Forces>
  void add(float* sums, const Forces& forces_at) {
    in_runs(count_, run(), [&](std::size_t first, std::size_t end) PLIANT_LAMBDA {
      float* slot = slots_.data() + std::size_t{4} * plan_.first_slots[first / run()];
      for (std::size_t e = first; e < end; e += R::kCount) {
        const auto [nodes, forces] = forces_at(e);
        alignas(64) std::array<std::array<float, 4 * R::kCount>, std::tuple_size_v<decltype(forces)>> rows;
        PLIANT_UNROLL
        for (std::size_t k = 0; k < rows.size(); ++k) {
          store_shuffled<R>({forces[k].x, forces[k].y, forces[k].z, R(0.0F)}, rows[k].data());
        }
        if (plan_.block_shares[e / ElementBlocks::kSize] == 0 && e + R::kCount <= end) {
          PLIANT_UNROLL
          for (std::size_t lane = 0; lane < R::kCount; ++lane) scatter(nodes, rows, lane, 0, sums, slot);
          continue;
        }
        for (std::size_t lane = 0; lane < std::min(R::kCount, end - e); ++lane) {
          scatter(nodes, rows, lane, plan_.shared_corners.empty() ? 0 : plan_.shared_corners[e + lane], sums,
                  slot);
        }
      }
    });
    for (std::size_t s = 0; s < plan_.slot_nodes.size(); ++s) {
      float* const sum = sums + std::size_t{4} * plan_.slot_nodes[s];
      (Quad::load(sum) + Quad::load(slots_.data() + 4 * s)).store(sum);
    }
  }

 private:
  template <class Nodes, class Rows>
  PLIANT_LANE static void scatter(const Nodes& nodes, const Rows& rows, std::size_t lane, unsigned shared,
                                  float* sums, float*& slot) {
    std::array<Quad, std::tuple_size_v<Nodes>> all;
    PLIANT_UNROLL
    for (unsigned k = 1; k < all.size(); ++k) {
      all[k] = Quad::load(&rows[k - 1][4 * shuffled_row<R>(lane)]);
      all[0] = k == 1 ? all[k] : all[0] + all[k];
    }
    all[0] = Quad(hn::Neg(all[0].raw));
    PLIANT_UNROLL
    for (unsigned k = 0; k < all.size(); ++k) {
      if ((shared >> k & 1U) != 0) {
        all[k].store(std::exchange(slot, slot + 4));
      } else {
        float* const sum = sums + std::size_t{4} * nodes[k][lane];
        (Quad::load(sum) + all[k]).store(sum);
      }
    }
  }

  std::size_t count_;
  ScatterPlan plan_;
  Buffer slots_;
};
