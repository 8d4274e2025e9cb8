#include "shared/skin_tables.hpp"

#include <algorithm>

namespace pliant::kernels::fast {

SkinTables::SkinTables(const PoseTables& tables) {
  terms.reserve(tables.terms.size());
  for (const auto& [vertex, share, arm] : tables.terms) {
    terms.push_back({vertex, static_cast<float>(share), narrowed(arm)});
  }
  for (const auto& [bone, share, own, other, spread] : tables.links) {
    links.push_back({bone,
                     static_cast<float>(share),
                     narrowed(own),
                     narrowed(other),
                     {narrowed(spread.x), narrowed(spread.y), narrowed(spread.z)}});
  }
  for (const PoseTables::Bone& bone : tables.bones) {
    const auto first_run = static_cast<Index>(runs.size());
    // A bone with no terms has one empty run.
    for (Index t = bone.first_term; t < std::max(bone.end_term, bone.first_term + 1); t += kRunTerms) {
      runs.push_back({t, std::min(t + kRunTerms, bone.end_term)});
    }
    bones.push_back({static_cast<float>(bone.damping), first_run, static_cast<Index>(runs.size()),
                     bone.first_link, bone.end_link});
  }
}

void join_misses(std::span<const float> results, std::size_t stride, std::span<SkinMiss> misses) {
  std::ranges::fill(misses, SkinMiss{});
  for (std::size_t row = 0; row < results.size(); row += 2 * stride) {
    for (std::size_t f = 0; f < misses.size(); ++f) {
      misses[f] = {misses[f].sum + results[row + f],
                   std::max<double>(misses[f].largest, results[row + stride + f])};
    }
  }
}

void pack_points(std::span<const Vec3> points, std::size_t frames, std::size_t first, std::size_t end,
                 std::size_t stride, float* rows) {
  const std::size_t vertices = points.size() / frames;
  for (std::size_t f = 0; f < stride; ++f) {
    for (std::size_t v = first; v < end; ++v) {
      const Float3 p = f < frames ? narrowed(points[f * vertices + v]) : Float3{};
      for (std::size_t a = 0; a < 3; ++a) rows[(3 * v + a) * stride + f] = p[a];
    }
  }
}

void pack_poses(std::span<const Affine> poses, std::size_t frames, std::span<const PoseTables::Bone> bones,
                std::size_t stride, std::span<float> rows) {
  std::ranges::fill(rows, 0.0F);
  const std::size_t count = poses.size() / frames;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    const std::size_t b = i % count;
    const Affine& pose = poses[i];
    std::size_t at = b * kPoseRows * stride + i / count;
    for (const Vec3& row :
         {pose.linear.x, pose.linear.y, pose.linear.z, pose(bones.empty() ? Vec3{} : bones[b].centre)}) {
      for (int a = 0; a < 3; ++a, at += stride) rows[at] = static_cast<float>(row[a]);
    }
  }
}

void unpack_poses(std::span<const float> rows, std::size_t stride, const PoseTables& tables,
                  std::span<Affine> poses) {
  const std::size_t count = tables.bones.size();
  for (std::size_t i = 0; i < poses.size(); ++i) {
    const auto row = [&](std::size_t r) {
      const std::size_t at = (i % count * kPoseRows + 3 * r) * stride + i / count;
      return Vec3{rows[at], rows[at + stride], rows[at + 2 * stride]};
    };
    const Mat3 turn{row(0), row(1), row(2)};
    poses[i] = {turn, row(3) - turn * tables.bones[i % count].centre};
  }
}

}  // namespace pliant::kernels::fast
