// Meshes in a pair of lattices.

#include <deque>
#include <map>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "cpu/threads.hpp"
#include "device/frames.hpp"
#include "files/input_file.hpp"
#include "formats/formats.hpp"
#include "jobs/run.hpp"
#include "lattice/findings.hpp"
#include "lattice/tears.hpp"
#include "mesh/merge.hpp"
#include "mesh/normals.hpp"
#include "mesh/require_faces.hpp"

namespace pliant::jobs {
namespace {

struct LoadedTool {
  Tool tool;
  Lattice lattice;
  /// The chunk's final lattices.
  Animation finals{};
  /// Its folds, which all its meshes share.
  lattice::Findings findings{};
};

LoadedTool load_tool(const DeformJob& job) {
  Tool tool = read_tool(job.tool[0]);
  tool.strength = job.strength.value_or(tool.strength);
  tool.layout.outside = job.outside.value_or(tool.layout.outside);
  LoadedTool loaded{tool, Lattice(tool)};
  blaming(job.tool[0], [&] { loaded.findings.look_for_folds(loaded.lattice, tool.at(1), ""); });
  return loaded;
}

/// One mesh, with its tool.
struct Subject {
  std::shared_ptr<const Mesh> shared;
  const LoadedTool& tool;
  const Mesh& mesh = *shared;
  Affine placement{};
  Weights weights{};
  std::optional<Embedding> embedding{};
  /// Of its points at rest, or in each of the chunk's poses.
  Animation normals{};
  /// Its share of a chunk's points and normals, where several meshes go into one output.
  std::array<FrameBuffer, 2> shares{};
  lattice::Findings findings{};

  [[nodiscard]] Deformation deformation(ConstFrameView points, FrameView result) const {
    return {.lattice = tool.lattice,
            .points = points,
            .deformed = tool.finals.positions(),
            .result = result,
            .placement = placement,
            .weights = weights.values(),
            .embedding = embedding ? &*embedding : nullptr};
  }

  [[nodiscard]] Notes tears() const {
    const std::vector<Vec3> deformed = tool.tool.at(1);
    const Deformation job{
        .lattice = tool.lattice, .deformed = deformed, .placement = placement, .weights = weights.values()};
    return lattice::tears_in(mesh, job, tool.tool.name, mesh.name);
  }

  void find_normals(ConstFrameView points) {
    normals.resize(points.frames);
    kernels::cpu::in_parallel(points.frames, [&](std::size_t f) {
      std::vector<Vec3> scratch;
      const std::vector<Vec3> found = vertex_normals(mesh, io::doubles_of(points, f, scratch));
      std::copy(found.begin(), found.end(), normals.frame(f).begin());
    });
  }
};

/// The points, in all their frames, that are worth a launch of their own. On the CPU they still fit its
/// cache.
constexpr double kFullOnGpu = 1e6;
constexpr double kFullOnCpu = 5e4;

/// One job's part of a launch.
struct Request {
  std::vector<Deformation> deformations{};
  std::vector<LatticeReport> reports{};
};

void launch(LatticeWorkspace& workspace, std::span<Request* const> requests, Verifier* verifier) {
  std::vector<Deformation> all;
  for (const Request* request : requests) {
    all.insert(all.end(), request->deformations.begin(), request->deformations.end());
  }
  const std::vector<LatticeReport> reports = workspace.apply(all, {.verifier = verifier});
  auto next = reports.begin();
  for (Request* request : requests) {
    request->reports.assign(next, next + std::ssize(request->deformations));
    next += std::ssize(request->deformations);
  }
}

class Deformer {
 public:
  Deformer(const DeformJob& job, Context& context)
      : job_(job),
        context_(context),
        joined_(is_joined(job) && job.mesh.size() > 1),
        outputs_(outputs_of(job, job.output)),
        normals_(outputs_of(job, job.normals)),
        options_(context.write_options()),
        frames_(job.frames.value_or(1)) {
    if (normals_.size() > outputs_.size()) fail("--normals takes one file for each output");
    for (const std::string& name : normals_) {
      if (io::extension_of(name) != ".npy") fail("{}: normals are written as .npy", name);
    }
    for (std::size_t m = 0; m < job.mesh.size(); ++m) load(m);
    if (!job.poses.empty()) open_poses();
    Workload workload;
    for (const Subject& subject : subjects_) {
      workload =
          workload + subject.tool.lattice.workload(subject.mesh.vertex_count(), frames_, poses_.has_value());
    }
    const Execution execution = context.choose(workload);
    workspace_ =
        context.workbench().workspace(context.execution_key(), [&] { return LatticeWorkspace(execution); });
  }

