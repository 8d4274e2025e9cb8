// Lattices, scenes and morphs.

#include "bindings.hpp"
#include "lattice/names.hpp"
#include "pliant/lattice.hpp"
#include "pliant/morph.hpp"
#include "pliant/scene.hpp"

namespace pliant::python {
namespace {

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
      .def("fit", &Lattice::fit, "points"_a, Unlocked())
      .def("workload", &Lattice::workload, "points"_a, "frames"_a, "moving"_a);
  nb::class_<LatticeWorkspace>(module, "LatticeWorkspace")
      .def(nb::init<const Execution&>(), "execution"_a, Unlocked())
      .def(
          "apply",
          [](LatticeWorkspace& self, const Lattice& lattice, ConstFrameView points,
             std::span<const Vec3> deformed, FrameView out, const Affine& placement,
             std::span<const double> weights, std::optional<ConstFrameView> normals,
             std::optional<FrameView> out_normals, Verifier* verifier) {
            const Deformation work{lattice,
                                   points,
                                   deformed,
                                   out,
                                   placement,
                                   weights,
                                   normals.value_or(ConstFrameView()),
                                   out_normals.value_or(FrameView())};
            return self.apply({&work, 1}, apply_options(verifier))[0].failed;
          },
          "lattice"_a, "points"_a, "deformed"_a, "out"_a, "placement"_a, "weights"_a, "normals"_a.none(),
          "out_normals"_a.none(), "verifier"_a.none(), Unlocked())
      .def(
          "gradient",
          [](LatticeWorkspace& self, const Lattice& lattice, ConstFrameView points,
             std::span<const Vec3> deformed, const Affine& placement, std::span<const double> weights,
             ConstFrameView cotangent, std::optional<FrameView> by_points, std::span<Vec3> by_deformed) {
            self.gradient({lattice, points, deformed, {}, placement, weights},
                          {cotangent, by_points.value_or(FrameView()), by_deformed}, DeviceArray::stream());
          },
          "lattice"_a, "points"_a, "deformed"_a, "placement"_a, "weights"_a, "cotangent"_a,
          "by_points"_a.none(), "by_deformed"_a, Unlocked())
      .def(
          "subdivide",
          [](LatticeWorkspace& self, const Lattice& lattice, const Mesh& mesh, std::span<const Vec3> deformed,
             double error) {
            return self.subdivide(mesh, {.lattice = lattice, .deformed = deformed}, error);
          },
          "lattice"_a, "mesh"_a, "deformed"_a, "error"_a, Unlocked());
}

}  // namespace

void bind_shapes(nb::module_& module) {
  bind_tools(module);
  bind_lattices(module);

  nb::class_<Scene>(module, "Scene")
      .def_prop_ro("mesh", &Scene::mesh)
      .def_prop_ro("fps", &Scene::fps)
      .def_prop_ro("duration", &Scene::duration)
      .def("workload", &Scene::workload, "frames"_a);
  module.def("read_scene", read_scene, "path"_a, Unlocked());
  module.def("frames_in", frames_in, "duration"_a, "fps"_a);
  nb::class_<SceneWorkspace>(module, "SceneWorkspace")
      .def(nb::init<const Scene&, const Execution&>(), "scene"_a, "execution"_a, Unlocked())
      .def(
          "apply",
          [](SceneWorkspace& self, std::span<const double> times, FrameView out, Verifier* verifier) {
            self.apply(times, out, apply_options(verifier));
            return for_python(self.notes());
          },
          "times"_a, "out"_a, "verifier"_a.none(), Unlocked());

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
      .def_static(
          "facets",
          [](const Mesh& a, const Mesh& b, std::span<const Index> main, bool match_size, bool ease,
             double stagger, bool blend_colors) {
            return Morph::facets(a, b, main, {match_size, ease, stagger, blend_colors});
          },
          "a"_a, "b"_a, "main"_a, "match_size"_a, "ease"_a, "stagger"_a, "blend_colors"_a, Unlocked())
      .def_static(
          "surface",
          [](const Mesh& a, const Mesh& b, std::span<const IndexPair> markers, bool match_size, bool ease,
             bool blend_colors) {
            return Morph::surface(a, b, to_markers(markers), {match_size, ease, 0, blend_colors});
          },
          "a"_a, "b"_a, "markers"_a, "match_size"_a, "ease"_a, "blend_colors"_a, Unlocked())
      .def("colors", &Morph::colors, "amount"_a)
      .def_prop_ro("mesh", &Morph::mesh)
      .def_prop_ro("notes", [](const Morph& self) { return for_python(self.notes()); })
      .def("workload", &Morph::workload, "frames"_a);
  nb::class_<MorphWorkspace>(module, "MorphWorkspace")
      .def(nb::init<const Morph&, const Execution&>(), "morph"_a, "execution"_a, Unlocked())
      .def(
          "apply",
          [](MorphWorkspace& self, std::span<const double> amounts, FrameView out, Verifier* verifier) {
            return for_python(self.apply(amounts, out, apply_options(verifier)));
          },
          "amounts"_a, "out"_a, "verifier"_a.none(), Unlocked());
}

}  // namespace pliant::python
