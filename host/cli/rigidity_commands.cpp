// pliant transfer, correspond and arap.

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <deque>

#include "cli/commands.hpp"
#include "cli/shared_solve.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"
#include "mesh/require_faces.hpp"
#include "pliant/arap.hpp"
#include "rigidity/map.hpp"

namespace pliant::cli {
namespace {

Weights weights_from(const std::string& argument, std::string_view flag, const Mesh& mesh,
                     WeightChannel channel) {
  if (argument.empty()) return {};
  if (const std::optional<double> value = io::parse_number(argument)) return *value;
  if (std::error_code error; !std::filesystem::exists(argument, error)) {
    fail("{} {}: this is neither a number nor a file that exists", flag, argument);
  }
  return read_weights(argument, mesh, channel);
}

/// One target's options, with its files read.
struct Rigidity {
  Rigidity(const RigidityArguments& arguments, const Mesh& mesh, std::size_t target, std::size_t targets)
      : options(arguments.options) {
    const auto weights = [&](const Strings& values, std::string_view flag, WeightChannel channel) {
      const std::string value = value_for(values, flag, target, targets, "target");
      key += json_string(value);
      return weights_from(value, flag, mesh, channel);
    };
    options.rigidity = weights(arguments.rigidity, "--rigidity", WeightChannel::kRigidity);
    options.animation_weight =
        weights(arguments.animation_weight, "--animation-weight", WeightChannel::kAnimation);
    if (const std::string file = value_for(arguments.handles, "--handles", target, targets, "target");
        !file.empty()) {
      handles = read_handles(file, mesh);
      options.handles = handles.vertices();
    }
    key += fmt::format("{} {} {} {} {} {} {} {}", options.rigidity_scale.value_or(NAN), options.iterations,
                       options.local_iterations, options.tolerance, options.accelerate,
                       static_cast<int>(options.solver), static_cast<int>(options.weld),
                       fmt::join(options.handles, ","));
  }

  /// All that a plan takes from the options. Where the handles go is no part of it.
  std::string key;
  RigidityOptions options;
  Handles handles;
};

/// Takes one target's results, chunk by chunk, to its file, the report and the summary.
class Output {
 public:
  Output(std::string path, const Mesh& mesh, std::size_t frames, const WriteOptions& options,
         Context& context)
      : path_(std::move(path)), mesh_(mesh), context_(context), writer_(path_, mesh, frames, options) {}

  void write(const TransferResult& result) {
    writer_.write(result.frames);
    for (const FrameReport& report : result.reports) {
      if (context_.reporting()) context_.report_frame(to_json(report));
      ++frames_;
      most_iterations_ = std::max(most_iterations_, report.iterations);
      if (report.cg_failed) ++cg_failures_;
      if (report.converged || report.cg_failed) continue;
      ++unconverged_;
      longest_step_ = std::max(longest_step_, report.step);
    }
  }

  /// Returns the target's entry in the report.
  std::string commit(const RigidityOptions& options, Solver solver, Backend backend) {
    Notes notes = writer_.commit();
    if (unconverged_ > 0 && options.tolerance > 0) {
      notes.push_back(
          fmt::format("{}: {} of {} did not converge in {}, and still moved by up to {:.1e} of the diagonal; "
                      "raise --iterations",
                      path_, unconverged_, counted(frames_, "frame"),
                      counted(static_cast<std::size_t>(options.iterations), "iteration"), longest_step_));
    }
    if (cg_failures_ > 0) {
      notes.push_back(
          fmt::format("{}: conjugate gradients did not converge in {} of {}; use --solver cholesky", path_,
                      cg_failures_, counted(frames_, "frame")));
    }
    context_.note(notes);
    const std::string_view solver_name = solver == Solver::kCg ? "cg" : "cholesky";
    context_.say(
        fmt::format("wrote {}: {} of {} on {} ({}, up to {}), {:.2f} s", path_, counted(frames_, "frame"),
                    counted_vertices(mesh_.vertex_count()), to_string(backend), solver_name,
                    counted(static_cast<std::size_t>(most_iterations_), "iteration"), context_.seconds()));
    return fmt::format(R"({{"target": {}, "output": {}, "vertices": {}, "solver": "{}", "converged": {}}})",
                       json_string(mesh_.name), json_string(path_), mesh_.vertex_count(), solver_name,
                       unconverged_ + cg_failures_ == 0);
  }

