#include "../skin.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>
#include <algorithm>
#include <numeric>

namespace pliant::kernels::reference {
namespace {

Mat3 closest_rotation(const Mat3& m) {
  Eigen::Matrix3d matrix;
  matrix << m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z;
  const Eigen::JacobiSVD<Eigen::Matrix3d> svd(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Eigen::Matrix3d u = svd.matrixU();
  if (u.determinant() * svd.matrixV().determinant() < 0) u.col(2) *= -1;
  const Eigen::Matrix3d r = u * svd.matrixV().transpose();
  return {{r(0, 0), r(0, 1), r(0, 2)}, {r(1, 0), r(1, 1), r(1, 2)}, {r(2, 0), r(2, 1), r(2, 2)}};
}

void fit_frame(const PoseTables& tables, int sweeps, std::span<const Vec3> frame, std::span<Affine> poses) {
  std::vector<Affine> pulls(poses.size(), {{{}, {}, {}}, {}});
  for (const Index b : tables.order) {
    for (Index t = tables.bones[b].first_term; t < tables.bones[b].end_term; ++t) {
      const auto& [vertex, share, arm] = tables.terms[t];
      pulls[b].linear = pulls[b].linear + outer(frame[vertex], arm);
      pulls[b].translation += share * frame[vertex];
    }
  }
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (const Index b : tables.order) {
      const PoseTables::Bone& bone = tables.bones[b];
      Mat3 moment = pulls[b].linear + bone.damping * poses[b].linear;
      Vec3 place = pulls[b].translation;
      for (Index l = bone.first_link; l < bone.end_link; ++l) {
        const PoseTables::Link& link = tables.links[l];
        const Mat3& turn = poses[link.bone].linear;
        const Vec3 centre = poses[link.bone](tables.bones[link.bone].centre);
        moment = moment + -1 * (turn * link.spread + outer(centre, link.own));
        place -= turn * link.other + link.share * centre;
      }
      const Mat3 turn = closest_rotation(moment);
      poses[b] = {turn, place - turn * bone.centre};
    }
  }
}

/// Trades weight between each pair of these candidates, down the quadratic wᵀ `form` w − 2 `pull`ᵀ w.
void trade(const Eigen::MatrixXd& form, const Eigen::VectorXd& pull, std::span<const Index> candidates,
           Eigen::VectorXd& weights) {
  for (int sweep = 0; sweep < kWeightSweeps; ++sweep) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      for (std::size_t j = i + 1; j < candidates.size(); ++j) {
        const Index a = candidates[i];
        const Index b = candidates[j];
        const Eigen::VectorXd slope = form * weights - pull;
        const double best = (slope[b] - slope[a]) / (form(a, a) + form(b, b) - 2 * form(a, b));
        const double step = std::clamp(best, -weights[a], weights[b]);
        weights[a] += step;
        weights[b] -= step;
      }
    }
  }
}

class Engine final : public SkinEngine {
 public:
  void load(std::span<const Vec3> points, std::size_t frames) override {
    points_.assign(points.begin(), points.end());
    frames_ = frames;
  }

  void generate(std::size_t vertices, const std::function<void(FrameView)>& fill, double size,
                std::span<Vec3> origins) override {
    frames_ = origins.size();
    points_.resize(frames_ * vertices);
    fill({points_.data(), Scalar::kDouble, Place::kHost, frames_, vertices});
    for (std::size_t f = 0; f < frames_; ++f) {
      origins[f] = points_[f * vertices];
      for (Vec3& p : std::span(points_).subspan(f * vertices, vertices)) p = (p - origins[f]) / size;
    }
  }

  void measure(const SkinTerms& skin, std::span<const Affine> poses, std::span<SkinMiss> misses) override {
    const std::size_t vertices = points_.size() / frames_;
    for (std::size_t f = 0; f < frames_; ++f) {
      misses[f] = {};
      for (std::size_t v = 0; v < vertices; ++v) {
        Vec3 miss = points_[f * vertices + v];
        for (Index t = skin.starts[v]; t < skin.starts[v + 1]; ++t) {
          const auto& [bone, weight, arm] = skin.terms[t];
          const Affine& pose = poses[f * (poses.size() / frames_) + bone];
          miss -= pose.linear * Vec3{arm[0], arm[1], arm[2]} + weight * pose.translation;
        }
        misses[f] = {misses[f].sum + dot(miss, miss), std::max(misses[f].largest, dot(miss, miss))};
      }
    }
  }

  void fit_poses(const PoseTables& tables, int sweeps, std::span<Affine> poses) override {
    const std::size_t bones = tables.bones.size();
    const std::size_t vertices = points_.size() / frames_;
    for (std::size_t f = 0; f < frames_; ++f) {
      fit_frame(tables, sweeps, std::span(points_).subspan(f * vertices, vertices),
                poses.subspan(f * bones, bones));
    }
  }

  void fit_weights(std::span<const Affine> poses, double smoothing, std::span<WeightTask> tasks) override {
    for (std::size_t v = 0; v < tasks.size(); ++v) fit_vertex(poses, smoothing, v, tasks[v]);
  }

 private:
  void fit_vertex(std::span<const Affine> poses, double smoothing, std::size_t v, WeightTask& task) const {
    // Column k is how far the vertex would be off in each frame, if bone k alone moved it.
    Eigen::MatrixXd misses(3 * frames_, task.count);
    for (std::size_t f = 0; f < frames_; ++f) {
      for (Index k = 0; k < task.count; ++k) {
        const Vec3 miss = poses[f * (poses.size() / frames_) + task.bones[k]](task.rest) -
                          points_[f * (points_.size() / frames_) + v];
        misses.block<3, 1>(static_cast<Eigen::Index>(3 * f), k) << miss.x, miss.y, miss.z;
      }
    }
    Eigen::MatrixXd form = misses.transpose().lazyProduct(misses);
    form.diagonal().array() += smoothing;
    const Eigen::VectorXd pull =
        smoothing * Eigen::VectorXf::Map(task.prior.data(), task.count).cast<double>();
    Eigen::VectorXd weights = Eigen::VectorXf::Map(task.weights.data(), task.count).cast<double>();

    std::vector<Index> kept(task.count);
    std::iota(kept.begin(), kept.end(), Index{0});
    trade(form, pull, kept, weights);
    std::ranges::stable_sort(kept, std::greater(), [&](Index k) { return weights[k]; });
    for (; kept.size() > kInfluences; kept.pop_back()) weights[kept.back()] = 0;
    std::ranges::sort(kept);
    weights /= weights.sum();
    trade(form, pull, kept, weights);

    Eigen::VectorXf::Map(task.weights.data(), task.count) = weights.cast<float>();
    task.misfit = static_cast<float>((misses * weights).squaredNorm());
  }

  std::vector<Vec3> points_;
  std::size_t frames_ = 0;
};

}  // namespace

std::unique_ptr<SkinEngine> skin_engine() { return std::make_unique<Engine>(); }

}  // namespace pliant::kernels::reference
