"""Polygon meshes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._arrays import Doubles
from pliant._errors import InputError, Note

Scalar = TypeVar("Scalar", bound=np.generic)
_PICKLED = (
    *("name", "notes", "positions", "face_offsets", "corners", "uvs", "corner_uvs", "extra_uvs"),
    *("corner_smoothing", "colors", "face_colors"),
)
_PICKLED_APPEARANCE = (
    *("material_libraries", "folder", "library_files", "gltf", "material_names", "only_textures"),
    *("left_out", "up_axis", "meters_per_unit"),
)


def frozen(array: NDArray[Scalar]) -> NDArray[Scalar]:
    array.flags.writeable = False
    return array


def _set_faces(core: _core.Mesh, faces: Any) -> None:
    try:
        uniform = isinstance(faces, np.ndarray) and faces.ndim == 2
        sizes = np.full(len(faces), faces.shape[1]) if uniform else [len(face) for face in faces]
        corners = faces.ravel() if uniform else [vertex for face in faces for vertex in face]
    except TypeError:
        raise InputError("faces must be faces × corners, or a list with the vertices of each face") from None
    core.corners = _arrays.indices(corners, "faces")
    core.face_offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint32)


class Mesh:
    """A polygon mesh; without faces, a point cloud. It is immutable, and its arrays are read-only.

    One that was read from a file also carries that file's names, materials, smoothing and rig to its outputs.
    """

    _core: _core.Mesh

    def __init__(
        self,
        positions: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]] = (),
        *,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        name: str = "",
    ) -> None:
        """`uvs` and `colors` (RGB or RGBA, from 0 to 1) have a row for each vertex."""
        core = self._core = _core.Mesh()
        core.name = name
        core.positions = _arrays.points(positions, "positions")
        _set_faces(core, np.asarray(faces) if hasattr(faces, "__array__") else faces)
        if uvs is not None:
            core.uvs, core.corner_uvs = self._rows(uvs, "uvs", 2), core.corners
        if colors is not None:
            given = self._rows(colors, "colors", 3, 4)
            core.colors = np.pad(given, [(0, 0), (0, 4 - given.shape[1])], constant_values=1).astype(
                np.float32
            )
        core.validate()

    def _rows(self, array: ArrayLike, name: str, *widths: int) -> Doubles:
        values = _arrays.doubles(array, name)
        if values.shape not in [(self.vertex_count, width) for width in widths]:
            raise InputError(f"{name} has shape {values.shape}; it must be {self.vertex_count} × {widths[0]}")
        return values

    def __repr__(self) -> str:
        return f"<pliant.Mesh {self.name!r}: {self.vertex_count} vertices, {self.face_count} faces>"

    def __copy__(self) -> "Mesh":
        return self

    def __deepcopy__(self, _memo: object) -> "Mesh":
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = {field: getattr(self._core, field) for field in _PICKLED}
        state["parts"] = [part.fields() for part in self._core.parts]
        state["appearance"] = None
        if own := self._core.appearance:
            plain = {field: getattr(own, field) for field in _PICKLED_APPEARANCE}
            state["appearance"] = plain, own.axes.tolist(), [image.fields() for image in own.images]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        core = self._core = _core.Mesh()
        for field in state.keys() & _PICKLED:
            setattr(core, field, state[field])
        core.parts = [_core.Part(*part) for part in state.get("parts", ())]
        if state.get("appearance"):
            (plain, axes, images), own = state["appearance"], _core.Appearance()
            for field, value in plain.items():
                setattr(own, field, value)
            own.axes, own.images = np.array(axes, np.float64), [_core.Image(*image) for image in images]
            core.appearance = own
        # An asset's mesh may be empty.
        if core.vertex_count or core.face_count:
            core.validate()

    def with_positions(self, positions: ArrayLike) -> "Mesh":
        """The same faces and attributes in another shape."""
        core = self._core.copy()
        core.positions = _arrays.points(positions, "positions", self.vertex_count)
        core.validate()
        return wrap(core)

    def inspect(self) -> dict[str, int]:
        """Counts what would trouble a solve."""
        return dict(_core.inspect(self._core))

    @property
    def name(self) -> str:
        return self._core.name

    @property
    def notes(self) -> list[Note]:
        """What the file held that a mesh cannot."""
        return self._core.notes

    @property
    def vertex_count(self) -> int:
        return self._core.vertex_count

    @property
    def face_count(self) -> int:
        return self._core.face_count

    @property
    def up_axis(self) -> str | None:
        """As a USD file stated it."""
        return None if self._core.up_axis is None else self._core.up_axis.name

    @property
    def meters_per_unit(self) -> float | None:
        """As a USD file stated it."""
        return self._core.meters_per_unit

    @cached_property
    def positions(self) -> Doubles:
        return frozen(self._core.positions)

    @cached_property
    def corners(self) -> NDArray[np.int64]:
        """Face f has the vertices `corners[face_offsets[f] : face_offsets[f + 1]]`."""
        return frozen(self._core.corners.astype(np.int64))

    @cached_property
    def face_offsets(self) -> NDArray[np.int64]:
        return frozen(self._core.face_offsets.astype(np.int64))

    @cached_property
    def faces(self) -> NDArray[np.int64] | list[NDArray[np.int64]]:
        """Faces × corners if all have as many; else a list with an array for each."""
        sizes = np.diff(self.face_offsets)
        if sizes.size and np.ptp(sizes):
            return np.split(self.corners, self.face_offsets[1:-1])
        return self.corners.reshape(-1, sizes[0] if sizes.size else 3)

    @cached_property
    def triangles(self) -> NDArray[np.int64]:
        """The faces, split as the solvers split them."""
        return frozen(self._core.triangulated().corners.astype(np.int64).reshape(-1, 3))

    @cached_property
    def normals(self) -> Doubles:
        """An area-weighted unit normal for each vertex."""
        return frozen(self._core.normals()[0])

    @cached_property
    def uvs(self) -> Doubles | None:
        """For each corner, with NaN where it has none."""
        places = self._core.corner_uvs
        padded = np.concatenate([self._core.uvs, [[np.nan, np.nan]]])
        return frozen(padded[np.minimum(places, len(padded) - 1)]) if places.size else None

    @cached_property
    def colors(self) -> NDArray[np.float32] | None:
        """RGBA for each vertex."""
        colors = self._core.colors
        return frozen(colors) if colors.size else None


def wrap(core: _core.Mesh) -> Mesh:
    mesh = Mesh.__new__(Mesh)
    mesh._core = core
    return mesh


def unwrap(mesh: Mesh, name: str = "mesh") -> _core.Mesh:
    if not isinstance(mesh, Mesh):
        raise TypeError(f"{name} must be a pliant.Mesh, not {type(mesh).__name__}; see read_mesh")
    return mesh._core
