// Checks deformations, and hands them to a backend.

#include <algorithm>
#include <list>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "device/backend.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "lattice/layout.hpp"
#include "lattice/plan.hpp"
#include "lattice/subdivide.hpp"
#include "pliant/lattice.hpp"

namespace pliant {
namespace {

using kernels::LatticeTask;
using kernels::points_of;

LatticeTask placed(const Lattice& lattice, const Affine& placement) {
  if (!is_invertible(placement)) fail("its placement flattens the lattice, or is not finite");
  const kernels::LatticeTables& tables = *lattice.tables();
  return {&tables, tables.to_local * inverse(placement), placement.linear, nullptr, {}};
}

void check_count(std::string_view array, std::size_t size, std::size_t wanted) {
  if (size != wanted) {
    fail("{} has {}, where {} are needed", array, counted(size, "entry", "entries"), wanted);
  }
}

/// A deformation's final lattices.
struct Finals {
  explicit Finals(const Deformation& work) : all(work.deformed), controls(work.lattice.rest().size()) {}

  [[nodiscard]] std::size_t count() const { return all.size() / controls; }
  /// One alone stands for every frame.
  [[nodiscard]] std::span<const Vec3> in(std::size_t frame) const {
    return all.subspan(count() == 1 ? 0 : frame * controls, controls);
  }

  std::span<const Vec3> all;
  std::size_t controls;
};

/// One frame of `view` alone stands for every frame.
ConstFrameView in_frame(ConstFrameView view, std::size_t frame) {
  return view.frames > 1 ? view.slice(frame) : view;
}

void check(const Deformation& work) {
  const Finals finals(work);
  if (work.deformed.size() % finals.controls != 0) {
    fail("deformed has {}, which is not a whole number of frames of {}",
         counted(work.deformed.size(), "control point"), finals.controls);
  }
  for (std::size_t f = 0; f < finals.count(); ++f) {
    lattice::check_points(finals.in(f), work.lattice.layout().size, "the final lattice");
  }
  const std::size_t count = work.points.vertices;
  const std::size_t frames = work.points.frames == 1 ? finals.count() : work.points.frames;
  if (count > kMaxVertices) fail("{} points are past the limit of {}", count, kMaxVertices);
  if (finals.count() != 1 && finals.count() != frames) {
    fail("points has {}, and deformed has {}", counted(frames, "frame"), finals.count());
  }
  check_frames("points", work.points, work.points.frames, count);
  check_count("result", work.result.points(), frames * count);
  check_count("result_normals", work.result_normals.points(), work.normals.points() > 0 ? frames * count : 0);
  if (count > 0) check_frames("result", work.result, frames, count);
  if (work.normals.points() > 0) {
    check_count("normals", work.normals.points(), work.points.points());
    check_frames("normals", work.normals, work.points.frames, count);
    check_frames("result_normals", work.result_normals, frames, count);
    if (work.result_normals.place != work.result.place) fail("the results must be in one place");
  }
  if (!work.weights.empty()) check_count("weights", work.weights.size(), count);
  if (work.embedding != nullptr &&
      (work.points.frames != 1 || !work.embedding->fits(work.lattice, work.placement, count))) {
    fail("its embedding was made for another lattice, placement or number of points");
  }
}

/// A task for each frame of the points, with all the final lattices that go with it.
void add_tasks(const Deformation& work, std::vector<LatticeTask>& tasks) {
  LatticeTask task = placed(work.lattice, work.placement);
  check(work);
  if (work.result.points() == 0) return;
  const std::size_t each = work.result.frames / work.points.frames;
  const bool has_normals = work.normals.points() > 0;
  for (std::size_t pose = 0; pose < work.points.frames; ++pose) {
    task.deformed = Finals(work).in(pose).data();
    task.arrays = {.count = work.points.vertices,
                   .frames = each,
                   .points = points_of(work.points.slice(pose)),
                   .normals = has_normals ? points_of(work.normals.slice(pose)) : kernels::PointsIn{},
                   .weights = work.weights.empty() ? nullptr : work.weights.data(),
                   .result = points_of(work.result.slice(pose, each))};
    if (has_normals) task.arrays.result_normals = points_of(work.result_normals.slice(pose, each));
    if (work.embedding != nullptr && work.lattice.is_curved()) {
      task.arrays.known = work.embedding->parameters().data();
    }
    tasks.push_back(task);
  }
}

std::string job_name(std::size_t index) { return fmt::format("lattice job {}", index); }

}  // namespace

Embedding::Embedding(Lattice lattice, const Affine& placement, std::vector<Vec3> parameters)
    : lattice_(std::move(lattice)),
      placement_(placement),
      parameters_(std::make_shared<const std::vector<Vec3>>(std::move(parameters))) {}

bool Embedding::fits(const Lattice& lattice, const Affine& placement, std::size_t point_count) const {
  return lattice_.tables() == lattice.tables() && placement_ == placement &&
         parameters_->size() == point_count;
}

struct LatticeWorkspace::State {
  explicit State(const Execution& execution) : device(execution), engine(device.lattice_engine()) {}

