// One point in a lattice: its place, its motion and its normal. Included as vector_math.inl is, after it.
//
// The includer also supplies `Row`, four neighbours along u: Row::load, float · Row, mul_add(float, Row,
// Row), sum_row(weights, row), and Row::kIsVector. On the CPU a row is one 64-byte vector.

/// Four neighbouring taps along one axis, and their derivatives by its parameter.
struct Taps {
  fast::Float4 weights;
  fast::Float4 slopes;
  /// Into a table.
  int offset;
};

PLIANT_LANE float power(float base, int exponent) {
  float result = 1;
  PLIANT_NO_UNROLL
  for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1.0F;
  return result;
}

PLIANT_LANE Taps bernstein_taps(const fast::Grid& grid, const fast::Axis& axis, float u, int block) {
  const float unclamped = clamped(u, axis.lowest, axis.highest) * axis.rate;
  const float t = clamped(unclamped, 0, 1);
  const float s = 1 - t;
  const fast::Float4 binomials = grid.spans[axis.first_span + block].powers[0];
  Taps taps{{}, {}, 4 * block * axis.stride};
  PLIANT_UNROLL
  for (int k = 0; k < 4; ++k) {
    const int i = 4 * block + k;
    const int rest = axis.degree - i;
    const float rising = power(t, i - 1);
    const float falling = power(s, rest - 1);
    const float up = i > 0 ? rising * t : 1;
    const float down = rest > 0 ? falling * s : 1;
    const float slope =
        binomials[k] * (static_cast<float>(i) * rising * down - static_cast<float>(rest) * up * falling);
    taps.weights[k] = mul_add(unclamped - t, slope, binomials[k] * up * down);
    taps.slopes[k] = u < axis.lowest || u >= axis.highest ? 0 : axis.rate * slope;
  }
  return taps;
}

template <class R>
PLIANT_LANE R weight_of(const fast::Span& span, int tap, R t) {
  const auto& [c0, c1, c2, c3] = span.powers;
  return mul_add(mul_add(mul_add(R(c3[tap]), t, R(c2[tap])), t, R(c1[tap])), t, R(c0[tap]));
}

PLIANT_LANE Taps cubic_taps(const fast::Grid& grid, const fast::Axis& axis, float u) {
  const float x = clamped(u, axis.lowest, axis.highest) * axis.rate;
  const int index = x < 0 ? -1 : static_cast<int>(smaller(x, static_cast<float>(axis.span_count)));
  const float t = x - static_cast<float>(index);
  const float rate = u < axis.lowest || u >= axis.highest ? 0 : axis.rate;
  const fast::Span span = grid.spans[axis.first_span + index];
  const auto& [c0, c1, c2, c3] = span.powers;
  Taps taps{{}, {}, span.first_tap * axis.stride};
  PLIANT_UNROLL
  for (int k = 0; k < 4; ++k) {
    taps.weights[k] = weight_of(span, k, t);
    taps.slopes[k] = rate * mul_add(mul_add(3 * c3[k], t, 2 * c2[k]), t, c1[k]);
  }
  return taps;
}

PLIANT_LANE Taps taps_at(const fast::Grid& grid, const fast::Axis& axis, float u, int block) {
  return axis.degree > 0 ? bernstein_taps(grid, axis, u, block) : cubic_taps(grid, axis, u);
}

struct Strides {
  int v;
  int w;
};

PLIANT_LANE Strides strides_of(const fast::Grid& grid) { return {grid.axes[1].stride, grid.axes[2].stride}; }

PLIANT_LANE Row sum_column(const fast::Float4& weights, const fast::Float4* first, int stride) {
  Row sum = weights[0] * Row::load(first);
  PLIANT_UNROLL
  for (int j = 1; j < 4; ++j) sum = mul_add(weights[j], Row::load(first + j * stride), sum);
  return sum;
}

/// Calls `visit(u, v, w)` with the taps of each block.
template <class Visit>
PLIANT_LANE void for_each_block(const fast::Grid& grid, const Point& at, Visit& visit) {
  PLIANT_NO_UNROLL
  for (int k = 0; k < grid.axes[2].blocks; ++k) {
    const Taps w = taps_at(grid, grid.axes[2], at.z, k);
    PLIANT_NO_UNROLL
    for (int j = 0; j < grid.axes[1].blocks; ++j) {
      const Taps v = taps_at(grid, grid.axes[1], at.y, j);
      PLIANT_NO_UNROLL
      for (int i = 0; i < grid.axes[0].blocks; ++i) visit(taps_at(grid, grid.axes[0], at.x, i), v, w);
    }
  }
}

