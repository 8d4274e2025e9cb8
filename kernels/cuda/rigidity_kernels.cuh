#pragma once

// The kernels of the rigidity solve; rigidity.cu holds their memory and launches them. docs/kernels.md counts
// their bytes and operations.

#include <array>

#include "cuda/frames.cuh"

namespace pliant::kernels::cuda {

/// One target's tables and state, as every kernel on its elements sees them.
struct Elements {
  DeviceSpan<const fast::Shape> shapes;
  DeviceSpan<const fast::Blend> blends;
  DeviceSpan<const fast::Stiffness> stiffness;
  DeviceSpan<const Index> term_offsets;
  DeviceSpan<const fast::Term> terms;
  DeviceSpan<const float> field;
  DeviceSpan<const float> u;
  DeviceSpan<const FrameState> frames;
  Lanes lanes;

  /// Whether this slot is an element of a frame that is still iterating.
  [[nodiscard]] PLIANT_LANE bool works_on(const Slot& slot) const {
    return slot.item < shapes.size() && frames[slot.frame].active != 0;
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

static __global__ void __launch_bounds__(kBlock)
    source_normals(DeviceSpan<const fast::Face> faces, std::size_t first_row, DeviceSpan<float> field,
                   Lanes lanes) {
  const auto [item, frame] = slot_of(flat_thread(), lanes);
  if (item >= faces.size()) return;
  const fast::Face face = faces[item];
  const Rows rows(field, lanes, frame);
  rows.set(first_row + item, normal_change<float>(face, rows));
}

static __global__ void __launch_bounds__(kBlock)
    set_handles(DeviceSpan<const Vec3> displacements, std::size_t count, std::size_t first_row,
                DeviceSpan<float> u, Lanes lanes) {
  const auto [handle, frame] = slot_of(flat_thread(), lanes);
  if (handle >= count || frame * count >= displacements.size()) return;
  const Vec3 d = displacements[frame * count + handle];
  Rows(u, lanes, frame)
      .set(first_row + handle, {static_cast<float>(d.x), static_cast<float>(d.y), static_cast<float>(d.z)});
}

static __global__ void __launch_bounds__(kBlock)
    start_elements(Elements elements, DeviceSpan<float4> polar, DeviceSpan<float> forces) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (!elements.works_on(slot)) return;
  const fast::Shape shape = elements.shapes[slot.item];
  const Gradient<float> change = elements.source(slot);
  if (!polar.empty()) {
    Rotations(polar, elements.lanes, slot.frame).set(slot.item, fit_rotation(shape, change));
  }
  store_forces(shape, elements.stiffness[slot.item].animation * change, slot, elements.lanes, forces);
}

static __global__ void __launch_bounds__(kBlock) fit_elements(Elements elements, DeviceSpan<float4> fitted) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (!elements.works_on(slot)) return;
  const fast::Shape shape = elements.shapes[slot.item];
  const Gradient<float> change = surface_change<float>(shape, Rows(elements.u, elements.lanes, slot.frame));
  Rotations(fitted, elements.lanes, slot.frame).set(slot.item, fit_rotation(shape, change));
}

/// One pass through device memory, for a gradient, which needs the result of each.
static __global__ void __launch_bounds__(kBlock)
    relax_elements(Elements elements, DeviceSpan<const float4> fitted, DeviceSpan<const float4> previous,
                   DeviceSpan<float4> relaxed) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (!elements.works_on(slot)) return;
  const fast::Blend blend = elements.blends[slot.item];
  const Quaternion<float> sum =
      blend_rotations(blend, Rotations(fitted, elements.lanes, slot.frame)[slot.item],
                      Rotations(previous, elements.lanes, slot.frame));
  Rotations(relaxed, elements.lanes, slot.frame).set(slot.item, normalized(sum));
}

static __global__ void __launch_bounds__(kBlock)
    stress_elements(Elements elements, DeviceSpan<const float4> rotations, DeviceSpan<float> forces) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (!elements.works_on(slot)) return;
  const fast::Shape shape = elements.shapes[slot.item];
  const fast::Stiffness stiffness = elements.stiffness[slot.item];
  const Gradient<float> surface = surface_change<float>(shape, Rows(elements.u, elements.lanes, slot.frame));
  store_forces(shape, elastic_stress(stiffness, surface, turn_of(rotations, shape, slot, elements.lanes)),
               slot, elements.lanes, forces);
}

/// For each free node, the corners around it: 3 · element + the node's place in it.
struct Incidence {
  DeviceSpan<const Index> offsets;
  DeviceSpan<const Index> corners;
};

