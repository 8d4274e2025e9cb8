"""Polygons and what lies on them, between USD's meshes and Pliant's."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, UsdGeom, Vt

from pliant import _core
from pliant._arrays import Doubles
from pliant._errors import Note
from pliant._usd_materials import MaterialReader
from pliant._usd_stage import EARLIEST, array, at_rest, floats, is_geometry, name_of
from pliant._values import NO_INDEX

_BY_VERTEX = (UsdGeom.Tokens.vertex, UsdGeom.Tokens.varying)


def starts(lengths: Iterable[int]) -> list[int]:
    """Where each of some runs starts, and then where the last ends."""
    return [int(start) for start in np.cumsum([0, *lengths])]


def _through(curve: Callable[[Doubles], Doubles], colors: NDArray[Any]) -> NDArray[np.float32]:
    """USD's colours are linear, and a mesh's are sRGB."""
    return curve(np.ascontiguousarray(colors[:, :3], np.float64)).reshape(-1, 3).astype(np.float32)


def left_out(path: str, prims: Iterable[Any], kind: Any) -> list[Note]:
    """A note for the geometry that is not of this kind."""
    others = ", ".join(sorted({p.GetTypeName() for p in prims if is_geometry(p) and not p.IsA(kind)}))
    return [Note(f"{path}: these kinds of prim are left out: {others}")] if others else []


class Faces:
    """One mesh's polygons, wound anticlockwise in world space, with their normals, UVs and colours."""

    def __init__(self, shape: Any, vertex_count: int) -> None:
        self.shape, self.vertex_count = shape, vertex_count
        self.sizes = array(shape.GetFaceVertexCountsAttr().Get(EARLIEST), dtype=np.int64)
        corners = array(shape.GetFaceVertexIndicesAttr().Get(EARLIEST), dtype=np.int64)
        if (
            self.sizes.sum() != len(corners)
            or (self.sizes < 3).any()
            or ((corners < 0) | (corners >= vertex_count)).any()
        ):
            raise ValueError(f"the faces of {shape.GetPath()} do not fit its {vertex_count} points")
        self._is_mirrored = shape.ComputeLocalToWorldTransform(EARLIEST).GetDeterminant3() < 0
        self._order = np.arange(len(corners))
        if self._is_mirrored != (shape.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded):
            self._order = np.repeat(2 * np.cumsum(self.sizes) - self.sizes - 1, self.sizes) - self._order
        self.corners = corners[self._order]
        self._read_normals()

        self.uvs, self.corner_uvs = np.empty((0, 2)), self._order
        self.extra_uvs: list[Doubles] = []
        self.colors, self.face_colors = np.empty((0, 3), np.float32), np.empty((0, 3), np.float32)
        variables = UsdGeom.PrimvarsAPI(shape).GetPrimvarsWithAuthoredValues()
        for variable in sorted(variables, key=lambda v: v.GetPrimvarName() != "st"):
            if variable.GetPrimvarName() == "displayColor":
                self._read_colors(variable)
            elif variable.GetTypeName().type.typeName == "VtArray<GfVec2f>":
                self._read_uvs(variable)

    def _places(self, interpolation: str, count: int) -> NDArray[np.int64] | None:
        """For each corner its place among so many values, if they fit."""
        if interpolation in _BY_VERTEX:
            return self.corners if count == self.vertex_count else None
        if interpolation == UsdGeom.Tokens.uniform:
            return np.repeat(np.arange(count), self.sizes) if count == len(self.sizes) else None
        return self._order if count == len(self.corners) else None

    def _read_normals(self) -> None:
        given = UsdGeom.PrimvarsAPI(self.shape).GetPrimvar("normals")
        if given and given.HasAuthoredValue():
            normals, spread = array(given.ComputeFlattened(EARLIEST), 3), given.GetInterpolation()
        else:
            normals, spread = (
                array(at_rest(self.shape.GetNormalsAttr()), 3),
                self.shape.GetNormalsInterpolation(),
            )
        places = self._places(spread, len(normals)) if np.isfinite(normals).all() else None
        #: In the mesh's own space; none if the file has none that fit.
        self.normals = normals[:0] if places is None else normals
        self.corner_normals = self.corners if places is None else places
        self.has_hard_edges = places is not None and spread not in _BY_VERTEX

    def smooth_normals(self, points: Doubles) -> Doubles:
        """One for each vertex, in the mesh's own space."""
        mesh = _core.Mesh()
        mesh.positions, mesh.corners = points, self.corners.astype(np.uint32)
        mesh.face_offsets = np.array(starts(self.sizes), np.uint32)
        return np.asarray(mesh.normals()[0] * (-1 if self._is_mirrored else 1))

    def _read_colors(self, variable: Any) -> None:
        colors, spread = array(variable.ComputeFlattened(EARLIEST), 3), variable.GetInterpolation()
        if spread in _BY_VERTEX and len(colors) == self.vertex_count:
            self.colors = _through(_core.to_encoded, colors)
        elif spread == UsdGeom.Tokens.uniform and len(colors) == len(self.sizes):
            self.face_colors = _through(_core.to_encoded, colors)

    def _read_uvs(self, variable: Any) -> None:
        uvs, spread = array(variable.Get(EARLIEST), 2), variable.GetInterpolation()
        indices = (
            array(variable.GetIndices(EARLIEST), dtype=np.int64)
            if variable.IsIndexed()
            else np.arange(len(uvs))
        )
        places = self._places(spread, len(indices))
        if places is None or ((indices < 0) | (indices >= len(uvs))).any():
            return
        if not len(self.uvs):
            self.uvs, self.corner_uvs = uvs, indices[places]
        elif spread in _BY_VERTEX:
            self.extra_uvs.append(uvs[indices])


