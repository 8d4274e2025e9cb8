// The CUDA backend in a build that had no CUDA Toolkit.

#include "../memory.hpp"
#include "blend.hpp"
#include "columns.hpp"
#include "creatures.hpp"
#include "crowd.hpp"
#include "devices.hpp"
#include "joined.hpp"
#include "lattice.hpp"
#include "matching.hpp"
#include "playback.hpp"
#include "pliant/error.hpp"
#include "retarget.hpp"
#include "rigidity.hpp"
#include "skin.hpp"
#include "stack.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr const char* kReason = "this build was made without the CUDA Toolkit";

}  // namespace

std::vector<DeviceInfo> devices() { return {{Backend::kCuda, 0, false, kReason}}; }
std::size_t free_memory(int /*device*/) { return 0; }
Ceilings rated_ceilings(int /*device*/) { return {}; }
std::string obstacle(int /*device*/, std::size_t /*bytes*/) { return kReason; }
std::string loss() { return ""; }
std::shared_ptr<void> make_current(int /*device*/) { throw BackendUnavailable(kReason); }
bool is_pinned(const void* /*address*/) { return false; }
bool has_cusparse() { return false; }
std::string driver() { return ""; }
Ceilings measure_ceilings(int /*device*/, std::size_t /*bytes*/, const Stopwatch& /*time*/) {
  throw BackendUnavailable(kReason);
}
std::shared_ptr<float> copy_to_device(std::span<const float> /*values*/, int /*device*/) {
  throw BackendUnavailable(kReason);
}
void copy_from_device(const float* /*source*/, std::span<float> /*values*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<RigidityEngine> upload(const SourceTables& /*source*/, const TargetList& /*targets*/,
                                       const Execution& /*execution*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<ColumnEngine> column_engine(const Execution& /*execution*/, const SystemTables& /*tables*/) {
  throw BackendUnavailable(kReason);
}

void value_gradient(const Execution& /*execution*/, const ValueGradient& /*work*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<FactorStack> factor_stack(const Execution& /*execution*/, const StackTables& /*tables*/,
                                          const std::size_t& /*capacity*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<ExactSolver> exact_solver(const Execution& /*execution*/, const ExactTables& /*tables*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<JoinedEngine> joined_engine(const Execution& /*execution*/,
                                            std::span<const JoinedMesh> /*meshes*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<LatticeEngine> lattice_engine(const Execution& /*execution*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<BlendEngine> blend_engine(const Execution& /*execution*/) {
  throw BackendUnavailable(kReason);
}

std::shared_ptr<void> allocate(std::size_t /*bytes*/, Place /*place*/, int /*device*/) {
  throw BackendUnavailable(kReason);
}

std::shared_ptr<void> duplicate(const void* /*from*/, std::size_t /*bytes*/, int /*device*/,
                                CudaStream /*producer*/) {
  throw BackendUnavailable(kReason);
}

void copy(const void* /*from*/, void* /*to*/, std::size_t /*bytes*/, Place /*destination*/, int /*device*/,
          CudaStream /*producer*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<SkinEngine> skin_engine(const Execution& /*execution*/) { throw BackendUnavailable(kReason); }

std::unique_ptr<RetargetEngine> retarget_engine(const Execution& /*execution*/,
                                                const RetargetTables& /*tables*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<PlaybackEngine> playback_engine(const Execution& /*execution*/, const RigTables& /*rig*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<MatchEngine> match_engine(const Execution& /*execution*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<CreatureEngine> creature_engine(const Execution& /*execution*/, Lake& /*lake*/) {
  throw BackendUnavailable(kReason);
}

Routes find_routes(const Execution& /*execution*/, const WeightedGraph& /*graph*/) {
  throw BackendUnavailable(kReason);
}

std::unique_ptr<CrowdEngine> crowd_engine(const Execution& /*execution*/, const CrowdTables& /*tables*/) {
  throw BackendUnavailable(kReason);
}

}  // namespace pliant::kernels::cuda
