#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"

namespace pliant::checks {

/// One backend, or one way of running it, that this machine has.
struct Candidate {
  std::string label;
  Execution execution;
};

/// Those that `asked` allows: all of them for `Backend::kAuto`.
std::vector<Candidate> candidates(const Execution& asked);

/// The furthest that two animations put one vertex apart, over `size`; infinite if either holds a NaN.
double relative_distance(std::span<const Vec3> a, std::span<const Vec3> b, double size);

struct Check {
  std::string name;
  double tolerance = 0;
  /// The error on a backend, which passes if it is no more than `tolerance`.
  std::function<double(const Execution&)> error;
  /// False for a check against a closed form or an invariant, which the reference has to pass too.
  bool uses_reference = true;
  bool cuda_only = false;
};

/// Between them they run every rigidity kernel, on generated inputs of awkward sizes.
std::vector<Check> rigidity_checks();

}  // namespace pliant::checks
