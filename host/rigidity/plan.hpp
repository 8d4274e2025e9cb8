#pragma once

#include <memory>
#include <string>
#include <vector>

#include "linear/system.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/io.hpp"
#include "pliant/rigidity.hpp"
#include "rigidity/motion_quality.hpp"
#include "rigidity/painting.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// Everything about a transfer that does not depend on the poses.
struct Plan {
  std::string source_name;
  std::string target_name;
  kernels::SourceTables source;
  kernels::TargetTables target;
  SystemSolver solver;

  /// Without the painted weights, which are in the tables.
  RigidityOptions options;

  /// For each handle row of the tables, which of the options' handles drives it.
  std::vector<Index> handle_sources;
  /// Pairs of handles that a seam joins, and that therefore have to move alike.
  std::vector<std::pair<Index, Index>> joined_handles;
  Notes notes;
  MapQuality map_quality;
  MotionGauge gauge;
  /// Whether the rules for faces apply. With handles they do so without settling.
  bool face = false;
  /// Whether the frames depend on the source's poses.
  bool is_driven = false;
  WeightRange weights;
  Painting painting;

  /// Moves each of the first rows of u to its place, in all that has been compiled but the system.
  void renumber(std::span<const Index> place);
};

std::shared_ptr<const Plan> make_plan(const Mesh& source, const Mesh& target, const Correspondence& map,
                                      const RigidityOptions& options, SourceRole role);

}  // namespace pliant::rigidity
