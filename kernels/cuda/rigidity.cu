// The rigidity solve on a GPU. A worker is a stream with its own scratch, so one batch's copies overlap
// another's kernels.

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include "../rigidity.hpp"
#include "cuda/adjoint.cuh"
#include "cuda/contact.cuh"
#include "cuda/conveyor.hpp"
#include "cuda/linear.cuh"
#include "cuda/relaxation.cuh"
#include "cuda/rigidity_kernels.cuh"
#include "cuda/settle.cuh"
#include "cuda/stack.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr std::size_t kMostFrames = 512;
/// Rows times frames at which a batch fills the device; a larger one would only overlap less with its copies.
constexpr std::size_t kFullBatch = std::size_t{3} << 20U;

DeviceArray<double> upload_points(std::span<const Vec3> points) {
  static_assert(sizeof(Vec3) == 3 * sizeof(double));
  const auto* const first = reinterpret_cast<const double*>(points.data());
  return DeviceArray(std::vector(first, first + 3 * points.size()));
}

struct TargetLayout {
  TargetLayout(const TargetTables& target, const fast::Target& rounded, TriangularSolve solve)
      : tables(target),
        shapes(rounded.shapes),
        blends(rounded.blends),
        patches(Patches(target.rigid && !target.stack ? std::span(rounded.blends)
                                                      : std::span<const fast::Blend>())),
        stiffness(rounded.stiffness),
        term_offsets(target.term_offsets),
        terms(rounded.terms),
        solids(rounded.solids),
        corners(corners_by_node(target.elements, target.free_count)),
        followers(rounded.followers),
        riders(fast::rounded(target.riders)),
        pieces(target.pieces),
        from_source(fast::rounded(target.from_source)),
        from_target(fast::rounded(target.from_target)),
        outputs(target.outputs),
        rest(upload_points(target.rest)),
        linear(target.system, solve),
        face(target.face),
        contact(target.contact) {
    if (target.stack) stack.emplace(*target.stack);
  }

  const TargetTables& tables;
  DeviceArray<fast::Shape> shapes;
  DeviceArray<fast::Blend> blends;
  DevicePatches patches;
  DeviceArray<fast::Stiffness> stiffness;
  DeviceArray<Index> term_offsets;
  DeviceArray<fast::Term> terms;
  DeviceArray<fast::Solid> solids;
  DeviceIncidence corners;
  DeviceArray<fast::Carried> followers;
  DeviceMatrix riders;
  DeviceArray<Piece> pieces;
  DeviceMatrix from_source;
  DeviceMatrix from_target;
  DeviceArray<Output> outputs;
  DeviceArray<double> rest;
  LinearLayout linear;
  FaceLayout face;
  SurfaceLayout contact;
  std::optional<StackLayout> stack;
};

struct Layout {
  const SourceTables& source;
  cpu::Threads threads;
  DeviceArray<double> rest;
  DeviceArray<fast::Face> faces;
  std::deque<TargetLayout> targets{};

  [[nodiscard]] bool keeps_poses() const {
    return std::any_of(targets.begin(), targets.end(),
                       [](const auto& t) { return t.tables.is_face() || t.tables.has_contact(); });
  }
};

/// What a worker's targets share.
struct Batch {
  Batch(const Layout& layout, Lanes capacity)
      : source_rest(layout.rest.view()),
        faces(layout.faces.view()),
        lanes(capacity),
        conveyor(stream, layout.threads),
        field(lanes.times(std::size_t{3} * layout.source.field_rows())),
        travel(lanes.count()) {}

  /// For frames from or for the host. It grows on first use; device buffers need none.
  template <class Number>
  DeviceSpan<Number> staging(DeviceArray<std::byte>& room, std::size_t vertices) {
    const std::size_t bytes = lanes.times(3 * vertices) * sizeof(Number);
    if (room.size() < bytes) {
      stream.wait();
      room = {};
      room = DeviceArray<std::byte>(bytes);
    }
    return DeviceSpan<Number>::adopt(reinterpret_cast<Number*>(room.span().data()), frames * 3 * vertices);
  }