  void run() {
    job_.subdivide ? write_subdivided() : write_frames();
    for (const auto& [path, tool] : tools_) context_.note(tool.findings.notes(path, ""));
    Json entries;
    for (const Subject& subject : subjects_) {
      const auto [outside, failed] = subject.findings.worst();
      context_.note(subject.findings.notes(subject.tool.tool.name, subject.mesh.name));
      if (outside > 0 && outside < subject.mesh.vertex_count()) context_.note(subject.tears());
      if (job_.fit && outside > 0) {
        context_.note({fmt::format("{}: the fitted tool leaves {} outside", subject.mesh.name,
                                   counted_vertices(outside))});
      }
      entries.push_back({{"mesh", subject.mesh.name},
                         {"vertices", subject.mesh.vertex_count()},
                         {"outside", outside},
                         {"failed", failed},
                         {"folded_cells", subject.tool.findings.folded_cells()}});
    }
    context_.report("meshes", std::move(entries));
  }

 private:
  void load(std::size_t m) {
    const std::size_t count = job_.mesh.size();
    const std::string path = value_for(job_.tool, "--tool", m, count, "mesh");
    if (!tools_.contains(path)) {
      DeformJob one = job_;
      one.tool = path;
      tools_.emplace(path, *context_.workbench().plans().get(
                               plan_key(one), [&] { return load_tool(one); },
                               [](const LoadedTool& loaded) { return 400 * loaded.tool.rest.size(); }));
    }
    Subject& subject = subjects_.emplace_back(Subject{context_.mesh(job_.mesh[m]), tools_.at(path)});
    const Mesh& mesh = subject.mesh;
    context_.note(mesh.notes);
    if (job_.poses.empty() && io::input_format(mesh.name).is_animated() &&
        AnimationReader({mesh.name}).frame_count() > 1) {
      context_.note({fmt::format(
          "{}: its animation is left out; name it after --poses too, to deform each frame", mesh.name)});
    }
    if (job_.fit) {
      subject.placement = blaming(mesh.name, [&] { return subject.tool.lattice.fit(mesh.positions); });
    }
    if (const std::string file = value_for(job_.weights, "--weights", m, count, "mesh"); !file.empty()) {
      subject.weights = read_weights(file, mesh, WeightChannel::kRigidity);
    }
    if (!normals_.empty() || job_.subdivide) require_faces(mesh.name, mesh.face_count());
    subject.normals = Animation(mesh.vertex_count());
  }

  void open_poses() {
    if (subjects_.size() > 1) fail("--poses animates one mesh, and there are {}", subjects_.size());
    poses_.emplace(std::vector<std::filesystem::path>(job_.poses.begin(), job_.poses.end()),
                   read_options(job_, false, subjects_[0].mesh));
    context_.note(poses_->notes());
    frames_ = poses_->frame_count();
    options_ = write_options(*poses_, false, outputs_[0], nullptr, context_);
  }

  static void join(Mesh& all, const Mesh& mesh, bool alone) {
    const bool named = !mesh.parts.empty() && !mesh.parts[0].object.empty();
    append(all, mesh, alone || named ? "" : std::filesystem::path(mesh.name).stem().string());
  }

  /// Poses share one final lattice.
  void set_finals(std::size_t first, std::size_t count) {
    for (auto& [path, loaded] : tools_) {
      loaded.finals = {};
      for (const double amount : poses_ ? std::vector{1.0} : progress_of(first, count, frames_)) {
        loaded.finals.add_frame(loaded.tool.at(amount));
      }
    }
  }

  /// `outputs` are the points of each output, and then any normals of each.
  void deform(std::size_t first, ConstFrameView poses, std::span<const FrameView> outputs,
              Verifier* verifier) {
    const std::size_t count = poses.frames;
    set_finals(first, count);
    Request request;
    std::size_t points = 0;
    for (std::size_t m = 0; m < subjects_.size(); ++m) {
      Subject& subject = subjects_[m];
      const ConstFrameView from = poses_ ? poses : frame_of(subject.mesh.positions);
      const auto room = [&](std::size_t kind) {
        return joined_ ? subject.shares[kind].resize(count, from.vertices)
                       : outputs[kind * outputs_.size() + m];
      };
      if (!poses_ && first == 0 && count < frames_ && subject.tool.lattice.is_curved()) {
        subject.embedding = workspace_->embed(subject.tool.lattice, from, subject.placement);
      }
      Deformation& work = request.deformations.emplace_back(subject.deformation(from, room(0)));
      points += work.result.points();
      if (normals_.empty()) continue;
      if (poses_ || first == 0) subject.find_normals(from);
      work.normals = subject.normals.view();
      work.result_normals = room(1);
    }
    // A verifier counts the frames of its own job.
    const double share = count < frames_ || verifier != nullptr
                             ? 1
                             : static_cast<double>(points) /
                                   (workspace_->backend() == Backend::kCuda ? kFullOnGpu : kFullOnCpu);
    context_.workbench().together({context_.execution_key(), share}, request,
                                  [&](std::span<Request* const> all) { launch(*workspace_, all, verifier); });
    for (std::size_t m = 0; m < subjects_.size(); ++m) {
      subjects_[m].findings.add(subjects_[m].mesh.vertex_count(), request.reports[m]);
    }
    for (std::size_t kind = 0; joined_ && kind < outputs.size(); ++kind) interleave(kind, outputs[kind]);
  }

