// Transfer and ARAP.

#include <algorithm>
#include <deque>

#include "device/frames.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "io/assets.hpp"
#include "io/shape_files.hpp"
#include "jobs/face_shapes.hpp"
#include "jobs/findings.hpp"
#include "jobs/input.hpp"
#include "jobs/joint_transfer.hpp"
#include "jobs/pairing.hpp"
#include "jobs/run.hpp"
#include "jobs/shared_solve.hpp"
#include "mesh/parts.hpp"
#include "mesh/quarter_turn.hpp"
#include "mesh/require_faces.hpp"
#include "points.hpp"
#include "quality/faults.hpp"
#include "rig/joints.hpp"
#include "rigidity/winding.hpp"

namespace pliant::jobs {
namespace {

/// `argument` is a number or a file; where it is empty, the weights stay.
void read_into(Weights& weights, const std::string& argument, std::string_view flag, const Mesh& mesh,
               WeightChannel channel) {
  if (argument.empty()) return;
  if (const std::optional<double> value = io::parse_number(argument)) {
    weights = *value;
  } else if (std::error_code error; std::filesystem::exists(argument, error)) {
    weights = read_weights(argument, mesh, channel);
  } else {
    fail("{} {}: this is neither a number nor a file that exists", flag, argument);
  }
}

/// What the source does not drive keeps its shape, and a whole piece of that is carried along.
void hold_rigid(const Strings& parts, const Mesh& mesh, Weights& animation) {
  if (parts.empty()) return;
  std::vector<double> weights(animation.values().begin(), animation.values().end());
  weights.resize(mesh.vertex_count(), weights.empty() ? 1 : weights[0]);
  const std::vector<char> faces = faces_of_parts(mesh, parts, "target");
  for (std::size_t f = 0; f < faces.size(); ++f) {
    for (const Index v : mesh.face(f)) weights[v] = faces[f] != 0 ? 0 : weights[v];
  }
  animation = std::move(weights);
}

/// Also gives `options` their vertices. Without a file, any that it has already are held at rest.
Handles read_into(RigidityOptions& options, const std::string& file, const Mesh& mesh, bool free) {
  if (file.empty()) return {};
  Handles handles = read_handles(file, mesh);
  if (free) handles.free_outside_keys();
  options.handles = handles.vertices();
  return handles;
}

/// Whether each frame starts from the one before.
bool is_chained(std::optional<bool> asked, const Mesh& mesh, const Handles& handles, Context& context) {
  if (asked || !rigidity::is_wound(mesh.positions, handles)) return asked.value_or(false);
  context.note(
      {remark(fmt::format("{}: its handles twist it by nearly half a turn or more, so each frame starts from "
                          "the one before; --no-warm-start solves each on its own",
                          mesh.name))});
  return true;
}

/// Carries the targets' solves on from each chunk of frames to the next.
class Continuations {
 public:
  Continuations(std::vector<const Handles*> handles, bool chained)
      : handles_(std::move(handles)), chained_(chained), held_(handles_.size()), last_(handles_.size()) {}

  /// Empty if the frames do not depend on one another, and every handle holds in them.
  std::vector<Continuation> of(std::size_t first, std::size_t count) {
    std::vector<Continuation> all(handles_.size());
    for (std::size_t t = 0; t < all.size(); ++t) {
      held_[t] = handles_[t]->held(first, count);
      all[t] = {last_[t].view(), chained_, held_[t]};
    }
    if (!chained_ && std::ranges::all_of(held_, &std::vector<std::uint8_t>::empty)) all.clear();
    return all;
  }

  void keep(std::span<const FrameView> results) {
    for (std::size_t t = 0; chained_ && t < results.size(); ++t) {
      last_[t] = to_animation(results[t].slice(results[t].frames - 1));
    }
  }

 private:
  std::vector<const Handles*> handles_;
  bool chained_;
  std::vector<std::vector<std::uint8_t>> held_;
  std::vector<Animation> last_;
};

/// Takes one target's frames to its file, and their reports to the job's.
class Output {
 public:
  Output(std::string path, const Mesh& mesh, std::size_t frames, const WriteOptions& options,
         const RigidityOptions& solve, Context& context)
      : writer(path, mesh, frames, options),
        path_(std::move(path)),
        options_(options),
        mesh_(mesh),
        context_(context),
        convergence_(path_, solve) {}

