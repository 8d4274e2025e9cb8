"""Which parts of two meshes go together. docs/rigidity.md explains the options."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._errors import Note
from pliant._execution import choice
from pliant._files import File
from pliant._mesh import Mesh, unwrap


class Correspondence:
    """Which source triangles drive which target triangles. It comes from `correspond` or `read_map`."""

    def __init__(self, core: _core.Correspondence) -> None:
        self._core = core
        self.notes = core.notes

    def __getstate__(self) -> tuple[bytes, list[Note]]:
        with TemporaryDirectory() as folder:
            write_map(path := Path(folder, "map"), self)
            return path.read_bytes(), self.notes

    def __setstate__(self, state: tuple[bytes, list[Note]]) -> None:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "map")).write_bytes(state[0])
            self._core, self.notes = _core.read_map(path), state[1]

    @property
    def pairs(self) -> NDArray[np.uint32]:
        """Rows of an index into `source_triangles` and one into `target_triangles`."""
        return self._core.pairs

    @property
    def source_triangles(self) -> NDArray[np.uint32]:
        return self._core.source_triangles

    @property
    def target_triangles(self) -> NDArray[np.uint32]:
        return self._core.target_triangles


def correspond(
    source: Mesh,
    target: Mesh,
    markers: ArrayLike = (),
    *,
    max_distance: float = 0.05,
    align: Literal["auto", "free", "axes"] = "auto",
    source_parts: Sequence[str] | str = (),
    source_mask: ArrayLike = (),
    find_markers: Literal["auto", "on", "off"] = "auto",
    target_parts: Sequence[str] | str = (),
) -> Correspondence:
    """`markers` has rows of a source and a target vertex. Those that are missing are found.

    Only the source's objects, groups or materials that `source_parts` names drive the target, and only where
    `source_mask`, a value for each vertex, is above 0.5. By default, hidden layers drive only their like.
    With `target_parts`, only those of the target are paired, and the rest goes along with them.
    """
    parts, own = (
        [names] if isinstance(names, str) else list(names) for names in (source_parts, target_parts)
    )
    mask = _arrays.doubles(source_mask, "source_mask").ravel()
    pairs = _arrays.indices(markers, "markers", 2)
    alignment = choice(_core.Alignment, align, "align")
    search = choice(_core.MarkerSearch, find_markers, "find_markers")
    meshes = unwrap(source, "source"), unwrap(target, "target")
    return Correspondence(_core.correspond(*meshes, pairs, max_distance, alignment, parts, mask, search, own))


def rest_misfit(source: Mesh, target: Mesh, correspondence: Correspondence) -> float:
    """How far the target is from standing as this source does, over its radius.

    Of a skinned source's poses, the one with the least is the one to take for its rest pose.
    """
    return _core.rest_misfit(unwrap(source, "source"), unwrap(target, "target"), correspondence._core)


def read_markers(path: File) -> NDArray[np.int64]:
    return np.array(_core.read_markers(path), np.int64).reshape(-1, 2)


def read_map(path: File) -> Correspondence:
    return Correspondence(_core.read_map(path))


def write_map(path: File, correspondence: Correspondence) -> None:
    _core.write_map(path, correspondence._core)
