// Rows of the number type of vector_math.inl. `Rows` has `get(row)` and `set(row, value)` for the frames that
// one thread works on.

template <class Rows>
PLIANT_LANE auto vector_at(const Rows& rows, std::size_t row) {
  return Vector3<decltype(rows.get(0))>{rows.get(row), rows.get(row + 1), rows.get(row + 2)};
}

template <class Rows>
PLIANT_LANE auto rotation_at(const Rows& rows, std::size_t row) {
  return Quaternion<decltype(rows.get(0))>{rows.get(row + 3), rows.get(row), rows.get(row + 1),
                                           rows.get(row + 2)};
}

template <class Rows, class R>
PLIANT_LANE void put(const Rows& rows, std::size_t row, const Vector3<R>& v) {
  rows.set(row, v.x);
  rows.set(row + 1, v.y);
  rows.set(row + 2, v.z);
}

template <class Rows, class R>
PLIANT_LANE void put(const Rows& rows, std::size_t row, const Quaternion<R>& q) {
  put(rows, row, Vector3<R>{q.x, q.y, q.z});
  rows.set(row + 3, q.w);
}

template <class R>
PLIANT_LANE Quaternion<R> splat_rotation(const fast::Float4& q) {
  return {R(q[3]), R(q[0]), R(q[1]), R(q[2])};
}

template <class R>
PLIANT_LANE Vector3<R> by_axis(const Vector3<R>& a, const Vector3<R>& b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}

template <class R>
PLIANT_LANE Quaternion<R> mirrored(const Quaternion<R>& q, const fast::Float3& signs) {
  return {q.w, R(signs[0]) * q.x, R(signs[1]) * q.y, R(signs[2]) * q.z};
}

template <class R>
PLIANT_LANE Quaternion<R> inverted(const Quaternion<R>& q) {
  return mirrored(q, {-1, -1, -1});
}

template <class R>
PLIANT_LANE Vector3<R> rotated(const Quaternion<R>& q, const Vector3<R>& v) {
  return v + turn_displacement(q, v);
}
