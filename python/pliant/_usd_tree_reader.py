"""A stage's transforms and skeletons as one tree of joints."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdSkel

from pliant._arrays import Doubles
from pliant._rig import Joint, Transform
from pliant._usd_clip_reader import Targets, factors_of, joint_attributes, local_matrices, samples
from pliant._usd_skeletons import NOT_BONES, SOCKETS
from pliant._usd_stage import EARLIEST, matrices_from_usd, name_of, transform_keys
from pliant._usd_timeline import has_table

_IDENTITY = Transform()._packed()


@dataclass
class StoredSkeleton:
    #: The node of its prim.
    node: int | None
    animation: Any
    #: The asset's joint and the bind transform of each of its joints.
    joints: list[int] = field(default_factory=list)
    binds: Doubles = field(default_factory=lambda: np.empty((0, 4, 4)))
    targets: Targets = field(default_factory=Targets)


def value_of(prim: Any, name: str) -> Any:
    return prim.GetAttribute(name).Get() if prim.HasAttribute(name) else None


def inverses_of(matrices: Doubles, what: str) -> Doubles:
    if not np.isfinite(matrices).all() or not np.linalg.det(matrices).all():
        raise ValueError(f"{what} has no inverse")
    return np.asarray(np.linalg.inv(matrices), np.float64)


class TreeReader:
    """It starts with the Xforms and skeletons among `prims`. Meshes get their nodes on request."""

    def __init__(self, stage: Any, prims: Iterable[Any]) -> None:
        self._stage = stage
        self._nodes: dict[Any, int | None] = {Sdf.Path.absoluteRootPath: None}
        self.joints: list[Joint] = []
        #: As in `Take`.
        self.movers: list[tuple[Any, list[int]]] = []
        #: By path.
        self.skeletons: dict[Any, StoredSkeleton] = {}
        for prim in prims:
            if prim.IsA(UsdSkel.Skeleton):
                self.skeletons[prim.GetPath()] = self._read_skeleton(UsdSkel.Skeleton(prim))
            elif prim.IsA(UsdGeom.Xform):
                self.node(prim)

    def add_joint(
        self, name: str, parent: int | None, matrices: Doubles, *, is_bone: bool = False
    ) -> list[int]:
        """A joint that rests at the first matrix, and before it one for the shear if any of them has some."""
        factors, joints = factors_of(matrices), self.joints
        first, has_shear = len(joints), bool((factors[:, 1] != _IDENTITY).any())
        if has_shear:
            joints.append(Joint(f"{name}_shear", parent, Transform._of(factors[0, 0]), False))
        joints.append(
            Joint(name, first if has_shear else parent, Transform._of(factors[0, int(has_shear)]), is_bone)
        )
        return list(range(first, len(joints)))

    def node(self, prim: Any) -> int | None:
        """The joint that has a prim's space."""
        for path in prim.GetPath().GetPrefixes():
            if path not in self._nodes:
                self._nodes[path] = self._add_node(
                    self._stage.GetPrimAtPath(path), self._nodes[path.GetParentPath()]
                )
        return self._nodes[prim.GetPath()]

    def _add_node(self, prim: Any, parent: int | None) -> int | None:
        movable = UsdGeom.Xformable(prim)
        if not movable:
            return parent
        steps = movable.GetOrderedXformOps()
        if not steps and not movable.GetResetXformStack() and self._adds_nothing(prim):
            return parent
        keys = sorted(set(transform_keys(prim)))
        has_default = all(step.GetAttr().Get() is not None for step in steps)
        between = [(a + b) / 2 for a, b in pairwise(keys)] if len(steps) > 1 else []
        matrices = local_matrices(
            prim, [Usd.TimeCode.Default() if has_default else EARLIEST, *keys, *between]
        )
        joints = self.add_joint(name_of(prim), None if movable.GetResetXformStack() else parent, matrices)
        if len(keys) > 1 or (matrices != matrices[0]).any():
            self.movers.append((prim, joints))
        return joints[-1]

    def _adds_nothing(self, prim: Any) -> bool:
        """For a prim without a transform: whether it is only there because USD needs it."""
        if prim.IsA(UsdSkel.Skeleton):
            rivals = (p for p in prim.GetParent().GetChildren() if p != prim and p.IsA(UsdSkel.Skeleton))
            return not value_of(prim, "joints") or not any(value_of(rival, "joints") for rival in rivals)
        return bool(prim == self._stage.GetDefaultPrim()) and has_table(self._stage)

    def _read_skeleton(self, schema: Any) -> StoredSkeleton:
        prim, paths = schema.GetPrim(), list(schema.GetJointsAttr().Get() or ())
        source = UsdSkel.BindingAPI(prim).GetInheritedAnimationSource()
        skeleton = StoredSkeleton(
            self.node(prim), UsdSkel.Animation(source) if source and source.IsA(UsdSkel.Animation) else None
        )
        parents = list(UsdSkel.Topology(paths).GetParentIndices())
        if any(parent >= joint for joint, parent in enumerate(parents)):
            raise ValueError(f"the joints of {prim.GetPath()} have to come after their parents")
        skeleton.binds = matrices_from_usd(schema.GetBindTransformsAttr().Get())
        rests = matrices_from_usd(schema.GetRestTransformsAttr().Get())
        if not len(rests) and len(skeleton.binds) == len(paths):
            inverses = inverses_of(skeleton.binds, f"a bind transform of {prim.GetPath()}")
            rests = np.concatenate([inverses, [np.eye(4)]])[parents] @ skeleton.binds
        if len(rests) != len(paths) or len(skeleton.binds) not in (0, len(paths)):
            raise ValueError(
                f"{prim.GetPath()} needs a rest and a bind transform for each of its {len(paths)} joints"
            )
        names = list(schema.GetJointNamesAttr().Get() or ())
        names = names if len(names) == len(paths) else [path.rpartition("/")[2] for path in paths]
        plain, posed = set(value_of(prim, NOT_BONES) or ()), self._held_pose(skeleton.animation)
        for number, (path, parent) in enumerate(zip(paths, parents, strict=True)):
            above = skeleton.node if parent < 0 else skeleton.joints[parent]
            added = self.add_joint(
                names[number], above, posed.get(path, rests[number]), is_bone=number not in plain
            )
            skeleton.joints.append(added[-1])
            skeleton.targets.joints[path] = added
        for name, holder, place in zip(*(value_of(prim, key) or () for key in SOCKETS), strict=False):
            if 0 <= holder < len(paths):
                self.add_joint(name, skeleton.joints[holder], matrices_from_usd(place))
        return skeleton

    @staticmethod
    def _held_pose(animation: Any) -> dict[str, Doubles]:
        """An animation without samples holds its joints in one pose, which is then their rest."""
        attributes = joint_attributes(animation) if animation else ()
        if not attributes or any(a.GetNumTimeSamples() or not a.HasAuthoredValue() for a in attributes):
            return {}
        paths = animation.GetJointsAttr().Get() or ()
        columns = (
            samples(a, [EARLIEST], len(paths), n)[0] for a, n in zip(attributes, (3, 4, 3), strict=True)
        )
        return {path: Transform(*values).matrix for path, *values in zip(paths, *columns, strict=True)}
