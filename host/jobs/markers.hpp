#pragma once

#include <string>

#include "pliant/correspondence.hpp"

namespace pliant::jobs {

/// The markers that a job's options give: a file of pairs, a file of points for each mesh, or none.
inline PointMarkers given_markers(const std::string& pairs, const std::string& source_points,
                                  const std::string& target_points, const Mesh& source, const Mesh& target) {
  if (!pairs.empty()) return {read_markers(pairs, source, target)};
  return source_points.empty() ? PointMarkers()
                               : read_point_markers(source_points, target_points, source, target);
}

}  // namespace pliant::jobs
