// Triangular solves over panels, for three axes of every lane at once.
// Included by simd.cpp once for each instruction set.

/// Where the value that couples pivots i > j lies in a panel's values.
template <Index kWidth>
constexpr Index triangle_entry(Index i, Index j) {
  return kWidth + i * (i - 1) / 2 + j;
}

/// Uᵀ·y = b, for one panel: finishes its pivots and takes them out of the later rows.
template <class R, Index kWidth>
PLIANT_LANE void forward_panel(const PanelFactor::Panel& panel, const Index* rows, const float* values,
                               const RowArray<R, float>& x) {
  std::array<Vector3<R>, kWidth> pivots;
#pragma GCC unroll 4
  for (Index i = 0; i < kWidth; ++i) {
    pivots[i] = x[panel.first + i];
#pragma GCC unroll 4
    for (Index j = 0; j < i; ++j) {
      pivots[i] = neg_mul_add(R(values[triangle_entry<kWidth>(i, j)]), pivots[j], pivots[i]);
    }
    x.set(panel.first + i, R(values[i]) * pivots[i]);
  }
  values += triangle_entry<kWidth>(kWidth, 0);
  for (const Index* end = rows + panel.row_count; rows != end; ++rows, values += kWidth) {
    const Index row = *rows;
    Vector3<R> sum = x[row];
#pragma GCC unroll 4
    for (Index j = 0; j < kWidth; ++j) sum = neg_mul_add(R(values[j]), pivots[j], sum);
    x.set(row, sum);
  }
}

/// U·x = D⁻¹·y, for one panel: gathers the later rows into its pivots.
template <class R, Index kWidth>
PLIANT_LANE void backward_panel(const PanelFactor::Panel& panel, const Index* rows, const float* values,
                                const RowArray<R, float>& x) {
  std::array<Vector3<R>, kWidth> pivots;
#pragma GCC unroll 4
  for (Index i = 0; i < kWidth; ++i) pivots[i] = x[panel.first + i];
  // From the last row to the first: the nearest were solved most recently, and the factor is read in
  // one falling sweep.
  const float* row_values =
      values + triangle_entry<kWidth>(kWidth, 0) + std::size_t{panel.row_count} * kWidth;
  for (const Index* row = rows + panel.row_count; row != rows;) {
    const Vector3<R> later = x[*--row];
    row_values -= kWidth;
#pragma GCC unroll 4
    for (Index j = 0; j < kWidth; ++j) pivots[j] = neg_mul_add(R(row_values[j]), later, pivots[j]);
  }
#pragma GCC unroll 4
  for (Index done = 0; done < kWidth; ++done) {
    const Index i = kWidth - 1 - done;
    x.set(panel.first + i, pivots[i]);
#pragma GCC unroll 4
    for (Index j = 0; j < i; ++j) {
      pivots[j] = neg_mul_add(R(values[triangle_entry<kWidth>(i, j)]), pivots[i], pivots[j]);
    }
  }
}

template <class R, bool kForward, Index kWidth = PanelFactor::kMaxWidth>
PLIANT_LANE void solve_panel(const PanelFactor::Panel& panel, const Index* rows, const float* values,
                             const RowArray<R, float>& x) {
  if constexpr (kWidth > 1) {
    if (panel.width < kWidth) return solve_panel<R, kForward, kWidth - 1>(panel, rows, values, x);
  }
  if constexpr (kForward) {
    forward_panel<R, kWidth>(panel, rows + panel.first_row, values + panel.first_value, x);
  } else {
    backward_panel<R, kWidth>(panel, rows + panel.first_row, values + panel.first_value, x);
  }
}

template <class R>
void substitute_panels(const PanelFactor& factor, const RowArray<R, float> x) {
  const std::span panels(factor.panels);
  const Index* rows = factor.rows.data();
  const float* values = factor.values.data();
  for (const PanelFactor::Panel panel : panels) solve_panel<R, true>(panel, rows, values, x);
  for (std::size_t p = panels.size(); p-- > 0;) {
    solve_panel<R, false>(PanelFactor::Panel(panels[p]), rows, values, x);
  }
}
