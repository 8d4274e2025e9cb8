#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/contact.hpp"
#include "pliant/mesh.hpp"

// What `Transfer` and `Arap` share: their options, painted weights, handles and reports.

#pragma GCC visibility push(default)
namespace pliant {

/// Stands for 50 iterations, or 500 with handles and a tolerance.
inline constexpr int kAutoIterations = -1;
inline constexpr int kMaxIterations = 1'000'000;
inline constexpr int kMaxLocalIterations = 10'000;
inline constexpr double kMaxWeight = 1e6;

/// A weight on the target: left to its default, uniform, or painted on each vertex.
class Weights {
 public:
  Weights() = default;
  Weights(double uniform) : values_{uniform} {}                          // NOLINT(*-explicit-*)
  Weights(std::vector<double> painted) : values_(std::move(painted)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] bool is_default() const { return values_.empty(); }
  /// No value, one, or one for each vertex.
  [[nodiscard]] std::span<const double> values() const { return values_; }

 private:
  std::vector<double> values_;
};

enum class Solver {
  kAuto,      ///< Picks by an estimate of memory and cost; see docs/rigidity.md.
  kCholesky,  ///< Factors once, then two triangular solves an iteration.
  kCg,        ///< Conjugate gradients with a multigrid preconditioner.
};

/// Which coincident boundary edges are joined for the solve. Output always has the input's vertices.
enum class Weld {
  kAuto,  ///< Seams and triangle soup, but not slits such as closed lips.
  kAll,
  kNone,
};

/// Whether a transfer is treated as one between faces; docs/faces.md says what that does.
enum class FaceRules {
  kAuto,  ///< If the meshes differ, and the source is a mask or a head with an open neck.
  kOn,
  kOff,
};

/// What is what on a target's face, where that is not found. Anything that is left empty is sought.
struct FaceFeatures {
  /// The pieces of these objects, groups or materials, and those that have one of these vertices.
  struct Pieces {
    std::vector<std::string> parts{};
    std::vector<Index> vertices{};
  };
  /// Vertices along the edges of two lids or lips, from corner to corner.
  struct Lines {
    std::vector<Index> upper{};
    std::vector<Index> lower{};
  };

  Pieces eyes{};
  Pieces upper_teeth{};
  Pieces lower_teeth{};
  Pieces tongue{};
  Pieces lashes{};
  /// Or anything else that goes with the skin, such as a beard.
  Pieces brows{};
  /// What goes with the skull, such as hair.
  Pieces worn{};
  /// The character's own left and right.
  Lines left_eye{};
  Lines right_eye{};
  Lines mouth{};
};

/// From JSON; docs/faces.md has its keys.
FaceFeatures read_face_features(const std::filesystem::path& path);

struct RigidityOptions {
  /// How strongly triangles keep their shape. By default 0 where the source drives them and 1 elsewhere.
  Weights rigidity{};
  /// The length, in the target's units, over which a rigidity of 1 resists bending.
  /// By default the larger of 2% of the diagonal and 2.5 mean edges.
  std::optional<double> rigidity_scale{};
  /// How strongly matched triangles follow the source; 1 by default.
  Weights animation_weight{};
  /// Target vertices whose positions are given. They stay at rest unless positions come with the frames.
  std::vector<Index> handles{};
  /// Most global steps for a frame.
  int iterations = kAutoIterations;
  /// Relaxation passes in each local step.
  int local_iterations = 4;
  /// A frame stops once a global step moves no vertex further than this fraction of the diagonal.
  /// 0 runs exactly `iterations`.
  double tolerance = 1e-5;
  /// Momentum with restarts, which reaches the same shape in fewer iterations.
  bool accelerate = true;
  Solver solver = Solver::kAuto;
  Weld weld = Weld::kAuto;
  FaceRules face = FaceRules::kAuto;
  /// For a transfer: turns the target's limbs into the source's rest pose first, as from an A to a T. By
  /// default only arms and wings that clearly differ; if true, all paired limbs.
  std::optional<bool> match_pose{};
  /// For a transfer: keeps the target above the floor, and on it and still wherever the source is. By default
  /// that is done for frames of a body with legs, unless it has handles or the source's own vertices.
  std::optional<bool> ground{};
  /// Keeps its limbs out of its body, and makes its hands touch what the source's do; by default likewise.
  std::optional<bool> contact{};
  FaceFeatures features{};
};

/// `options.iterations`, or the number that `kAutoIterations` stands for under these options.
[[nodiscard]] int most_iterations(const RigidityOptions& options);

/// How one frame's solve went.
struct FrameReport {
  struct Iteration {
    /// The energy that the step started from, with the mesh scaled to a diagonal of 1.
    double energy = 0;
    double step = 0;
  };

