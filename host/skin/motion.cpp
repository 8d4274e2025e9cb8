#include "skin/motion.hpp"

#include <algorithm>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "skin/positive_weights.hpp"

namespace pliant::skinning {
namespace {

using kernels::cpu::in_parallel;

/// The offset that `carrier` takes to `miss`. Bones that turn opposite ways flatten it, and what they flatten
/// is left alone.
Vec3 uncarried(const Mat3& carrier, const Vec3& miss) {
  if (determinant(carrier) > 1e-3) return inverse(carrier) * miss;
  return inverse(transpose(carrier) * carrier + 1e-5 * Mat3{}) * (transpose(carrier) * miss);
}

class Fitting {
 public:
  Fitting(const Skeleton& skeleton, const Frames& frames, const MotionOptions& options)
      : skeleton_(skeleton), binding_(skeleton.binding()), frames_(frames), options_(options) {}

  void find_keys(const Device& device) {
    const std::size_t joints = skeleton_.size();
    motion.keys.resize(frames_.count * joints);
    Poser(binding_, skeleton_.joints(), device)
        .pose(frames_, options_.verifier, [&](std::size_t f, std::span<const Affine> poses) {
          skeleton_.to_keys(poses, options_.step, std::span(motion.keys).subspan(f * joints, joints));
        });
  }

  void find_shapes(double tolerance) {
    const auto read = [&](std::size_t f, std::span<Vec3> offsets) {
      frames_.read(f, offsets);
      const std::vector<Affine> poses = poses_in(f);
      for (std::size_t v = 0; v < offsets.size(); ++v) {
        offsets[v] -= binding_.posed(v, poses);
        if (poses.empty()) continue;
        // Beside bones, no shape can be added to what they do not hold.
        offsets[v] =
            binding_.holds_of(v).empty() ? Vec3{} : uncarried(binding_.carrier(v, poses), offsets[v]);
      }
    };
    motion.shapes = fit_shapes({frames_.count, frames_.vertices, read}, tolerance, options_.step);
  }

  /// Plays every frame, for its error. A shape's normals are those that fit all the frames' best.
  void measure() {
    const Shapes& shapes = motion.shapes;
    const bool with_normals = options_.normals != nullptr && shapes.count > 0;
    const std::vector<Vec3> base =
        with_normals ? options_.normals->compute(binding_.rest) : std::vector<Vec3>();
    motion.normal_offsets.resize(shapes.count * base.size());
    std::vector<double> squares(shapes.count);
    for (std::size_t i = 0; i < shapes.weights.size(); ++i) {
      squares[i % shapes.count] += shapes.weights[i] * shapes.weights[i];
    }
    std::vector<Played> played(2 * kernels::cpu::Threads::current_count());
    for (std::size_t first = 0; first < frames_.count; first += played.size()) {
      check_interrupt();
      played.resize(std::min(played.size(), frames_.count - first));
      in_parallel(played.size(), [&](std::size_t f) { play(first + f, with_normals, played[f]); });
      for (const Played& frame : played) {
        motion.sum_of_squares += frame.sum_of_squares;
        motion.furthest = std::max(motion.furthest, frame.furthest);
      }
      in_parallel(with_normals ? shapes.count : 0, [&](std::size_t k) {
        const std::span own = std::span(motion.normal_offsets).subspan(k * base.size(), base.size());
        for (std::size_t f = 0; f < played.size() && squares[k] > 0; ++f) {
          const double share = shapes.weights[(first + f) * shapes.count + k] / squares[k];
          for (std::size_t n = 0; n < own.size(); ++n) own[n] += share * (played[f].normals[n] - base[n]);
        }
      });
    }
  }

  Motion motion;

 private:
  struct Played {
    double sum_of_squares = 0;
    double furthest = 0;
    std::vector<Vec3> wanted;
    /// Before the skin is applied.
    std::vector<Vec3> morphed;
    std::vector<Vec3> normals;
  };

  [[nodiscard]] std::vector<Affine> poses_in(std::size_t frame) const {
    return skeleton_.to_poses(std::span(motion.keys).subspan(frame * skeleton_.size(), skeleton_.size()));
  }

  void play(std::size_t frame, bool with_normals, Played& played) const {
    played.wanted.resize(frames_.vertices);
    played.morphed.resize(frames_.vertices);
    frames_.read(frame, played.wanted);
    motion.shapes.blend(frame, played.morphed);
    const std::vector<Affine> poses = poses_in(frame);
    played.sum_of_squares = played.furthest = 0;
    for (std::size_t v = 0; v < frames_.vertices; ++v) {
      Vec3 miss = binding_.posed(v, poses) - played.wanted[v];
      if (motion.shapes.count > 0) miss += binding_.carrier(v, poses) * played.morphed[v];
      played.sum_of_squares += dot(miss, miss);
      played.furthest = std::max(played.furthest, dot(miss, miss));
      played.morphed[v] += binding_.rest[v];
    }
    played.furthest = std::sqrt(played.furthest);
    if (with_normals) options_.normals->compute(played.morphed, played.normals);
  }

  const Skeleton& skeleton_;
  const Binding& binding_;
  const Frames& frames_;
  const MotionOptions& options_;
};

}  // namespace

Motion fit_motion(const Skeleton& skeleton, const Frames& frames, const MotionOptions& options,
                  const Device& device) {
  Fitting fitting(skeleton, frames, options);
  if (skeleton.size() > 0) fitting.find_keys(device);
  if (options.tolerance) fitting.find_shapes(*options.tolerance);
  fitting.measure();
  make_weights_positive(fitting.motion.shapes, fitting.motion.normal_offsets);
  return std::move(fitting.motion);
}

}  // namespace pliant::skinning
