// Fits poses and weights in turn, from rigid clusters on a coarse graph up to the mesh itself.

#include "skin/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "rig/rounding.hpp"
#include "skin/clusters.hpp"
#include "skin/hierarchy.hpp"
#include "skin/levels.hpp"
#include "skin/pose_problem.hpp"

namespace pliant::skinning {
namespace {

using kernels::kCandidates;
using kernels::WeightTask;
using Influences = Skin::Influences;

/// Rounds on the coarsest level, where they are cheap; on each between; and on the mesh.
constexpr int kCoarseRounds = 60;
constexpr int kMiddleRounds = 6;
constexpr int kFineRounds = 10;
constexpr int kSweepsInRound = 4;
/// Alternation creeps, so the weights are over-relaxed by this much, but for a level's last rounds.
constexpr float kOvershoot = 0.7F;
constexpr int kSettlingRounds = 2;
/// What a difference of 1 from the neighbours' weights costs, over a vertex's mean misfit.
constexpr double kSmoothing = 1;
/// The nodes of the coarsest level: at least so many, and so many for each bone.
constexpr std::size_t kCoarseNodes = 1500;
constexpr std::size_t kNodesPerBone = 40;

/// The frames that the weights are fitted to.
std::size_t sample_size(std::size_t vertices) {
  return std::clamp<std::size_t>(20'000'000 / vertices, 16, 64);
}

/// A node may keep its bones, or take those that its neighbours have most of. `pull` is a zero for each bone.
WeightTask task_for(const Level& level, std::span<const Influences> influences, Index node,
                    std::vector<float>& pull, std::vector<Index>& offered) {
  float total = 0;
  offered.clear();
  for (const auto& [other, bond] : level.neighbours_of(node)) {
    const auto& [bones, weights] = influences[other];
    for (std::size_t k = 0; k < bones.size() && weights[k] > 0; ++k) {
      if (pull[bones[k]] == 0) offered.push_back(bones[k]);
      pull[bones[k]] += bond * static_cast<float>(weights[k]);
    }
    total += bond;
  }
  // A node whose neighbours all part from it is its own prior.
  const float own = std::max(1 - total, 0.0F);
  WeightTask task{.rest = level.rest[node]};
  const auto add = [&](Index bone, float weight) {
    task.bones[task.count] = bone;
    task.weights[task.count] = weight;
    task.prior[task.count++] = (std::exchange(pull[bone], 0) + own * weight) / (total + own);
  };
  const auto& [bones, weights] = influences[node];
  for (std::size_t k = 0; k < bones.size() && weights[k] > 0; ++k) {
    add(bones[k], static_cast<float>(weights[k]));
  }
  while (task.count < kCandidates && !offered.empty()) {
    const Index best = std::ranges::max(offered, {}, [&](Index bone) { return pull[bone]; });
    if (pull[best] == 0) break;
    add(best, 0);
  }
  for (const Index bone : offered) pull[bone] = 0;
  return task;
}

/// Goes further the way that a node's weights have just changed, by `more` times that change. A task starts
/// with the bones that the node had.
void overshoot(WeightTask& task, const Influences& before, float more) {
  for (std::size_t k = 0; k < task.count; ++k) {
    const float old = k < before.weights.size() ? static_cast<float>(before.weights[k]) : 0;
    task.weights[k] = std::max(task.weights[k] + more * (task.weights[k] - old), 0.0F);
  }
}

Influences result_of(const WeightTask& task) {
  // Less would not survive rounding.
  constexpr float kLeast = 0.25F / rig::kWeightSteps;
  Influences result;
  std::array left = task.weights;
  double total = 0;
  for (std::size_t k = 0; k < result.bones.size(); ++k) {
    const auto heaviest = static_cast<std::size_t>(std::ranges::max_element(left) - left.begin());
    if (left[heaviest] < kLeast) break;
    result.bones[k] = task.bones[heaviest];
    total += result.weights[k] = std::exchange(left[heaviest], 0);
  }
  for (double& weight : result.weights) weight /= total;
  return result;
}

/// The heaviest takes up what rounding the others leaves over.
void round_weights(Influences& influences) {
  double left = rig::kWeightSteps;
  for (double& weight : std::span(influences.weights).subspan(1)) {
    left -= weight = std::min(std::round(weight * rig::kWeightSteps),
                              std::floor(influences.weights[0] * rig::kWeightSteps));
    weight /= rig::kWeightSteps;
  }
  auto& [bones, weights] = influences;
  weights[0] = left / rig::kWeightSteps;
  for (std::size_t k = 1; k < weights.size() && weights[k - 1] < weights[k]; ++k) {
    std::swap(weights[k - 1], weights[k]);
    std::swap(bones[k - 1], bones[k]);
  }
}

class Alternation {
 public:
  /// Starts on the coarsest level.
  Alternation(const Level& level, std::size_t bones, const Device& device)
      : engine_(device.skin_engine()), frames_(level.frames.frame_count()) {
    const Clusters clusters = rigid_clusters(level, bones);
    bones_ = clusters.count;
    poses_.resize(frames_ * bones_);
    misfit_ = clusters.misfit / std::reduce(level.mass.begin(), level.mass.end());
    influences_.reserve(level.size());
    for (const Index cluster : clusters.cluster_of) influences_.push_back({{cluster}, {1}});
  }

