#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cuda/conveyor.hpp"

namespace pliant::kernels::cuda {

/// Many arrays that travel to or from the device together, so that a batch of small jobs costs few copies.
class Parcel {
 public:
  /// An array in pinned memory, and its twin on the device.
  template <class T>
  struct Slot {
    std::span<T> host;
    T* device = nullptr;
  };

  /// Uninitialised, and valid until `clear`.
  template <class T>
  Slot<T> take(std::size_t count) {
    const auto [host, device] = take_bytes(count * sizeof(T), alignof(T));
    return {{reinterpret_cast<T*>(host), count}, reinterpret_cast<T*>(device)};
  }

  /// Room for points of either type.
  Slot<std::byte> take_points(std::size_t bytes) {
    const auto [host, device] = take_bytes(bytes, alignof(double));
    return {{host, bytes}, device};
  }

  /// Where these values will be on the device; null for none. An array that is added twice is sent once, so
  /// it must neither change nor be freed before `clear`. `threads` share out the copying of a large one.
  template <class T>
  const T* add(const T* values, std::size_t count, const cpu::Threads& threads = one_thread()) {
    if (values == nullptr || count == 0) return nullptr;
    const void*& device = added_[{values, count * sizeof(T)}];
    if (device == nullptr) {
      const Slot<T> slot = take<T>(count);
      copy_on_host(values, slot.host.data(), slot.host.size_bytes(), threads);
      device = slot.device;
    }
    return static_cast<const T*>(device);
  }
  template <class T>
  const T* add(const std::vector<T>& values) {
    return add(values.data(), values.size());
  }
  template <class T>
  DeviceSpan<const T> span_of(const std::vector<T>& values) {
    return {add(values), values.size()};
  }

  [[nodiscard]] std::size_t bytes() const;
  void upload(const Stream& stream);
  void download(const Stream& stream);
  /// Keeps the memory. The stream must have finished with it.
  void clear();

 private:
  struct Block {
    Staged<std::byte> memory;
    std::size_t used = 0;
  };

  static const cpu::Threads& one_thread();
  std::pair<std::byte*, std::byte*> take_bytes(std::size_t bytes, std::size_t alignment);

  std::vector<Block> blocks_;
  /// The size of the next block: all that the parcel has had to hold.
  std::size_t wanted_ = 0;
  std::map<std::pair<const void*, std::size_t>, const void*> added_;
};

}  // namespace pliant::kernels::cuda
