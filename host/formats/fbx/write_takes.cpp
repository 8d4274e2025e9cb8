// Clips as takes. A take has a curve of floats for each number that it drives, and rotations are angles.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "formats/fbx/write.hpp"
#include "pliant/animation.hpp"
#include "rig/clips.hpp"
#include "rig/euler.hpp"

namespace pliant::io::fbx::out {
namespace {

using Property = Track::Property;
using Interpolation = Track::Interpolation;

/// Three numbers, or a weight in the first.
struct Key {
  double time = 0;
  Vec3 value{};
};

Quaternion rotation_of(const Vec3& degrees) {
  const auto about = [](const Vec3& axis, double angle) {
    return Quaternion{std::cos(angle * kDegree / 2), std::sin(angle * kDegree / 2) * axis};
  };
  return about({0, 0, 1}, degrees.z) * about({0, 1, 0}, degrees.y) * about({1, 0, 0}, degrees.x);
}

/// Turns a track of quaternions into keys of angles.
class AngleKeys {
 public:
  AngleKeys(const Track& track, const Joint& joint)
      : track_(track),
        from_rest_(pre_rotation(joint).inverse()),
        rest_angles_(angles_of(from_rest_ * joint.rest.rotation)) {}

  std::vector<Key> at(const std::vector<double>& times) && {
    // Keys are put no closer together than a sixteenth of a frame.
    const int halvings = track_.interpolation == Interpolation::kStep ? 0 : 4;
    keys_.push_back({times[0], angles_of(rotation_at(times[0]), rest_angles_)});
    for (std::size_t k = 1; k < times.size(); ++k) advance(times[k], halvings);
    return std::move(keys_);
  }

 private:
  [[nodiscard]] Quaternion rotation_at(double time) const {
    const auto [x, y, z, w] = rig::value_at(track_, time);
    return (from_rest_ * Quaternion{w, {x, y, z}}).unit();
  }

  /// Angles that are blended take another way than the rotation does, above all where two axes nearly lock.
  /// Where they would stray by more than a degree, there is a further key.
  void advance(double time, int halvings) {
    const Key last = keys_.back();
    const Vec3 angles = angles_of(rotation_at(time), last.value);
    const double middle = (last.time + time) / 2;
    if (halvings > 0 &&
        std::abs(rotation_of((last.value + angles) / 2).inner(rotation_at(middle))) < std::cos(kDegree / 2)) {
      advance(middle, halvings - 1);
      advance(time, halvings - 1);
    } else {
      keys_.push_back({time, angles});
    }
  }

  const Track& track_;
  Quaternion from_rest_;
  Vec3 rest_angles_;
  std::vector<Key> keys_;
};

/// Those of a clip's `times` at which a track needs a key.
std::vector<double> times_for(const Track& track, const std::vector<double>& times) {
  std::vector<double> own{times.front(), times.back()};
  if (rig::moves(track)) {
    const bool jumps = std::ranges::adjacent_find(track.times) != track.times.end();
    // Blender takes every curve for linear, so a step needs its key on the frame before, too.
    if (jumps || track.interpolation != Interpolation::kLinear || track.property == Property::kRotation) {
      return times;
    }
    for (const double time : track.times) {
      const auto after = std::lower_bound(times.begin(), times.end() - 1, time);
      own.push_back(after != times.begin() && time - after[-1] < *after - time ? after[-1] : *after);
    }
  }
  rig::merge_times(own);
  return own;
}

class TakeWriter {
 public:
  TakeWriter(Graph& graph, const Asset& asset, const Targets& targets)
      : graph_(graph), asset_(asset), targets_(targets), fps_(rate_of(asset.clips)) {}

  void add(const Clip& clip) {
    const auto [stack_id, stack] = graph_.add("AnimationStack", "AnimStack", clip.name);
    Element& properties = stack.add("Properties70");
    for (const std::string span : {"Local", "Reference"}) {
      properties.set_time(span + "Start", 0);
      properties.set_time(span + "Stop", ticks_in(clip.duration));
    }
    const Id layer = graph_.add("AnimationLayer", "AnimLayer", clip.name).id;
    graph_.connect(layer, stack_id);

    std::vector<double> times = rig::key_times(clip, frame_rate(clip));
    std::ranges::copy(rig::key_times(clip, fps_), std::back_inserter(times));
    rig::merge_times(times);
    std::map<std::pair<Index, Property>, const Track*> tracks;
    for (const Track& track : clip.tracks) tracks[{track.target, track.property}] = &track;
    for (const auto& [slot, track] : tracks) add_track(*track, times, layer);
    if (tracks.empty() && !asset_.skeleton.joints.empty()) add_track(idle_track(), times, layer);
  }

 private:
  /// Importers drop a take that has no curve.
  [[nodiscard]] Track idle_track() const {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    auto joint = std::ranges::find_if(joints, &Joint::is_bone);
    if (joint == joints.end()) joint = joints.begin();
    const auto [x, y, z] = joint->rest.translation;
    return {static_cast<Index>(joint - joints.begin()),
            Property::kTranslation,
            Interpolation::kLinear,
            {0},
            {x, y, z}};
  }

