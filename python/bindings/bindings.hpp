#pragma once

#include <nanobind/stl/map.h>

#include <map>
#include <optional>

#include "casters.hpp"
#include "interrupt.hpp"
#include "jobs/options.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/linear.hpp"
#include "pliant/verify.hpp"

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

template <class Array>
bool is_of_points(const Array& array) {
  return (array.ndim() == 2 || array.ndim() == 3) && array.shape(array.ndim() - 1) == 3;
}

/// Of a contiguous array of float32 or float64. Points alone are one frame.
template <class Array>
FrameView view_of(const Array& array, Place place) {
  return {const_cast<void*>(static_cast<const void*>(array.data())),
          array.dtype() == nb::dtype<float>() ? Scalar::kFloat : Scalar::kDouble, place,
          array.ndim() == 3 ? array.shape(0) : 1, array.shape(array.ndim() - 2)};
}

/// The same, of a vector, a matrix, or matrices whose rows follow one another.
template <class Array>
ColumnView columns_of(const Array& array, Place place) {
  return {const_cast<void*>(static_cast<const void*>(array.data())),
          array.dtype() == nb::dtype<float>() ? Scalar::kFloat : Scalar::kDouble, place,
          array.shape(0) * (array.ndim() == 3 ? array.shape(1) : 1),
          array.ndim() == 1 ? 1 : array.shape(array.ndim() - 1)};
}

/// Another library's numbers on a CUDA device, taken from a DLPack capsule.
class DeviceArray {
 public:
  /// The package asks the producer to have the array ready on this stream: CUDA's legacy default.
  static CudaStream stream();

  /// With `writable`, it refuses a capsule that is marked read-only.
  DeviceArray(nb::handle capsule, bool writable);

  [[nodiscard]] std::vector<std::size_t> shape() const;
  [[nodiscard]] int device() const { return array_.device_id(); }
  [[nodiscard]] bool has_points() const { return is_of_points(array_); }
  [[nodiscard]] FrameView view() const { return view_of(array_, Place::kDevice); }
  [[nodiscard]] ColumnView columns() const { return columns_of(array_, Place::kDevice); }

 private:
  nb::ndarray<> array_;
};

/// For any call whose arrays may be on a device.
inline ApplyOptions apply_options(Verifier* verifier) { return {DeviceArray::stream(), verifier}; }

/// Options by their keywords.
using Words = std::map<std::string, jobs::Strings>;
void fill(const jobs::Table& table, const Words& options);
/// With keywords in place of flags.
Notes for_python(Notes notes);

template <class T>
std::vector<std::remove_const_t<T>> to_vector(std::span<T> values) {
  return {values.begin(), values.end()};
}

/// One member of each element.
template <class Element, class Member>
std::vector<Member> column_of(const std::vector<Element>& elements, Member Element::* member) {
  std::vector<Member> column(elements.size());
  std::ranges::transform(elements, column.begin(), member);
  return column;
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
void bind_skins(nb::module_& module);
void bind_files(nb::module_& module);
void bind_assets(nb::module_& module);
void bind_retarget(nb::module_& module);
void bind_usd(nb::module_& module);
void bind_rigidity(nb::module_& module);
void bind_linear(nb::module_& module);
void bind_shapes(nb::module_& module);
void bind_motion(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_command(nb::module_& module);

inline void bind_all(nb::module_& module) {
  for (const auto bind : {bind_basics, bind_jobs, bind_skins, bind_files, bind_assets, bind_retarget,
                          bind_usd, bind_rigidity, bind_linear, bind_shapes, bind_motion, bind_command}) {
    bind(module);
  }
}

}  // namespace pliant::python

// NOLINTBEGIN(readability-identifier-naming)
/// A `DeviceArray`, or a NumPy array that the package has made contiguous and given its type and shape.
template <class Void>
struct nanobind::detail::type_caster<pliant::BasicFrameView<Void>> {
  using Array = std::conditional_t<std::is_const_v<Void>, ndarray<numpy, ro, c_contig, device::cpu>,
                                   ndarray<numpy, c_contig, device::cpu>>;
  NB_TYPE_CASTER(pliant::BasicFrameView<Void>, const_name("object"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* cleanup) noexcept {
    if (isinstance<pliant::python::DeviceArray>(source)) {
      const auto& on_device = *inst_ptr<pliant::python::DeviceArray>(source);
      if (on_device.has_points()) value = on_device.view();
      return on_device.has_points();
    }
    if (!array.from_python(source, 0, cleanup)) return false;
    const Array& found = array.value;
    if (!pliant::python::is_of_points(found) ||
        (found.dtype() != dtype<float>() && found.dtype() != dtype<double>())) {
      return false;
    }
    value = pliant::python::view_of(found, pliant::Place::kHost);
    return true;
  }

  make_caster<Array> array;
};
// NOLINTEND(readability-identifier-naming)
