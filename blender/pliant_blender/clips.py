"""Plays a source on the scene's frames. Copies play in a scene of their own, so the user's is not touched."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .curves import curves_of, keyed_paths, keyed_shapes, playing_strips, used_actions
from .errors import JobError
from .selection import Character, lineage
from .snapshot import Snapshot, read_array, read_matrices
from .transforms import Y_UP, Array, affine, even_scale, inverse, move_points, orientation

#: The modifiers that move a mesh's vertices, and keep their number.
DEFORMERS = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("LAPLACIANSMOOTH", "MESH_CACHE", "MESH_DEFORM", "MESH_SEQUENCE_CACHE", "SHRINKWRAP", "SIMPLE_DEFORM"),
    *("SMOOTH", "SURFACE_DEFORM", "WARP", "WAVE"),
}

AT_REST = {
    "location": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "scale": (1, 1, 1),
    "value": 0,
}


@dataclass
class Take:
    """A stretch of the source's animation."""

    name: str
    frames: range
    #: The action to play alone. Without one, the source plays as it does in the scene.
    action: Any = None


@dataclass
class Clip:
    name: str
    #: Frames × bones, from each bone's space to the file's.
    poses: Array
    #: For each mesh, frames × its keyed shapes.
    shapes: list[Array]


def frames_between(start: float, end: float) -> range:
    # Keys that were converted from seconds miss their frames by a rounding.
    return range(math.floor(start + 1e-3), math.ceil(end - 1e-3) + 1)


def owners_of(character: Character) -> list[Any]:
    """All that can have an action that moves it."""
    keys = [mesh.data.shape_keys for mesh in character.meshes if mesh.data.shape_keys]
    above = lineage(character.anchor)
    return [*above, *keys] if character.armature else [*keys, *above]


def moves_without_keys(character: Character) -> bool:
    if armature := character.armature:
        has_drivers = armature.animation_data and armature.animation_data.drivers
        return bool(has_drivers) or any(each.constraints for each in [armature, *armature.pose.bones])
    return any(each.type in DEFORMERS for mesh in character.meshes for each in mesh.modifiers)


def is_animated(character: Character) -> bool:
    return moves_without_keys(character) or any(used_actions(owner) for owner in owners_of(character))


def all_actions(owner: Any) -> dict[Any, Any]:
    """Those that it uses, and those that an importer made for it and left unassigned."""
    found = used_actions(owner)
    identifiers = {"OB" + owner.name, *(slot.identifier for slot in found.values())}
    if not isinstance(owner, bpy.types.Object) or not owner.pose:
        return found
    bones = tuple(bone.path_from_id() for bone in owner.pose.bones)
    for action in bpy.data.actions:
        for slot in action.slots:
            if action in found or slot.identifier not in identifiers or slot.users():
                continue
            paths = [each.data_path for each in curves_of(action, slot) if each.data_path.startswith("pose.")]
            if paths and all(path.startswith(bones) for path in paths):
                found[action] = slot
    return found


def current_take(character: Character) -> Take | None:
    for owner in owners_of(character):
        data = owner.animation_data
        if data and curves_of(data.action, data.action_slot):
            ends = [data.nla_tweak_strip_time_to_scene(frame) for frame in data.action.frame_range]
            return Take(data.action.name, frames_between(min(ends), max(ends)))
        if strips := playing_strips(owner):
            name = strips[0].action.name if len(strips) == 1 and strips[0].action else "NLA"
            start, end = min(each.frame_start for each in strips), max(each.frame_end for each in strips)
            return Take(name, frames_between(start, end))
    return None


def takes_of(character: Character, scene: Any, every: bool) -> list[Take]:
    current = current_take(character)
    if current and not every:
        return [current]
    actions = next(filter(None, map(all_actions, owners_of(character))), {})
    takes = [Take(action.name, frames_between(*action.frame_range), action) for action in actions]
    return takes or [Take(scene.name, range(scene.frame_start, scene.frame_end + 1))]


