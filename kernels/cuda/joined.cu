// The memory of joined solves. All the meshes' tables cross the bus as one parcel, and so do a call's frames.

#include <algorithm>
#include <optional>

#include "cpu/threads.hpp"
#include "cuda/incidence.hpp"
#include "cuda/joined_kernel.cuh"
#include "cuda/parcel.hpp"

namespace pliant::kernels::cuda {
namespace {

/// What one mesh's `MeshView` is copied from.
struct MeshTables {
  explicit MeshTables(const JoinedMesh& mesh)
      : faces(fast::rounded(*mesh.source)),
        rounded(fast::rounded(*mesh.source, *mesh.target)),
        corners(corners_by_node(mesh.target->elements, mesh.target->free_count)),
        factor(by_rows(mesh.target->system.factor)),
        riders(fast::rounded(mesh.target->riders)),
        from_source(fast::rounded(mesh.target->from_source)),
        from_target(fast::rounded(mesh.target->from_target)) {}

  MeshView add_to(Parcel& parcel, const JoinedMesh& mesh) const {
    const TargetTables& target = *mesh.target;
    const auto matrix = [&](const fast::Matrix& m) {
      return MatrixView{parcel.span_of(m.offsets), parcel.span_of(m.entries)};
    };
    return {.source_rest = parcel.span_of(mesh.source->rest),
            .faces = parcel.span_of(faces),
            .pivot = mesh.source->pivot,
            .source_scale = 1 / mesh.source->diagonal,
            .elements = {parcel.span_of(rounded.shapes),
                         parcel.span_of(rounded.blends),
                         parcel.span_of(rounded.stiffness),
                         parcel.span_of(target.term_offsets),
                         parcel.span_of(rounded.terms),
                         parcel.span_of(rounded.solids),
                         {},
                         {},
                         {},
                         {}},
            .corners = {parcel.span_of(corners.offsets), parcel.span_of(corners.columns)},
            .levels = parcel.span_of(factor.levels),
            .panels = parcel.span_of(factor.panels),
            .bundles = parcel.span_of(factor.bundles),
            .followers = parcel.span_of(rounded.followers),
            .riders = matrix(riders),
            .from_source = matrix(from_source),
            .from_target = matrix(from_target),
            .pieces = parcel.span_of(target.pieces),
            .outputs = parcel.span_of(target.outputs),
            .rest = parcel.span_of(target.rest),
            .to_user = ToUser::of(target),
            .rules = parcel.span_of(mesh.rules),
            .free_count = target.free_count,
            .handle_count = target.handle_count,
            .node_count = target.node_count,
            .iterations = mesh.iterations,
            .passes = mesh.passes};
  }

  std::vector<fast::Face> faces;
  fast::Target rounded;
  SparseMatrix corners;
  BlockFactor factor;
  fast::Matrix riders;
  fast::Matrix from_source;
  fast::Matrix from_target;
};

/// Deals out one allocation. With none, it only counts.
class Dealer {
 public:
  explicit Dealer(DeviceSpan<std::byte> room = {}) : room_(room) {}

  template <class T>
  DeviceSpan<T> take(std::size_t count) {
    constexpr std::size_t kSector = 32;
    const std::size_t first =
        std::exchange(bytes_, bytes_ + (count * sizeof(T) + kSector - 1) / kSector * kSector);
    return room_.empty() ? DeviceSpan<T>() : room_.from(first).template as<T>().first(count);
  }
  DeviceSpan<float> rows(std::size_t count) { return take<float>(3 * count); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  DeviceSpan<std::byte> room_;
  std::size_t bytes_ = 0;
};

class Engine final : public JoinedEngine {
 public:
  Engine(const Execution& execution, std::span<const JoinedMesh> meshes)
      : device_(execution.device), meshes_(meshes.begin(), meshes.end()) {
    std::vector<std::optional<MeshTables>> tables(meshes.size());
    cpu::Threads(execution.threads).for_each(meshes.size(), [&](std::size_t m) {
      tables[m].emplace(meshes_[m]);
    });
    const Parcel::Slot<MeshView> views = tables_.take<MeshView>(meshes.size());
    for (std::size_t m = 0; m < meshes.size(); ++m) {
      views.host[m] = tables[m].value().add_to(tables_, meshes_[m]);
      scratch_rows_.push_back(tables[m].value().factor.scratch_rows);
    }
    views_ = views.device;
    tables_.upload(stream_);
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override { stream_.drain(); }

  [[nodiscard]] std::size_t frame_bytes(std::size_t mesh) const override {
    Dealer counter;
    scratch_of(mesh, counter);
    return counter.bytes() +
           sizeof(Vec3) * (meshes_[mesh].source->rest.size() + meshes_[mesh].target->rest.size());
  }

  void solve(std::span<const JoinedFrames> all, CudaStream producer) override {
    const DeviceScope scope(device_);
    stream_.wait();
    up_.clear();
    down_.clear();
    std::size_t count = 0;
    Dealer counter;
    for (const JoinedFrames& some : all) {
      for (std::size_t f = 0; f < some.status.size(); ++f, ++count) scratch_of(some.mesh, counter);
    }
    if (scratch_.size() < counter.bytes()) {
      scratch_ = {};
      scratch_ = DeviceArray<std::byte>(counter.bytes());
    }
    const Parcel::Slot<JoinedFrame> frames = up_.take<JoinedFrame>(count);
    const Parcel::Slot<FrameState> states = down_.take<FrameState>(count);
    std::vector<std::span<const std::byte>> results;
    Dealer dealer(scratch_.span());
    std::size_t next = 0;
    for (const JoinedFrames& some : all) {
      results.push_back(describe(some, dealer, frames.host.subspan(next), states.device + next));
      next += some.status.size();
    }
    if (std::ranges::any_of(
            all, [](const JoinedFrames& some) { return some.poses.on_device || some.result.on_device; })) {
      stream_.follow(producer);
    }
    up_.upload(stream_);
    launch(solve_joined, static_cast<unsigned>(count), kBlock, 0, stream_, frames.device);
    down_.download(stream_);
    stream_.wait();
    next = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      std::ranges::copy(results[i], all[i].result.address());
      for (FrameStatus& status : all[i].status) status = fast::to_status(states.host[next++]);
    }
  }

