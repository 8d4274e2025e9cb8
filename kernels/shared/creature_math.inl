// One creature's step, and one part's vertices. Included as vector_math.inl is, after it.

using Spin = Quaternion<float>;

PLIANT_LANE Spin to_spin(const pliant::Quaternion& q) {
  return {static_cast<float>(q.w), static_cast<float>(q.v.x), static_cast<float>(q.v.y),
          static_cast<float>(q.v.z)};
}
PLIANT_LANE pliant::Quaternion to_turn(const Spin& q) { return {q.w, {q.x, q.y, q.z}}; }
PLIANT_LANE Point rotated(const Spin& q, const Point& v) { return v + turn_displacement(q, v); }

/// Some multiple of the turn by a small angle.
PLIANT_LANE Spin small_turn(const Point& axis, float angle) {
  const float tangent = 0.5F * angle * mul_add(angle * angle, 1.0F / 12, 1.0F);
  return {1, tangent * axis.x, tangent * axis.y, tangent * axis.z};
}

/// sin 2πt, by Taylor's series on a quarter turn. A GPU's own sine needs local memory.
PLIANT_LANE float sine_of_turns(double turns) {
  const auto t = static_cast<float>(turns - floor(turns + 0.5));
  const float x = 6.2831853F * larger(smaller(t, 0.5F - t), -0.5F - t);
  const float s = x * x;
  return x * (1 - s * (1.0F / 6) *
                      (1 - s * (1.0F / 20) *
                               (1 - s * (1.0F / 42) * (1 - s * (1.0F / 72) * (1 - s * (1.0F / 110))))));
}

inline constexpr auto kStep = static_cast<float>(swim::kStep);

/// The way to the next point of the path, in the creature's sizes; zero once it has arrived.
PLIANT_LANE Point way_to_go(const fast::LakeView& lake, const Order& order, double size, RootState& root) {
  if (root.serial != order.serial) root.next_point = 0;
  root.serial = order.serial;
  if (root.next_point >= order.point_count) return {};
  const Point way =
      to_point((1 / size) * (lake.path_points[order.first_point + root.next_point] - root.position));
  const bool last = !order.loop && root.next_point + 1 == order.point_count;
  const auto near = static_cast<float>(last ? swim::kArrival : swim::kPassing);
  if (dot(way, way) < near * near) {
    root.next_point = order.loop && root.next_point + 1 == order.point_count ? 0 : root.next_point + 1;
  }
  return way;
}

PLIANT_LANE float approach(double& value, float wanted) {
  const auto now = static_cast<float>(value);
  // Below this it is at rest, and would only sink into slow subnormal numbers.
  const float next = mul_add(static_cast<float>(swim::kResponse * swim::kStep), wanted - now, now);
  value = next * next > 1e-24F ? next : 0;
  return static_cast<float>(value);
}

/// Moves the head. Returns its turn, with the sway, and sets `jolt` to the change of its velocity.
PLIANT_LANE Spin steer(const Species& species, const Order& order, double size, const Point& way,
                       RootState& root, Point& jolt) {
  constexpr auto kSteepest = static_cast<float>(swim::kSteepest);
  const Point own_side{0, 0, species.side};
  Spin heading = to_spin(root.heading);
  const Point forward = rotated(heading, splat<float>(species.forward));
  const Point side = rotated(heading, own_side);
  const float distance = square_root(dot(way, way));
  const Point direction = (1 / larger(distance, 1e-20F)) * way;
  const float leftwards = -dot(direction, side);
  const float behind = larger(0.0F, direction.z * side.x - direction.x * side.z);

  const float eagerness = distance > 0 ? static_cast<float>(swim::kTurnRate) : 0;
  const float yaw_rate = approach(
      root.yaw_rate, eagerness * clamped(2 * leftwards + (leftwards < -0.01F ? -behind : behind), -1, 1));
  const float pitch_rate =
      approach(root.pitch_rate, eagerness * (clamped(direction.y, -kSteepest, kSteepest) - forward.y));
  const float speed = approach(
      root.speed, order.speed * smaller(distance, 1.0F) * mul_add(0.35F, dot(direction, forward), 0.65F));
  heading = normalized(small_turn({0, 1, 0}, yaw_rate * kStep) * heading *
                       small_turn(own_side, pitch_rate * kStep));
  root.heading = to_turn(heading);

  jolt = speed * forward - to_point(root.velocity);
  root.velocity = to_wide(speed * forward);
  root.position += swim::kStep * size * root.velocity;
  root.clock += swim::kStep * swim::kStrokes * (1 + root.speed);
  const float sway = static_cast<float>(swim::kSway) * speed / (speed + 0.3F) * sine_of_turns(root.clock);
  constexpr fast::Float3 kAxis = fast::narrowed(swim::kSwayAxis);
  return normalized(heading * small_turn({kAxis[0], kAxis[1], kAxis[2]}, sway));
}

