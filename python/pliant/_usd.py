"""USD through usd-core. The file layer calls these two classes; see docs/formats.md for what they keep."""

import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdSkel, UsdUtils, Vt

from pliant import _core
from pliant._arrays import Doubles
from pliant._errors import Note
from pliant._usd_blendshapes import Blendshapes, Rig, is_shape_set
from pliant._usd_skins import bound_points, has_skin

_NO_INDEX = 2**32 - 1
_FASTEST_FRAMES = 240
#: Points that are held before a crate file is asked to put them on disk.
_POINTS_HELD = 4_000_000


def _cause(error: Exception) -> str:
    """Without the place in USD's own source."""
    return re.sub(
        r"\s*Error in '.*?' at line \d+ in file \S+ : '(.*?)'\s*(\n|$)", r"\1 ", str(error), flags=re.S
    ).strip()


def _array(value: Any, *shape: int, dtype: type = np.float64) -> np.ndarray[Any, Any]:
    return np.array(() if value is None else value, dtype).reshape(-1, *shape)


def _key_times(attribute: Any) -> list[float]:
    """Those of its samples, or of its spline's knots, which are no samples."""
    knots = attribute.GetSpline().GetKnots().keys() if attribute.HasSpline() else ()
    return [*attribute.GetTimeSamples(), *knots]


def named_layers(path: str) -> list[str]:
    return [name for names in UsdUtils.ExtractExternalReferences(path) for name in names]


def _open(path: str) -> Any:
    """The stage as it is on disk, whatever layers USD still holds for others in this process."""
    try:
        root = Sdf.Layer.FindOrOpen(path, {"reader": uuid.uuid4().hex})
        stage = Usd.Stage.Open(root)
    except Tf.ErrorException as error:
        raise ValueError(f"it is not a USD file, or is damaged: {_cause(error)}") from None
    for layer in stage.GetUsedLayers():
        if layer != root and not layer.anonymous and not layer.dirty:
            layer.Reload()
    if errors := stage.GetCompositionErrors():
        raise ValueError(str(errors[0]))
    return stage


def _shown(stage: Any) -> Iterator[Any]:
    """The geometry that a render of the first frame has. An instancer stands for all that is below it."""
    time = stage.GetStartTimeCode() if stage.HasAuthoredTimeCodeRange() else Usd.TimeCode.EarliestTime()
    prims = iter(stage.Traverse(Usd.TraverseInstanceProxies()))
    for prim in prims:
        if prim.IsA(UsdGeom.PointInstancer):
            prims.PruneChildren()
        elif not prim.IsA(UsdGeom.Gprim):
            continue
        shape = UsdGeom.Imageable(prim)
        if shape.ComputeVisibility(time) != "invisible" and shape.ComputePurpose() in ("default", "render"):
            yield prim


