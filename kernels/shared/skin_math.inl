// Fitting a skin, over a number type R as in shared/vector_math.inl. The namespace that includes it supplies
// `load<R>` and `store` too, for the floats at an address.

/// Three rows of a matrix, and a translation.
template <class R>
struct Pose {
  Vector3<R> x, y, z, t;
};

template <class R>
PLIANT_LANE Vector3<R> load_vector(const float* at, std::size_t stride) {
  return {load<R>(at), load<R>(at + stride), load<R>(at + 2 * stride)};
}

template <class R>
PLIANT_LANE void store_vector(const Vector3<R>& v, float* at, std::size_t stride) {
  store(v.x, at);
  store(v.y, at + stride);
  store(v.z, at + 2 * stride);
}

template <class R>
PLIANT_LANE Pose<R> load_pose(const float* rows, std::size_t index, std::size_t stride) {
  const float* const at = rows + index * fast::kPoseRows * stride;
  return {load_vector<R>(at, stride), load_vector<R>(at + 3 * stride, stride),
          load_vector<R>(at + 6 * stride, stride), load_vector<R>(at + 9 * stride, stride)};
}

template <class R>
PLIANT_LANE void store_pose(const Pose<R>& pose, float* rows, std::size_t index, std::size_t stride) {
  float* const at = rows + index * fast::kPoseRows * stride;
  store_vector(pose.x, at, stride);
  store_vector(pose.y, at + 3 * stride, stride);
  store_vector(pose.z, at + 6 * stride, stride);
  store_vector(pose.t, at + 9 * stride, stride);
}

template <class R>
PLIANT_LANE Vector3<R> turned(const Pose<R>& pose, const Vector3<R>& p) {
  return {dot(pose.x, p), dot(pose.y, p), dot(pose.z, p)};
}

/// The rotation nearest to the matrix of `m`, with the translation of `m`.
///
/// Its quaternion is the leading eigenvector of Horn's matrix. Repeated squaring finds that with no branch,
/// whatever the rank or the sign of the determinant.
template <class R>
PLIANT_LANE Pose<R> made_rigid(const Pose<R>& m) {
  const R size = square_root(R(3.0F) * (dot(m.x, m.x) + dot(m.y, m.y) + dot(m.z, m.z))) + R(1e-18F);
  const R wx = m.z.y - m.y.z;
  const R wy = m.x.z - m.z.x;
  const R wz = m.y.x - m.x.y;
  const R xy = m.x.y + m.y.x;
  const R xz = m.x.z + m.z.x;
  const R yz = m.y.z + m.z.y;
  Quaternion<R> w{size + m.x.x + m.y.y + m.z.z, wx, wy, wz};
  Quaternion<R> x{wx, size + m.x.x - m.y.y - m.z.z, xy, xz};
  Quaternion<R> y{wy, xy, size - m.x.x + m.y.y - m.z.z, yz};
  Quaternion<R> z{wz, xz, yz, size - m.x.x - m.y.y + m.z.z};
  PLIANT_NO_UNROLL
  for (int squaring = 0; squaring < 18; ++squaring) {
    const Quaternion<R> diagonal{dot(w, w), dot(x, x), dot(y, y), dot(z, z)};
    const R scale = R(1.0F) / (diagonal.w + diagonal.x + diagonal.y + diagonal.z);
    // What dies away stays clear of the denormal numbers, which are slow.
    const R floor(1e-12F);
    const Vector3<R> first =
        mul_add(scale, Vector3<R>{dot(w, x), dot(w, y), dot(w, z)}, Vector3<R>{floor, floor, floor});
    const Vector3<R> others =
        mul_add(scale, Vector3<R>{dot(x, y), dot(x, z), dot(y, z)}, Vector3<R>{floor, floor, floor});
    w = {scale * diagonal.w, first.x, first.y, first.z};
    x = {first.x, scale * diagonal.x, others.x, others.y};
    y = {first.y, others.x, scale * diagonal.y, others.z};
    z = {first.z, others.y, others.z, scale * diagonal.z};
  }
  const Quaternion<R> q = normalized(
      select(larger(w.w, x.x) < larger(y.y, z.z), select(y.y < z.z, z, y), select(w.w < x.x, x, w)));
  const R one(1.0F);
  const R two(2.0F);
  return {{one - two * (q.y * q.y + q.z * q.z), two * (q.x * q.y - q.w * q.z), two * (q.x * q.z + q.w * q.y)},
          {two * (q.x * q.y + q.w * q.z), one - two * (q.x * q.x + q.z * q.z), two * (q.y * q.z - q.w * q.x)},
          {two * (q.x * q.z - q.w * q.y), two * (q.y * q.z + q.w * q.x), one - two * (q.x * q.x + q.y * q.y)},
          m.t};
}

