"""Reads glTF and GLB: the default scene's triangles, skins, morph targets and a clip."""

import base64
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from gallery import meshopt
from gallery.character import Array, Character, Clip, Shape, Track

WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
KINDS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


class Document:
    """A file's JSON, and its accessors as arrays."""

    def __init__(self, path: Path) -> None:
        self.path, raw = path, path.read_bytes()
        size = struct.unpack_from("<I", raw, 12)[0] if raw.startswith(b"glTF") else 0
        self.json: dict[str, Any] = json.loads(raw[20 : 20 + size] if size else raw)
        self.binary = memoryview(raw)[28 + size :]
        self.views: dict[int, memoryview] = {}

    def bytes_of(self, view: dict[str, Any]) -> memoryview:
        uri = self.json["buffers"][view["buffer"]].get("uri")
        if uri is None:
            whole = self.binary
        elif uri.startswith("data:"):
            whole = memoryview(base64.b64decode(uri.partition(",")[2]))
        else:
            whole = memoryview((self.path.parent / uri).read_bytes())
        return whole[view.get("byteOffset", 0) :][: view["byteLength"]]

    def rows(self, place: dict[str, Any], kind: int, count: int, width: int) -> Array:
        index, item = place["bufferView"], np.dtype(KINDS[kind])
        view = self.json["bufferViews"][index]
        if index not in self.views:
            packed = view.get("extensions", {}).get("EXT_meshopt_compression")
            self.views[index] = (
                meshopt.decode(self.bytes_of(packed), packed) if packed else self.bytes_of(view)
            )
        strides = view.get("byteStride", width * item.itemsize), item.itemsize
        return np.ndarray((count, width), item, self.views[index], place.get("byteOffset", 0), strides)

    def array(self, index: int) -> Array:
        accessor = self.json["accessors"][index]
        kind, width = accessor["componentType"], WIDTHS[accessor["type"]]
        values = np.zeros((accessor["count"], width))
        if "bufferView" in accessor:
            values[:] = self.rows(accessor, kind, len(values), width)
        if few := accessor.get("sparse"):
            at = self.rows(few["indices"], few["indices"]["componentType"], few["count"], 1)[:, 0]
            values[at] = self.rows(few["values"], kind, len(at), width)
        return np.maximum(values / np.iinfo(KINDS[kind]).max, -1) if accessor.get("normalized") else values


def _transform(node: dict[str, Any]) -> tuple[Any, Any, Any]:
    if "matrix" not in node:
        return (
            node.get("translation", [0, 0, 0]),
            node.get("rotation", [0, 0, 0, 1]),
            node.get("scale", [1, 1, 1]),
        )
    matrix = np.reshape(node["matrix"], (4, 4)).T
    scale = np.linalg.norm(matrix[:3, :3], axis=0) * np.sign(np.linalg.det(matrix))
    return matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3] / scale).as_quat(), scale


def _tree(document: dict[str, Any]) -> tuple[Character, dict[int, int]]:
    """The scene's nodes depth first, and the place there of each of the file's."""
    nodes = document["nodes"]
    parents: list[int] = []
    places: dict[int, int] = {}
    waiting = [(node, -1) for node in document["scenes"][document.get("scene", 0)]["nodes"]]
    while waiting:
        node, parent = waiting.pop(0)
        places[node] = len(parents)
        parents.append(parent)
        waiting[:0] = [(child, places[node]) for child in nodes[node].get("children", [])]
    translation, rotation, scale = (
        np.array(c, float) for c in zip(*(_transform(nodes[n]) for n in places), strict=True)
    )
    return Character(
        [nodes[n].get("name", "") for n in places], parents, translation, rotation, scale
    ), places


def _weights(file: Document, attributes: dict[str, int], count: int) -> tuple[Array, Array]:
    """For each vertex, some joints of its skin and their weights."""
    sets = [name.removeprefix("JOINTS") for name in attributes if name.startswith("JOINTS_")]
    if not sets:
        return np.zeros((count, 1), int), np.ones((count, 1))
    joints, weights = (
        np.hstack([file.array(attributes[kind + s]) for s in sets]) for kind in ("JOINTS", "WEIGHTS")
    )
    return joints.astype(int), weights / np.maximum(weights.sum(1, keepdims=True), 1e-30)


def _add_meshes(character: Character, file: Document, places: dict[int, int]) -> None:
    points, triangles, parts, binds, entries = [], [], [], [], []
    bones: list[int] = []
    first = 0
    for index, place in places.items():
        node = file.json["nodes"][index]
        if "mesh" not in node:
            continue
        mesh = file.json["meshes"][node["mesh"]]
        skin: dict[str, Any] = file.json["skins"][node["skin"]] if "skin" in node else {"joints": [index]}
        for primitive in mesh["primitives"]:
            if primitive.get("mode", 4) != 4:
                raise ValueError(f"{file.path}: only lists of triangles are read")
            own = file.array(primitive["attributes"]["POSITION"])
            corners = file.array(primitive["indices"]) if "indices" in primitive else np.arange(len(own))
            material = file.json["materials"][primitive["material"]] if "material" in primitive else {}
            joints, weights = _weights(file, primitive["attributes"] if "skin" in node else {}, len(own))
            rows = first + np.arange(len(own)).repeat(joints.shape[1])
            entries.append((weights.ravel(), rows, len(bones) + joints.ravel()))
            points.append(own)
            triangles.append(first + corners.astype(int).reshape(-1, 3))
            parts += [f"{node.get('name', '')}/{material.get('name', '')}"] * len(own)
            names, stored = (
                mesh.get("extras", {}).get("targetNames"),
                node.get("weights", mesh.get("weights")),
            )
            character.shapes += [
                Shape(
                    names[k] if names else "",
                    place,
                    k,
                    first,
                    file.array(t["POSITION"]),
                    stored[k] if stored else 0,
                )
                for k, t in enumerate(primitive.get("targets", []))
                if "POSITION" in t
            ]
            first += len(own)
        bones += [places[joint] for joint in skin["joints"]]
        if "inverseBindMatrices" in skin:
            binds.append(file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1))
        else:
            binds.append(np.tile(np.eye(4), (len(skin["joints"]), 1, 1)))
    if points:
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        character.points, character.triangles, character.parts = (
            np.vstack(points),
            np.vstack(triangles),
            np.array(parts),
        )
        character.bones, character.inverse_binds = np.array(bones), np.vstack(binds)
        character.weights = sparse.csr_array((values, (rows, columns)), (first, len(bones)))


def _track(file: Document, node: int, path: str, sampler: dict[str, Any]) -> Track:
    times = file.array(sampler["input"])[:, 0]
    values = file.array(sampler["output"]).reshape(len(times), -1)
    if sampler.get("interpolation") == "CUBICSPLINE":
        # Results are scored at their keys, where the tangents play no part.
        values = np.split(values, 3, axis=1)[1]
    return Track(node, path, times, values, sampler.get("interpolation") == "STEP")


def read_gltf(path: Path, clip: str | None = None) -> Character:
    """With only the clip of that name, or else the first."""
    file = Document(path)
    character, places = _tree(file.json)
    _add_meshes(character, file, places)
    for animation in [a for a in file.json.get("animations", []) if clip in (None, a.get("name"))][:1]:
        tracks = [
            _track(
                file, places[c["target"]["node"]], c["target"]["path"], animation["samplers"][c["sampler"]]
            )
            for c in animation["channels"]
            if c["target"].get("node") in places
        ]
        character.clip = Clip(tracks)
    return character
