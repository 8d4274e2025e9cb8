// One round of contact: pose the hinges, measure each part and pair, and take a step. It follows
// contact_shapes.inl.

/// Brings the corrections within their limits, and makes the moves of them.
template <class R, class Rows>
PLIANT_LANE void pose_hinges(const fast::ContactView& view, Index copy, const Rows& kept) {
  using Freedom = ContactTables::Freedom;
  for (Index h = 0; h < view.hinge_count; ++h) {
    const ContactTables::Hinge& hinge = view.hinges[h];
    Vector3<R> v = vector_at(kept, view.correction(copy, h));
    if (hinge.freedom == Freedom::kBend) {
      const Vector3<R> axis = vector_at(kept, view.bend(h));
      v = between(dot(axis, v), kept.get(view.bend(h) + 3), kept.get(view.bend(h) + 4)) * axis;
    }
    v = (R(hinge.reach) / larger(length_of(v), R(hinge.reach))) * v;
    put(kept, view.correction(copy, h), v);

    const Move<R> parent = move_of<R>(view, kept, hinge.parent);
    const Vector3<R> pivot = vector_at(kept, fast::ContactView::point(hinge.point));
    const bool shifts = hinge.freedom == Freedom::kShift;
    put(kept, view.move(h),
        shifts ? parent.turn : parent.turn * normalized(Quaternion<R>{R(2.0F), v.x, v.y, v.z}));
    put(kept, view.move(h) + fast::ContactView::kFrom, pivot);
    put(kept, view.move(h) + fast::ContactView::kTo, parent(shifts ? pivot + v : pivot));
  }
}

/// Finds its clearance over the floor, and its lowest point as that was given.
template <class R, class Rows>
PLIANT_LANE void measure_part(const fast::ContactView& view, Index k, const Rows& kept, const Rows& scratch) {
  const Points<R, Rows> target{kept, view.target_radii};
  const ContactTables::Shape& shape = view.parts[k].target;
  const Move<R> move = move_of<R>(view, kept, view.parts[k].hinge);
  const Vector3<R> up = rotated(inverted(move.turn), splat<R>({0, 1, 0}));
  const R lowest = target.lowest(shape, up);
  const R clearance = lowest - dot(up, move.from) + move.to.y - kept.get(view.floor());
  R total(1e-20F);
  Vector3<R> sum = zero3<R>();
  if (any_below(clearance, R(contact::kNear + kSlack)) || any_below(R(0.0F), kept.get(view.part_aim(k)))) {
    for (Index p = shape.probes[0]; p < shape.probes[1]; ++p) {
      const R share = share_at(dot(up, target[p]) - lowest);
      sum = mul_add(share, target[p], sum);
      total = total + share;
    }
  }
  scratch.set(fast::ContactView::found(k), clearance);
  put(scratch, fast::ContactView::found(k) + 1, (R(1.0F) / total) * sum);
}

template <class R, class Rows>
PLIANT_LANE void measure_pair(const fast::ContactView& view, Index k, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const Points<R, Rows> target{kept, view.target_radii};
  const ContactTables::Pair& pair = view.pairs[k];
  const ContactTables::Part& limb = view.parts[pair.limb];
  const ContactTables::Part& other = view.parts[pair.other];
  const Move<R> move = move_of<R>(view, kept, limb.hinge);
  const Move<R> base = move_of<R>(view, kept, other.hinge);
  const Quaternion<R> back = inverted(base.turn);
  const Approach<R> found =
      approach(target, limb.target, kept.get(view.part_aim(pair.limb) + View::kBound),
               {back * move.turn, move.from, base.from + rotated(back, move.to - base.to)}, other.target,
               kept.get(view.part_aim(pair.other) + View::kBound),
               select(R(0.0F) < kept.get(view.pair_aim(k)), R(kFarOff), R(contact::kNear - pair.give)));
  const R depth = larger(R(-pair.give) - found.gap, R(0.0F));
  const Vector3<R> way_out =
      direction_of(mul_add(depth + depth, vector_at(kept, view.pair_aim(k) + View::kSide),
                           rotated(base.turn, target.off_core(other, other.target, found.place))));
  const Index row = View::found(view.part_count + k);
  scratch.set(row, found.gap);
  put(scratch, row + 1, base(found.place));
  put(scratch, row + 4,
      direction_of(mul_add(depth / R(contact::kDeep), way_out, rotated(base.turn, found.normal))));
}