  [[nodiscard]] std::vector<Key> keys_of(const Track& track, const std::vector<double>& times) const {
    if (track.property == Property::kRotation) {
      return AngleKeys(track, asset_.skeleton.joints[track.target]).at(times);
    }
    const double unit = track.property == Property::kWeight ? 100 : 1;
    std::vector<Key> keys;
    keys.reserve(times.size());
    for (const double time : times) {
      const std::array<double, 4> value = rig::value_at(track, time);
      keys.push_back({time, unit * Vec3{value[0], value[1], value[2]}});
    }
    return keys;
  }

  void add_track(const Track& track, const std::vector<double>& times, Id layer) {
    // In the order of `Track::Property`.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kNames{
        {{"T", "Lcl Translation"},
         {"R", "Lcl Rotation"},
         {"S", "Lcl Scaling"},
         {"DeformPercent", "DeformPercent"}}};
    const bool is_weight = track.property == Property::kWeight;
    const auto& [name, property] = kNames[static_cast<std::size_t>(track.property)];
    const auto [id, curves] = graph_.add("AnimationCurveNode", "AnimCurveNode", name);
    graph_.connect(id, layer);
    graph_.connect(id, (is_weight ? targets_.channels : targets_.nodes)[track.target], property);

    const std::vector<Key> keys = keys_of(track, times_for(track, times));
    const std::array<std::string_view, 3> channels{is_weight ? "d|DeformPercent" : "d|X", "d|Y", "d|Z"};
    Element& properties = curves.add("Properties70");
    for (int axis = 0; axis < (is_weight ? 1 : 3); ++axis) {
      properties.set_animatable(channels[axis], "Number", keys[0].value[axis]);
      graph_.connect(add_curve(keys, axis, track.interpolation == Interpolation::kStep), id, channels[axis]);
    }
  }

  /// Of a run of equal keys, only the first and the last stay.
  Id add_curve(const std::vector<Key>& keys, int axis, bool steps) {
    constexpr std::int32_t kStepKey = 0x2;
    constexpr std::int32_t kLinearKey = 0x4;
    // A third for each of two tangents' weights, in ten-thousandths, as the bits of one float.
    constexpr auto kPlainWeights = std::bit_cast<float>(3333U << 16U | 3333U);
    std::vector<std::int64_t> ticks;
    std::vector<float> values;
    for (const Key& key : keys) {
      if (!(std::abs(key.value[axis]) <= std::numeric_limits<float>::max())) {
        fail("a key of {:g} does not fit the format's 32-bit floats; change the units", key.value[axis]);
      }
      const auto value = static_cast<float>(key.value[axis]);
      if (values.size() < 2 || values.back() != value || values.end()[-2] != value) {
        values.push_back(value);
        ticks.emplace_back();
      }
      ticks.back() = ticks_in(key.time);
    }
    const auto [id, curve] = graph_.add("AnimationCurve", "AnimCurve", "");
    curve.add("Default", keys[0].value[axis]);
    curve.add("KeyVer", 4008);
    curve.add("KeyTime", ticks);
    curve.add("KeyValueFloat", values);
    curve.add("KeyAttrFlags", std::vector{steps ? kStepKey : kLinearKey});
    curve.add("KeyAttrDataFloat", std::vector<float>{0, 0, kPlainWeights, 0});
    curve.add("KeyAttrRefCount", std::vector{static_cast<std::int32_t>(values.size())});
    return id;
  }

  Graph& graph_;
  const Asset& asset_;
  const Targets& targets_;
  double fps_;
};

}  // namespace

Vec3 angles_of(const Quaternion& rotation, const Vec3& near) {
  const auto [z, y, x] = rig::euler_angles(rotation.matrix(), {2, 1, 0}, {near.z, near.y, near.x});
  // What rounding leaves of a zero would break up a run of equal keys.
  const auto clean = [](double angle) { return std::abs(angle) < 1e-10 ? 0 : angle; };
  return {clean(x), clean(y), clean(z)};
}

double rate_of(const std::vector<Clip>& clips) {
  double highest = 0;
  for (const Clip& clip : clips) highest = std::max(highest, frame_rate(clip));
  return clips.empty() ? kDefaultFps : highest;
}

std::int64_t ticks_in(double seconds) {
  constexpr double kTicksPerSecond = 46'186'158'000;
  constexpr double kMostSeconds = 1e8;
  if (seconds > kMostSeconds) fail("a clip of {:g} seconds is past the limit of {:g}", seconds, kMostSeconds);
  return std::llround(seconds * kTicksPerSecond);
}

void add_takes(Graph& graph, const Asset& asset, const Targets& targets) {
  TakeWriter writer(graph, asset, targets);
  for (const Clip& clip : asset.clips) writer.add(clip);
}

}  // namespace pliant::io::fbx::out
