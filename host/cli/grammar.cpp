// The command line's grammar.

#include "cli/grammar.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include <ostream>

#include "cli/option_types.hpp"
#include "io/sequence.hpp"
#include "lattice/names.hpp"

namespace pliant::cli {
class Parser::Grammar {
 public:
  Grammar(std::optional<std::filesystem::path> folder, CommonArguments defaults)
      : folder_(std::move(folder)), defaults_(std::move(defaults)) {
    app_.set_version_flag("--version", "pliant " PLIANT_VERSION);
    app_.require_subcommand(0, 1);
    add_common(app_);
    add_rigidity_commands();
    add_lattice_commands();
    add_morph_command();
    add_creature_command();
    add_state_commands();
    add_batch_command();
    add_file_commands();
    add_machine_commands();
  }

  std::optional<Invocation> parse(Strings arguments, const Console& console) {
    app_.clear();
    common_ = defaults_;
    batch_ = {};
    found_ = {};
    for (const auto& [name, command] : commands_) command.reset();
    try {
      std::reverse(arguments.begin(), arguments.end());
      app_.parse(arguments);
    } catch (const CLI::Success& help) {
      app_.exit(help, console.out, console.err);
      return {};
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      fail("{}; see pliant {}--help", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }
    if (app_.get_subcommands().empty()) {
      console.err << app_.help();
      return found_;
    }
    found_.name = app_.get_subcommands()[0]->get_name();
    found_.common = common_;
    found_.common.execution.device = common_.device.value_or(0);
    if (found_.name == "batch") {
      found_.batch = batch_;
      return found_;
    }
    found_.action = commands_.at(found_.name).bind();
    found_.kinship = found_.name + ' ' + kinship(found_.name);
    expand_outputs();
    return found_;
  }

 private:
  struct Command {
    std::function<void()> reset;
    /// The command, with a copy of the arguments that were just parsed.
    std::function<std::function<void(Context&)>()> bind;
  };

  template <class Arguments, class Run>
  CLI::App& add_command(const std::string& name, const std::string& help, Run run, Arguments& arguments) {
    commands_[name] = {
        [&arguments] { arguments = {}; },
        [run, &arguments] { return std::function<void(Context&)>(std::bind_front(run, arguments)); }};
    CLI::App& command = *app_.add_subcommand(name, help);
    add_common(command);
    return command;
  }

  /// Starts each of an option's paths at the folder, and lists it. `is_path` picks them from other values.
  CLI::Option* track(CLI::Option* option, Strings Invocation::* list,
                     bool (*is_path)(const std::string&) = nullptr) {
    return option->transform([this, list, is_path](std::string word) {
      if (word.empty() || (is_path != nullptr && !is_path(word))) return word;
      return (found_.*list).emplace_back(folder_ ? io::path_from(*folder_, word).string() : word);
    });
  }
  template <class T>
  CLI::Option* add_file(CLI::App& app, const std::string& flag, T& value, const std::string& help) {
    return track(app.add_option(flag, value, help)->type_name("FILE"), &Invocation::inputs);
  }
  template <class T>
  CLI::Option* add_output(CLI::App& app, const std::string& flag, T& value, const std::string& help) {
    return track(app.add_option(flag, value, help)->type_name("FILE"), &Invocation::outputs);
  }
  /// These take one file each time they are given, so that the command's meshes may follow.
  CLI::Option* add_each(CLI::App& app, const std::string& flag, Strings& values, const std::string& help) {
    return add_file(app, flag, values, help)->allow_extra_args(false);
  }
  CLI::Option* add_each_output(CLI::App& app, const std::string& flag, Strings& values,
                               const std::string& help) {
    return add_output(app, flag, values, help)->allow_extra_args(false);
  }

  [[nodiscard]] std::string kinship(const std::string& name) const {
    if (name == "transfer") return transfer_.source + json_strings(transfer_.targets);
    if (name == "lattice") return json_strings(lattice_.tools);
    if (name == "morph") return json_strings(morph_.meshes);
    return name == "arap" ? arap_.mesh : "";
  }

  /// Where one name may stand for an output for each mesh, lists them all.
  void expand_outputs() {
    Strings& outputs = found_.outputs;
    if (found_.name == "transfer") {
      outputs = names_for(transfer_.outputs, transfer_.targets, "target");
    } else if (found_.name == "lattice") {
      outputs = lattice_.names_of(lattice_.outputs);
      for (const std::string& name : lattice_.names_of(lattice_.normals)) outputs.push_back(name);
    } else {
      return;
    }
    if (!common_.report.empty()) outputs.push_back(common_.report);
  }

  void add_common(CLI::App& app) {
    const std::string group = "Everywhere";
    Execution& execution = common_.execution;
    add_choice(app, "--backend", execution.backend,
               {{"auto", Backend::kAuto},
                {"cuda", Backend::kCuda},
                {"cpu", Backend::kCpu},
                {"reference", Backend::kReference}},
               "Where to run; auto takes CUDA where it works", group);
    add_number<unsigned>(app, "--threads", execution.threads, "Most host threads (all cores)", 0, 65536)
        ->group(group);
    add_size(app, "--memory", execution.memory, "Memory for frames in flight, such as 512M")->group(group);
    add_number<int>(app, "--device", common_.device, "CUDA device (0; in a batch, all)", 0, 1023)
        ->group(group);
    add_choice(app, "--triangular-solve", execution.triangular_solve,
               {{"batched", TriangularSolve::kBatched}, {"cusparse", TriangularSolve::kCusparse}},
               "On CUDA: Pliant's sparse kernels, or cuSPARSE's", group);
    add_number<double>(app, "--fps", common_.fps,
                       "The rate to sample glTF at, and to state in outputs (the input's, else 24)", 1e-3,
                       1e6)
        ->group(group);
    add_number<std::size_t>(app, "--start-frame", common_.start_frame,
                            "The number of a written sequence's first file (0)", 0, kMaxFrames)
        ->group(group);
    add_choice<std::optional<UpAxis>, UpAxis>(app, "--up-axis", common_.up_axis,
                                              {{"y", UpAxis::kY}, {"z", UpAxis::kZ}},
                                              "What USD outputs state (the mesh's, else y)", group);
    add_number<double>(app, "--meters-per-unit", common_.meters_per_unit,
                       "What USD outputs state (the mesh's, else 1)", 1e-12, 1e18)
        ->group(group);
    add_output(app, "--report", common_.report, "Write a JSON report")->group(group);
    app.add_flag("-q,--quiet", common_.quiet, "Print only errors")->group(group);
  }

  void add_rigidity(CLI::App& app, RigidityArguments& arguments, bool has_source) {
    const std::string group = "Rigidity";
    RigidityOptions& options = arguments.options;
    const auto add_list = [&](const std::string& flag, Strings& values, const std::string& type,
                              const std::string& help) {
      const auto is_path = [](const std::string& word) { return !io::parse_number(word); };
      return track(app.add_option(flag, values, help), &Invocation::inputs,
                   type == "FILE" ? nullptr : +is_path)
          ->type_name(type)
          ->group(group)
          ->allow_extra_args(has_source);
    };
    add_list("--rigidity", arguments.rigidity, "VALUE|FILE",
             has_source ? "How much triangles keep their shape (0 if matched, else 1)"
                        : "How much triangles keep their shape (1)");
    add_number<double>(app, "--rigidity-scale", options.rigidity_scale,
                       "The length over which a rigidity of 1 resists bending")
        ->type_name("LENGTH")
        ->group(group);
    add_list("--animation-weight", arguments.animation_weight, "VALUE|FILE",
             "How much triangles follow the source (1)")
        ->group(has_source ? group : "");
    add_list("--handles", arguments.handles, "FILE", "Vertices whose positions are given")
        ->required(!has_source);
    add_number<int>(app, "--iterations", options.iterations, "Most global steps (50)", 1, kMaxIterations)
        ->group(group);
    add_number<int>(app, "--local-iterations", options.local_iterations,
                    "Relaxation passes in a local step (4)", 0, kMaxLocalIterations)
        ->group(group);
    add_number<double>(app, "--tolerance", options.tolerance,
                       "Stop at a step this small, over the diagonal (1e-5); 0 never stops", 0)
        ->group(group);
    add_choice(app, "--solver", options.solver,
               {{"auto", Solver::kAuto}, {"cholesky", Solver::kCholesky}, {"cg", Solver::kCg}},
               "How the global step is solved", group);
    add_choice(app, "--acceleration", options.accelerate, {{"momentum", true}, {"none", false}},
               "How iterations are sped up", group);
    add_choice(app, "--weld", options.weld,
               {{"auto", Weld::kAuto}, {"all", Weld::kAll}, {"none", Weld::kNone}},
               "Which seams are joined for the solve; auto leaves slits open", group);
  }

  static void add_frames(CLI::App& app, FrameArguments& arguments) {
    app.add_option("--clip", arguments.clip, "The glTF clip to read, by name or number (the first)")
        ->type_name("NAME");
    app.add_flag("--blendshapes", arguments.blendshapes,
                 "Frames are named blendshapes, in glTF input and output");
  }

  void add_meshes(CLI::App& app) {
    add_file(app, "--source", transfer_.source, "The source mesh at rest")->required();
    add_file(app, "--target", transfer_.targets, "The target mesh at rest")->required();
    add_file(app, "--markers", transfer_.markers,
             "Pairs of source and target vertices; not needed for equal face lists");
    add_number<double>(app, "--max-distance", transfer_.correspond.max_distance,
                       "How far apart paired triangles may be, over the diagonal (0.05)");
    add_choice(app, "--align", transfer_.correspond.alignment,
               {{"auto", Alignment::kAuto}, {"free", Alignment::kFree}, {"axes", Alignment::kAxes}},
               "How the target is turned: by any angle, or by quarter turns");
  }

  void add_rigidity_commands() {
    CLI::App& transfer =
        add_command("transfer", "Pose one or more targets as a source is posed", run_transfer, transfer_);
    add_meshes(transfer);
    add_file(transfer, "--poses", transfer_.poses,
             "The source's poses: meshes, animations, or a name.%04d.obj")
        ->required();
    add_file(transfer, "--map", transfer_.maps, "What pliant correspond wrote")
        ->excludes("--markers")
        ->excludes("--max-distance")
        ->excludes("--align");
    add_output(transfer, "-o,--output", transfer_.outputs,
               "One for each target, or one name with {target} in it")
        ->required();
    add_frames(transfer, transfer_.frames);
    add_rigidity(transfer, transfer_.rigidity, true);

    CLI::App& correspond =
        add_command("correspond", "Pair two meshes' triangles, and save the map", run_correspond, transfer_);
    add_meshes(correspond);
    add_output(correspond, "-o,--output", transfer_.outputs, "The map")->required();

    CLI::App& arap = add_command("arap", "Deform a mesh by handles, as rigidly as possible", run_arap, arap_);
    add_file(arap, "mesh", arap_.mesh, "The mesh at rest")->required();
    add_output(arap, "-o,--output", arap_.output, "The result")->required();
    add_rigidity(arap, arap_.rigidity, false);
  }

  static void add_subdivide(CLI::App& app, std::optional<double>& error) {
    add_number<double>(app, "--subdivide", error,
                       "Split faces in each frame until they are within this of the true surface", 0)
        ->type_name("LENGTH");
  }

  void add_lattice_commands() {
    CLI::App& lattice = add_command("lattice", "Deform meshes or point clouds with a pair of lattices",
                                    run_lattice, lattice_);
    add_file(lattice, "mesh", lattice_.meshes, "The meshes at rest")->required();
    add_each(lattice, "--tool", lattice_.tools,
             "A .json or PyGeM's .prm; once for all meshes, or once for each")
        ->required();
    add_each_output(lattice, "-o,--output", lattice_.outputs,
                    "One that joins all meshes, one for each, or a name with {mesh} in it")
        ->required();
    add_number<std::size_t>(lattice, "--frames", lattice_.frames,
                            "Frames from rest to the final lattice (only the end)", 1, kMaxFrames);
    add_number<double>(lattice, "--strength", lattice_.strength, "The share of the motion (the tool's)", -1e6,
                       1e6);
    add_each(lattice, "--weights", lattice_.weights,
             "Each vertex's share: a list, or a mesh's red vertex colour");
    add_choice(lattice, "--outside", lattice_.outside, lattice::outside_names(),
               "What points outside do (as the tool says)");
    lattice.add_flag("--fit", lattice_.fit, "Stretch the tool onto each mesh's bounding box");
    add_file(lattice, "--poses", lattice_.poses, "Deform this animation of the mesh")->excludes("--frames");
    lattice.add_option("--clip", lattice_.poses_format.clip, "The glTF clip of the poses")
        ->type_name("NAME")
        ->needs("--poses");
    add_subdivide(lattice, lattice_.subdivide);
    add_each_output(lattice, "--normals", lattice_.normals, "Also write normals from the Jacobian, as .npy")
        ->excludes("--subdivide");

    CLI::App& tool =
        add_command("tool", "Write a lattice tool: a box around a mesh, or a .prm as JSON", run_tool, tool_);
    add_file(tool, "input", tool_.input, "The mesh or .prm")->required();
    add_output(tool, "-o,--output", tool_.output, "The .json")->required();
    tool.add_option("--size", tool_.size, "Control points along x, y and z (4 4 4)")
        ->expected(3)
        ->type_name("N");
    add_choice(tool, "--basis", tool_.basis, lattice::basis_names(), "For all axes (bspline)");
    add_choice(tool, "--outside", tool_.outside, lattice::outside_names(), "What points outside do (keep)");
    add_number<double>(tool, "--margin", tool_.margin, "Room on each side, over the mesh's size (0)", -0.49,
                       100);

    CLI::App& animate =
        add_command("animate", "Play a scene of meshes, lattices and keyframes", run_animate, animate_);
    add_file(animate, "scene", animate_.scene, "The scene")->required();
    add_output(animate, "-o,--output", animate_.output, "The result")->required();
    add_number<std::size_t>(animate, "--frames", animate_.frames,
                            "This many frames, evenly over the duration", 1, kMaxFrames);
    add_number<double>(animate, "--time", animate_.time, "One frame, at this second", -1e9, 1e9)
        ->excludes("--frames");
    add_subdivide(animate, animate_.subdivide);
  }

  void add_morph_command() {
    CLI::App& morph = add_command("morph", "Turn one mesh into another", run_morph, morph_);
    add_file(morph, "meshes", morph_.meshes, "A and B; further pairs run in the same batch")->required();
    add_each_output(morph, "-o,--output", morph_.outputs, "The result; once for each pair")->required();
    add_number<std::size_t>(morph, "--frames", morph_.frames, "Frames from A to B, both included (25)", 1,
                            kMaxFrames);
    add_choice(morph, "--method", morph_.surface, {{"facets", false}, {"surface", true}},
               "Loose facets, or one skin with A's faces");
    add_number<int>(morph, "--power", morph_.power,
                    "Match facets by summed distances, or by their squares (1)", 1, 2);
    add_each_output(morph, "--matching", morph_.matchings, "Also write the facets' matching, as .npy");
    add_each(morph, "--use-matching", morph_.saved_matchings, "Read it instead of searching")
        ->excludes("--power");
    add_each(morph, "--markers", morph_.markers,
             "Pairs of A's and B's vertices, for a surface morph between unlike meshes");
  }

  void add_creature_command() {
    CLI::App& app = add_command("creature", "Make a creature, or a lake of them, from a drawing",
                                run_creature, creature_);
    LakeOptions& lake = creature_.lake;
    add_file(app, "drawing", creature_.drawing, "An SVG, a Quick, Draw! .ndjson, or points in .csv or .json")
        ->required();
    add_output(app, "-o,--output", creature_.output, "The result")->required();
    add_number<std::size_t>(app, "--index", creature_.index, "The drawing of an .ndjson (0; for a lake, all)",
                            0, 1e12);
    track(app.add_option("--kit", creature_.kit, "The parts (reef)"), &Invocation::inputs,
          [](const std::string& word) { return !built_in_kit(word); })
        ->type_name("reef|dragon|FILE");
    add_number<std::size_t>(app, "--frames", creature_.frames, "Frames of swimming (1, at rest)", 1,
                            kMaxFrames);
    add_number<std::size_t>(app, "--count", lake.count, "Creatures; more than one make a lake (1)", 1,
                            kMaxCreatures);
    add_number<std::uint32_t>(app, "--seed", lake.seed, "Picks the lake (0)", 0, ~std::uint32_t{0});
    add_choice<std::optional<Vec3>, Vec3>(
        app, "--head", lake.creature.head,
        {{"left", {-1, 0, 0}}, {"right", {1, 0, 0}}, {"up", {0, 1, 0}}, {"down", {0, -1, 0}}},
        "Where the head is (the wider end)");
    add_number<double>(app, "--thickness", lake.creature.thickness, "Depth over width (0.6)", 0.01, 10);
    add_number<double>(app, "--size", lake.swimmer.size, "A creature's longest side (1)", 1e-5, 1e8);
    add_number<double>(app, "--speed", lake.swimmer.speed, "In sizes a second (0.6)", 0, 15);
    add_number<double>(app, "--blend", lake.swimmer.blend, "The paper's b: 1 is rigid (0.05)", 0, 1);
    add_number<double>(app, "--part-motion", lake.swimmer.part_motion,
                       "How much of the parts' own animation shows (1)", 0, 10);
    app.add_option("--target", creature_.target, "Swim to this point, and stop")->expected(3)->type_name("X");
    add_file(app, "--path", creature_.path, "Swim along these points")->excludes("--target");
    app.add_flag("--loop", creature_.loop, "Go round the path for ever")->needs("--path");
    CLI::Option* const script =
        add_file(app, "--script", creature_.script, "The goals or inputs for --graph");
    script->needs(add_file(app, "--graph", creature_.graph, "A state graph whose states set the speed")
                      ->needs(script)
                      ->excludes("--speed"));
    add_output(app, "--construction", creature_.construction,
               "Also draw the outline, triangles, ribs and spine, as .png");
  }

  void add_state_commands() {
    CLI::App& route = add_command("route", "Print the states on the way through some goals, or check a graph",
                                  run_route, states_);
    add_file(route, "graph", states_.graph, "The state graph")->required();
    route.add_option("states", states_.states, "The start, and then each goal")->type_name("STATE");
    route.add_flag("--check", states_.check, "List unreachable states and dead ends");
    route.add_option("--accepts", states_.inputs, "Say whether these inputs can end in an accepting state")
        ->type_name("INPUT");
    add_output(route, "--dot", states_.output, "Write the graph for Graphviz");

    CLI::App& play =
        add_command("play", "Bake a graph's clips, following a script or a list of words", run_play, states_);
    add_file(play, "graph", states_.graph, "The state graph")->required();
    play.add_option("words", states_.states, "States to go to and play once, in turn")->type_name("STATE");
    add_file(play, "--script", states_.script, "Timed goals and inputs")->excludes("words");
    play.add_option("--start", states_.start, "The first state (the graph's initial one)")
        ->type_name("STATE");
    add_number<std::uint32_t>(play, "--seed", states_.seed, "Pick at random among an input's next states", 0,
                              ~std::uint32_t{0});
    add_output(play, "-o,--output", states_.output, "The result")->required();
  }

  void add_batch_command() {
    CLI::App& batch =
        *app_.add_subcommand("batch", "Run a file of jobs, and skip those that are already done");
    add_common(batch);
    add_file(batch, "jobs", batch_.jobs,
             R"(A job a line: {"id": "a", "args": ["convert", "a.obj", "-o", "a.glb"]})")
        ->required();
    batch
        .add_option_function<std::string>(
            "--shard", [this](const std::string& text) { batch_.shard = parse_shard(text); },
            "Run only share I of N")
        ->type_name("I/N");
    batch.add_flag("--force", batch_.force, "Skip nothing");
    add_output(batch, "--state", batch_.state, "Where finished jobs are recorded (JOBS.state)")
        ->type_name("FOLDER");
    add_size(batch, "--cache", batch_.cache, "Memory for the meshes and plans that jobs share (4G)");
    const auto cluster = [this](const std::string&) { batch_.clustered = true; };
    const std::string group = "With the Python package's dask extra";
    batch
        .add_flag("--dask", batch_.clustered,
                  "Run on a cluster; by default a local one, with a worker for each GPU")
        ->group(group);
    batch
        .add_option_function<std::string>("--scheduler", cluster,
                                          "That of a running cluster, or its scheduler file")
        ->type_name("ADDRESS")
        ->group(group);
    batch.add_option_function<std::string>("--workers", cluster, "In the local cluster")
        ->type_name("N")
        ->group(group);
  }

  CLI::App& add_file_command(const std::string& name, const std::string& help,
                             void (*action)(const FileArguments&, Context&)) {
    CLI::App& command = add_command(name, help, action, files_);
    add_file(command, "input", files_.inputs, "A mesh, an animation, or a sequence of them")->required();
    add_file(command, "--mesh", files_.mesh, "Take the faces from this mesh, as a point cache has none");
    add_frames(command, files_.frames);
    return command;
  }

  void add_file_commands() {
    CLI::App& convert =
        add_file_command("convert", "Write a mesh or animation in another format", run_convert);
    add_output(convert, "-o,--output", files_.output, "The result")->required();
    add_number<std::size_t>(convert, "--frame", files_.frame, "Write only this frame, counted from 0", 0,
                            kMaxFrames);
    convert.add_flag("--rest", files_.rest, "Write only the mesh at rest")->excludes("--frame");

    add_file_command("info", "Say what a file holds, and what in it would trouble a solve", run_info)
        .add_flag("--json", files_.json, "Print JSON");

    CLI::App& preview = add_file_command("preview", "Draw a shaded contact sheet", run_preview);
    add_output(preview, "-o,--output", files_.output, "The PNG")->required();
    add_number<std::size_t>(preview, "--frames", files_.tiles, "Most frames to show, evenly spaced (12)", 1,
                            kMaxPreviewFrames);
    add_number<int>(preview, "--size", files_.preview.tile_size, "A tile's longer side in pixels (360)", 16,
                    2048);
    add_number<int>(preview, "--columns", files_.preview.columns, "Tiles in a row", 1, kMaxPreviewFrames);
    add_number<double>(preview, "--azimuth", files_.preview.azimuth, "Degrees around, from the front (35)");
    add_number<double>(preview, "--elevation", files_.preview.elevation, "Degrees above the horizon (15)");
    add_choice(preview, "--up", files_.preview.z_up, {{"y", false}, {"z", true}}, "The axis that points up");

    CLI::App& example = add_command(
        "example", "Write generated characters, motion and markers to try things on", run_example, example_);
    add_choice(example, "name", example_.name,
               {{"quadrupeds", "quadrupeds"}, {"heads", "heads"}, {"creatures", "creatures"}}, "Which set");
    example.add_option("-o,--output", example_.folder, "The folder")->type_name("FOLDER")->required();
  }

  void add_machine_commands() {
    add_command("devices", "List the backends on this machine", run_devices, files_.json)
        .add_flag("--json", files_.json, "Print JSON");
    add_command("selftest", "Hold every kernel on every backend to the reference", run_selftest, selftest_)
        .add_flag("--short", selftest_.brief, "Smaller inputs and no cuSPARSE, for a run under a sanitizer");

    CLI::App& bench = add_command("bench", "Time each job on each backend", run_bench, bench_);
    bench.add_flag("--json", bench_.json, "Print JSON");
    bench.add_option("--job", bench_.jobs, "Time only these jobs")->type_name("NAME");
    add_number<std::size_t>(bench, "--vertices", bench_.settings.vertices,
                            "The generated mesh's size (27000)", 100, kMaxVertices);
    add_file(bench, "--mesh", bench_.mesh, "Use this mesh instead")->excludes("--vertices");
    add_number<std::size_t>(bench, "--frames", bench_.settings.frames,
                            "Frames in a batch (what fills the backend)", 1, kMaxFrames);
    add_number<int>(bench, "--iterations", bench_.settings.iterations, "Global steps (10)", 2,
                    kMaxIterations);
    add_number<int>(bench, "--local-iterations", bench_.settings.local_iterations, "Relaxation passes (4)", 0,
                    kMaxLocalIterations);
    add_number<std::size_t>(bench, "--creatures", bench_.settings.creatures, "In the lake (2000)", 1,
                            kMaxCreatures);
    add_number<std::size_t>(bench, "--states", bench_.settings.states, "In the graph (2000)", 2, kMaxStates);
    add_number<std::size_t>(bench, "--agents", bench_.settings.agents, "In the crowd (1000000)", 1,
                            kMaxAgents);
    add_number<int>(bench, "--repeats", bench_.settings.repeats,
                    "Timed runs, of which the fastest counts (3)", 1, 1000);
    add_number<std::size_t>(bench, "--posed-agents", bench_.settings.posed_agents,
                            "In the crowd whose vertices are read (10000)", 1, kMaxAgents);
    CLI::Option* const suite =
        bench.add_flag("--suite", bench_.suite, "Three sizes of each job, and a range of batches");
    CLI::Option* const brief =
        bench.add_flag("--short", bench_.brief, "Tiny sizes, which show only that each job works");
    for (const char* size :
         {"--vertices", "--mesh", "--frames", "--creatures", "--states", "--agents", "--posed-agents"}) {
      suite->excludes(size);
      brief->excludes(size);
    }
    for (const char* count : {"--iterations", "--local-iterations", "--repeats"}) brief->excludes(count);
    bench.add_flag("--skip-reference", bench_.skip_reference, "Use the reference only to check the others");
  }

  CLI::App app_{"Pliant deforms and animates meshes in large batches.", "pliant"};
  std::optional<std::filesystem::path> folder_;
  CommonArguments defaults_;
  std::map<std::string, Command> commands_;
  Invocation found_;
  BatchArguments batch_;
  CommonArguments common_;
  TransferArguments transfer_;
  ArapArguments arap_;
  LatticeArguments lattice_;
  ToolArguments tool_;
  AnimateArguments animate_;
  MorphArguments morph_;
  CreatureArguments creature_;
  StateArguments states_;
  FileArguments files_;
  ExampleArguments example_;
  SelftestArguments selftest_;
  BenchArguments bench_;
};

Parser::Parser(std::optional<std::filesystem::path> folder, const CommonArguments& defaults)
    : grammar_(std::make_unique<Grammar>(std::move(folder), defaults)) {}

Parser::~Parser() = default;

std::optional<Invocation> Parser::parse(Strings arguments, const Console& console) {
  return grammar_->parse(std::move(arguments), console);
}

}  // namespace pliant::cli