template <class R, class Rows>
PLIANT_LANE void measure_frame(const fast::ContactView& view, const Rows& kept, const Rows& scratch) {
  for (Index k = 0; k < view.part_count; ++k) measure_part<R>(view, k, kept, scratch);
  for (Index k = 0; k < view.pair_count; ++k) measure_pair<R>(view, k, kept, scratch);
}

/// After the last measuring.
template <class R, class Rows>
PLIANT_LANE void find_unresolved(const fast::ContactView& view, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const auto in_full = [&](Index aim) PLIANT_LAMBDA { return ramp(kept.get(aim), contact::kInFull, 1); };
  Vector3<R> worst = zero3<R>();
  for (Index k = 0; k < view.part_count; ++k) {
    const R clearance = scratch.get(View::found(k));
    worst.x = larger(worst.x, R(0.0F) - clearance);
    if (view.parts[k].sole == kNoIndex) continue;
    worst.x =
        larger(worst.x, in_full(view.part_aim(k)) * (clearance - kept.get(view.part_aim(k) + View::kHeight)));
  }
  for (Index k = 0; k < view.pair_count; ++k) {
    const R gap = scratch.get(View::found(view.part_count + k));
    if (view.pairs[k].weight == 1) worst.y = larger(worst.y, R(-view.pairs[k].give) - gap);
    worst.z = larger(worst.z, in_full(view.pair_aim(k)) * (gap - kept.get(view.pair_aim(k) + View::kWidest)));
  }
  put(kept, view.unresolved(), worst);
}

/// The damped normal equations of one step.
template <class R, class Rows>
class StepSystem {
 public:
  /// The hinges from `first` up to `common` move a point, and those from `second` move it the other way.
  struct Movers {
    Index first;
    Index second;
    Index common;
  };

  PLIANT_LANE StepSystem(const fast::ContactView& view, Index copy, const Rows& kept, const Rows& scratch)
      : view_(view), copy_(copy), kept_(kept), scratch_(scratch) {
    for (Index e = 0; e < view.entry_count; ++e) scratch.set(view.entry(e), R(0.0F));
    for (Index h = 0; h < view.hinge_count; ++h) {
      const ContactTables::Hinge& hinge = view.hinges[h];
      const Vector3<R> v = vector_at(kept, view.correction(copy_, h));
      const R ease = R(1 + contact::kLeastEase) - dot(v, v) / R(hinge.reach * hinge.reach);
      for (Index c = 0; c < 3; ++c) {
        scratch.set(diagonal(3 * h + c), R(hinge.stiffness[c]) / ease);
        scratch.set(view.step(3 * h + c), R(0.0F));
      }
    }
  }

  /// Asks that a point go along `push` by so much. With `twist`, it is the turn about that which counts.
  PLIANT_LANE void ask(const Movers& movers, const Vector3<R>& point, const Vector3<R>& push,
                       const Vector3<R>& twist, R amount, R weight) const {
    if (!any_below(R(0.0F), weight)) return;
    const Index last = 3 * (movers.first > movers.second ? movers.first : movers.second) + 2;
    const Index top = movers.common == kNoIndex ? 0 : view_.unknowns[3 * movers.common].depth + 3;
    for (Index d = top; d <= view_.unknowns[last].depth; ++d) scratch_.set(view_.slope(d), R(0.0F));
    add_slopes(movers.first, movers.common, point, push, twist);
    if (movers.second != movers.first) {
      add_slopes(movers.second, movers.common, point, R(-1.0F) * push, R(-1.0F) * twist);
    }
    const R wanted = between(amount, R(-contact::kLongestStep), R(contact::kLongestStep));
    for (Index u = last; u != kNoIndex && view_.unknowns[u].depth >= top; u = view_.unknowns[u].above) {
      const ContactTables::Unknown unknown = view_.unknowns[u];
      const R own = weight * scratch_.get(view_.slope(unknown.depth));
      add(view_.step(u), own, wanted);
      for (Index d = top; d <= unknown.depth; ++d) {
        add(view_.entry(unknown.first_entry + d), own, scratch_.get(view_.slope(d)));
      }
    }
  }

