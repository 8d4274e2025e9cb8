// The common case on the CPU: a tile's points are grouped by cell, and a group fills the SIMD lanes. Each
// control point is then one broadcast for the whole group, whatever the points' order.
// Included by lattice_tile.cpp once for each instruction set.

class CellGroups {
 public:
  static CellGroups& of_thread() {
    thread_local const auto groups = std::make_unique<CellGroups>();
    return *groups;
  }

  /// False, with nothing done, if some point or weight is not finite.
  bool gather(const fast::LatticeJob& job, const LatticeTile& tile, LatticeCounts& counts) {
    count_ = tile.end - tile.first;
    if (!find_parameters(job, tile.first)) return false;
    if (job.grid.rest != nullptr) {
      counts.failed = std::count(at_[0].begin(), at_[0].begin() + count_, kUnembedded);
    }
    for (std::size_t i = 0; i < count_; i += kLanes) find_spans(job.grid, i);

    // Group 0 takes the points that do not move.
    groups_.assign(1, {});
    open_.fill({});
    std::size_t unmoved = 0;
    for (std::size_t first = 0; first < count_; first += kLanes) {
      if (first + kLanes <= count_ && is_one_cell(first)) {
        const std::uint32_t slot = add_group(job.grid, cells_[first]);
        for (std::size_t a = 0; a < 3; ++a) Wide::load(&at_[a][first]).store(&fractions_[slot + a * kLanes]);
        hn::StoreU(hn::Iota(Integers(), static_cast<std::int32_t>(slot)), Integers(), &slots_[first]);
        continue;
      }
      for (std::size_t i = first, end = std::min(first + kLanes, count_); i < end; ++i) {
        slots_[i] = cells_[i] == kUnmoved ? 0 : add_point(job.grid, i);
        unmoved += cells_[i] == kUnmoved ? 1 : 0;
      }
    }
    for (std::size_t i = 0; job.arrays.weights != nullptr && i < count_; ++i) {
      gains_[i] *= job.arrays.weights[tile.first + i];
    }
    counts.outside = unmoved - counts.failed;
    return true;
  }

  template <class Number>
  void move(const fast::Grid& grid, const fast::Float4* table, const fast::TableScale& scale,
            Number* result) {
    constexpr std::size_t kLine = 64 / sizeof(Number);
    for (std::size_t g = 1; g < groups_.size(); ++g) {
      // The results' memory arrives while the arithmetic runs, in place of after it.
      for (std::size_t i = 3 * (g - 1) * kLanes; i < 3 * std::min(g * kLanes, count_); i += kLine) {
        __builtin_prefetch(result + i, 1, 2);
      }
      RowArray<Wide, float>{values_.data()}.set(
          g, evaluate(strides_of(grid), table, groups_[g], RowArray<Wide, float>{fractions_.data()}[g]));
    }
    std::size_t i = 0;
    for (const std::size_t count = count_; i + hn::Lanes(Doubles()) <= count; i += hn::Lanes(Doubles())) {
      store_moved(i, scale, result + 3 * i);
    }
    for (; i < count_; ++i) {
      const float* const value = values_.data() + slots_[i];
      const Vec3 motion = motion_of(scale, {value[0], value[kLanes], value[2 * kLanes]});
      Coordinates<Number>{result}.set(i, Vec3{rest_[0][i], rest_[1][i], rest_[2][i]} + gains_[i] * motion);
    }
  }

 private:
  friend class GroupPull;
  static constexpr std::size_t kLanes = Wide::kCount;
  /// In a lattice with more cells than this, some share a place in `open_`, which only leaves groups short.
  static constexpr std::size_t kOpenGroups = 2048;
  static constexpr std::int32_t kUnmoved = -1;
  /// At worst, each point is a group.
  static constexpr std::size_t kMostFloats = (LatticeTile::kPoints + 1) * 3 * kLanes;

  using Integers = hn::RebindToSigned<hn::CappedTag<float, 16>>;
  using Doubles = hn::CappedTag<double, 8>;
  template <class T>
  using PerPoint = std::array<T, LatticeTile::kPoints>;

  struct Group {
    std::array<const fast::Span*, 3> spans;
    int offset;
  };
  /// A cell's last group.
  struct Open {
    std::int32_t cell;
    std::uint32_t next_slot;
  };

