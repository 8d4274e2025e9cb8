// pliant._core on the emulator, with a stand-in for another library's GPU array.

#include "bindings.hpp"
#include "cuda/runtime.hpp"
#include "emulator/emulator.hpp"

namespace pliant::python {
namespace {

namespace cuda = kernels::cuda;

/// Its values arrive on a stream of its own, which the emulator runs only for those who wait for it.
class ForeignArray {
 public:
  ForeignArray(std::span<const float> values, std::vector<std::size_t> shape, int device)
      : ForeignArray(values, std::move(shape), device, cuda::DeviceScope(device)) {}

  /// As in DLPack, a consumer of −1 asks for no wait.
  nb::object capsule(std::intptr_t consumer, nb::handle owner) {
    const cuda::DeviceScope scope(device_);
    ready_.record(stream_.get());
    if (consumer != -1) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      cuda::check(cudaStreamWaitEvent(reinterpret_cast<cudaStream_t>(consumer), ready_.get(), 0), "a wait");
    }
    return nb::cast(nb::ndarray<float>(values_.device.span().data(), shape_.size(), shape_.data(), owner,
                                       nullptr, nb::dtype<float>(), nb::device::cuda::value, device_));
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
      .def("read", &ForeignArray::read);
  module.def("copied_bytes", [] { return emulator::counters().copied_bytes; });
}

}  // namespace
}  // namespace pliant::python

NB_MODULE(_core, module) {  // NOLINT
  pliant::python::bind_all(module);
  pliant::python::bind_emulator(module);
}
