#pragma once

#include "io/fbx/curve.hpp"
#include "io/fbx/scene.hpp"

namespace pliant::io::fbx {

/// One of a file's animations: layers of curves, each of which drives a node or a blendshape.
class Take {
 public:
  Take(const Scene& scene, const Object& stack);

  /// Whether it has no key for a node or a blendshape.
  [[nodiscard]] bool empty() const { return !keyed_; }
  /// Whether some curve of it has two different keys.
  [[nodiscard]] bool moves() const { return moves_; }
  /// In seconds: the range that the take states, or else its keys'.
  [[nodiscard]] double start() const { return start_; }
  [[nodiscard]] double stop() const { return stop_; }
  /// Whether the weight of one of its layers has keys, which are not played.
  [[nodiscard]] bool fades_layers() const { return fades_layers_; }

  void sample(double time, Pose& pose) const;

 private:
  /// How a layer joins those below it.
  struct Blend {
    bool adds = false;
    double weight = 1;
    /// Whether added rotations and scales are composed with those below, or added number by number.
    bool composes_turns = true;
    bool composes_scales = true;
  };
  /// The curves of one property.
  struct Track {
    /// A node, or a channel if there is no slot.
    std::size_t target = 0;
    std::optional<Placement::Slot> slot{};
    Blend blend{};
    /// For the axes that have no curve.
    Vec3 constant{};
    std::array<std::optional<Curve>, 3> curves{};
  };

  void add_layer(const Object& layer, bool is_base);
  void add_track(const Object& curves, Track track);
  void place(const Track& track, const Vec3& value, Placement& placement) const;

  const Scene* scene_;
  std::multimap<const Object*, std::size_t> channels_;
  std::vector<Track> tracks_;
  bool keyed_ = false;
  bool moves_ = false;
  bool fades_layers_ = false;
  double start_;
  double stop_;
};

}  // namespace pliant::io::fbx
