#include "checks/selftest.hpp"

#include <algorithm>
#include <limits>

#include "devices.hpp"

namespace pliant::checks {

std::vector<Candidate> candidates(const Execution& asked) {
  std::vector<Candidate> all;
  for (const DeviceInfo& device : devices()) {
    const bool cuda = device.backend == Backend::kCuda;
    const bool wanted = asked.backend == Backend::kAuto ||
                        (asked.backend == device.backend && (!cuda || asked.device == device.ordinal));
    if (!device.available || !wanted) continue;
    Execution execution = asked;
    execution.backend = device.backend;
    execution.device = device.ordinal;
    execution.triangular_solve = TriangularSolve::kBatched;
    std::string label(to_string(device.backend));
    if (cuda) label += ":" + std::to_string(device.ordinal) + (device.emulated ? " (emulated)" : "");
    all.push_back({label, execution});
    if (!cuda || !kernels::cuda::has_cusparse()) continue;
    execution.triangular_solve = TriangularSolve::kCusparse;
    all.push_back({label + " SpSM", execution});
  }
  return all;
}

double relative_distance(std::span<const Vec3> a, std::span<const Vec3> b, double size) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (a.size() != b.size() || a.empty()) return kInfinite;
  double furthest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    furthest = is_finite(a[i] - b[i]) ? std::max(furthest, norm((a[i] - b[i]) / size)) : kInfinite;
  }
  return furthest;
}

}  // namespace pliant::checks
