#include "pliant/retarget.hpp"

#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "pliant/rigging.hpp"

namespace pliant::python {
namespace {

/// A `JointPair`'s members in order.
using Pairs = std::vector<std::tuple<std::string, std::string, std::string, double>>;
using NameList = std::vector<std::string>;

JointMap map_of(const Pairs& pairs) {
  JointMap map;
  for (const auto& [target, source, towards, share] : pairs) map.push_back({target, source, towards, share});
  return map;
}

Pairs pairs_of(const JointMap& map) {
  Pairs pairs;
  for (const auto& [target, source, towards, share] : map) pairs.emplace_back(target, source, towards, share);
  return pairs;
}

}  // namespace

void bind_retarget(nb::module_& module) {
  module.def(
      "read_joint_map", [](const std::filesystem::path& path) { return pairs_of(read_joint_map(path)); },
      "path"_a);
  module.def(
      "write_joint_map",
      [](const std::filesystem::path& path, const Pairs& pairs) { write_joint_map(path, map_of(pairs)); },
      "path"_a, "pairs"_a);
  nb::class_<RetargetOptions>(module, "RetargetOptions")
      .def(
          "__init__",
          [](RetargetOptions* self, const Pairs& pairs, NameList keep, NameList source, NameList target,
             bool match_pose, bool ground, bool contact) {
            new (self) RetargetOptions{
                map_of(pairs), std::move(keep), std::move(source), std::move(target), match_pose,
                ground,        contact};
          },
          "joint_map"_a, "keep_joints"_a, "source_parts"_a, "target_parts"_a, "match_pose"_a, "ground"_a,
          "contact"_a);
  module.def(
      "retarget",
      [](const Asset& source, const Asset& target, const RetargetOptions& options,
         const Execution& execution) {
        Asset result = retarget(source, target, options, execution);
        const Notes& all = result.mesh.notes;
        Notes added = for_python({all.begin() + std::ssize(target.mesh.notes), all.end()});
        return std::pair(std::move(result), std::move(added));
      },
      "source"_a, "target"_a, "options"_a, "execution"_a, Unlocked());
  module.def(
      "add_rig",
      [](const Asset& character, const Asset* like, NameList parts, NameList rigid, NameList soft,
         const std::optional<std::filesystem::path>& corrections) {
        const RigOptions options{std::move(parts), std::move(rigid), std::move(soft),
                                 corrections ? read_rig_corrections(*corrections) : RigCorrections{}};
        Asset result = like != nullptr ? add_rig(character, *like, options) : add_rig(character, options);
        const Notes& all = result.mesh.notes;
        Notes added = for_python({all.begin() + std::ssize(character.mesh.notes), all.end()});
        return std::pair(std::move(result), std::move(added));
      },
      "character"_a, "like"_a.none(), "parts"_a, "rigid_parts"_a, "soft_parts"_a, "corrections"_a.none(),
      Unlocked());
  module.def(
      "even_out_scales", [](Asset& asset) { return for_python(even_out_scales(asset)); }, "character"_a,
      Unlocked());
  nb::class_<Retarget>(module, "Retarget")
      .def(nb::init<const Asset&, const Asset&, const RetargetOptions&>(), "source"_a, "target"_a,
           "options"_a, Unlocked())
      .def_prop_ro("joint_map", [](const Retarget& self) { return pairs_of(self.joint_map()); })
      .def_prop_ro("paired_share", &Retarget::paired_share)
      .def(
          "notes",
          [](const Retarget& self, const std::vector<Clip>& clips) { return for_python(self.notes(clips)); },
          "clips"_a)
      .def("workload", &Retarget::workload, "frames"_a);
  nb::class_<RetargetWorkspace>(module, "RetargetWorkspace")
      .def(
          "__init__",
          [](RetargetWorkspace* self, const std::vector<Retarget>& plans, const Execution& execution) {
            new (self) RetargetWorkspace(plans, execution);
          },
          "plans"_a, "execution"_a, Unlocked())
      .def(
          "apply",
          [](RetargetWorkspace& self, const std::vector<Clip>& clips, std::optional<double> fps,
             Verifier* verifier) { return self.apply(clips, fps, apply_options(verifier)); },
          "clips"_a, "fps"_a.none(), "verifier"_a.none(), Unlocked())
      .def_static(
          "frame_count",
          [](const std::vector<Clip>& clips, std::optional<double> fps) {
            return RetargetWorkspace::frame_count(clips, fps);
          },
          "clips"_a, "fps"_a.none());
}

}  // namespace pliant::python
