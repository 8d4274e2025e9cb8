// A glTF file has the bound vertices, and each joint relative to them, but not where the whole stood. The
// skin's topmost joint tells that, but for the turn and travel that the stored pose gave it.

#include "io/bind_pose.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "mesh/bounds.hpp"
#include "playback/player.hpp"
#include "rig/objects.hpp"

namespace pliant::io {
namespace {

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

Bounds bounds_of(std::span<const Vec3> points) {
  Bounds bounds;
  bounds.add(points);
  return bounds;
}

bool stands_on_floor(std::span<const Vec3> points, double share) {
  const Bounds bounds = bounds_of(points);
  return std::abs(bounds.low.y) <= share * bounds.size().y;
}

class BindPoseFinder {
 public:
  BindPoseFinder(const Asset& asset, std::span<const std::optional<Affine>> bound_at)
      : asset_(asset), binds_(asset.binding.binds), bound_at_(bound_at), stored_(asset.skeleton.world()) {
    list_skins();
  }

  [[nodiscard]] BindPose find() const {
    if (skins_.empty()) return {placed({}, {})};
    const Skinned& first = skins_[0];
    const Affine top = stored_place(first.binds[0]);
    BindPose pose{placed(top, {})};
    const std::vector<Vec3> stored = playback::rest_positions(asset_, {});
    const auto is_stored = [&](std::span<const Affine> places) {
      const auto near = [size = diagonal(stored)](const Vec3& a, const Vec3& b) {
        return norm(a - b) <= 1e-4 * size;
      };
      return std::ranges::equal(positions(places), stored, near);
    };
    if (!is_invertible(top)) return pose;
    if (const std::optional<Affine> stated = stated_place(first)) {
      // A character that was scaled as a whole after it was bound keeps the size that its clips have.
      const double growth = scale_of(top.linear) / scale_of(stated->linear);
      const Affine resize{(std::abs(growth - 1) < 0.01 ? 1 : growth) * Mat3{}};
      std::vector<Affine> places = placed(resize * *stated, resize);
      const bool is_as_stored = is_stored(places);
      return {std::move(places), is_as_stored};
    }
    if (is_stored(pose.places)) return pose;

    const Affine place = upright(top, frames_around(first));
    pose = {placed(place, {}), false};
    // Some are bound on the floor, and some about their middle.
    const std::vector<Vec3> bound = positions(pose.places);
    if (stands_on_floor(bound, 0.01)) return pose;
    const Vec3 joint = inverse(binds_[first.binds[0]].inverse_bind).translation;
    Vec3 shift = top(joint) - place(joint);
    if (stands_on_floor(stored, 0.05)) shift.y = bounds_of(stored).low.y - bounds_of(bound).low.y;
    for (Affine& each : pose.places) each.translation += shift;
    return pose;
  }

 private:
  /// An object, and those of its binds that hold a vertex, topmost first.
  struct Skinned {
    std::size_t object = 0;
    std::vector<Index> binds;
  };

  /// The one that reaches highest up the tree comes first.
  void list_skins() {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    std::vector<std::size_t> depths(joints.size());
    for (std::size_t j = 0; j < joints.size(); ++j) {
      depths[j] = joints[j].parent == kNoIndex ? 0 : depths[joints[j].parent] + 1;
    }
    for (std::size_t o = 0; o < asset_.objects.size(); ++o) {
      std::map<Index, double> loads;
      for (std::size_t v = asset_.objects[o].first_vertex; v < asset_.objects[o].end_vertex; ++v) {
        for (const auto& [bind, weight] : asset_.binding.of(v)) loads[bind] += weight;
      }
      Skinned skin{o, {}};
      for (const auto& [bind, load] : loads) {
        if (is_invertible(binds_[bind].inverse_bind)) skin.binds.push_back(bind);
      }
      std::ranges::stable_sort(skin.binds, {},
                               [&](Index b) { return std::pair(depths[binds_[b].joint], -loads.at(b)); });
      if (!skin.binds.empty()) skins_.push_back(std::move(skin));
    }
    std::ranges::stable_sort(skins_, {},
                             [&](const Skinned& skin) { return depths[binds_[skin.binds[0]].joint]; });
  }

  [[nodiscard]] Affine stored_place(Index bind) const {
    return stored_[binds_[bind].joint] * binds_[bind].inverse_bind;
  }

  [[nodiscard]] std::optional<Affine> stated_place(const Skinned& skin) const {
    const std::optional<Affine> stated =
        skin.object < bound_at_.size() ? bound_at_[skin.object] : std::nullopt;
    return stated && is_invertible(*stated) ? stated : std::nullopt;
  }

