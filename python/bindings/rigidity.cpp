#include "bindings.hpp"
#include "pliant/arap.hpp"

namespace pliant::python {
namespace {

using Path = std::filesystem::path;

/// For each frame: its iterations, its last step, and whether it converged.
using Reports = std::tuple<std::vector<int>, std::vector<double>, std::vector<bool>>;

Reports summarised(const std::vector<FrameReport>& frames) {
  Reports reports;
  for (const FrameReport& frame : frames) {
    std::get<0>(reports).push_back(frame.iterations);
    std::get<1>(reports).push_back(frame.step);
    std::get<2>(reports).push_back(frame.converged);
  }
  return reports;
}

void bind_maps(nb::module_& module) {
  nb::enum_<Alignment>(module, "Alignment")
      .value("auto", Alignment::kAuto)
      .value("free", Alignment::kFree)
      .value("axes", Alignment::kAxes);
  nb::class_<Correspondence>(module, "Correspondence")
      .def_ro("notes", &Correspondence::notes)

      .def_prop_ro("source_triangles",
                   [](const Correspondence& map) { return std::span(map.source_triangles); })
      .def_prop_ro("target_triangles",
                   [](const Correspondence& map) { return std::span(map.target_triangles); })
      .def_prop_ro("pairs", [](const Correspondence& map) {
        static_assert(sizeof(Correspondence::Pair) == sizeof(IndexPair));
        return std::span(reinterpret_cast<const IndexPair*>(map.pairs.data()), map.pairs.size());
      });
  module.def(
      "correspond",
      [](const Mesh& source, const Mesh& target, std::span<const IndexPair> markers, double max_distance,
         Alignment alignment) {
        return correspond(source, target, to_markers(markers), {max_distance, alignment});
      },
      "source"_a, "target"_a, "markers"_a, "max_distance"_a, "alignment"_a, Unlocked());
  module.def(
      "read_markers",
      [](const Path& path) {
        std::vector<IndexPair> pairs;
        for (const auto& [source, target] : read_markers(path)) pairs.push_back({source, target});
        return pairs;
      },
      "path"_a, Unlocked());
  module.def("read_map", read_map, "path"_a, Unlocked());
  module.def("write_map", write_map, "path"_a, "map"_a, Unlocked());
}

void bind_options(nb::module_& module) {
  nb::enum_<Solver>(module, "Solver")
      .value("auto", Solver::kAuto)
      .value("cholesky", Solver::kCholesky)
      .value("cg", Solver::kCg);
  nb::enum_<Weld>(module, "Weld")
      .value("auto", Weld::kAuto)
      .value("all", Weld::kAll)
      .value("none", Weld::kNone);
  nb::enum_<WeightChannel>(module, "WeightChannel")
      .value("rigidity", WeightChannel::kRigidity)
      .value("animation", WeightChannel::kAnimation);
  nb::class_<RigidityOptions>(module, "RigidityOptions")
      .def(
          "__init__",
          [](RigidityOptions* self, std::span<const double> rigidity,
             std::span<const double> animation_weight, std::span<const Index> handles) {
            new (self) RigidityOptions{.rigidity = to_vector(rigidity),
                                       .animation_weight = to_vector(animation_weight),
                                       .handles = to_vector(handles)};
          },
          "rigidity"_a, "animation_weight"_a, "handles"_a)
      .def_rw("rigidity_scale", &RigidityOptions::rigidity_scale)
      .def_rw("iterations", &RigidityOptions::iterations)
      .def_rw("local_iterations", &RigidityOptions::local_iterations)
      .def_rw("tolerance", &RigidityOptions::tolerance)
      .def_rw("accelerate", &RigidityOptions::accelerate)
      .def_rw("solver", &RigidityOptions::solver)
      .def_rw("weld", &RigidityOptions::weld);
  module.def(
      "read_weights",
      [](const Path& path, const Mesh& mesh, WeightChannel channel) {
        return to_vector(read_weights(path, mesh, channel).values());
      },
      "path"_a, "mesh"_a, "channel"_a, Unlocked());
  module.def(
      "read_handles",
      [](const Path& path, const Mesh& mesh) {
        const Handles handles = read_handles(path, mesh);
        return std::pair(handles.vertices(), handles.sample());
      },
      "path"_a, "mesh"_a, Unlocked());
}

}  // namespace

void bind_rigidity(nb::module_& module) {
  bind_maps(module);
  bind_options(module);
  nb::class_<Transfer>(module, "Transfer")
      .def(nb::init<const Mesh&, const Mesh&, const Correspondence&, const RigidityOptions&>(), "source"_a,
           "target"_a, "map"_a, "options"_a, Unlocked())
      .def_prop_ro("notes", &Transfer::notes)
      .def_prop_ro("solver", &Transfer::solver);
  nb::class_<TransferWorkspace>(module, "TransferWorkspace")
      .def(nb::init<const Transfer&, const Execution&>(), "transfer"_a, "execution"_a, Unlocked())
      .def_prop_ro("chunk_frames", &TransferWorkspace::chunk_frames)
      .def(
          "apply",
          [](TransferWorkspace& self, std::span<const Vec3> poses, const Animation& handles,
             std::span<Vec3> out) { return summarised(self.apply_into(poses, {&out, 1}, {&handles, 1})[0]); },
          "poses"_a, "handles"_a, "out"_a, Unlocked())
      .def(
          "apply_on_device",
          [](TransferWorkspace& self, const DeviceArray& poses, const Animation& handles,
             const DeviceArray& out) {
            return summarised(self.apply(poses.frames<const float>(), std::array{out.frames<float>()},
                                         DeviceArray::stream(), {&handles, 1})[0]);
          },
          "poses"_a, "handles"_a, "out"_a, Unlocked());

  nb::class_<Arap>(module, "Arap")
      .def(nb::init<const Mesh&, const RigidityOptions&>(), "mesh"_a, "options"_a, Unlocked())
      .def_prop_ro("notes", &Arap::notes)
      .def_prop_ro("solver", &Arap::solver);
  nb::class_<ArapWorkspace>(module, "ArapWorkspace")
      .def(nb::init<const Arap&, const Execution&>(), "arap"_a, "execution"_a, Unlocked())
      .def_prop_ro("chunk_frames", &ArapWorkspace::chunk_frames)
      .def(
          "apply",
          [](ArapWorkspace& self, const Animation& handles, std::span<Vec3> out) {
            return summarised(self.apply_into(handles, out));
          },
          "handles"_a, "out"_a, Unlocked())
      .def(
          "apply_on_device",
          [](ArapWorkspace& self, const Animation& handles, const DeviceArray& out) {
            return summarised(self.apply_into(handles, out.frames<float>(), DeviceArray::stream()));
          },
          "handles"_a, "out"_a, Unlocked());
}

}  // namespace pliant::python
