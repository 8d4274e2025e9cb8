// Three passes over the frames, with only a few in memory: one finds a basis that holds them all closely, one
// finds their principal components within it, and one sees how many of those are needed.

#include "skin/shapes.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant::skinning {
namespace {

using Matrix = Eigen::MatrixXf;
using kernels::cpu::in_parallel;

constexpr std::size_t kMostBasisBytes = std::size_t{2} << 30U;
constexpr Eigen::Index kMostBasisVectors = 4096;

/// The longest of a column's vectors.
float furthest(const Eigen::Ref<const Eigen::VectorXf>& column) {
  return std::sqrt(
      Eigen::Matrix3Xf::Map(column.data(), 3, column.size() / 3).colwise().squaredNorm().maxCoeff());
}

/// Calls `visit` with the first of each few frames, and with those as columns, in units of `unit`.
template <class Visit>
void for_chunks(const Frames& frames, double unit, const Visit& visit) {
  const std::size_t chunk = std::clamp<std::size_t>(4'000'000 / frames.vertices, 2, 32);
  Matrix columns;
  for (std::size_t first = 0; first < frames.count; first += chunk) {
    check_interrupt();
    columns.resize(static_cast<Eigen::Index>(3 * frames.vertices),
                   static_cast<Eigen::Index>(std::min(chunk, frames.count - first)));
    in_parallel(static_cast<std::size_t>(columns.cols()), [&](std::size_t f) {
      std::vector<Vec3> frame(frames.vertices);
      frames.read(first + f, frame);
      columns.col(static_cast<Eigen::Index>(f)) =
          (Eigen::VectorXd::Map(&frame[0].x, columns.rows()) / unit).cast<float>();
    });
    visit(static_cast<Eigen::Index>(first), columns);
  }
}

/// Products with a tall matrix, in bands of rows. The bands are the same for any number of threads.
class Basis {
 public:
  explicit Basis(Eigen::Index rows) : rows_(rows) {}

  [[nodiscard]] Eigen::Index size() const { return std::ssize(values_) / rows_; }

  [[nodiscard]] Matrix coordinates(const Matrix& columns) const {
    std::vector<Matrix> parts(bands());
    for_bands([&](std::size_t band, Eigen::Index first, Eigen::Index count) {
      parts[band].noalias() =
          vectors().middleRows(first, count).transpose() * columns.middleRows(first, count);
    });
    for (const Matrix& part : std::span(parts).subspan(1)) parts[0] += part;
    return parts[0];
  }

  void add_to(Eigen::Ref<Matrix> columns, const Matrix& coordinates) const {
    for_bands([&](std::size_t /*band*/, Eigen::Index first, Eigen::Index count) {
      columns.middleRows(first, count).noalias() += vectors().middleRows(first, count) * coordinates;
    });
  }

  /// Adds vectors until what is left of each column is within `tolerance`.
  void cover(Matrix& columns, float tolerance) {
    if (size() > 0) add_to(columns, -coordinates(columns));
    std::vector<float> misses(static_cast<std::size_t>(columns.cols()));
    for (std::size_t added = 0; added < misses.size() && size() < rows_; ++added) {
      in_parallel(misses.size(),
                  [&](std::size_t c) { misses[c] = furthest(columns.col(static_cast<Eigen::Index>(c))); });
      const auto worst = std::ranges::max_element(misses);
      if (*worst <= tolerance) return;
      Matrix vector = columns.col(worst - misses.begin());
      // Rounding has left some of the basis in it.
      if (size() > 0) add_to(vector, -coordinates(vector));
      append(vector.normalized());
      const Eigen::VectorXf unit = vectors().rightCols<1>();
      in_parallel(misses.size(), [&](std::size_t c) {
        auto column = columns.col(static_cast<Eigen::Index>(c));
        column -= unit.dot(column) * unit;
      });
    }
  }

 private:
  static constexpr Eigen::Index kBand = 8192;

  [[nodiscard]] Eigen::Map<const Matrix> vectors() const { return {values_.data(), rows_, size()}; }
  [[nodiscard]] std::size_t bands() const { return static_cast<std::size_t>((rows_ + kBand - 1) / kBand); }

  template <class Work>
  void for_bands(const Work& work) const {
    in_parallel(bands(), [&](std::size_t band) {
      const Eigen::Index first = static_cast<Eigen::Index>(band) * kBand;
      work(band, first, std::min(kBand, rows_ - first));
    });
  }

  void append(const Matrix& vector) {
    if (size() == kMostBasisVectors || (values_.size() + vector.size()) * sizeof(float) > kMostBasisBytes) {
      fail(
          "the frames are too varied to search for shapes, past the limit of {} or 2 GiB; raise --max-error, "
          "or "
          "add --bones",
          kMostBasisVectors);
    }
    values_.insert(values_.end(), vector.data(), vector.data() + vector.size());
  }

