// The rigidity solve on the CPU: a worker is one thread's vector of frames, or a single frame on all threads.
// This file holds the memory; the loops are in simd.cpp and single.cpp.

#include "../rigidity.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "cpu/adjoint.hpp"
#include "cpu/buffer.hpp"
#include "cpu/contact.hpp"
#include "cpu/linear.hpp"
#include "cpu/settle.hpp"
#include "cpu/single.hpp"

namespace pliant::kernels::cpu {
namespace {

void put(float* row, std::size_t lanes, std::size_t lane, const Vec3& value) {
  for (int axis = 0; axis < 3; ++axis) row[axis * lanes + lane] = static_cast<float>(value[axis]);
}

Vec3 get(const float* row, std::size_t lanes, std::size_t lane) {
  return {row[lane], row[lanes + lane], row[2 * lanes + lane]};
}

/// A table that is made by the first worker that needs it.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& operator*() const {
    const std::scoped_lock lock(mutex_);
    return value_ ? *value_ : value_.emplace(make_());
  }

 private:
  std::function<T()> make_;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

struct TargetLayout {
  TargetLayout(const SourceTables& source, const TargetTables& target)
      : tables(target),
        for_batches([&] { return fast::rounded(source, target); }),
        for_single([&] { return ElementBlocks(target); }),
        followers(fast::rounded(target.followers)),
        riders(fast::rounded(target.riders)),
        from_source([&] { return fast::rounded(target.from_source); }),
        from_target([&] { return fast::rounded(target.from_target); }),
        linear(target.system) {}

  const TargetTables& tables;
  Lazy<fast::Target> for_batches;
  Lazy<ElementBlocks> for_single;
  std::vector<fast::Carried> followers;
  fast::Matrix riders;
  Lazy<fast::Matrix> from_source;
  Lazy<fast::Matrix> from_target;
  LinearLayout linear;
};

struct Source {
  const SourceTables& tables;
  const Lazy<std::vector<fast::Face>>& faces;
  Buffer field;
  PointsIn poses{};
  std::array<Vec3, kMaxLanes> travel{};
  std::size_t frames = 0;
};

class BatchLoops final : public ElementLoops {
 public:
  BatchLoops(const TargetLayout& layout, const Simd& simd)
      : layout_(layout), target_(*layout.for_batches), simd_(simd) {}

  void start(const float* field, float* load, float* rotations) override {
    simd_.start(target_, layout_.tables.term_offsets.data(), field, load, rotations);
  }
  void fit(const float* u, float* fitted) override { simd_.fit(target_, u, fitted); }
  void relax(const RotationView& rotations, float* relaxed) override {
    simd_.relax(target_, rotations, relaxed);
  }
  void balance(const float* u, const RotationView& rotations, float* residual) override {
    simd_.balance(target_, u, rotations, residual);
  }
  void sum_drifts(const float* field, const float* u, float* rows) override {
    simd_.multiply(*layout_.from_source, field, false, rows);
    simd_.multiply(*layout_.from_target, u, true, rows);
  }

 private:
  const TargetLayout& layout_;
  const fast::Target& target_;
  const Simd& simd_;
};

class Target final : public RigidityKernels {
 public:
  Target(const TargetLayout& layout, Source& source, const Simd& simd)
      : tables_(layout.tables),
        layout_(layout),
        source_(source),
        simd_(simd),
        lanes_(simd.lanes()),
        row_(simd.row_floats()),
        painted_(fast::painted_rows(tables_) * lanes_),
        elements_(make_loops()),
        linear_(layout.linear, simd, frames_),
        u_(rows(tables_.row_count())),
        previous_(rows(tables_.rigid ? tables_.free_count : 0)),
        load_(rows(tables_.node_count)),
        placement_(rows(tables_.from_source.row_count())),
        fitted_(rotations()),
        translations_(tables_.pieces.size() * 3 * lanes_),
        corrector_(tables_.contact) {}

  void paint(std::span<const double> rigidity) override {
    inputs_.resize(rigidity.size());
    fast::paint(tables_, rigidity, {painted_.data(), painted_.size()}, inputs_);
    linear_.refactor(*tables_.stack, {inputs_.data(), Scalar::kDouble, Place::kHost, source_.frames,
                                      tables_.elements.count()});
  }

  void start(const HandleMotion& handles) override {
    frames_ = {};
    u_.clear();
    previous_.clear();
    load_.clear();
    for (std::size_t f = 0; f < source_.frames; ++f) {
      frames_[f].active = 1;
      if (!handles.travel.empty()) handle_travel_[f] = handles.travel[f];
      for (Index h = 0; h < tables_.handle_count; ++h) {
        put(u_.data() + (tables_.free_count + h) * row_, lanes_, f,
            handles.displacements[f * tables_.handle_count + h]);
      }
    }
    float* polar = tables_.rigid ? fitted_.data() : nullptr;
    elements_->start(source_.field.data(), load_.data(), polar);
    rotations_ = {polar, nullptr, painted()};
    unstressed_ = !tables_.rigid && tables_.handle_count == 0;
  }

