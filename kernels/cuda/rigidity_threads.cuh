#pragma once

// What one thread of the rigidity solve does. A batch calls these from the kernels of rigidity_kernels.cuh,
// and joined meshes from the one of joined_kernel.cuh.

#include <utility>

#include "cuda/frames.cuh"

namespace pliant::kernels::cuda {

/// One target's tables and state, as every kernel on its elements sees them.
struct Elements {
  DeviceSpan<const fast::Shape> shapes;
  DeviceSpan<const fast::Blend> blends;
  DeviceSpan<const fast::Stiffness> stiffness;
  DeviceSpan<const Index> term_offsets;
  DeviceSpan<const fast::Term> terms;
  DeviceSpan<const fast::Solid> solids;
  DeviceSpan<const float> field;
  DeviceSpan<const float> u;
  DeviceSpan<const FrameState> frames;
  Lanes lanes;
  /// Empty unless each frame has weights of its own; see `fast::paint`.
  DeviceSpan<const float> painted{};

  /// Whether this slot is an element of a frame that is still iterating.
  [[nodiscard]] PLIANT_LANE bool works_on(const Slot& slot) const {
    return slot.item < shapes.size() + solids.size() && frames[slot.frame].active != 0;
  }

  [[nodiscard]] PLIANT_LANE float own(const Slot& slot, Index which) const {
    return painted[lanes.times(slot.item * fast::kPaintedWeights + which) + slot.frame];
  }
  [[nodiscard]] PLIANT_LANE fast::Stiffness stiffness_of(const Slot& slot) const {
    fast::Stiffness found = stiffness[slot.item];
    if (!painted.empty()) found.rigidity = own(slot, fast::kRigidity);
    return found;
  }
  [[nodiscard]] PLIANT_LANE fast::Blend blend_of(const Slot& slot) const {
    fast::Blend found = blends[slot.item];
    if (painted.empty()) return found;
    found.own_weight = own(slot, fast::kOwnWeight);
    PLIANT_UNROLL
    for (Index k = 0; k < 3; ++k) found.weights[k] = own(slot, fast::kNeighbourWeights + k);
    return found;
  }
  [[nodiscard]] PLIANT_LANE fast::Solid solid_of(const Slot& slot) const {
    fast::Solid found = solids[slot.item];
    if (!painted.empty()) found.rigidity = painted[lanes.times(slot.item) + slot.frame];
    return found;
  }

  /// R − F, where R is the guide's or is fitted.
  [[nodiscard]] PLIANT_LANE Matrix3<float> strain(const fast::Solid& solid, unsigned frame,
                                                  bool guided) const {
    const Matrix3<float> f = solid_gradient<float>(solid, Rows(u, lanes, frame));
    return (guided ? guide_rotation<float>(Rows(field, lanes, frame)) : nearest_rotation(f)) - f;
  }

  [[nodiscard]] PLIANT_LANE Gradient<float> source(const Slot& slot) const {
    return source_change<float>(terms.data() + term_offsets[slot.item],
                                terms.data() + term_offsets[slot.item + 1], Rows(field, lanes, slot.frame));
  }
};

/// δR. A linear problem has no rotations.
PLIANT_LANE Gradient<float> turn_of(DeviceSpan<const float4> rotations, const fast::Shape& shape,
                                    const Slot& slot, Lanes lanes) {
  if (rotations.empty()) return {zero3<float>(), zero3<float>()};
  return rotation_change(shape, Rotations(rotations, lanes, slot.frame)[slot.item]);
}

/// Each element leaves two rows of forces for its nodes to gather, since adding them with atomics would not
/// repeat.
PLIANT_LANE void store_forces(const fast::Shape& shape, const Gradient<float>& stress, const Slot& slot,
                              Lanes lanes, DeviceSpan<float> forces) {
  const Gradient<float> pulls = node_forces(shape, stress);
  const Rows out(forces, lanes, slot.frame);
  out.set(2 * slot.item, pulls.first);
  out.set(2 * slot.item + 1, pulls.second);
}

/// A tetrahedron leaves three.
PLIANT_LANE void store_forces(const fast::Solid& solid, const Matrix3<float>& strain, const Slot& slot,
                              Lanes lanes, DeviceSpan<float> forces) {
  const Matrix3<float> pulls = solid_forces(solid, solid.rigidity, strain);
  const Rows out(forces, lanes, slot.frame);
  out.set(3 * slot.item, pulls.x);
  out.set(3 * slot.item + 1, pulls.y);
  out.set(3 * slot.item + 2, pulls.z);
}

PLIANT_LANE void start_element(const Elements& elements, const Slot& slot, DeviceSpan<float4> polar,
                               DeviceSpan<float> forces) {
  const fast::Shape shape = elements.shapes[slot.item];
  const Gradient<float> change = elements.source(slot);
  if (!polar.empty()) {
    Rotations(polar, elements.lanes, slot.frame).set(slot.item, fit_rotation(shape, change));
  }
  store_forces(shape, elements.stiffness[slot.item].animation * change, slot, elements.lanes, forces);
}

PLIANT_LANE void fit_element(const Elements& elements, const Slot& slot, DeviceSpan<float4> fitted) {
  const fast::Shape shape = elements.shapes[slot.item];
  const Gradient<float> change = surface_change<float>(shape, Rows(elements.u, elements.lanes, slot.frame));
  Rotations(fitted, elements.lanes, slot.frame).set(slot.item, fit_rotation(shape, change));
}

/// One relaxation pass through device memory.
struct Pass {
  DeviceSpan<const float4> fitted;
  DeviceSpan<const float4> previous;
  DeviceSpan<float4> relaxed;
  /// What follows the last pass of a solve takes a quaternion of any length.
  bool last = false;