  /// Before any frame is written.
  void pose_own_skeleton(const AnimationReader& poses) {
    options_.compact.own_skeleton = options_.new_clips_first = true;
    options_.clips = poses.clips();
    options_.keep_blendshapes_of.clear();
    writer = AnimationWriter(path_, mesh_, poses.frame_count(), options_);
  }

  [[nodiscard]] Flow::Track track() const { return {writer.vertex_count(), writer.scalar()}; }

  void add(const SolveReport& report) {
    const std::vector<FrameReport>& reports = report.frames;
    for (std::size_t f = 0; context_.reporting() && f < reports.size(); ++f) {
      Json history = Json::array();
      for (const auto& [energy, step] : reports[f].history) {
        history.push_back({{"energy", energy}, {"step", step}});
      }
      context_.report_frame({{"output", path_},
                             {"frame", convergence_.frames() + f},
                             {"iterations", reports[f].iterations},
                             {"cg_iterations", reports[f].cg_iterations},
                             {"converged", reports[f].converged},
                             {"history", std::move(history)}});
    }
    for (std::size_t f = 0; f < reports.size(); ++f) {
      const std::size_t frame = convergence_.frames() + f;
      unresolved.add("", frame, static_cast<double>(frame) / options_.fps, reports[f].unresolved);
    }
    convergence_.add(report);
  }

  /// Returns the target's entry in the report.
  Json commit(Solver solver) {
    context_.commit(writer, path_);
    context_.note(convergence_.notes());
    context_.note(unresolved.notes(path_));
    context_.note(shapes.notes(path_));
    if (!convergence_.converged()) context_.outcome().converged = false;
    const std::string_view name = solver == Solver::kCg ? "cg" : "cholesky";
    const auto iterations = static_cast<std::size_t>(convergence_.most_iterations());
    context_.wrote(path_, convergence_.frames(), counted_vertices(mesh_.vertex_count()),
                   fmt::format(" ({}, up to {})", name, counted(iterations, "iteration")));
    return {{"target", mesh_.name},
            {"output", path_},
            {"vertices", mesh_.vertex_count()},
            {"solver", name},
            {"converged", convergence_.converged()}};
  }

  [[nodiscard]] Json motion() const {
    const MotionQuality& quality = convergence_.quality();
    if (quality.frames == 0) return {};
    return {{"frames", quality.frames}, {"arrived", quality.arrived}, {"flipped", quality.flipped}};
  }

  AnimationWriter writer;
  quality::UnresolvedFrames unresolved;
  FaceShapes shapes;

 private:
  std::string path_;
  WriteOptions options_;
  const Mesh& mesh_;
  Context& context_;
  Convergence convergence_;
};

/// One target of a transfer, with its files read.
struct Target {
  Target(const TransferJob& all, std::size_t number, bool for_shapes, Context& context)
      : job(all), index(number), shapes(for_shapes), shared(context.mesh(all.target[index])) {
    const auto own = [&](const Strings& values, std::string_view flag) {
      return value_for(values, flag, index, all.target.size(), "target");
    };
    context.note(mesh.notes);
    read_into(job.solve.rigidity, own(all.rigidity, "--rigidity"), "--rigidity", mesh,
              WeightChannel::kRigidity);
    read_into(job.solve.animation_weight, own(all.animation_weight, "--animation-weight"),
              "--animation-weight", mesh, WeightChannel::kAnimation);
    hold_rigid(all.rigid_parts, mesh, job.solve.animation_weight);
    handles = read_into(job.solve, own(all.handles, "--handles"), mesh, all.free_handles);
    if (const std::string file = own(all.features, "--features"); !file.empty()) {
      job.solve.features = read_face_features(file);
      has_features = true;
    }
    job.rigidity = job.animation_weight = job.features = {};
    job.target = all.target[index];
    job.markers = own(all.markers, "--markers");
    job.source_markers = own(all.source_markers, "--source-markers");
    job.target_markers = own(all.target_markers, "--target-markers");
    job.map = own(all.map, "--map");
  }

  [[nodiscard]] Pairer pairer(std::shared_ptr<const Mesh> source, Context& context) const {
    return {{job.source,
             job.target[0],
             "",
             job.markers[0],
             job.correspond,
             job.source_mask,
             {},
             job.source_markers[0],
             job.target_markers[0]},
            job.map[0],
            std::move(source),
            shared,
            context};
  }

