// Contact on CUDA. Neighbouring threads have neighbouring frames. Most of the work is in measuring, so there
// each part and each pair has threads of its own, and even a short clip fills the device.

#include "cuda/contact.cuh"

#include "cuda/math.cuh"

namespace pliant::kernels::cuda {
namespace {

PLIANT_LANE bool any_below(float a, float b) { return a < b; }

// clang-format off
#include "shared/row_math.inl"
#include "shared/contact_shapes.inl"
#include "shared/contact_aims.inl"
#include "shared/contact_round.inl"
// clang-format on

/// Small blocks spread a short batch over more multiprocessors. The long kernels ask for only one block
/// on each, which lets them have the registers that they need.
constexpr unsigned kFrameThreads = 2 * kWarp;

struct ContactBatch {
  fast::ContactView view;
  std::size_t frames;
  float* kept_rows;
  float* scratch_rows;

  [[nodiscard]] __device__ FrameRows kept(std::size_t f) const { return {kept_rows + f, frames}; }
  [[nodiscard]] __device__ FrameRows scratch(std::size_t f) const { return {scratch_rows + f, frames}; }
};

__global__ void __launch_bounds__(kFrameThreads, 1)
    aim_frames(ContactBatch batch, DeviceSpan<const float> cues) {
  const std::size_t f = flat_thread();
  if (f >= batch.frames) return;
  const std::size_t size = batch.view.has_cues ? batch.view.cue_size : 0;
  for (std::size_t i = 0; i < size; ++i) batch.scratch(f).set(batch.view.cues() + i, cues[f * size + i]);
  aim_hinges<float>(batch.view, batch.kept(f));
  aim_parts<float>(batch.view, batch.kept(f), batch.scratch(f));
  pose_hinges<float>(batch.view, 0, batch.kept(f));
}

/// The grid's y is the pair.
__global__ void __launch_bounds__(kFrameThreads, 1) aim_pairs(ContactBatch batch) {
  const std::size_t f = flat_thread();
  if (f < batch.frames) aim_pair<float>(batch.view, blockIdx.y, batch.kept(f), batch.scratch(f));
}

/// The grid's y is the part, and after those the pair.
__global__ void __launch_bounds__(kFrameThreads, 1) measure_shapes(ContactBatch batch) {
  const std::size_t f = flat_thread();
  if (f >= batch.frames) return;
  if (blockIdx.y < batch.view.part_count) {
    measure_part<float>(batch.view, blockIdx.y, batch.kept(f), batch.scratch(f));
  } else {
    measure_pair<float>(batch.view, blockIdx.y - batch.view.part_count, batch.kept(f), batch.scratch(f));
  }
}

__global__ void __launch_bounds__(kFrameThreads, 1) take_steps(ContactBatch batch, fast::Round round) {
  const std::size_t f = flat_thread();
  if (f < batch.frames) take_step<float>(batch.view, round, batch.kept(f), batch.scratch(f));
}

/// The grid's y is the unknown.
__global__ void __launch_bounds__(kFrameThreads)
    smooth_corrections(ContactBatch batch, Index copy, DeviceSpan<const Index> starts,
                       DeviceSpan<const ContactCues::Neighbour> neighbours) {
  const std::size_t f = flat_thread();
  if (f >= batch.frames) return;
  float sum = 0;
  for (Index k = starts[f]; k < starts[f + 1]; ++k) {
    sum += neighbours[k].weight *
           batch.kept(neighbours[k].frame).get(batch.view.correction(1 - copy, 0) + blockIdx.y);
  }
  batch.kept(f).set(batch.view.correction(copy, 0) + blockIdx.y, sum);
}

__global__ void __launch_bounds__(kFrameThreads, 1) pose_frames(ContactBatch batch, Index copy) {
  const std::size_t f = flat_thread();
  if (f < batch.frames) pose_hinges<float>(batch.view, copy, batch.kept(f));
}

__global__ void __launch_bounds__(kFrameThreads) judge_frames(ContactBatch batch) {
  const std::size_t f = flat_thread();
  if (f < batch.frames) find_unresolved<float>(batch.view, batch.kept(f), batch.scratch(f));
}

struct SurfaceBatch {
  fast::SurfaceView view;
  PointsIn poses;
  const Vec3* solved_frames;
  PointsOut results;
  std::size_t frames;
  std::size_t source_size;
  std::size_t target_size;

