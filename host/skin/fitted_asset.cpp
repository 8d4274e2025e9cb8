#include "skin/fitted_asset.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"

namespace pliant::skinning {
namespace {

Offsets sparse(std::span<const Vec3> values, Index first = 0) {
  Offsets offsets;
  for (Index i = 0; i < values.size(); ++i) {
    if (values[i] == Vec3{}) continue;
    offsets.indices.push_back(first + i);
    offsets.values.push_back(values[i]);
  }
  return offsets;
}

}  // namespace

Asset asset_of(Mesh mesh, const Skin* skin) {
  Asset asset =
      skin != nullptr ? asset_of(*skin) : Asset{.skeleton = {{{.is_bone = false}, {"mesh", 0, {}, false}}}};
  asset.objects = {{.joint = 1,
                    .end_vertex = static_cast<Index>(mesh.vertex_count()),
                    .end_face = static_cast<Index>(mesh.face_count())}};
  asset.mesh = std::move(mesh);
  return asset;
}

MotionWriter::MotionWriter(Asset& asset, const Armature& armature, const Motion& motion,
                           const Normals* normals)
    : armature_(armature), motion_(motion), traveller_(asset.objects[0].joint) {
  const Shapes& shapes = motion.shapes;
  const std::size_t normal_count = motion.normal_offsets.empty() ? 0 : normals->count();
  if (normal_count > 0) {
    asset.normals = normals->compute(asset.mesh.positions);
    asset.corner_normals = normals->of_corner();
  }
  const bool hides = rig::has_hidden(asset);
  const std::vector<std::vector<Index>> earlier = rig::shapes_by_object(asset);
  // Among the vertices that are shown.
  std::size_t first = 0;
  for (Index o = 0; o < asset.objects.size() && shapes.count > 0; ++o) {
    const MeshObject& object = asset.objects[o];
    if (hides && object.is_hidden) continue;
    std::vector<Vec3> points(object.end_vertex - object.first_vertex);
    Blendshapes added;
    for (std::size_t k = 0; k < shapes.count; ++k) {
      for (std::size_t v = 0; v < points.size(); ++v) {
        const std::span<const float> offset = shapes.offsets_of(k).subspan(3 * (first + v));
        points[v] = armature.mesh().to_stored(first + v) * Vec3{offset[0], offset[1], offset[2]};
      }
      const bool corrects = armature.joints() == Joints::kHinged;
      added.push_back({corrects ? fmt::format("corrective_{}", earlier[o].size() + k) : "", o, 0,
                       sparse(points, object.first_vertex),
                       sparse(std::span(motion.normal_offsets).subspan(k * normal_count, normal_count))});
    }
    first += points.size();
    if (std::ranges::all_of(added, [](const Blendshape& shape) { return shape.points.indices.empty(); })) {
      continue;
    }
    for (std::size_t k = 0; k < shapes.count; ++k) {
      shapes_.emplace_back(static_cast<Index>(asset.blendshapes.size()), k);
      asset.blendshapes.push_back(std::move(added[k]));
    }
  }
}

Clip MotionWriter::clip(const NamedClip& named, std::size_t first, double fps) const {
  const std::vector<double> times = rig::frame_times(named.frames, fps);
  Clip clip{named.name, times.back(), fps};
  // Every frame gets a key, so that all the tracks have one list of times in a file.
  const auto add_track = [&](Index target, Track::Property property, const auto& value_in) {
    Track& track = clip.tracks.emplace_back(Track{target, property, Track::Interpolation::kLinear, times});
    for (std::size_t f = first; f < first + named.frames; ++f) {
      std::copy_n(value_in(f).begin(), Track::width_of(property), std::back_inserter(track.values));
    }
  };
  using enum Track::Property;
  for (std::size_t b = 0; b < armature_.size(); ++b) {
    for (const Track::Property property : {kTranslation, kRotation}) {
      if (property == kTranslation && !armature_.slides(b)) continue;
      add_track(armature_.bones()[b], property, [&](std::size_t f) {
        return rig::numbers_of(motion_.keys[f * armature_.size() + b], property);
      });
    }
  }
  if (!motion_.travel.empty()) {
    add_track(traveller_, kTranslation,
              [&](std::size_t f) { return rig::numbers_of({motion_.travel[f]}, kTranslation); });
  }
  for (const auto& [target, shape] : shapes_) {
    add_track(target, kWeight, [&, k = shape](std::size_t f) {
      return std::array<double, 1>{motion_.shapes.weights[f * motion_.shapes.count + k]};
    });
  }
  return clip;
}

}  // namespace pliant::skinning
