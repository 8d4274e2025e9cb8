#pragma once

#include "formats/fbx/curve.hpp"
#include "formats/fbx/scene.hpp"

namespace pliant::io::fbx {

/// One of a file's animations: layers of curves, each of which drives a node or a blendshape.
class Take {
 public:
  Take(const Scene& scene, const Object& stack);

  /// As keys for the scene's asset, from the take's start: one at each frame of this rate, and at each of its
  /// own. Euler angles, pivots, layers and FBX's tangents are all within them.
  [[nodiscard]] Clip bake(double fps, Notes& notes) const;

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
  struct Driver {
    /// A node, or a channel if there is no slot.
    std::size_t target = 0;
    std::optional<Placement::Slot> slot{};
    Blend blend{};
    /// For the axes that have no curve.
    Vec3 constant{};
    std::array<std::optional<Curve>, 3> curves{};

    [[nodiscard]] Vec3 at(double time) const;
    /// Whether each of its curves holds still between its keys.
    [[nodiscard]] bool is_stepped() const;
  };

  void add_layer(const Object& layer, bool is_base);
  void add_driver(const Object& curves, Driver driver);
  [[nodiscard]] std::vector<double> times_to_bake(double fps) const;
  /// Those that it drives, and those whose transforms follow from theirs; parents first.
  [[nodiscard]] std::vector<std::size_t> changed_nodes() const;
  void bake_nodes(std::span<const double> times, Clip& clip) const;
  void bake_blendshapes(std::span<const double> times, Clip& clip) const;
  void add_notes(const Clip& clip, double fps, Notes& notes) const;
  void place(const Driver& driver, const Vec3& value, Placement& placement) const;

  const Scene* scene_;
  std::string name_;
  std::multimap<std::pair<const Object*, std::string_view>, std::size_t> channels_;
  std::vector<Driver> drivers_;
  /// Whether the weight of one of its layers has keys, which are not played.
  bool fades_layers_ = false;
  /// In seconds: the range that the take states, or else its keys'.
  double start_;
  double stop_;
};

}  // namespace pliant::io::fbx
