#include "formats/gltf/clip_writer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "files/bytes.hpp"
#include "formats/names.hpp"
#include "rig/clips.hpp"
#include "rig/objects.hpp"
#include "rig/rounding.hpp"

namespace pliant::io::gltf {
namespace {

using Interpolation = Track::Interpolation;
using Property = Track::Property;

std::vector<float> narrowed(std::span<const double> values, const std::string& file) {
  std::vector<float> floats(values.size());
  std::ranges::transform(values, floats.begin(), [&](double value) { return to_float32(value, file); });
  return floats;
}

/// Of unit length, as glTF asks; and each near the one before, since some players blend the four numbers.
std::vector<double> tidy_rotations(const Track& track) {
  std::vector<double> values;
  Quaternion last;
  for (std::size_t i = 0; i < track.values.size(); i += 4) {
    Quaternion turn{track.values[i + 3], {track.values[i], track.values[i + 1], track.values[i + 2]}};
    // One that is rounded for a file already stays as it is.
    if (std::abs(turn.inner(turn) - 1) > 4 / rig::kRotationSteps) turn = turn.unit();
    last = turn.scaled(i > 0 && turn.inner(last) < 0 ? -1 : 1);
    values.insert(values.end(), {last.v.x, last.v.y, last.v.z, last.w});
  }
  return values;
}

}  // namespace

ClipWriter::ClipWriter(Builder& builder, const Clip& clip, Json start)
    : builder_(builder), json_(std::move(start)) {
  json_["name"] = stored_name(clip.name);
  for (const char* list : {"samplers", "channels"}) {
    if (!json_[list].is_array()) json_[list] = Json::array();
  }
  if (!clip.fps) return;
  if (!json_["extras"].is_object()) json_["extras"] = Json::object();
  json_["extras"]["fps"] = *clip.fps;
}

std::size_t ClipWriter::add_times(std::span<const double> times) {
  std::vector<float> floats = narrowed(times, builder_.name());
  // glTF's have to rise strictly, so a jump takes the least time that there is.
  for (std::size_t k = 1; k < floats.size(); ++k) {
    floats[k] = std::max(floats[k], std::nextafter(floats[k - 1], std::numeric_limits<float>::max()));
  }
  const auto [entry, added] = times_.try_emplace(std::move(floats));
  if (added) {
    entry->second =
        builder_.add_array(bytes_of<float>(entry->first), {}, Builder::kOther, range_of(entry->first, 1));
  }
  return entry->second;
}

void ClipWriter::add(std::span<const std::size_t> nodes, const char* path, std::span<const double> times,
                     std::size_t values, Interpolation interpolation) {
  constexpr std::array kNames{"STEP", "LINEAR", "CUBICSPLINE"};
  for (const std::size_t node : nodes) {
    json_["channels"].push_back(
        {{"sampler", json_["samplers"].size()}, {"target", {{"node", node}, {"path", path}}}});
  }
  json_["samplers"].push_back({{"input", add_times(times)},
                               {"output", values},
                               {"interpolation", kNames[static_cast<std::size_t>(interpolation)]}});
}

void ClipWriter::repeat(std::size_t first_channel, std::size_t end_channel, std::size_t shift) {
  for (std::size_t channel = first_channel; channel < end_channel; ++channel) {
    Json copy = json_["channels"][channel];
    copy["target"]["node"] = copy["target"]["node"].get<std::size_t>() + shift;
    json_["channels"].push_back(std::move(copy));
  }
}

void ClipWriter::add_joint(const Track& track, std::size_t node) {
  constexpr std::array kPaths{"translation", "rotation", "scale"};
  const bool is_turn = track.property == Property::kRotation && track.interpolation != Interpolation::kCubic;
  const std::vector<float> floats = narrowed(is_turn ? tidy_rotations(track) : track.values, builder_.name());
  std::size_t values = 0;
  if (is_turn && builder_.compresses()) {
    std::vector<std::int16_t> shorts(floats.size());
    std::ranges::transform(floats, shorts.begin(), [](float part) {
      return static_cast<std::int16_t>(std::lround(std::clamp(part, -1.0F, 1.0F) * rig::kRotationSteps));
    });
    values = builder_.add_array(bytes_of<std::int16_t>(shorts),
                                {.type = kShort, .components = 4, .normalized = true}, Builder::kOther);
  } else {
    values = builder_.add_array(bytes_of<float>(floats),
                                {kFloat, Track::width_of(track.property), builder_.step_of(floats)},
                                Builder::kOther);
  }
  add({&node, 1}, kPaths[static_cast<std::size_t>(track.property)], track.times, values, track.interpolation);
}

// A key has the weights of all the mesh's targets, so their tracks need one list of times and one
// interpolation.
void ClipWriter::add_object(const std::vector<Track>& tracks, const Clip& clip,
                            std::span<const std::size_t> nodes) {
  const auto all_moving_are = [&](Interpolation interpolation) {
    return std::ranges::all_of(
        tracks, [&](const Track& t) { return t.interpolation == interpolation || !rig::moves(t); });
  };
  const auto is_like_first = [&](const Track& t) {
    return t.interpolation == Interpolation::kCubic && t.times == tracks[0].times;
  };
  const bool is_cubic = std::ranges::all_of(tracks, is_like_first);
  const bool is_linear = all_moving_are(Interpolation::kLinear);
  const bool is_stepped = !is_linear && all_moving_are(Interpolation::kStep);
  std::vector<double> times =
      is_cubic || is_linear || is_stepped ? std::vector<double>() : rig::key_times(clip, frame_rate(clip));
  for (const Track& track : tracks) times.insert(times.end(), track.times.begin(), track.times.end());
  rig::merge_times(times);
  if (is_cubic) times = tracks[0].times;

  const std::size_t rows = times.size() * (is_cubic ? 3 : 1);
  builder_.check_room(rows * tracks.size() * sizeof(float));
  std::vector<float> table;
  table.reserve(rows * tracks.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Track& track : tracks) {
      table.push_back(
          to_float32(is_cubic ? track.values[row] : rig::value_at(track, times[row])[0], builder_.name()));
    }
  }
  add(nodes, "weights", times, builder_.add_array(bytes_of<float>(table), {}, Builder::kOther),
      is_cubic     ? Interpolation::kCubic
      : is_stepped ? Interpolation::kStep
                   : Interpolation::kLinear);
}

