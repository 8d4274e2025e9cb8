#include "rig/clips.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/fail.hpp"
#include "pliant/animation.hpp"
#include "rig/validate.hpp"
#include "shared/keys.hpp"

namespace pliant {
namespace {

using Property = Track::Property;

kernels::fast::Keys keys_of(const Track& track) {
  return {track.property, track.interpolation, track.times.size(), track.times.data(), track.values.data()};
}

/// The share of the times that lie on this rate's frames.
double share_on_frames(std::span<const double> times, double fps) {
  const auto is_on_frame = [fps](double time) {
    return std::abs(time * fps - std::round(time * fps)) <= 4 * rig::frame_slack(time * fps);
  };
  return static_cast<double>(std::ranges::count_if(times, is_on_frame)) / static_cast<double>(times.size());
}

}  // namespace

void sample(const Clip& clip, double time, Pose& pose) {
  for (const Track& track : clip.tracks) {
    rig::check_sizes(track, pose.joints.size(), pose.weights.size());
    kernels::fast::assign(track.property, track.target, rig::value_at(track, time), pose.joints.data(),
                          pose.weights.data());
  }
}

double frame_rate(const Clip& clip) {
  if (clip.fps) return *clip.fps;
  std::vector<double> times;
  for (const Track& track : clip.tracks) {
    if (rig::moves(track)) {
      std::ranges::copy_if(track.times, std::back_inserter(times), [](double t) { return t != 0; });
    }
  }
  if (times.empty()) return kDefaultFps;
  // The commonest come first, since keys at 12 a second are also on the frames of 24 and of 60.
  constexpr std::array kRates{24.0,       30.0,  25.0,  60.0, 50.0, 48.0, 24 / 1.001, 30 / 1.001,
                              60 / 1.001, 120.0, 100.0, 90.0, 72.0, 96.0, 240.0};
  // Exporters add a few keys between frames. Half the true rate has only half of them, and so is not taken
  // for it.
  constexpr double kMostKeys = 0.75;
  const auto* const found =
      std::ranges::find_if(kRates, [&](double fps) { return share_on_frames(times, fps) >= kMostKeys; });
  return found == kRates.end() ? kDefaultFps : *found;
}

namespace rig {

std::size_t frames_in(double seconds, double fps, std::string_view name) {
  const double last = std::max(0.0, std::ceil(seconds * fps - frame_slack(seconds * fps)));
  if (!(last < kMaxFrames)) {
    fail("{}: {:g} seconds at {} frames a second are past the limit of {} frames", name, seconds, fps,
         kMaxFrames);
  }
  return static_cast<std::size_t>(last) + 1;
}

std::vector<double> frame_times(double seconds, double fps, std::string_view name) {
  return frame_times(frames_in(seconds, fps, name), fps);
}

std::vector<double> frame_times(std::size_t frames, double fps) {
  std::vector<double> times(frames);
  for (std::size_t f = 0; f < times.size(); ++f) times[f] = static_cast<double>(f) / fps;
  return times;
}

void merge_times(std::vector<double>& times) {
  std::ranges::sort(times);
  const auto same = [](double a, double b) { return b - a <= 1e-6 + 4 * kernels::kSameTime * std::abs(b); };
  times.erase(std::unique(times.begin(), times.end(), same), times.end());
}

std::vector<double> frames_and_keys(double seconds, double fps, std::span<const double> keys) {
  std::vector<double> times = frame_times(seconds, fps, "a clip");
  const auto is_between_frames = [&](double time) {
    return std::abs(time * fps - std::round(time * fps)) > frame_slack(time * fps);
  };
  if (is_between_frames(seconds)) times.back() = seconds;
  std::ranges::copy_if(keys, std::back_inserter(times),
                       [&](double time) { return time > 0 && time < seconds && is_between_frames(time); });
  merge_times(times);
  return times;
}

std::vector<double> key_times(const Clip& clip, double fps) {
  frames_in(clip.duration, fps, "the clip " + clip.name);
  std::vector<double> keys;
  for (const Track& track : clip.tracks) {
    // Most tracks have the times of the one before.
    const bool is_known = keys.size() >= track.times.size() &&
                          std::equal(track.times.rbegin(), track.times.rend(), keys.rbegin());
    if (!is_known && moves(track)) keys.insert(keys.end(), track.times.begin(), track.times.end());
  }
  return frames_and_keys(clip.duration, fps, keys);
}

double first_key(const Clip& clip) {
  double first = clip.duration;
  for (const Track& track : clip.tracks) {
    if (track.times.size() > 1) first = std::min(first, track.times[0]);
  }
  return first;
}

bool moves(const Track& track) {
  const kernels::fast::Keys keys = keys_of(track);
  const bool is_cubic = track.interpolation == Track::Interpolation::kCubic;
  constexpr kernels::fast::Value kFlat{};
  for (std::size_t k = 1; k < keys.count; ++k) {
    if (keys.value(k) != keys.value(0)) return true;
    if (is_cubic && (keys.value(k - 1, 2) != kFlat || keys.value(k, 0) != kFlat)) return true;
  }
  return false;
}

bool moves(const Clip& clip) {
  return std::ranges::any_of(clip.tracks, [](const Track& track) { return moves(track); });
}

std::array<double, 4> value_at(const Track& track, double time) {
  return kernels::fast::sampled(keys_of(track), time);
}

std::array<double, 4> numbers_of(const Transform& transform, Property property) {
  const auto& [translation, rotation, scale] = transform;
  if (property == Property::kRotation) return {rotation.v.x, rotation.v.y, rotation.v.z, rotation.w};
  const Vec3& three = property == Property::kScale ? scale : translation;
  return {three.x, three.y, three.z, 0};
}

void add_key(Track& track, double time, std::array<double, 4> value) {
  const std::size_t width = Track::width_of(track.property);
  const std::size_t count = track.times.size();
  const kernels::fast::Keys keys = keys_of(track);
  std::fill(value.begin() + static_cast<std::ptrdiff_t>(width), value.end(), 0);
  if (count > 0 && track.property == Property::kRotation) {
    const kernels::fast::Value last = keys.value(count - 1);
    if (last[0] * value[0] + last[1] * value[1] + last[2] * value[2] + last[3] * value[3] < 0) {
      for (double& part : value) part = -part;
    }
  }
  if (count > 1 && keys.value(count - 1) == value && keys.value(count - 2) == value) {
    track.times.back() = time;
    return;
  }
  track.times.push_back(time);
  std::copy_n(value.begin(), width, std::back_inserter(track.values));
}

Track resampled(const Track& track, std::span<const double> times) {
  Track result{track.target, track.property};
  for (const double time : times) {
    std::array<double, 4> value = value_at(track, time);
    if (track.property == Property::kRotation) {
      value = numbers_of({.rotation = Quaternion{value[3], {value[0], value[1], value[2]}}.unit()},
                         track.property);
    }
    add_key(result, time, value);
  }
  return result;
}

Clip resampled(const Clip& clip, double fps) {
  const std::vector<double> times = frame_times(clip.duration, fps, clip.name);
  Clip result{clip.name, times.back(), fps};
  result.tracks.reserve(clip.tracks.size());
  for (const Track& track : clip.tracks) result.tracks.push_back(resampled(track, times));
  return result;
}

Clip within_duration(const Clip& clip) {
  Clip result{clip.name, clip.duration, clip.fps};
  std::set<std::pair<Index, Property>> taken;
  std::vector<double> times;
  for (const Track& track : std::views::reverse(clip.tracks)) {
    if (!taken.emplace(track.target, track.property).second) continue;
    const bool is_within =
        track.times[0] >= 0 && track.times.back() <= clip.duration * (1 + kernels::kSameTime);
    if (!is_within && times.empty()) times = key_times(clip, frame_rate(clip));
    result.tracks.push_back(is_within ? track : resampled(track, times));
  }
  std::ranges::reverse(result.tracks);
  return result;
}

void hold_to_end(Clip& clip) {
  const auto ends_early = [&](const Track& track) {
    return track.times.back() < clip.duration * (1 - kernels::kSameTime);
  };
  if (clip.tracks.empty() || !std::ranges::all_of(clip.tracks, ends_early)) return;
  Track& track = clip.tracks[0];
  const std::size_t width = Track::width_of(track.property);
  const std::array<double, 4> last = value_at(track, clip.duration);
  const bool is_cubic = track.interpolation == Track::Interpolation::kCubic;
  if (is_cubic) {
    track.values.resize(track.values.size() - width);
    track.values.resize(track.values.size() + 2 * width);
  }
  std::copy_n(last.begin(), width, std::back_inserter(track.values));
  if (is_cubic) track.values.resize(track.values.size() + width);
  track.times.push_back(clip.duration);
}

void add_clip(std::vector<Clip>& clips, Clip clip, std::string_view file, Notes& notes) {
  const std::string asked = clip.name.empty() ? "animation" : clip.name;
  clip.name = asked;
  for (int number = 2; std::ranges::find(clips, clip.name, &Clip::name) != clips.end(); ++number) {
    clip.name = fmt::format("{}_{}", asked, number);
  }
  if (clip.name != asked) {
    notes.push_back(remark(
        fmt::format("{}: there is a clip called {} already, so the next is {}", file, asked, clip.name)));
  }
  clips.push_back(std::move(clip));
}

JointKeys::JointKeys(Index joint)
    : tracks_{Track{joint, Property::kTranslation}, Track{joint, Property::kRotation},
              Track{joint, Property::kScale}} {}

void JointKeys::add(double time, const Transform& transform) {
  for (Track& track : tracks_) add_key(track, time, numbers_of(transform, track.property));
}

void JointKeys::move_into(Clip& clip, const Transform& rest) {
  // What a product of a few matrices and its inverse loses in doubles, with room to spare.
  constexpr double kRounding = 1e-13;
  for (Track& track : tracks_) {
    const std::array<double, 4> still = numbers_of(rest, track.property);
    const double size = std::max(1.0, norm({still[0], still[1], still[2]}));
    const auto stays = [&](double sign) {
      const std::size_t width = Track::width_of(track.property);
      for (std::size_t i = 0; i < track.values.size(); ++i) {
        if (!(std::abs(track.values[i] - sign * still[i % width]) <= kRounding * size)) return false;
      }
      return true;
    };
    const bool rests = stays(1) || (track.property == Property::kRotation && stays(-1));
    if (track.times.empty() || (rests && !kept_[static_cast<std::size_t>(track.property)])) continue;
    clip.tracks.push_back(std::move(track));
  }
}

}  // namespace rig
}  // namespace pliant
