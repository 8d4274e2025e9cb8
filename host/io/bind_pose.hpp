#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pliant/asset.hpp"

// A skin's bind pose, placed in the scene. `bound_at` is as an `AssetFile` has it.

namespace pliant::io {

struct BindPose {
  /// For each object, what takes its vertices there.
  std::vector<Affine> places;
  /// Whether the joints are stored in that pose.
  bool is_as_stored = true;
};

BindPose find_bind_pose(const Asset& asset, std::span<const std::optional<Affine>> bound_at);

/// Puts a file's mesh into that pose, with binds by which it plays as before. An object that is scaled to
/// nothing at rest stays as it is. Returns the maps that moved the objects.
std::vector<Affine> move_to_bind_pose(Asset& asset, std::span<const std::optional<Affine>> bound_at);

}  // namespace pliant::io
