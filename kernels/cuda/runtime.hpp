#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

struct CUctx_st;  // NOLINT(readability-identifier-naming)

// Owners of CUDA's memory, streams and events. Every call is checked.

namespace pliant::kernels::cuda {

/// Throws `OutOfDeviceMemory`, `DeviceLost` or `DeviceError`.
void check(cudaError_t status, const char* what);
/// For the emulator, whose reset stands for a new process.
void forget_loss();
/// Fails if the build has no code that the current device can run.
cudaError_t load_a_kernel();

/// This thread's; null if it has none yet.
CUctx_st* current_context();

/// Makes a context current on this thread for a scope, and gives the caller's back, even if that is none.
///
/// The runtime cannot do this. It reports device 0 for a thread with no context, and `cudaSetDevice(0)` would
/// then make one there: hundreds of megabytes on a GPU that may be someone else's.
class ContextScope {
 public:
  explicit ContextScope(CUctx_st* context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUctx_st* previous_ = current_context();
};

/// Makes a device current on this thread for a scope. No other device is touched.
class DeviceScope {
 public:
  explicit DeviceScope(int device);

 private:
  ContextScope callers_{current_context()};
};

/// Destroys a handle under the context that was current when it was made. On a thread with no context, even
/// `cudaFree` would make one on device 0.
template <class Handle, class Status = cudaError_t>
class Release {
 public:
  Release() = default;
  explicit Release(Status (*destroy)(Handle*)) : destroy_(destroy), context_(current_context()) {}

  [[nodiscard]] CUctx_st* context() const { return context_; }

  void operator()(Handle* handle) const {
    const ContextScope scope(context_);
    // A destructor cannot report a failure, and the next launch must not take it for its own.
    if (destroy_(handle) != Status{}) cudaGetLastError();
  }

 private:
  Status (*destroy_)(Handle*) = nullptr;
  CUctx_st* context_ = nullptr;
};

template <class Handle, class Status = cudaError_t>
using Owned = std::unique_ptr<Handle, Release<Handle, Status>>;

template <class Handle, class Status>
Owned<Handle, Status> take_over(Handle* handle, Status (*destroy)(Handle*)) {
  return {handle, Release<Handle, Status>(destroy)};
}

template <class T>
class DeviceArray;

/// Elements in device memory. It cannot be made from a host pointer by mistake.
template <class T>
class DeviceSpan {
 public:
  DeviceSpan() = default;
  template <class U>
    requires std::is_same_v<const U, T>
  __host__ __device__ DeviceSpan(DeviceSpan<U> other)  // NOLINT(*-explicit-*)
      : data_(other.data()), size_(other.size()) {}

  /// A caller's buffer. Throws `InputError` unless it lies on the current device.
  static DeviceSpan adopt(T* data, std::size_t size);

  [[nodiscard]] __host__ __device__ T* data() const { return data_; }
  [[nodiscard]] __host__ __device__ std::size_t size() const { return size_; }
  [[nodiscard]] __host__ __device__ bool empty() const { return size_ == 0; }
  [[nodiscard]] DeviceSpan first(std::size_t count) const { return {data_, count}; }
  [[nodiscard]] __host__ __device__ DeviceSpan from(std::size_t skipped) const {
    return {data_ + skipped, size_ - skipped};
  }
  /// The same memory, which has to be aligned for it.
  template <class U>
  [[nodiscard]] DeviceSpan<U> as() const {
    return {reinterpret_cast<U*>(data_), size_ * sizeof(T) / sizeof(U)};
  }
  __device__ T& operator[](std::size_t i) const { return data_[i]; }

 private:
  friend class DeviceArray<std::remove_const_t<T>>;
  friend class Parcel;
  template <class>
  friend class DeviceSpan;
  __host__ __device__ DeviceSpan(T* data, std::size_t size) : data_(data), size_(size) {}

  T* data_ = nullptr;
  std::size_t size_ = 0;
};

void check_on_device(const void* pointer);

template <class T>
DeviceSpan<T> DeviceSpan<T>::adopt(T* data, std::size_t size) {
  check_on_device(data);
  return {data, size};
}

using Allocation = Owned<void>;
Allocation allocate_device(std::size_t bytes);
/// `threads` share out the clearing of its pages, which is most of the cost.
Allocation allocate_pinned(std::size_t bytes, std::size_t threads = 1);
/// Both are complete on return.
void upload_bytes(void* device, const void* host, std::size_t bytes);
void download_bytes(void* host, const void* device, std::size_t bytes);

template <class T>
class DeviceArray {
 public:
  DeviceArray() : DeviceArray(0) {}
  /// Uninitialised.
  explicit DeviceArray(std::size_t size) : memory_(allocate_device(size * sizeof(T))), size_(size) {}
  /// A table, uploaded once.
  explicit DeviceArray(const std::vector<T>& table) : DeviceArray(table.size()) {
    upload_bytes(memory_.get(), table.data(), size_ * sizeof(T));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] DeviceSpan<T> span() { return {static_cast<T*>(memory_.get()), size_}; }
  [[nodiscard]] DeviceSpan<const T> view() const { return {static_cast<const T*>(memory_.get()), size_}; }

