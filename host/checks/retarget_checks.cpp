#include <algorithm>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/people.hpp"
#include "pliant/retarget.hpp"

namespace pliant::checks {
namespace {

const RetargetOptions kNoContact{.ground = false, .contact = false};

/// The places of the joints below the root, at some times.
Animation places_in(const Asset& asset, const Clip& clip, std::size_t count) {
  Animation frames;
  for (std::size_t f = 0; f < count; ++f) {
    Pose pose = asset.rest_pose();
    sample(clip,
           clip.duration * static_cast<double>(f) / static_cast<double>(std::max<std::size_t>(count, 2) - 1),
           pose);
    std::vector<Vec3> places;
    for (const Affine& world : asset.skeleton.world(pose.joints)) places.push_back(world.translation);
    frames.add_frame(std::span(places).subspan(2));
  }
  return frames;
}

/// The same body at twice the size, with its arms lowered, other axes and no names, has to do just the same
/// at twice the size.
double twin_error(const Execution& execution) {
  constexpr std::size_t kFrames = 19;
  Asset source = examples::person({});
  source.clips = {examples::wriggle(source, kFrames)};
  const Asset target = retarget(source, examples::person({.size = 2, .arms = 40, .is_scrambled = true}),
                                kNoContact, execution);
  Animation expected = places_in(source, source.clips[0], kFrames);
  for (Vec3& p : expected.positions()) p = 2 * p;
  return relative_distance(places_in(target, target.clips[0], kFrames).positions(), expected.positions(), 4);
}

/// Two clips onto two targets, which between them blend, twist, slide and mirror.
Animation mixed_batch(const Execution& execution, std::size_t frames) {
  Asset source = examples::person({.is_mirrored = true});
  source.clips = {examples::wriggle(source, frames), examples::wriggle(source, 3)};
  const std::array targets{
      examples::person({.spine = 5, .has_twists = true}),
      examples::person({.arms = 30, .spine = 2, .has_loose_feet = true, .is_mirrored = true})};
  const std::array plans{Retarget(source, targets[0], kNoContact), Retarget(source, targets[1], kNoContact)};
  const std::vector<std::vector<Clip>> results = RetargetWorkspace(plans, execution).apply(source.clips);
  std::vector<Vec3> all;
  for (std::size_t t = 0; t < targets.size(); ++t) {
    for (const Clip& clip : results[t]) {
      std::ranges::copy(places_in(targets[t], clip, 5).positions(), std::back_inserter(all));
    }
  }
  Animation frame;
  frame.add_frame(all);
  return frame;
}

Timer time_retarget(const Mesh& /*mesh*/, const BenchSettings& /*settings*/) {
  return [](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    const std::size_t frames = std::max<std::size_t>(trial.frames.value_or(reference ? 256 : 16'384), 2);
    // Each has 68 bones.
    Asset source = examples::person({.spine = 5});
    source.clips = {examples::wriggle(source, frames)};
    const Asset target = examples::person({.size = 1.2, .arms = 40, .spine = 5, .is_scrambled = true});
    const Retarget plan(source, target, kNoContact);
    RetargetWorkspace workspace(plan, trial.execution);
    std::vector<std::vector<Clip>> results;
    Timing timing{.frames = frames,
                  .seconds = fastest(trial.repeats, [&] { results = workspace.apply(source.clips); }),
                  .work = {plan.workload(1).bytes, plan.workload(1).operations}};
    Animation expected = places_in(source, source.clips[0], 2);
    for (Vec3& p : expected.positions()) p = 1.2 * p;
    timing.error =
        relative_distance(places_in(target, results[0][0], 2).positions(), expected.positions(), 2.4);
    return timing;
  };
}

/// A slim person who claps and sways at the hips, and a stout one who has to do so too.
struct Clappers {
  Clappers(std::size_t frames, double cell)
      : source(examples::with_flesh(examples::person({.spine = 5}), 1, cell)),
        target(examples::with_flesh(examples::person({.arms = 20, .spine = 5}), 1.7, cell)) {
    Clip& clip = source.clips.emplace_back(examples::clap(source, frames));
    for (const Track& track : examples::wriggle(source, frames).tracks) {
      if (track.target == source.skeleton.find("hips")) clip.tracks.push_back(track);
    }
  }

  Asset source;
  Asset target;
};

Check contact_check(Form form) {
  const Clappers two(form == Form::kShort ? 5 : 37, 0.06);
  return against_reference("a clap on a stout rig", 1e-4, 2, [two](const Execution& execution) {
    return places_in(two.target, retarget(two.source, two.target, {}, execution).clips[0], 7);
  });
}

Timer time_contact(const Mesh& /*mesh*/, const BenchSettings& settings) {
  const std::size_t length = std::clamp<std::size_t>(settings.frames.value_or(64), 3, 64);
  const Clappers two(length, 0.03);
  const Retarget plan(two.source, two.target);
  const Clip expected = RetargetWorkspace(plan, {Backend::kReference}).apply(two.source.clips)[0][0];
  return [=](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    const std::vector clips(std::max<std::size_t>(trial.frames.value_or(reference ? 1 : 4096) / length, 1),
                            two.source.clips[0]);
    RetargetWorkspace workspace(plan, trial.execution);
    std::vector<std::vector<Clip>> results;
    Timing timing{.frames = clips.size() * length,
                  .seconds = fastest(trial.repeats, [&] { results = workspace.apply(clips); })};
    if (reference) return timing;
    timing.error = relative_distance(places_in(two.target, results[0].back(), kCheckedFrames).positions(),
                                     places_in(two.target, expected, kCheckedFrames).positions(), 2);
    return timing;
  };
}

}  // namespace

std::vector<Check> retarget_checks(Form form) {
  return {{"a twin with other axes moves alike", 1e-4, twin_error, false},
          against_reference("clips onto several rigs", 1e-4, 2,
                            [form](const Execution& execution) {
                              return mixed_batch(execution, form == Form::kShort ? 5 : 301);
                            }),
          contact_check(form)};
}

std::vector<BenchJob> retarget_jobs() {
  return {{.name = "retarget", .prepare = time_retarget, .smallest = 0},
          {.name = "contact", .prepare = time_contact, .smallest = 0}};
}

}  // namespace pliant::checks
