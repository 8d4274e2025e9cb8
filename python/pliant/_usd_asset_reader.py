"""A stage with skeletons or moving transforms as an asset."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import UsdGeom, UsdSkel

from pliant import _core, _values
from pliant._arrays import Doubles
from pliant._asset import Asset, MeshObject, Units
from pliant._errors import Note
from pliant._mesh import wrap
from pliant._rig import Blendshape, Clip, Offsets
from pliant._usd_blendshapes import IN_BETWEEN_OF, bound_shapes, is_shape_set, read_offsets
from pliant._usd_clip_reader import (
    Channel,
    ClipReader,
    Take,
    animation_keys,
)
from pliant._usd_meshes import Faces, joined, left_out, starts
from pliant._usd_skin_reader import StoredSkin, binding_of, read_skin, skinning_queries
from pliant._usd_stage import (
    AXES,
    array,
    at_rest,
    is_hidden,
    name_of,
    open_stage,
    rendered,
    stated_fps,
    time_range,
    transform_keys,
    used_files,
)
from pliant._usd_timeline import Span, has_table, read_table
from pliant._usd_tree_reader import StoredSkeleton, TreeReader, inverses_of, value_of


class AssetReader:
    """The file layer asks `is_asset` first, then for the `outline`, and then for any `clip`."""

    def __init__(self, path: str) -> None:
        self._path, self._stage = path, open_stage(path)
        self._prims = list(rendered(self._stage))
        has_mesh = any(prim.IsA(UsdGeom.Mesh) for prim in self._prims)
        self._kind = UsdGeom.Mesh if has_mesh else UsdGeom.Points
        shapes = (self._kind(prim) for prim in self._prims if prim.IsA(self._kind))
        self._shapes = [shape for shape in shapes if shape.GetPointsAttr().HasAuthoredValue()]
        self._is_own = has_table(self._stage)

        self._asset = Asset()
        self._notes = left_out(path, (prim for prim in self._prims if not is_hidden(prim)), self._kind)
        self._skins: list[StoredSkin | None] = []
        self._takes: list[Take] = []

    def is_asset(self) -> bool:
        if any(
            s.GetPointsAttr().GetNumTimeSamples() > 1 and not is_hidden(s.GetPrim()) for s in self._shapes
        ):
            return False
        if self._is_own or any(prim.IsA(UsdSkel.Skeleton) for prim in self._prims):
            return not is_shape_set(self._stage)
        above = {path for shape in self._shapes for path in shape.GetPath().GetPrefixes()}
        return any(len(set(transform_keys(self._stage.GetPrimAtPath(path)))) > 1 for path in above)

    def layers(self) -> list[str]:
        return used_files(self._stage)

    def outline(self) -> _core.Asset:
        asset, stage = self._asset, self._stage
        self._tree = TreeReader(stage, self._prims)
        asset.skeleton.joints = self._tree.joints
        points = [array(at_rest(shape.GetPointsAttr()), 3) for shape in self._shapes]
        pairs = zip(self._shapes, points, strict=True)
        parts = [Faces(shape, len(own)) for shape, own in pairs] if self._kind is UsdGeom.Mesh else []
        mesh = joined(self._path, stage, points, parts)
        self._read_objects(points, parts)
        self._read_normals(points, parts)
        asset.binding = binding_of(asset.objects, self._skins)
        asset.units = Units(UsdGeom.GetStageMetersPerUnit(stage), AXES[UsdGeom.GetStageUpAxis(stage).upper()])
        self._takes = self._find_takes()
        asset.clips = [Clip(take.span.name, fps=take.span.fps) for take in self._takes]
        if any(
            UsdGeom.Imageable(prim).GetVisibilityAttr().GetNumTimeSamples() > 1
            for prim in self._prims
            if prim.IsA(UsdGeom.Imageable)
        ):
            self._notes.append(
                Note(f"{self._path}: keys on visibility are left out; the first frame's counts")
            )
        mesh.name, mesh.notes = self._path, self._notes
        asset.mesh = wrap(mesh)
        return asset._to_core()

    def bound_at(self) -> list[list[list[float]] | None]:
        """For each object, four rows in the library's order."""
        worlds = self._asset.skeleton.world()
        return [
            _values.packed_matrices(skin.bound_at(worlds)).reshape(4, 3).tolist() if skin else None
            for skin in self._skins
        ]

    def clip(self, number: int, fps: float | None) -> _core.Clip:
        weights = [shape.weight for shape in self._asset.blendshapes]
        rate = self._stage.GetTimeCodesPerSecond()
        return (
            ClipReader(self._takes[number], rate, self._asset.skeleton.joints, weights).read(fps)._to_core()
        )

    def _read_objects(self, points: list[Doubles], parts: list[Faces]) -> None:
        queries = skinning_queries(self._prims, self._tree.skeletons)
        vertices = starts(map(len, points))
        faces = starts(len(part.sizes) for part in parts) if parts else [0] * len(vertices)
        for number, shape in enumerate(self._shapes):
            prim = shape.GetPrim()
            run = MeshObject(0, vertices[number], vertices[number + 1], faces[number], faces[number + 1])
            run.is_hidden = is_hidden(prim)
            skeleton, query = queries.get(prim.GetPath(), (None, None))
            skin = None
            if skeleton and query and query.HasJointInfluences():
                skin = read_skin(skeleton, query, len(points[number]))
                skin = self._hang(run, name_of(prim), skin, query.IsRigidlyDeformed())
            else:
                if value_of(prim, "primvars:skel:jointWeights") and not is_hidden(prim):
                    self._notes.append(
                        Note(f"{self._path}: USD binds {prim.GetPath()} to no skeleton, so it has no skin")
                    )
                node = self._tree.node(prim)
                assert node is not None
                run.joint = node
            self._skins.append(skin)
            self._asset.objects.append(run)
            self._read_shapes(shape, run, skeleton)

    def _hang(self, run: MeshObject, name: str, skin: StoredSkin, is_rigid: bool) -> StoredSkin | None:
        """Gives a bound mesh its node, as its prim's transform plays no part. A prop then needs no skin."""
        skeleton, holders = skin.skeleton, skin.joints[:1][skin.weights[:1] != 0]
        if is_rigid and len(holders) == 1:
            local = (
                inverses_of(skeleton.binds[holders], f"the bind transform that {name} has") @ skin.placement
            )
            run.joint = self._tree.add_joint(name, skeleton.joints[holders[0]], local)[-1]
            return None
        run.joint, run.inverse_bind = self._tree.add_joint(name, skeleton.node, np.eye(4))[-1], skin.placement
        return skin

    def _read_shapes(self, shape: Any, run: MeshObject, skeleton: StoredSkeleton | None) -> None:
        """Their normal offsets are for the object's vertices, until `_read_normals` has them."""
        shapes, numbers = self._asset.blendshapes, dict[str, int]()
        stored = self._stored_weights(skeleton.animation if skeleton else None)

        def add(name: str, target: Any, points: Any, normals: Any, after: int | None) -> int:
            count, owner = run.end_vertex - run.first_vertex, len(self._asset.objects) - 1
            moved, turned = (Offsets(*read_offsets(target, given, count)) for given in (points, normals))
            moved.indices += run.first_vertex
            shapes.append(Blendshape(name, moved, owner, 0, turned, after))
            return len(shapes) - 1

        for key, target in bound_shapes(shape):
            name = name_of(target.GetPrim()) if self._is_own else key
            after = numbers.get(str(target.GetPrim().GetCustomDataByKey(IN_BETWEEN_OF)))
            numbers[key] = add(
                name, target, target.GetOffsetsAttr().Get(), target.GetNormalOffsetsAttr().Get(), after
            )
            channel = Channel([numbers[key]], [1])
            for step in target.GetInbetweens():
                # USD passes over one whose weight is taken.
                if np.isfinite(peak := step.GetWeight()) and peak not in (0, *channel.peaks):
                    own = f"{name}_{step.GetAttr().GetBaseName()}"
                    channel.shapes.append(
                        add(own, target, step.GetOffsets(), step.GetNormalOffsets(), numbers[key])
                    )
                    channel.peaks.append(peak)
            for number, share in zip(
                channel.shapes, channel.shares(np.array([stored.get(key, 0.0)]))[0], strict=True
            ):
                shapes[number].weight = share
            if skeleton:
                skeleton.targets.channels.setdefault(key, []).append(channel)

    @staticmethod
    def _stored_weights(animation: Any) -> dict[str, float]:
        if not animation:
            return {}
        names, weights = animation.GetBlendShapesAttr().Get(), animation.GetBlendShapeWeightsAttr().Get()
        return dict(zip(names or (), weights or (), strict=False))

    def _read_normals(self, points: list[Doubles], parts: list[Faces]) -> None:
        """Where some meshes have them, they are worked out for the others."""
        asset, firsts = self._asset, starts(len(part.normals) for part in parts)
        for shape in asset.blendshapes:
            if parts and len(parts[shape.object].normals) and not parts[shape.object].has_hard_edges:
                shape.normals.indices += firsts[shape.object]
            else:
                shape.normals = Offsets()
        if not firsts[-1]:
            return
        normals = [part.normals for part in parts]
        places = [part.corner_normals + first for part, first in zip(parts, firsts, strict=False)]
        for number, part in enumerate(parts):
            if not len(part.normals) and len(part.corners):
                places[number] = part.corners + sum(map(len, normals))
                normals.append(part.smooth_normals(points[number]))
        asset.normals, asset.corner_normals = np.concatenate(normals), np.concatenate(places)

    def _find_takes(self) -> list[Take]:
        stage, fps, skeletons = self._stage, stated_fps(self._stage), self._tree.skeletons.values()
        bound = [(s.animation, s.targets) for s in skeletons if s.animation]
        if self._is_own and (spans := read_table(stage)):
            return [Take(span, bound, self._tree.movers) for span in spans]
        keyed = {a.GetPath(): keys for a, _ in bound if (keys := animation_keys(a))}
        keys = [
            time
            for own in (*keyed.values(), *(transform_keys(p) for p, _ in self._tree.movers))
            for time in own
        ]
        takes = []
        if keys:
            name = (
                name_of(stage.GetPrimAtPath(next(iter(keyed)))) if len(keyed) == 1 else Path(self._path).stem
            )
            takes.append(Take(Span(name, *time_range(stage, keys), fps), bound, self._tree.movers))
        # A skeleton plays one animation, so exporters leave its other clips lying beside it.
        for animation in (UsdSkel.Animation(p) for p in self._prims if p.IsA(UsdSkel.Animation)):
            if animation.GetPath() in keyed or not (keys := animation_keys(animation)):
                continue
            named = {*(animation.GetJointsAttr().Get() or ()), *(animation.GetBlendShapesAttr().Get() or ())}
            if moved := [s.targets for s in skeletons if named & {*s.targets.joints, *s.targets.channels}]:
                span = Span(name_of(animation.GetPrim()), min(keys), max(keys), fps)
                takes.append(Take(span, [(animation, moved[0])]))
            else:
                self._notes.append(
                    Note(f"{self._path}: {animation.GetPath()} moves no skeleton here, and is left out")
                )
        return takes
