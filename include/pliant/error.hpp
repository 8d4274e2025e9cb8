#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace pliant {

/// One sentence about something that stops nothing. Plain text makes a warning, which means "look at this":
/// something was lost, or the result is in doubt. A remark merely describes what was done.
class Note : public std::string {
 public:
  Note() = default;
  // NOLINTBEGIN(*-explicit-*)
  Note(std::string text, bool is_warning = true) : std::string(std::move(text)), is_warning_(is_warning) {}
  Note(const char* text) : std::string(text) {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] bool is_warning() const { return is_warning_; }

 private:
  bool is_warning_ = true;
};

inline Note remark(std::string text) { return {std::move(text), false}; }

using Notes = std::vector<Note>;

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
