"""UsdSkel's blendshapes, and stages that are only a set of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, UsdSkel, Vt

from pliant._arrays import Doubles
from pliant._usd_stage import EARLIEST, Namer, Names, array, floats, text

#: In a layer's custom data: the file is a set of blendshapes, and no pose of a character that has some.
_MARK = "pliant:blendshapes"
#: In a blendshape's custom data: the name of the one that it is a stage on the way to.
IN_BETWEEN_OF = "pliant:inBetweenOf"


def is_shape_set(stage: Any) -> bool:
    """Whether Pliant wrote it as one, and nobody has animated it since."""
    if _MARK not in stage.GetRootLayer().customLayerData:
        return False
    animations = (prim for prim in stage.Traverse() if prim.IsA(UsdSkel.Animation))
    return not any(attribute.GetNumTimeSamples() for prim in animations for attribute in prim.GetAttributes())


def bound_shapes(mesh: Any) -> Iterator[tuple[str, Any]]:
    """Each of a mesh's blendshapes, with the name that animations know it by."""
    binding, stage = UsdSkel.BindingAPI(mesh.GetPrim()), mesh.GetPrim().GetStage()
    names, paths = binding.GetBlendShapesAttr(), binding.GetBlendShapeTargetsRel()
    if names and paths:
        for name, path in zip(names.Get() or (), paths.GetTargets(), strict=False):
            if target := UsdSkel.BlendShape(stage.GetPrimAtPath(path)):
                yield name, target


def read_offsets(target: Any, given: Any, vertex_count: int) -> tuple[NDArray[np.int64], Doubles]:
    """Rising vertices, and their offsets. `given` are the target's own, or an in-between's."""
    offsets = array(given, 3)
    listed = array(target.GetPointIndicesAttr().Get(), dtype=np.int64)
    if not len(offsets):
        return listed[:0], offsets
    moved = listed if len(listed) else np.arange(vertex_count)
    if len(moved) != len(offsets) or moved.min() < 0 or moved.max() >= vertex_count:
        raise ValueError(f"the offsets of {target.GetPath()} do not fit its {vertex_count} points")
    vertices, places = np.unique(moved, return_inverse=True)
    sums = np.zeros((len(vertices), 3))
    np.add.at(sums, places, offsets)
    return vertices[sums.any(axis=1)], sums[sums.any(axis=1)]


def write_offsets(
    target: Any, vertices: NDArray[Any], offsets: Doubles, normal_offsets: NDArray[Any] | None
) -> None:
    if not len(vertices):
        # No indices would mean every point.
        vertices, offsets = np.zeros(1), np.zeros((1, 3))
        normal_offsets = None if normal_offsets is None else offsets
    target.CreateOffsetsAttr(Vt.Vec3fArray.FromNumpy(floats(offsets, "an offset")))
    if normal_offsets is not None:
        target.CreateNormalOffsetsAttr(Vt.Vec3fArray.FromNumpy(floats(normal_offsets, "a normal")))
    target.CreatePointIndicesAttr(Vt.IntArray.FromNumpy(vertices.astype(np.int32)))


class Blendshapes:
    """Those of some meshes. Shapes of one name, as on a face and its teeth, are one blendshape."""

    def __init__(self, meshes: Sequence[Any]) -> None:
        self._meshes = meshes
        self._targets: dict[str, list[tuple[int, Any]]] = {}
        for number, mesh in enumerate(meshes):
            taken = Names()
            for name, target in bound_shapes(mesh):
                self._targets.setdefault(taken.take(name), []).append((number, target))
        self.names = list(self._targets)

    def has_inbetweens(self) -> bool:
        return any(target.GetInbetweens() for bound in self._targets.values() for _, target in bound)

    def pose(self, shape: int, rest: Sequence[Doubles]) -> list[Doubles]:
        """Each mesh's points in world space, with one shape at full weight."""
        parts = [points.copy() for points in rest]
        for number, target in self._targets[self.names[shape]]:
            moved, offsets = read_offsets(target, target.GetOffsetsAttr().Get(), len(parts[number]))
            matrix = np.array(self._meshes[number].ComputeLocalToWorldTransform(EARLIEST))
            parts[number][moved] += offsets @ matrix[:3, :3]
        return parts


class Rig:
    """Binds a mesh to a skeleton of one joint, whose animation has a weight of 0 for each blendshape.

    USD applies blendshapes only within a SkelRoot, which the mesh's parent becomes.
    """

    def __init__(self, mesh: Any, names: Sequence[str], namer: Namer) -> None:
        prim = mesh.GetPrim()
        stage = prim.GetStage()
        root = UsdSkel.Root.Define(stage, prim.GetPath().GetParentPath())
        stage.SetDefaultPrim(root.GetPrim())
        stage.GetRootLayer().customLayerData = {_MARK: True}
        root.CreateExtentAttr(mesh.GetExtentAttr().Get())

        taken = Names()
        #: USD tells shapes apart by their names, so these are all different.
        self.names = [taken.take(text(name)) for name in names]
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

        self._targets = [namer.define(UsdSkel.BlendShape, prim.GetPath(), name) for name in self.names]
        binding = UsdSkel.BindingAPI.Apply(prim)
        binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
        binding.CreateJointIndicesPrimvar(True, 1).Set([0])
        binding.CreateJointWeightsPrimvar(True, 1).Set([1.0])
        binding.CreateBlendShapesAttr(self.names)
        binding.CreateBlendShapeTargetsRel().SetTargets([target.GetPath() for target in self._targets])

    def set_offsets(self, shape: int, offsets: Doubles, normal_offsets: np.ndarray[Any, Any] | None) -> None:
        moved = np.flatnonzero(floats(offsets, "an offset").any(axis=1))
        turns = None if normal_offsets is None else normal_offsets[moved]
        write_offsets(self._targets[shape], moved, offsets[moved], turns)