 private:
  [[nodiscard]] std::string to_json(const FrameReport& report) const {
    const auto number = [](double value) {
      return std::isfinite(value) ? fmt::format("{:.8g}", value) : "null";
    };
    std::string history;
    for (const auto& [energy, step] : report.history) {
      history += fmt::format(R"({}{{"energy": {}, "step": {}}})", history.empty() ? "" : ", ", number(energy),
                             number(step));
    }
    return fmt::format(
        R"({{"output": {}, "frame": {}, "iterations": {}, "cg_iterations": {}, "converged": {}, "history": [{}]}})",
        json_string(path_), frames_, report.iterations, report.cg_iterations, report.converged, history);
  }

  std::string path_;
  const Mesh& mesh_;
  Context& context_;
  AnimationWriter writer_;
  std::size_t frames_ = 0;
  std::size_t unconverged_ = 0;
  std::size_t cg_failures_ = 0;
  int most_iterations_ = 0;
  double longest_step_ = 0;
};

void report_run(Context& context, Backend backend, std::size_t frames, const std::string& targets) {
  context.report("backend", json_string(to_string(backend)));
  context.report("frames", std::to_string(frames));
  context.report("targets", '[' + targets + ']');
}

Strings inputs_of(Strings files, const RigidityArguments& rigidity,
                  std::initializer_list<const Strings*> lists = {}) {
  for (const Strings* list : lists) files.insert(files.end(), list->begin(), list->end());
  for (const Strings* list : {&rigidity.rigidity, &rigidity.animation_weight, &rigidity.handles}) {
    files.insert(files.end(), list->begin(), list->end());
  }
  return files;
}

/// One target's correspondence, from its map or its markers.
class MapRequest {
 public:
  MapRequest(const TransferArguments& arguments, std::size_t index)
      : options_(arguments.correspond),
        map_(value_for(arguments.maps, "--map", index, arguments.targets.size(), "target")),
        markers_(value_for(arguments.markers, "--markers", index, arguments.targets.size(), "target")),
        key_(fmt::format("{} {} {}",
                         json_strings({arguments.source, arguments.targets[index], map_, markers_}),
                         options_.max_distance, static_cast<int>(options_.alignment))) {}

  [[nodiscard]] const std::string& key() const { return key_; }

  std::shared_ptr<const Correspondence> get(const Mesh& source, const Mesh& target, Context& context) const {
    auto map = context.plan(key_, 16 * (source.corners.size() + target.corners.size()),
                            [&] { return make(source, target, context); });
    context.note(map->notes);
    return map;
  }

 private:
  Correspondence make(const Mesh& source, const Mesh& target, Context& context) const {
    if (!map_.empty()) {
      Correspondence map = read_map(map_);
      rigidity::check_map(map_, map, source, target);
      return map;
    }
    const std::vector<Marker> markers =
        markers_.empty() ? std::vector<Marker>() : read_markers(markers_, source, target);
    Correspondence map = correspond(source, target, markers, options_);
    if (!markers.empty()) {
      context.say(fmt::format("{}: matched {} of {} from {}", target.name, map.matched_count(),
                              counted(map.target_triangles.size(), "triangle"),
                              counted(markers.size(), "marker")));
    }
    return map;
  }

