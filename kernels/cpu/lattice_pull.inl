// The gradients of a lattice on the CPU, over the groups of lattice_groups.inl. Included by lattice_tile.cpp
// once for each instruction set.

/// Four taps' weights in each lane, and their derivatives by the parameter.
struct WideTaps {
  PLIANT_LANE WideTaps(const fast::Span& span, Wide t) {
    const auto& [c0, c1, c2, c3] = span.powers;
    PLIANT_UNROLL
    for (int k = 0; k < 4; ++k) {
      weights[k] = weight_of(span, k, t);
      slopes[k] = mul_add(mul_add(Wide(3 * c3[k]), t, Wide(2 * c2[k])), t, Wide(c1[k]));
    }
  }

  std::array<Wide, 4> weights;
  std::array<Wide, 4> slopes;
};

/// One tile, whose points have been gathered.
class GroupPull {
 public:
  GroupPull(CellGroups& groups, const fast::LatticeJob& job)
      : tile_(groups), job_(job), strides_(strides_of(job.grid)), order_(groups.groups_.size() - 1) {
    std::iota(order_.begin(), order_.end(), std::size_t{1});
    std::ranges::stable_sort(order_, {}, [&](std::size_t g) { return groups.groups_[g].offset; });
  }

  /// Whether a point's gradient is its seed's plus a multiple of `slopes_of` its group.
  static bool has_plain_slopes(const LatticeTables& lattice) {
    return !lattice.curved && lattice.layout.outside == Outside::kKeep;
  }

  /// Puts one frame's seeds into the lanes. False if one is not finite.
  template <class Number>
  bool load(const Number* seeds) {
    float* const values = tile_.values_.data();
    std::fill_n(values, tile_.groups_.size() * 3 * kLanes, 0.0F);
    double probe = 0;
    for (std::size_t i = 0; i < tile_.count_; ++i, seeds += 3) {
      float* const slot = values + tile_.slots_[i];
      PLIANT_UNROLL
      for (std::size_t a = 0; a < 3; ++a) slot[a * kLanes] = static_cast<float>(tile_.gains_[i] * seeds[a]);
      probe += seeds[0] + seeds[1] + seeds[2];
    }
    return std::isfinite(probe);
  }

  /// The groups of a cell are summed in the lanes, and only then across them.
  void add_entries(Vec3* entries) {
    alignas(64) std::array<float, 64 * 3 * kLanes> lanes;
    for (std::size_t next = 0; next < order_.size();) {
      const std::size_t first = next;
      const int offset = tile_.groups_[order_[first]].offset;
      while (next < std::min(order_.size(), first + kRun) && tile_.groups_[order_[next]].offset == offset) {
        ++next;
      }
      spread(std::span(order_).subspan(first, next - first), {lanes.data()});
      add_across(hn::CappedTag<float, 16>(), lanes.data(), lanes.size() / kLanes);
      const float* sum = lanes.data();
      for (int tap = 0; tap < 64; ++tap, sum += 3) {
        entries[offset + tap / 16 * strides_.w + tap / 4 % 4 * strides_.v + tap % 4] +=
            Vec3{sum[0], sum[1], sum[2]};
      }
    }
  }

  /// Writes each point's seed and its pull to `sums`, or adds them. It uses up what was loaded.
  template <class Number, class Sum>
  void add_points(const fast::Float4* table, double size, const Number* seeds, Sum* sums, bool accumulate) {
    const RowArray<Wide, float> values{tile_.values_.data()};
    const auto& [u, v, w] = job_.grid.axes;
    const Mat3 back =
        size * transpose(job_.to_local.linear) * Mat3{{u.rate, 0, 0}, {0, v.rate, 0}, {0, 0, w.rate}};
    const std::array rows{splat<Wide>(fast::narrowed(back.x)), splat<Wide>(fast::narrowed(back.y)),
                          splat<Wide>(fast::narrowed(back.z))};
    values.set(0, zero3<Wide>());
    for (const std::size_t g : order_) {
      const Vector3<Wide> slopes = slopes_of(g, table);
      values.set(g, {dot(rows[0], slopes), dot(rows[1], slopes), dot(rows[2], slopes)});
    }
    for (std::size_t i = 0; i < tile_.count_; ++i, seeds += 3, sums += 3) {
      const float* const slot = values.data + tile_.slots_[i];
      PLIANT_UNROLL
      for (std::size_t a = 0; a < 3; ++a) {
        sums[a] = static_cast<Sum>((accumulate ? sums[a] : 0) + seeds[a] + slot[a * kLanes]);
      }
    }
  }

