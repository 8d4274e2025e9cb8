// Playback as glTF 2.0 defines it, with the dual quaternions of Kavan et al. (2008).

#include "playback.hpp"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>

#include "reference/curves.hpp"

namespace pliant::kernels::reference {
namespace {

using Eigen::Affine3d;
using Eigen::Matrix3d;
using Eigen::Quaterniond;
using Eigen::Vector3d;
using Eigen::Vector4d;

Vector3d vector_of(const Vec3& p) { return {p.x, p.y, p.z}; }

Affine3d affine_of(const Affine& map) {
  Affine3d result = Affine3d::Identity();
  result.linear().row(0) = vector_of(map.linear.x);
  result.linear().row(1) = vector_of(map.linear.y);
  result.linear().row(2) = vector_of(map.linear.z);
  result.translation() = vector_of(map.translation);
  return result;
}

struct Local {
  Vector3d translation;
  Quaterniond rotation;
  Vector3d scale;

  [[nodiscard]] Affine3d affine() const {
    const Quaterniond turn = rotation.norm() > 0 ? rotation.normalized() : Quaterniond::Identity();
    return Eigen::Translation3d(translation) * turn * Eigen::Scaling(scale);
  }
};

/// A map's polar decomposition: a stretch, and then a rigid motion.
struct Split {
  explicit Split(const Affine3d& map) {
    const double volume = map.linear().determinant();
    const Eigen::JacobiSVD<Matrix3d> svd(std::copysign(1, volume) * map.linear(),
                                         Eigen::ComputeFullU | Eigen::ComputeFullV);
    real = std::abs(volume) > 1e-100 ? Quaterniond(svd.matrixU() * svd.matrixV().transpose())
                                     : Quaterniond::Identity();
    const Vector3d half = map.translation() / 2;
    dual = Quaterniond(0, half.x(), half.y(), half.z()) * real;
    stretch = real.conjugate() * map.linear();
  }

  Quaterniond real;
  Quaterniond dual;
  Matrix3d stretch;
};

Vector3d dual_blend(const Vector3d& point, std::span<const Binding::Influence> influences,
                    std::span<const Affine3d> maps) {
  Vector4d real = Vector4d::Zero();
  Vector4d dual = Vector4d::Zero();
  Matrix3d stretch = Matrix3d::Zero();
  for (const auto& [bind, weight] : influences) {
    const Split split(maps[bind]);
    const double sign = real.dot(split.real.coeffs()) < 0 ? -1 : 1;
    real += sign * weight * split.real.coeffs();
    dual += sign * weight * split.dual.coeffs();
    stretch += weight * split.stretch;
  }
  const Quaterniond turn(Vector4d(real.normalized()));
  return turn * (stretch * point) + 2 * (Quaterniond(Vector4d(dual / real.norm())) * turn.conjugate()).vec();
}

class Engine final : public PlaybackEngine {
 public:
  explicit Engine(const RigTables& rig) : rig_(rig) {}

  void load(const ShapeTables& shapes) override { shapes_ = shapes; }
  void load(const ClipTables& clip) override { clip_ = clip; }

  void play(std::span<const double> times, PointsOut frames, CudaStream /*producer*/) override {
    for (std::size_t f = 0; f < times.size(); ++f) {
      sample(times[f]);
      skin(morphed(), bind_maps(), frames.from(f * rig_.skin.points.size()));
    }
  }

 private:
  void sample(double time) {
    locals_.clear();
    for (const auto& [translation, turn, scale] : rig_.rest) {
      locals_.push_back({vector_of(translation), {turn.w, turn.v.x, turn.v.y, turn.v.z}, vector_of(scale)});
    }
    weights_ = shapes_.weights;
    for (const ClipTables::Curve& curve : clip_.curves) {
      using enum Track::Property;
      const Vector4d value = curve_at(clip_, curve, time);
      if (curve.property == kTranslation) locals_[curve.target].translation = value.head<3>();
      if (curve.property == kRotation) locals_[curve.target].rotation = Quaterniond(value);
      if (curve.property == kScale) locals_[curve.target].scale = value.head<3>();
      if (curve.property == kWeight) weights_[curve.target] = value[0];
    }
  }

