// What contact asks of one frame, from the source's points and the target's as they were given. It follows
// contact_shapes.inl.

/// A turn about y, as the complex number that multiplies z + ix.
template <class R>
struct Heading {
  R cosine;
  R sine;

  /// This share of the way to another.
  [[nodiscard]] PLIANT_LANE Heading towards(const Heading& other, R share) const {
    const Vector3<R> way = direction_of(Vector3<R>{mul_add(share, other.cosine - cosine, cosine),
                                                   mul_add(share, other.sine - sine, sine), R(0.0F)});
    return {way.x, way.y};
  }
};

/// Of a part whose box has the scene's axes at rest. A tilt does not upset it.
template <class R, class Rows>
PLIANT_LANE Heading<R> heading_of(const Points<R, Rows>& points, const ContactTables::Shape& shape) {
  const Vector3<R> x = direction_of(points.axis(shape, 0));
  const Vector3<R> z = direction_of(points.axis(shape, 2));
  return Heading<R>{x.x + z.z, z.x - x.z}.towards({R(0.0F), R(0.0F)}, R(0.0F));
}

/// The shift that keeps a sole where it is beside the source's at rest. That offset turns with the source's
/// foot, so it is still while the foot is, whatever the frames before were.
template <class R, class Rows>
PLIANT_LANE Vector3<R> foothold(const fast::ContactView& view, const ContactTables::Part& part,
                                const Points<R, Rows>& source, const Points<R, Rows>& target) {
  const Heading<R> trunk = heading_of(source, view.parts[0].source);
  const Heading<R> foot = heading_of(source, part.source);
  const R pivot = R(1.0F) - mul_add(trunk.cosine, foot.cosine, trunk.sine * foot.sine);
  const Heading<R> own = foot.towards(trunk, ramp(pivot, contact::kPivoting[0], contact::kPivoting[1]));
  const Heading<R> turn = Heading<R>{R(1.0F), R(0.0F)}.towards(
      own, ramp(R(1.0F) - own.cosine, contact::kSwaying[0], contact::kSwaying[1]));

  const Index first = part.sole * ContactTables::kSolePoints;
  R lowest(kFarOff);
  for (Index p = first; p < first + ContactTables::kSolePoints; ++p) {
    lowest = smaller(lowest, source[p].y + target[p].y);
  }
  R total(0.0F);
  Vector3<R> sum = zero3<R>();
  for (Index p = first; p < first + ContactTables::kSolePoints; ++p) {
    const R share = share_at(R(0.25F) * (source[p].y + target[p].y - lowest));
    const R x(view.apart[p][0]);
    const R z(view.apart[p][1]);
    const Vector3<R> offset{mul_add(turn.cosine, x, turn.sine * z), R(0.0F),
                            neg_mul_add(turn.sine, x, turn.cosine * z)};
    sum = mul_add(share, mul_add(R(view.travel), source[p], offset) - target[p], sum);
    total = total + share;
  }
  const R upright = larger(direction_of(source.axis(view.parts[0].source, 1)).y,
                           direction_of(source.axis(part.source, 1)).y);
  return (ramp(upright, contact::kUpright[0], contact::kUpright[1]) / total) *
         Vector3<R>{sum.x, R(0.0F), sum.z};
}

template <class R, class Rows>
PLIANT_LANE void aim_hinges(const fast::ContactView& view, const Rows& kept) {
  const Points<R, Rows> target{kept, view.target_radii};
  for (Index h = 0; h < view.hinge_count; ++h) {
    put(kept, view.correction(0, h), zero3<R>());
    const Index p = view.hinges[h].point;
    if (view.hinges[h].freedom != ContactTables::Freedom::kBend) continue;
    const Vector3<R> upper = direction_of(target[p] - target[p + 1]);
    const Vector3<R> lower = direction_of(target[p + 2] - target[p]);
    const Vector3<R> axis = direction_of(
        mul_add(R(contact::kRestAxis), direction_of(target[p + 3] - target[p]), cross(upper, lower)));
    const R tangent = larger(dot(cross(upper, lower), axis) / (R(1.001F) + dot(upper, lower)), R(0.0F));
    const R sharpest(contact::kSharpest);
    put(kept, view.bend(h), axis);
    kept.set(view.bend(h) + 3, R(-2.0F) * tangent);
    kept.set(view.bend(h) + 4,
             R(2.0F) * larger(sharpest - tangent, R(0.0F)) / mul_add(sharpest, tangent, R(1.0F)));
  }
}

