#pragma once

// The kernels of the rigidity solve; rigidity.cu holds their memory and launches them. docs/kernels.md counts
// their bytes and operations.

#include <array>

#include "cuda/rigidity_threads.cuh"

namespace pliant::kernels::cuda {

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
  if (elements.works_on(slot)) start_element(elements, slot, polar, forces);
}

static __global__ void __launch_bounds__(kBlock) fit_elements(Elements elements, DeviceSpan<float4> fitted) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (elements.works_on(slot)) fit_element(elements, slot, fitted);
}

/// For a gradient, which needs the result of each pass, and for frames with weights of their own.
static __global__ void __launch_bounds__(kBlock) relax_elements(Elements elements, Pass pass) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (elements.works_on(slot)) pass.take(elements, slot);
}

static __global__ void __launch_bounds__(kBlock)
    stress_elements(Elements elements, DeviceSpan<const float4> rotations, DeviceSpan<float> forces) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (elements.works_on(slot)) stress_element(elements, slot, rotations, forces);
}

/// A tetrahedron's rotation is found where it is used, so this is its local step too.
static __global__ void __launch_bounds__(kBlock)
    stress_solids(Elements elements, bool guided, DeviceSpan<float> forces) {
  const Slot slot = slot_of(flat_thread(), elements.lanes);
  if (elements.works_on(slot)) stress_solid(elements, slot, guided, forces);
}

/// Frames that have stopped get zeros, so that the solve has nothing to do for them.
static __global__ void __launch_bounds__(kBlock)
    gather_forces(Elements elements, Incidence incidence, DeviceSpan<const float> forces,
                  DeviceSpan<const float> base, DeviceSpan<float> sums) {
  const Slot node = slot_of(flat_thread(), elements.lanes);
  if (node.item + 1 >= incidence.offsets.size()) return;
  const bool active = elements.frames[node.frame].active != 0;
  Rows(sums, elements.lanes, node.frame)
      .set(node.item, active ? incidence.gathered(elements, node, forces, base) : zero3<float>());
}

static __global__ void __launch_bounds__(kBlock)
    apply_momentum(Momentum work, DeviceSpan<const FrameState> frames) {
  const Slot slot = slot_of(flat_thread(), work.lanes);
  if (work.lanes.times(3 * slot.item) >= work.previous.size() || frames[slot.frame].active == 0) return;
  work.apply(slot, frames[slot.frame].momentum);
}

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

static __global__ void __launch_bounds__(kBlock)
    place_pieces(DeviceSpan<const Piece> pieces, DeviceSpan<const float> drift,
                 DeviceSpan<const Vec3> source_travel, DeviceSpan<const Vec3> handle_travel, ToUser to_user,
                 DeviceSpan<Vec3> translations, Lanes lanes) {
  const auto frame = static_cast<unsigned>(flat_thread() / kWarp);
  if (frame >= source_travel.size()) return;
  place_frame(pieces, Rows(drift, lanes, frame), {&source_travel[frame], &handle_travel[frame]}, to_user,
              translations.data() + frame, lanes);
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
