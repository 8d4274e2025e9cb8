#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

struct CUstream_st;

namespace pliant {

enum class Backend {
  kAuto,       ///< CUDA where it works, else the CPU.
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

/// Where a job runs, and with what resources. Threads and memory never change a result.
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

/// Frames × vertices × 3 floats in the memory of a CUDA device.
template <class Float>
struct DeviceFrames {
  Float* data = nullptr;
  std::size_t frame_count = 0;
  std::size_t vertex_count = 0;
};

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

/// The backend that `execution` runs on, never `kAuto`. Throws `BackendUnavailable`.
Backend resolve_backend(const Execution& execution);

}  // namespace pliant
