#include "skin/frames.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <mutex>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "cpu/threads.hpp"
#include "device/frames.hpp"
#include "points.hpp"

namespace pliant::skinning {
namespace {

constexpr std::size_t kMostLookedAt = 1024;
constexpr std::size_t kRulers = 1024;
constexpr Execution kOneThread{.backend = Backend::kCpu, .threads = 1};

/// The distances between some pairs of vertices, over `size`.
Eigen::VectorXf measurements(ConstFrameView frame, double size) {
  const kernels::PointsIn points = kernels::points_of(frame);
  Eigen::VectorXf lengths(kRulers);
  for (std::size_t k = 0; k < kRulers; ++k) {
    constexpr std::size_t kPrime = 2'654'435'761;
    const Vec3 ruler = points[k * frame.vertices / kRulers] - points[(k + 1) * kPrime % frame.vertices];
    lengths[static_cast<Eigen::Index>(k)] = static_cast<float>(norm(ruler) / size);
  }
  return lengths;
}

}  // namespace

Frames Frames::played(std::size_t count, std::size_t vertices, Opener open, const Vec3& origin) {
  const auto read = [player = open(kOneThread), mutex = std::make_shared<std::mutex>(), origin](
                        std::size_t f, std::span<Vec3> positions) {
    const std::scoped_lock lock(*mutex);
    player(f, frame_of(positions));
    for (Vec3& p : positions) p -= origin;
  };
  return {count, vertices, read, std::move(open), origin};
}

Frames Frames::of(ConstFrameView view, std::size_t vertices) {
  if (view.place != Place::kHost) fail("a skin is fitted to frames in the host's memory");
  check_frames("the frames", view, view.frames, vertices);
  return {view.frames, vertices, [view](std::size_t f, std::span<Vec3> positions) {
            copy_frames(view.slice(f), frame_of(positions));
            if (!std::ranges::all_of(positions, is_finite)) {
              fail("frame {} has a number that is not finite", f);
            }
          }};
}

Scaling::Scaling(std::span<const Vec3> rest) : centre(centroid(rest)), size(diagonal(rest)) {
  if (!(size > 0)) size = 1;
}

Vec3 Scaling::normalize(std::span<Vec3> frame) const {
  const Vec3 middle = centroid(frame);
  for (Vec3& p : frame) {
    p = (p - middle) / size;
    // Squares of squares have to fit a float.
    if (!(dot(p, p) < 1e12)) fail("a frame is over a million times the size of its mesh, so no skin fits it");
  }
  return middle;
}

std::vector<std::size_t> most_different(const Frames& frames, std::span<const Vec3> rest, std::size_t most) {
  std::vector<std::size_t> seen(std::min(frames.count, kMostLookedAt));
  for (std::size_t i = 1; i < seen.size(); ++i) seen[i] = i * (frames.count - 1) / (seen.size() - 1);
  if (seen.size() <= most) return seen;

  const double size = Scaling(rest).size;
  std::vector<Eigen::VectorXf> lengths(seen.size());
  const std::size_t each = seen.size() / kernels::cpu::Threads::current_count() + 1;
  kernels::cpu::in_runs(seen.size(), each, [&](std::size_t first, std::size_t end) {
    const Frames::Player player = frames.open ? frames.open(kOneThread) : nullptr;
    std::vector<float> floats(player ? 3 * frames.vertices : 0);
    std::vector<Vec3> points(player ? 0 : frames.vertices);
    const FrameView frame = player ? frame_of(floats) : frame_of(points);
    for (std::size_t i = first; i < end; ++i) {
      player ? player(seen[i], frame) : frames.read(seen[i], points);
      lengths[i] = measurements(frame, size);
    }
  });
  std::vector<float> gaps(seen.size(), HUGE_VALF);
  std::vector<std::size_t> chosen;
  for (Eigen::VectorXf last = measurements(frame_of(rest), size); chosen.size() < most;) {
    for (std::size_t i = 0; i < seen.size(); ++i) {
      gaps[i] = std::min(gaps[i], (last - lengths[i]).squaredNorm());
    }
    const auto furthest = static_cast<std::size_t>(std::ranges::max_element(gaps) - gaps.begin());
    chosen.push_back(seen[furthest]);
    last = lengths[furthest];
    gaps[furthest] = -1;
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace pliant::skinning
