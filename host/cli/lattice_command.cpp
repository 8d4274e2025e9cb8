// pliant lattice.

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <map>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "core/progress.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "lattice/findings.hpp"
#include "mesh/merge.hpp"
#include "mesh/normals.hpp"
#include "mesh/require_faces.hpp"

namespace pliant::cli {
namespace {

struct LoadedTool {
  Tool tool;
  Lattice lattice;
  /// The chunk's final lattices.
  Animation finals{};
  /// Its folds, which all its meshes share.
  lattice::Findings findings{};
};

LoadedTool load_tool(const std::string& path, const LatticeArguments& arguments) {
  Tool tool = read_tool(path);
  tool.strength = arguments.strength.value_or(tool.strength);
  tool.layout.outside = arguments.outside.value_or(tool.layout.outside);
  LoadedTool loaded{tool, Lattice(tool)};
  blaming(path, [&] { loaded.findings.look_for_folds(loaded.lattice, tool.at(1), ""); });
  return loaded;
}

/// One mesh, with its tool and its share of the current chunk.
struct Subject {
  std::shared_ptr<const Mesh> shared;
  const LoadedTool& tool;
  const Mesh& mesh = *shared;
  Affine placement{};
  Weights weights{};
  std::optional<Embedding> embedding{};
  Animation normals{};
  Animation frames{};
  Animation frame_normals{};
  lattice::Findings findings{};

  [[nodiscard]] LatticeJob job() const {
    return {.lattice = tool.lattice,
            .points = mesh.positions,
            .deformed = tool.finals.positions(),
            .placement = placement,
            .weights = weights.values(),
            .embedding = embedding ? &*embedding : nullptr};
  }
};

/// The points, in all their frames, that are worth a launch of their own. On the CPU they still fit its
/// cache.
constexpr double kFullOnGpu = 1e6;
constexpr double kFullOnCpu = 5e4;

/// One command's part of a launch.
struct Request {
  std::span<const LatticeJob> jobs;
  std::vector<LatticeReport> reports{};
};

void launch(LatticeWorkspace& workspace, std::span<Request* const> requests) {
  std::vector<LatticeJob> jobs;
  for (const Request* request : requests) jobs.insert(jobs.end(), request->jobs.begin(), request->jobs.end());
  const std::vector<LatticeReport> reports = workspace.apply(jobs);
  auto next = reports.begin();
  for (Request* request : requests) {
    request->reports.assign(next, next + std::ssize(request->jobs));
    next += std::ssize(request->jobs);
  }
}

class LatticeCommand {
 public:
  LatticeCommand(const LatticeArguments& arguments, Context& context)
      : arguments_(arguments),
        context_(context),
        workspace_(context.workbench().workspace(context.execution_key(),
                                                 [&] { return LatticeWorkspace(context.execution()); })),
        joined_(arguments.joined()),
        outputs_(arguments.names_of(arguments.outputs)),
        normals_(arguments.names_of(arguments.normals)),
        options_(context.write_options()),
        frames_(arguments.frames.value_or(1)) {
    check_names();
    for (std::size_t m = 0; m < arguments.meshes.size(); ++m) load(m);
    if (arguments.poses.empty()) return;
    if (subjects_.size() > 1) fail("--poses animates one mesh, and there are {}", subjects_.size());
    poses_.emplace(std::vector<std::filesystem::path>(arguments.poses.begin(), arguments.poses.end()),
                   ReadOptions{context.fps(), arguments.poses_format.clip, false, &subjects_[0].mesh});
    context.note(poses_->notes());
    frames_ = poses_->frame_count();
    options_ = write_options(*poses_, arguments.poses_format, outputs_[0], context);
  }

  void run() {
    arguments_.subdivide ? write_subdivided() : write_frames();
    Strings entries;
    for (const auto& [path, tool] : tools_) context_.note(tool.findings.notes(path, ""));
    for (const Subject& subject : subjects_) {
      context_.note(subject.findings.notes(subject.tool.tool.name, subject.mesh.name));
      if (const std::size_t outside = subject.findings.worst().outside; arguments_.fit && outside > 0) {
        context_.note({fmt::format("{}: the fitted tool leaves {} outside", subject.mesh.name,
                                   counted_vertices(outside))});
      }
      entries.push_back(fmt::format(
          R"({{"mesh": {}, "vertices": {}, "outside": {}, "failed": {}, "folded_cells": {}}})",
          json_string(subject.mesh.name), subject.mesh.vertex_count(), subject.findings.worst().outside,
          subject.findings.worst().failed, subject.tool.findings.folded_cells()));
    }
    context_.report("meshes", fmt::format("[{}]", fmt::join(entries, ", ")));
  }

