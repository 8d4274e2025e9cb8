#include "io/gltf/clip_writer.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/bytes.hpp"
#include "io/names.hpp"

namespace pliant::io::gltf {

ClipWriter::ClipWriter(Builder& builder, const std::string& name, std::size_t first, std::size_t frames,
                       double fps)
    : builder_(builder),
      first_(first),
      frames_(frames),
      json_{{"name", name},
            {"samplers", Json::array()},
            {"channels", Json::array()},
            {"extras", {{"fps", fps}}}} {
  std::vector<float> times(frames);
  for (std::size_t f = 0; f < frames; ++f) times[f] = static_cast<float>(static_cast<double>(f) / fps);
  times_ = builder.add_array(bytes_of<float>(times), {}, Builder::kOther, range_of(times, 1));
}

std::vector<ClipWriter> ClipWriter::all_of(Builder& builder, const WriteOptions& options, std::size_t frames,
                                           Notes& notes) {
  std::set<std::string> taken;
  for (const JsonView& clip : JsonView(builder.json, builder.name()).list("animations")) {
    taken.insert(clip.text_or("name"));
  }
  std::vector<ClipWriter> writers;
  std::size_t first = 0;
  for (const NamedClip& clip : options.clips.empty() ? std::vector<NamedClip>{{"", frames}} : options.clips) {
    const std::string asked = clip.name.empty() ? "animation" : stored_name(clip.name);
    std::string name = asked;
    for (int number = 2; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", asked, number);
    if (name != asked) {
      notes.emplace_back(one_line(fmt::format("{}: there is a clip called {} already, so the next is {}",
                                              builder.name(), asked, name)));
    }
    writers.push_back({builder, name, std::exchange(first, first + clip.frames), clip.frames, options.fps});
  }
  return writers;
}

std::size_t ClipWriter::add(std::size_t node, const char* path, std::size_t values) {
  json_["channels"].push_back(
      {{"sampler", json_["samplers"].size()}, {"target", {{"node", node}, {"path", path}}}});
  json_["samplers"].push_back({{"input", times_}, {"output", values}, {"interpolation", "LINEAR"}});
  return channel_count() - 1;
}

void ClipWriter::repeat(std::size_t channel, std::size_t node) {
  Json copy = json_["channels"][channel];
  copy["target"]["node"] = node;
  json_["channels"].push_back(std::move(copy));
}

void ClipWriter::add_joints(const skinning::Skeleton& skeleton, std::span<const skinning::Key> keys,
                            std::span<const std::size_t> nodes, double step) {
  for (std::size_t j = 0; j < skeleton.size(); ++j) {
    std::vector<float> places;
    std::vector<float> turns;
    Rotation last = skeleton.nodes()[j].key.rotation;
    for (std::size_t f = first_; f < first_ + frames_; ++f) {
      const auto& [translation, rotation] = keys[f * skeleton.size() + j];
      // Some players blend the four numbers as they are.
      last = rotation.scaled(rotation.inner(last) < 0 ? -1 : 1);
      for (int a = 0; a < 3; ++a) places.push_back(to_float32(translation[a], builder_.name()));
      for (const double part : {last.v.x, last.v.y, last.v.z, last.w}) {
        turns.push_back(static_cast<float>(part));
      }
    }
    if (skeleton.slides(j)) {
      add(nodes[j], "translation",
          builder_.add_array(bytes_of<float>(places), {kFloat, 3, step}, Builder::kOther));
    }
    std::vector<std::int16_t> shorts(turns.size());
    std::ranges::transform(turns, shorts.begin(), [](float part) {
      return static_cast<std::int16_t>(std::lround(part * skinning::Skeleton::kTurnSteps));
    });
    add(nodes[j], "rotation",
        step > 0 ? builder_.add_array(bytes_of<std::int16_t>(shorts),
                                      {.type = kShort, .components = 4, .normalized = true}, Builder::kOther)
                 : builder_.add_array(bytes_of<float>(turns), {kFloat, 4}, Builder::kOther));
  }
}

void ClipWriter::add_travel(std::size_t node, std::span<const Vec3> travel, double step) {
  std::vector<float> places;
  for (const Vec3& place : travel.subspan(first_, frames_)) {
    for (int a = 0; a < 3; ++a) places.push_back(to_float32(place[a], builder_.name()));
  }
  add(node, "translation", builder_.add_array(bytes_of<float>(places), {kFloat, 3, step}, Builder::kOther));
}

void ClipWriter::add_weights(std::span<const std::size_t> nodes, std::size_t values) {
  const std::size_t channel = add(nodes[0], "weights", values);
  for (const std::size_t node : nodes.subspan(1)) repeat(channel, node);
}

void ClipWriter::add_weights(std::span<const std::size_t> nodes, std::span<const float> weights,
                             std::size_t count, std::span<const double> before) {
  std::vector<float> rows;
  for (std::size_t f = first_; f < first_ + frames_; ++f) {
    for (const double weight : before) rows.push_back(static_cast<float>(weight));
    std::copy_n(&weights[f * count], count, std::back_inserter(rows));
  }
  add_weights(nodes, builder_.add_array(bytes_of<float>(rows), {}, Builder::kOther));
}

}  // namespace pliant::io::gltf
