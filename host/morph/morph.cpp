#include "pliant/morph.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "morph/staging.hpp"

namespace pliant {
namespace {

Workload workload_of(const morph::Plan& plan, std::size_t frames) {
  if (!plan.skin) {
    const double bytes = 12 * static_cast<double>(plan.last_frame.size());
    return {
        .frames = static_cast<double>(frames), .bytes = bytes, .bus_bytes = bytes, .device_bytes = 8 * bytes};
  }
  Workload solve = plan.skin->transfer.workload(frames);
  // The loose triangles and the skin cross the bus as doubles.
  solve.bus_bytes *= 2;
  return solve;
}

template <class Make>
std::shared_ptr<const morph::Plan> staged(const Mesh& a, const Mesh& b, const MorphOptions& options,
                                          const Make& make) {
  Notes notes;
  const std::optional<Mesh> moved = morph::resized(a, b, options, notes);
  morph::Plan plan = make(moved ? *moved : b);
  morph::stage(options, plan);
  plan.notes.insert(plan.notes.end(), notes.begin(), notes.end());
  return std::make_shared<const morph::Plan>(std::move(plan));
}

}  // namespace

Morph Morph::facets(const Mesh& a, const Mesh& b, std::span<const Index> main) {
  return facets(a, b, main, {});
}

Morph Morph::facets(const Mesh& a, const Mesh& b, std::span<const Index> main, const MorphOptions& options) {
  return Morph(staged(a, b, options,
                      [&](const Mesh& to) { return morph::plan_facets(a, to, main, options.blend_colors); }));
}

Morph Morph::surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers) {
  return surface(a, b, markers, {});
}

Morph Morph::surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers,
                     const MorphOptions& options) {
  return Morph(staged(a, b, options, [&](const Mesh& to) {
    return morph::plan_surface(a, to, markers, options.blend_colors);
  }));
}

std::vector<Color> Morph::colors(double amount) const {
  if (!std::isfinite(amount)) fail("an amount is NaN or infinite");
  std::vector<Color> colors = plan_->mesh.colors;
  for (std::size_t v = 0; v < plan_->last_colors.size(); ++v) {
    const double share =
        plan_->pace(std::clamp(amount, 0.0, 1.0), plan_->delays.empty() ? 0 : plan_->delays[v].x);
    for (std::size_t k = 0; k < 4; ++k) {
      colors[v][k] = std::lerp(colors[v][k], plan_->last_colors[v][k], static_cast<float>(share));
    }
  }
  return colors;
}

const Mesh& Morph::mesh() const { return plan_->mesh; }
const Notes& Morph::notes() const { return plan_->notes; }
Workload Morph::workload(std::size_t frames) const { return workload_of(*plan_, frames); }

Animation Morph::frames(std::size_t count, const Execution& execution) const {
  return animate_on_chosen_backend(execution, workload(count), [&](const Execution& chosen) {
    Animation result(mesh().vertex_count(), count);
    result.notes() = MorphWorkspace(*this, chosen).apply(progress_of(0, count, count), result.view());
    return result;
  });
}

class MorphWorkspace::State {
 public:
  State(std::shared_ptr<const morph::Plan> its_plan, const Execution& execution)
      : plan(std::move(its_plan)),
        device(execution, workload_of(*plan, static_cast<std::size_t>(Workload::kEndless))),
        threads_(device.execution().threads) {
    if (plan->skin) {
      solver_ = std::make_unique<TransferWorkspace>(plan->skin->transfer, device.execution());
      return;
    }
    blender_ = device.blend_engine();
    ends_ = {frame_of(plan->mesh.positions), frame_of(plan->last_frame)};
    if (!plan->delays.empty()) ends_.push_back(frame_of(plan->delays));
    for (std::size_t e = 0; device.place() == Place::kDevice && e < ends_.size(); ++e) {
      ends_[e] = (on_device_[e] = FrameBuffer(Place::kDevice, device.execution().device)).assign(ends_[e]);
    }
  }

  [[nodiscard]] std::size_t chunk_frames() const {
    return solver_ ? solver_->chunk_frames() : device.chunk_frames(plan->last_frame.size() * sizeof(Vec3));
  }

  Notes apply(std::span<const double> amounts, FrameView frames, const ApplyOptions& options) {
    Notes notes;
    if (solver_) {
      Convergence convergence = solver_->convergence();
      for (std::size_t first = 0; first < amounts.size(); first += chunk_frames()) {
        const std::size_t count = std::min(chunk_frames(), amounts.size() - first);
        convergence.add(bend(amounts.subspan(first, count), frames.slice(first, count), options.stream));
      }
      notes = convergence.notes();
    } else {
      slide(amounts, frames, options.stream);
    }
    verify(options.verifier, frames, device.execution().device, [&](std::size_t f, Animation& expected) {
      if (!twin_) twin_ = std::make_unique<State>(plan, Device::on_reference());
      twin_->apply(amounts.subspan(f, 1), expected.view(), {});
      return Verifier::Standard{"the morph",
                                std::max(diagonal(plan->mesh.positions), diagonal(plan->last_frame))};
    });
    return notes;
  }

