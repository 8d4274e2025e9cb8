#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/frames.hpp"
#include "pliant/verify.hpp"

// The one loop that takes frames from their source, through a workspace, to their files. See docs/api.md.

#pragma GCC visibility push(default)
namespace pliant {

/// Memory for frames, which one stream hands on to the next: touching or pinning fresh memory costs more than
/// filling it. One thread uses it at a time.
class FramePool {
 public:
  FramePool();
  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool();

  /// Uninitialised, and back in the pool once the result is dropped. The pool has to outlive it. For
  /// `Backend::kCuda` it is pinned where that is possible, so that the GPU reads and writes it directly.
  [[nodiscard]] std::shared_ptr<void> take(std::size_t bytes, const Execution& execution);
  /// Frees what is not in use.
  void clear();

 private:
  struct Block;
  std::vector<Block> idle_;
};

/// A job's frames, and what happens to each chunk of them.
struct Flow {
  /// The frames of one input or output.
  struct Track {
    std::size_t vertices = 0;
    Scalar scalar = Scalar::kDouble;
  };

  std::size_t frames = 0;
  std::size_t chunk_frames = 1;
  /// A job that reads no frames has no vertices here, and no `read`.
  Track input{};
  /// Without `compute` there are none, and the input is written as output 0.
  std::vector<Track> outputs{};

  /// Fills the next frames. It may be called on any thread.
  std::function<void(FrameView frames)> read{};
  /// Is called on the caller's thread, with the number of the chunk's first frame.
  std::function<void(std::size_t first, ConstFrameView input, std::span<const FrameView> outputs)> compute{};
  /// Takes an output's next frames. It may be called on any thread, and for several outputs at once.
  std::function<void(std::size_t output, ConstFrameView frames)> write{};
  /// Is called on the caller's thread, with the number of frames that have been computed.
  std::function<void(std::size_t done)> progress{};
};

/// Runs a flow to its end. While one chunk is computed, the next is read and the last is written, all within
/// `execution.threads`. Memory does not grow with the frames. Of several errors, the earliest chunk's is
/// thrown.
void stream(const Flow& flow, const Execution& execution = {}, FramePool* pool = nullptr);

/// Takes all the frames of an `AnimationReader` through a `TransferWorkspace` or an `ArapWorkspace` to an
/// `AnimationWriter`, which is left to be committed. Returns the workspace's notes on the frames.
template <class Reader, class Workspace, class Writer>
  requires requires(Reader& reader) { reader.frames_left(); }
Notes stream(Reader& reader, Workspace& workspace, Writer& writer, Verifier* verifier = nullptr) {
  Notes notes;
  auto convergence = workspace.convergence();
  const auto compute = [&](std::size_t first, ConstFrameView input, std::span<const FrameView> outputs) {
    convergence.add(workspace.apply(input, outputs[0], {.verifier = verifier}));
    if constexpr (requires { workspace.pose_notes(input); }) {
      if (first == 0) notes = workspace.pose_notes(input);
    }
  };
  stream({.frames = reader.frames_left(),
          .chunk_frames = workspace.chunk_frames(),
          .input = {reader.vertex_count(), reader.scalar()},
          .outputs = {{writer.vertex_count(), writer.scalar()}},
          .read = [&](FrameView frames) { reader.read(frames); },
          .compute = compute,
          .write = [&](std::size_t /*output*/, ConstFrameView frames) { writer.write(frames); }},
         workspace.execution());
  for (const Note& note : convergence.notes()) notes.push_back(note);
  return notes;
}

}  // namespace pliant
#pragma GCC visibility pop