  /// Pass `number` of `count`, from 1. They take turns between two arrays, and end in the first.
  __host__ __device__ static Pass among(int number, int count, DeviceSpan<const float4> its_fitted,
                                        DeviceSpan<float4> result, DeviceSpan<float4> spare) {
    const bool even = (count - number) % 2 == 0;
    const DeviceSpan<const float4> before = even ? spare : result;
    return {its_fitted, number == 1 ? its_fitted : before, even ? result : spare, number == count};
  }

  PLIANT_LANE void take(const Elements& elements, const Slot& slot) const {
    const Quaternion<float> sum =
        blend_rotations(elements.blend_of(slot), Rotations(fitted, elements.lanes, slot.frame)[slot.item],
                        Rotations(previous, elements.lanes, slot.frame));
    Rotations(relaxed, elements.lanes, slot.frame).set(slot.item, last ? sum : normalized(sum));
  }
};

PLIANT_LANE void stress_element(const Elements& elements, const Slot& slot,
                                DeviceSpan<const float4> rotations, DeviceSpan<float> forces) {
  const fast::Shape shape = elements.shapes[slot.item];
  const fast::Stiffness stiffness = elements.stiffness_of(slot);
  const Gradient<float> surface = surface_change<float>(shape, Rows(elements.u, elements.lanes, slot.frame));
  store_forces(shape, elastic_stress(stiffness, surface, turn_of(rotations, shape, slot, elements.lanes)),
               slot, elements.lanes, forces);
}

PLIANT_LANE void stress_solid(const Elements& elements, const Slot& slot, bool guided,
                              DeviceSpan<float> forces) {
  const fast::Solid solid = elements.solid_of(slot);
  store_forces(solid, elements.strain(solid, slot.frame, guided), slot, elements.lanes, forces);
}

/// For each free node, the corners around it: the element times its 3 or 4, plus the node's place in it.
struct Incidence {
  DeviceSpan<const Index> offsets;
  DeviceSpan<const Index> corners;

  template <Index kCorners>
  [[nodiscard]] PLIANT_LANE Float3 add_pulls(std::size_t node, const Rows<const float>& pulls,
                                             Float3 sum) const {
    for (Index k = offsets[node], end = offsets[node + 1]; k < end; ++k) {
      const std::size_t first = std::size_t{kCorners - 1} * (corners[k] / kCorners);
      if (const Index place = corners[k] % kCorners; place > 0) {
        sum = sum + pulls[first + place - 1];
      } else {
        const Float3 two = pulls[first] + pulls[first + 1];
        sum = sum - (kCorners == 3 ? two : two + pulls[first + 2]);
      }
    }
    return sum;
  }

