#include "jobs/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "jobs/names.hpp"
#include "lattice/names.hpp"
#include "mesh/quarter_turn.hpp"
#include "pliant/skin.hpp"
#include "pliant/states.hpp"

namespace pliant::jobs {
namespace {

constexpr Range kFrames{1, kMaxFrames};
constexpr Range kSeeds{0, ~std::uint32_t{0}};

template <class T>
std::string bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

bool is_no_number(const std::string& word) { return !io::parse_number(word); }

template <class Text>
void add_weights(Table& t, std::string name, Text& member, std::string help, std::string fallback) {
  t.input(std::move(name), member, std::move(help))
      .file_if(is_no_number)
      .called("VALUE|FILE")
      .by_default(std::move(fallback));
}

template <class PairingJob>
void add_meshes(Table& t, PairingJob& job) {
  if constexpr (std::is_same_v<PairingJob, TransferJob>) {
    t.input("source", job.source, "The source at rest").by_default("the first of the poses");
  } else {
    t.input("source", job.source, "The source mesh at rest").required();
  }
  t.input("target", job.target, "The target at rest").required();
  t.input("markers", job.markers, "Pairs of source and target vertices; a few guide the search for more")
      .by_default("found");
  t.input("source-markers", job.source_markers,
          "Points on the source: MeshLab's .pp, Wrap's JSON, or x y z lines")
      .needs({"target-markers"})
      .excludes({"markers"});
  t.input("target-markers", job.target_markers, "The same places on the target, paired by name or in order")
      .needs({"source-markers"});
  t.choice("rest-pose", job.rest_pose,
           {{"auto", RestPose::kAuto}, {"bind", RestPose::kBind}, {"stored", RestPose::kStored}},
           "Which pose of a skinned source is at rest; auto takes the one that fits the target");
}

template <class PairingJob>
void add_pairing(Table& t, PairingJob& job) {
  CorrespondOptions& options = job.correspond;
  add_meshes(t, job);
  t.choice("find-markers", options.find_markers,
           {{"auto", MarkerSearch::kAuto}, {"on", MarkerSearch::kOn}, {"off", MarkerSearch::kOff}},
           "Whether markers are found; auto does so where too few are given");
  t.text("source-parts", options.source_parts, "Only these objects, groups or materials of the source drive")
      .called("NAME");
  t.text("target-parts", options.target_parts, "Only these of the target are paired, and the rest goes along")
      .called("NAME");
  t.input("source-mask", job.source_mask,
          "Only where this is above 0.5 does the source drive: a list, or green vertex colour");
  t.unlisted("painted-source-mask", [&options] { return bytes_of<double>(options.source_mask); });
  t.number("max-distance", options.max_distance, "How far apart paired triangles may be, over the diagonal");
  t.choice("align", options.alignment,
           {{"auto", Alignment::kAuto}, {"free", Alignment::kFree}, {"axes", Alignment::kAxes}},
           "How the target is turned: by any angle, or by quarter turns");
}

Option& add_turn(Table& t, std::optional<QuarterTurn>& turn) {
  return t
      .choice("turn-poses", turn, Choices<QuarterTurn>(kQuarterTurns.begin(), kQuarterTurns.end()),
              "Turn the frames that are read about an axis; x270 takes z up to y up")
      .by_default("a cache with the other axis up is stood upright")
      .after_plan();
}

Option& add_clip(Table& t, Names& clip) {
  return t.text("clip", clip, "The clips to read, by name or number, or all; A+B plays two together")
      .each()
      .by_default("the first")
      .after_plan();
}

void add_reading(Table& t, Names& clip, bool& blendshapes) {
  add_clip(t, clip);
  t.flag("blendshapes", blendshapes, "Frames are named blendshapes, in FBX, glTF and USD files").after_plan();
}

template <class FileJob>
void add_input(Table& t, FileJob& job) {
  t.input("input", job.input, "A mesh, an animation, or a sequence of them")
      .positional()
      .required()
      .after_plan();
  t.input("mesh", job.mesh, "Take the faces from this mesh, as a point cache has none");
  add_reading(t, job.clip, job.blendshapes);
  add_turn(t, job.turn_poses);
}

void add_subdivide(Table& t, std::optional<double>& error) {
  t.number("subdivide", error, "Split faces in each frame until they are within this of the true surface",
           {0})
      .called("LENGTH")
      .after_plan();
}

template <class SolvingJob>
void add_continuation(Table& t, SolvingJob& job) {
  t.flag("free-handles", job.free_handles,
         "A handle is free before its first key, and after its last if it has several")
      .needs({"handles"})
      .after_plan();
  t.flag("warm-start", job.warm_start,
         "Start each frame from the one before, so that a twist can pass half a turn; --no-warm-start never "
         "does")
      .by_default("if the handles twist that far")
      .after_plan();
}

// Each declares a job's rows, and returns its purpose.

std::string_view rows(Table& t, TransferJob& job) {
  add_pairing(t, job);
  t.input("poses", job.poses, "The source's poses: clips, meshes, animations, or a name.%04d.obj")
      .required()
      .after_plan();
  t.input("map", job.map, "What pliant correspond wrote")
      .excludes({"markers", "source-markers", "find-markers", "max-distance", "align", "source-parts",
                 "target-parts", "source-mask"});
  t.output("output", job.output,
           "One for each target, or one name with {target} in it; {shape} gives a file a shape")
      .required()
      .standing_for([&job] { return with_shapes(names_for(job.output, job.target, "target"), job.poses); });
  add_reading(t, job.clip, job.blendshapes);
  add_turn(t, job.turn_poses);
  t.output("cache-folder", job.cache_folder, "Keep pairings and new rigs here, so that later runs skip them")
      .called("FOLDER")
      .standing_for([] { return Strings{}; })
      .only_speed();
  t.start_group("Joints");
  t.choice("method", job.method,
           {{"auto", TransferMethod::kAuto},
            {"joints", TransferMethod::kJoints},
            {"surface", TransferMethod::kSurface}},
           "What drives the target; auto takes joints for a rig or a bare person, if the source has some")
      .after_plan();
  t.input("joint-map", job.joint_map, "Pairs of joints, in place of those that are found").after_plan();
  t.output("save-joint-map", job.save_joint_map, "Also write the pairs, as JSON to edit")
      .standing_for([&job] {
        return job.save_joint_map.empty() ? Strings{} : names_for(job.save_joint_map, job.target, "target");
      });
  t.text("keep-joints", job.keep_joints, "Joints of the target that get no keys; * stands for any letters")
      .after_plan();
  t.input("rig-corrections", job.rig_corrections,
          "For a bare target: moved joints, and hard and soft pieces, as JSON")
      .after_plan();
  t.start_group("Rigidity");
  add_weights(t, "rigidity", job.rigidity, "How much triangles keep their shape", "0 if matched, else 1");
  t.text("rigid-parts", job.rigid_parts, "These objects, groups or materials of a bare target do not bend")
      .called("NAME");
  add_weights(t, "animation-weight", job.animation_weight, "How much triangles follow the source", "1");
  t.input("features", job.features, "A face's eyes, teeth, lashes, lids and lips, as JSON")
      .by_default("found");
  // The plan depends on which vertices these are, which `solve` is given, and not on where they go.
  t.input("handles", job.handles, "Vertices whose positions are given").after_plan();
  add_continuation(t, job);
  declare(t, job.solve);
  return "Pose one or more targets as a source is posed";
}

std::string_view rows(Table& t, RigJob& job) {
  t.input("mesh", job.mesh, "The character").positional().required();
  t.output("output", job.output, "The same with a skeleton and a skin").required();
  t.input("like", job.like, "A rigged character or a skeleton, whose joints it gets")
      .by_default("a built-in person or quadruped");
  t.text("parts", job.rig.parts, "Only these objects, groups or materials are the character").called("NAME");
  t.text("rigid-parts", job.rig.rigid_parts, "These do not bend, like the parts that are found to be hard")
      .called("NAME");
  t.text("soft-parts", job.rig.soft_parts, "These bend, even if they are found to be hard").called("NAME");
  t.input("rig-corrections", job.rig_corrections, "Moved joints, and hard and soft pieces, as JSON");
  return "Put a skeleton into a bare mesh, and paint its weights";
}

std::string_view rows(Table& t, CorrespondJob& job) {
  add_pairing(t, job);
  t.output("output", job.output, "The map").required();
  return "Pair two meshes' triangles, and save the map";
}

std::string_view rows(Table& t, MarkersJob& job) {
  add_meshes(t, job);
  t.output("output", job.output, "The markers, as .txt, .csv or .yml").required();
  return "Find markers between two meshes, and save them for editing";
}

std::string_view rows(Table& t, ArapJob& job) {
  t.input("mesh", job.mesh, "The mesh at rest: a surface, or tetrahedra in a .msh or .mesh")
      .positional()
      .required();
  t.output("output", job.output, "The result").required();
  t.input("surface", job.surface,
          "A mesh that rides in the tetrahedra, and is written in place of their boundary");
  t.start_group("Rigidity");
  add_weights(t, "rigidity", job.rigidity, "How much triangles keep their shape", "1");
  t.input("handles", job.handles, "Vertices whose positions are given").required().after_plan();
  add_continuation(t, job);
  declare_sourceless(t, job.solve);
  return "Deform a mesh by handles, as rigidly as possible";
}

std::string_view rows(Table& t, DeformJob& job) {
  t.input("mesh", job.mesh, "The meshes at rest").positional().required().after_plan();
  t.input("tool", job.tool, "A .json or PyGeM's .prm; once for all meshes, or once for each")
      .required()
      .each();
  t.output("output", job.output, "One that joins all meshes, one for each, or a name with {mesh} in it")
      .required()
      .each()
      .standing_for([&job] { return outputs_of(job, job.output); });
  t.number("frames", job.frames, "Frames from rest to the final lattice", kFrames)
      .by_default("only the end")
      .after_plan();
  t.number("strength", job.strength, "The share of the motion", {-1e6, 1e6}).by_default("the tool's");
  t.input("weights", job.weights, "Each vertex's share: a list, or a mesh's red vertex colour")
      .each()
      .after_plan();
  t.choice("outside", job.outside, lattice::outside_names(), "What points outside do")
      .by_default("as the tool says");
  t.flag("fit", job.fit, "Stretch the tool onto each mesh's bounding box").after_plan();
  t.input("poses", job.poses, "Deform this animation of the mesh").excludes({"frames"}).after_plan();
  add_clip(t, job.clip).needs({"poses"});
  add_turn(t, job.turn_poses).needs({"poses"});
  add_subdivide(t, job.subdivide);
  t.output("normals", job.normals, "Also write normals from the Jacobian, as .npy")
      .each()
      .excludes({"subdivide"})
      .standing_for([&job] { return outputs_of(job, job.normals); });
  return "Deform meshes or point clouds with a pair of lattices";
}

std::string_view rows(Table& t, ToolJob& job) {
  t.input("input", job.input, "The mesh or .prm").positional().required().after_plan();
  t.output("output", job.output, "The .json").required();
  t.three("size", job.size, "Control points along x, y and z", {0, kNoIndex}).by_default("4 4 4");
  t.choice("basis", job.basis, lattice::basis_names(), "For all axes").by_default("bspline");
  t.choice("outside", job.outside, lattice::outside_names(), "What points outside do").by_default("keep");
  t.number("margin", job.margin, "Room on each side, over the mesh's size", {-0.49, 100});
  return "Write a lattice tool: a box around a mesh, or a .prm as JSON";
}

std::string_view rows(Table& t, SceneJob& job) {
  t.input("scene", job.scene, "The scene").positional().required();
  t.output("output", job.output, "The result").required();
  t.number("frames", job.frames, "This many frames, evenly over the duration", kFrames).after_plan();
  t.number("time", job.time, "One frame, at this second", {-1e9, 1e9}).excludes({"frames"}).after_plan();
  add_subdivide(t, job.subdivide);
  return "Play a scene of meshes, lattices and keyframes";
}

std::string_view rows(Table& t, MorphJob& job) {
  t.input("meshes", job.meshes, "A and B; further pairs run in the same batch").positional().required();
  t.output("output", job.output, "The result; once for each pair").required().each();
  t.number("frames", job.frames, "Frames from A to B, both included", kFrames).after_plan();
  t.choice("method", job.method, {{"facets", MorphMethod::kFacets}, {"surface", MorphMethod::kSurface}},
           "Loose facets, or one skin with A's faces");
  t.number("power", job.power, "Match facets by summed distances, or by their squares", {1, 2})
      .by_default("1");
  t.output("matching", job.matching, "Also write the facets' matching, as .npy").each();
  t.input("use-matching", job.use_matching, "Read it instead of searching").each().excludes({"power"});
  t.input("markers", job.markers, "Pairs of A's and B's vertices, for a surface morph between unlike meshes")
      .by_default("found")
      .each();
  t.input("source-markers", job.source_markers, "Points on A: MeshLab's .pp, Wrap's JSON, or x y z lines")
      .each()
      .needs({"target-markers"})
      .excludes({"markers"});
  t.input("target-markers", job.target_markers, "The same places on B, paired by name or in order")
      .each()
      .needs({"source-markers"});
  t.flag("match-size", job.staging.match_size, "Give B the size and the centre of A");
  t.flag("ease", job.staging.ease, "Start and end slowly");
  t.number("stagger", job.staging.stagger, "The share of the time over which facets set off, in a wave",
           {0, kMostStagger});
  t.flag("blend-colors", job.staging.blend_colors, "Go from A's colours to B's, in an OBJ or PLY sequence");
  return "Turn one mesh into another";
}

std::string_view rows(Table& t, CreatureJob& job) {
  LakeOptions& lake = job.lake;
  t.input("drawing", job.drawing, "An SVG, a Quick, Draw! .ndjson, or points in .csv or .json")
      .positional()
      .required()
      .after_plan();
  t.output("output", job.output, "The result").required();
  t.number("index", job.index, "The drawing of an .ndjson", {0, 1e12}).by_default("0; for a lake, all");
  t.input("kit", job.kit, "The parts").called("reef|dragon|FILE").file_if([](const std::string& word) {
    return !built_in_kit(word);
  });
  t.number("frames", job.frames, "Frames of swimming; one alone is at rest", kFrames);
  t.number("count", lake.count, "Creatures; more than one make a lake", {1, kMaxCreatures});
  t.number("seed", lake.seed, "Picks the lake", kSeeds);
  t.choice("head", lake.creature.head,
           {{"left", {-1, 0, 0}}, {"right", {1, 0, 0}}, {"up", {0, 1, 0}}, {"down", {0, -1, 0}}},
           "Where the head is")
      .by_default("the wider end");
  t.number("thickness", lake.creature.thickness, "Depth over width", {0.01, 10});
  t.number("size", lake.swimmer.size, "A creature's longest side", {1e-5, 1e8});
  t.number("speed", lake.swimmer.speed, "In sizes a second", {0, 15});
  t.number("blend", lake.swimmer.blend, "How firmly the body keeps its shape; 1 is rigid", {0, 1});
  t.number("part-motion", lake.swimmer.part_motion, "How much of the parts' own animation shows", {0, 10});
  t.flag("avoid", lake.avoid, "Creatures keep out of each other's way");
  t.flag("vary-colors", lake.vary_colors, "Each shape in a lake gets a hue of its own");
  t.three("target", job.target, "Swim to this point, and stop");
  t.input("path", job.path, "Swim along these points").excludes({"target"});
  t.flag("loop", job.loop, "Go round the path for ever").needs({"path"});
  t.input("graph", job.graph, "A state graph whose states set the speed")
      .needs({"script"})
      .excludes({"speed"});
  t.input("script", job.script, "The goals or inputs for the graph").needs({"graph"});
  t.output("construction", job.construction, "Also draw the outline, triangles, ribs and spine, as .png");
  t.unlisted("placing", [&lake] {
    const Vec3 head = lake.creature.head.value_or(Vec3{});
    const auto [x, y, z] = lake.swimmer.position;
    return bytes_of<double>(std::array{head.x, head.y, head.z, x, y, z, lake.swimmer.turn, lake.swimmer.phase,
                                       lake.creature.hue});
  });
  return "Make a creature, or a lake of them, from a drawing";
}

std::string_view rows(Table& t, RouteJob& job) {
  t.input("graph", job.graph, "The state graph").positional().required();
  t.text("states", job.states, "The start, and then each goal").positional().called("STATE");
  t.flag("check", job.check, "List unreachable states and dead ends");
  t.text("accepts", job.accepts, "Say whether these inputs can end in an accepting state").called("INPUT");
  t.output("dot", job.dot, "Write the graph for Graphviz");
  return "Print the states on the way through some goals, or check a graph";
}

std::string_view rows(Table& t, PlayJob& job) {
  t.input("graph", job.graph, "The state graph").positional().required();
  t.text("words", job.words, "States to go to and play once, in turn").positional().called("STATE");
  t.input("script", job.script, "Timed goals and inputs").excludes({"words"});
  t.text("start", job.start, "The first state").called("STATE").by_default("the graph's initial one");
  t.number("seed", job.seed, "Pick at random among an input's next states", kSeeds);
  t.number("count", job.count, "A crowd of this many agents, who travel with their clips", {1, kMaxAgents})
      .by_default("one, on the spot");
  t.output("output", job.output, "The result").required();
  return "Bake a graph's clips, following a script or a list of words";
}

std::string_view rows(Table& t, ConvertJob& job) {
  add_input(t, job);
  t.output("output", job.output, "The result; {shape} in its name gives a file for each shape")
      .required()
      .standing_for(
          [&job] { return with_shapes({job.output}, job.frame || job.rest ? Strings() : job.input); });
  t.number("frame", job.frame, "Write only this frame, counted from 0", {0, kMaxFrames});
  t.flag("rest", job.rest, "Write only the mesh at rest").excludes({"frame"});
  t.input("weights", job.weights, "Tables with a column for each blendshape, each of which becomes a clip")
      .excludes({"rest", "frame", "blendshapes"});
  return "Write a mesh or animation in another format";
}

std::string_view rows(Table& t, InfoJob& job) {
  add_input(t, job);
  t.flag("json", job.json, "Print JSON");
  return "Say what a file holds, and what in it would trouble a solve";
}

std::string_view rows(Table& t, PreviewJob& job) {
  add_input(t, job);
  t.input("source", job.source, "The input is a map, and this its source at rest")
      .needs({"target"})
      .excludes({"mesh", "clip", "blendshapes", "frames", "beside", "aim"});
  t.input("target", job.target, "The map's target at rest").needs({"source"});
  t.output("output", job.output, "A sheet as .png; or a film as .gif, .mp4 or name.%04d.png").required();
  t.input("beside", job.beside, "Draw these files beside the input, frame for frame");
  t.input("beside-mesh", job.beside_mesh, "For each of those, the mesh that has its faces").needs({"beside"});
  t.text("beside-clip", job.beside_clip, "For each of those, the clip to read")
      .called("NAME")
      .needs({"beside"})
      .by_default("the first");
  t.number("frames", job.frames, "Most frames in a sheet, evenly spaced", {1, kMaxPreviewFrames});
  t.number("film-frames", job.film_frames, "Most frames in a film, which keeps its length",
           {1, kMaxFilmFrames});
  t.number("size", job.view.tile_size, "A tile's longer side in pixels", {16, 2048});
  t.number("columns", job.view.columns, "Tiles in a row", {0, kMaxPreviewFrames})
      .by_default("0, for a sheet somewhat wider than high");
  t.number("azimuth", job.view.azimuth, "Degrees around, from the front");
  t.number("elevation", job.view.elevation, "Degrees above the horizon");
  t.choice("up", job.view.z_up, {{"y", false}, {"z", true}}, "The axis that points up");
  const Choices<bool> on_or_off{{"on", true}, {"off", false}};
  t.number("zoom", job.view.zoom, "How near the camera is; at 1 every frame just fits", {0.01, 1000});
  t.text("aim", job.aim,
         "Centre on an object, group or material, a vertex, or x,y,z; one, or one for each file")
      .called("WHAT");
  t.choice("follow", job.view.follow, on_or_off, "Whether the camera goes with the subject")
      .by_default("on if it travels far, or with --aim");
  t.choice("floor", job.view.floor, on_or_off, "A floor with shadows").by_default("on in a film");
  t.choice("numbers", job.numbers, on_or_off, "Frames' numbers or names").by_default("on in a sheet");
  t.input("tool", job.tool, "Draw this lattice, on its way as pliant lattice moves it");
  t.input("handles", job.handles, "Mark the vertices of this handles file");
  return "Draw a contact sheet, a film, or a map as matching colours";
}

/// Shard N of N is shard 0, so that arrays may count from either.
Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::int64_t index = io::parse_integer(text.substr(0, slash)).value_or(-1);
  const std::int64_t count =
      slash == std::string::npos ? 0 : io::parse_integer(text.substr(slash + 1)).value_or(0);
  if (count < 1 || index < 0 || index > count) {
    fail("--shard {}: give I/N, with I from 0 to N - 1, or from 1 to N", io::excerpt(text));
  }
  return {static_cast<std::size_t>(index % count), static_cast<std::size_t>(count)};
}

template <std::size_t... kKinds>
std::vector<Job> one_of_each(std::index_sequence<kKinds...> /*kinds*/) {
  return {Job(std::in_place_index<kKinds>)...};
}

}  // namespace