 private:
  static constexpr std::size_t kLanes = Wide::kCount;
  /// The most groups that are summed at once. Their weights stay in the first-level cache.
  static constexpr std::size_t kRun = 24;

  /// Leaves the sum of each vector's lanes in the first `count` floats, by adding neighbours until one is
  /// left.
  template <class Tag>
  PLIANT_LANE static void add_across(Tag tag, float* values, std::size_t count) {
    if constexpr (hn::MaxLanes(Tag()) > 1) {
      for (std::size_t size = count * kLanes / 2; size >= count; size /= 2) {
        for (std::size_t i = 0; i < size; i += kLanes) {
          const auto low = hn::Load(tag, values + 2 * i);
          const auto high = hn::Load(tag, values + 2 * i + kLanes);
          hn::Store(hn::Add(ConcatEven(tag, high, low), ConcatOdd(tag, high, low)), tag, values + i);
        }
      }
    }
  }

  [[nodiscard]] PLIANT_LANE std::array<WideTaps, 3> taps_of(std::size_t g) const {
    const Vector3<Wide> t = RowArray<Wide, float>{tile_.fractions_.data()}[g];
    const auto& [u, v, w] = tile_.groups_[g].spans;
    return {WideTaps(*u, t.x), WideTaps(*v, t.y), WideTaps(*w, t.z)};
  }

  /// Sums some groups of one cell, a line of four taps at a time, which fits in the registers.
  PLIANT_LANE void spread(std::span<const std::size_t> groups, const RowArray<Wide, float>& sums) const {
    alignas(64) std::array<float, kRun * 4 * 3 * kLanes> lanes;
    const RowArray<Wide, float> weights{lanes.data()};
    for (std::size_t g = 0; g < groups.size(); ++g) {
      const auto [u, v, w] = taps_of(groups[g]);
      PLIANT_UNROLL
      for (std::size_t k = 0; k < 4; ++k) weights.set(4 * g + k, {u.weights[k], v.weights[k], w.weights[k]});
    }
    for (std::size_t line = 0; line < 16; ++line) {
      std::array<Vector3<Wide>, 4> taps{zero3<Wide>(), zero3<Wide>(), zero3<Wide>(), zero3<Wide>()};
      for (std::size_t g = 0; g < groups.size(); ++g) {
        const Vector3<Wide> seed = (weights[4 * g + line / 4].z * weights[4 * g + line % 4].y) *
                                   RowArray<Wide, float>{tile_.values_.data()}[groups[g]];
        PLIANT_UNROLL
        for (std::size_t i = 0; i < 4; ++i) taps[i] = mul_add(weights[4 * g + i].x, seed, taps[i]);
      }
      PLIANT_UNROLL
      for (std::size_t i = 0; i < 4; ++i) sums.set(4 * line + i, taps[i]);
    }
  }

  /// Of the table's value times the seed, by how far into its spans each point is.
  [[nodiscard]] PLIANT_LANE Vector3<Wide> slopes_of(std::size_t g, const fast::Float4* table) const {
    const auto [u, v, w] = taps_of(g);
    const Vector3<Wide> seed = RowArray<Wide, float>{tile_.values_.data()}[g];
    Vector3<Wide> slopes = zero3<Wide>();
    PLIANT_UNROLL
    for (int k = 0; k < 4; ++k) {
      // Along u, along v, and the value.
      Vector3<Wide> plane = zero3<Wide>();
      PLIANT_UNROLL
      for (int j = 0; j < 4; ++j) {
        const fast::Float4* const row = table + tile_.groups_[g].offset + k * strides_.w + j * strides_.v;
        Wide value(0.0F);
        Wide slope(0.0F);
        PLIANT_UNROLL
        for (int i = 0; i < 4; ++i) {
          const Wide entry = dot(seed, Vector3<Wide>{Wide(row[i][0]), Wide(row[i][1]), Wide(row[i][2])});
          value = mul_add(u.weights[i], entry, value);
          slope = mul_add(u.slopes[i], entry, slope);
        }
        plane = {mul_add(v.weights[j], slope, plane.x), mul_add(v.slopes[j], value, plane.y),
                 mul_add(v.weights[j], value, plane.z)};
      }
      slopes = {mul_add(w.weights[k], plane.x, slopes.x), mul_add(w.weights[k], plane.y, slopes.y),
                mul_add(w.slopes[k], plane.z, slopes.z)};
    }
    return slopes;
  }

