// Calls every public function and overload, and names every public field, as users write them.
// It runs in a copy of files/, and leaves its results there.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <pliant/pliant.hpp>
#include <source_location>
#include <type_traits>
#include <utility>

namespace {

using pliant::Animation;
using pliant::Index;
using pliant::Mesh;
using pliant::Vec3;

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << "the check on line " << where.line() << " failed\n";
  std::exit(1);
}

template <class Error, class Call>
void check_throws(Call call, std::source_location where = std::source_location::current()) {
  try {
    call();
  } catch (const Error& error) {
    return check(*error.what() != '\0', where);
  }
  check(false, where);
}

bool near(const Vec3& a, const Vec3& b) { return norm(a - b) < 1e-3; }
bool near(std::span<const Vec3> a, std::span<const Vec3> b) {
  return !a.empty() && std::ranges::equal(a, b, [](const Vec3& p, const Vec3& q) { return near(p, q); });
}
bool near(const Animation& a, const Animation& b) { return near(a.positions(), b.positions()); }

void keep(const std::string& name, std::span<const Vec3> points) {
  pliant::write_mesh(name + ".npy", {.positions = {points.begin(), points.end()}});
}
void keep(const std::string& name, const Animation& frames) {
  pliant::write_animation(name + ".npy", {.positions = std::vector<Vec3>(frames.vertex_count())}, frames);
}

static_assert(std::is_base_of_v<std::runtime_error, pliant::Error> &&
              std::is_base_of_v<pliant::Error, pliant::InputError> &&
              std::is_base_of_v<pliant::Error, pliant::OutputError> &&
              std::is_base_of_v<pliant::Error, pliant::BackendUnavailable> &&
              std::is_base_of_v<pliant::Error, pliant::DeviceError> &&
              std::is_base_of_v<pliant::DeviceError, pliant::OutOfDeviceMemory> &&
              std::is_base_of_v<pliant::Error, pliant::SolveError>);

// Limits may rise.
static_assert(pliant::kMaxFrames >= 10'000'000 && pliant::kMaxVertices >= 200'000'000 &&
              pliant::kMaxCorners >= 2'000'000'000 && pliant::kMaxDrawingPoints >= 200'000 &&
              pliant::kMaxStrokes >= 2'000 && pliant::kMaxCreatures >= 2'000'000 &&
              pliant::kMaxPartVertices >= 100'000 && pliant::kMaxPartFrames >= 1'000 &&
              pliant::kMaxLatticeSide >= 256 && pliant::kMaxBezierSide >= 32 &&
              pliant::kMaxControlPoints >= 262'144 && pliant::kMaxMatchedPoints >= 4'000'000 &&
              pliant::kMaxPreviewFrames >= 256 && pliant::kMaxIterations >= 1'000'000 &&
              pliant::kMaxLocalIterations >= 10'000 && pliant::kMaxWeight >= 1e6 &&
              pliant::kMaxSceneDepth >= 32 && pliant::kMaxSceneNodes >= 100'000 &&
              pliant::kMaxStates >= 4096 && pliant::kMaxTransitions >= 4'000'000 &&
              pliant::kMaxAgents >= 100'000'000);
static_assert(pliant::kDefaultFps == 24 && pliant::kCreatureStepsPerSecond == 120 &&
              pliant::kTicksPerSecond == 600 && pliant::kNoIndex == 0xFFFFFFFF);

const pliant::Execution kCpu{.backend = pliant::Backend::kCpu,
                             .threads = 1,
                             .memory = 64 << 20,
                             .device = 0,
                             .triangular_solve = pliant::TriangularSolve::kBatched};
// The calls that take device memory are made on the CPU, which refuses them.
const pliant::CudaStream kStream = nullptr;