  void local_step(int passes) override {
    elements_->fit(u_.data(), fitted_.data());
    rotations_ = {fitted_.data(), passes > 0 ? fitted_.data() : nullptr, painted()};
    for (int pass = 1; pass < passes; ++pass) {
      Buffer& relaxed = relaxed_[static_cast<std::size_t>(pass % 2)];
      if (relaxed.size() == 0) relaxed = rotations();
      elements_->relax(rotations_, relaxed.data());
      rotations_.previous = relaxed.data();
    }
  }

  void balance() override {
    std::copy_n(load_.data(), load_.size(), linear_.vector(kResidual));
    if (std::exchange(unstressed_, false)) return;
    elements_->balance(u_.data(), rotations_, linear_.vector(kResidual));
  }

  LinearKernels& linear() override { return linear_; }

  void advance(const StepRule& rule) override {
    simd_.advance(tables_.free_count, linear_.vector(tables_.system.solution()), rule, frames_.data(),
                  u_.data(), previous_.data());
  }

  bool may_continue() override {
    return std::any_of(frames_.begin(), frames_.end(),
                       [](const fast::FrameState& f) { return f.active != 0; });
  }

  void finish(PointsOut result, bool as_solved) override {
    simd_.follow(layout_.followers, source_.field.data(), tables_.node_count, u_.data());
    simd_.multiply(layout_.riders, u_.data(), false, u_.data() + tables_.first_rider() * row_);
    place_pieces();
    const bool is_corrected = tables_.has_contact() && !as_solved;
    simd_.store(tables_, u_.data(), translations_.data(), source_.frames,
                is_corrected ? PointsOut{corrector_.room(source_.frames, result)} : result, frames_.data());
    if (as_solved) return;
    if (tables_.is_face()) settle(source_.tables, tables_, source_.poses, source_.frames, result);
    if (tables_.has_contact()) {
      corrector_.apply(source_.poses, source_.tables.rest.size(), source_.frames, result);
    }
  }

  void read_status(std::span<FrameStatus> status) override {
    std::transform(frames_.begin(), frames_.begin() + status.size(), status.begin(), fast::to_status);
  }

  void read_unresolved(std::span<Unresolved> left) override {
    for (std::size_t f = 0; tables_.has_contact() && f < left.size(); ++f) left[f] = corrector_.unresolved(f);
  }

  void read_energy(std::span<double> energy) override {
    std::array<float, kMaxLanes> sums{};
    if (solids_ != nullptr) {
      solids_->energy(u_.data(), sums.data());
    } else {
      simd_.energy(*layout_.for_batches, tables_.term_offsets.data(), source_.field.data(), u_.data(),
                   rotations_, sums.data());
    }
    std::copy_n(sums.begin(), energy.size(), energy.begin());
  }

  std::unique_ptr<AdjointKernels> adjoint(const AdjointTables& tables) override {
    return make_adjoint(
        tables, {tables_, *layout_.for_batches, *source_.faces, simd_, source_.frames, frames_, u_, previous_,
                 source_.field.data(), linear_.vector(kResidual), painted(), solids_});
  }

 private:
  std::unique_ptr<ElementLoops> make_loops() {
    if (tables_.elements.is_solid()) {
      std::unique_ptr<SolidLoops> loops =
          solid_loops(tables_, (*layout_.for_batches).solids, simd_, painted());
      solids_ = loops.get();
      return loops;
    }
    if (&simd_ == single_simd()) return single_frame_loops(source_.tables, tables_, *layout_.for_single);
    return std::make_unique<BatchLoops>(layout_, simd_);
  }
  [[nodiscard]] const float* painted() const { return tables_.stack ? painted_.data() : nullptr; }

  [[nodiscard]] Buffer rows(std::size_t count) const { return Buffer(count * row_); }
  [[nodiscard]] Buffer rotations() const {
    return Buffer(tables_.rigid ? (tables_.elements.size() + ElementBlocks::kSize) * 4 * lanes_ : 0);
  }

  /// Each piece's translation in the user's units, its travel included.
  void place_pieces() {
    elements_->sum_drifts(source_.field.data(), u_.data(), placement_.data());
    for (std::size_t p = 0; p < tables_.pieces.size(); ++p) {
      const Piece& piece = tables_.pieces[p];
      for (std::size_t f = 0; f < source_.frames; ++f) {
        Vec3 sum;
        for (Index row = piece.first_row; row < piece.end_row; ++row) {
          sum += get(placement_.data() + row * row_, lanes_, f);
        }
        const Vec3 travel = piece.held != 0
                                ? handle_travel_[f]
                                : tables_.travel_scale * (tables_.orientation * source_.travel[f]);
        const Vec3 own = tables_.diagonal * (tables_.orientation * sum);
        for (int axis = 0; axis < 3; ++axis) {
          const auto of = [&](std::size_t which) -> double& {
            return translations_[(3 * which + axis) * lanes_ + f];
          };
          of(p) = (piece.parent == kNoIndex ? travel[axis] : of(piece.parent)) + own[axis];
        }
      }
    }
  }

