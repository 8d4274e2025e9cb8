// Playback on the CPU. Each thread takes a run of frames, and a frame's joints stay in its cache.

#include <algorithm>
#include <optional>
#include <tuple>

#include "cpu/skinning.hpp"
#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {
namespace {

/// Fewer points do not repay waking a thread.
constexpr std::size_t kThreadPoints = 50'000;

/// One thread's joints and weights, which do not depend on the frames' type.
struct Posing {
  void pose(const RigTables& rig, const ShapeTables& shapes, const ClipTables& clip, double time) {
    locals = rig.rest;
    weights = shapes.weights;
    for (const ClipTables::Curve& curve : clip.curves) {
      const fast::Value value =
          fast::sampled(fast::keys_of(curve, clip.times.data(), clip.values.data()), time);
      fast::assign(curve.property, curve.target, value, locals.data(), weights.data());
    }
    worlds.resize(locals.size());
    for (std::size_t j = 0; j < locals.size(); ++j) {
      const Index parent = rig.parents[j];
      worlds[j] = parent == kNoIndex ? locals[j].matrix() : worlds[parent] * locals[j].matrix();
    }
    maps.resize(rig.binds.size());
    std::ranges::transform(rig.binds, maps.begin(),
                           [&](const Binding::Bind& bind) { return worlds[bind.joint] * bind.inverse_bind; });
    motions.resize(rig.skin.dual_shares.empty() ? 0 : maps.size());
    std::transform(maps.begin(), maps.begin() + std::ssize(motions), motions.begin(), fast::dual_motion_of);
  }

  std::vector<Transform> locals;
  std::vector<double> weights;
  std::vector<Affine> worlds;
  /// For each bind.
  std::vector<Affine> maps;
  std::vector<fast::DualMotion> motions;
};

template <class Real>
class Skinner {
 public:
  Skinner(const SkinTables& tables, std::size_t threads)
      : tables_(tables), skin_(tables), scratch_(threads) {}

  void skin(std::size_t thread, const Posing& pose, const ShapeTables& shapes, Real* result) {
    Scratch& scratch = scratch_[thread];
    const fast::Padded<Real> origin = fast::origin_of<Real>(pose.maps[0], skin_.centre);
    scratch.matrices.resize(pose.maps.size());
    std::ranges::transform(pose.maps, scratch.matrices.begin(),
                           [&](const Affine& map) { return fast::columns_of(map, skin_.centre, origin); });
    const Points& points = morphed(shapes, pose.weights, scratch.points);
    apply_skin(SkinJob<Real>{points, tables_.starts.data(), skin_.influences.data(), scratch.matrices.data(),
                             origin, result});
    const Coordinates<Real> vertices{result};
    for (std::size_t v = 0; v < tables_.dual_shares.size(); ++v) {
      if (tables_.dual_shares[v] == 0) continue;
      const Vec3 dual = fast::by_dual_quaternions(
          skin_.centre + Vec3{points[v][0], points[v][1], points[v][2]}, &skin_.influences[tables_.starts[v]],
          skin_.influences.data() + tables_.starts[v + 1], pose.motions.data());
      vertices.set(v, vertices[v] + tables_.dual_shares[v] * (dual - vertices[v]));
    }
  }

 private:
  using Points = std::vector<fast::Padded<Real>>;
  struct Scratch {
    std::vector<fast::Columns<Real>> matrices;
    Points points;
  };

  const Points& morphed(const ShapeTables& shapes, std::span<const double> weights, Points& scratch) const {
    if (std::ranges::all_of(weights, [](double weight) { return weight == 0; })) return skin_.points;
    scratch = skin_.points;
    for (std::size_t s = 0; s < weights.size(); ++s) {
      const double weight = weights[s];
      if (weight == 0) continue;
      for (std::size_t i = shapes.starts[s]; i < shapes.starts[s + 1]; ++i) {
        const fast::Padded<Real> offset = fast::padded_as<Real>(weight * shapes.offsets[i]);
        fast::Padded<Real>& point = scratch[shapes.vertices[i]];
        point = {{point[0] + offset[0], point[1] + offset[1], point[2] + offset[2], 0}};
      }
    }
    return scratch;
  }

  const SkinTables& tables_;
  fast::Skin<Real> skin_;
  std::vector<Scratch> scratch_;
};

class Engine final : public PlaybackEngine {
 public:
  Engine(std::size_t threads, const RigTables& rig) : rig_(rig), threads_(threads), poses_(threads) {}

  void load(const ShapeTables& shapes) override { shapes_ = &shapes; }
  void load(const ClipTables& clip) override { clip_ = &clip; }

  void play(std::span<const double> times, PointsOut frames, CudaStream /*producer*/) override {
    frames.visit([&]<class Real>(Coordinates<Real> result) { play(times, result.data); });
  }

 private:
  template <class Real>
  void play(std::span<const double> times, Real* result) {
    auto& slot = std::get<std::optional<Skinner<Real>>>(skinners_);
    Skinner<Real>& skinner = slot ? *slot : slot.emplace(rig_.skin, poses_.size());
    const std::size_t vertices = rig_.skin.points.size();
    const std::size_t runs =
        std::min({poses_.size(), times.size(), times.size() * vertices / kThreadPoints + 1});
    threads_.for_each(runs, [&](std::size_t run) {
      for (std::size_t f = run * times.size() / runs; f < (run + 1) * times.size() / runs; ++f) {
        poses_[run].pose(rig_, *shapes_, *clip_, times[f]);
        skinner.skin(run, poses_[run], *shapes_, result + 3 * vertices * f);
      }
    });
  }

  const RigTables& rig_;
  const ShapeTables no_shapes_;
  const ClipTables no_clip_;
  const ShapeTables* shapes_ = &no_shapes_;
  const ClipTables* clip_ = &no_clip_;
  Threads threads_;
  std::vector<Posing> poses_;
  std::tuple<std::optional<Skinner<float>>, std::optional<Skinner<double>>> skinners_;
};

}  // namespace

std::unique_ptr<PlaybackEngine> playback_engine(std::size_t threads, const RigTables& rig) {
  return std::make_unique<Engine>(threads, rig);
}

}  // namespace pliant::kernels::cpu
