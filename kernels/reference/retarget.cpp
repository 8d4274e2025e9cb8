// Retargeting as kernels/retarget.hpp defines it, a frame at a time and in doubles.

#include "retarget.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "reference/curves.hpp"

namespace pliant::kernels::reference {
namespace {

using Eigen::AngleAxisd;
using Eigen::Matrix3d;
using Eigen::Quaterniond;
using Eigen::Vector3d;
using Eigen::Vector4d;

Vector3d wide(const fast::Float3& v) { return {v[0], v[1], v[2]}; }

Matrix3d rotation_of(const Vector4d& numbers) {
  return numbers.norm() > 1e-10 ? Quaterniond(numbers.normalized()).toRotationMatrix() : Matrix3d::Identity();
}

Matrix3d rotation_of(const fast::Float4& q) { return rotation_of(Vector4d(q[0], q[1], q[2], q[3])); }

Matrix3d in_mirror(const Matrix3d& rotation, const fast::Float3& signs) {
  return wide(signs).asDiagonal() * rotation * wide(signs).asDiagonal();
}

/// A normalised blend from no turn to one of `angle` turns by this much.
double blended_angle(double angle, double share) {
  return 2 * std::atan2(share * std::sin(angle / 2), 1 - share + share * std::cos(angle / 2));
}

struct SourceFrame {
  std::vector<Matrix3d> turns;
  Vector3d hips;
  Vector3d root;
  double clearance = std::numeric_limits<double>::infinity();

  [[nodiscard]] Matrix3d turn_of(const RetargetTables::Step& step) const {
    if (step.second == kNoIndex) return turns[step.first];
    AngleAxisd way(turns[step.first].transpose() * turns[step.second]);
    if (const Vector3d axis = wide(step.twist); axis.norm() > 0) {
      const double half = way.angle() / 2;
      way = AngleAxisd(2 * std::atan2(std::sin(half) * way.axis().dot(axis), std::cos(half)),
                       axis.normalized());
    }
    return turns[step.first] * AngleAxisd(blended_angle(way.angle(), step.share), way.axis());
  }
};

class Retargeter final : public RetargetEngine {
 public:
  explicit Retargeter(const RetargetTables& tables) : tables_(tables) {}

  void load(const MotionTables& motion) override { motion_ = &motion; }

  void run(std::span<const Moment> moments, std::span<float> result) override {
    Eigen::Map<Eigen::MatrixXf> frames(result.data(), std::ssize(moments),
                                       static_cast<Eigen::Index>(tables_.channels));
    for (Eigen::Index f = 0; f < frames.rows(); ++f) {
      const SourceFrame source = pose_source(moments[f]);
      Eigen::VectorXd channels(frames.cols());
      for (const RetargetTables::Target& target : tables_.targets) pose_target(target, source, channels);
      frames.row(f) = channels.cast<float>();
    }
  }

 private:
  [[nodiscard]] SourceFrame pose_source(const Moment& moment) const {
    const std::size_t count = tables_.joints.size();
    std::vector<Matrix3d> rotations(count, Matrix3d::Identity());
    std::vector<Vector3d> positions(count, Vector3d::Zero());
    std::vector<Vector3d> scales(count, Vector3d::Ones());
    SourceFrame frame;
    for (std::size_t j = 0; j < count; ++j) {
      const auto& [rest, parent, mirror, unturn] = tables_.joints[j];
      const auto value = [&, &curves = motion_->curves[moment.clip * count + j]](int property, const Vec3& v,
                                                                                 double w) {
        return curves[property] == kNoIndex
                   ? Vector4d(v.x, v.y, v.z, w)
                   : curve_at(motion_->keys, motion_->keys.curves[curves[property]], moment.time);
      };
      positions[j] = positions[parent] +
                     rotations[parent] * scales[parent].cwiseProduct(value(0, rest.translation, 0).head<3>());
      rotations[j] =
          rotations[parent] * in_mirror(rotation_of(value(1, rest.rotation.v, rest.rotation.w)), mirror);
      scales[j] = scales[parent].cwiseProduct(value(2, rest.scale, 0).head<3>());
      frame.turns.emplace_back(rotations[j] * rotation_of(unturn));
    }
    const auto& [placed, pelvis, root, hips, hips_origin, root_origin, floor, per_height] = tables_.travel;
    for (const auto& [joint, offset] : tables_.soles) {
      frame.clearance =
          std::min(frame.clearance, (positions[joint] + rotations[joint] * wide(offset)).y() - floor);
    }
    frame.hips =
        positions[pelvis] + rotations[pelvis] * scales[pelvis].cwiseProduct(wide(hips)) - wide(hips_origin);
    frame.root = (1.0 - moment.under_hips) * (positions[root] - wide(root_origin)) +
                 moment.under_hips * Vector3d(frame.hips.x(), 0, frame.hips.z());
    return frame;
  }

  [[nodiscard]] std::vector<Vector3d> places_of(const RetargetTables::Target& target,
                                                const SourceFrame& source, double lift) const {
    std::vector<Vector3d> places{
        Vector3d::Zero(), wide(target.hips_origin) + target.scale * source.hips + lift * Vector3d::UnitY(),
        wide(target.root_origin) + target.scale * source.root};
    for (Index p = target.places[0] + RetargetTables::kGivenPlaces; p < target.places[1]; ++p) {
      const auto& [base, step, offset] = tables_.places[p];
      const Vector3d place = places[base - target.places[0]] + rotations_[step] * wide(offset);
      places.push_back(place);
    }
    return places;
  }

  void pose_target(const RetargetTables::Target& target, const SourceFrame& source,
                   Eigen::VectorXd& channels) {
    rotations_.resize(tables_.steps.size());
    for (Index s = target.steps[0]; s < target.steps[1]; ++s) {
      const RetargetTables::Step& step = tables_.steps[s];
      const Matrix3d parent = step.parent == kNoIndex ? Matrix3d::Identity() : rotations_[step.parent];
      rotations_[s] = (step.first == kNoIndex ? parent : source.turn_of(step)) * rotation_of(step.rest);
      if (step.channel == kNoIndex) continue;
      channels.segment<4>(step.channel) =
          Quaterniond(in_mirror(parent.transpose() * rotations_[s], step.mirror)).normalized().coeffs();
    }
    const Index first = target.places[0];
    std::vector<Vector3d> places = places_of(target, source, 0);
    if (target.first_sole < target.places[1]) {
      const double lowest = std::ranges::min(std::span(places).subspan(target.first_sole - first) |
                                             std::views::transform([](const Vector3d& p) { return p.y(); }));
      const double risen =
          std::clamp((source.clearance * tables_.travel.per_height - RetargetTables::kStands) /
                         (RetargetTables::kFlies - RetargetTables::kStands),
                     0.0, 1.0);
      const double share = 1 - 3 * risen * risen + 2 * risen * risen * risen;
      places = places_of(target, source, share * (target.floor + target.scale * source.clearance - lowest));
    }
    for (Index s = target.slides[0]; s < target.slides[1]; ++s) {
      const auto& [from, to, step, unscale, channel] = tables_.slides[s];
      channels.segment<3>(channel) = wide(unscale).cwiseProduct(rotations_[step].transpose() *
                                                                (places[to - first] - places[from - first]));
    }
  }

  const RetargetTables& tables_;
  const MotionTables* motion_ = nullptr;
  std::vector<Matrix3d> rotations_;
};

}  // namespace

std::unique_ptr<RetargetEngine> retarget_engine(const RetargetTables& tables) {
  return std::make_unique<Retargeter>(tables);
}

}  // namespace pliant::kernels::reference
