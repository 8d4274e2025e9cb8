#include "rig/validate.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "mesh/name.hpp"

namespace pliant {
namespace {

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

bool has_finite_entries(const Affine& map) {
  return is_finite(map.linear.x) && is_finite(map.linear.y) && is_finite(map.linear.z) &&
         is_finite(map.translation);
}

void check_skeleton(const Skeleton& skeleton) {
  if (skeleton.joints.size() > kMaxJoints) fail("its joints are past the limit of {}", kMaxJoints);
  for (Index j = 0; j < skeleton.joints.size(); ++j) {
    const auto& [name, parent, rest, is_bone] = skeleton.joints[j];
    if (parent != kNoIndex && parent >= j) {
      fail("joint {} ({}) has to come after its parent, {}", j, name, parent);
    }
    if (!has_finite_entries(rest.matrix()) || !std::isfinite(rest.rotation.inner(rest.rotation))) {
      fail("the rest transform of joint {} ({}) is not finite", j, name);
    }
  }
}

void check_objects(const Asset& asset) {
  const Mesh& mesh = asset.mesh;
  Index vertex = 0;
  Index face = 0;
  for (std::size_t o = 0; o < asset.objects.size(); ++o) {
    const MeshObject& object = asset.objects[o];
    if (object.joint >= asset.skeleton.joints.size() || !has_finite_entries(object.inverse_bind)) {
      fail("object {} needs one of the {}, and a finite inverse bind", o,
           counted(asset.skeleton.joints.size(), "joint"));
    }
    if (object.first_vertex != vertex || object.first_face != face || object.end_vertex < vertex ||
        object.end_face < face || object.end_face > mesh.face_count()) {
      fail("object {} has to start where the one before it ends, and to end within the mesh", o);
    }
    vertex = object.end_vertex;
    face = object.end_face;
    for (std::size_t f = object.first_face; f < face; ++f) {
      if (std::ranges::any_of(mesh.face(f),
                              [&](Index v) { return v < object.first_vertex || v >= vertex; })) {
        fail("face {} of object {} uses a vertex of another object", f, o);
      }
    }
  }
  if (!asset.objects.empty() && (vertex != mesh.vertex_count() || face != mesh.face_count())) {
    fail("its objects have {} and {}, and its mesh has {} and {}", counted_vertices(vertex),
         counted(face, "face"), mesh.vertex_count(), mesh.face_count());
  }
}

void check_normals(const Asset& asset) {
  const std::vector<Index>& indices = asset.corner_normals;
  if (indices.size() != (asset.normals.empty() ? 0 : asset.mesh.corners.size()) ||
      std::ranges::any_of(indices, [&](Index i) { return i >= asset.normals.size(); }) ||
      !std::ranges::all_of(asset.normals, is_finite)) {
    fail("its normals need to be finite, with one for each of the {}; or leave them all out",
         counted(asset.mesh.corners.size(), "corner"));
  }
}

void check_binding(const Binding& binding, std::size_t vertices, std::size_t joints) {
  for (std::size_t b = 0; b < binding.binds.size(); ++b) {
    if (binding.binds[b].joint >= joints || !has_finite_entries(binding.binds[b].inverse_bind)) {
      fail("bind {} of its skin needs one of the {}, and a finite inverse bind", b, counted(joints, "joint"));
    }
  }
  const std::vector<std::size_t>& starts = binding.starts;
  if (starts.empty() && binding.influences.empty() && binding.dual_shares.empty()) return;
  if (starts.size() != vertices + 1 || starts[0] != 0 || starts.back() != binding.influences.size() ||
      !std::ranges::is_sorted(starts)) {
    fail("its skin's starts have to rise from 0 to the {}, with one more than the {}",
         counted(binding.influences.size(), "influence"), counted_vertices(vertices));
  }
  const auto is_share = [](double share) { return share >= 0 && share <= 1; };
  if (!binding.dual_shares.empty() &&
      (binding.dual_shares.size() != vertices || !std::ranges::all_of(binding.dual_shares, is_share))) {
    fail("its skin needs a dual share from 0 to 1 for each vertex, or none");
  }
  for (std::size_t v = 0; v < vertices; ++v) {
    double total = 0;
    for (const auto& [bind, weight] : binding.of(v)) {
      if (bind >= binding.binds.size()) fail("vertex {} has bind {} of {}", v, bind, binding.binds.size());
      total += weight;
    }
    if (!binding.of(v).empty() && !(std::abs(total - 1) < 1e-5)) {
      fail("the weights of vertex {} add up to {:g}, and not to 1", v, total);
    }
  }
}

void check_blendshapes(const Asset& asset) {
  for (Index s = 0; s < asset.blendshapes.size(); ++s) {
    const Blendshape& shape = asset.blendshapes[s];
    blaming(fmt::format("blendshape {} ({})", s, shape.name), [&] {
      if (shape.object >= std::max<std::size_t>(asset.objects.size(), 1) || asset.mesh.positions.empty()) {
        fail("there is no object {} for it", shape.object);
      }
      if (!std::isfinite(shape.weight)) fail("its weight is not finite");
      if (shape.in_between_of != kNoIndex && shape.in_between_of >= s) {
        fail("it has to come after the blendshape that it is an in-between of");
      }
      const bool is_whole = asset.objects.empty();
      rig::check(shape.points, is_whole ? 0 : asset.objects[shape.object].first_vertex,
                 is_whole ? asset.mesh.vertex_count() : asset.objects[shape.object].end_vertex);
      rig::check(shape.normals, 0, asset.normals.size());
    });
  }
}

void check_units(const Units& units) {
  if (!(units.meters >= 1e-12 && units.meters <= 1e18)) fail("a unit cannot be {} metres", units.meters);
  const auto is_axis = [](const Vec3& row) {
    return std::abs(row.x) + std::abs(row.y) + std::abs(row.z) == 1;
  };
  const Mat3& axes = units.axes;
  if (axes * transpose(axes) != Mat3{} || !is_axis(axes.x) || !is_axis(axes.y)) {
    fail("the axes of its units may only swap and negate x, y and z");
  }
}

}  // namespace

void rig::check_sizes(const Track& track, std::size_t joints, std::size_t blendshapes) {
  const bool is_weight = track.property == Track::Property::kWeight;
  if (track.property > Track::Property::kWeight || track.interpolation > Track::Interpolation::kCubic) {
    fail("a track's property or interpolation is unknown");
  }
  if (track.target >= (is_weight ? blendshapes : joints)) {
    fail("a track is for {} {} of {}", is_weight ? "blendshape" : "joint", track.target,
         is_weight ? blendshapes : joints);
  }
  const std::size_t each =
      Track::width_of(track.property) * (track.interpolation == Track::Interpolation::kCubic ? 3 : 1);
  if (track.times.empty() || track.values.size() != each * track.times.size()) {
    fail("a track needs a key, and {} for each; one has {} for {}", counted(each, "number"),
         track.values.size(), counted(track.times.size(), "key"));
  }
}

void rig::check(const Clip& clip, std::size_t joints, std::size_t blendshapes) {
  blaming("the clip " + clip.name, [&] {
    if (!(clip.duration >= 0) || !std::isfinite(clip.duration)) {
      fail("it cannot last {} seconds", clip.duration);
    }
    if (clip.fps) check_fps(*clip.fps);
    for (const Track& track : clip.tracks) {
      check_sizes(track, joints, blendshapes);
      if (!all_finite(track.times) || !std::ranges::is_sorted(track.times)) {
        fail("the keys' times must be finite, and rise");
      }
      if (!all_finite(track.values)) {
        fail("a key of {} {} is not finite",
             track.property == Track::Property::kWeight ? "blendshape" : "joint", track.target);
      }
    }
  });
}

void rig::check(const Offsets& offsets, std::size_t first, std::size_t end) {
  const std::vector<Index>& indices = offsets.indices;
  if (indices.size() != offsets.values.size() || !std::ranges::all_of(offsets.values, is_finite)) {
    fail("it needs a finite offset for each index");
  }
  if (!indices.empty() && (indices[0] < first || indices.back() >= end ||
                           std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end())) {
    fail("its indices have to rise, from {} on and below {}", first, end);
  }
}

void validate(const Asset& asset) {
  if (!asset.mesh.positions.empty() || !asset.mesh.corners.empty()) validate(asset.mesh);
  blaming(name_of(asset.mesh, "asset"), [&] {
    const std::size_t joints = asset.skeleton.joints.size();
    check_skeleton(asset.skeleton);
    check_objects(asset);
    check_normals(asset);
    check_binding(asset.binding, asset.mesh.vertex_count(), joints);
    check_blendshapes(asset);
    check_units(asset.units);
    for (const Clip& clip : asset.clips) rig::check(clip, joints, asset.blendshapes.size());
  });
}

}  // namespace pliant
