"""Stages as frames of points: static meshes, point caches and sets of blendshapes."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdSkel, Vt

from pliant import _core
from pliant._arrays import Doubles
from pliant._errors import Note
from pliant._usd_blendshapes import Blendshapes, Rig, is_shape_set
from pliant._usd_materials import MaterialWriter
from pliant._usd_meshes import Faces, NormalLayout, describe, joined, left_out, set_points
from pliant._usd_stage import (
    EARLIEST,
    Namer,
    array,
    at_rest,
    is_geometry,
    is_hidden,
    new_stage,
    open_stage,
    rendered,
    save,
    stated_fps,
    text,
    time_range,
    transform_keys,
    used_files,
)

#: Points that are held before a crate file is asked to put them on disk.
_POINTS_HELD = 4_000_000


class Source:
    """A stage's visible meshes as one, in world space. Where it has none, its point clouds."""

    def __init__(self, path: str, fps: float | None, blendshapes: bool) -> None:
        self._path = path
        stage = self._stage = open_stage(path)
        stage.SetEditTarget(stage.GetSessionLayer())
        # A stage with a skeleton comes here only if some of its points are a cache, which no asset can hold.
        skinned = not is_shape_set(stage) and any(prim.IsA(UsdSkel.Skeleton) for prim in rendered(stage))
        # Skinning cannot be baked into an instance.
        while skinned and (instances := [prim for prim in stage.Traverse() if prim.IsInstance()]):
            for prim in instances:
                prim.SetInstanceable(False)
        shown = [prim for prim in rendered(stage) if is_geometry(prim) and not is_hidden(prim)]
        kind = UsdGeom.Mesh if any(prim.IsA(UsdGeom.Mesh) for prim in shown) else UsdGeom.Points
        self._prims = [kind(p) for p in shown if p.IsA(kind) and kind(p).GetPointsAttr().HasAuthoredValue()]
        if not self._prims:
            raise ValueError("it holds no visible mesh or points")
        self._notes = left_out(path, shown, kind)
        if skinned:
            self._notes.append(
                Note(f"{path}: it has a cache of points, so its skeleton is applied and not kept")
            )
        self._rest = self._points(self._prims, None)
        shapes = Blendshapes(self._prims)
        if shapes.has_inbetweens():
            self._notes.append(
                Note(f"{path}: blendshapes that are read or kept lose their in-between shapes")
            )
        blendshapes = blendshapes and bool(shapes.names)
        if skinned and not blendshapes:
            UsdSkel.BakeSkinning(stage.Traverse())
        self._fps = fps or stated_fps(stage)
        self._times = [] if blendshapes else self._frame_times()
        implied = is_shape_set(stage) and shapes.names and not self._times
        #: Set where the frames are blendshapes.
        self._shapes = shapes if blendshapes or implied else None

    def _frame_times(self) -> list[float]:
        """None if nothing moves."""
        samples = [time for shape in self._prims for time in shape.GetPointsAttr().GetTimeSamples()]
        for path in {path for shape in self._prims for path in shape.GetPath().GetPrefixes()}:
            samples += transform_keys(self._stage.GetPrimAtPath(path))
        if not samples:
            return []
        first, last = time_range(self._stage, samples)
        rate = self._stage.GetTimeCodesPerSecond()
        return [
            first + frame * (rate / self._fps)
            for frame in range(_core.frames_in((last - first) / rate, self._fps))
        ]

    @staticmethod
    def _points(shapes: list[Any], time: float | None) -> list[Doubles]:
        """With no time, at rest."""
        transforms = UsdGeom.XformCache(EARLIEST if time is None else Usd.TimeCode(time))
        placed = []
        for shape in shapes:
            points = array(
                at_rest(shape.GetPointsAttr()) if time is None else shape.GetPointsAttr().Get(time), 3
            )
            matrix = np.array(transforms.GetLocalToWorldTransform(shape.GetPrim()))
            placed.append(points if (matrix == np.eye(4)).all() else points @ matrix[:3, :3] + matrix[3, :3])
        return placed

    def layers(self) -> list[str]:
        return used_files(self._stage)

    def sizes(self) -> tuple[int, int, float | None]:
        frames = len(self.frame_names() or self._times) or 1
        return sum(map(len, self._rest)), frames, self._fps if self._times else None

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
        pairs = zip(self._prims, self._rest, strict=True)
        parts = [Faces(shape, len(points)) for shape, points in pairs if shape.GetPrim().IsA(UsdGeom.Mesh)]
        mesh = joined(self._path, self._stage, self._rest, parts)
        mesh.notes = self._notes
        return mesh


class _Normals(NormalLayout):
    """A mesh's normals in any pose."""

    def __init__(self, mesh: _core.Mesh) -> None:
        self._core = _core.Normals(mesh)
        super().__init__(mesh, self._core.of_corner)

    def __call__(self, positions: Doubles) -> np.ndarray[Any, Any]:
        return np.asarray(self._core.compute(positions)[0].astype(np.float32)[self.places])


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
        self._time = options.start_frame if frame_count > 1 and not places else None
        self._held = 0

        up = options.up_axis if options.up_axis is not None else mesh.up_axis
        meters = options.meters_per_unit or mesh.meters_per_unit or 1
        self._stage = new_stage(path, temporary, "Y" if up is None else up.name.upper(), meters, options.fps)
        kind = UsdGeom.Mesh if mesh.face_count else UsdGeom.Points
        name = "/" + Tf.MakeValidIdentifier(text(Path(path).stem))
        self._shape = kind.Define(self._stage, name + name if places else name)
        self._normals = _Normals(mesh) if mesh.face_count else None
        describe(self._shape, mesh)
        if self._normals:
            self._shape.SetNormalsInterpolation(self._normals.interpolation)
        namer = Namer(self._stage)
        materials = MaterialWriter(mesh, namer, self._shape.GetPath())
        materials.bind(self._shape, mesh)
        self._notes = materials.notes(path)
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
            self._rig = Rig(self._shape, options.blendshape_names, namer)
            self._notes += [
                Note(f"{path}: two shapes are called {given!r}, so one became {own!r}")
                for given, own in zip(options.blendshape_names, self._rig.names, strict=True)
                if given != own
            ]
        else:
            self._stage.SetDefaultPrim(self._shape.GetPrim())
        if self._time is not None:
            self._stage.SetStartTimeCode(self._time)
            self._stage.SetEndTimeCode(self._time + frame_count - 1)
            self._set_points(mesh.positions, Usd.TimeCode.Default())

    def _set_points(self, positions: Doubles, time: Any) -> None:
        set_points(self._shape, positions - self._origin, time)
        if self._normals:
            self._shape.CreateNormalsAttr().Set(Vt.Vec3fArray.FromNumpy(self._normals(positions)), time)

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
        self._held += len(positions) + (len(self._normals.places) if self._normals else 0)
        if self._crate and self._held > _POINTS_HELD:
            save(self._stage)
            self._held = 0

    def finish(self) -> list[Note]:
        """Returns what the file could not keep."""
        save(self._stage)
        return self._notes
