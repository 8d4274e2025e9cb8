#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/assets.hpp"

namespace pliant::io {

struct GatherOptions {
  /// The character that the inputs' clips are for; by default the first input that has a mesh.
  Path character{};
  /// As `ReadOptions::clips`; by default all.
  std::vector<std::string> clips{};
  /// A rate to sample the clips at, in place of their own keys.
  std::optional<double> fps{};
  /// Whether inputs that have the character's own mesh are wanted as frames, and so will not do.
  bool motion_only = false;
};

/// One character with the clips of all these files. None if they are not the files of one rig, and so can be
/// had only as frames.
std::optional<Asset> gather_asset(const std::vector<Path>& inputs, const GatherOptions& options);

}  // namespace pliant::io
