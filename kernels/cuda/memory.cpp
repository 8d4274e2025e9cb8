#include "../memory.hpp"

#include "cpu/threads.hpp"
#include "cuda/runtime.hpp"

namespace pliant::kernels::cuda {

std::shared_ptr<void> allocate(std::size_t bytes, Place place, int device) {
  const DeviceScope scope(device);
  return place == Place::kDevice ? allocate_device(bytes)
                                 : allocate_pinned(bytes, cpu::Threads::current_count());
}

std::shared_ptr<void> duplicate(const void* from, std::size_t bytes, int device, CudaStream producer) {
  if (bytes == 0) return nullptr;
  const DeviceScope scope(device);
  check_on_device(from);
  Allocation memory = allocate_device(bytes);
  Stream stream;
  stream.follow(producer);
  stream.copy_bytes(memory.get(), from, bytes, cudaMemcpyDeviceToDevice);
  stream.wait();
  return memory;
}

void copy(const void* from, void* to, std::size_t bytes, Place destination, int device, CudaStream producer) {
  if (bytes == 0) return;
  const DeviceScope scope(device);
  const bool up = destination == Place::kDevice;
  check_on_device(up ? to : from);
  Stream stream;
  stream.follow(producer);
  stream.copy_bytes(to, from, bytes, up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost);
  stream.wait();
}

}  // namespace pliant::kernels::cuda
