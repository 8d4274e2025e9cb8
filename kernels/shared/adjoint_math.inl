// The transposed derivatives of rigidity_math.inl, included after it in the same way. The seed of a rotation
// is a torque: its inner product with a small turn is what that turn adds.

template <class R>
PLIANT_LANE Gradient<R> with_tangents(const fast::Shape& shape, const Gradient<R>& change) {
  return {change.first + splat<R>(shape.tangent1), change.second + splat<R>(shape.tangent2)};
}

template <class R>
PLIANT_LANE R dot(const Gradient<R>& a, const Gradient<R>& b) {
  return dot(a.first, b.first) + dot(a.second, b.second);
}

template <class R>
PLIANT_LANE Quaternion<R> operator+(const Quaternion<R>& a, const Quaternion<R>& b) {
  return {a.w + b.w, a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class R>
PLIANT_LANE Quaternion<R> zero4() {
  return {R(0.0F), R(0.0F), R(0.0F), R(0.0F)};
}

template <class R>
PLIANT_LANE Quaternion<R> seed_of(const Vector3<R>& torque, const Quaternion<R>& rotation) {
  return Quaternion<R>{R(0.0F), torque.x + torque.x, torque.y + torque.y, torque.z + torque.z} * rotation;
}

template <class R>
PLIANT_LANE Vector3<R> torque_of(const Quaternion<R>& seed, const Quaternion<R>& rotation) {
  const Quaternion<R> product = times_conjugate(seed, rotation);
  return R(0.5F) * Vector3<R>{product.x, product.y, product.z};
}

/// On an element's rotation, where `adjoint` is the gradient of the adjoint unknown over it.
template <class R>
PLIANT_LANE Vector3<R> rigid_torque(const fast::Shape& shape, R rigidity, const Quaternion<R>& rotation,
                                    const Gradient<R>& adjoint) {
  const Gradient<R> turned = with_tangents(shape, rotation_change(shape, rotation));
  return rigidity * cross_add(turned.first, adjoint.first, cross(turned.second, adjoint.second));
}

/// Of `fit_rotation`. A torque tilts the normal, and turns the triangle about it.
template <class R>
PLIANT_LANE Gradient<R> pull_rotation(const fast::Shape& shape, const Gradient<R>& change,
                                      const Vector3<R>& torque) {
  const Gradient<R> f = with_tangents(shape, change);
  const Vector3<R> area = cross(f.first, f.second);
  const R area_squared = dot(area, area);
  const R per_area = select(R(1e-20F) < area_squared, R(1.0F) / square_root(area_squared), R(0.0F));
  const Vector3<R> normal = per_area * area;
  const Vector3<R> along = cross_add(f.second, normal, f.first);
  const R twist = dot(torque, normal) / (dot(along, along) + R(1e-30F));
  return {neg_mul_add(per_area * dot(f.second, torque), normal, twist * cross(normal, along)),
          neg_mul_add(twist, along, per_area * dot(f.first, torque) * normal)};
}

/// One relaxation pass for one element, taken again.
template <class R>
struct Relaxed {
  struct Neighbour {
    Quaternion<R> rotation;
    R inner;
  };

  template <class Blend, class Rotations>
  PLIANT_LANE Relaxed(const Blend& blend, const Quaternion<R>& its_fitted, const Rotations& previous)
      : fitted(its_fitted), result(R(blend.own_weight) * fitted) {
    PLIANT_UNROLL
    for (int k = 0; k < 3; ++k) {
      const Quaternion<R> rotation = previous[blend.neighbours[k]];
      neighbours[k] = {rotation, dot(rotation, fitted)};
      result = mul_add(signed_weight(blend.weights[k], neighbours[k].inner), rotation, result);
    }
    scale = R(1.0F) / square_root(dot(result, result));
    result = scale * result;
  }

  /// Of the sum before it was normalised.
  [[nodiscard]] PLIANT_LANE Quaternion<R> sum_seed(const Quaternion<R>& seed) const {
    return scale * mul_add(R(0.0F) - dot(result, seed), result, seed);
  }

  /// The seed of neighbour k's inner product, which is 0 unless its weight fades.
  template <class Blend>
  [[nodiscard]] PLIANT_LANE R fading(const Blend& blend, int k, const Quaternion<R>& sum) const {
    constexpr auto kFade = static_cast<float>(kSignFade);
    return select(neighbours[k].inner * neighbours[k].inner < R(kFade * kFade),
                  R(blend.weights[k]) * R(1 / kFade) * dot(sum, neighbours[k].rotation), R(0.0F));
  }

  /// Returns neighbour k's seed, and adds to the fitted rotation's. Where its weight fades, both move that.
  PLIANT_LANE Quaternion<R> pull(const fast::Blend& blend, int k, const Quaternion<R>& sum,
                                 Quaternion<R>& fitted_seed) const {
    const R fade = fading(blend, k, sum);
    fitted_seed = mul_add(fade, neighbours[k].rotation, fitted_seed);
    return mul_add(fade, fitted, signed_weight(blend.weights[k], neighbours[k].inner) * sum);
  }

  /// Adds to the element's two rows of `kWeightSeeds`, which start at `row`.
  template <class Rows>
  PLIANT_LANE void add_weight_seeds(const Quaternion<R>& sum, const Rows& seeds, std::size_t row) const {
    const auto of = [&](int k) PLIANT_LAMBDA {
      return signed_weight(1.0F, neighbours[k].inner) * dot(sum, neighbours[k].rotation);
    };
    seeds.set(row, seeds[row] + Vector3<R>{R(0.0F), R(0.0F), dot(sum, fitted)});
    seeds.set(row + 1, seeds[row + 1] + Vector3<R>{of(0), of(1), of(2)});
  }

  Quaternion<R> fitted;
  Quaternion<R> result;
  std::array<Neighbour, 3> neighbours;
  R scale;
};

/// The seeds of an element's animation and rigidity, as the first of its rows of `kWeightSeeds`.
template <class R>
PLIANT_LANE Vector3<R> stiffness_seeds(const Gradient<R>& adjoint, const Gradient<R>& surface,
                                       const Gradient<R>& source, const Gradient<R>& rotation) {
  const R own = dot(adjoint, surface);
  return {dot(adjoint, source) - own, dot(adjoint, rotation) - own, R(0.0F)};
}

/// The counterpart of `elastic_stress`. `turning` comes from `pull_rotation`.
template <class R, class Stiffness>
PLIANT_LANE Gradient<R> adjoint_stress(const Stiffness& stiffness, const Gradient<R>& adjoint,
                                       const Gradient<R>& turning) {
  const R total(stiffness.animation + stiffness.rigidity);
  return {neg_mul_add(total, adjoint.first, turning.first),
          neg_mul_add(total, adjoint.second, turning.second)};
}

/// Of the turning part of `carry`.
template <class R, class Rows>
PLIANT_LANE Gradient<R> pull_follower(const fast::Carried& follower, const Rows& solved,
                                      const Vector3<R>& seed) {
  const Gradient<R> change = surface_change<R>(follower.frame, solved);
  const Vector3<R> offset = splat<R>(follower.offset);
  const Vector3<R> arm = offset + turn_displacement(fit_rotation(follower.frame, change), offset);
  return node_forces(follower.frame, pull_rotation(follower.frame, change, cross(arm, seed)));
}

/// Of `normal_change`.
template <class R, class Rows>
PLIANT_LANE Gradient<R> pull_normal(const fast::Face& face, const Rows& field, const Vector3<R>& seed) {
  const Vector3<R> origin = field[face.vertices[0]];
  const Vector3<R> edge1 = splat<R>(face.edge1) + (field[face.vertices[1]] - origin);
  const Vector3<R> edge2 = splat<R>(face.edge2) + (field[face.vertices[2]] - origin);
  const Vector3<R> normal = cross(edge1, edge2);
  const R square = dot(normal, normal) + R(1e-36F);
  const Vector3<R> pull = (R(1.0F) / square_root(square_root(square))) *
                          neg_mul_add(R(0.5F) * dot(normal, seed) / square, normal, seed);
  return {cross(edge2, pull), cross(pull, edge1)};
}