class Stage:
    """A scene for copies, which `staged` removes again."""

    def __init__(self, like: Any) -> None:
        self.scene = bpy.data.scenes.new("Pliant")
        self.scene.render.fps, self.scene.render.fps_base = like.render.fps, like.render.fps_base
        self.blocks = [self.scene]
        #: Each copy that can have an action, and its original.
        self._copies: list[tuple[Any, Any]] = []
        self._players: list[Player] = []

    def add(self, item: Any, modifiers: set[str]) -> Any:
        copy = item.copy()
        self.blocks.append(copy)
        copy.data = item.data.copy()
        self.blocks.append(copy.data)
        copy.hide_viewport = copy.show_only_shape_key = False
        for modifier in [each for each in copy.modifiers if each.type not in modifiers]:
            copy.modifiers.remove(modifier)
        self.scene.collection.objects.link(copy)
        self._copies.append((copy, item))
        if item.type == "ARMATURE":
            copy.data.pose_position = "POSE"
        elif item.data.shape_keys:
            self._copies.append((copy.data.shape_keys, item.data.shape_keys))
        return copy

    def play(self, take: Take) -> Iterator[Any]:
        """The evaluated scene at each frame."""
        if take.action:
            self._players = self._players or [Player(*pair) for pair in self._copies]
            for player in self._players:
                player.choose(take.action)
        for frame in take.frames:
            self.scene.frame_set(frame)
            yield self.scene.view_layers[0].depsgraph


class Player:
    """A copy that can play any one of its original's actions."""

    def __init__(self, copy: Any, original: Any) -> None:
        self._copy, self._slots = copy, all_actions(original)
        # What one action has left on a bone or a shape key is no part of another.
        for path in keyed_paths(original):
            holder, _, name = path.rpartition(".")
            if name in AT_REST and holder.startswith(("pose.bones", "key_blocks")):
                # A curve may name a bone that is gone.
                with contextlib.suppress(ValueError):
                    setattr(copy.path_resolve(holder), name, AT_REST[name])

    def choose(self, action: Any) -> None:
        data = self._copy.animation_data_create()
        data.use_tweak_mode = data.use_nla = False
        data.action_blend_type, data.action_influence = "REPLACE", 1
        data.action = action if action in self._slots else None
        if data.action:
            data.action_slot = self._slots[action]


@contextlib.contextmanager
def staged(like: Any) -> Iterator[Stage]:
    stage = Stage(like)
    try:
        yield stage
    finally:
        bpy.data.batch_remove(stage.blocks)


def is_still(matrices: Array) -> bool:
    return np.allclose(matrices, matrices[0], rtol=1e-5, atol=1e-6)


def sample_skeleton(character: Character, snapshot: Snapshot, takes: list[Take], scene: Any) -> list[Clip]:
    assert snapshot.skeleton
    clips = []
    with staged(scene) as stage:
        armature = stage.add(character.armature, set())
        names = [keyed_shapes(mesh) for mesh in character.meshes]
        keys = {
            m: stage.add(character.meshes[m], set()).data.shape_keys for m, own in enumerate(names) if own
        }
        for take in takes:
            places, poses = [], []
            shapes: list[list[list[float]]] = [[] for _ in names]
            for graph in stage.play(take):
                played = armature.evaluated_get(graph)
                places.append(np.array(played.matrix_world))
                poses.append(read_matrices(played.pose.bones, "matrix"))
                for m, key in keys.items():
                    blocks = key.evaluated_get(graph).key_blocks
                    shapes[m].append([0 if blocks[name].mute else blocks[name].value for name in names[m]])
            to_file, moved = snapshot.skeleton.poses_to_file, np.array(places)
            if not is_still(moved):
                linear = orientation(moved) * np.abs(even_scale(moved))[:, None, None]
                to_file = (Y_UP @ affine(linear, moved[:, :3, 3] - moved[0, :3, 3]))[:, None]
            clips.append(Clip(take.name, to_file @ np.array(poses), [np.array(each) for each in shapes]))
    return clips


def sample_points(character: Character, snapshot: Snapshot, take: Take, scene: Any) -> Array:
    """Frames × vertices × 3, in the file's space, for a source that has no armature."""
    frames = []
    with staged(scene) as stage:
        copies = [stage.add(mesh, DEFORMERS) for mesh in character.meshes]
        for graph in stage.play(take):
            points = []
            for copy, mesh, part in zip(copies, character.meshes, snapshot.parts, strict=True):
                played = copy.evaluated_get(graph)
                own = read_array(played.data.vertices, "co", 3)
                if len(own) != len(part.points):
                    raise JobError(f"{part.name} changes its number of vertices as it plays")
                to_file = snapshot.from_world @ np.array(played.matrix_world)
                moved = to_file @ inverse(snapshot.from_world @ np.array(mesh.matrix_world))
                points += [move_points(moved @ image.matrix, own) for image in part.images]
            frames.append(np.concatenate(points).astype(np.float32))
    return np.array(frames)