  [[nodiscard]] __device__ PointsIn pose(std::size_t f) const { return poses.from(f * source_size); }
  [[nodiscard]] __device__ PointsIn solved(std::size_t f) const { return {solved_frames + f * target_size}; }
};

/// The grid's y is the point: the source's, and then the target's.
__global__ void __launch_bounds__(kFrameThreads)
    gather_points(SurfaceBatch batch, Index source_points, float* source, float* target) {
  const std::size_t f = flat_thread();
  if (f >= batch.frames) return;
  const Vec3 origin = batch.view.origin(batch.pose(f));
  if (blockIdx.y < source_points) {
    put(FrameRows{source + f, batch.frames}, fast::ContactView::point(blockIdx.y),
        to_point(batch.view.source(batch.pose(f), blockIdx.y) - origin));
  } else {
    const Index p = blockIdx.y - source_points;
    put(FrameRows{target + f, batch.frames}, fast::ContactView::point(p),
        to_point(batch.view.target(batch.solved(f), p) - batch.view.travel * origin));
  }
}

/// The grid's y is the hinge.
__global__ void __launch_bounds__(kFrameThreads)
    widen_moves(SurfaceBatch batch, float* rows, DeviceSpan<Affine> moves, DeviceSpan<Unresolved> left) {
  const std::size_t f = flat_thread();
  if (f >= batch.frames) return;
  if (blockIdx.y == 0) {
    const Point worst =
        vector_at(FrameRows{rows + f, batch.frames}, gridDim.y * fast::ContactView::kMoveRows);
    left[f] = {worst.x, worst.y, worst.z};
  }
  moves[f * gridDim.y + blockIdx.y] =
      batch.view.own_move(rows + blockIdx.y * batch.frames * fast::ContactView::kMoveRows + f, batch.frames,
                          batch.view.origin(batch.pose(f)));
}

/// The grid's y is the frame.
__global__ void __launch_bounds__(kBlock)
    move_vertices(SurfaceBatch batch, fast::ContactView contact, DeviceSpan<const Affine> moves) {
  const std::size_t v = flat_thread();
  if (v >= batch.target_size) return;
  batch.results.set(blockIdx.y * batch.target_size + v,
                    fast::ridden(contact.hinges, &moves[std::size_t{blockIdx.y} * contact.hinge_count],
                                 batch.view.riders[v], batch.solved(blockIdx.y)[v]));
}

template <class T>
DeviceSpan<const T> sent(std::span<const T> values, Staged<T>& staged, const Stream& stream) {
  if (values.empty()) return {};
  if (staged.device.size() < values.size()) staged = Staged<T>(values.size());
  staged.upload(values, stream);
  return staged.device.view().first(values.size());
}

}  // namespace

ContactLayout::ContactLayout(const ContactTables& tables)
    : hinges_(tables.hinges),
      unknowns_(tables.unknowns),
      parts_(tables.parts),
      pairs_(tables.pairs),
      source_radii_(tables.source_radii),
      target_radii_(tables.target_radii),
      apart_(tables.apart),
      view_(fast::view_of(tables)) {
  view_.hinges = hinges_.view().data();
  view_.unknowns = unknowns_.view().data();
  view_.parts = parts_.view().data();
  view_.pairs = pairs_.view().data();
  view_.source_radii = source_radii_.view().data();
  view_.target_radii = target_radii_.view().data();
  view_.apart = apart_.view().data();
}

void Contact::reserve(std::size_t frames) {
  if (kept_.size() >= view_.kept_rows() * frames) return;
  kept_ = DeviceArray<float>(view_.kept_rows() * frames);
  scratch_ = DeviceArray<float>(view_.scratch_rows() * frames);
}

void Contact::solve(std::size_t frames, const ContactCues& cues, const Stream& stream) {
  const ContactBatch batch{view_, frames, target_points(), source_points()};
  const auto each = [&](auto kernel, Index items, auto... more) {
    if (items == 0) return;
    launch(kernel, dim3(blocks_for(frames, kFrameThreads), items), kFrameThreads, 0, stream, batch, more...);
  };
  const DeviceSpan<const Index> starts = sent(cues.starts, starts_, stream);
  const DeviceSpan<const ContactCues::Neighbour> neighbours = sent(cues.neighbours, neighbours_, stream);
  each(aim_frames, 1, sent(cues.values, cues_, stream));
  each(aim_pairs, view_.pair_count);
  for (int round = 0; round < contact::kRounds; ++round) {
    const fast::Round own(round, !starts.empty());
    const Index next = fast::Round(round + 1, !starts.empty()).copy;
    each(measure_shapes, view_.part_count + view_.pair_count);
    each(take_steps, 1, own);
    if (next != own.copy) each(smooth_corrections, 3 * view_.hinge_count, next, starts, neighbours);
    each(pose_frames, 1, next);
  }
  each(measure_shapes, view_.part_count + view_.pair_count);
  each(judge_frames, 1);
}

SurfaceLayout::SurfaceLayout(const SurfaceContact& surface)
    : contact(surface.tables),
      vertices(surface.riders.size()),
      source_starts(surface.source.starts),
      source_terms(surface.source.terms),
      target_starts(surface.target.starts),
      target_terms(surface.target.terms),
      riders(surface.riders),
      view(fast::view_of(surface)) {
  view.source.starts = source_starts.view().data();
  view.source.terms = source_terms.view().data();
  view.target.starts = target_starts.view().data();
  view.target.terms = target_terms.view().data();
  view.riders = riders.view().data();
}

SurfaceCorrector::SurfaceCorrector(const SurfaceLayout& layout, std::size_t capacity)
    : layout_(layout),
      contact_(layout.contact),
      moves_(capacity * layout.contact.view().hinge_count),
      solved_(3 * capacity * layout.vertices),
      unresolved_(capacity) {
  contact_.reserve(capacity);
}

void SurfaceCorrector::apply(PointsIn poses, std::size_t source_size, std::size_t count, PointsOut frames,
                             const Stream& stream) {
  const fast::ContactView& view = layout_.contact.view();
  const SurfaceBatch batch{layout_.view,    poses, reinterpret_cast<const Vec3*>(solved_.view().data()),
                           frames,          count, source_size,
                           layout_.vertices};
  const unsigned blocks = blocks_for(count, kFrameThreads);
  launch(gather_points, dim3(blocks, view.source_points + view.target_points), kFrameThreads, 0, stream,
         batch, view.source_points, contact_.source_points(), contact_.target_points());
  contact_.solve(count, {}, stream);
  launch(widen_moves, dim3(blocks, view.hinge_count), kFrameThreads, 0, stream, batch, contact_.moves(count),
         moves_.span(), unresolved_.device.span());
  launch(move_vertices, dim3(blocks_for(layout_.vertices, kBlock), static_cast<unsigned>(count)), kBlock, 0,
         stream, batch, view, moves_.view());
}

void SurfaceCorrector::read(std::span<Unresolved> left, const Stream& stream) {
  std::ranges::copy(unresolved_.download(left.size(), stream), left.begin());
}

}  // namespace pliant::kernels::cuda