class Source:
    """A stage's visible meshes as one, in world space. Where it has none, its point clouds."""

    def __init__(self, path: str, fps: float | None, blendshapes: bool) -> None:
        stage = self._stage = _open(path)
        stage.SetEditTarget(stage.GetSessionLayer())
        skinned = any(prim.IsA(UsdSkel.Root) for prim in stage.Traverse(Usd.TraverseInstanceProxies()))
        # Skinning cannot be baked into an instance.
        while skinned and (instances := [prim for prim in stage.Traverse() if prim.IsInstance()]):
            for prim in instances:
                prim.SetInstanceable(False)
        shown = list(_shown(stage))
        kind = UsdGeom.Mesh if any(prim.IsA(UsdGeom.Mesh) for prim in shown) else UsdGeom.Points
        self._prims = [kind(p) for p in shown if p.IsA(kind) and kind(p).GetPointsAttr().HasAuthoredValue()]
        if not self._prims:
            raise ValueError("it holds no visible mesh or points")
        others = ", ".join(sorted({prim.GetTypeName() for prim in shown if not prim.IsA(kind)}))
        self._notes = [Note(f"{path}: these kinds of prim are left out: {others}")] if others else []
        self._rest = self._points(self._prims, None)
        self._bound = list(map(bound_points, self._prims, self._rest))
        if has_skin(self._prims):
            self._notes.append(
                Note(
                    f"{path}: its skin is applied to the frames; no output keeps its joints or weights", False
                )
            )
        shapes = Blendshapes(self._prims)
        if shapes.has_inbetweens():
            self._notes.append(
                Note(f"{path}: blendshapes that are read or kept lose their in-between shapes")
            )
        blendshapes = blendshapes and bool(shapes.names)
        if skinned and not blendshapes:
            UsdSkel.BakeSkinning(stage.Traverse())
        # Many exporters state only the time codes' rate, and mean frames by it.
        codes = stage.GetTimeCodesPerSecond()
        stated = stage.HasAuthoredMetadata("framesPerSecond") or codes > _FASTEST_FRAMES
        self._fps = fps or (stage.GetFramesPerSecond() if stated else codes)
        self._times = [] if blendshapes else self._frame_times()
        implied = is_shape_set(stage) and shapes.names and not self._times
        #: Set where the frames are blendshapes.
        self._shapes = shapes if blendshapes or implied else None

    def _frame_times(self) -> list[float]:
        """The stage's range, or else that of the samples; none if nothing moves."""
        samples = [time for shape in self._prims for time in shape.GetPointsAttr().GetTimeSamples()]
        above = {path for shape in self._prims for path in shape.GetPath().GetPrefixes()}
        for movable in (UsdGeom.Xformable(self._stage.GetPrimAtPath(path)) for path in above):
            for step in movable.GetOrderedXformOps() if movable else ():
                samples += _key_times(step.GetAttr())
        if not samples:
            return []
        first, last = min(samples), max(samples)
        if (
            self._stage.HasAuthoredTimeCodeRange()
            and self._stage.GetEndTimeCode() >= self._stage.GetStartTimeCode()
        ):
            first, last = self._stage.GetStartTimeCode(), self._stage.GetEndTimeCode()
        rate = self._stage.GetTimeCodesPerSecond()
        return [
            first + frame * (rate / self._fps)
            for frame in range(_core.frames_in((last - first) / rate, self._fps))
        ]

    @staticmethod
    def _points(shapes: list[Any], time: float | None) -> list[Doubles]:
        """With no time, at rest: the default value where there is one, and else the first sample."""
        code = Usd.TimeCode.EarliestTime() if time is None else Usd.TimeCode(time)
        transforms = UsdGeom.XformCache(code)
        placed = []
        for shape in shapes:
            default = shape.GetPointsAttr().Get() if time is None else None
            points = _array(shape.GetPointsAttr().Get(code) if default is None else default, 3)
            matrix = np.array(transforms.GetLocalToWorldTransform(shape.GetPrim()))
            placed.append(points if (matrix == np.eye(4)).all() else points @ matrix[:3, :3] + matrix[3, :3])
        return placed

    def layers(self) -> list[str]:
        return [layer.realPath.partition("[")[0] for layer in self._stage.GetUsedLayers() if layer.realPath]

    def sizes(self) -> tuple[int, int, float | None]:
        frames = len(self.frame_names() or self._times) or 1
        return sum(map(len, self._rest)), frames, self._fps if self._times else None

    def bind_pose(self) -> Doubles:
        """One frame, or none if the stored points are the bound ones."""
        bound, stored = np.concatenate(self._bound), np.concatenate(self._rest)
        differs = np.abs(bound - stored).max() > 1e-4 * np.linalg.norm(np.ptp(stored, axis=0))
        return bound[None][: int(differs)]

    def frame_names(self) -> list[str]:
        return self._shapes.names if self._shapes else []

    def frame(self, number: int) -> Doubles:
        if self._shapes:
            return np.concatenate(self._shapes.pose(number, self._rest))[None]
        parts = self._points(self._prims, self._times[number]) if self._times else self._rest
        for shape, points, rest in zip(self._prims, parts, self._rest, strict=True):
            if len(points) != len(rest):
                raise ValueError(
                    f"{shape.GetPath()} has {len(points)} points in frame {number}, and {len(rest)} at rest"
                )
        return np.concatenate(parts)[None]

    def mesh(self) -> _core.Mesh:
        mesh = _core.Mesh()
        mesh.positions, mesh.notes = np.concatenate(self._rest), self._notes
        mesh.set_units(
            _core.UpAxis[UsdGeom.GetStageUpAxis(self._stage).lower()],
            UsdGeom.GetStageMetersPerUnit(self._stage),
        )
        if not self._prims[0].GetPrim().IsA(UsdGeom.Mesh):
            return mesh
        parts = [_Faces(shape, len(points)) for shape, points in zip(self._prims, self._rest, strict=True)]

        def starts(lengths: list[int]) -> list[int]:
            return [int(start) for start in np.cumsum([0, *lengths[:-1]])]

        vertices, faces = (
            starts([len(points) for points in self._rest]),
            starts([len(p.sizes) for p in parts]),
        )
        mesh.corners = np.concatenate([p.corners + v for p, v in zip(parts, vertices, strict=True)]).astype(
            np.uint32
        )
        mesh.face_offsets = np.cumsum(np.concatenate([[0], *(p.sizes for p in parts)])).astype(np.uint32)
        mesh.parts = [
            _core.Part(f, p.name, "", "") for p, f in zip(parts, faces, strict=True) if len(p.sizes)
        ]
        if any(len(p.uvs) for p in parts):
            places = zip(parts, starts([len(p.uvs) for p in parts]), strict=True)
            mesh.uvs = np.concatenate([p.uvs for p in parts])
            mesh.corner_uvs = np.concatenate(
                [
                    p.corner_uvs + first if len(p.uvs) else np.full(len(p.corners), _NO_INDEX)
                    for p, first in places
                ]
            ).astype(np.uint32)
        if any(len(p.normals) for p in parts):
            normals = [p.normals if len(p.normals) else np.zeros((len(p.corners), 3)) for p in parts]
            labels = np.unique(np.concatenate(normals).round(4), axis=0, return_inverse=True)[1]
            mesh.corner_smoothing = labels.ravel().astype(np.uint32)
        if any(p.painted for p in parts):
            mesh.colors = np.concatenate([p.colors for p in parts])
        return mesh