namespace {

/// Empty if there are none.
std::string key_of(const FaceFeatures& features) {
  const auto& [eyes, upper, lower, tongue, lashes, brows, worn, left, right, mouth] = features;
  std::string key;
  for (const FaceFeatures::Pieces* const pieces : {&eyes, &upper, &lower, &tongue, &lashes, &brows, &worn}) {
    key += fmt::format("{};{};", fmt::join(pieces->parts, "\n"), fmt::join(pieces->vertices, " "));
  }
  for (const FaceFeatures::Lines* const lines : {&left, &right, &mouth}) {
    key += fmt::format("{};{};", fmt::join(lines->upper, " "), fmt::join(lines->lower, " "));
  }
  return key.find_first_not_of(';') == std::string::npos ? "" : key;
}

}  // namespace

void declare_sourceless(Table& t, RigidityOptions& options) {
  t.number("rigidity-scale", options.rigidity_scale, "The length over which a rigidity of 1 resists bending")
      .called("LENGTH")
      .by_default("the larger of 2% of the diagonal and 2.5 mean edges");
  t.number_or(kAutoIterations, "iterations", options.iterations, "Most global steps for a frame",
              {1, kMaxIterations})
      .by_default("50, or 500 with handles and a tolerance");
  t.number("local-iterations", options.local_iterations, "Relaxation passes in a local step",
           {0, kMaxLocalIterations});
  t.number("tolerance", options.tolerance, "Stop at a step this small, over the diagonal; 0 never stops",
           {0});
  t.choice("solver", options.solver,
           {{"auto", Solver::kAuto}, {"cholesky", Solver::kCholesky}, {"cg", Solver::kCg}},
           "How the global step is solved");
  t.choice("acceleration", options.accelerate, {{"momentum", true}, {"none", false}},
           "How iterations are sped up");
  t.choice("weld", options.weld, {{"auto", Weld::kAuto}, {"all", Weld::kAll}, {"none", Weld::kNone}},
           "Which seams are joined for the solve; auto leaves lips and lids apart");
  t.choice("face", options.face,
           {{"auto", FaceRules::kAuto}, {"on", FaceRules::kOn}, {"off", FaceRules::kOff}},
           "Whether the mesh is a face, whose lips and lids may part; a transfer then has rules for skin and "
           "teeth");
  t.unlisted("painted-rigidity", [&options] { return bytes_of(options.rigidity.values()); });
  t.unlisted("painted-animation-weight", [&options] { return bytes_of(options.animation_weight.values()); });
  t.unlisted("given-features", [&options] { return key_of(options.features); });
  t.unlisted("handle-vertices", [&options] { return bytes_of<Index>(options.handles); });
}

