#include "pliant/retarget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "retarget/even_scales.hpp"
#include "retarget/side_tracks.hpp"
#include "rig/clips.hpp"
#include "rig/validate.hpp"

namespace pliant {

Retarget::Retarget(const Asset& source, const Asset& target, const RetargetOptions& options) {
  validate(source);
  validate(target);
  plan_ = std::make_shared<const retargeting::Plan>(source, target, options);
}

const JointMap& Retarget::joint_map() const { return plan_->map; }
double Retarget::paired_share() const { return plan_->paired_share; }

Notes Retarget::notes(std::span<const Clip> clips) const {
  const retargeting::Body& target = plan_->target.body;
  for (const Clip& clip : clips) {
    rig::check(clip, plan_->source.body.skeleton.joints.size(), plan_->shapes.size());
  }
  Notes notes = plan_->notes;
  if (const Index uneven = retargeting::first_uneven(target.skeleton); uneven != kNoIndex) {
    notes.emplace_back(fmt::format(
        "{}: {} is scaled unevenly, which shears the limbs as they turn; even_out_scales mends that",
        target.name, target.skeleton.joints[uneven].name));
  }
  std::ranges::copy(lost_shapes(*plan_, clips), std::back_inserter(notes));
  return notes;
}

Workload Retarget::workload(std::size_t frames) const {
  const auto joints = static_cast<double>(plan_->target.body.order.size());
  return {.frames = static_cast<double>(frames),
          .operations = 250 * joints + contact::operations_of(plan_->contact.tables),
          .bytes = 150 * joints,
          .bus_bytes = 16 * joints,
          .launches = (plan_->contact.tables.empty() ? 4.0 : 60.0) / 16384};
}

Asset retarget(const Asset& source, Asset target, const RetargetOptions& options,
               const Execution& execution) {
  Notes notes = even_out_scales(target);
  const Retarget plan(source, target, options);
  const BackendChoice choice =
      choose_backend(execution, plan.workload(RetargetWorkspace::frame_count(source.clips)));
  for (const Notes& more : {plan.notes(source.clips), choice.notes}) {
    notes.insert(notes.end(), more.begin(), more.end());
  }
  std::vector<Clip> clips = std::move(RetargetWorkspace(plan, choice.execution).apply(source.clips)[0]);
  std::ranges::move(std::exchange(target.clips, {}), std::back_inserter(clips));
  for (Clip& clip : clips) {
    rig::add_clip(target.clips, std::move(clip), name_of(target.mesh, "target"), notes);
  }
  target.mesh.notes.insert(target.mesh.notes.end(), notes.begin(), notes.end());
  return target;
}

}  // namespace pliant
