// Playback on CUDA. A block poses one frame's joints; then a thread skins one vertex in a tile of frames, so
// that it fetches the vertex and each of its blendshapes' offsets once for all of them. Only the times cross
// the bus.

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "cuda/channel.hpp"
#include "cuda/launch.cuh"
#include "shared/skinning.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr unsigned kTileFrames = 4;
/// Frames whose joints are posed by one launch. They fill any GPU, and bound the scratch memory.
constexpr std::size_t kMostFrames = 4096;
/// A character has a few hundred tracks, and few joints at each depth.
constexpr unsigned kPoseThreads = 128;

/// One blendshape's offset for one vertex.
template <class Real>
struct alignas(16) ShapeEntry {
  Real x, y, z;
  Index shape;
};

struct RigView {
  DeviceSpan<const Index> parents;
  DeviceSpan<const Transform> rest;
  /// The joints by depth, and where each depth ends.
  DeviceSpan<const Index> order;
  DeviceSpan<const Index> depth_ends;
  DeviceSpan<const Binding::Bind> binds;
  DeviceSpan<const double> weights;
  DeviceSpan<const ClipTables::Curve> curves;
  DeviceSpan<const double> key_times;
  DeviceSpan<const double> key_values;
};

/// Each is frames × joints, shapes or binds. There are no motions for a linear skin.
template <class Real>
struct PoseView {
  DeviceSpan<Transform> locals;
  DeviceSpan<Affine> worlds;
  DeviceSpan<double> weights;
  DeviceSpan<fast::Columns<Real>> matrices;
  DeviceSpan<fast::DualMotion> motions;
  DeviceSpan<fast::Padded<Real>> origins;
};

template <class Real>
struct SkinView {
  Vec3 centre;
  std::size_t binds;
  std::size_t shapes;
  DeviceSpan<const fast::Padded<Real>> points;
  DeviceSpan<const std::size_t> starts;
  DeviceSpan<const fast::Influence<Real>> influences;
  DeviceSpan<const double> dual_shares;
  /// Empty without blendshapes.
  DeviceSpan<const std::size_t> entry_starts;
  DeviceSpan<const ShapeEntry<Real>> entries;
};

template <class Real>
__global__ void __launch_bounds__(kPoseThreads, 1)
    pose_joints(RigView rig, DeviceSpan<const double> times, Vec3 centre, PoseView<Real> poses) {
  const std::size_t frame = blockIdx.x;
  Transform* const locals = poses.locals.data() + frame * rig.rest.size();
  Affine* const worlds = poses.worlds.data() + frame * rig.rest.size();
  double* const weights = poses.weights.data() + frame * rig.weights.size();
  for (std::size_t j = threadIdx.x; j < rig.rest.size(); j += kPoseThreads) locals[j] = rig.rest[j];
  for (std::size_t s = threadIdx.x; s < rig.weights.size(); s += kPoseThreads) weights[s] = rig.weights[s];
  __syncthreads();
  for (std::size_t c = threadIdx.x; c < rig.curves.size(); c += kPoseThreads) {
    const ClipTables::Curve curve = rig.curves[c];
    const fast::Keys keys = fast::keys_of(curve, rig.key_times.data(), rig.key_values.data());
    fast::assign(curve.property, curve.target, fast::sampled(keys, times[frame]), locals, weights);
  }
  __syncthreads();
  for (std::size_t j = threadIdx.x; j < rig.rest.size(); j += kPoseThreads) worlds[j] = locals[j].matrix();
  __syncthreads();
  for (std::size_t depth = 1; depth < rig.depth_ends.size(); ++depth) {
    for (std::size_t i = rig.depth_ends[depth - 1] + threadIdx.x; i < rig.depth_ends[depth];
         i += kPoseThreads) {
      const Index j = rig.order[i];
      worlds[j] = worlds[rig.parents[j]] * worlds[j];
    }
    __syncthreads();
  }
  const auto map_of = [&](std::size_t b) { return worlds[rig.binds[b].joint] * rig.binds[b].inverse_bind; };
  const fast::Padded<Real> origin = fast::origin_of<Real>(map_of(0), centre);
  if (threadIdx.x == 0) poses.origins[frame] = origin;
  for (std::size_t b = threadIdx.x; b < rig.binds.size(); b += kPoseThreads) {
    const Affine map = map_of(b);
    poses.matrices[frame * rig.binds.size() + b] = fast::columns_of(map, centre, origin);
    if (!poses.motions.empty()) poses.motions[frame * rig.binds.size() + b] = fast::dual_motion_of(map);
  }
}

