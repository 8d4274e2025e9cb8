// Fitting a skin on CUDA. A warp's lanes are frames, so it reads a table's record as a broadcast and a whole
// line wherever that points. The frames stay on the device; tables, poses and weights cross for each call.

#include "cpu/threads.hpp"
#include "cuda/math.cuh"
#include "cuda/parcel.hpp"
#include "shared/skin_tables.hpp"

namespace pliant::kernels::cuda {
namespace {

template <class R>
PLIANT_LANE R load(const float* from) {
  return *from;
}

PLIANT_LANE void store(float value, float* to) { *to = value; }

#include "shared/skin_math.inl"

constexpr unsigned kWarps = kBlock / kWarp;

/// Turns frames × scalars into rows, a tile of 32 by 32 at a time, so that both reads and writes are whole
/// lines. `origins` gets each frame's first vertex.
__global__ void __launch_bounds__(kBlock)
    turn_frames(DeviceSpan<const float> given, std::size_t frames, float scale, std::size_t stride,
                float* rows, float* origins) {
  // The odd length keeps a column's entries in different banks.
  using Tile = std::array<std::array<float, kWarp + 1>, kWarp>;
  PLIANT_SHARED(Tile, tile);
  const std::size_t scalars = given.size() / frames;
  const std::size_t first_scalar = std::size_t{blockIdx.x} * kWarp;
  const std::size_t first_frame = std::size_t{blockIdx.y} * kWarp;
  const std::size_t own = first_scalar + threadIdx.x;
  for (unsigned f = threadIdx.y; f < kWarp; f += kWarps) {
    const float* const frame = given.data() + (first_frame + f) * scalars;
    const bool present = first_frame + f < frames && own < scalars;
    tile[threadIdx.x][f] = present ? scale * (frame[own] - frame[own % 3]) : 0;
    if (present && own < 3) origins[3 * (first_frame + f) + own] = frame[own];
  }
  __syncthreads();
  for (unsigned s = threadIdx.y; s < kWarp && first_scalar + s < scalars; s += kWarps) {
    rows[(first_scalar + s) * stride + first_frame + threadIdx.x] = tile[s][threadIdx.x];
  }
}

/// A warp for each run of vertices, in each 32 frames.
__global__ void __launch_bounds__(kBlock) measure_misses(fast::MissBatch batch) {
  const std::size_t item = flat_thread();
  if (item < batch.runs() * batch.stride) measure_run<float>(batch, item / batch.stride, item % batch.stride);
}

/// A warp for each run of terms, in each 32 frames.
__global__ void __launch_bounds__(kBlock) sum_pulls(fast::PoseBatch batch, std::size_t runs) {
  const std::size_t item = flat_thread();
  if (item < runs * batch.stride) sum_run<float>(batch, item / batch.stride, item % batch.stride);
}

/// A block takes 32 frames through all the sweeps, with a warp for each bone of a group.
__global__ void __launch_bounds__(kBlock) place_bones(fast::PoseBatch batch, DeviceSpan<const Index> order,
                                                      DeviceSpan<const Index> group_ends, int sweeps) {
  const std::size_t frame = std::size_t{blockIdx.x} * kWarp + threadIdx.x % kWarp;
  const Index warp = threadIdx.x / kWarp;
  for (Index i = warp; i < order.size(); i += kWarps) join_runs<float>(batch, order[i], frame);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Index group = 0, first = 0; group < group_ends.size(); first = group_ends[group++]) {
      __syncthreads();
      for (Index i = first + warp; i < group_ends[group]; i += kWarps) {
        place_bone<float>(batch, order[i], frame);
      }
    }
  }
}

