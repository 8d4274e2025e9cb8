// Meshes, and the file layer.

#include "bindings.hpp"
#include "formats/obj/mtl.hpp"
#include "formats/palette.hpp"
#include "mesh/appearance.hpp"
#include "mesh/normals.hpp"
#include "mesh/quarter_turn.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/inspect.hpp"
#include "pliant/io.hpp"
#include "pliant/preview.hpp"

namespace pliant::python {
namespace {

using Path = std::filesystem::path;
/// A point, a vertex and a part's name, of which at most one is given.
using Aim =
    std::tuple<std::optional<std::array<double, 3>>, std::optional<Index>, std::optional<std::string>>;

PreviewAim to_aim(const Aim& aim) {
  const auto& [point, vertex, part] = aim;
  if (point) return Vec3{(*point)[0], (*point)[1], (*point)[2]};
  if (vertex) return *vertex;
  return part ? PreviewAim(*part) : PreviewAim();
}

template <double (*kCurve)(double)>
Copied<double> each_through(std::span<const double> values) {
  Copied<double> results{std::vector<double>(values.size())};
  std::ranges::transform(values, results.values.begin(), kCurve);
  return results;
}

void bind_appearance(nb::module_& module) {
  module.def("to_linear", each_through<io::to_linear>, "encoded"_a);
  module.def("to_encoded", each_through<io::to_encoded>, "linear"_a);
  nb::enum_<UpAxis>(module, "UpAxis").value("y", UpAxis::kY).value("z", UpAxis::kZ);
  nb::class_<Appearance::Image>(module, "Image")
      .def(nb::init<std::string, Path, std::string, std::string>(), "name"_a, "file"_a, "content"_a,
           "problem"_a)
      .def("fields", [](const Appearance::Image& self) {
        return std::tuple(self.name, self.file.string(), self.bytes, self.problem);
      });
  nb::class_<Appearance>(module, "Appearance")
      .def(nb::init<>())
      .def_rw("material_libraries", &Appearance::material_libraries)
      .def_rw("folder", &Appearance::folder)
      .def_rw("library_files", &Appearance::library_files)
      .def_rw("gltf", &Appearance::gltf)
      .def_rw("material_names", &Appearance::material_names)
      .def_rw("images", &Appearance::images)
      .def_rw("only_textures", &Appearance::only_textures)
      .def_rw("left_out", &Appearance::left_out)
      .def_rw("up_axis", &Appearance::up_axis)
      .def_rw("meters_per_unit", &Appearance::meters_per_unit)
      .def_prop_rw(
          "axes",
          [](const Appearance& self) {
            return std::span(self.axes ? &*self.axes : nullptr, self.axes ? 1 : 0);
          },
          [](Appearance& self, std::span<const Mat3> axes) {
            self.axes = axes.empty() ? std::nullopt : std::optional(axes[0]);
          });
}

void bind_mesh(nb::module_& module) {
  nb::class_<Part>(module, "Part")
      .def(nb::init<Index, std::string, std::string, std::string>(), "first_face"_a, "object"_a, "group"_a,
           "material"_a)
      .def("fields", [](const Part& self) {
        return std::tuple(self.first_face, self.object, self.group, self.material);
      });
  nb::class_<Mesh> mesh(module, "Mesh");
  mesh.def(nb::init<>())
      .def("copy", [](const Mesh& self) { return self; })
      .def_rw("name", &Mesh::name)
      .def_rw("notes", &Mesh::notes)
      .def_rw("parts", &Mesh::parts)
      .def_prop_ro("vertex_count", &Mesh::vertex_count)
      .def_prop_ro("face_count", &Mesh::face_count)
      .def_prop_ro("up_axis",
                   [](const Mesh& self) { return self.appearance ? self.appearance->up_axis : std::nullopt; })
      .def_prop_ro(
          "meters_per_unit",
          [](const Mesh& self) { return self.appearance ? self.appearance->meters_per_unit : std::nullopt; })
      .def_rw("extra_uvs", &Mesh::extra_uvs)
      .def_prop_rw(
          "appearance",
          [](const Mesh& self) { return self.appearance ? std::optional(*self.appearance) : std::nullopt; },
          [](Mesh& self, const std::optional<Appearance>& given) {
            self.appearance = given ? std::make_shared<const Appearance>(*given) : nullptr;
          })
      // Their names, and the text of a glTF that has them.
      .def("materials",
           [](const Mesh& self) -> std::pair<std::vector<std::string>, std::string> {
             if (!self.appearance) return {};
             const Appearance& own = *self.appearance;
             if (!own.gltf.empty()) return {own.material_names, own.gltf};
             const Appearance converted = io::convert_material_libraries(own);
             return {converted.material_names, converted.gltf};
           })
      .def(
          "validate", [](const Mesh& self) { validate(self); }, Unlocked())
      .def(
          "normals",
          [](const Mesh& self) {
            Animation normals;
            normals.add_frame(vertex_normals(self, self.positions));
            return normals;
          },
          Unlocked())
      .def(
          "triangulated",
          [](const Mesh& self) {
            Mesh triangles;
            for (const Triangle& triangle : triangulate(self)) triangles.add_face(triangle);
            return triangles;
          },
          Unlocked());
  def_array(mesh, "positions", &Mesh::positions);
  def_array(mesh, "face_offsets", &Mesh::face_offsets);
  def_array(mesh, "corners", &Mesh::corners);
  def_array(mesh, "uvs", &Mesh::uvs);
  def_array(mesh, "corner_uvs", &Mesh::corner_uvs);
  def_array(mesh, "corner_smoothing", &Mesh::corner_smoothing);
  def_array(mesh, "colors", &Mesh::colors);
  def_array(mesh, "face_colors", &Mesh::face_colors);

  nb::class_<Normals>(module, "Normals")
      .def(nb::init<const Mesh&>(), "mesh"_a, nb::keep_alive<1, 2>())
      .def_prop_ro("of_corner", [](const Normals& self) { return std::span(self.of_corner()); })
      .def(
          "compute",
          [](const Normals& self, std::span<const Vec3> positions) {
            Animation normals;
            normals.add_frame(self.compute(positions));
            return normals;
          },
          "positions"_a);

  module.def(
      "inspect",
      [](const Mesh& subject) {
        const MeshReport r = inspect(subject);
        return std::vector<std::pair<std::string, std::size_t>>{{"triangles", r.triangles},
                                                                {"quads", r.quads},
                                                                {"ngons", r.ngons},
                                                                {"components", r.components},
                                                                {"boundary_edges", r.boundary_edges},
                                                                {"non_manifold_edges", r.non_manifold_edges},
                                                                {"clashing_edges", r.clashing_edges},
                                                                {"zero_area_faces", r.zero_area_faces},
                                                                {"repeated_faces", r.repeated_faces},
                                                                {"unused_vertices", r.unused_vertices},
                                                                {"duplicate_vertices", r.duplicate_vertices}};
      },
      "mesh"_a, Unlocked());
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_appearance(module);
  bind_mesh(module);
  module.def("read_mesh", read_mesh, "path"_a, Unlocked());
  module.def(
      "read_bind_pose",
      [](const Path& path) {
        Animation frames;
        if (const std::optional<std::vector<Vec3>> positions = read_bind_pose(path)) {
          frames.add_frame(*positions);
        }
        return frames;
      },
      "path"_a, Unlocked());

  nb::enum_<QuarterTurn> turns(module, "QuarterTurn");
  for (const auto& [name, value] : kQuarterTurns) turns.value(std::string(name).c_str(), value);

  nb::class_<AnimationReader>(module, "AnimationReader")
      .def(
          "__init__",
          [](AnimationReader* self, const std::vector<Path>& paths, std::optional<double> fps,
             std::vector<std::string> clips, bool blendshapes, std::optional<QuarterTurn> turn,
             const Execution& execution) {
            new (self)
                AnimationReader(paths, {fps, "", blendshapes, nullptr, turn, std::move(clips), execution});
          },
          "paths"_a, "fps"_a.none(), "clips"_a, "blendshapes"_a, "turn"_a.none(), "execution"_a, Unlocked())
      .def_prop_ro("vertex_count", &AnimationReader::vertex_count)
      .def_prop_ro("frame_count", &AnimationReader::frame_count)
      .def_prop_ro("fps", &AnimationReader::fps)
      .def_prop_ro("frame_names", &AnimationReader::frame_names)
      .def_prop_ro("clips", &AnimationReader::clips)
      .def_prop_ro("notes", &AnimationReader::notes)
      .def_prop_ro("backend", &AnimationReader::backend)
      .def_prop_ro("frames_left", &AnimationReader::frames_left)
      .def("read", nb::overload_cast<FrameView, Verifier*>(&AnimationReader::read), "frames"_a,
           "verifier"_a.none(), Unlocked())
      .def("skip", &AnimationReader::skip, "frames"_a);

  nb::class_<WriteOptions>(module, "WriteOptions")
      .def(nb::init<double, std::vector<std::string>, std::size_t, std::optional<UpAxis>,
                    std::optional<double>, Path>(),
           "fps"_a, "blendshape_names"_a, "start_frame"_a, "up_axis"_a.none(), "meters_per_unit"_a.none(),
           "keep_blendshapes_of"_a)
      .def_rw("clips", &WriteOptions::clips)
      .def_rw("compact", &WriteOptions::compact)
      .def_rw("execution", &WriteOptions::execution)
      .def(
          "set_instances",
          [](WriteOptions& self, const Instances& instances) {
            self.instances = std::make_shared<const Instances>(instances);
          },
          "instances"_a)
      .def_ro("blendshape_names", &WriteOptions::blendshape_names)
      .def_ro("fps", &WriteOptions::fps)
      .def_ro("start_frame", &WriteOptions::start_frame)
      .def_ro("up_axis", &WriteOptions::up_axis)
      .def_ro("meters_per_unit", &WriteOptions::meters_per_unit);
  nb::class_<AnimationWriter>(module, "AnimationWriter")
      .def(nb::init<const Path&, const Mesh&, std::size_t, const WriteOptions&>(), "path"_a, "mesh"_a,
           "frame_count"_a, "options"_a, nb::keep_alive<1, 3>(), Unlocked())
      .def("write", nb::overload_cast<ConstFrameView>(&AnimationWriter::write), "frames"_a, Unlocked())
      .def(
          "commit", [](AnimationWriter& self) { return for_python(self.commit()); }, Unlocked())
      .def_prop_ro("compaction", [](const AnimationWriter& self) { return self.compaction(); })
      .def("abandon", [](AnimationWriter& self) { const AnimationWriter dropped = std::move(self); });

  module.def(
      "write_preview",
      [](const Path& path, const std::vector<const Mesh*>& meshes, const std::vector<Animation>& frames,
         const std::vector<Aim>& aims, int tile_size, int columns, double azimuth, double elevation,
         bool z_up, std::optional<bool> floor, double zoom, std::optional<bool> follow, double fps) {
        std::vector<PreviewSubject> subjects;
        subjects.reserve(meshes.size());
        for (std::size_t k = 0; k < meshes.size(); ++k) {
          const auto frame_at = [&own = frames.at(k)](std::size_t f) {
            return PreviewFrame{{own.frame(f).begin(), own.frame(f).end()}};
          };
          subjects.push_back({*meshes[k], frames[k].frame_count(), frame_at, to_aim(aims.at(k))});
        }
        return write_preview(
            path, subjects,
            {tile_size, columns, azimuth, elevation, z_up, {}, floor, zoom, follow, {}, {}, fps});
      },
      "path"_a, "meshes"_a, "frames"_a, "aims"_a, "tile_size"_a, "columns"_a, "azimuth"_a, "elevation"_a,
      "z_up"_a, "floor"_a.none(), "zoom"_a, "follow"_a.none(), "fps"_a, Unlocked());
  module.def(
      "write_map_preview",
      [](const Path& path, const Mesh& source, const Mesh& target, const Correspondence& map, int tile_size,
         int columns, double azimuth, double elevation, bool z_up) {
        write_map_preview(path, source, target, map,
                          {tile_size, columns, azimuth, elevation, z_up, {"source", "target"}});
      },
      "path"_a, "source"_a, "target"_a, "map"_a, "tile_size"_a, "columns"_a, "azimuth"_a, "elevation"_a,
      "z_up"_a, Unlocked());
}

}  // namespace pliant::python
