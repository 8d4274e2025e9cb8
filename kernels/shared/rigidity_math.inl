// The rigidity solve's arithmetic for one triangle, included after vector_math.inl in the same way.
//
// `Rows` is anything whose operator[] gives a row's Vector3, and `Rotations` likewise a Quaternion.
// A `Shape`, `Blend` or the like is that record of float_tables.hpp, or has its members as vectors of
// elements.

/// A 3×2 matrix: the images of a triangle's two tangents.
template <class R>
struct Gradient {
  Vector3<R> first, second;
};

template <class R, class Number>
PLIANT_LANE Vector3<R> vector_of(const std::array<Number, 3>& v) {
  return {R(v[0]), R(v[1]), R(v[2])};
}

template <class R>
PLIANT_LANE Vector3<R> scaled_normal(const Vector3<R>& edge1, const Vector3<R>& edge2) {
  const Vector3<R> normal = cross(edge1, edge2);
  return (R(1.0F) / square_root(square_root(dot(normal, normal) + R(1e-36F)))) * normal;
}

/// The field's row for a source triangle.
template <class R, class Face, class Rows>
PLIANT_LANE Vector3<R> normal_change(const Face& face, const Rows& field) {
  const Vector3<R> origin = field[face.vertices[0]];
  const Vector3<R> edge1 = vector_of<R>(face.edge1);
  const Vector3<R> edge2 = vector_of<R>(face.edge2);
  return scaled_normal(edge1 + (field[face.vertices[1]] - origin),
                       edge2 + (field[face.vertices[2]] - origin)) -
         scaled_normal(edge1, edge2);
}

template <class R, class Rows>
PLIANT_LANE void add_term(const fast::Term& term, const Rows& field, Gradient<R>& sum) {
  const Vector3<R> origin = field[term.vertices[0]];
  const Vector3<R> edge1 = field[term.vertices[1]] - origin;
  const Vector3<R> edge2 = field[term.vertices[2]] - origin;
  const Vector3<R> normal = field[term.normal];
  const Vector3<R> a = splat<R>(term.along1);
  const Vector3<R> b = splat<R>(term.along2);
  sum.first = mul_add(a.x, edge1, mul_add(a.y, edge2, mul_add(a.z, normal, sum.first)));
  sum.second = mul_add(b.x, edge1, mul_add(b.y, edge2, mul_add(b.z, normal, sum.second)));
}

/// δS, summed over an element's source triangles.
template <class R, class Rows>
PLIANT_LANE Gradient<R> source_change(const fast::Term* term, const fast::Term* end, const Rows& field) {
  Gradient<R> sum{zero3<R>(), zero3<R>()};
  for (; term != end; ++term) add_term(*term, field, sum);
  return sum;
}

/// δF.
template <class R, class Shape, class Rows>
PLIANT_LANE Gradient<R> surface_change(const Shape& shape, const Rows& u) {
  const Vector3<R> origin = u[shape.nodes[0]];
  const Vector3<R> edge1 = u[shape.nodes[1]] - origin;
  const Vector3<R> edge2 = u[shape.nodes[2]] - origin;
  return {R(shape.g11) * edge1, mul_add(R(shape.g12), edge1, R(shape.g22) * edge2)};
}

template <class R, class Shape>
PLIANT_LANE Quaternion<R> rest_frame(const Shape& shape) {
  return {R(shape.frame[0]), R(shape.frame[1]), R(shape.frame[2]), R(shape.frame[3])};
}

/// The polar rotation of the gradient with this change; the identity if the triangle has collapsed.
///
/// It takes the normal to the posed normal n. Within that plane the polar decomposition is a 2D one, whose
/// first column is along f₁ + f₂ × n.
template <class R, class Shape>
PLIANT_LANE Quaternion<R> fit_rotation(const Shape& shape, const Gradient<R>& change) {
  const Vector3<R> f1 = change.first + vector_of<R>(shape.tangent1);
  const Vector3<R> f2 = change.second + vector_of<R>(shape.tangent2);
  const Vector3<R> area = cross(f1, f2);
  const R area_squared = dot(area, area);
  const Vector3<R> normal = (R(1.0F) / square_root(area_squared)) * area;
  const Vector3<R> along = cross_add(f2, normal, f1);
  const Vector3<R> first = (R(1.0F) / square_root(dot(along, along))) * along;
  const Quaternion<R> posed = quaternion_of(first, cross(normal, first), normal);
  const Quaternion<R> identity{R(1.0F), R(0.0F), R(0.0F), R(0.0F)};
  return select(R(1e-20F) < area_squared, normalized(times_conjugate(posed, rest_frame<R>(shape))), identity);
}

/// See `kSignFade`.
template <class R, class Weight>
PLIANT_LANE R signed_weight(Weight weight, R inner_product) {
  constexpr auto kFade = static_cast<float>(kSignFade);
  return R(weight * Weight(1.0F / kFade)) * larger(R(-kFade), smaller(inner_product, R(kFade)));
}

