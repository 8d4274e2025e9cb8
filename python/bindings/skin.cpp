// Skins, and what a compact GLB is given and comes to.

#include "pliant/skin.hpp"

#include "bindings.hpp"
#include "pliant/io.hpp"

namespace pliant::python {
namespace {

/// The three rows of a rotation, and then a translation.
constexpr std::size_t kPointsInPose = 4;

void bind_compact_files(nb::module_& module) {
  nb::class_<CompactOptions>(module, "CompactOptions")
      .def(nb::init<std::size_t, bool, std::optional<double>, bool, bool>(), "bones"_a, "own_skeleton"_a,
           "max_error"_a.none(), "compress"_a, "no_bones"_a);
  nb::class_<Compaction>(module, "Compaction")
      .def_ro("bones", &Compaction::bones)
      .def_ro("shapes", &Compaction::shapes)
      .def_ro("max_error", &Compaction::max_error)
      .def_ro("rms_error", &Compaction::rms_error);
  nb::class_<NamedClip>(module, "NamedClip")
      .def(nb::init<std::string, std::size_t>(), "name"_a, "frames"_a)
      .def_ro("name", &NamedClip::name)
      .def_ro("frames", &NamedClip::frames);
  nb::class_<Instances>(module, "Instances")
      .def_prop_ro("shape_count", [](const Instances& self) { return self.shapes.size(); })
      .def_prop_ro("member_count", [](const Instances& self) { return self.members.size(); });
}

}  // namespace

void bind_skins(nb::module_& module) {
  bind_compact_files(module);
  nb::class_<Skin>(module, "Skin")
      .def_prop_ro("vertex_count", [](const Skin& self) { return self.rest.size(); })
      .def_prop_ro("parents", [](const Skin& self) { return column_of(self.joints, &Skin::Joint::parent); })
      .def_prop_ro("joints", [](const Skin& self) { return column_of(self.joints, &Skin::Joint::position); })
      .def_prop_ro("bones",
                   [](const Skin& self) { return column_of(self.influences, &Skin::Influences::bones); })
      .def_prop_ro("weights",
                   [](const Skin& self) { return column_of(self.influences, &Skin::Influences::weights); })
      .def(
          "play",
          [](const Skin& self, std::span<const Vec3> points) {
            std::vector<Affine> poses(points.size() / kPointsInPose);
            for (std::size_t i = 0; i < poses.size(); ++i) {
              const std::span<const Vec3> own = points.subspan(i * kPointsInPose);
              poses[i] = {{own[0], own[1], own[2]}, own[3]};
            }
            return self.play(poses);
          },
          "poses"_a, Unlocked());
  module.def("fit_skin", fit_skin, "mesh"_a, "frames"_a, "bones"_a, "execution"_a, Unlocked());
  module.def(
      "pose_skin",
      [](const Skin& skin, ConstFrameView frames, const Execution& execution, Verifier* verifier) {
        std::vector<Affine> poses(frames.frames * skin.joints.size());
        SkinWorkspace(skin, execution).apply(frames, poses, {.verifier = verifier});
        Animation points(kPointsInPose, poses.size());
        for (std::size_t i = 0; i < poses.size(); ++i) {
          const auto& [turn, translation] = poses[i];
          std::ranges::copy(std::array{turn.x, turn.y, turn.z, translation}, points.frame(i).begin());
        }
        return points;
      },
      "skin"_a, "frames"_a, "execution"_a, "verifier"_a.none(), Unlocked());
}

}  // namespace pliant::python