  void interleave(std::size_t kind, FrameView output) const {
    kernels::cpu::in_parallel(output.frames, [&](std::size_t f) {
      std::size_t first = f * output.vertices;
      for (const Subject& subject : subjects_) {
        const FrameView share = subject.shares[kind].view().slice(f);
        copy_frames(share, output.run(first, share.vertices));
        first += share.vertices;
      }
    });
  }

  void write_frames() {
    Mesh all;
    std::size_t points = 0;
    for (const Subject& subject : subjects_) {
      if (joined_) join(all, subject.mesh, false);
      points += subject.mesh.vertex_count() * ((poses_ || joined_ ? 2 : 1) + (normals_.empty() ? 0 : 2)) +
                2 * subject.tool.tool.rest.size();
    }
    context_.note(all.notes);
    const auto mesh_of = [&](std::size_t output) -> const Mesh& {
      return joined_ ? all : subjects_[output].mesh;
    };
    std::vector<AnimationWriter> writers;
    writers.reserve(outputs_.size() + normals_.size());
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      writers.emplace_back(outputs_[o], mesh_of(o), frames_, options_);
    }
    for (std::size_t o = 0; o < normals_.size(); ++o) writers.emplace_back(normals_[o], mesh_of(o), frames_);

    Flow flow{.frames = frames_, .chunk_frames = workspace_->chunk_frames(points)};
    for (const AnimationWriter& writer : writers) {
      flow.outputs.push_back({writer.vertex_count(), writer.scalar()});
    }
    if (poses_) {
      flow.input = {poses_->vertex_count(), poses_->scalar()};
      flow.read = [&](FrameView chunk) { poses_->read(chunk); };
    }
    flow.compute = [this, verifier = context_.verifier(frames_)](std::size_t first, ConstFrameView poses,
                                                                 std::span<const FrameView> outputs) {
      deform(first, poses, outputs, verifier);
    };
    flow.write = [&](std::size_t output, ConstFrameView chunk) { writers[output].write(chunk); };
    context_.stream(flow);

    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      if (!normals_.empty()) writers[outputs_.size() + o].commit();
      context_.commit(writers[o], outputs_[o]);
      context_.wrote(outputs_[o], frames_, counted_vertices(mesh_of(o).vertex_count()));
    }
  }

  /// `verifiers` has an entry for each subject.
  Mesh subdivided(std::size_t output, std::size_t frame, std::span<Verifier* const> verifiers) {
    set_finals(frame, 1);
    Mesh all;
    for (std::size_t m = joined_ ? 0 : output; m < (joined_ ? subjects_.size() : output + 1); ++m) {
      Subject& subject = subjects_[m];
      std::optional<Mesh> copy;
      if (poses_) poses_->read(frame_of(copy.emplace(subject.mesh).positions));
      const Mesh& posed = copy ? *copy : subject.mesh;
      // The mesh's own vertices say which points are outside or fail, and are the ones that are verified.
      const Deformation own =
          subject.deformation(frame_of(posed.positions), subject.shares[0].resize(1, posed.vertex_count()));
      subject.findings.add(posed.vertex_count(), workspace_->apply({&own, 1}, {.verifier = verifiers[m]})[0]);
      const Mesh refined = workspace_->subdivide(posed, own, *job_.subdivide);
      if (refined.vertex_count() > subject.mesh.vertex_count()) subject.findings.mark_reached();
      join(all, refined, !joined_);
    }
    return all;
  }

  void write_subdivided() {
    std::vector<Verifier*> verifiers(subjects_.size());
    for (Verifier*& verifier : verifiers) verifier = context_.verifier(frames_);
    // Each output is published as it ends, so those of several meshes are verified before the first.
    for (std::size_t f = 0; outputs_.size() > 1 && verifiers[0] != nullptr && f < frames_; ++f) {
      set_finals(f, 1);
      for (std::size_t m = 0; m < subjects_.size(); ++m) {
        const std::vector<Vec3>& points = subjects_[m].mesh.positions;
        const Deformation own =
            subjects_[m].deformation(frame_of(points), subjects_[m].shares[0].resize(1, points.size()));
        workspace_->apply({&own, 1}, {.verifier = verifiers[m]});
      }
    }
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      write_changing_faces(
          outputs_[o], frames_, [&](std::size_t frame) { return subdivided(o, frame, verifiers); }, context_);
    }
  }

  const DeformJob& job_;
  Context& context_;
  /// Whether several meshes go into one output.
  bool joined_;
  Strings outputs_;
  Strings normals_;
  WriteOptions options_;
  std::size_t frames_;
  std::map<std::string, LoadedTool> tools_;
  std::deque<Subject> subjects_;
  std::optional<AnimationReader> poses_;
  std::shared_ptr<LatticeWorkspace> workspace_;
};

}  // namespace

void execute(const DeformJob& job, Context& context) { Deformer(job, context).run(); }

}  // namespace pliant::jobs