__device__ inline float fused(float a, float b, float c) { return fmaf(a, b, c); }
__device__ inline double fused(double a, double b, double c) { return fma(a, b, c); }

template <class Real>
__device__ fast::Padded<Real> fused(Real a, const fast::Padded<Real>& b, const fast::Padded<Real>& c) {
  return {{fused(a, b[0], c[0]), fused(a, b[1], c[1]), fused(a, b[2], c[2]), 0}};
}

/// `result` gets the frames from `start` up to `end`. Neighbouring vertices mostly share their binds, so a
/// warp's loads of a matrix are a few broadcasts.
template <class Real, bool kDual>
__global__ void __launch_bounds__(kBlock)
    skin_points(SkinView<Real> skin, PoseView<Real> poses, std::size_t start, std::size_t end, Real* result) {
  const std::size_t v = flat_thread();
  if (v >= skin.points.size()) return;
  const std::size_t first = start + std::size_t{blockIdx.y} * kTileFrames;
  // A short tile repeats its last frame, and stores it once.
  const auto frame_of = [&](unsigned k) { return first + k < end ? first + k : end - 1; };

  std::array<fast::Padded<Real>, kTileFrames> points{};
  std::array<fast::Padded<Real>, kTileFrames> sums{};
  PLIANT_UNROLL
  for (unsigned k = 0; k < kTileFrames; ++k) points[k] = skin.points[v];
  if (!skin.entries.empty()) {
    for (std::size_t e = skin.entry_starts[v]; e < skin.entry_starts[v + 1]; ++e) {
      const ShapeEntry<Real> entry = skin.entries[e];
      PLIANT_UNROLL
      for (unsigned k = 0; k < kTileFrames; ++k) {
        const auto weight = static_cast<Real>(poses.weights[frame_of(k) * skin.shapes + entry.shape]);
        points[k] = fused(weight, fast::Padded<Real>{{entry.x, entry.y, entry.z, 0}}, points[k]);
      }
    }
  }
  for (std::size_t i = skin.starts[v]; i < skin.starts[v + 1]; ++i) {
    const fast::Influence<Real> influence = skin.influences[i];
    PLIANT_UNROLL
    for (unsigned k = 0; k < kTileFrames; ++k) {
      const fast::Columns<Real>& m = poses.matrices[frame_of(k) * skin.binds + influence.bind];
      const fast::Padded<Real>& p = points[k];
      sums[k] =
          fused(influence.weight, fused(p[2], m[2], fused(p[1], m[1], fused(p[0], m[0], m[3]))), sums[k]);
    }
  }
  PLIANT_UNROLL
  for (unsigned k = 0; k < kTileFrames; ++k) {
    if (first + k >= end) break;
    fast::Padded<Real> out = fused(Real{1}, sums[k], poses.origins[first + k]);
    if (kDual && skin.dual_shares[v] != 0) {
      const Vec3 linear{out[0], out[1], out[2]};
      const Vec3 dual = fast::by_dual_quaternions(
          skin.centre + Vec3{points[k][0], points[k][1], points[k][2]},
          skin.influences.data() + skin.starts[v], skin.influences.data() + skin.starts[v + 1],
          poses.motions.data() + (first + k) * skin.binds);
      out = fast::padded_as<Real>(linear + skin.dual_shares[v] * (dual - linear));
    }
    Real* const to = result + 3 * ((first + k - start) * skin.points.size() + v);
    PLIANT_UNROLL
    for (int a = 0; a < 3; ++a) to[a] = out[a];
  }
}