/// The same in few registers. One loop finds the taps of all three axes in turn, which leaves a compiler
/// nothing to hoist out of the loops around it and keep.
template <class Visit>
PLIANT_LANE void for_each_block_afresh(const fast::Grid& grid, Point at, Visit& visit) {
  Vector3<int> block{0, 0, 0};
  for (bool past_end = false; !past_end;) {
    Taps u{};
    Taps v{};
    Taps w{};
    past_end = true;
    PLIANT_NO_UNROLL
    for (const fast::Axis& axis : grid.axes) {
      u = v;
      v = w;
      w = taps_at(grid, axis, at.x, block.x);
      // The blocks are counted like digits, with a carry.
      const int next = block.x + (past_end ? 1 : 0);
      past_end = next == axis.blocks;
      block = {block.y, block.z, past_end ? 0 : next};
      at = {at.y, at.z, at.x};
    }
    visit(u, v, w);
  }
}

PLIANT_LANE fast::Float4 turned(const fast::Float4& q) { return {{q[1], q[2], q[3], q[0]}}; }

PLIANT_LANE Taps turned(const Taps& taps) { return {turned(taps.weights), turned(taps.slopes), 0}; }

/// A table's value and, if `kSlopes`, its derivatives by the parameters.
template <bool kSlopes>
struct Sample {
  PLIANT_LANE Sample(const fast::Grid& grid, const fast::Float4* entries, const Point& at)
      : table(entries), strides(strides_of(grid)) {
    if constexpr (Row::kIsVector) {
      for_each_block(grid, at, *this);
    } else {
      for_each_block_afresh(grid, at, *this);
    }
  }

  PLIANT_LANE void operator()(const Taps& u, const Taps& v, const Taps& w) {
    if constexpr (Row::kIsVector) {
      add_rows(u, v, w);
    } else {
      add_points(u, v, w);
    }
  }

  /// Sums along u first. That is no more arithmetic on a GPU, where a row takes twelve registers and a point
  /// three. The loops turn their weights, as unrolled ones would load many rows at once.
  PLIANT_LANE void add_points(const Taps& u, Taps v, Taps w) {
    const fast::Float4* first = table + u.offset + v.offset + w.offset;
    PLIANT_NO_UNROLL
    for (int k = 0; k < 4; ++k, first += strides.w) {
      Point layer{};
      Point layer_du{};
      Point layer_dv{};
      PLIANT_NO_UNROLL
      for (int j = 0; j < 4; ++j, v = turned(v)) {
        const Row row = Row::load(first + j * strides.v);
        const Point point = sum_row(u.weights, row);
        layer = mul_add(v.weights[0], point, layer);
        if constexpr (kSlopes) {
          layer_du = mul_add(v.weights[0], sum_row(u.slopes, row), layer_du);
          layer_dv = mul_add(v.slopes[0], point, layer_dv);
        }
      }
      value = mul_add(w.weights[0], layer, value);
      if constexpr (kSlopes) {
        du = mul_add(w.weights[0], layer_du, du);
        dv = mul_add(w.weights[0], layer_dv, dv);
        dw = mul_add(w.slopes[0], layer, dw);
      }
      w = turned(w);
    }
  }

  /// Sums along u last, as that is across a vector's lanes.
  PLIANT_LANE void add_rows(const Taps& u, const Taps& v, const Taps& w) {
    Row row = 0.0F * Row::load(table);
    Row row_dv = row;
    Row row_dw = row;
    Taps left = w;
    const fast::Float4* first = table + u.offset + v.offset + w.offset;
    PLIANT_NO_UNROLL
    for (int k = 0; k < 4; ++k, first += strides.w) {
      const Row column = sum_column(v.weights, first, strides.v);
      row = mul_add(left.weights[0], column, row);
      if constexpr (kSlopes) {
        row_dv = mul_add(left.weights[0], sum_column(v.slopes, first, strides.v), row_dv);
        row_dw = mul_add(left.slopes[0], column, row_dw);
      }
      left = turned(left);
    }
    value = value + sum_row(u.weights, row);
    if constexpr (kSlopes) {
      du = du + sum_row(u.slopes, row);
      dv = dv + sum_row(u.weights, row_dv);
      dw = dw + sum_row(u.weights, row_dw);
    }
  }

  [[nodiscard]] PLIANT_LANE Mat3 jacobian() const {
    return transpose({to_wide(du), to_wide(dv), to_wide(dw)});
  }

  const fast::Float4* table;
  Strides strides;
  Point value{};
  Point du{};
  Point dv{};
  Point dw{};
};

/// How far the parameter lies outside; negative inside.
template <class R>
PLIANT_LANE R excess(const fast::Axis& axis, R u) {
  return larger(R(0.0F) - u, u - R(axis.last));
}

