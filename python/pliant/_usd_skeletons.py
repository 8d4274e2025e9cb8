"""One tree of nodes as UsdSkel's two kinds: the joints of skeletons, and the transforms above them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Sdf, Vt

from pliant._arrays import Doubles
from pliant._asset import Asset, MeshObject
from pliant._usd_stage import identifiers, matrix_to_usd, text

#: On a skeleton: the joints that are no bones, but lie between bones or move a prop.
NOT_BONES = "pliant:notBones"
#: On a skeleton: the names, joints and transforms of the nodes that hang from joints and show nothing.
SOCKETS = ("pliant:socketNames", "pliant:socketJoints", "pliant:socketTransforms")

#: A joint's path repeats those of all above it, so a chain's take memory by the square of its length.
_LONGEST_PATH = 2**16
#: Two binds are one if they place a mesh this near alike, as a share of its size.
_SAME_BIND = 1e-5
#: A joint's sizes at rest and when bound are one if their ratio is this near to 1.
_SAME_SIZE = 1e-3


def _size(matrix: Doubles) -> float:
    """Negative for a mirror image."""
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))


def _scaling(size: float) -> Doubles:
    return np.diag([size, size, size, 1])


def used_binds(asset: Asset, run: MeshObject) -> slice:
    """An object's influences."""
    starts = asset.binding.starts
    return slice(*starts[[run.first_vertex, run.end_vertex]]) if len(starts) else slice(0, 0)


class Tree:
    """Finds which nodes must be joints. A mesh has only one skeleton, and no prim can hang from a joint."""

    def __init__(self, asset: Asset, moving: Iterable[int]) -> None:
        self.parents = [joint.parent for joint in asset.skeleton.joints]
        self.is_joint = [joint.is_bone for joint in asset.skeleton.joints]
        self._find_tops()
        for run in asset.objects:
            self._unite(np.unique(asset.binding.joints[asset.binding.binds[used_binds(asset, run)]]).tolist())
        for node in moving:
            self.is_joint[node] |= self.tops[node] is not None
        for node in reversed(range(len(self.parents))):
            if (
                self.is_joint[node]
                and (parent := self.parents[node]) is not None
                and self.tops[parent] is not None
            ):
                self.is_joint[parent] = True

    def anchor(self, node: int) -> int | None:
        """For a joint or what hangs from one, the transform that its skeleton lies in."""
        top = self.tops[node]
        return None if top is None else self.parents[top]

    def _find_tops(self) -> None:
        #: For each node the topmost joint at or above it, if there is one.
        self.tops: list[int | None] = []
        for node, parent in enumerate(self.parents):
            above = None if parent is None else self.tops[parent]
            self.tops.append(node if above is None and self.is_joint[node] else above)

    def _line(self, node: int | None) -> set[int]:
        """The node, and those above it."""
        line = set()
        while node is not None:
            line.add(node)
            node = self.parents[node]
        return line

    def _unite(self, joints: Sequence[int]) -> None:
        lines = [self._line(anchor) for anchor in {self.anchor(joint) for joint in joints}]
        if len(lines) > 1:
            for node in set.union(*lines) - set.intersection(*lines):
                self.is_joint[node] = True
            self._find_tops()


@dataclass
class _Joint:
    name: str
    parent: int | None
    is_bone: bool
    #: In the skeleton's space, as the asset has it.
    bind: Doubles
    #: Within its parent, as the asset has it.
    rest: Doubles
    #: What its space is shrunk by in the file.
    size: float


