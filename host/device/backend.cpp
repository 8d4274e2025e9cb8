#include "device/backend.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "devices.hpp"

namespace pliant {
namespace {

/// While one batch computes, a second is copied in and a third out.
constexpr std::size_t kStreams = 3;

}  // namespace

std::string_view to_string(Backend backend) {
  switch (backend) {
    case Backend::kCuda:
      return "cuda";
    case Backend::kCpu:
      return "cpu";
    case Backend::kReference:
      return "reference";
    case Backend::kAuto:
      break;
  }
  return "auto";
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{{Backend::kReference, 0, true, "serial, double precision"},
                              {Backend::kCpu, 0, true, kernels::cpu::describe()}};
  for (DeviceInfo& gpu : kernels::cuda::devices()) all.push_back(std::move(gpu));
  return all;
}

Backend resolve_backend(const Execution& execution) {
  if (execution.backend == Backend::kCpu || execution.backend == Backend::kReference) {
    return execution.backend;
  }
  const std::vector<DeviceInfo> gpus = kernels::cuda::devices();
  const auto ordinal = static_cast<std::size_t>(execution.device);
  if (ordinal < gpus.size() && gpus[ordinal].available) return Backend::kCuda;
  if (execution.backend == Backend::kAuto) return Backend::kCpu;
  if (ordinal >= gpus.size() && gpus.front().available) {
    fail<BackendUnavailable>("there is no CUDA device {}: this machine has {}", execution.device,
                             gpus.size());
  }
  fail<BackendUnavailable>("the cuda backend is unavailable: {}; use --backend cpu",
                           gpus[ordinal < gpus.size() ? ordinal : 0].description);
}

std::size_t thread_count(const Execution& execution) {
  const std::size_t cores = kernels::cpu::core_count();
  return execution.threads == 0 ? cores : std::min<std::size_t>(execution.threads, cores);
}

Device::Device(const Execution& execution, const Workload& workload)
    : asked_(execution), execution_(choose_backend(execution, workload).execution) {
  constexpr std::size_t kGibibyte = std::size_t{1} << 30U;
  const std::size_t threads = thread_count(execution);
  execution_.threads = static_cast<unsigned>(threads);
  if (backend() == Backend::kCpu) concurrency_ = threads;
  if (backend() == Backend::kCuda) concurrency_ = std::min(threads, kStreams);
  if (execution.memory == 0) {
    execution_.memory = backend() == Backend::kCuda
                            ? std::min(8 * kGibibyte, kernels::cuda::free_memory(execution.device) / 2)
                            : std::max(kGibibyte, concurrency_ * (kGibibyte / 4));
  }
}

std::size_t Device::chunk_frames(std::size_t frame_bytes) const {
  // Memory that is touched for the first time costs more than such a job does, so a chunk is kept small.
  // It needs some frames, to repay what is done once for all of them; and on a GPU some bulk, to overlap its
  // copies. A stream holds two chunks.
  constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
  const std::size_t enough = backend() == Backend::kCuda
                                 ? 256 * kMebibyte
                                 : std::clamp(16 * frame_bytes, 8 * concurrency_ * kMebibyte,
                                              std::max<std::size_t>(256, 8 * concurrency_) * kMebibyte);
  return std::clamp<std::size_t>(std::min(memory() / 2, enough) / std::max<std::size_t>(frame_bytes, 1), 1,
                                 256);
}

bool Device::must_move_for(Place place) const {
  if (place == Place::kHost || backend() == Backend::kCuda) return false;
  if (asked_.backend == Backend::kAuto) return true;
  fail<BackendUnavailable>("device buffers need the cuda backend, and this is {}", to_string(backend()));
}

Execution Device::on_cuda() const {
  Execution execution = asked_;
  execution.backend = Backend::kCuda;
  return execution;
}

std::unique_ptr<kernels::RigidityEngine> Device::upload(const kernels::SourceTables& source,
                                                        const kernels::TargetList& targets) const {
  switch (backend()) {
    case Backend::kCuda:
      return kernels::cuda::upload(source, targets, execution_);
    case Backend::kReference:
      return kernels::reference::upload(source, targets);
    default:
      return kernels::cpu::upload(source, targets);
  }
}

template <class Engine, class... Args>
Engine Device::pick(Engine (*reference)(Args&...), Engine (*cpu)(std::size_t, Args&...),
                    Engine (*cuda)(const Execution&, Args&...), Args&... args) const {
  if (backend() == Backend::kCuda) return cuda(execution_, args...);
  return backend() == Backend::kCpu ? cpu(concurrency_, args...) : reference(args...);
}

std::unique_ptr<kernels::ColumnEngine> Device::column_engine(const kernels::SystemTables& tables) const {
  return pick(kernels::reference::column_engine, kernels::cpu::column_engine, kernels::cuda::column_engine,
              tables);
}

void Device::value_gradient(const kernels::ValueGradient& work) const {
  pick(kernels::reference::value_gradient, kernels::cpu::value_gradient, kernels::cuda::value_gradient, work);
}

std::unique_ptr<kernels::FactorStack> Device::factor_stack(const kernels::StackTables& tables,
                                                           std::size_t capacity) const {
  return pick(kernels::reference::factor_stack, kernels::cpu::factor_stack, kernels::cuda::factor_stack,
              tables, std::as_const(capacity));
}

std::unique_ptr<kernels::ExactSolver> Device::exact_solver(const kernels::ExactTables& tables) const {
  if (backend() == Backend::kCuda) return kernels::cuda::exact_solver(execution_, tables);
  return backend() == Backend::kCpu ? kernels::cpu::exact_solver(concurrency_, tables) : nullptr;
}

std::unique_ptr<kernels::JoinedEngine> Device::joined_engine(
    std::span<const kernels::JoinedMesh> meshes) const {
  return backend() == Backend::kCuda ? kernels::cuda::joined_engine(execution_, meshes) : nullptr;
}

std::unique_ptr<kernels::LatticeEngine> Device::lattice_engine() const {
  return pick(kernels::reference::lattice_engine, kernels::cpu::lattice_engine,
              kernels::cuda::lattice_engine);
}

std::unique_ptr<kernels::BlendEngine> Device::blend_engine() const {
  return pick(kernels::reference::blend_engine, kernels::cpu::blend_engine, kernels::cuda::blend_engine);
}

std::unique_ptr<kernels::SkinEngine> Device::skin_engine() const {
  return pick(kernels::reference::skin_engine, kernels::cpu::skin_engine, kernels::cuda::skin_engine);
}

std::unique_ptr<kernels::PlaybackEngine> Device::playback_engine(const kernels::RigTables& rig) const {
  return pick(kernels::reference::playback_engine, kernels::cpu::playback_engine,
              kernels::cuda::playback_engine, rig);
}

std::unique_ptr<kernels::RetargetEngine> Device::retarget_engine(
    const kernels::RetargetTables& tables) const {
  return pick(kernels::reference::retarget_engine, kernels::cpu::retarget_engine,
              kernels::cuda::retarget_engine, tables);
}

std::unique_ptr<kernels::MatchEngine> Device::match_engine() const {
  return pick(kernels::reference::match_engine, kernels::cpu::match_engine, kernels::cuda::match_engine);
}

std::unique_ptr<kernels::CreatureEngine> Device::creature_engine(kernels::Lake& lake) const {
  return pick(kernels::reference::creature_engine, kernels::cpu::creature_engine,
              kernels::cuda::creature_engine, lake);
}

kernels::Routes Device::find_routes(const kernels::WeightedGraph& graph) const {
  return pick(kernels::reference::find_routes, kernels::cpu::find_routes, kernels::cuda::find_routes, graph);
}

std::unique_ptr<kernels::CrowdEngine> Device::crowd_engine(const kernels::CrowdTables& tables) const {
  return pick(kernels::reference::crowd_engine, kernels::cpu::crowd_engine, kernels::cuda::crowd_engine,
              tables);
}

}  // namespace pliant
