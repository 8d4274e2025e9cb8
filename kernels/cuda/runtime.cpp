#include "cuda/runtime.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <utility>

#include "cpu/buffer.hpp"
#include "cpu/threads.hpp"
#include "devices.hpp"
#include "pliant/error.hpp"

namespace pliant::kernels::cuda {
namespace {

/// The oldest architecture that CUDA 13 compiles for, as major · 10 + minor.
constexpr int kOldestArchitecture = 75;
constexpr std::size_t kLeastHugePinned = std::size_t{4} << 20U;

/// The few calls that the runtime has no harmless form of. All are null where there is no driver.
struct Driver {
  decltype(&cuCtxGetCurrent) get_context = nullptr;
  decltype(&cuCtxSetCurrent) set_context = nullptr;
  decltype(&cuPointerGetAttributes) get_attributes = nullptr;
};

template <class Function>
void look_up(const char* name, Function*& function) {
  void* address = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault) == cudaSuccess) {
    function = reinterpret_cast<Function*>(address);
  } else {
    cudaGetLastError();
  }
}

const Driver& driver_calls() {
  static const Driver calls = [] {
    Driver found;
    look_up("cuCtxGetCurrent", found.get_context);
    look_up("cuCtxSetCurrent", found.set_context);
    look_up("cuPointerGetAttributes", found.get_attributes);
    return found;
  }();
  return calls;
}

void set_context(CUcontext context) {
  if (driver_calls().set_context != nullptr) driver_calls().set_context(context);
}

/// 0 for memory that CUDA does not know. Unlike `cudaPointerGetAttributes`, this makes no context.
int attribute_of(const void* address, CUpointer_attribute attribute) {
  int value = 0;
  void* destination = &value;
  if (driver_calls().get_attributes != nullptr) {
    driver_calls().get_attributes(1, &attribute, &destination, reinterpret_cast<CUdeviceptr>(address));
  }
  return value;
}

/// The errors after which, in CUDA's words, "the process must be terminated and relaunched"; and a
/// memory error that the hardware could not correct, which ends the context too.
bool is_sticky(cudaError_t status) {
  switch (status) {
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorTensorMemoryLeak:
      return true;
    default:
      return false;
  }
}

/// The process's first sticky error.
struct Loss {
  std::mutex mutex;
  std::string cause;
};

Loss& the_loss() {
  static Loss instance;
  return instance;
}

/// Takes a failure off this thread, so that no later call reports it, and remembers one that is sticky.
void absorb(cudaError_t status) {
  cudaGetLastError();
  if (!is_sticky(status)) return;
  const std::scoped_lock lock(the_loss().mutex);
  if (the_loss().cause.empty()) the_loss().cause = cudaGetErrorString(status);
}

std::string describe_loss() {
  return fmt::format("the GPU was lost earlier in this process ({}), and only a new process can use it",
                     loss());
}

std::string describe_obstacle(int device, cudaError_t status) {
  if (is_sticky(status)) return describe_loss();
  switch (status) {
    case cudaErrorDevicesUnavailable:
    case cudaErrorDeviceAlreadyInUse:
      return fmt::format("GPU {} is held exclusively by another process, or closed to computing", device);
    case cudaErrorMemoryAllocation:
      return fmt::format("GPU {} is busy: it has too little free memory to start on", device);
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return fmt::format("this build has no kernel image for GPU {}", device);
    default:
      return fmt::format("GPU {} is failing: {}", device, cudaGetErrorString(status));
  }
}