class Armature:
    """The joints of one Skeleton prim.

    UsdSkel keeps a joint's animated scale in 16 bits, and Blender's bones have none when they are bound. So
    each joint's size goes out of its own transforms, and into the lengths of what hangs from it.
    """

    def __init__(
        self, asset: Asset, nodes: Sequence[int], place: Doubles, binds: Doubles, worlds: Doubles
    ) -> None:
        """`place` is the skeleton's in the scene. So are `binds` and `worlds`, for all the asset's nodes."""
        to_skeleton = np.linalg.inv(place) if _size(place) else np.eye(4)
        #: The joint that each of the asset's nodes is.
        self.numbers = {node: number for number, node in enumerate(nodes)}
        self._joints: list[_Joint] = []
        self._sockets: list[tuple[str, int, Doubles]] = []
        for node in nodes:
            joint, bind = asset.skeleton.joints[node], to_skeleton @ binds[node]
            parent = None if joint.parent is None else self.numbers.get(joint.parent)
            if not _size(bind):
                bind = np.eye(4) if parent is None else self._joints[parent].bind
            size, at_rest = _size(bind), _size(to_skeleton @ worlds[node])
            size = at_rest if abs(at_rest / size - 1) < _SAME_SIZE else size
            self._joints.append(_Joint(joint.name, parent, joint.is_bone, bind, joint.rest.matrix, size))

    def sizes(self, joints: Sequence[int]) -> tuple[Doubles, Doubles]:
        """What the file's translations and scales of these joints are the asset's times."""
        own = [self._joints[joint] for joint in joints]
        above = np.array([1 if joint.parent is None else self._joints[joint.parent].size for joint in own])
        return above, above / [joint.size for joint in own]

    def hang(self, joint: int, local: Doubles) -> Doubles:
        """The geomBindTransform of a mesh that lies at `local` within a joint."""
        return self._joints[joint].bind @ local

    def add_socket(self, name: str, joint: int, local: Doubles) -> None:
        self._sockets.append((text(name), joint, _scaling(self._joints[joint].size) @ local))

    def skin(
        self, nodes: Sequence[int], inverse_binds: Doubles, points: Doubles
    ) -> tuple[list[int], Doubles]:
        """For a mesh's binds, the heaviest first: a joint for each, and the mesh's geomBindTransform.

        A skeleton has one bind pose. A mesh that was bound to a joint in another gets a twin of that joint.
        """
        joints = [self.numbers[node] for node in nodes]
        placement = self.hang(joints[0], inverse_binds[0])
        low, high = points.min(axis=0), points.max(axis=0)
        box = np.stack(np.meshgrid(*np.c_[low, high], [1])).reshape(4, -1)
        placed = placement @ box
        tolerance = _SAME_BIND * np.linalg.norm(np.ptp(placed, axis=1))
        for number, (joint, inverse_bind) in enumerate(zip(joints, inverse_binds, strict=True)):
            if np.abs(self.hang(joint, inverse_bind) @ box - placed).max() <= tolerance:
                continue
            name = self._joints[joint].name
            if not _size(inverse_bind) or not _size(placement):
                raise ValueError(f"an inverse bind of the joint {name!r} has no inverse, which USD needs")
            bind = placement @ np.linalg.inv(inverse_bind)
            joints[number] = len(self._joints)
            self._joints.append(_Joint(f"{name}_bind", joint, True, bind, np.eye(4), _size(bind)))
        return joints, placement

    def write(self, skeleton: Any) -> list[str]:
        """Returns the joints' paths."""
        joints, paths = self._joints, list[str]()
        for joint, name in zip(joints, identifiers(joint.name for joint in joints), strict=True):
            paths.append(name if joint.parent is None else f"{paths[joint.parent]}/{name}")
            if len(paths[-1]) > _LONGEST_PATH:
                raise ValueError(
                    f"the path of the joint {joint.name!r} is past the limit of {_LONGEST_PATH} letters"
                )
        above = self.sizes(range(len(joints)))[0]
        skeleton.CreateJointsAttr(paths)
        skeleton.CreateJointNamesAttr([text(joint.name) for joint in joints])
        skeleton.CreateBindTransformsAttr([matrix_to_usd(j.bind @ _scaling(1 / j.size)) for j in joints])
        rests = (
            _scaling(size) @ j.rest @ _scaling(1 / j.size) for size, j in zip(above, joints, strict=True)
        )
        skeleton.CreateRestTransformsAttr([matrix_to_usd(rest) for rest in rests])

        def add(name: str, kind: Any, values: Any) -> None:
            skeleton.GetPrim().CreateAttribute(name, kind, variability=Sdf.VariabilityUniform).Set(values)

        kinds = Sdf.ValueTypeNames
        if plain := [number for number, joint in enumerate(joints) if not joint.is_bone]:
            add(NOT_BONES, kinds.IntArray, plain)
        if self._sockets:
            names, holders, places = zip(*self._sockets, strict=True)
            add(SOCKETS[0], kinds.StringArray, Vt.StringArray(names))
            add(SOCKETS[1], kinds.IntArray, Vt.IntArray(holders))
            add(SOCKETS[2], kinds.Matrix4dArray, Vt.Matrix4dArray([matrix_to_usd(place) for place in places]))
        return paths
