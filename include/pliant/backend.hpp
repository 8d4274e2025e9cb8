#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/error.hpp"
#include "pliant/frames.hpp"

struct CUstream_st;

#pragma GCC visibility push(default)
namespace pliant {

enum class Backend {
  kAuto,       ///< CUDA where it works and would be faster, else the CPU; see `choose_backend`.
  kCuda,       ///< Float, on an NVIDIA GPU. Never falls back.
  kCpu,        ///< Float, SIMD and threads.
  kReference,  ///< Double, serial and plain: what the others are held to.
};

std::string_view to_string(Backend backend);

/// How CUDA solves with a Cholesky factor, and takes CG's products.
enum class TriangularSolve {
  kBatched,   ///< Pliant's kernels.
  kCusparse,  ///< cuSPARSE's SpSM and SpMM, loaded on first use.
};

/// Where a job runs, and with what resources. On a named backend, threads and memory never change a result.
struct Execution {
  Backend backend = Backend::kAuto;
  /// Most host threads; 0 for all cores.
  unsigned threads = 0;
  /// Bytes for frames in flight and their scratch, beside the plan. The smallest batch is always allowed.
  /// 0 stands for 256 MiB a thread and at least 1 GiB; on a GPU, for 8 GiB or half of what is free.
  std::size_t memory = 0;
  /// CUDA device ordinal.
  int device = 0;
  TriangularSolve triangular_solve = TriangularSolve::kBatched;
};

/// A `cudaStream_t`, named without CUDA's headers.
using CudaStream = CUstream_st*;

struct DeviceInfo {
  Backend backend = Backend::kCpu;
  int ordinal = 0;
  bool available = false;
  /// The hardware, or why it is not available.
  std::string description{};
  /// True only in the tests' builds, whose `cuda` backend runs on the host.
  bool emulated = false;
};

/// The reference, the CPU, and each CUDA device (or one entry that says why there is none).
std::vector<DeviceInfo> devices();

/// The backend that `execution` names; for `kAuto`, CUDA if the machine has that device and else the CPU.
/// Throws `BackendUnavailable`.
Backend resolve_backend(const Execution& execution);

/// The size of a job, as far as `Backend::kAuto` needs it.
struct Workload {
  /// For a workspace, whose frames are not known when it is made.
  static constexpr double kEndless = 1e12;

  double frames = 1;
  /// For each frame: operations on floats; bytes that a kernel reads and writes in its own memory; bytes that
  /// would cross to and from a GPU; and the times that the host would launch a kernel or wait for one.
  double operations = 0;
  double bytes = 0;
  double bus_bytes = 0;
  double launches = 0;
  /// The most CPU threads that it can keep busy; 0 for any number.
  double threads = 0;
  /// The least memory that it needs on a GPU, for its tables and its smallest batch.
  double device_bytes = 0;
};

/// Of doing both for each frame of the longer.
Workload operator+(const Workload& a, const Workload& b);

struct BackendChoice {
  /// With a backend that is not `kAuto`.
  Execution execution{};
  /// Says why a GPU that would have been faster is not used.
  Notes notes{};
};

/// A named backend stays, or throws `BackendUnavailable`. `kAuto` becomes the one that a formula expects to
/// finish first, with the GPU's start-up shared among `jobs` jobs; docs/gpu.md has the formula.
BackendChoice choose_backend(const Execution& execution, const Workload& workload, std::size_t jobs = 1);

}  // namespace pliant
#pragma GCC visibility pop
