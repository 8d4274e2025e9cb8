#include "pliant/verify.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "device/frames.hpp"
#include "pliant/animation.hpp"
#include "points.hpp"

namespace pliant {

Verifier::Verifier(std::size_t count, std::size_t total) : count_(std::min(count, total)), total_(total) {
  if (total > std::numeric_limits<std::uint32_t>::max()) fail("{} frames are too many to verify", total);
}

std::vector<std::size_t> Verifier::pass(std::size_t frames) {
  first_ = end_;
  end_ += frames;
  std::vector<std::size_t> due;
  for (std::size_t k = result_.frames.size(); k < count_; ++k) {
    const std::size_t frame = count_ == 1 ? total_ - 1 : (k * (total_ - 1) + (count_ - 1) / 2) / (count_ - 1);
    if (frame >= end_) break;
    result_.frames.push_back(frame);
    due.push_back(frame - first_);
  }
  return due;
}

void Verifier::compare(std::size_t frame, ConstFrameView found, ConstFrameView expected,
                       const Standard& standard) {
  check_frames("a frame to verify", found, 1, expected.vertices);
  if (found.place != Place::kHost || expected.place != Place::kHost) fail("frames are compared on the host");
  // Far from the origin, the last bit of a float may be more than the agreement.
  const double rounding = found.scalar == Scalar::kFloat ? std::numeric_limits<float>::epsilon()
                                                         : 4 * std::numeric_limits<double>::epsilon();
  const kernels::PointsIn ours = kernels::points_of(found);
  const kernels::PointsIn theirs = kernels::points_of(expected);
  double furthest = 0;
  std::size_t worst = found.vertices;
  double worst_distance = 0;
  for (std::size_t v = 0; v < found.vertices; ++v) {
    const double distance =
        is_finite(ours[v] - theirs[v]) ? norm(ours[v] - theirs[v]) : std::numeric_limits<double>::infinity();
    furthest = std::max(furthest, distance);
    if (distance <= standard.agreement * standard.size + rounding * norm(theirs[v]) ||
        distance <= worst_distance) {
      continue;
    }
    worst = v;
    worst_distance = distance;
  }
  if (standard.reported && furthest > 0) result_.error = std::max(result_.error, furthest / standard.size);
  if (worst == found.vertices) return;
  fail<VerificationError>(
      "{}: verification failed: vertex {} of frame {} lies {:.1e}{} from the reference backend's, and {:.0e} "
      "is allowed; use --backend reference, and run pliant selftest on this machine",
      standard.name, worst, first_ + frame, worst_distance / standard.size,
      standard.reported ? " of the diagonal" : "", standard.agreement);
}

}  // namespace pliant
