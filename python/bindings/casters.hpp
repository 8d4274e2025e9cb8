#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "pliant/animation.hpp"
#include "pliant/transform.hpp"

namespace pliant::python {

/// A result that Python gets as an array, where a vector would be a list.
template <class T>
struct Copied {
  std::vector<T> values{};
};

}  // namespace pliant::python

// The library's types as Python's. A span is a view of a contiguous array, never a copy; the package has
// already given each array its type and shape.
// NOLINTBEGIN(readability-identifier-naming)

namespace nanobind::detail {

/// Names from files may be in any encoding, and come back from Python as they went.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), static_cast<std::size_t>(PyBytes_Size(encoded.ptr())));
    return true;
  }
  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

/// It goes out as the package's `Note`, which is a `str`. Any other `str` comes in as a warning.
template <>
struct type_caster<pliant::Note> {
  NB_TYPE_CASTER(pliant::Note, const_name("pliant._errors.Note"))

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<std::string> text;
    if (!text.from_python(source, flags, cleanup)) return false;
    value = {std::move(text.value), !getattr(source, "is_warning", Py_True).is(Py_False)};
    return true;
  }
  static handle from_cpp(const pliant::Note& note, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      const std::string& text = note;
      return module_::import_("pliant._errors").attr("Note")(text, note.is_warning()).release();
    } catch (python_error& error) {
      error.restore();
      return {};
    } catch (...) {
      return PyErr_NoMemory();
    }
  }
};

template <>
struct type_caster<pliant::Vec3> {
  using Triple = std::array<double, 3>;
  NB_TYPE_CASTER(pliant::Vec3, make_caster<Triple>::Name)

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<Triple> triple;
    if (!triple.from_python(source, flags, cleanup)) return false;
    value = {triple.value[0], triple.value[1], triple.value[2]};
    return true;
  }
  static handle from_cpp(const pliant::Vec3& p, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<Triple>::from_cpp(Triple{p.x, p.y, p.z}, policy, cleanup);
  }
};

/// An element as some numbers of one type.
template <class T>
struct Numbers {
  using Number = T;
  static constexpr std::size_t kCount = 1;
};
/// In the order of their members.
template <class T>
  requires std::is_same_v<T, pliant::Vec3> || std::is_same_v<T, pliant::Mat3> ||
           std::is_same_v<T, pliant::Affine> || std::is_same_v<T, pliant::Transform>
struct Numbers<T> {
  using Number = double;
  static constexpr std::size_t kCount = sizeof(T) / sizeof(double);
};
template <class T, std::size_t Count>
struct Numbers<std::array<T, Count>> {
  using Number = T;
  static constexpr std::size_t kCount = Count;
};

template <class T>
struct type_caster<std::span<T>> {
  using Plain = typename Numbers<std::remove_const_t<T>>::Number;
  using Number = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  using Array = ndarray<numpy, Number, c_contig, device::cpu>;
  static constexpr std::size_t kWidth = Numbers<std::remove_const_t<T>>::kCount;
  NB_TYPE_CASTER(std::span<T>, make_caster<Array>::Name)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* cleanup) noexcept {
    if (!array.from_python(source, 0, cleanup) || array.value.size() % kWidth != 0) return false;
    value = {reinterpret_cast<T*>(array.value.data()), array.value.size() / kWidth};
    return true;
  }
  /// As a copy.
  static handle from_cpp(std::span<T> elements, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    const std::array<std::size_t, 2> shape{elements.size(), kWidth};
    const ndarray<numpy, Plain> view(const_cast<Plain*>(reinterpret_cast<const Plain*>(elements.data())),
                                     kWidth == 1 ? 1 : 2, shape.data(), handle());
    return make_caster<ndarray<numpy, Plain>>::from_cpp(view, rv_policy::copy, cleanup);
  }

  make_caster<Array> array;
};

template <class T>
struct type_caster<pliant::python::Copied<T>> {
  NB_TYPE_CASTER(pliant::python::Copied<T>, make_caster<std::span<T>>::Name)

  static handle from_cpp(const pliant::python::Copied<T>& copied, rv_policy policy,
                         cleanup_list* cleanup) noexcept {
    return make_caster<std::span<const T>>::from_cpp(std::span(copied.values), policy, cleanup);
  }
};

/// It comes in as a copy, and goes out with its memory.
template <>
struct type_caster<pliant::Animation> {
  using Array = ndarray<numpy, const double, shape<-1, -1, 3>, c_contig, device::cpu>;
  NB_TYPE_CASTER(pliant::Animation, make_caster<Array>::Name)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* cleanup) noexcept {
    make_caster<Array> array;
    if (!array.from_python(source, 0, cleanup)) return false;
    try {
      value = pliant::Animation(array.value.shape(1), array.value.shape(0));
    } catch (const std::exception&) {
      return false;
    }
    std::copy_n(reinterpret_cast<const pliant::Vec3*>(array.value.data()), value.positions().size(),
                value.positions().begin());
    return true;
  }
  static handle from_cpp(pliant::Animation frames, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    try {
      auto* const kept = new pliant::Animation(std::move(frames));
      const capsule owner(
          kept, [](void* animation) noexcept { delete static_cast<pliant::Animation*>(animation); });
      const ndarray<numpy, double> array(kept->positions().data(),
                                         {kept->frame_count(), kept->vertex_count(), 3}, owner);
      return make_caster<ndarray<numpy, double>>::from_cpp(array, rv_policy::reference, cleanup);
    } catch (...) {
      return PyErr_NoMemory();
    }
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