  const std::shared_ptr<const morph::Plan> plan;
  const Device device;

 private:
  /// Each vertex travels in a straight line.
  void slide(std::span<const double> amounts, FrameView frames, CudaStream stream) {
    std::vector<kernels::BlendTask> tasks(amounts.size());
    for (std::size_t f = 0; f < tasks.size(); ++f) {
      tasks[f] = {.count = frames.vertices,
                  .from = kernels::points_of(ends_[0]),
                  .to = kernels::points_of(ends_[1]),
                  .share = ends_.size() > 2 ? amounts[f] : plan->pace(amounts[f], 0),
                  .delays = ends_.size() > 2 ? kernels::points_of(ends_[2]) : kernels::PointsIn(),
                  .pace = plan->pace};
    }
    blender_->run(tasks, kernels::points_of(frames), stream);
  }

  /// Each vertex leaves its straight line as far as its node of the skin leaves its own.
  std::vector<FrameReport> bend(std::span<const double> amounts, FrameView frames, CudaStream stream) {
    const morph::Skin& skin = *plan->skin;
    const FrameView loose = loose_.resize(amounts.size(), 3 * skin.triangles.size());
    const FrameView solved = solved_.resize(amounts.size(), skin.vertex_of.size());
    threads_.for_each(amounts.size(), [&](std::size_t f) {
      skin.pose(plan->pace(amounts[f], 0), {kernels::points_of(loose.slice(f)).wide, loose.vertices});
    });
    SolveReport report = solver_->apply(loose, solved);

    const FrameView on_host =
        frames.place == Place::kHost ? frames : staged_.resize(frames.frames, frames.vertices);
    threads_.for_each(amounts.size(), [&](std::size_t f) {
      const double t = plan->pace(amounts[f], 0);
      const auto straight = [&](std::size_t v) {
        return lerp(plan->mesh.positions[v], plan->last_frame[v], t);
      };
      const kernels::PointsOut nodes = kernels::points_of(solved.slice(f));
      const kernels::PointsOut out = kernels::points_of(on_host.slice(f));
      for (std::size_t v = 0; v < frames.vertices; ++v) {
        const Index node = skin.node_of[v];
        // The ends are known exactly.
        out.set(
            v, t == 0 || t == 1 ? straight(v) : straight(v) + (nodes[node] - straight(skin.vertex_of[node])));
      }
    });
    if (frames.place == Place::kDevice) copy_frames(on_host, frames, device.execution().device, stream);
    return std::move(report.frames);
  }

  kernels::cpu::Threads threads_;

  std::unique_ptr<kernels::BlendEngine> blender_;
  /// The first and the last frame, and any delays, where the backend reads them.
  std::vector<ConstFrameView> ends_;
  std::array<FrameBuffer, 3> on_device_;

  std::unique_ptr<TransferWorkspace> solver_;
  FrameBuffer loose_;
  FrameBuffer solved_;
  FrameBuffer staged_;

  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<State> twin_;
};

MorphWorkspace::MorphWorkspace(const Morph& morph, const Execution& execution)
    : state_(std::make_unique<State>(morph.plan_, execution)), vertex_count_(morph.mesh().vertex_count()) {}

MorphWorkspace::MorphWorkspace(MorphWorkspace&&) noexcept = default;
MorphWorkspace& MorphWorkspace::operator=(MorphWorkspace&&) noexcept = default;
MorphWorkspace::~MorphWorkspace() = default;

const Execution& MorphWorkspace::execution() const { return state_->device.execution(); }
std::size_t MorphWorkspace::chunk_frames() const { return state_->chunk_frames(); }

Notes MorphWorkspace::apply(std::span<const double> amounts, FrameView frames, const ApplyOptions& options) {
  if (!std::all_of(amounts.begin(), amounts.end(), [](double t) { return std::abs(t) <= 1e3; })) {
    fail("an amount is NaN, or far outside 0 to 1");
  }
  check_frames("the output", frames, amounts.size(), vertex_count_);
  if (state_->device.must_move_for(frames.place)) {
    state_ = std::make_unique<State>(state_->plan, state_->device.on_cuda());
  }
  return state_->apply(amounts, frames, options);
}

}  // namespace pliant
