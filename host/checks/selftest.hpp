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
  /// Whether it has a sparse solve or product, and so calls cuSPARSE when asked to.
  bool solves = false;

  /// Whether running it there shows anything.
  [[nodiscard]] bool applies_to(const Execution& execution) const;
};

/// Marks a check as one that `solves`.
Check solving(Check check);

/// A job whose result on a backend is held to its result on the reference, to `tolerance` times `size`.
Check against_reference(std::string name, double tolerance, double size,
                        std::function<Animation(const Execution&)> job);

/// Floats, x, y and z in turn, as points.
std::vector<Vec3> widened(std::span<const float> floats);

/// Points as floats in the memory of a CUDA device.
class DevicePoints {
 public:
  DevicePoints(std::span<const Vec3> points, const Execution& execution);
  /// All at the origin.
  DevicePoints(std::size_t count, const Execution& execution);

  [[nodiscard]] float* data() const { return data_.get(); }
  /// As frames of `vertices` points each.
  [[nodiscard]] FrameView frames(std::size_t vertices) const {
    return {data(), Scalar::kFloat, Place::kDevice, count_ / vertices, vertices};
  }
  [[nodiscard]] std::vector<Vec3> read() const { return read(0, count_); }
  [[nodiscard]] std::vector<Vec3> read(std::size_t first, std::size_t count) const;

 private:
  std::size_t count_;
  std::shared_ptr<float> data_;
};

enum class Form {
  kFull,
  kShort,  ///< The same checks with fewer frames, steps and iterations, for a run under a sanitizer.
};

std::vector<Check> rigidity_checks(Form form = Form::kFull);
std::vector<Check> lattice_checks(Form form);
std::vector<Check> morph_checks(Form form);
std::vector<Check> creature_checks(Form form);
std::vector<Check> state_checks(Form form);
std::vector<Check> skin_checks(Form form);
std::vector<Check> playback_checks(Form form);
std::vector<Check> retarget_checks(Form form);
std::vector<Check> gradient_checks(Form form);
std::vector<Check> linear_checks(Form form);
/// Between them they run every job's kernels, on generated inputs of awkward sizes.
std::vector<Check> all_checks(Form form = Form::kFull);

}  // namespace pliant::checks
