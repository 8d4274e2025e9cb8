// pliant._core on the emulator, with a stand-in for another library's GPU array.

#include "bindings.hpp"
#include "cuda/runtime.hpp"
#include "emulator/emulator.hpp"

namespace pliant::python {
namespace {

namespace cuda = kernels::cuda;

int current_device() {
  int device = 0;
  cuda::check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

/// Its values arrive on a stream of its own, which the emulator runs only for those who wait for it.
class ForeignArray {
 public:
  ForeignArray(std::span<const float> values, std::vector<std::size_t> shape, int device)
      : ForeignArray(values, std::move(shape), device, cuda::DeviceScope(device)) {}

  /// As in DLPack, a consumer of −1 asks for no wait. As in CuPy, the wait is for the current device's
  /// stream, whichever device the array is on.
  nb::object capsule(std::intptr_t consumer, nb::handle owner) {
    if (consumer != -1 && current_device() == device_) {
      ready_.record(stream_.get());
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      cuda::check(cudaStreamWaitEvent(reinterpret_cast<cudaStream_t>(consumer), ready_.get(), 0), "a wait");
    }
    return nb::cast(nb::ndarray<float>(values_.device.span().data(), shape_.size(), shape_.data(), owner,
                                       nullptr, nb::dtype<float>(), nb::device::cuda::value, device_));
  }
  nb::object read_only(nb::handle owner) const {
    return nb::cast(nb::ndarray<nb::array_api, const float>(values_.device.view().data(), shape_.size(),
                                                            shape_.data(), owner, nullptr, nb::dtype<float>(),
                                                            nb::device::cuda::value, device_));
  }
  /// A view of every other entry along the first axis.
  nb::object strided(nb::handle owner) {
    std::vector<std::size_t> shape = shape_;
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
      strides[axis - 1] = strides[axis] * static_cast<std::int64_t>(shape[axis]);
    }
    shape[0] = (shape[0] + 1) / 2;
    strides[0] *= 2;
    return nb::cast(nb::ndarray<float>(values_.device.span().data(), shape.size(), shape.data(), owner,
                                       strides.data(), nb::dtype<float>(), nb::device::cuda::value, device_));
  }
  [[nodiscard]] std::pair<int, int> place() const { return {nb::device::cuda::value, device_}; }
  std::span<const float> read() {
    const cuda::DeviceScope scope(device_);
    return values_.download(values_.device.size(), stream_);
  }

 private:
  ForeignArray(std::span<const float> values, std::vector<std::size_t> shape, int device,
               const cuda::DeviceScope& /*scope*/)
      : shape_(std::move(shape)), device_(device), values_(values.size()) {
    values_.upload(values, stream_);
  }

  std::vector<std::size_t> shape_;
  int device_;
  cuda::Stream stream_;
  cuda::Event ready_;
  cuda::Staged<float> values_;
};

void bind_emulator(nb::module_& module) {
  nb::class_<ForeignArray>(module, "ForeignArray")
      .def(nb::init<std::span<const float>, std::vector<std::size_t>, int>())
      .def(
          "__dlpack__",
          [](nb::pointer_and_handle<ForeignArray> self, std::intptr_t stream) {
            return self.p->capsule(stream, self.h);
          },
          "stream"_a)
      .def("__dlpack_device__", &ForeignArray::place)
      .def("read_only", [](nb::pointer_and_handle<ForeignArray> self) { return self.p->read_only(self.h); })
      .def("strided", [](nb::pointer_and_handle<ForeignArray> self) { return self.p->strided(self.h); })
      .def("read", &ForeignArray::read);
  module.def("current_device", current_device);
  module.def("set_device", [](int device) { cuda::check(cudaSetDevice(device), "cudaSetDevice"); });
  module.def("copied_bytes", [] { return emulator::counters().copied_bytes; });
}

}  // namespace
}  // namespace pliant::python

NB_MODULE(_core, module) {  // NOLINT
  pliant::python::bind_all(module);
  pliant::python::bind_emulator(module);
}
