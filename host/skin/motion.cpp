#include "skin/motion.hpp"

#include <algorithm>

#include "core/similarity.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "rig/rounding.hpp"
#include "skin/positive_weights.hpp"

namespace pliant::skinning {
namespace {

using kernels::cpu::in_parallel;

/// Bones that turn opposite ways flatten the skin between them.
bool flattens(const Mat3& carrier) { return !(determinant(carrier) > 1e-3); }

/// The offset that `carrier` takes to `miss`. What it flattens is left alone.
Vec3 uncarried(const Mat3& carrier, const Vec3& miss) {
  if (!flattens(carrier)) return inverse(carrier) * miss;
  return inverse(transpose(carrier) * carrier + 1e-8 * Mat3{}) * (transpose(carrier) * miss);
}

class Fitting {
 public:
  Fitting(const Armature& armature, const Frames& frames, const MotionOptions& options)
      : armature_(armature), mesh_(armature.mesh()), frames_(frames), options_(options) {}

  /// With no shapes to follow, `measures` has the kernels measure the error too, while they have the frames.
  void find_keys(const Device& device, bool measures) {
    const std::size_t joints = armature_.size();
    motion.keys.resize(frames_.count * joints);
    const auto take = [&](std::size_t f, std::span<Affine> poses) {
      armature_.to_keys(poses, options_.step, std::span(motion.keys).subspan(f * joints, joints));
      if (measures) std::ranges::copy(poses_in(f), poses.begin());
    };
    std::vector<kernels::SkinMiss> misses(measures ? frames_.count : 0);
    Poser(mesh_, armature_.joints(), device).pose(frames_, options_.verifier, take, misses);
    for (const auto& [sum, largest] : misses) {
      motion.sum_of_squares += sum;
      motion.furthest = std::max(motion.furthest, std::sqrt(largest));
    }
  }

  /// Shapes that carried a mesh far would spend their precision on that. One that stays within its own size
  /// gets no travel, so that its still parts stay out of the shapes.
  void find_travel() {
    const Scaling rest(mesh_.rest);
    std::vector<Vec3> travel(frames_.count);
    in_parallel(frames_.count, [&](std::size_t f) {
      std::vector<Vec3> frame(frames_.vertices);
      frames_.read(f, frame);
      travel[f] = rig::as_floats(rig::rounded(centroid(frame) - rest.centre, options_.step));
    });
    if (std::ranges::any_of(travel, [&](const Vec3& shift) { return norm(shift) > rest.size; })) {
      motion.travel = std::move(travel);
    }
  }

  void find_shapes(double tolerance) {
    const Frames offsets{frames_.count, frames_.vertices,
                         [this](std::size_t f, std::span<Vec3> own) { read_offsets(f, own); }};
    motion.shapes = fit_shapes(offsets, tolerance, options_.step);
    motion.normal_offsets.clear();
    if (options_.normals != nullptr && motion.shapes.count > 0) find_normals(*options_.normals);
    make_weights_positive(motion.shapes, motion.normal_offsets);
  }

  /// Plays every frame, for its error.
  void measure() {
    motion.sum_of_squares = motion.furthest = 0;
    for_frames([&](std::size_t f, Played& played) { play(f, played); },
               [&](std::size_t first, std::span<const Played> all) {
                 for (std::size_t f = 0; f < all.size(); ++f) {
                   motion.sum_of_squares += all[f].sum_of_squares;
                   if (all[f].furthest <= motion.furthest) continue;
                   motion.furthest = all[f].furthest;
                   motion.worst_frame = first + f;
                   motion.worst_vertex = all[f].worst_vertex;
                 }
               });
    motion.is_flattened = flattens(mesh_.carrier(motion.worst_vertex, poses_in(motion.worst_frame)));
  }

  Motion motion;

 private:
  struct Played {
    double sum_of_squares = 0;
    double furthest = 0;
    std::size_t worst_vertex = 0;
    std::vector<Vec3> wanted;
    /// Before the skin is applied.
    std::vector<Vec3> morphed;
    std::vector<Vec3> normals;
  };

  /// Calls `work` on a few frames at once, and then `gather` with the first of them and all their results.
  template <class Work, class Gather>
  void for_frames(const Work& work, const Gather& gather) const {
    std::vector<Played> played(2 * kernels::cpu::Threads::current_count());
    for (std::size_t first = 0; first < frames_.count; first += played.size()) {
      check_interrupt();
      played.resize(std::min(played.size(), frames_.count - first));
      in_parallel(played.size(), [&](std::size_t f) {
        played[f].morphed.resize(frames_.vertices);
        motion.shapes.blend(first + f, played[f].morphed);
        work(first + f, played[f]);
      });
      gather(first, played);
    }
  }