  const TargetTables& tables_;
  const TargetLayout& layout_;
  Source& source_;
  const Simd& simd_;
  std::size_t lanes_;
  std::size_t row_;
  /// Empty unless each frame has weights of its own.
  Buffer painted_;
  std::vector<double> inputs_;
  /// The same loops, if they are those of a volume.
  SolidLoops* solids_ = nullptr;
  std::unique_ptr<ElementLoops> elements_;
  std::array<fast::FrameState, kMaxLanes> frames_{};
  std::array<Vec3, kMaxLanes> handle_travel_{};
  Linear linear_;
  Buffer u_;
  Buffer previous_;
  Buffer load_;
  Buffer placement_;
  Buffer fitted_;
  /// Allocated by the first pass that needs them.
  std::array<Buffer, 2> relaxed_;
  RotationView rotations_;
  /// Whether u is still 0 with no rotation to follow, so that the residual is the load alone.
  bool unstressed_ = false;
  std::vector<double> translations_;
  SurfaceCorrector corrector_;
};

class Worker final : public RigidityWorker {
 public:
  Worker(const SourceTables& source, const Lazy<std::vector<fast::Face>>& faces,
         const std::deque<TargetLayout>& targets, const Simd& simd)
      : tables_(source),
        simd_(simd),
        source_{source, faces, Buffer(source.field_rows() * simd.row_floats())} {
    for (const TargetLayout& target : targets) targets_.emplace_back(target, source_, simd);
  }

  void load(const PoseBuffer& poses) override {
    source_.frames = poses.frames;
    source_.poses = poses.points;
    for (std::size_t f = 0; f < poses.frames; ++f) {
      source_.travel[f] = poses.points[f * tables_.rest.size() + tables_.pivot] - tables_.rest[tables_.pivot];
    }
    simd_.load(tables_, poses.points, poses.frames, source_.travel.data(), source_.field.data());
    if (&simd_ == single_simd()) return single_frame_normals(tables_, source_.field.data());
    simd_.source_normals(*source_.faces, static_cast<Index>(tables_.rest.size()), source_.field.data());
  }

  RigidityKernels& target(std::size_t index) override { return targets_[index]; }

 private:
  const SourceTables& tables_;
  const Simd& simd_;
  Source source_;
  std::deque<Target> targets_;
};

class Engine final : public RigidityEngine {
 public:
  Engine(const SourceTables& source, const TargetList& targets)
      : source_(source), faces_([&] { return fast::rounded(source); }) {
    for (const TargetTables* target : targets) targets_.emplace_back(source, *target);
  }

  [[nodiscard]] std::size_t frame_bytes() const override {
    std::size_t floats = std::size_t{3} * source_.field_rows();
    for (const TargetLayout& layout : targets_) {
      const TargetTables& target = layout.tables;
      const std::vector<Index>& vectors = target.system.vector_rows;
      floats += 3 * std::accumulate(vectors.begin(), vectors.end(), std::size_t{3} * target.row_count());
      if (target.rigid) floats += target.elements.size() * 3 * 4;
      floats += fast::painted_floats(target);
      const fast::ContactView contact = fast::view_of(target.contact.tables);
      floats += contact.kept_rows() + contact.scratch_rows() + 6 * target.contact.riders.size();
    }
    return floats * sizeof(float);
  }

  [[nodiscard]] std::vector<std::size_t> capacities() const override {
    // A stack has its lanes across frames.
    if (std::ranges::any_of(targets_, [](const TargetLayout& t) { return t.tables.stack != nullptr; })) {
      return {narrow_simd().lanes(), wide_simd().lanes()};
    }
    return {1, narrow_simd().lanes(), wide_simd().lanes()};
  }

  [[nodiscard]] std::unique_ptr<RigidityWorker> make_worker(std::size_t capacity) const override {
    const Simd& simd = capacity == wide_simd().lanes() ? wide_simd()
                       : capacity > 1                  ? narrow_simd()
                                                       : *single_simd();
    return std::make_unique<Worker>(source_, faces_, targets_, simd);
  }

 private:
  const SourceTables& source_;
  Lazy<std::vector<fast::Face>> faces_;
  std::deque<TargetLayout> targets_;
};

}  // namespace

std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets) {
  return std::make_unique<Engine>(source, targets);
}

}  // namespace pliant::kernels::cpu
