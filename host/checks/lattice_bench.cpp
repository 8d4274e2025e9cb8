#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/lattices.hpp"

namespace pliant::checks {
namespace {

/// An 8 × 8 × 8 B-spline lattice around the mesh, whose final shape differs in each frame. If it travels, the
/// mesh is embedded anew in each.
Timer time_lattice(const Mesh& mesh, const BenchSettings& settings, bool curved, bool travels) {
  Tool tool{.layout = {.size = {8, 8, 8}}};
  tool.rest = box_lattice(tool.layout.size, {0, 0, 0}, {1, 1, 1});
  const Affine fitted = fit_box(tool.rest, mesh.positions, 0.1);
  for (Vec3& p : tool.rest) p.y += curved ? 0.05 * std::sin(6 * p.x) : 0;
  const Lattice lattice(tool);
  const auto run = [=](LatticeWorkspace& workspace, const Animation& deformed, Animation& result) {
    std::vector<LatticeJob> jobs;
    for (std::size_t f = 0; f < result.frame_count() && travels; ++f) {
      const Affine shift{{}, {0.05 * std::sin(static_cast<double>(f)), 0, 0}};
      jobs.push_back({lattice, mesh.positions, deformed.frame(f), result.frame(f), fitted * shift});
    }
    if (!travels) jobs.push_back({lattice, mesh.positions, deformed.positions(), result.positions(), fitted});
    workspace.apply(jobs);
  };
  const auto finals = [rest = tool.rest](std::size_t frames) {
    Animation deformed;
    for (std::uint32_t f = 0; f < frames; ++f) deformed.add_frame(examples::shaken(rest, 0.04, f));
    return deformed;
  };
  Animation expected(mesh.vertex_count(), 1);
  LatticeWorkspace reference({.backend = Backend::kReference});
  run(reference, finals(1), expected);

  return [=, size = diagonal(mesh.positions)](const Execution& execution) {
    LatticeWorkspace workspace(execution);
    const Animation deformed = finals(settings.frames.value_or(
        workspace.backend() == Backend::kReference ? 1 : workspace.chunk_frames(expected.vertex_count())));
    Animation result(expected.vertex_count(), deformed.frame_count());
    run(workspace, deformed, result);
    return Timing{.frames = result.frame_count(),
                  .seconds = fastest(settings.repeats, [&] { run(workspace, deformed, result); }),
                  .error = relative_distance(result.frame(0), expected.frame(0), size)};
  };
}

}  // namespace

std::vector<BenchJob> lattice_jobs() {
  const auto job = [](const char* name, bool curved, bool travels) {
    return BenchJob{
        name, [=](const Mesh& m, const BenchSettings& s) { return time_lattice(m, s, curved, travels); },
        1e-5};
  };
  return {job("lattice", false, false), job("moving-lattice", false, true),
          job("curved-lattice", true, true)};
}

}  // namespace pliant::checks
