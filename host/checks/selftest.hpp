#pragma once

#include <functional>
#include <memory>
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
  bool emulated = false;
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

/// A job whose result on a backend is held to its result on the reference, to `tolerance` times `size`.
Check against_reference(std::string name, double tolerance, double size,
                        std::function<Animation(const Execution&)> job);

/// Points as floats in the memory of a CUDA device.
class DevicePoints {
 public:
  DevicePoints(std::span<const Vec3> points, const Execution& execution);
  /// All at the origin.
  DevicePoints(std::size_t count, const Execution& execution);

  [[nodiscard]] float* data() const { return data_.get(); }
  /// At most `most` of them.
  [[nodiscard]] std::vector<Vec3> read(std::size_t most = ~std::size_t{0}) const;

 private:
  std::size_t count_;
  std::shared_ptr<float> data_;
};

std::vector<Check> rigidity_checks();
std::vector<Check> lattice_checks();
std::vector<Check> morph_checks();
std::vector<Check> creature_checks();
std::vector<Check> state_checks();
/// Between them they run every kernel, on generated inputs of awkward sizes.
std::vector<Check> all_checks();

}  // namespace pliant::checks
