#pragma once

// The kernels of warm starts and gradients; adjoint.cuh holds their memory and launches them.

#include "cuda/rigidity_kernels.cuh"

namespace pliant::kernels::cuda {

#include "shared/adjoint_math.inl"

/// Frames × vertices, in the caller's layout.
template <class Points>
struct CallerFrames {
  Points points;
  std::size_t frames;
  std::size_t vertices;
  Mat3 turn;
};

/// Turns a tile over, as `load_poses` does. With a rest shape the points are positions. Lanes past `count`
/// get zeros.
static __global__ void __launch_bounds__(kBlock)
    load_rows(CallerFrames<PointsIn> given, DeviceSpan<const double> rest, std::size_t count,
              DeviceSpan<float> rows, Lanes lanes) {
  PLIANT_SHARED(Tile<float>, tile);
  const std::size_t first_vertex = std::size_t{blockIdx.x} * kWarp;
  const unsigned first_frame = blockIdx.y * kWarp;
  const std::size_t v = first_vertex + threadIdx.x;
  for (unsigned f = threadIdx.y; f < kWarp; f += kTileRows) {
    Vec3 p;
    if (v < given.vertices && first_frame + f < count) {
      const std::size_t start = (given.frames == 1 ? 0 : first_frame + f) * given.vertices;
      const Coordinates<const double> at_rest{rest.data()};
      p = given.points[start + v];
      p = given.turn * (rest.empty() ? p : p - at_rest[v] - (given.points[start] - at_rest[0]));
    }
    tile[3 * threadIdx.x][f] = static_cast<float>(p.x);
    tile[3 * threadIdx.x + 1][f] = static_cast<float>(p.y);
    tile[3 * threadIdx.x + 2][f] = static_cast<float>(p.z);
  }
  __syncthreads();
  const unsigned frame = first_frame + threadIdx.x;
  for (unsigned s = threadIdx.y;
       s < 3 * kWarp && first_vertex + s / 3 < given.vertices && frame < lanes.count(); s += kTileRows) {
    rows[lanes.times(3 * first_vertex + s) + frame] = tile[s][threadIdx.x];
  }
}

static __global__ void __launch_bounds__(kBlock)
    store_rows(DeviceSpan<const float> rows, CallerFrames<PointsOut> result, DeviceSpan<FrameState> frames,
               Lanes lanes) {
  PLIANT_SHARED(Tile<float>, tile);
  const std::size_t first_vertex = std::size_t{blockIdx.x} * kWarp;
  const unsigned first_frame = blockIdx.y * kWarp;
  const unsigned own = first_frame + threadIdx.x;
  for (unsigned s = threadIdx.y;
       s < 3 * kWarp && first_vertex + s / 3 < result.vertices && own < result.frames; s += kTileRows) {
    tile[s][threadIdx.x] = rows[lanes.times(3 * first_vertex + s) + own];
  }
  __syncthreads();
  const std::size_t v = first_vertex + threadIdx.x;
  for (unsigned f = threadIdx.y; f < kWarp && first_frame + f < result.frames && v < result.vertices;
       f += kTileRows) {
    const Vec3 p = result.turn *
                   Vec3{tile[3 * threadIdx.x][f], tile[3 * threadIdx.x + 1][f], tile[3 * threadIdx.x + 2][f]};
    result.points.set((first_frame + f) * result.vertices + v, p);
    if (!std::isfinite(p.x + p.y + p.z)) atomicOr(&frames[first_frame + f].not_finite, 1);
  }
}

/// A warp for each number of each row. `other` may be empty.
static __global__ void __launch_bounds__(kBlock)
    sum_lanes(DeviceSpan<const float> rows, DeviceSpan<const float> other, std::size_t count,
              DeviceSpan<float> sums, Lanes lanes) {
  const std::size_t number = flat_thread() / kWarp;
  if (number >= sums.size()) return;
  Partial total{0, 0};
  for (std::size_t f = threadIdx.x % kWarp; f < count; f += kWarp) {
    const std::size_t i = lanes.times(number) + f;
    total.sum += other.empty() ? rows[i] : rows[i] * other[i];
  }
  total = sum_warp(total);
  if (threadIdx.x % kWarp == 0) sums[number] = total.sum;
}

struct LargestEntry {
  DeviceSpan<const float> rows;
  Lanes lanes;

