#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/io.hpp"
#include "pliant/rigidity.hpp"
#include "pliant/verify.hpp"

namespace pliant::rigidity {
struct Plan;
}
namespace pliant::character {
class FaceRig;
}

#pragma GCC visibility push(default)
namespace pliant {

/// What a transfer's poses are.
enum class PoseKind {
  kFrames,
  /// Shapes that are added up later, so each has to leave the skin that it does not move exactly still. A
  /// face then gets the rules for faces even if both meshes have the same vertices.
  kBlendshapes,
};

/// How one shape of a face has come out, as seen from the front.
struct ShapeQuality {
  struct Eye {
    /// The area of it that shows, over that at rest; and the same on the source.
    double showing = 1;
    double source = 1;
  };
  /// The character's left and right, if they are open at rest.
  std::array<std::optional<Eye>, 2> eyes{};
  /// How much further the middles of the lips are apart than at rest, over the distance between the eyes.
  std::optional<double> lips{};
  /// The most that two points of one eyeball or row of teeth part or meet, over its length.
  double stretch = 0;
  /// The area of eyes and teeth that has come through the skin, over the square of the distance between the
  /// eyes.
  double through = 0;

  /// What would be seen to be wrong with it, as a clause; or nothing.
  [[nodiscard]] std::string fault() const;
};

/// As-rigid-as-possible deformation transfer from one source to one target.
///
/// The constructor repairs, assembles and factors. The result is immutable, cheap to copy, and can be
/// shared between threads.
class Transfer {
 public:
  Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
           const RigidityOptions& options = {}, PoseKind poses = PoseKind::kFrames);

  /// The target's pose for each of the source's, with any handles held at rest. The result's notes say if a
  /// frame did not converge.
  [[nodiscard]] Animation apply(const Animation& poses, const Execution& execution = {}) const;
  /// The target's pose for each of the source's. `handles` has a frame of positions for each pose, or one
  /// frame for all. Each frame is solved on its own, unless the handles `need_warm_start`.
  [[nodiscard]] Animation apply(const Animation& poses, const Animation& handles,
                                const Execution& execution = {}) const;

  /// Whether, in the course of these frames, some handles turn against others by nearly half a turn or more.
  /// A frame that is solved on its own then takes the short way round, and the mesh jumps.
  [[nodiscard]] bool need_warm_start(const Animation& handles) const;

  /// With another rigidity. Only the numbers of its factor are found again. Throws `InputError` for a face.
  [[nodiscard]] Transfer repainted(const Weights& rigidity) const;

  /// What was repaired or assumed in order to solve.
  [[nodiscard]] const Notes& notes() const;
  [[nodiscard]] const MapQuality& map_quality() const { return map_quality_; }
  /// Measures frames that it gave for these poses. A workspace does so unasked.
  [[nodiscard]] MotionQuality assess(ConstFrameView poses, ConstFrameView frames) const;
  /// Whether the rules for faces apply.
  [[nodiscard]] bool is_face() const { return face_ != nullptr; }
  /// What was found on the target, or given, with every vertex of each piece. Empty unless it is a face.
  [[nodiscard]] FaceFeatures features() const;
  /// A mask has no eyeballs to turn. So this turns those of a shape by its name, if that is one of ARKit's
  /// eight, such as eyeLookUpLeft, and they have not moved. False if the name asks for an eyeball that is
  /// missing.
  bool turn_eyes(std::string_view name, std::span<Vec3> shape) const;
  /// Measures a shape that it gave for this pose. Nothing unless it is a face.
  [[nodiscard]] std::optional<ShapeQuality> assess_shape(std::span<const Vec3> pose,
                                                         std::span<const Vec3> shape) const;
  /// The solver in use, never `kAuto`.
  [[nodiscard]] Solver solver() const;
  [[nodiscard]] Workload workload(std::size_t frames) const;

 private:
  friend class Arap;
  friend class TransferWorkspace;
  friend const rigidity::Plan& plan_of(const Transfer& transfer) { return *transfer.plan_; }
  explicit Transfer(std::shared_ptr<const rigidity::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const rigidity::Plan> plan_;
  MapQuality map_quality_;
  std::shared_ptr<const character::FaceRig> face_;
};

/// A backend's tables and scratch memory, kept between batches. One thread uses it at a time.
class TransferWorkspace {
 public:
  explicit TransferWorkspace(const Transfer& transfer, const Execution& execution = {});
  /// Several targets of one source, which share its gradients. Each gets the result it would get alone.
  explicit TransferWorkspace(std::span<const Transfer> transfers, const Execution& execution = {});
  TransferWorkspace(TransferWorkspace&&) noexcept;
  TransferWorkspace& operator=(TransferWorkspace&&) noexcept;
  ~TransferWorkspace();

  /// With the backend in use. Under `Backend::kAuto` that changes to CUDA at the first frames on a device.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  /// How many frames to pass at a time in order to keep the backend busy within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;
  /// Fills `FrameReport::history` from now on. On CUDA this waits for the device at each iteration.
  void record_history(bool record);
  /// An empty sum, for the reports on one target.
  [[nodiscard]] Convergence convergence(std::size_t target = 0) const;

  /// Says if the first of these poses is so much larger or smaller than the source that their units must
  /// differ. `name` starts the note. Poses on a device get none. `apply` has this among its own notes.
  [[nodiscard]] Notes pose_notes(ConstFrameView poses, std::string_view name = "the poses") const;
  /// The shift that brings poses onto the source's floor. It is 0 unless the source has its origin in its
  /// trunk, and the first pose, which is on the host, stands on the level of that origin.
  [[nodiscard]] Vec3 onto_floor(ConstFrameView poses) const;

  /// Poses the one target, with any handles held at rest. `output` has as many frames as `poses`.
  SolveReport apply(ConstFrameView poses, FrameView output, const ApplyOptions& options = {});
  /// Poses each target, into its own output. `handles` is empty, or has for each target a frame of handle
  /// positions for each pose, one frame for all, or none to hold them at rest.
  std::vector<SolveReport> apply(ConstFrameView poses, std::span<const FrameView> outputs,
                                 std::span<const Animation> handles = {}, const ApplyOptions& options = {});
  /// The same, from given shapes or with handles that let go. `continuations` has one for each target.
  std::vector<SolveReport> resume(ConstFrameView poses, std::span<const FrameView> outputs,
                                  std::span<const Animation> handles,
                                  std::span<const Continuation> continuations,
                                  const ApplyOptions& options = {});
  /// Solves the one target, and differentiates its converged frames. Frames that it has given before make a
  /// start that spares most of the solve. Throws `InputError` for a face.
  GradientReport gradient(ConstFrameView poses, const Animation& handles, const GradientRequest& request,
                          const Continuation& continuation = {}, CudaStream stream = nullptr);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant
#pragma GCC visibility pop
