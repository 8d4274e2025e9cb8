// The CUDA runtime calls that Pliant makes, defined against the toolkit's own header.
//
// Work waits in its stream's queue until the host asks for it, and no sooner: code that forgets to
// synchronise reads stale or poisoned memory every time, not once in a while.
//
// As in CUDA, nearly every call needs a context, and on a thread that has none makes one on device 0.

#include "emulator/runtime.hpp"

#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "cuda/runtime.hpp"
#include "emulator/faults.hpp"
#include "emulator/scheduler.hpp"

struct CUctx_st {  // NOLINT(readability-identifier-naming)
  int device = 0;
};

struct CUgraph_st {  // NOLINT(readability-identifier-naming)
  std::vector<emulator::Kernel> chain;
};

struct CUgraphExec_st : CUgraph_st {};  // NOLINT(readability-identifier-naming)

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  std::deque<std::function<void()>> queue;
  /// How much has ever been taken from the queue.
  std::size_t done = 0;
  /// None for the default stream, which all devices share here.
  std::optional<int> device{};
};

/// A place in a stream's queue.
struct CUevent_st {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
};

namespace emulator {
namespace {

std::string variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in the process sets the environment.
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Leaves the setting alone unless the variable is a number.
template <class T>
void read_variable(const char* name, T& setting) {
  if (T value{}; std::istringstream(variable(name)) >> value) setting = value;
}

struct Runtime {
  Runtime() {
    read_variable("PLIANT_EMULATOR_SEED", settings.seed);
    read_variable("PLIANT_EMULATOR_DEVICES", settings.device_count);
    read_variable("PLIANT_EMULATOR_MULTIPROCESSORS", settings.multiprocessors);
    read_variable("PLIANT_EMULATOR_MEMORY", settings.memory);
    read_variable("PLIANT_EMULATOR_FAILURES", settings.failures);
    read_variable("PLIANT_EMULATOR_FREE", settings.free);
    read_variable("PLIANT_EMULATOR_CRASH", settings.crash_launch);
    if (settings.crash_launch == 0) settings.crash = variable("PLIANT_EMULATOR_CRASH");
    settings.fault = variable("PLIANT_EMULATOR_FAULT");
    std::istringstream held(variable("PLIANT_EMULATOR_EXCLUSIVE"));
    for (int device = 0; held >> device; held.ignore()) settings.exclusive.insert(device);
    random.seed(settings.seed);
  }

  std::recursive_mutex mutex;
  Settings settings;
  Counters counters;
  std::minstd_rand random{settings.seed};
  /// Streams are never freed, so that an event may outlive its own. The first is the default stream.
  std::deque<CUstream_st> streams{1};
  std::map<const void*, std::size_t> pinned;
  std::map<int, std::size_t> allocated_bytes;
  std::size_t allocations = 0;
  /// By device, and never freed; `counters` says which exist.
  std::map<int, CUctx_st> contexts;
  /// What every call that needs a context returns from now on.
  cudaError_t sticky = cudaSuccess;
  std::string fault;
  bool running = false;
};

Runtime& runtime() {
  static auto* const instance = new Runtime();
  return *instance;
}

// NOLINTBEGIN(*-non-const-global-variables): as in CUDA, these belong to the calling thread.
thread_local CUcontext context = nullptr;
thread_local cudaError_t last_error = cudaSuccess;
// NOLINTEND(*-non-const-global-variables)

int current_device() { return context != nullptr ? context->device : 0; }

cudaError_t bind_context(int device) {
  Runtime& r = runtime();
  if (r.settings.device_count == 0) return cudaErrorInsufficientDriver;
  if (device < 0 || device >= r.settings.device_count) return cudaErrorInvalidDevice;
  if (r.settings.exclusive.contains(device)) return cudaErrorDevicesUnavailable;
  r.counters.contexts.insert(device);
  context = &(r.contexts[device] = {device});
  return cudaSuccess;
}

CUstream_st& resolve(cudaStream_t stream) {
  const bool special = stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return special ? runtime().streams.front() : *stream;
}

/// Adds this thread's CPU time in a scope to the device's. The runtime has to be locked.
class StandIn {
 public:
  StandIn() = default;
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { runtime().counters.emulated_seconds = before_ + (now() - start_); }