/// How one run of a bone's vertices pulls on it, in the frames from `frame` on.
template <class R>
PLIANT_LANE void sum_run(const fast::PoseBatch& batch, std::size_t run, std::size_t frame) {
  Pose<R> sum{zero3<R>(), zero3<R>(), zero3<R>(), zero3<R>()};
  for (Index t = batch.runs[run].first_term, end = batch.runs[run].end_term; t < end; ++t) {
    const fast::SkinTables::Term& term = batch.terms[t];
    const Vector3<R> p = load_vector<R>(batch.points + 3 * batch.stride * term.vertex + frame, batch.stride);
    const Vector3<R> arm = splat<R>(term.arm);
    sum = {mul_add(p.x, arm, sum.x), mul_add(p.y, arm, sum.y), mul_add(p.z, arm, sum.z),
           mul_add(R(term.share), p, sum.t)};
  }
  store_pose(sum, batch.pulls + frame, run, batch.stride);
}

/// How far one run of skinned vertices is from the frames from `frame` on.
template <class R>
PLIANT_LANE void measure_run(const fast::MissBatch& batch, std::size_t run, std::size_t frame) {
  R sum(0.0F);
  R largest(0.0F);
  const std::size_t first = run * fast::MissBatch::kRun;
  for (std::size_t v = first; v < batch.vertices && v < first + fast::MissBatch::kRun; ++v) {
    Vector3<R> miss = load_vector<R>(batch.points + 3 * batch.stride * v + frame, batch.stride);
    for (Index t = batch.starts[v], end = batch.starts[v + 1]; t < end; ++t) {
      const SkinTerms::Term& term = batch.terms[t];
      const Pose<R> pose = load_pose<R>(batch.poses + frame, term.bone, batch.stride);
      miss = neg_mul_add(R(term.weight), pose.t, miss - turned(pose, splat<R>(term.arm)));
    }
    sum = sum + dot(miss, miss);
    largest = larger(largest, dot(miss, miss));
  }
  store(sum, batch.results + 2 * run * batch.stride + frame);
  store(largest, batch.results + (2 * run + 1) * batch.stride + frame);
}

template <class R>
PLIANT_LANE void join_runs(const fast::PoseBatch& batch, Index b, std::size_t frame) {
  const fast::SkinTables::Bone bone = batch.bones[b];
  Pose<R> sum = load_pose<R>(batch.pulls + frame, bone.first_run, batch.stride);
  for (Index run = bone.first_run + 1; run < bone.end_run; ++run) {
    const Pose<R> more = load_pose<R>(batch.pulls + frame, run, batch.stride);
    sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.t + more.t};
  }
  store_pose(sum, batch.pulls + frame, bone.first_run, batch.stride);
}

/// One row of a bone's moment, less what a linked bone already explains of it.
template <class R>
PLIANT_LANE Vector3<R> less_link(Vector3<R> row, const Vector3<R>& turn, R place,
                                 const fast::SkinTables::Link& link) {
  row = neg_mul_add(turn.x, splat<R>(link.spread[0]), neg_mul_add(turn.y, splat<R>(link.spread[1]), row));
  return neg_mul_add(turn.z, splat<R>(link.spread[2]), neg_mul_add(place, splat<R>(link.own), row));
}

/// Gives a bone its best pose, with the others held.
template <class R>
PLIANT_LANE void place_bone(const fast::PoseBatch& batch, Index b, std::size_t frame) {
  const fast::SkinTables::Bone bone = batch.bones[b];
  Pose<R> m = load_pose<R>(batch.pulls + frame, bone.first_run, batch.stride);
  PLIANT_NO_UNROLL
  for (Index l = bone.first_link; l < bone.end_link; ++l) {
    const fast::SkinTables::Link& link = batch.links[l];
    const Pose<R> other = load_pose<R>(batch.poses + frame, link.bone, batch.stride);
    m = {less_link(m.x, other.x, other.t.x, link), less_link(m.y, other.y, other.t.y, link),
         less_link(m.z, other.z, other.t.z, link),
         neg_mul_add(R(link.share), other.t, m.t - turned(other, splat<R>(link.other)))};
  }
  const Pose<R> old = load_pose<R>(batch.poses + frame, b, batch.stride);
  const R damping(bone.damping);
  m = {mul_add(damping, old.x, m.x), mul_add(damping, old.y, m.y), mul_add(damping, old.z, m.z), m.t};
  store_pose(made_rigid(m), batch.poses + frame, b, batch.stride);
}

template <class R>
using Candidates = std::array<R, kCandidates>;
/// A symmetric matrix over the candidates, as its lower half.
template <class R>
using Products = std::array<R, fast::kProducts>;

