#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/rig.hpp"
#include "points.hpp"

// Playing a clip: its keys are sampled, the joint tree is composed, blendshapes are added, and the skin is
// applied.

namespace pliant::kernels {

struct SkinTables {
  std::vector<Vec3> points;
  /// Vertex v has the influences from `starts[v]` up to `starts[v + 1]`, and at least one.
  std::vector<std::size_t> starts{0};
  std::vector<Binding::Influence> influences;
  /// Empty, or one for each vertex.
  std::vector<double> dual_shares;
};

struct RigTables {
  /// Parents come first.
  std::vector<Index> parents;
  std::vector<Transform> rest;
  /// There is at least one.
  std::vector<Binding::Bind> binds;
  SkinTables skin;
};

struct ShapeTables {
  /// For each shape, wherever no track sets it.
  std::vector<double> weights;
  /// Shape s has the entries from `starts[s]` up to `starts[s + 1]`.
  std::vector<std::size_t> starts{0};
  std::vector<Index> vertices;
  std::vector<Vec3> offsets;
};

struct ClipTables {
  /// No two have the same target and property.
  struct Curve {
    Index target = 0;
    Track::Property property{};
    Track::Interpolation interpolation{};
    std::size_t keys = 0;
    std::size_t first_time = 0;
    std::size_t first_value = 0;
  };

  std::vector<Curve> curves;
  std::vector<double> times;
  std::vector<double> values;
};

/// A time this near to a key's, as a share of it, is on that key. Files round their keys' times to floats,
/// and a frame that is meant to be on a step has to get it.
inline constexpr double kSameTime = 0x1p-23;

/// It refers to its tables, and starts with no shapes and no clip.
class PlaybackEngine {
 public:
  virtual ~PlaybackEngine() = default;

  virtual void load(const ShapeTables& shapes) = 0;
  virtual void load(const ClipTables& clip) = 0;
  /// Fills a frame for each time, with the vertices computed in the frames' own type. Frames on a device wait
  /// for what `producer` holds.
  virtual void play(std::span<const double> times, PointsOut frames, CudaStream producer) = 0;
};

namespace reference {
std::unique_ptr<PlaybackEngine> playback_engine(const RigTables& rig);
}
namespace cpu {
std::unique_ptr<PlaybackEngine> playback_engine(std::size_t threads, const RigTables& rig);
}
namespace cuda {
std::unique_ptr<PlaybackEngine> playback_engine(const Execution& execution, const RigTables& rig);
}

}  // namespace pliant::kernels