void geometry() {
  Vec3 v{.x = 1, .y = 2, .z = 2};
  v += {1, 0, 0};
  v -= {1, 0, 0};
  v[0] = std::as_const(v)[0];
  check(norm(v) == 3 && dot(v, -v) == -9 && cross(v, 2 * v) == Vec3{} && normalized(v) == v / 3);
  check(is_finite(v + v - v) && pliant::norm({3, 4, 0}) == 5);

  const pliant::Mat3 turn = pliant::rotation_about({0, 0, 1}, 90 * pliant::kDegree);
  const pliant::Mat3 twice{.x = {2, 0, 0}, .y = {0, 2, 0}, .z = {0, 0, 2}};
  check(near(turn * v, {-2, 1, 2}) && near((transpose(turn) * turn) * v, v) && determinant(twice) == 8);
  check(twice + twice == cofactors(twice) && inverse(twice) == 0.25 * twice && outer(v, v).x == v);

  const pliant::Similarity similarity{.rotation = turn, .scale = 2, .translation = {1, 0, 0}};
  const pliant::Affine affine{.linear = twice, .translation = v};
  check(near(similarity({1, 0, 0}), {1, 2, 0}) && similarity != pliant::Similarity{});
  check(is_invertible(affine) && inverse(affine) * affine == pliant::Affine{} && affine(v) == 3 * v);
}

void backends() {
  for (const pliant::DeviceInfo& device : pliant::devices()) {
    check(device.available == (device.backend != pliant::Backend::kCuda));
    check(device.ordinal == 0 && !device.description.empty() && !device.emulated);
  }
  check(pliant::to_string(pliant::Backend::kReference) == "reference");
  check(pliant::resolve_backend({}) == pliant::Backend::kCpu);
  check(pliant::resolve_backend({pliant::Backend::kAuto, 2, 0, 0, pliant::TriangularSolve::kCusparse}) ==
        pliant::Backend::kCpu);
  check_throws<pliant::BackendUnavailable>([] { pliant::resolve_backend({pliant::Backend::kCuda}); });
}

void meshes() {
  Mesh square{.name = "square",
              .positions = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
              .face_offsets = {0},
              .corners = {},
              .uvs = {pliant::Uv{0, 0}, {1, 1}},
              .corner_uvs = {0, 0, 1, 0, 1, 1},
              .extra_uvs = {},
              .corner_smoothing = {0, 0, 0, 1, 1, 1},
              .colors = std::vector(4, pliant::Color{1, 0, 0, 1}),
              .face_colors = {},
              .parts = {{.first_face = 0, .object = "sheet", .group = "front", .material = ""}},
              .appearance = std::shared_ptr<const pliant::Appearance>(),
              .notes = {}};
  square.add_face({0, 1, 2});
  square.add_face(pliant::Triangle{0, 2, 3});
  pliant::validate(square);
  check(square.vertex_count() == 4 && square.face_count() == 2 && square.face(1)[2] == 3);
  check(pliant::diagonal(square.positions) == std::sqrt(2.0) && pliant::diagonal({}) == 0);
  const pliant::Notes dropped = pliant::write_mesh("square.obj", square);
  const Mesh back = pliant::read_mesh("square.obj");
  check(dropped.empty() && pliant::same_faces(square, back) && back.parts == square.parts);

  const pliant::MeshReport r = pliant::inspect(square);
  check(r.triangles == 2 && r.components == 1 && r.boundary_edges == 4 && r.high - r.low == Vec3{1, 1, 0});
  check(r.quads + r.ngons + r.non_manifold_edges + r.clashing_edges + r.zero_area_faces + r.repeated_faces +
            r.unused_vertices + r.duplicate_vertices ==
        0);
  check_throws<pliant::InputError>([] { pliant::read_mesh("absent.obj"); });

  Animation frames;
  frames.add_frame(square.positions);
  frames.resize(2);
  frames.frame(1)[0] = frames.positions()[2];
  check(frames.vertex_count() == 4 && frames.frame_count() == 2 && Animation(4).frame_count() == 0);
  check(std::as_const(frames).frame(1)[0] == Vec3{1, 1, 0} && Animation(4, 3).positions().size() == 12);
}