  Eigen::Index rows_;
  std::vector<float> values_;
};

/// All the principal components, the largest first, in units of the tolerance.
Shapes principal_components(const Frames& frames, double tolerance) {
  const auto rows = static_cast<Eigen::Index>(3 * frames.vertices);
  Basis basis(rows);
  for_chunks(frames, tolerance,
             [&](Eigen::Index /*first*/, Matrix& columns) { basis.cover(columns, 0.25F); });
  const Eigen::Index count = basis.size();
  if (count == 0) return {};
  Matrix coordinates(count, static_cast<Eigen::Index>(frames.count));
  Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(count, count);
  for_chunks(frames, tolerance, [&](Eigen::Index first, const Matrix& columns) {
    const Eigen::MatrixXd own =
        (coordinates.middleCols(first, columns.cols()) = basis.coordinates(columns)).cast<double>();
    moments.noalias() += own * own.transpose();
  });
  Matrix axes = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(moments)
                    .eigenvectors()
                    .rowwise()
                    .reverse()
                    .cast<float>();

  Shapes shapes{static_cast<std::size_t>(count), std::vector<float>(static_cast<std::size_t>(rows * count)),
                std::vector<float>(static_cast<std::size_t>(coordinates.size()))};
  Eigen::Map<Matrix> weights(shapes.weights.data(), count, coordinates.cols());
  weights.noalias() = axes.transpose() * coordinates;
  for (Eigen::Index k = 0; k < count; ++k) {
    Eigen::Index frame = 0;
    weights.row(k).cwiseAbs().maxCoeff(&frame);
    const float fullest = weights(k, frame);
    axes.col(k) *= fullest;
    if (fullest != 0) weights.row(k) /= fullest;
  }
  basis.add_to(Eigen::Map<Matrix>(shapes.offsets.data(), rows, count), axes);
  return shapes;
}

/// A vertex that hardly moves is left out of every shape, which a file can then store sparsely.
void drop_still_vertices(Shapes& shapes, std::size_t vertices) {
  const auto offset = [&](std::size_t k, std::size_t v) {
    return Eigen::Vector3f::Map(&shapes.offsets[3 * (k * vertices + v)]);
  };
  std::vector<float> reach(vertices);
  for (std::size_t k = 0; k < shapes.count; ++k) {
    for (std::size_t v = 0; v < vertices; ++v) reach[v] += offset(k, v).norm();
  }
  for (std::size_t k = 0; k < shapes.count; ++k) {
    for (std::size_t v = 0; v < vertices; ++v) {
      if (reach[v] < 0.125F) offset(k, v).setZero();
    }
  }
}

/// For each number of shapes from 0, the furthest that they leave an offset, over the tolerance.
Eigen::VectorXf misses_of(const Shapes& shapes, const Frames& frames, double tolerance) {
  const auto count = static_cast<Eigen::Index>(shapes.count);
  const auto offsets =
      Matrix::Map(shapes.offsets.data(), static_cast<Eigen::Index>(3 * frames.vertices), count);
  const auto weights = Matrix::Map(shapes.weights.data(), count, static_cast<Eigen::Index>(frames.count));
  Eigen::VectorXf worst = Eigen::VectorXf::Zero(count + 1);
  for_chunks(frames, tolerance, [&](Eigen::Index first, Matrix& columns) {
    Matrix misses(count + 1, columns.cols());
    in_parallel(static_cast<std::size_t>(columns.cols()), [&](std::size_t column) {
      const auto c = static_cast<Eigen::Index>(column);
      for (Eigen::Index k = 0; k <= count; ++k) {
        misses(k, c) = furthest(columns.col(c));
        if (k < count) columns.col(c) -= weights(k, first + c) * offsets.col(k);
      }
    });
    worst = worst.cwiseMax(misses.rowwise().maxCoeff());
  });
  return worst;
}

}  // namespace

void Shapes::blend(std::size_t frame, std::span<Vec3> sums) const {
  auto all = Eigen::VectorXd::Map(&sums[0].x, 3 * std::ssize(sums));
  all.setZero();
  for (std::size_t k = 0; k < count; ++k) {
    all += double{weights[frame * count + k]} *
           Eigen::VectorXf::Map(offsets_of(k).data(), all.size()).cast<double>();
  }
}

Shapes fit_shapes(const Frames& offsets, double tolerance, double most_step) {
  Shapes all = principal_components(offsets, tolerance);
  if (all.count == 0) return all;
  drop_still_vertices(all, offsets.vertices);
  // The roundings of many shapes add up like a random walk.
  const double step =
      most_step > 0
          ? power_below(std::min(most_step, tolerance / (4 * std::sqrt(static_cast<double>(all.count)))))
          : 0;
  for (float& offset : all.offsets) offset = static_cast<float>(rounded(offset, step / tolerance));

  const Eigen::VectorXf misses = misses_of(all, offsets, tolerance);
  // The margin is for the rounding of floats. If no number of shapes is enough, the best is taken.
  const float enough = std::max(0.995F, misses.minCoeff());
  const auto count = static_cast<std::size_t>(
      std::find_if(misses.begin(), misses.end(), [&](float miss) { return miss <= enough; }) -
      misses.begin());
  Shapes kept{.count = count, .offsets = std::move(all.offsets), .step = step};
  kept.offsets.resize(count * 3 * offsets.vertices);
  for (float& offset : kept.offsets) offset = static_cast<float>(rounded(offset * tolerance, step));
  for (std::size_t f = 0; f < offsets.count; ++f) {
    std::copy_n(&all.weights[f * all.count], count, std::back_inserter(kept.weights));
  }
  return kept;
}

}  // namespace pliant::skinning