def _joined_colors(parts: Sequence[NDArray[np.float32]], counts: Iterable[int]) -> NDArray[np.float32]:
    """White where a part has none, and none if no part has any."""
    if not any(map(len, parts)):
        return np.empty((0, 4), np.float32)
    filled = [own if len(own) else np.ones((n, 3), np.float32) for own, n in zip(parts, counts, strict=True)]
    return np.pad(np.concatenate(filled), [(0, 0), (0, 1)], constant_values=1)


def _join_uvs(mesh: _core.Mesh, parts: Sequence[Faces]) -> None:
    if not any(len(p.uvs) for p in parts):
        return
    places = zip(parts, starts(len(p.uvs) for p in parts), strict=False)
    mesh.uvs = np.concatenate([p.uvs for p in parts])
    mesh.corner_uvs = np.concatenate(
        [p.corner_uvs + first if len(p.uvs) else np.full(len(p.corners), NO_INDEX) for p, first in places]
    ).astype(np.uint32)
    mesh.extra_uvs = [
        np.concatenate(
            [p.extra_uvs[n] if n < len(p.extra_uvs) else np.zeros((p.vertex_count, 2)) for p in parts]
        ).tolist()
        for n in range(max(len(p.extra_uvs) for p in parts))
    ]


def joined(path: str, stage: Any, points: Sequence[Doubles], parts: Sequence[Faces]) -> _core.Mesh:
    """One mesh of several, which states the stage's units. Point clouds have no `parts`."""
    mesh, materials, appearance = _core.Mesh(), MaterialReader(), _core.Appearance()
    mesh.positions = np.concatenate([np.empty((0, 3)), *points])
    if parts:
        vertices, faces = starts(map(len, points)), starts(len(p.sizes) for p in parts)
        corners = [p.corners + first for p, first in zip(parts, vertices, strict=False)]
        mesh.corners = np.concatenate(corners).astype(np.uint32)
        mesh.face_offsets = np.cumsum(np.concatenate([[0], *(p.sizes for p in parts)])).astype(np.uint32)
        mesh.parts = [
            _core.Part(start + first, name_of(p.shape.GetPrim()), "", material)
            for p, start in zip(parts, faces, strict=False)
            for first, material in materials.runs(p.shape, len(p.sizes))
        ]
    _join_uvs(mesh, parts)
    if any(p.has_hard_edges for p in parts):
        normals = [
            p.normals[p.corner_normals] if p.has_hard_edges else np.zeros((len(p.corners), 3)) for p in parts
        ]
        labels = np.unique(np.concatenate(normals).round(4), axis=0, return_inverse=True)[1]
        mesh.corner_smoothing = labels.ravel().astype(np.uint32)
    mesh.colors = _joined_colors([p.colors for p in parts], map(len, points))
    mesh.face_colors = _joined_colors([p.face_colors for p in parts], (len(p.sizes) for p in parts))
    appearance.up_axis = _core.UpAxis[UsdGeom.GetStageUpAxis(stage).lower()]
    appearance.meters_per_unit = UsdGeom.GetStageMetersPerUnit(stage)
    materials.fill(appearance, path)
    mesh.appearance = appearance
    return mesh


class NormalLayout:
    """The normals that a file lists: one for each vertex, or for each corner if there are hard edges."""

    def __init__(self, mesh: _core.Mesh, of_corner: NDArray[Any]) -> None:
        corners, of_vertex = mesh.corners, np.zeros(mesh.vertex_count, np.int64)
        of_vertex[corners] = of_corner
        self.by_vertex = bool((of_vertex[corners] == of_corner).all())
        self.interpolation = UsdGeom.Tokens.vertex if self.by_vertex else UsdGeom.Tokens.faceVarying
        self.places = of_vertex if self.by_vertex else of_corner


def describe(shape: Any, mesh: _core.Mesh) -> None:
    """Writes the mesh's faces, UVs and colours."""
    for colors, spread in (mesh.face_colors, UsdGeom.Tokens.uniform), (mesh.colors, UsdGeom.Tokens.vertex):
        if len(colors):
            shape.CreateDisplayColorPrimvar(spread).Set(
                Vt.Vec3fArray.FromNumpy(_through(_core.to_linear, colors))
            )
    if not shape.GetPrim().IsA(UsdGeom.Mesh):
        return
    shape.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    shape.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.diff(mesh.face_offsets).astype(np.int32)))
    shape.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(mesh.corners.astype(np.int32)))
    if not len(places := mesh.corner_uvs):
        return
    variables, kind = UsdGeom.PrimvarsAPI(shape), Sdf.ValueTypeNames.TexCoord2fArray
    uvs = mesh.uvs if places.max() < NO_INDEX else np.concatenate([mesh.uvs, [[0, 0]]])
    st = variables.CreatePrimvar("st", kind, UsdGeom.Tokens.faceVarying)
    st.Set(Vt.Vec2fArray.FromNumpy(uvs.astype(np.float32)))
    st.SetIndices(Vt.IntArray.FromNumpy(np.minimum(places, len(uvs) - 1).astype(np.int32)))
    for number, further in enumerate(mesh.extra_uvs, 1):
        values = Vt.Vec2fArray.FromNumpy(np.array(further, np.float32))
        variables.CreatePrimvar(f"st{number}", kind, UsdGeom.Tokens.vertex).Set(values)


def set_points(shape: Any, positions: Doubles, time: Any) -> None:
    points = Vt.Vec3fArray.FromNumpy(floats(positions, "a point"))
    shape.CreatePointsAttr().Set(points, time)
    shape.CreateExtentAttr().Set(UsdGeom.PointBased.ComputeExtent(points), time)
