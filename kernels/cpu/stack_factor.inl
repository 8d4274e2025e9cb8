// Factors one group of a stack, with a matrix in each lane. Included by stack.cpp once for each instruction
// set.

inline constexpr Index kPanel = FactorPanel::kMaxWidth;

/// Calls `work` with a count from 1 to `kMost` as a constant.
template <Index kMost = kPanel, class Work>
PLIANT_LANE void with_count(Index count, const Work& work) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_count<kMost - 1>(count, work);
  }
  work(std::integral_constant<Index, kMost>());
}

/// What one panel takes from another.
struct Update {
  /// Three rows of four sums, three operands and a factor fill AVX2's sixteen registers.
  static constexpr Index kRows = 3;
  static constexpr Index kColumns = 4;

  /// The source's width, and the target's columns that it has.
  Index depth = 0;
  std::array<Index, kPanel> columns{};
  /// For each of those, that row of the source times D.
  std::array<std::array<Pack, kPanel>, kPanel> scaled;

  template <Index kFrom, Index kTo>
  PLIANT_LANE void subtract(const std::array<const Pack*, kRows>& from,
                            const std::array<Pack*, kRows>& to) const {
    constexpr Index kCount = std::min(kColumns, kTo - kFrom);
    std::array<Wide, std::size_t{kRows} * kCount> sums;
    PLIANT_UNROLL
    for (Index s = 0; s < sums.size(); ++s) sums[s] = spread(to[s % kRows][columns[kFrom + s / kRows]]);
    for (Index k = 0; k < depth; ++k) {
      PLIANT_UNROLL
      for (Index s = 0; s < sums.size(); ++s) {
        sums[s] = hn::NegMulAdd(spread(from[s % kRows][k]), spread(scaled[kFrom + s / kRows][k]), sums[s]);
      }
    }
    PLIANT_UNROLL
    for (Index s = 0; s < sums.size(); ++s) keep(sums[s], to[s % kRows][columns[kFrom + s / kRows]]);
    if constexpr (kFrom + kCount < kTo) subtract<kFrom + kCount, kTo>(from, to);
  }
};

class GroupFactorizer {
 public:
  /// Lanes past the inputs' rows repeat the last.
  GroupFactorizer(const StackTables& tables, ConstColumnView inputs, Pack* values)
      : tables_(tables), inputs_(inputs), values_(values), where_(tables.shape.size()) {}

  /// The panels that reach it have to be done.
  void factor(Index p) {
    const FactorPanel& panel = tables_.shape.panels[p];
    Pack* const below = values_ + panel.first_value + FactorPanel::place(panel.width, panel.width, 0);
    const std::span<const Index> rows = tables_.shape.rows_of(panel);
    for (Index i = 0; i < panel.width; ++i) {
      std::fill_n(where_[panel.first + i] = top_[i].data(), panel.width, Pack{});
    }
    for (std::size_t r = 0; r < rows.size(); ++r) where_[rows[r]] = below + r * panel.width;
    std::fill_n(below, rows.size() * panel.width, Pack{});
    visit(inputs_, [&](const auto* numbers) PLIANT_LAMBDA { this->assemble(panel, numbers); });
    for (Index s = tables_.sources.offsets[p]; s < tables_.sources.offsets[p + 1]; ++s) {
      take(tables_.sources.all[s]);
    }
    eliminate_pivots(panel);
    with_count(panel.width, [&](auto width) PLIANT_LAMBDA {
      divide_rows<width>(values_ + panel.first_value, panel.row_count);
    });
  }

  [[nodiscard]] bool doubts(std::size_t lane) const { return doubts_[lane] != 0; }

 private:
  PLIANT_LANE void require(hn::Mask<Doubles> sound) {
    keep(hn::IfThenElse(sound, spread(doubts_), spread(1.0)), doubts_);
  }

