"""UsdSkel's skins as a `Binding`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdSkel

from pliant._arrays import Doubles
from pliant._asset import MeshObject
from pliant._rig import Binding
from pliant._usd_stage import EARLIEST, array, matrices_from_usd
from pliant._usd_tree_reader import StoredSkeleton, inverses_of


@dataclass
class StoredSkin:
    """One mesh's. The tables have a row for each vertex."""

    skeleton: StoredSkeleton
    #: Into the skeleton's joints.
    joints: NDArray[np.int64]
    weights: Doubles
    placement: Doubles
    is_dual: bool

    def bound_at(self, worlds: Doubles) -> Doubles:
        """What takes the mesh into the scene as it was bound, given the asset's joints at rest."""
        # UsdSkel states binds in the world's space, but many exporters state them in the skeleton's.
        skeleton = self.skeleton
        own = np.eye(4) if skeleton.node is None else worlds[skeleton.node]
        as_world, as_own = (
            np.linalg.norm(space @ skeleton.binds - worlds[skeleton.joints]) for space in (np.eye(4), own)
        )
        return self.placement if 2 * as_world < as_own else own @ self.placement


def skinning_queries(
    prims: Iterable[Any], skeletons: Mapping[Any, StoredSkeleton]
) -> dict[Any, tuple[StoredSkeleton, Any]]:
    """By the path of each prim that USD binds to a skeleton."""
    cache = UsdSkel.Cache()
    queries: dict[Any, tuple[StoredSkeleton, Any]] = {}
    for root in (UsdSkel.Root(prim) for prim in prims if prim.IsA(UsdSkel.Root)):
        cache.Populate(root, Usd.TraverseInstanceProxies())
        for binding in cache.ComputeSkelBindings(root, Usd.TraverseInstanceProxies()):
            if skeleton := skeletons.get(binding.GetSkeleton().GetPath()):
                queries |= {q.GetPrim().GetPath(): (skeleton, q) for q in binding.GetSkinningTargets()}
    return queries


def read_skin(skeleton: StoredSkeleton, query: Any, vertex_count: int) -> StoredSkin:
    path, width = query.GetPrim().GetPath(), query.GetNumInfluencesPerComponent()
    primvars = query.GetJointIndicesPrimvar(), query.GetJointWeightsPrimvar()
    indices, weights = (array(primvar.ComputeFlattened(EARLIEST)) for primvar in primvars)
    rows = 1 if query.IsRigidlyDeformed() else vertex_count
    if len(indices) != rows * width or len(weights) != len(indices) or not np.isfinite(weights).all():
        raise ValueError(f"the joint indices and weights of {path} do not fit its {vertex_count} points")
    if len(skeleton.binds) != len(skeleton.joints):
        raise ValueError(f"the skeleton of {path} has no bind transforms")
    # The mesh may have its own order of joints. An index without a weight may be anything.
    numbers = {name: number for number, name in enumerate(skeleton.targets.joints)}
    order = np.array([*(numbers.get(name, -1) for name in query.GetJointOrder() or numbers), -1])
    joints = order[np.where(indices < 0, len(order), indices).clip(0, len(order) - 1).astype(np.int64)]
    if (joints[weights != 0] < 0).any():
        raise ValueError(f"{path} has weights for a joint that its skeleton lacks")
    weights = weights.reshape(rows, width)
    totals = weights.sum(axis=1, keepdims=True)
    weights = np.divide(weights, totals, out=np.zeros_like(weights), where=totals > 0)
    shape = vertex_count, width
    return StoredSkin(
        skeleton,
        np.broadcast_to(joints.reshape(rows, width), shape),
        np.broadcast_to(weights, shape),
        matrices_from_usd(query.GetGeomBindTransform(EARLIEST))[0],
        query.GetSkinningMethod() == UsdSkel.Tokens.dualQuaternion,
    )


def binding_of(objects: Sequence[MeshObject], skins: Sequence[StoredSkin | None]) -> Binding:
    if not any(skins):
        return Binding()
    joints, inverse_binds, counts, binds, weights, shares = list[int](), [], [], [], [], []
    for run, skin in zip(objects, skins, strict=True):
        vertex_count = run.end_vertex - run.first_vertex
        shares.append(np.full(vertex_count, float(skin is not None and skin.is_dual)))
        if skin is None:
            counts.append(np.zeros(vertex_count, np.int64))
            continue
        is_taken = skin.weights != 0
        used, places = np.unique(skin.joints[is_taken], return_inverse=True)
        counts.append(is_taken.sum(axis=1))
        binds.append(len(joints) + places)
        weights.append(skin.weights[is_taken])
        joints += [skin.skeleton.joints[joint] for joint in used]
        inverse_binds.append(
            inverses_of(skin.skeleton.binds[used], "a joint's bind transform") @ skin.placement
        )
    duals = np.concatenate(shares)
    return Binding(
        np.array(joints),
        np.concatenate(inverse_binds),
        np.cumsum(np.concatenate([[0], *counts])),
        np.concatenate(binds),
        np.concatenate(weights),
        duals if duals.any() else duals[:0],
    )