PLIANT_LANE bool is_inside(const fast::Grid& grid, const Point& at) {
  const auto& [u, v, w] = grid.axes;
  return larger(larger(excess(u, at.x) - u.slack, excess(v, at.y) - v.slack), excess(w, at.z) - w.slack) <= 0;
}

template <class R>
struct Fade {
  R share;
  R slope;
};

template <class R>
PLIANT_LANE Fade<R> fade_along(const fast::Axis& axis, R u) {
  const R zero(0.0F);
  const R one(1.0F);
  const R per_unit(1 / larger(axis.margin, 1e-30F));
  const R outside = excess(axis, u);
  const R t = select(R(axis.slack) < outside, smaller(per_unit * outside, one), zero);
  return {(one - t) * (one - t) * mul_add(R(2.0F), t, one),
          select(u < zero, R(6.0F), R(-6.0F)) * t * (one - t) * per_unit};
}

/// The share of the motion that a point gets.
PLIANT_LANE float reach(const fast::Grid& grid, const Point& at) {
  return fade_along(grid.axes[0], at.x).share * fade_along(grid.axes[1], at.y).share *
         fade_along(grid.axes[2], at.z).share;
}

/// Takes a step along one axis. False once that has left the lattice well behind.
PLIANT_LANE bool advance(const fast::Axis& axis, float step, float& u) {
  u += step;
  if (axis.closed) u += u < 0 ? axis.last : u >= axis.last ? -axis.last : 0;
  return excess(axis, u) <= axis.margin + 1;
}

PLIANT_LANE bool newton(const fast::Grid& grid, const fast::Float4* rest, const Point& target, Point& at) {
  PLIANT_NO_UNROLL
  for (int step = 0; step < kNewtonSteps; ++step) {
    const Sample<true> here(grid, rest, at);
    const Point miss = target - here.value;
    // In double, as the normal equations square the Jacobian's condition.
    const Mat3 slopes = here.jacobian();
    const Point move =
        to_point(inverse(transpose(slopes) * slopes + kNewtonDamping * dot(miss, miss) * Mat3{}) *
                 (transpose(slopes) * to_wide(miss)));
    const float length = dot(move, move);
    const bool arrived = dot(miss, miss) < 1e-12F;
    // A last step polishes the place, except on a collapsed edge, where it would lead anywhere.
    if (arrived && !(length < 1e-3F)) return true;
    if (!(length < 1e30F)) return false;
    const bool near = advance(grid.axes[0], move.x, at.x) && advance(grid.axes[1], move.y, at.y) &&
                      advance(grid.axes[2], move.z, at.z);
    if (arrived || !near) return arrived;
  }
  return false;
}

/// A point's parameters in a curved lattice: the place that it reaches most, from any cell that may hold it.
PLIANT_LANE Point embed(const fast::Grid& grid, const fast::Float4* rest, const Point& target) {
  Point best{kUnreached, kUnreached, kUnreached};
  const LatticeBins& bins = grid.bins;
  const Point bin{(target.x - bins.low[0]) * bins.per_unit[0], (target.y - bins.low[1]) * bins.per_unit[1],
                  (target.z - bins.low[2]) * bins.per_unit[2]};
  if (!(bin.x >= 0 && bin.y >= 0 && bin.z >= 0 && bin.x < static_cast<float>(bins.size[0]) &&
        bin.y < static_cast<float>(bins.size[1]) && bin.z < static_cast<float>(bins.size[2]))) {
    return best;
  }
  const int b = (static_cast<int>(bin.z) * bins.size[1] + static_cast<int>(bin.y)) * bins.size[0] +
                static_cast<int>(bin.x);
  float most = 0;
  for (Index next = grid.bin_offsets[b], end = grid.bin_offsets[b + 1];;) {
    // The search is a loop of its own, so that a warp's threads start Newton's method together.
    for (; next < end; ++next) {
      const auto& [low, high, middle] = grid.cells[grid.bin_cells[next]];
      if (target.x >= low[0] && target.y >= low[1] && target.z >= low[2] && target.x <= high[0] &&
          target.y <= high[1] && target.z <= high[2]) {
        break;
      }
    }
    if (next == end) return best;
    Point at = splat<float>(grid.cells[grid.bin_cells[next++]].middle);
    const bool converged = newton(grid, rest, target, at);
    if (converged && is_inside(grid, at)) return at;
    if (converged && reach(grid, at) > most) {
      best = at;
      most = reach(grid, at);
    } else if (!converged && most == 0 && is_inside(grid, at)) {
      best.x = kUnembedded;
    }
  }
}

enum class Standing { kReached, kOutside, kFailed, kInvalid };

/// What stays the same for a point in all of a job's frames.
struct Located {
  Point at;
  /// The share of the motion that it gets, with its weight.
  double gain;
  Standing standing;
};

