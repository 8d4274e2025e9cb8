#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

// Free-form deformation by a pair of lattices (Coquillart and Jancène 1991). See docs/lattices.md.

namespace pliant::lattice {
struct Plan;
}

#pragma GCC visibility push(default)
namespace pliant {

/// Most control points along an axis, along a `Basis::kBezier` axis, and in all.
inline constexpr Index kMaxLatticeSide = 256;
inline constexpr Index kMaxBezierSide = 32;
inline constexpr std::size_t kMaxControlPoints = std::size_t{64} * 64 * 64;

enum class Basis {
  kBezier,           ///< One Bernstein polynomial over the whole axis.
  kPiecewiseBezier,  ///< Cubic pieces that share their ends: 3k + 1 points, or 3k if closed.
  kBspline,
  kLinear,
  kCatmullRom,
  kCardinal,  ///< Blender's, with a tension of 0.71.
};

/// What happens to points outside the initial lattice.
enum class Outside {
  kKeep,
  kExtend,  ///< They move with the nearest border, as in Blender. For boxes only.
  kFade,    ///< The motion dies away smoothly over `LatticeLayout::fade`.
};

/// Control points along u, v and w. In arrays of them, u varies fastest.
using LatticeSize = std::array<Index, 3>;

/// All that describes a lattice but the places of its control points.
struct LatticeLayout {
  LatticeSize size{2, 2, 2};
  std::array<Basis, 3> basis{Basis::kBspline, Basis::kBspline, Basis::kBspline};
  /// Axes whose last points join their first, as around a cylinder.
  std::array<bool, 3> closed{};
  Outside outside = Outside::kKeep;
  /// As a fraction of the lattice's extent along each axis.
  double fade = 0.25;
  /// Embeds by Newton's method even where the initial lattice is a box, for one that bends in other frames.
  bool curved = false;

  [[nodiscard]] std::size_t point_count() const { return std::size_t{size[0]} * size[1] * size[2]; }
  friend bool operator==(const LatticeLayout&, const LatticeLayout&) = default;
};

/// A deformation, independent of any mesh: an initial and a final lattice.
struct Tool {
  /// What messages call this tool: its path, if it came from a file.
  std::string name{};
  LatticeLayout layout{};
  std::vector<Vec3> rest{};
  std::vector<Vec3> deformed{};
  double strength = 1;

  /// The final lattice with this share of its motion, times `strength`.
  [[nodiscard]] std::vector<Vec3> at(double amount) const;
};

/// Reads a tool from JSON, or from PyGeM's `.prm`.
Tool read_tool(const std::filesystem::path& path);
/// Writes JSON.
void write_tool(const std::filesystem::path& path, const Tool& tool);

/// Evenly spaced control points between two corners.
std::vector<Vec3> box_lattice(const LatticeSize& size, const Vec3& low, const Vec3& high);
/// The map that takes the bounding box of `from` onto that of `to`, grown by `margin` of its size on each
/// side. A flat box is given some thickness.
Affine fit_box(std::span<const Vec3> from, std::span<const Vec3> to, double margin = 0);

/// An initial lattice, checked and indexed. Immutable, cheap to copy, and can be shared between threads.
class Lattice {
 public:
  Lattice(const LatticeLayout& layout, std::span<const Vec3> rest);
  explicit Lattice(const Tool& tool);

  [[nodiscard]] const LatticeLayout& layout() const;
  [[nodiscard]] std::span<const Vec3> rest() const;
  /// False for a box: evenly spaced points in any parallelepiped, which need no Newton inversion.
  [[nodiscard]] bool is_curved() const;
  /// The cells, by their lowest control point, that turn inside out in this final lattice. With `rest()`,
  /// those in which a point has more than one place.
  [[nodiscard]] std::vector<LatticeSize> folded_cells(std::span<const Vec3> deformed) const;

  /// The placement that stretches a box, along its own axes, to just hold these points. A curved lattice gets
  /// their bounding box, and may leave some outside.
  [[nodiscard]] Affine fit(std::span<const Vec3> points) const;

  /// Of `frames` frames of `points` points on the host. `moving` says that the points differ in each.
  [[nodiscard]] Workload workload(std::size_t points, std::size_t frames, bool moving = false) const;