  CorrespondOptions options_;
  std::string map_;
  std::string markers_;
  std::string key_;
};

}  // namespace

void run_correspond(const TransferArguments& arguments, Context& context) {
  if (arguments.targets.size() != 1 || arguments.outputs.size() != 1) {
    fail("correspond takes one target and one output");
  }
  const std::string& output = arguments.outputs[0];
  if (io::find_format(output) != nullptr) {
    fail("{}: a map is JSON, not a mesh; name it .map or .json", output);
  }
  context.protect(inputs_of({arguments.source}, {}, {&arguments.targets, &arguments.markers}), {output});
  // Opened and dropped, so that a bad path fails before the work.
  std::ignore = io::OutputFile(output);
  const std::shared_ptr<const Mesh> source = context.mesh(arguments.source);
  const Correspondence map =
      *MapRequest(arguments, 0).get(*source, *context.mesh(arguments.targets[0]), context);
  write_map(output, map);
  context.report("triangles", std::to_string(map.target_triangles.size()));
  context.report("matched", std::to_string(map.matched_count()));
  context.say(
      fmt::format("wrote {}: {}, {:.2f} s", output, counted(map.pairs.size(), "pair"), context.seconds()));
}

void run_transfer(const TransferArguments& arguments, Context& context) {
  const Strings names = names_for(arguments.outputs, arguments.targets, "target");
  context.protect(inputs_of({arguments.source}, arguments.rigidity,
                            {&arguments.poses, &arguments.targets, &arguments.markers, &arguments.maps}),
                  names);
  const std::shared_ptr<const Mesh> shared_source = context.mesh(arguments.source);
  const Mesh& source = *shared_source;
  require_faces(source.name, source.face_count());
  AnimationReader poses({arguments.poses.begin(), arguments.poses.end()},
                        {context.fps(), arguments.frames.clip, arguments.frames.blendshapes, &source});
  context.note(poses.notes());

  std::vector<std::shared_ptr<const Mesh>> targets;
  std::deque<Output> outputs;
  std::vector<Rigidity> settings;
  for (std::size_t t = 0; t < names.size(); ++t) {
    const Mesh& target = *targets.emplace_back(context.mesh(arguments.targets[t]));
    context.note(target.notes);
    settings.emplace_back(arguments.rigidity, target, t, names.size());
    if (const std::size_t keyed = settings.back().handles.frame_count(); keyed > poses.frame_count()) {
      context.note({fmt::format("{}: the handles run for {}, but the poses end after {}", target.name,
                                counted(keyed, "frame"), poses.frame_count())});
    }
    outputs.emplace_back(names[t], target, poses.frame_count(),
                         write_options(poses, arguments.frames, names[t], context), context);
  }
  std::vector<Transfer> transfers;
  std::string keys;
  for (std::size_t t = 0; t < names.size(); ++t) {
    const MapRequest request(arguments, t);
    const std::shared_ptr<const Correspondence> map = request.get(source, *targets[t], context);
    const std::string key = request.key() + settings[t].key;
    transfers.push_back(*context.plan(key, kPlanBytes * targets[t]->vertex_count(), [&] {
      return Transfer(source, *targets[t], *map, settings[t].options);
    }));
    context.note(transfers.back().notes());
    keys += key;
  }

  SharedSolve workspace(keys, poses.frame_count(), context,
                        [&] { return TransferWorkspace(transfers, context.execution()); });
  std::vector<TransferResult> results;
  std::vector<Animation> handles(names.size());
  for (std::size_t done = 0; done < poses.frame_count();) {
    context.progress(done, poses.frame_count());
    const Animation chunk = poses.read(workspace.chunk_frames());
    if (const double size = diagonal(chunk.frame(0)) / diagonal(source.positions);
        done == 0 && (size > 5 || size < 0.2)) {
      context.note(
          {fmt::format("{}: the first pose is {:.3g} times the size of {}; are they in different units?",
                       arguments.poses[0], size, source.name)});
    }
    for (std::size_t t = 0; t < names.size(); ++t) {
      handles[t] = settings[t].handles.sample(done, chunk.frame_count());
    }
    workspace.apply({chunk, handles, results});
    for (std::size_t t = 0; t < names.size(); ++t) outputs[t].write(results[t]);
    done += chunk.frame_count();
  }
  std::string entries;
  for (std::size_t t = 0; t < names.size(); ++t) {
    entries.append(t == 0 ? "" : ", ")
        .append(outputs[t].commit(settings[t].options, transfers[t].solver(), workspace.backend()));
  }
  report_run(context, workspace.backend(), poses.frame_count(), entries);
}

void run_arap(const ArapArguments& arguments, Context& context) {
  context.protect(inputs_of({arguments.mesh}, arguments.rigidity), {arguments.output});
  const std::shared_ptr<const Mesh> shared_mesh = context.mesh(arguments.mesh);
  const Mesh& mesh = *shared_mesh;
  context.note(mesh.notes);
  const Rigidity settings(arguments.rigidity, mesh, 0, 1);
  const std::size_t frames = settings.handles.frame_count();
  Output output(arguments.output, mesh, frames, context.write_options(), context);
  const std::string key = json_string(arguments.mesh) + settings.key;
  const Arap arap =
      *context.plan(key, kPlanBytes * mesh.vertex_count(), [&] { return Arap(mesh, settings.options); });
  context.note(arap.notes());

  SharedSolve workspace(key, frames, context, [&] { return ArapWorkspace(arap, context.execution()); });
  std::vector<TransferResult> results(1);
  for (std::size_t done = 0; done < frames; done += results[0].frames.frame_count()) {
    context.progress(done, frames);
    workspace.apply(
        {settings.handles.sample(done, std::min(workspace.chunk_frames(), frames - done)), {}, results});
    output.write(results[0]);
  }
  report_run(context, workspace.backend(), frames,
             output.commit(settings.options, arap.solver(), workspace.backend()));
}

}  // namespace pliant::cli