  /// Solves them as LᵀDL, from the tips of the limbs inwards, and adds the step to the corrections.
  PLIANT_LANE void take() const {
    const Index count = 3 * view_.hinge_count;
    for (Index u = count; u-- > 0;) {
      const Index row = view_.entry(view_.unknowns[u].first_entry);
      const R inverse = R(1.0F) / scratch_.get(diagonal(u));
      const R side = scratch_.get(view_.step(u));
      for (Index a = view_.unknowns[u].above; a != kNoIndex; a = view_.unknowns[a].above) {
        const ContactTables::Unknown above = view_.unknowns[a];
        const R factor = R(0.0F) - inverse * scratch_.get(row + above.depth);
        for (Index d = 0; d <= above.depth; ++d) {
          add(view_.entry(above.first_entry + d), factor, scratch_.get(row + d));
        }
        add(view_.step(a), factor, side);
        scratch_.set(row + above.depth, factor);
      }
      scratch_.set(view_.step(u), inverse * side);
    }
    for (Index u = 0; u < count; ++u) {
      const Index row = view_.entry(view_.unknowns[u].first_entry);
      for (Index a = view_.unknowns[u].above; a != kNoIndex; a = view_.unknowns[a].above) {
        add(view_.step(u), scratch_.get(row + view_.unknowns[a].depth), scratch_.get(view_.step(a)));
      }
    }
    for (Index h = 0; h < view_.hinge_count; ++h) correct(h);
  }

 private:
  [[nodiscard]] PLIANT_LANE Index diagonal(Index u) const {
    return view_.entry(view_.unknowns[u].first_entry + view_.unknowns[u].depth);
  }
  PLIANT_LANE void add(Index row, R a, R b) const { scratch_.set(row, mul_add(a, b, scratch_.get(row))); }

  PLIANT_LANE void add_slopes(Index from, Index common, const Vector3<R>& point, const Vector3<R>& push,
                              const Vector3<R>& twist) const {
    for (Index h = from; h != common; h = view_.hinges[h].parent) {
      const ContactTables::Freedom freedom = view_.hinges[h].freedom;
      const Move<R> move = move_of<R>(view_, kept_, h);
      Vector3<R> slope =
          freedom == ContactTables::Freedom::kShift ? push : cross_add(point - move.to, push, twist);
      if (freedom == ContactTables::Freedom::kBend) {
        const Vector3<R> axis = rotated(move.turn, vector_at(kept_, view_.bend(h)));
        slope = dot(axis, slope) * axis;
      }
      put(scratch_, view_.slope(view_.unknowns[3 * h].depth), slope);
    }
  }

  /// A step is in the scene's axes, and a correction in those that its parent had as it was given.
  PLIANT_LANE void correct(Index h) const {
    const ContactTables::Hinge& hinge = view_.hinges[h];
    const Vector3<R> step = rotated(inverted(move_of<R>(view_, kept_, hinge.parent).turn),
                                    vector_at(scratch_, view_.step(3 * h)));
    const Vector3<R> v = vector_at(kept_, view_.correction(copy_, h));
    const R quarter(hinge.freedom == ContactTables::Freedom::kShift ? 0 : 0.25F);
    const R scale = R(1.0F) / larger(neg_mul_add(quarter, dot(step, v), R(1.0F)), R(0.5F));
    put(kept_, view_.correction(copy_, h), scale * mul_add(quarter + quarter, cross(step, v), step + v));
  }

  const fast::ContactView& view_;
  Index copy_;
  const Rows& kept_;
  const Rows& scratch_;
};

template <class R>
PLIANT_LANE R beyond(R amount, float slack) {
  return amount - between(amount, R(-slack), R(slack));
}

template <class R>
PLIANT_LANE Vector3<R> scene_axis(Index k) {
  return {R(k == 0 ? 1.0F : 0.0F), R(k == 1 ? 1.0F : 0.0F), R(k == 2 ? 1.0F : 0.0F)};
}

template <class R, class Rows>
PLIANT_LANE void ask_of_part(const fast::ContactView& view, Index k, float slack,
                             const StepSystem<R, Rows>& system, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const ContactTables::Part& part = view.parts[k];
  const typename StepSystem<R, Rows>::Movers movers{part.hinge, part.hinge, kNoIndex};
  const R hold = kept.get(view.part_aim(k));
  const R clearance = scratch.get(View::found(k));
  const Vector3<R> given = vector_at(scratch, View::found(k) + 1);
  const Move<R> move = move_of<R>(view, kept, part.hinge);
  const Vector3<R> point = move(given);
  const Points<R, Rows> target{kept, view.target_radii};
  Vector3<R> trail = zero3<R>();
  for (Index c = 0; c < 3; c += 2) {
    if (part.trails[c] != 0) {
      trail = mul_add(R(part.trails[c]), direction_of(target.axis(view.parts[0].target, c)), trail);
    }
  }
  const R depth = larger(R(0.0F) - clearance, R(0.0F)) / R(contact::kBuried);
  system.ask(
      movers, point, direction_of(Vector3<R>{depth * trail.x, R(1.0F), depth * trail.z}), zero3<R>(),
      beyond(larger(R(0.0F) - clearance, hold * (kept.get(view.part_aim(k) + View::kHeight) - clearance)),
             slack),
      mul_add(R(contact::kTouchWeight), hold, R(1.0F) - ramp(clearance, 0, contact::kNear)));
  if (part.sole == kNoIndex) return;
  const Vector3<R> way = given + vector_at(kept, view.part_aim(k) + View::kShift) - point;
  const Vector3<R> level = R(-2.0F) * Vector3<R>{move.turn.x, move.turn.y, move.turn.z};
  PLIANT_NO_UNROLL
  for (Index c = 0; c < 3; ++c) {
    const Vector3<R> axis = scene_axis<R>(c);
    if (c != 1) {
      system.ask(movers, point, axis, zero3<R>(), beyond(dot(axis, way), slack),
                 R(contact::kTouchWeight) * hold);
    }
    system.ask(movers, point, zero3<R>(), axis, R(slack > 0 ? 0.0F : 1.0F) * dot(axis, level),
               R(contact::kLevelWeight) * hold);
  }
}

