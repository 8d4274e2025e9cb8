// Retargeting as kernels/retarget.hpp defines it, a frame at a time and in doubles.

#include "retarget.hpp"

#include <algorithm>
#include <cmath>

#include "reference/contact.hpp"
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
  std::vector<Vector3d> positions;
  Vector3d hips;
  Vector3d root;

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

  void survey(std::span<const Moment> moments, std::span<float> result) override {
    Eigen::Map<Eigen::MatrixXf> frames(result.data(), std::ssize(moments),
                                       static_cast<Eigen::Index>(tables_.survey_rows()));
    for (Eigen::Index f = 0; f < frames.rows(); ++f) {
      const SourceFrame source = pose_source(moments[f]);
      const ContactPoints points = points_in(source);
      Eigen::VectorXd rows(frames.cols());
      rows.head<2>() = Eigen::Vector2d(source.hips.x(), source.hips.z()) / tables_.heights[0];
      for (Eigen::Index p = 0; 2 + 6 * p < rows.size(); ++p) {
        rows.segment<6>(2 + 6 * p) << points.source.col(p), points.target.col(p);
      }
      frames.row(f) = rows.cast<float>();
    }
  }

  void run(std::span<const Moment> moments, const ContactCues& cues, std::span<float> result) override {
    std::vector<ContactResult> solved(moments.size());
    if (!tables_.contact.empty()) {
      std::vector<ContactPoints> points;
      points.reserve(moments.size());
      for (const Moment& moment : moments) points.push_back(points_in(pose_source(moment)));
      solved = solve_contact(tables_.contact, points, cues);
    }
    Eigen::Map<Eigen::MatrixXf> frames(result.data(), std::ssize(moments),
                                       static_cast<Eigen::Index>(tables_.channels));
    for (Eigen::Index f = 0; f < frames.rows(); ++f) {
      const SourceFrame source = pose_source(moments[f]);
      Eigen::VectorXd channels(frames.cols());
      for (const RetargetTables::Target& target : tables_.targets) {
        pose_target(target, source, solved[f].moves, channels);
      }
      const auto [floor, overlap, gap] = solved[f].unresolved;
      if (!tables_.contact.empty()) channels.tail<3>() << floor, overlap, gap;
      frames.row(f) = channels.cast<float>();
    }
  }

 private:
  [[nodiscard]] SourceFrame pose_source(const Moment& moment) const {
    const std::size_t count = tables_.joints.size();
    std::vector<Matrix3d> rotations(count, Matrix3d::Identity());
    std::vector<Vector3d> scales(count, Vector3d::Ones());
    SourceFrame frame;
    std::vector<Vector3d>& positions = frame.positions;
    positions.assign(count, Vector3d::Zero());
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
    const auto& [placed, pelvis, root, hips, hips_origin, root_origin] = tables_.travel;
    frame.hips =
        positions[pelvis] + rotations[pelvis] * scales[pelvis].cwiseProduct(wide(hips)) - wide(hips_origin);
    frame.root = (1.0 - moment.under_hips) * (positions[root] - wide(root_origin)) +
                 moment.under_hips * Vector3d(frame.hips.x(), 0, frame.hips.z());
    return frame;
  }

  ContactPoints points_in(const SourceFrame& source) {
    Eigen::VectorXd channels(tables_.channels);
    const std::vector<Vector3d> places = pose_target(tables_.targets[0], source, {}, channels);
    const auto gather = [&](int side, std::size_t first, std::size_t count) {
      const double travel = side == 0 ? 1 : tables_.targets[0].scale;
      const Vector3d origin(travel * source.hips.x(), tables_.floors[side], travel * source.hips.z());
      Eigen::Matrix3Xd points = Eigen::Matrix3Xd::Zero(3, static_cast<Eigen::Index>(count));
      for (Eigen::Index p = 0; p < points.cols(); ++p) {
        for (Index k = tables_.attachment_starts[first + p]; k < tables_.attachment_starts[first + p + 1];
             ++k) {
          const auto& [place, turn, offset, weight] = tables_.attachments[k];
          points.col(p) += weight * ((side == 0 ? source.positions : places)[place] - origin) +
                           (side == 0 ? source.turns : rotations_)[turn] * wide(offset);
        }
      }
      return points;
    };
    const std::size_t count = tables_.contact.source_radii.size();
    return {gather(0, 0, count), gather(1, count, tables_.contact.target_radii.size())};
  }

  /// Returns its places. `moves` are contact's, if it has been solved.
  std::vector<Vector3d> pose_target(const RetargetTables::Target& target, const SourceFrame& source,
                                    std::span<const Eigen::Isometry3d> moves, Eigen::VectorXd& channels) {
    rotations_.resize(tables_.steps.size());
    for (Index s = target.steps[0]; s < target.steps[1]; ++s) {
      const RetargetTables::Step& step = tables_.steps[s];
      const Matrix3d parent = step.parent == kNoIndex ? Matrix3d::Identity() : rotations_[step.parent];
      rotations_[s] = (step.first == kNoIndex ? parent : source.turn_of(step)) * rotation_of(step.rest);
      if (!moves.empty() && step.hinge != kNoIndex) {
        rotations_[s] = moves[step.hinge].linear() * rotations_[s];
      }
      if (step.channel == kNoIndex) continue;
      channels.segment<4>(step.channel) =
          Quaterniond(in_mirror(parent.transpose() * rotations_[s], step.mirror)).normalized().coeffs();
    }
    const Index first = target.places[0];
    std::vector<Vector3d> places{Vector3d::Zero(), wide(target.hips_origin) + target.scale * source.hips,
                                 wide(target.root_origin) + target.scale * source.root};
    if (!moves.empty()) places[1] += tables_.heights[1] * moves[0].translation();
    for (Index p = first + RetargetTables::kGivenPlaces; p < target.places[1]; ++p) {
      const auto& [base, step, offset] = tables_.places[p];
      const Vector3d place = places[base - first] + rotations_[step] * wide(offset);
      places.push_back(place);
    }
    for (Index s = target.slides[0]; s < target.slides[1]; ++s) {
      const auto& [from, to, step, unscale, channel] = tables_.slides[s];
      channels.segment<3>(channel) = wide(unscale).cwiseProduct(rotations_[step].transpose() *
                                                                (places[to - first] - places[from - first]));
    }
    return places;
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