/// After `aim_hinges`.
template <class R, class Rows>
PLIANT_LANE void aim_parts(const fast::ContactView& view, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const Points<R, Rows> source{scratch, view.source_radii};
  const Points<R, Rows> target{kept, view.target_radii};
  const Vector3<R> up = splat<R>({0, 1, 0});
  R support(kFarOff);
  R own_support(kFarOff);
  for (Index k = 0; k < view.part_count; ++k) {
    const R lowest = source.lowest(view.parts[k].source, up);
    scratch.set(view.source_part(k), lowest);
    scratch.set(view.source_part(k) + 1, source.bound(view.parts[k].source));
    support = smaller(support, lowest);
    kept.set(view.part_aim(k), target.lowest(view.parts[k].target, up));
    own_support = smaller(own_support, kept.get(view.part_aim(k)));
  }
  const R given = view.has_cues ? scratch.get(view.cues()) : R(0.0F);
  const R floor =
      neg_mul_add(given - support, ramp(given - support, contact::kSinking[0], contact::kSinking[1]), given);
  kept.set(view.floor(), R(view.travel) * floor);

  R held(0.0F);
  R lift(0.0F);
  for (Index k = 0; k < view.part_count; ++k) {
    const ContactTables::Part& part = view.parts[k];
    const Index row = view.part_aim(k);
    const R height = between(scratch.get(view.source_part(k)) - floor, R(0.0F), R(1.0F));
    const R own = kept.get(row) - R(view.travel) * floor;
    const R above = (kept.get(row) - own_support) / R(part.sole == kNoIndex ? 1 : contact::kSoleReach);
    const R hold = (R(1.0F) - ramp(height, part.holds[0], part.holds[1])) *
                   (R(1.0F) - ramp(above, contact::kOutOfReach[0], contact::kOutOfReach[1]));
    Vector3<R> shift = zero3<R>();
    if (part.sole != kNoIndex && view.has_cues) {
      shift = {scratch.get(view.cues() + 1 + 2 * part.sole), R(0.0F),
               scratch.get(view.cues() + 2 + 2 * part.sole)};
    } else if (part.sole != kNoIndex) {
      shift = foothold(view, part, source, target);
    }
    held = held + hold;
    lift = mul_add(hold, R(view.travel) * height - own, lift);
    kept.set(row, hold);
    kept.set(row + View::kHeight, mul_add(hold, R(view.travel) * height - own, own));
    put(kept, row + View::kShift, hold * shift);
    kept.set(row + View::kBound, target.bound(part.target));
  }
  // The whole body goes first, or limbs would bend to make up what it is off by.
  kept.set(view.correction(0, 0) + 1, lift / larger(held, R(1.0F)));
}

/// After `aim_parts`.
template <class R, class Rows>
PLIANT_LANE void aim_pair(const fast::ContactView& view, Index k, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const Points<R, Rows> source{scratch, view.source_radii};
  const Points<R, Rows> target{kept, view.target_radii};
  const ContactTables::Pair& pair = view.pairs[k];
  const ContactTables::Part& limb = view.parts[pair.limb];
  const ContactTables::Part& other = view.parts[pair.other];
  const Index row = view.pair_aim(k);
  for (Index r = row; r < view.pair_aim(k + 1); ++r) kept.set(r, R(0.0F));
  if (limb.source.balls[0] == limb.source.balls[1]) return;
  put(kept, row + View::kSide, direction_of(source.off_core(other, other.source, source[limb.source.box])));
  if (!pair.may_touch) return;

  const float apart = pair.do_both_yield ? contact::kHandsApart : contact::kApart;
  const Approach<R> theirs =
      approach(source, limb.source, scratch.get(view.source_part(pair.limb) + 1), no_move<R>(), other.source,
               scratch.get(view.source_part(pair.other) + 1), R(apart));
  const R touch = R(1.0F) - ramp(theirs.gap, contact::kTouching, apart);
  if (!any_below(R(0.0F), touch)) return;
  const R gap = between(theirs.gap, R(0.0F), R(apart));
  const Vector3<R> way = gap * direction_of(theirs.normal);
  const Vector3<R> on_limb = source.into_box(limb.source, theirs.place);
  const Vector3<R> on_other = source.into_box(other.source, theirs.place - way);
  const Vector3<R> own_way =
      target.out_of_box(limb.target, on_limb) - target.out_of_box(other.target, on_other);
  kept.set(row, touch);
  put(kept, row + View::kOnLimb, on_limb);
  put(kept, row + View::kOnOther, on_other);
  put(kept, row + View::kBetween, mul_add(touch, way - own_way, own_way));
  const R goal = R(contact::kCloser) * gap;
  const R own_gap =
      approach(target, limb.target, R(0.0F), no_move<R>(), other.target, R(0.0F), R(kFarOff)).gap;
  kept.set(row + View::kWidest, mul_add(R(1.0F) - touch, larger(own_gap - goal, R(0.0F)), goal));
}

template <class R, class Rows>
PLIANT_LANE void aim_frame(const fast::ContactView& view, const Rows& kept, const Rows& scratch) {
  aim_hinges<R>(view, kept);
  aim_parts<R>(view, kept, scratch);
  for (Index k = 0; k < view.pair_count; ++k) aim_pair<R>(view, k, kept, scratch);
}
