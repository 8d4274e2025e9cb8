#include "formats/gltf/read_clip.hpp"

#include <algorithm>
#include <cmath>

#include "core/frame_rate.hpp"
#include "rig/clips.hpp"

namespace pliant::io::gltf {
namespace {

using Interpolation = Track::Interpolation;

/// A track for each column of a table of keys × morph targets. A baked animation's table is mostly zeros,
/// which cost no time here, and no memory in the tracks.
std::vector<Track> columns_of(const Accessor& table, const Track& model, std::size_t count) {
  std::vector<Track> tracks(count, Track{0, model.property, model.interpolation});
  std::vector<std::size_t> next_keys(count);
  const auto add_zeros = [&](std::size_t column, std::size_t end) {
    const std::size_t first = next_keys[column];
    if (first < end) rig::add_key(tracks[column], model.times[first], {});
    if (first + 1 < end) rig::add_key(tracks[column], model.times[end - 1], {});
  };
  table.for_each_nonzero([&](std::size_t index, double weight) {
    add_zeros(index % count, index / count);
    rig::add_key(tracks[index % count], model.times[index / count], {weight});
    next_keys[index % count] = index / count + 1;
  });
  for (std::size_t column = 0; column < count; ++column) add_zeros(column, model.times.size());
  return tracks;
}

std::vector<Track> cubic_columns_of(const Accessor& table, const Track& model, std::size_t count) {
  std::vector<Track> tracks(count, model);
  const std::vector<double> values = table.read();
  for (std::size_t i = 0; i < values.size(); ++i) tracks[i % count].values.push_back(values[i]);
  return tracks;
}

class ClipReader {
 public:
  ClipReader(Document& document, const JsonView& animation) : document_(document), animation_(animation) {
    clip.fps = stated_rate(animation);
  }

  void add_joint(const JsonView& channel, Index joint, Track::Property property) {
    const JsonView sampler = sampler_of(channel);
    Track track = timed(sampler, property);
    track.target = joint;
    const Accessor values = output_of(sampler, track, 1);
    spend(values.count() * values.components());
    track.values = values.read();
    clip.tracks.push_back(std::move(track));
  }

  /// The channel has `count` weights, which are the blendshapes from `skipped` on of each of these meshes.
  void add_weights(const JsonView& channel, std::span<const Index> firsts, std::size_t skipped,
                   std::size_t count) {
    const JsonView sampler = sampler_of(channel);
    const Track model = timed(sampler, Track::Property::kWeight);
    const Accessor values = output_of(sampler, model, count);
    const bool is_cubic = model.interpolation == Interpolation::kCubic;
    spend(is_cubic ? 2 * values.count() : 4 * count);
    const std::vector<Track> tracks =
        is_cubic ? cubic_columns_of(values, model, count) : columns_of(values, model, count);
    for (const Index first : firsts) {
      for (std::size_t k = 0; k < count; ++k) {
        spend(tracks[k].times.size() + tracks[k].values.size());
        clip.tracks.emplace_back(tracks[k]).target = static_cast<Index>(first + skipped + k);
      }
    }
  }

  Clip clip;

 private:
  [[nodiscard]] JsonView sampler_of(const JsonView& channel) const {
    return animation_["samplers"].at(channel["sampler"].count());
  }

  /// Any number of channels may name one accessor.
  void spend(std::size_t numbers) {
    spent_ += numbers;
    if (spent_ > kMaxClipNumbers) {
      animation_.error("its keys are past the limit of {} numbers", kMaxClipNumbers);
    }
  }

  /// A track with the sampler's times, and no values yet.
  Track timed(const JsonView& sampler, Track::Property property) {
    std::vector<double>& times = times_[sampler["input"].count()];
    if (times.empty()) {
      times = document_.accessor(sampler["input"], 1).read();
      if (times.empty() || !std::ranges::all_of(times, [](double t) { return std::isfinite(t); }) ||
          !std::ranges::is_sorted(times)) {
        sampler.error("the keys' times must be finite, and rise");
      }
    }
    spend(times.size());
    clip.duration = std::max(clip.duration, times.back());
    const std::string name = sampler.text_or("interpolation", "LINEAR");
    if (name != "LINEAR" && name != "STEP" && name != "CUBICSPLINE") {
      sampler.error("the interpolation {} is unknown", excerpt(name));
    }
    return {0, property,
            name == "LINEAR" ? Interpolation::kLinear
            : name == "STEP" ? Interpolation::kStep
                             : Interpolation::kCubic,
            times};
  }

  /// It has `each` elements for each of the track's values.
  Accessor output_of(const JsonView& sampler, const Track& track, std::size_t each) {
    const bool is_cubic = track.interpolation == Interpolation::kCubic;
    Accessor values = document_.accessor(sampler["output"], Track::width_of(track.property), false);
    if (const std::size_t needed = track.times.size() * each * (is_cubic ? 3 : 1); values.count() != needed) {
      sampler.error("{} keys need {} outputs, but there are {}", track.times.size(), needed, values.count());
    }
    return values;
  }

  Document& document_;
  JsonView animation_;
  /// By accessor, as channels share them.
  std::map<std::size_t, std::vector<double>> times_;
  std::size_t spent_ = 0;
};

}  // namespace

std::optional<double> stated_rate(const JsonView& animation) {
  if (!has_extra(animation, "fps") || !animation["extras"]["fps"].raw().is_number()) return {};
  const double fps = animation["extras"]["fps"].number();
  return is_frame_rate(fps) ? std::optional(fps) : std::nullopt;
}

Clip read_clip(Document& document, const JsonView& animation, const NodeTree& tree,
               std::span<const std::vector<Index>> first_shapes, Notes& notes) {
  ClipReader reader(document, animation);
  std::size_t others = 0;
  for (const JsonView& channel : animation.list("channels")) {
    const std::optional<ChannelTarget> target = target_of(channel, tree.joints().size());
    if (!target) {
      ++others;
    } else if (target->property != Track::Property::kWeight) {
      reader.add_joint(channel, tree.joints()[target->node], target->property);
    } else if (const std::size_t count = tree.weights(target->node).size();
               target->weight.value_or(0) < count && !first_shapes[target->node].empty()) {
      reader.add_weights(channel, first_shapes[target->node], target->weight.value_or(0),
                         target->weight ? 1 : count);
    }
  }
  if (others > 0) {
    notes.push_back(
        remark(fmt::format("{}: only a GLB or VRM output keeps the {} for materials, lights and the like",
                           animation.place(), counted(others, "channel"))));
  }
  return std::move(reader.clip);
}

}  // namespace pliant::io::gltf
