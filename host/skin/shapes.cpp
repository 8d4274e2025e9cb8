// A search takes three passes over the frames, with only a few in memory: one finds a basis for them, one
// finds their principal components within it, and one sees how many of those are needed. The basis is small
// at first, and a larger one is tried only if that was not enough. So the time goes with frames × shapes.

#include "skin/shapes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "rig/rounding.hpp"
#include "skin/basis.hpp"

namespace pliant::skinning {
namespace {

using Matrix = Eigen::MatrixXd;
using kernels::cpu::in_parallel;

/// The vectors of the first basis. Each later one has four times as many.
constexpr std::size_t kFirstBasis = 128;
/// Of all the shapes' offsets, as floats.
constexpr std::size_t kMostShapeBytes = std::size_t{2} << 30U;
/// A search goes on for so many shapes, which web viewers still take; but always for as many as the first
/// share of the frames, and never for more than the second.
constexpr double kFewShapes = 256;
constexpr double kLargeSaving = 0.25;
constexpr double kSmallSaving = 0.75;

/// Calls `visit` with the first of each few frames, and with those as columns.
template <class Visit>
void for_chunks(const Frames& frames, const Visit& visit) {
  const std::size_t chunk = std::clamp<std::size_t>(2'000'000 / frames.vertices, 2, 32);
  Matrix columns;
  for (std::size_t first = 0; first < frames.count; first += chunk) {
    check_interrupt();
    columns.resize(static_cast<Eigen::Index>(3 * frames.vertices),
                   static_cast<Eigen::Index>(std::min(chunk, frames.count - first)));
    in_parallel(static_cast<std::size_t>(columns.cols()), [&](std::size_t f) {
      std::vector<Vec3> frame(frames.vertices);
      frames.read(first + f, frame);
      columns.col(static_cast<Eigen::Index>(f)) = Eigen::VectorXd::Map(&frame[0].x, columns.rows());
    });
    visit(static_cast<Eigen::Index>(first), columns);
  }
}

/// All those that lie within the basis, the largest first.
Shapes principal_components(const Frames& frames, const Basis& basis) {
  const auto rows = static_cast<Eigen::Index>(3 * frames.vertices);
  const Eigen::Index count = basis.size();
  if (count == 0) return {};
  Matrix weights(count, static_cast<Eigen::Index>(frames.count));
  for_chunks(frames, [&](Eigen::Index first, const Matrix& columns) {
    weights.middleCols(first, columns.cols()) = basis.coordinates(columns);
  });
  Matrix axes = principal_axes(weights * weights.transpose());
  weights = axes.transpose() * weights;
  for (Eigen::Index k = 0; k < count; ++k) {
    Eigen::Index frame = 0;
    weights.row(k).cwiseAbs().maxCoeff(&frame);
    const double fullest = weights(k, frame);
    axes.col(k) *= fullest;
    if (fullest != 0) weights.row(k) /= fullest;
  }

  Shapes shapes{static_cast<std::size_t>(count), std::vector<float>(static_cast<std::size_t>(rows * count)),
                std::vector<float>(static_cast<std::size_t>(weights.size()))};
  Eigen::MatrixXf::Map(shapes.weights.data(), count, weights.cols()) = weights.cast<float>();
  basis.expand(axes, Eigen::Map<Eigen::MatrixXf>(shapes.offsets.data(), rows, count));
  return shapes;
}

/// A vertex that hardly moves is left out of every shape, which a file can then store sparsely.
void drop_still_vertices(Shapes& shapes, std::size_t vertices, double tolerance) {
  const auto offset = [&](std::size_t k, std::size_t v) {
    return Eigen::Vector3f::Map(&shapes.offsets[3 * (k * vertices + v)]);
  };
  std::vector<double> reach(vertices);
  for (std::size_t k = 0; k < shapes.count; ++k) {
    for (std::size_t v = 0; v < vertices; ++v) reach[v] += offset(k, v).cast<double>().norm();
  }
  for (std::size_t k = 0; k < shapes.count; ++k) {
    for (std::size_t v = 0; v < vertices; ++v) {
      if (reach[v] < tolerance / 8) offset(k, v).setZero();
    }
  }
}

/// The roundings of the `mixed` shapes that a frame has add up like a random walk.
void round_offsets(Shapes& shapes, std::size_t mixed, double tolerance, double most_step) {
  if (most_step == 0 || mixed == 0) return;
  shapes.step =
      rig::power_below(std::min(most_step, tolerance / (4 * std::sqrt(static_cast<double>(mixed)))));
  for (float& offset : shapes.offsets) offset = static_cast<float>(rig::rounded(offset, shapes.step));
}

/// What shapes leave of the frames.
struct Misses {
  /// For each number of shapes from 0, the longest offset.
  Eigen::VectorXd worst;
  /// With all the shapes.
  double sum_of_squares = 0;
};

Misses misses_of(const Shapes& shapes, const Frames& frames) {
  const auto count = static_cast<Eigen::Index>(shapes.count);
  const auto offsets =
      Eigen::MatrixXf::Map(shapes.offsets.data(), static_cast<Eigen::Index>(3 * frames.vertices), count);
  const auto weights =
      Eigen::MatrixXf::Map(shapes.weights.data(), count, static_cast<Eigen::Index>(frames.count));
  Misses misses{Eigen::VectorXd::Zero(count + 1)};
  for_chunks(frames, [&](Eigen::Index first, Matrix& columns) {
    Matrix own(count + 1, columns.cols());
    in_parallel(static_cast<std::size_t>(columns.cols()), [&](std::size_t column) {
      const auto c = static_cast<Eigen::Index>(column);
      for (Eigen::Index k = 0; k <= count; ++k) {
        own(k, c) = furthest(columns.col(c));
        if (k < count) columns.col(c) -= double{weights(k, first + c)} * offsets.col(k).cast<double>();
      }
    });
    misses.worst = misses.worst.cwiseMax(own.rowwise().maxCoeff());
    misses.sum_of_squares += columns.squaredNorm();
  });
  return misses;
}

/// About the fewest shapes that could be enough, where these are not: what is left has to shrink by the ratio
/// of the worst miss to the tolerance, and no further shape takes away more than the middle one of these.
double shapes_foreseen(const Shapes& shapes, const Misses& misses, double tolerance) {
  const std::size_t middle = shapes.count / 2;
  double taken = 0;
  for (std::size_t i = middle; i < shapes.weights.size(); i += shapes.count) {
    taken += std::pow(shapes.weights[i], 2);
  }
  const std::span<const float> offsets = shapes.offsets_of(middle);
  taken *= Eigen::VectorXf::Map(offsets.data(), std::ssize(offsets)).cast<double>().squaredNorm();
  const double excess = misses.sum_of_squares * (1 - std::pow(tolerance / misses.worst.minCoeff(), 2));
  return static_cast<double>(shapes.count) + excess / taken;
}

/// The fewest that are within the tolerance, or else the number that comes nearest.
Shapes fewest(Shapes all, const Misses& misses, const Frames& frames, double tolerance) {
  const double enough = std::max(tolerance, misses.worst.minCoeff());
  const auto count = static_cast<std::size_t>(
      std::find_if(misses.worst.begin(), misses.worst.end(), [&](double miss) { return miss <= enough; }) -
      misses.worst.begin());
  Shapes kept{.count = count, .offsets = std::move(all.offsets), .step = all.step};
  kept.offsets.resize(count * 3 * frames.vertices);
  for (std::size_t f = 0; f < frames.count && count > 0; ++f) {
    std::copy_n(&all.weights[f * all.count], count, std::back_inserter(kept.weights));
  }
  return kept;
}

Shapes one_for_each(const Frames& frames, double tolerance, double most_step) {
  const auto count = static_cast<Eigen::Index>(frames.count);
  Shapes shapes{.count = frames.count,
                .offsets = std::vector<float>(frames.count * 3 * frames.vertices),
                .weights = std::vector<float>(frames.count * frames.count),
                .are_frames = true};
  Eigen::MatrixXf::Map(shapes.weights.data(), count, count).setIdentity();
  auto offsets = Eigen::MatrixXf::Map(shapes.offsets.data(), std::ssize(shapes.offsets) / count, count);
  for_chunks(frames, [&](Eigen::Index first, const Matrix& columns) {
    offsets.middleCols(first, columns.cols()) = columns.cast<float>();
  });
  round_offsets(shapes, 1, tolerance, most_step);
  return shapes;
}

}  // namespace

void Shapes::blend(std::size_t frame, std::span<Vec3> sums) const {
  auto all = Eigen::VectorXd::Map(&sums[0].x, 3 * std::ssize(sums));
  all.setZero();
  for (std::size_t k = 0; k < count; ++k) {
    const double weight = weights[frame * count + k];
    if (weight != 0) all += weight * Eigen::VectorXf::Map(offsets_of(k).data(), all.size()).cast<double>();
  }
}

Shapes fit_shapes(const Frames& offsets, double tolerance, double most_step) {
  const std::size_t rows = 3 * offsets.vertices;
  const std::size_t limit = std::clamp<std::size_t>(kMostShapeBytes / (rows * sizeof(float)), 2, kMaxShapes);
  for (std::size_t most = std::min(kFirstBasis, limit);; most = std::min(4 * most, limit)) {
    Basis basis(static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(most));
    for_chunks(offsets,
               [&](Eigen::Index /*first*/, Matrix& columns) { basis.cover(columns, tolerance / 4); });
    Shapes all = principal_components(offsets, basis);
    drop_still_vertices(all, offsets.vertices, tolerance);
    round_offsets(all, all.count, tolerance, most_step);
    const Misses misses = misses_of(all, offsets);
    if (basis.is_complete() || misses.worst.minCoeff() <= tolerance) {
      return fewest(std::move(all), misses, offsets, tolerance);
    }

    const double foreseen = shapes_foreseen(all, misses, tolerance);
    const auto frames = static_cast<double>(offsets.count);
    if (offsets.count <= limit &&
        foreseen > std::clamp(kFewShapes, kLargeSaving * frames, kSmallSaving * frames)) {
      return one_for_each(offsets, tolerance, most_step);
    }
    if (most == limit || (offsets.count > limit && rows > limit && foreseen > static_cast<double>(limit))) {
      fail(
          "the frames are too varied for --max-error, as they need more than the limit of {} shapes or 2 "
          "GiB; "
          "raise it above the frames' noise, or write fewer frames",
          kMaxShapes);
    }
  }
}

}  // namespace pliant::skinning
