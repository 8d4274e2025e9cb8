#pragma once

#include <cstddef>
#include <memory>

#include "pliant/backend.hpp"

// Memory on or for a GPU, for host code that includes none of CUDA's headers.

namespace pliant::kernels::cuda {

/// Uninitialised: the device's own memory, or pinned host memory.
std::shared_ptr<void> allocate(std::size_t bytes, Place place, int device);

/// A copy on the same device, made after what `producer` holds.
std::shared_ptr<void> duplicate(const void* from, std::size_t bytes, int device, CudaStream producer);

/// Copies between the host and a device, after what `producer` holds. It is complete on return.
void copy(const void* from, void* to, std::size_t bytes, Place destination, int device, CudaStream producer);

}  // namespace pliant::kernels::cuda