  /// A vector of points from `i` on, with the arithmetic of `motion_of` in its order.
  template <class Number>
  PLIANT_LANE void store_moved(std::size_t i, const fast::TableScale& scale, Number* out) const {
    const Doubles wide;
    const hn::Rebind<float, Doubles> narrow;
    const auto slots = hn::LoadU(hn::Rebind<std::int32_t, Doubles>(), &slots_[i]);
    const auto gains = hn::LoadU(wide, &gains_[i]);
    // Most of a mesh's points lie in their group side by side.
    const bool in_order =
        hn::AllTrue(hn::Rebind<std::int32_t, Doubles>(),
                    hn::Eq(slots, hn::Iota(hn::Rebind<std::int32_t, Doubles>(), slots_[i])));
    const auto moved = [&](int a) HWY_ATTR {
      const float* const values = values_.data() + a * kLanes;
      const auto value = hn::PromoteTo(
          wide, in_order ? hn::LoadU(narrow, values + slots_[i]) : hn::GatherIndex(narrow, values, slots));
      const auto motion = hn::Add(hn::Set(wide, scale.mean[a]), hn::Mul(hn::Set(wide, scale.size), value));
      return hn::Add(hn::LoadU(wide, &rest_[a][i]), hn::Mul(gains, motion));
    };
    if constexpr (std::is_same_v<Number, double>) {
      hn::StoreInterleaved3(moved(0), moved(1), moved(2), wide, out);
    } else {
      hn::StoreInterleaved3(hn::DemoteTo(narrow, moved(0)), hn::DemoteTo(narrow, moved(1)),
                            hn::DemoteTo(narrow, moved(2)), narrow, out);
    }
  }

  [[nodiscard]] PLIANT_LANE bool is_one_cell(std::size_t first) const {
    const auto cells = hn::LoadU(Integers(), &cells_[first]);
    return cells_[first] != kUnmoved &&
           hn::AllTrue(Integers(), hn::Eq(cells, hn::Set(Integers(), cells_[first])));
  }

  /// Returns its first slot.
  PLIANT_LANE std::uint32_t add_group(const fast::Grid& grid, std::int32_t cell) {
    if (cell != last_cell_ || groups_.size() == 1) {
      last_cell_ = cell;
      last_group_.offset = 0;
      for (std::size_t a = 3; a-- > 0;) {
        const fast::Axis& axis = grid.axes[a];
        last_group_.spans[a] = grid.spans + axis.first_span - 1 + cell % (axis.span_count + 2);
        last_group_.offset += last_group_.spans[a]->first_tap * axis.stride;
        cell /= axis.span_count + 2;
      }
    }
    groups_.push_back(last_group_);
    return static_cast<std::uint32_t>((groups_.size() - 1) * 3 * kLanes);
  }

  PLIANT_LANE std::int32_t add_point(const fast::Grid& grid, std::size_t i) {
    Open& open = open_[static_cast<std::size_t>(cells_[i]) % kOpenGroups];
    if (open.cell != cells_[i] || open.next_slot % kLanes == 0) {
      open = {cells_[i], add_group(grid, cells_[i])};
    }
    const std::uint32_t slot = open.next_slot++;
    PLIANT_UNROLL
    for (std::size_t a = 0; a < 3; ++a) fractions_[slot + a * kLanes] = at_[a][i];
    return static_cast<std::int32_t>(slot);
  }