  [[nodiscard]] std::vector<Affine3d> bind_maps() const {
    std::vector<Affine3d> worlds(locals_.size());
    for (std::size_t j = 0; j < worlds.size(); ++j) {
      const Index parent = rig_.parents[j];
      worlds[j] = parent == kNoIndex ? locals_[j].affine() : worlds[parent] * locals_[j].affine();
    }
    std::vector<Affine3d> maps(rig_.binds.size());
    for (std::size_t b = 0; b < maps.size(); ++b) {
      maps[b] = worlds[rig_.binds[b].joint] * affine_of(rig_.binds[b].inverse_bind);
    }
    return maps;
  }

  [[nodiscard]] std::vector<Vector3d> morphed() const {
    std::vector<Vector3d> points(rig_.skin.points.size());
    std::ranges::transform(rig_.skin.points, points.begin(), vector_of);
    for (std::size_t s = 0; s < weights_.size(); ++s) {
      for (std::size_t i = shapes_.starts[s]; i < shapes_.starts[s + 1]; ++i) {
        points[shapes_.vertices[i]] += weights_[s] * vector_of(shapes_.offsets[i]);
      }
    }
    return points;
  }

  void skin(const std::vector<Vector3d>& points, const std::vector<Affine3d>& maps, PointsOut frame) const {
    const SkinTables& skin = rig_.skin;
    for (std::size_t v = 0; v < points.size(); ++v) {
      const std::span own =
          std::span(skin.influences).subspan(skin.starts[v], skin.starts[v + 1] - skin.starts[v]);
      Vector3d sum = Vector3d::Zero();
      for (const auto& [bind, weight] : own) sum += weight * (maps[bind] * points[v]);
      if (const double share = skin.dual_shares.empty() ? 0 : skin.dual_shares[v]; share != 0) {
        sum = (1 - share) * sum + share * dual_blend(points[v], own, maps);
      }
      frame.set(v, {sum.x(), sum.y(), sum.z()});
    }
  }

  const RigTables& rig_;
  ShapeTables shapes_;
  ClipTables clip_;
  std::vector<Local> locals_;
  std::vector<double> weights_;
};

}  // namespace

Vector4d curve_at(const ClipTables& clip, const ClipTables::Curve& curve, double time) {
  const bool cubic = curve.interpolation == Track::Interpolation::kCubic;
  const std::size_t width = Track::width_of(curve.property);
  const auto stored = [&](std::size_t key, std::size_t part) {
    Vector4d value = Vector4d::Zero();
    std::copy_n(&clip.values[curve.first_value + width * (cubic ? 3 * key + part : key)], width,
                value.data());
    return value;
  };
  const std::span times = std::span(clip.times).subspan(curve.first_time, curve.keys);
  const double slack = kSameTime * std::abs(time);
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, time + slack) - times.begin());
  if (next == 0) return stored(0, 1);
  const std::size_t key = next - 1;
  if (next == times.size() || time - times[key] <= slack) return stored(key, 1);
  if (curve.interpolation == Track::Interpolation::kStep) return stored(key, 1);

  const double span = times[next] - times[key];
  const double t = (time - times[key]) / span;
  if (cubic) {
    return (2 * t * t * t - 3 * t * t + 1) * stored(key, 1) +
           span * (t * t * t - 2 * t * t + t) * stored(key, 2) +
           (3 * t * t - 2 * t * t * t) * stored(next, 1) + span * (t * t * t - t * t) * stored(next, 0);
  }
  if (curve.property != Track::Property::kRotation) return (1 - t) * stored(key, 1) + t * stored(next, 1);
  return Quaterniond(stored(key, 1)).slerp(t, Quaterniond(stored(next, 1))).coeffs();
}

std::unique_ptr<PlaybackEngine> playback_engine(const RigTables& rig) {
  return std::make_unique<Engine>(rig);
}

}  // namespace pliant::kernels::reference