  [[nodiscard]] Transfer plan(const RestSource& rest, Pairer& its_pairer, Context& context) {
    job.rest_pose = rest.pose;
    key = plan_key(job) + (shapes ? " shapes" : "");
    const Mesh& source = *rest.mesh;
    // Handles are placed on the target as it is stored, and shapes are added to that.
    const bool is_tied = shapes || !job.solve.handles.empty() || job.solve.match_pose == false;
    const std::shared_ptr<const Mesh> at_rest = is_tied ? shared : its_pairer.choose_target(rest);
    const std::shared_ptr<const pairing::Pairing> pairing = its_pairer.pair(rest);
    markers = pairing->markers;
    context.note(pairing->map.notes);
    Transfer transfer = *context.plan(key, kPlanBytes * mesh.vertex_count(), [&] {
      return context.stage({"plan", job.target[0]}, [&] {
        return Transfer(source, *at_rest, pairing->map, job.solve,
                        shapes ? PoseKind::kBlendshapes : PoseKind::kFrames);
      });
    });
    context.note(transfer.notes());
    if (Findings* const findings = context.workbench().findings; findings != nullptr && index == 0) {
      findings->features = transfer.features();
    }
    if (has_features && !transfer.is_face()) {
      context.note({fmt::format("{}: it is not taken for a face, so --features did nothing; pass --face on",
                                mesh.name)});
    }
    return transfer;
  }

