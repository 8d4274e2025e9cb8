#include "cuda/runtime.hpp"

#include <fmt/core.h>
#include <fstream>

#include "devices.hpp"
#include "pliant/error.hpp"

namespace pliant::kernels::cuda {
namespace {

/// The oldest architecture that CUDA 13 compiles for, as major · 10 + minor.
constexpr int kOldestArchitecture = 75;

DeviceInfo describe(int ordinal) {
  cudaDeviceProp properties{};
  if (const cudaError_t status = cudaGetDeviceProperties(&properties, ordinal); status != cudaSuccess) {
    return {Backend::kCuda, ordinal, false, cudaGetErrorString(status)};
  }
  const int architecture = properties.major * 10 + properties.minor;
  const bool supported = architecture >= kOldestArchitecture;
  return {Backend::kCuda, ordinal, supported,
          fmt::format("{}, sm_{}, {} multiprocessors, {:.0f} GiB{}", properties.name, architecture,
                      properties.multiProcessorCount,
                      static_cast<double>(properties.totalGlobalMem) / (1U << 30U),
                      supported ? "" : fmt::format(", older than sm_{}", kOldestArchitecture)),
          std::string_view(properties.name).starts_with("emulated")};
}

}  // namespace

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  // Clears the error, unless it is one that has ended the context.
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfDeviceMemory(
        fmt::format("{} ran out of memory on the GPU; lower --memory, or use --backend cpu", what));
  }
  throw DeviceError(fmt::format("{} failed on the GPU: {}", what, cudaGetErrorString(status)));
}

std::vector<DeviceInfo> devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    return {{Backend::kCuda, 0, false,
             status == cudaErrorInsufficientDriver ? "there is no NVIDIA driver, or it is older than CUDA 13"
             : status == cudaSuccess || status == cudaErrorNoDevice ? "there is no NVIDIA GPU"
                                                                    : cudaGetErrorString(status)}};
  }
  std::vector<DeviceInfo> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) all.push_back(describe(ordinal));
  return all;
}

std::string driver() {
  std::ifstream file("/proc/driver/nvidia/version");
  for (std::string word; file >> word;) {
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos) {
      return word;
    }
  }
  return "";
}

std::size_t free_memory(int device) {
  const DeviceScope scope(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

DeviceScope::DeviceScope(int device) {
  check(cudaGetDevice(&previous_), "cudaGetDevice");
  check(cudaSetDevice(device), "cudaSetDevice");
}

DeviceScope::~DeviceScope() { cudaSetDevice(previous_); }

void check_on_device(const void* pointer) {
  cudaPointerAttributes attributes{};
  int device = 0;
  check(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes");
  check(cudaGetDevice(&device), "cudaGetDevice");
  if (attributes.type == cudaMemoryTypeManaged ||
      (attributes.type == cudaMemoryTypeDevice && attributes.device == device)) {
    return;
  }
  throw InputError(fmt::format("a buffer that was passed as device memory is not on CUDA device {}", device));
}

Allocation allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(cudaMalloc(&memory, bytes), "cudaMalloc");
  return {memory, cudaFree};
}

Allocation allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(cudaMallocHost(&memory, bytes), "cudaMallocHost");
  return {memory, cudaFreeHost};
}

void upload_bytes(void* device, const void* host, std::size_t bytes) {
  if (bytes == 0) return;
  // cudaMemcpy may return before a copy from pageable memory has arrived, and the workers' streams do not
  // wait for the default one.
  check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread), "cudaMemcpyAsync");
  check(cudaStreamSynchronize(cudaStreamPerThread), "an upload");
}

std::shared_ptr<float> copy_to_device(std::span<const float> values, int device) {
  const DeviceScope scope(device);
  const std::shared_ptr<void> memory = allocate_device(values.size_bytes());
  upload_bytes(memory.get(), values.data(), values.size_bytes());
  return std::static_pointer_cast<float>(memory);
}

void download_bytes(void* host, const void* device, std::size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, cudaStreamPerThread), "cudaMemcpyAsync");
  check(cudaStreamSynchronize(cudaStreamPerThread), "a download");
}

void copy_from_device(const float* source, std::span<float> values) {
  download_bytes(values.data(), source, values.size_bytes());
}

Event::Event() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreate"); }
Event::~Event() { cudaEventDestroy(event_); }
void Event::record(cudaStream_t stream) { check(cudaEventRecord(event_, stream), "cudaEventRecord"); }
void Event::wait() const { check(cudaEventSynchronize(event_), "a kernel or copy"); }

Stream::Stream() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate"); }
Stream::~Stream() { cudaStreamDestroy(stream_); }
void Stream::wait() const { check(cudaStreamSynchronize(stream_), "a kernel or copy"); }

void Stream::follow(cudaStream_t other) {
  marker_.record(other);
  check(cudaStreamWaitEvent(stream_, marker_.get(), 0), "cudaStreamWaitEvent");
}

void Stream::copy_bytes(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "cudaMemcpyAsync");
}

Graph::Graph() {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  graph_.reset(graph);
}

void Graph::append(const cudaKernelNodeParams& kernel) {
  cudaGraphNode_t before = last_;
  check(cudaGraphAddKernelNode(&last_, graph_.get(), &before, before == nullptr ? 0 : 1, &kernel),
        "cudaGraphAddKernelNode");
}

void Graph::replay(const Stream& stream) {
  if (last_ == nullptr) return;
  if (!executable_) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph_.get(), 0), "cudaGraphInstantiate");
    executable_.reset(executable);
  }
  check(cudaGraphLaunch(executable_.get(), stream.get()), "cudaGraphLaunch");
}

}  // namespace pliant::kernels::cuda
