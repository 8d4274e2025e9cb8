#pragma once

#include <cstddef>

#include "../columns.hpp"
#include "cpu/threads.hpp"
#include "cuda/runtime.hpp"

namespace pliant::kernels::cuda {

/// Puts some adjacent columns of a caller's arrays within the reach of a stream's kernels. Those on the
/// device are used where they lie.
class ColumnPort {
 public:
  ColumnPort(Stream& stream, const cpu::Threads& threads) : stream_(stream), threads_(threads) {}

  /// Valid until the next call. The stream must have finished with the last one's.
  NumbersIn bring(ConstColumnView view, std::size_t first, std::size_t count, CudaStream producer);

  /// `queue(numbers)` adds the kernels that write them. It is complete on return.
  template <class Queue>
  void deliver(ColumnView view, std::size_t first, std::size_t count, CudaStream producer,
               const Queue& queue) {
    queue(room_for(view, first, count, producer));
    fetch(view, first, count);
  }

 private:
  template <class Void>
  Numbers<Void> room_for(BasicColumnView<Void> view, std::size_t first, std::size_t count,
                         CudaStream producer) {
    if (view.place == Place::kDevice) {
      check_on_device(view.data);
      stream_.follow(producer);
      return {view, first};
    }
    reserve(view.rows * count * bytes_of(view.scalar));
    return {{packed_.device.span().data(), view.scalar, Place::kDevice, view.rows, count}};
  }
  void reserve(std::size_t bytes);
  void fetch(ColumnView view, std::size_t first, std::size_t count);

  Stream& stream_;
  const cpu::Threads& threads_;
  Staged<std::byte> packed_;
};

}  // namespace pliant::kernels::cuda
