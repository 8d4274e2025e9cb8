// A skin's bind pose, placed in the scene.
//
// A file has the bound vertices, and each joint relative to them, but not where the whole stood. The skin's
// topmost joint tells that, but for the turn and travel that the stored pose gave it.

#include <algorithm>
#include <cmath>
#include <set>

#include "io/formats.hpp"
#include "io/gltf/geometry.hpp"
#include "mesh/bounds.hpp"

namespace pliant::io {
namespace {

using gltf::Geometry;
using gltf::NodeTree;

double scale_of(const Mat3& m) { return std::cbrt(std::abs(determinant(m))); }

/// The cosine of the angle between two turns, each at any scale.
double agreement(const Mat3& a, const Mat3& b) {
  return ((dot(a.x, b.x) + dot(a.y, b.y) + dot(a.z, b.z)) / (scale_of(a) * scale_of(b)) - 1) / 2;
}

/// Takes bound vertices into the scene, as `stored` does, but upright. An exporter binds them in the scene's
/// own axes, or in those of the mesh's node or of one above the skeleton, which are the `frames`.
Affine upright(const Affine& stored, const std::vector<Affine>& frames) {
  const double scale = scale_of(stored.linear);
  const auto has_scale = [&](const Affine& frame) {
    return std::abs(scale_of(frame.linear) / scale - 1) < 0.01;
  };
  const auto rank = [&](const Affine& frame) {
    return std::pair(has_scale(frame), agreement(frame.linear, stored.linear));
  };
  const Affine best = std::ranges::max(frames, {}, rank);
  // A joint that lies along the axes is not posed, whatever the nodes say.
  const auto along_an_axis = [&](const Vec3& row) {
    return std::max({std::abs(row.x), std::abs(row.y), std::abs(row.z)}) > (1 - 1e-6) * norm(row);
  };
  if (along_an_axis(stored.linear.x) && along_an_axis(stored.linear.y) &&
      agreement(best.linear, stored.linear) < 0.5) {
    return stored;
  }
  return has_scale(best) ? best : Affine{(scale / scale_of(best.linear)) * best.linear, stored.translation};
}

class BindPose {
 public:
  explicit BindPose(const Path& path)
      : geometry_(path), tree_(geometry_.tree()), stored_(tree_.world(tree_.rest())) {}

  std::optional<std::vector<Vec3>> positions() {
    std::vector<Bound> skins = bound_skins();
    if (skins.empty()) return {};
    std::vector<Vec3> stored(geometry_.vertex_count());
    geometry_.evaluate(tree_.rest(), stored);
    const Affine top = stored_place(skins[0], skins[0].joints[0]);
    if (!is_invertible(top)) return {};
    const auto near = [size = diagonal(stored)](const Vec3& a, const Vec3& b) {
      return norm(a - b) <= 1e-4 * size;
    };
    if (std::ranges::equal(placed(skins, top), stored, near)) return {};

    const Affine place = upright(top, frames_around(skins[0]));
    std::vector<Vec3> bound = placed(skins, place);
    // Some are bound on the floor, and some about their middle.
    if (stands_on_floor(bound, 0.01)) return bound;
    const Vec3 joint = inverse(skins[0].skin->inverse_binds[skins[0].joints[0]]).translation;
    Vec3 shift = top(joint) - place(joint);
    if (stands_on_floor(stored, 0.05)) shift.y = bounds_of(stored).low.y - bounds_of(bound).low.y;
    for (Vec3& p : bound) p += shift;
    return bound;
  }

 private:
  /// A node's skin, and those of its joints that hold a vertex, topmost first.
  struct Bound {
    std::size_t node = 0;
    const gltf::StoredSkin* skin = nullptr;
    std::vector<std::size_t> joints;
  };

  static Bounds bounds_of(std::span<const Vec3> points) {
    Bounds bounds;
    bounds.add(points);
    return bounds;
  }

  static bool stands_on_floor(std::span<const Vec3> points, double share) {
    const Bounds bounds = bounds_of(points);
    return std::abs(bounds.low.y) <= share * bounds.size().y;
  }

  [[nodiscard]] Affine stored_place(const Bound& bound, std::size_t joint) const {
    return stored_[bound.skin->joints[joint]] * bound.skin->inverse_binds[joint];
  }

