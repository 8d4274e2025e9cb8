#include "skin/bound_mesh.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "cpu/skinning.hpp"
#include "playback/player.hpp"

namespace pliant::skinning {
namespace {

/// Before the bones of `asset_of`.
constexpr Index kNodes = 2;

std::vector<Index> bones_of(const Skin& skin) {
  std::vector<Index> bones(skin.joints.size());
  std::iota(bones.begin(), bones.end(), kNodes);
  return bones;
}

}  // namespace

Asset asset_of(const Skin& skin) {
  const auto& [rest, joints, influences] = skin;
  if (rest.empty() || joints.empty() || joints.size() > kMaxBones || influences.size() != rest.size()) {
    fail("a skin needs vertices, influences for each, and 1 to {} joints", kMaxBones);
  }
  Asset asset{.mesh = {.positions = rest},
              .objects = {{.joint = 1, .end_vertex = static_cast<Index>(rest.size())}},
              .skeleton = {{{.is_bone = false}, {"mesh", 0, {}, false}}},
              .binding = {.starts = {0}}};
  for (Index j = 0; j < joints.size(); ++j) {
    const auto& [parent, position] = joints[j];
    if ((parent != kNoIndex && parent >= j) || !is_finite(position)) {
      fail("joint {} of the skin comes before its parent, or has no finite position", j);
    }
    const bool is_root = parent == kNoIndex;
    asset.skeleton.joints.push_back({j == 0 ? "root" : fmt::format("bone_{}", j),
                                     is_root ? 0 : kNodes + parent,
                                     {is_root ? position : position - joints[parent].position}});
    asset.binding.binds.push_back({kNodes + j, {.translation = -position}});
  }
  for (std::size_t v = 0; v < rest.size(); ++v) {
    const auto& [bones, weights] = influences[v];
    double total = 0;
    for (std::size_t k = 0; k < bones.size(); ++k) {
      if (weights[k] == 0) continue;
      if (bones[k] >= joints.size()) {
        fail("vertex {} of the skin has bone {} of {}", v, bones[k], joints.size());
      }
      asset.binding.influences.push_back({bones[k], weights[k]});
      total += weights[k];
    }
    if (!(std::abs(total - 1) < 1e-5) || !is_finite(rest[v])) {
      fail("vertex {} of the skin is not finite, or its weights do not add up to 1", v);
    }
    asset.binding.starts.push_back(asset.binding.influences.size());
  }
  return asset;
}

BoundMesh::BoundMesh(const Skin& skin) : BoundMesh(asset_of(skin), bones_of(skin)) {}

BoundMesh::BoundMesh(const Asset& asset, std::span<const Index> bones) {
  const std::vector<Joint>& all = asset.skeleton.joints;
  const std::vector<Affine> world = asset.skeleton.world();
  std::vector<Index> nearest(all.size());
  for (std::size_t j = 0; j < all.size(); ++j) {
    nearest[j] = all[j].parent == kNoIndex ? kNoIndex : nearest[all[j].parent];
    if (joints.size() == bones.size() || bones[joints.size()] != j) continue;
    joints.push_back({std::exchange(nearest[j], static_cast<Index>(joints.size())), world[j].translation});
  }
  playback::Rig rig(asset);
  for (const auto& [joint, inverse_bind] : rig.tables.binds) {
    binds_.push_back({nearest[joint], world[joint] * inverse_bind});
  }
  kernels::SkinTables& skin = rig.tables.skin;
  for (const Blendshape& shape : asset.blendshapes) {
    for (std::size_t i = 0; shape.weight != 0 && i < shape.points.indices.size(); ++i) {
      skin.points[shape.points.indices[i]] += shape.weight * shape.points.values[i];
    }
  }
  for (std::size_t v = 0; v < skin.points.size(); ++v) {
    std::ranges::stable_sort(
        std::span(skin.influences).subspan(skin.starts[v], skin.starts[v + 1] - skin.starts[v]),
        std::greater(), &Binding::Influence::weight);
  }
  skin_ = kernels::fast::Skin<double>(skin);
  skin_starts_ = std::move(skin.starts);
  settle();
}

void BoundMesh::settle() {
  rest = posed(std::vector<Affine>(joints.size()));
  for (std::size_t v = 0; v < rest.size(); ++v) {
    const Vec3 point{skin_.points[v][0], skin_.points[v][1], skin_.points[v][2]};
    for (std::size_t i = skin_starts_[v]; i < skin_starts_[v + 1]; ++i) {
      const auto& [weight, bind] = skin_.influences[i];
      if (binds_[bind].bone != kNoIndex) {
        influences_.push_back({binds_[bind].bone, bind, weight, binds_[bind].place(point)});
      }
    }
    starts_.push_back(influences_.size());
  }
}

BoundMesh BoundMesh::part(std::span<const std::size_t> vertices) const {
  BoundMesh some;
  some.joints = joints;
  some.binds_ = binds_;
  for (const std::size_t v : vertices) {
    some.skin_.points.push_back(skin_.points[v]);
    std::copy(&skin_.influences[skin_starts_[v]], skin_.influences.data() + skin_starts_[v + 1],
              std::back_inserter(some.skin_.influences));
    some.skin_starts_.push_back(some.skin_.influences.size());
  }
  some.settle();
  return some;
}

std::vector<Vec3> BoundMesh::posed(std::span<const Affine> poses) const {
  std::vector<kernels::fast::Columns<double>> matrices(binds_.size());
  std::ranges::transform(binds_, matrices.begin(), [&](const Bind& bind) {
    return kernels::fast::columns_of<double>(
        bind.bone == kNoIndex ? bind.place : poses[bind.bone] * bind.place, {}, {});
  });
  std::vector<Vec3> points(skin_.points.size());
  kernels::cpu::apply_skin(kernels::cpu::SkinJob<double>{skin_.points,
                                                         skin_starts_.data(),
                                                         skin_.influences.data(),
                                                         matrices.data(),
                                                         {},
                                                         reinterpret_cast<double*>(points.data())});
  return points;
}

Mat3 BoundMesh::to_stored(std::size_t v) const {
  const Mat3& own = binds_[skin_.influences[skin_starts_[v]].bind].place.linear;
  return is_invertible({own}) ? inverse(own) : 0 * Mat3{};
}

Mat3 BoundMesh::carrier(std::size_t v, std::span<const Affine> poses) const {
  Mat3 sum = 0 * Mat3{};
  for (std::size_t i = skin_starts_[v]; i < skin_starts_[v + 1]; ++i) {
    const auto& [bone, place] = binds_[skin_.influences[i].bind];
    sum = sum +
          skin_.influences[i].weight * (bone == kNoIndex ? place.linear : poses[bone].linear * place.linear);
  }
  return sum * to_stored(v);
}

}  // namespace pliant::skinning
