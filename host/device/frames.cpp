#include "device/frames.hpp"

#include <cstdlib>
#include <vector>

#include "core/fail.hpp"
#include "core/host_frames.hpp"
#include "cpu/buffer.hpp"
#include "memory.hpp"

namespace pliant {

void check_frames(std::string_view name, ConstFrameView view, std::size_t frames, std::size_t vertices) {
  if (view.frames != frames || (frames > 0 && view.vertices != vertices)) {
    fail("{} must hold {} of {}, and has {} of {}", name, counted(frames, "frame"),
         counted_vertices(vertices), view.frames, view.vertices);
  }
  if (view.points() > 0 && view.data == nullptr) fail("{} is null", name);
}

bool share_memory(ConstFrameView a, ConstFrameView b) {
  const auto first = [](ConstFrameView view) { return reinterpret_cast<std::uintptr_t>(view.data); };
  return a.data != nullptr && b.data != nullptr && first(a) < first(b) + b.bytes() &&
         first(b) < first(a) + a.bytes();
}

void copy_frames(ConstFrameView from, FrameView to, int device, CudaStream stream) {
  if (from.points() == 0) return;
  if (from.place == Place::kHost && to.place == Place::kHost) return convert_frames(from, to);
  if (from.scalar == to.scalar) {
    return kernels::cuda::copy(from.data, to.data, from.bytes(), to.place, device, stream);
  }
  // The host converts, so the numbers cross the bus as the device has them.
  FrameView staged{nullptr, from.place == Place::kDevice ? from.scalar : to.scalar, Place::kHost, from.frames,
                   from.vertices};
  const std::unique_ptr<void, decltype(&std::free)> memory(kernels::cpu::allocate(staged.bytes()), std::free);
  staged.data = memory.get();
  copy_frames(from, staged, device, stream);
  copy_frames(staged, to, device, stream);
}

Animation to_animation(ConstFrameView frames, int device, CudaStream stream) {
  Animation copy(frames.vertices, frames.frames);
  copy_frames(frames, copy.view(), device, stream);
  return copy;
}

FrameView FrameBuffer::resize(std::size_t frames, std::size_t vertices) {
  const std::size_t bytes = frames * vertices * sizeof(Vec3);
  if (bytes > capacity_) {
    memory_.reset();
    capacity_ = 0;
    memory_ = view_.place == Place::kDevice ? kernels::cuda::allocate(bytes, Place::kDevice, device_)
                                            : std::shared_ptr<void>(kernels::cpu::allocate(bytes), std::free);
    capacity_ = bytes;
  }
  return view_ = {memory_.get(), Scalar::kDouble, view_.place, frames, vertices};
}

FrameView FrameBuffer::assign(ConstFrameView frames) {
  copy_frames(frames, resize(frames.frames, frames.vertices), device_);
  return view_;
}

void compare(Verifier& verifier, std::size_t frame, const FrameCheck& check, int device) {
  if (check.found.place == Place::kHost) {
    return verifier.compare(frame, check.found, check.expected, check.standard);
  }
  std::vector<Vec3> memory(check.found.vertices);
  const FrameView found{memory.data(), check.found.scalar, Place::kHost, 1, memory.size()};
  copy_frames(check.found, found, device);
  verifier.compare(frame, found, check.expected, check.standard);
}

void verify(Verifier* verifier, ConstFrameView results, int device,
            const std::function<Verifier::Standard(std::size_t, Animation&)>& again) {
  if (verifier == nullptr) return;
  for (const std::size_t frame : verifier->pass(results.frames)) {
    Animation expected(results.vertices, 1);
    const Verifier::Standard standard = again(frame, expected);
    compare(*verifier, frame, {results.slice(frame), expected.view(), standard}, device);
  }
}

}  // namespace pliant