def _to_srgb(light: Doubles) -> Doubles:
    """USD's colours are linear, and a mesh's are sRGB."""
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _to_linear(srgb: np.ndarray[Any, Any]) -> Doubles:
    return np.asarray(np.where(srgb <= 0.04045, srgb / 12.92, ((srgb.clip(0) + 0.055) / 1.055) ** 2.4))


class _Faces:
    """One mesh's polygons, wound anticlockwise in world space, with their UVs and colours."""

    def __init__(self, shape: Any, vertex_count: int) -> None:
        time = Usd.TimeCode.EarliestTime()
        self.name: str = shape.GetPrim().GetName()
        self.sizes = _array(shape.GetFaceVertexCountsAttr().Get(time), dtype=np.int64)
        corners = _array(shape.GetFaceVertexIndicesAttr().Get(time), dtype=np.int64)
        if (
            self.sizes.sum() != len(corners)
            or (self.sizes < 3).any()
            or ((corners < 0) | (corners >= vertex_count)).any()
        ):
            raise ValueError(f"the faces of {shape.GetPath()} do not fit its {vertex_count} points")
        mirrored = shape.ComputeLocalToWorldTransform(time).GetDeterminant3() < 0
        order = np.arange(len(corners))
        if mirrored != (shape.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded):
            order = np.repeat(2 * np.cumsum(self.sizes) - self.sizes - 1, self.sizes) - order
        self.corners = corners[order]
        #: One for each corner where the mesh has hard edges, and else none.
        self.normals = np.empty((0, 3))
        given = UsdGeom.PrimvarsAPI(shape).GetPrimvar("normals")
        if given and given.HasAuthoredValue():
            normals, spread = _array(given.ComputeFlattened(time), 3), given.GetInterpolation()
        else:
            default = shape.GetNormalsAttr().Get()
            normals = _array(shape.GetNormalsAttr().Get(time) if default is None else default, 3)
            spread = shape.GetNormalsInterpolation()
        if spread == UsdGeom.Tokens.uniform and len(normals) == len(self.sizes):
            self.normals = np.repeat(normals, self.sizes, axis=0)
        elif spread == UsdGeom.Tokens.faceVarying and len(normals) == len(corners):
            self.normals = normals[order]

        self.uvs, self.corner_uvs = np.empty((0, 2)), order
        self.colors, self.painted = np.ones((vertex_count, 4), np.float32), False
        variables = UsdGeom.PrimvarsAPI(shape).GetPrimvarsWithAuthoredValues()
        for variable in sorted(variables, key=lambda v: v.GetPrimvarName() != "st"):
            by_vertex = variable.GetInterpolation() in (UsdGeom.Tokens.vertex, UsdGeom.Tokens.varying)
            if variable.GetPrimvarName() == "displayColor" and by_vertex:
                colors = _array(variable.ComputeFlattened(time), 3)
                if len(colors) == vertex_count:
                    self.colors[:, :3], self.painted = _to_srgb(colors.clip(0, 1)), True
            elif variable.GetTypeName().type.typeName == "VtArray<GfVec2f>" and not len(self.uvs):
                uvs = _array(variable.Get(time), 2)
                places = (
                    _array(variable.GetIndices(time), dtype=np.int64)
                    if variable.IsIndexed()
                    else np.arange(len(uvs))
                )
                if (
                    len(places) == (vertex_count if by_vertex else len(corners))
                    and ((places >= 0) & (places < len(uvs))).all()
                ):
                    self.uvs, self.corner_uvs = uvs, places[self.corners if by_vertex else order]