  /// Copies `count` points into an array of doubles for each axis.
  template <class Number>
  static void split(const Number* points, std::size_t count, std::array<PerPoint<double>, 3>& axes) {
    const hn::Rebind<Number, Doubles> tag;
    std::size_t i = 0;
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
      hn::Vec<decltype(tag)> x;
      hn::Vec<decltype(tag)> y;
      hn::Vec<decltype(tag)> z;
      hn::LoadInterleaved3(tag, points + 3 * i, x, y, z);
      const auto store = [&](auto values, double* to) HWY_ATTR {
        if constexpr (std::is_same_v<Number, double>) {
          hn::StoreU(values, Doubles(), to);
        } else {
          hn::StoreU(hn::PromoteTo(Doubles(), values), Doubles(), to);
        }
      };
      store(x, &axes[0][i]);
      store(y, &axes[1][i]);
      store(z, &axes[2][i]);
    }
    for (; i < count; ++i) {
      for (std::size_t a = 0; a < 3; ++a) axes[a][i] = points[3 * i + a];
    }
  }

  bool find_parameters(const fast::LatticeJob& job, std::size_t first) {
    const PointsIn points = job.arrays.points.from(first);
    points.wide != nullptr ? split(&points.wide->x, count_, rest_) : split(points.narrow, count_, rest_);
    if (job.grid.rest != nullptr) {
      for (std::size_t i = 0; i < count_; ++i) {
        for (int a = 0; a < 3; ++a) at_[a][i] = static_cast<float>(job.arrays.known[first + i][a]);
      }
    } else {
      map_points(job.to_local);
    }
    return all_finite(rest_[0].data(), count_) && all_finite(rest_[1].data(), count_) &&
           all_finite(rest_[2].data(), count_) &&
           (job.arrays.weights == nullptr || all_finite(job.arrays.weights + first, count_));
  }

  /// Sums in the order of `Affine`. The last vector may run over leftovers, whose results nobody reads.
  void map_points(const Affine& its_map) {
    const Affine map = its_map;
    const Doubles wide;
    const hn::Rebind<float, Doubles> narrow;
    for (std::size_t i = 0, count = count_; i < count; i += hn::Lanes(wide)) {
      const auto x = hn::LoadU(wide, &rest_[0][i]);
      const auto y = hn::LoadU(wide, &rest_[1][i]);
      const auto z = hn::LoadU(wide, &rest_[2][i]);
      const auto store = [&](const Vec3& row, int a) HWY_ATTR {
        const auto sum = hn::Add(hn::Add(hn::Mul(hn::Set(wide, row.x), x), hn::Mul(hn::Set(wide, row.y), y)),
                                 hn::Mul(hn::Set(wide, row.z), z));
        hn::StoreU(hn::DemoteTo(narrow, hn::Add(sum, hn::Set(wide, map.translation[a]))), narrow, &at_[a][i]);
      };
      store(map.linear.x, 0);
      store(map.linear.y, 1);
      store(map.linear.z, 2);
    }
  }

  static bool all_finite(const double* values, std::size_t count) {
    const Doubles tag;
    auto nan = hn::Zero(tag);
    std::size_t i = 0;
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
      nan = hn::Or(nan, hn::Sub(hn::LoadU(tag, values + i), hn::LoadU(tag, values + i)));
    }
    return hn::AllTrue(tag, hn::Eq(nan, hn::Zero(tag))) &&
           std::all_of(values + i, values + count, [](double x) { return std::isfinite(x); });
  }

  /// Finds a vector of points' cells and shares, and leaves in `at_` how far into their spans they are.
  PLIANT_LANE void find_spans(const fast::Grid& grid, std::size_t i) {
    // Below 2²⁴, so a float holds it.
    Wide cell(0.0F);
    Wide share(1.0F);
    PLIANT_UNROLL
    for (std::size_t a = 0; a < 3; ++a) {
      const fast::Axis& axis = grid.axes[a];
      const Wide u = Wide::load(&at_[a][i]);
      const Wide x = Wide(axis.rate) * smaller(larger(u, Wide(axis.lowest)), Wide(axis.highest));
      const Wide span =
          smaller(larger(Wide(hn::Floor(x.raw)), Wide(-1.0F)), Wide(static_cast<float>(axis.span_count)));
      (x - span).store(&at_[a][i]);
      cell = mul_add(cell, Wide(static_cast<float>(axis.span_count + 2)), span + Wide(1.0F));
      share = share * fade_along(axis, u).share;
    }
    hn::StoreU(hn::ConvertTo(Integers(), select(Wide(0.0F) < share, cell, Wide(float{kUnmoved})).raw),
               Integers(), &cells_[i]);
    const std::array shares = to_array(share);
    std::copy(shares.begin(), shares.end(), &gains_[i]);
  }

  PLIANT_LANE static Vector3<Wide> evaluate(Strides strides, const fast::Float4* table, const Group& group,
                                            const Vector3<Wide>& t) {
    const auto weights = [](const fast::Span& span, Wide fraction) HWY_ATTR {
      return std::array{weight_of(span, 0, fraction), weight_of(span, 1, fraction),
                        weight_of(span, 2, fraction), weight_of(span, 3, fraction)};
    };
    const std::array u = weights(*group.spans[0], t.x);
    const std::array v = weights(*group.spans[1], t.y);
    const std::array w = weights(*group.spans[2], t.z);
    Vector3<Wide> sum = zero3<Wide>();
    for (int k = 0; k < 4; ++k) {
      Vector3<Wide> plane = zero3<Wide>();
      PLIANT_UNROLL
      for (int j = 0; j < 4; ++j) {
        const fast::Float4* const row = table + group.offset + k * strides.w + j * strides.v;
        Vector3<Wide> line = u[0] * Vector3<Wide>{Wide(row[0][0]), Wide(row[0][1]), Wide(row[0][2])};
        PLIANT_UNROLL
        for (int i = 1; i < 4; ++i) {
          line = mul_add(u[i], {Wide(row[i][0]), Wide(row[i][1]), Wide(row[i][2])}, line);
        }
        plane = mul_add(v[j], line, plane);
      }
      sum = mul_add(w[k], plane, sum);
    }
    return sum;
  }

  std::size_t count_ = 0;
  std::array<PerPoint<double>, 3> rest_{};
  std::array<PerPoint<float>, 3> at_{};
  PerPoint<std::int32_t> cells_{};
  PerPoint<double> gains_{};
  /// Where each point's x lies in `fractions_` and `values_`, which are groups × 3 × lanes. Unused lanes hold
  /// leftovers, whose results nobody reads.
  PerPoint<std::int32_t> slots_{};
  std::array<Open, kOpenGroups> open_{};
  std::vector<Group> groups_;
  std::int32_t last_cell_ = 0;
  Group last_group_{};
  alignas(64) std::array<float, kMostFloats> fractions_{};
  alignas(64) std::array<float, kMostFloats> values_{};
};