/// Grows an array, and loses what it held.
template <class T>
DeviceSpan<T> room(DeviceArray<T>& array, std::size_t size) {
  if (array.size() < size) array = DeviceArray<T>(size);
  return array.span().first(size);
}

/// What is on the device in one number type.
template <class Real>
struct Typed {
  explicit Typed(const fast::Skin<Real>& skin)
      : centre(skin.centre), points(skin.points), influences(skin.influences) {}

  /// Turns the shapes' lists into one for each vertex, so that no two threads add to one point.
  void load(const ShapeTables& shapes) {
    std::vector<std::size_t> starts(shapes.vertices.empty() ? 0 : points.size() + 1);
    for (const Index v : shapes.vertices) ++starts[v + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    entry_starts = DeviceArray(starts);
    std::vector<ShapeEntry<Real>> sorted(shapes.vertices.size());
    for (Index s = 0; s < shapes.weights.size(); ++s) {
      for (std::size_t i = shapes.starts[s]; i < shapes.starts[s + 1]; ++i) {
        const fast::Padded<Real> offset = fast::padded_as<Real>(shapes.offsets[i]);
        sorted[starts[shapes.vertices[i]]++] = {offset[0], offset[1], offset[2], s};
      }
    }
    entries = DeviceArray(sorted);
  }

  Vec3 centre;
  DeviceArray<fast::Padded<Real>> points;
  DeviceArray<fast::Influence<Real>> influences;
  DeviceArray<std::size_t> entry_starts;
  DeviceArray<ShapeEntry<Real>> entries;
  DeviceArray<fast::Columns<Real>> matrices;
  DeviceArray<fast::Padded<Real>> origins;
};

class Engine final : public PlaybackEngine {
 public:
  Engine(const Execution& execution, const RigTables& rig)
      : device_(execution.device),
        memory_(execution.memory),
        rig_(rig),
        parents_(rig.parents),
        rest_(rig.rest),
        binds_(rig.binds),
        starts_(rig.skin.starts),
        dual_shares_(rig.skin.dual_shares),
        channel_(execution) {
    std::vector<Index> depths(rig.parents.size());
    std::vector<Index> ends;
    for (std::size_t j = 0; j < depths.size(); ++j) {
      depths[j] = rig.parents[j] == kNoIndex ? 0 : depths[rig.parents[j]] + 1;
      ends.resize(std::max<std::size_t>(ends.size(), depths[j] + 1));
      ++ends[depths[j]];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Index> order(depths.size());
    std::iota(order.begin(), order.end(), Index{0});
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return depths[a] < depths[b]; });
    order_ = DeviceArray(order);
    depth_ends_ = DeviceArray(ends);
  }

  void load(const ShapeTables& shapes) override {
    const DeviceScope scope(device_);
    shapes_ = &shapes;
    stored_weights_ = DeviceArray(shapes.weights);
    if (auto& narrow = std::get<0>(typed_)) narrow->load(shapes);
    if (auto& wide = std::get<1>(typed_)) wide->load(shapes);
  }

  void load(const ClipTables& clip) override {
    const DeviceScope scope(device_);
    curves_ = DeviceArray(clip.curves);
    key_times_ = DeviceArray(clip.times);
    key_values_ = DeviceArray(clip.values);
  }