  /// The one that reaches highest up the tree comes first.
  [[nodiscard]] std::vector<Bound> bound_skins() const {
    std::vector<std::size_t> depths(stored_.size());
    for (const std::size_t n : tree_.order()) {
      if (const std::optional<std::size_t> parent = tree_.parent(n)) depths[n] = depths[*parent] + 1;
    }
    std::map<std::size_t, std::map<std::size_t, double>> held;
    std::map<std::size_t, const gltf::StoredSkin*> skin_of;
    for (const Geometry::Copy& copy : geometry_.copies()) {
      if (copy.skin == nullptr) continue;
      skin_of[copy.node] = copy.skin;
      const gltf::Layout::Block& block = *copy.block;
      for (std::size_t set = 0; set < block.joints.size(); ++set) {
        for (std::size_t i = 0; i < 4 * block.count; ++i) {
          const double weight = block.weights[set][i];
          if (weight > 0) held[copy.node][static_cast<std::size_t>(block.joints[set][i])] += weight;
        }
      }
    }
    std::vector<Bound> skins;
    for (const auto& [node, weights] : held) {
      Bound bound{node, skin_of[node], {}};
      for (const auto& [joint, weight] : weights) {
        if (is_invertible(bound.skin->inverse_binds[joint])) bound.joints.push_back(joint);
      }
      std::ranges::stable_sort(bound.joints, {}, [&, &sums = weights](std::size_t j) {
        return std::pair(depths[bound.skin->joints[j]], -sums.at(j));
      });
      if (!bound.joints.empty()) skins.push_back(std::move(bound));
    }
    std::ranges::stable_sort(skins, {}, [&](const Bound& b) { return depths[b.skin->joints[b.joints[0]]]; });
    return skins;
  }

  [[nodiscard]] std::vector<Affine> frames_around(const Bound& bound) const {
    std::vector<Affine> frames{Affine{}, stored_[bound.node]};
    const std::vector<std::size_t>& joints = bound.skin->joints;
    const std::set<std::size_t> skeleton(joints.begin(), joints.end());
    for (auto node = tree_.parent(joints[bound.joints[0]]); node; node = tree_.parent(*node)) {
      if (!skeleton.contains(*node)) frames.push_back(stored_[*node]);
    }
    std::erase_if(frames, [](const Affine& frame) { return !is_invertible(frame); });
    return frames;
  }

  /// All the vertices, given the first skin's place. Any other skin follows a joint that it shares with an
  /// earlier one or hangs from, and so does a mesh without a skin.
  std::vector<Vec3> placed(const std::vector<Bound>& skins, const Affine& first) {
    std::map<std::size_t, Affine> joints;
    std::map<std::size_t, Affine> places;
    const auto carried = [&](std::size_t node) {
      for (std::optional above = node; above; above = tree_.parent(*above)) {
        const auto joint = joints.find(*above);
        if (joint == joints.end() || !is_invertible(stored_[*above])) continue;
        return joint->second * inverse(stored_[*above]) * stored_[node];
      }
      return stored_[node];
    };
    for (const Bound& bound : skins) {
      const auto& [nodes, inverse_binds] = *bound.skin;
      const auto shared = std::ranges::find_if(
          bound.joints, [&, &all = nodes](std::size_t j) { return joints.contains(all[j]); });
      const std::size_t j = shared == bound.joints.end() ? bound.joints[0] : *shared;
      const Affine place = places.empty() ? first : carried(nodes[j]) * inverse_binds[j];
      places[bound.node] = place;
      // Exporters give some joints that hold nothing the identity, which is no place.
      for (std::size_t k = 0; k < nodes.size(); ++k) {
        if (!is_invertible(inverse_binds[k]) || (inverse_binds[k] == Affine{} && k != j)) continue;
        joints.try_emplace(nodes[k], place * inverse(inverse_binds[k]));
      }
    }
    std::vector<Vec3> positions(geometry_.vertex_count());
    geometry_.place(positions, [&](const Geometry::Copy& copy) {
      const auto place = places.find(copy.node);
      return place == places.end() || copy.skin == nullptr ? carried(copy.node) * copy.instance
                                                           : place->second;
    });
    return positions;
  }

  Geometry geometry_;
  const NodeTree& tree_;
  std::vector<Affine> stored_;
};

}  // namespace

std::optional<std::vector<Vec3>> gltf_bind_pose(const Path& path) { return BindPose(path).positions(); }

}  // namespace pliant::io