PLIANT_LANE constexpr std::size_t product_index(std::size_t a, std::size_t b) {
  return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
}

/// Adds the products of how far each candidate alone would leave a vertex from its place in some frames.
template <class R>
PLIANT_LANE void add_misses(const WeightTask& task, const float* point, const float* poses,
                            std::size_t stride, Products<R>& products) {
  const Vector3<R> rest = splat<R>(fast::narrowed(task.rest));
  const Vector3<R> wanted = load_vector<R>(point, stride);
  Candidates<Vector3<R>> misses;  // NOLINT(*-member-init)
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) {
    const Pose<R> pose = load_pose<R>(poses, task.bones[a], stride);
    misses[a] = turned(pose, rest) + (pose.t - wanted);
    PLIANT_UNROLL
    for (std::size_t b = 0; b <= a; ++b) {
      products[product_index(a, b)] = products[product_index(a, b)] + dot(misses[a], misses[b]);
    }
  }
}

template <class R>
PLIANT_LANE Candidates<R> times(const Products<R>& form, const Candidates<R>& weights) {
  Candidates<R> result;  // NOLINT(*-member-init)
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) {
    result[a] = R(0.0F);
    PLIANT_UNROLL
    for (std::size_t b = 0; b < kCandidates; ++b) {
      result[a] = mul_add(form[product_index(a, b)], weights[b], result[a]);
    }
  }
  return result;
}

/// `allowed` is 1 for the candidates that take part, and 0 for the others.
template <class R>
PLIANT_LANE void trade_weights(const Products<R>& form, R smoothing, const Candidates<R>& prior,
                               const Candidates<R>& allowed, Candidates<R>& weights) {
  Candidates<R> slope = times(form, weights);
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) {
    slope[a] = mul_add(smoothing, weights[a] - prior[a], slope[a]);
  }
  PLIANT_NO_UNROLL
  for (int sweep = 0; sweep < kWeightSweeps; ++sweep) {
    PLIANT_UNROLL
    for (std::size_t a = 0; a < kCandidates; ++a) {
      PLIANT_UNROLL
      for (std::size_t b = a + 1; b < kCandidates; ++b) {
        const R both = form[product_index(a, b)];
        const R bend =
            larger((form[product_index(a, a)] - both) + (form[product_index(b, b)] - both), R(0.0F));
        const R best = allowed[a] * allowed[b] * (slope[b] - slope[a]) / (bend + smoothing + smoothing);
        const R step = smaller(larger(best, R(0.0F) - weights[a]), weights[b]);
        weights[a] = weights[a] + step;
        weights[b] = weights[b] - step;
        PLIANT_UNROLL
        for (std::size_t k = 0; k < kCandidates; ++k) {
          slope[k] = mul_add(step, form[product_index(k, a)] - form[product_index(k, b)], slope[k]);
        }
        slope[a] = mul_add(step, smoothing, slope[a]);
        slope[b] = neg_mul_add(step, smoothing, slope[b]);
      }
    }
  }
}

/// Keeps the largest weights; of equal ones, the first.
template <class R>
PLIANT_LANE void drop_weakest(Candidates<R>& allowed, Candidates<R>& weights) {
  const R zero(0.0F);
  const R one(1.0F);
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) {
    R rank = zero;
    PLIANT_UNROLL
    for (std::size_t b = 0; b < kCandidates; ++b) {
      rank = rank + (b < a ? select(weights[b] < weights[a], zero, one)
                           : select(weights[a] < weights[b], one, zero));
    }
    allowed[a] = select(rank < R(float{kInfluences}), allowed[a], zero);
  }
  R total = zero;
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) total = mul_add(allowed[a], weights[a], total);
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) weights[a] = allowed[a] * weights[a] / total;
}

/// Carries out a `WeightTask` of `count` candidates, and returns its misfit.
template <class R>
PLIANT_LANE R choose_weights(const Products<R>& form, R smoothing, R count, const Candidates<R>& prior,
                             Candidates<R>& weights) {
  Candidates<R> allowed;  // NOLINT(*-member-init)
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) {
    allowed[a] = select(R(static_cast<float>(a)) < count, R(1.0F), R(0.0F));
  }
  PLIANT_NO_UNROLL
  for (int phase = 0; phase < 2; ++phase) {
    if (phase == 1) drop_weakest(allowed, weights);
    trade_weights(form, smoothing, prior, allowed, weights);
  }
  const Candidates<R> slope = times(form, weights);
  R misfit(0.0F);
  PLIANT_UNROLL
  for (std::size_t a = 0; a < kCandidates; ++a) misfit = mul_add(weights[a], slope[a], misfit);
  return larger(misfit, R(0.0F));
}
