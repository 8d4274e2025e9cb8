#pragma once

#include "pliant/error.hpp"

namespace pliant {

/// A kernel or the hardware failed in a way that ends all of this process's work on CUDA, as an illegal
/// address does. Only a new process can use the GPU again; the other backends still run.
class DeviceLost : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace pliant
