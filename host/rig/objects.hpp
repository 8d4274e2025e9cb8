#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/asset.hpp"

// Taking an asset apart by its objects, as formats and players need it.

namespace pliant::rig {

/// Whether some vertex of it has influences.
bool is_skinned(const Asset& asset, const MeshObject& object);
/// Whether some objects are hidden, and others are not. A file that hides all is read as if it hid none.
bool has_hidden(const Asset& asset);
/// Blendshapes of one name, as on a face and its teeth, are one to a user. In-betweens have none of their
/// own.
std::vector<std::string> blendshape_names(const Asset& asset);
/// The blendshapes of each object, in order.
std::vector<std::vector<Index>> shapes_by_object(const Asset& asset);

/// An object's own vertices and faces, numbered from 0, with what lies on them.
Mesh mesh_of(const Mesh& mesh, const MeshObject& object);
/// Reverses each face from its first corner on, as a mirror image needs. `corner_normals` may be empty.
void reverse_faces(Mesh& mesh, std::vector<Index>& corner_normals, const MeshObject& object);
/// Moves each object's vertices, normals and blendshapes by its map, and leaves the faces and the binds.
void move_points(Asset& asset, std::span<const Affine> maps);

/// For an asset that `has_hidden`: without those objects and their blendshapes. The joints stay.
/// `shapes` gets each blendshape's new index, or `kNoIndex`.
Asset shown_part(const Asset& asset, std::vector<Index>* shapes = nullptr);
/// Renumbers a clip's weights for that.
void renumber_shapes(Clip& clip, std::span<const Index> shapes);

/// Makes a mesh that has no objects one, on a joint of its own.
void ensure_objects(Asset& asset);
/// An asset that plays the same, in the form that files have:
/// - There are objects if there are vertices, and each has a joint of its own that is no bone.
/// - An object without a skin has its vertices in that joint's space, and so the identity for its inverse
/// bind.
/// - In an object with a skin, every vertex has influences, and only on bones.
/// - Any normals are of unit length.
/// Joints, objects and blendshapes keep their indices.
Asset regularized(Asset asset);

/// Sorts by index, adds up what has the same one, and drops zeros.
void tidy(Offsets& offsets);

}  // namespace pliant::rig