template <class R, class Rows>
PLIANT_LANE void ask_of_pair(const fast::ContactView& view, Index k, const fast::Round& round,
                             const StepSystem<R, Rows>& system, const Rows& kept, const Rows& scratch) {
  using View = fast::ContactView;
  const ContactTables::Pair& pair = view.pairs[k];
  const ContactTables::Part& limb = view.parts[pair.limb];
  const ContactTables::Part& other = view.parts[pair.other];
  const typename StepSystem<R, Rows>::Movers movers{limb.hinge, pair.do_both_yield ? other.hinge : limb.hinge,
                                                    pair.common};
  const Index aim = view.pair_aim(k);
  const Index row = View::found(view.part_count + k);
  const R touch = kept.get(aim);
  const R gap = scratch.get(row);
  const R clearance = gap + R(pair.give);
  const auto within_step = [&](R way) PLIANT_LAMBDA {
    return between(way, R(-round.body_step), R(round.body_step));
  };
  const R amount = larger(R(0.0F) - clearance, touch * smaller(kept.get(aim + View::kWidest) - gap, R(0.0F)));
  const R weight = mul_add(R(contact::kTouchWeight), touch,
                           R(pair.weight) * (R(1.0F) - ramp(clearance, 0, contact::kNear)));
  system.ask(movers, vector_at(scratch, row + 1), vector_at(scratch, row + 4), zero3<R>(),
             within_step(amount),
             round.is_placing && pair.do_both_yield ? neg_mul_add(touch, weight, weight) : weight);
  if (round.is_closing || !any_below(R(0.0F), touch)) return;
  const Points<R, Rows> target{kept, view.target_radii};
  const Vector3<R> own = move_of<R>(
      view, kept, limb.hinge)(target.out_of_box(limb.target, vector_at(kept, aim + View::kOnLimb)));
  const Vector3<R> goal = move_of<R>(view, kept, other.hinge)(
                              target.out_of_box(other.target, vector_at(kept, aim + View::kOnOther))) +
                          vector_at(kept, aim + View::kBetween);
  PLIANT_NO_UNROLL
  for (Index c = 0; c < 3; ++c) {
    const Vector3<R> axis = scene_axis<R>(c);
    system.ask(movers, own, axis, zero3<R>(), within_step(dot(axis, goal - own)),
               R(contact::kPlaceWeight) * touch);
  }
  // Two hands meet with the sides that the source's do.
  PLIANT_NO_UNROLL
  for (Index c = 0; pair.do_both_yield && c < 6; ++c) {
    const Index hinge = c < 3 ? limb.hinge : other.hinge;
    const Quaternion<R> turn =
        times_conjugate(rotation_at(kept, view.move(hinge)), rotation_at(kept, view.move(pair.common)));
    const Vector3<R> axis = scene_axis<R>(c % 3);
    system.ask({hinge, hinge, pair.common}, own, zero3<R>(), axis,
               R(-2.0F) * dot(axis, Vector3<R>{turn.x, turn.y, turn.z}), R(contact::kFacingWeight) * touch);
  }
}

template <class R, class Rows>
PLIANT_LANE void take_step(const fast::ContactView& view, const fast::Round& round, const Rows& kept,
                           const Rows& scratch) {
  const StepSystem<R, Rows> system(view, round.copy, kept, scratch);
  for (Index k = 0; k < view.part_count; ++k) {
    ask_of_part<R>(view, k, round.is_closing ? contact::kClosingSlack : 0, system, kept, scratch);
  }
  for (Index k = 0; k < view.pair_count; ++k) ask_of_pair<R>(view, k, round, system, kept, scratch);
  system.take();
}