  /// Equal for copies of one lattice. What it points to is private.
  [[nodiscard]] const std::shared_ptr<const lattice::Plan>& tables() const { return plan_; }

 private:
  std::shared_ptr<const lattice::Plan> plan_;
};

class Embedding;

/// Points in one lattice, over any number of frames. The points and the final lattice each have one frame for
/// all, or one for each frame of the result. Points that stay are embedded once, and a final lattice that
/// stays is compiled once.
struct Deformation {
  Lattice lattice;
  ConstFrameView points{};
  /// Frames × control points, in the same space as the initial lattice.
  std::span<const Vec3> deformed{};
  /// Points or normals that share memory with a result are copied first.
  FrameView result{};
  /// Carries both lattices into the points' space.
  Affine placement{};
  /// Empty, or for each point its share of the motion.
  std::span<const double> weights{};
  /// Both empty; or the points' normals, and room for the result's unit normals from the Jacobian.
  ConstFrameView normals{};
  FrameView result_normals{};
  /// Spares a curved lattice its Newton inversion. It must come from this lattice and placement, and from
  /// these points, which have one frame.
  const Embedding* embedding = nullptr;
};

/// Asks for the gradient of the sum of `cotangent` times a deformation's result.
struct LatticeGradient {
  ConstFrameView cotangent{};
  /// Room for the gradient by its points and by its final lattices, each of their shape. Either may be empty.
  FrameView points{};
  std::span<Vec3> deformed{};
};

/// The most in any frame. Both kinds of point stay where they are.
struct LatticeReport {
  std::size_t outside = 0;
  /// Points for which Newton's method found no place, and could not show that there is none.
  std::size_t failed = 0;
};

/// Where points lie in a lattice. Immutable, cheap to copy, and can be shared between threads.
class Embedding {
 public:
  /// Whether it was made for this lattice and placement, and for this many points.
  [[nodiscard]] bool fits(const Lattice& lattice, const Affine& placement, std::size_t point_count) const;
  /// For each point, its (u, v, w) in control-point spacings; far below 0 where a curved lattice has none.
  [[nodiscard]] std::span<const Vec3> parameters() const { return *parameters_; }

 private:
  friend class LatticeWorkspace;
  Embedding(Lattice lattice, const Affine& placement, std::vector<Vec3> parameters);

  Lattice lattice_;
  Affine placement_;
  std::shared_ptr<const std::vector<Vec3>> parameters_;
};

/// A backend's scratch memory, kept between batches. One thread uses it at a time.
class LatticeWorkspace {
 public:
  explicit LatticeWorkspace(const Execution& execution = {});
  LatticeWorkspace(LatticeWorkspace&&) noexcept;
  LatticeWorkspace& operator=(LatticeWorkspace&&) noexcept;
  ~LatticeWorkspace();

  /// With the backend in use. `Backend::kAuto` starts on the CPU, as a workspace cannot know that its work
  /// would repay a GPU's start-up, and changes to CUDA at the first points on a device.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  /// How many frames of this many points to pass at a time within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames(std::size_t point_count) const;

  /// Runs deformations of any sizes and lattices as one batch. Each gets the result that it would get alone.
  /// A verifier counts the frames of the longest.
  std::vector<LatticeReport> apply(std::span<const Deformation> deformations,
                                   const ApplyOptions& options = {});
  /// The deformation's results and normals are not used.
  void gradient(const Deformation& deformation, const LatticeGradient& gradient, CudaStream stream = nullptr);
  /// Puts one frame of points, on the host or the device, into the lattice.
  Embedding embed(const Lattice& lattice, ConstFrameView points, const Affine& placement = {});

  /// The mesh in the deformation's one final lattice, as triangles that lie within `error` of the deformed
  /// surface. The deformation's points, normals and results are not used.
  Mesh subdivide(const Mesh& mesh, const Deformation& deformation, double error);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The points as the tool leaves them; with more than one frame, on their way there from rest.
Animation deform(std::span<const Vec3> points, const Tool& tool, std::size_t frames = 1,
                 const Execution& execution = {});

}  // namespace pliant
#pragma GCC visibility pop
