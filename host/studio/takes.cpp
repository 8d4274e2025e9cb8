#include "studio/takes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"
#include "studio/looks.hpp"

namespace pliant::studio {
namespace {

/// Enough for a few browser tabs, with a source and a result each.
constexpr std::size_t kMostTakes = 16;
constexpr std::size_t kInfluences = 4;

}  // namespace

Animation read_to_show(AnimationReader& frames, const std::string& name) {
  if (frames.frame_count() * frames.vertex_count() > kMostPoints) {
    fail("{}: its frames are past the studio's limit of {} points; work on a shorter clip", name,
         kMostPoints);
  }
  return frames.read();
}

Take::Take(AnimationReader frames, const std::string& name)
    : count_(frames.frame_count()),
      fps_(frames.fps().value_or(kDefaultFps)),
      frames_(read_to_show(frames, name)),
      names_(frames.frame_names()) {}

Take::Take(Asset rig) : rig_(std::move(rig)) {
  if (!rig_.clips.empty()) {
    rig_.clips.resize(1);
    fps_ = frame_rate(rig_.clips[0]);
    count_ = rig::frames_in(rig_.clips[0].duration, fps_, rig_.mesh.name);
  }
  if (!rig_.mesh.positions.empty()) playback_.emplace(rig_);
  for (Index j = 0; j < rig_.skeleton.joints.size(); ++j) {
    if (rig_.skeleton.joints[j].is_bone) bones_.push_back(j);
  }
}

jobs::Json Take::describe() const {
  const std::vector<std::string> names = rig::unique_names(rig_.skeleton);
  const std::vector<Index> parents = rig::parent_bones(rig_.skeleton);
  jobs::Json bones = jobs::Json::array();
  for (const Index j : bones_) {
    const auto parent =
        parents[j] == kNoIndex ? -1 : std::ranges::lower_bound(bones_, parents[j]) - bones_.begin();
    bones.push_back({{"name", names[j]}, {"parent", parent}});
  }
  return {{"count", count_},
          {"fps", fps_},
          {"vertices", playback_ ? playback_->vertex_count() : frames_.vertex_count()},
          {"names", names_},
          {"bones", std::move(bones)}};
}

std::vector<Vec3> Take::played(std::optional<std::size_t> clip, double time) const {
  std::vector<Vec3> points(playback_ ? playback_->vertex_count() : 0);
  if (playback_) PlaybackWorkspace(*playback_, {Backend::kCpu, 1}).apply(clip, {&time, 1}, frame_of(points));
  Pose pose = rig_.rest_pose();
  if (clip) sample(rig_.clips[*clip], time, pose);
  const std::vector<Affine> joints = rig_.skeleton.world(pose.joints);
  for (const Index j : bones_) points.push_back(joints[j].translation);
  return points;
}

void Take::add_frames(std::optional<std::size_t> first, std::size_t count, Answer& answer) const {
  const std::optional<std::size_t> clip = first && !rig_.clips.empty() ? std::optional(0U) : std::nullopt;
  // Floats halve what is sent, and lose nothing that shows if they start from one of the points.
  std::optional<Vec3> origin;
  std::vector<float> offsets;
  for (std::size_t f = first.value_or(0); f < std::min(first.value_or(0) + count, count_); ++f) {
    const std::vector<Vec3> posed =
        bones_.empty() ? std::vector<Vec3>() : played(clip, static_cast<double>(f) / fps_);
    const std::span<const Vec3> points = bones_.empty() ? frames_.frame(f) : posed;
    if (3 * kMostPoints < offsets.size()) {
      fail("so many frames are past the studio's limit of {} points", kMostPoints);
    }
    for (const Vec3& point : points) {
      if (!origin) origin = point;
      for (int k = 0; k < 3; ++k) offsets.push_back(static_cast<float>(point[k] - (*origin)[k]));
    }
  }
  const auto [x, y, z] = origin.value_or(Vec3{});
  answer.json["origin"] = {x, y, z};
  answer.add<float>("offsets", "Float32Array", offsets);
}

void Take::add_skin(Answer& answer) const {
  const Binding binding = rig::has_hidden(rig_) ? rig::shown_part(rig_).binding : rig_.binding;
  const std::size_t vertices = playback_ ? playback_->vertex_count() : 0;
  std::vector<Index> bones(kInfluences * vertices);
  std::vector<float> weights(bones.size());
  for (std::size_t v = 0; v < vertices; ++v) {
    for (std::size_t k = 0; k < std::min(binding.of(v).size(), kInfluences); ++k) {
      const auto [bind, weight] = binding.of(v)[k];
      bones[kInfluences * v + k] =
          static_cast<Index>(std::ranges::lower_bound(bones_, binding.binds[bind].joint) - bones_.begin());
      weights[kInfluences * v + k] = static_cast<float>(weight);
    }
  }
  answer.add<Index>("bones", "Uint32Array", bones);
  answer.add<float>("weights", "Float32Array", weights);
}

jobs::Json Takes::add(Take take) {
  jobs::Json description = take.describe();
  const std::scoped_lock lock(mutex_);
  description["id"] = ++added_;
  recent_.emplace_front(added_, std::make_shared<const Take>(std::move(take)));
  std::size_t count = 0;
  std::size_t points = 0;
  recent_.remove_if([&](const auto& entry) {
    points += entry.second->points();
    return ++count > kMostTakes || points > 2 * kMostPoints;
  });
  return description;
}

std::shared_ptr<const Take> Takes::get(std::size_t id) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, id, [](const auto& entry) { return entry.first; });
  if (known == recent_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, known);
  return known->second;
}

}  // namespace pliant::studio
