// Checks lattice jobs, and hands them to a backend.

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/progress.hpp"
#include "lattice/layout.hpp"
#include "lattice/subdivide.hpp"
#include "pliant/lattice.hpp"

namespace pliant {
namespace {

using kernels::LatticeTask;

template <class T>
T* data_or_null(std::span<T> values) {
  return values.empty() ? nullptr : values.data();
}

LatticeTask placed(const LatticeJob& job) {
  const kernels::LatticeTables& lattice = *job.lattice.tables();
  const Affine to_local = lattice.to_local * inverse(job.placement);
  if (!is_invertible(job.placement)) fail("its placement flattens the lattice, or is not finite");
  return {&lattice, to_local, job.placement.linear, job.deformed.data(), {}};
}

void check_count(std::string_view array, std::size_t size, std::size_t wanted) {
  if (size != wanted) {
    fail("{} has {}, where {} are needed", array, counted(size, "entry", "entries"), wanted);
  }
}

LatticeTask task_of(const LatticeJob& job, const DeviceLatticeArrays* device) {
  LatticeTask task = placed(job);
  const std::size_t controls = job.lattice.rest().size();
  const std::size_t frames = job.deformed.size() / controls;
  if (job.deformed.size() % controls != 0) {
    fail("deformed has {}, which is not a whole number of frames of {}",
         counted(job.deformed.size(), "control point"), controls);
  }
  for (std::size_t f = 0; f < frames; ++f) {
    lattice::check_points(job.deformed.subspan(f * controls, controls), job.lattice.layout().size,
                          "the final lattice");
  }
  const auto size = [&](auto host, auto member) {
    return device == nullptr ? host.size() : (device->*member).frame_count * (device->*member).vertex_count;
  };
  const std::size_t count = size(job.points, &DeviceLatticeArrays::points);
  const std::size_t normals = size(job.normals, &DeviceLatticeArrays::normals);
  if (count > kMaxVertices) fail("{} points are past the limit of {}", count, kMaxVertices);
  check_count("result", size(job.result, &DeviceLatticeArrays::result), frames * count);
  check_count("result_normals", size(job.result_normals, &DeviceLatticeArrays::result_normals),
              frames * normals);
  if (normals > 0) check_count("normals", normals, count);
  if (!job.weights.empty()) check_count("weights", job.weights.size(), count);
  if (job.embedding != nullptr && !job.embedding->fits(job, count)) {
    fail("its embedding was made for another lattice, placement or number of points");
  }

  kernels::LatticeArrays& arrays = task.arrays;
  arrays = {.count = frames == 0 ? 0 : count, .frames = frames, .weights = data_or_null(job.weights)};
  if (job.embedding != nullptr && job.lattice.is_curved()) arrays.known = job.embedding->parameters().data();
  if (device == nullptr) {
    arrays.points.wide = job.points.data();
    arrays.result.wide = job.result.data();
    arrays.normals.wide = data_or_null(job.normals);
    arrays.result_normals.wide = data_or_null(job.result_normals);
    return task;
  }
  if (arrays.count > 0 &&
      (device->points.data == nullptr || device->result.data == nullptr ||
       (normals > 0 && (device->normals.data == nullptr || device->result_normals.data == nullptr)))) {
    fail("a device array is null");
  }
  arrays.points.narrow = device->points.data;
  arrays.result.narrow = device->result.data;
  arrays.normals.narrow = normals > 0 ? device->normals.data : nullptr;
  arrays.result_normals.narrow = device->result_normals.data;
  return task;
}

std::string job_name(std::size_t index) { return fmt::format("lattice job {}", index); }

}  // namespace

Embedding::Embedding(const LatticeJob& job, std::vector<Vec3> parameters)
    : lattice_(job.lattice),
      placement_(job.placement),
      parameters_(std::make_shared<const std::vector<Vec3>>(std::move(parameters))) {}

bool Embedding::fits(const LatticeJob& job, std::size_t point_count) const {
  return lattice_.tables() == job.lattice.tables() && placement_ == job.placement &&
         parameters_->size() == point_count;
}

struct LatticeWorkspace::State {
  explicit State(const Execution& execution) : device(execution), engine(device.lattice_engine()) {}

