#include "jobs/digest.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "retarget/figure.hpp"

namespace pliant::jobs {

struct Digest::State : XXH3_state_t {};

Digest::Digest(std::string_view kind) : state_(std::make_shared<State>()) {
  XXH3_128bits_reset(state_.get());
  (*this)(std::string(source_digest()), std::string(kind));
}

std::string Digest::text() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void Digest::add_bytes(std::span<const std::byte> bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

void Digest::add(const std::string& text) {
  add(text.size());
  add_bytes(std::as_bytes(std::span(text)));
}

void Digest::add(const Mesh& mesh) {
  // Notes give its name. A take that has only a skeleton is like any other of that skeleton.
  (*this)(mesh.positions.empty() ? "" : mesh.name, mesh.positions, mesh.face_offsets, mesh.corners,
          mesh.parts.size());
  for (const auto& [first_face, object, group, material] : mesh.parts) {
    (*this)(first_face, object, group, material);
  }
}

void Digest::add(const Asset& asset) {
  const auto& [binds, starts, influences, dual_shares] = asset.binding;
  (*this)(asset.mesh, asset.units.meters, asset.units.axes, starts, dual_shares, asset.objects.size(),
          asset.skeleton.joints.size(), binds.size(), asset.blendshapes.size());
  for (const auto& [joint, inverse_bind, first_vertex, end_vertex, first_face, end_face, is_hidden] :
       asset.objects) {
    (*this)(joint, inverse_bind, first_vertex, end_vertex, first_face, end_face, is_hidden);
  }
  for (const auto& [name, parent, rest, is_bone] : asset.skeleton.joints) {
    (*this)(name, parent, rest, is_bone);
  }
  for (const auto& [joint, inverse_bind] : binds) (*this)(joint, inverse_bind);
  std::vector<double> numbers;
  numbers.reserve(2 * influences.size());
  for (const auto& [bind, weight] : influences) numbers.insert(numbers.end(), {1.0 * bind, weight});
  add(numbers);
  for (const Blendshape& shape : asset.blendshapes) (*this)(shape.name, shape.weight);
}

void Digest::add(const Clip& clip) {
  (*this)(clip.name, clip.duration, clip.fps.value_or(0), clip.tracks.size());
  for (const auto& [target, property, interpolation, times, values] : clip.tracks) {
    (*this)(target, property, interpolation, times, values);
  }
}

void Digest::add(const retargeting::Figure& figure) {
  (*this)(figure.body.order, figure.body.parents, figure.body.pose, figure.body.root, figure.spine,
          figure.tail, figure.scene, figure.hips, figure.origin, figure.height);
}

void Digest::add(const CorrespondOptions& options) {
  const auto& [max_distance, alignment, source_parts, source_mask, find_markers, target_parts] = options;
  (*this)(max_distance, alignment, source_parts, source_mask, find_markers, target_parts);
}

void Digest::add(const RigOptions& options) {
  const auto& [parts, rigid_parts, soft_parts, corrections] = options;
  (*this)(parts, rigid_parts, soft_parts, corrections.hard, corrections.soft, corrections.joints.size());
  for (const auto& [joint, place] : corrections.joints) (*this)(joint, place);
}

void Digest::add(const RetargetOptions& options) {
  const auto& [joint_map, keep_joints, source_parts, target_parts, match_pose, ground, contact] = options;
  (*this)(keep_joints, source_parts, target_parts, match_pose, ground, contact, joint_map.size());
  for (const auto& [target, source, towards, share] : joint_map) (*this)(target, source, towards, share);
}

}  // namespace pliant::jobs