  [[nodiscard]] std::vector<Affine> poses_in(std::size_t frame) const {
    return armature_.to_poses(std::span(motion.keys).subspan(frame * armature_.size(), armature_.size()));
  }

  /// What the bones or the travel leave of a frame.
  void read_misses(std::size_t frame, std::span<const Affine> poses, std::span<Vec3> misses) const {
    frames_.read(frame, misses);
    const Vec3 travel = motion.travel.empty() ? Vec3{} : motion.travel[frame];
    const std::vector<Vec3> posed = mesh_.posed(poses);
    for (std::size_t v = 0; v < misses.size(); ++v) misses[v] -= posed[v] + travel;
  }

  /// What shapes would have to add to the mesh at rest.
  void read_offsets(std::size_t frame, std::span<Vec3> offsets) const {
    const std::vector<Affine> poses = poses_in(frame);
    read_misses(frame, poses, offsets);
    for (std::size_t v = 0; v < offsets.size() && !poses.empty(); ++v) {
      offsets[v] = uncarried(mesh_.carrier(v, poses), offsets[v]);
    }
  }

  /// A shape's normals are those that fit all the frames' best. Its weights are still orthogonal to the
  /// others'.
  void find_normals(const Normals& normals) {
    const Shapes& shapes = motion.shapes;
    const std::vector<Vec3> base = normals.compute(mesh_.rest);
    motion.normal_offsets.resize(shapes.count * base.size());
    std::vector<double> squares(shapes.count);
    for (std::size_t i = 0; i < shapes.weights.size(); ++i) {
      squares[i % shapes.count] += shapes.weights[i] * shapes.weights[i];
    }
    const auto shade = [&](std::size_t /*frame*/, Played& played) {
      for (std::size_t v = 0; v < frames_.vertices; ++v) played.morphed[v] += mesh_.rest[v];
      normals.compute(played.morphed, played.normals);
    };
    for_frames(shade, [&](std::size_t first, std::span<const Played> all) {
      in_parallel(shapes.count, [&](std::size_t k) {
        const std::span own = std::span(motion.normal_offsets).subspan(k * base.size(), base.size());
        for (std::size_t f = 0; f < all.size() && squares[k] > 0; ++f) {
          const double share = shapes.weights[(first + f) * shapes.count + k] / squares[k];
          if (share == 0) continue;
          for (std::size_t n = 0; n < own.size(); ++n) own[n] += share * (all[f].normals[n] - base[n]);
        }
      });
    });
  }

  void play(std::size_t frame, Played& played) const {
    const std::vector<Affine> poses = poses_in(frame);
    played.wanted.resize(frames_.vertices);
    read_misses(frame, poses, played.wanted);
    played.sum_of_squares = played.furthest = 0;
    for (std::size_t v = 0; v < frames_.vertices; ++v) {
      Vec3 miss = played.wanted[v];
      if (motion.shapes.count > 0) miss -= mesh_.carrier(v, poses) * played.morphed[v];
      played.sum_of_squares += dot(miss, miss);
      if (dot(miss, miss) <= played.furthest) continue;
      played.furthest = dot(miss, miss);
      played.worst_vertex = v;
    }
    played.furthest = std::sqrt(played.furthest);
  }

  const Armature& armature_;
  const BoundMesh& mesh_;
  const Frames& frames_;
  const MotionOptions& options_;
};

}  // namespace

Motion fit_motion(const Armature& armature, const Frames& frames, const MotionOptions& options,
                  const Device& device) {
  Fitting fitting(armature, frames, options);
  const bool is_bones_alone = armature.size() > 0 && !options.tolerance;
  armature.size() > 0 ? fitting.find_keys(device, is_bones_alone) : fitting.find_travel();
  if (is_bones_alone) return std::move(fitting.motion);
  // The shapes aim below the tolerance, as storing them rounds them. If that was too little, they aim lower.
  for (const double aim : {0.995, 0.5}) {
    if (options.tolerance) fitting.find_shapes(aim * *options.tolerance);
    fitting.measure();
    const Motion& motion = fitting.motion;
    if (!options.tolerance || motion.furthest <= *options.tolerance || motion.is_flattened) break;
  }
  return std::move(fitting.motion);
}

}  // namespace pliant::skinning