  __device__ Partial operator()(std::size_t row, unsigned frame) const {
    const Float3 p = Rows(rows, lanes, frame)[row];
    return {0, fmaxf(fabsf(p.x), fmaxf(fabsf(p.y), fabsf(p.z)))};
  }
};

struct StoreSize {
  DeviceSpan<float> sizes;

  __device__ void operator()(FrameState& /*state*/, unsigned frame, Partial total) const {
    sizes[frame] = total.largest > 1e-36F ? total.largest : 1;
  }
};

static __global__ void __launch_bounds__(kBlock)
    scale_frames(DeviceSpan<float> rows, DeviceSpan<const float> sizes, bool divide, Lanes lanes) {
  const std::size_t i = flat_thread();
  if (i >= rows.size()) return;
  const float size = sizes[slot_of(i, lanes).frame];
  rows[i] *= divide ? 1 / size : size;
}

PLIANT_LANE void store_pull(const Gradient<float>& pull, const Slot& slot, Lanes lanes,
                            DeviceSpan<float> pulls) {
  const Rows out(pulls, lanes, slot.frame);
  out.set(2 * slot.item, pull.first);
  out.set(2 * slot.item + 1, pull.second);
}

static __global__ void __launch_bounds__(kBlock)
    pull_carried(DeviceSpan<const fast::Carried> followers, std::size_t first_row,
                 DeviceSpan<const float> solved, DeviceSpan<const float> seeds, DeviceSpan<float> pulls,
                 Lanes lanes) {
  const Slot slot = slot_of(flat_thread(), lanes);
  if (slot.item >= followers.size()) return;
  const fast::Carried follower = followers[slot.item];
  store_pull(pull_follower(follower, Rows(solved, lanes, slot.frame),
                           Rows(seeds, lanes, slot.frame)[first_row + slot.item]),
             slot, lanes, pulls);
}

static __global__ void __launch_bounds__(kBlock)
    pull_faces(DeviceSpan<const fast::Face> faces, std::size_t first_row, DeviceSpan<const float> field,
               DeviceSpan<const float> seeds, DeviceSpan<float> pulls, Lanes lanes) {
  const Slot slot = slot_of(flat_thread(), lanes);
  if (slot.item >= faces.size()) return;
  const fast::Face face = faces[slot.item];
  store_pull(pull_normal(face, Rows(field, lanes, slot.frame),
                         Rows(seeds, lanes, slot.frame)[first_row + slot.item]),
             slot, lanes, pulls);
}

/// In a pass, each element leaves a seed for each neighbour, which that gathers in the next: adding them with
/// atomics would not repeat.
struct Offers {
  /// For each element, the places in `seeds` that are meant for it.
  Incidence incoming;
  /// Empty before the first pass.
  DeviceSpan<const float4> seeds;

  [[nodiscard]] PLIANT_LANE Quaternion<float> sum(const Slot& slot, Lanes lanes) const {
    Quaternion<float> total = zero4<float>();
    for (Index k = incoming.offsets[slot.item], end = incoming.offsets[slot.item + 1]; k < end; ++k) {
      total = total + Rotations(seeds, lanes, slot.frame)[incoming.corners[k]];
    }
    return total;
  }
};

/// What the solve left, beside the `Elements` whose u is the adjoint unknown.
struct Tape {
  DeviceSpan<const float> solved;
  /// Empty if nothing turns.
  DeviceSpan<const float4> fitted;
  DeviceSpan<float4> fitted_seeds;
  /// Empty unless they are wanted.
  DeviceSpan<float> weight_seeds;

