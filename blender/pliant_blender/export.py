"""Writes snapshots and clips as the command's inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .clips import Clip
from .glb import Writer
from .snapshot import Image, Part, Skeleton, Snapshot
from .transforms import Array, continuous, decompose, even_scale, inverse, move_points, move_vectors

PROPERTIES = ("translation", "rotation", "scale")
#: Gives the order in which Pliant counts the meshes' vertices, wherever they hang in the tree.
OBJECT_NUMBER = "pliant_object"


def local_transforms(skeleton: Skeleton, joints: Array) -> tuple[Array, Array, Array]:
    parents = np.array(skeleton.parents)
    above = np.where((parents < 0)[:, None, None], np.eye(4), joints[..., parents, :, :])
    return decompose(inverse(above) @ joints)


def add_skeleton(writer: Writer, skeleton: Skeleton) -> list[int]:
    """Bones become the first nodes. Returns the roots."""
    joints = skeleton.to_file @ skeleton.rest @ skeleton.axes
    translations, rotations, _ = local_transforms(skeleton, joints)
    for name, translation, rotation in zip(skeleton.names, translations, rotations, strict=True):
        writer.add(
            "nodes", {"name": name, "translation": translation.tolist(), "rotation": rotation.tolist()}
        )
    nodes = writer.json["nodes"]
    for bone, parent in enumerate(skeleton.parents):
        if parent >= 0:
            nodes[parent].setdefault("children", []).append(bone)
    # In a capture, only the tails say where the head, the hands and the feet end.
    heads = skeleton.rest[:, :3, 3]
    if skeleton.is_capture:
        # An importer gives a tiny length to a bone that has none.
        has_length = np.linalg.norm(skeleton.tails - heads, axis=1) > 2e-3 * np.ptp(heads, axis=0).max()
        for bone in np.flatnonzero(has_length).tolist():
            if "children" not in nodes[bone]:
                tail = move_points(inverse(joints[bone]) @ skeleton.to_file, skeleton.tails[bone])
                end = {"name": f"{skeleton.names[bone]}_end", "translation": tail.tolist()}
                nodes[bone]["children"] = [writer.add("nodes", end)]
    binds = writer.add_array(inverse(joints).transpose(0, 2, 1))
    writer.add("skins", {"joints": list(range(len(joints))), "inverseBindMatrices": binds})
    return [bone for bone, parent in enumerate(skeleton.parents) if parent < 0]


def influences(part: Part, image: Image, skeleton: Skeleton) -> tuple[Array, Array]:
    """Each vertex's joints and weights, in a multiple of four columns."""
    numbers = {name: number for number, name in enumerate(skeleton.names)}
    if image.swaps_sides:
        numbers = {name: numbers.get(bpy.utils.flip_name(name), own) for name, own in numbers.items()}
    rows = [[(numbers[n], w) for n, w in each.items() if w > 0 and n in numbers] for each in part.weights]
    width = max(4, *(len(row) + -len(row) % 4 for row in rows))
    table = np.array([row + [(0, 0.0)] * (width - len(row)) for row in rows])
    weights = table[..., 1]
    return table[..., 0], weights / np.maximum(weights.sum(1, keepdims=True), 1e-30)