  DeviceSpan<const double> source_rest;
  DeviceSpan<const fast::Face> faces;
  Lanes lanes;
  Stream stream;
  Conveyor conveyor;
  DeviceArray<float> field;
  DeviceArray<Vec3> travel;
  /// Poses and results take turns in the first, unless a face or contact needs the poses at the end.
  DeviceArray<std::byte> staged;
  DeviceArray<std::byte> kept_poses;
  PointsIn poses;
  std::size_t frames = 0;
};

/// For a target whose frames have weights of their own.
struct Painted {
  Painted(const StackLayout& layout, const TargetTables& tables, Lanes lanes)
      : stack(layout, lanes),
        weights(lanes.times(fast::painted_rows(tables))),
        inputs(lanes.times(tables.elements.count())),
        fitted(lanes.times(tables.elements.size())) {}

  DeviceStack stack;
  Staged<float> weights;
  Staged<double> inputs;
  DeviceArray<float4> fitted;
};

class Target final : public RigidityKernels {
 public:
  Target(const TargetLayout& layout, Batch& batch)
      : layout_(layout),
        tables_(layout.tables),
        batch_(batch),
        stream_(batch.stream),
        lanes_(batch.lanes),
        frames_(lanes_, std::max<std::size_t>(tables_.elements.count(), tables_.free_count), stream_),
        poll_(frames_, &FrameState::active),
        linear_(layout.linear, frames_),
        u_(rows(tables_.row_count())),
        previous_(rows(tables_.free_count)),
        load_(rows(tables_.free_count)),
        forces_(rows(2 * tables_.elements.size() + 3 * tables_.elements.solids.size())),
        drift_(rows(layout.from_source.row_count())),
        rotations_(rotations()),
        spare_rotations_(rotations()),
        translations_(lanes_.times(tables_.pieces.size())),
        handles_(lanes_.times(tables_.handle_count)),
        handle_travel_(lanes_.count()),
        energy_(lanes_.count()),
        bones_(tables_.is_face() ? lanes_.times(FaceTables::kBones) : 0),
        lids_(tables_.is_face() ? lanes_.times(2 * FaceTables::kStations) : 0),
        corrector_(layout.contact, tables_.has_contact() ? lanes_.count() : 0) {
    if (!layout.stack) return;
    painted_ = std::make_unique<Painted>(*layout.stack, tables_, lanes_);
    linear_.substitute_by(make_routine([this, &panels = layout.stack->panels](Graph& graph) {
      panels.substitute(painted_->stack.view(), linear_.vector(kResidual), 3, graph);
    }));
  }

  void paint(std::span<const double> rigidity) override {
    auto& [stack, weights, inputs, fitted] = *painted_;
    fast::paint(tables_, rigidity, weights.host.span(), inputs.host.span());
    stream_.copy(weights.host, weights.device, weights.device.size());
    stream_.copy(inputs.host, inputs.device, rigidity.size());
    stack.factor({{inputs.device.view().data(), Scalar::kDouble, Place::kDevice, batch_.frames,
                   tables_.elements.count()}},
                 stream_);
  }

  void start(const HandleMotion& handles) override {
    guided_ = tables_.elements.is_solid();
    frames_.reset(batch_.frames);
    poll_.restart();
    stream_.clear(u_.span());
    stream_.clear(previous_.span());
    handles_.upload(handles.displacements, stream_);
    handle_travel_.upload(handles.travel, stream_);
    each(tables_.handle_count, set_handles, handles_.device.view().first(handles.displacements.size()),
         tables_.handle_count, tables_.free_count, u_.span(), lanes_);
    if (guided_) return stream_.clear(load_.span());
    each(tables_.elements.size(), start_elements, elements(), rotations_.span(), forces_.span());
    gather({}, load_.span(), stream_);
  }

  // These three and the direct solve are routines, so the stream makes one graph of an iteration.

  void local_step(int passes) override {
    guided_ = false;
    if (tables_.elements.is_solid()) return;
    queue(local_steps_[passes], [this, passes](Graph& graph) {
      if (!tables_.rigid) return;
      if (!painted_ || passes == 0) {
        return layout_.patches.fit_and_relax(elements(), static_cast<unsigned>(passes), rotations_.span(),
                                             spare_rotations_.span(), graph);
      }
      launch_flat(fit_elements, rotations_.size(), graph, elements(), painted_->fitted.span());
      for (int pass = 1; pass <= passes; ++pass) {
        launch_flat(
            relax_elements, rotations_.size(), graph, elements(),
            Pass::among(pass, passes, painted_->fitted.view(), rotations_.span(), spare_rotations_.span()));
      }
    });
  }

