#include "cuda/column_port.hpp"

#include <algorithm>

namespace pliant::kernels::cuda {
namespace {

/// Copies `rows` runs of `bytes`, which lie a step apart on either side.
void copy_runs(const cpu::Threads& threads, std::size_t rows, std::size_t bytes,
               std::pair<const std::byte*, std::size_t> from, std::pair<std::byte*, std::size_t> to) {
  constexpr std::size_t kThreadBytes = std::size_t{1} << 18U;
  threads.for_ranges(rows, 1 + kThreadBytes / (bytes + 1), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      std::copy_n(from.first + i * from.second, bytes, to.first + i * to.second);
    }
  });
}

}  // namespace

NumbersIn ColumnPort::bring(ConstColumnView view, std::size_t first, std::size_t count, CudaStream producer) {
  const NumbersIn numbers = room_for(view, first, count, producer);
  if (view.place == Place::kDevice) return numbers;
  const std::size_t size = bytes_of(view.scalar);
  copy_runs(threads_, view.rows, count * size,
            {static_cast<const std::byte*>(view.data) + first * size, view.columns * size},
            {packed_.host.span().data(), count * size});
  stream_.copy(packed_.host, packed_.device, view.rows * count * size);
  return numbers;
}

void ColumnPort::reserve(std::size_t bytes) {
  if (bytes <= packed_.device.size()) return;
  stream_.wait();
  packed_ = Staged<std::byte>();
  packed_ = Staged<std::byte>(bytes);
}

void ColumnPort::fetch(ColumnView view, std::size_t first, std::size_t count) {
  if (view.place == Place::kDevice) return stream_.wait();
  const std::size_t size = bytes_of(view.scalar);
  copy_runs(threads_, view.rows, count * size,
            {packed_.download(view.rows * count * size, stream_).data(), count * size},
            {static_cast<std::byte*>(view.data) + first * size, view.columns * size});
}

}  // namespace pliant::kernels::cuda