def add_part(writer: Writer, snapshot: Snapshot, number: int) -> int:
    """One node, with the mesh's own vertices first and its mirror images after them."""
    part = snapshot.parts[number]
    count, images = len(part.points), part.images
    # An output may split and reorder vertices, and keeps their UVs. So those say which vertex each is.
    labels = np.stack([np.arange(count * len(images)), np.full(count * len(images), number)], 1)
    points = np.concatenate([move_points(each.matrix, part.points) for each in images])
    attributes = {"POSITION": writer.add_array(points), "TEXCOORD_0": writer.add_array(labels)}
    node: dict[str, Any] = {"name": part.name, "extras": {OBJECT_NUMBER: number}}
    if snapshot.skeleton and part.weights:
        node["skin"] = 0
        tables = [influences(part, each, snapshot.skeleton) for each in images]
        joints, weights = (np.concatenate(each) for each in zip(*tables, strict=True))
        for n in range(joints.shape[1] // 4):
            attributes[f"JOINTS_{n}"] = writer.add_array(joints[:, 4 * n : 4 * n + 4], "<u2")
            attributes[f"WEIGHTS_{n}"] = writer.add_array(weights[:, 4 * n : 4 * n + 4])
    targets = [
        {
            "POSITION": writer.add_array(
                np.concatenate([move_vectors(each.matrix, offsets) for each in images])
            )
        }
        for offsets in part.shapes.values()
    ]

    mesh: dict[str, Any] = {"name": part.name, "primitives": []}
    for slot in np.unique(part.triangle_materials):
        own = part.triangles[part.triangle_materials == slot]
        wound = [own if even_scale(each.matrix) > 0 else own[:, ::-1] for each in images]
        corners = np.concatenate([each + n * count for n, each in enumerate(wound)]).ravel()
        primitive: dict[str, Any] = {"attributes": attributes, "indices": writer.add_array(corners, "<u4")}
        if slot < len(part.materials) and part.materials[slot]:
            primitive["material"] = material_number(writer, part.materials[slot])
        if targets:
            primitive["targets"] = targets
            mesh["extras"] = {"targetNames": list(part.shapes)}
        mesh["primitives"].append(primitive)
    return writer.add("nodes", node | {"mesh": writer.add("meshes", mesh)})


def hang(writer: Writer, node: int, skeleton: Skeleton, bone: int) -> None:
    """Puts a prop under its bone, and leaves it where it is."""
    placement = decompose(inverse(skeleton.to_file @ skeleton.rest[bone] @ skeleton.axes[bone]))
    writer.json["nodes"][node] |= {
        path: each.tolist() for path, each in zip(PROPERTIES, placement, strict=True)
    }
    writer.json["nodes"][bone].setdefault("children", []).append(node)


def material_number(writer: Writer, name: str) -> int:
    """Only its name is written, by which Pliant may tell teeth or hair."""
    known = [each["name"] for each in writer.json.get("materials", [])]
    return known.index(name) if name in known else writer.add("materials", {"name": name})


def add_clip(writer: Writer, clip: Clip, skeleton: Skeleton, mesh_nodes: list[int], fps: float) -> None:
    times = writer.add_array(np.arange(len(clip.poses)) / fps)
    animation: dict[str, Any] = {"name": clip.name, "extras": {"fps": fps}, "channels": [], "samplers": []}

    def add_channel(node: int, path: str, values: Array) -> None:
        channel = {"sampler": len(animation["samplers"]), "target": {"node": node, "path": path}}
        animation["channels"].append(channel)
        animation["samplers"].append({"input": times, "output": writer.add_array(values)})

    rest_joints = skeleton.to_file @ skeleton.rest @ skeleton.axes
    size = np.ptp(rest_joints[:, :3, 3], axis=0).max()
    rest = local_transforms(skeleton, rest_joints)
    moved = local_transforms(skeleton, clip.poses @ skeleton.axes)
    # Blender's poses are floats, whose noise would count as motion.
    for path, values, still, noise in zip(PROPERTIES, moved, rest, (1e-5 * size, 1e-6, 1e-4), strict=True):
        for bone in np.flatnonzero(np.abs(values - still).max((0, 2)) > noise).tolist():
            add_channel(bone, path, continuous(values[:, bone]) if path == "rotation" else values[:, bone])
    for node, weights in zip(mesh_nodes, clip.shapes, strict=True):
        if weights.size:
            add_channel(node, "weights", weights.ravel())
    if not animation["channels"]:
        add_channel(0, "rotation", continuous(moved[1][:, 0]))
    writer.add("animations", animation)


def write_character(path: Path, snapshot: Snapshot, clips: Sequence[Clip] = (), fps: float = 24) -> None:
    writer, skeleton = Writer(), snapshot.skeleton
    roots = add_skeleton(writer, skeleton) if skeleton else []
    mesh_nodes = [add_part(writer, snapshot, number) for number in range(len(snapshot.parts))]
    for node, part in zip(mesh_nodes, snapshot.parts, strict=True):
        if skeleton and part.bone in skeleton.names:
            hang(writer, node, skeleton, skeleton.names.index(part.bone))
        else:
            roots.append(node)
    writer.json["scene"] = writer.add("scenes", {"nodes": roots})
    for clip in clips:
        assert skeleton
        add_clip(writer, clip, skeleton, mesh_nodes, fps)
    writer.save(path)
