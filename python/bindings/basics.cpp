// Errors, interrupts, backends and device arrays.

#include "bindings.hpp"
#include "core/fail.hpp"
#include "device/choice.hpp"
#include "devices.hpp"
#include "jobs/tables.hpp"

namespace pliant::python {
namespace {

/// What a signal's handler raised, kept aside while C++ unwinds.
std::optional<nb::python_error>& raised() {
  static thread_local std::optional<nb::python_error> error;
  return error;
}

bool has_signal() {
  const nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() == 0) return false;
  raised().emplace();
  return true;
}

void raise(const char* type, const Error& error) {
  const nb::object kind = nb::module_::import_("pliant._errors").attr(type);
  const nb::object raised_error = kind(jobs::with_keywords(error.what()));
  raised_error.attr("with_flags") = std::string(error.what());
  PyErr_SetObject(kind.ptr(), raised_error.ptr());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Interrupted&) {
    raised() ? raised()->restore() : PyErr_SetNone(PyExc_KeyboardInterrupt);
    raised().reset();
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const OutputError& error) {
    raise("OutputError", error);
  } catch (const BackendUnavailable& error) {
    raise("BackendUnavailable", error);
  } catch (const OutOfDeviceMemory& error) {
    raise("OutOfDeviceMemory", error);
  } catch (const DeviceLost& error) {
    raise("DeviceLost", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const VerificationError& error) {
    raise("VerificationError", error);
  } catch (const SolveError& error) {
    raise("SolveError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

Unlock::Unlock() : interrupt_(has_signal) {}

CudaStream DeviceArray::stream() {
  return reinterpret_cast<CudaStream>(1);  // NOLINT(performance-no-int-to-ptr)
}

DeviceArray::DeviceArray(nb::handle capsule, bool writable) {
  if (!nb::try_cast(capsule, array_, false)) {
    nb::ndarray<nb::ro> read_only;
    if (!nb::try_cast(capsule, read_only, false)) fail("this is not a DLPack capsule, or it has been used");
    if (writable) fail("the array is read-only");
    array_ = nb::ndarray<>(read_only);
  }
  if (array_.dtype() != nb::dtype<float>() && array_.dtype() != nb::dtype<double>()) {
    fail("an array on the GPU must be float32 or float64");
  }
  std::size_t packed = 1;
  for (std::size_t axis = array_.ndim(); array_.size() > 0 && axis-- > 0; packed *= array_.shape(axis)) {
    if (array_.shape(axis) > 1 && array_.stride(axis) != static_cast<std::int64_t>(packed)) {
      fail("an array on the GPU must be contiguous, unless it is PyTorch's or CuPy's");
    }
  }
}

std::vector<std::size_t> DeviceArray::shape() const {
  return {array_.shape_ptr(), array_.shape_ptr() + array_.ndim()};
}

void bind_basics(nb::module_& module) {
  nb::register_exception_translator(translate);
  module.attr("version") = PLIANT_VERSION;

  nb::enum_<Backend>(module, "Backend")
      .value("auto", Backend::kAuto)
      .value("cuda", Backend::kCuda)
      .value("cpu", Backend::kCpu)
      .value("reference", Backend::kReference);
  nb::enum_<TriangularSolve>(module, "TriangularSolve")
      .value("batched", TriangularSolve::kBatched)
      .value("cusparse", TriangularSolve::kCusparse);
  nb::class_<Execution>(module, "Execution")
      .def(nb::init<Backend, unsigned, std::size_t, int, TriangularSolve>(), "backend"_a, "threads"_a,
           "memory"_a, "device"_a, "triangular_solve"_a)
      .def_ro("backend", &Execution::backend)
      .def_ro("device", &Execution::device);
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("backend", &DeviceInfo::backend)
      .def_ro("ordinal", &DeviceInfo::ordinal)
      .def_ro("available", &DeviceInfo::available)
      .def_ro("description", &DeviceInfo::description);
  module.def("devices", devices, Unlocked());
  nb::class_<Workload>(module, "Workload").def("__add__", [](const Workload& a, const Workload& b) {
    return a + b;
  });
  module.def(
      "choose_backend",
      [](const Execution& execution, const Workload& workload) {
        const BackendChoice choice = choose_backend(execution, workload);
        return std::pair(choice.execution.backend, choice.notes);
      },
      "execution"_a, "workload"_a, Unlocked());
  module.def("fallback_note", fallback_note, "reason"_a);
  module.def(
      "with_device",
      [](int device, nb::handle call) {
        const std::shared_ptr<void> scope = kernels::cuda::make_current(device);
        return call();
      },
      "device"_a, "call"_a);

  nb::class_<DeviceArray>(module, "DeviceArray")
      .def(nb::init<nb::handle, bool>(), "capsule"_a, "writable"_a = false)
      .def_prop_ro("shape", &DeviceArray::shape)
      .def_prop_ro("device", &DeviceArray::device);
}

}  // namespace pliant::python
