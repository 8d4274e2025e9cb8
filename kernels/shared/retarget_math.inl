// Retargeting over the number type of vector_math.inl. `Rows` has `get(row)` and `set(row, value)` for the
// frames that one thread works on.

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

/// What has no length is no turn.
template <class R>
PLIANT_LANE Quaternion<R> unit(const Quaternion<R>& q) {
  return normalized(select(dot(q, q) < R(1e-20F), splat_rotation<R>({{0, 0, 0, 1}}), q));
}

/// Replaces the source's sampled rotations by their turns, and works out its travel.
template <class R, class Rows>
PLIANT_LANE void turn_source(const fast::RetargetView& view, const Rows& rows) {
  using View = fast::RetargetView;
  const RetargetTables::Travel& travel = view.travel;
  const auto point_of = [&](Index joint, const Vector3<R>& local) PLIANT_LAMBDA {
    return vector_at(rows, view.position(joint)) +
           rotated(rotation_at(rows, View::rotation(joint)),
                   by_axis(vector_at(rows, view.scale(joint)), local));
  };
  for (Index j = 1; j < view.joint_count; ++j) {
    const RetargetTables::Joint& joint = view.joints[j];
    put(rows, View::rotation(j),
        rotation_at(rows, View::rotation(joint.parent)) *
            mirrored(unit(rotation_at(rows, View::rotation(j))), joint.mirror));
    if (j >= travel.placed) continue;
    put(rows, view.position(j), point_of(joint.parent, vector_at(rows, view.position(j))));
    put(rows, view.scale(j),
        by_axis(vector_at(rows, view.scale(joint.parent)), vector_at(rows, view.scale(j))));
  }
  const Vector3<R> hips = point_of(travel.pelvis, splat<R>(travel.hips)) - splat<R>(travel.hips_origin);
  const Vector3<R> root = vector_at(rows, view.position(travel.root)) - splat<R>(travel.root_origin);
  put(rows, View::kHips, hips);
  put(rows, View::kRoot,
      mul_add(rows.get(View::kUnderHips), Vector3<R>{hips.x, R(0.0F), hips.z} - root, root));
  R lowest(1e30F);
  for (Index s = 0; s < view.sole_count; ++s) {
    const RetargetTables::Sole& sole = view.soles[s];
    const R level = rotated(rotation_at(rows, View::rotation(sole.joint)), splat<R>(sole.offset)).y;
    lowest = smaller(lowest, rows.get(view.position(sole.joint) + 1) + level);
  }
  rows.set(View::kClearance, lowest - R(travel.floor));
  for (Index j = 0; j < view.joint_count; ++j) {
    put(rows, View::rotation(j),
        rotation_at(rows, View::rotation(j)) * splat_rotation<R>(view.joints[j].unturn));
  }
}

template <class R, class Rows>
PLIANT_LANE Quaternion<R> turn_of(const RetargetTables::Step& step, const Rows& rows) {
  const Quaternion<R> first = rotation_at(rows, fast::RetargetView::rotation(step.first));
  if (step.second == kNoIndex) return first;
  Quaternion<R> way = inverted(first) * rotation_at(rows, fast::RetargetView::rotation(step.second));
  if (step.twist[0] != 0 || step.twist[1] != 0 || step.twist[2] != 0) {
    const Vector3<R> axis = splat<R>(step.twist);
    const Vector3<R> along = dot(axis, {way.x, way.y, way.z}) * axis;
    way = unit(Quaternion<R>{way.w, along.x, along.y, along.z});
  }
  way = select(way.w < R(0.0F), R(-step.share), R(step.share)) * way;
  way.w = way.w + R(1 - step.share);
  return first * normalized(way);
}

template <class R, class Rows>
PLIANT_LANE void find_places(const fast::RetargetView& view, Index first, Index end, const Rows& rows) {
  for (Index p = first + RetargetTables::kGivenPlaces; p < end; ++p) {
    const RetargetTables::Place& place = view.places[p];
    put(rows, view.place(p),
        vector_at(rows, view.place(place.base)) +
            rotated(rotation_at(rows, view.step(place.step)), splat<R>(place.offset)));
  }
}

template <class R, class Rows>
PLIANT_LANE R lift_of(const fast::RetargetView& view, const RetargetTables::Target& target,
                      const Rows& rows) {
  R lowest = rows.get(view.place(target.first_sole) + 1);
  for (Index p = target.first_sole + 1; p < target.places[1]; ++p) {
    lowest = smaller(lowest, rows.get(view.place(p) + 1));
  }
  const R clearance = rows.get(fast::RetargetView::kClearance);
  constexpr float kFlies = RetargetTables::kFlies;
  const R near = neg_mul_add(clearance, R(view.travel.per_height), R(kFlies)) *
                 R(1 / (kFlies - RetargetTables::kStands));
  const R t = smaller(larger(near, R(0.0F)), R(1.0F));
  return t * t * neg_mul_add(R(2.0F), t, R(3.0F)) *
         (mul_add(R(target.scale), clearance, R(target.floor)) - lowest);
}

template <class R, class Rows, class Channels>
PLIANT_LANE void pose_target(const fast::RetargetView& view, const RetargetTables::Target& target,
                             const Rows& rows, const Channels& channels) {
  using View = fast::RetargetView;
  put(rows, view.step(target.steps[0]), splat_rotation<R>(view.steps[target.steps[0]].rest));
  for (Index s = target.steps[0] + 1; s < target.steps[1]; ++s) {
    const RetargetTables::Step& step = view.steps[s];
    const Quaternion<R> parent = rotation_at(rows, view.step(step.parent));
    const Quaternion<R> own =
        (step.first == kNoIndex ? parent : turn_of<R>(step, rows)) * splat_rotation<R>(step.rest);
    put(rows, view.step(s), own);
    if (step.channel != kNoIndex) {
      put(channels, step.channel, mirrored(normalized(inverted(parent) * own), step.mirror));
    }
  }

  const Index first = target.places[0];
  const Vector3<R> hips =
      mul_add(R(target.scale), vector_at(rows, View::kHips), splat<R>(target.hips_origin));
  put(rows, view.place(first), zero3<R>());
  put(rows, view.place(first + 1), hips);
  put(rows, view.place(first + 2),
      mul_add(R(target.scale), vector_at(rows, View::kRoot), splat<R>(target.root_origin)));
  find_places<R>(view, first, target.places[1], rows);
  if (target.first_sole < target.places[1]) {
    rows.set(view.place(first + 1) + 1, hips.y + lift_of<R>(view, target, rows));
    find_places<R>(view, first, target.first_sole, rows);
  }
  for (Index s = target.slides[0]; s < target.slides[1]; ++s) {
    const RetargetTables::Slide& slide = view.slides[s];
    const Vector3<R> way = vector_at(rows, view.place(slide.to)) - vector_at(rows, view.place(slide.from));
    put(channels, slide.channel,
        by_axis(splat<R>(slide.unscale), rotated(inverted(rotation_at(rows, view.step(slide.step))), way)));
  }
}