DeviceInfo describe(int ordinal) {
  cudaDeviceProp properties{};
  if (const cudaError_t status = cudaGetDeviceProperties(&properties, ordinal); status != cudaSuccess) {
    absorb(status);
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

/// As `cudaFreeHost` does, it waits for any copy that may still use the memory.
cudaError_t unpin_and_free(void* memory) {
  const std::unique_ptr<void, decltype(&std::free)> pages(memory, std::free);
  const cudaError_t waited = cudaDeviceSynchronize();
  const cudaError_t unpinned = cudaHostUnregister(memory);
  return waited != cudaSuccess ? waited : unpinned;
}

/// `cudaMallocHost` clears small pages on one thread, which takes several times as long. Null if the system
/// cannot pin a process's own memory.
Allocation pin_huge_pages(std::size_t bytes, std::size_t threads) {
  constexpr std::size_t kPage = 4096;
  const std::size_t pages = (bytes + kPage - 1) / kPage;
  std::unique_ptr<void, decltype(&std::free)> memory(cpu::allocate(pages * kPage), std::free);
  cpu::Threads(threads).for_ranges(pages, kLeastHugePinned / kPage, [&](std::size_t first, std::size_t end) {
    for (std::size_t page = first; page < end; ++page) static_cast<char*>(memory.get())[page * kPage] = 0;
  });
  const cudaError_t status = cudaHostRegister(memory.get(), pages * kPage, cudaHostRegisterPortable);
  if (status == cudaSuccess) return take_over(memory.release(), unpin_and_free);
  absorb(status);
  return {};
}

}  // namespace

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  absorb(status);
  if (const std::string cause = loss(); !cause.empty()) {
    throw DeviceLost(
        fmt::format("{} failed on the GPU: {}; only a new process can use the GPU again", what, cause));
  }
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfDeviceMemory(
        fmt::format("{} ran out of memory on the GPU; lower --memory, or use --backend cpu", what));
  }
  throw DeviceError(fmt::format("{} failed on the GPU: {}", what, cudaGetErrorString(status)));
}

std::string loss() {
  const std::scoped_lock lock(the_loss().mutex);
  return the_loss().cause;
}

void forget_loss() {
  const std::scoped_lock lock(the_loss().mutex);
  the_loss().cause.clear();
}

std::vector<DeviceInfo> devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    absorb(status);
    return {{Backend::kCuda, 0, false,
             status == cudaErrorInsufficientDriver ? "there is no NVIDIA driver, or it is older than CUDA 13"
             : status == cudaSuccess || status == cudaErrorNoDevice ? "there is no NVIDIA GPU"
                                                                    : cudaGetErrorString(status)}};
  }
  std::vector<DeviceInfo> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) all.push_back(describe(ordinal));
  if (!loss().empty()) {
    for (DeviceInfo& gpu : all) {
      gpu.available = false;
      gpu.description = describe_loss();
    }
  }
  return all;
}

std::string obstacle(int device, std::size_t bytes) {
  const std::vector<DeviceInfo> gpus = devices();
  const auto ordinal = static_cast<std::size_t>(device);
  if (ordinal >= gpus.size() && gpus.front().available) return fmt::format("there is no GPU {}", device);
  const DeviceInfo& gpu = gpus[ordinal < gpus.size() ? ordinal : 0];
  if (!gpu.available) return gpu.description;

  const ContextScope callers(current_context());
  std::size_t free = 0;
  std::size_t total = 0;
  cudaError_t status = cudaSetDevice(device);
  if (status == cudaSuccess) status = load_a_kernel();
  if (status == cudaSuccess) status = cudaMemGetInfo(&free, &total);
  if (status != cudaSuccess) {
    absorb(status);
    return describe_obstacle(device, status);
  }
  if (free >= bytes) return "";
  constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
  return fmt::format("GPU {} is {}: it has {} MiB of free memory, and the job needs {}", device,
                     bytes > total ? "too small" : "busy", free / kMebibyte, (bytes - 1) / kMebibyte + 1);
}