void declare(Table& t, RigidityOptions& options) {
  declare_sourceless(t, options);
  t.flag("match-pose", options.match_pose,
         "Turn the target's limbs into the source's rest pose first; --no-match-pose never does")
      .by_default("those that differ by pose");
  t.flag("ground", options.ground,
         "Keep the target above the floor, and planted where the source is; --no-ground never does")
      .by_default("for a body with legs");
  t.flag("contact", options.contact,
         "Keep its limbs out of its body, and its hands on what the source's touch; --no-contact never does")
      .by_default("for a body with legs");
}

void declare(Table& t, CompactOptions& options) {
  const auto read_bones = [&options](const std::string& word) {
    const bool own = io::lower_case(word) == "target";
    const bool none = io::lower_case(word) == "none";
    const std::int64_t count = own || none ? 0 : io::parse_integer(word).value_or(0);
    if (!own && !none && (count < 1 || std::cmp_greater(count, kMaxBones))) {
      fail("--bones {}: give a number from 1 to {}, target or none", io::excerpt(word), kMaxBones);
    }
    options.own_skeleton = own;
    options.no_bones = none;
    options.bones = static_cast<std::size_t>(count);
  };
  const auto write_bones = [&options] {
    return options.own_skeleton ? "target"
           : options.no_bones   ? "none"
           : options.bones > 0  ? std::to_string(options.bones)
                                : std::string();
  };
  t.special(
      "bones", "N|target|none",
      "Fit this many bones and a skin; pose the mesh's own skeleton; or write a morph target for each frame",
      write_bones, read_bones);
  t.number("max-error", options.max_error,
           "Keep the fewest morph targets that hold every vertex within this share of the diagonal",
           {1e-6, 1})
      .called("SHARE");
  t.flag("compress", options.compress, "Quantise and pack for the web; Blender and Godot refuse such files");
}