/// Frames that have stopped get zeros, so that the solve has nothing to do for them.
static __global__ void __launch_bounds__(kBlock)
    gather_forces(Elements elements, Incidence incidence, DeviceSpan<const float> forces,
                  DeviceSpan<const float> base, DeviceSpan<float> sums) {
  const auto [node, frame] = slot_of(flat_thread(), elements.lanes);
  if (node + 1 >= incidence.offsets.size()) return;
  Float3 sum = zero3<float>();
  if (elements.frames[frame].active != 0) {
    if (!base.empty()) sum = Rows(base, elements.lanes, frame)[node];
    const Rows pulls(forces, elements.lanes, frame);
    for (Index k = incidence.offsets[node], end = incidence.offsets[node + 1]; k < end; ++k) {
      const std::size_t first = std::size_t{2} * (incidence.corners[k] / 3);
      const Index place = incidence.corners[k] % 3;
      sum = place == 0 ? sum - (pulls[first] + pulls[first + 1]) : sum + pulls[first + place - 1];
    }
  }
  Rows(sums, elements.lanes, frame).set(node, sum);
}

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

static __global__ void __launch_bounds__(kBlock)
    apply_momentum(DeviceSpan<const float> step, DeviceSpan<float> previous, DeviceSpan<float> u,
                   DeviceSpan<const FrameState> frames, float push, float lag, Lanes lanes) {
  const auto [row, frame] = slot_of(flat_thread(), lanes);
  if (lanes.times(3 * row) >= previous.size() || frames[frame].active == 0) return;
  const Rows rows(u, lanes, frame);
  const Rows before(previous, lanes, frame);
  const Float3 result = rows[row];
  const float momentum = frames[frame].momentum;
  if (momentum == 0) return before.set(row, result);
  const float back = -lag * momentum;
  const Float3 delta = Rows(step, lanes, frame)[row];
  rows.set(row, overshoot(momentum, push - back, result, before[row], delta));
  before.set(row, mul_add(back, delta, result));
}

struct ElementEnergy {
  Elements elements;
  DeviceSpan<const float4> rotations;

