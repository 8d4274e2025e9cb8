#pragma once

#include "pliant/mesh.hpp"

namespace pliant::io {

/// A corner's UV, or (0, 0) if it has none or is `kNoIndex`.
inline Uv uv_of(const Mesh& mesh, Index corner) {
  const bool none = corner == kNoIndex || mesh.corner_uvs.empty() || mesh.corner_uvs[corner] == kNoIndex;
  return none ? Uv{} : mesh.uvs[mesh.corner_uvs[corner]];
}

}  // namespace pliant::io