void files(const Mesh& worm, const Animation& curl) {
  pliant::AnimationReader opened({"curl.glb", "curl.%02d.obj"},
                                 {.fps = 12, .clip = "0", .blendshapes = false, .rest = &worm});
  pliant::AnimationReader reader({"curl.npy"});
  reader = pliant::AnimationReader(std::move(opened));
  check(reader.vertex_count() == 50 && reader.frame_count() == 5 && reader.fps() == 12);
  check(reader.frame_names().size() == 5 && !reader.is_blendshapes() && reader.notes().empty());
  reader.skip(1);
  check(near(reader.read(1).frame(0), curl.frame(1)) && reader.read().frame_count() == 3);
  check(pliant::read_animation("shapes.glb", {.blendshapes = true}).frame_count() == 2);

  pliant::AnimationWriter begun("written.pc2", worm, 4,
                                {.fps = 30,
                                 .blendshape_names = {},
                                 .start_frame = 5,
                                 .up_axis = pliant::UpAxis::kZ,
                                 .meters_per_unit = 0.01});
  pliant::AnimationWriter writer("abandoned.npy", worm, 1);
  writer = pliant::AnimationWriter(std::move(begun));
  writer.write(worm.positions);
  writer.write(curl);
  check(writer.commit().empty());
  pliant::write_animation("named.glb", worm, curl,
                          {.blendshape_names = {"a", "b", "c"}, .up_axis = pliant::UpAxis::kY});
  check(pliant::AnimationReader({"named.glb"}).frame_names() == std::vector<std::string>{"a", "b", "c"});
  pliant::write_sequence("copy.%d.obj", 1, [&](std::size_t) { return worm; });
  pliant::write_sequence("copy.%d.ply", 2, [&](std::size_t) { return worm; }, {.start_frame = 3});

  pliant::write_preview("plain.png", worm, curl);
  pliant::write_preview("sheet.png", worm, curl,
                        {.tile_size = 32,
                         .columns = 1,
                         .azimuth = 10,
                         .elevation = 20,
                         .z_up = true,
                         .labels = {"a", "b", "c"}});
}

void correspondence(const Mesh& worm, const Mesh& grub) {
  const std::vector<pliant::Marker> markers = pliant::read_markers("markers.txt");
  check(markers == pliant::read_markers("markers.yml", worm, grub));
  check(markers[0] == pliant::Marker{.source = 48, .target = 72});
  for (const auto mode : {pliant::Alignment::kAuto, pliant::Alignment::kFree, pliant::Alignment::kAxes}) {
    check(pliant::correspond(worm, grub, markers, {.max_distance = 0.2, .alignment = mode}).matched_count() >
          0);
  }
  check(pliant::correspond(worm, grub, {{{48, 72}, {49, 73}, {0, 0}, {3, 4}, {19, 25}}}).matched_count() > 0);
  check(pliant::correspond(worm, worm).same_vertices && pliant::correspond(worm, worm, {}, {}).same_vertices);

  const pliant::Correspondence map = pliant::read_map("worm-grub.map");
  pliant::write_map("copy.map", map);
  check(pliant::read_map("copy.map") == map && map.notes.empty() && map.alignment.scale > 1);
  check(map.source_vertex_count == 50 && map.target_vertex_count == 74);
  check(map.source_triangles.size() == 96 && map.target_triangles.size() == 144);
  check(map.pairs[0] < pliant::Correspondence::Pair{.source = 96, .target = 0});
}