  __device__ Partial operator()(std::size_t element, unsigned frame) const {
    const Slot slot{element, frame};
    const fast::Shape shape = elements.shapes[element];
    return {element_energy(elements.stiffness[element],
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

static __global__ void __launch_bounds__(kBlock)
    carry_followers(DeviceSpan<const fast::Carried> followers, std::size_t first_row,
                    DeviceSpan<const float> field, DeviceSpan<float> u, Lanes lanes) {
  const auto [item, frame] = slot_of(flat_thread(), lanes);
  if (item >= followers.size()) return;
  const fast::Carried follower = followers[item];
  const Rows rows(u, lanes, frame);
  rows.set(first_row + item, carry<float>(follower, rows, Rows(field, lanes, frame)));
}

static __global__ void __launch_bounds__(kBlock)
    sum_drift(MatrixView from_source, MatrixView from_target, DeviceSpan<const float> field,
              DeviceSpan<const float> u, DeviceSpan<float> drift, Lanes lanes) {
  const auto [row, frame] = slot_of(flat_thread(), lanes);
  if (row + 1 >= from_source.offsets.size()) return;
  const Float3 predicted = from_source.add_product(row, Rows(field, lanes, frame), zero3<float>());
  Rows(drift, lanes, frame).set(row, from_target.add_product(row, Rows(u, lanes, frame), predicted));
}

/// From the solve's coordinates to the user's.
struct ToUser {
  Mat3 motion;
  Mat3 travel;
};

/// A warp takes one frame through the pieces in order, since a piece needs its parent's translation.
static __global__ void __launch_bounds__(kBlock)
    place_pieces(DeviceSpan<const Piece> pieces, DeviceSpan<const float> drift,
                 DeviceSpan<const Vec3> source_travel, DeviceSpan<const Vec3> handle_travel, ToUser to_user,
                 DeviceSpan<Vec3> translations, Lanes lanes) {
  const auto frame = static_cast<unsigned>(flat_thread() / kWarp);
  const unsigned lane = threadIdx.x % kWarp;
  if (frame >= source_travel.size()) return;
  const Rows rows(drift, lanes, frame);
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
    const Vec3 base = piece.parent != kNoIndex ? translations[lanes.times(piece.parent) + frame]
                      : piece.held != 0        ? handle_travel[frame]
                                               : to_user.travel * source_travel[frame];
    translations[lanes.times(p) + frame] = base + to_user.motion * sum;
  }
}

// Callers hold frames × vertices, and the kernels rows × frames. The last two kernels turn a tile of 32
// vertices by 32 frames over in shared memory, so that both their reads and their writes are whole lines.

inline constexpr unsigned kTileRows = kBlock / kWarp;
/// Numbers of a tile's vertices, by frames. The odd length keeps a column's entries in different banks.
template <class T>
using Tile = std::array<std::array<T, kWarp + 1>, std::size_t{3} * kWarp>;

inline dim3 tile_grid(std::size_t vertices, std::size_t frames) {
  return {blocks_for(vertices, kWarp), blocks_for(frames, kWarp)};
}

struct SourceRest {
  /// x, y and z of each vertex.
  DeviceSpan<const double> coordinates;
  std::size_t pivot;
  double scale;
};

/// Lanes past the last frame get the rest pose.
template <class Number>
__global__ void __launch_bounds__(kBlock)
    load_poses(DeviceSpan<const Number> poses, SourceRest rest, DeviceSpan<float> field,
               DeviceSpan<Vec3> travel, Lanes lanes) {
  PLIANT_SHARED(Tile<float>, tile);
  const std::size_t scalars = rest.coordinates.size();
  const std::size_t first_scalar = std::size_t{blockIdx.x} * 3 * kWarp;
  const unsigned first_frame = blockIdx.y * kWarp;

  for (unsigned f = threadIdx.y; f < kWarp; f += kTileRows) {
    const std::size_t frame = first_frame + f;
    const auto moved = [&](std::size_t scalar) {
      return poses[frame * scalars + scalar] - rest.coordinates[scalar];
    };
    for (unsigned s = threadIdx.x; s < 3 * kWarp; s += kWarp) {
      const bool present = frame < travel.size() && first_scalar + s < scalars;
      tile[s][f] =
          present ? static_cast<float>(rest.scale * (moved(first_scalar + s) - moved(3 * rest.pivot + s % 3)))
                  : 0;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0 && frame < travel.size()) {
      travel[frame] = {moved(3 * rest.pivot), moved(3 * rest.pivot + 1), moved(3 * rest.pivot + 2)};
    }
  }
  __syncthreads();
  const unsigned frame = first_frame + threadIdx.x;
  for (unsigned s = threadIdx.y; s < 3 * kWarp && first_scalar + s < scalars && frame < lanes.count();
       s += kTileRows) {
    field[lanes.times(first_scalar + s) + frame] = tile[s][threadIdx.x];
  }
}

struct TargetRest {
  DeviceSpan<const double> coordinates;
  DeviceSpan<const Output> outputs;
  Mat3 motion;
};

template <class Number>
__global__ void __launch_bounds__(kBlock)
    store_frames(TargetRest rest, DeviceSpan<const float> u, DeviceSpan<const Vec3> translations,
                 std::size_t frame_count, DeviceSpan<Number> result, DeviceSpan<FrameState> frames,
                 Lanes lanes) {
  PLIANT_SHARED(Tile<double>, tile);
  const std::size_t first_vertex = std::size_t{blockIdx.x} * kWarp;
  const unsigned first_frame = blockIdx.y * kWarp;

  const unsigned own = first_frame + threadIdx.x;
  for (std::size_t v = threadIdx.y; v < kWarp && first_vertex + v < rest.outputs.size() && own < frame_count;
       v += kTileRows) {
    const Output output = rest.outputs[first_vertex + v];
    const Float3 solved = Rows(u, lanes, own)[output.row];
    const Vec3 moved =
        translations[lanes.times(output.piece) + own] + rest.motion * Vec3{solved.x, solved.y, solved.z};
    tile[3 * v][threadIdx.x] = moved.x;
    tile[3 * v + 1][threadIdx.x] = moved.y;
    tile[3 * v + 2][threadIdx.x] = moved.z;
  }
  __syncthreads();
  const std::size_t scalars = rest.coordinates.size();
  for (unsigned f = threadIdx.y; f < kWarp && first_frame + f < frame_count; f += kTileRows) {
    for (unsigned s = threadIdx.x; s < 3 * kWarp && 3 * first_vertex + s < scalars; s += kWarp) {
      const auto value = static_cast<Number>(rest.coordinates[3 * first_vertex + s] + tile[s][f]);
      result[(first_frame + f) * scalars + 3 * first_vertex + s] = value;
      if (!std::isfinite(value)) atomicOr(&frames[first_frame + f].not_finite, 1);
    }
  }
}

}  // namespace pliant::kernels::cuda