  /// The job as it would be for this target alone.
  TransferJob job;
  std::size_t index;
  /// Whether the poses are blendshapes.
  bool shapes;
  std::shared_ptr<const Mesh> shared;
  const Mesh& mesh = *shared;
  Handles handles;
  bool has_features = false;
  /// These come with the plan.
  std::string key;
  FoundMarkers markers;
};

/// Whether a target's own skeleton takes the frames, though no option says so. Bones cannot make a face.
bool keeps_rig(const Target& target, const Transfer& transfer, const std::string& output) {
  const CompactOptions& compact = target.job.common.compact;
  const io::SharedFile file = io::file_of(target.mesh);
  return !compact.fits() && !compact.no_bones && !target.shapes && !transfer.is_face() && file &&
         !file->outline.binding.influences.empty() && rig::bone_count(file->outline.skeleton) > 2 &&
         io::output_format(output).write_asset != nullptr;
}

/// The file whose own mesh is the source, where none is given.
std::string source_among(const Strings& poses) {
  const std::string first = Input::first_file(poses).string();
  if (io::input_format(first).is_cache) {
    fail("{}: a point cache has no faces, so give its mesh as the --source", first);
  }
  return first;
}

void move_by(const Vec3& shift, FrameView frames) {
  const kernels::PointsOut points = kernels::points_of(frames);
  for (std::size_t i = 0; i < frames.points(); ++i) points.set(i, points[i] + shift);
}

/// `notes` are the workspace's on the poses, after they were moved by `shift`.
Notes first_pose_notes(const TransferJob& job, const AnimationReader& poses, Notes notes, const Vec3& shift) {
  // The user, or the reader of a cache, may have looked at the axes already.
  if (job.turn_poses || std::ranges::any_of(poses.notes(), is_about_axes)) {
    std::erase_if(notes, is_about_axes);
  }
  if (shift == Vec3{}) return notes;
  notes.push_back(
      remark(fmt::format("{}: it stands {:.3g} above the floor of {}, on the level of the origin, so that is "
                         "taken for its floor",
                         job.poses[0], norm(shift), job.source)));
  return notes;
}

/// Fills the entries of the report that are still null.
void transfer_surfaces(const TransferJob& job, const Strings& names, std::vector<Json>& entries,
                       Context& context) {
  [[maybe_unused]] const std::future<void> ahead = context.read_ahead(job.target[0]);
  const std::shared_ptr<const Mesh> source = context.mesh(job.source);
  require_faces(source->name, source->face_count());
  AnimationReader poses({job.poses.begin(), job.poses.end()}, read_options(job, job.blendshapes, *source));
  context.note(poses.notes());
  const std::size_t frames = poses.frame_count();

  Flow flow{.frames = frames, .input = {poses.vertex_count(), poses.scalar()}};
  std::deque<Target> targets;
  std::deque<Output> outputs;
  for (std::size_t t = 0; t < names.size(); ++t) {
    if (!entries[t].is_null()) continue;
    const Target& target = targets.emplace_back(job, t, job.blendshapes || poses.is_blendshapes(), context);
    if (const std::size_t length = target.handles.frame_count(); length > frames) {
      context.note({fmt::format("{}: the handles run for {}, but the poses end after {}", target.mesh.name,
                                counted(length, "frame"), frames)});
    }
    // So that a bad path fails before the work.
    outputs.emplace_back(names[t], target.mesh, frames,
                         write_options(poses, job.blendshapes, names[t], &target.mesh, context),
                         target.job.solve, context);
  }
  std::vector<Transfer> transfers;
  std::string keys;
  Workload workload;
  // A blendshape is read in the stored pose.
  const RestPose asked =
      targets[0].shapes && job.rest_pose == RestPose::kAuto ? RestPose::kStored : job.rest_pose;
  std::deque<Pairer> pairers;
  for (const Target& target : targets) pairers.push_back(target.pairer(source, context));
  const RestSource rest = pairers[0].choose_rest(asked);
  std::vector<std::optional<Transfer>> planned(targets.size());
  context.side_by_side(targets.size(),
                       [&](std::size_t t) { planned[t] = targets[t].plan(rest, pairers[t], context); });
  pairers.clear();
  for (std::size_t t = 0; t < targets.size(); ++t) {
    workload = workload + transfers.emplace_back(std::move(planned[t]).value()).workload(frames);
    keys += targets[t].key;
  }
  std::vector<quality::SurfaceGauge> gauges;
  const double fps = context.write_options(poses.fps().value_or(kDefaultFps)).fps;
  for (std::size_t t = 0; t < targets.size(); ++t) {
    gauges.emplace_back(*rest.mesh, targets[t].mesh);
    const std::string& name = names[targets[t].index];
    if (keeps_rig(targets[t], transfers[t], name)) outputs[t].pose_own_skeleton(poses);
    flow.outputs.push_back(outputs[t].track());
  }

  const Execution execution = context.choose(workload);
  SharedSolve<Transfer> solver(transfers, keys, frames, execution, context);
  Verifier* const played = poses.backend() ? context.verifier(frames) : nullptr;
  Verifier* const verifier = context.verifier(frames);
  std::vector<Animation> handles(targets.size());
  std::vector<const Handles*> keyed(targets.size());
  std::ranges::transform(targets, keyed.begin(), [](const Target& target) { return &target.handles; });
  const auto needs_chain = [&](const Target& target) {
    return is_chained(job.warm_start, target.mesh, target.handles, context);
  };
  Continuations continuations(std::move(keyed), std::ranges::any_of(targets, needs_chain));
  flow.chunk_frames = solver.chunk_frames();
  const Strings shape_names =
      targets[0].shapes || io::names_shapes(names[0]) ? poses.frame_names() : Strings();
  std::optional<Vec3> shift;
  flow.read = [&](FrameView chunk) {
    poses.read(chunk, played);
    if (!shift) shift = solver.onto_floor(chunk);
    if (*shift != Vec3{}) move_by(*shift, chunk);
  };
  flow.compute = [&](std::size_t first, ConstFrameView chunk, std::span<const FrameView> results) {
    if (first == 0) {
      context.note(
          first_pose_notes(job, poses, solver.pose_notes(chunk, job.poses[0]), shift.value_or(Vec3{})));
    }
    for (std::size_t t = 0; t < targets.size(); ++t) {
      handles[t] = targets[t].handles.sample(first, chunk.frames);
    }
    SolveRequest request{chunk, results, handles, verifier, continuations.of(first, chunk.frames)};
    // A face is settled in its output's own numbers, and a shared launch has doubles.
    solver.apply(request, std::ranges::none_of(transfers, &Transfer::is_face));
    continuations.keep(results);
    for (std::size_t t = 0; !shape_names.empty() && t < targets.size(); ++t) {
      outputs[t].shapes.add(transfers[t], std::span(shape_names).subspan(first, chunk.frames), chunk,
                            results[t]);
    }
    for (std::size_t t = 0; t < targets.size(); ++t) {
      SolveReport& report = request.reports[t];
      // A launch that several jobs shared has no measure of each.
      if (report.quality.frames == 0) report.quality = transfers[t].assess(chunk, results[t]);
      outputs[t].add(report);
      gauges[t].add(chunk, results[t], fps);
    }
  };
  flow.write = [&](std::size_t t, ConstFrameView chunk) { outputs[t].writer.write(chunk); };
  context.stream(flow);

  for (std::size_t t = 0; t < targets.size(); ++t) {
    Json& entry = entries[targets[t].index] = outputs[t].commit(transfers[t].solver());
    // Handles stretch a mesh on purpose.
    if (targets[t].job.solve.handles.empty()) context.note(gauges[t].faults.notes(names[targets[t].index]));
    entry.update({{"method", "surface"},
                  {"quality", to_json(gauges[t].faults)},
                  {"face", transfers[t].is_face()},
                  {"shapes", outputs[t].shapes.report()},
                  {"pairing", to_json(transfers[t].map_quality())},
                  {"markers", to_json(targets[t].markers)},
                  {"motion", outputs[t].motion()},
                  {"unresolved", to_json(outputs[t].unresolved)}});
  }
}

}  // namespace

void execute(const TransferJob& job, Context& context) {
  const Strings names = names_for(job.output, job.target, "target");
  [[maybe_unused]] const std::future<void> gpu = context.start_gpu_ahead();
  context.use_cache_folder(job.cache_folder);
  std::vector<Json> entries = transfer_joints(job, names, context);
  if (std::ranges::any_of(entries, &Json::is_null)) {
    TransferJob with_source = job;
    if (job.source.empty()) with_source.source = source_among(job.poses);
    transfer_surfaces(with_source, names, entries, context);
  }
  if (Findings* const findings = context.workbench().findings) findings->report = entries[0];
  context.report("targets", entries);
}

void execute(const ArapJob& job, Context& context) {
  const bool is_solid = io::input_format(job.mesh).read_volume != nullptr;
  if (!is_solid && !job.surface.empty()) {
    fail("{}: a --surface rides in a volume, and this is no .msh or .mesh", job.mesh);
  }
  [[maybe_unused]] const std::future<void> gpu = context.start_gpu_ahead();
  const std::shared_ptr<const Mesh> mesh = context.mesh(job.mesh);
  context.note(mesh->notes);
  const std::shared_ptr<const Mesh> surface = job.surface.empty() ? nullptr : context.mesh(job.surface);
  if (surface) context.note(surface->notes);
  ArapJob read = job;
  read_into(read.solve.rigidity, std::exchange(read.rigidity, ""), "--rigidity", *mesh,
            WeightChannel::kRigidity);
  const Handles handles = read_into(read.solve, job.handles, *mesh, job.free_handles);
  const std::size_t frames = handles.frame_count();
  Output output(job.output, surface ? *surface : *mesh, frames, context.write_options(), read.solve, context);
  const std::string key = plan_key(read);
  const std::span<const Vec3> riders = surface ? std::span(surface->positions) : std::span<const Vec3>();
  // A volume's factor is several times a surface's.
  const Arap arap = *context.plan(
      key, kPlanBytes * ((is_solid ? 4 : 1) * mesh->vertex_count() + riders.size()),
      [&] { return is_solid ? Arap(read_tet_mesh(job.mesh), read.solve, riders) : Arap(*mesh, read.solve); });
  context.note(arap.notes());

  SharedSolve<Arap> solver({&arap, 1}, key, frames, context.choose(arap.workload(frames)), context);
  Verifier* const verifier = context.verifier(frames);
  Continuations continuations({&handles}, is_chained(job.warm_start, *mesh, handles, context));
  FrameBuffer with_volume;
  context.stream(output.writer, frames, solver.chunk_frames(), [&](std::size_t first, FrameView results) {
    const Animation positions = handles.sample(first, results.frames);
    const FrameView solved =
        surface ? with_volume.resize(results.frames, mesh->vertex_count() + riders.size()) : results;
    SolveRequest request{
        positions.view(), {&solved, 1}, {}, verifier, continuations.of(first, results.frames)};
    solver.apply(request);
    continuations.keep({&solved, 1});
    for (std::size_t f = 0; surface && f < results.frames; ++f) {
      copy_frames(solved.slice(f).run(mesh->vertex_count(), riders.size()), results.slice(f));
    }
    output.add(request.reports[0]);
  });
  context.report("targets", Json::array({output.commit(arap.solver())}));
}

}  // namespace pliant::jobs
