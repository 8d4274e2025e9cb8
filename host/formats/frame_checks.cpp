#include "formats/frame_checks.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/fail.hpp"
#include "cpu/finite.hpp"
#include "cpu/threads.hpp"

namespace pliant::io {

std::optional<std::size_t> first_not_finite(ConstFrameView frames) {
  // The check is so quick that a smaller piece would not repay waking a thread.
  constexpr std::size_t kPiece = 8 * kPiecePoints;
  const kernels::PointsIn points = kernels::points_of(frames);
  std::atomic<bool> finite = true;
  kernels::cpu::in_parallel((frames.points() + kPiece - 1) / kPiece, [&](std::size_t piece) {
    const std::size_t at = piece * kPiece;
    if (!kernels::cpu::all_finite(points.from(at), std::min(kPiece, frames.points() - at))) finite = false;
  });
  if (finite) return {};
  std::size_t at = 0;
  while (is_finite(points[at])) ++at;
  return at;
}

void check_finite(ConstFrameView frames, const std::string& file, std::size_t first) {
  if (const std::optional<std::size_t> at = first_not_finite(frames)) {
    fail("{}: vertex {} of frame {} is NaN or infinite", file, *at % frames.vertices,
         first + *at / frames.vertices);
  }
}

bool is_blurred_by_floats(ConstFrameView frame, double size) {
  constexpr std::size_t kSamples = 256;
  const kernels::PointsIn points = kernels::points_of(frame);
  double furthest = 1e-30;
  for (std::size_t v = 0; v < frame.vertices; v += frame.vertices / kSamples + 1) {
    for (int a = 0; a < 3; ++a) furthest = std::max(furthest, std::abs(points[v][a]));
  }
  return size > 0 && std::ldexp(1.0, std::ilogb(furthest) - 24) > 1e-5 * size;
}

}  // namespace pliant::io