void ClipWriter::add_weights(const Asset& asset, const Clip& clip, const NodeMap& nodes,
                             const std::vector<char>& chosen) {
  std::vector<const Track*> of_shape(asset.blendshapes.size());
  for (const Track& track : clip.tracks) {
    if (track.property == Property::kWeight) of_shape[track.target] = &track;
  }
  const std::vector<std::vector<Index>> shapes = rig::shapes_by_object(asset);
  // Instances are several objects, and their node has one list of weights.
  std::set<std::size_t> done;
  for (std::size_t o = 0; o < nodes.objects.size(); ++o) {
    const auto keyed = std::ranges::find_if(shapes[o], [&](Index s) { return of_shape[s] != nullptr; });
    if (chosen[o] == 0 || keyed == shapes[o].end() || !done.insert(nodes.objects[o][0]).second) continue;
    std::vector<Track> tracks;
    tracks.reserve(shapes[o].size());
    for (const Index s : shapes[o]) {
      tracks.push_back(of_shape[s] != nullptr ? *of_shape[s]
                                              : Track{s,
                                                      Property::kWeight,
                                                      Interpolation::kLinear,
                                                      {of_shape[*keyed]->times[0]},
                                                      {asset.blendshapes[s].weight}});
    }
    add_object(tracks, clip, nodes.objects[o]);
  }
}

void ClipWriter::add_tracks(const Asset& asset, const Clip& given, const NodeMap& nodes) {
  Clip clip = rig::within_duration(given);
  // An animation lasts until its last key, and has to have a channel.
  if (clip.tracks.empty()) {
    const auto joint = static_cast<Index>(
        std::ranges::find_if(nodes.joints, [](Index n) { return n != kNoIndex; }) - nodes.joints.begin());
    rig::add_key(clip.tracks.emplace_back(Track{joint}), 0,
                 rig::numbers_of(asset.skeleton.joints[joint].rest, Property::kTranslation));
  }
  rig::hold_to_end(clip);
  for (const Track& track : clip.tracks) {
    if (track.property != Property::kWeight) add_joint(track, nodes.joints[track.target]);
  }
  add_weights(asset, clip, nodes, std::vector<char>(nodes.objects.size(), 1));
}

}  // namespace pliant::io::gltf