  template <class Number>
  void assemble(const FactorPanel& panel, const Number* numbers) {
    const SparseMatrix& pattern = tables_.pattern;
    const SparseMatrix& assembly = tables_.assembly;
    std::array<const Number*, kWide> matrices{};
    for (std::size_t l = 0; l < kWide; ++l) {
      matrices[l] = numbers + std::min(l, inputs_.rows - 1) * inputs_.columns;
    }
    for (Index j = 0, column = panel.first; j < panel.width; ++j, ++column) {
      Wide most = spread(0.0);
      for (Index e = pattern.offsets[column]; e < pattern.offsets[column + 1]; ++e) {
        Wide value = spread(0.0);
        Wide skew = value;
        for (Index k = assembly.offsets[e]; k < assembly.offsets[e + 1]; ++k) {
          const Wide input = across(Doubles(), matrices.data(), assembly.columns[k]);
          value = hn::MulAdd(spread(assembly.values[k]), input, value);
          skew = hn::MulAdd(spread(double{tables_.skews[k]}), input, skew);
        }
        keep(value, where_[pattern.columns[e]][j]);
        most = hn::Max(most, hn::Abs(skew));
      }
      diagonal_[j] = top_[j][j];
      require(hn::Le(most, hn::Mul(spread(kFloatAsymmetry), spread(diagonal_[j]))));
    }
  }

  void take(const PanelSources::Source& source) {
    const FactorPanel& panel = tables_.shape.panels[source.panel];
    const Index depth = update_.depth = panel.width;
    const Pack* const inverse = values_ + panel.first_value;
    const Pack* const first =
        inverse + FactorPanel::place(depth, depth, 0) + std::size_t{source.first} * depth;
    const std::span<const Index> rows = tables_.shape.rows_of(panel).subspan(source.first);
    Index count = 0;
    for (Index bits = source.pivots; bits != 0; bits &= bits - 1) {
      update_.columns[count++] = std::countr_zero(bits);
    }
    with_count(count, [&](auto columns) PLIANT_LAMBDA {
      constexpr Index kCount = columns;
      for (Index k = 0; k < depth; ++k) {
        const Wide pivot = hn::Div(spread(1.0), spread(inverse[k]));
        PLIANT_UNROLL
        for (Index c = 0; c < kCount; ++c) {
          keep(hn::Mul(pivot, spread(first[c * depth + k])), update_.scaled[c][k]);
        }
      }
      for (std::size_t r = 0; r < rows.size(); r += Update::kRows) {
        std::array<const Pack*, Update::kRows> from{};
        std::array<Pack*, Update::kRows> to{};
        // The last row may stand in several times, as it is read before any is written.
        PLIANT_UNROLL
        for (Index i = 0; i < Update::kRows; ++i) {
          const std::size_t row = std::min(r + i, rows.size() - 1);
          from[i] = first + row * depth;
          to[i] = where_[rows[row]];
        }
        update_.subtract<0, kCount>(from, to);
      }
    });
  }

  void eliminate_pivots(const FactorPanel& panel) {
    Pack* const own = values_ + panel.first_value;
    for (Index j = 0; j < panel.width; ++j) {
      require(hn::Gt(spread(top_[j][j]), hn::Mul(spread(tables_.least_pivot), spread(diagonal_[j]))));
      const Wide inverse = hn::Div(spread(1.0), spread(top_[j][j]));
      keep(inverse, own[j]);
      for (Index i = j + 1; i < panel.width; ++i) {
        const Wide entry = hn::Mul(inverse, spread(top_[i][j]));
        keep(entry, own[FactorPanel::place(panel.width, i, j)]);
        for (Index m = j + 1; m <= i; ++m) {
          keep(hn::NegMulAdd(entry, spread(top_[m][j]), spread(top_[i][m])), top_[i][m]);
        }
      }
    }
  }

  template <Index kWidth>
  PLIANT_LANE static void divide_rows(Pack* own, Index count) {
    Pack* row = own + FactorPanel::place(kWidth, kWidth, 0);
    for (Index r = 0; r < count; ++r, row += kWidth) {
      std::array<Wide, kWidth> left;
      PLIANT_UNROLL
      for (Index j = 0; j < kWidth; ++j) {
        left[j] = spread(row[j]);
        PLIANT_UNROLL
        for (Index k = 0; k < j; ++k) {
          left[j] = hn::NegMulAdd(left[k], spread(own[FactorPanel::place(kWidth, j, k)]), left[j]);
        }
        keep(hn::Mul(left[j], spread(own[j])), row[j]);
      }
    }
  }

  Update update_;
  /// The panel's own pivots, as a square; and their entries in the matrix.
  std::array<std::array<Pack, kPanel>, kPanel> top_{};
  std::array<Pack, kPanel> diagonal_{};
  Pack doubts_{};
  const StackTables& tables_;
  ConstColumnView inputs_;
  Pack* values_;
  /// Each row of the panel that is being factored.
  std::vector<Pack*> where_;
};
