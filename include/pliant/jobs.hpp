#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/creature.hpp"
#include "pliant/io.hpp"
#include "pliant/lattice.hpp"
#include "pliant/morph.hpp"
#include "pliant/preview.hpp"
#include "pliant/rigging.hpp"
#include "pliant/rigidity.hpp"

// Each command as a plain value, from files to files. A `Session` runs one, and `run_batch` many. A member
// has the name of the command's option, and docs/options.md says what each does.

#pragma GCC visibility push(default)
namespace pliant {

/// The names of files or clips. One name alone stands for a list of one.
class Names : public std::vector<std::string> {
 public:
  Names() = default;
  Names(std::initializer_list<std::string> names) : vector(names) {}
  // NOLINTBEGIN(*-explicit-*)
  Names(std::vector<std::string> names) : vector(std::move(names)) {}
  Names(std::string name) : vector{std::move(name)} {}
  Names(const char* name) : vector{name} {}
  Names(const std::filesystem::path& name) : vector{name.string()} {}
  // NOLINTEND(*-explicit-*)
};

/// What every job takes.
struct JobOptions {
  Backend backend = Backend::kAuto;
  unsigned threads = 0;
  std::size_t memory = 0;
  /// By default 0; in a batch, any.
  std::optional<int> device{};
  TriangularSolve triangular_solve = TriangularSolve::kBatched;
  /// How many of the job's frames are computed again on the reference backend.
  std::size_t verify = 0;
  std::optional<double> fps{};
  std::size_t start_frame = 0;
  std::optional<UpAxis> up_axis{};
  std::optional<double> meters_per_unit{};
  /// Where to write a report in JSON.
  std::string report{};
  CompactOptions compact{};

  [[nodiscard]] Execution execution() const {
    return {backend, threads, memory, device.value_or(0), triangular_solve};
  }
};

/// Which pose of a skinned source is its rest pose.
enum class RestPose {
  kAuto,    ///< The one that fits the first target.
  kBind,    ///< The one that its skin was bound in.
  kStored,  ///< The one that its joints are stored in.
};

enum class TransferMethod {
  kAuto,     ///< Joints if the source has some and the target can take them, and no option is about surfaces.
  kJoints,   ///< The source's joints drive the target's.
  kSurface,  ///< The source's triangles drive the target's.
};

/// Poses one or more targets as a source is posed. The lists that go with the targets have one entry for all,
/// or one for each.
struct TransferJob {
  static constexpr std::string_view kCommand = "transfer";

  /// By default the first of `poses`.
  std::string source{};
  Names target{};
  Names poses{};
  /// One for each target, or one with "{target}" in it.
  Names output{};
  Names markers{};
  Names map{};
  /// Files, or numbers as text. Each takes the place of its namesake in `solve`.
  Names rigidity{};
  Names animation_weight{};
  Names handles{};
  CorrespondOptions correspond{};
  /// A file. It takes the place of its namesake in `correspond`.
  std::string source_mask{};
  RigidityOptions solve{};
  Names clip{};
  bool blendshapes = false;
  JobOptions common{};
  /// Points on each mesh, in place of `markers`.
  Names source_markers{};
  Names target_markers{};
  std::optional<QuarterTurn> turn_poses{};
  RestPose rest_pose = RestPose::kAuto;
  /// By default, only if the handles twist so far that frames which are solved on their own would jump.
  std::optional<bool> warm_start{};
  bool free_handles = false;
  TransferMethod method = TransferMethod::kAuto;
  /// Files.
  Names joint_map{};
  Names save_joint_map{};
  Names keep_joints{};
  Names rigid_parts{};
  /// Files. Each takes the place of its namesake in `solve`.
  Names features{};
  /// Where pairings and new rigs are kept from one run to the next.
  std::string cache_folder{};
  /// Files, for the targets that get a new skeleton.
  Names rig_corrections{};
};

/// Puts a skeleton into a bare mesh, and paints its weights.
struct RigJob {
  static constexpr std::string_view kCommand = "rig";

  std::string mesh{};
  std::string output{};
  /// By default a built-in skeleton.
  std::string like{};
  RigOptions rig{};
  JobOptions common{};
  /// A file. It takes the place of `rig.corrections`.
  std::string rig_corrections{};
};

/// Pairs two meshes' triangles, and saves the map.
struct CorrespondJob {
  static constexpr std::string_view kCommand = "correspond";

  std::string source{};
  std::string target{};
  std::string output{};
  std::string markers{};
  CorrespondOptions correspond{};
  /// A file. It takes the place of its namesake in `correspond`.
  std::string source_mask{};
  JobOptions common{};
  /// Points on each mesh, in place of `markers`.
  std::string source_markers{};
  std::string target_markers{};
  RestPose rest_pose = RestPose::kAuto;
};

/// Finds markers between two meshes, and saves them for editing.
struct MarkersJob {
  static constexpr std::string_view kCommand = "markers";

  std::string source{};
  std::string target{};
  std::string output{};
  /// A few that guide the search: as pairs, or as points on each mesh.
  std::string markers{};
  std::string source_markers{};
  std::string target_markers{};
  RestPose rest_pose = RestPose::kAuto;
  JobOptions common{};
};

/// Deforms a mesh by handles, as rigidly as possible.
struct ArapJob {
  static constexpr std::string_view kCommand = "arap";

