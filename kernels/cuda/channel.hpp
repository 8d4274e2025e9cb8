#pragma once

#include <cstddef>

#include "cuda/conveyor.hpp"
#include "pliant/backend.hpp"
#include "points.hpp"

namespace pliant::kernels::cuda {

/// An engine's stream, and the way from its kernels to a caller's points. Make it with the device current.
class Channel {
 public:
  explicit Channel(const Execution& execution)
      : batch_bytes_(execution.memory / 4), threads_(execution.threads), conveyor_(stream, threads_) {}

  /// Fills `points` from `items` items, and is complete on return. Item i starts at point `start_of(i)`, and
  /// the last ends at `start_of(items)`. `queue(first, end, to)` launches the kernel that writes a range of
  /// items to device memory.
  template <class StartOf, class Queue>
  void fill(PointsOut points, CudaStream producer, std::size_t items, const StartOf& start_of,
            const Queue& queue) {
    if (points.on_device) {
      check_on_device(points.address());
      stream.follow(producer);
      queue(0, items, points);
      return stream.wait();
    }
    const auto bytes = [&](std::size_t first, std::size_t end) {
      return points.bytes(start_of(end) - start_of(first));
    };
    for (std::size_t first = 0, end = 0; first < items; first = end) {
      end = first + 1;
      while (end < items && bytes(first, end + 1) <= batch_bytes_) ++end;
      conveyor_.fetch(std::span(points.from(start_of(first)).address(), bytes(first, end)),
                      [&](std::byte* device) { queue(first, end, points.like(device)); });
    }
  }

  Stream stream;

 private:
  std::size_t batch_bytes_;
  cpu::Threads threads_;
  Conveyor conveyor_;
};

}  // namespace pliant::kernels::cuda
