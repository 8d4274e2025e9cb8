// Vectors and quaternions over a number type R: a float on CUDA, a SIMD vector of frames on the CPU.
//
// Included inside a namespace, once for each instruction set. That namespace supplies PLIANT_LANE and, for R:
// arithmetic and <, mul_add (a·b + c), neg_mul_add (c − a·b), square_root, smaller, larger and select. Every
// fused operation is written out and contraction is off, so a result does not depend on the vector's width.

template <class R>
struct Vector3 {
  R x, y, z;
};

template <class R>
struct Quaternion {
  R w, x, y, z;
};

template <class R>
PLIANT_LANE Vector3<R> splat(const fast::Float3& v) {
  return {R(v[0]), R(v[1]), R(v[2])};
}

template <class R>
PLIANT_LANE Vector3<R> zero3() {
  return {R(0.0F), R(0.0F), R(0.0F)};
}

template <class R>
PLIANT_LANE Vector3<R> operator+(const Vector3<R>& a, const Vector3<R>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class R>
PLIANT_LANE Vector3<R> operator-(const Vector3<R>& a, const Vector3<R>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class R>
PLIANT_LANE Vector3<R> operator*(R s, const Vector3<R>& a) {
  return {s * a.x, s * a.y, s * a.z};
}

template <class R>
PLIANT_LANE Vector3<R> mul_add(R s, const Vector3<R>& a, const Vector3<R>& b) {
  return {mul_add(s, a.x, b.x), mul_add(s, a.y, b.y), mul_add(s, a.z, b.z)};
}

template <class R>
PLIANT_LANE Vector3<R> neg_mul_add(R s, const Vector3<R>& a, const Vector3<R>& b) {
  return {neg_mul_add(s, a.x, b.x), neg_mul_add(s, a.y, b.y), neg_mul_add(s, a.z, b.z)};
}

template <class R>
PLIANT_LANE R dot(const Vector3<R>& a, const Vector3<R>& b) {
  return mul_add(a.x, b.x, mul_add(a.y, b.y, a.z * b.z));
}

template <class R>
PLIANT_LANE Vector3<R> cross(const Vector3<R>& a, const Vector3<R>& b) {
  return {neg_mul_add(a.z, b.y, a.y * b.z), neg_mul_add(a.x, b.z, a.z * b.x),
          neg_mul_add(a.y, b.x, a.x * b.y)};
}

/// a × b + c.
template <class R>
PLIANT_LANE Vector3<R> cross_add(const Vector3<R>& a, const Vector3<R>& b, const Vector3<R>& c) {
  return {neg_mul_add(a.z, b.y, mul_add(a.y, b.z, c.x)), neg_mul_add(a.x, b.z, mul_add(a.z, b.x, c.y)),
          neg_mul_add(a.y, b.x, mul_add(a.x, b.y, c.z))};
}

template <class R>
PLIANT_LANE R dot(const Quaternion<R>& a, const Quaternion<R>& b) {
  return mul_add(a.w, b.w, mul_add(a.x, b.x, mul_add(a.y, b.y, a.z * b.z)));
}

template <class R>
PLIANT_LANE Quaternion<R> operator*(R s, const Quaternion<R>& q) {
  return {s * q.w, s * q.x, s * q.y, s * q.z};
}

template <class R>
PLIANT_LANE Quaternion<R> mul_add(R s, const Quaternion<R>& a, const Quaternion<R>& b) {
  return {mul_add(s, a.w, b.w), mul_add(s, a.x, b.x), mul_add(s, a.y, b.y), mul_add(s, a.z, b.z)};
}

template <class R, class Mask>
PLIANT_LANE Quaternion<R> select(Mask mask, const Quaternion<R>& yes, const Quaternion<R>& no) {
  return {select(mask, yes.w, no.w), select(mask, yes.x, no.x), select(mask, yes.y, no.y),
          select(mask, yes.z, no.z)};
}

template <class R>
PLIANT_LANE Quaternion<R> normalized(const Quaternion<R>& q) {
  return (R(1.0F) / square_root(dot(q, q))) * q;
}

template <class R>
PLIANT_LANE Quaternion<R> operator*(const Quaternion<R>& a, const Quaternion<R>& b) {
  return {neg_mul_add(a.z, b.z, neg_mul_add(a.y, b.y, neg_mul_add(a.x, b.x, a.w * b.w))),
          neg_mul_add(a.z, b.y, mul_add(a.y, b.z, mul_add(a.x, b.w, a.w * b.x))),
          mul_add(a.z, b.x, mul_add(a.y, b.w, neg_mul_add(a.x, b.z, a.w * b.y))),
          mul_add(a.z, b.w, neg_mul_add(a.y, b.x, mul_add(a.x, b.y, a.w * b.z)))};
}

/// a times the conjugate of b.
template <class R>
PLIANT_LANE Quaternion<R> times_conjugate(const Quaternion<R>& a, const Quaternion<R>& b) {
  return {dot(a, b), mul_add(a.z, b.y, neg_mul_add(a.y, b.z, neg_mul_add(a.w, b.x, a.x * b.w))),
          neg_mul_add(a.z, b.x, mul_add(a.x, b.z, neg_mul_add(a.w, b.y, a.y * b.w))),
          mul_add(a.y, b.x, neg_mul_add(a.x, b.y, neg_mul_add(a.w, b.z, a.z * b.w)))};
}

/// How far the unit quaternion moves v.
template <class R>
PLIANT_LANE Vector3<R> turn_displacement(const Quaternion<R>& q, const Vector3<R>& v) {
  const Vector3<R> axis{q.x, q.y, q.z};
  const Vector3<R> swing = cross(axis, v + v);
  return cross_add(axis, swing, q.w * swing);
}

/// Some multiple of the quaternion whose matrix has the columns a, b and n, by the best conditioned of its
/// four formulas.
template <class R>
PLIANT_LANE Quaternion<R> quaternion_of(const Vector3<R>& a, const Vector3<R>& b, const Vector3<R>& n) {
  const R wx = b.z - n.y;
  const R wy = n.x - a.z;
  const R wz = a.y - b.x;
  const R xy = a.y + b.x;
  const R xz = n.x + a.z;
  const R yz = b.z + n.y;
  const R sum = a.x + b.y;
  const R difference = a.x - b.y;
  const R above = R(1.0F) + n.z;
  const R below = R(1.0F) - n.z;
  const Quaternion<R> by_w{above + sum, wx, wy, wz};
  const Quaternion<R> by_x{wx, below + difference, xy, xz};
  const Quaternion<R> by_y{wy, xy, below - difference, yz};
  const Quaternion<R> by_z{wz, xz, yz, above - sum};
  const R zero(0.0F);
  return select(n.z < zero, select(difference < zero, by_y, by_x), select(sum < zero, by_z, by_w));
}

// For a single point, on any backend.

using Point = Vector3<float>;

PLIANT_LANE Point to_point(const Vec3& p) { return splat<float>(fast::narrowed(p)); }
PLIANT_LANE Vec3 to_wide(const Point& p) { return {p.x, p.y, p.z}; }
PLIANT_LANE float clamped(float x, float low, float high) { return smaller(larger(x, low), high); }