void transfer(const Mesh& worm, const Mesh& grub, const Animation& curl) {
  const pliant::Correspondence map = pliant::read_map("worm-grub.map");
  const pliant::Transfer plain(worm, grub, map);
  const Animation posed = plain.apply(curl);
  keep("transfer", posed);
  check(near(plain.apply(curl, kCpu), posed) && plain.notes().empty());
  check(near(plain.apply(curl, {.backend = pliant::Backend::kReference}), posed));
  check(plain.solver() != pliant::Solver::kAuto);

  const pliant::Weights painted = pliant::read_weights("weights.txt", grub, pliant::WeightChannel::kRigidity);
  check(painted.values().size() == 74 && !painted.is_default() && pliant::Weights().is_default());
  const pliant::Handles handles = pliant::read_handles("handles.csv", grub);
  const pliant::Transfer held(
      worm, grub, map,
      {.rigidity = painted,
       .rigidity_scale = 0.5,
       .animation_weight = pliant::read_weights("painted.ply", grub, pliant::WeightChannel::kAnimation),
       .handles = handles.vertices(),
       .iterations = 4,
       .local_iterations = 2,
       .tolerance = 0,
       .accelerate = false,
       .solver = pliant::Solver::kCg,
       .weld = pliant::Weld::kNone});
  const Animation led = held.apply(curl, handles.sample());
  keep("transfer-handles", led);
  check(near(held.apply(curl, handles.sample(), {}), led));
  check(near(held.apply(curl, handles.sample(), {.threads = 1}), led));
  keep("transfer-rigid",
       pliant::Transfer(worm, grub, map, {.rigidity = 0.5F, .weld = pliant::Weld::kAll}).apply(curl));
  keep("transfer-painted", pliant::Transfer(worm, grub, map,
                                            {.rigidity = std::vector(74, 2.0),
                                             .animation_weight = 1,
                                             .solver = pliant::Solver::kCholesky,
                                             .weld = pliant::Weld::kAuto})
                               .apply(curl));

  pliant::TransferWorkspace one(plain);
  one = pliant::TransferWorkspace(held, {.memory = 1 << 20});
  one.record_history(true);
  check(one.backend() == pliant::Backend::kCpu && one.chunk_frames() > 0);
  const pliant::FrameReport report = one.apply(curl)[0].reports[2];
  check(report.iterations == 4 && report.step > 0 && !report.converged && report.cg_iterations > 0);
  const pliant::FrameReport::Iteration first = report.history.at(0);
  check(!report.cg_failed && first.energy > 0 && first.step > 0);
  check(near(one.apply(curl, {{handles.sample()}})[0].frames, led));
  check(one.apply(curl, {}).size() == 1);

  const std::vector transfers{plain, held};
  const std::vector goals{Animation(), handles.sample()};
  pliant::TransferWorkspace both(transfers, kCpu);
  check(pliant::TransferWorkspace(transfers).apply(curl).size() == 2);
  std::vector<pliant::TransferResult> results = both.apply(curl, goals);
  check(near(results[0].frames, posed) && near(results[1].frames, led));
  both.apply(curl, results);
  check(!near(results[1].frames, led));
  both.apply(curl, results, goals);
  check(near(results[1].frames, led));

  std::vector<Vec3> a(3 * 74);
  std::vector<Vec3> b(3 * 74);
  const std::vector<std::span<Vec3>> outputs{a, b};
  const std::vector<std::vector<pliant::FrameReport>> reports =
      both.apply_into(curl.positions(), outputs, goals);
  check(reports[1].size() == 3 && near(a, posed.positions()) && near(b, led.positions()));
  pliant::TransferWorkspace moved(std::move(both));
  moved.apply_into(curl.positions(), {{std::span(b), std::span(a)}});
  check(near(b, posed.positions()));

  const std::vector<float> in(3 * 50 * 3);
  std::vector<float> out(3 * 74 * 3);
  const pliant::DeviceFrames<const float> poses{.data = in.data(), .frame_count = 3, .vertex_count = 50};
  const std::vector<pliant::DeviceFrames<float>> targets{{out.data(), 3, 74}};
  check_throws<pliant::Error>([&] { return one.apply(poses, targets, kStream)[0][0].converged; });
  check_throws<pliant::Error>([&] { one.apply({in.data(), 3, 50}, targets, nullptr, {{handles.sample()}}); });
}