  CellGroups& tile_;
  const fast::LatticeJob& job_;
  Strides strides_;
  /// The groups that move, by their cells.
  std::vector<std::size_t> order_;
};

struct SpreadSeed {
  Strides strides;
  Vec3 seed;
  Vec3* entries;

  PLIANT_LANE void operator()(const Taps& u, const Taps& v, const Taps& w) const {
    for (int tap = 0; tap < 64; ++tap) {
      const int i = tap % 4;
      const int j = tap / 4 % 4;
      const int k = tap / 16;
      entries[u.offset + v.offset + w.offset + i + j * strides.v + k * strides.w] +=
          u.weights[i] * v.weights[j] * w.weights[k] * seed;
    }
  }
};

/// For what the groups cannot do: long Bézier axes, and the points of a lattice that is curved or reaches
/// outside.
std::size_t pull_one_by_one(const LatticeTile& tile, PointsIn cotangent, PointsOut by_points, Vec3* entries) {
  const fast::LatticeJob& job = *tile.job;
  const std::size_t size = job.grid.table_size;
  std::size_t invalid = 0;
  for (std::size_t i = tile.first; i < tile.end; ++i) {
    const Located point = locate(job, i, job.arrays.points[i]);
    const Gradients gradients = by_points ? gradients_of(job, point) : Gradients{};
    Vec3 sum;
    for (std::size_t f = 0; f < job.arrays.frames; ++f) {
      const Vec3 seed = cotangent[f * job.arrays.count + i];
      sum += by_points ? pull_point(job, point, gradients, job.tables + f * size, job.scales[f], seed) : seed;
      if (entries == nullptr || point.gain == 0) continue;
      const SpreadSeed spread{strides_of(job.grid), point.gain * seed, entries + f * size};
      for_each_block(job.grid, point.at, spread);
    }
    if (by_points) by_points.set(i, sum);
    invalid += point.standing == Standing::kInvalid || !is_finite(sum) ? 1 : 0;
  }
  return invalid;
}

std::size_t pull_tile(const LatticeTile& tile, const LatticePull& pull, Vec3* entries) {
  const fast::LatticeJob& job = *tile.job;
  const PointsOut by_points =
      GroupPull::has_plain_slopes(*pull.task.lattice) ? pull.by_points.from(tile.first) : PointsOut{};
  LatticeCounts counts;
  if (!job.grid.single_block || (!by_points && entries == nullptr) ||
      !CellGroups::of_thread().gather(job, tile, counts)) {
    return pull_one_by_one(tile, pull.cotangent, pull.by_points, entries);
  }
  GroupPull groups(CellGroups::of_thread(), job);
  for (std::size_t f = 0; f < job.arrays.frames; ++f) {
    const std::size_t first = f * job.grid.table_size;
    pull.cotangent.from(f * job.arrays.count + tile.first).visit([&](auto seeds) PLIANT_LAMBDA {
      counts.invalid += groups.load(seeds.data) ? 0 : 1;
      if (entries != nullptr) groups.add_entries(entries + first);
      if (!by_points) return;
      by_points.visit([&](auto sums) PLIANT_LAMBDA {
        groups.add_points(job.tables + first, job.scales[f].size, seeds.data, sums.data, f > 0);
      });
    });
  }
  if (pull.by_points && !by_points) pull_one_by_one(tile, pull.cotangent, pull.by_points, nullptr);
  return counts.invalid;
}