  [[nodiscard]] std::vector<Affine> frames_around(const Skinned& skin) const {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    std::vector<Affine> frames{Affine{}, stored_[asset_.objects[skin.object].joint]};
    for (Index j = joints[binds_[skin.binds[0]].joint].parent; j != kNoIndex; j = joints[j].parent) {
      if (!joints[j].is_bone) frames.push_back(stored_[j]);
    }
    std::erase_if(frames, [](const Affine& frame) { return !is_invertible(frame); });
    return frames;
  }

  /// Each object's place, given the first skin's. With `resize`, a skin that states its own has that. Any
  /// other follows a joint that it shares with an earlier one or hangs from, and so does a mesh without a
  /// skin.
  [[nodiscard]] std::vector<Affine> placed(const Affine& first, const std::optional<Affine>& resize) const {
    std::map<Index, Affine> bound;
    const auto carried = [&](Index joint) {
      for (Index above = joint; above != kNoIndex && !bound.empty();
           above = asset_.skeleton.joints[above].parent) {
        const auto found = bound.find(above);
        if (found == bound.end() || !is_invertible(stored_[above])) continue;
        return found->second * inverse(stored_[above]) * stored_[joint];
      }
      return stored_[joint];
    };
    std::vector<std::optional<Affine>> places(asset_.objects.size());
    for (const Skinned& skin : skins_) {
      const auto shared =
          std::ranges::find_if(skin.binds, [&](Index b) { return bound.contains(binds_[b].joint); });
      const Binding::Bind& link = binds_[shared == skin.binds.end() ? skin.binds[0] : *shared];
      const std::optional<Affine> stated = stated_place(skin);
      const Affine place = &skin == skins_.data() ? first
                           : resize && stated     ? *resize * *stated
                                                  : carried(link.joint) * link.inverse_bind;
      places[skin.object] = place;
      for (const Index b : skin.binds) {
        bound.try_emplace(binds_[b].joint, place * inverse(binds_[b].inverse_bind));
      }
    }
    std::vector<Affine> all(places.size());
    for (std::size_t o = 0; o < all.size(); ++o) {
      const std::optional<Affine>& place = places[o];
      all[o] = place ? *place : carried(asset_.objects[o].joint) * asset_.objects[o].inverse_bind;
    }
    return all;
  }

  [[nodiscard]] std::vector<Vec3> positions(std::span<const Affine> places) const {
    std::vector<Vec3> points = asset_.mesh.positions;
    for (std::size_t o = 0; o < places.size(); ++o) {
      for (std::size_t v = asset_.objects[o].first_vertex; v < asset_.objects[o].end_vertex; ++v) {
        points[v] = places[o](points[v]);
      }
    }
    return points;
  }

  const Asset& asset_;
  const std::vector<Binding::Bind>& binds_;
  std::span<const std::optional<Affine>> bound_at_;
  std::vector<Affine> stored_;
  std::vector<Skinned> skins_;
};

/// Whether points that are put there can be had back, to a float's digits.
bool can_be_undone(const Affine& place, std::span<const Vec3> points) {
  if (points.empty() || !is_invertible(place)) return false;
  const Bounds bounds = bounds_of(points);
  const auto comes_back = [&](const Vec3& p) {
    return norm(inverse(place)(place(p)) - p) <= 1e-8 * std::max(bounds.diagonal(), norm(p));
  };
  return comes_back(bounds.low) && comes_back(bounds.high);
}

}  // namespace

BindPose find_bind_pose(const Asset& asset, std::span<const std::optional<Affine>> bound_at) {
  return BindPoseFinder(asset, bound_at).find();
}

std::vector<Affine> move_to_bind_pose(Asset& asset, std::span<const std::optional<Affine>> bound_at) {
  std::vector<Affine> places = find_bind_pose(asset, bound_at).places;
  Binding& binding = asset.binding;
  const std::vector<Binding::Bind> old = std::exchange(binding.binds, {});
  // For each old bind, the last one that was made of it, and the object that this was for.
  std::vector<std::pair<Index, std::size_t>> made(old.size(), {kNoIndex, 0});
  for (std::size_t o = 0; o < places.size(); ++o) {
    MeshObject& object = asset.objects[o];
    const std::span points =
        std::span(asset.mesh.positions).subspan(object.first_vertex, object.end_vertex - object.first_vertex);
    if (!can_be_undone(places[o], points)) places[o] = {};
    const Affine back = inverse(places[o]);
    object.inverse_bind = object.inverse_bind * back;
    if (binding.starts.empty()) continue;
    for (std::size_t i = binding.starts[object.first_vertex]; i < binding.starts[object.end_vertex]; ++i) {
      Index& bind = binding.influences[i].bind;
      auto& [number, owner] = made[bind];
      if (number == kNoIndex || (owner != o && places[owner] != places[o])) {
        number = static_cast<Index>(binding.binds.size());
        binding.binds.push_back({old[bind].joint, old[bind].inverse_bind * back});
      }
      owner = o;
      bind = number;
    }
  }
  rig::move_points(asset, places);
  return places;
}

}  // namespace pliant::io