bool is_pinned(const void* address) {
  return attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_HOST;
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

Ceilings rated_ceilings(int device) {
  const auto value_of = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (const cudaError_t status = cudaDeviceGetAttribute(&value, attribute, device); status != cudaSuccess) {
      absorb(status);
    }
    return static_cast<double>(value);
  };
  const double architecture =
      10 * value_of(cudaDevAttrComputeCapabilityMajor) + value_of(cudaDevAttrComputeCapabilityMinor);
  const double lanes = value_of(cudaDevAttrMultiProcessorCount) * (architecture <= 80 ? 64 : 128);
  // Clocks are in kHz. Memory moves its width twice in a cycle.
  return {.bytes = 2e3 * value_of(cudaDevAttrMemoryClockRate) * value_of(cudaDevAttrGlobalMemoryBusWidth) / 8,
          .operations = 2e3 * value_of(cudaDevAttrClockRate) * lanes};
}

CUcontext current_context() {
  CUcontext context = nullptr;
  if (driver_calls().get_context != nullptr) driver_calls().get_context(&context);
  return context;
}

ContextScope::ContextScope(CUcontext context) { set_context(context); }
ContextScope::~ContextScope() { set_context(previous_); }

DeviceScope::DeviceScope(int device) { check(cudaSetDevice(device), "cudaSetDevice"); }

std::shared_ptr<void> make_current(int device) { return std::make_shared<DeviceScope>(device); }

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
  return take_over(memory, cudaFree);
}

Allocation allocate_pinned(std::size_t bytes, std::size_t threads) {
  if (Allocation huge = bytes < kLeastHugePinned ? nullptr : pin_huge_pages(bytes, threads)) return huge;
  void* memory = nullptr;
  if (bytes > 0) check(cudaMallocHost(&memory, bytes), "cudaMallocHost");
  return take_over(memory, cudaFreeHost);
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
  if (values.empty()) return;
  const DeviceScope scope(attribute_of(source, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
  download_bytes(values.data(), source, values.size_bytes());
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync), "cudaEventCreate");
  event_ = take_over(event, cudaEventDestroy);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it moves the event.
void Event::record(cudaStream_t stream) { check(cudaEventRecord(get(), stream), "cudaEventRecord"); }
void Event::wait() const { check(cudaEventSynchronize(get()), "a kernel or copy"); }

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  stream_ = take_over(stream, cudaStreamDestroy);
}

void Stream::flush() const {
  if (held_.empty()) return;
  const std::vector<Routine> routines = std::exchange(held_, {});
  auto known = graphs_.find(routines);
  if (known == graphs_.end()) {
    Graph graph;
    for (const Routine& routine : routines) (*routine)(graph);
    known = graphs_.emplace(routines, std::move(graph)).first;
  }
  known->second.replay(stream_.get());
}

void Stream::wait() const {
  marker_.record(get());
  marker_.wait();
}

void Stream::drain() const {
  held_.clear();
  const ContextScope scope(stream_.get_deleter().context());
  if (const cudaError_t status = cudaStreamSynchronize(stream_.get()); status != cudaSuccess) absorb(status);
}

void Stream::follow(cudaStream_t other) {
  marker_.record(other);
  check(cudaStreamWaitEvent(get(), marker_.get(), 0), "cudaStreamWaitEvent");
}

void Stream::copy_bytes(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, get()), "cudaMemcpyAsync");
}

Graph::Graph() {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  graph_ = take_over(graph, cudaGraphDestroy);
}

void Graph::append(const cudaKernelNodeParams& kernel) {
  cudaGraphNode_t before = last_;
  check(cudaGraphAddKernelNode(&last_, graph_.get(), &before, before == nullptr ? 0 : 1, &kernel),
        "cudaGraphAddKernelNode");
}

void Graph::replay(cudaStream_t stream) {
  if (last_ == nullptr) return;
  if (!executable_) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph_.get(), 0), "cudaGraphInstantiate");
    executable_ = take_over(executable, cudaGraphExecDestroy);
  }
  check(cudaGraphLaunch(executable_.get(), stream), "cudaGraphLaunch");
}

}  // namespace pliant::kernels::cuda
