#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/transform.hpp"

// What moves a mesh, as plain values. An `Asset` holds them together. See docs/rigs.md.

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxJoints = 2'000'000;

struct Joint {
  std::string name{};
  /// An earlier joint, or `kNoIndex` for a root.
  Index parent = kNoIndex;
  /// Within its parent, wherever no clip moves it.
  Transform rest{};
  /// False for a node that only places others or a mesh, such as the armature's own.
  bool is_bone = true;

  friend bool operator==(const Joint&, const Joint&) = default;
};

/// A scene's tree of nodes, parents first.
struct Skeleton {
  std::vector<Joint> joints{};

  /// The first joint of this name, or `kNoIndex`.
  [[nodiscard]] Index find(std::string_view name) const;
  /// From each joint's space to the scene's, given a transform for each within its parent.
  [[nodiscard]] std::vector<Affine> world(std::span<const Transform> locals) const;
  /// The same at rest.
  [[nodiscard]] std::vector<Affine> world() const;

  friend bool operator==(const Skeleton&, const Skeleton&) = default;
};

/// A skin. It puts a vertex p at the sum of weight × world(joint) × inverse_bind × p over its influences.
struct Binding {
  /// Meshes that were bound in different poses each have their own for one joint.
  struct Bind {
    Index joint = 0;
    /// From the mesh's coordinates to the joint's.
    Affine inverse_bind{};

    friend bool operator==(const Bind&, const Bind&) = default;
  };
  struct Influence {
    /// Into `binds`.
    Index bind = 0;
    double weight = 0;

    friend bool operator==(const Influence&, const Influence&) = default;
  };

  std::vector<Bind> binds{};
  /// Empty without a skin. Else vertex v has the influences from `starts[v]` up to `starts[v + 1]`: none, or
  /// any number whose weights add up to 1.
  std::vector<std::size_t> starts{};
  std::vector<Influence> influences{};
  /// Empty for a linear skin. Else for each vertex, from 0 to 1, how much of it is blended by dual
  /// quaternions.
  std::vector<double> dual_shares{};

  [[nodiscard]] std::span<const Influence> of(std::size_t vertex) const {
    if (starts.empty()) return {};
    return std::span(influences).subspan(starts[vertex], starts[vertex + 1] - starts[vertex]);
  }
  friend bool operator==(const Binding&, const Binding&) = default;
};

/// Vectors for some entries of an array, and zero for the others.
struct Offsets {
  /// They rise.
  std::vector<Index> indices{};
  std::vector<Vec3> values{};

  friend bool operator==(const Offsets&, const Offsets&) = default;
};

/// Offsets that are added by a weight, before the skin is applied. It belongs to one object, so a face and
/// its teeth each have their own "jawOpen".
struct Blendshape {
  std::string name{};
  /// Into `Asset::objects`; 0 where there are none.
  Index object = 0;
  /// Wherever no clip sets it.
  double weight = 0;
  /// For the mesh's vertices.
  Offsets points{};
  /// For `Asset::normals`. Without any, a writer works them out from the points.
  Offsets normals{};
  /// The earlier blendshape that this is a stage on the way to, or `kNoIndex`. Clips have keys for each.
  Index in_between_of = kNoIndex;

  friend bool operator==(const Blendshape&, const Blendshape&) = default;
};
using Blendshapes = std::vector<Blendshape>;

/// One property of one joint or blendshape over time. It holds still before its first key and after its last.
struct Track {
  enum class Property : std::uint8_t {
    kTranslation,  ///< x, y, z.
    kRotation,     ///< A quaternion's x, y, z, w.
    kScale,        ///< x, y, z.
    kWeight,       ///< A blendshape's.
  };
  enum class Interpolation : std::uint8_t {
    kStep,
    kLinear,  ///< Spherical for a rotation, the short way round.
    kCubic,   ///< Hermite. Each key has three values: the slope into it, its own, and the slope out of it.
  };

  /// A joint; for a weight, a blendshape.
  Index target = 0;
  Property property = Property::kTranslation;
  Interpolation interpolation = Interpolation::kLinear;
  /// In seconds. There is at least one, and they never fall.
  std::vector<double> times{};
  /// The keys' numbers, one key after another.
  std::vector<double> values{};

  /// The numbers in one value.
  static constexpr std::size_t width_of(Property property) {
    return property == Property::kWeight ? 1 : property == Property::kRotation ? 4 : 3;
  }
  friend bool operator==(const Track&, const Track&) = default;
};

struct Clip {
  std::string name{};
  /// In seconds, from 0.
  double duration = 0;
  /// Frames a second, if its file states them.
  std::optional<double> fps{};
  /// Of two with one target and property, the later counts.
  std::vector<Track> tracks{};

  friend bool operator==(const Clip&, const Clip&) = default;
};

/// All that a clip can change.
struct Pose {
  /// Each within its parent.
  std::vector<Transform> joints{};
  /// One for each blendshape.
  std::vector<double> weights{};
};

/// Sets what the clip has tracks for, and leaves the rest. Throws `InputError` for a track that does not fit.
void sample(const Clip& clip, double time, Pose& pose);

/// The rate that the clip states; else the one that its keys were made at, if they show it; else
/// `kDefaultFps`.
double frame_rate(const Clip& clip);

}  // namespace pliant
#pragma GCC visibility pop
