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

}  // namespace

void settle(const SourceTables& source, const TargetTables& target, std::span<const Vec3> pose,
            std::span<Vec3> frame) {
  const FaceTables& face = target.face;
  const Similarity& alignment = face.alignment;
  Matrix3d across;
  across << to_eigen(alignment.rotation.x), to_eigen(alignment.rotation.y), to_eigen(alignment.rotation.z);
  across = alignment.scale * across.transpose().eval();
  std::array<Isometry3d, FaceTables::kBones> bones;
  const auto motion_of = [&](std::size_t bone, const Vec3& p) -> Vector3d {
    const Vector3d on_source = across.inverse() * to_eigen(p - alignment.translation);
    return across * (bones[bone] * on_source - on_source);
  };

  Matrix3d drifts = Matrix3d::Zero();
  double jaw_share = 1;
  for (std::size_t b = 0; b < bones.size(); ++b) {
    const auto samples = std::span(face.samples).subspan(b * FaceTables::kSamples, FaceTables::kSamples);
    Points rest(3, samples.size());
    Points posed(3, samples.size());
    for (Index i = 0; i < samples.size(); ++i) {
      rest.col(i) = to_eigen(source.rest[samples[i].source]);
      posed.col(i) = to_eigen(pose[samples[i].source]);
    }
    const auto [motion, weights] = fit_bone(rest, posed, face.size);
    bones[b] = motion;
    if (b == FaceTables::kJaw) {
      const double misfit =
          motion.matrix().isIdentity(0) ? 0 : (posed - motion * rest).colwise().norm().mean();
      const double parted = (motion_of(b, face.teeth) - motion_of(FaceTables::kSkull, face.teeth)).norm();
      jaw_share = std::clamp(parted / alignment.scale / (kSliding * misfit + kLeastParting * face.size) - 1,
                             0.0, 1.0);
    }
    for (Index i = 0; i < samples.size(); ++i) {
      const Index v = samples[i].target;
      const Vector3d expected =
          motion_of(b, target.rest[v]) + across * (posed.col(i) - motion * Vector3d(rest.col(i)));
      drifts.col(static_cast<Eigen::Index>(b)) +=
          weights[i] / weights.sum() * (to_eigen(frame[v] - target.rest[v]) - expected);
    }
  }

  const Vector3d drift = drifts.col(FaceTables::kSkull);
  std::vector<double> cells(face.cell_count());
  for (std::size_t c = 0; c < cells.size(); ++c) {
    for (Index k = face.cell_offsets[c]; k < face.cell_offsets[c + 1]; ++k) {
      const Index v = face.cell_vertices[k];
      const double distance =
          (to_eigen(pose[v]) - bones[FaceTables::kBase] * to_eigen(source.rest[v])).norm();
      cells[c] = std::max(cells[c], distance - kFaceNoise * face.size);
    }
  }

  for (std::size_t v = 0; v < frame.size(); ++v) {
    const FaceTables::Vertex& vertex = face.vertices[v];
    const Vec3& rest = target.rest[v];
    Vector3d own = to_eigen(frame[v] - rest) - drift - motion_of(FaceTables::kBase, rest);
    double bound = 0;
    for (std::size_t k = 0; !cells.empty() && k < vertex.cells.size(); ++k) {
      bound += vertex.reach[k] * cells[vertex.cells[k]];
    }
    if (!cells.empty() && own.norm() > bound) own = bound * own.normalized();

    const double jaw = jaw_share * vertex.jaw;
    const double follow = vertex.follow;
    const auto carried = [&](std::size_t bone, const Vec3& p) -> Vector3d {
      return (1 - jaw) * motion_of(bone, p) +
             jaw * (motion_of(FaceTables::kJaw, p) + drifts.col(FaceTables::kJaw) - drift);
    };
    Vector3d place = to_eigen(rest) + (1 - follow) * carried(vertex.bone, rest) +
                     follow * (motion_of(FaceTables::kBase, rest) + own);
    if (vertex.ball != FaceTables::kNoBall) {
      const Vector3d centre =
          to_eigen(face.balls[vertex.ball]) + carried(FaceTables::kSkull, face.balls[vertex.ball]);
      if ((place - centre).norm() < vertex.clearance) {
        place = centre + vertex.clearance * (place - centre).normalized();
      }
    }
    frame[v] = {place.x(), place.y(), place.z()};
  }
}

}  // namespace pliant::kernels::reference
