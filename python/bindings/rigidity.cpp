#include "bindings.hpp"
#include "device/frames.hpp"
#include "jobs/tables.hpp"
#include "pliant/joined.hpp"

namespace pliant::python {
namespace {

using Path = std::filesystem::path;

/// The start, whether frames are chained, which handles hold, and each frame's rigidity. The caller keeps the
/// arrays.
using Continued =
    std::tuple<std::optional<ConstFrameView>, bool, std::vector<std::uint8_t>, std::span<const double>>;

Continuation continuation_of(const Continued& given) {
  const auto& [start, chained, held, rigidity] = given;
  return {start.value_or(ConstFrameView()), chained, held, rigidity};
}

void bind_reports(nb::module_& module) {
  nb::class_<FrameReport>(module, "FrameReport")
      .def_ro("iterations", &FrameReport::iterations)
      .def_ro("step", &FrameReport::step)
      .def_ro("converged", &FrameReport::converged)
      .def_prop_ro("history", [](const FrameReport& self) {
        return std::span(reinterpret_cast<const std::array<double, 2>*>(self.history.data()),
                         self.history.size());
      });
  nb::class_<SolveReport>(module, "SolveReport")
      .def_ro("frames", &SolveReport::frames)
      .def_prop_ro("notes", [](const SolveReport& self) { return for_python(self.notes); })
      .def_prop_ro("quality", [](const SolveReport& self) {
        return std::tuple(self.quality.frames, self.quality.arrived, self.quality.flipped);
      });
  nb::class_<GradientReport>(module, "GradientReport")
      .def_ro("solves", &GradientReport::solves)
      .def_ro("adjoints", &GradientReport::adjoints)
      .def_prop_ro("rigidity", [](const GradientReport& self) { return std::span(self.rigidity); })
      .def_prop_ro("animation_weight",
                   [](const GradientReport& self) { return std::span(self.animation_weight); })
      .def_prop_ro("notes", [](const GradientReport& self) { return for_python(self.notes); });
}

template <class Plan>
nb::class_<Plan> bind_plan(nb::module_& module, const char* name) {
  return nb::class_<Plan>(module, name)
      .def_prop_ro("notes", [](const Plan& self) { return for_python(self.notes()); })
      .def_prop_ro("solver", &Plan::solver)
      .def(
          "need_warm_start",
          [](const Plan& self, ConstFrameView handles, const Execution& execution) {
            return self.need_warm_start(to_animation(handles, execution.device, DeviceArray::stream()));
          },
          "handles"_a, "execution"_a, Unlocked())
      .def(
          "repainted",
          [](const Plan& self, std::span<const double> rigidity) {
            return self.repainted(to_vector(rigidity));
          },
          "rigidity"_a, Unlocked())
      .def("workload", &Plan::workload, "frames"_a);
}

std::vector<IndexPair> to_pairs(std::span<const Marker> markers) {
  std::vector<IndexPair> pairs;
  pairs.reserve(markers.size());
  for (const auto& [source, target] : markers) pairs.push_back({source, target});
  return pairs;
}

void bind_maps(nb::module_& module) {
  nb::enum_<Alignment>(module, "Alignment")
      .value("auto", Alignment::kAuto)
      .value("free", Alignment::kFree)
      .value("axes", Alignment::kAxes);
  nb::enum_<MarkerSearch>(module, "MarkerSearch")
      .value("auto", MarkerSearch::kAuto)
      .value("on", MarkerSearch::kOn)
      .value("off", MarkerSearch::kOff);
  nb::class_<Correspondence>(module, "Correspondence")
      .def_prop_ro("notes", [](const Correspondence& map) { return for_python(map.notes); })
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
         Alignment alignment, const std::vector<std::string>& parts, std::span<const double> mask,
         MarkerSearch search, const std::vector<std::string>& target_parts) {
        return correspond(source, target, to_markers(markers),
                          {max_distance, alignment, parts, to_vector(mask), search, target_parts});
      },
      "source"_a, "target"_a, "markers"_a, "max_distance"_a, "alignment"_a, "parts"_a, "mask"_a, "search"_a,
      "target_parts"_a, Unlocked());
  module.def(
      "find_markers",
      [](const Mesh& source, const Mesh& target, std::span<const IndexPair> given) {
        const FoundMarkers found = find_markers(source, target, to_markers(given));
        return std::tuple(to_pairs(found.markers), found.confidence, for_python(found.notes));
      },
      "source"_a, "target"_a, "given"_a, Unlocked());
  module.def("rest_misfit", rest_misfit, "source"_a, "target"_a, "map"_a, Unlocked());
  nb::class_<MapQuality>(module, "MapQuality")
      .def_ro("target_covered", &MapQuality::target_covered)
      .def_ro("source_used", &MapQuality::source_used)
      .def_ro("distorted", &MapQuality::distorted)
      .def_ro("flipped", &MapQuality::flipped);
  module.def(
      "read_markers", [](const Path& path) { return to_pairs(read_markers(path)); }, "path"_a, Unlocked());
  module.def(
      "write_markers",
      [](const Path& path, std::span<const IndexPair> markers) { write_markers(path, to_markers(markers)); },
      "path"_a, "markers"_a, Unlocked());
  const auto with_notes = [](const PointMarkers& found) {
    return std::pair(to_pairs(found.markers), found.notes);
  };
  module.def(
      "markers_at",
      [=](std::span<const Vec3> source_points, std::span<const Vec3> target_points, const Mesh& source,
          const Mesh& target) {
        return with_notes(markers_at(source_points, target_points, source, target));
      },
      "source_points"_a, "target_points"_a, "source"_a, "target"_a, Unlocked());
  module.def(
      "read_point_markers",
      [=](const Path& source_file, const Path& target_file, const Mesh& source, const Mesh& target) {
        return with_notes(read_point_markers(source_file, target_file, source, target));
      },
      "source_file"_a, "target_file"_a, "source"_a, "target"_a, Unlocked());
  module.def("read_map", read_map, "path"_a, Unlocked());
  module.def("write_map", write_map, "path"_a, "map"_a, Unlocked());
}