/// A warp for each vertex. `form` has a row for each product, and a column for each vertex.
__global__ void __launch_bounds__(kBlock, 1)
    multiply_misses(DeviceSpan<const WeightTask> tasks, const float* points, const float* poses,
                    std::size_t stride, float* form) {
  const std::size_t v = flat_thread() / kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (v >= tasks.size()) return;
  Products<float> products{};
  PLIANT_NO_UNROLL
  for (std::size_t f = lane; f < stride; f += kWarp) {
    add_misses(tasks[v], points + 3 * stride * v + f, poses + f, stride, products);
  }
  float own = 0;
  PLIANT_UNROLL
  for (unsigned k = 0; k < fast::kProducts; ++k) {
    float sum = products[k];
    PLIANT_UNROLL
    for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
    if (lane == k) own = sum;
  }
  if (lane < fast::kProducts) form[lane * tasks.size() + v] = own;
}

/// A thread for each vertex. `results` has a row for each weight, and one for the misfits.
__global__ void __launch_bounds__(kBlock)
    share_weights(DeviceSpan<const WeightTask> tasks, const float* form, float smoothing, float* results) {
  const std::size_t v = flat_thread();
  if (v >= tasks.size()) return;
  Products<float> products{};
  PLIANT_UNROLL
  for (std::size_t k = 0; k < fast::kProducts; ++k) products[k] = form[k * tasks.size() + v];
  Candidates<float> weights = tasks[v].weights;
  const Candidates<float> prior = tasks[v].prior;
  results[kCandidates * tasks.size() + v] =
      choose_weights(products, smoothing, static_cast<float>(tasks[v].count), prior, weights);
  PLIANT_UNROLL
  for (std::size_t k = 0; k < kCandidates; ++k) results[k * tasks.size() + v] = weights[k];
}

class Engine final : public SkinEngine {
 public:
  explicit Engine(const Execution& execution) : device_(execution.device), threads_(execution.threads) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override { stream_.drain(); }

  void load(std::span<const Vec3> points, std::size_t frames) override {
    const DeviceScope scope(device_);
    stream_.wait();
    const std::size_t vertices = points.size() / frames;
    const std::size_t floats = make_room(vertices, frames).size();
    if (sent_.span().size() < floats) sent_ = PinnedArray<float>(floats);
    const std::span<float> rows = sent_.span().first(floats);
    threads_.for_ranges(vertices, kWarp, [&](std::size_t first, std::size_t end) {
      fast::pack_points(points, frames, first, end, stride_, rows.data());
    });
    stream_.copy(sent_, points_, floats);
  }

  void generate(std::size_t vertices, const std::function<void(FrameView)>& fill, double size,
                std::span<Vec3> origins) override {
    const DeviceScope scope(device_);
    stream_.wait();
    const DeviceSpan<float> rows = make_room(vertices, origins.size());
    const DeviceSpan<float> given = room(given_, 3 * vertices * frames_);
    fill({given.data(), Scalar::kFloat, Place::kDevice, frames_, vertices});
    room(results_, 3 * frames_);
    launch(turn_frames, dim3(blocks_for(3 * vertices, kWarp), blocks_for(frames_, kWarp)),
           dim3(kWarp, kWarps), 0, stream_, given, frames_, static_cast<float>(1 / size), stride_,
           rows.data(), results_.device.span().data());
    const Coordinates<const float> firsts{results_.download(3 * frames_, stream_).data()};
    for (std::size_t f = 0; f < frames_; ++f) origins[f] = firsts[f];
  }

  void measure(const SkinTerms& skin, std::span<const Affine> poses, std::span<SkinMiss> misses) override {
    const DeviceScope scope(device_);
    send(poses, {});
    tables_.clear();
    fast::MissBatch batch{tables_.add(skin.starts),
                          tables_.add(skin.terms),
                          skin.starts.size() - 1,
                          stride_,
                          points_.view().data(),
                          poses_.device.view().data(),
                          nullptr};
    tables_.upload(stream_);
    const std::size_t floats = room(results_, 2 * batch.runs() * stride_).size();
    batch.results = results_.device.span().data();
    launch_flat(measure_misses, batch.runs() * stride_, stream_, batch);
    fast::join_misses(results_.download(floats, stream_), stride_, misses);
  }

