"""UsdSkel's skins, for the classes of `_usd`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Usd, UsdSkel

from pliant._arrays import Doubles

_FIRST = Usd.TimeCode.EarliestTime()


def _skeleton_of(mesh: Any) -> Any:
    """None unless joints move the mesh. The one joint that holds a set of blendshapes does not count."""
    binding = UsdSkel.BindingAPI(mesh.GetPrim())
    weights = binding.GetJointWeightsAttr()
    if not weights or not weights.HasAuthoredValue() or not UsdSkel.Root.Find(mesh.GetPrim()):
        return None
    skeleton = binding.GetInheritedSkeleton()
    if not skeleton:
        return None
    shapes = binding.GetBlendShapesAttr()
    holds_shapes = len(skeleton.GetJointsAttr().Get() or ()) == 1 and shapes and shapes.HasAuthoredValue()
    return None if holds_shapes else skeleton


def has_skin(meshes: Sequence[Any]) -> bool:
    return any(_skeleton_of(mesh) for mesh in meshes)


def bound_points(mesh: Any, stored: Doubles) -> Doubles:
    """A mesh's points as they were bound, carried to where the skeleton's root now rests.

    `stored` has them under the mesh's own transform, which skinning ignores.
    """
    skeleton = _skeleton_of(mesh)
    binds = skeleton.GetBindTransformsAttr().Get() if skeleton else None
    if not binds or binds[0].GetDeterminant() == 0:
        return stored
    rests = skeleton.GetRestTransformsAttr().Get() or binds
    place = binds[0].GetInverse() * rests[0] * skeleton.ComputeLocalToWorldTransform(_FIRST)
    bind = UsdSkel.BindingAPI(mesh.GetPrim()).GetGeomBindTransformAttr()
    matrix = np.array(bind.Get(_FIRST) * place if bind and bind.HasAuthoredValue() else place)
    default = mesh.GetPointsAttr().Get()
    points = np.array(mesh.GetPointsAttr().Get(_FIRST) if default is None else default, np.float64)
    return np.asarray(points.reshape(-1, 3) @ matrix[:3, :3] + matrix[3, :3])
