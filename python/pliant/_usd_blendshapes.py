"""UsdSkel's blendshapes, for the classes of `_usd`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Gf, Tf, Usd, UsdSkel, Vt

from pliant._arrays import Doubles

#: In a layer's custom data: the file is a set of blendshapes, and no pose of a character that has some.
_MARK = "pliant:blendshapes"


def is_shape_set(stage: Any) -> bool:
    return _MARK in stage.GetRootLayer().customLayerData


def _unused(name: str, taken: set[str]) -> str:
    """The name, numbered if it is taken. It is taken afterwards."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free


class Blendshapes:
    """Those of some meshes. Shapes of one name, as on a face and its teeth, are one blendshape."""

    def __init__(self, meshes: Sequence[Any]) -> None:
        self._meshes = meshes
        self._targets: dict[str, list[tuple[int, Any]]] = {}
        for number, mesh in enumerate(meshes):
            binding, stage = UsdSkel.BindingAPI(mesh.GetPrim()), mesh.GetPrim().GetStage()
            names, paths = binding.GetBlendShapesAttr(), binding.GetBlendShapeTargetsRel()
            if not names or not paths:
                continue
            taken: set[str] = set()
            for name, path in zip(names.Get() or (), paths.GetTargets(), strict=False):
                if target := UsdSkel.BlendShape(stage.GetPrimAtPath(path)):
                    self._targets.setdefault(_unused(name, taken), []).append((number, target))
        self.names = list(self._targets)

    def has_inbetweens(self) -> bool:
        return any(target.GetInbetweens() for bound in self._targets.values() for _, target in bound)

    def pose(self, shape: int, rest: Sequence[Doubles]) -> list[Doubles]:
        """Each mesh's points in world space, with one shape at full weight."""
        parts = [points.copy() for points in rest]
        for number, target in self._targets[self.names[shape]]:
            points = parts[number]
            offsets = np.array(target.GetOffsetsAttr().Get() or (), np.float64).reshape(-1, 3)
            if not len(offsets):
                continue
            moved = np.array(target.GetPointIndicesAttr().Get() or range(len(points)), np.int64)
            if len(moved) != len(offsets) or moved.min() < 0 or moved.max() >= len(points):
                raise ValueError(f"the offsets of {target.GetPath()} do not fit its {len(points)} points")
            matrix = np.array(self._meshes[number].ComputeLocalToWorldTransform(Usd.TimeCode.EarliestTime()))
            np.add.at(points, moved, offsets @ matrix[:3, :3])
        return parts


class Rig:
    """Binds a mesh to a skeleton of one joint, whose animation has a weight of 0 for each blendshape.

    USD applies blendshapes only within a SkelRoot, which the mesh's parent becomes.
    """

    def __init__(self, mesh: Any, names: Sequence[str]) -> None:
        prim = mesh.GetPrim()
        stage = prim.GetStage()
        root = UsdSkel.Root.Define(stage, prim.GetPath().GetParentPath())
        stage.SetDefaultPrim(root.GetPrim())
        stage.GetRootLayer().customLayerData = {_MARK: True}
        root.CreateExtentAttr(mesh.GetExtentAttr().Get())

        taken: set[str] = set()
        #: USD tells shapes apart by their names, so these are all different.
        self.names = [_unused(name, taken) for name in names]
        skeleton = UsdSkel.Skeleton.Define(stage, root.GetPath().AppendChild(f"{prim.GetName()}_skeleton"))
        skeleton.CreateJointsAttr(["root"])
        skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)])
        skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)])
        weights = UsdSkel.Animation.Define(stage, skeleton.GetPath().AppendChild("weights"))
        weights.CreateBlendShapesAttr(self.names)
        weights.CreateBlendShapeWeightsAttr([0.0] * len(names))
        UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets(
            [weights.GetPath()]
        )

        taken = set()
        paths = [prim.GetPath().AppendChild(_unused(Tf.MakeValidIdentifier(n), taken)) for n in self.names]
        self._targets = [UsdSkel.BlendShape.Define(stage, path) for path in paths]
        binding = UsdSkel.BindingAPI.Apply(prim)
        binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
        binding.CreateJointIndicesPrimvar(True, 1).Set([0])
        binding.CreateJointWeightsPrimvar(True, 1).Set([1.0])
        binding.CreateBlendShapesAttr(self.names)
        binding.CreateBlendShapeTargetsRel().SetTargets(paths)

    def set_offsets(self, shape: int, offsets: Doubles, normal_offsets: np.ndarray[Any, Any] | None) -> None:
        if np.abs(offsets).max() > np.finfo(np.float32).max:
            raise ValueError("an offset is too large for USD's floats")
        narrow = offsets.astype(np.float32)
        moved = np.flatnonzero(narrow.any(axis=1))
        if not len(moved):
            # No indices would mean every point.
            moved = np.zeros(1, np.intp)
        self._targets[shape].CreateOffsetsAttr(Vt.Vec3fArray.FromNumpy(narrow[moved]))
        if normal_offsets is not None:
            self._targets[shape].CreateNormalOffsetsAttr(Vt.Vec3fArray.FromNumpy(normal_offsets[moved]))
        self._targets[shape].CreatePointIndicesAttr(Vt.IntArray.FromNumpy(moved.astype(np.int32)))
