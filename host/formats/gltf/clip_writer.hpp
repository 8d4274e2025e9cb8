#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "formats/gltf/builder.hpp"
#include "pliant/asset.hpp"

namespace pliant::io::gltf {

/// Where an asset's joints and objects are in a GLB.
struct NodeMap {
  std::vector<Index> joints;
  /// For each object, the nodes that show its mesh.
  std::vector<std::vector<std::size_t>> objects;
};

/// One of a GLB's animations.
class ClipWriter {
 public:
  /// Takes the clip's name and rate. `start` may be an animation to add to.
  ClipWriter(Builder& builder, const Clip& clip, Json start = Json::object());

  /// All of a clip's tracks, for an asset that lies at `nodes`.
  void add_tracks(const Asset& asset, const Clip& clip, const NodeMap& nodes);
  /// Only those for the blendshapes of the objects that `chosen` marks.
  void add_weights(const Asset& asset, const Clip& clip, const NodeMap& nodes,
                   const std::vector<char>& chosen);
  /// `values` is an accessor with a key for each of the times. Each of the nodes gets a channel.
  void add(std::span<const std::size_t> nodes, const char* path, std::span<const double> times,
           std::size_t values, Track::Interpolation interpolation = Track::Interpolation::kLinear);
  /// Has the nodes that are `shift` further on move as those of some earlier channels do.
  void repeat(std::size_t first_channel, std::size_t end_channel, std::size_t shift);
  [[nodiscard]] std::size_t channel_count() const { return json_["channels"].size(); }
  void commit() { builder_.add("animations", std::move(json_)); }

 private:
  std::size_t add_times(std::span<const double> times);
  void add_joint(const Track& track, std::size_t node);
  /// There is a track for each of the object's blendshapes.
  void add_object(const std::vector<Track>& tracks, const Clip& clip, std::span<const std::size_t> nodes);

  Builder& builder_;
  Json json_;
  /// The accessors so far.
  std::map<std::vector<float>, std::size_t> times_;
};

}  // namespace pliant::io::gltf
