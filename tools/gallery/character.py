"""A character as the gallery knows it: a tree of nodes, a skinned mesh, its shapes and a clip."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.transform import Rotation

Array = NDArray[Any]


class Unscorable(Exception):
    """The job did not write what was asked for, or the scores cannot read a rig."""


@dataclass
class Track:
    """Keys for a node's translation, rotation (x y z w), scale, or the weights of its mesh's shapes."""

    node: int
    path: str
    times: Array
    values: Array
    step: bool = False

    def at(self, time: float) -> Array:
        place = float(np.interp(time, self.times, np.arange(len(self.times))))
        key = int(place + 1e-3)
        before: Array = self.values[key]
        if self.step or place <= key:
            return before
        after = self.values[key + 1]
        if self.path != "rotation":
            return np.asarray(before + (place - key) * (after - before))
        cosine = before @ after / np.sqrt((before @ before) * (after @ after))
        angle = max(np.arccos(min(abs(cosine), 1)), 1e-6)
        shares = np.sin(angle * np.array([key + 1 - place, place - key])) / np.sin(angle)
        return np.asarray(shares[0] * before + np.copysign(shares[1], cosine) * after)


@dataclass
class Clip:
    tracks: list[Track]

    @cached_property
    def times(self) -> Array:
        """Every time at which something has a key."""
        return np.unique(np.concatenate([track.times for track in self.tracks]).round(5))

    def at(self, time: float | None, path: str | None = None) -> dict[tuple[int, str], Array]:
        """The value of each node's keyed properties, or of one of them. Without a time there are none."""
        if time is None:
            return {}
        return {(t.node, t.path): t.at(time) for t in self.tracks if path in (None, t.path)}


@dataclass
class Shape:
    """One morph target of one node's mesh: the offsets of a run of vertices."""

    name: str
    node: int
    slot: int
    first_vertex: int
    offsets: Array
    weight: float = 0.0


@dataclass
class Character:
    """Nodes have their parents first. A bone is a node with an inverse bind; a prop is one bone's alone."""

    names: list[str]
    parents: list[int]
    translation: Array
    rotation: Array
    scale: Array
    points: Array = field(default_factory=lambda: np.zeros((0, 3)))
    triangles: Array = field(default_factory=lambda: np.zeros((0, 3), int))
    #: For each vertex, "object/material".
    parts: Array = field(default_factory=lambda: np.zeros(0, str))
    bones: Array = field(default_factory=lambda: np.zeros(0, int))
    inverse_binds: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))
    #: Vertices × bones.
    weights: Any = field(default_factory=lambda: sparse.csr_array((0, 0)))
    shapes: list[Shape] = field(default_factory=list)
    clip: Clip = field(default_factory=lambda: Clip([]))

    @staticmethod
    def bare(points: Array, triangles: Array, parts: Array | None = None) -> "Character":
        character = Character.skeleton([""], [-1], np.zeros((1, 3)))
        character.points, character.triangles = points, triangles
        character.parts = np.full(len(points), "") if parts is None else parts
        character.bones, character.inverse_binds = np.zeros(1, int), np.eye(4)[None]
        character.weights = sparse.csr_array(np.ones((len(points), 1)))
        return character

    @staticmethod
    def skeleton(names: list[str], parents: list[int], offsets: Array) -> "Character":
        return Character(
            names, parents, offsets, np.tile([0.0, 0, 0, 1], (len(names), 1)), np.ones_like(offsets)
        )

    def world(self, time: float | None = None) -> Array:
        """Each node's 4 × 4 transform, as stored or at a time of the clip."""
        local = {path: getattr(self, path).copy() for path in ("translation", "rotation", "scale")}
        for (node, path), value in self.clip.at(time).items():
            if path in local:
                local[path][node] = value
        world = np.tile(np.eye(4), (len(self.names), 1, 1))
        world[:, :3, :3] = Rotation.from_quat(local["rotation"]).as_matrix() * local["scale"][:, None]
        world[:, :3, 3] = local["translation"]
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                world[node] = world[parent] @ world[node]
        return world

    def skin(self, world: Array, points: Array | None = None) -> Array:
        points = self.morphed() if points is None else points
        blended = (self.weights @ (world[self.bones] @ self.inverse_binds)[:, :3].reshape(-1, 12)).reshape(
            -1, 3, 4
        )
        return np.asarray(np.einsum("vij,vj->vi", blended[:, :, :3], points) + blended[:, :, 3])

    def morphed(self, time: float | None = None, full: str | None = None) -> Array:
        """The points before skinning. Shapes that are called `full` have a weight of 1."""
        keyed = self.clip.at(time, "weights")
        points = self.points.copy()
        for shape in self.shapes:
            weight = (
                keyed[shape.node, "weights"][shape.slot] if (shape.node, "weights") in keyed else shape.weight
            )
            if weight := 1 if shape.name == full else weight:
                points[shape.first_vertex :][: len(shape.offsets)] += weight * shape.offsets
        return points

    def pose(self, time: float) -> Array:
        return self.skin(self.world(time), self.morphed(time))

    def shape(self, name: str) -> Array:
        return self.skin(self.world(), self.morphed(full=name))

    @cached_property
    def rest(self) -> Array:
        return self.skin(self.world())

    def below(self, node: int) -> Array:
        """Which nodes are this one, or hang from it."""
        found = np.zeros(len(self.names), bool)
        found[node] = True
        for other in range(node + 1, len(found)):
            found[other] = self.parents[other] >= 0 and found[self.parents[other]]
        return found

    def share(self, nodes: Array) -> Array:
        """Each vertex's weight on the nodes of a mask."""
        return np.asarray(self.weights @ nodes[self.bones].astype(float))