/// Equation 1 for one joint.
PLIANT_LANE void follow(const Joint& joint, const JointState& parent, float blend, const Point& jolt,
                        JointState& state) {
  const Spin turn = to_spin(parent.turn);
  const Point bone = rotated(turn, splat<float>(joint.bone));
  const Point origin = to_point(parent.position);
  const Point before = to_point(state.position);
  const Point stretch = origin + bone - before;
  const float stiffness = mul_add(static_cast<float>(swim::kCubicSpring),
                                  dot(stretch, stretch) / dot(bone, bone), static_cast<float>(swim::kSpring));
  const Point velocity =
      (1 / mul_add(kStep * kStep, stiffness, static_cast<float>(1 + swim::kStep * swim::kDamper))) *
      mul_add(kStep * stiffness, stretch, to_point(state.velocity) - jolt);
  const Point after = mul_add(blend, stretch, mul_add((1 - blend) * kStep, velocity, before));
  const Point now = after - origin;
  const Point axis = cross(bone, now);
  // The small term keeps the turn finite for a bone that has shrunk to nothing.
  const Spin least{square_root(dot(bone, bone) * dot(now, now)) + dot(bone, now) + 1e-12F, axis.x, axis.y,
                   axis.z};
  state = {to_wide(after), to_wide((1 / kStep) * (after - before)), to_turn(normalized(least * turn))};
}

PLIANT_LANE void step_creature(const fast::LakeView& lake, std::size_t m, int steps) {
  const Member member = lake.members[m];
  const Species species = lake.species[member.species];
  const Order order = lake.orders[m];
  JointState* const states = lake.states + member.first_joint;
  RootState root = lake.roots[m];
  for (int s = 0; s < steps; ++s) {
    Point jolt{};
    Point way = way_to_go(lake, order, member.size, root);
    if (root.push != Vec3{}) {
      way = mul_add(static_cast<float>(swim::kSwerve) * square_root(dot(way, way)), to_point(root.push), way);
      root.position += swim::kStep * swim::kShove * member.size * root.push;
    }
    states[0].turn = to_turn(steer(species, order, member.size, way, root, jolt));
    for (Index k = 1; k < species.joint_count; ++k) {
      const Joint joint = lake.joints[species.first_joint + k];
      follow(joint, states[joint.parent], member.blend, jolt, states[k]);
    }
  }
  lake.roots[m] = root;
}

/// A control plane as it now is, from the creature's head and in its sizes.
template <class R>
struct PosedPlane {
  Vector3<R> centre;
  Vector3<R> across;
  Vector3<R> up;
};

template <class R>
PLIANT_LANE PosedPlane<R> pose_plane(const ControlPlane& plane, const JointState* states, double lead) {
  const JointState& joint = states[plane.joint];
  const Spin turn = to_spin(joint.turn);
  const auto spread = [](const Point& p) PLIANT_LAMBDA { return Vector3<R>{R(p.x), R(p.y), R(p.z)}; };
  return {spread(to_point(joint.position + lead * joint.velocity) +
                 rotated(turn, {plane.centre[0], plane.centre[1], 0})),
          spread(rotated(turn, {plane.across[0], plane.across[1], 0})),
          spread(rotated(turn, {0, 0, plane.height}))};
}

/// A part's points now: a blend of those at rest with two frames of its loop.
struct PartPose {
  PLIANT_LANE PartPose(const fast::LakeView& lake, const PartTable& part, double clock, float motion)
      : rest(lake.part_points + part.first), stride(part.stride) {
    if (part.frames == 0) return;
    const double loops = clock * part.fps / part.frames;
    const auto frame = static_cast<float>((loops - floor(loops)) * part.frames);
    const auto whole = static_cast<Index>(frame);
    earlier = rest + std::size_t{4} * stride * (1 + whole % part.frames);
    later = rest + std::size_t{4} * stride * (1 + (whole + 1) % part.frames);
    later_share = motion * (frame - static_cast<float>(whole));
    earlier_share = motion - later_share;
  }

  /// `load` reads one float, or a vector of them.
  template <class Load>
  PLIANT_LANE auto coordinate(Index row, Index v, Load load) const {
    const auto still = load(rest + row * stride + v);
    using R = decltype(load(rest));
    if (earlier == nullptr) return still;
    return mul_add(R(earlier_share), load(earlier + row * stride + v) - still,
                   mul_add(R(later_share), load(later + row * stride + v) - still, still));
  }

  const float* rest;
  const float* earlier = nullptr;
  const float* later = nullptr;
  Index stride;
  float earlier_share = 0;
  float later_share = 0;
};

/// The FFD of one space. A point on a plane gets the same bits from the spaces on both sides of it.
template <class R, class Load>
PLIANT_LANE Vector3<R> place_point(const PosedPlane<R>& near, const PosedPlane<R>& far, const PartPose& part,
                                   Index v, Load load) {
  const R x = part.coordinate(0, v, load);
  const R y = part.coordinate(1, v, load);
  const R z = part.coordinate(2, v, load);
  const R far_z = z * part.coordinate(3, v, load);
  return mul_add(far_z, far.up,
                 mul_add(z - far_z, near.up,
                         mul_add(x, mul_add(y, far.across, far.centre),
                                 (R(1.0F) - x) * mul_add(y, near.across, near.centre))));
}
