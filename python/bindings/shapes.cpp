// Lattices, scenes and morphs.

#include "bindings.hpp"
#include "lattice/names.hpp"
#include "pliant/lattice.hpp"
#include "pliant/morph.hpp"
#include "pliant/scene.hpp"

namespace pliant::python {
namespace {

/// With one frame of points, a job for all the final lattices; with more, a job for each frame.
std::vector<LatticeJob> jobs_of(const Lattice& lattice, std::size_t poses, std::span<const Vec3> deformed,
                                std::span<const double> weights, const Affine& placement) {
  const std::size_t each = poses == 1 ? deformed.size() : lattice.rest().size();
  std::vector<LatticeJob> jobs;
  jobs.reserve(poses);
  for (std::size_t f = 0; f < poses; ++f) {
    jobs.push_back({.lattice = lattice,
                    .deformed = deformed.subspan(deformed.size() == each ? 0 : f * each, each),
                    .placement = placement,
                    .weights = weights});
  }
  return jobs;
}

template <class T>
std::span<T> share_of(std::span<T> all, std::size_t index, std::size_t count) {
  return all.subspan(index * (all.size() / count), all.size() / count);
}

std::size_t most_failed(const std::vector<LatticeReport>& reports) {
  std::size_t most = 0;
  for (const LatticeReport& report : reports) most = std::max(most, report.failed);
  return most;
}

void bind_tools(nb::module_& module) {
  nb::enum_<Basis> basis(module, "Basis");
  for (auto [name, value] : lattice::basis_names()) {
    std::replace(name.begin(), name.end(), '-', '_');
    basis.value(name.c_str(), value);
  }
  nb::enum_<Outside> outside(module, "Outside");
  for (const auto& [name, value] : lattice::outside_names()) outside.value(name.c_str(), value);
  nb::class_<LatticeLayout>(module, "LatticeLayout")
      .def(nb::init<LatticeSize, std::array<Basis, 3>, std::array<bool, 3>, Outside, double, bool>(),
           "size"_a, "basis"_a, "closed"_a, "outside"_a, "fade"_a, "curved"_a)
      .def_ro("size", &LatticeLayout::size)
      .def_ro("basis", &LatticeLayout::basis)
      .def_ro("closed", &LatticeLayout::closed)
      .def_ro("outside", &LatticeLayout::outside)
      .def_ro("fade", &LatticeLayout::fade)
      .def_ro("curved", &LatticeLayout::curved);
  nb::class_<Tool> tool(module, "Tool");
  tool.def(nb::init<>()).def_rw("layout", &Tool::layout).def_rw("strength", &Tool::strength);
  def_array(tool, "rest", &Tool::rest);
  def_array(tool, "deformed", &Tool::deformed);
  module.def("read_tool", read_tool, "path"_a, Unlocked());
  module.def("write_tool", write_tool, "path"_a, "tool"_a, Unlocked());
  module.def(
      "box_around",
      [](std::span<const Vec3> points, const LatticeSize& size, double margin) {
        const std::array unit{Vec3{}, Vec3{1, 1, 1}};
        const Affine fitted = fit_box(unit, points, margin);
        Animation box;
        box.add_frame(box_lattice(size, fitted(unit[0]), fitted(unit[1])));
        return box;
      },
      "points"_a, "size"_a, "margin"_a, Unlocked());
}

void bind_lattices(nb::module_& module) {
  nb::class_<Affine>(module, "Affine").def(nb::init<>());
  nb::class_<Lattice>(module, "Lattice")
      .def(nb::init<const Tool&>(), "tool"_a, Unlocked())
      .def("fit", &Lattice::fit, "points"_a, Unlocked());
  nb::class_<LatticeWorkspace>(module, "LatticeWorkspace")
      .def(nb::init<const Execution&>(), "execution"_a, Unlocked())
      .def("chunk_frames", &LatticeWorkspace::chunk_frames, "point_count"_a)
      .def(
          "apply",
          [](LatticeWorkspace& self, const Lattice& lattice, std::span<const Vec3> points, std::size_t poses,
             std::span<const Vec3> deformed, std::span<const double> weights, const Affine& placement,
             std::span<Vec3> out) {
            std::vector<LatticeJob> jobs = jobs_of(lattice, poses, deformed, weights, placement);
            for (std::size_t f = 0; f < poses; ++f) {
              jobs[f].points = share_of(points, f, poses);
              jobs[f].result = share_of(out, f, poses);
            }
            return most_failed(self.apply(jobs));
          },
          "lattice"_a, "points"_a, "poses"_a, "deformed"_a, "weights"_a, "placement"_a, "out"_a, Unlocked())
      .def(
          "apply_on_device",
          [](LatticeWorkspace& self, const Lattice& lattice, const DeviceArray& points,
             std::span<const Vec3> deformed, std::span<const double> weights, const Affine& placement,
             const DeviceArray& out) {
            const auto [from, poses, count] = points.frames<const float>();
            const auto [to, frames, same_count] = out.frames<float>();
            std::vector<DeviceLatticeArrays> arrays(poses);
            for (std::size_t f = 0; f < poses; ++f) {
              arrays[f] = {{from + 3 * f * count, 1, count},
                           {to + 3 * f * count, frames / poses, same_count}};
            }
            return most_failed(self.apply(jobs_of(lattice, poses, deformed, weights, placement), arrays,
                                          DeviceArray::stream()));
          },
          "lattice"_a, "points"_a, "deformed"_a, "weights"_a, "placement"_a, "out"_a, Unlocked())
      .def(
          "subdivide",
          [](LatticeWorkspace& self, const Lattice& lattice, const Mesh& mesh, std::span<const Vec3> deformed,
             double error) {
            return self.subdivide(mesh, {.lattice = lattice, .deformed = deformed}, error);
          },
          "lattice"_a, "mesh"_a, "deformed"_a, "error"_a, Unlocked());
}

/// A workspace that gives a frame for each of some numbers.
template <class Workspace, class Plan>
nb::class_<Workspace> bind_evaluator(nb::module_& module, const char* name) {
  nb::class_<Workspace> type(module, name);
  type.def(nb::init<const Plan&, const Execution&>(), "plan"_a, "execution"_a, Unlocked())
      .def(
          "evaluate",
          [](Workspace& self, std::span<const double> at, std::span<Vec3> out) {
            Animation chunk;
            for (std::size_t done = 0; done < at.size(); done += chunk.frame_count()) {
              check_interrupt();
              self.evaluate(at.subspan(done, std::min(self.chunk_frames(), at.size() - done)), chunk);
              std::copy(chunk.positions().begin(), chunk.positions().end(),
                        share_of(out, done, at.size()).data());
            }
          },
          "at"_a, "out"_a, Unlocked());
  return type;
}

}  // namespace

void bind_shapes(nb::module_& module) {
  bind_tools(module);
  bind_lattices(module);

  nb::class_<Scene>(module, "Scene")
      .def_prop_ro("mesh", &Scene::mesh)
      .def_prop_ro("fps", &Scene::fps)
      .def_prop_ro("duration", &Scene::duration);
  module.def("read_scene", read_scene, "path"_a, Unlocked());
  module.def("frames_in", frames_in, "duration"_a, "fps"_a);
  bind_evaluator<SceneWorkspace, Scene>(module, "SceneWorkspace")
      .def_prop_ro("notes", &SceneWorkspace::notes);

  nb::class_<Matching>(module, "Matching")
      .def_prop_ro("main", [](const Matching& self) { return std::span(self.main); })
      .def_ro("distance", &Matching::distance);
  module.def(
      "match_points",
      [](std::span<const Vec3> a, std::span<const Vec3> b, int power, bool normalize,
         const Execution& execution) { return match_points(a, b, {power, normalize}, execution); },
      "a"_a, "b"_a, "power"_a, "normalize"_a, "execution"_a, Unlocked());
  module.def("match_facets", match_facets, "a"_a, "b"_a, "power"_a, "execution"_a, Unlocked());
  nb::class_<Morph>(module, "Morph")
      .def_static("facets", Morph::facets, "a"_a, "b"_a, "main"_a, Unlocked())
      .def_static(
          "surface",
          [](const Mesh& a, const Mesh& b, std::span<const IndexPair> markers) {
            return Morph::surface(a, b, to_markers(markers));
          },
          "a"_a, "b"_a, "markers"_a, Unlocked())
      .def_prop_ro("mesh", &Morph::mesh)
      .def_prop_ro("notes", &Morph::notes);
  bind_evaluator<MorphWorkspace, Morph>(module, "MorphWorkspace");
}

}  // namespace pliant::python
