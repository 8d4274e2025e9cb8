#pragma once

#include <optional>

#include "casters.hpp"
#include "interrupt.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"

// pliant._core: the library as it is, for the package in ../pliant to make comfortable.

namespace pliant::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

/// For the length of a call: lets other Python threads run, and lets Ctrl-C end the call.
class Unlock {
 public:
  Unlock();

 private:
  Interrupt interrupt_;
  InterruptScope scope_{&interrupt_};
  nb::gil_scoped_release release_;
};
using Unlocked = nb::call_guard<Unlock>;

/// Another library's floats on a CUDA device, taken from a DLPack capsule.
class DeviceArray {
 public:
  /// The package asks the producer to have the array ready on this stream: CUDA's legacy default.
  static CudaStream stream();

  /// With `writable`, it refuses a capsule that is marked read-only.
  DeviceArray(nb::handle capsule, bool writable);

  [[nodiscard]] std::vector<std::size_t> shape() const;
  [[nodiscard]] int device() const { return array_.device_id(); }
  /// Points alone are one frame.
  template <class Float>
  [[nodiscard]] DeviceFrames<Float> frames() const {
    return {static_cast<Float*>(array_.data()), array_.ndim() == 3 ? array_.shape(0) : 1,
            array_.shape(array_.ndim() - 2)};
  }

 private:
  nb::ndarray<> array_;
};

template <class T>
std::vector<std::remove_const_t<T>> to_vector(std::span<T> values) {
  return {values.begin(), values.end()};
}

using IndexPair = std::array<Index, 2>;

inline std::vector<Marker> to_markers(std::span<const IndexPair> pairs) {
  std::vector<Marker> markers;
  for (const auto& [source, target] : pairs) markers.push_back({source, target});
  return markers;
}

/// Binds a vector member as an array that is copied in and out.
template <class Class, class T>
void def_array(nb::class_<Class>& type, const char* name, std::vector<T> Class::* member) {
  type.def_prop_rw(
      name, [member](const Class& self) { return std::span<const T>(self.*member); },
      [member](Class& self, std::span<const T> values) { self.*member = to_vector(values); });
}

void bind_basics(nb::module_& module);
void bind_files(nb::module_& module);
void bind_usd(nb::module_& module);
void bind_rigidity(nb::module_& module);
void bind_shapes(nb::module_& module);
void bind_motion(nb::module_& module);
void bind_command(nb::module_& module);

inline void bind_all(nb::module_& module) {
  for (const auto bind :
       {bind_basics, bind_files, bind_usd, bind_rigidity, bind_shapes, bind_motion, bind_command}) {
    bind(module);
  }
}

}  // namespace pliant::python