void arap(const Mesh& grub) {
  pliant::Handles handles;
  for (const Index vertex : {72, 0, 3, 6, 73}) handles.add_key(vertex, grub.positions[vertex]);
  handles.add_key(73, {2.3, 0.6, 0.1}, 2);
  check(handles.frame_count() == 3 && near(handles.sample(1, 2).frame(1), handles.sample().frame(2)));

  const pliant::Arap plan(grub, {.handles = {72, 0, 3, 6, 73}});
  const Animation lifted = plan.apply(handles.sample());
  keep("arap", lifted);
  check(near(plan.apply(handles.sample(), {}), lifted) && near(plan.apply(handles.sample(), kCpu), lifted));
  check(plan.notes().empty() && plan.solver() != pliant::Solver::kAuto);

  pliant::ArapWorkspace workspace(plan);
  workspace = pliant::ArapWorkspace(plan, {.threads = 1});
  workspace.record_history(false);
  check(workspace.backend() == pliant::Backend::kCpu && workspace.chunk_frames() > 0);
  pliant::TransferResult result{.frames = {}, .reports = {}};
  workspace.apply(handles.sample(), result);
  check(near(result.frames, lifted) && near(workspace.apply(handles.sample()).frames, lifted));
  std::vector<Vec3> points(3 * 74);
  check(workspace.apply_into(handles.sample(), points).size() == 3 && near(points, lifted.positions()));
  std::vector<float> out(3 * 74 * 3);
  check_throws<pliant::Error>([&] { workspace.apply_into(handles.sample(), {out.data(), 3, 74}, kStream); });
}

void lattices(const Mesh& grub) {
  const pliant::Tool tool = pliant::read_tool("tool.json");
  pliant::write_tool("lattice-copy.json", tool);
  const Animation bent = pliant::deform(grub.positions, tool);
  keep("lattice", bent);
  keep("lattice-frames", pliant::deform(grub.positions, tool, 3));
  check(near(pliant::deform(grub.positions, tool, 1, {.threads = 1}), bent) && near(tool.at(0), tool.rest));

  using enum pliant::Basis;
  pliant::Tool made{.name = "made",
                    .layout = {.size = {4, 3, 2},
                               .basis = {kPiecewiseBezier, kCatmullRom, kLinear},
                               .closed = {false, false, false},
                               .outside = pliant::Outside::kFade,
                               .fade = 0.5,
                               .curved = false},
                    .rest = pliant::box_lattice({4, 3, 2}, {0.5, -1, -1}, {2, 1, 1}),
                    .deformed = tool.deformed,
                    .strength = 0.5};
  keep("lattice-fade", pliant::deform(grub.positions, made));
  made.layout = {pliant::LatticeSize{4, 3, 2}, {kBezier, kBspline, kCardinal}, {}, pliant::Outside::kExtend};
  keep("lattice-extend", pliant::deform(grub.positions, made));

  const pliant::Lattice box(tool);
  check(box.layout() == pliant::Lattice({.size = {4, 3, 2}}, tool.rest).layout() && !box.is_curved());
  check(box.layout().point_count() == box.rest().size() && box.layout().outside == pliant::Outside::kKeep);
  check(box.folded_cells(box.rest()).empty());
  check(near(pliant::fit_box(tool.rest, grub.positions)({}), box.fit(grub.positions)({})));

  pliant::LatticeWorkspace workspace;
  workspace = pliant::LatticeWorkspace({.threads = 1});
  check(workspace.backend() == pliant::Backend::kCpu && workspace.chunk_frames(74) > 0);
  std::vector<Vec3> points(74);
  const std::vector<pliant::LatticeReport> reports =
      workspace.apply({{{box, grub.positions, tool.deformed, points}}});
  check(reports[0].outside == 0 && reports[0].failed == 0 && near(points, bent.frame(0)));

  const pliant::Tool arc = pliant::read_tool("curved.json");
  const std::vector weights(74, 0.5);
  const std::vector normals(74, Vec3{0, 1, 0});
  std::vector<Vec3> turned(74);
  pliant::LatticeJob job{.lattice = pliant::Lattice(arc),
                         .points = grub.positions,
                         .deformed = arc.deformed,
                         .result = points,
                         .placement = pliant::fit_box(arc.rest, grub.positions, 0.6),
                         .weights = weights,
                         .normals = normals,
                         .result_normals = turned,
                         .embedding = nullptr};
  const pliant::Embedding embedding = workspace.embed(job);
  check(embedding.fits(job, 74) && job.lattice.is_curved());
  job.embedding = &embedding;
  pliant::LatticeWorkspace(std::move(workspace)).apply({&job, 1});
  keep("lattice-curved", points);
  keep("embedding", embedding.parameters());
  check(near(turned[0], normalized(turned[0])) && turned[0].y > 0.9);
  keep("lattice-subdivided", pliant::LatticeWorkspace()
                                 .subdivide(grub, {.lattice = box, .deformed = tool.deformed}, 0.02)
                                 .positions);

  const std::vector<float> in(74 * 3);
  std::vector<float> out(74 * 3);
  const std::vector<pliant::DeviceLatticeArrays> arrays{
      {.points = {in.data(), 1, 74}, .result = {out.data(), 1, 74}, .normals = {}, .result_normals = {}}};
  const std::vector<pliant::LatticeJob> jobs{{.lattice = box, .deformed = tool.deformed}};
  check_throws<pliant::Error>([&] { pliant::LatticeWorkspace().apply(jobs, arrays, kStream); });
}