  void play(std::span<const double> times, PointsOut frames, CudaStream producer) override {
    const DeviceScope scope(device_);
    const std::size_t frame_bytes =
        rest_.size() * (sizeof(Transform) + sizeof(Affine)) +
        binds_.size() * (sizeof(fast::Columns<double>) + sizeof(fast::DualMotion)) +
        stored_weights_.size() * sizeof(double);
    const std::size_t most = std::clamp<std::size_t>(memory_ / 4 / frame_bytes, 1, kMostFrames);
    for (std::size_t first = 0; first < times.size(); first += most) {
      const std::span some = times.subspan(first, std::min(most, times.size() - first));
      const PointsOut points = frames.from(first * rig_.skin.points.size());
      points.wide != nullptr ? play<double>(some, points, producer) : play<float>(some, points, producer);
    }
  }

 private:
  template <class Real>
  Typed<Real>& typed() {
    auto& slot = std::get<std::optional<Typed<Real>>>(typed_);
    if (slot) return *slot;
    Typed<Real> fresh{fast::Skin<Real>(rig_.skin)};
    if (shapes_ != nullptr) fresh.load(*shapes_);
    return slot.emplace(std::move(fresh));
  }

  template <class Real>
  void play(std::span<const double> times, PointsOut frames, CudaStream producer) {
    Typed<Real>& own = typed<Real>();
    const std::size_t count = times.size();
    const std::size_t binds = binds_.size();
    const std::size_t shapes = stored_weights_.size();
    const bool dual = dual_shares_.size() > 0;
    const PoseView<Real> poses{room(locals_, count * rest_.size()),      room(worlds_, count * rest_.size()),
                               room(weights_, count * shapes),           room(own.matrices, count * binds),
                               room(motions_, dual ? count * binds : 0), room(own.origins, count)};
    times_.upload(times, channel_.stream);
    const RigView rig{parents_.view(),    rest_.view(),      order_.view(),
                      depth_ends_.view(), binds_.view(),     stored_weights_.view(),
                      curves_.view(),     key_times_.view(), key_values_.view()};
    launch(pose_joints<Real>, static_cast<unsigned>(count), kPoseThreads, 0, channel_.stream, rig,
           times_.device.view(), own.centre, poses);

    const SkinView<Real> skin{own.centre,
                              binds,
                              shapes,
                              own.points.view(),
                              starts_.view(),
                              own.influences.view(),
                              dual_shares_.view(),
                              own.entry_starts.view(),
                              own.entries.view()};
    const std::size_t vertices = own.points.size();
    channel_.fill(
        frames, producer, count, [&](std::size_t f) { return f * vertices; },
        [&](std::size_t first, std::size_t end, PointsOut points) {
          const dim3 grid(blocks_for(vertices, kBlock), blocks_for(end - first, kTileFrames));
          launch(dual ? skin_points<Real, true> : skin_points<Real, false>, grid, kBlock, 0, channel_.stream,
                 skin, poses, first, end, reinterpret_cast<Real*>(points.address()));
        });
  }

  int device_;
  std::size_t memory_;
  const RigTables& rig_;
  const ShapeTables* shapes_ = nullptr;

  DeviceArray<Index> parents_;
  DeviceArray<Transform> rest_;
  DeviceArray<Index> order_;
  DeviceArray<Index> depth_ends_;
  DeviceArray<Binding::Bind> binds_;
  DeviceArray<std::size_t> starts_;
  DeviceArray<double> dual_shares_;
  DeviceArray<double> stored_weights_;
  DeviceArray<ClipTables::Curve> curves_;
  DeviceArray<double> key_times_;
  DeviceArray<double> key_values_;
  std::tuple<std::optional<Typed<float>>, std::optional<Typed<double>>> typed_;

  Staged<double> times_{kMostFrames};
  DeviceArray<Transform> locals_;
  DeviceArray<Affine> worlds_;
  DeviceArray<double> weights_;
  DeviceArray<fast::DualMotion> motions_;
  Channel channel_;
};

}  // namespace

std::unique_ptr<PlaybackEngine> playback_engine(const Execution& execution, const RigTables& rig) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, rig);
}

}  // namespace pliant::kernels::cuda