PLIANT_LANE Located locate(const fast::LatticeJob& job, std::size_t i, const Vec3& point) {
  const LatticeArrays& arrays = job.arrays;
  const Vec3 local = job.to_local(point);
  const double weight = arrays.weights != nullptr ? arrays.weights[i] : 1;
  const Vec3 normal = arrays.normals ? arrays.normals[i] : Vec3{};
  // A NaN or an infinity anywhere makes this a NaN.
  if (0 * (local.x + local.y + local.z + weight + normal.x + normal.y + normal.z) != 0) {
    return {{}, 0, Standing::kInvalid};
  }
  const bool curved = job.grid.rest != nullptr;
  const Point at = to_point(curved ? arrays.known[i] : local);
  const float share = reach(job.grid, at);
  if (share > 0) return {at, weight * share, Standing::kReached};
  return {{}, 0, curved && at.x == kUnembedded ? Standing::kFailed : Standing::kOutside};
}

PLIANT_LANE Vec3 motion_of(const fast::TableScale& scale, const Point& value) {
  return scale.mean + scale.size * to_wide(value);
}

/// The derivatives, by position, of a point's parameters and of its gain.
struct Gradients {
  Mat3 parameters;
  Vec3 gain;
};

PLIANT_LANE Gradients gradients_of(const fast::LatticeJob& job, const Located& point) {
  if (point.gain == 0) return {};
  const fast::Grid& grid = job.grid;
  Mat3 parameters = job.to_local.linear;
  if (grid.rest != nullptr) {
    parameters = inverse(Sample<true>(grid, grid.rest, point.at).jacobian()) * parameters;
  }
  const Fade u = fade_along(grid.axes[0], point.at.x);
  const Fade v = fade_along(grid.axes[1], point.at.y);
  const Fade w = fade_along(grid.axes[2], point.at.z);
  return {parameters, point.gain * (transpose(parameters) *
                                    Vec3{u.slope / u.share, v.slope / v.share, w.slope / w.share})};
}

/// Of the moved point by the point. `motion` is the lattice's at `sample`.
PLIANT_LANE Mat3 jacobian_at(const Located& point, const Gradients& gradients, const Sample<true>& sample,
                             const fast::TableScale& scale, const Vec3& motion) {
  return Mat3{} + (point.gain * scale.size) * sample.jacobian() * gradients.parameters +
         outer(motion, gradients.gain);
}

/// The gradient by a point, from that by where it goes in one frame.
PLIANT_LANE Vec3 pull_point(const fast::LatticeJob& job, const Located& point, const Gradients& gradients,
                            const fast::Float4* table, const fast::TableScale& scale, const Vec3& seed) {
  if (point.gain == 0) return seed;
  const Sample<true> sample(job.grid, table, point.at);
  const Vec3 pulled =
      transpose(jacobian_at(point, gradients, sample, scale, motion_of(scale, sample.value))) * seed;
  // A collapsed edge of the initial lattice has no Jacobian.
  return dot(pulled, pulled) < 1e300 ? pulled : seed;
}

PLIANT_LANE Vec3 unit_or_zero(const Vec3& normal) {
  const double length = sqrt(dot(normal, normal));
  return length > 0 ? normal / length : normal;
}

/// Writes a point, and its normal if the job has them, for one frame. `entry` is its index in the results.
PLIANT_LANE void move_point(const fast::LatticeJob& job, const Located& point, const Gradients& gradients,
                            const fast::Float4* table, const fast::TableScale& scale, std::size_t i,
                            std::size_t entry) {
  // The point and its normal are read after the table, so that they take no registers meanwhile.
  const LatticeArrays& arrays = job.arrays;
  if (point.gain == 0) {
    const Vec3 normal = arrays.normals ? arrays.normals[i] : Vec3{};
    arrays.result.set(entry, arrays.points[i]);
    if (arrays.normals) arrays.result_normals.set(entry, unit_or_zero(normal));
  } else if (!arrays.normals) {
    const Vec3 motion = motion_of(scale, Sample<false>(job.grid, table, point.at).value);
    arrays.result.set(entry, arrays.points[i] + point.gain * motion);
  } else {
    const Sample<true> sample(job.grid, table, point.at);
    const Vec3 motion = motion_of(scale, sample.value);
    const Mat3 turn = cofactors(jacobian_at(point, gradients, sample, scale, motion));
    const Vec3 normal = arrays.normals[i];
    const Vec3 carried = turn * normal;
    arrays.result.set(entry, arrays.points[i] + point.gain * motion);
    // A collapsed edge of the initial lattice has no Jacobian.
    arrays.result_normals.set(entry, unit_or_zero(dot(carried, carried) < 1e300 ? carried : normal));
  }
}