  void fit_poses(const PoseTables& tables, int sweeps, std::span<Affine> poses) override {
    const DeviceScope scope(device_);
    const fast::SkinTables narrow(tables);
    const std::size_t floats = send(poses, tables.bones);
    tables_.clear();
    const fast::PoseBatch batch{tables_.add(narrow.bones),
                                tables_.add(narrow.runs),
                                tables_.add(narrow.terms),
                                tables_.add(narrow.links),
                                stride_,
                                points_.view().data(),
                                scratch(narrow.runs.size() * fast::kPoseRows * stride_),
                                poses_.device.span().data()};
    const DeviceSpan<const Index> order = tables_.span_of(tables.order);
    const DeviceSpan<const Index> group_ends = tables_.span_of(tables.group_ends);
    tables_.upload(stream_);
    launch_flat(sum_pulls, narrow.runs.size() * stride_, stream_, batch, narrow.runs.size());
    launch(place_bones, blocks_for(stride_, kWarp), kBlock, 0, stream_, batch, order, group_ends, sweeps);
    fast::unpack_poses(poses_.download(floats, stream_), stride_, tables, poses);
  }

  void fit_weights(std::span<const Affine> poses, double smoothing, std::span<WeightTask> tasks) override {
    const DeviceScope scope(device_);
    send(poses, {});
    const std::size_t count = tasks.size();
    const std::vector<WeightTask> copies(tasks.begin(), tasks.end());
    tables_.clear();
    const DeviceSpan<const WeightTask> sent = tables_.span_of(copies);
    tables_.upload(stream_);
    float* const form = scratch(fast::kProducts * count);
    const std::size_t floats = room(results_, (kCandidates + 1) * count).size();
    launch_flat(multiply_misses, count * kWarp, stream_, sent, points_.view().data(),
                poses_.device.view().data(), stride_, form);
    launch_flat(share_weights, count, stream_, sent, form, static_cast<float>(smoothing),
                results_.device.span().data());
    const std::span<const float> results = results_.download(floats, stream_);
    for (std::size_t v = 0; v < count; ++v) {
      for (std::size_t k = 0; k < kCandidates; ++k) tasks[v].weights[k] = results[k * count + v];
      tasks[v].misfit = results[kCandidates * count + v];
    }
  }

 private:
  static std::span<float> room(Staged<float>& memory, std::size_t floats) {
    if (memory.device.size() < floats) memory = Staged<float>(floats);
    return memory.host.span().first(floats);
  }

  static DeviceSpan<float> room(DeviceArray<float>& memory, std::size_t floats) {
    if (memory.size() < floats) memory = DeviceArray<float>(floats);
    return memory.span().first(floats);
  }

  DeviceSpan<float> make_room(std::size_t vertices, std::size_t frames) {
    frames_ = frames;
    stride_ = std::size_t{blocks_for(frames, kWarp)} * kWarp;
    return room(points_, 3 * stride_ * vertices);
  }

  float* scratch(std::size_t floats) {
    if (scratch_.size() < floats) scratch_ = DeviceArray<float>(floats + floats / 4);
    return scratch_.span().data();
  }

  /// Returns how many floats they are.
  std::size_t send(std::span<const Affine> poses, std::span<const PoseTables::Bone> bones) {
    const std::span<float> rows = room(poses_, poses.size() / frames_ * fast::kPoseRows * stride_);
    fast::pack_poses(poses, frames_, bones, stride_, rows);
    stream_.copy(poses_.host, poses_.device, rows.size());
    return rows.size();
  }

  int device_;
  cpu::Threads threads_;
  Stream stream_;
  std::size_t frames_ = 0;
  std::size_t stride_ = 0;
  PinnedArray<float> sent_;
  DeviceArray<float> given_;
  DeviceArray<float> points_;
  Staged<float> poses_;
  Staged<float> results_;
  DeviceArray<float> scratch_;
  Parcel tables_;
};

}  // namespace

std::unique_ptr<SkinEngine> skin_engine(const Execution& execution) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution);
}

}  // namespace pliant::kernels::cuda