  /// `base` may be empty.
  [[nodiscard]] PLIANT_LANE Float3 gathered(const Elements& elements, const Slot& node,
                                            DeviceSpan<const float> forces,
                                            DeviceSpan<const float> base) const {
    const Float3 sum = base.empty() ? zero3<float>() : Rows(base, elements.lanes, node.frame)[node.item];
    const Rows pulls(forces, elements.lanes, node.frame);
    return elements.solids.empty() ? add_pulls<3>(node.item, pulls, sum)
                                   : add_pulls<4>(node.item, pulls, sum);
  }
};

/// Adds the step to u, and measures it on the way. `previous` is empty without momentum.
struct TakeStep {
  DeviceSpan<const float> step;
  DeviceSpan<const float> previous;
  DeviceSpan<float> u;
  Lanes lanes;

  __device__ Partial operator()(std::size_t row, unsigned frame) const {
    const Float3 delta = Rows(step, lanes, frame)[row];
    const Rows rows(u, lanes, frame);
    const Float3 result = rows[row] + delta;
    rows.set(row, result);
    const Float3 motion = previous.empty() ? delta : result - Rows(previous, lanes, frame)[row];
    return {dot(delta, motion), counted_step(delta, motion)};
  }
};

struct JudgeStep {
  StepRule rule;

  __device__ void operator()(FrameState& state, unsigned /*frame*/, Partial total) const {
    judge_step(state, total.largest, total.sum, rule);
  }
};

struct Momentum {
  DeviceSpan<const float> step;
  DeviceSpan<float> previous;
  DeviceSpan<float> u;
  float push;
  float lag;
  Lanes lanes;

  PLIANT_LANE void apply(const Slot& slot, float momentum) const {
    const Rows rows(u, lanes, slot.frame);
    const Rows before(previous, lanes, slot.frame);
    const Float3 result = rows[slot.item];
    if (momentum == 0) return before.set(slot.item, result);
    const float back = -lag * momentum;
    const Float3 delta = Rows(step, lanes, slot.frame)[slot.item];
    rows.set(slot.item, overshoot(momentum, push - back, result, before[slot.item], delta));
    before.set(slot.item, mul_add(back, delta, result));
  }
};

struct ElementEnergy {
  Elements elements;
  DeviceSpan<const float4> rotations;
  /// For tetrahedra.
  bool guided;

  __device__ Partial operator()(std::size_t element, unsigned frame) const {
    const Slot slot{element, frame};
    if (!elements.solids.empty()) {
      const fast::Solid solid = elements.solid_of(slot);
      const Matrix3<float> strain = elements.strain(solid, frame, guided);
      return {solid.rigidity * dot(strain, strain), 0};
    }
    const fast::Shape shape = elements.shapes[element];
    return {element_energy(elements.stiffness_of(slot),
                           surface_change<float>(shape, Rows(elements.u, elements.lanes, frame)),
                           elements.source(slot), turn_of(rotations, shape, slot, elements.lanes)),
            0};
  }
};

struct StoreSum {
  DeviceSpan<float> sums;

  __device__ void operator()(FrameState& /*state*/, unsigned frame, Partial total) const {
    sums[frame] = total.sum;
  }
};

/// From the solve's coordinates to the user's.
struct ToUser {
  Mat3 motion;
  Mat3 travel;

  static ToUser of(const TargetTables& target) {
    return {target.diagonal * target.orientation, target.travel_scale * target.orientation};
  }
};

/// A warp takes one frame through the pieces in order, since a piece needs its parent's translation. The
/// travels are the source's and the handles'.
PLIANT_LANE void place_frame(DeviceSpan<const Piece> pieces, const Rows<const float>& rows,
                             std::pair<const Vec3*, const Vec3*> travels, const ToUser& to_user,
                             Vec3* translations, Lanes lanes) {
  const unsigned lane = threadIdx.x % kWarp;
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    const Piece piece = pieces[p];
    Vec3 sum;
    for (Index row = piece.first_row + lane; row < piece.end_row; row += kWarp) {
      const Float3 part = rows[row];
      sum += Vec3{part.x, part.y, part.z};
    }
    for (unsigned distance = kWarp / 2; distance > 0 && piece.end_row - piece.first_row > 1; distance /= 2) {
      sum += Vec3{__shfl_down_sync(~0U, sum.x, distance), __shfl_down_sync(~0U, sum.y, distance),
                  __shfl_down_sync(~0U, sum.z, distance)};
    }
    if (lane != 0) continue;
    const Vec3 base = piece.parent != kNoIndex ? translations[lanes.times(piece.parent)]
                      : piece.held != 0        ? *travels.second
                                               : to_user.travel * *travels.first;
    translations[lanes.times(p)] = base + to_user.motion * sum;
  }
}

}  // namespace pliant::kernels::cuda
