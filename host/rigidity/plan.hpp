#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "linear/system.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/error.hpp"
#include "pliant/rigidity.hpp"
#include "rigidity/motion_quality.hpp"
#include "rigidity/painting.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// A pass that the kernels make over each solved frame. The solver does not know what it does.
struct Stage {
  /// For messages.
  std::string name;
  /// Puts the pass's own tables among the target's.
  std::function<void(kernels::TargetTables&)> install{};
  /// Its arithmetic for each vertex, as far as that counts in the choice of a backend.
  double operations = 0;
  /// Whether it moves the loose pieces, which otherwise follow the surface nearest to them.
  bool places_loose_pieces = false;
  /// Of the diagonal: so much of each frame's motion is taken to have arrived.
  double slight_motion = 0;
  /// Differentiates it for one frame, on the host; without this, the plan has no gradient. The cotangent
  /// comes as that of its result and leaves as that of the solved frame, and the gradient by the pose is
  /// added to.
  std::function<void(const kernels::TargetTables&, std::span<const Vec3> pose, std::span<const Vec3> solved,
                     std::span<Vec3> cotangent, std::span<Vec3> by_pose)>
      pull{};
  /// The shift that poses need in order to be where it expects them, going by the first.
  std::function<Vec3(ConstFrameView poses)> placing{};
};

/// Everything about a transfer that does not depend on the poses.
struct Plan {
  std::string source_name;
  std::string target_name;
  kernels::SourceTables source;
  kernels::TargetTables target;
  SystemSolver solver;

  /// Without the painted weights, which are in the tables.
  RigidityOptions options;

  /// For each handle row of the tables, which of the options' handles drives it.
  std::vector<Index> handle_sources;
  /// Pairs of handles that a seam joins, and that therefore have to move alike.
  std::vector<std::pair<Index, Index>> joined_handles;
  Notes notes;
  MotionGauge gauge;
  std::optional<Stage> stage;
  /// Empty if the plan has a gradient.
  std::string why_no_gradient;
  /// Whether the frames depend on the source's poses.
  bool is_driven = false;
  /// A volume's greatest rigidity over its least; 1 for a surface.
  double contrast = 1;
  Painting painting;

  /// Moves each of the first rows of u to its place, in all that has been compiled but the system.
  void renumber(std::span<const Index> place);
};

/// A plan that can still be added to. As it is constructed it holds the paper's problem. A layer above may
/// then add constraints to the model, and a stage after the solve.
class PlanBuilder {
 public:
  /// The map has to suit the meshes.
  PlanBuilder(const Mesh& source, const Mesh& target, const Correspondence& map,
              const RigidityOptions& options, SourceRole role, const SeamHints& seams);

  /// Links may be added freely. Whoever changes its weights has to `refuse_gradient`.
  [[nodiscard]] Model& model() { return *model_; }
  /// A plan has one at most.
  void set_stage(Stage stage);
  /// The first reason that is given becomes the error.
  void refuse_gradient(std::string reason);
  /// The note is put after the target's name.
  void note(const Note& note);
  /// These name their subjects already.
  void add_notes(const Notes& notes);

  /// Compiles the model into tables, and factors their matrix.
  [[nodiscard]] std::shared_ptr<const Plan> build() &&;

 private:
  void compile();

  RigidityOptions options_;
  std::shared_ptr<Plan> plan_;
  std::unique_ptr<Model> model_;
};

}  // namespace pliant::rigidity
