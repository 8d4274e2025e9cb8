#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/verify.hpp"

// What every workspace does with the views that it is given.

namespace pliant {

/// Throws `InputError` unless the view has this shape, and memory if it needs any. `name` starts the message.
void check_frames(std::string_view name, ConstFrameView view, std::size_t frames, std::size_t vertices);
bool share_memory(ConstFrameView a, ConstFrameView b);

/// Copies and converts points. At most one of the views is on a device; that one waits for `stream`.
void copy_frames(ConstFrameView from, FrameView to, int device = 0, CudaStream stream = nullptr);
/// A copy on the host, in doubles.
Animation to_animation(ConstFrameView frames, int device = 0, CudaStream stream = nullptr);

/// Scratch frames of doubles, on the host or on one device. It keeps its memory when it shrinks.
class FrameBuffer {
 public:
  FrameBuffer() = default;
  FrameBuffer(Place place, int device) : view_{.place = place}, device_(device) {}

  [[nodiscard]] FrameView view() const { return view_; }
  /// Loses the contents.
  FrameView resize(std::size_t frames, std::size_t vertices);
  /// Takes a copy of frames on the host.
  FrameView assign(ConstFrameView frames);

 private:
  FrameView view_;
  int device_ = 0;
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// One frame of one output, as a backend gave it and as the reference does.
struct FrameCheck {
  ConstFrameView found;
  ConstFrameView expected;
  Verifier::Standard standard;
};
/// Hands `Verifier::compare` a frame that may be on a device.
void compare(Verifier& verifier, std::size_t frame, const FrameCheck& check, int device);

/// Verifies the frames that are due among those of one call with one output; does nothing without a verifier.
/// `again(frame, expected)` computes one on the reference, and returns what it is held to.
void verify(Verifier* verifier, ConstFrameView results, int device,
            const std::function<Verifier::Standard(std::size_t, Animation&)>& again);

}  // namespace pliant
