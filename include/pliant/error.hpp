#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pliant {

/// Things that a user should hear about but that stop nothing, one sentence each.
using Notes = std::vector<std::string>;

/// Base of everything the library throws. The message names the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, mesh, option or output path that cannot be used as given.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Writing failed part-way, as on a full disk. An earlier file of the same name is still whole.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// The backend that was asked for cannot run on this machine or in this build.
class BackendUnavailable : public Error {
 public:
  using Error::Error;
};

/// A CUDA or cuSPARSE call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device has too little free memory.
class OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A kernel or the hardware failed in a way that ends all of this process's work on CUDA, as an illegal
/// address does. Only a new process can use the GPU again; the other backends still run.
class DeviceLost : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A frame lies further from the reference backend's than the documented agreement.
class VerificationError : public Error {
 public:
  using Error::Error;
};

/// A solve broke down, or its result is not finite.
class SolveError : public Error {
 public:
  using Error::Error;
};

}  // namespace pliant
#pragma GCC visibility pop