 private:
  void check_names() {
    if (normals_.size() > outputs_.size()) fail("--normals takes one file for each output");
    Strings inputs;
    for (const Strings* list :
         {&arguments_.meshes, &arguments_.tools, &arguments_.weights, &arguments_.poses}) {
      inputs.insert(inputs.end(), list->begin(), list->end());
    }
    Strings written = outputs_;
    for (const std::string& name : normals_) {
      if (io::extension_of(written.emplace_back(name)) != ".npy") {
        fail("{}: normals are written as .npy", name);
      }
    }
    context_.protect(inputs, written);
  }

  void load(std::size_t m) {
    const std::size_t count = arguments_.meshes.size();
    const std::string path = value_for(arguments_.tools, "--tool", m, count, "mesh");
    if (!tools_.contains(path)) {
      const std::string key =
          fmt::format("{} {} {}", arguments_.strength.value_or(NAN),
                      arguments_.outside ? static_cast<int>(*arguments_.outside) : -1, path);
      tools_.emplace(path, *context_.workbench().plans().get(
                               key, [&] { return load_tool(path, arguments_); },
                               [](const LoadedTool& loaded) { return 400 * loaded.tool.rest.size(); }));
    }
    Subject& subject = subjects_.emplace_back(Subject{context_.mesh(arguments_.meshes[m]), tools_.at(path)});
    const Mesh& mesh = subject.mesh;
    context_.note(mesh.notes);
    if (arguments_.poses.empty() && io::input_format(mesh.name).open != nullptr &&
        AnimationReader({mesh.name}).frame_count() > 1) {
      context_.note({fmt::format(
          "{}: its animation is left out; name it after --poses too, to deform each frame", mesh.name)});
    }
    if (arguments_.fit) {
      subject.placement = blaming(mesh.name, [&] { return subject.tool.lattice.fit(mesh.positions); });
    }
    if (const std::string file = value_for(arguments_.weights, "--weights", m, count, "mesh");
        !file.empty()) {
      subject.weights = read_weights(file, mesh, WeightChannel::kRigidity);
    }
    if (!normals_.empty() || arguments_.subdivide) require_faces(mesh.name, mesh.face_count());
    subject.normals = subject.frames = subject.frame_normals = Animation(mesh.vertex_count());
  }

  /// The subjects that go into an output.
  [[nodiscard]] std::pair<std::size_t, std::size_t> members(std::size_t output) const {
    return joined_ ? std::pair<std::size_t, std::size_t>(0, subjects_.size()) : std::pair(output, output + 1);
  }

  static void join(Mesh& all, const Mesh& mesh, bool alone) {
    const bool named = !mesh.parts.empty() && !mesh.parts[0].object.empty();
    append(all, mesh, alone || named ? "" : std::filesystem::path(mesh.name).stem().string());
  }

  void set_finals(std::size_t first, std::size_t count) {
    for (auto& [path, loaded] : tools_) {
      loaded.finals = {};
      for (std::size_t f = first; f < first + count; ++f) {
        loaded.finals.add_frame(loaded.tool.at(poses_ ? 1 : progress_at(f, frames_)));
      }
    }
  }

  /// Fills the subjects' frames.
  void deform(std::size_t first, std::size_t count) {
    set_finals(first, count);
    const Animation poses = poses_ ? poses_->read(count) : Animation();
    // Poses have an embedding each; a mesh at rest has one for all its frames.
    const std::size_t runs = poses_ ? count : 1;
    std::vector<LatticeJob> jobs;
    for (Subject& subject : subjects_) {
      if (!poses_ && first == 0 && count < frames_ && subject.tool.lattice.is_curved()) {
        subject.embedding = workspace_->embed(subject.job());
      }
      subject.frames.resize(count);
      subject.normals.resize(normals_.empty() ? 0 : runs);
      subject.frame_normals.resize(normals_.empty() ? 0 : count);
      for (std::size_t run = 0; run < runs; ++run) {
        const auto share = [&](auto all) {
          return all.subspan(run * (all.size() / runs), all.size() / runs);
        };
        LatticeJob& job = jobs.emplace_back(subject.job());
        if (poses_) job.points = poses.frame(run);
        job.deformed = share(job.deformed);
        job.result = share(subject.frames.positions());
        if (normals_.empty()) continue;
        const std::vector<Vec3> normals = vertex_normals(subject.mesh, job.points);
        std::copy(normals.begin(), normals.end(), subject.normals.frame(run).begin());
        job.normals = subject.normals.frame(run);
        job.result_normals = share(subject.frame_normals.positions());
      }
    }
    Request request{jobs};
    std::size_t points = 0;
    for (const LatticeJob& job : jobs) points += job.result.size();
    const double share = count < frames_
                             ? 1
                             : static_cast<double>(points) /
                                   (workspace_->backend() == Backend::kCuda ? kFullOnGpu : kFullOnCpu);
    context_.workbench().together(workspace_.get(), share, request,
                                  [&](std::span<Request* const> all) { launch(*workspace_, all); });
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      subjects_[j / runs].findings.add(jobs[j], request.reports[j]);
    }
  }