void bind_options(nb::module_& module) {
  nb::enum_<Solver>(module, "Solver")
      .value("auto", Solver::kAuto)
      .value("cholesky", Solver::kCholesky)
      .value("cg", Solver::kCg);
  nb::enum_<WeightChannel>(module, "WeightChannel")
      .value("rigidity", WeightChannel::kRigidity)
      .value("animation", WeightChannel::kAnimation);
  nb::class_<RigidityOptions>(module, "RigidityOptions")
      .def(
          "__init__",
          [](RigidityOptions* self, std::span<const double> rigidity,
             std::span<const double> animation_weight, std::span<const Index> handles,
             const std::optional<Path>& features, const Words& words) {
            RigidityOptions options{.rigidity = to_vector(rigidity),
                                    .animation_weight = to_vector(animation_weight),
                                    .handles = to_vector(handles),
                                    .features = features ? read_face_features(*features) : FaceFeatures{}};
            jobs::Table table;
            jobs::declare(table, options);
            fill(table, words);
            new (self) RigidityOptions(std::move(options));
          },
          "rigidity"_a, "animation_weight"_a, "handles"_a, "features"_a.none(), "options"_a);
  module.def(
      "read_weights",
      [](const Path& path, const Mesh& mesh, WeightChannel channel) {
        return to_vector(read_weights(path, mesh, channel).values());
      },
      "path"_a, "mesh"_a, "channel"_a, Unlocked());
  module.def(
      "read_handles",
      [](const Path& path, const Mesh& mesh, bool free) {
        Handles handles = read_handles(path, mesh);
        if (free) handles.free_outside_keys();
        return std::tuple(handles.vertices(), handles.sample(), handles.held(0, handles.frame_count()));
      },
      "path"_a, "mesh"_a, "free"_a, Unlocked());
}

void bind_volumes(nb::module_& module) {
  nb::class_<TetMesh> volume(module, "TetMesh");
  volume.def(nb::init<>())
      .def_rw("name", &TetMesh::name)
      .def(
          "validate", [](const TetMesh& self) { validate(self); }, Unlocked())
      .def("boundary", boundary, Unlocked());
  def_array(volume, "points", &TetMesh::points);
  def_array(volume, "tetrahedra", &TetMesh::tetrahedra);
  module.def("read_tet_mesh", read_tet_mesh, "path"_a, Unlocked());
}

void bind_joined(nb::module_& module) {
  module.def(
      "joined_workload", [](const std::vector<Workload>& each) { return joined_workload(each); }, "each"_a);
  nb::class_<JoinedWorkspace>(module, "JoinedWorkspace")
      .def(nb::init<const std::vector<Arap>&, const Execution&>(), "plans"_a, "execution"_a, Unlocked())
      .def(nb::init<const std::vector<Transfer>&, const Execution&>(), "plans"_a, "execution"_a, Unlocked())
      .def(
          "apply",
          [](JoinedWorkspace& self, const std::vector<ConstFrameView>& inputs,
             const std::vector<FrameView>& outputs, const std::vector<Animation>& handles,
             std::optional<bool> chain) {
            return self.apply(inputs, outputs, handles, {DeviceArray::stream(), chain});
          },
          "inputs"_a, "outputs"_a, "handles"_a, "chain"_a.none(), Unlocked());
}

}  // namespace

