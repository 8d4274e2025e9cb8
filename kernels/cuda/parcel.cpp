#include "cuda/parcel.hpp"

#include <algorithm>

namespace pliant::kernels::cuda {

const cpu::Threads& Parcel::one_thread() {
  static const cpu::Threads alone(1);
  return alone;
}

std::pair<std::byte*, std::byte*> Parcel::take_bytes(std::size_t bytes, std::size_t alignment) {
  constexpr std::size_t kSmallestBlock = std::size_t{64} << 10U;
  std::size_t first = blocks_.empty() ? 0 : (blocks_.back().used + alignment - 1) / alignment * alignment;
  if (blocks_.empty() || first + bytes > blocks_.back().memory.device.size()) {
    // The margin takes the small arrays that follow a large one.
    blocks_.push_back(
        {Staged<std::byte>(std::max({bytes + bytes / 16, wanted_, this->bytes(), kSmallestBlock}))});
    first = 0;
  }
  Block& block = blocks_.back();
  block.used = first + bytes;
  return {block.memory.host.span().data() + first, block.memory.device.span().data() + first};
}

std::size_t Parcel::bytes() const {
  std::size_t sum = 0;
  for (const Block& block : blocks_) sum += block.used;
  return sum;
}

void Parcel::upload(const Stream& stream) {
  for (auto& [memory, used] : blocks_) stream.copy(memory.host, memory.device, used);
}

void Parcel::download(const Stream& stream) {
  for (auto& [memory, used] : blocks_) stream.copy(memory.device, memory.host, used);
}

void Parcel::clear() {
  added_.clear();
  if (blocks_.size() > 1) {
    wanted_ = bytes() + bytes() / 8;
    blocks_.clear();
  }
  for (Block& block : blocks_) block.used = 0;
}

}  // namespace pliant::kernels::cuda