void declare(Table& t, JobOptions& options) {
  t.start_group("Output for engines");
  declare(t, options.compact);
  t.start_group("Everywhere");
  t.choice("backend", options.backend,
           {{"auto", Backend::kAuto},
            {"cuda", Backend::kCuda},
            {"cpu", Backend::kCpu},
            {"reference", Backend::kReference}},
           "Where to run; auto takes CUDA where it works and would be faster");
  t.number("threads", options.threads, "Most host threads", {0, 65536}).by_default("all cores").only_speed();
  t.size("memory", options.memory, "Memory for frames in flight, such as 512M").only_speed();
  t.number("device", options.device, "The CUDA device", {0, 1023})
      .by_default("0; in a batch, all")
      .only_speed();
  t.choice("triangular-solve", options.triangular_solve,
           {{"batched", TriangularSolve::kBatched}, {"cusparse", TriangularSolve::kCusparse}},
           "On CUDA: Pliant's sparse kernels, or cuSPARSE's");
  t.number("verify", options.verify,
           "Compute N frames again on the reference backend, and fail if they differ", {0, kMaxFrames})
      .implying(std::to_string(kDefaultVerifiedFrames))
      .by_default(fmt::format("none; {} if N is left out", kDefaultVerifiedFrames));
  t.number("fps", options.fps, "The rate to sample clips at, and to state in outputs", {1e-3, 1e6})
      .by_default("the input's, else 24");
  t.number("start-frame", options.start_frame, "The number of a written sequence's first file",
           {0, kMaxFrames});
  t.choice("up-axis", options.up_axis, {{"y", UpAxis::kY}, {"z", UpAxis::kZ}},
           "The mesh's up axis: a GLB is turned to y up, and USD states it")
      .by_default("the mesh's, else y");
  t.number("meters-per-unit", options.meters_per_unit,
           "The mesh's unit: a GLB is scaled to metres, and USD states it", {1e-12, 1e18})
      .by_default("the mesh's, else 1");
  t.output("report", options.report, "Write a JSON report");
}

