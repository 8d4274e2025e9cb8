#include "cuda/conveyor.hpp"

#include <cstring>

#include "devices.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr std::size_t kPiece = std::size_t{8} << 20U;
constexpr std::size_t kThreadShare = std::size_t{256} << 10U;

}  // namespace

bool is_all_pinned(std::span<const std::byte> bytes) {
  return !bytes.empty() && is_pinned(&bytes.front()) && is_pinned(&bytes.back());
}

void copy_on_host(const void* from, void* to, std::size_t bytes, const cpu::Threads& threads) {
  threads.for_ranges(bytes, kThreadShare, [&](std::size_t first, std::size_t end) {
    std::memcpy(static_cast<std::byte*>(to) + first, static_cast<const std::byte*>(from) + first,
                end - first);
  });
}

Conveyor::Slot& Conveyor::claim(std::size_t piece, std::size_t bytes) {
  Slot& slot = slots_[piece % slots_.size()];
  slot.copied.wait();
  if (slot.memory.span().size() < bytes) slot.memory = PinnedArray<std::byte>(bytes);
  return slot;
}

void Conveyor::send(std::span<const std::byte> from, std::byte* to) {
  if (is_all_pinned(from)) return stream_.copy_bytes(to, from.data(), from.size(), cudaMemcpyHostToDevice);
  for (std::size_t first = 0; first < from.size(); first += kPiece) {
    const std::size_t bytes = std::min(kPiece, from.size() - first);
    Slot& slot = claim(first / kPiece, bytes);
    copy_on_host(&from[first], slot.memory.span().data(), bytes, threads_);
    stream_.copy_bytes(to + first, slot.memory.span().data(), bytes, cudaMemcpyHostToDevice);
    slot.copied.record(stream_.get());
  }
}

void Conveyor::receive(const std::byte* from, std::span<std::byte> to) {
  if (is_all_pinned(to)) {
    stream_.copy_bytes(to.data(), from, to.size(), cudaMemcpyDeviceToHost);
    return stream_.wait();
  }
  const auto bytes_at = [&](std::size_t first) { return std::min(kPiece, to.size() - first); };
  const auto request = [&](std::size_t first) {
    if (first >= to.size()) return;
    Slot& slot = claim(first / kPiece, bytes_at(first));
    stream_.copy_bytes(slot.memory.span().data(), from + first, bytes_at(first), cudaMemcpyDeviceToHost);
    slot.copied.record(stream_.get());
  };
  request(0);
  for (std::size_t first = 0; first < to.size(); first += kPiece) {
    request(first + kPiece);
    copy_on_host(claim(first / kPiece, 0).memory.span().data(), &to[first], bytes_at(first), threads_);
  }
}

}  // namespace pliant::kernels::cuda
