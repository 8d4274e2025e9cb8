"""Builds the armature and the vertex groups of a new rig."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .editing import edit_bones, make_single_user
from .result import Joints
from .selection import armature_of, lineage
from .snapshot import Snapshot, resting_matrix
from .transforms import Y_UP, Array, compose, decompose, inverse


def bone_lengths(joints: Joints) -> list[float]:
    """A bone reaches the child that lies most nearly along it. A leaf is half as long as its parent."""
    heads = joints.rest[:, :3, 3]
    size = float(np.ptp(heads, axis=0).max())
    lengths: list[float] = []
    for joint, parent in enumerate(joints.parents):
        spans = heads[np.equal(joints.parents, joint)] - heads[joint]
        spans = spans[np.linalg.norm(spans, axis=1) > 1e-3 * size]
        if len(spans):
            distances = np.linalg.norm(spans, axis=1)
            lengths.append(float(distances[(spans @ joints.rest[joint, :3, 1] / distances).argmax()]))
        else:
            lengths.append(max(lengths[parent] / 2, size / 200) if parent >= 0 else size / 10)
    return lengths


def set_parent(item: Any, parent: Any, parent_matrix: Array, matrix: Array) -> None:
    """Puts an object at `matrix` in the world. Its own transform stays, and so do any keys on that."""
    item.parent, item.parent_type = parent, "OBJECT"
    correction = inverse(parent_matrix) @ matrix @ inverse(np.array(item.matrix_basis))
    item.matrix_parent_inverse = Matrix(correction.tolist())


def add_armature(context: Any, target: Snapshot, anchor: Any, joints: Joints) -> tuple[Any, list[str]]:
    """An armature with z up and a scale of 1, where the target stands. Also returns its bones' names."""
    name = f"{anchor.name} Rig"
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    in_scene = {context.scene.collection, *context.scene.collection.children_recursive}
    homes = [each for each in anchor.users_collection if each in in_scene and each.is_editable]
    (homes[0] if homes and anchor.visible_get() else context.scene.collection).objects.link(armature)
    armature.show_in_front = True
    moved = np.array(anchor.matrix_world) @ inverse(target.placement)
    armature.matrix_basis = Matrix((moved @ inverse(target.from_world) @ Y_UP).tolist())
    context.view_layer.update()

    heads, rotations, _ = decompose(Y_UP.T @ joints.rest)
    matrices = compose(heads, rotations, np.ones_like(heads))
    with edit_bones(context, armature) as bones:
        added = [bones.new(each) for each in joints.names]
        for bone, parent, matrix, length in zip(
            added, joints.parents, matrices, bone_lengths(joints), strict=True
        ):
            bone.tail = (0, length, 0)
            bone.matrix = Matrix(matrix.tolist())
            bone.parent = added[parent] if parent >= 0 else None
        names = [bone.name for bone in added]
    return armature, names


def paint(mesh: Any, bones: list[str], weights: Array) -> None:
    # Even an empty group is needed, for a Mirror modifier to move weights into.
    is_mirrored = any(modifier.type == "MIRROR" for modifier in mesh.modifiers)
    for name, column in zip(bones, weights.T, strict=True):
        if group := mesh.vertex_groups.get(name):
            group.remove(range(len(column)))
        elif column.any() or is_mirrored:
            group = mesh.vertex_groups.new(name=name)
        for vertex in np.flatnonzero(column).tolist():
            group.add([vertex], float(column[vertex]), "REPLACE")


def add_modifier(mesh: Any, armature: Any) -> None:
    """It goes after any Mirror modifier, and otherwise first, so that it moves the cage."""
    modifier = next((each for each in mesh.modifiers if each.type == "ARMATURE"), None)
    if not modifier:
        place = max((n + 1 for n, each in enumerate(mesh.modifiers) if each.type == "MIRROR"), default=0)
        modifier = mesh.modifiers.new("Armature", "ARMATURE")
        mesh.modifiers.move(len(mesh.modifiers) - 1, place)
    modifier.object, modifier.use_vertex_groups = armature, True


def add_rig(context: Any, target: Snapshot, joints: Joints, skins: list[Array], warnings: list[str]) -> Any:
    """Returns the new armature, which takes the meshes' place under their parent."""
    anchor, meshes = target.find(context.scene)
    old = armature_of(anchor)
    tops = [mesh for mesh in meshes if old or not set(lineage(mesh.parent)) & set(meshes)]
    places = [resting_matrix(mesh) for mesh in tops]
    parent = next(each.parent for each in lineage(anchor) if not set(lineage(each.parent)) & set(meshes))
    armature, bones = add_armature(context, target, anchor, joints)
    world = np.array(armature.matrix_basis)
    if parent:
        set_parent(armature, parent, np.array(parent.matrix_world), world)
    for mesh, place in zip(tops, places, strict=True):
        set_parent(mesh, armature, world, place)
    for mesh, part, weights in zip(meshes, target.parts, skins, strict=True):
        make_single_user(mesh, warnings)
        paint(mesh, bones, weights)
        add_modifier(mesh, armature)
        sided = [name for name in bones if "Left" in name and bpy.utils.flip_name(name) == name]
        if len(part.images) > 1 and sided:
            warnings.append(
                f"The Mirror modifier of {mesh.name} cannot mirror names like {sided[0]}; apply it first"
            )
    if old:
        warnings.append(
            f"The meshes of {old.name} now follow {armature.name}, so its actions do not move them"
        )
    context.view_layer.update()
    return armature
