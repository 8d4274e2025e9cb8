"""Runs where Blender's module is installed, and answers the calls of `blender_session.py`."""

import math
import os
import re
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Blender sizes its pool of threads as it loads, by the cores that it may use.
if sys.argv[2] == "1":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import bpy
from bpy_extras import anim_utils

Points = NDArray[np.float64]

#: The operators of Blender's Import menu, and the frame at which each puts a file's time 0.
IMPORTERS = {
    ".bvh": (bpy.ops.import_anim.bvh, 1),
    ".fbx": (bpy.ops.wm.fbx_import, 1),
    ".glb": (bpy.ops.import_scene.gltf, 0),
    ".gltf": (bpy.ops.import_scene.gltf, 0),
    ".obj": (bpy.ops.wm.obj_import, 0),
    ".usdc": (bpy.ops.wm.usd_import, 0),
    ".vrm": (bpy.ops.import_scene.gltf, 0),
}
BASES = {
    "linear": "KEY_LINEAR",
    "bspline": "KEY_BSPLINE",
    "cardinal": "KEY_CARDINAL",
    "catmull-rom": "KEY_CATMULL_ROM",
}


def owners() -> list[Any]:
    """All that can have an action."""
    return [*bpy.data.objects, *bpy.data.shape_keys]


def settings_of(owner: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each thing that an action can set, its property, and the value that that has now."""
    if isinstance(owner, bpy.types.Key):
        yield from ((shape, "value", shape.value) for shape in owner.key_blocks)
        return
    for item in [owner, *(owner.pose.bones if owner.pose else [])]:
        for name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
            yield item, name, getattr(item, name)[:]


def positions(item: Any) -> NDArray[np.float32]:
    """An evaluated mesh's vertices, in its own space."""
    points = np.empty((len(item.data.vertices), 3), np.float32)
    if len(points):
        item.data.attributes["position"].data.foreach_get("vector", points.ravel())
    return points


def in_scene(matrix: Any, points: NDArray[np.floating[Any]]) -> Points:
    """Also turns Blender's z up into y up."""
    x, y, z = np.array(matrix)[:3]
    rows = np.array([x, z, -y])
    return np.asarray(points @ rows[:, :3].T + rows[:, 3], float)


class Scene:
    """One imported file."""

    def __init__(self, file: Path, cache: Path | None) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        importer, self.first_frame = IMPORTERS[file.suffix]
        # Playing overwrites the pose that the importer left, which holds wherever a clip has no keys.
        self.rest: dict[int, list[tuple[Any, str, Any]]] = {}
        bpy.app.handlers.depsgraph_update_pre.append(self.keep_rest)
        try:
            if importer(filepath=str(file)) != {"FINISHED"}:
                raise RuntimeError(f"Blender does not import {file}")
        finally:
            bpy.app.handlers.depsgraph_update_pre.clear()
        self.keep_rest()
        self.fps = bpy.context.scene.render.fps / bpy.context.scene.render.fps_base
        # Importers put the frames of a BVH or USD file on the scene's, whatever their rates.
        if file.suffix == ".bvh" and (step := re.search(rb"Frame Time:\s*(\S+)", file.read_bytes())):
            self.fps = 1 / float(step[1])
        if file.suffix == ".usdc":
            bpy.utils.expose_bundled_modules()
            from pxr import Sdf

            self.fps = Sdf.Layer.OpenAsAnonymous(str(file)).timeCodesPerSecond
        if cache:
            modifier = bpy.context.scene.objects[0].modifiers.new("cache", "MESH_CACHE")
            modifier.cache_format, modifier.filepath = cache.suffix[1:].upper(), str(cache)

    def keep_rest(self, *_: object) -> None:
        for owner in owners():
            if owner.animation_data and owner.session_uid not in self.rest:
                self.rest[owner.session_uid] = list(settings_of(owner))

    def choose(self, clip: str) -> None:
        """glTF's importer leaves a track for each clip on all that it moves, and FBX's names the slots."""
        action = bpy.data.actions[clip]
        if len(bpy.data.actions) == 1:
            return
        for owner in owners():
            if not (data := owner.animation_data):
                continue
            strips = [strip for track in data.nla_tracks for strip in track.strips]
            if strips:
                slots = [strip.action_slot for strip in strips if strip.action == action]
            else:
                slots = [
                    s
                    for s in action.slots
                    if (s.target_id_type, s.name_display) == (owner.id_type, owner.name)
                ]
            data.action = action if slots else None
            if slots:
                data.action_slot = slots[0]
            for item, name, value in self.rest.get(owner.session_uid, []):
                setattr(item, name, value)

    def go_to(self, seconds: float) -> Any:
        frame = round(self.first_frame + seconds * self.fps, 4)
        bpy.context.scene.frame_set(math.floor(frame), subframe=frame % 1)
        return bpy.context.evaluated_depsgraph_get()


class Calls:
    scene: Scene

    def load(self, file: Path, cache: Path | None) -> dict[str, Any]:
        scene = self.scene = Scene(file, cache)
        return {
            "bones": [bone.name for armature in bpy.data.armatures for bone in armature.bones],
            "nodes": [item.name for item in bpy.context.scene.objects],
            "shapes": [shape.name for key in bpy.data.shape_keys for shape in key.key_blocks[1:]],
            "clips": {
                action.name: tuple((frame - scene.first_frame) / scene.fps for frame in action.frame_range)
                for action in bpy.data.actions
            },
            "fps": scene.fps,
        }

    def play(self, times: list[float], clip: str | None) -> dict[str, Any]:
        if clip is not None:
            self.scene.choose(clip)
        vertices = []
        joints: dict[str, list[Points]] = {}
        for seconds in times:
            graph = self.scene.go_to(seconds)
            # glTF's importer adds a hidden sphere as the shape of bones.
            items = [item.evaluated_get(graph) for item in bpy.context.scene.objects if item.visible_get()]
            meshes = [in_scene(item.matrix_world, positions(item)) for item in items if item.type == "MESH"]
            vertices.append(np.concatenate([np.empty((0, 3)), *meshes]))
            places = {item.name: in_scene(item.matrix_world, np.zeros(3)) for item in items}
            for item in items:
                for bone in item.pose.bones if item.pose else []:
                    places[bone.name] = in_scene(item.matrix_world, np.array(bone.head))
            for name, place in places.items():
                joints.setdefault(name, []).append(place)
        return {
            "vertices": np.array(vertices),
            "joints": {name: np.array(each) for name, each in joints.items()},
        }

    def time_clip(self, times: list[float], clip: str) -> float:
        """The CPU seconds to evaluate these frames, and to copy each mesh's vertices out as they are."""
        self.scene.choose(clip)
        meshes = [item for item in bpy.context.scene.objects if item.type == "MESH" and item.visible_get()]
        # The first evaluation also builds the graph for this action.
        self.scene.go_to(times[-1])
        start = time.process_time()
        for seconds in times:
            graph = self.scene.go_to(seconds)
            for item in meshes:
                positions(item.evaluated_get(graph))
        return time.process_time() - start

    def automatic_weights(
        self,
        points: list[list[float]],
        triangles: list[list[int]],
        bones: list[tuple[list[float], list[float]]],
    ) -> list[list[float]]:
        """Vertices × bones, for bones with these heads and tails. Seams are merged first."""
        bpy.ops.wm.read_factory_settings(use_empty=True)
        merged, twins = np.unique(np.round(points, 5), axis=0, return_inverse=True)
        faces = [face for face in twins.ravel()[triangles].tolist() if len(set(face)) == 3]
        mesh = add_object(bpy.data.meshes.new("mesh"))
        mesh.data.from_pydata(merged.tolist(), [], faces)
        armature = add_object(bpy.data.armatures.new("armature"))
        for item in (mesh, armature):
            item.select_set(True)
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for number, (head, tail) in enumerate(bones):
            bone = armature.data.edit_bones.new(str(number))
            bone.head, bone.tail = head, tail
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.object.parent_set(type="ARMATURE_AUTO")
        weights = np.zeros((len(merged), len(bones)))
        for vertex in mesh.data.vertices:
            for entry in vertex.groups:
                weights[vertex.index, int(mesh.vertex_groups[entry.group].name)] = entry.weight
        weights /= np.maximum(weights.sum(1, keepdims=True), 1e-30)
        return list(weights[twins.ravel()].tolist())

    def retarget(self, poses: Path, file: Path, pelvis: str, output: Path) -> dict[str, Any]:
        """Has a character's bones copy their namesakes, bakes an action of each clip, and exports it."""
        bpy.ops.wm.read_factory_settings(use_empty=True)
        begin = time.process_time()
        IMPORTERS[poses.suffix][0](filepath=str(poses))
        (source,) = (item for item in bpy.data.objects if item.pose)
        theirs, clips = list(bpy.data.objects), list(bpy.data.actions)
        IMPORTERS[file.suffix][0](filepath=str(file))
        (target,) = (item for item in bpy.data.objects if item.pose and item != source)
        # Meshes would be deformed in every frame, which a bake does not need.
        meshes = [item for item in bpy.data.objects if item.type == "MESH"]
        for item in meshes:
            item.hide_viewport = True
        options = anim_utils.BakeOptions(**dict.fromkeys(anim_utils.BakeOptions.__annotations__, False))
        options.do_pose = options.do_visual_keying = options.do_location = options.do_rotation = True
        for bone in target.pose.bones:
            for kind in ["COPY_ROTATION", *(["COPY_LOCATION"] if bone.name == pelvis else [])]:
                constraint = bone.constraints.new(kind)
                constraint.target, constraint.subtarget = source, bone.name
        seconds, count, first_frames = 0.0, 0, {}
        for action in clips:
            source.animation_data.action = action
            source.animation_data.action_slot = action.slots[0]
            frames = range(round(action.frame_range[1]) + 1)
            start = time.process_time()
            anim_utils.bake_action(target, action=None, frames=frames, bake_options=options)
            seconds, count = seconds + time.process_time() - start, count + len(frames)
            bpy.context.scene.frame_set(0)
            first_frames[action.name] = {
                b.name: in_scene(target.matrix_world, np.array(b.head)) for b in target.pose.bones if b.parent
            }
        for bone in target.pose.bones:
            for constraint in list(bone.constraints):
                bone.constraints.remove(constraint)
        for item in meshes:
            item.hide_viewport = False
        bpy.data.batch_remove([*theirs, *clips])
        bpy.ops.export_scene.gltf(filepath=str(output), export_force_sampling=False)
        return {
            "whole": time.process_time() - begin,
            "bake": seconds,
            "frames": count,
            "first_frames": first_frames,
        }

    def deform(
        self,
        points: Points,
        size: Sequence[int],
        bases: Sequence[str],
        low: Points,
        high: Points,
        frames: Sequence[Points],
        strength: float = 1,
        weights: Sequence[float] = (),
    ) -> dict[str, Any]:
        """The points under the lattice modifier, for each frame of control points, and each one's seconds."""
        bpy.ops.wm.read_factory_settings(use_empty=True)
        lattice = bpy.data.lattices.new("lattice")
        lattice.points_u, lattice.points_v, lattice.points_w = size
        for axis, basis in zip("uvw", bases, strict=True):
            setattr(lattice, f"interpolation_type_{axis}", BASES[basis])
        extent = np.ptp([point.co for point in lattice.points], axis=0)
        scale = np.where(extent > 0, (high - low) / np.maximum(extent, 1e-9), 1)
        centre = (low + high) / 2
        holder = add_object(lattice)
        holder.scale, holder.location = scale, centre

        mesh = bpy.data.meshes.new("points")
        mesh.vertices.add(len(points))
        mesh.vertices.foreach_set("co", points.astype("f4").ravel())
        subject = add_object(mesh)
        modifier = subject.modifiers.new("lattice", "LATTICE")
        modifier.object, modifier.strength = holder, strength
        if len(weights):
            group = subject.vertex_groups.new(name="weights")
            for vertex, weight in enumerate(weights):
                group.add([vertex], weight, "REPLACE")
            modifier.vertex_group = group.name

        deformed, seconds = [], []
        for frame in frames:
            lattice.points.foreach_set("co_deform", ((frame - centre) / scale).astype("f4").ravel())
            lattice.update_tag()
            start = time.perf_counter()
            graph = bpy.context.evaluated_depsgraph_get()
            seconds.append(time.perf_counter() - start)
            deformed.append(positions(subject.evaluated_get(graph)))
        return {"frames": np.array(deformed), "seconds": seconds}


def add_object(data: Any) -> Any:
    added = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def main() -> None:
    pipe, calls = Connection(int(sys.argv[1])), Calls()
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((getattr(calls, function)(*arguments), None))
        except Exception:
            pipe.send((None, traceback.format_exc()))


if __name__ == "__main__":
    main()