void bind_rigidity(nb::module_& module) {
  bind_volumes(module);
  bind_maps(module);
  bind_options(module);
  bind_reports(module);
  nb::class_<ShapeQuality>(module, "ShapeQuality")
      .def_prop_ro("eyes",
                   [](const ShapeQuality& self) {
                     std::vector<std::optional<double>> shares;
                     shares.reserve(self.eyes.size());
                     for (const auto& eye : self.eyes) {
                       shares.push_back(eye ? std::optional(eye->showing) : std::nullopt);
                     }
                     return shares;
                   })
      .def_ro("lips", &ShapeQuality::lips)
      .def_ro("stretch", &ShapeQuality::stretch)
      .def_ro("through", &ShapeQuality::through)
      .def_prop_ro("fault", &ShapeQuality::fault);
  bind_plan<Transfer>(module, "Transfer")
      .def(
          "turn_eyes",
          [](const Transfer& self, const std::string& name, std::span<Vec3> shape) {
            return self.turn_eyes(name, shape);
          },
          "name"_a, "shape"_a, Unlocked())
      .def("assess_shape", &Transfer::assess_shape, "pose"_a, "shape"_a, Unlocked())
      .def_prop_ro("is_face", &Transfer::is_face)
      .def_prop_ro("map_quality", &Transfer::map_quality)
      .def(
          "__init__",
          [](Transfer* self, const Mesh& source, const Mesh& target, const Correspondence& map,
             const RigidityOptions& options, bool blendshapes) {
            new (self) Transfer(source, target, map, options,
                                blendshapes ? PoseKind::kBlendshapes : PoseKind::kFrames);
          },
          "source"_a, "target"_a, "map"_a, "options"_a, "blendshapes"_a, Unlocked());
  nb::class_<TransferWorkspace>(module, "TransferWorkspace")
      .def(nb::init<const std::vector<Transfer>&, const Execution&>(), "transfers"_a, "execution"_a,
           Unlocked())
      .def("record_history", &TransferWorkspace::record_history, "record"_a)
      .def(
          "apply",
          [](TransferWorkspace& self, ConstFrameView poses, const std::vector<FrameView>& outputs,
             const std::vector<Animation>& handles, const std::vector<Continued>& continued,
             Verifier* verifier) {
            std::vector<Continuation> continuations(continued.size());
            std::ranges::transform(continued, continuations.begin(), continuation_of);
            return self.resume(poses, outputs, handles, continuations, apply_options(verifier));
          },
          "poses"_a, "outputs"_a, "handles"_a, "continued"_a, "verifier"_a.none(), Unlocked())
      .def(
          "gradient",
          [](TransferWorkspace& self, ConstFrameView poses, const Animation& handles,
             ConstFrameView cotangent, FrameView by_poses, std::optional<FrameView> by_handles, bool weights,
             const Continued& continued) {
            return self.gradient(poses, handles,
                                 {cotangent, by_poses, by_handles.value_or(FrameView()), weights},
                                 continuation_of(continued), DeviceArray::stream());
          },
          "poses"_a, "handles"_a, "cotangent"_a, "by_poses"_a, "by_handles"_a.none(), "weights"_a,
          "continued"_a, Unlocked());

  bind_plan<Arap>(module, "Arap")
      .def(nb::init<const Mesh&, const RigidityOptions&>(), "mesh"_a, "options"_a, Unlocked())
      .def(nb::init<const TetMesh&, const RigidityOptions&, std::span<const Vec3>>(), "volume"_a, "options"_a,
           "surface"_a, Unlocked());
  nb::class_<ArapWorkspace>(module, "ArapWorkspace")
      .def(nb::init<const Arap&, const Execution&>(), "arap"_a, "execution"_a, Unlocked())
      .def("record_history", &ArapWorkspace::record_history, "record"_a)
      .def(
          "apply",
          [](ArapWorkspace& self, ConstFrameView handles, FrameView out, const Continued& continued,
             Verifier* verifier) {
            return self.resume(handles, out, continuation_of(continued), apply_options(verifier));
          },
          "handles"_a, "out"_a, "continued"_a, "verifier"_a.none(), Unlocked())
      .def(
          "gradient",
          [](ArapWorkspace& self, ConstFrameView handles, ConstFrameView cotangent, FrameView by_handles,
             bool weights, const Continued& continued) {
            return self.gradient(handles, {cotangent, {}, by_handles, weights}, continuation_of(continued),
                                 DeviceArray::stream());
          },
          "handles"_a, "cotangent"_a, "by_handles"_a, "weights"_a, "continued"_a, Unlocked());
  bind_joined(module);
}

}  // namespace pliant::python