  int iterations = 0;
  /// The furthest that the last global step moved a vertex, as a fraction of the diagonal.
  double step = 0;
  /// Whether the frame met the tolerance, or needed no iteration; and every CG solve met its own.
  bool converged = false;
  /// Conjugate-gradient iterations, summed over the global steps.
  int cg_iterations = 0;
  /// Whether one of those solves stalled or ran out of iterations.
  bool cg_failed = false;
  /// Filled only where the workspace records history.
  std::vector<Iteration> history{};
  Unresolved unresolved{};
};

/// How like the source's motion the target's is, in the worst of the frames that were measured.
struct MotionQuality {
  /// A few of each call's, if they are on the host and the source changes shape in them.
  std::size_t frames = 0;
  /// The share of the source's motion that arrived, leaving out its motion as a whole.
  double arrived = 1;
  /// The share of the driven area that has turned over, where the source has not.
  double flipped = 0;
  /// Whether handles or weights were given, which may hold motion back on purpose.
  bool restrained = false;
};

/// What a workspace says of one target's frames in one call.
struct SolveReport {
  std::vector<FrameReport> frames{};
  /// Says how many did not converge, and what else is doubtful.
  Notes notes{};
  MotionQuality quality{};
};

/// Where one target's solves start, which of its handles hold, and how rigid it is. See docs/research.md.
struct Continuation {
  /// Shapes to start from: none, one for all the frames, or one for each.
  ConstFrameView start{};
  /// Each frame starts from the result before it, and only the first from `start`. Frames are then solved one
  /// at a time.
  bool chained = false;
  /// Empty, or frames × handles. Where it is 0, the handle lets go, and its position is not read.
  std::span<const std::uint8_t> held{};
  /// Empty, or frames × vertices, in place of the plan's rigidity. Each frame then has a factor of its own.
  std::span<const double> rigidity{};
};

/// Asks for the gradient of the sum of `cotangent` times a target's frames.
struct GradientRequest {
  ConstFrameView cotangent{};
  /// Room for the gradient by the poses, and by the handles' positions, in each frame. Either may be empty.
  FrameView poses{};
  FrameView handles{};
  /// Whether that by the plan's weights is wanted.
  bool weights = false;
};

struct GradientReport {
  /// How each frame's solve went, and then the iterations for its gradient.
  std::vector<FrameReport> solves{};
  std::vector<FrameReport> adjoints{};
  /// With as many values as the plan was given, so none for a weight that was left to its default. If the
  /// frames had a rigidity of their own, the first is by that.
  std::vector<double> rigidity{};
  std::vector<double> animation_weight{};
  /// Says if some frame or gradient did not converge.
  Notes notes{};
};

/// Sums up how the frames of one target went, over any number of calls.
class Convergence {
 public:
  /// `name` starts the notes. `options` are those of the solve.
  Convergence(std::string name, const RigidityOptions& options);

  void add(const SolveReport& report);
  void add(std::span<const FrameReport> reports);

  [[nodiscard]] std::size_t frames() const { return frames_; }
  [[nodiscard]] int most_iterations() const { return most_iterations_; }
  [[nodiscard]] bool converged() const { return unconverged_ + cg_failures_ == 0; }
  [[nodiscard]] const MotionQuality& quality() const { return quality_; }
  /// With a tolerance of 0, a frame that is still moving gets none.
  [[nodiscard]] Notes notes() const;

 private:
  std::string name_;
  int iterations_;
  bool has_tolerance_;
  MotionQuality quality_;
  std::size_t frames_ = 0;
  std::size_t unconverged_ = 0;
  std::size_t cg_failures_ = 0;
  int most_iterations_ = 0;
  double longest_step_ = 0;
};

/// Handle vertices and where they are, linear between keyframes and still outside them.
class Handles {
 public:
  /// Holds `vertex` at `position` in `frame`. Throws `InputError` if that contradicts an earlier key.
  void add_key(Index vertex, const Vec3& position, std::size_t frame = 0);
  /// Leaves `vertex` free from `frame` until its next key.
  void let_go(Index vertex, std::size_t frame);
  /// Leaves each handle free before its first key; and after its last, if it has several.
  void free_outside_keys() { is_free_outside_ = true; }

  /// In the order of their first keys; pass these as `RigidityOptions::handles`.
  [[nodiscard]] const std::vector<Index>& vertices() const { return vertices_; }
  /// One more than the last keyframe.
  [[nodiscard]] std::size_t frame_count() const { return frame_count_; }
  /// The handles' positions in `count` frames from `first` on.
  [[nodiscard]] Animation sample(std::size_t first, std::size_t count) const;
  [[nodiscard]] Animation sample() const { return sample(0, frame_count_); }
  /// For `Continuation::held`. Empty if they all hold in these frames.
  [[nodiscard]] std::vector<std::uint8_t> held(std::size_t first, std::size_t count) const;

 private:
  std::vector<Index> vertices_;
  std::map<Index, std::map<std::size_t, Vec3>> keys_;
  std::map<Index, std::set<std::size_t>> releases_;
  bool is_free_outside_ = false;
  std::size_t frame_count_ = 0;
};

/// Reads `vertex`, `vertex x y z` or, under that header, `frame,vertex,x,y,z` lines for `mesh`. A 0 in a
/// column `hold` lets go.
Handles read_handles(const std::filesystem::path& path, const Mesh& mesh);

/// The vertex colour that holds a painted weight.
enum class WeightChannel { kRigidity, kAnimation };

/// Reads a value for each vertex of `mesh`: from a list, or from a mesh's vertex colours (red for
/// rigidity, green for animation).
Weights read_weights(const std::filesystem::path& path, const Mesh& mesh, WeightChannel channel);

}  // namespace pliant
#pragma GCC visibility pop
