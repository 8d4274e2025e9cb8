// pliant tool and animate.

#include <algorithm>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "core/progress.hpp"
#include "io/input_file.hpp"
#include "lattice/layout.hpp"
#include "pliant/scene.hpp"

namespace pliant::cli {

void write_changing_faces(const std::string& path, std::size_t frames,
                          const std::function<Mesh(std::size_t)>& mesh_at, Backend backend,
                          Context& context) {
  std::size_t most = 0;
  const auto noted = [&](std::size_t frame) {
    context.progress(frame, frames);
    Mesh mesh = mesh_at(frame);
    context.note(mesh.notes);
    most = std::max(most, mesh.face_count());
    return mesh;
  };
  context.note(write_sequence(path, frames, noted, context.write_options()));
  context.wrote(path, frames, (frames > 1 ? "up to " : "") + counted(most, "triangle"), backend);
}

void run_tool(const ToolArguments& arguments, Context& context) {
  context.protect({arguments.input}, {arguments.output});
  Tool tool;
  if (io::extension_of(arguments.input) == ".prm") {
    if (!arguments.size.empty() || arguments.margin != 0) {
      fail("--size and --margin are for a box around a mesh, not for a .prm");
    }
    tool = read_tool(arguments.input);
  } else {
    const Mesh mesh = read_mesh(arguments.input);
    tool.layout.size = {4, 4, 4};
    std::copy(arguments.size.begin(), arguments.size.end(), tool.layout.size.begin());
    const std::array unit{Vec3{}, Vec3{1, 1, 1}};
    const Affine fitted = blaming(mesh.name, [&] { return fit_box(unit, mesh.positions, arguments.margin); });
    tool.deformed = tool.rest = box_lattice(tool.layout.size, fitted(unit[0]), fitted(unit[1]));
  }
  if (arguments.basis) tool.layout.basis.fill(*arguments.basis);
  tool.layout.outside = arguments.outside.value_or(tool.layout.outside);
  write_tool(arguments.output, tool);
  context.say(
      fmt::format("wrote {}: {} control points", arguments.output, lattice::to_string(tool.layout.size)));
}

void run_animate(const AnimateArguments& arguments, Context& context) {
  const Scene scene = *context.workbench().plans().get(
      arguments.scene, [&] { return read_scene(arguments.scene); },
      [](const Scene& read) { return 400 * read.mesh().vertex_count(); });
  Strings inputs(scene.files().begin(), scene.files().end());
  inputs.push_back(arguments.scene);
  context.protect(inputs, {arguments.output});
  context.note(scene.mesh().notes);
  WriteOptions options = context.write_options(scene.fps());
  const std::size_t frames = arguments.time     ? 1
                             : arguments.frames ? *arguments.frames
                                                : frames_in(scene.duration(), options.fps);
  if (arguments.frames > 1 && !context.fps() && scene.duration() > 0) {
    options.fps = std::clamp(static_cast<double>(frames - 1) / scene.duration(), 1e-3, 1e6);
  }
  const auto time_of = [&](std::size_t f) {
    return arguments.time.value_or(arguments.frames ? scene.duration() * progress_at(f, frames)
                                                    : static_cast<double>(f) / options.fps);
  };

  SceneWorkspace workspace(scene, context.execution());
  if (arguments.subdivide) {
    write_changing_faces(
        arguments.output, frames,
        [&](std::size_t f) { return workspace.subdivide(time_of(f), *arguments.subdivide); },
        workspace.backend(), context);
    return context.note(workspace.notes());
  }
  // The output's rest shape is its first frame.
  Mesh mesh = scene.mesh();
  Animation chunk;
  workspace.evaluate(std::array{time_of(0)}, chunk);
  mesh.positions.assign(chunk.positions().begin(), chunk.positions().end());
  AnimationWriter writer(arguments.output, mesh, frames, options);
  writer.write(chunk);
  std::vector<double> times;
  for (std::size_t done = 1; done < frames; done += times.size()) {
    context.progress(done, frames);
    times.resize(std::min(workspace.chunk_frames(), frames - done));
    for (std::size_t f = 0; f < times.size(); ++f) times[f] = time_of(done + f);
    workspace.evaluate(times, chunk);
    writer.write(chunk);
  }
  context.note(workspace.notes());
  context.note(writer.commit());
  context.wrote(arguments.output, frames, counted_vertices(mesh.vertex_count()), workspace.backend());
}

}  // namespace pliant::cli
