// The rigidity solve's arithmetic for one tetrahedron, included after rigidity_math.inl in the same way. The
// namespace also supplies `any_above` for R.

/// By columns.
template <class R>
struct Matrix3 {
  Vector3<R> x, y, z;
};

template <class R>
PLIANT_LANE Matrix3<R> operator-(const Matrix3<R>& a, const Matrix3<R>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class R>
PLIANT_LANE Matrix3<R> operator*(R s, const Matrix3<R>& m) {
  return {s * m.x, s * m.y, s * m.z};
}

template <class R>
PLIANT_LANE Vector3<R> operator*(const Matrix3<R>& m, const Vector3<R>& v) {
  return mul_add(v.x, m.x, mul_add(v.y, m.y, v.z * m.z));
}

template <class R>
PLIANT_LANE R dot(const Matrix3<R>& a, const Matrix3<R>& b) {
  return dot(a.x, b.x) + dot(a.y, b.y) + dot(a.z, b.z);
}

template <class R>
PLIANT_LANE Matrix3<R> cofactors_of(const Matrix3<R>& m) {
  return {cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)};
}

template <class R>
PLIANT_LANE Matrix3<R> plus_diagonal(Matrix3<R> m, R value) {
  m.x.x = m.x.x + value;
  m.y.y = m.y.y + value;
  m.z.z = m.z.z + value;
  return m;
}

/// δF.
template <class R, class Solid, class Rows>
PLIANT_LANE Matrix3<R> solid_change(const Solid& solid, const Rows& u) {
  const Vector3<R> origin = u[solid.nodes[0]];
  const Matrix3<R> edges{u[solid.nodes[1]] - origin, u[solid.nodes[2]] - origin, u[solid.nodes[3]] - origin};
  const auto column = [&](int axis) PLIANT_LAMBDA {
    return edges * Vector3<R>{R(solid.slopes[0][axis]), R(solid.slopes[1][axis]), R(solid.slopes[2][axis])};
  };
  return {column(0), column(1), column(2)};
}

template <class R, class Solid, class Rows>
PLIANT_LANE Matrix3<R> solid_gradient(const Solid& solid, const Rows& u) {
  return plus_diagonal(solid_change<R>(solid, u), R(1.0F));
}

/// The rotation nearest to F, even if the tetrahedron is inside out. It fades where there is no nearest.
///
/// λ = tr(Rᵀ·F) is the largest root of (λ² − ‖F‖²)² − 8λ·det F − 4‖cof F‖², and R is its derivative by F
/// (Lin, Chitalu and Komura 2022). Newton's method falls to it from a bound that is exact for a rotation.
template <class R>
PLIANT_LANE Matrix3<R> nearest_rotation(const Matrix3<R>& f) {
  constexpr int kMostSteps = 12;
  // The square of a step that is this share of λ is lost in rounding.
  constexpr float kLastStep = 2e-4F;
  const Matrix3<R> c = cofactors_of(f);
  const R half_size = R(0.5F) * dot(f, f);
  const R areas = dot(c, c);
  const R volume = dot(f.x, c.x);
  R root = square_root(R(2.0F) * (half_size + square_root(R(3.0F) * areas)));
  const R flattest = mul_add(R(1e-5F) * root, root * root, R(1e-30F));
  // The sum of the singular values' products in pairs, and the product of their sums.
  R pairs = R(0.5F) * root * root - half_size;
  R sums = larger(root * pairs - volume, flattest);
  R step = root;
  for (int k = 0; k < kMostSteps && any_above(step, R(kLastStep) * root); ++k) {
    const R value = neg_mul_add(volume + volume, root, pairs * pairs - areas);
    step = select(R(kLastStep) * root < step, value / (sums + sums), R(0.0F));
    root = root - step;
    pairs = R(0.5F) * root * root - half_size;
    sums = larger(root * pairs - volume, flattest);
  }
  const auto column = [&](const Vector3<R>& own, const Vector3<R>& cofactor)
                          PLIANT_LAMBDA { return mul_add(pairs, own, root * cofactor); };
  return (R(1.0F) / sums) * Matrix3<R>{cross_add(c.y, f.z, cross_add(f.y, c.z, column(f.x, c.x))),
                                       cross_add(c.z, f.x, cross_add(f.z, c.x, column(f.y, c.y))),
                                       cross_add(c.x, f.y, cross_add(f.x, c.y, column(f.z, c.z)))};
}

/// The turn of `kGuide`.
template <class R, class Rows>
PLIANT_LANE Matrix3<R> guide_rotation(const Rows& field) {
  const Matrix3<R> change{field[1] - field[0], field[2] - field[0], field[3]};
  return plus_diagonal(R(static_cast<float>(kGuideDiagonal)) * change, R(1.0F));
}

/// R − F. R is the guide's, unless that is null.
template <class R>
PLIANT_LANE Matrix3<R> solid_strain(const Matrix3<R>& f, const Matrix3<R>* guide) {
  return (guide != nullptr ? *guide : nearest_rotation(f)) - f;
}

/// What a strain pulls on the last three nodes with; the first gets minus their sum.
template <class R, class Solid>
PLIANT_LANE Matrix3<R> solid_forces(const Solid& solid, R rigidity, const Matrix3<R>& strain) {
  const Matrix3<R> stress = rigidity * strain;
  return {stress * vector_of<R>(solid.slopes[0]), stress * vector_of<R>(solid.slopes[1]),
          stress * vector_of<R>(solid.slopes[2])};
}

/// How R − F changes with F, along G. This map is its own transpose. R turns by ω, where
/// (tr(P)·I − P)·ω = Σ rₖ × gₖ and P = R·Fᵀ.
template <class R>
PLIANT_LANE Matrix3<R> strain_change(const Matrix3<R>& f, const Matrix3<R>& g) {
  const Matrix3<R> r = nearest_rotation(f);
  const Matrix3<R> p{r * Vector3<R>{f.x.x, f.y.x, f.z.x}, r * Vector3<R>{f.x.y, f.y.y, f.z.y},
                     r * Vector3<R>{f.x.z, f.y.z, f.z.z}};
  const Matrix3<R> stiffness = plus_diagonal(R(-1.0F) * p, p.x.x + p.y.y + p.z.z);
  const Matrix3<R> c = cofactors_of(stiffness);
  const Vector3<R> turn = (R(1.0F) / larger(dot(stiffness.x, c.x), R(1e-6F))) *
                          (c * cross_add(r.x, g.x, cross_add(r.y, g.y, cross(r.z, g.z))));
  return Matrix3<R>{cross(turn, r.x), cross(turn, r.y), cross(turn, r.z)} - g;
}