void scenes() {
  const pliant::Scene scene = pliant::read_scene("scene.json");
  const Animation all = scene.animate();
  keep("lattice-scene", all);
  check(pliant::frames_in(scene.duration(), scene.fps()) == 5 && !scene.files().empty());
  check(near(scene.animate({.threads = 1}), all) && scene.mesh().vertex_count() == all.vertex_count());

  pliant::SceneWorkspace workspace(scene);
  workspace = pliant::SceneWorkspace(scene, kCpu);
  check(workspace.backend() == pliant::Backend::kCpu && workspace.chunk_frames() > 0);
  Animation frames;
  workspace.evaluate(std::vector{0.25, 1.0}, frames);
  check(near(frames.frame(1), all.frame(4)));
  workspace.evaluate({{0.5, 0.75}}, frames);
  check(near(frames.frame(0), all.frame(2)) && workspace.notes().empty());
  keep("lattice-scene-subdivided",
       pliant::SceneWorkspace(std::move(workspace)).subdivide(0.5, 0.05).positions);
}

void morphs(const Mesh& worm, const Mesh& grub) {
  const std::vector<Vec3> a = pliant::facet_centroids(worm);
  const std::vector<Vec3> b = pliant::facet_centroids(grub);
  const auto [main, distance] = pliant::match_facets(worm, grub);
  check(main == pliant::read_matching("matching.npy") && distance > 0);
  const pliant::Matching squares = pliant::match_facets(worm, grub, 2, {.threads = 1});
  pliant::write_matching("squares.npy", squares.main);
  check(pliant::match_points(a, b, {.power = 2, .normalize = true}, kCpu).main == squares.main);
  const std::vector<pliant::PointPair> pairs{{a, b}, {.a = b, .b = b}};
  check(pliant::match_points(pairs)[0].main == pliant::match_points(a, b).main);
  check(pliant::match_points(pairs, {.power = 2}, {})[1].distance < 1e-6);

  const pliant::Morph loose = pliant::Morph::facets(worm, grub, main);
  const Animation frames = loose.frames(3);
  keep("morph-facets", frames);
  check(loose.mesh().face_count() == 80 && loose.notes().empty());
  keep("morph-surface", pliant::Morph::surface(worm, pliant::read_mesh("curl.01.obj")).frames(3, kCpu));
  keep("morph-markers",
       pliant::Morph::surface(worm, grub, pliant::read_markers("markers.txt")).frames(3, {}));

  pliant::MorphWorkspace workspace(loose);
  workspace = pliant::MorphWorkspace(loose, {.threads = 1});
  check(workspace.chunk_frames() > 0);
  Animation some;
  workspace.evaluate(std::array{0.5}, some);
  check(near(some.frame(0), frames.frame(1)));
  pliant::MorphWorkspace(std::move(workspace)).evaluate({{0.0, 0.5, 1.0}}, some);
  check(near(some, frames));
}

