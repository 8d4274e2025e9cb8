#pragma once

#include <memory>
#include <span>
#include <vector>

#include "retarget.hpp"
#include "retarget/plan.hpp"

namespace pliant::retargeting {

/// A track that the kernel computes.
struct Keyed {
  std::size_t target = 0;
  Index joint = 0;
  Track::Property property{};
  Index channel = 0;
  /// Whether it is left out where it only repeats the joint's rest.
  bool is_optional = false;
  /// The length in the track's numbers that is as large as the whole target; for a rotation, 1.
  double size = 1;
};

/// The kernel's tables for several plans of one source, or for one that has contact.
struct Tables {
  explicit Tables(std::span<const std::shared_ptr<const Plan>> plans);

  /// The clips have been checked.
  [[nodiscard]] kernels::MotionTables motion_of(std::span<const Clip> clips) const;

  kernels::RetargetTables kernel;
  /// For each of the source's joints, its place in the tables, or `kNoIndex` if it drives nothing.
  std::vector<Index> numbers;
  std::vector<Keyed> keyed;
};

}  // namespace pliant::retargeting
