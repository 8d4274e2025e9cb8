#pragma once

#include <algorithm>
#include <array>

#include "cuda/batch.cuh"

// Sums over each frame's rows, and the decisions that hang on them, without leaving the device.
//
// A thread sums one segment of rows for one frame, and a block then sums that frame's segments in a fixed
// tree. The order depends on the mesh alone, so a frame has the same bits in any batch.

namespace pliant::kernels::cuda {

inline constexpr std::size_t kSegmentRows = 16;

struct alignas(8) Partial {
  float sum;
  float largest;
};

PLIANT_LANE Partial operator+(Partial a, Partial b) { return {a.sum + b.sum, fmaxf(a.largest, b.largest)}; }

/// `term(row, frame)` gives a row's share, and may update the row on the way.
template <class Term>
PLIANT_LANE Partial sum_segment(const Term& term, std::size_t rows, const Slot& segment) {
  Partial total{0, 0};
  for (std::size_t row = segment.item * kSegmentRows; row < std::min(rows, (segment.item + 1) * kSegmentRows);
       ++row) {
    total = total + term(row, segment.frame);
  }
  return total;
}

template <class Term>
__global__ void __launch_bounds__(kBlock)
    sum_segments(Term term, std::size_t rows, Lanes lanes, DeviceSpan<const FrameState> frames,
                 DeviceSpan<Partial> partials) {
  const Slot slot = slot_of(flat_thread(), lanes);
  const std::size_t segments = (rows + kSegmentRows - 1) / kSegmentRows;
  if (slot.item >= segments) return;
  partials[slot.frame * segments + slot.item] =
      sum_segment(term, frames[slot.frame].active != 0 ? rows : 0, slot);
}

/// The same sums for a batch that is narrower than a warp, which has too few segments to fill a device: each
/// row's share is found by a thread of its own.
template <class Term>
__global__ void __launch_bounds__(kBlock)
    sum_narrow_segments(Term term, std::size_t rows, Lanes lanes, DeviceSpan<const FrameState> frames,
                        DeviceSpan<Partial> partials) {
  static_assert(kBlock % (kSegmentRows * kWarp / 2) == 0, "a block holds whole segments");
  using Shares = std::array<Partial, kBlock>;
  PLIANT_SHARED(Shares, shares);
  const auto [row, frame] = slot_of(flat_thread(), lanes);
  const bool active = frames[frame].active != 0;
  if (active && row < rows) shares[threadIdx.x] = term(row, frame);
  __syncthreads();
  if (row % kSegmentRows != 0 || row >= rows) return;
  Partial total{0, 0};
  for (std::size_t k = 0; active && k < kSegmentRows && row + k < rows; ++k) {
    total = total + shares[threadIdx.x + lanes.times(k)];
  }
  partials[frame * ((rows + kSegmentRows - 1) / kSegmentRows) + row / kSegmentRows] = total;
}

PLIANT_LANE Partial sum_warp(Partial value) {
  for (unsigned distance = kWarp / 2; distance > 0; distance /= 2) {
    value.sum += __shfl_down_sync(~0U, value.sum, distance);
    value.largest = fmaxf(value.largest, __shfl_down_sync(~0U, value.largest, distance));
  }
  return value;
}

/// The threads that sum this many segments.
constexpr unsigned threads_for(std::size_t segments) {
  return std::clamp(blocks_for(segments, 4 * std::size_t{kWarp}) * kWarp, unsigned{kWarp}, unsigned{kBlock});
}

/// Called by a whole block, of at least `threads_for` them. Its first thread gets the total.
PLIANT_LANE Partial sum_block(const Partial* partials, std::size_t segments) {
  using WarpTotals = std::array<Partial, kBlock / kWarp>;
  PLIANT_SHARED(WarpTotals, warp_totals);
  const unsigned threads = threads_for(segments);
  Partial total{0, 0};
  for (std::size_t segment = threadIdx.x; threadIdx.x < threads && segment < segments; segment += threads) {
    total = total + partials[segment];
  }
  if (threadIdx.x < threads) total = sum_warp(total);
  if (threadIdx.x % kWarp == 0) warp_totals[threadIdx.x / kWarp] = total;
  __syncthreads();
  for (unsigned warp = 1; threadIdx.x == 0 && warp < threads / kWarp; ++warp) {
    total = total + warp_totals[warp];
  }
  return total;
}

/// A block for each frame. `decide(state, frame, total)` runs once, on its first thread.
template <class Decide>
__global__ void __launch_bounds__(kBlock)
    decide_frames(Decide decide, std::size_t segments, DeviceSpan<const Partial> partials,
                  DeviceSpan<FrameState> frames) {
  const Partial total = sum_block(partials.data() + blockIdx.x * segments, segments);
  if (threadIdx.x == 0) decide(frames[blockIdx.x], blockIdx.x, total);
}

/// The state of one target's frames.
class Frames {
 public:
  /// `most_rows` is the longest sum that will be taken.
  Frames(Lanes lanes, std::size_t most_rows, const Stream& stream)
      : lanes_(lanes),
        stream_(stream),
        states_(lanes.count()),
        partials_(lanes.times(blocks_for(most_rows, kSegmentRows))) {}

