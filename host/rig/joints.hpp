#pragma once

#include <string>
#include <vector>

#include "pliant/asset.hpp"

namespace pliant::rig {

/// Appends a joint that lies at `local` within its parent, and returns its index. A transform has no shear,
/// so a map that has some gets a second joint above it, which is no bone.
Index add_joint(Skeleton& skeleton, Joint joint, const Affine& local);

/// For each joint, its children in order.
std::vector<std::vector<Index>> children_of(const Skeleton& skeleton);
/// For each joint, the nearest bone above it, or `kNoIndex`.
std::vector<Index> parent_bones(const Skeleton& skeleton);
/// For each bone, what stands for its whole armature: the parent of its topmost bone, or that bone if it has
/// no parent. Any other joint stands for itself.
std::vector<Index> armatures_of(const Skeleton& skeleton);
bool has_bones(const Skeleton& skeleton);
std::size_t bone_count(const Skeleton& skeleton);

/// Each joint in the scene, in the pose that the mesh was bound in. One that holds no vertex keeps its place
/// beside its parent.
std::vector<Affine> bind_matrices(const Asset& asset);

/// The joints' names with none empty and no two alike, for a format that knows joints by name. Bones keep
/// theirs before other joints do.
std::vector<std::string> unique_names(const Skeleton& skeleton);

}  // namespace pliant::rig
