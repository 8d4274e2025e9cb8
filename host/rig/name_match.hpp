#pragma once

#include <string>
#include <vector>

#include "pliant/asset.hpp"

namespace pliant::rig {

/// Which joints and blendshapes of a motion have the names of a character's. Exporters put prefixes before
/// names, and change their case and punctuation.
struct NameMatch {
  NameMatch(const Asset& character, const Asset& motion);

  /// For each of the character's joints that is a bone, the motion's joint, or `kNoIndex`.
  std::vector<Index> bones;
  /// For each of the motion's nodes that is no bone, the character's that takes its keys as they are.
  std::vector<Index> nodes;
  /// For each of the motion's blendshapes, the character's.
  std::vector<std::vector<Index>> shapes;
  /// Whether enough agree for the two to be files of one rig.
  bool is_one_rig = false;
  /// Whether the character's file has further characters with the same names, which get no partners.
  bool has_twins = false;
};

/// What is left of a name after any exporter: no namespace, case or punctuation.
std::string bare_name(std::string_view name);
/// The same for a blendshape, with its side spelled out, and without the name of a deformer before a dot.
std::string shape_key(std::string_view name);
/// For each of the motion's blendshapes, those of the character's that have its name.
std::vector<std::vector<Index>> match_shapes(const Asset& character, const Asset& motion);
std::vector<std::string> bone_names(const Skeleton& skeleton);

}  // namespace pliant::rig
