// Fitting a skin on the CPU: shares runs of terms, tiles of frames and vertices among the threads.

#include <algorithm>

#include "cpu/buffer.hpp"
#include "cpu/skin_loops.hpp"
#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {
namespace {

constexpr std::size_t kRunVertices = 128;

/// Its rows start at cache lines, so that threads with tiles of their own share none.
class Rows {
 public:
  /// Loses the contents.
  std::span<float> resize(std::size_t floats) {
    if (buffer_.size() < floats) buffer_ = Buffer(floats);
    return all = {buffer_.data(), floats};
  }

  std::span<float> all;

 private:
  Buffer buffer_;
};

class Engine final : public SkinEngine {
 public:
  explicit Engine(std::size_t threads) : threads_(threads) {}

  void load(std::span<const Vec3> points, std::size_t frames) override {
    const std::size_t vertices = points.size() / frames;
    make_room(vertices, frames);
    threads_.for_ranges(vertices, kRunVertices, [&](std::size_t first, std::size_t end) {
      fast::pack_points(points, frames, first, end, stride_, points_.all.data());
    });
  }

  void generate(std::size_t vertices, const std::function<void(FrameView)>& fill, double size,
                std::span<Vec3> origins) override {
    make_room(vertices, origins.size());
    const std::size_t scalars = 3 * vertices;
    given_.resize(frames_ * scalars);
    fill({given_.all.data(), Scalar::kFloat, Place::kHost, frames_, vertices});
    for (std::size_t f = 0; f < frames_; ++f) origins[f] = Coordinates<float>{&given_.all[f * scalars]}[0];
    const auto scale = static_cast<float>(1 / size);
    threads_.for_ranges(vertices, kRunVertices, [&](std::size_t first, std::size_t end) {
      // Past the last frame, a tile repeats it.
      for (std::size_t tile = 0; tile < stride_; tile += kTileFrames) {
        std::array<const float*, kTileFrames> frames{};
        std::array<std::array<float, kTileFrames>, 3> starts{};
        for (std::size_t f = 0; f < kTileFrames; ++f) {
          frames[f] = &given_.all[std::min(tile + f, frames_ - 1) * scalars];
          for (std::size_t a = 0; a < 3; ++a) starts[a][f] = frames[f][a];
        }
        for (std::size_t s = 3 * first; s < 3 * end; ++s) {
          std::array<float, kTileFrames> row = starts[s % 3];
          for (std::size_t f = 0; f < kTileFrames; ++f) row[f] = scale * (frames[f][s] - row[f]);
          std::ranges::copy(row, &points_.all[s * stride_ + tile]);
        }
      }
    });
  }

  void measure(const SkinTerms& skin, std::span<const Affine> poses, std::span<SkinMiss> misses) override {
    pack(poses, {});
    fast::MissBatch batch{skin.starts.data(),
                          skin.terms.data(),
                          skin.starts.size() - 1,
                          stride_,
                          points_.all.data(),
                          poses_.all.data(),
                          nullptr};
    pulls_.resize(2 * batch.runs() * stride_);
    batch.results = pulls_.all.data();
    threads_.for_each(batch.runs(), [&](std::size_t run) { measure_misses(batch, run); });
    fast::join_misses(pulls_.all, stride_, misses);
  }

  void fit_poses(const PoseTables& tables, int sweeps, std::span<Affine> poses) override {
    const fast::SkinTables narrow(tables);
    pack(poses, tables.bones);
    pulls_.resize(narrow.runs.size() * fast::kPoseRows * stride_);
    const fast::PoseBatch batch{
        narrow.bones.data(), narrow.runs.data(), narrow.terms.data(), narrow.links.data(), stride_,
        points_.all.data(),  pulls_.all.data(),  poses_.all.data()};
    threads_.for_each(narrow.runs.size(), [&](std::size_t run) { sum_pulls(batch, run); });
    threads_.for_each(stride_ / kTileFrames, [&](std::size_t tile) {
      place_bones(batch, tables.order, sweeps, tile * kTileFrames);
    });
    fast::unpack_poses(poses_.all, stride_, tables, poses);
  }

  void fit_weights(std::span<const Affine> poses, double smoothing, std::span<WeightTask> tasks) override {
    pack(poses, {});
    threads_.for_ranges(tasks.size(), kRunVertices, [&](std::size_t first, std::size_t end) {
      share_weights(tasks.subspan(first, end - first), &points_.all[3 * stride_ * first], poses_.all.data(),
                    frames_, stride_, static_cast<float>(smoothing));
    });
  }

 private:
  void make_room(std::size_t vertices, std::size_t frames) {
    frames_ = frames;
    stride_ = (frames + kTileFrames - 1) / kTileFrames * kTileFrames;
    points_.resize(3 * stride_ * vertices);
  }

  void pack(std::span<const Affine> poses, std::span<const PoseTables::Bone> bones) {
    poses_.resize(poses.size() / frames_ * fast::kPoseRows * stride_);
    fast::pack_poses(poses, frames_, bones, stride_, poses_.all);
  }

  Threads threads_;
  std::size_t frames_ = 0;
  std::size_t stride_ = 0;
  Rows given_;
  Rows points_;
  Rows pulls_;
  Rows poses_;
};

}  // namespace

std::unique_ptr<SkinEngine> skin_engine(std::size_t threads) { return std::make_unique<Engine>(threads); }

}  // namespace pliant::kernels::cpu