void declare(Table& t, BatchOptions& options) {
  t.special(
       "shard", "I/N", "Run only share I of N",
       [&options] { return fmt::format("{}/{}", options.shard.index, options.shard.count); },
       [&options](const std::string& word) { options.shard = parse_shard(word); })
      .by_default("");
  t.flag("force", options.force, "Skip nothing");
  t.output("state", options.state, "Where finished jobs are recorded")
      .called("FOLDER")
      .by_default("JOBS.state");
  t.size("cache", options.cache, "Memory for the meshes and plans that jobs share").by_default("4G");
}

void declare(Table& table, Job& job) {
  std::visit([&](auto& kind) { rows(table, kind); }, job);
}

const std::vector<Job>& blank_jobs() {
  static const std::vector<Job> jobs = one_of_each(std::make_index_sequence<std::variant_size_v<Job>>());
  return jobs;
}

std::string_view command_of(const Job& job) {
  return std::visit([](const auto& kind) { return kind.kCommand; }, job);
}

std::string_view purpose_of(const Job& job) {
  Table unused;
  return std::visit([&](auto kind) { return rows(unused, kind); }, job);
}

JobOptions& common_of(Job& job) {
  return std::visit([](auto& kind) -> JobOptions& { return kind.common; }, job);
}

const JobOptions& common_of(const Job& job) {
  return std::visit([](const auto& kind) -> const JobOptions& { return kind.common; }, job);
}

JobTable::JobTable(Job its_job) : job(std::move(its_job)) {
  declare(table, job);
  declare(table, common_of(job));
}

std::string plan_key(const Job& job) {
  Job copy = job;
  Table table;
  declare(table, copy);
  return std::string(command_of(job)) + ' ' + plan_key(table);
}

}  // namespace pliant::jobs