/// One relaxation pass for one element, not yet normalised.
template <class R, class Blend, class Rotations>
PLIANT_LANE Quaternion<R> blend_rotations(const Blend& blend, const Quaternion<R>& fitted,
                                          const Rotations& previous) {
  const Quaternion<R> a = previous[blend.neighbours[0]];
  const Quaternion<R> b = previous[blend.neighbours[1]];
  const Quaternion<R> c = previous[blend.neighbours[2]];
  Quaternion<R> sum = R(blend.own_weight) * fitted;
  sum = mul_add(signed_weight(blend.weights[0], dot(a, fitted)), a, sum);
  sum = mul_add(signed_weight(blend.weights[1], dot(b, fitted)), b, sum);
  return mul_add(signed_weight(blend.weights[2], dot(c, fitted)), c, sum);
}

/// δR in the element's tangents, for a quaternion of any length.
template <class R, class Shape>
PLIANT_LANE Gradient<R> rotation_change(const Shape& shape, const Quaternion<R>& rotation) {
  const Quaternion<R> q = rotation * rest_frame<R>(shape);
  const R scale = R(2.0F) / dot(rotation, rotation);
  const R xy = q.x * q.y;
  const R zz = q.z * q.z;
  const Vector3<R> t1 = vector_of<R>(shape.tangent1);
  const Vector3<R> t2 = vector_of<R>(shape.tangent2);
  const R one(1.0F);
  return {{neg_mul_add(scale, mul_add(q.y, q.y, zz), one) - t1.x, scale * mul_add(q.w, q.z, xy) - t1.y,
           scale * neg_mul_add(q.w, q.y, q.x * q.z) - t1.z},
          {scale * neg_mul_add(q.w, q.z, xy) - t2.x, neg_mul_add(scale, mul_add(q.x, q.x, zz), one) - t2.y,
           scale * mul_add(q.w, q.x, q.y * q.z) - t2.z}};
}

/// What a stress pulls on a triangle's second and third nodes with; the first gets minus their sum.
template <class R, class Shape>
PLIANT_LANE Gradient<R> node_forces(const Shape& shape, const Gradient<R>& stress) {
  return {mul_add(R(shape.g11), stress.first, R(shape.g12) * stress.second), R(shape.g22) * stress.second};
}

template <class R>
PLIANT_LANE Gradient<R> operator*(R s, const Gradient<R>& g) {
  return {s * g.first, s * g.second};
}

/// The stress without the source's part, which is the same at every iteration: area·(r·δR − (a + r)·δF).
template <class R, class Stiffness>
PLIANT_LANE Gradient<R> elastic_stress(const Stiffness& stiffness, const Gradient<R>& surface,
                                       const Gradient<R>& rotation) {
  const R rigidity(stiffness.rigidity);
  const R total(stiffness.animation + stiffness.rigidity);
  return {neg_mul_add(total, surface.first, rigidity * rotation.first),
          neg_mul_add(total, surface.second, rigidity * rotation.second)};
}

template <class R>
PLIANT_LANE R squared_distance(const Gradient<R>& a, const Gradient<R>& b) {
  const Vector3<R> first = a.first - b.first;
  const Vector3<R> second = a.second - b.second;
  return dot(first, first) + dot(second, second);
}

template <class R, class Stiffness>
PLIANT_LANE R element_energy(const Stiffness& stiffness, const Gradient<R>& surface,
                             const Gradient<R>& source, const Gradient<R>& rotation) {
  return mul_add(R(stiffness.animation), squared_distance(surface, source),
                 R(stiffness.rigidity) * squared_distance(surface, rotation));
}

/// The square of a step's length, as it counts under momentum; see `kMotionShare`.
template <class R>
PLIANT_LANE R counted_step(const Vector3<R>& step, const Vector3<R>& motion) {
  return larger(dot(step, step), R(static_cast<float>(kMotionShare * kMotionShare)) * dot(motion, motion));
}

/// The iterate after a global step whose result is `result`; see `StepRule`.
template <class R>
PLIANT_LANE Vector3<R> overshoot(R momentum, R push, const Vector3<R>& result, const Vector3<R>& previous,
                                 const Vector3<R>& step) {
  return mul_add(momentum, mul_add(push, step, result - previous), result);
}

template <class R, class Rows, class Field>
PLIANT_LANE Vector3<R> carry(const fast::Carried& follower, const Rows& u, const Field& field) {
  const Quaternion<R> rotation = fit_rotation(follower.frame, surface_change<R>(follower.frame, u));
  return mul_add(R(follower.gain), field[follower.source] - field[follower.source_anchor],
                 u[follower.anchor] + turn_displacement(rotation, splat<R>(follower.offset)));
}

/// A row of a sparse matrix times x, added to `sum`.
template <class R, class Rows>
PLIANT_LANE Vector3<R> add_row_product(const fast::Entry* entry, const fast::Entry* end, const Rows& x,
                                       Vector3<R> sum) {
  for (; entry != end; ++entry) sum = mul_add(R(entry->value), x[entry->column], sum);
  return sum;
}
