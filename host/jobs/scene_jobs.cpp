// Making a tool, and playing a scene.

#include <algorithm>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "files/input_file.hpp"
#include "jobs/run.hpp"
#include "lattice/layout.hpp"
#include "pliant/scene.hpp"

namespace pliant::jobs {

void write_changing_faces(const std::string& path, std::size_t frames,
                          const std::function<Mesh(std::size_t)>& mesh_at, Context& context) {
  std::size_t most = 0;
  const auto noted = [&](std::size_t frame) {
    context.progress(frame, frames);
    Mesh mesh = mesh_at(frame);
    context.note(mesh.notes);
    most = std::max(most, mesh.face_count());
    return mesh;
  };
  context.note(write_sequence(path, frames, noted, context.write_options()));
  context.wrote(path, frames, (frames > 1 ? "up to " : "") + counted(most, "triangle"));
}

void execute(const ToolJob& job, Context& context) {
  Tool tool;
  if (io::extension_of(job.input) == ".prm") {
    if (job.size || job.margin != 0) {
      fail("--size and --margin are for a box around a mesh, not for a .prm");
    }
    tool = read_tool(job.input);
  } else {
    const Mesh mesh = read_mesh(job.input);
    tool.layout.size = job.size.value_or(LatticeSize{4, 4, 4});
    const std::array unit{Vec3{}, Vec3{1, 1, 1}};
    const Affine fitted = blaming(mesh.name, [&] { return fit_box(unit, mesh.positions, job.margin); });
    tool.deformed = tool.rest = box_lattice(tool.layout.size, fitted(unit[0]), fitted(unit[1]));
  }
  if (job.basis) tool.layout.basis.fill(*job.basis);
  tool.layout.outside = job.outside.value_or(tool.layout.outside);
  write_tool(job.output, tool);
  context.say(fmt::format("wrote {}: {} control points", job.output, lattice::to_string(tool.layout.size)));
}

void execute(const SceneJob& job, Context& context) {
  const Scene scene = *context.workbench().plans().get(
      plan_key(job), [&] { return read_scene(job.scene); },
      [](const Scene& read) { return 400 * read.mesh().vertex_count(); });
  context.protect({scene.files().begin(), scene.files().end()});
  context.note(scene.mesh().notes);
  WriteOptions options = context.write_options(scene.fps());
  const std::size_t frames = job.time     ? 1
                             : job.frames ? *job.frames
                                          : frames_in(scene.duration(), options.fps);
  if (job.frames > 1 && !job.common.fps && scene.duration() > 0) {
    options.fps = std::clamp(static_cast<double>(frames - 1) / scene.duration(), 1e-3, 1e6);
  }
  const auto times_from = [&](std::size_t first, std::size_t count) {
    if (job.time) return std::vector{*job.time};
    if (!job.frames) return times_of(first, count, options.fps);
    std::vector<double> times = progress_of(first, count, frames);
    for (double& time : times) time *= scene.duration();
    return times;
  };

  SceneWorkspace workspace(scene, context.choose(scene.workload(frames)));
  const ApplyOptions verified{.verifier = context.verifier(frames)};
  Mesh mesh = scene.mesh();
  if (job.subdivide) {
    const auto subdivided = [&](std::size_t f) {
      // The meshes' own vertices are the ones that are verified.
      if (verified.verifier != nullptr) workspace.apply(times_from(f, 1), frame_of(mesh.positions), verified);
      return workspace.subdivide(times_from(f, 1)[0], *job.subdivide);
    };
    write_changing_faces(job.output, frames, subdivided, context);
    return context.note(workspace.notes());
  }
  // The output's rest shape is its first frame.
  workspace.apply(times_from(0, 1), frame_of(mesh.positions), verified);
  AnimationWriter writer(job.output, mesh, frames, options);
  writer.write(mesh.positions);
  context.stream(writer, frames - 1, workspace.chunk_frames(), [&](std::size_t first, FrameView chunk) {
    workspace.apply(times_from(1 + first, chunk.frames), chunk, verified);
  });
  context.note(workspace.notes());
  context.commit(writer, job.output);
  context.wrote(job.output, frames, counted_vertices(mesh.vertex_count()));
}

}  // namespace pliant::jobs
