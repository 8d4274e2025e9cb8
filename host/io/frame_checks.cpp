#include "io/frame_checks.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/fail.hpp"
#include "cpu/finite.hpp"
#include "cpu/threads.hpp"
#include "mesh/bounds.hpp"

namespace pliant::io {

void check_fps(double fps) {
  if (!(fps >= 1e-3 && fps <= 1e6)) fail("the frame rate is {}; it must lie between 0.001 and 1000000", fps);
}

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

bool is_blurred_by_floats(std::span<const Vec3> positions) {
  Bounds bounds;
  bounds.add(positions);
  double furthest = 0;
  for (int a = 0; a < 3; ++a) furthest = std::max({furthest, -bounds.low[a], bounds.high[a]});
  const double error = std::ldexp(1.0, std::ilogb(std::max(furthest, 1e-30)) - 24);
  return bounds.diagonal() > 0 && error > 1e-5 * bounds.diagonal();
}

Notes rounding_notes(std::span<const Vec3> positions, const std::string& file) {
  if (!is_blurred_by_floats(positions)) return {};
  Bounds bounds;
  bounds.add(positions);
  return {
      fmt::format("{}: the mesh is {:.3g} across and {:.3g} from the origin, so this format's floats blur "
                  "it; .npy, GLB, USD, OBJ and PLY keep it whole",
                  file, bounds.diagonal(), norm(bounds.centre()))};
}

}  // namespace pliant::io