void creatures() {
  const std::vector<pliant::Drawing> drawings = pliant::read_drawings("sketches.ndjson", 0, 5);
  check(drawings.size() == 2 && pliant::read_drawing("sketches.ndjson", 1).strokes == drawings[1].strokes);
  std::vector<std::filesystem::path> named;
  const pliant::KitParts parts = pliant::read_kit("kit.json", &named);
  using enum pliant::PartRole;
  for (const pliant::PartRole role : {kHead, kBody, kJunction, kTail, kFin}) {
    const pliant::KitPart& part = parts[static_cast<std::size_t>(role)];
    check(part.mesh.vertex_count() == 12 && part.animation.frame_count() == (role == kTail ? 3 : 0));
    check(part.fps == (role == kTail ? 3 : 24) && named.size() == 6);
  }
  std::filesystem::create_directory("kits");
  pliant::write_kit("kits/reef.json", pliant::built_in_parts(pliant::BuiltInKit::kReef));
  check(pliant::Kit(pliant::read_kit("kits/reef.json")).notes().empty());
  check(pliant::Kit(pliant::built_in_parts(pliant::BuiltInKit::kDragon)).notes().empty());

  const pliant::Kit kit(parts);
  const pliant::Creature fish(pliant::read_drawing("fish.csv"));
  const pliant::Drawing::Line border{{0, 0, 0}, {1, 0.3, 0},  {4, 0.5, 0},
                                     {5, 0, 0}, {4, -0.6, 0}, {1, -0.2, 0}};
  const pliant::Creature eel({.name = "eel", .strokes = {}, .shapes = {border}}, kit,
                             {.head = Vec3{-1, 0, 0}, .thickness = 0.4});
  keep("creature", fish.mesh().positions);
  keep("creature-outline", eel.outline());
  check(eel.forward().x < 0 && fish.notes().empty() && eel.vertex_count() == eel.mesh().vertex_count());
  eel.write_construction("construction.png");

  pliant::Population lake;
  lake = pliant::Population({.threads = 1});
  const pliant::Population::Id gone = lake.add(fish);
  const auto first = lake.add(eel, {});
  const auto second = lake.add(eel, {.position = {0, 1, 0},
                                     .turn = 1,
                                     .size = 2,
                                     .speed = 1,
                                     .blend = 0.2,
                                     .part_motion = 2,
                                     .phase = 0.5});
  lake.remove(gone);
  lake.set_target(first, {3, 0, 1});
  lake.set_path(second, std::vector<Vec3>{{4, 1, 0}, {4, 1, 4}}, true);
  lake.set_speed(first, 1.5);
  lake.advance(0.25);
  check(lake.backend() == pliant::Backend::kCpu && lake.size() == 2 &&
        lake.ids() == std::vector{first, second});
  std::vector<Vec3> points(lake.vertex_count());
  std::vector<float> floats(3 * lake.vertex_count());
  lake.read(points);
  lake.read(floats);
  check(near(points[0], {floats[0], floats[1], floats[2]}) && lake.mesh().vertex_count() == points.size());
  lake.read({points.data(), points.size()});
  lake.read({floats.data(), floats.size()});
  keep("population", points);
  keep("population-joints", lake.joints(second));
  check_throws<pliant::Error>([&] { lake.read({floats.data(), 1, points.size()}, kStream); });

  pliant::Population stocked(std::move(lake));
  const pliant::Notes left_out =
      pliant::stock_lake(stocked, drawings, kit,
                         {.count = 3, .seed = 7, .creature = {.thickness = 0.5}, .swimmer = {.size = 2}});
  check(left_out.empty() && stocked.size() == 5);
  keep("lake", stocked.mesh().positions);
}

