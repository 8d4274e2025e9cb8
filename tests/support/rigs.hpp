#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "pliant/playback.hpp"

namespace pliant::test {

/// Seeded characters with all that an asset can have.
class RandomRigs {
 public:
  explicit RandomRigs(unsigned seed) : engine_(seed) {}

  double number(double low = -1, double high = 1) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  Index below(std::size_t count) { return static_cast<Index>(engine_() % count); }
  Vec3 vector() { return {number(), number(), number()}; }
  Quaternion turn(double size = 1) { return Quaternion{1, size * vector()}.unit(); }

  /// An armature's node and ten bones; a skinned body with two blendshapes, and a mirrored prop in a hand;
  /// and two clips at 30 frames a second.
  Asset character() {
    Asset asset;
    std::vector<Joint>& joints = asset.skeleton.joints;
    joints.push_back({"armature", kNoIndex, {vector(), turn(), {0.5, 0.5, 0.5}}, false});
    for (Index j = 1; j <= kBones; ++j) {
      joints.push_back({fmt::format("bone {}", j), j < 4 ? j - 1 : 1 + below(j - 1), {vector(), turn()}});
    }
    joints.push_back({"body", kNoIndex, {}, false});
    joints.push_back({"prop", kBones, {vector(), turn(), {-1, 1, 1}}, false});
    const std::vector<Affine> world = asset.skeleton.world();
    for (Index j = 1; j <= kBones; ++j) asset.binding.binds.push_back({j, inverse(world[j])});
    asset.binding.starts = {0};
    add_object(asset, {kBones + 1}, 6);
    add_object(asset, {kBones + 2, inverse(world[kBones + 2])}, 0);
    asset.blendshapes = {{"smile", 0, 0.25, {{1, 4, 7}, {vector(), vector(), vector()}}},
                         {"blink", 0, 0, {{2}, {vector()}}}};
    asset.clips = {clip("walk", 6), clip("run fast", 3)};
    return asset;
  }

 private:
  static constexpr Index kBones = 10;

  void add_object(Asset& asset, MeshObject object, Index most_influences) {
    Mesh& mesh = asset.mesh;
    object.first_vertex = static_cast<Index>(mesh.vertex_count());
    object.first_face = static_cast<Index>(mesh.face_count());
    for (Index v = 0; v < 12; ++v) {
      mesh.positions.push_back(2 * vector());
      const Index at = object.first_vertex + v;
      if (v % 3 == 2) mesh.add_face({at - 2, at - 1, at});
      const Index count = most_influences == 0 ? 0 : 1 + v % most_influences;
      for (Index k = 0, first = below(kBones); k < count; ++k) {
        asset.binding.influences.push_back({(first + k) % kBones, 2.0 * (k + 1) / (count * (count + 1))});
      }
      asset.binding.starts.push_back(asset.binding.influences.size());
    }
    object.end_vertex = static_cast<Index>(mesh.vertex_count());
    object.end_face = static_cast<Index>(mesh.face_count());
    asset.objects.push_back(object);
  }

  Clip clip(const std::string& name, std::size_t steps) {
    using enum Track::Property;
    Clip made{name, static_cast<double>(steps) / 30, 30};
    const auto add = [&](Index target, Track::Property property) {
      Track& track = made.tracks.emplace_back(Track{target, property});
      for (std::size_t k = 0; k <= steps; ++k) {
        track.times.push_back(static_cast<double>(k) / 30);
        const Quaternion q = turn();
        const std::array values{q.v.x, q.v.y, q.v.z, q.w};
        std::copy_n(values.begin(), Track::width_of(property), std::back_inserter(track.values));
      }
    };
    add(1, kTranslation);
    for (Index j = 1; j <= kBones; ++j) add(j, kRotation);
    add(1, kWeight);
    return made;
  }

  std::mt19937 engine_;
};

/// In metres with y up.
inline std::vector<Vec3> played_in_metres(const Asset& asset, std::size_t clip) {
  const Animation frames = play(asset, clip, 30);
  std::vector<Vec3> points(frames.positions().size());
  std::ranges::transform(frames.positions(), points.begin(), Affine{asset.units.matrix()});
  return points;
}

}  // namespace pliant::test
