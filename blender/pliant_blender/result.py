"""Reads the command's output in terms of the target's own bones and vertices."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .glb import Reader
from .snapshot import Snapshot
from .transforms import Array, compose, decompose, inverse, move_vectors, slerp

AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


@dataclass
class Joints:
    """Parents come before their children."""

    names: list[str]
    parents: list[int]
    #: In the file's space.
    rest: Array


@dataclass
class Shapes:
    """One mesh's morph targets."""

    #: Empty for those that are frames.
    names: list[str]
    #: Targets × vertices × 3, in the mesh's own space.
    offsets: Array


@dataclass
class Motion:
    """One clip, at each frame."""

    #: For each joint, what takes it from its rest to its pose, in the file's space. Empty if none has keys.
    moves: dict[str, Array]
    #: For each mesh whose morph targets have keys, frames × targets.
    weights: dict[int, Array]


@dataclass
class Piece:
    """The rows of a primitive that are vertices of one of the target's meshes."""

    node: int
    primitive: dict[str, Any]
    part: int
    rows: Array
    vertices: Array


class Result:
    def __init__(self, path: Path, target: Snapshot) -> None:
        self._file, self._target = Reader(path), target
        self._nodes: list[dict[str, Any]] = self._file.json["nodes"]
        self._parents = {child: n for n, node in enumerate(self._nodes) for child in node.get("children", [])}
        self._order = [n for n in range(len(self._nodes)) if n not in self._parents]
        for n in self._order:
            self._order.extend(self._nodes[n].get("children", []))
        self._rest = self._world({}, 1)[0]
        in_skins = {joint for skin in self._file.json.get("skins", []) for joint in skin["joints"]}
        self._joints = [n for n in self._order if n in in_skins]
        self._pieces = list(self._find_pieces())

    def joints(self) -> Joints:
        def parent_of(node: int) -> int:
            above = self._parents.get(node)
            if above is None:
                return -1
            return self._joints.index(above) if above in self._joints else parent_of(above)

        names = [self._nodes[n].get("name", "") for n in self._joints]
        return Joints(names, [parent_of(n) for n in self._joints], self._rest[self._joints])

    def skin(self, part: int) -> Array:
        """One mesh's weights, as vertices × joints."""
        weights = np.zeros((len(self._target.parts[part].points), len(self._joints)), np.float32)
        for piece in (each for each in self._pieces if each.part == part):
            skin = self._file.json["skins"][self._nodes[piece.node]["skin"]]
            numbers = np.array([self._joints.index(joint) for joint in skin["joints"]])
            attributes = piece.primitive["attributes"]
            for name in (each for each in attributes if each.startswith("JOINTS_")):
                joints = numbers[self._file.array(attributes[name])[piece.rows]]
                amounts = self._file.array(attributes[name.replace("JOINTS", "WEIGHTS")])[piece.rows]
                row, column = np.nonzero(amounts)
                weights[piece.vertices[row], joints[row, column]] = amounts[row, column]
        return weights

    def shapes(self, part: int) -> Shapes:
        own = self._target.parts[part]
        shapes = Shapes([], np.zeros((0, len(own.points), 3), np.float32))
        for piece in (each for each in self._pieces if each.part == part and "targets" in each.primitive):
            targets = piece.primitive["targets"]
            if not shapes.names:
                mesh = self._file.json["meshes"][self._nodes[piece.node]["mesh"]]
                names = mesh.get("extras", {}).get("targetNames", [""] * len(targets))
                shapes = Shapes(names, np.zeros((len(targets), len(own.points), 3), np.float32))
            to_mesh = inverse(own.images[0].matrix) @ self._rest[piece.node]
            for offsets, target in zip(shapes.offsets, targets, strict=True):
                offsets[piece.vertices] = move_vectors(
                    to_mesh, self._file.array(target["POSITION"])[piece.rows]
                )
        return shapes

    def motion(self, clip: int, fps: float) -> Motion:
        animation = self._file.json["animations"][clip]
        end = max(float(self._file.array(sampler["input"]).max()) for sampler in animation["samplers"])
        times = np.arange(int(np.ceil(end * fps - 0.01)) + 1) / fps
        tracks = {}
        for channel in animation["channels"]:
            node, path = channel["target"]["node"], channel["target"]["path"]
            tracks[node, path] = self._sample(animation["samplers"][channel["sampler"]], path, times)
        weights = {p.part: tracks[p.node, "weights"] for p in self._pieces if (p.node, "weights") in tracks}
        if all(path == "weights" for _, path in tracks):
            return Motion({}, weights)
        moves = self._world(tracks, len(times)) @ inverse(self._rest)
        return Motion({self._nodes[n].get("name", ""): moves[:, n] for n in self._joints}, weights)

    def _sample(self, sampler: dict[str, Any], path: str, times: Array) -> Array:
        keys = self._file.array(sampler["input"])[:, 0].astype(float)
        values = self._file.array(sampler["output"]).reshape(len(keys), -1).astype(float)
        place = np.interp(times, keys, np.arange(len(keys)))
        # Times are floats, so a key misses its frame by a rounding.
        place = np.where(
            np.abs(keys[place.round().astype(int)] - times) < 1e-6 * (1 + times), place.round(), place
        )
        before = place.astype(int)
        start, end, shares = (
            values[before],
            values[np.minimum(before + 1, len(keys) - 1)],
            (place % 1)[:, None],
        )
        if sampler.get("interpolation") == "STEP":
            return np.asarray(start)
        return slerp(start, end, shares) if path == "rotation" else np.asarray(start + shares * (end - start))

    def _world(self, tracks: dict[tuple[int, str], Array], frames: int) -> Array:
        """Frames × nodes."""
        world = np.empty((frames, len(self._nodes), 4, 4))
        for n in self._order:
            node = self._nodes[n]
            stored: Any = [node.get(path, default) for path, default in AT_REST.items()]
            if "matrix" in node:
                stored = decompose(np.reshape(node["matrix"], (4, 4)).T)
            pairs = zip(AT_REST, stored, strict=True)
            local = compose(*(tracks.get((n, path), np.tile(value, (frames, 1))) for path, value in pairs))
            world[:, n] = world[:, self._parents[n]] @ local if n in self._parents else local
        return world

    def _find_pieces(self) -> Iterator[Piece]:
        for n, node in enumerate(self._nodes):
            for primitive in self._file.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
                vertices, parts = (
                    self._file.array(primitive["attributes"]["TEXCOORD_0"]).round().astype(int).T
                )
                used = np.zeros(len(vertices), bool)
                used[self._file.array(primitive["indices"])] = True
                for part in np.unique(parts[used]).tolist():
                    rows = np.flatnonzero((parts == part) & (vertices < len(self._target.parts[part].points)))
                    yield Piece(n, primitive, part, rows, vertices[rows])
