// The frame loop. Step n writes chunk n − 2, computes chunk n − 1 and reads chunk n, all at once. The
// caller's thread computes, as it owns the workspace and hears Ctrl-C; the others take the reading and
// writing first, and then join the kernels' loops.

#include "pliant/stream.hpp"

#include <algorithm>
#include <exception>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"

namespace pliant {
namespace {

/// The buffers of one track, which chunks use in turn.
class Ring {
 public:
  Ring(const Flow::Track& track, std::size_t chunk_frames, std::size_t buffers, FramePool& pool,
       const Execution& execution)
      : track_(track) {
    const FrameView whole{nullptr, track.scalar, Place::kHost, chunk_frames, track.vertices};
    for (std::size_t b = 0; b < buffers; ++b) buffers_.push_back(pool.take(whole.bytes(), execution));
  }

  [[nodiscard]] FrameView view(std::size_t chunk, std::size_t frames) const {
    return {buffers_[chunk % buffers_.size()].get(), track_.scalar, Place::kHost, frames, track_.vertices};
  }

 private:
  Flow::Track track_;
  std::vector<std::shared_ptr<void>> buffers_;
};

class Pipeline {
 public:
  Pipeline(const Flow& flow, const Execution& execution, FramePool& pool)
      : flow_(flow),
        size_(std::clamp<std::size_t>(flow.chunk_frames, 1, flow.frames)),
        chunks_((flow.frames + size_ - 1) / size_),
        // One thread has nothing to overlap, and does best to keep each chunk in its cache.
        lag_(thread_count(execution) > 1 && chunks_ > 1 ? 1 : 0),
        write_lag_(flow.compute ? 2 * lag_ : lag_),
        input_(flow.input, size_, 1 + lag_, pool, execution) {
    for (const Flow::Track& track : flow.outputs) {
      outputs_.emplace_back(track, size_, 1 + lag_, pool, execution);
    }
  }

  void run() {
    for (std::size_t step = 0; step < chunks_ + write_lag_; ++step) {
      check_interrupt();
      if (flow_.progress) flow_.progress(std::min((step - std::min(step, lag_)) * size_, flow_.frames));
      if (lag_ > 0) {
        overlap(step);
        continue;
      }
      read(step);
      compute(step);
      for (std::size_t output = 0; output < writers(); ++output) write(step, output);
    }
  }

 private:
  [[nodiscard]] std::size_t writers() const { return flow_.compute ? outputs_.size() : 1; }
  [[nodiscard]] FrameView view(const Ring& ring, std::size_t chunk) const {
    return ring.view(chunk, std::min(size_, flow_.frames - chunk * size_));
  }

  // Each does nothing for a chunk that does not exist, such as one whose number has wrapped below 0.
  void read(std::size_t chunk) const {
    if (chunk < chunks_ && flow_.read) flow_.read(view(input_, chunk));
  }
  void compute(std::size_t chunk) const {
    if (chunk >= chunks_ || !flow_.compute) return;
    std::vector<FrameView> outputs(outputs_.size());
    for (std::size_t o = 0; o < outputs.size(); ++o) outputs[o] = view(outputs_[o], chunk);
    flow_.compute(chunk * size_, view(input_, chunk), outputs);
  }
  void write(std::size_t chunk, std::size_t output) const {
    if (chunk < chunks_) flow_.write(output, view(flow_.compute ? outputs_[output] : input_, chunk));
  }

  void overlap(std::size_t step) const {
    // In the order of their chunks: the writers, the computation, the reader.
    std::vector<std::exception_ptr> errors(writers() + 2);
    const auto attempt = [&, interrupt = InterruptScope::current()](std::size_t stage) {
      const InterruptScope shared(interrupt);
      try {
        if (stage < writers()) write(step - write_lag_, stage);
        if (stage == writers()) compute(step - lag_);
        if (stage > writers()) read(step);
      } catch (...) {
        errors[stage] = std::current_exception();
      }
    };
    kernels::cpu::alongside([&] { attempt(writers()); }, writers() + 1,
                            [&](std::size_t other) { attempt(other < writers() ? other : other + 1); });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  const Flow& flow_;
  std::size_t size_;
  std::size_t chunks_;
  /// The steps by which computing follows reading, and writing does.
  std::size_t lag_;
  std::size_t write_lag_;
  Ring input_;
  std::vector<Ring> outputs_;
};

}  // namespace

void stream(const Flow& flow, const Execution& execution, FramePool* pool) {
  if (!flow.write || (!flow.compute && !flow.read)) fail("a flow has to write, and to read or compute");
  if (flow.frames == 0) return;
  FramePool own;
  kernels::cpu::Threads(thread_count(execution)).run([&] {
    Pipeline(flow, execution, pool != nullptr ? *pool : own).run();
  });
}

}  // namespace pliant
