#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pliant/backend.hpp"

// What each backend knows about the hardware under it.

namespace pliant::kernels {

namespace cpu {
/// The cores that this process may use.
std::size_t core_count();
/// The processor, the instruction set in use, and the cores.
std::string describe();
}  // namespace cpu

namespace cuda {
/// Never empty: where there is no device, one entry says why.
std::vector<DeviceInfo> devices();
std::size_t free_memory(int device);
/// Whether cuSPARSE can be loaded.
bool has_cusparse();
/// Floats on a device, for checking the calls that take a caller's buffers.
std::shared_ptr<float> copy_to_device(std::span<const float> values, int device);
void copy_from_device(const float* source, std::span<float> values);
}  // namespace cuda

}  // namespace pliant::kernels
