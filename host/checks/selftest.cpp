#include "checks/selftest.hpp"

#include <algorithm>
#include <limits>
#include <optional>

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
    all.push_back({label, execution, device.emulated});
    if (!cuda || !kernels::cuda::has_cusparse()) continue;
    execution.triangular_solve = TriangularSolve::kCusparse;
    all.push_back({label + " SpSM", execution, device.emulated});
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

bool Check::applies_to(const Execution& execution) const {
  if (execution.backend == Backend::kCuda) {
    return solves || execution.triangular_solve == TriangularSolve::kBatched;
  }
  return !cuda_only && !(uses_reference && execution.backend == Backend::kReference);
}

Check solving(Check check) {
  check.solves = true;
  return check;
}

Check against_reference(std::string name, double tolerance, double size,
                        std::function<Animation(const Execution&)> job) {
  auto expected = std::make_shared<std::optional<Animation>>();
  return {std::move(name), tolerance, [expected, job = std::move(job), size](const Execution& execution) {
            if (!*expected) *expected = job({.backend = Backend::kReference});
            return relative_distance(job(execution).positions(), (*expected)->positions(), size);
          }};
}

std::vector<Vec3> widened(std::span<const float> floats) {
  std::vector<Vec3> points(floats.size() / 3);
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = {floats[3 * i], floats[3 * i + 1], floats[3 * i + 2]};
  }
  return points;
}

DevicePoints::DevicePoints(std::span<const Vec3> points, const Execution& execution) : count_(points.size()) {
  std::vector<float> floats(3 * count_);
  for (std::size_t i = 0; i < floats.size(); ++i) {
    floats[i] = static_cast<float>(points[i / 3][static_cast<int>(i % 3)]);
  }
  data_ = kernels::cuda::copy_to_device(floats, execution.device);
}

DevicePoints::DevicePoints(std::size_t count, const Execution& execution)
    : count_(count), data_(kernels::cuda::copy_to_device(std::vector<float>(3 * count), execution.device)) {}

std::vector<Vec3> DevicePoints::read(std::size_t first, std::size_t count) const {
  std::vector<float> floats(3 * count);
  kernels::cuda::copy_from_device(data() + 3 * first, floats);
  return widened(floats);
}

std::vector<Check> all_checks(Form form) {
  std::vector<Check> all;
  for (const auto list : {rigidity_checks, lattice_checks, morph_checks, creature_checks, state_checks,
                          skin_checks, playback_checks, retarget_checks, gradient_checks, linear_checks}) {
    for (Check& check : list(form)) all.push_back(std::move(check));
  }
  return all;
}

}  // namespace pliant::checks
