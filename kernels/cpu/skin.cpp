// Fitting a skin on the CPU: shares runs of terms, tiles of frames and vertices among the threads.

#include "cpu/skin_loops.hpp"
#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {
namespace {

constexpr std::size_t kRunVertices = 128;

class Engine final : public SkinEngine {
 public:
  explicit Engine(std::size_t threads) : threads_(threads) {}

  void load(std::span<const Vec3> points, std::size_t frames) override {
    frames_ = frames;
    stride_ = (frames + kTileFrames - 1) / kTileFrames * kTileFrames;
    const std::size_t vertices = points.size() / frames;
    points_.resize(3 * stride_ * vertices);
    threads_.for_ranges(vertices, kRunVertices, [&](std::size_t first, std::size_t end) {
      fast::pack_points(points, frames, first, end, stride_, points_.data());
    });
  }

  void fit_poses(const PoseTables& tables, int sweeps, std::span<Affine> poses) override {
    const fast::SkinTables narrow(tables);
    pack(poses, tables.bones);
    pulls_.resize(narrow.runs.size() * fast::kPoseRows * stride_);
    const fast::PoseBatch batch{
        narrow.bones.data(), narrow.runs.data(), narrow.terms.data(), narrow.links.data(), stride_,
        points_.data(),      pulls_.data(),      poses_.data()};
    threads_.for_each(narrow.runs.size(), [&](std::size_t run) { sum_pulls(batch, run); });
    threads_.for_each(stride_ / kTileFrames, [&](std::size_t tile) {
      place_bones(batch, tables.order, sweeps, tile * kTileFrames);
    });
    fast::unpack_poses(poses_, stride_, tables, poses);
  }

  void fit_weights(std::span<const Affine> poses, double smoothing, std::span<WeightTask> tasks) override {
    pack(poses, {});
    threads_.for_ranges(tasks.size(), kRunVertices, [&](std::size_t first, std::size_t end) {
      share_weights(tasks.subspan(first, end - first), &points_[3 * stride_ * first], poses_.data(), frames_,
                    stride_, static_cast<float>(smoothing));
    });
  }

 private:
  void pack(std::span<const Affine> poses, std::span<const PoseTables::Bone> bones) {
    poses_.resize(poses.size() / frames_ * fast::kPoseRows * stride_);
    fast::pack_poses(poses, frames_, bones, stride_, poses_);
  }

  Threads threads_;
  std::size_t frames_ = 0;
  std::size_t stride_ = 0;
  std::vector<float> points_;
  std::vector<float> pulls_;
  std::vector<float> poses_;
};

}  // namespace

std::unique_ptr<SkinEngine> skin_engine(std::size_t threads) { return std::make_unique<Engine>(threads); }

}  // namespace pliant::kernels::cpu