  std::string mesh{};
  std::string handles{};
  std::string output{};
  /// A file, or a number as text. It takes the place of its namesake in `solve`.
  std::string rigidity{};
  RigidityOptions solve{};
  JobOptions common{};
  /// By default, only if the handles twist so far that frames which are solved on their own would jump.
  std::optional<bool> warm_start{};
  bool free_handles = false;
  /// For a `mesh` of tetrahedra: another mesh that rides in it, and is written in place of its boundary.
  std::string surface{};
};

/// Deforms meshes or point clouds with a pair of lattices. The lists that go with the meshes have one entry
/// for all, or one for each.
struct DeformJob {
  static constexpr std::string_view kCommand = "lattice";

  Names mesh{};
  Names tool{};
  /// One that joins all the meshes, one for each, or one with "{mesh}" in it.
  Names output{};
  std::optional<std::size_t> frames{};
  std::optional<double> strength{};
  Names weights{};
  std::optional<Outside> outside{};
  bool fit = false;
  Names poses{};
  Names clip{};
  std::optional<double> subdivide{};
  Names normals{};
  JobOptions common{};
  std::optional<QuarterTurn> turn_poses{};
};

/// Writes a lattice tool: a box around a mesh, or a `.prm` as JSON.
struct ToolJob {
  static constexpr std::string_view kCommand = "tool";

  std::string input{};
  std::string output{};
  std::optional<LatticeSize> size{};
  std::optional<Basis> basis{};
  std::optional<Outside> outside{};
  double margin = 0;
  JobOptions common{};
};

/// Plays a scene.
struct SceneJob {
  static constexpr std::string_view kCommand = "animate";

  std::string scene{};
  std::string output{};
  std::optional<std::size_t> frames{};
  std::optional<double> time{};
  std::optional<double> subdivide{};
  JobOptions common{};
};

enum class MorphMethod { kFacets, kSurface };

/// Turns one mesh into another. `meshes` are pairs, and the other lists have an entry for each pair, or none.
struct MorphJob {
  static constexpr std::string_view kCommand = "morph";

  Names meshes{};
  Names output{};
  std::size_t frames = 25;
  MorphMethod method = MorphMethod::kFacets;
  std::optional<int> power{};
  Names matching{};
  Names use_matching{};
  Names markers{};
  JobOptions common{};
  /// Points on A and on B, in place of `markers`.
  Names source_markers{};
  Names target_markers{};
  MorphOptions staging{};
};

/// Makes a creature, or a lake of them, from a drawing.
struct CreatureJob {
  static constexpr std::string_view kCommand = "creature";

  std::string drawing{};
  std::string output{};
  std::optional<std::size_t> index{};
  /// "reef", "dragon" or a file.
  std::string kit = "reef";
  std::size_t frames = 1;
  LakeOptions lake{.count = 1};
  std::optional<Vec3> target{};
  std::string path{};
  bool loop = false;
  std::string graph{};
  std::string script{};
  std::string construction{};
  JobOptions common{};
};

/// Prints the states on the way through some goals, or checks a graph.
struct RouteJob {
  static constexpr std::string_view kCommand = "route";

  std::string graph{};
  std::vector<std::string> states{};
  bool check = false;
  std::vector<std::string> accepts{};
  std::string dot{};
  JobOptions common{};
};

/// Bakes a graph's clips, following a script or a list of words.
struct PlayJob {
  static constexpr std::string_view kCommand = "play";

  std::string graph{};
  std::string output{};
  std::vector<std::string> words{};
  std::string script{};
  std::string start{};
  std::optional<std::uint32_t> seed{};
  JobOptions common{};
  /// With a count, the agents travel.
  std::optional<std::size_t> count{};
};

/// Writes a mesh or animation in another format.
struct ConvertJob {
  static constexpr std::string_view kCommand = "convert";

  Names input{};
  std::string output{};
  std::string mesh{};
  Names clip{};
  bool blendshapes = false;
  std::optional<std::size_t> frame{};
  bool rest = false;
  JobOptions common{};
  std::optional<QuarterTurn> turn_poses{};
  /// Tables, each of which becomes a clip.
  Names weights{};
};

/// Prints what a file holds, and what in it would trouble a solve.
struct InfoJob {
  static constexpr std::string_view kCommand = "info";

  Names input{};
  std::string mesh{};
  Names clip{};
  bool blendshapes = false;
  bool json = false;
  JobOptions common{};
  std::optional<QuarterTurn> turn_poses{};
};

/// Draws a contact sheet, a film, or a map.
struct PreviewJob {
  static constexpr std::string_view kCommand = "preview";

  Names input{};
  std::string output{};
  std::string mesh{};
  Names clip{};
  bool blendshapes = false;
  std::size_t frames = 12;
  /// Its labels are made from the frames.
  PreviewOptions view{};
  JobOptions common{};
  /// With these meshes at rest, `input` is a map between them.
  std::string source{};
  std::string target{};
  std::optional<QuarterTurn> turn_poses{};
  /// `frames`, for a film.
  std::size_t film_frames = kMaxFilmFrames;
  /// Whether frames have labels; by default in a sheet, and not in a film.
  std::optional<bool> numbers{};
  /// Files of what to draw with the mesh.
  std::string tool{};
  std::string handles{};
  /// Further files to draw beside the input. Each list after it is empty, or has an entry for each.
  Names beside{};
  Names beside_mesh{};
  Names beside_clip{};
  /// A part's name, a vertex's number or "x,y,z": one for all that is drawn, or one for each.
  Names aim{};
};

using Job = std::variant<TransferJob, CorrespondJob, ArapJob, DeformJob, ToolJob, SceneJob, MorphJob,
                         CreatureJob, RouteJob, PlayJob, ConvertJob, InfoJob, PreviewJob, MarkersJob, RigJob>;

}  // namespace pliant
#pragma GCC visibility pop
