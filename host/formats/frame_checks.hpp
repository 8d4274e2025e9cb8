#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "pliant/animation.hpp"

namespace pliant::io {

/// Points that one thread reads, converts or checks at a time. They stay in its cache meanwhile.
inline constexpr std::size_t kPiecePoints = std::size_t{1} << 15U;

/// Names the first vertex that is not, on the host. `first` is the number that the frames start at.
void check_finite(ConstFrameView frames, const std::string& file, std::size_t first);
/// Its place among the points of all the frames.
std::optional<std::size_t> first_not_finite(ConstFrameView frames);

/// Whether a frame lies so far from the origin that floats would round it by over 1e-5 of `size`.
bool is_blurred_by_floats(ConstFrameView frame, double size);

}  // namespace pliant::io
