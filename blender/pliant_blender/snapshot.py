"""A character at rest as plain arrays, which stay valid while the user works on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .curves import keyed_shapes
from .errors import JobError
from .importers import has_lost_axes, rests_on_its_side, righting_turn
from .selection import Character, bone_holder, skinning_armature
from .transforms import (
    Y_UP,
    Array,
    affine,
    even_scale,
    inverse,
    move_points,
    nearest_axes,
    orientation,
    without_noise,
)


def read_array(items: Any, name: str, width: int, kind: Any = np.float32) -> Array:
    values = np.empty((len(items), width), kind)
    items.foreach_get(name, values.ravel())
    return values


def read_matrices(items: Any, name: str) -> Array:
    return read_array(items, name, 16).reshape(-1, 4, 4).transpose(0, 2, 1).astype(float)


def basis_points(mesh: Any) -> Array:
    key = mesh.data.shape_keys
    return read_array(key.reference_key.data if key else mesh.data.vertices, "co", 3).astype(float)


def group_weights(mesh: Any, group: Any) -> Array:
    weights = np.zeros(len(mesh.data.vertices))
    for vertex in mesh.data.vertices:
        for entry in vertex.groups:
            if entry.group == group.index:
                weights[vertex.index] = entry.weight
    return weights


def shape_offsets(mesh: Any, shape: Any) -> Array:
    """What a shape key adds at a value of 1."""
    offsets = read_array(shape.data, "co", 3).astype(float) - read_array(shape.relative_key.data, "co", 3)
    group = mesh.vertex_groups.get(shape.vertex_group)
    return np.asarray(offsets * group_weights(mesh, group)[:, None] if group else offsets)


def shapes_of(mesh: Any) -> list[Any]:
    key = mesh.data.shape_keys
    return list(key.key_blocks[1:]) if key else []


@dataclass
class Image:
    """A mesh itself, or a copy that a Mirror modifier makes of it."""

    #: From the mesh's own space to the file's.
    matrix: Array
    #: Whether the vertex groups of its left and right are exchanged.
    swaps_sides: bool = False


def images_of(mesh: Any, to_file: Array) -> list[Image]:
    images = [Image(np.eye(4))]
    for modifier in mesh.modifiers:
        if modifier.type != "MIRROR" or not modifier.show_viewport:
            continue
        plane = inverse(np.array(mesh.matrix_world)) @ np.array((modifier.mirror_object or mesh).matrix_world)
        # A mesh that is bisected has both of its halves already.
        for axis in (a for a in range(3) if modifier.use_axis[a] and not modifier.use_bisect_axis[a]):
            mirror = plane @ np.diag(np.where(np.arange(4) == axis, -1, 1)) @ inverse(plane)
            swaps = modifier.use_mirror_vertex_groups
            images += [Image(mirror @ each.matrix, each.swaps_sides != swaps) for each in images]
    return [Image(without_noise(to_file @ each.matrix), each.swaps_sides) for each in images]


class Part:
    """One mesh object, in its own space and vertex order."""

    def __init__(self, mesh: Any, to_file: Array) -> None:
        self.uid: int = mesh.session_uid
        self.name: str = mesh.name
        self.images = images_of(mesh, to_file)
        self.points = basis_points(mesh)
        self.triangles = read_array(mesh.data.loop_triangles, "vertices", 3, np.int32)
        self.triangle_materials = read_array(mesh.data.loop_triangles, "material_index", 1, np.int32)[:, 0]
        self.materials: list[str] = [slot.name for slot in mesh.material_slots]
        self.shapes: dict[str, Array] = {}
        #: For each vertex, the names of its groups with their weights.
        self.weights: list[dict[str, float]] = []
        #: The bone that it hangs from, if it is a prop.
        self.bone = ""

    def add_shapes(self, mesh: Any, names: Collection[str] | None = None) -> None:
        for shape in shapes_of(mesh):
            if names is None or shape.name in names:
                self.shapes[shape.name] = shape_offsets(mesh, shape)

    def mix_in_still_shapes(self, mesh: Any) -> None:
        """A shape key that is set and never moves is part of the character's build."""
        keyed, key = keyed_shapes(mesh), mesh.data.shape_keys
        drivers = key.animation_data.drivers if key and key.animation_data else []
        driven = {driver.data_path for driver in drivers}
        for shape in shapes_of(mesh):
            moves = shape.name in keyed or shape.path_from_id("value") in driven
            if key.use_relative and shape.value and not shape.mute and not moves:
                self.points += shape.value * shape_offsets(mesh, shape)

    def add_weights(self, mesh: Any) -> None:
        if armature := skinning_armature(mesh):
            bones = {bone.name for bone in armature.data.bones if bone.use_deform}
            names = {group.index: group.name for group in mesh.vertex_groups if group.name in bones}
            self.weights = [
                {names[each.group]: each.weight for each in vertex.groups if each.group in names}
                for vertex in mesh.data.vertices
            ]
        else:
            self.bone = bone_holder(mesh).parent_bone


