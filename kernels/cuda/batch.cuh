#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>

#include "cuda/math.cuh"
#include "shared/float_tables.hpp"
#include "shared/frame_state.hpp"

// How a batch of frames lies in device memory.
//
// Frames vary fastest, and a thread is one frame of one item. A warp therefore reads one table record, as a
// broadcast, and whole 128-byte lines of data wherever that record points.

namespace pliant::kernels::cuda {

// clang-format off
#include "shared/rigidity_math.inl"
#include "shared/solid_math.inl"
// clang-format on

using fast::FrameState;

/// A batch's capacity, a power of two so that a thread finds its item and frame without a division.
struct Lanes {
  unsigned shift = 0;

  static Lanes holding(std::size_t capacity) { return {static_cast<unsigned>(std::countr_zero(capacity))}; }
  [[nodiscard]] __host__ __device__ unsigned count() const { return 1U << shift; }
  [[nodiscard]] __host__ __device__ std::size_t times(std::size_t items) const { return items << shift; }
};

struct Slot {
  std::size_t item;
  unsigned frame;
};

PLIANT_LANE Slot slot_of(std::size_t thread, Lanes lanes) {
  return {thread >> lanes.shift, static_cast<unsigned>(thread & (lanes.count() - 1))};
}

/// One frame of an array of rows × 3 × lanes floats.
template <class Float>
class Rows {
 public:
  PLIANT_LANE Rows(DeviceSpan<Float> array, Lanes lanes, unsigned frame)
      : data_(array.data() + frame), lanes_(lanes) {}

  PLIANT_LANE Float3 operator[](std::size_t row) const {
    const float* at = data_ + lanes_.times(3 * row);
    return {at[0], at[lanes_.times(1)], at[lanes_.times(2)]};
  }
  PLIANT_LANE void set(std::size_t row, const Float3& value) const {
    float* at = data_ + lanes_.times(3 * row);
    at[0] = value.x;
    at[lanes_.times(1)] = value.y;
    at[lanes_.times(2)] = value.z;
  }

 private:
  Float* data_;
  Lanes lanes_;
};

/// One frame of an array of elements × lanes quaternions, each a 16-byte access.
template <class Vector>
class Rotations {
 public:
  PLIANT_LANE Rotations(Vector* array, Lanes lanes, unsigned frame) : data_(array + frame), lanes_(lanes) {}
  PLIANT_LANE Rotations(DeviceSpan<Vector> array, Lanes lanes, unsigned frame)
      : Rotations(array.data(), lanes, frame) {}

  PLIANT_LANE Quaternion<float> operator[](std::size_t element) const {
    const float4 q = data_[lanes_.times(element)];
    return {q.w, q.x, q.y, q.z};
  }
  PLIANT_LANE void set(std::size_t element, const Quaternion<float>& q) const {
    data_[lanes_.times(element)] = float4{q.x, q.y, q.z, q.w};
  }

 private:
  Vector* data_;
  Lanes lanes_;
};

/// A sparse matrix as `add_row_product` reads it.
struct MatrixView {
  DeviceSpan<const Index> offsets;
  DeviceSpan<const fast::Entry> entries;

  template <class X>
  PLIANT_LANE Float3 add_product(std::size_t row, const X& x, const Float3& sum) const {
    return add_row_product(entries.data() + offsets[row], entries.data() + offsets[row + 1], x, sum);
  }
};

class DeviceMatrix {
 public:
  explicit DeviceMatrix(const fast::Matrix& matrix) : offsets_(matrix.offsets), entries_(matrix.entries) {}

  [[nodiscard]] std::size_t row_count() const { return offsets_.size() - 1; }
  [[nodiscard]] MatrixView view() const { return {offsets_.view(), entries_.view()}; }

 private:
  DeviceArray<Index> offsets_;
  DeviceArray<fast::Entry> entries_;
};

}  // namespace pliant::kernels::cuda
