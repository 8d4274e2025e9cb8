#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "checks/bench.hpp"
#include "cli/context.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/creature.hpp"
#include "pliant/lattice.hpp"
#include "pliant/preview.hpp"
#include "pliant/rigidity.hpp"
#include "pliant/states.hpp"

// Each command's arguments, as parsed, and the function that carries it out.

namespace pliant::cli {

using Strings = std::vector<std::string>;

/// About what a plan with a factor takes for each vertex.
inline constexpr std::size_t kPlanBytes = 2000;

/// The lists have one entry for all targets, or one for each.
struct RigidityArguments {
  Strings rigidity;
  Strings animation_weight;
  Strings handles;
  RigidityOptions options;
};

/// How animation is read and written.
struct FrameArguments {
  std::string clip;
  bool blendshapes = false;
};

/// The frame rate and blendshape names that go from `input` to the file `output`.
WriteOptions write_options(const AnimationReader& input, const FrameArguments& arguments,
                           const std::string& output, Context& context);

struct TransferArguments {
  std::string source;
  Strings poses;
  Strings targets;
  Strings markers;
  Strings maps;
  Strings outputs;
  CorrespondOptions correspond;
  RigidityArguments rigidity;
  FrameArguments frames;
};
void run_transfer(const TransferArguments& arguments, Context& context);
/// Uses `source`, `correspond`, and one each of `targets`, `markers` and `outputs`.
void run_correspond(const TransferArguments& arguments, Context& context);

struct ArapArguments {
  std::string mesh;
  std::string output;
  RigidityArguments rigidity;
};
void run_arap(const ArapArguments& arguments, Context& context);

/// A per-mesh option's value for one mesh; empty if it was not given. `noun` is what the meshes are called.
std::string value_for(const Strings& values, std::string_view flag, std::size_t index, std::size_t count,
                      std::string_view noun);
/// An output for each mesh, with "{noun}" in a name replaced by that mesh's.
Strings names_for(const Strings& outputs, const Strings& meshes, std::string_view noun);

/// Writes meshes whose faces differ from frame to frame, with their notes, progress and a summary.
void write_changing_faces(const std::string& path, std::size_t frames,
                          const std::function<Mesh(std::size_t)>& mesh_at, Backend backend, Context& context);

struct LatticeArguments {
  Strings meshes;
  Strings tools;
  Strings weights;
  Strings outputs;
  Strings normals;
  Strings poses;
  FrameArguments poses_format;
  std::optional<std::size_t> frames;
  std::optional<double> strength;
  std::optional<Outside> outside;
  std::optional<double> subdivide;
  bool fit = false;

  /// Whether all the meshes go into one output.
  [[nodiscard]] bool joined() const {
    return outputs.size() == 1 && outputs[0].find("{mesh}") == std::string::npos;
  }
  /// The files that `outputs` or `normals` stand for.
  [[nodiscard]] Strings names_of(const Strings& given) const {
    return joined() || given.empty() ? given : names_for(given, meshes, "mesh");
  }
};
void run_lattice(const LatticeArguments& arguments, Context& context);

struct ToolArguments {
  std::string input;
  std::string output;
  std::vector<Index> size;
  std::optional<Basis> basis;
  std::optional<Outside> outside;
  double margin = 0;
};
void run_tool(const ToolArguments& arguments, Context& context);

struct AnimateArguments {
  std::string scene;
  std::string output;
  std::optional<std::size_t> frames;
  std::optional<double> time;
  std::optional<double> subdivide;
};
void run_animate(const AnimateArguments& arguments, Context& context);

/// The meshes are pairs. The lists of files have an entry for each pair, or none.
struct MorphArguments {
  Strings meshes;
  Strings outputs;
  Strings markers;
  Strings matchings;
  Strings saved_matchings;
  std::size_t frames = 25;
  bool surface = false;
  std::optional<int> power;
};
void run_morph(const MorphArguments& arguments, Context& context);

struct CreatureArguments {
  std::string drawing;
  std::optional<std::size_t> index;
  std::string kit = "reef";
  std::string output;
  std::string construction;
  std::size_t frames = 1;
  LakeOptions lake{.count = 1};
  std::vector<double> target;
  std::string path;
  bool loop = false;
  std::string graph;
  std::string script;
};
/// The kit with this name, if there is one.
std::optional<BuiltInKit> built_in_kit(const std::string& name);
void run_creature(const CreatureArguments& arguments, Context& context);

/// For `route` and `play`.
struct StateArguments {
  std::string graph;
  Strings states;
  std::string output;
  Strings inputs;
  bool check = false;
  std::string script;
  std::string start;
  std::optional<std::uint32_t> seed;
};
void run_route(const StateArguments& arguments, Context& context);
void run_play(const StateArguments& arguments, Context& context);

/// For `convert`, `info` and `preview`.
struct FileArguments {
  Strings inputs;
  std::string mesh;
  std::string output;
  FrameArguments frames;
  std::optional<std::size_t> frame;
  bool rest = false;
  bool json = false;
  std::size_t tiles = 12;
  PreviewOptions preview;
};
void run_convert(const FileArguments& arguments, Context& context);
void run_info(const FileArguments& arguments, Context& context);
void run_preview(const FileArguments& arguments, Context& context);

struct ExampleArguments {
  std::string folder;
  std::string name = "quadrupeds";
};
void run_example(const ExampleArguments& arguments, Context& context);

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

struct BatchArguments {
  std::string jobs;
  Shard shard;
  std::string state;
  std::size_t cache = std::size_t{4} << 30U;
  bool force = false;
  /// Whether it asks for what only the Python package has.
  bool clustered = false;
};

std::string devices_json();
void mention_missing_backends(Context& context);
void run_devices(bool json, Context& context);

struct SelftestArguments {
  bool brief = false;
};
void run_selftest(const SelftestArguments& arguments, Context& context);

struct BenchArguments {
  bool json = false;
  Strings jobs;
  std::string mesh;
  bool suite = false;
  bool brief = false;
  bool skip_reference = false;
  checks::BenchSettings settings;
};
void run_bench(const BenchArguments& arguments, Context& context);

}  // namespace pliant::cli