class _Normals:
    """A mesh's normals in any pose: one for each vertex, or for each corner if it has hard edges."""

    def __init__(self, mesh: _core.Mesh) -> None:
        self._core = _core.Normals(mesh)
        corners, of_corner = mesh.corners, self._core.of_corner
        of_vertex = np.zeros(mesh.vertex_count, np.uint32)
        of_vertex[corners] = of_corner
        self.by_vertex = bool((of_vertex[corners] == of_corner).all())
        self._places = of_vertex if self.by_vertex else of_corner

    def __len__(self) -> int:
        return len(self._places)

    def __call__(self, positions: Doubles) -> np.ndarray[Any, Any]:
        return np.asarray(self._core.compute(positions)[0].astype(np.float32)[self._places])


class Sink:
    """Writes one mesh, with its rest shape as the default and a time sample or blendshape for each frame."""

    def __init__(
        self,
        path: str,
        temporary: str,
        mesh: _core.Mesh,
        frame_count: int,
        options: _core.WriteOptions,
        places: list[int],
        is_far: bool,
    ) -> None:
        """With blendshapes, `places` says which of their names each frame has.

        A mesh that `is_far` from the origin is moved there, and a transform in doubles puts it back.
        """
        # A crate file grows by its new samples. Text is written whole, so only once.
        self._crate = not path.lower().endswith(".usda")
        self._layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usdc" if self._crate else "usda"), temporary)
        self._stage = Usd.Stage.Open(self._layer)
        self._time = options.start_frame if frame_count > 1 and not places else None
        self._held = 0
        self._notes = (
            [f"{path}: materials are not written to USD; GLB keeps them"] if mesh.has_materials else []
        )

        up = options.up_axis if options.up_axis is not None else mesh.up_axis
        UsdGeom.SetStageUpAxis(self._stage, "Y" if up is None else up.name.upper())
        UsdGeom.SetStageMetersPerUnit(self._stage, options.meters_per_unit or mesh.meters_per_unit or 1)
        self._stage.SetFramesPerSecond(options.fps)
        self._stage.SetTimeCodesPerSecond(options.fps)
        kind = UsdGeom.Mesh if mesh.face_count else UsdGeom.Points
        name = "/" + Tf.MakeValidIdentifier(Path(path).stem.encode(errors="replace").decode())
        self._shape = kind.Define(self._stage, name + name if places else name)
        self._normals = _Normals(mesh) if mesh.face_count else None
        self._describe(mesh)
        self._origin = mesh.positions.mean(axis=0) if is_far else np.zeros(3)
        if is_far:
            # Skinning places a mesh by its skeleton, so there the transform has to be above both.
            placed = UsdSkel.Root.Define(self._stage, name) if places else self._shape
            placed.AddTranslateOp(UsdGeom.XformOp.PrecisionDouble).Set(tuple(self._origin))
        self._rig: Rig | None = None
        if places:
            self._rest, self._places = mesh.positions, iter(places)
            self._set_points(self._rest, Usd.TimeCode.Default())
            by_vertex = self._normals if self._normals and self._normals.by_vertex else None
            # A blendshape can only have a normal for each point.
            self._rest_normals = by_vertex(self._rest) if by_vertex else None
            self._rig = Rig(self._shape, options.blendshape_names)
            self._notes += [
                f"{path}: two shapes are called {given!r}, so one became {own!r}"
                for given, own in zip(options.blendshape_names, self._rig.names, strict=True)
                if given != own
            ]
        else:
            self._stage.SetDefaultPrim(self._shape.GetPrim())
        if self._time is not None:
            self._stage.SetStartTimeCode(self._time)
            self._stage.SetEndTimeCode(self._time + frame_count - 1)
            self._set_points(mesh.positions, Usd.TimeCode.Default())

    def _describe(self, mesh: _core.Mesh) -> None:
        shape = self._shape
        if len(mesh.colors):
            colors = Vt.Vec3fArray.FromNumpy(_to_linear(mesh.colors[:, :3]).astype(np.float32))
            shape.CreateDisplayColorPrimvar(UsdGeom.Tokens.vertex).Set(colors)
        if self._normals is None:
            return
        shape.SetNormalsInterpolation(
            UsdGeom.Tokens.vertex if self._normals.by_vertex else UsdGeom.Tokens.faceVarying
        )
        shape.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        shape.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.diff(mesh.face_offsets).astype(np.int32)))
        shape.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(mesh.corners.astype(np.int32)))
        if len(places := mesh.corner_uvs):
            uvs = mesh.uvs if places.max() < _NO_INDEX else np.concatenate([mesh.uvs, [[0, 0]]])
            st = UsdGeom.PrimvarsAPI(shape).CreatePrimvar(
                "st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.faceVarying
            )
            st.Set(Vt.Vec2fArray.FromNumpy(uvs.astype(np.float32)))
            st.SetIndices(Vt.IntArray.FromNumpy(np.minimum(places, len(uvs) - 1).astype(np.int32)))

    def _set_points(self, positions: Doubles, time: Any) -> None:
        if np.abs(positions).max() > np.finfo(np.float32).max:
            raise ValueError("a point is too large for USD's floats")
        points = Vt.Vec3fArray.FromNumpy((positions - self._origin).astype(np.float32))
        self._shape.CreatePointsAttr().Set(points, time)
        self._shape.CreateExtentAttr().Set(UsdGeom.PointBased.ComputeExtent(points), time)
        if self._normals:
            self._shape.CreateNormalsAttr().Set(Vt.Vec3fArray.FromNumpy(self._normals(positions)), time)

    def _save(self) -> None:
        try:
            self._layer.Save()
        except Tf.ErrorException as error:
            raise OSError(f"cannot be written: {_cause(error)}") from None
        self._held = 0

    def write(self, positions: Doubles) -> None:
        if self._rig:
            turns = None
            if self._normals and self._rest_normals is not None:
                turns = self._normals(positions) - self._rest_normals
            self._rig.set_offsets(next(self._places), positions - self._rest, turns)
        elif self._time is None:
            return self._set_points(positions, Usd.TimeCode.Default())
        else:
            self._set_points(positions, Usd.TimeCode(self._time))
            self._time += 1
        self._held += len(positions) + (len(self._normals) if self._normals else 0)
        if self._crate and self._held > _POINTS_HELD:
            self._save()

    def finish(self) -> list[str]:
        """Returns what the file could not keep."""
        self._save()
        return self._notes