  void balance() override {
    queue(balances_[guided_], [this, guided = guided_](Graph& graph) {
      launch_flat(stress_elements, lanes_.times(tables_.elements.size()), graph, elements(),
                  rotations_.view(), forces_.span());
      launch_flat(stress_solids, lanes_.times(tables_.elements.solids.size()), graph, elements(), guided,
                  forces_.span());
      gather(load_.view(), linear_.vector(kResidual), graph);
    });
  }

  void advance(const StepRule& rule) override {
    queue(advances_[rule], [this, rule](Graph& graph) {
      const DeviceSpan<const float> step = linear_.vector(tables_.system.solution());
      const DeviceSpan<const float> previous = rule.accelerate ? previous_.view() : DeviceSpan<const float>();
      frames_.reduce(tables_.free_count, TakeStep{step, previous, u_.span(), lanes_}, JudgeStep{rule}, graph);
      if (rule.accelerate && !rule.last) {
        launch_flat(apply_momentum, lanes_.times(tables_.free_count), graph,
                    Momentum{step, previous_.span(), u_.span(), static_cast<float>(rule.push),
                             static_cast<float>(rule.lag), lanes_},
                    frames_.states());
      }
    });
  }

  LinearKernels& linear() override { return linear_; }

  bool may_continue() override { return poll_.may_be_set(); }

  void finish(PointsOut result, bool as_solved) override {
    const ToUser to_user = ToUser::of(tables_);
    each(tables_.followers.size(), carry_followers, layout_.followers.view(), tables_.node_count,
         batch_.field.view(), u_.span(), lanes_);
    multiply(layout_.riders, u_.view(), u_.span().from(lanes_.times(std::size_t{3} * tables_.first_rider())),
             false, frames_);
    each(layout_.from_source.row_count(), sum_drift, layout_.from_source.view(), layout_.from_target.view(),
         batch_.field.view(), u_.view(), drift_.span(), lanes_);
    each(kWarp, place_pieces, layout_.pieces.view(), drift_.view(), batch_.travel.view().first(batch_.frames),
         handle_travel_.device.view(), to_user, translations_.span(), lanes_);

    const std::size_t scalars = batch_.frames * layout_.rest.size();
    result.visit([&]<class Number>(Coordinates<Number> frames) {
      if (result.on_device) {
        return store(DeviceSpan<Number>::adopt(frames.data, scalars), result, to_user, as_solved);
      }
      const DeviceSpan<Number> staging = batch_.staging<Number>(batch_.staged, tables_.rest.size());
      store(staging, result.like(staging.data()), to_user, as_solved);
      batch_.conveyor.download<Number>(staging, {frames.data, scalars});
    });
  }

  void read_status(std::span<FrameStatus> status) override {
    const std::span<const FrameState> states = frames_.download(status.size());
    std::transform(states.begin(), states.end(), status.begin(), fast::to_status);
  }

  void read_unresolved(std::span<Unresolved> left) override {
    if (tables_.has_contact()) corrector_.read(left, stream_);
  }

  void read_energy(std::span<double> energy) override {
    frames_.reduce(tables_.elements.count(), ElementEnergy{elements(), rotations_.view(), guided_},
                   StoreSum{energy_.device.span()});
    const std::span<const float> sums = energy_.download(energy.size(), stream_);
    std::copy(sums.begin(), sums.end(), energy.begin());
  }

  std::unique_ptr<AdjointKernels> adjoint(const AdjointTables& tables) override {
    return std::make_unique<Adjoint>(
        tables, SolveState{tables_, elements(), batch_.faces, layout_.followers.view(), layout_.rest.view(),
                           batch_.frames, frames_, poll_, batch_.conveyor, u_.span(), previous_.span(),
                           batch_.field.span(), linear_.vector(kResidual), forces_.span()});
  }