 private:
  Allocation memory_;
  std::size_t size_;
};

/// Page-locked host memory, which the copy engines read and write while kernels run.
template <class T>
class PinnedArray {
 public:
  explicit PinnedArray(std::size_t size = 0) : memory_(allocate_pinned(size * sizeof(T))), size_(size) {}

  [[nodiscard]] std::span<T> span() const { return {static_cast<T*>(memory_.get()), size_}; }

 private:
  Allocation memory_;
  std::size_t size_;
};

/// A thread that waits for one sleeps. One that waited for a stream would spin, on a core that has files to
/// read and write.
class Event {
 public:
  Event();

  void record(cudaStream_t stream);
  void wait() const;
  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }

 private:
  Owned<CUevent_st> event_;
};

/// A chain of launches that is put together once and replayed, at a fraction of their cost to the host. It is
/// not captured from a stream, which another thread's wait for the device would break.
class Graph {
 public:
  Graph();

  /// Called by `launch`.
  void append(const cudaKernelNodeParams& kernel);
  /// The first replay closes the chain.
  void replay(cudaStream_t stream);

 private:
  Owned<CUgraph_st> graph_;
  Owned<CUgraphExec_st> executable_;
  cudaGraphNode_t last_ = nullptr;
};

/// Launches that recur. It adds them to a graph, with the same arguments whenever it is called.
using Routine = std::shared_ptr<const std::function<void(Graph&)>>;

template <class Launches>
Routine make_routine(Launches launches) {
  return std::make_shared<Routine::element_type>(std::move(launches));
}

/// For one thread at a time.
class Stream {
 public:
  Stream();

  /// Routines are held back until the stream is next used in another way, and then run as one graph, which
  /// is kept for the next time that the same ones meet.
  void queue(const Routine& routine) const { held_.push_back(routine); }
  /// Hands over the routines that are held. Only a library that has kept the handle needs this called.
  void flush() const;

  [[nodiscard]] cudaStream_t get() const {
    flush();
    return stream_.get();
  }
  void wait() const;
  /// `wait` for a destructor: it needs no `DeviceScope`, drops held routines, and does not throw.
  void drain() const;
  /// Later work on this stream waits for what `other` holds now.
  void follow(cudaStream_t other);

  template <class T>
  void clear(DeviceSpan<T> memory) const {
    if (!memory.empty()) {
      check(cudaMemsetAsync(memory.data(), 0, memory.size() * sizeof(T), get()), "cudaMemsetAsync");
    }
  }
  /// Each copies the first `count` elements.
  template <class T>
  void copy(const PinnedArray<T>& from, DeviceArray<T>& to, std::size_t count) const {
    copy_bytes(to.span().data(), from.span().data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  template <class T>
  void copy(const DeviceArray<T>& from, PinnedArray<T>& to, std::size_t count) const {
    copy_bytes(to.span().data(), from.view().data(), count * sizeof(T), cudaMemcpyDeviceToHost);
  }

  void copy_bytes(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const;

 private:
  Owned<CUstream_st> stream_;
  mutable Event marker_;
  mutable std::vector<Routine> held_;
  mutable std::map<std::vector<Routine>, Graph> graphs_;
};

/// A device array with a pinned twin to copy through.
template <class T>
struct Staged {
  explicit Staged(std::size_t size = 0) : device(size), host(size) {}

  /// The stream must have finished with the previous upload.
  void upload(std::span<const T> values, const Stream& stream) {
    std::copy(values.begin(), values.end(), host.span().begin());
    stream.copy(host, device, values.size());
  }
  /// Waits for the stream.
  std::span<const T> download(std::size_t count, const Stream& stream) {
    stream.copy(device, host, count);
    stream.wait();
    return host.span().first(count);
  }

  DeviceArray<T> device;
  PinnedArray<T> host;
};

}  // namespace pliant::kernels::cuda
