#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pliant/backend.hpp"

// What each backend knows about the hardware under it.

namespace pliant::kernels {

/// The most that a device does in a second.
struct Ceilings {
  /// Read and written in its own memory.
  double bytes = 0;
  /// On floats, with a fused multiply-add as two.
  double operations = 0;
  /// Copied to the host; 0 for the host itself.
  double bus_bytes = 0;
};
/// Gives the seconds that some work takes.
using Stopwatch = std::function<double(const std::function<void()>&)>;

namespace cpu {
/// The cores that this process may use.
std::size_t core_count();
/// The processor, the instruction set in use, and the cores.
std::string describe();
/// `bytes` is the size of the copy, and sets the amount of arithmetic too.
Ceilings measure_ceilings(std::size_t thread_count, std::size_t bytes, const Stopwatch& time);
}  // namespace cpu

namespace cuda {
/// Never empty: where there is no device, one entry says why.
std::vector<DeviceInfo> devices();
std::size_t free_memory(int device);
/// What its properties promise, but for the bus. Makes no context.
Ceilings rated_ceilings(int device);
/// Why the device cannot take a job that needs `bytes` now, as a clause such as "GPU 0 is held by another
/// process"; empty if it can. Makes the device's context, and leaves no error behind.
std::string obstacle(int device, std::size_t bytes);
/// The failure that ended this process's use of CUDA (see `DeviceLost`); empty if there has been none.
/// Does not start the driver.
std::string loss();
/// Keeps a device current on this thread for as long as the result lives.
std::shared_ptr<void> make_current(int device);
/// Whether this is page-locked host memory, which the GPU copies at the bus's speed. Makes no context.
bool is_pinned(const void* address);
/// The NVIDIA driver's version; empty if there is none.
std::string driver();
Ceilings measure_ceilings(int device, std::size_t bytes, const Stopwatch& time);
/// Whether cuSPARSE can be loaded.
bool has_cusparse();
/// Floats on a device, for the calls that take a caller's buffers.
std::shared_ptr<float> copy_to_device(std::span<const float> values, int device);
void copy_from_device(const float* source, std::span<float> values);
}  // namespace cuda

}  // namespace pliant::kernels