 private:
  FrameScratch scratch_of(std::size_t mesh, Dealer& dealer) const {
    const TargetTables& target = *meshes_[mesh].target;
    const std::size_t turning = target.rigid ? target.elements.size() : 0;
    return {.field = dealer.rows(meshes_[mesh].source->field_rows()),
            .u = dealer.rows(target.row_count()),
            .previous = dealer.rows(target.free_count),
            .load = dealer.rows(target.free_count),
            .step = dealer.rows(target.free_count),
            .between_solves = dealer.rows(scratch_rows_[mesh]),
            .forces = dealer.rows(2 * target.elements.size() + 3 * target.elements.solids.size()),
            .drift = dealer.rows(target.from_source.row_count()),
            .fitted = dealer.take<float4>(turning),
            .rotations = dealer.take<float4>(turning),
            .spare = dealer.take<float4>(turning),
            .partials = dealer.take<Partial>(blocks_for(target.free_count, kSegmentRows)),
            .translations = dealer.take<Vec3>(target.pieces.size())};
  }

  /// Returns where results that are meant for the host will arrive.
  std::span<const std::byte> describe(const JoinedFrames& some, Dealer& dealer, std::span<JoinedFrame> frames,
                                      FrameState* states) {
    const std::size_t count = some.status.size();
    const std::size_t posed = meshes_[some.mesh].source->rest.size();
    const TargetTables& target = *meshes_[some.mesh].target;
    PointsIn poses = some.poses;
    if (poses.on_device) {
      check_on_device(poses.address());
    } else {
      const Parcel::Slot<std::byte> room = up_.take_points(poses.bytes(count * posed));
      std::copy_n(poses.address(), room.host.size(), room.host.begin());
      poses = poses.like(room.device);
    }
    Parcel::Slot<std::byte> arriving;
    if (some.result.on_device) {
      check_on_device(some.result.address());
    } else {
      arriving = down_.take_points(some.result.bytes(count * target.rest.size()));
    }
    const PointsOut result = some.result.on_device ? some.result : some.result.like(arriving.device);
    const Vec3* const handles = up_.add(some.handles.displacements.data(), some.handles.displacements.size());
    for (std::size_t f = 0; f < count; ++f) {
      frames[f] = {views_ + some.mesh,
                   poses.from(f * posed),
                   handles + f * target.handle_count,
                   some.handles.travel.empty() ? Vec3{} : some.handles.travel[f],
                   result.from(f * target.rest.size()),
                   scratch_of(some.mesh, dealer),
                   states + f};
    }
    return arriving.host;
  }

  int device_;
  std::vector<JoinedMesh> meshes_;
  std::vector<Index> scratch_rows_;
  Stream stream_;
  Parcel tables_;
  const MeshView* views_ = nullptr;
  Parcel up_;
  Parcel down_;
  DeviceArray<std::byte> scratch_;
};

}  // namespace

std::unique_ptr<JoinedEngine> joined_engine(const Execution& execution, std::span<const JoinedMesh> meshes) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, meshes);
}

}  // namespace pliant::kernels::cuda
