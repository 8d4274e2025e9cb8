// Triangular solves over a factor's panels. `Rows` gives and sets a row: three axes of every lane, or of a
// single frame. Its `kPivots` of them fit in registers. A `Value` is one number for all the lanes, or one for
// each. Included once for each instruction set.

/// A sweep asks for the factor's values this far ahead, as a single frame would wait for them.
template <class Value>
inline constexpr std::ptrdiff_t kValuesAhead = 2048 / sizeof(Value);

/// Takes pivots `kFrom` to `kTo` of a panel out of some of its later rows.
template <Index kWidth, Index kFrom = 0, class Rows, class Value>
PLIANT_LANE void forward_rows(Index first, const Index* rows, const Index* end, const Value* values,
                              const Rows& x) {
  constexpr Index kTo = std::min(kWidth, kFrom + Rows::kPivots);
  std::array<typename Rows::Row, kTo - kFrom> pivots;
  PLIANT_UNROLL
  for (Index j = kFrom; j < kTo; ++j) pivots[j - kFrom] = x[first + j];
  const Value* own = values;
  for (const Index* row = rows; row != end; ++row, own += kWidth) {
    __builtin_prefetch(own + kValuesAhead<Value>);
    const Index at = *row;
    typename Rows::Row sum = x[at];
    PLIANT_UNROLL
    for (Index j = kFrom; j < kTo; ++j) sum = Rows::less(sum, own[j], pivots[j - kFrom]);
    x.set(at, sum);
  }
  if constexpr (kTo < kWidth) forward_rows<kWidth, kTo>(first, rows, end, values, x);
}

/// L·y = b, among a panel's own pivots.
template <Index kWidth, class Rows, class Value>
PLIANT_LANE void forward_pivots(Index first, const Value* values, const Rows& x) {
  std::array<typename Rows::Row, kWidth> pivots;
  PLIANT_UNROLL
  for (Index i = 0; i < kWidth; ++i) {
    pivots[i] = x[first + i];
    PLIANT_UNROLL
    for (Index j = 0; j < i; ++j) {
      pivots[i] = Rows::less(pivots[i], values[FactorPanel::place(kWidth, i, j)], pivots[j]);
    }
    if (i > 0) x.set(first + i, pivots[i]);
  }
}

/// Lᵀ·x = D⁻¹·y, for the pivots below `kTo`. It goes from the last row to the first: the nearest were solved
/// most recently, and the factor is read in one falling sweep.
template <Index kWidth, Index kTo = kWidth, class Rows, class Value>
PLIANT_LANE void backward_pivots(const FactorPanel& panel, const Index* rows, const Value* values,
                                 const Rows& x) {
  constexpr Index kFrom = kTo - std::min(kTo, Rows::kPivots);
  std::array<typename Rows::Row, kTo - kFrom> pivots;
  PLIANT_UNROLL
  for (Index j = kFrom; j < kTo; ++j) pivots[j - kFrom] = Rows::times(values[j], x[panel.first + j]);
  const Value* own = values + FactorPanel::place(kWidth, kWidth, 0) + std::size_t{panel.row_count} * kWidth;
  for (const Index* row = rows + panel.row_count; row != rows;) {
    const typename Rows::Row later = x[*--row];
    own -= kWidth;
    __builtin_prefetch(own - kValuesAhead<Value>);
    PLIANT_UNROLL
    for (Index j = kFrom; j < kTo; ++j) pivots[j - kFrom] = Rows::less(pivots[j - kFrom], own[j], later);
  }
  PLIANT_UNROLL
  for (Index done = 0; done < kWidth - kFrom; ++done) {
    const Index i = kWidth - 1 - done;
    const typename Rows::Row solved = i < kTo ? pivots[i - kFrom] : x[panel.first + i];
    if (i < kTo) x.set(panel.first + i, solved);
    PLIANT_UNROLL
    for (Index j = kFrom; j < kTo; ++j) {
      if (j >= i) continue;
      pivots[j - kFrom] = Rows::less(pivots[j - kFrom], values[FactorPanel::place(kWidth, i, j)], solved);
    }
  }
  if constexpr (kFrom > 0) backward_pivots<kWidth, kFrom>(panel, rows, values, x);
}

enum class Sweep { kForward, kRowsOnly, kBackward };

/// A forward sweep takes the panel's rows from `first` to `end`.
template <Sweep kSweep, Index kWidth = FactorPanel::kMaxWidth, class Rows, class Value>
PLIANT_LANE void sweep_panel(const FactorPanel panel, const Index* rows, const Value* values, Index first,
                             Index end, const Rows& x) {
  if constexpr (kWidth > 1) {
    if (panel.width < kWidth) return sweep_panel<kSweep, kWidth - 1>(panel, rows, values, first, end, x);
  }
  rows += panel.first_row;
  values += panel.first_value;
  if constexpr (kSweep == Sweep::kBackward) {
    backward_pivots<kWidth>(panel, rows, values, x);
  } else {
    if constexpr (kSweep == Sweep::kForward) forward_pivots<kWidth>(panel.first, values, x);
    forward_rows<kWidth>(panel.first, rows + first, rows + end,
                         values + FactorPanel::place(kWidth, kWidth, 0) + std::size_t{first} * kWidth, x);
  }
}

/// `rows_of(p)` is the number of that panel's rows to write to.
template <class Rows, class Value, class Count>
void sweep_forward(const FactorShape& factor, const Value* values, std::size_t first, std::size_t end,
                   const Count rows_of, const Rows x) {
  const FactorPanel* const panels = factor.panels.data();
  const Index* const rows = factor.rows.data();
  for (std::size_t p = first; p < end; ++p) {
    sweep_panel<Sweep::kForward>(panels[p], rows, values, 0, rows_of(p), x);
  }
}

template <class Rows, class Value>
void sweep_backward(const FactorShape& factor, const Value* values, std::size_t first, std::size_t end,
                    const Rows x) {
  const FactorPanel* const panels = factor.panels.data();
  const Index* const rows = factor.rows.data();
  for (std::size_t p = end; p-- > first;) sweep_panel<Sweep::kBackward>(panels[p], rows, values, 0, 0, x);
}
