// Retargeting over the rows of row_math.inl.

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

/// `moves` has contact's, from that of its first hinge on, if the target `is_moved` by them.
template <class R, class Rows, class Moves, class Channels>
PLIANT_LANE void pose_target(const fast::RetargetView& view, const RetargetTables::Target& target,
                             const Rows& rows, const Moves& moves, bool is_moved, const Channels& channels) {
  using View = fast::RetargetView;
  using Contact = fast::ContactView;
  put(rows, view.step(target.steps[0]), splat_rotation<R>(view.steps[target.steps[0]].rest));
  for (Index s = target.steps[0] + 1; s < target.steps[1]; ++s) {
    const RetargetTables::Step& step = view.steps[s];
    const Quaternion<R> parent = rotation_at(rows, view.step(step.parent));
    Quaternion<R> own =
        (step.first == kNoIndex ? parent : turn_of<R>(step, rows)) * splat_rotation<R>(step.rest);
    if (is_moved && step.hinge != kNoIndex) own = rotation_at(moves, Contact::kMoveRows * step.hinge) * own;
    put(rows, view.step(s), own);
    if (step.channel != kNoIndex) {
      put(channels, step.channel, mirrored(normalized(inverted(parent) * own), step.mirror));
    }
  }

  const Index first = target.places[0];
  Vector3<R> hips = mul_add(R(target.scale), vector_at(rows, View::kHips), splat<R>(target.hips_origin));
  if (is_moved) {
    hips =
        mul_add(R(view.heights[1]), vector_at(moves, Contact::kTo) - vector_at(moves, Contact::kFrom), hips);
    put(channels, view.channel_count - 3, vector_at(moves, Contact::kMoveRows * view.hinge_count));
  }
  put(rows, view.place(first), zero3<R>());
  put(rows, view.place(first + 1), hips);
  put(rows, view.place(first + 2),
      mul_add(R(target.scale), vector_at(rows, View::kRoot), splat<R>(target.root_origin)));
  for (Index p = first + RetargetTables::kGivenPlaces; p < target.places[1]; ++p) {
    const RetargetTables::Place& place = view.places[p];
    put(rows, view.place(p),
        vector_at(rows, view.place(place.base)) +
            rotated(rotation_at(rows, view.step(place.step)), splat<R>(place.offset)));
  }
  for (Index s = target.slides[0]; s < target.slides[1]; ++s) {
    const RetargetTables::Slide& slide = view.slides[s];
    const Vector3<R> way = vector_at(rows, view.place(slide.to)) - vector_at(rows, view.place(slide.from));
    put(channels, slide.channel,
        by_axis(splat<R>(slide.unscale), rotated(inverted(rotation_at(rows, view.step(slide.step))), way)));
  }
}

/// One of contact's points, of the source for a `side` of 0, and else of the one target.
template <class R, class Rows>
PLIANT_LANE Vector3<R> attached_point(const fast::RetargetView& view, Index side, Index point,
                                      const Rows& rows) {
  using View = fast::RetargetView;
  const R travel(side == 0 ? 1 : view.targets[0].scale);
  const Vector3<R> origin{travel * rows.get(View::kHips), R(side == 0 ? view.floors[0] : view.floors[1]),
                          travel * rows.get(View::kHips + 2)};
  const Index* const starts = view.attachment_starts + (side == 0 ? 0 : view.source_points);
  Vector3<R> sum = zero3<R>();
  for (Index k = starts[point]; k < starts[point + 1]; ++k) {
    const RetargetTables::Attachment& own = view.attachments[k];
    const Vector3<R> place = vector_at(rows, side == 0 ? view.position(own.place) : view.place(own.place));
    const Quaternion<R> turn = rotation_at(rows, side == 0 ? View::rotation(own.turn) : view.step(own.turn));
    sum = sum + mul_add(R(own.weight), place - origin, rotated(turn, splat<R>(own.offset)));
  }
  return sum;
}

template <class R, class Rows, class Result>
PLIANT_LANE void survey_soles(const fast::RetargetView& view, const Rows& rows, const Result& result) {
  result.set(0, rows.get(fast::RetargetView::kHips) / R(view.heights[0]));
  result.set(1, rows.get(fast::RetargetView::kHips + 2) / R(view.heights[0]));
  for (Index k = 0; k < 2 * view.sole_points; ++k) {
    put(result, 2 + 3 * k, attached_point<R>(view, k % 2, k / 2, rows));
  }
}