 private:
  static double now() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  double before_ = runtime().counters.emulated_seconds;
  double start_ = now();
};

void run_until(CUstream_st& stream, std::size_t position) {
  Runtime& r = runtime();
  if (stream.done >= position) return;
  const bool outermost = !std::exchange(r.running, true);
  if (outermost) heap::set_open(true);
  while (stream.done < position) {
    const std::function<void()> work = std::move(stream.queue.front());
    stream.queue.pop_front();
    ++stream.done;
    try {
      if (r.sticky == cudaSuccess) work();
    } catch (const Fault& fault) {
      r.sticky = cudaErrorLaunchFailure;
      r.fault = std::string("the emulator found ") + fault.what();
    }
  }
  if (!outermost) return;
  heap::set_open(false);
  r.running = false;
}

void run_all(CUstream_st& stream) { run_until(stream, stream.done + stream.queue.size()); }

void run_everything() {
  for (CUstream_st& stream : runtime().streams) run_all(stream);
}

/// Runs `body` under the lock, and records its error as CUDA does.
template <class Body>
cudaError_t call_without_context(Body body) {
  const auto lock = lock_runtime();
  const StandIn device;
  const cudaError_t status = body();
  if (status != cudaSuccess) last_error = status;
  return status;
}

template <class Body>
cudaError_t call_on(int device, Body body) {
  return call_without_context([&] {
    if (const cudaError_t status = bind_context(device); status != cudaSuccess) return status;
    const cudaError_t status = body();
    return runtime().sticky != cudaSuccess ? runtime().sticky : status;
  });
}

template <class Body>
cudaError_t call(Body body) {
  return call_on(current_device(), body);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  resolve(stream).queue.push_back(std::move(work));
  return cudaSuccess;
}

bool is_pinned(const void* address) {
  const auto after = runtime().pinned.upper_bound(address);
  if (after == runtime().pinned.begin()) return false;
  const auto& [first, size] = *std::prev(after);
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first) < size;
}

bool fits_device(const Kernel& kernel) {
  const auto& [grid, block, shared_bytes, thread, parameters, parameter_bytes, function] = kernel;
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  return threads >= 1 && threads <= 1024 && block.z <= 64 && grid.x >= 1 && grid.x <= 0x7FFFFFFF &&
         grid.y >= 1 && grid.y <= 65535 && grid.z >= 1 && grid.z <= 65535 &&
         shared_bytes <= kMostSharedBytes && parameter_bytes <= 4096;
}

/// `number` counts the process's launches from 1.
void run_launch(const Kernel& kernel, std::size_t number) {
  Runtime& r = runtime();
  r.counters.kernels.insert(kernel.function);
  if (number == r.settings.crash_launch || is_named(kernel, r.settings.crash)) {
    r.sticky = cudaErrorIllegalAddress;
  } else if (is_named(kernel, r.settings.fault)) {
    ++r.counters.faulty_launches;
    spoil_results([&] { run_kernel(kernel, r.random); });
  } else {
    run_kernel(kernel, r.random);
  }
  heap::check_canaries();
}

std::size_t free_bytes() {
  const std::size_t free = runtime().settings.free;
  return free - std::min(free, runtime().allocated_bytes[current_device()]);
}

// The driver's calls, which make no context.

CUresult get_context(CUcontext* current) {
  *current = context;
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext current) {
  context = current;
  return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature.
CUresult get_attributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr pointer) {
  const auto lock = lock_runtime();
  const auto* const address = reinterpret_cast<const void*>(pointer);  // NOLINT(performance-no-int-to-ptr)
  const Region* const region = heap::find(address);
  for (unsigned i = 0; i < count; ++i) {
    int& value = *static_cast<int*>(values[i]);
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      value = region != nullptr ? CU_MEMORYTYPE_DEVICE : is_pinned(address) ? CU_MEMORYTYPE_HOST : 0;
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
      value = region != nullptr ? region->device() : CU_DEVICE_INVALID;
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
  }
  return CUDA_SUCCESS;
}

[[gnu::destructor]] void write_counters() {
  const std::string path = variable("PLIANT_EMULATOR_COUNTERS");
  if (path.empty()) return;
  const Counters all = counters();
  std::set<std::string> kernels;
  for (const void* const kernel : all.kernels) kernels.insert('"' + name_of(kernel) + '"');
  std::ofstream(path) << fmt::format(
      R"({{"launches": {}, "graphs": {}, "replays": {}, "replayed_launches": {}, )"
      R"("stream_waits": {}, "live_allocations": {}, "copied_bytes": {}, )"
      R"("uploaded_bytes": {}, "downloaded_bytes": {}, "pageable_uploaded_bytes": {}, )"
      R"("pageable_downloaded_bytes": {}, "faulty_launches": {}, "emulated_seconds": {}, )"
      R"("contexts": [{}], "kernels": [{}]}})"
      "\n",
      all.launches, all.graphs, all.replays, all.replayed_launches, all.stream_waits, all.live_allocations,
      all.copied_bytes, all.uploaded_bytes, all.downloaded_bytes, all.pageable_uploaded_bytes,
      all.pageable_downloaded_bytes, all.faulty_launches, all.emulated_seconds, fmt::join(all.contexts, ", "),
      fmt::join(kernels, ", "));
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() { return std::unique_lock(runtime().mutex); }
const Settings& settings() { return runtime().settings; }

void reset(const Settings& settings) {
  const auto lock = lock_runtime();
  Runtime& r = runtime();
  for (CUstream_st& stream : r.streams) stream.done += std::exchange(stream.queue, {}).size();
  r.settings = settings;
  r.counters = {};
  r.random.seed(settings.seed);
  r.sticky = cudaSuccess;
  pliant::kernels::cuda::forget_loss();
  context = nullptr;
  last_error = cudaSuccess;
}

Counters counters() {
  const auto lock = lock_runtime();
  runtime().counters.live_allocations = heap::all().size() + runtime().pinned.size();
  return runtime().counters;
}

void enqueue_kernel(cudaStream_t stream, Kernel kernel) {
  call([&] {
    if (!fits_device(kernel)) return cudaErrorInvalidConfiguration;
    if (!runtime().settings.kernel_image) return cudaErrorNoKernelImageForDevice;
    if (resolve(stream).device.value_or(current_device()) != current_device()) {
      return cudaErrorInvalidResourceHandle;
    }
    return enqueue(stream, [kernel = std::move(kernel), number = ++runtime().counters.launches] {
      run_launch(kernel, number);
    });
  });
}

void enqueue_library_call(cudaStream_t stream, std::function<void()> work) {
  call([&] {
    return enqueue(stream, [work = std::move(work)] {
      work();
      heap::check_canaries();
    });
  });
}

}  // namespace emulator

using emulator::call;
using emulator::resolve;
using emulator::runtime;
namespace heap = emulator::heap;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorLaunchFailure:
      return runtime().fault.c_str();
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration: an empty grid, or a size past the device's limits";
    case cudaErrorDevicesUnavailable:
      return "CUDA-capable device(s) is/are busy or unavailable";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle: a stream of another device";
    default:
      return "invalid argument";
  }
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  const std::string_view name = symbol;
  *function = name == "cuCtxGetCurrent"          ? reinterpret_cast<void*>(emulator::get_context)
              : name == "cuCtxSetCurrent"        ? reinterpret_cast<void*>(emulator::set_context)
              : name == "cuPointerGetAttributes" ? reinterpret_cast<void*>(emulator::get_attributes)
                                                 : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return emulator::call_without_context([&] {
    if (runtime().settings.device_count == 0) return cudaErrorInsufficientDriver;
    *count = runtime().settings.device_count;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::strcpy(properties->name, "emulated GPU");  // NOLINT(*insecureAPI*)
  properties->major = 9;
  properties->multiProcessorCount = runtime().settings.multiprocessors;
  properties->totalGlobalMem = emulator::kDeviceMemory;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  const int multiprocessors = runtime().settings.multiprocessors;
  const std::map<cudaDeviceAttr, int> values{{cudaDevAttrComputeCapabilityMajor, 9},
                                             {cudaDevAttrComputeCapabilityMinor, 0},
                                             {cudaDevAttrMultiProcessorCount, multiprocessors},
                                             {cudaDevAttrClockRate, 1'980'000},
                                             {cudaDevAttrMemoryClockRate, 2'619'000},
                                             {cudaDevAttrGlobalMemoryBusWidth, 64 * multiprocessors}};
  *value = values.at(attribute);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = emulator::current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return emulator::call_on(device, [] { return cudaSuccess; });
}

cudaError_t cudaDeviceSynchronize() {
  return call([] {
    emulator::run_everything();
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*function*/) {
  return call([] { return runtime().settings.kernel_image ? cudaSuccess : cudaErrorNoKernelImageForDevice; });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *free = emulator::free_bytes();
    *total = emulator::kDeviceMemory;
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  return call([&] {
    if (runtime().sticky != cudaSuccess) return runtime().sticky;
    std::optional<std::size_t>& left = runtime().settings.allocations_left;
    if (left == 0 || bytes > emulator::free_bytes()) return cudaErrorMemoryAllocation;
    std::size_t& failures = runtime().settings.failures;
    if (failures > 0 && ++runtime().allocations % 97 == 0) {
      --failures;
      return cudaErrorMemoryAllocation;
    }
    std::size_t& allocated = runtime().allocated_bytes[emulator::current_device()];
    if (allocated + bytes > runtime().settings.memory) return cudaErrorMemoryAllocation;
    allocated += bytes;
    if (left) --*left;
    *address = heap::allocate(bytes, emulator::current_device());
    return cudaSuccess;
  });
}

// Freeing waits for the device, as it does in CUDA.
cudaError_t cudaFree(void* address) {
  return call([&] {
    emulator::run_everything();
    if (const emulator::Region* const region = heap::find(address)) {
      runtime().allocated_bytes[region->device()] -= region->size();
    }
    return address == nullptr || heap::release(address) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
  return call([&] {
    if (runtime().sticky != cudaSuccess) return runtime().sticky;
    *address = std::memset(::operator new(bytes), 0xFF, bytes);
    runtime().pinned[*address] = bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* address) {
  return call([&] {
    emulator::run_everything();
    if (runtime().pinned.erase(address) == 0) return cudaErrorInvalidValue;
    ::operator delete(address);
    return cudaSuccess;
  });
}

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned /*flags*/) {
  return call([&] {
    if (runtime().sticky != cudaSuccess) return runtime().sticky;
    if (!runtime().settings.registers_host_memory) return cudaErrorNotSupported;
    if (emulator::is_pinned(address)) return cudaErrorHostMemoryAlreadyRegistered;
    // Only fresh memory is registered, so it can be poisoned like any other.
    runtime().pinned[std::memset(address, 0xFF, bytes)] = bytes;
    return cudaSuccess;
  });
}

/// Unlike `cudaFreeHost`, it promises no wait.
cudaError_t cudaHostUnregister(void* address) {
  return call(
      [&] { return runtime().pinned.erase(address) > 0 ? cudaSuccess : cudaErrorHostMemoryNotRegistered; });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return call([&] {
    const emulator::Region* const region = heap::find(address);
    *attributes = {};
    attributes->type = region != nullptr              ? cudaMemoryTypeDevice
                       : emulator::is_pinned(address) ? cudaMemoryTypeHost
                                                      : cudaMemoryTypeUnregistered;
    attributes->device = region != nullptr ? region->device() : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  return call([&] {
    return emulator::enqueue(stream, [=] {
      heap::require(address, bytes, "a memset that").mark_written(address, bytes);
      std::memset(address, value, bytes);
    });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call([&] {
    const bool to_device = kind != cudaMemcpyDeviceToHost;
    const bool from_device = kind != cudaMemcpyHostToDevice;
    const bool pageable = !(to_device && from_device) && !emulator::is_pinned(to_device ? from : to);
    emulator::Counters& counters = runtime().counters;
    counters.copied_bytes += bytes;
    if (!from_device) counters.uploaded_bytes += bytes;
    if (!to_device) counters.downloaded_bytes += bytes;
    if (pageable && to_device) counters.pageable_uploaded_bytes += bytes;
    if (pageable && from_device) counters.pageable_downloaded_bytes += bytes;
    // Pageable memory is read during the call, and a copy into it is complete on return.
    std::shared_ptr<std::string> staged;
    if (pageable && to_device) {
      staged = std::make_shared<std::string>(static_cast<const char*>(from), bytes);
    }
    emulator::enqueue(stream, [=] {
      if (to_device) heap::require(to, bytes, "a copy whose destination").mark_written(to, bytes);
      if (from_device && !heap::require(from, bytes, "a copy whose source").is_written(from, bytes)) {
        throw emulator::Fault("a copy of uninitialised device memory");
      }
      std::memcpy(to, staged ? staged->data() : from, bytes);
    });
    if (pageable && from_device) emulator::run_all(resolve(stream));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call([&] {
    *stream = &runtime().streams.emplace_back();
    (*stream)->device = emulator::current_device();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] {
    ++runtime().counters.stream_waits;
    emulator::run_all(resolve(stream));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
  return call([] { return cudaSuccess; });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call([&] {
    return emulator::enqueue(
        stream, [place = *event] { emulator::run_until(resolve(place.stream), place.position); });
  });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  *graph = new CUgraph_st();
  return cudaSuccess;
}

// Only chains are emulated: each node has to depend on the one before.
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* before,
                                   std::size_t before_count, const cudaKernelNodeParams* parameters) {
  const bool chained = graph->chain.empty()
                           ? before_count == 0
                           : before_count == 1 && static_cast<void*>(*before) == &graph->chain.back();
  if (!chained) return cudaErrorInvalidValue;
  *node = reinterpret_cast<cudaGraphNode_t>(
      &graph->chain.emplace_back(*static_cast<const emulator::Kernel*>(parameters->func)));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  const auto lock = emulator::lock_runtime();
  ++runtime().counters.graphs;
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto lock = emulator::lock_runtime();
  ++runtime().counters.replays;
  runtime().counters.replayed_launches += executable->chain.size();
  for (const emulator::Kernel& kernel : executable->chain) emulator::enqueue_kernel(stream, kernel);
  return emulator::last_error;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return call([] { return cudaSuccess; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return call([] { return cudaSuccess; });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return call([&] {
    if (runtime().sticky == cudaSuccess) *event = new CUevent_st();
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return call([] { return cudaSuccess; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] {
    *event = {stream, resolve(stream).done + resolve(stream).queue.size()};
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    CUstream_st& stream = resolve(event->stream);
    if (!stream.queue.empty() && event->position == stream.done + stream.queue.size()) {
      ++runtime().counters.stream_waits;
    }
    emulator::run_until(stream, event->position);
    return cudaSuccess;
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