 private:
  [[nodiscard]] DeviceArray<float> rows(std::size_t count) const {
    return DeviceArray<float>(lanes_.times(3 * count));
  }
  [[nodiscard]] DeviceArray<float4> rotations() const {
    return DeviceArray<float4>(tables_.rigid ? lanes_.times(tables_.elements.size()) : 0);
  }

  Elements elements() {
    return {layout_.shapes.view(),
            layout_.blends.view(),
            layout_.stiffness.view(),
            layout_.term_offsets.view(),
            layout_.terms.view(),
            layout_.solids.view(),
            batch_.field.view(),
            u_.view(),
            frames_.states(),
            lanes_,
            painted_ ? painted_->weights.device.view() : DeviceSpan<const float>()};
  }

  /// A thread for each frame of each item.
  template <class Kernel, class... Args>
  void each(std::size_t items, Kernel kernel, const Args&... args) const {
    launch_flat(kernel, lanes_.times(items), stream_, args...);
  }

  /// Makes the routine on its first use.
  template <class Launches>
  void queue(Routine& routine, const Launches& launches) const {
    if (!routine) routine = make_routine(launches);
    stream_.queue(routine);
  }

  template <class Queue>
  void gather(DeviceSpan<const float> base, DeviceSpan<float> sums, Queue& where) {
    launch_flat(gather_forces, lanes_.times(tables_.free_count), where, elements(), layout_.corners.view(),
                forces_.view(), base, sums);
  }

  /// `points` is the same memory as `result`.
  template <class Number>
  void write_solved(DeviceSpan<Number> result, const ToUser& to_user) {
    launch(store_frames<Number>, tile_grid(tables_.rest.size(), batch_.frames), dim3(kWarp, kTileRows), 0,
           stream_, TargetRest{layout_.rest.view(), layout_.outputs.view(), to_user.motion}, u_.view(),
           translations_.view(), batch_.frames, result, frames_.states(), lanes_);
  }

  template <class Number>
  void store(DeviceSpan<Number> result, PointsOut points, const ToUser& to_user, bool as_solved) {
    if (tables_.has_contact() && !as_solved) {
      write_solved(corrector_.room().first(result.size()), to_user);
      return corrector_.apply(batch_.poses, batch_.source_rest.size() / 3, batch_.frames, points, stream_);
    }
    write_solved(result, to_user);
    if (as_solved || !tables_.is_face()) return;
    layout_.face.settle(batch_.source_rest, layout_.rest.view(),
                        {batch_.poses, points, batch_.frames, batch_.source_rest.size() / 3,
                         tables_.rest.size(), bones_.span().data(), lids_.span().data()},
                        stream_);
  }

  const TargetLayout& layout_;
  const TargetTables& tables_;
  Batch& batch_;
  const Stream& stream_;
  Lanes lanes_;
  Frames frames_;
  LaggedPoll poll_;
  Linear linear_;
  DeviceArray<float> u_;
  DeviceArray<float> previous_;
  DeviceArray<float> load_;
  DeviceArray<float> forces_;
  DeviceArray<float> drift_;
  DeviceArray<float4> rotations_;
  DeviceArray<float4> spare_rotations_;
  DeviceArray<Vec3> translations_;
  Staged<Vec3> handles_;
  Staged<Vec3> handle_travel_;
  Staged<float> energy_;
  DeviceArray<fast::BoneState> bones_;
  DeviceArray<fast::LidState> lids_;
  SurfaceCorrector corrector_;
  std::unique_ptr<Painted> painted_;
  /// Whether a volume's rotations are still the guide's.
  bool guided_ = false;
  std::map<int, Routine> local_steps_;
  std::map<bool, Routine> balances_;
  std::map<StepRule, Routine> advances_;
};

