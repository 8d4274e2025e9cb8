// Settling a face, with Kabsch's fit by the singular value decomposition.

#include "reference/settle.hpp"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <vector>

#include "reference/elements.hpp"

namespace pliant::kernels::reference {
namespace {

using Eigen::Isometry3d;
using Eigen::Matrix3d;
using Eigen::Vector3d;
using Points = Eigen::Matrix3Xd;

Isometry3d kabsch(const Points& from, const Points& to, const Eigen::VectorXd& weights) {
  const Vector3d a = from * weights / weights.sum();
  const Vector3d b = to * weights / weights.sum();
  const Matrix3d covariance = (to.colwise() - b) * weights.asDiagonal() * (from.colwise() - a).transpose();
  const Eigen::JacobiSVD<Matrix3d> svd(covariance, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Vector3d signs(1, 1, (svd.matrixU() * svd.matrixV()).determinant() < 0 ? -1 : 1);
  Isometry3d motion = Isometry3d::Identity();
  motion.linear() = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();
  motion.translation() = b - motion.linear() * a;
  return motion;
}

/// The bone's motion on the source, and how well each sample keeps to it.
std::pair<Isometry3d, Eigen::VectorXd> fit_bone(const Points& rest, const Points& posed, double size) {
  Isometry3d motion = Isometry3d::Identity();
  const auto misfit = [&]() -> Eigen::ArrayXd { return (posed - motion * rest).colwise().norm(); };
  const auto weights_for = [&](double spread) -> Eigen::VectorXd {
    return (1 + (misfit() / spread).square()).pow(-2);
  };
  if (static_cast<double>((misfit() < kFaceNoise * size).count()) >= kUnmovedSamples) {
    return {motion, weights_for(kFaceNoise * size)};
  }
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(rest.cols());
  for (int fit = 0; fit < kBoneFits; ++fit) {
    motion = kabsch(rest, posed, weights);
    weights = weights_for(std::max(kFirstSpread * size * std::pow(0.5, fit), kLeastSpread * misfit().mean()));
  }
  return {motion, weights};
}

/// One frame. Its bones are motions of the source's space.
class Settler {
 public:
  Settler(const SourceTables& source, const TargetTables& target, std::span<const Vec3> pose,
          std::span<const Vec3> solved)
      : source_(source),
        target_(target),
        head_(target.face.head),
        pose_(pose),
        solved_(solved.begin(), solved.end()) {
    const Similarity& alignment = head_.alignment;
    across_ << to_eigen(alignment.rotation.x), to_eigen(alignment.rotation.y), to_eigen(alignment.rotation.z);
    across_ = alignment.scale * across_.transpose().eval();
    for (std::size_t b = 0; b < bones_.size(); ++b) fit(b);
    axes_ << to_eigen(head_.axes.x), to_eigen(head_.axes.y), to_eigen(head_.axes.z);
    axes_ = turn_of(FaceTables::kSkull) * axes_;
    for (const std::size_t e : {0U, 1U}) {
      if (target.face.eyes[e].has_lids) close(e);
    }
  }

  [[nodiscard]] Vector3d place_of(std::size_t v) const {
    const FaceTables::Vertex& vertex = target_.face.vertices[v];
    const Vec3& rest = target_.rest[v];
    if (head_.is_held && vertex.lids == std::array<float, 2>{}) return to_eigen(solved_[v]);
    Vector3d own = own_motion(vertex.skin, v);
    if (vertex.is_eyeball) {
      own = (turn_of(FaceTables::kFirstEye + vertex.eye) - turn_of(FaceTables::kSkull)) *
            to_eigen(rest - target_.face.eyes[vertex.eye].centre);
    } else if (vertex.eye != FaceTables::kNoEye) {
      own += lid_motion(vertex, own);
    }
    return to_eigen(rest) + carried(vertex.skin, rest) + own;
  }

 private:
  /// A row for each station, and a column for each lid.
  using ByLid = Eigen::Array<double, FaceTables::kStations, 2>;
  using ByStation = Eigen::Array<double, FaceTables::kStations, 1>;

  [[nodiscard]] Matrix3d turn_of(std::size_t bone) const {
    return across_ * bones_[bone].linear() * across_.inverse();
  }
  [[nodiscard]] Vector3d motion_of(std::size_t bone, const Vec3& p) const {
    const Vector3d on_source = across_.inverse() * to_eigen(p - head_.alignment.translation);
    return across_ * (bones_[bone] * on_source - on_source);
  }

  void fit(std::size_t b) {
    const auto samples =
        std::span(target_.face.samples).subspan(b * FaceTables::kSamples, FaceTables::kSamples);
    Points rest(3, samples.size());
    Points posed(3, samples.size());
    for (Index i = 0; i < samples.size(); ++i) {
      rest.col(i) = to_eigen(source_.rest[samples[i].source]);
      posed.col(i) = to_eigen(pose_[samples[i].source]);
    }
    const auto [motion, weights] = fit_bone(rest, posed, head_.size);
    bones_[b] = motion;
    if (b == FaceTables::kJaw) {
      const double misfit =
          motion.matrix().isIdentity(0) ? 0 : (posed - motion * rest).colwise().norm().mean();
      const double parted = (motion_of(b, head_.teeth) - motion_of(FaceTables::kSkull, head_.teeth)).norm();
      opening_ = std::clamp(
          parted / head_.alignment.scale / (kSliding * misfit + kLeastParting * head_.size) - 1, 0.0, 1.0);
    }
    for (Index i = 0; b == FaceTables::kSkull && i < samples.size(); ++i) {
      const Index v = samples[i].target;
      const Vector3d expected =
          motion_of(b, target_.rest[v]) + across_ * (posed.col(i) - motion * Vector3d(rest.col(i)));
      drift_ += weights[i] / weights.sum() * (to_eigen(solved_[v] - target_.rest[v]) - expected);
    }
  }

  [[nodiscard]] Vector3d beyond_bones(const FaceTables::Place& place) const {
    Vector3d left = Vector3d::Zero();
    for (const auto& [vertex, weight, share] :
         std::span(target_.face.terms).subspan(place[0], place[1] - place[0])) {
      const Vector3d rest = to_eigen(source_.rest[vertex]);
      const double jaw = opening_ * share;
      left += weight * (to_eigen(pose_[vertex]) - (1 - jaw) * (bones_[FaceTables::kSkull] * rest) -
                        jaw * (bones_[FaceTables::kJaw] * rest));
    }
    return std::clamp(left.norm() / (kFaceNoise * head_.size) - 1, 0.0, 1.0) * across_ * left;
  }

  [[nodiscard]] Vector3d carried(const FaceTables::Skin& skin, const Vec3& p) const {
    const double jaw = opening_ * skin.jaw;
    return (1.0 - skin.skull) * motion_of(FaceTables::kBase, p) +
           (skin.skull - jaw) * motion_of(FaceTables::kSkull, p) + jaw * motion_of(FaceTables::kJaw, p);
  }

  [[nodiscard]] Vector3d own_motion(const FaceTables::Skin& skin, std::size_t v) const {
    const Vec3& rest = target_.rest[v];
    Vector3d solved = to_eigen(solved_[v] - rest) - carried(skin, rest);
    if (head_.is_held) return solved;
    const Vector3d gains(skin.sideways, skin.otherwise, skin.otherwise);
    const Vector3d own =
        (1.0 - skin.solved) * axes_ * gains.asDiagonal() * axes_.transpose() * beyond_bones(skin.place) +
        skin.solved * (solved - drift_);
    const Vec3 off = head_.axes * (rest - head_.arch);
    const Vector3d out = axes_ * Vector3d(off.x, 0, off.z).normalized();
    return own - std::min(own.dot(out) + skin.room, 0.0) * out;
  }

  void close(std::size_t e) {
    const FaceTables::Eye& eye = target_.face.eyes[e];
    ByLid theirs;
    ByLid own;
    ByStation their_gaps;
    ByStation gaps;
    for (Index k = 0; k < FaceTables::kStations; ++k) {
      const FaceTables::Station& station = eye.stations[k];
      their_gaps[k] = station.their_gap;
      gaps[k] = station.gap;
      for (const int lid : {0, 1}) {
        theirs(k, lid) = axes_.col(1).dot(beyond_bones(station.theirs[lid]));
        own(k, lid) = axes_.col(1).dot(own_motion(station.own[lid], station.vertices[lid]));
      }
    }
    for (ByLid* const rises : {&theirs, &own}) {
      *rises -= ((*rises)(0, 0) + (*rises)(FaceTables::kStations - 1, 0)) / 2;
    }
    theirs.col(0) *= -1;
    const double shut =
        std::clamp((theirs.sum() / their_gaps.sum() - kShutting) / (kShut - kShutting), 0.0, 1.0);
    ByLid& closed = closed_[e] = (theirs.rowwise() + eye.evenness * theirs.colwise().mean()).colwise() /
                                 (their_gaps + eye.evenness * their_gaps.mean());
    const ByStation left = 1 + eye.overlap - closed.rowwise().sum();
    closed.col(0) += left.min(shut * left);
    const double larger =
        std::max(gaps[FaceTables::kStations / 2] / their_gaps[FaceTables::kStations / 2], 1.0);
    const ByLid travel = closed.max(closed / larger).colwise() * gaps;
    rises_[e].col(0) = -travel.col(0) - own.col(0);
    rises_[e].col(1) = travel.col(1) - own.col(1);
  }

  [[nodiscard]] Vector3d lid_motion(const FaceTables::Vertex& vertex, const Vector3d& own) const {
    Vector3d motion = Vector3d::Zero();
    double closed = 0;
    for (Index k = 0; k < FaceTables::kStations; ++k) {
      const double share = std::max(1 - std::abs(double{vertex.station} - k), 0.0);
      const double rise =
          vertex.lids[0] * rises_[vertex.eye](k, 0) + vertex.lids[1] * rises_[vertex.eye](k, 1);
      motion += share * rise * Vector3d(0, 1, target_.face.eyes[vertex.eye].stations[k].slope);
      closed += share * closed_[vertex.eye](k, vertex.lids[0] < vertex.lids[1] ? 1 : 0);
    }
    const double steps = std::clamp(closed / kLiftStep, 0.0, double{FaceTables::kLifts});
    const std::size_t step = std::min<std::size_t>(static_cast<std::size_t>(steps), FaceTables::kLifts - 1);
    const double lift = std::lerp(step == 0 ? 0 : double{vertex.lifts[step - 1]}, double{vertex.lifts[step]},
                                  steps - static_cast<double>(step));
    motion.z() += head_.is_held ? lift : std::clamp(lift - own.dot(axes_.col(2)), 0.0, lift);
    return axes_ * motion;
  }

  const SourceTables& source_;
  const TargetTables& target_;
  const FaceTables::Head& head_;
  std::span<const Vec3> pose_;
  std::vector<Vec3> solved_;
  /// From the source's vectors to the target's.
  Matrix3d across_;
  std::array<Isometry3d, FaceTables::kBones> bones_;
  /// As columns, turned with the skull.
  Matrix3d axes_;
  Vector3d drift_ = Vector3d::Zero();
  double opening_ = 0;
  std::array<ByLid, 2> closed_{ByLid::Zero(), ByLid::Zero()};
  std::array<ByLid, 2> rises_{ByLid::Zero(), ByLid::Zero()};
};

}  // namespace

void settle(const SourceTables& source, const TargetTables& target, std::span<const Vec3> pose,
            std::span<Vec3> frame) {
  const Settler settler(source, target, pose, frame);
  for (std::size_t v = 0; v < frame.size(); ++v) {
    const Vector3d place = settler.place_of(v);
    frame[v] = {place.x(), place.y(), place.z()};
  }
}

}  // namespace pliant::kernels::reference
