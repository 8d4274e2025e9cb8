#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "cpu/threads.hpp"
#include "cuda/runtime.hpp"

namespace pliant::kernels::cuda {

bool is_all_pinned(std::span<const std::byte> bytes);
void copy_on_host(const void* from, void* to, std::size_t bytes, const cpu::Threads& threads);

/// Moves a caller's arrays to and from the device at the speed of the bus.
///
/// Pinned arrays, such as a stream's, go straight onto the bus. Pinning any other would cost more than
/// copying it, and one core copies at a sixth of the bus's speed. So their bytes pass through two small
/// pinned slots: while one is on the bus, all the threads fill or empty the other.
class Conveyor {
 public:
  Conveyor(const Stream& stream, const cpu::Threads& threads) : stream_(stream), threads_(threads) {}

  /// Later work on the stream sees the values; `from` has to stay as it is until that work is done.
  template <class T>
  void upload(std::span<const T> from, DeviceSpan<T> to) {
    send(std::as_bytes(from), reinterpret_cast<std::byte*>(to.data()));
  }
  /// Follows the stream's work, and is complete on return.
  template <class T>
  void download(DeviceSpan<const T> from, std::span<T> to) {
    receive(reinterpret_cast<const std::byte*>(from.data()), std::as_writable_bytes(to));
  }
  /// Has `queue` fill an array on the device, and brings that to `to`.
  template <class T, class Queue>
  void fetch(std::span<T> to, const Queue& queue) {
    if (fetched_.size() < to.size_bytes()) {
      fetched_ = {};
      fetched_ = DeviceArray<std::byte>(to.size_bytes());
    }
    queue(reinterpret_cast<T*>(fetched_.span().data()));
    receive(fetched_.view().data(), std::as_writable_bytes(to));
  }

 private:
  struct Slot {
    PinnedArray<std::byte> memory;
    /// The last copy to or from it.
    Event copied;
  };

  void send(std::span<const std::byte> from, std::byte* to);
  void receive(const std::byte* from, std::span<std::byte> to);
  /// The slot for this piece, free and with room for `bytes`.
  Slot& claim(std::size_t piece, std::size_t bytes);

  const Stream& stream_;
  const cpu::Threads& threads_;
  std::array<Slot, 2> slots_;
  DeviceArray<std::byte> fetched_;
};

}  // namespace pliant::kernels::cuda
