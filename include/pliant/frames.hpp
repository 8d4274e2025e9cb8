#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>

#include "pliant/geometry.hpp"

// How every job takes and gives frames: a view of the caller's own memory. See docs/api.md.

#pragma GCC visibility push(default)
namespace pliant {

enum class Scalar { kFloat, kDouble };
enum class Place {
  kHost,
  kDevice,  ///< The memory of the CUDA device that the workspace runs on.
};

/// Frames × vertices × 3 numbers with no gaps. It owns nothing.
template <class Void>
struct BasicFrameView {
  Void* data = nullptr;
  Scalar scalar = Scalar::kDouble;
  Place place = Place::kHost;
  std::size_t frames = 0;
  std::size_t vertices = 0;

  [[nodiscard]] constexpr std::size_t points() const { return frames * vertices; }
  [[nodiscard]] constexpr std::size_t point_bytes() const {
    return 3 * (scalar == Scalar::kFloat ? sizeof(float) : sizeof(double));
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return points() * point_bytes(); }

  /// `count` frames from `first` on.
  [[nodiscard]] BasicFrameView slice(std::size_t first, std::size_t count = 1) const {
    return {at(first * vertices), scalar, place, count, vertices};
  }
  /// `count` points from `first` on, counted through all the frames, as one frame.
  [[nodiscard]] BasicFrameView run(std::size_t first, std::size_t count) const {
    return {at(first), scalar, place, 1, count};
  }

  template <class To>
    requires(std::is_same_v<To, const void> && !std::is_const_v<Void>)
  constexpr operator BasicFrameView<To>() const {  // NOLINT(*-explicit-*)
    return {data, scalar, place, frames, vertices};
  }

 private:
  [[nodiscard]] Void* at(std::size_t point) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return static_cast<Byte*>(data) + point * point_bytes();
  }
};

using FrameView = BasicFrameView<void>;
using ConstFrameView = BasicFrameView<const void>;

/// How many frames of `vertices` points these coordinates are. Throws `InputError` if some are left over.
std::size_t whole_frames(std::size_t coordinates, std::size_t vertices);

/// A contiguous range of `float`, `double` or `Vec3` on the host, as frames of `vertices` points each.
template <class Range>
auto frames_of(Range&& values, std::size_t vertices) {
  using Element = std::remove_pointer_t<decltype(std::data(values))>;
  using Plain = std::remove_const_t<Element>;
  static_assert(std::is_same_v<Plain, float> || std::is_same_v<Plain, double> || std::is_same_v<Plain, Vec3>);
  return BasicFrameView<std::conditional_t<std::is_const_v<Element>, const void, void>>{
      std::data(values), std::is_same_v<Plain, float> ? Scalar::kFloat : Scalar::kDouble, Place::kHost,
      whole_frames(std::size(values) * (std::is_same_v<Plain, Vec3> ? 3 : 1), vertices), vertices};
}

/// A contiguous range of `float`, `double` or `Vec3` on the host, as one frame.
template <class Range>
auto frame_of(Range&& values) {
  constexpr bool kPoints = sizeof(*std::data(values)) == sizeof(Vec3);
  auto view = frames_of(values, std::size(values) / (kPoints ? 1 : 3));
  view.frames = 1;
  return view;
}

}  // namespace pliant
#pragma GCC visibility pop
