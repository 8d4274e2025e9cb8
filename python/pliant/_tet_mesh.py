"""Solids that are cut into tetrahedra."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._arrays import Doubles
from pliant._files import File
from pliant._mesh import Mesh, frozen, wrap


class TetMesh:
    """It is immutable, and its arrays are read-only. A tetrahedron's corners may come in any order."""

    def __init__(self, points: ArrayLike, tetrahedra: ArrayLike, name: str = "") -> None:
        core = self._core = _core.TetMesh()
        core.name = name
        core.points = _arrays.points(points, "points")
        core.tetrahedra = _arrays.indices(tetrahedra, "tetrahedra", 4)
        core.validate()

    def __repr__(self) -> str:
        return f"<pliant.TetMesh {self.name!r}: {len(self.points)} points, {len(self.tetrahedra)} tetrahedra>"

    def __reduce__(self) -> tuple[Any, ...]:
        return TetMesh, (self.points, self.tetrahedra, self.name)

    @property
    def name(self) -> str:
        return self._core.name

    @cached_property
    def points(self) -> Doubles:
        return frozen(self._core.points)

    @cached_property
    def tetrahedra(self) -> NDArray[np.int64]:
        return frozen(self._core.tetrahedra.astype(np.int64))

    def boundary(self) -> Mesh:
        """Its outer triangles, facing outwards. It keeps all the points, so a solve's frames fit it."""
        return wrap(self._core.boundary())


def read_tet_mesh(path: File) -> TetMesh:
    """From Gmsh's .msh or Medit's .mesh. The points keep the file's order, and are numbered from 0."""
    core = _core.read_tet_mesh(path)
    return TetMesh(core.points, core.tetrahedra, core.name)