  /// The seed of an element's last rotation.
  [[nodiscard]] PLIANT_LANE Quaternion<float> last_seed(const Elements& elements, const Slot& slot,
                                                        const Quaternion<float>& rotation) const {
    const fast::Shape shape = elements.shapes[slot.item];
    const Gradient<float> adjoint =
        surface_change<float>(shape, Rows(elements.u, elements.lanes, slot.frame));
    if (!weight_seeds.empty()) {
      const Gradient<float> surface = surface_change<float>(shape, Rows(solved, elements.lanes, slot.frame));
      store_pull({stiffness_seeds(adjoint, surface, elements.source(slot), rotation_change(shape, rotation)),
                  zero3<float>()},
                 slot, elements.lanes, weight_seeds);
    }
    return seed_of(rigid_torque(shape, elements.stiffness_of(slot).rigidity, rotation, adjoint), rotation);
  }
};

/// One relaxation pass, backwards. `previous` is what it read.
static __global__ void __launch_bounds__(kBlock)
    pull_blends(Elements elements, Tape tape, DeviceSpan<const float4> previous, Offers taken,
                DeviceSpan<float4> offered) {
  const Lanes lanes = elements.lanes;
  const Slot slot = slot_of(flat_thread(), lanes);
  if (!elements.works_on(slot)) return;
  const fast::Blend blend = elements.blend_of(slot);
  const Relaxed<float> relaxed(blend, Rotations(tape.fitted, lanes, slot.frame)[slot.item],
                               Rotations(previous, lanes, slot.frame));
  const bool last = taken.seeds.empty();
  const Quaternion<float> sum =
      relaxed.sum_seed(last ? tape.last_seed(elements, slot, relaxed.result) : taken.sum(slot, lanes));
  const Rotations own(tape.fitted_seeds, lanes, slot.frame);
  Quaternion<float> seed = mul_add(blend.own_weight, sum, last ? zero4<float>() : own[slot.item]);
  PLIANT_UNROLL
  for (int k = 0; k < 3; ++k) {
    Rotations(offered, lanes, slot.frame).set(3 * slot.item + k, relaxed.pull(blend, k, sum, seed));
  }
  own.set(slot.item, seed);
  if (!tape.weight_seeds.empty()) {
    relaxed.add_weight_seeds(sum, Rows(tape.weight_seeds, lanes, slot.frame), 2 * slot.item);
  }
}

static __global__ void __launch_bounds__(kBlock)
    pull_elements(Elements elements, Tape tape, Offers taken, DeviceSpan<float> forces) {
  const Lanes lanes = elements.lanes;
  const Slot slot = slot_of(flat_thread(), lanes);
  if (!elements.works_on(slot)) return;
  const fast::Shape shape = elements.shapes[slot.item];
  Gradient<float> turning{zero3<float>(), zero3<float>()};
  if (!tape.fitted.empty()) {
    const Quaternion<float> fitted = Rotations(tape.fitted, lanes, slot.frame)[slot.item];
    const Quaternion<float> seed =
        taken.seeds.empty()
            ? tape.last_seed(elements, slot, fitted)
            : taken.sum(slot, lanes) + Rotations(tape.fitted_seeds, lanes, slot.frame)[slot.item];
    turning = pull_rotation(shape, surface_change<float>(shape, Rows(tape.solved, lanes, slot.frame)),
                            torque_of(seed, fitted));
  }
  const Gradient<float> adjoint = surface_change<float>(shape, Rows(elements.u, lanes, slot.frame));
  store_forces(shape, adjoint_stress(elements.stiffness_of(slot), adjoint, turning), slot, lanes, forces);
}

static __global__ void __launch_bounds__(kBlock)
    pull_solids(Elements elements, Tape tape, DeviceSpan<float> forces) {
  const Lanes lanes = elements.lanes;
  const Slot slot = slot_of(flat_thread(), lanes);
  if (!elements.works_on(slot)) return;
  const fast::Solid solid = elements.solid_of(slot);
  const Matrix3<float> f = solid_gradient<float>(solid, Rows(tape.solved, lanes, slot.frame));
  const Matrix3<float> adjoint = solid_change<float>(solid, Rows(elements.u, lanes, slot.frame));
  store_forces(solid, strain_change(f, adjoint), slot, lanes, forces);
  if (tape.weight_seeds.empty()) return;
  Rows(tape.weight_seeds, lanes, slot.frame)
      .set(2 * slot.item, {0, dot(adjoint, nearest_rotation(f) - f), 0});
}

}  // namespace pliant::kernels::cuda