  [[nodiscard]] Lanes lanes() const { return lanes_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] const DeviceArray<FrameState>& array() const { return states_.device; }
  [[nodiscard]] DeviceSpan<FrameState> states() { return states_.device.span(); }

  /// Makes the first `count` frames active, and the rest of the lanes idle.
  void reset(std::size_t count) {
    std::vector<FrameState> states(lanes_.count());
    for (std::size_t f = 0; f < count; ++f) states[f].active = 1;
    states_.upload(states, stream_);
  }
  std::span<const FrameState> download(std::size_t count) { return states_.download(count, stream_); }

  template <class Term, class Decide>
  void reduce(std::size_t rows, const Term& term, const Decide& decide) {
    reduce(rows, term, decide, stream_);
  }
  /// `queue` is the stream or a graph.
  template <class Term, class Decide, class Queue>
  void reduce(std::size_t rows, const Term& term, const Decide& decide, Queue& queue) {
    const std::size_t segments = blocks_for(rows, kSegmentRows);
    const bool narrow = lanes_.count() < kWarp;
    launch_flat(narrow ? sum_narrow_segments<Term> : sum_segments<Term>,
                lanes_.times(narrow ? rows : segments), queue, term, rows, lanes_, states(),
                partials_.span());
    launch(decide_frames<Decide>, lanes_.count(), threads_for(segments), 0, queue, decide, segments,
           partials_.view(), states());
  }

 private:
  Lanes lanes_;
  const Stream& stream_;
  Staged<FrameState> states_;
  DeviceArray<Partial> partials_;
};

/// Tells the host when a loop has ended without making the device wait for it: each call queues a copy of the
/// states, and reads the copy of the call before, which has the next iteration queued behind it.
class LaggedPoll {
 public:
  LaggedPoll(const Frames& frames, int FrameState::* flag)
      : frames_(frames),
        flag_(flag),
        copies_{PinnedArray<FrameState>(frames.lanes().count()),
                PinnedArray<FrameState>(frames.lanes().count())} {}

  void restart() { calls_ = 0; }

  bool may_be_set() {
    const std::size_t now = calls_ % 2;
    frames_.stream().copy(frames_.array(), copies_[now], frames_.lanes().count());
    copied_[now].record(frames_.stream().get());
    if (calls_++ == 0) return true;
    copied_[1 - now].wait();
    const std::span states = copies_[1 - now].span();
    return std::any_of(states.begin(), states.end(),
                       [&](const FrameState& state) { return state.*flag_ != 0; });
  }

 private:
  const Frames& frames_;
  int FrameState::* flag_;
  std::array<PinnedArray<FrameState>, 2> copies_;
  std::array<Event, 2> copied_;
  std::size_t calls_ = 0;
};

}  // namespace pliant::kernels::cuda
