// Assets, their parts, and playing them. The package's own values are copied to and from these.

#include "bindings.hpp"
#include "core/fail.hpp"
#include "pliant/playback.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"
#include "rig/validate.hpp"

namespace pliant::python {
namespace {

/// Binds one member of a vector's elements as an array. Setting it gives the vector its length.
template <class Class, class Element, class T>
void def_column(nb::class_<Class>& type, const char* name, std::vector<Element> Class::* rows,
                T Element::* member) {
  type.def_prop_rw(
      name, [=](const Class& self) { return Copied<T>{column_of(self.*rows, member)}; },
      [=](Class& self, std::span<const T> values) {
        (self.*rows).resize(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) (self.*rows)[i].*member = values[i];
      });
}

template <class T>
const T& only(std::span<const T> values) {
  if (values.size() != 1) fail("one value is needed, and there are {}", values.size());
  return values[0];
}

/// Binds a member that is a few numbers as an array of one row.
template <class Class, class T>
void def_row(nb::class_<Class>& type, const char* name, T Class::* member) {
  type.def_prop_rw(
      name, [member](const Class& self) { return std::span(&(self.*member), 1); },
      [member](Class& self, std::span<const T> values) { self.*member = only(values); });
}

void bind_joints(nb::module_& module) {
  module.def(
      "matrix_of", [](std::span<const Transform> one) { return Copied<Affine>{{only(one).matrix()}}; },
      "transform"_a);
  module.def(
      "transform_of",
      [](std::span<const Affine> one) { return Copied<Transform>{{Transform::of(only(one))}}; }, "matrix"_a);
  // Two transforms for each, whose product it is. The second is the identity unless there is shear.
  module.def(
      "factors_of",
      [](std::span<const Affine> matrices) {
        Copied<Transform> factors;
        for (const Affine& matrix : matrices) {
          Skeleton pair;
          rig::add_joint(pair, {}, matrix);
          pair.joints.resize(2);
          for (const Joint& joint : pair.joints) factors.values.push_back(joint.rest);
        }
        return factors;
      },
      "matrices"_a);

  nb::class_<Joint> joint(module, "Joint");
  joint.def(nb::init<>())
      .def_rw("name", &Joint::name)
      .def_rw("parent", &Joint::parent)
      .def_rw("is_bone", &Joint::is_bone);
  def_row(joint, "rest", &Joint::rest);
  nb::class_<Skeleton>(module, "Skeleton")
      .def(nb::init<std::vector<Joint>>(), "joints"_a)
      .def_ro("joints", &Skeleton::joints)
      .def(
          "world",
          [](const Skeleton& self, std::span<const Transform> poses) {
            Copied<Affine> all;
            for (const std::size_t count = self.joints.size(); !poses.empty(); poses = poses.subspan(count)) {
              if (count == 0 || poses.size() < count) fail("the pose is not this skeleton's");
              std::ranges::copy(self.world(poses.first(count)), std::back_inserter(all.values));
            }
            return all;
          },
          "poses"_a, Unlocked());
}

void bind_clips(nb::module_& module) {
  nb::enum_<Track::Property>(module, "Property")
      .value("translation", Track::Property::kTranslation)
      .value("rotation", Track::Property::kRotation)
      .value("scale", Track::Property::kScale)
      .value("weight", Track::Property::kWeight);
  nb::enum_<Track::Interpolation>(module, "Interpolation")
      .value("step", Track::Interpolation::kStep)
      .value("linear", Track::Interpolation::kLinear)
      .value("cubic", Track::Interpolation::kCubic);
  module.attr("default_fps") = kDefaultFps;
  module.def("width_of", Track::width_of, "property"_a);
  nb::class_<Track> track(module, "Track");
  track.def(nb::init<Index, Track::Property, Track::Interpolation>(), "target"_a, "kind"_a, "interpolation"_a)
      .def_ro("target", &Track::target)
      .def_ro("kind", &Track::property)
      .def_ro("interpolation", &Track::interpolation);
  def_array(track, "times", &Track::times);
  def_array(track, "values", &Track::values);
  nb::class_<Clip>(module, "Clip")
      .def(nb::init<std::string, double, std::optional<double>, std::vector<Track>>(), "name"_a, "duration"_a,
           "fps"_a.none(), "tracks"_a)
      .def_ro("name", &Clip::name)
      .def_ro("duration", &Clip::duration)
      .def_ro("fps", &Clip::fps)
      .def_ro("tracks", &Clip::tracks)
      .def("frame_rate",
           [](const Clip& self) {
             rig::check(self, kNoIndex, kNoIndex);
             return frame_rate(self);
           })
      .def(
          "key_times", [](const Clip& self, double fps) { return Copied<double>{rig::key_times(self, fps)}; },
          "fps"_a)
      .def(
          "sample",
          [](const Clip& self, std::span<const double> times, std::span<const Transform> joints,
             std::span<const double> weights) {
            rig::check(self, joints.size(), weights.size());
            std::pair<Copied<Transform>, Copied<double>> all;
            Pose pose{to_vector(joints), to_vector(weights)};
            for (const double time : times) {
              if (!std::isfinite(time)) fail("a time is not finite");
              check_interrupt();
              sample(self, time, pose);
              for (Transform joint : pose.joints) {
                joint.rotation = joint.rotation.unit();
                all.first.values.push_back(joint);
              }
              std::ranges::copy(pose.weights, std::back_inserter(all.second.values));
            }
            return all;
          },
          "times"_a, "joints"_a, "weights"_a, Unlocked());
}

void bind_deformers(nb::module_& module) {
  nb::class_<Binding> binding(module, "Binding");
  binding.def(nb::init<>());
  def_column(binding, "joints", &Binding::binds, &Binding::Bind::joint);
  def_column(binding, "inverse_binds", &Binding::binds, &Binding::Bind::inverse_bind);
  def_array(binding, "starts", &Binding::starts);
  def_column(binding, "binds", &Binding::influences, &Binding::Influence::bind);
  def_column(binding, "weights", &Binding::influences, &Binding::Influence::weight);
  def_array(binding, "dual_shares", &Binding::dual_shares);

  nb::class_<Offsets> offsets(module, "Offsets");
  offsets.def(nb::init<>());
  def_array(offsets, "indices", &Offsets::indices);
  def_array(offsets, "values", &Offsets::values);
  nb::class_<Blendshape>(module, "Blendshape")
      .def(nb::init<std::string, Index, double, Offsets, Offsets, Index>(), "name"_a, "owner"_a, "weight"_a,
           "points"_a, "normals"_a, "in_between_of"_a)
      .def_ro("name", &Blendshape::name)
      .def_ro("owner", &Blendshape::object)
      .def_ro("weight", &Blendshape::weight)
      .def_ro("points", &Blendshape::points)
      .def_ro("normals", &Blendshape::normals)
      .def_ro("in_between_of", &Blendshape::in_between_of);
}

void bind_whole(nb::module_& module) {
  nb::class_<Units> units(module, "Units");
  units.def(nb::init<>()).def_rw("meters", &Units::meters);
  def_row(units, "axes", &Units::axes);
  nb::class_<MeshObject> object(module, "MeshObject");
  object.def(nb::init<>())
      .def_rw("joint", &MeshObject::joint)
      .def_rw("first_vertex", &MeshObject::first_vertex)
      .def_rw("end_vertex", &MeshObject::end_vertex)
      .def_rw("first_face", &MeshObject::first_face)
      .def_rw("end_face", &MeshObject::end_face)
      .def_rw("is_hidden", &MeshObject::is_hidden);
  def_row(object, "inverse_bind", &MeshObject::inverse_bind);

  nb::class_<Asset> asset(module, "Asset");
  asset.def(nb::init<>())
      .def_rw("mesh", &Asset::mesh, nb::rv_policy::copy)
      .def_rw("objects", &Asset::objects)
      .def_rw("skeleton", &Asset::skeleton)
      .def_rw("binding", &Asset::binding)
      .def_rw("blendshapes", &Asset::blendshapes)
      .def_rw("clips", &Asset::clips)
      .def_rw("units", &Asset::units)
      .def_prop_ro("has_original", [](const Asset& self) { return self.original != nullptr; })
      .def(
          "share_original", [](Asset& self, const Asset& other) { self.original = other.original; },
          "other"_a)
      .def(
          "validate", [](const Asset& self) { validate(self); }, Unlocked())
      .def("bind_matrices", [](const Asset& self) { return Copied<Affine>{rig::bind_matrices(self)}; })
      .def(
          "mesh_of",
          [](const Asset& self, std::size_t o) { return rig::mesh_of(self.mesh, self.objects.at(o)); },
          "number"_a);
  def_array(asset, "normals", &Asset::normals);
  def_array(asset, "corner_normals", &Asset::corner_normals);
}

}  // namespace

void bind_assets(nb::module_& module) {
  bind_joints(module);
  bind_clips(module);
  bind_deformers(module);
  bind_whole(module);
  module.def("read_asset", read_asset, "path"_a, Unlocked());
  module.def(
      "write_asset",
      [](const std::filesystem::path& path, const Asset& asset, bool compress, std::size_t start_frame) {
        return for_python(write_asset(path, asset, {compress, start_frame}));
      },
      "path"_a, "asset"_a, "compress"_a, "start_frame"_a, Unlocked());
  module.def(
      "add_clips",
      [](Asset& character, const Asset& motion) { return for_python(add_clips(character, motion)); },
      "character"_a, "motion"_a, Unlocked());
  module.def("set_blendshape", set_blendshape, "character"_a, "name"_a, "positions"_a, Unlocked());
  module.def(
      "add_performance",
      [](Asset& character, const std::filesystem::path& table, std::optional<double> fps) {
        return for_python(add_performance(character, table, fps));
      },
      "character"_a, "table"_a, "fps"_a.none(), Unlocked());

  module.def(
      "play",
      [](const Asset& asset, std::size_t clip, std::optional<double> fps, const Execution& execution) {
        Animation frames = play(asset, clip, fps, execution);
        Notes notes = for_python(frames.notes());
        return std::pair(std::move(frames), std::move(notes));
      },
      "asset"_a, "clip"_a, "fps"_a.none(), "execution"_a, Unlocked());
  nb::class_<Playback>(module, "Playback")
      .def(nb::init<const Asset&>(), "asset"_a, Unlocked())
      .def_prop_ro("vertex_count", &Playback::vertex_count)
      .def("workload", &Playback::workload, "frames"_a);
  nb::class_<PlaybackWorkspace>(module, "PlaybackWorkspace")
      .def(nb::init<const Playback&, const Execution&>(), "playback"_a, "execution"_a, Unlocked())
      .def(
          "apply",
          [](PlaybackWorkspace& self, std::optional<std::size_t> clip, std::span<const double> times,
             FrameView out, Verifier* verifier) { self.apply(clip, times, out, apply_options(verifier)); },
          "clip"_a.none(), "times"_a, "out"_a, "verifier"_a.none(), Unlocked());
}

}  // namespace pliant::python
