#pragma once

#include <Eigen/Geometry>
#include <span>
#include <vector>

#include "contact_method.hpp"
#include "contact_tables.hpp"
#include "points.hpp"

namespace pliant::kernels::reference {

/// One frame's points, a column each.
struct ContactPoints {
  Eigen::Matrix3Xd source;
  Eigen::Matrix3Xd target;
};

struct ContactResult {
  /// One for each hinge.
  std::vector<Eigen::Isometry3d> moves;
  Unresolved unresolved;
};

std::vector<ContactResult> solve_contact(const ContactTables& tables, std::span<const ContactPoints> frames,
                                         const ContactCues& cues);

Unresolved correct_surface(const SurfaceContact& surface, std::span<const Vec3> pose, std::span<Vec3> frame);

}  // namespace pliant::kernels::reference