  std::vector<LatticeReport> run(std::span<const LatticeJob> jobs, const DeviceLatticeArrays* arrays,
                                 CudaStream stream) const {
    std::vector<LatticeTask> tasks(jobs.size());
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      tasks[j] =
          blaming(job_name(j), [&] { return task_of(jobs[j], arrays == nullptr ? nullptr : arrays + j); });
    }
    std::vector<kernels::LatticeCounts> counts(jobs.size());
    engine->run(tasks, counts, stream);
    std::vector<LatticeReport> reports(jobs.size());
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      if (counts[j].invalid > 0) {
        fail("{}: the position, weight or normal of {} is NaN or infinite", job_name(j),
             counted(counts[j].invalid, "point"));
      }
      reports[j] = {counts[j].outside, counts[j].failed};
    }
    return reports;
  }

  Device device;
  std::unique_ptr<kernels::LatticeEngine> engine;
};

LatticeWorkspace::LatticeWorkspace(const Execution& execution) : state_(std::make_unique<State>(execution)) {}
LatticeWorkspace::LatticeWorkspace(LatticeWorkspace&&) noexcept = default;
LatticeWorkspace& LatticeWorkspace::operator=(LatticeWorkspace&&) noexcept = default;
LatticeWorkspace::~LatticeWorkspace() = default;

Backend LatticeWorkspace::backend() const { return state_->device.backend(); }

std::size_t LatticeWorkspace::chunk_frames(std::size_t point_count) const {
  return state_->device.chunk_frames(point_count * sizeof(Vec3));
}

std::vector<LatticeReport> LatticeWorkspace::apply(std::span<const LatticeJob> jobs) {
  return state_->run(jobs, nullptr, nullptr);
}

std::vector<LatticeReport> LatticeWorkspace::apply(std::span<const LatticeJob> jobs,
                                                   std::span<const DeviceLatticeArrays> arrays,
                                                   CudaStream stream) {
  if (backend() != Backend::kCuda) {
    fail<BackendUnavailable>("device buffers need a workspace on the cuda backend");
  }
  check_count("arrays", arrays.size(), jobs.size());
  return state_->run(jobs, arrays.data(), stream);
}

Embedding LatticeWorkspace::embed(const LatticeJob& job) {
  LatticeTask task = blaming(job_name(0), [&] { return placed(job); });
  std::vector<Vec3> parameters(job.points.size());
  if (job.lattice.is_curved()) {
    task.arrays = {
        .count = job.points.size(), .points = {.wide = job.points.data()}, .found = parameters.data()};
    kernels::LatticeCounts ignored;
    state_->engine->run({&task, 1}, {&ignored, 1}, nullptr);
  } else {
    std::transform(job.points.begin(), job.points.end(), parameters.begin(), task.to_local);
  }
  return {job, std::move(parameters)};
}

Mesh LatticeWorkspace::subdivide(const Mesh& mesh, const LatticeJob& job, double error) {
  if (!job.weights.empty()) check_count("weights", job.weights.size(), mesh.vertex_count());
  return lattice::subdivide(mesh, error, [&](lattice::Probes& probes) {
    const lattice::Probes::Range all{0, probes.size(), 0};
    probes.interpolate(all, mesh.positions);
    probes.deform(all, job, *this);
  });
}

Animation deform(std::span<const Vec3> points, const Tool& tool, std::size_t frames,
                 const Execution& execution) {
  Animation result(points.size(), frames);
  const Lattice lattice(tool);
  Animation deformed;
  for (std::size_t f = 0; f < frames; ++f) deformed.add_frame(tool.at(progress_at(f, frames)));
  const LatticeJob job{lattice, points, deformed.positions(), result.positions()};
  LatticeWorkspace(execution).apply({&job, 1});
  return result;
}

}  // namespace pliant