  void improve(const Level& level, int rounds) {
    engine_->load(level.frames.positions(), frames_);
    for (int round = 0; round < rounds; ++round) {
      check_interrupt();
      fit_poses(level);
      fit_weights(level, round + kSettlingRounds < rounds ? kOvershoot : 0);
    }
  }

  /// Hands each node's weights to those that it stands for.
  void refine(const Level& level) {
    std::vector<Influences> finer(level.node_of.size());
    for (std::size_t i = 0; i < finer.size(); ++i) finer[i] = influences_[level.node_of[i]];
    influences_ = std::move(finer);
  }

  Skin finish(const Level& finest) && {
    std::ranges::for_each(influences_, round_weights);
    std::vector<Skin::Joint> joints = make_hierarchy(finest, poses_, influences_);
    refine(finest);
    return {.joints = std::move(joints), .influences = std::move(influences_)};
  }

 private:
  void fit_poses(const Level& level) {
    PoseProblem problem(bones_);
    std::array<Influence, kernels::kInfluences> influences;
    for (Index node = 0; node < level.size(); ++node) {
      const auto& [bones, weights] = influences_[node];
      std::size_t count = 0;
      for (; count < influences.size() && weights[count] > 0; ++count) {
        influences[count] = {bones[count], 0, weights[count], level.rest[node]};
      }
      problem.add_vertex(node, level.mass[node], std::span(influences).first(count));
    }
    engine_->fit_poses(problem.tables(), kSweepsInRound, poses_);
  }

  void fit_weights(const Level& level, float more) {
    constexpr std::size_t kRun = 1024;
    tasks_.resize(level.size());
    kernels::cpu::in_parallel((level.size() + kRun - 1) / kRun, [&](std::size_t run) {
      std::vector<float> pull(bones_);
      std::vector<Index> offered;
      for (std::size_t node = run * kRun; node < std::min((run + 1) * kRun, level.size()); ++node) {
        tasks_[node] = task_for(level, influences_, static_cast<Index>(node), pull, offered);
      }
    });
    engine_->fit_weights(poses_, kSmoothing * misfit_ + 1e-9 * static_cast<double>(frames_), tasks_);
    double sum = 0;
    for (std::size_t node = 0; node < level.size(); ++node) {
      overshoot(tasks_[node], influences_[node], more);
      influences_[node] = result_of(tasks_[node]);
      sum += level.mass[node] * tasks_[node].misfit;
    }
    misfit_ = sum / std::reduce(level.mass.begin(), level.mass.end());
  }

  std::unique_ptr<kernels::SkinEngine> engine_;
  std::size_t frames_;
  std::size_t bones_ = 0;
  std::vector<Affine> poses_;
  std::vector<Influences> influences_;
  std::vector<WeightTask> tasks_;
  /// A vertex's mean, summed over the frames.
  double misfit_ = 0;
};

}  // namespace

Workload fitting_workload(std::size_t vertices, std::size_t frames) {
  const auto points = static_cast<double>(vertices);
  const auto sample = static_cast<double>(std::min(frames, sample_size(vertices)));
  // A round counts as a frame.
  return {.frames = 2.0 * kFineRounds,
          .operations = (350 * sample + 3000) * points,
          .bytes = 60 * sample * points,
          .bus_bytes = 200 * points,
          .launches = 30,
          .device_bytes = 1200 * points};
}

Skin fit_skin(const Mesh& mesh, const Frames& frames, std::size_t bones, const Device& device) {
  if (bones < 1 || bones > kMaxBones) fail("a skin has 1 to {} bones, not {}", kMaxBones, bones);
  if (frames.count == 0 || frames.vertices == 0) fail("there is no frame to fit a skin to");
  const Scaling scaling(mesh.positions);
  std::vector<Vec3> rest(mesh.vertex_count());
  std::ranges::transform(mesh.positions, rest.begin(), scaling);
  const std::vector<std::size_t> chosen = most_different(frames, mesh.positions, sample_size(rest.size()));
  Animation sample(rest.size(), chosen.size());
  kernels::cpu::in_parallel(chosen.size(), [&](std::size_t f) {
    frames.read(chosen[f], sample.frame(f));
    scaling.normalize(sample.frame(f));
  });

  const std::vector<Level> levels =
      make_levels(mesh, std::move(rest), std::move(sample), std::max(kCoarseNodes, kNodesPerBone * bones));
  Alternation alternation(levels.back(), bones, device);
  for (std::size_t l = levels.size() - 1; l > 0; --l) {
    alternation.improve(levels[l], l + 1 == levels.size() ? kCoarseRounds : kMiddleRounds);
    alternation.refine(levels[l]);
  }
  alternation.improve(levels[0], levels.size() == 1 ? kCoarseRounds : kFineRounds);
  Skin skin = std::move(alternation).finish(levels[0]);
  skin.rest = mesh.positions;
  for (Skin::Joint& joint : skin.joints) joint.position = scaling.centre + scaling.size * joint.position;
  return skin;
}

}  // namespace pliant::skinning