  void serve(Place place) {
    if (device.must_move_for(place)) *this = State(device.on_cuda());
  }

  [[nodiscard]] std::vector<LatticeReport> run(std::span<const Deformation> all, CudaStream stream) const {
    std::vector<LatticeTask> tasks;
    std::vector<std::size_t> owners;
    for (std::size_t d = 0; d < all.size(); ++d) {
      blaming(job_name(d), [&] { add_tasks(all[d], tasks); });
      owners.resize(tasks.size(), d);
    }
    std::vector<kernels::LatticeCounts> counts(tasks.size());
    engine->run(tasks, counts, stream);
    std::vector<LatticeReport> reports(all.size());
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      if (counts[t].invalid > 0) {
        fail("{}: the position, weight or normal of {} is NaN or infinite", job_name(owners[t]),
             counted(counts[t].invalid, "point"));
      }
      LatticeReport& worst = reports[owners[t]];
      worst = {std::max(worst.outside, counts[t].outside), std::max(worst.failed, counts[t].failed)};
    }
    return reports;
  }

  void verify(const Deformation& work, const std::string& name, std::size_t frame, Verifier& verifier) const {
    const int ordinal = device.execution().device;
    const Animation points = to_animation(in_frame(work.points, frame), ordinal);
    const Animation normals = to_animation(in_frame(work.normals, frame), ordinal);
    Animation expected(points.vertex_count(), 1);
    Animation expected_normals(normals.vertex_count(), normals.frame_count());
    const Deformation again{work.lattice,   points.view(), Finals(work).in(frame), expected.view(),
                            work.placement, work.weights,  normals.view(),         expected_normals.view()};
    std::ignore = State(Device::on_reference()).run({&again, 1}, nullptr);

    double size = std::max(diagonal(points.positions()), diagonal(expected.positions()));
    if (size == 0) {
      std::vector<Vec3> controls(again.deformed.size());
      std::transform(again.deformed.begin(), again.deformed.end(), controls.begin(), work.placement);
      size = diagonal(controls);
    }
    compare(verifier, frame, {work.result.slice(frame), again.result, {name, size, kLatticeAgreement}},
            ordinal);
    if (normals.frame_count() == 0) return;
    compare(verifier, frame,
            {work.result_normals.slice(frame),
             again.result_normals,
             {"the normals of " + name, 1, kNormalAgreement, false}},
            ordinal);
  }

  Device device;
  std::unique_ptr<kernels::LatticeEngine> engine;
};

LatticeWorkspace::LatticeWorkspace(const Execution& execution) : state_(std::make_unique<State>(execution)) {}
LatticeWorkspace::LatticeWorkspace(LatticeWorkspace&&) noexcept = default;
LatticeWorkspace& LatticeWorkspace::operator=(LatticeWorkspace&&) noexcept = default;
LatticeWorkspace::~LatticeWorkspace() = default;

const Execution& LatticeWorkspace::execution() const { return state_->device.execution(); }

std::size_t LatticeWorkspace::chunk_frames(std::size_t point_count) const {
  return state_->device.chunk_frames(point_count * sizeof(Vec3));
}

std::vector<LatticeReport> LatticeWorkspace::apply(std::span<const Deformation> deformations,
                                                   const ApplyOptions& options) {
  std::vector<Deformation> all(deformations.begin(), deformations.end());
  std::list<Animation> copies;
  std::size_t frames = 0;
  for (Deformation& work : all) {
    for (const Place place : {work.points.place, work.normals.place, work.result.place}) state_->serve(place);
    frames = std::max(frames, work.result.frames);
    for (ConstFrameView* input : {&work.points, &work.normals}) {
      if (!share_memory(*input, work.result) && !share_memory(*input, work.result_normals)) continue;
      *input = copies.emplace_back(to_animation(*input, execution().device, options.stream)).view();
    }
  }
  std::vector<LatticeReport> reports = state_->run(all, options.stream);
  if (options.verifier == nullptr) return reports;
  for (const std::size_t frame : options.verifier->pass(frames)) {
    for (std::size_t d = 0; d < all.size(); ++d) {
      if (frame >= all[d].result.frames || all[d].result.vertices == 0) continue;
      state_->verify(all[d], job_name(d), frame, *options.verifier);
    }
  }
  return reports;
}