class Skeleton:
    """An armature's bones, in its own space and in the order of its pose."""

    def __init__(self, armature: Any, to_file: Array, is_alone: bool = False) -> None:
        bones = [each.bone for each in armature.pose.bones]
        if not bones:
            raise JobError(f"{armature.name} has no bones")
        #: From the armature's space to the file's, for the rest pose and for all other poses.
        self.to_file = self.poses_to_file = to_file
        self.names: list[str] = [bone.name for bone in bones]
        self.parents = [self.names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
        self.rest: Array = np.array([bone.matrix_local for bone in bones])
        self.tails: Array = np.array([bone.tail_local for bone in bones])
        #: For each bone, from its joint's axes in the file to its own.
        self.axes: Array = np.tile(affine(np.eye(3) / even_scale(to_file)), (len(bones), 1, 1))
        self.is_capture = is_alone and has_lost_axes(self.rest)
        if self.is_capture:
            self.axes = affine(inverse(to_file @ self.rest)[:, :3, :3])

    def stand_up(self, character: Character) -> None:
        """Puts a rest pose that an importer left leaning, or on its side, upright on the floor."""
        armature = character.armature
        to_armature = inverse(np.array(armature.matrix_world))
        skin = [
            move_points(to_armature @ resting_matrix(mesh), basis_points(mesh)) for mesh in character.meshes
        ]
        points = np.concatenate(skin) if skin else self.rest[:, :3, 3]
        if skin and self.parents.count(-1) == 1:
            root = self.parents.index(-1)
            pose = np.array(armature.pose.bones[root].matrix)
            posed = self.to_file @ affine(orientation(pose), pose[:3, 3]) @ inverse(self.rest[root])
            turn = posed @ inverse(self.to_file)
            if rests_on_its_side(move_points(self.to_file, points), move_points(posed, points), turn):
                self.to_file = posed
                return
        joints = self.to_file @ self.rest
        if found := righting_turn(self.names, self.parents, joints):
            turn, hips = found
            turned = affine(turn) @ self.to_file
            x, _, z = move_points(turned, self.rest[hips, :3, 3])
            floor = move_points(turned, points)[:, 1].min()
            self.to_file = affine(np.eye(3), -np.array([x, floor, z])) @ turned


def resting_matrix(mesh: Any) -> Array:
    """Where a mesh is in the world while its armature is at rest."""
    matrix = np.array(mesh.matrix_world)
    holder = None if skinning_armature(mesh) else bone_holder(mesh)
    if not holder or not (bone := holder.parent.pose.bones.get(holder.parent_bone)):
        return matrix
    world = np.array(holder.parent.matrix_world)
    return np.asarray(
        world @ np.array(bone.bone.matrix_local) @ inverse(world @ np.array(bone.matrix)) @ matrix
    )


class Snapshot:
    """In its file, a character is at the origin and turned by whole quarter turns, wherever it stands.

    An armature is also scaled evenly there, as a clip moves bones within the armature's own space.
    `bare` leaves the armature out.
    """

    def __init__(self, character: Character, bare: bool = False) -> None:
        anchor = character.anchor
        self.uid: int = anchor.session_uid
        self.name: str = anchor.name
        self.placement: Array = np.array(anchor.matrix_world)
        for item in character.objects:
            if not abs(even_scale(np.array(item.matrix_world))) > 0:
                raise JobError(f"{item.name} has a scale of zero")
        axes = nearest_axes(self.placement)
        self.skeleton: Skeleton | None = None
        if character.armature and not bare:
            to_file = Y_UP @ affine(axes * abs(even_scale(self.placement)))
            self.skeleton = Skeleton(anchor, to_file, is_alone=not character.meshes)
            self.skeleton.stand_up(character)
            self.from_world: Array = self.skeleton.to_file @ inverse(self.placement)
        else:
            stand = affine(orientation(self.placement) @ axes.T, self.placement[:3, 3])
            self.from_world = Y_UP @ inverse(stand)
        self.parts = [Part(mesh, self.from_world @ resting_matrix(mesh)) for mesh in character.meshes]
        if self.skeleton:
            for part, mesh in zip(self.parts, character.meshes, strict=True):
                part.add_weights(mesh)

    def find(self, scene: Any) -> tuple[Any, list[Any]]:
        """Its anchor and its meshes as they are now, if a result still fits them."""
        objects = {item.session_uid: item for item in scene.objects}
        anchor, meshes = objects.get(self.uid), [objects.get(part.uid) for part in self.parts]
        fits = anchor is not None and all(
            mesh and len(mesh.data.vertices) == len(part.points)
            for mesh, part in zip(meshes, self.parts, strict=True)
        )
        if fits and self.skeleton:
            now = Skeleton(anchor, self.skeleton.to_file)
            fits = now.names == self.skeleton.names and np.allclose(now.rest, self.skeleton.rest, atol=1e-4)
        if not fits:
            raise JobError(f"{self.name} was changed while the job ran; run it again")
        return anchor, meshes


def require_editable(*blocks: Any) -> None:
    for block in blocks:
        is_overridden_mesh = isinstance(block, bpy.types.Mesh) and block.override_library
        if not block.is_editable or is_overridden_mesh:
            raise JobError(f"{block.name} is linked from another file; make it local")