class Worker final : public RigidityWorker {
 public:
  Worker(const Layout& layout, std::size_t capacity)
      : layout_(layout), batch_(layout, Lanes::holding(capacity)) {
    for (const TargetLayout& target : layout.targets) targets_.emplace_back(target, batch_);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// After an error, queued work may still refer to the scratch that is about to be freed.
  ~Worker() override { batch_.stream.drain(); }

  void load(const PoseBuffer& poses) override {
    const std::size_t vertices = layout_.source.rest.size();
    batch_.frames = poses.frames;
    batch_.poses = poses.points;
    if (poses.producer) batch_.stream.follow(*poses.producer);
    const std::size_t scalars = poses.frames * 3 * vertices;
    poses.points.visit([&]<class Number>(Coordinates<const Number> frames) {
      if (poses.points.on_device) return transpose_in(DeviceSpan<const Number>::adopt(frames.data, scalars));
      const DeviceSpan<Number> staging =
          batch_.staging<Number>(layout_.keeps_poses() ? batch_.kept_poses : batch_.staged, vertices);
      batch_.poses = poses.points.like(static_cast<const Number*>(staging.data()));
      batch_.conveyor.upload<Number>({frames.data, scalars}, staging);
      transpose_in<Number>(staging);
    });
    launch_flat(source_normals, batch_.lanes.times(layout_.faces.size()), batch_.stream, layout_.faces.view(),
                vertices, batch_.field.span(), batch_.lanes);
  }

  RigidityKernels& target(std::size_t index) override { return targets_[index]; }

 private:
  template <class Number>
  void transpose_in(DeviceSpan<const Number> poses) {
    const SourceTables& source = layout_.source;
    launch(load_poses<Number>, tile_grid(source.rest.size(), batch_.lanes.count()), dim3(kWarp, kTileRows), 0,
           batch_.stream, poses, SourceRest{layout_.rest.view(), source.pivot, 1 / source.diagonal},
           batch_.field.span(), batch_.travel.span().first(batch_.frames), batch_.lanes);
  }

  const Layout& layout_;
  Batch batch_;
  std::deque<Target> targets_;
};

class Engine final : public RigidityEngine {
 public:
  Engine(const SourceTables& source, const TargetList& targets, const Execution& execution)
      : device_(execution.device),
        layout_{source, cpu::Threads(execution.threads), upload_points(source.rest),
                DeviceArray(fast::rounded(source))} {
    for (const TargetTables* target : targets) {
      layout_.targets.emplace_back(*target, fast::rounded(source, *target), execution.triangular_solve);
    }
  }

  [[nodiscard]] std::size_t frame_bytes() const override {
    std::size_t floats = std::size_t{3} * layout_.source.field_rows();
    std::size_t staged = layout_.source.rest.size();
    for (const TargetLayout& layout : layout_.targets) {
      const TargetTables& target = layout.tables;
      const std::vector<Index>& vectors = target.system.vector_rows;
      const std::size_t solver_scratch =
          layout.linear.factor ? layout.linear.factor->scratch_rows() : std::size_t{3} * target.row_count();
      floats += 3 * std::accumulate(vectors.begin(), vectors.end(),
                                    std::size_t{3} * target.row_count() + solver_scratch);
      floats += target.elements.size() * (target.rigid ? 6 + 2 * 4 + 1 : 6 + 1);
      floats += 10 * target.elements.solids.size() + fast::painted_floats(target) +
                (target.stack ? 4 * target.elements.size() : 0);
      floats += layout.contact.contact.view().kept_rows() + layout.contact.contact.view().scratch_rows() +
                6 * layout.contact.vertices;
      staged = std::max(staged, target.rest.size());
    }
    if (layout_.keeps_poses()) staged += layout_.source.rest.size();
    return floats * sizeof(float) + staged * sizeof(Vec3);
  }

  [[nodiscard]] std::vector<std::size_t> capacities() const override {
    std::size_t rows = 0;
    for (const TargetLayout& layout : layout_.targets) {
      rows = std::max<std::size_t>(rows, layout.tables.row_count());
    }
    std::vector<std::size_t> powers{1};
    while (powers.back() < kWarp || (powers.back() < kMostFrames && powers.back() * rows < kFullBatch)) {
      powers.push_back(2 * powers.back());
    }
    return powers;
  }

  [[nodiscard]] std::shared_ptr<void> enter_thread() const override {
    return std::make_shared<DeviceScope>(device_);
  }

  [[nodiscard]] std::unique_ptr<RigidityWorker> make_worker(std::size_t capacity) const override {
    return std::make_unique<Worker>(layout_, capacity);
  }

 private:
  int device_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets,
                                       const Execution& execution) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(source, targets, execution);
}

}  // namespace pliant::kernels::cuda