void states(const Mesh& worm, const Animation& curl) {
  const pliant::StateGraph graph(pliant::read_graph("graph.json"));
  const Index rest = graph.state("rest");
  const Index dart = graph.state("dart");
  const Index go = graph.input("go");
  check(graph.reaches(rest, dart) && graph.route(rest, dart) == std::vector<Index>{0, 1, 2});
  check(graph.accepts(std::vector{go, go}) && !graph.accepts({&go, 1}) && graph.accepts({}));
  check(graph.problems().empty() && graph.dot().starts_with("digraph") && !graph.description().files.empty());

  const pliant::State run{
      .name = "run", .clip = curl, .fps = 6, .loop = false, .accepting = true, .next = 0, .speed = 2};
  const pliant::Transition start{.from = 0, .to = 1, .input = "go", .cost = 2, .fade = 0.2, .wait = false};
  const pliant::GraphDescription description{.name = "made",
                                             .states = {{"idle"}, run},
                                             .transitions = {start, {1, 0}},
                                             .initial = 0,
                                             .mesh = worm,
                                             .files = {}};
  check(pliant::StateGraph(description, {.threads = 1}).route(1, 0).size() == 2);

  pliant::Crowd crowd(graph, 1);
  crowd = pliant::Crowd(graph, 3, {.start = rest, .seed = 2}, kCpu);
  check(crowd.backend() == pliant::Backend::kCpu && crowd.size() == 3);
  crowd.set_goals(std::vector{dart, pliant::kNoIndex});
  crowd.set_goals({&rest, 1}, 1);
  crowd.send_inputs(std::array{pliant::kNoIndex});
  crowd.send_inputs({&go, 1}, 1);
  crowd.revisit(std::vector{pliant::kNoIndex});
  crowd.revisit({&rest, 1}, 2);
  crowd.advance(0.05);
  const pliant::AgentStatus status = crowd.status(0);
  const pliant::Layer layer = status.layers.at(0);
  check(status.travelling && layer.state == 1 && layer.seconds > 0 && layer.weight < 1 && crowd.speed(0) > 0);
  Animation poses(50, 3);
  std::vector<float> floats(3 * 3 * 50);
  crowd.read(poses.positions());
  crowd.read(floats);
  crowd.read({floats.data(), floats.size()});
  check(near(poses.frame(0)[0], {floats[0], floats[1], floats[2]}));
  keep("crowd", poses);
  check_throws<pliant::Error>([&] { pliant::Crowd(std::move(crowd)).read({floats.data(), 3, 50}, kStream); });

  pliant::Player player(graph, pliant::read_script("script.json"));
  check(player.duration() == 0.75 && player.sequence().at(2) == dart);
  player.seek(0.4).read(poses.frame(0));
  const pliant::Script::Event event{.time = 0.1, .goal = "", .input = "go"};
  pliant::Player(
      graph, {.name = "made", .events = {event, {.goal = "dart"}}, .start = "rest", .seed = 1, .duration = 2},
      {.threads = 1})
      .seek(0.5)
      .read(poses.frame(1));
  keep("player", poses);
}

}  // namespace

int main() {
  const Mesh worm = pliant::read_mesh("worm.obj");
  const Mesh grub = pliant::read_mesh("grub.obj");
  const Animation curl = pliant::read_animation("curl.npy");
  geometry();
  backends();
  meshes();
  files(worm, curl);
  correspondence(worm, grub);
  transfer(worm, grub, curl);
  arap(grub);
  lattices(grub);
  scenes();
  morphs(worm, grub);
  creatures();
  states(worm, curl);
}
