#pragma once

#include <cstddef>
#include <string>

#include "core/fail.hpp"

namespace pliant {

/// Refuses a point cloud, for a job that needs a surface.
inline void require_faces(const std::string& name, std::size_t face_count) {
  if (face_count > 0) return;
  fail("{}: there are no faces, and this job needs a surface; is the file cut short?", name);
}

}  // namespace pliant
