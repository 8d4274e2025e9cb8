#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>

#include <memory>
#include <span>
#include <type_traits>
#include <vector>

// Owners of CUDA's memory, streams and events. Every call is checked.

namespace pliant::kernels::cuda {

/// Throws `OutOfDeviceMemory` or `DeviceError`.
void check(cudaError_t status, const char* what);

/// Makes a device current on this thread for a scope, and gives the caller's back.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
};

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
  __device__ T& operator[](std::size_t i) const { return data_[i]; }

 private:
  friend class DeviceArray<std::remove_const_t<T>>;
  friend class Parcel;
  DeviceSpan(T* data, std::size_t size) : data_(data), size_(size) {}

  T* data_ = nullptr;
  std::size_t size_ = 0;
};

void check_on_device(const void* pointer);

template <class T>
DeviceSpan<T> DeviceSpan<T>::adopt(T* data, std::size_t size) {
  check_on_device(data);
  return {data, size};
}

using Allocation = std::unique_ptr<void, cudaError_t (*)(void*)>;
Allocation allocate_device(std::size_t bytes);
Allocation allocate_pinned(std::size_t bytes);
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

class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(cudaStream_t stream);
  void wait() const;
  [[nodiscard]] cudaEvent_t get() const { return event_; }

 private:
  cudaEvent_t event_ = nullptr;
};

class Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_; }
  void wait() const;
  /// Later work on this stream waits for what `other` holds now.
  void follow(cudaStream_t other);

  template <class T>
  void clear(DeviceSpan<T> memory) const {
    if (!memory.empty()) {
      check(cudaMemsetAsync(memory.data(), 0, memory.size() * sizeof(T), stream_), "cudaMemsetAsync");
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
  cudaStream_t stream_ = nullptr;
  Event marker_;
};

/// A chain of launches that is put together once and replayed, at a fraction of their cost to the host. It is
/// not captured from a stream, which another thread's wait for the device would break.
class Graph {
 public:
  Graph();

  /// Called by `launch`.
  void append(const cudaKernelNodeParams& kernel);
  /// The first replay closes the chain.
  void replay(const Stream& stream);

 private:
  std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> graph_{nullptr, cudaGraphDestroy};
  std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)> executable_{nullptr,
                                                                                cudaGraphExecDestroy};
  cudaGraphNode_t last_ = nullptr;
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