  void write_chunk(std::size_t output, Animation Subject::* frames, AnimationWriter& writer) {
    const auto [first, end] = members(output);
    if (end == first + 1) return writer.write(subjects_[first].*frames);
    std::vector<Vec3> all;
    for (std::size_t f = 0; f < (subjects_[first].*frames).frame_count(); ++f) {
      all.clear();
      for (const Subject& subject : subjects_) {
        all.insert(all.end(), (subject.*frames).frame(f).begin(), (subject.*frames).frame(f).end());
      }
      writer.write(all);
    }
  }

  void write_frames() {
    Mesh all;
    std::size_t points = 0;
    for (const Subject& subject : subjects_) {
      if (joined_ && subjects_.size() > 1) join(all, subject.mesh, false);
      points += subject.mesh.vertex_count() * ((poses_ ? 2 : 1) + (normals_.empty() ? 0 : 2)) +
                2 * subject.tool.tool.rest.size();
    }
    context_.note(all.notes);
    const auto mesh_of = [&](std::size_t output) -> const Mesh& {
      return all.positions.empty() ? subjects_[output].mesh : all;
    };
    std::vector<AnimationWriter> writers;
    std::vector<AnimationWriter> normal_writers;
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      writers.emplace_back(outputs_[o], mesh_of(o), frames_, options_);
      if (!normals_.empty()) normal_writers.emplace_back(normals_[o], mesh_of(o), frames_);
    }
    const std::size_t chunk = workspace_->chunk_frames(points);
    for (std::size_t done = 0; done < frames_; done += chunk) {
      context_.progress(done, frames_);
      deform(done, std::min(chunk, frames_ - done));
      for (std::size_t o = 0; o < outputs_.size(); ++o) {
        write_chunk(o, &Subject::frames, writers[o]);
        if (!normals_.empty()) write_chunk(o, &Subject::frame_normals, normal_writers[o]);
      }
    }
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      if (!normals_.empty()) normal_writers[o].commit();
      context_.note(writers[o].commit());
      context_.wrote(outputs_[o], frames_, counted_vertices(mesh_of(o).vertex_count()),
                     workspace_->backend());
    }
  }

  Mesh subdivided(std::size_t output, std::size_t frame) {
    set_finals(frame, 1);
    Mesh all;
    const auto [first, end] = members(output);
    for (std::size_t m = first; m < end; ++m) {
      Subject& subject = subjects_[m];
      Mesh posed = subject.mesh;
      if (poses_) {
        const Animation pose = poses_->read(1);
        posed.positions.assign(pose.positions().begin(), pose.positions().end());
      }
      // The mesh's own vertices say which points are outside, or fail.
      subject.frames.resize(1);
      LatticeJob job = subject.job();
      job.points = posed.positions;
      job.result = subject.frames.positions();
      subject.findings.add(job, workspace_->apply({&job, 1})[0]);
      const Mesh refined = workspace_->subdivide(posed, job, *arguments_.subdivide);
      if (refined.vertex_count() > subject.mesh.vertex_count()) subject.findings.mark_reached();
      join(all, refined, end == first + 1);
    }
    return all;
  }

  void write_subdivided() {
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      write_changing_faces(
          outputs_[o], frames_, [&](std::size_t frame) { return subdivided(o, frame); },
          workspace_->backend(), context_);
    }
  }

  const LatticeArguments& arguments_;
  Context& context_;
  std::shared_ptr<LatticeWorkspace> workspace_;
  /// Whether all the meshes go into one output.
  bool joined_;
  Strings outputs_;
  Strings normals_;
  WriteOptions options_;
  std::size_t frames_;
  std::map<std::string, LoadedTool> tools_;
  std::deque<Subject> subjects_;
  std::optional<AnimationReader> poses_;
};

}  // namespace

void run_lattice(const LatticeArguments& arguments, Context& context) {
  LatticeCommand(arguments, context).run();
}

}  // namespace pliant::cli
