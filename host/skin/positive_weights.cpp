// A weight is lifted above 0 by adding a multiple of a *carrier's* weight, and the carrier's shape takes away
// what that adds. The factors are whole numbers, so offsets that lie on a grid stay on it.

#include "skin/positive_weights.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>

namespace pliant::skinning {
namespace {

/// A larger one would cost the offsets their precision.
constexpr float kMostLift = 8;
/// A weight that is this near to 0 is rounding.
constexpr float kNoise = 1e-6F;

/// The multiples of the first weight that lift the others. Frames that mix a few shapes mostly have some.
std::optional<Eigen::VectorXf> lifts_by_first(const Eigen::MatrixXf& weights) {
  Eigen::VectorXf lifts = Eigen::VectorXf::Zero(weights.rows());
  for (Eigen::Index k = 0; k < weights.rows(); ++k) {
    while ((weights.row(k) + lifts[k] * weights.row(0)).minCoeff() < -kNoise) {
      if (++lifts[k] > kMostLift) return {};
    }
  }
  return lifts;
}

/// How much of each other weight to add to the first, so that it can lift them all. The next few are tried,
/// with either sign. Zeros if that fails.
Eigen::VectorXf mix_for_first(const Eigen::MatrixXf& weights) {
  constexpr Eigen::Index kMostMixed = 4;
  const Eigen::Index mixed = std::min(weights.rows() - 1, kMostMixed);
  Eigen::MatrixXf tried = weights;
  for (int choice = 0; choice < std::pow(3, mixed); ++choice) {
    Eigen::VectorXf mix = Eigen::VectorXf::Zero(weights.rows());
    for (int k = 1, digits = choice; k <= mixed; ++k, digits /= 3) {
      mix[k] = static_cast<float>((digits + 1) % 3 - 1);
    }
    tried.row(0) = weights.row(0) + mix.transpose() * weights;
    if (lifts_by_first(tried)) return mix;
  }
  return Eigen::VectorXf::Zero(weights.rows());
}

}  // namespace

void make_weights_positive(Shapes& shapes, std::vector<Vec3>& normal_offsets) {
  if (shapes.count == 0) return;
  auto count = static_cast<Eigen::Index>(shapes.count);
  const Eigen::Index frames = std::ssize(shapes.weights) / count;
  const Eigen::Index offsets = std::ssize(shapes.offsets) / count;
  const Eigen::Index normals = std::ssize(normal_offsets) / count;
  Eigen::MatrixXf weights = Eigen::MatrixXf::Map(shapes.weights.data(), count, frames);
  const Eigen::VectorXf mix = mix_for_first(weights);
  weights.row(0) += (mix.transpose() * weights).eval();
  std::optional<Eigen::VectorXf> lifts = lifts_by_first(weights);
  Eigen::Index carrier = 0;
  if (!lifts) {
    // A shape that is always on.
    carrier = count++;
    weights.conservativeResize(count, frames);
    weights.row(carrier).setOnes();
    lifts = (weights.rowwise().minCoeff().array() < -kNoise).cast<float>();
    shapes.count = static_cast<std::size_t>(count);
    shapes.offsets.resize(static_cast<std::size_t>(count * offsets));
    normal_offsets.resize(static_cast<std::size_t>(count * normals));
  }
  weights = (weights + *lifts * weights.row(carrier)).eval();
  const Eigen::VectorXf gains = (weights.rowwise().maxCoeff().array() - kNoise).ceil().max(1.0F);
  shapes.weights.resize(static_cast<std::size_t>(weights.size()));
  Eigen::MatrixXf::Map(shapes.weights.data(), count, frames) =
      (gains.cwiseInverse().asDiagonal() * weights).cwiseMax(0.0F).cwiseMin(1.0F);

  const auto recombine = [&](auto columns) {
    using Number = typename decltype(columns)::Scalar;
    for (Eigen::Index k = 1; k < mix.size(); ++k) columns.col(k) -= Number{mix[k]} * columns.col(0);
    for (Eigen::Index k = 0; k < count; ++k) columns.col(carrier) -= Number{(*lifts)[k]} * columns.col(k);
    for (Eigen::Index k = 0; k < count; ++k) columns.col(k) *= Number{gains[k]};
  };
  recombine(Eigen::MatrixXf::Map(shapes.offsets.data(), offsets, count));
  if (normals > 0) recombine(Eigen::MatrixXd::Map(&normal_offsets[0].x, 3 * normals, count));
}

}  // namespace pliant::skinning
