// How contact measures its parts, over the rows of row_math.inl. The including namespace supplies
// `any_below(a, b)`, which tells whether a < b in any of a thread's frames. Work that it skips would have had
// a weight of exactly 0, so no frame depends on the others that share its vector.

/// Further than anything is.
inline constexpr float kFarOff = 1e6F;
/// What a bound is widened by, so that rounding cannot cross it.
inline constexpr float kSlack = 1e-3F;

template <class R>
PLIANT_LANE R length_of(const Vector3<R>& v) {
  return square_root(dot(v, v));
}

/// A vector that is nearly zero stays so.
template <class R>
PLIANT_LANE Vector3<R> direction_of(const Vector3<R>& v) {
  return (R(1.0F) / square_root(dot(v, v) + R(1e-12F))) * v;
}

template <class R>
PLIANT_LANE R between(R value, R low, R high) {
  return smaller(larger(value, low), high);
}

/// 0 up to `low`, 1 from `high` on, and smooth between.
template <class R>
PLIANT_LANE R ramp(R value, float low, float high) {
  const R t = between((value - R(low)) / R(high - low), R(0.0F), R(1.0F));
  return t * t * neg_mul_add(R(2.0F), t, R(3.0F));
}

/// How much a place counts that is this much further off than the closest.
template <class R>
PLIANT_LANE R share_at(R further) {
  const R share = larger(neg_mul_add(further, R(1 / contact::kSoftness), R(1.0F)), R(0.0F));
  return share * share;
}

template <class R>
struct Move {
  Quaternion<R> turn;
  Vector3<R> from;
  Vector3<R> to;

  PLIANT_LANE Vector3<R> operator()(const Vector3<R>& p) const { return to + rotated(turn, p - from); }
};

template <class R>
PLIANT_LANE Move<R> no_move() {
  return {splat_rotation<R>({{0, 0, 0, 1}}), zero3<R>(), zero3<R>()};
}

/// Of a hinge, or of none.
template <class R, class Rows>
PLIANT_LANE Move<R> move_of(const fast::ContactView& view, const Rows& kept, Index hinge) {
  if (hinge == kNoIndex) return no_move<R>();
  const Index row = view.move(hinge);
  return {rotation_at(kept, row), vector_at(kept, row + fast::ContactView::kFrom),
          vector_at(kept, row + fast::ContactView::kTo)};
}

/// One character's points.
template <class R, class Rows>
struct Points {
  const Rows& rows;
  const float* radii;

  PLIANT_LANE Vector3<R> operator[](Index p) const { return vector_at(rows, fast::ContactView::point(p)); }
  [[nodiscard]] PLIANT_LANE Vector3<R> axis(const ContactTables::Shape& shape, Index k) const {
    return (*this)[shape.box + 1 + k] - (*this)[shape.box];
  }

  /// A point's coordinate along one of the box's half-axes.
  [[nodiscard]] PLIANT_LANE R along(const ContactTables::Shape& shape, Index k, const Vector3<R>& p) const {
    const Vector3<R> half = axis(shape, k);
    return dot(half, p - (*this)[shape.box]) / (dot(half, half) + R(1e-12F));
  }
  [[nodiscard]] PLIANT_LANE Vector3<R> into_box(const ContactTables::Shape& shape,
                                                const Vector3<R>& p) const {
    return {along(shape, 0, p), along(shape, 1, p), along(shape, 2, p)};
  }
  [[nodiscard]] PLIANT_LANE Vector3<R> out_of_box(const ContactTables::Shape& shape,
                                                  const Vector3<R>& at) const {
    return mul_add(at.x, axis(shape, 0),
                   mul_add(at.y, axis(shape, 1), mul_add(at.z, axis(shape, 2), (*this)[shape.box])));
  }
  /// The way to a point from the nearest one on a part's core.
  [[nodiscard]] PLIANT_LANE Vector3<R> off_core(const ContactTables::Part& part,
                                                const ContactTables::Shape& shape,
                                                const Vector3<R>& p) const {
    const R share = between(along(shape, part.core_axis, p), R(-part.core), R(part.core));
    return neg_mul_add(share, axis(shape, part.core_axis), p - (*this)[shape.box]);
  }

  /// How far the balls reach from the box's centre.
  [[nodiscard]] PLIANT_LANE R bound(const ContactTables::Shape& shape) const {
    R most(0.0F);
    for (Index b = shape.balls[0]; b < shape.balls[1]; ++b) {
      most = larger(most, length_of((*this)[b] - (*this)[shape.box]) + R(radii[b]));
    }
    return most + R(kSlack);
  }
  [[nodiscard]] PLIANT_LANE R lowest(const ContactTables::Shape& shape, const Vector3<R>& up) const {
    R least(kFarOff);
    for (Index p = shape.probes[0]; p < shape.probes[1]; ++p) least = smaller(least, dot(up, (*this)[p]));
    return least;
  }
};

/// Where two parts are closest. The place is on the limb's surface, and the normal points at the limb.
template <class R>
struct Approach {
  R gap;
  Vector3<R> place;
  Vector3<R> normal;
};

/// In the other's space, into which `move` takes the limb. A gap of over `cutoff` may come out wider, and
/// with any place and normal.
template <class R, class Rows>
PLIANT_LANE Approach<R> approach(const Points<R, Rows>& points, const ContactTables::Shape& limb,
                                 R limb_bound, const Move<R>& move, const ContactTables::Shape& other,
                                 R other_bound, R cutoff) {
  const Vector3<R> centre = points[other.box];
  Approach<R> found{R(kFarOff), centre, zero3<R>()};
  const R within = other_bound + cutoff + R(contact::kSoftness);
  if (!any_below(length_of(move(points[limb.box]) - centre), within + limb_bound)) return found;
  for (Index i = limb.balls[0]; i < limb.balls[1]; ++i) {
    const Vector3<R> p = move(points[i]);
    if (!any_below(length_of(p - centre), within + R(points.radii[i]))) continue;
    for (Index j = other.balls[0]; j < other.balls[1]; ++j) {
      found.gap = smaller(found.gap, length_of(p - points[j]) - R(points.radii[i] + points.radii[j]));
    }
  }
  if (!any_below(found.gap, cutoff + R(kSlack))) return found;

  R total(1e-20F);
  Vector3<R> places = zero3<R>();
  for (Index i = limb.balls[0]; i < limb.balls[1]; ++i) {
    const Vector3<R> p = move(points[i]);
    if (!any_below(length_of(p - centre), within + R(points.radii[i]))) continue;
    for (Index j = other.balls[0]; j < other.balls[1]; ++j) {
      const Vector3<R> way = p - points[j];
      const R length = length_of(way);
      const R further = length - R(points.radii[i] + points.radii[j]) - found.gap;
      if (!any_below(further, R(contact::kSoftness + kSlack))) continue;
      const R share = share_at(further);
      const Vector3<R> normal = (R(1.0F) / (length + R(1e-6F))) * way;
      total = total + share;
      places = mul_add(share, neg_mul_add(R(points.radii[i]), normal, p), places);
      found.normal = mul_add(share, normal, found.normal);
    }
  }
  return {found.gap, (R(1.0F) / total) * places, (R(1.0F) / total) * found.normal};
}
