#include <algorithm>
#include <cstdlib>

#include "cpu/buffer.hpp"
#include "memory.hpp"
#include "pliant/stream.hpp"

namespace pliant {

struct FramePool::Block {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
  /// The device that it was taken for; −1 for none.
  int device = -1;
};

FramePool::FramePool() = default;
FramePool::~FramePool() = default;

void FramePool::clear() { idle_.clear(); }

std::shared_ptr<void> FramePool::take(std::size_t bytes, const Execution& execution) {
  if (bytes == 0) return nullptr;
  Block block{nullptr, bytes, execution.backend == Backend::kCuda ? execution.device : -1};
  const auto fits = [&](const Block& idle) { return idle.device == block.device && idle.bytes >= bytes; };
  const auto best = std::min_element(idle_.begin(), idle_.end(), [&](const Block& a, const Block& b) {
    return std::pair(!fits(a), a.bytes) < std::pair(!fits(b), b.bytes);
  });
  if (best != idle_.end()) {
    // One that does not fit makes way, so that the pool never has more blocks than were in use at once.
    if (fits(*best)) block = *best;
    idle_.erase(best);
  }
  try {
    if (!block.memory && block.device >= 0) {
      block.memory = kernels::cuda::allocate(bytes, Place::kHost, block.device);
    }
  } catch (const OutOfDeviceMemory&) {  // NOLINT(bugprone-empty-catch): any memory works, only more slowly.
  }
  if (!block.memory) block.memory = std::shared_ptr<void>(kernels::cpu::allocate(bytes), std::free);
  return {block.memory.get(), [this, block](void* /*memory*/) { idle_.push_back(block); }};
}

}  // namespace pliant