void LatticeWorkspace::gradient(const Deformation& deformation, const LatticeGradient& gradient,
                                CudaStream stream) {
  const auto& [cotangent, by_points, by_deformed] = gradient;
  Deformation work = deformation;
  work.normals = work.result_normals = {};
  const Finals finals(work);
  check_frames("the cotangent", cotangent, work.points.frames == 1 ? finals.count() : work.points.frames,
               work.points.vertices);
  if (by_points.points() > 0) {
    check_frames("the gradient by the points", by_points, work.points.frames, work.points.vertices);
  }
  if (!by_deformed.empty()) check_count("the gradient by deformed", by_deformed.size(), work.deformed.size());
  if (share_memory(by_points, cotangent) || share_memory(by_points, work.points)) {
    fail("a gradient must not overlap an input");
  }
  for (const Place place : {work.points.place, cotangent.place, by_points.place}) state_->serve(place);
  // The tasks are those of a result that lies where the cotangent does. Nothing is written there.
  work.result = {const_cast<void*>(cotangent.data), cotangent.scalar, cotangent.place, cotangent.frames,
                 cotangent.vertices};
  std::vector<LatticeTask> tasks;
  blaming(job_name(0), [&] { add_tasks(work, tasks); });

  std::ranges::fill(by_deformed, Vec3{});
  std::vector<Vec3> parameters;
  for (std::size_t pose = 0; pose < tasks.size(); ++pose) {
    LatticeTask& task = tasks[pose];
    task.arrays.result = {};
    if (work.lattice.is_curved() && task.arrays.known == nullptr) {
      parameters.resize(task.arrays.count);
      LatticeTask embedding = task;
      embedding.arrays = {
          .count = task.arrays.count, .points = task.arrays.points, .found = parameters.data()};
      kernels::LatticeCounts ignored;
      state_->engine->run({&embedding, 1}, {&ignored, 1}, stream);
      task.arrays.known = parameters.data();
    }
    const kernels::LatticePull pull{
        task, points_of(cotangent.slice(pose, task.arrays.frames)),
        by_points.points() > 0 ? points_of(by_points.slice(pose)) : kernels::PointsOut{},
        by_deformed.empty() ? nullptr : &by_deformed[task.deformed - work.deformed.data()]};
    if (state_->engine->pull(pull, stream) > 0) {
      fail("{}: a point, a weight or the cotangent is NaN or infinite", job_name(0));
    }
  }
}

Embedding LatticeWorkspace::embed(const Lattice& lattice, ConstFrameView points, const Affine& placement) {
  LatticeTask task = blaming(job_name(0), [&] { return placed(lattice, placement); });
  check_frames("the points to embed", points, 1, points.vertices);
  state_->serve(points.place);
  std::vector<Vec3> parameters(points.vertices);
  if (lattice.is_curved()) {
    task.arrays = {.count = points.vertices, .points = points_of(points), .found = parameters.data()};
    kernels::LatticeCounts ignored;
    state_->engine->run({&task, 1}, {&ignored, 1}, nullptr);
  } else {
    copy_frames(points, frame_of(parameters), execution().device);
    std::transform(parameters.begin(), parameters.end(), parameters.begin(), task.to_local);
  }
  return {lattice, placement, std::move(parameters)};
}

Mesh LatticeWorkspace::subdivide(const Mesh& mesh, const Deformation& deformation, double error) {
  if (!deformation.weights.empty()) check_count("weights", deformation.weights.size(), mesh.vertex_count());
  return lattice::subdivide(mesh, error, [&](lattice::Probes& probes) {
    const lattice::Probes::Range all{0, probes.size(), 0};
    probes.interpolate(all, mesh.positions);
    probes.deform(all, deformation, *this);
  });
}

Animation deform(std::span<const Vec3> points, const Tool& tool, std::size_t frames,
                 const Execution& execution) {
  const Lattice lattice(tool);
  Animation deformed;
  for (std::size_t f = 0; f < frames; ++f) deformed.add_frame(tool.at(progress_at(f, frames)));
  const Workload workload = lattice.workload(points.size(), frames);
  return animate_on_chosen_backend(execution, workload, [&](const Execution& chosen) {
    Animation result(points.size(), frames);
    const Deformation work{lattice, frame_of(points), deformed.positions(), result.view()};
    if (const std::size_t failed = LatticeWorkspace(chosen).apply({&work, 1})[0].failed; failed > 0) {
      result.notes().emplace_back(
          fmt::format("{} found no place in the lattice, and did not move", counted(failed, "point")));
    }
    return result;
  });
}

}  // namespace pliant
